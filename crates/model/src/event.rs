//! Everything that can happen in a run. This is the journal's format and the output of `--json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::agent::{Conversation, Quota, Usage};
use crate::answer::Fields;
use crate::check::Check;
use crate::flow::{Answer, Conclusion, Element, Ended, Question};
use crate::graph::ItemSpec;
use crate::guard::Footprint;
use crate::halt::Halt;
use crate::ids::{FrameKey, JobId, Millis, Oid, Owner, StageKey};
use crate::job::{Job, Obstacle};
use crate::ledger::{Baseline, RedSeen, TestId};
use crate::pull::{self, Cap, Picked, Station, Terms};
use crate::qa::App;
use crate::queue::{Batch, Landing};
use crate::release::Entry;
use crate::settings::{Flags, Settings};
use crate::task::{Claim, Draft, Failure, Phase, Proof, Review};
use crate::workflow::Workflow;

/// An event, and when it happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// When.
    pub at: Millis,
    /// What.
    #[serde(flatten)]
    pub event: Event,
}

/// A fact, or a decision that has been made. Applying one never decides anything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    /// Always the first.
    RunStarted(Box<Charter>),
    /// An engine took the run.
    SessionStarted(Box<Session>),
    /// The run takes on no new work in this session.
    Halted { halt: Halt },
    /// It takes on work again, since a person has lifted what halted it.
    Unhalted,
    /// A person has changed these limits.
    Tuned(Tuning),
    /// A person has added this item, which no work file lists.
    Added { item: String },
    /// A person does not want this item built.
    Skipped { item: String },
    /// A person has this item's work in a checkout, in this folder.
    CheckedOut { item: String, folder: String },
    /// This commit is a person's version of this item's work.
    HandedBack { item: String, commit: Oid },
    /// The engine let the run go.
    SessionEnded { ending: Ending },
    /// The order in this row of the journal has been dealt with.
    OrderTaken { row: i64 },

    /// A job is about to start.
    JobStarted { id: JobId, job: Job },
    /// A job was interrupted, and is still owed.
    JobSuspended { id: JobId },
    /// An interrupted job is about to carry on.
    JobResumed { id: JobId },
    /// A job is over. The events that follow say what came of it.
    JobEnded { id: JobId },
    /// This worker has a job's step.
    Placed { id: JobId, worker: String },
    /// This worker had it and gave no result, so it goes out again.
    WorkerLost { id: JobId, worker: String },
    /// A step cannot reach a worker, for this reason.
    Delayed { reason: String },

    /// The checks were run on the tip. `tip` is the user's commit, if the run goes on from there.
    Surveyed { tip: Option<Oid>, new_checks: Vec<Check>, baseline: Baseline },
    /// A commit passed its checks, and the run's branch is about to move to it.
    LandingReady(Landing),
    /// Tasks were merged on top of all that is in flight.
    Batched(Batch),
    /// These tasks clash with work that has not landed, and wait for it.
    Held { owners: Vec<Owner> },
    /// The first batch failed, and those on top of it go with it. The `suspects` are to be halved.
    BatchFailed { suspects: Vec<Owner> },
    /// The run's branch moved to the pending landing.
    BranchMoved { commit: Oid },
    /// What has landed should go to the user's branch now.
    DeliveryDue,
    /// The user's branch has moved, and must be merged in first.
    UserBranchMoved,
    /// The user's branch holds this commit.
    Delivered { commit: Oid },
    /// What has landed cannot go to the user's branch.
    DeliveryBlocked { obstacle: Obstacle },

    /// A pass through a workflow file began.
    FrameStarted { frame: FrameKey, workflow: String, inputs: Fields, parent: Option<StageKey> },
    /// The work file was edited between sessions.
    InputsChanged { inputs: Fields },
    /// `--from-stage` or a person's edit sent the run's own workflow to this stage.
    Rewound { stage: String },
    /// A pass through a workflow file ended: well, or for the given reason.
    FrameEnded { frame: FrameKey, failure: Option<String> },
    /// A visit to a stage began.
    StageStarted { key: StageKey, frame: FrameKey, stage: String, feedback: String },
    /// It ended.
    StageEnded { key: StageKey, ended: Ended, output: Fields },
    /// The engine has worked these out for a stage.
    Briefed { key: StageKey, briefing: Fields },
    /// A stage has its outcome, and ends once its files have landed.
    Concluded { key: StageKey, conclusion: Box<Conclusion> },
    /// The answer to this question about pictures is carried out, beside the workflow.
    SignOffStarted { key: StageKey, question: usize },
    /// A `deploy` stage got further.
    Released { key: StageKey, entry: Entry },
    /// A `build` stage delivers by pull request, on these terms.
    Termed { key: StageKey, terms: Terms },
    /// An item's dealings with the forge got further.
    Submitted { item: String, entry: Box<pull::Entry> },
    /// The forge has been asked about this item, which is set aside.
    Listened { item: String },
    /// It has been asked for this stage's work, or for the answer to its question. `picked` is news.
    Consulted { key: StageKey, picked: Option<Box<Picked>> },
    /// The forge's copy of the branch has moved. With `defers`, a chore has stood back for that.
    BaseMoved { defers: bool },
    /// No more items start in this session.
    Capped { cap: Cap },
    /// A person has edited these files, on which this stage of the run's own workflow had ruled.
    Outdated { stage: String, files: Vec<String> },
    /// A step of the workflow is over.
    Announced { step: String, artifact: String, next: String },
    /// An agent has said how to start the app.
    AppDescribed { app: Box<App> },
    /// A stage that had ended the run has work again.
    StageReopened { key: StageKey },
    /// A route's `goto` was taken.
    Jumped { frame: FrameKey, route: String },
    /// An `each` stage knows its elements.
    ElementsListed { key: StageKey, elements: Vec<Element> },
    /// A `build` stage has these items, new or reworded, and no longer has those `dropped`.
    ItemsPlanned { key: StageKey, items: Vec<ItemSpec>, dropped: Vec<String> },
    /// A question went to the inbox.
    Asked { question: Question },
    /// A person answered it.
    Answered { question: usize, answer: Answer },

    /// A task holds this workspace.
    WorkspaceTaken { owner: Owner, workspace: usize },
    /// A task's work is now this. Without a footprint, its outline is unchanged.
    Drafted { owner: Owner, draft: Draft, footprint: Option<Footprint> },
    /// A task entered a phase.
    Moved { owner: Owner, phase: Phase },
    /// A job's agent stopped, and used this much.
    AgentEnded { id: JobId, usage: Usage, quota: Option<Quota> },
    /// The builder's conversation is now this one, or is gone.
    Conversed { owner: Owner, agent: String, conversation: Option<Conversation> },
    /// A usage limit holds this agent until then.
    AgentPaused { agent: String, until: Millis, message: String },
    /// The builder finished a step, and said this.
    Reported { owner: Owner, report: Report },
    /// The builder gave the commit a subject of its own.
    Retitled { owner: Owner, subject: String },
    /// A task failed twice in just the same way, and starts a fresh conversation.
    Stuck { owner: Owner },
    /// A task's tests were seen to fail.
    RedSeen { owner: Owner, red: RedSeen },
    /// A task's checks passed.
    Proved { owner: Owner, proof: Box<Proof> },
    /// A task has failed a check, or may have, so from now on it runs every test itself.
    Doubted { owner: Owner },
    /// A task failed on a later tip than its base, and moves there.
    FellBehind { owner: Owner },
    /// A task's checks missed these tests.
    TestsVanished { owner: Owner, tests: Vec<TestId> },
    /// A task conflicts with what has landed, in these test files among others.
    Conflicted { owner: Owner, files: Vec<String>, tests: Vec<String> },
    /// A reviewer answered.
    Reviewed { owner: Owner, reviewer: String, review: Review },
    /// A reviewer agreed that a frozen test is wrong.
    DisputeUpheld { owner: Owner },
    /// Something went wrong, and the agent will be told.
    Failed { owner: Owner, failure: Failure, spends_try: bool },
    /// A blocked or parked task may go on.
    Revived { owner: Owner, hint: String, fresh_tries: bool },
    /// An item starts again from nothing: the user has undone it, or made it other work.
    Restarted { item: String },
    /// A task is on the run's branch.
    Landed { owner: Owner, commit: Oid },
}

