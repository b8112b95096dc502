//! Hands out the agents' slots. There are no waves: whatever can start, starts.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Decider;
use crate::agent::Agent;
use crate::board::{Item, Rank};
use crate::event::Event;
use crate::ids::{JobId, Owner, StageKey};
use crate::job::{AgentJob, Job, Step};
use crate::settings::{BUILD, REVIEW, STUCK, WRITE};
use crate::task::{Draft, Phase};
use crate::workflow::Action;

/// A whole workflow waits for a stage, so stages go before items.
const STAGE_RANK: Rank = (Reverse(usize::MAX), 0);

/// An agent call that could be made.
enum Call {
    Resume(JobId),
    Next(Owner, Step),
    FirstOf(Owner),
}

impl Decider<'_> {
    /// Starts what the slots allow. Returns whether work waits for a paused agent.
    pub(super) fn schedule(&mut self) -> bool {
        self.forget_orphans();
        if !self.run.sitting.surveyed || self.run.sitting.is_stopping() {
            return false;
        }
        self.start_claims();
        self.start_chores();
        self.start_refreshes();
        self.start_checks();
        self.start_agents()
    }

    /// Drops the interrupted reviews of a task that was parked or sent back meanwhile.
    pub(super) fn forget_orphans(&mut self) {
        let is_orphan = |job: &Job| match job {
            Job::Agent(call) => !self.run.open.contains(&call.owner) || self.is_late(call),
            _ => false,
        };
        let jobs = self.run.jobs.iter();
        let orphans = jobs.filter(|(_, open)| open.running_since.is_none() && is_orphan(&open.job));
        for id in orphans.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.emit(Event::JobEnded { id });
        }
    }

    pub(super) fn rank(&self, owner: &Owner) -> Rank {
        match owner {
            Owner::Item(id) => {
                let (chain, position) = self.run.board.rank(id).expect("BUG: no such item");
                // Others may be waiting to resolve the same files after it.
                let is_contested = !self.run.task(owner).contested.is_empty();
                (if is_contested { Reverse(usize::MAX - 1) } else { chain }, position)
            }
            Owner::Stage(_) => STAGE_RANK,
        }
    }

    /// An item that goes by pull request is claimed before it has an agent.
    fn start_claims(&mut self) {
        while self.run.charter.station.is_some()
            && self.run.sitting.halt.is_none()
            && let Some(item) =
                self.next_item().filter(|item| self.run.terms(&item.stage).is_some())
        {
            self.begin(&Owner::Item(item.spec.id.clone()), Phase::Claim);
        }
    }

    fn start_refreshes(&mut self) {
        let is_due = |owner: &&Owner| {
            let task = self.run.task(owner);
            task.wants_refresh
                && (task.handed.is_none() || task.phase != Phase::Blocked)
                && !matches!(task.phase, Phase::Claim | Phase::Proposed | Phase::Sort)
                && !self.run.sitting.base_moved
                && self.run.queue.landing.is_none()
                && self.run.jobs_of(owner).next().is_none()
        };
        for owner in self.run.open.iter().filter(is_due).cloned().collect::<Vec<_>>() {
            let is_handed = self.run.task(&owner).handed.is_some();
            self.start(if is_handed { Job::Import { owner } } else { Job::Refresh { owner } });
        }
    }

    fn start_agents(&mut self) -> bool {
        loop {
            if self.run.sitting.halt.is_some() || self.run.busy_agents() >= self.run.settings().jobs
            {
                return false;
            }
            let calls = self.calls();
            if calls.is_empty() {
                return false;
            }
            if let Some(halt) = self.run.out_of_money(self.now) {
                self.halt(halt);
                return false;
            }
            let staffed = |call: Call| self.free_agent(&call).cloned().map(|agent| (call, agent));
            let Some((call, agent)) = calls.into_iter().find_map(staffed) else {
                return true;
            };
            match call {
                Call::Resume(id) => self.emit(Event::JobResumed { id }),
                Call::Next(owner, step) => self.call(owner, step, agent),
                Call::FirstOf(owner) => {
                    self.begin(&owner, Phase::Red);
                    self.call(owner, Step::Red, agent);
                }
            }
        }
    }

    /// Who can make `call` now: its own agent, or else the first fallback that is not paused.
    fn free_agent<'a>(&'a self, call: &'a Call) -> Option<&'a Agent> {
        let is_free =
            |agent: &&Agent| self.run.pauses.get(&agent.name).is_none_or(|p| p.until <= self.now);
        match call {
            // An interrupted call stays with the agent that holds its conversation.
            Call::Resume(_) => Some(self.agent_of(call)).filter(is_free),
            _ => self.agent_of(call).with_fallbacks().find(is_free),
        }
    }

    /// The calls that could be made now, the most pressing first.
    fn calls(&self) -> Vec<Call> {
        let mut calls = Vec::new();
        for (id, open) in &self.run.jobs {
            if let (Job::Agent(call), None) = (&open.job, open.running_since) {
                calls.push((STAGE_RANK, self.rank(&call.owner), Call::Resume(*id)));
            }
        }
        for owner in &self.run.open {
            let steps = self.steps_due(owner).into_iter();
            calls.extend(
                steps.map(|step| (self.rank(owner), STAGE_RANK, Call::Next(owner.clone(), step))),
            );
        }
        if let Some(item) = self.next_item().filter(|item| self.run.terms(&item.stage).is_none()) {
            let owner = Owner::Item(item.spec.id.clone());
            let (chain, position) = self.rank(&owner);
            // Among equal chains, finish what has started before starting more.
            calls.push(((chain, usize::MAX), (chain, position), Call::FirstOf(owner)));
        }
        calls.sort_by_key(|(first, second, _)| (*first, *second));
        calls.into_iter().map(|(_, _, call)| call).collect()
    }

    fn steps_due(&self, owner: &Owner) -> Vec<Step> {
        let task = self.run.task(owner);
        let builds = match task.phase {
            Phase::Sort => Step::Sort,
            _ if task.wants_refresh => return Vec::new(),
            Phase::Red => Step::Red,
            Phase::Green => Step::Green,
            Phase::Resolve => Step::Resolve,
            Phase::Write => Step::Write(self.run.stage(self.run.visit_of(owner)).name.clone()),
            // A reviewer of an interface waits for its pictures.
            Phase::Check if task.is_routine() && self.run.watched_app().is_none() => {
                return self.reviews_due(owner);
            }
            phase if phase.is_judged() => return self.reviews_due(owner),
            _ => return Vec::new(),
        };
        // A reviewer may still be reading the workspace.
        Vec::from_iter(self.run.jobs_of(owner).next().is_none().then_some(builds))
    }

    fn reviews_due(&self, owner: &Owner) -> Vec<Step> {
        let is_called = |step: &Step| {
            self.run.jobs_of(owner).any(|job| matches!(job, Job::Agent(call) if call.step == *step))
        };
        let mut unheard = self.run.reviewers(owner);
        unheard.retain(|reviewer| self.run.task(owner).verdict_of(reviewer).is_none());
        if self.run.session.as_ref().is_some_and(|session| session.flags.is_sequential) {
            unheard.truncate(1);
        }
        unheard.into_iter().map(Step::Review).filter(|step| !is_called(step)).collect()
    }

    /// The ready item to start, if there is room for one more in the pipeline.
    fn next_item(&self) -> Option<&Item> {
        let under_way = self.run.open.iter().filter_map(|owner| self.run.item_of(owner));
        let under_way: Vec<&Item> =
            under_way.filter(|item| item.task.phase != Phase::Blocked).collect();
        // A landing takes a moment, and new work should start from it.
        if under_way.len() >= self.run.room_for_items() || self.run.queue.landing.is_some() {
            return None;
        }
        let taken: BTreeSet<&String> = under_way.iter().flat_map(|item| &item.spec.files).collect();
        let is_told = self.run.session.as_ref().is_some_and(|session| session.flags.jobs.is_some());
        let has_room = |key: &StageKey| match &self.run.stage(key).action {
            Action::Build(build)
                if let Some(jobs) = build.jobs
                    && !is_told =>
            {
                under_way.iter().filter(|item| item.stage == *key).count() < jobs
            }
            _ => true,
        };
        let may_start = |item: &&Item| {
            self.is_taking_items(&item.stage)
                && has_room(&item.stage)
                && !item.spec.files.iter().any(|file| taken.contains(file))
                && !self.is_held_back(item)
        };
        // What an earlier run has begun is seen through before more is started.
        let begun = self.run.board.ready().take_while(|_| self.run.charter.station.is_some());
        let mut begun =
            begun.filter(|item| self.run.visits[&item.stage].picked.begun.contains(&item.spec.id));
        begun.find(may_start).or_else(|| self.run.board.ready().find(may_start))
    }

    /// A stage that has not waited for answers still builds what those set free.
    fn is_taking_items(&self, key: &StageKey) -> bool {
        match (&self.run.stage(key).action, self.run.workflow_end()) {
            (Action::Build(build), None | Some(Ok(()))) if !build.wait => true,
            (_, end) => end.is_none() && self.run.stands_at(key),
        }
    }

    fn agent_of<'a>(&'a self, call: &'a Call) -> &'a Agent {
        match call {
            Call::Resume(id) => match &self.run.jobs[id].job {
                Job::Agent(call) => &call.agent,
                job => panic!("BUG: {job:?} is no agent call"),
            },
            Call::Next(owner, step) => self.agent_for(owner, step),
            Call::FirstOf(owner) => self.agent_for(owner, &Step::Red),
        }
    }

    fn agent_for(&self, owner: &Owner, step: &Step) -> &Agent {
        let settings = self.run.settings();
        match (step, self.run.stage(self.run.visit_of(owner)).action.writer()) {
            (Step::Review(reviewer), _) => settings.agent_for(reviewer, REVIEW),
            (_, Some((role, _))) => settings.agent_for(role, WRITE),
            _ if self.run.task(owner).is_stuck && settings.roles.contains_key(STUCK) => {
                &settings.roles[STUCK]
            }
            (step, _) => settings.agent_for(step.name(), BUILD),
        }
    }

    /// Starts a task from the tip, which holds everything that it depends on.
    pub(super) fn begin(&mut self, owner: &Owner, phase: Phase) {
        let draft = Draft::at(&self.run.queue.tip, self.run.checks.len());
        self.emit(Event::Drafted {
            owner: owner.clone(),
            draft,
            footprint: Some(Default::default()),
        });
        self.enter(owner, phase);
    }

    fn call(&mut self, owner: Owner, step: Step, agent: Agent) {
        let workspace = self.run.task(&owner).workspace.unwrap_or_else(|| {
            let held = self.run.open.iter().filter_map(|other| self.run.task(other).workspace);
            let in_use = self.run.jobs.values().filter_map(|open| match &open.job {
                Job::Agent(call) => Some(call.workspace),
                _ => None,
            });
            let taken: BTreeSet<usize> = held.chain(in_use).collect();
            let workspace =
                (1..).find(|number| !taken.contains(number)).expect("numbers do not run out");
            self.emit(Event::WorkspaceTaken { owner: owner.clone(), workspace });
            workspace
        });
        let case =
            self.run.task(&owner).case().filter(|_| matches!(step, Step::Review(_))).map(Box::new);
        self.start(Job::Agent(AgentJob { owner, step, agent, workspace, case }));
    }
}
