//! A run's whole state: the fold of its events.

mod apply;
mod deploys;
mod notes;
mod pulls;
mod scope;
mod slots;
mod steering;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::agent::{Quota, Spend};
use crate::board::{Board, Item};
use crate::check::{Check, CheckKind};
use crate::event::{Charter, Ending, Session};
use crate::fields::read_items;
use crate::flow::{Answer, Asker, Frame, Question, Visit};
use crate::graph::ItemSpec;
use crate::halt::Halt;
use crate::ids::{FrameKey, JobId, Millis, Oid, Owner, StageKey};
use crate::job::{Job, Obstacle};
use crate::ledger::Baseline;
use crate::pull::{Cap, Submission};
use crate::qa::App;
use crate::queue::{Batch, Queue};
use crate::settings::{REFEREE, REVIEW, Settings};
use crate::task::{Phase, Task};
use crate::text;
use crate::workflow::{Action, Stage, Workflow};

/// A run. Only [`Run::apply`] changes it.
#[derive(Clone, Debug)]
pub struct Run {
    /// What was fixed at its start.
    pub charter: Arc<Charter>,
    /// When that was.
    pub started_at: Millis,
    /// What the latest engine brought.
    pub session: Option<Arc<Session>>,
    /// What holds for the latest session only.
    pub sitting: Sitting,
    /// The checks that every landing passes. They are only ever appended.
    pub checks: Vec<Check>,
    /// How they stood at the latest survey.
    pub baseline: Option<Baseline>,
    /// How they stood before anything landed.
    pub first_baseline: Option<Baseline>,
    /// The branches, and the tasks that wait to land.
    pub queue: Queue,
    /// The items.
    pub board: Board,
    /// Each item's dealings with the forge, by its id.
    pub submissions: BTreeMap<String, Submission>,
    /// The ids of the items that people have added.
    pub added: BTreeSet<String>,
    /// And of those that they have skipped.
    pub skipped: BTreeSet<String>,
    /// The tasks that have started and not ended.
    pub open: BTreeSet<Owner>,
    /// Each pass through a workflow file.
    pub frames: BTreeMap<FrameKey, Frame>,
    /// Each visit to a stage.
    pub visits: BTreeMap<StageKey, Visit>,
    /// Every question, by its id less one, with its answer.
    pub questions: Vec<(Question, Option<Answer>)>,
    /// The position in its own workflow to go back to, since a person has edited what was ruled on there.
    pub outdated: Option<usize>,
    /// How an agent last said that the app is started.
    described_app: Option<App>,
    /// The jobs that are running or owed.
    pub jobs: BTreeMap<JobId, OpenJob>,
    /// The id of the latest job.
    pub last_job: JobId,
    /// The last row of orders that has been dealt with.
    pub last_order: i64,
    /// The agents that have met a usage limit since they last worked.
    pub pauses: BTreeMap<String, Pause>,
    /// How each agent's subscription stood when it last said.
    pub quotas: BTreeMap<String, Quota>,
    /// What the agents have used.
    pub spend: Spend,
    /// The known cost so far, at the end of each call.
    spent_by: Vec<(Millis, f64)>,
    /// Tests that failed and then passed on one tree.
    pub flaky: BTreeSet<String>,
    /// How long engines have worked on it.
    pub elapsed: Millis,
    /// The time of the latest event.
    pub updated_at: Millis,
    /// How many events it is the fold of.
    pub events: i64,
}

/// The state that a new session starts afresh.
#[derive(Clone, Debug, Default)]
pub struct Sitting {
    /// Whether it has started and not ended. It stays so if the engine is killed.
    pub is_open: bool,
    /// Whether the checks have been seen to run.
    pub surveyed: bool,
    /// Why it takes on no new work.
    pub halt: Option<Halt>,
    /// Whether to deliver without waiting for the end.
    pub delivery_due: bool,
    /// Whether the user's branch must be merged in.
    pub user_branch_moved: bool,
    /// How often that happened since the last delivery.
    pub merges: u32,
    /// What keeps the tip from the user's branch.
    pub obstacle: Option<Obstacle>,
    /// When it started.
    pub started_at: Millis,
    /// Whether the forge's copy of the branch must be taken in.
    pub base_moved: bool,
    /// How often chores have stood back for that since one last went ahead.
    pub deferrals: u32,
    /// The stages for which the forge has been asked, since it last moved.
    pub consulted: BTreeSet<StageKey>,
    /// The items that are set aside, and that it has been asked about.
    pub listened: BTreeSet<String>,
    /// How many items it has claimed and started from nothing.
    pub units: usize,
    /// Why no more may start, as the forge has shown.
    pub cap: Option<Cap>,
    /// How it ended.
    pub ending: Option<Ending>,
    /// Why steps do not reach a worker, until one does.
    pub delay: Option<String>,
}

