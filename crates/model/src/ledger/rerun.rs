//! Tells a regression from a flake and from a broken machine, by running a check again.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Comparison, Results, TestId, is_failure};
use crate::check::{Check, Exit, Suite, TestResult};

/// The most runs of one check on one tree.
const MOST_RUNS: usize = 5;

/// One of the two trees compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Without the change.
    Before,
    /// With it.
    After,
}

enum Standing {
    Regression,
    Flaky,
    Broken,
    Undecided(Side),
}

/// Which tree to run `check` on next, if any. Each side has at least one run. `own` tests belong
/// to the change, so their failure settles the matter at once.
pub fn next_rerun(
    check: &Check,
    before: &[Arc<Suite>],
    after: &[Arc<Suite>],
    own: &BTreeSet<TestId>,
) -> Option<Side> {
    let is_own =
        |name: &str| own.contains(&TestId { check: check.name.clone(), name: name.into() });
    let mut next = None;
    for name in failures(&after[0]) {
        match (tally(before, name), is_own(name) && !name.is_empty()) {
            ((0, 1..), false) => {}
            ((0, _), _) | (_, true) => return None,
            _ => match standing(before, after, name) {
                Standing::Regression => return None,
                Standing::Undecided(side) => next = next.or(Some(side)),
                Standing::Flaky | Standing::Broken => {}
            },
        }
    }
    next
}

/// The tests that passed in `before` and failed in `after`.
pub fn suspects<'a>(before: &Suite, after: &'a Suite) -> Vec<&'a str> {
    failures(after).filter(|name| result(before, name) == Some(true)).collect()
}

/// Whether each of the tests `names` passed in `suite`.
pub fn passes_all(suite: &Suite, names: &[String]) -> bool {
    names.iter().all(|name| result(suite, name) == Some(true))
}

/// Sums up the runs on both sides.
pub fn settle(check: &Check, before: &[Arc<Suite>], after: &[Arc<Suite>]) -> Comparison {
    let per_test = before.iter().chain(after).any(|suite| suite.tests.is_some());
    let mut comparison = Comparison {
        check: check.clone(),
        before: Results::of(&before[0], per_test),
        after: Results::of(&after[0], per_test),
        flaky: Vec::new(),
        broken: Vec::new(),
    };
    for (name, result) in &mut comparison.before.tests {
        if is_failure(result) && tally(before, name).0 > 0 {
            *result = TestResult::Passed;
        }
    }
    for name in failures(&after[0]).filter(|name| comparison.before.passed(name)) {
        match standing(before, after, name) {
            Standing::Flaky => comparison.flaky.push(name.to_owned()),
            Standing::Broken => comparison.broken.push(name.to_owned()),
            Standing::Regression | Standing::Undecided(_) => {}
        }
    }
    if !comparison.flaky.is_empty() {
        let results = &mut comparison.after;
        results
            .tests
            .extend(comparison.flaky.iter().map(|name| (name.clone(), TestResult::Passed)));
        // A flake can cut a run short, and its exit code says nothing about the rest of the check.
        for (name, result) in after[1..].iter().flat_map(|suite| suite.tests.iter().flatten()) {
            results.tests.entry(name.clone()).or_insert_with(|| result.clone());
        }
        if !results.tests.values().any(is_failure) {
            let clean = after.iter().find(|suite| failures(suite).next().is_none());
            results.exit = clean.map_or(Exit::Code(0), |suite| suite.exit);
        }
    }
    comparison
}

/// Compares `part`, a run of some tests of `check`, with the same tests in the `whole` run before
/// the change. `None` if that settles nothing: a test can fail alone and pass among the others.
pub fn settle_part(check: &Check, whole: &Suite, part: &Suite) -> Option<Comparison> {
    let (earlier, mut later) = (whole.tests.as_ref()?, part.tests.clone()?);
    // Some runners report the tests that they were not asked for as skipped.
    later.retain(|name, result| *result != TestResult::Skipped || !earlier.contains_key(name));
    if later.is_empty() || !suspects(whole, part).is_empty() {
        return None;
    }
    let same = later.keys().filter_map(|name| Some((name.clone(), earlier.get(name)?.clone())));
    let before = Suite { tests: Some(same.collect()), exit: whole.exit, output: String::new() };
    let after = Suite { tests: Some(later), exit: part.exit, output: part.output.clone() };
    let is_explained = after.exit.is_success() || failures(&after).next().is_some();
    is_explained.then(|| settle(check, &[Arc::new(before)], &[Arc::new(after)]))
}

/// For a test that has passed before the change, and failed in the first run after it.
fn standing(before: &[Arc<Suite>], after: &[Arc<Suite>], name: &str) -> Standing {
    let (passed_before, failed_before) = tally(before, name);
    let (passed, _) = tally(after, name);
    let failed = after.len() - passed;
    let more = |side, runs: &[Arc<Suite>], wanted, otherwise| match runs.len() < wanted {
        true => Standing::Undecided(side),
        false => otherwise,
    };
    match (passed, failed_before) {
        (0, 0) => more(Side::After, after, 2, more(Side::Before, before, 2, Standing::Regression)),
        (0, _) => {
            let only_at_first = passed_before == 1 && result(&before[0], name) == Some(true);
            let last = if only_at_first { Standing::Broken } else { Standing::Regression };
            more(Side::After, after, MOST_RUNS, more(Side::Before, before, MOST_RUNS, last))
        }
        (_, 0) if failed > 1 => more(Side::Before, before, MOST_RUNS, Standing::Regression),
        (_, 0) => more(Side::After, after, MOST_RUNS, Standing::Flaky),
        _ => Standing::Flaky,
    }
}

fn failures(suite: &Suite) -> impl Iterator<Item = &str> {
    let named = suite.tests.iter().flatten().filter(|(_, result)| is_failure(result));
    let whole = (suite.tests.is_none() && !suite.exit.is_success()).then_some("");
    named.map(|(name, _)| name.as_str()).chain(whole)
}

/// Whether the test passed, if it ran.
fn result(suite: &Suite, name: &str) -> Option<bool> {
    match &suite.tests {
        None => name.is_empty().then(|| suite.exit.is_success()),
        Some(tests) => match tests.get(name)? {
            TestResult::Skipped => None,
            result => Some(!is_failure(result)),
        },
    }
}

/// In how many runs the test passed, and in how many it failed.
fn tally(runs: &[Arc<Suite>], name: &str) -> (usize, usize) {
    let count = |wanted| runs.iter().filter(|suite| result(suite, name) == Some(wanted)).count();
    (count(true), count(false))
}
