//! Test ids that change or go although no test was touched.

use std::collections::BTreeMap;

use super::Comparison;
use super::verdict::{Demands, Passed, last_word};

/// Lets go of the tests that a change to the source can honestly take away, as reviewed removals:
/// one that now passes under another crate's or module's name, one case of a test that runs over
/// a list in the source, and an example in a doc comment. A skipped test is never among them.
pub(super) fn follow(comparison: &Comparison, demands: &Demands, passed: &mut Passed) {
    let Comparison { check, before, after, .. } = comparison;
    let mut arrivals = BTreeMap::<&str, Vec<&String>>::new();
    for name in
        after.tests.keys().filter(|name| after.passed(name) && !before.tests.contains_key(*name))
    {
        if !demands.red.failing.contains(&comparison.id(name))
            && check.runner.is_written_in_red(name)
        {
            arrivals.entry(last_word(name)).or_default().push(name);
        }
    }
    let mut renamed = |name: &str| arrivals.get_mut(last_word(name)).and_then(Vec::pop);
    let is_gone = |name: &str| !name.is_empty() && !after.tests.contains_key(name);

    for test in
        demands.red.failing.iter().filter(|test| test.check == check.name && is_gone(&test.name))
    {
        if let Some(now) = renamed(&test.name) {
            passed.own.remove(test);
            passed.own.insert(comparison.id(now));
        }
    }
    let has_other_cases = |name: &str| {
        let stem = name.find('[').map(|at| &name[..=at]);
        stem.is_some_and(|stem| {
            after
                .tests
                .range(stem.to_owned()..)
                .next()
                .is_some_and(|(other, _)| other.starts_with(stem))
        })
    };
    for name in before.tests.keys().filter(|name| before.passed(name) && is_gone(name)) {
        let follows_source = || has_other_cases(name) || !check.runner.is_written_in_red(name);
        if renamed(name).is_some() || (demands.is_reviewed_next && follows_source()) {
            passed.removed.insert(comparison.id(name));
        }
    }
}
