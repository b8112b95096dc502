//! Hands out slots. There are no waves: whatever can start, starts.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Decider;
use crate::agent::Agent;
use crate::board::Rank;
use crate::event::{Event, Halt};
use crate::ids::{JobId, Owner};
use crate::job::{AgentJob, Job, Step};
use crate::settings::{BUILD, REVIEW, STUCK, WRITE};
use crate::task::{Draft, Item, Phase};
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
        let sitting = &self.run.sitting;
        let stopping = sitting.halt.as_ref().is_some_and(Halt::cancels_steps);
        // A landing takes a moment, and new work should start from it.
        if !sitting.surveyed || stopping || self.run.queue.landing.is_some() {
            return false;
        }
        self.start_engine_jobs();
        self.start_agents()
    }

    /// Drops the interrupted reviews of a task that was parked meanwhile.
    pub(super) fn forget_orphans(&mut self) {
        let orphans = self.run.jobs.iter().filter(|(_, open)| {
            open.running_since.is_none()
                && open.job.owner().is_some_and(|o| !self.run.open.contains(o))
        });
        for id in orphans.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.emit(Event::JobEnded { id });
        }
    }

    fn rank(&self, owner: &Owner) -> Rank {
        match owner {
            Owner::Item(id) => self.run.board.rank(id).expect("BUG: no such item"),
            Owner::Stage(_) => STAGE_RANK,
        }
    }

    fn jobs_of<'a>(&'a self, owner: &'a Owner) -> impl Iterator<Item = &'a Job> {
        self.run.jobs.values().map(|open| &open.job).filter(move |job| job.owner() == Some(owner))
    }

    pub(super) fn has_check_slot(&self) -> bool {
        self.run.running().filter(|(_, job)| job.runs_checks()).count()
            < self.run.settings().check_jobs
    }

    fn start_engine_jobs(&mut self) {
        for stage in self.commands_due() {
            let job = Job::Command { stage };
            match self.run.jobs.iter().find(|(_, open)| open.job == job) {
                _ if !self.has_check_slot() || self.run.sitting.halt.is_some() => {}
                Some((&id, open)) if open.running_since.is_none() => {
                    self.emit(Event::JobResumed { id })
                }
                Some(_) => {}
                None => self.start(job),
            }
        }
        let idle = self.run.open.iter().filter(|owner| self.jobs_of(owner).next().is_none());
        let mut idle: Vec<Owner> = idle.cloned().collect();
        idle.sort_by_key(|owner| self.rank(owner));
        for owner in idle {
            let task = self.run.task(&owner);
            match task.phase {
                _ if task.wants_refresh => self.start(Job::Refresh { owner }),
                Phase::ProveRed if self.has_check_slot() => self.start(Job::ProveRed { owner }),
                Phase::Check if self.has_check_slot() => self.start(Job::Verify { owner }),
                _ => {}
            }
        }
    }

    fn start_agents(&mut self) -> bool {
        loop {
            let busy = self.run.running().filter(|(_, job)| matches!(job, Job::Agent(_))).count();
            if self.run.sitting.halt.is_some() || busy >= self.run.settings().jobs {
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
        if let Some(item) = self.next_item() {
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
        let mut steps = match task.phase {
            _ if task.wants_refresh => Vec::new(),
            Phase::Red => vec![Step::Red],
            Phase::Green => vec![Step::Green],
            Phase::Resolve => vec![Step::Resolve],
            Phase::Write => {
                vec![Step::Write(self.run.stage(self.run.visit_of(owner)).name.clone())]
            }
            phase if phase.is_judged() => {
                let unheard =
                    self.run.reviewers(owner).into_iter().filter(|r| !task.heard.contains(r));
                unheard.map(Step::Review).collect()
            }
            _ => Vec::new(),
        };
        steps.retain(|step| {
            !self.jobs_of(owner).any(|job| matches!(job, Job::Agent(c) if c.step == *step))
        });
        steps
    }

    /// The ready item to start, if there is room for one more in the pipeline.
    fn next_item(&self) -> Option<&Item> {
        let under_way = self.run.open.iter().filter_map(|owner| self.run.item_of(owner));
        let under_way: Vec<&Item> =
            under_way.filter(|item| item.task.phase != Phase::Blocked).collect();
        // One job means one item after the other, and so does having no checks: each item would
        // bring a runner of its own. Otherwise agents stay busy while earlier items are checked.
        let room = match self.run.settings().jobs {
            jobs if jobs > 1 && self.run.has_test_check(self.run.checks.len()) => 2 * jobs,
            _ => 1,
        };
        if under_way.len() >= room {
            return None;
        }
        let taken: BTreeSet<&String> = under_way.iter().flat_map(|item| &item.spec.files).collect();
        self.run.board.ready().find(|item| {
            self.run.stands_at(&item.stage)
                && !item.spec.files.iter().any(|file| taken.contains(file))
        })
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
        match (step, &self.run.stage(self.run.visit_of(owner)).action) {
            (Step::Review(reviewer), _) => settings.agent_for(reviewer, REVIEW),
            (_, Action::Write { role, .. }) => settings.agent_for(role, WRITE),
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
        self.start(Job::Agent(AgentJob { owner, step, agent, workspace }));
    }
}
