//! The targets and modules that hold a change's tests.
//!
//! No package is selected with `-p`: that changes which features are on, and so rebuilds the
//! dependencies and can change results.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::is_root;
use crate::focus::{self, Focus};
use crate::project;
use crate::shell::{self, Word};
use crate::tree::{self, is_one_of, lookup};

/// Options that select no target and no test: without a value, and with one.
const FLAGS: &str = "--workspace --all --no-fail-fast --release -r --locked --offline --frozen \
    --all-features --no-default-features -q --quiet -v --verbose -- --nocapture --no-capture \
    --include-ignored";
const WITH_VALUE: &str = "--features -F -j --jobs --profile --cargo-profile --target --color \
    --test-threads --retries";

static TESTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"#\[[\w:]*test\b|#\[cfg\(test\)\]\s*mod ").expect("a valid pattern")
});
static DOCTESTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\s*(//[/!](.*```|.*~~~| {5})|/\*[*!]|#!?\[doc\s*=)").expect("a valid pattern")
});

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Library,
    Program,
    Test(String),
}

/// Where one file's tests are.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) package: String,
    pub(super) kind: Kind,
    /// How their names start, such as `parser::`. It is empty for a target's root file.
    pub(super) module: String,
    /// The file's path in its package, if it must run and may hold doctests.
    pub(super) doctests: Option<String>,
}

/// The places to test, for a command with these `arguments` after its verb.
pub(super) fn places(focus: &Focus, arguments: &[Word]) -> Option<BTreeSet<Place>> {
    shell::operands(arguments, FLAGS, WITH_VALUE).filter(Vec::is_empty)?;
    let is_whole = arguments.iter().any(|word| is_one_of(&word.text, "--workspace --all"));
    let project = Project::new(focus, is_whole);
    let mut places = BTreeSet::new();
    for path in focus.tests_in("rs")? {
        if !project.is_apart(project.package_of(path)?) {
            places.extend(project.places(path, true).filter(|places| !places.is_empty())?);
        }
    }
    let sources = focus.sources.iter().copied().filter(|path| path.ends_with(".rs"));
    let subjects = BTreeSet::from_iter(sources.clone().map(focus::subject));
    let named_after = focus.paths().filter(|path| {
        path.ends_with(".rs") && path.contains("tests/") && subjects.contains(&focus::subject(path))
    });
    for path in sources.chain(named_after.filter(|path| focus::is_plain(path))) {
        places.extend(project.places(path, false).into_iter().flatten());
    }
    let kinds = BTreeSet::from_iter(places.iter().map(|place| &place.kind));
    (!kinds.is_empty() && kinds.iter().all(|kind| project.is_usual(kind))).then_some(places)
}

/// The options that build only the targets of `places`, and their namesakes in other packages.
pub(super) fn targets(places: &BTreeSet<Place>) -> String {
    let option = |place: &Place| match &place.kind {
        Kind::Library => "--lib".to_owned(),
        Kind::Program => "--bins".to_owned(),
        Kind::Test(name) => format!("--test={name}"),
    };
    Vec::from_iter(BTreeSet::from_iter(places.iter().map(option))).join(" ")
}

struct Project<'a> {
    focus: &'a Focus<'a>,
    /// The command tests every member of the workspace.
    is_whole: bool,
    packages: BTreeSet<&'a str>,
}

impl<'a> Project<'a> {
    fn new(focus: &'a Focus<'a>, is_whole: bool) -> Self {
        let manifests = focus.paths().filter(|path| tree::file_name(path) == "Cargo.toml");
        Self { focus, is_whole, packages: manifests.map(|path| tree::split(path).0).collect() }
    }

