//! The merge queue. See "The queue" in the design notes.

use super::Decider;
use crate::event::Event;
use crate::halt::Halt;
use crate::ids::{Oid, Owner};
use crate::job::{Job, Merged};
use crate::ledger::{Blame, Rejection};
use crate::queue::{Batch, Landing};
use crate::task::{Conflict, Phase};
use crate::workflow::Action;

/// A failed batch costs a check run for each halving, so batches stay small.
const LARGEST_BATCH: usize = 16;

impl Decider<'_> {
    /// Starts the next job at the head of the queue, unless one is running.
    pub(super) fn drive_queue(&mut self) {
        let (queue, sitting) = (&self.run.queue, &self.run.sitting);
        if self.run.is_running(Job::heads_queue) {
            return;
        }
        if queue.landing.is_some() {
            if !matches!(sitting.halt, Some(Halt::Error { .. })) {
                self.start(Job::Land);
            }
        } else if sitting.is_stopping() {
            // What has landed is still delivered, once every step has ended.
        } else if !sitting.surveyed || sitting.base_moved && self.has_room_to_survey() {
            if self.run.workflow_end().is_none() || !self.run.open.is_empty() {
                self.start(Job::Survey);
            }
        } else if let Some(batch) = self.run.batch_to_judge() {
            self.start(Job::Judge { batch: batch.commit.clone() });
        } else if self.is_delivering() && queue.batches.is_empty() && !self.is_merging() {
            self.deliver();
        }
    }

    fn has_room_to_survey(&self) -> bool {
        self.run.queue.batches.is_empty() && !self.is_merging() && self.run.free_check_slots() > 0
    }

    pub(super) fn is_delivering(&self) -> bool {
        self.run.sitting.delivery_due && self.run.queue.undelivered
    }

    fn is_merging(&self) -> bool {
        self.run.is_running(|job| matches!(job, Job::Merge { .. }))
    }

    /// The tasks that could go into a batch now.
    pub(super) fn next_batch(&self) -> Vec<Owner> {
        let (run, queue) = (&*self.run, &self.run.queue);
        let is_shut = self.is_delivering()
            || run.is_running(|job| matches!(job, Job::Merge { .. } | Job::Survey | Job::Deliver))
            || queue.in_flight().any(|batch| !batch.new_checks.is_empty());
        if is_shut {
            return Vec::new();
        }
        // A hold lapses with whatever could have caused it.
        let is_held = |owner: &Owner| {
            let gives_way =
                run.task(owner).contested.is_empty() && run.contested().next().is_some();
            queue.held.contains(owner) && (gives_way || queue.in_flight().next().is_some())
        };
        let free = queue.waiting.iter().filter(|owner| !queue.has_merged(owner) && !is_held(owner));
        let (mut suspects, mut others): (Vec<_>, Vec<_>) =
            free.cloned().partition(|owner| queue.suspects.contains(owner));
        suspects.truncate((suspects.len() / 2).max(1));
        others.truncate(LARGEST_BATCH);
        if suspects.is_empty() { others } else { suspects }
    }

    pub(super) fn merged(&mut self, onto: &Oid, Merged { batch, held, conflicts }: Merged) {
        conflicts.into_iter().for_each(|conflict| self.conflicted(conflict));
        // The batch below it has failed meanwhile.
        if onto != self.run.queue.top() || self.run.sitting.is_stopping() {
            return;
        }
        if !held.is_empty() {
            self.emit(Event::Held { owners: held });
        }
        let Some(batch) = batch else { return };
        let (commit, is_ahead) = (batch.commit.clone(), *onto != self.run.queue.tip);
        let has_canary = !self.run.canaries_of(&batch).is_empty();
        self.emit(Event::Batched(batch));
        if is_ahead {
            self.start(Job::RunAhead { batch: commit.clone() });
        }
        if has_canary && self.spare_check_slots() > 0 {
            self.start(Job::Canary { batch: commit });
        }
    }

    /// A conflict is nobody's fault, and cannot recur without another landing: it spends no try.
    pub(super) fn conflicted(&mut self, Conflict { owner, draft, tests }: Conflict) {
        let files = draft.conflicts.clone();
        self.emit(Event::Conflicted { owner: owner.clone(), files, tests });
        self.emit(Event::Drafted { owner: owner.clone(), draft, footprint: None });
        let next = match self.run.stage(self.run.visit_of(&owner)).action {
            Action::Build(_) => Phase::Resolve,
            Action::Write(_) => Phase::Write,
            // The engine makes its own files again.
            _ => Phase::Check,
        };
        self.enter(&owner, next);
    }

    pub(super) fn judged(&mut self, verdict: Result<Landing, Rejection>) {
        match verdict {
            Ok(landing) => self.emit(Event::LandingReady(landing)),
            Err(Rejection { blame: Blame::Environment, headline, evidence, .. }) => {
                self.halt(Halt::Unfit { message: headline, hint: evidence });
            }
            Err(rejection) => self.batch_failed(&self.run.queue.batches[0].clone(), rejection),
        }
    }

    fn batch_failed(&mut self, batch: &Batch, rejection: Rejection) {
        let owners: Vec<Owner> = batch.owners().cloned().collect();
        // Only an item's own whole check can tell a test that it renamed from one that it lost.
        let is_doubtful = |owner: &&Owner| {
            let proof = self.run.task(owner).proof.as_ref().filter(|proof| !proof.is_whole);
            proof.is_some_and(|proof| match owners.len() {
                1 => rejection.misses_tests,
                _ => rejection.failing.iter().any(|test| proof.passed.own.contains(test)),
            })
        };
        let doubtful: Vec<Owner> = owners.iter().filter(is_doubtful).cloned().collect();
        let is_halved = doubtful.is_empty() && owners.len() > 1;
        self.emit(Event::BatchFailed {
            suspects: if is_halved { owners.clone() } else { Vec::new() },
        });
        for owner in &doubtful {
            self.emit(Event::Doubted { owner: owner.clone() });
            self.enter(owner, Phase::Check);
        }
        let ([culprit], []) = (&owners[..], &doubtful[..]) else { return };
        self.rejected_on_tip(culprit, rejection);
    }

    /// Sends back a task that failed as merged with the tip.
    pub(super) fn rejected_on_tip(&mut self, culprit: &Owner, mut rejection: Rejection) {
        if self.run.task(culprit).draft().base != self.run.queue.tip {
            rejection.headline.insert_str(0, "with what has landed since, ");
            self.emit(Event::FellBehind { owner: culprit.clone() });
        }
        self.rejected(culprit, rejection);
    }

    pub(super) fn landed(&mut self) {
        let Landing { batch, .. } = self.run.queue.landing.clone().expect("BUG: none was ready");
        self.emit(Event::BranchMoved { commit: batch.commit });
        for (owner, commit) in batch.tasks {
            self.emit(Event::Landed { owner, commit });
        }
    }
}
