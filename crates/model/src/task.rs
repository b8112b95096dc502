//! One piece of agents' work on its way through the pipeline: an item, or a `write` or `review` stage.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::agent::{Conversation, Spend};
use crate::answer::Verdict;
use crate::check::Check;
use crate::guard::Footprint;
use crate::ids::{Millis, Oid, StageKey};
use crate::ledger::{Passed, RedSeen, TestId};
use crate::text::some_of;

/// The mark of [`Claim::NoTest`].
pub(crate) const NO_TEST: &str = "no test shows this item";
/// The mark of [`Claim::AlreadyDone`].
pub(crate) const ALREADY_DONE: &str = "the code already did this";
/// How the mark that names removed tests begins.
pub(crate) const REMOVES_TESTS: &str = "removes tests that passed";

/// Where a task is. See "The item pipeline" in the design notes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// Not started: it needs its dependencies, or a free slot.
    #[default]
    Waiting,
    /// The agent writes tests.
    Red,
    /// The engine runs them, to see them fail.
    ProveRed,
    /// Reviewers judge the tests before green starts.
    ReviewTests,
    /// The agent makes the frozen tests pass.
    Green,
    /// A reviewer decides whether a frozen test is wrong.
    Dispute,
    /// The agent resolves a conflict with what has landed.
    Resolve,
    /// A `write` stage's agent is at work.
    Write,
    /// The engine runs every check on the work.
    Check,
    /// Reviewers judge the work.
    Review,
    /// It waits to be merged, checked as merged, and landed.
    Queued,
    /// It waits for a person's answer.
    Blocked,
    /// It is out of tries, and its work is kept on a ref.
    Parked,
    /// It is on the run's branch.
    Landed,
    /// A stage's task ended with nothing to land.
    Finished,
}

impl Phase {
    /// Whether the task has started and not ended.
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Waiting | Self::Parked | Self::Landed | Self::Finished)
    }

    /// Whether reviewers decide what comes next.
    pub fn is_judged(self) -> bool {
        matches!(self, Self::ReviewTests | Self::Dispute | Self::Review)
    }

    /// The word for people and for `status --json`.
    pub fn label(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Red | Self::ProveRed => "red",
            Self::Green => "green",
            Self::Dispute => "dispute",
            Self::Resolve => "resolve",
            Self::Write => "write",
            Self::Check => "check",
            Self::Review | Self::ReviewTests => "review",
            Self::Queued => "queued",
            Self::Blocked => "blocked",
            Self::Parked => "parked",
            Self::Landed => "landed",
            Self::Finished => "finished",
        }
    }
}

/// A task's work so far, as commits that only the engine makes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    /// What it builds on.
    pub base: Oid,
    /// The base with the task's tests.
    pub red: Oid,
    /// The commit whose test material later steps must leave as it is.
    pub frozen: Oid,
    /// The base with everything.
    pub work: Oid,
    /// Files that a merge left conflict markers in, until their resolution has passed the checks.
    pub conflicts: Vec<String>,
    /// How many of the run's checks existed at the base. Checks are only ever appended.
    pub checks: usize,
}

impl Draft {
    /// No work yet, on top of `base`.
    pub fn at(base: &Oid, checks: usize) -> Self {
        let [base, red, frozen, work] = std::array::from_fn(|_| base.clone());
        Self { base, red, frozen, work, conflicts: Vec::new(), checks }
    }
}

/// Something that went wrong in one try.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// Where it went wrong.
    pub phase: Phase,
    /// One line for people.
    pub headline: String,
    /// What the agent needs in order to do better.
    pub evidence: String,
    /// The tree of the work that failed.
    pub tree: Option<Oid>,
}

/// The start of the line that the engine adds to a failure which the sandbox caused.
pub const SANDBOX_NOTE: &str = "autoland: the sandbox does not let steps";

/// That line, if `text` has one.
pub fn sandbox_note(text: &str) -> Option<&str> {
    text.lines().find(|line| line.starts_with(SANDBOX_NOTE))?.strip_prefix("autoland: ")
}

/// An agent's word in place of a failing test. A reviewer must agree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Claim {
    /// No test can show the item, for this reason.
    NoTest(String),
    /// The code already does it, as this explains.
    AlreadyDone(String),
}

/// The engine's record of a task's passed checks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    /// The commit that was checked.
    pub commit: Oid,
    /// What the red run showed.
    pub red: RedSeen,
    /// What the checks showed on the commit.
    pub passed: Passed,
    /// Checks that the commit brings, and passed.
    pub new_checks: Vec<Check>,
    /// The lines that it adds and removes, lock files and generated files aside.
    pub lines: usize,
    /// What the project's commit hooks made of it.
    pub hooks: Hooked,
}

/// What a project's commit hooks gave, besides their consent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hooked {
    /// Trailers that `commit-msg` added, such as a `Change-Id`.
    pub trailers: Vec<String>,
    /// Hooks that fail without the change too, and so say nothing about it.
    pub broken: Vec<String>,
}

