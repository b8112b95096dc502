//! Decides whether a tree may land.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Comparison, RedSeen, TestId, is_failure};
use crate::check::{Exit, MORE_FINDINGS, TestResult, is_finding};
use crate::ids::Oid;
use crate::text::{count, some_of, trim_middle};

/// Proof that the engine ran the checks on a tree, and that they passed. Only [`judge`] makes
/// one, and no branch moves without one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tested {
    tree: Oid,
}

impl Tested {
    /// The tree that was checked.
    pub fn tree(&self) -> &Oid {
        &self.tree
    }
}

/// What a tree must show, beyond breaking nothing.
#[derive(Clone, Debug, Default)]
pub struct Demands {
    /// What was seen in red.
    pub red: RedSeen,
    /// The words on the lines that the red step removed from existing tests. Where its tests did
    /// not load, these tell which tests it took out.
    pub struck_words: BTreeSet<String>,
    /// Where its tests did not load, the plain names of the tests that the red step added.
    pub declared: BTreeSet<TestId>,
    /// Whether the change is to documents alone, which can land in a project with no tests.
    pub only_documents: bool,
    /// Whether a reviewer will be told of any test that the change takes away.
    pub is_reviewed_next: bool,
    /// Whether only some of the tests ran.
    pub is_partial: bool,
    /// Whether this is the first whole run of some change, which no reviewer will follow. Then not
    /// even a test that passes under a new name may go.
    pub is_first_sight: bool,
}

/// What a tree showed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passed {
    /// The item's own tests, seen red and now green.
    pub own: BTreeSet<TestId>,
    /// Tests that passed before and were taken out.
    pub removed: BTreeSet<TestId>,
    /// Tests that failed before and pass now.
    pub fixed: Vec<TestId>,
    /// Tests that failed and then passed on this tree.
    pub flaky: Vec<TestId>,
    /// How many named tests pass.
    pub passing: usize,
    /// Test checks that gave only an exit code.
    pub exit_only: Vec<String>,
}

/// Who can put a rejection right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// The red step.
    Tests,
    /// The green step.
    Source,
    /// Nobody's change: the machine.
    Environment,
}

/// Why a tree may not land.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    /// Who can put it right.
    pub blame: Blame,
    /// One line for people.
    pub headline: String,
    /// The failing tests and their output, for the agent.
    pub evidence: String,
    /// Tests that passed before and no longer run.
    pub vanished: Vec<TestId>,
    /// The tests whose failure it is for.
    pub failing: Vec<TestId>,
    /// Whether any test did not run that should have.
    pub misses_tests: bool,
}

impl Rejection {
    /// A rejection that names no test.
    pub fn new(blame: Blame, headline: impl Into<String>, evidence: impl Into<String>) -> Self {
        let (headline, evidence) = (headline.into(), evidence.into());
        let (vanished, failing) = (Vec::new(), Vec::new());
        Self { blame, headline, evidence, vanished, failing, misses_tests: false }
    }
}

/// Judges whether `tree` may land, by one comparison of whole runs for each check.
pub fn judge(
    tree: &Oid,
    comparisons: &[Comparison],
    demands: &Demands,
) -> Result<(Tested, Passed), Rejection> {
    assert!(!demands.is_partial, "BUG: only whole runs let a tree land");
    assess(comparisons, demands).map(|passed| (Tested { tree: tree.clone() }, passed))
}

/// What `comparisons` show of a task's own work. This lets nothing land.
pub fn assess(comparisons: &[Comparison], demands: &Demands) -> Result<Passed, Rejection> {
    let broken: Vec<_> =
        comparisons.iter().flat_map(|c| c.broken.iter().map(|n| c.id(n))).collect();
    if !broken.is_empty() {
        let mut evidence = Evidence::default();
        comparisons.iter().filter(|c| !c.broken.is_empty()).for_each(|c| evidence.check(c));
        let headline = format!("{} passed earlier, and now fails on unchanged code", list(&broken));
        return Err(Rejection::new(Blame::Environment, headline, evidence.finish()));
    }
    let mut passed = Passed {
        own: demands.red.failing.clone(),
        removed: demands.red.removed.clone(),
        fixed: Vec::new(),
        flaky: Vec::new(),
        passing: 0,
        exit_only: Vec::new(),
    };
    let mut faults = Faults::default();
    for comparison in comparisons {
        record(comparison, demands, &mut passed);
        if !demands.is_first_sight {
            super::renames::follow(comparison, demands, &mut passed);
        }
        faults.find(comparison, demands, &passed);
    }
    if let Some(rejection) = faults.into_rejection() {
        return Err(rejection);
    }
    if !demands.red.unloaded.is_empty() && passed.own.is_empty() && demands.struck_words.is_empty()
    {
        let mut evidence = Evidence::default();
        evidence.section(
            "The tests did not load without the change, but with it no new test runs.".into(),
        );
        comparisons.iter().filter(|c| c.runs_tests()).for_each(|c| evidence.check(c));
        return Err(Rejection::new(Blame::Tests, "no new test ran", evidence.finish()));
    }
    let tests = || comparisons.iter().filter(|comparison| comparison.runs_tests());
    let any_pass =
        tests().any(|c| c.after.tests.values().any(|result| *result == TestResult::Passed));
    if !any_pass && !demands.only_documents && !demands.is_partial {
        let mut evidence = Evidence::default();
        evidence.section("Only documents can land without a test that passes.".into());
        tests().for_each(|comparison| evidence.check(comparison));
        let blame = if tests().any(|c| c.after.failed("")) { Blame::Source } else { Blame::Tests };
        return Err(Rejection::new(blame, "no test ran and passed", evidence.finish()));
    }
    Ok(passed)
}

