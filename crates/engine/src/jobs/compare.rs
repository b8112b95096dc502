//! Runs a check on two trees, and again for as long as the results leave a doubt.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use autoland_model::check::{Check, Exit, Suite};
use autoland_model::ledger::{self, Comparison, Demands, Passed, Rejection, Side, TestId, Tested};
use autoland_model::text::trim_middle;

use super::Hand;
use super::checker::Subject;
use super::results::Runs;
use crate::Refusal;

/// Whether the check failed before it had any result to give.
fn died(suite: &Suite) -> bool {
    matches!(suite.exit, Exit::Code(1..) | Exit::Signal(_))
        && suite.tests.as_ref().is_none_or(|tests| tests.is_empty())
}

impl Hand<'_> {
    /// Whether `after` may land on `before`, by the known `checks` and those that it brings.
    pub(super) fn judge(
        &self,
        [before, after]: [&Subject; 2],
        checks: [&[Check]; 2],
        demands: &Demands,
    ) -> Result<Result<(Tested, Passed), Rejection>> {
        self.rule_out_the_machine(checks[0], [before, after])?;
        let comparisons = self.compare(checks, [before, after], &demands.red.failing)?;
        Ok(ledger::judge(&after.tree, &comparisons, demands))
    }

    /// A check that gave results before and gives none now has no test to run again. It gets one
    /// more run, and if the tree before the change now fails too, the machine is to blame.
    pub(super) fn rule_out_the_machine(
        &self,
        checks: &[Check],
        [before, after]: [&Subject; 2],
    ) -> Result<()> {
        for check in checks {
            if !died(&self.runs(check, after, 1)?[0]) {
                continue;
            }
            let earlier = self.runs(check, before, 1)?;
            if earlier[0].tests.as_ref().is_none_or(|tests| tests.is_empty()) {
                continue;
            }
            self.forget_runs(check, after);
            if died(&self.runs(check, after, 1)?[0]) {
                let now = &self.runs(check, before, earlier.len() + 1)?[earlier.len()];
                if died(now) {
                    let message = format!(
                        "the check `{}` ran earlier, and now fails on unchanged code",
                        check.name
                    );
                    return Err(Refusal::error(message, trim_middle(&now.output, 1500)));
                }
            }
        }
        Ok(())
    }

    /// Compares two trees under the `known` checks, and under `new` ones that `before` cannot run.
    pub(super) fn compare(
        &self,
        [known, new]: [&[Check]; 2],
        [before, after]: [&Subject; 2],
        own: &BTreeSet<TestId>,
    ) -> Result<Vec<Comparison>> {
        let mut comparisons = Vec::new();
        for check in known {
            comparisons.push(self.compare_one(check, [before, after], own)?);
        }
        for check in new {
            let later = self.runs(check, after, 1)?;
            let tests = later[0].tests.as_ref().map(|_| Default::default());
            let nothing = Arc::new(Suite { exit: Exit::Code(0), tests, output: String::new() });
            comparisons.push(ledger::settle(check, &[nothing], &later[..1]));
        }
        Ok(comparisons)
    }

    /// Compares two trees under one check.
    pub(super) fn compare_one(
        &self,
        check: &Check,
        sides: [&Subject; 2],
        own: &BTreeSet<TestId>,
    ) -> Result<Comparison> {
        let comparison = self.tell_flakes(check, sides, own)?;
        if !comparison.flaky.is_empty() {
            // To the next change, a flake's failure here would be an old one, and hide a new one.
            self.prefer_run(check, sides[1], |run| ledger::passes_all(run, &comparison.flaky));
        }
        Ok(comparison)
    }

    /// Reruns only the tests that failed, where the runner can select them. A test can pass alone
    /// and fail among the others, or the reverse, so whatever that leaves in doubt is run whole.
    fn tell_flakes(
        &self,
        check: &Check,
        sides: [&Subject; 2],
        own: &BTreeSet<TestId>,
    ) -> Result<Comparison> {
        let (after, before) = (self.runs(check, sides[1], 1)?, self.runs(check, sides[0], 1)?);
        if let Some(narrow) =
            autoland_checks::narrowed(check, &ledger::suspects(&before[0], &after[0]))
        {
            let [earlier, mut later] = self.rerun(check, &narrow, sides, own)?;
            let comparison = ledger::settle(check, &earlier, &later);
            if comparison.flaky.is_empty() && comparison.broken.is_empty() {
                return Ok(comparison);
            }
            if comparison.broken.is_empty() {
                let whole = Arc::clone(&self.runs(check, sides[1], 2)?[1]);
                if ledger::passes_all(&whole, &comparison.flaky) {
                    later.insert(1, whole);
                    return Ok(ledger::settle(check, &earlier, &later));
                }
            }
        }
        let [earlier, later] = self.rerun(check, check, sides, own)?;
        Ok(ledger::settle(check, &earlier, &later))
    }

    /// On each side, the first run of `check`, and as many more of `again` as the ledger asks for.
    fn rerun(
        &self,
        check: &Check,
        again: &Check,
        sides: [&Subject; 2],
        own: &BTreeSet<TestId>,
    ) -> Result<[Runs; 2]> {
        let first = |side: &Subject| self.runs(check, side, 1).map(|runs| runs[..1].to_vec());
        let mut runs = [first(sides[0])?, first(sides[1])?];
        while let Some(side) = ledger::next_rerun(check, &runs[0], &runs[1], own) {
            let side = usize::from(side == Side::After);
            let next = runs[side].len() - usize::from(again != check);
            let suite = Arc::clone(&self.runs(again, sides[side], next + 1)?[next]);
            runs[side].push(suite);
        }
        Ok(runs)
    }
}
