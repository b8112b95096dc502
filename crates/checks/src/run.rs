//! Starting a check and reading what it prints.

use std::ffi::OsString;
use std::path::Path;

use autoland_model::check::{Check, CheckKind, Exit, Suite};

use crate::env::Env;
use crate::focus::{self, Focus};
use crate::tree::Tree;
use crate::{excerpt, install, junit, runners};

/// How to start one run of a check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    /// For `sh -c`, started in the check's folder with both output streams in one pipe.
    pub script: String,
    /// Variables to set on top of [`environment`].
    pub env: Vec<(String, OsString)>,
}

/// Variables for checks and agents in `workspace`, an absolute path, so that they build and import
/// that workspace's code and no other.
pub fn environment(checks: &[Check], workspace: &Path, env: &Env) -> Vec<(String, OsString)> {
    // Every runner contributes: any script may call it, and an agent may be about to introduce it.
    runners::all().flat_map(|(_, adapter)| adapter.isolation(checks, workspace, env)).collect()
}

/// How to start `check` on the files that `workspace` holds, installing their dependencies first
/// if need be. `scratch` is the absolute path of an empty folder for this run alone.
pub fn invocation(check: &Check, workspace: &Path, scratch: &Path, env: &Env) -> Invocation {
    let adapter = runners::adapter(check.runner);
    let script = install::before(check, workspace, env)
        + &adapter.script(check, &workspace.join(&check.dir));
    let plain = [("NO_COLOR", "1"), ("CARGO_TERM_COLOR", "never")];
    let settings = plain.iter().chain(adapter.settings());
    let mut env: Vec<_> = settings.map(|&(name, value)| (name.to_owned(), value.into())).collect();
    env.push((junit::VARIABLE.to_owned(), junit::path(scratch).into()));
    env.push((focus::VARIABLE.to_owned(), focus::listed(&check.run).join("\n").into()));
    Invocation { script, env }
}

/// `check`, limited to the tests with the ids `failed`. It gives them the same ids, and may run a
/// few others, or report others as skipped. `None` where the runner cannot select them, where one
/// is not a single test, or where there are too many to be worth it.
pub fn narrowed(check: &Check, failed: &[&str]) -> Option<Check> {
    const MOST_TESTS: usize = 50;
    if failed.is_empty() || failed.len() > MOST_TESTS {
        return None;
    }
    with_command(check, runners::adapter(check.runner).narrowed(check, failed)?)
}

/// `check`, limited to the test files `tests` and to the tests that are related to `sources`.
///
/// Paths are from the root of `tree`, and those outside the check's project are ignored. It runs
/// only tests that `check` runs, under the same ids. `None` where the runner or the command cannot
/// select, where that would save nothing, or where one of `tests` is not a plain test file.
pub fn focused(check: &Check, tree: &dyn Tree, tests: &[&str], sources: &[&str]) -> Option<Check> {
    let focus = Focus::new(check, tree, tests, sources)?;
    let run = match check.kind {
        CheckKind::Lint => None,
        CheckKind::Test if check.run.contains(focus::VARIABLE) => focus.through_variable(),
        CheckKind::Test => runners::adapter(check.runner).focused(&focus),
    };
    with_command(check, run?)
}

fn with_command(check: &Check, run: String) -> Option<Check> {
    const MOST_BYTES: usize = 16_000;
    (run.len() <= MOST_BYTES).then(|| Check { run, ..check.clone() })
}

/// Turns the output of one run of a check into its results, in bounded memory.
pub struct Reader(Box<dyn runners::Results>);

impl Reader {
    /// A reader for one run of `check` in `workspace`, started as [`invocation`] says.
    pub fn new(check: &Check, workspace: &Path) -> Self {
        Self(runners::adapter(check.runner).results(check, &workspace.join(&check.dir)))
    }

    /// Takes the next line of output, with or without its line ending.
    pub fn read_line(&mut self, line: &str) {
        self.0.read_line(&excerpt::uncoloured(line.trim_end_matches(['\r', '\n'])));
    }

    /// The results. Call it before the workspace or `scratch` is reused. A run that exits with 0
    /// can still hold failures, as when a test binary ends early.
    pub fn finish(self, exit: Exit, scratch: &Path) -> Suite {
        self.0.finish(exit, scratch)
    }
}
