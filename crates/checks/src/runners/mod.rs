//! The test runners: one module each, behind [`Adapter`].

mod apple;
mod cargo;
mod go;
mod javascript;
mod jvm;
mod other;
mod python;
mod reported;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use autoland_model::check::{Check, CheckKind, Exit, Runner, Suite, TestResult};

use self::javascript::JavaScript;
use crate::env::Env;
use crate::focus::Focus;
use crate::shell::Command;
use crate::tree::Tree;

/// What autoland knows about one runner.
pub(crate) trait Adapter {
    /// The name of its detected checks.
    fn name(&self) -> &'static str;

    /// Reads one run in `folder`.
    fn results(&self, check: &Check, folder: &Path) -> Box<dyn Results>;

    /// The command for each folder that holds a project of its own.
    fn detect(&self, _tree: &dyn Tree, _checkout: &Path, _env: &Env) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    /// The commands in the project's files that a detected `check` starts in turn.
    fn leads_to(&self, _tree: &dyn Tree, _check: &Check) -> Vec<String> {
        Vec::new()
    }

    /// The build, lint and type checks of the project that a detected `check` tests.
    fn lints(&self, _tree: &dyn Tree, _check: &Check, _checkout: &Path, _: &Env) -> Vec<Check> {
        Vec::new()
    }

    /// What `check`, whichever its runner, needs installed from this runner's ecosystem.
    fn dependencies(&self, _check: &Check, _workspace: &Path, _: &Env) -> Option<Dependencies> {
        None
    }

    /// Whether `detect` depends on the file at `path`.
    fn detects_from(&self, _path: &str) -> bool {
        false
    }

    /// Whether `command` starts this runner in a way that `results` can read.
    fn is_run_by(&self, _command: &Command) -> bool {
        false
    }

    /// The check's command, changed to report each test and go on past failures in `folder`.
    fn script(&self, check: &Check, _folder: &Path) -> String {
        check.run.clone()
    }

    /// The check's command, changed to run the tests with the ids `failed`.
    fn narrowed(&self, _check: &Check, _failed: &[&str]) -> Option<String> {
        None
    }

    /// The check's command, changed to run the tests of `focus` and none that it did not run.
    fn focused(&self, _focus: &Focus) -> Option<String> {
        None
    }

    /// Variables that keep its output readable.
    fn settings(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// Variables that confine it to `workspace`.
    fn isolation(&self, _: &[Check], _workspace: &Path, _: &Env) -> Vec<(String, OsString)> {
        Vec::new()
    }

    /// How a new project comes to be detected, if this machine has the runner.
    fn offer(&self, _checkout: &Path, _env: &Env) -> Option<&'static str> {
        None
    }

    /// How to get `program`, if it is one of this runner's.
    fn how_to_install(&self, _program: &str) -> Option<&'static str> {
        None
    }

    /// A line of `output` that blames the machine, and the fix.
    fn symptom<'a>(&self, _output: &'a str) -> Option<(&'a str, &'static str)> {
        None
    }
}

/// The reader of one run.
pub(crate) trait Results: Send {
    fn read_line(&mut self, line: &str);
    fn finish(self: Box<Self>, exit: Exit, scratch: &Path) -> Suite;
}

/// What one project needs, and how it gets there.
pub(crate) struct Dependencies {
    /// Where to install from.
    pub(crate) folder: PathBuf,
    /// The folder in that which holds what is installed. It is one of [`KEPT`](crate::KEPT).
    pub(crate) store: &'static str,
    /// The program that installs.
    pub(crate) tool: &'static str,
    pub(crate) script: String,
    /// The contents of the files that `script` reads.
    pub(crate) inputs: Vec<Option<String>>,
    /// Makes again what installing generates outside `store`, and a checkout removes.
    pub(crate) regenerate: Option<String>,
}

/// Results by test id.
type Tests = BTreeMap<String, TestResult>;

const ADAPTERS: [(Runner, &dyn Adapter); 18] = [
    (Runner::Cargo, &cargo::Cargo),
    (Runner::Nextest, &cargo::Nextest),
    (Runner::Pytest, &python::Pytest),
    (Runner::Unittest, &python::Unittest),
    (Runner::Vitest, &JavaScript(Runner::Vitest)),
    (Runner::Jest, &JavaScript(Runner::Jest)),
    (Runner::Playwright, &JavaScript(Runner::Playwright)),
    (Runner::NodeTest, &JavaScript(Runner::NodeTest)),
    (Runner::Mocha, &JavaScript(Runner::Mocha)),
    (Runner::Ava, &JavaScript(Runner::Ava)),
    (Runner::Tap, &JavaScript(Runner::Tap)),
    (Runner::PackageScript, &JavaScript(Runner::PackageScript)),
    (Runner::Go, &go::Go),
    (Runner::Maven, &jvm::Maven),
    (Runner::Gradle, &jvm::Gradle),
    (Runner::Swift, &apple::Swift),
    (Runner::Xcodebuild, &apple::Xcodebuild),
    (Runner::Other, &other::Other),
];

pub(crate) fn adapter(runner: Runner) -> &'static dyn Adapter {
    all().find(|(known, _)| *known == runner).expect("every runner has an adapter").1
}

/// Every runner, with [`Runner::Other`] last.
pub(crate) fn all() -> impl Iterator<Item = (Runner, &'static dyn Adapter)> {
    ADAPTERS.into_iter()
}

/// The lint check that runs `tool` on the project in `dir`.
pub(crate) fn lint(tool: &str, dir: &str, run: impl Into<String>) -> Check {
    detected(tool, dir, run.into(), CheckKind::Lint, Runner::Other)
}

/// A check that was found in the project's files, named for its tool and folder.
pub(crate) fn detected(
    tool: &str,
    dir: &str,
    run: String,
    kind: CheckKind,
    runner: Runner,
) -> Check {
    let name = if dir.is_empty() { tool.to_owned() } else { format!("{tool}:{dir}") };
    let (dir, by_hand) = (dir.to_owned(), run.clone());
    Check { name, dir, run, by_hand, leads_to: Vec::new(), kind, runner }
}

/// Adds a result. Of two under one id the worse stays, so that no pass can hide a failure.
fn record(tests: &mut Tests, id: String, result: TestResult) {
    let badness = |result: &TestResult| match result {
        TestResult::Passed => 0,
        TestResult::Skipped => 1,
        TestResult::Unloadable(_) => 2,
        TestResult::Failed(_) => 3,
    };
    if tests.get(&id).is_none_or(|known| badness(known) < badness(&result)) {
        tests.insert(id, result);
    }
}

/// The first line that starts and goes on as one of `signs` says, with that sign's fix. Anchoring
/// keeps a compiler's quotation of source code from matching.
fn find_symptom<'a>(
    output: &'a str,
    signs: &[(&str, &str, &'static str)],
) -> Option<(&'a str, &'static str)> {
    signs.iter().find_map(|&(start, rest, fix)| {
        let mut lines = output.lines().map(str::trim_start);
        Some((lines.find(|line| line.starts_with(start) && line.contains(rest))?, fix))
    })
}
