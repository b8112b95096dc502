//! What the engine saw when it ran an item's tests without the item's change.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::verdict::Evidence;
use super::{Blame, Comparison, Rejection, TestId};
use crate::check::{Exit, TestResult};

/// The record of a red run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RedSeen {
    /// The item's own tests. All must pass with the change.
    pub failing: BTreeSet<TestId>,
    /// Checks whose new tests did not compile or load. Their ids come from the green run.
    pub unloaded: BTreeSet<String>,
    /// Tests that passed at the base, and that the red step removed or switched off.
    pub removed: BTreeSet<TestId>,
    /// Whether all that failed is a check with no per-test results that failed at the base too.
    pub unproven: bool,
    /// Checks that ran the new tests alone. A test can fail for just that reason, so this stands
    /// only once the same run passes with the change.
    pub alone: BTreeSet<String>,
    /// Checks with only an exit code that have failed once. That could be any old test's flake, so
    /// this stands only once they have failed again.
    pub once: BTreeSet<String>,
    /// The failures, for the green step and the reviewer.
    pub evidence: String,
}

impl RedSeen {
    /// Whether anything failed.
    pub fn is_red(&self) -> bool {
        !self.failing.is_empty() || !self.unloaded.is_empty()
    }

    /// What to tell the agent when nothing did.
    pub fn rejection(&self) -> Rejection {
        let evidence = format!(
            "Without the item's change, no new or changed test failed. A test that cannot fail \
             proves nothing.\n\n{}",
            self.evidence
        );
        Rejection::new(Blame::Tests, "refused: the tests do not fail without the change", evidence)
    }
}

/// Reads the comparisons of a red tree with its base. `altered` says whether existing tests were
/// edited or given new data: if not, an old test that fails now is no proof of anything.
pub fn see_red(comparisons: &[Comparison], altered: bool) -> RedSeen {
    let mut seen = RedSeen::default();
    let mut evidence = Evidence::default();
    let ended = |comparison: &&Comparison| comparison.after.exit != Exit::TimedOut;
    for comparison in comparisons.iter().filter(|c| c.runs_tests()).filter(ended) {
        let Comparison { check, before, after, .. } = comparison;
        let mut loaded = true;
        for (name, result) in after.tests.iter().filter(|(name, _)| !before.failed(name)) {
            match result {
                TestResult::Unloadable(_) => loaded = false,
                TestResult::Failed(_) if altered || name.is_empty() || !before.passed(name) => {
                    seen.failing.insert(comparison.id(name));
                }
                _ => continue,
            }
            evidence.test(&comparison.id(name), result);
        }
        if !after.exit.is_success() && after.tests.keys().all(|name| !after.failed(name)) {
            loaded = false;
            evidence.check(comparison);
        }
        if loaded {
            let gone =
                |name: &&String| before.passed(name) && !after.passed(name) && !after.failed(name);
            seen.removed.extend(before.tests.keys().filter(gone).map(|name| comparison.id(name)));
        } else {
            seen.unloaded.insert(check.name.clone());
        }
    }
    if !seen.is_red() {
        let still_failing = comparisons.iter().filter(|c| c.runs_tests() && c.after.failed(""));
        for comparison in still_failing.filter(ended) {
            seen.failing.insert(comparison.id(""));
            seen.unproven = true;
            evidence.check(comparison);
        }
    }
    for comparison in comparisons.iter().filter(|c| !seen.is_red() && c.runs_tests()) {
        evidence.check(comparison);
    }
    seen.evidence = evidence.finish();
    seen
}