/// Notes what one check showed, and works out the ids that a red run which did not load could not.
fn record(comparison: &Comparison, demands: &Demands, passed: &mut Passed) {
    let Comparison { check, before, after, flaky, .. } = comparison;
    let id = |name: &String| comparison.id(name);
    if demands.red.unloaded.contains(&check.name) {
        let new: Vec<_> =
            after.tests.keys().filter(|name| !before.tests.contains_key(*name)).collect();
        let moved: BTreeSet<_> = new.iter().map(|name| last_word(name)).collect();
        let struck = |name: &&String| {
            let word = last_word(name);
            demands.struck_words.contains(word)
                || (!demands.struck_words.is_empty() && moved.contains(word))
        };
        let gone =
            before.tests.keys().filter(|n| before.passed(n) && !after.tests.contains_key(*n));
        passed.removed.extend(gone.filter(struck).map(id));
        let is_own = |name: &&String| {
            check.runner.is_written_in_red(name)
                && (check.runner.can_skip_at_run_time()
                    || after.tests[*name] != TestResult::Skipped)
        };
        passed.own.extend(new.into_iter().filter(is_own).map(id));
    }
    let passing = || after.tests.keys().filter(|name| after.passed(name));
    passed.fixed.extend(passing().filter(|name| before.failed(name)).map(id));
    passed.flaky.extend(flaky.iter().map(id));
    if !after.is_exit_only() {
        passed.passing += passing().count();
    } else if comparison.runs_tests() {
        passed.exit_only.push(check.name.clone());
    }
}

/// A test's own name, without its file, module or parameters.
pub(super) fn last_word(name: &str) -> &str {
    let name = name.split('[').next().unwrap_or(name);
    name.rsplit(|c: char| !c.is_alphanumeric() && c != '_')
        .find(|word| !word.is_empty())
        .unwrap_or("")
}

fn list(tests: &[TestId]) -> String {
    some_of(tests.iter().map(ToString::to_string), 3)
}

#[derive(Default)]
struct Faults {
    checks: Vec<String>,
    failing: Vec<TestId>,
    vanished: Vec<TestId>,
    not_run: Vec<TestId>,
    evidence: Evidence,
}

impl Faults {
    fn find(&mut self, comparison: &Comparison, demands: &Demands, passed: &Passed) {
        let Comparison { check, before, after, .. } = comparison;
        let is_own = |name: &str| passed.own.contains(&comparison.id(name));
        if fails_as_a_whole(comparison) || (after.failed("") && is_own("")) {
            let but = if after.exit.is_success() { ", but gave no results" } else { "" };
            self.checks.push(format!("the check `{}` {}{but}", check.name, after.exit));
            let new = new_findings(&before.output, &after.output);
            // Among old findings, the new ones could be trimmed away.
            if before.failed("") && !new.is_empty() {
                let new = trim_middle(&new.join("\n"), 3000);
                self.evidence.section(format!("New findings of `{}`:\n{new}", check.by_hand));
            }
            self.evidence.check(comparison);
            return;
        }
        let failing_before = self.failing.len();
        for (name, result) in after.tests.iter().filter(|(_, result)| is_failure(result)) {
            if is_own(name) || !before.failed(name) {
                self.failing.push(comparison.id(name));
                self.evidence.test(&comparison.id(name), result);
            }
        }
        // A file that fails to load takes its tests with it; naming them would bury the cause.
        if self.failing.len() > failing_before {
            return;
        }
        let did_not_run = |name: &str| !after.passed(name) && !after.failed(name);
        let own = passed.own.iter().filter(|test| test.check == check.name);
        self.not_run
            .extend(own.filter(|test| !test.name.is_empty() && did_not_run(&test.name)).cloned());
        let is_new = |name: &&String| is_own(name) || (after.passed(name) && !before.passed(name));
        let new: BTreeSet<_> = after.tests.keys().filter(is_new).map(|it| last_word(it)).collect();
        let declared = demands.declared.iter().filter(|test| test.check == check.name);
        self.not_run.extend(declared.filter(|test| !new.contains(&*test.name)).cloned());
        let gone = before.tests.keys().filter(|name| before.passed(name) && did_not_run(name));
        let gone = gone.filter(|name| !is_own(name)).map(|name| comparison.id(name));
        self.vanished.extend(gone.filter(|test| !passed.removed.contains(test)));
    }

