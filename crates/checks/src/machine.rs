//! What this machine has, and what it lacks, for running checks.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

use autoland_model::check::{Check, Exit, Suite, TestResult};
use autoland_model::text::one_line;

use crate::env::{Env, find_program};
use crate::material::paths::holds_tests;
use crate::tree::{Tree, is_one_of};
use crate::{install, runners, shell};

/// Something that a check needs and the machine lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Missing {
    /// What is wrong, as a lower-case fragment.
    pub what: String,
    /// What the user can do about it, as a lower-case fragment.
    pub fix: String,
}

const BUILTINS: &str = ". : [ [[ ! { alias break case command continue echo eval exec exit export \
    false for function getopts hash if kill local printf pwd read readonly return shift source \
    test time trap true type ulimit umask unset until wait while";

/// The program that `check` starts with, if it is certain not to be found. Later programs are not
/// judged, because an earlier one may install them.
pub fn missing_tool(check: &Check, checkout: &Path, env: &Env) -> Option<Missing> {
    let has_own_way = ["PATH=", "||", "()", "`"].iter().any(|sign| check.run.contains(sign));
    if has_own_way || !env.contains_key(OsStr::new("PATH")) {
        return None;
    }
    let commands = shell::commands(&check.run);
    let mut programs = commands.iter().filter_map(|command| {
        command.words.iter().map(|word| &*word.text).find(|word| !shell::is_assignment(word))
    });
    let program = programs.find(|program| !is_one_of(program, "cd set"))?;
    let is_in_tree = program.contains('/') && !program.starts_with('/');
    if is_in_tree || program.contains(['$', '~', '*']) || is_one_of(program, BUILTINS) {
        return None;
    }
    if find_program(program, &checkout.join(&check.dir), env).is_some() {
        return None;
    }
    let fix = runners::all().find_map(|(_, adapter)| adapter.how_to_install(program));
    let absence = if program.starts_with('/') { "does not exist" } else { "is not on PATH" };
    Some(Missing {
        what: format!("the check `{}` runs `{program}`, which {absence}", check.name),
        fix: fix.unwrap_or("install it, or change the check's `run` in autoland.toml").to_owned(),
    })
}

/// What a run of `check` on the untouched base shows to be missing from the machine. Failing
/// tests and compile errors are the project's, and give `None`.
pub fn broken_environment(check: &Check, suite: &Suite) -> Option<Missing> {
    let mut results = suite.tests.iter().flat_map(BTreeMap::values);
    let ran = results.any(|result| matches!(result, TestResult::Passed | TestResult::Failed(_)));
    if ran || suite.exit.is_success() {
        return None;
    }
    let missing = |line: &str, fix: &str| Missing {
        what: format!("the check `{}` cannot run: {}", check.name, one_line(line, 300)),
        fix: fix.to_owned(),
    };
    if let Some(line) = suite.output.lines().rfind(|line| line.starts_with(install::FAILED)) {
        return Some(missing(line, "install them in your checkout, and fix what that reports"));
    }
    // Every runner is asked, because a script or a Makefile may run any of them.
    for (_, adapter) in runners::all() {
        if let Some((line, fix)) = adapter.symptom(&suite.output) {
            return Some(missing(line, fix));
        }
    }
    let (sign, fix) = match suite.exit {
        Exit::Code(126) => ("denied", "make it executable and commit that, or run it with `sh`"),
        Exit::Code(127) => ("not found", "install the program, or put it on PATH"),
        // A script can hide the code, but not the shell's complaint.
        _ if suite.output.lines().any(is_shell_not_found) => {
            ("not found", "install the program, or put it on PATH")
        }
        _ => return None,
    };
    let lines = || suite.output.lines();
    let line = lines().rfind(|line| line.contains(sign)).or(lines().last());
    Some(missing(line.unwrap_or(&format!("it {}", suite.exit)), fix))
}

/// One sentence for each runner that [`detect`](crate::detect) knows and this machine has, saying
/// which files make it detected.
pub fn available_runners(checkout: &Path, env: &Env) -> Vec<String> {
    runners::all().filter_map(|(_, adapter)| adapter.offer(checkout, env)).map(Into::into).collect()
}

/// A Python package that the project's own source imports and this machine lacks, if that keeps
/// every test from loading. A module that only tests import may be one that is yet to be written.
pub fn missing_import(check: &Check, suite: &Suite, tree: &dyn Tree) -> Option<Missing> {
    let results = suite
        .tests
        .as_ref()
        .filter(|tests| tests.values().all(|result| matches!(result, TestResult::Unloadable(_))))?;
    let mut reasons = results.values().filter_map(TestResult::failure).chain([&*suite.output]);
    let module = reasons
        .find_map(|reason| reason.split_once("No module named '")?.1.split(['\'', '.']).next())?;
    let is_own = |path: &String| path.split(['/', '.']).any(|part| part == module);
    let imports = |path: &String| {
        let source = tree.read(path).unwrap_or_default();
        let names = |line: &str| matches!(line.split([' ', '.', ',']).collect::<Vec<_>>()[..], ["import" | "from", name, ..] if name == module);
        String::from_utf8_lossy(&source).lines().any(names)
    };
    let mut sources =
        tree.paths().iter().filter(|path| path.ends_with(".py") && !holds_tests(path));
    (!tree.paths().iter().any(is_own) && sources.any(imports)).then(|| Missing {
        what: format!(
            "the check `{}` cannot run: the project imports `{module}`, which is not installed",
            check.name
        ),
        fix: "install it in the project's environment, or declare it as a dependency".to_owned(),
    })
}

/// dash's `script: 3: tool: not found`, or bash's `script: line 3: tool: command not found`.
fn is_shell_not_found(line: &str) -> bool {
    let has_line_number = line
        .split(": ")
        .nth(1)
        .is_some_and(|at| at.trim_start_matches("line ").parse::<u32>().is_ok());
    has_line_number && (line.ends_with(": not found") || line.ends_with(": command not found"))
}