/// What is fixed when a run starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Charter {
    /// The run's name.
    pub id: String,
    /// Its workflow's name.
    pub workflow: String,
    /// That workflow, and those that it runs through `each`.
    pub workflows: BTreeMap<String, Workflow>,
    /// Every prompt template.
    pub prompts: BTreeMap<String, String>,
    /// The goal, as typed.
    pub goal: Option<String>,
    /// The number of the issue that the goal comes from.
    pub issue: Option<u64>,
    /// The work file's path: from the repository's root, or absolute if it lies outside.
    pub work_file: Option<String>,
    /// The branch that it delivers to.
    pub branch: String,
    /// The commit that it started from.
    pub base: Oid,
    /// Its place on the forge, if its branch is the one there.
    pub station: Option<Station>,
}

impl Charter {
    /// Its goal, or else its work file.
    pub fn subject(&self) -> Option<&str> {
        self.goal.as_deref().or(self.work_file.as_deref())
    }

    /// The branch that items land on.
    pub fn run_branch(&self) -> String {
        crate::ids::run_branch(&self.id)
    }
}

/// What an engine brings when it takes a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    /// The flags in force.
    pub flags: Flags,
    /// The settings, with those flags.
    pub settings: Settings,
    /// Whether landings mark the work file in their commits. If not, delivery marks the user's copy.
    pub commits_work_file: bool,
    /// When the user's day began.
    pub midnight: Millis,
    /// US dollars that the repository's other runs have spent since then.
    pub spent_elsewhere: f64,
    /// The one step of the workflow to run, for `--stage`.
    pub only_step: Option<String>,
}

