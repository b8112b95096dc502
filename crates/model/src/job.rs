//! The work that the engine does outside the dispatcher, and what comes of it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::agent::{Agent, Reply};
use crate::answer::Fields;
use crate::check::{Check, Exit};
use crate::flow::Conclusion;
use crate::guard::{Footprint, Violation};
use crate::halt::Halt;
use crate::ids::{Oid, Owner, StageKey};
use crate::ledger::{Baseline, RedSeen, Rejection};
use crate::pull::{Cap, Chore, News, Picked};
use crate::queue::{Batch, Landing};
use crate::release::{Made, Move};
use crate::task::{Case, Conflict, Draft, Proof};

/// An effect. Its inputs are in the run's state, which holds still for as long as the job is open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Job {
    /// Call an agent.
    Agent(AgentJob),
    /// Run a task's tests without its change.
    ProveRed { owner: Owner },
    /// Run these checks on a red commit for the second time, while its agent writes the code.
    RedAgain { commit: Oid, checks: BTreeSet<String> },
    /// Check a task's work on its own.
    Verify { owner: Owner, extent: Extent },
    /// Do the engine's own part of a `record`, `test`, `accept` or `qa` stage.
    Examine { owner: Owner },
    /// Bring a task up to the tip.
    Refresh { owner: Owner },
    /// Make a person's version of an item's work its draft.
    Import { owner: Owner },
    /// Merge these tasks into a batch on top of `onto`.
    Merge { owners: Vec<Owner>, onto: Oid },
    /// Run the checks on a batch whose turn has not come, so that the results are there by then.
    RunAhead { batch: Oid },
    /// The same, for the run with spoilt tests that shows whether a check still checks.
    Canary { batch: Oid },
    /// Check the first batch against the tip.
    Judge { batch: Oid },
    /// Take in what the user has committed, find the checks, and see how they stand.
    Survey,
    /// Move the run's branch to the landing that is pending.
    Land,
    /// Move the user's branch to the tip.
    Deliver,
    /// Run a `run` stage's command.
    Command { stage: StageKey },
    /// Make one move of a `deploy` stage.
    Release { stage: StageKey, step: Move },
    /// Take an item one step through its pull request.
    Chore { owner: Owner, chore: Chore },
    /// Bring the forge up to date on an item: its claim, its replies and its comments.
    Tell { item: String },
    /// See whether an item that is set aside can go on. With `waits`, until it can.
    Listen { item: String, waits: bool },
    /// Find a stage's items on the forge. With `waits`, once they have changed.
    Pick { stage: StageKey, waits: bool },
    /// Put an `ask` stage's question on the run's issue, and look for its answer there.
    Consult { stage: StageKey },
}

/// Which tests a task runs before the queue, which runs them all. See "Who runs what" in the
/// design notes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Extent {
    /// All of them.
    Whole,
    /// Its own and related ones, or all where the runner cannot select those.
    RelatedOrWhole,
    /// Its own and related ones, or none where the runner cannot select those.
    Related,
    /// None but what confirms its red run, and no other check.
    Deferred,
}

/// One agent call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentJob {
    /// Whose work it is.
    pub owner: Owner,
    /// What the agent is to do.
    pub step: Step,
    /// Who does it.
    pub agent: Agent,
    /// Where.
    pub workspace: usize,
    /// What a reviewer is given to judge.
    pub case: Option<Box<Case>>,
}

/// What an agent is called for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    /// Write tests.
    Red,
    /// Make them pass.
    Green,
    /// Resolve a conflict.
    Resolve,
    /// Sort the comments on a pull request.
    Sort,
    /// Do the `write`, `accept` or `qa` stage with this name.
    Write(String),
    /// Judge, as this reviewer.
    Review(String),
}

impl Step {
    /// Whether it is part of the task's one conversation. Those that only read start afresh.
    pub fn converses(&self) -> bool {
        !matches!(self, Self::Review(_) | Self::Sort)
    }

    /// The value of `AUTOLAND_STEP`.
    pub fn name(&self) -> &str {
        match self {
            Self::Red => "red",
            Self::Green => "green",
            Self::Resolve => "resolve",
            Self::Sort => "sort",
            Self::Write(stage) => stage,
            Self::Review(_) => "review",
        }
    }
}

impl Job {
    /// The one task that it works for, if there is one.
    pub fn owner(&self) -> Option<&Owner> {
        match self {
            Self::Agent(AgentJob { owner, .. })
            | Self::ProveRed { owner }
            | Self::Verify { owner, .. }
            | Self::Examine { owner }
            | Self::Chore { owner, .. }
            | Self::Import { owner }
            | Self::Refresh { owner } => Some(owner),
            _ => None,
        }
    }

    /// Whether it is about the item `id`, if only to tell or ask the forge.
    pub fn concerns(&self, id: &str) -> bool {
        match self {
            Self::Tell { item } | Self::Listen { item, .. } => item == id,
            job => matches!(job.owner(), Some(Owner::Item(item)) if item == id),
        }
    }

    /// Whether it takes one of the `check_jobs` slots.
    pub fn runs_checks(&self) -> bool {
        match self {
            Self::Chore { chore, .. } => matches!(chore, Chore::Offer | Chore::Adopt),
            Self::Agent(_)
            | Self::Refresh { .. }
            | Self::Import { .. }
            | Self::Land
            | Self::Deliver
            | Self::Release { .. } => false,
            Self::Tell { .. } | Self::Listen { .. } | Self::Pick { .. } | Self::Consult { .. } => {
                false
            }
            _ => true,
        }
    }