impl Sitting {
    /// Whether running steps are being ended.
    pub fn is_stopping(&self) -> bool {
        self.halt.as_ref().is_some_and(Halt::cancels_steps)
    }
}

/// A job that has started and not ended.
#[derive(Clone, Debug)]
pub struct OpenJob {
    /// What it does.
    pub job: Job,
    /// Since when it runs, unless it is suspended.
    pub running_since: Option<Millis>,
    /// Whether it is an agent call whose agent has stopped, and been paid for.
    pub has_replied: bool,
    /// The worker that has its latest step.
    pub worker: Option<String>,
}

/// An agent's usage limit.
#[derive(Clone, Debug)]
pub struct Pause {
    /// When to call it again.
    pub until: Millis,
    /// How many limits it has met in a row.
    pub in_a_row: u32,
}

impl Run {
    /// A run in which nothing has happened yet.
    pub fn new(charter: Charter, at: Millis) -> Self {
        let queue = Queue::at(charter.base.clone());
        Self {
            charter: Arc::new(charter),
            started_at: at,
            session: None,
            sitting: Sitting::default(),
            checks: Vec::new(),
            baseline: None,
            first_baseline: None,
            queue,
            board: Board::default(),
            submissions: BTreeMap::new(),
            added: BTreeSet::new(),
            skipped: BTreeSet::new(),
            open: BTreeSet::new(),
            frames: BTreeMap::new(),
            visits: BTreeMap::new(),
            questions: Vec::new(),
            described_app: None,
            outdated: None,
            jobs: BTreeMap::new(),
            last_job: JobId::default(),
            last_order: 0,
            pauses: BTreeMap::new(),
            quotas: BTreeMap::new(),
            spend: Spend::default(),
            spent_by: Vec::new(),
            flaky: BTreeSet::new(),
            elapsed: 0,
            updated_at: at,
            events: 1,
        }
    }

    /// A run that is only a name, for work that has no journal.
    pub fn unstored(id: &str, base: Oid, at: Millis) -> Self {
        let charter = Charter {
            issue: None,
            station: None,
            id: id.to_owned(),
            workflow: String::new(),
            workflows: BTreeMap::new(),
            prompts: BTreeMap::new(),
            goal: None,
            work_file: None,
            branch: id.to_owned(),
            base,
        };
        Self::new(charter, at)
    }

    fn has_workers(&self) -> bool {
        self.session.as_ref().is_some_and(|it| it.settings.workers.is_some())
    }

    /// Whether no workspace holds anything that it still needs.
    pub fn is_at_rest(&self) -> bool {
        self.open.is_empty() && self.jobs.is_empty()
    }

    /// The settings of the latest session.
    pub fn settings(&self) -> &Settings {
        &self.session.as_ref().expect("BUG: work happens inside a session").settings
    }

    /// The task of an item or a stage that exists.
    pub fn task(&self, owner: &Owner) -> &Task {
        match owner {
            Owner::Item(id) => &self.board.get(id).expect("BUG: no such item").task,
            Owner::Stage(key) => &self.visits[key].task,
        }
    }

    /// The item that `owner` is, if it is one.
    pub fn item_of(&self, owner: &Owner) -> Option<&Item> {
        match owner {
            Owner::Item(id) => self.board.get(id),
            Owner::Stage(_) => None,
        }
    }

    /// The visit that `owner` is, or belongs to.
    pub fn visit_of<'a>(&'a self, owner: &'a Owner) -> &'a StageKey {
        match owner {
            Owner::Item(id) => &self.board.get(id).expect("BUG: no such item").stage,
            Owner::Stage(key) => key,
        }
    }

    /// The workflow that `frame` runs.
    pub fn workflow(&self, frame: &FrameKey) -> &Workflow {
        &self.charter.workflows[&self.frames[frame].workflow]
    }

    /// The stage that `key` visits.
    pub fn stage(&self, key: &StageKey) -> &Stage {
        let visit = &self.visits[key];
        let workflow = self.workflow(&visit.frame);
        &workflow.stages[workflow.position(&visit.stage).expect("BUG: no such stage")]
    }

