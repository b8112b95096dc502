//! Shares out the `check_jobs` slots. See "Who runs what" in the design notes.

use super::Decider;
use crate::event::Event;
use crate::ids::Owner;
use crate::job::{Extent, Job};
use crate::task::Phase;

impl Decider<'_> {
    /// Starts what the slots allow, with the work that is nearest to landing first.
    pub(super) fn start_checks(&mut self) {
        self.start_commands();
        for owner in self.waiting_in(Phase::Check) {
            if self.run.free_check_slots() > 0 {
                self.start(match owner {
                    Owner::Item(_) => Job::Verify { extent: self.extent_for(&owner), owner },
                    Owner::Stage(_) => Job::Examine { owner },
                });
            }
        }
        // One run serves a whole batch, and one red proof one item. So the longer line goes first,
        // and batches grow with the load.
        let reds = self.waiting_in(Phase::ProveRed);
        if self.run.queue.batches.is_empty() {
            self.start_batch_of_at_least(reds.len());
        }
        for owner in reds {
            if self.run.free_check_slots() > 0 {
                self.start(Job::ProveRed { owner });
            }
        }
        // Running ahead can wait, and an agent that is about to need the last slot cannot.
        let is_last_wanted = self.run.busy_agents() > 0 && !self.run.queue.batches.is_empty();
        if self.run.free_check_slots() > usize::from(is_last_wanted) {
            self.start_batch_of_at_least(1);
        }
    }

    fn start_commands(&mut self) {
        let is_held_up = self.run.sitting.halt.is_some() || self.run.queue.landing.is_some();
        for stage in self.commands_due() {
            let job = Job::Command { stage };
            match self.run.jobs.iter().find(|(_, open)| open.job == job) {
                _ if is_held_up || self.run.free_check_slots() == 0 => {}
                Some((&id, open)) if open.running_since.is_none() => {
                    self.emit(Event::JobResumed { id })
                }
                Some(_) => {}
                None => self.start(job),
            }
        }
    }

    fn start_batch_of_at_least(&mut self, size: usize) {
        let owners = self.next_batch();
        if owners.len() >= size.max(1) && self.run.free_check_slots() > 0 {
            self.start(Job::Merge { owners, onto: self.run.queue.top().clone() });
        }
    }

    /// The tasks in `phase` that wait for a slot, the most pressing first.
    fn waiting_in(&self, phase: Phase) -> Vec<Owner> {
        let waits = |owner: &&Owner| {
            let task = self.run.task(owner);
            task.phase == phase
                && !task.wants_refresh
                && self.run.jobs_of(owner).all(|job| matches!(job, Job::Agent(_)))
        };
        let mut owners: Vec<Owner> = self.run.open.iter().filter(waits).cloned().collect();
        owners.sort_by_key(|owner| self.rank(owner));
        owners
    }

    /// The slots that stay free once every task that waits for one has it.
    pub(super) fn spare_check_slots(&self) -> usize {
        let waiting = [Phase::ProveRed, Phase::Check].map(|phase| self.waiting_in(phase).len());
        self.run.free_check_slots().saturating_sub(waiting.iter().sum())
    }

    fn extent_for(&self, owner: &Owner) -> Extent {
        let task = self.run.task(owner);
        let is_reviewed = !self.run.reviewers(owner).is_empty();
        // Then the queue will meet the very same tree, and run nothing again.
        let is_alone = self.run.open.len() == 1 && task.draft().base == self.run.queue.tip;
        match (is_reviewed, self.spare_check_slots() > 0) {
            _ if !task.is_routine() || self.run.goes_by_pull(owner) => Extent::Whole,
            (true, _) if is_alone => Extent::Whole,
            (true, true) => Extent::RelatedOrWhole,
            (false, is_idle) if is_idle || is_alone => Extent::Deferred,
            _ => Extent::Related,
        }
    }
}