    /// Whether it decides or makes the tip's next move. Only one such job runs at a time.
    pub fn heads_queue(&self) -> bool {
        matches!(self, Self::Judge { .. } | Self::Survey | Self::Land | Self::Deliver)
    }

    /// The batch that it checks, if it is the queue's.
    pub fn batch(&self) -> Option<&Oid> {
        match self {
            Self::RunAhead { batch } | Self::Canary { batch } | Self::Judge { batch } => {
                Some(batch)
            }
            _ => None,
        }
    }

    /// Whether it is carried on after an interruption. The others cost nothing to decide afresh.
    pub fn is_resumed(&self) -> bool {
        matches!(self, Self::Agent(_) | Self::Command { .. })
            || matches!(self, Self::Release { step, .. } if step.changes_things())
    }

    /// Whether it is left to finish when `halt` ends the other steps.
    pub fn outlasts(&self, halt: &Halt) -> bool {
        matches!(self, Self::Release { step, .. } if step.changes_things() || halt.spares_deploys())
    }
}

/// What came of a job.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// An agent call ended. `edits` is what it left, for steps that may write.
    Replied { reply: Reply, edits: Option<Edits> },
    /// A red run ended.
    RedRun(RedSeen),
    /// A task's checks ended.
    Verified(Result<Proof, Rejection>),
    /// The engine's part of a stage ended.
    Examined(Examined),
    /// A task's draft is on the tip, unless that would have brought conflicts.
    Refreshed(Option<Draft>),
    /// A person's work was taken apart into tests and source, or breaks a rule.
    Imported(Result<(Draft, Footprint), Rejection>),
    /// A merge ended.
    Merged(Merged),
    /// Results are ready for the job that will want them.
    RanAhead,
    /// The first batch passed its checks, or did not.
    Judged(Result<Landing, Rejection>),
    /// A survey ended.
    Surveyed(Survey),
    /// The run's branch moved.
    Landed,
    /// Delivery ended.
    Delivery(Delivery),
    /// A `run` stage's command ended.
    Ran { exit: Exit, output: String },
    /// A move of a `deploy` stage ended.
    Moved(Made),
    /// The forge had this to say of an item.
    Heard(Box<News>),
    /// A stage's items were found, unless the work is paused.
    Picked(Result<(Vec<crate::graph::ItemSpec>, Picked), Cap>),
    /// A question is on the forge, and may have this answer.
    Consulted(Option<crate::flow::Answer>),
    /// The job was stopped before its end.
    Cancelled,
    /// The machine is not fit for the work: a missing tool, say.
    Unfit { message: String, hint: String },
    /// The engine's own work failed: git, or the disk.
    Error(String),
}

/// What the engine's part of a stage came to.
#[derive(Clone, Debug, PartialEq)]
pub enum Examined {
    /// The stage is settled, and has these files to land.
    Concluded(Conclusion, Option<Box<Papers>>),
    /// It needs its agent, who is to be told this.
    NeedsAgent(Fields),
    /// It needs its reviewer, who is to be told this.
    NeedsReview(Fields),
    /// Its agent's work does not count, or its templates cannot be filled in.
    Refused { headline: String, evidence: String },
}

/// Files that the engine has made.
#[derive(Clone, Debug, PartialEq)]
pub struct Papers {
    /// They, on the tip.
    pub draft: Draft,
    /// Their outline.
    pub footprint: Footprint,
    /// The commit's subject, if it has one of its own.
    pub subject: Option<String>,
}

/// What an agent left in its workspace, once held to its remit.
#[derive(Clone, Debug, PartialEq)]
pub struct Edits {
    /// The task's work with these edits, less the files that were put back.
    pub draft: Draft,
    /// The outline of that work.
    pub footprint: Footprint,
    /// The rules that the step broke.
    pub violations: Vec<Violation>,
    /// The red commit with the step's refused edits to test files, in case it disputes them.
    pub proposal: Option<Oid>,
    /// The files that a `write` stage had to write and did not.
    pub unwritten: Vec<String>,
}

/// What became of the tasks that were to be merged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Merged {
    /// Those that merged, if any did.
    pub batch: Option<Batch>,
    /// Those that clash with work which has not landed, and may never.
    pub held: Vec<Owner>,
    /// Those that conflict with the tip.
    pub conflicts: Vec<Conflict>,
}

/// What a survey found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Survey {
    /// Checks that the run does not have yet.
    pub new_checks: Vec<Check>,
    /// How the checks stand.
    pub baseline: Baseline,
    /// What to do about the user's branch.
    pub user_branch: UserBranch,
    /// The files that stages watch, and that the user's new commits change.
    pub edited: Vec<String>,
}

/// How the user's branch relates to the run's tip.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UserBranch {
    /// The tip holds all of it.
    Contained,
    /// It holds all that has landed, so work goes on from this commit of the user's.
    Ahead(Oid),
    /// Both have moved, and their merge passed the checks.
    Merged(Landing),
    /// Both have moved, and they cannot be merged, for this reason.
    Diverged(String),
}

/// How delivery ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// The user's branch holds the tip.
    Done,
    /// The user's branch has commits that the tip lacks.
    Moved,
    /// Something is in the way, and nothing was changed.
    Blocked(Obstacle),
}

/// Why what has landed is not on the user's branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Obstacle {
    /// The reason.
    pub reason: String,
    /// The shell command that finishes the job.
    pub command: String,
}