    /// How to start the app: as the settings say, or else as an agent did.
    pub fn app(&self) -> Option<&App> {
        self.session.as_ref()?.settings.app.as_ref().or(self.described_app.as_ref())
    }

    /// The app, if items get a screenshot check before they land.
    pub fn watched_app(&self) -> Option<&App> {
        let mut stages = self.charter.workflows.values().flat_map(|workflow| &workflow.stages);
        self.app().filter(|app| {
            app.has_screen()
                && self.settings().qa.enabled
                && stages.any(|stage| matches!(stage.action, Action::Qa { .. }))
        })
    }

    /// The files that its own workflow's stages have ruled on, each with that stage's name.
    pub fn watched(&self) -> Vec<(String, &str)> {
        let root = FrameKey::default();
        let Some(frame) = self.frames.get(&root) else { return Vec::new() };
        let visited = self
            .workflow(&root)
            .stages
            .iter()
            .filter(|stage| frame.visits.contains_key(&stage.name));
        let paths = visited.flat_map(|stage| stage.watches.iter().map(|path| (path, &*stage.name)));
        paths
            .filter_map(|(path, stage)| {
                Some((self.render(&root.stage(stage, 1), path).ok()?, stage))
            })
            .collect()
    }

    /// The visit to the same stage that came before `key`.
    pub fn visit_before(&self, key: &StageKey) -> Option<&Visit> {
        let Visit { frame, stage, .. } = &self.visits[key];
        self.visits.get(&frame.stage(stage, self.frames[frame].visits[stage] - 1))
    }

    /// Who must pass `owner`'s work in the phase that it is in.
    pub fn reviewers(&self, owner: &Owner) -> Vec<String> {
        let task = self.task(owner);
        let (build, chosen) = match &self.stage(self.visit_of(owner)).action {
            Action::Build(build) => (build, self.settings().reviewers.as_ref()),
            Action::Review { reviewers, .. } => return reviewers.clone(),
            Action::Accept { .. } => return vec![REFEREE.into()],
            _ => return Vec::new(),
        };
        let has_screens = task.proof.as_ref().is_some_and(|proof| !proof.screens.is_empty());
        match (task.phase, chosen.unwrap_or(&build.reviewers)) {
            (Phase::ReviewTests, _) => build.red_reviewers.clone(),
            (Phase::Dispute, _) => vec![REVIEW.into()],
            (_, routine) if routine.is_empty() && (has_screens || !task.marks().is_empty()) => {
                vec![REVIEW.into()]
            }
            (_, routine) => routine.clone(),
        }
    }

    /// The items that the work file calls done, and that this run has not built.
    pub(crate) fn done_before(&self) -> Vec<ItemSpec> {
        let listed = self.frames[&FrameKey::default()].inputs.get("items");
        let mut items = listed.and_then(|items| read_items(items).ok()).unwrap_or_default();
        items.retain(|item| item.done && self.board.get(&item.id).is_none());
        items
    }

    /// The ids of those, and of all that has landed.
    pub fn built_ids(&self) -> BTreeSet<String> {
        let landed = self.board.items().iter().filter(|item| item.task.phase == Phase::Landed);
        let before = self.done_before().into_iter().map(|item| item.id);
        before.chain(landed.map(|item| item.spec.id.clone())).collect()
    }

    /// Whether a budget is all that bounds it, and has missed the cost of some call.
    pub(crate) fn has_blind_budget(&self) -> bool {
        self.spend.unpriced_calls > 0
            && self.session.as_ref().is_some_and(|session| {
                let Settings { max_cost, daily_cost, max_time, .. } = session.settings;
                max_cost.or(daily_cost).is_some() && max_time.is_none()
            })
    }

    /// Whether `check` has given no result yet, so that correcting it weakens nothing.
    pub fn never_worked(&self, check: &Check) -> bool {
        let failed_whole = |baseline: &Baseline| {
            baseline.failing_whole.iter().any(|(command, _)| *command == check.by_hand)
        };
        self.queue.landings == 0 && self.baseline.as_ref().is_some_and(failed_whole)
    }

    /// Whether any of the first `count` checks runs tests.
    pub fn has_test_check(&self, count: usize) -> bool {
        self.checks[..count].iter().any(|check| check.kind == CheckKind::Test)
    }

    /// The known cost of the calls that ended at `since` or later.
    pub fn spent_since(&self, since: Millis) -> f64 {
        let earlier = &self.spent_by[..self.spent_by.partition_point(|(at, _)| *at < since)];
        self.spend.known_usd - earlier.last().map_or(0.0, |(_, total)| *total)
    }

