//! Where a run stands, in brief. The journal keeps this beside the events, so that `status` need
//! not replay them. See "State" in the design notes.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::agent::{Quota, Spend};
use crate::board::Item;
use crate::event::{Ending, Event, Record};
use crate::flow::Question;
use crate::ids::{Millis, Oid, Owner, StageKey};
use crate::job::Obstacle;
use crate::qa::App;
use crate::release::Standing;
use crate::run::Run;
use crate::task::{Phase, sandbox_note};

/// A run and its items.
#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    /// The run.
    pub run: Overview,
    /// Its items, as listed.
    pub items: Vec<Row>,
}

/// The run itself. Each field is as [`Run`] or its charter has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub id: String,
    pub workflow: String,
    pub goal: Option<String>,
    pub work_file: Option<String>,
    pub branch: String,
    /// The run's own branch, while the user's lacks something that has landed.
    pub undelivered: Option<String>,
    pub obstacle: Option<Obstacle>,
    pub ending: Option<Ending>,
    pub workflow_end: Option<Result<(), String>>,
    pub is_complete: bool,
    pub has_open_work: bool,
    pub awaits_forge: bool,
    pub standing: Option<Standing>,
    pub notes: Vec<String>,
    /// Whether its work has gone into a pull request that a person is to merge.
    pub is_proposed: bool,
    /// The stages that the workflow is at, or stopped at.
    pub stages: Vec<StageKey>,
    pub landings: usize,
    pub elapsed: Millis,
    pub updated_at: Millis,
    pub spend: Spend,
    pub quotas: BTreeMap<String, Quota>,
    pub inbox: Vec<Question>,
    pub flaky: BTreeSet<String>,
    pub last_order: i64,
    /// How to start the app, once an item has landed.
    pub app: Option<App>,
}

/// One item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    pub id: String,
    pub title: String,
    pub depends_on: Vec<String>,
    /// `None` for the many that have not begun.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<Box<Progress>>,
}

/// How far an item has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub phase: Phase,
    pub tries_spent: u32,
    pub commit: Option<Oid>,
    /// What a reviewer had to settle if it has landed, and otherwise what the sandbox denied it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parked: Option<Parked>,
    /// The address of its pull request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull: Option<String>,
    /// What it waits for on the forge, or why it is left alone there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aside: Option<String>,
    /// The worker of its latest step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
}

/// An item that is out of tries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parked {
    /// Its last failure.
    pub reason: Option<String>,
    /// The ref that keeps its work.
    pub work_ref: String,
    /// The stage that a retry would take up.
    pub stage: StageKey,
    /// Whether a person has taken its work into a checkout.
    pub is_taken: bool,
}

impl Status {
    /// How `run` stands.
    pub fn of(run: &Run) -> Self {
        let items = run.board.items().iter().map(|item| Row::of(run, item)).collect();
        Self { run: Overview::of(run), items }
    }
}

impl Overview {
    /// How `run` stands, its items aside.
    pub fn of(run: &Run) -> Self {
        let charter = &run.charter;
        let stages = run.frames.values().filter_map(|frame| frame.at.clone());
        Self {
            id: charter.id.clone(),
            workflow: charter.workflow.clone(),
            goal: charter.goal.clone(),
            work_file: charter.work_file.clone(),
            branch: charter.branch.clone(),
            undelivered: run.queue.undelivered.then(|| charter.run_branch()),
            obstacle: run.sitting.obstacle.clone().filter(|_| run.queue.undelivered),
            ending: run.sitting.ending.clone(),
            workflow_end: run.workflow_end().cloned(),
            is_complete: run.is_complete(),
            has_open_work: !run.open.is_empty(),
            awaits_forge: run.awaits_forge(),
            is_proposed: run.proposal().is_some(),
            notes: run
                .notes()
                .into_iter()
                .chain(
                    run.sitting
                        .delay
                        .iter()
                        .filter(|_| run.sitting.is_open)
                        .map(|it| format!("Held up: {it}")),
                )
                .collect(),
            stages: stages.filter(|stage| run.stands_at(stage)).collect(),
            landings: run.queue.landings,
            elapsed: run.elapsed,
            standing: run.standing(),
            updated_at: run.updated_at,
            spend: run.spend,
            quotas: run.quotas.clone(),
            inbox: run.inbox().cloned().collect(),
            flaky: run.flaky.clone(),
            last_order: run.last_order,
            app: run.app().filter(|_| run.board.landed() > 0).cloned(),
        }
    }

    /// The branch that holds all that has landed.
    pub fn place(&self) -> &str {
        self.undelivered.as_ref().unwrap_or(&self.branch)
    }
}

impl Row {
    /// How `item` of `run` stands.
    pub fn of(run: &Run, Item { spec, task, stage }: &Item) -> Self {
        let failure = task.failures.last();
        let submission = run.submissions.get(&spec.id);
        let progress = || Progress {
            phase: task.phase,
            tries_spent: task.tries_spent,
            commit: task.landed.clone(),
            worker: task.workers.last().cloned(),
            pull: submission.and_then(|it| Some(it.berth.pull.as_ref()?.url.clone())),
            aside: submission
                .filter(|_| matches!(task.phase, Phase::Awaiting | Phase::Skipped))
                .map(|it| it.reason.clone())
                .or((task.phase == Phase::Skipped).then(|| "you skipped it".into())),
            notes: match task.phase {
                Phase::Landed => task.marks().iter().map(|it| format!("reviewed: {it}")).collect(),
                _ => {
                    Vec::from_iter(failure.and_then(|it| Some(sandbox_note(&it.evidence)?.into())))
                }
            },
            parked: (task.phase == Phase::Parked).then(|| Parked {
                reason: failure.map(|failure| failure.headline.clone()),
                work_ref: run.work_ref(&Owner::Item(spec.id.clone())),
                stage: stage.clone(),
                is_taken: task.checkout.is_some(),
            }),
        };
        Self {
            id: spec.id.clone(),
            title: spec.title.clone(),
            depends_on: spec.depends_on.clone(),
            progress: (task.phase != Phase::Waiting).then(|| Box::new(progress())),
        }
    }

    /// Where it is.
    pub fn phase(&self) -> Phase {
        self.progress.as_ref().map_or(Phase::Waiting, |progress| progress.phase)
    }

    /// Why it is parked, if it is.
    pub fn parked(&self) -> Option<&Parked> {
        self.progress.as_ref()?.parked.as_ref()
    }
}

/// The positions of the items whose rows `records` may have changed. `run` is the state after them.
pub fn changed_rows(run: &Run, records: &[Record]) -> BTreeSet<usize> {
    let mut changed = BTreeSet::new();
    for Record { event, .. } in records {
        let id = match event {
            Event::ItemsPlanned { .. } => return (0..run.board.items().len()).collect(),
            Event::Placed { id, .. }
                if let Some(Owner::Item(id)) = run.jobs.get(id).and_then(|it| it.job.owner()) =>
            {
                id
            }
            Event::Restarted { item: id }
            | Event::CheckedOut { item: id, .. }
            | Event::Submitted { item: id, .. }
            | Event::Moved { owner: Owner::Item(id), .. }
            | Event::Failed { owner: Owner::Item(id), .. }
            | Event::Revived { owner: Owner::Item(id), .. }
            | Event::Landed { owner: Owner::Item(id), .. } => id,
            _ => continue,
        };
        changed.extend(run.board.rank(id).map(|(_, position)| position));
    }
    changed
}
