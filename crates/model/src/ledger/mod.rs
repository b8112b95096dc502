//! Compares test results between trees. See "Comparing results" in the design notes.

mod red;
mod renames;
mod rerun;
#[cfg(test)]
mod tests;
mod verdict;

use std::collections::BTreeMap;
use std::fmt;

pub use red::{RedSeen, see_red};
pub use rerun::{Side, next_rerun, passes_all, settle, settle_part, suspects};
use serde::{Deserialize, Serialize};
pub use verdict::{Blame, Demands, Passed, Rejection, Tested, assess, judge};

use crate::check::{Check, CheckKind, Exit, Suite, TestResult};
use crate::text::{one_line, some_of};

/// One test of one check. A check without per-test results counts as one test with no name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TestId {
    /// The check's name.
    pub check: String,
    /// The runner's id for the test.
    pub name: String,
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.as_str() {
            "" => write!(f, "the check `{}`", self.check),
            name => f.write_str(name),
        }
    }
}

/// What one check gave on one tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Results {
    /// How the command ended.
    pub exit: Exit,
    /// Each test's result.
    pub tests: BTreeMap<String, TestResult>,
    /// The output that explains a failure.
    pub output: String,
}

impl Results {
    /// `per_test` says whether the check gave per-test results on any of the trees compared:
    /// a script that dies before it writes them has no results, not one failed test.
    fn of(suite: &Suite, per_test: bool) -> Self {
        let whole = match suite.exit.is_success() {
            true => TestResult::Passed,
            false => TestResult::Failed(suite.output.clone()),
        };
        let tests = match &suite.tests {
            Some(tests) => tests.clone(),
            None if per_test => BTreeMap::new(),
            None => BTreeMap::from([(String::new(), whole)]),
        };
        Self { exit: suite.exit, tests, output: suite.output.clone() }
    }

    fn passed(&self, name: &str) -> bool {
        self.tests.get(name) == Some(&TestResult::Passed)
    }

    fn failed(&self, name: &str) -> bool {
        self.tests.get(name).is_some_and(is_failure)
    }

    fn is_exit_only(&self) -> bool {
        self.tests.contains_key("")
    }
}

fn is_failure(result: &TestResult) -> bool {
    matches!(result, TestResult::Failed(_) | TestResult::Unloadable(_))
}

/// One check on a tree and on the tree before it, with flakes told apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// The check.
    pub check: Check,
    /// Its results before the change.
    pub before: Results,
    /// Its results with the change. Flakes count as passed.
    pub after: Results,
    /// Tests that failed and passed on the same tree.
    pub flaky: Vec<String>,
    /// Tests that passed once and now fail on both trees: the machine has changed, not the code.
    pub broken: Vec<String>,
}

impl Comparison {
    fn id(&self, name: &str) -> TestId {
        TestId { check: self.check.name.clone(), name: name.to_owned() }
    }

    fn runs_tests(&self) -> bool {
        self.check.kind == CheckKind::Test
    }

    /// For a merge with the user's commits: what they broke or removed is not held against it.
    pub fn allow_for(&mut self, theirs: &Suite) {
        let theirs = Results::of(theirs, !self.after.is_exit_only());
        let after = &self.after;
        self.before.tests.retain(|name, _| theirs.passed(name) || after.failed(name));
        self.before.tests.extend(theirs.tests.into_iter().filter(|(_, result)| is_failure(result)));
        if !theirs.exit.is_success() {
            self.before.exit = theirs.exit;
            self.before.output += &format!("\n{}", theirs.output);
        }
    }
}

/// How the checks stand before any work.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    /// How many tests pass, where the checks say.
    pub passing: usize,
    /// What fails already.
    pub failing: Vec<TestId>,
    /// The last words of the first of those that does not even load.
    pub unloadable: Option<String>,
    /// The command and the last words of each test check that fails with no results to compare.
    /// Unless another check runs tests, the first item to land must make them pass.
    pub failing_whole: Vec<(String, String)>,
}

impl Baseline {
    /// Adds one check's results.
    pub fn add(&mut self, check: &Check, suite: &Suite) {
        let id = |name: &str| TestId { check: check.name.clone(), name: name.to_owned() };
        let results = Results::of(suite, false);
        self.passing +=
            suite.tests.iter().flatten().filter(|(name, _)| results.passed(name)).count();
        let has_results = suite.tests.as_ref().is_some_and(|tests| !tests.is_empty());
        if has_results || check.kind == CheckKind::Lint {
            self.failing.extend(
                results.tests.keys().filter(|name| results.failed(name)).map(|name| id(name)),
            );
            let unloadable = results.tests.values().find_map(|result| match result {
                TestResult::Unloadable(output) => Some(last_words(output)),
                _ => None,
            });
            self.unloadable = self.unloadable.take().or(unloadable);
        } else if !suite.exit.is_success() && !check.runner.means_no_tests(suite.exit) {
            self.failing_whole.push((check.by_hand.clone(), last_words(&suite.output)));
        }
    }
}

fn last_words(output: &str) -> String {
    one_line(
        output.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it prints nothing"),
        120,
    )
}

impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut failing = some_of(self.failing.iter().map(ToString::to_string), 3);
        failing.extend(self.unloadable.as_ref().map(|why| format!(" (tests do not load: {why})")));
        if let Some((command, last_words)) = self.failing_whole.first() {
            return write!(
                f,
                "`{command}` fails already, with no per-test results, so the first item must repair it: {last_words}"
            );
        }
        match (self.passing, failing.as_str()) {
            (0, "") => f.write_str("nothing fails"),
            (1, "") => f.write_str("1 test passes"),
            (passing, "") => write!(f, "{passing} tests pass"),
            (0, _) => write!(f, "failing already: {failing}"),
            (passing, _) => {
                write!(f, "{passing} pass; failing already, and blocking nobody: {failing}")
            }
        }
    }
}