    /// What is left of the tighter budget at `now`, and the halt that its end brings.
    pub fn money_left(&self, now: Millis) -> Option<(f64, Halt)> {
        const DAY: Millis = 24 * 3600 * 1000;
        let session = self.session.as_ref()?;
        let days = (now - session.midnight).max(0) / DAY;
        let today = self.spent_since(session.midnight + days * DAY)
            + if days == 0 { session.spent_elsewhere } else { 0.0 };
        let in_all =
            session.settings.max_cost.map(|limit| (limit - self.spend.known_usd, Halt::OutOfMoney));
        let in_day = session.settings.daily_cost.map(|limit| (limit - today, Halt::DayIsSpent));
        in_all.into_iter().chain(in_day).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// The halt for the budget that is spent, if one is. Sums of cents are never exact.
    pub fn out_of_money(&self, now: Millis) -> Option<Halt> {
        self.money_left(now).filter(|(left, _)| *left < 1e-9).map(|(_, halt)| halt)
    }

    /// The files in which a task under way has had a conflict. Others who conflict there wait for
    /// it to land, or each of them would resolve the same lines again after every landing.
    pub fn contested(&self) -> impl Iterator<Item = &String> {
        let tasks = self.open.iter().map(|owner| self.task(owner));
        tasks.filter(|task| task.phase != Phase::Blocked).flat_map(|task| &task.contested)
    }

    /// The checks that must be seen to fail on `batch` with its tests spoilt.
    pub fn canaries_of(&self, batch: &Batch) -> Vec<Check> {
        let proofs = || batch.owners().filter_map(|owner| self.task(owner).proof.as_ref());
        let is_owed = |check: &&Check| proofs().any(|proof| proof.canaries.contains(&check.name));
        self.checks.iter().filter(is_owed).cloned().collect()
    }

    /// The questions that wait for an answer.
    pub fn inbox(&self) -> impl Iterator<Item = &Question> {
        let unanswered = self.questions.iter().filter(|(_, answer)| answer.is_none());
        // A rewind, a retry or an edit of the work file can leave a question with nobody waiting.
        unanswered.map(|(question, _)| question).filter(|question| match &question.asker {
            Asker::Pictures(_, sign_off) => self.questions[question.id..].iter().all(|(later, _)| !matches!(&later.asker, Asker::Pictures(_, newer) if newer.flow == sign_off.flow)),
 _ if !question.blocking => true,
            Asker::Item(id) | Asker::Notice(id) => {
                let is_latest = self.questions[question.id..].iter().all(|(later, _)| later.asker != question.asker);
                is_latest && self.board.get(id).is_some_and(|item| item.task.phase == Phase::Blocked) }
            Asker::Stage(key) => self.stands_at(key),
            Asker::Route(key) => self.stands_at(key) && self.visits[key].ended.is_some(),
        })
    }

    /// The latest question from `asker`, with its answer.
    pub fn question_from(&self, asker: &Asker) -> Option<&(Question, Option<Answer>)> {
        self.questions.iter().rfind(|(question, _)| question.asker == *asker)
    }

    /// How the run's own workflow ended.
    pub fn workflow_end(&self) -> Option<&Result<(), String>> {
        self.frames.get(&FrameKey::default())?.ended.as_ref()
    }

    /// Whether there is nothing left to do, ever.
    pub fn is_complete(&self) -> bool {
        self.workflow_end() == Some(&Ok(()))
            && self.board.landed() == self.board.items().len()
            && self.open.is_empty()
            && !self.queue.undelivered
    }

    /// Whether the workflow is still at `key`, or stopped there, so that it can be reopened.
    pub fn stands_at(&self, key: &StageKey) -> bool {
        let frame = &self.frames[&self.visits[key].frame];
        frame.at.as_ref() == Some(key)
            && frame.parent.as_ref().is_none_or(|parent| self.stands_at(parent))
    }

    /// The ref that keeps `owner`'s unlanded work.
    pub fn work_ref(&self, owner: &Owner) -> String {
        let name = owner.name();
        let (kind, plain) = match owner {
            Owner::Item(_) => ("", text::slug(name, 60)),
            Owner::Stage(_) => ("stage.", text::slug(name, 60)),
        };
        // Ids that differ only in case or punctuation must not share a ref.
        let suffix =
            if plain == name { String::new() } else { format!("_{}", text::short_hash(name)) };
        format!("refs/autoland/{}/{kind}{plain}{suffix}", self.charter.id)
    }
}
