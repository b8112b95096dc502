//! What the checks have shown in one conversation.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Hold;
use crate::check::{Check, CheckKind, Exit, Suite, TestResult};
use crate::ids::Oid;
use crate::ledger::{self, Comparison, Demands, TestId};
use crate::text::{count, some_of};

/// One run of each check on one tree.
pub type Outcomes = Vec<(Check, Arc<Suite>)>;

/// The results that later trees are held to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestRecord {
    /// Those of the latest tree on which nothing failed, or else of the conversation's first.
    standard: Outcomes,
    /// The tree that they are of, if nothing failed there.
    sound_tree: Option<Oid>,
    /// Tests that prove no further feature: they passed at first, or when one was last proved.
    spent: BTreeSet<TestId>,
    /// The first tree with the test material that it had when a feature was last proved.
    spent_material: Oid,
}

impl TestRecord {
    /// The record of a conversation that began on `tree`.
    pub fn new(tree: Oid, first: Outcomes) -> Self {
        let spent = passing(&first).collect();
        Self { standard: first, sound_tree: None, spent, spent_material: tree }
    }

    /// The checks to run: the known ones, which no edit can drop or soften, and the new of `found`.
    pub fn checks(&self, found: Vec<Check>) -> Vec<Check> {
        let known = self.standard.iter().map(|(check, _)| check.clone());
        known.chain(found.into_iter().filter(|check| self.earlier(check).is_none())).collect()
    }

    /// Whether `checks` have all passed on `tree` already.
    pub fn vouches_for(&self, tree: &Oid, checks: &[Check]) -> bool {
        self.sound_tree.as_ref() == Some(tree) && checks.len() == self.standard.len()
    }

    fn earlier(&self, check: &Check) -> Option<&Arc<Suite>> {
        self.standard.iter().find(|(known, _)| known.name == check.name).map(|(_, suite)| suite)
    }

    /// Judges the results `now` of `tree`. If nothing is amiss they become the standard.
    pub fn judge(&mut self, tree: &Oid, now: Outcomes) -> Option<Hold> {
        let compare = |(check, suite): &(Check, Arc<Suite>)| {
            let before = self.earlier(check).unwrap_or(suite);
            ledger::settle(check, &[Arc::clone(before)], &[Arc::clone(suite)])
        };
        let mut comparisons: Vec<Comparison> = now.iter().map(compare).collect();
        let silenced: Vec<String> = comparisons.iter().flat_map(silenced).collect();
        comparisons.iter_mut().for_each(forget_old_failures);
        // A project may have no test yet. Its features then stay unproved.
        let demands = Demands { only_documents: true, ..Demands::default() };
        if let Err(rejection) = ledger::assess(&comparisons, &demands) {
            let advice = "Make every check pass, and remove or skip no test.";
            return Some(Hold::new(
                rejection.headline,
                format!("{advice}\n\n{}", rejection.evidence),
            ));
        }
        if !silenced.is_empty() {
            let tests = count(silenced.len(), "test");
            return Some(Hold::new(
                format!("{tests} that failed before did not run: {}", some_of(&silenced, 3)),
                "Put each back, and make it pass.",
            ));
        }
        (self.standard, self.sound_tree) = (now, Some(tree.clone()));
        None
    }

    /// Whether the standard proves `claims` more features. `without` are the results of
    /// `material`: the conversation's first tree, with the tests as they are now.
    pub fn prove(&mut self, claims: usize, material: &Oid, without: &Outcomes) -> bool {
        let pass_anyway: BTreeSet<TestId> = passing(without).collect();
        let is_proof = |test: &TestId| !pass_anyway.contains(test) && !self.spent.contains(test);
        let named = passing(&self.standard).filter(is_proof).count();
        // A check with only an exit code cannot count its tests, so one turn to green serves all.
        let turned_green = |(check, suite): &(Check, Arc<Suite>)| {
            let passes_unnamed = |now: &Arc<Suite>| now.tests.is_none() && now.exit.is_success();
            !suite.exit.is_success() && self.earlier(check).is_some_and(passes_unnamed)
        };
        let is_proved =
            named >= claims || *material != self.spent_material && without.iter().any(turned_green);
        if is_proved {
            self.spent.extend(passing(&self.standard));
            self.spent_material = material.clone();
        }
        is_proved
    }
}

/// The named tests that pass.
fn passing(outcomes: &Outcomes) -> impl Iterator<Item = TestId> {
    let tests = outcomes.iter().filter(|(check, _)| check.kind == CheckKind::Test);
    tests.flat_map(|(check, suite)| {
        let passed = suite.tests.iter().flatten().filter(|(_, it)| **it == TestResult::Passed);
        passed.map(|(name, _)| TestId { check: check.name.clone(), name: name.clone() })
    })
}

/// The tests that failed before, and are now gone or skipped.
fn silenced(Comparison { before, after, .. }: &Comparison) -> impl Iterator<Item = String> {
    let failed = before.tests.iter().filter(|(_, it)| matches!(it, TestResult::Failed(_)));
    let is_silent =
        |name: &&String| after.tests.get(*name).is_none_or(|it| *it == TestResult::Skipped);
    failed.map(|(name, _)| name).filter(|name| !name.is_empty()).filter(is_silent).cloned()
}

/// A run excuses what failed before its item began. The gate excuses nothing.
fn forget_old_failures(Comparison { check, before, .. }: &mut Comparison) {
    before.tests.retain(|_, result| result.failure().is_none());
    if !check.runner.means_no_tests(before.exit) {
        before.exit = Exit::Code(0);
    }
}
