//! One piece of agents' work on its way through the pipeline: an item, or a `write` or `review` stage.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::agent::{Conversation, Spend};
use crate::answer::Verdict;
use crate::check::Check;
use crate::guard::Footprint;
use crate::ids::{Millis, Oid, Owner};
use crate::ledger::{Demands, Passed, RedSeen, TestId};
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
    /// The engine claims it on the forge.
    Claim,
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
    /// The engine checks the work. Reviewers may be reading it already.
    Check,
    /// Reviewers judge the work.
    Review,
    /// It waits to be merged, checked as merged, and landed.
    Queued,
    /// The engine pushes it, and watches its pull request.
    Proposed,
    /// An agent sorts the comments on its pull request.
    Sort,
    /// Its pull request is green, and waits for people.
    Awaiting,
    /// A person has skipped it. On a forge: it is someone else's, or an earlier run gave it up.
    Skipped,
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
        !self.is_aside() && !matches!(self, Self::Waiting | Self::Landed | Self::Finished)
    }

    /// Whether the task has stopped short of its end, and holds no slot.
    pub fn is_aside(self) -> bool {
        matches!(self, Self::Parked | Self::Awaiting | Self::Skipped)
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
            Self::Claim => "claim",
            Self::Proposed => "proposed",
            Self::Sort => "sort",
            Self::Awaiting => "awaiting-approval",
            Self::Skipped => "skipped",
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
    /// What the checks showed on the commit. Unless `is_whole`, the queue has the rest to show.
    pub passed: Passed,
    /// Whether every check ran, with every test.
    pub is_whole: bool,
    /// The checks that the queue must see fail with spoilt tests.
    pub canaries: Vec<String>,
    /// Checks that the commit brings, and passed.
    pub new_checks: Vec<Check>,
    /// The lines that it adds and removes, lock files and generated files aside.
    pub lines: usize,
    /// What the project's commit hooks made of it.
    pub hooks: Hooked,
    /// For a change to the interface: what looks different, with the paths of its pictures.
    pub screens: Vec<String>,
}

/// What a project's commit hooks gave, besides their consent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hooked {
    /// Trailers that `commit-msg` added, such as a `Change-Id`.
    pub trailers: Vec<String>,
    /// Hooks that fail without the change too, and so say nothing about it.
    pub broken: Vec<String>,
}

/// What is put before a reviewer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    /// The phase that it settles.
    pub phase: Phase,
    /// The base of the change.
    pub base: Oid,
    /// The commit.
    pub commit: Oid,
    /// What the engine cannot settle by itself.
    pub marks: Vec<String>,
}

/// One reviewer's latest verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    /// What it judged.
    pub case: Case,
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
    /// The worker that holds that conversation.
    pub worker: Option<String>,
    /// Each worker that has had a step of it, the latest last.
    pub workers: Vec<String>,
    /// Tries spent since it started, or since a person last gave it more.
    pub tries_spent: u32,
    /// Everything that went wrong, in order.
    pub failures: Vec<Failure>,
    /// How many of `failures` the builder has had the chance to answer.
    pub failures_seen: usize,
    /// What people have told it.
    pub hints: Vec<String>,
    /// The folder in which a person has its work.
    pub checkout: Option<String>,
    /// That person's version of it, until the engine has taken that in.
    pub handed: Option<Oid>,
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
    /// Whether its work holds commits that it did not make, which need show no red.
    pub is_adopted: bool,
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
    /// Files that it has had a conflict in.
    pub contested: BTreeSet<String>,
    /// Whether it has failed a check, or a batch that held it may have failed for its sake.
    pub is_doubted: bool,
    /// The red run of its current tests.
    pub red: Option<RedSeen>,
    /// Its latest passed checks.
    pub proof: Option<Proof>,
    /// Each reviewer's latest verdict.
    pub reviews: BTreeMap<String, Review>,
    /// The reviewers who have answered since the builder last did.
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

    /// Whether its checks will most likely just pass, and show nothing that a reviewer must be
    /// told. Then its review need not wait for them, and the queue's run can be its own.
    pub fn is_routine(&self) -> bool {
        let Footprint { harness, altered_tests, .. } = &self.footprint;
        // Which tests an edit removed is known only from a run in which they load.
        let is_settled =
            |red: &RedSeen| !red.unproven && (red.unloaded.is_empty() || altered_tests.is_empty());
        self.red.as_ref().is_some_and(is_settled)
            && self.claim.is_none()
            && harness.is_empty()
            && self.resolved_tests.is_empty()
            && !self.is_doubted
    }

    /// What a reviewer would be given now, in a phase that has any.
    pub fn case(&self) -> Option<Case> {
        let phase = if self.phase == Phase::Check { Phase::Review } else { self.phase };
        phase.is_judged().then(|| Case {
            phase,
            base: self.draft().base.clone(),
            commit: self.commit_in_view().clone(),
            marks: self.marks(),
        })
    }

    /// `reviewer`'s verdict on the case as it stands. One that was given before the checks showed
    /// something more to settle does not count.
    pub fn verdict_of(&self, reviewer: &str) -> Option<&Verdict> {
        let review = self.reviews.get(reviewer).filter(|_| self.heard.contains(reviewer))?;
        (self.case()? == review.case).then_some(&review.verdict)
    }

    /// Its proof, if the engine has seen all of that: on its own, or in the queue.
    pub fn full_proof(&self) -> Option<&Proof> {
        self.proof.as_ref().filter(|proof| proof.is_whole || self.landed.is_some())
    }

    /// What went wrong since the builder last finished a step.
    pub fn feedback(&self) -> &[Failure] {
        &self.failures[self.failures_seen..]
    }

    /// Takes in its passed checks. From here on the ids are known, whatever base it moves to.
    pub(crate) fn prove(&mut self, proof: Proof) {
        let Passed { own, removed, .. } = proof.passed.clone();
        self.red = Some(RedSeen { failing: own, removed, ..proof.red.clone() });
        self.proof = Some(proof);
        self.vanished.clear();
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
        let removed = self.red.iter().flat_map(|red| &red.removed);
        mark("changes existing tests, or how they run", self.footprint.altered_tests.clone());
        mark(REMOVES_TESTS, removed.map(ToString::to_string).collect());
        mark("changes what a check invokes", self.footprint.harness.clone());
        mark("resolves a conflict in tests", self.resolved_tests.iter().cloned().collect());
        let new_checks = proof.iter().flat_map(|proof| &proof.new_checks);
        mark("adds a check", new_checks.map(|check| check.by_hand.clone()).collect());
        if self.red.as_ref().is_some_and(|red| red.unproven) {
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

/// A task that conflicts with the tip.
#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    /// Whose it is.
    pub owner: Owner,
    /// Its work on the tip, with the markers.
    pub draft: Draft,
    /// The test files among the conflicts.
    pub tests: Vec<String>,
}

impl Demands {
    /// What the merge of `tasks` must show.
    pub fn of_batch<'a>(tasks: impl IntoIterator<Item = &'a Task>) -> Self {
        let mut demands = Self { only_documents: true, ..Self::default() };
        for task in tasks {
            demands.only_documents &= task.footprint.only_documents;
            let Some(proof) = &task.proof else { continue };
            demands.red.failing.extend(proof.passed.own.iter().cloned());
            demands.red.removed.extend(proof.passed.removed.iter().cloned());
            demands.is_first_sight |= !proof.is_whole;
        }
        demands
    }
}
