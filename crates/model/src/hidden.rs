//! What a run of hidden tests shows. See "Hidden tests" in the design notes.

use serde::{Deserialize, Serialize};

use crate::check::{Suite, TestResult};
use crate::text::trim_middle;

const SHOWN_FAILURES: usize = 12;

/// How many tests pass. A check that gives only an exit code counts as one test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    /// Those that pass.
    pub passed: usize,
    /// Those that ran.
    pub total: usize,
}

impl Rate {
    fn add(&mut self, passed: bool) {
        (self.passed, self.total) = (self.passed + usize::from(passed), self.total + 1);
    }
}

impl std::fmt::Display for Rate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {}", self.passed, self.total)
    }
}

/// Whether a run `with` the hidden tests fails for something other than one of the `visible` tests.
pub fn shows_failure(visible: &Suite, with: &Suite) -> bool {
    let is_visible = |name: &str| visible.tests.as_ref().is_some_and(|all| all.contains_key(name));
    let mut failed =
        with.tests.iter().flatten().filter(|(_, it)| it.failure().is_some()).peekable();
    match failed.peek() {
        None => !with.exit.is_success(),
        Some(_) => failed.any(|(name, _)| !is_visible(name)),
    }
}

/// The test checks on one tree, without the hidden tests and with them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// The tests that builders can see.
    pub visible: Rate,
    /// The others.
    pub hidden: Rate,
    /// Hidden tests that were skipped.
    pub skipped: Vec<String>,
    /// The first failures, each with its output.
    pub failures: Vec<String>,
}

impl Tally {
    /// Adds a check that gives per-test results.
    pub fn add(&mut self, without: &Suite, with: &Suite) {
        let old = |name: &str| without.tests.as_ref()?.get(name);
        let ran =
            without.tests.iter().flatten().filter(|(_, result)| **result != TestResult::Skipped);
        ran.for_each(|(_, result)| self.visible.add(*result == TestResult::Passed));
        let mut is_explained = false;
        for (name, result) in with.tests.iter().flatten() {
            match (old(name), result.failure()) {
                (None, _) if *result == TestResult::Skipped => self.skipped.push(name.clone()),
                (None, None) => self.hidden.add(true),
                // A hidden test can also break a visible one, or keep it from loading.
                (None | Some(TestResult::Passed), Some(output)) => {
                    self.fail(name, output);
                    is_explained = true;
                }
                (Some(_), _) => {}
            }
        }
        if !is_explained && with.exit != without.exit && !with.exit.is_success() {
            self.fail("the check as a whole", &with.output);
        }
    }

    /// Adds a check that gives only an exit code, and that is known to run the hidden tests.
    pub fn add_whole(&mut self, without: &Suite, with: &Suite) {
        self.visible.add(without.exit.is_success());
        match with.exit.is_success() {
            true => self.hidden.add(true),
            false => self.fail("the check as a whole", &with.output),
        }
    }

    fn fail(&mut self, name: &str, output: &str) {
        self.hidden.add(false);
        if self.failures.len() < SHOWN_FAILURES {
            self.failures.push(format!("FAILED {name}\n{}", trim_middle(output, 1500)));
        }
    }
}
