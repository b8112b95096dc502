//! The test runners: one module each, behind [`Adapter`].

mod cargo;
mod other;
mod pytest;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use autoland_model::check::{Check, Exit, Runner, Suite, TestResult};

use crate::machine::Env;
use crate::shell::Command;
use crate::tree::Tree;

/// What autoland knows about one runner.
pub(crate) trait Adapter {
    /// The name of its detected checks.
    fn name(&self) -> &'static str;

    /// Reads one run.
    fn results(&self, check: &Check) -> Box<dyn Results>;

    /// The command for each folder that holds a project of its own.
    fn detect(&self, _tree: &dyn Tree, _checkout: &Path, _env: &Env) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    /// Whether `detect` depends on the file at `path`.
    fn detects_from(&self, _path: &str) -> bool {
        false
    }

    /// Whether `command` starts this runner in a way that `results` can read.
    fn is_run_by(&self, _command: &Command) -> bool {
        false
    }

    /// The check's command, changed to report each test and go on past failures.
    fn script(&self, check: &Check) -> String {
        check.run.clone()
    }

    /// The check's command, changed to run the tests with the ids `failed`.
    fn narrowed(&self, _check: &Check, _failed: &[&str]) -> Option<String> {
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

pub(crate) fn adapter(runner: Runner) -> &'static dyn Adapter {
    match runner {
        Runner::Cargo => &cargo::Cargo,
        Runner::Pytest => &pytest::Pytest,
        Runner::Other => &other::Other,
    }
}

pub(crate) fn all() -> impl Iterator<Item = (Runner, &'static dyn Adapter)> {
    [Runner::Cargo, Runner::Pytest, Runner::Other].into_iter().map(|it| (it, adapter(it)))
}

/// Adds a result. Of two under one id the worse stays, so that no pass can hide a failure.
fn record(tests: &mut BTreeMap<String, TestResult>, id: String, result: TestResult) {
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
