//! `go test`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use autoland_model::check::{Check, Exit, Suite, TestResult};
use serde_json::Value;

use super::reported::unloadable;
use super::{Adapter, Results, Tests, find_symptom, record};
use crate::env::{Env, find_program};
use crate::excerpt::{Excerpt, PER_CHECK, PER_TEST};
use crate::focus::Focus;
use crate::material::go::is_conditional;
use crate::project;
use crate::runners::lint;
use crate::shell::{self, Command};
use crate::tree::{self, Tree};

/// Past this many, more tests are a flood, and are left out.
const MOST_TESTS: usize = 200_000;

pub(super) struct Go;

impl Adapter for Go {
    fn name(&self) -> &'static str {
        "go"
    }

    fn results(&self, _: &Check, _: &Path) -> Box<dyn Results> {
        let (tests, open, log) = (Tests::new(), HashMap::new(), Excerpt::new(PER_CHECK));
        Box::new(Events { tests, open, build: Excerpt::new(PER_TEST), log })
    }

    fn detect(&self, tree: &dyn Tree, _: &Path, _: &Env) -> BTreeMap<String, String> {
        let modules = project::folders_with(tree, "go.mod");
        // `go test` fails in a module that has no package.
        let sources = tree.paths().iter().filter(|it| it.ends_with(".go") && !tree::is_foreign(it));
        let dirs = sources.filter_map(|path| tree::ancestors(path).find(|it| modules.contains(it)));
        dirs.map(|dir| (dir.into(), "go test ./...".into())).collect()
    }

    fn lints(&self, _: &dyn Tree, check: &Check, _: &Path, _: &Env) -> Vec<Check> {
        vec![lint("go-vet", &check.dir, "go vet ./...")]
    }

    fn detects_from(&self, path: &str) -> bool {
        project::is_manifest(path, "go.mod") || path.ends_with("_test.go")
    }

    fn is_run_by(&self, command: &Command) -> bool {
        matches!(command.program(), Some(("go", [verb, ..])) if verb.text == "test")
            && !command.diverted
    }

    fn script(&self, check: &Check, _: &Path) -> String {
        let mut edits = Vec::new();
        for command in shell::commands(&check.run).iter().filter(|it| self.is_run_by(it)) {
            let end = command.launched()[1].span.end;
            // With a count, no result comes from Go's cache, which every step can write.
            edits.push((end..end, " -json -count=1".to_owned()));
            edits.extend(shell::removals(command.launched(), "-json -failfast", ""));
        }
        shell::edited(&check.run, edits)
    }

    fn narrowed(&self, check: &Check, failed: &[&str]) -> Option<String> {
        let function = |id: &&str| Some(regex::escape(id.split_once("::")?.1.split('/').next()?));
        let mut names = failed.iter().map(function).collect::<Option<Vec<_>>>()?;
        names.dedup();
        Some(shell::with_options(&check.run, |command| self.is_run_by(command), || only(&names)))
    }

    fn focused(&self, focus: &Focus) -> Option<String> {
        let command = focus.command(|command| self.is_run_by(command))?;
        let flags = "-v -race -short -cover -failfast -json -trimpath";
        let with_value = "-count -timeout -tags -p -parallel -shuffle -vet -mod -covermode";
        let operands = shell::operands(&command.launched()[2..], flags, with_value)?;
        let [everything] = operands[..] else { return None };
        let selection = selection(focus).filter(|_| everything.text == "./...")?;
        Some(shell::edited(&focus.check.run, vec![(everything.span.clone(), selection)]))
    }

    fn offer(&self, checkout: &Path, env: &Env) -> Option<&'static str> {
        find_program("go", checkout, env)?;
        Some("Go: `go test` is detected from a `go.mod`.")
    }

    fn how_to_install(&self, program: &str) -> Option<&'static str> {
        (program == "go").then_some("install Go, and put it on PATH")
    }

    fn symptom<'a>(&self, output: &'a str) -> Option<(&'a str, &'static str)> {
        const DOWNLOAD: &str = "run `go mod download` in the project, and fix what it reports";
        let signs = [
            ("go: go.mod requires go", "", "install a newer Go"),
            ("go: download go", "", "install the Go that go.mod asks for"),
            ("cgo: C compiler", "not found", "install a C compiler"),
            ("", ": Get \"https://", DOWNLOAD),
        ];
        find_symptom(output, &signs)
    }
}

/// The option that runs the test functions with these `names`, which are patterns.
fn only(names: &[String]) -> String {
    format!("-run {}", shell::quote(&format!("^({})$", names.join("|"))))
}