impl Session {
    /// A session with no flags, no work file and no other runs to count.
    pub fn of(settings: Settings) -> Self {
        Self {
            flags: Flags::default(),
            settings,
            commits_work_file: false,
            midnight: 0,
            spent_elsewhere: 0.0,
            only_step: None,
        }
    }
}

/// What a builder said when it finished a step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Report {
    /// Red wrote tests, or makes a claim in their place.
    Tests(Option<Claim>),
    /// Green made a change, with this summary.
    Change(String),
    /// Green found nothing to change, for this reason.
    Unneeded(String),
    /// Green says that a frozen test is wrong. `proposal` is the red commit with its edits to them.
    Dispute { reason: String, proposal: Option<Oid> },
    /// A conflict is resolved.
    Resolution,
    /// A `write` stage's answer.
    Answer(Fields),
}

/// How a session ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// Everything landed and was delivered.
    Done,
    /// The workflow is over, with work that did not land or was not delivered.
    Incomplete,
    /// It waits for a person's answer.
    Waiting,
    /// It can go on, but was halted.
    Halted(Halt),
}

/// What another process asks of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "order", rename_all = "kebab-case")]
pub enum Order {
    /// End the session.
    Stop,
    /// Answer a question.
    Answer { question: usize, answer: Answer },
    /// Give a parked item fresh tries.
    Retry { item: String, hint: String },
    /// Let running steps finish, and start no agent.
    Pause,
    /// Take back a pause whose steps are still finishing.
    Resume,
    /// Set an item aside.
    Skip { item: String },
    /// Build this item too.
    Add { item: Box<ItemSpec> },
    /// Change limits.
    Tune(Tuning),
    /// Note where a person has checked out a parked item's work.
    Take { item: String, folder: String },
    /// Put a person's version of that work through the pipeline.
    HandBack { item: String, commit: Oid },
}

impl Order {
    /// Whether it means something only to the engine that was running when it was given.
    pub fn is_fleeting(&self) -> bool {
        matches!(self, Self::Stop | Self::Pause | Self::Resume)
    }
}

/// New limits for a run. Those that are `None` stay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    /// Agents at once.
    pub jobs: Option<usize>,
    /// US dollars for the whole run.
    pub max_cost: Option<f64>,
    /// Running time for the whole run.
    pub max_time: Option<std::time::Duration>,
}