    fn into_rejection(mut self) -> Option<Rejection> {
        let mut headlines = self.checks;
        if !self.failing.is_empty() {
            headlines.push(format!(
                "{} failed: {}",
                count(self.failing.len(), "test"),
                list(&self.failing)
            ));
        }
        for (tests, what) in
            [(&self.not_run, "of the item's own"), (&self.vanished, "that passed before")]
        {
            if !tests.is_empty() {
                let what = format!("{} {what} did not run", count(tests.len(), "test"));
                headlines.push(format!("{what}: {}", list(tests)));
                let names = some_of(tests.iter().map(ToString::to_string), 30);
                self.evidence.section(format!("{what} (skipped, deselected or gone): {names}"));
            }
        }
        (!headlines.is_empty()).then(|| Rejection {
            blame: Blame::Source,
            headline: headlines.join("; "),
            evidence: self.evidence.finish(),
            misses_tests: !self.vanished.is_empty() || !self.not_run.is_empty(),
            vanished: self.vanished,
            failing: self.failing,
        })
    }
}

/// Whether the check failed with no test to blame, and not just as it did before.
fn fails_as_a_whole(Comparison { check, before, after, .. }: &Comparison) -> bool {
    let blames_a_test = |tests: &BTreeMap<String, TestResult>| {
        tests.iter().any(|(name, result)| !name.is_empty() && is_failure(result))
    };
    match after.exit {
        Exit::Code(0) => {
            after.tests.is_empty() && before.tests.values().any(|r| *r == TestResult::Passed)
        }
        Exit::Code(_) if blames_a_test(&after.tests) => false,
        // Neither tree has a test yet.
        exit if check.runner.means_no_tests(exit) && before.exit == exit => false,
        Exit::Code(_) => {
            before.exit != after.exit
                || blames_a_test(&before.tests)
                || !new_findings(&before.output, &after.output).is_empty()
        }
        Exit::Signal(_) | Exit::TimedOut => true,
    }
}

/// The findings of `after` that `before` lacks. Numbers and plurals are left out, since an edit
/// moves line numbers and changes totals, and timings differ from run to run.
fn new_findings<'a>(before: &str, after: &'a str) -> Vec<&'a str> {
    let shape = |line: &str| -> String {
        let words = line.split(|c: char| !c.is_alphabetic());
        words.map(|word| word.trim_end_matches('s')).collect()
    };
    // A tool that names no line or error, such as a formatter that lists files, has only findings.
    let is_plain_list = !before.lines().any(is_finding);
    let is_finding = |line: &str| is_finding(line) || (is_plain_list && !line.trim().is_empty());
    let mut known = BTreeMap::<String, usize>::new();
    for line in before.lines().filter(|line| is_finding(line)) {
        *known.entry(shape(line)).or_default() += 1;
    }
    let left_out = |line: &str| line.strip_suffix(MORE_FINDINGS)?.parse::<usize>().ok();
    let left_out_before = before.lines().find_map(left_out);
    let mut is_new = |line: &str| {
        let left = known.entry(shape(line)).or_default();
        left.checked_sub(1).map(|fewer| *left = fewer).is_none()
    };
    after
        .lines()
        .filter(|it| left_out(it) > left_out_before || (is_finding(it) && is_new(it)))
        .collect()
}

/// Failures as an agent should read them: the first few in full, the rest by name.
#[derive(Default)]
pub(super) struct Evidence {
    sections: Vec<String>,
    unshown: Vec<String>,
}

impl Evidence {
    const SHOWN: usize = 6;

    fn section(&mut self, text: String) {
        self.sections.push(text);
    }

    pub(super) fn test(&mut self, test: &TestId, result: &TestResult) {
        let (verb, output) = match result {
            TestResult::Unloadable(output) => ("DID NOT LOAD", output),
            TestResult::Failed(output) => ("FAILED", output),
            TestResult::Passed | TestResult::Skipped => return,
        };
        if self.sections.len() < Self::SHOWN {
            let limit = if test.name.is_empty() { 6000 } else { 1500 };
            self.section(format!("{verb} {test}\n{}", trim_middle(output, limit)));
        } else {
            self.unshown.push(test.to_string());
        }
    }

    pub(super) fn check(&mut self, Comparison { check, after, .. }: &Comparison) {
        let output = trim_middle(&after.output, 6000);
        self.section(format!("`{}` {}\n{output}", check.by_hand, after.exit));
    }

    pub(super) fn finish(mut self) -> String {
        if !self.unshown.is_empty() {
            self.sections.push(format!("Also failed: {}", some_of(&self.unshown, 30)));
        }
        self.sections.iter().map(|section| section.trim_end()).collect::<Vec<_>>().join("\n\n")
    }
}