/// One reviewer's latest verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    /// The phase that it was given in.
    pub phase: Phase,
    /// The base of the change that it judged.
    pub base: Oid,
    /// The commit that it judged.
    pub commit: Oid,
    /// The verdict.
    pub verdict: Verdict,
}

/// A task's state.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    /// Where it is.
    pub phase: Phase,
    /// Where it was before that, and so where it carries on after being blocked or parked.
    pub left_at: Phase,
    /// The pooled workspace that it holds. A conversation remembers paths, so it keeps the one.
    pub workspace: Option<usize>,
    /// Its work, once it has started.
    pub draft: Option<Draft>,
    /// Whether to bring the draft up to the tip before the next step.
    pub wants_refresh: bool,
    /// The outline of its work.
    pub footprint: Footprint,
    /// The builder's conversation, and the name of the agent that holds it.
    pub conversation: Option<(String, Conversation)>,
    /// Tries spent since it started, or since a person last gave it more.
    pub tries_spent: u32,
    /// Everything that went wrong, in order.
    pub failures: Vec<Failure>,
    /// How many of `failures` the builder has had the chance to answer.
    pub failures_seen: usize,
    /// What people have told it.
    pub hints: Vec<String>,
    /// Whether it has failed twice in just the same way.
    pub is_stuck: bool,
    /// The subject that the agent gave its commit, in place of the item's title.
    pub subject: Option<String>,
    /// The agent's account of the change.
    pub summary: String,
    /// A `write` stage's typed answer.
    pub answer: Map<String, Value>,
    /// What the agent claims in place of a failing test.
    pub claim: Option<Claim>,
    /// The agent's latest case against a frozen test.
    pub dispute: Option<String>,
    /// The tests as that dispute would have them.
    pub proposal: Option<Oid>,
    /// How many of its disputes a reviewer upheld.
    pub disputes_upheld: u32,
    /// Tests that stopped running in its last check.
    pub vanished: Vec<TestId>,
    /// Vanished tests that an upheld dispute lets go.
    pub excused: BTreeSet<TestId>,
    /// Test files in which it resolved a conflict.
    pub resolved_tests: BTreeSet<String>,
    /// The red run of its current tests.
    pub red: Option<RedSeen>,
    /// Its latest passed checks.
    pub proof: Option<Proof>,
    /// Each reviewer's latest verdict.
    pub reviews: BTreeMap<String, Review>,
    /// The reviewers who have answered in this phase.
    pub heard: BTreeSet<String>,
    /// Its commit on the run's branch.
    pub landed: Option<Oid>,
    /// Its place among the run's landings, from 1.
    pub landing: usize,
    /// What its agents used.
    pub spend: Spend,
    /// When it started.
    pub started_at: Option<Millis>,
    /// When it last ended.
    pub ended_at: Option<Millis>,
}

impl Task {
    /// The work of a task that has started.
    pub fn draft(&self) -> &Draft {
        self.draft.as_ref().expect("BUG: a task past `Waiting` has a draft")
    }

    /// The commit that an agent finds in the workspace: the steps about tests see no source.
    pub fn commit_in_view(&self) -> &Oid {
        match self.phase {
            Phase::Red | Phase::ReviewTests => &self.draft().red,
            _ => &self.draft().work,
        }
    }

    /// What went wrong since the builder last finished a step.
    pub fn feedback(&self) -> &[Failure] {
        &self.failures[self.failures_seen..]
    }

    /// What the engine cannot settle by itself. Anything here needs a reviewer, whatever the
    /// settings, and goes into the commit and the report.
    pub fn marks(&self) -> Vec<String> {
        let mut marks = Vec::new();
        let mut mark = |what: &str, names: Vec<String>| {
            if !names.is_empty() {
                marks.push(format!("{what}: {}", some_of(names, 12)));
            }
        };
        let proof = self.proof.as_ref();
        let removed = proof.iter().flat_map(|proof| &proof.passed.removed);
        mark("changes existing tests, or how they run", self.footprint.altered_tests.clone());
        mark(REMOVES_TESTS, removed.map(ToString::to_string).collect());
        mark("changes what a check invokes", self.footprint.harness.clone());
        mark("resolves a conflict in tests", self.resolved_tests.iter().cloned().collect());
        let new_checks = proof.iter().flat_map(|proof| &proof.new_checks);
        mark("adds a check", new_checks.map(|check| check.by_hand.clone()).collect());
        if proof.is_some_and(|proof| proof.red.unproven) {
            marks.push("the check failed before the item's tests too, so red proves little".into());
        }
        match &self.claim {
            Some(Claim::NoTest(_)) => marks.insert(0, NO_TEST.into()),
            Some(Claim::AlreadyDone(_)) => marks.insert(0, ALREADY_DONE.into()),
            None => {}
        }
        marks
    }
}

/// An item with its place in the run.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// What to build.
    pub spec: crate::graph::ItemSpec,
    /// The `build` stage that it belongs to.
    pub stage: StageKey,
    /// How far it has come.
    pub task: Task,
}