    fn package_of<'p>(&self, path: &'p str) -> Option<&'p str> {
        tree::ancestors(path).find(|dir| self.packages.contains(dir))
    }

    fn manifest(&self, package: &str) -> Option<toml::Value> {
        toml::from_str(&self.focus.read(&tree::join(package, "Cargo.toml"))?).ok()
    }

    /// Whether the package belongs to a project beneath the check's.
    fn is_apart(&self, package: &str) -> bool {
        let dirs = tree::ancestors(package).chain([package]);
        let dirs = dirs.filter(|dir| self.packages.contains(dir));
        let manifests = BTreeMap::from_iter(dirs.map(|dir| (dir, self.manifest(dir))));
        manifests.keys().any(|dir| !dir.is_empty() && is_root(dir, &manifests))
    }

    /// `None` if the file has no tests, or the command may not reach them.
    fn places(&self, path: &str, must_run: bool) -> Option<Vec<Place>> {
        let (dir, text) = (self.package_of(path)?, self.focus.read(path)?);
        let (own, manifest) = (tree::inside(dir, path)?, self.manifest(dir)?);
        let is_default =
            dir.is_empty() && lookup(&manifest, &["workspace", "default-members"]).is_none();
        let has_tests = TESTS.is_match(&text) || matches!(root_kind(own), Some(Kind::Test(_)));
        let is_member =
            !self.is_apart(dir) && project::may_be_project(&tree::join(dir, "Cargo.toml"));
        let package = lookup(&manifest, &["package", "name"])?.as_str()?;
        let place = |(kind, module)| {
            let has_doctests = must_run && kind == Kind::Library && DOCTESTS.is_match(&text);
            let doctests = has_doctests.then(|| own.to_owned());
            Place { package: package.to_owned(), kind, module, doctests }
        };
        ((self.is_whole || is_default) && is_member && has_tests && focus::is_plain(package))
            .then(|| self.modules(dir, own).into_iter().map(place).collect())
    }

    /// Each target that has the package's file `path` as a module, with the module's name.
    fn modules(&self, package: &str, path: &str) -> Vec<(Kind, String)> {
        if let Some(kind) = root_kind(path) {
            return vec![(kind, String::new())];
        }
        let module = path.strip_suffix("/mod.rs").or(path.strip_suffix(".rs")).unwrap_or_default();
        let (above, name) = tree::split(module);
        let declaration = format!("mod {name};");
        let declares = |parent: &&String| {
            let text = self.focus.read(&tree::join(package, parent)).unwrap_or_default();
            !text.contains("#[path") && text.lines().any(|line| is_at_top(line, &declaration))
        };
        let parents = [".rs", "/mod.rs", "/lib.rs", "/main.rs"].map(|end| format!("{above}{end}"));
        // A root file's modules are beside it, and not in a folder of its name.
        let parents = &parents[usize::from(root_kind(&parents[0]).is_some())..];
        let parents = parents.iter().filter(|it| !above.is_empty() && *it != path);
        let outer = parents.filter(declares).flat_map(|parent| self.modules(package, parent));
        outer.map(|(kind, outer)| (kind, format!("{outer}{name}::"))).collect()
    }

    /// Whether no manifest has a say in such targets. Asked for by name, Cargo runs one that is
    /// switched off, and fails on one that lacks its features.
    fn is_usual(&self, kind: &Kind) -> bool {
        let has = |table: &toml::Value, keys: &str| keys.split(' ').any(|k| table.get(k).is_some());
        let is_unusual = |manifest: toml::Value| {
            let tables = |key| manifest.get(key).and_then(|it| it.as_array()).into_iter().flatten();
            let is_off = |key| lookup(&manifest, &["package", key]).is_some();
            let text = |table: &toml::Value, key| Some(table.get(key)?.as_str()?.to_owned());
            let root = |table: &toml::Value| root_kind(&tree::join("", &text(table, "path")?));
            match kind {
                Kind::Library => {
                    is_off("autolib")
                        || manifest.get("lib").is_some_and(|it| has(it, "test harness"))
                }
                Kind::Program => {
                    is_off("autobins") || tables("bin").any(|it| has(it, "test harness"))
                }
                Kind::Test(name) => {
                    is_off("autotests")
                        || tables("test").any(|it| {
                            text(it, "name").as_ref() == Some(name)
                                || root(it).as_ref() == Some(kind)
                        })
                }
            }
        };
        let has_root = |path: &'a str| {
            let package = self.package_of(path)?;
            (root_kind(tree::inside(package, path)?).as_ref() == Some(kind)).then_some(package)
        };
        let sources = self.focus.paths().filter(|path| path.ends_with(".rs"));
        let mut packages = BTreeSet::from_iter(sources.filter_map(has_root));
        // `--lib` and `--bins` also reach targets whose root file is elsewhere.
        if !matches!(kind, Kind::Test(_)) {
            let is_own = |dir: &&&str| project::may_be_project(&tree::join(dir, "Cargo.toml"));
            packages.extend(self.packages.iter().filter(is_own));
        }
        !packages.iter().filter_map(|package| self.manifest(package)).any(is_unusual)
    }
}

/// Whether `line` has the `declaration`, outside any comment or inner module.
fn is_at_top(line: &str, declaration: &str) -> bool {
    !line.starts_with([' ', '\t', '/']) && line.contains(declaration)
}

/// The target whose root file Cargo finds at `path` in a package.
fn root_kind(path: &str) -> Option<Kind> {
    let target = path.strip_suffix("/main.rs").or(path.strip_suffix(".rs"))?;
    match tree::split(target) {
        _ if path == "src/lib.rs" => Some(Kind::Library),
        ("", "src") | ("src/bin", _) => Some(Kind::Program),
        ("tests", name) => Some(Kind::Test(name.to_owned())),
        _ => None,
    }
}
