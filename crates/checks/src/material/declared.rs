//! The tests that a file declares, for when the runner cannot load it to say so itself.

use autoland_model::check::{Check, Runner};
use syn::{Attribute, Item};

use super::python_blocks::{self, Block};
use super::{go, python, rust, rust_parse};
use crate::tree::{self, Tree, is_one_of};

/// The plain names of the test functions in a Rust, Python or Go file that must run on any
/// platform: none that is ignored or behind a condition, and none at all where that is unsure.
pub fn declared_tests(path: &str, content: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(content);
    match path.rsplit_once('.').map(|(_, extension)| extension) {
        Some("rs") => {
            with_rust_file(&text, |file| in_module(&file.attrs, &file.items)).unwrap_or_default()
        }
        Some("py") => in_python(path, &text),
        Some("go") => go::declared_tests(path, &text),
        _ => Vec::new(),
    }
}

/// Whether `check` is sure to run the tests that the file at `path` in `tree` declares.
pub fn runs_tests_in(check: &Check, tree: &dyn Tree, path: &str) -> bool {
    let Some(own) = tree::inside(&check.dir, path).filter(|_| !tree::is_foreign(path)) else {
        return false;
    };
    // A project beneath the check's folder may have a check of its own, or none.
    let nearest = |manifest| tree::ancestors(path).find(|dir| tree::has_file(tree, dir, manifest));
    let says = |files: &str, signs: &[&str]| {
        let texts =
            files.split(' ').filter_map(|it| tree::read_text(tree, &tree::join(&check.dir, it)));
        texts.into_iter().any(|text| signs.iter().any(|sign| text.contains(sign)))
    };
    match check.runner {
        Runner::Cargo | Runner::Nextest if own.ends_with(".rs") => {
            let selects = !check.run.contains("--workspace") || check.run.contains("--doc");
            let is_one_package = !says("Cargo.toml", &["[workspace"]);
            let is_member = nearest("Cargo.toml") == Some(&check.dir)
                || !(is_one_package || says("Cargo.toml", &["exclude"]));
            !selects
                && is_member
                && !says(".config/nextest.toml", &["default-filter"])
                && nearest("Cargo.toml").is_some_and(|package| is_always_built(tree, package, path))
        }
        Runner::Pytest | Runner::Unittest => {
            let settings =
                "pyproject.toml pytest.ini setup.cfg tox.ini conftest.py tests/conftest.py";
            let signs = [
                "testpaths",
                "python_",
                "norecursedirs",
                "ignore",
                "deselect",
                "modifyitems",
                "-k ",
                "-m ",
            ];
            let is_plain = check.run.ends_with("pytest") || check.run.ends_with("discover");
            own.ends_with(".py") && is_plain && !says(settings, &signs)
        }
        Runner::Go => {
            own.ends_with(".go")
                && check.run == "go test ./..."
                && nearest("go.mod") == Some(&check.dir)
        }
        _ => false,
    }
}

/// Whether the file is part of a target of `package` that `cargo test` builds with any features.
fn is_always_built(tree: &dyn Tree, package: &str, path: &str) -> bool {
    let manifest = tree::read_text(tree, &tree::join(package, "Cargo.toml")).unwrap_or_default();
    let has_settings = ["required-features", "autotests", "harness", "test = false"];
    let own = tree::inside(package, path).unwrap_or_default();
    let (folder, name) = tree::split(own);
    let is_root = is_one_of(own, "src/lib.rs src/main.rs")
        || is_one_of(folder, "tests src/bin")
        || (name == "main.rs" && is_one_of(tree::split(folder).0, "tests src/bin"));
    if is_root || folder.is_empty() {
        return is_root && !has_settings.iter().any(|key| manifest.contains(key));
    }
    let module = path.strip_suffix("/mod.rs").or(path.strip_suffix(".rs")).unwrap_or_default();
    let (above, name) = tree::split(module);
    let parents = [".rs", "/mod.rs", "/lib.rs", "/main.rs"].map(|end| format!("{above}{end}"));
    parents.iter().filter(|parent| *parent != path).any(|parent| {
        let declares = |file: syn::File| {
            is_unconditional(&file.attrs)
                && file.items.iter().any(|item| {
                    matches!(item, Item::Mod(it) if it.ident == name && is_unconditional(&it.attrs))
                })
        };
        tree::read_text(tree, parent).and_then(|text| with_rust_file(&text, declares)) == Some(true)
            && is_always_built(tree, package, parent)
    })
}

fn with_rust_file<T: Send>(text: &str, read: impl FnOnce(syn::File) -> T + Send) -> Option<T> {
    rust::with_room(|| rust_parse::parse(text).ok().map(|(file, _)| read(file)))?
}

fn in_module(attributes: &[Attribute], items: &[Item]) -> Vec<String> {
    let of_item = |item: &Item| match item {
        Item::Mod(syn::ItemMod { attrs, content: Some((_, items)), .. }) => in_module(attrs, items),
        Item::Fn(function)
            if function.attrs.iter().any(is_test) && is_unconditional(&function.attrs) =>
        {
            vec![function.sig.ident.to_string().replace("r#", "")]
        }
        _ => Vec::new(),
    };
    items.iter().filter(|_| is_unconditional(attributes)).flat_map(of_item).collect()
}

fn is_test(attribute: &Attribute) -> bool {
    let path = attribute.path().segments.iter().map(|segment| segment.ident.to_string());
    is_one_of(&path.collect::<Vec<_>>().join("::"), "test tokio::test")
}

/// Any other attribute may switch an item off, or rename it.
fn is_unconditional(attributes: &[Attribute]) -> bool {
    const INERT: &str = "doc allow expect warn deny forbid should_panic no_std macro_use";
    attributes.iter().all(|attribute| {
        let name = attribute.path().get_ident().map(ToString::to_string).unwrap_or_default();
        let is_for_tests = || attribute.parse_args::<syn::Ident>().is_ok_and(|it| it == "test");
        is_test(attribute) || is_one_of(&name, INERT) || (name == "cfg" && is_for_tests())
    })
}

fn in_python(path: &str, text: &str) -> Vec<String> {
    let is_unsure = ["skip", "xfail", "pytestmark", "__test__", "load_tests"];
    if !tree::file_name(path).starts_with("test_") || is_unsure.iter().any(|it| text.contains(it)) {
        return Vec::new();
    }
    let is_plain = |block: &&Block| {
        block.decorators.iter().all(|line| line.code.starts_with("@pytest.mark.parametrize("))
    };
    let is_collected = |class: &Block| {
        let heading = &class.line.code;
        heading.ends_with("TestCase):")
            || (heading.starts_with("class Test") && !heading.contains('('))
    };
    let blocks = python_blocks::parse(text).unwrap_or_default();
    let functions =
        blocks.iter().filter(is_plain).flat_map(|block| match python::is_class(block) {
            true if is_collected(block) => &block.body[..],
            _ => std::slice::from_ref(block),
        });
    let names = functions
        .filter(is_plain)
        .filter(|it| !python::is_class(it))
        .filter_map(python::defined_name);
    names.filter(|name| name.starts_with("test")).map(str::to_owned).collect()
}