/// The arguments for the packages of the changed files, or with no source for the changed tests.
fn selection(focus: &Focus) -> Option<String> {
    let folders_of = |end: &str| {
        let paths = focus.paths().filter(|path| path.ends_with(end));
        BTreeSet::from_iter(paths.map(|path| tree::split(path).0))
    };
    let (modules, mut tested) = (folders_of("/go.mod"), folders_of("_test.go"));
    let is_own = |path: &&str| !tree::ancestors(path).any(|dir| modules.contains(dir));
    // Go fails on a package that is named and has no file to build, where `./...` passes it by.
    let text = |path: &str| {
        focus.read(path).filter(|text| !is_conditional(path, text) && !tree::is_foreign(path))
    };
    let tests = Vec::from_iter(focus.tests_in("go")?.into_iter().filter(is_own));
    let texts = tests.iter().map(|path| text(path).filter(|_| path.ends_with("_test.go")));
    let texts = texts.collect::<Option<Vec<_>>>()?;
    let sources = focus.sources.iter().copied().filter(is_own).filter(|path| {
        path.ends_with(".go") && tested.contains(tree::split(path).0) && text(path).is_some()
    });
    let sources = Vec::from_iter(sources);
    let packages = BTreeSet::from_iter(tests.iter().chain(&sources).map(|it| tree::split(it).0));
    let mut arguments = Vec::from_iter(packages.iter().map(|dir| format!("./{dir}")));
    tested.retain(|dir| !packages.contains(dir));
    match texts.iter().map(|text| test_functions(text)).collect::<Option<Vec<_>>>() {
        _ if packages.is_empty() => return None,
        Some(names) if sources.is_empty() => arguments.push(only(&names.concat())),
        _ if tested.is_empty() => return None,
        _ => {}
    }
    Some(arguments.join(" "))
}

/// The tests in a file. `None` if it has none, or may take part in those of other files.
fn test_functions(text: &str) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for heading in text.lines().filter_map(|line| line.strip_prefix("func ")) {
        let name = heading.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
        if tree::is_one_of(name, "TestMain init") || heading.contains(") Test") {
            return None;
        }
        let is_test = ["Test", "Example", "Fuzz"].iter().any(|start| name.starts_with(start));
        names.extend(is_test.then(|| name.to_owned()));
    }
    Some(names).filter(|names| !names.is_empty())
}

/// Reads the events that `go doc test2json` describes.
struct Events {
    tests: Tests,
    /// What each package under way has shown.
    open: HashMap<String, Package>,
    build: Excerpt,
    log: Excerpt,
}

struct Package {
    /// The output of each test that has started and not ended.
    running: BTreeMap<String, Excerpt>,
    output: Excerpt,
    has_failure: bool,
    /// A panic ends the process, so the tests after it never ran.
    has_panicked: bool,
}

impl Package {
    fn new() -> Self {
        let output = Excerpt::new(PER_TEST);
        Self { running: BTreeMap::new(), output, has_failure: false, has_panicked: false }
    }
}

impl Events {
    fn read_test(&mut self, name: &str, test: &str, action: &str, output: &str) {
        let Some(package) = self.open.get_mut(name) else { return };
        let has_room = self.tests.len() + package.running.len() < MOST_TESTS;
        let result = match (action, package.running.get_mut(test)) {
            ("run", _) if has_room => {
                return drop(package.running.insert(test.into(), Excerpt::new(PER_TEST)));
            }
            ("output", Some(own)) if !output.starts_with("=== ") => return own.push(output),
            ("pass", Some(_)) => TestResult::Passed,
            ("skip", Some(_)) => TestResult::Skipped,
            ("fail", Some(own)) => {
                let text = std::mem::replace(own, Excerpt::new(0)).finish();
                text.lines().for_each(|line| self.log.push(line));
                package.has_failure = true;
                package.has_panicked |= text.lines().any(|line| line.starts_with("panic: "));
                TestResult::Failed(text)
            }
            _ => return,
        };
        package.running.remove(test);
        record(&mut self.tests, format!("{name}::{test}"), result);
    }

    fn end_package(&mut self, name: &str, has_failed: bool) {
        let Some(package) = self.open.remove(name) else { return };
        let is_cut_short = package.has_panicked || !package.running.is_empty();
        if is_cut_short || (has_failed && !package.has_failure) {
            let mut parts: Vec<_> = package.running.into_values().map(Excerpt::finish).collect();
            parts.push(package.output.finish());
            parts.iter().flat_map(|part| part.lines()).for_each(|line| self.log.push(line));
            let cause = match is_cut_short {
                true => "It ended before it had run all its tests.".into(),
                false => self.build.clone().finish(),
            };
            record(
                &mut self.tests,
                name.into(),
                unloadable(&format!("{cause}\n{}", parts.join("\n"))),
            );
        }
    }
}

impl Results for Events {
    fn read_line(&mut self, line: &str) {
        let event: Value = serde_json::from_str(line).unwrap_or_default();
        let field = |name: &str| event[name].as_str().unwrap_or_default();
        let (action, package, test) = (field("Action"), field("Package"), field("Test"));
        let output = field("Output").trim_end();
        if package.is_empty() {
            // Before Go 1.24, the compiler's messages are plain lines.
            let text = if action.is_empty() { line } else { output };
            self.build.push(text);
            return self.log.push(text);
        }
        let open = self.open.entry(package.into()).or_insert_with(Package::new);
        match action {
            _ if !test.is_empty() => self.read_test(package, test, action, output),
            "output" => open.output.push(output),
            "pass" | "skip" | "fail" => self.end_package(package, action == "fail"),
            _ => {}
        }
    }

    fn finish(mut self: Box<Self>, exit: Exit, _: &Path) -> Suite {
        for name in self.open.keys().cloned().collect::<Vec<_>>() {
            self.end_package(&name, true);
        }
        Suite { exit, tests: Some(self.tests), output: self.log.finish() }
    }
}
