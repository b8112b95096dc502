//! The merge queue, and delivery to the user's branch.

use super::Decider;
use crate::event::{Event, Halt};
use crate::ids::Owner;
use crate::job::{Delivery, Job, Obstacle, Outcome, Survey, UserBranch};
use crate::ledger::{Blame, Rejection};
use crate::task::{Draft, Phase};

/// A failed batch costs a check run for each halving, so batches stay small.
const LARGEST_BATCH: usize = 16;
/// A user who commits faster than the checks run is asked to merge by hand.
const MOST_MERGES: u32 = 3;

impl Decider<'_> {
    /// Starts the queue's next job, unless one is running.
    pub(super) fn drive_queue(&mut self) {
        let (queue, sitting) = (&self.run.queue, &self.run.sitting);
        if self.run.running().any(|(_, job)| job.holds_queue()) {
            return;
        }
        if queue.landing.is_some() {
            if !matches!(sitting.halt, Some(Halt::Error { .. })) {
                self.start(Job::Land);
            }
        } else if sitting.halt.as_ref().is_some_and(Halt::cancels_steps) {
            // What has landed is still delivered, once every step has ended.
        } else if !sitting.surveyed {
            if self.run.workflow_end().is_none() {
                self.start(Job::Survey);
            }
        } else if sitting.delivery_due && queue.undelivered {
            self.deliver();
        } else if !queue.waiting.is_empty() && self.has_check_slot() {
            let size = queue.batch_limit.unwrap_or(LARGEST_BATCH);
            self.start(Job::Integrate {
                owners: queue.waiting.iter().take(size).cloned().collect(),
            });
        }
    }

    /// Takes the next step towards the user's branch. Returns whether it started a job.
    pub(super) fn deliver(&mut self) -> bool {
        let sitting = &self.run.sitting;
        if !self.run.queue.undelivered
            || sitting.obstacle.is_some()
            || self.run.queue.landing.is_some()
        {
            return false;
        }
        if !sitting.user_branch_moved {
            self.start(Job::Deliver);
        } else if sitting.halt == Some(Halt::Interrupted) || sitting.merges > MOST_MERGES {
            self.block_delivery(
                format!("{} has new commits", self.run.charter.branch),
                "autoland resume".into(),
            );
            return false;
        } else if self.has_check_slot() {
            self.start(Job::Survey);
        }
        true
    }

    fn block_delivery(&mut self, reason: String, command: String) {
        self.emit(Event::DeliveryBlocked { obstacle: Obstacle { reason, command } });
    }

    /// A job of delivery's that could not be done would otherwise be started again and again.
    pub(super) fn give_up_delivery(&mut self, job: &Job, reason: &str) {
        if *job == Job::Deliver || (*job == Job::Survey && self.run.sitting.user_branch_moved) {
            self.block_delivery(reason.to_owned(), "autoland resume".into());
        }
    }

    pub(super) fn queue_job_ended(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Surveyed(survey) => self.surveyed(survey),
            Outcome::Merged(landing) => self.emit(Event::LandingReady(landing)),
            Outcome::Conflicted { owner, draft, tests } => self.conflicted(owner, draft, tests),
            Outcome::MergeRejected { size, alone, rejection } => {
                self.merge_rejected(size, alone, rejection)
            }
            Outcome::Landed => {
                let landing = self.run.queue.landing.clone().expect("BUG: no landing was ready");
                self.emit(Event::BranchMoved { commit: landing.commit });
                for (owner, commit) in landing.tasks {
                    self.emit(Event::Landed { owner, commit });
                }
                if self.run.queue.waiting.is_empty() {
                    self.limit_batches(None);
                }
            }
            Outcome::Delivery(Delivery::Done) => {
                self.emit(Event::Delivered { commit: self.run.queue.tip.clone() })
            }
            Outcome::Delivery(Delivery::Moved) => self.emit(Event::UserBranchMoved),
            Outcome::Delivery(Delivery::Blocked(obstacle)) => {
                self.emit(Event::DeliveryBlocked { obstacle })
            }
            outcome => panic!("BUG: a queue job ended with {outcome:?}"),
        }
    }

    fn surveyed(&mut self, Survey { new_checks, baseline, user_branch }: Survey) {
        let for_delivery = self.run.sitting.user_branch_moved;
        let tip = match &user_branch {
            UserBranch::Ahead(commit) => Some(commit.clone()),
            _ => None,
        };
        self.emit(Event::Surveyed { tip, new_checks, baseline });
        match user_branch {
            UserBranch::Merged(landing) => self.emit(Event::LandingReady(landing)),
            UserBranch::Diverged(reason) if for_delivery => {
                self.block_delivery(reason, format!("git merge {}", self.run.charter.run_branch()));
            }
            _ => {}
        }
    }

    fn limit_batches(&mut self, size: Option<usize>) {
        if self.run.queue.batch_limit != size {
            self.emit(Event::BatchLimited { size });
        }
    }

    /// A conflict is nobody's fault, and cannot recur without another landing: it spends no try.
    fn conflicted(&mut self, owner: Owner, draft: Draft, tests: Vec<String>) {
        self.emit(Event::Conflicted {
            owner: owner.clone(),
            files: draft.conflicts.clone(),
            tests,
        });
        self.emit(Event::Drafted { owner: owner.clone(), draft, footprint: None });
        self.enter(
            &owner,
            if matches!(owner, Owner::Item(_)) { Phase::Resolve } else { Phase::Write },
        );
    }

    fn merge_rejected(
        &mut self,
        size: usize,
        alone: Option<(Owner, Draft)>,
        mut rejection: Rejection,
    ) {
        match alone {
            _ if rejection.blame == Blame::Environment => {
                self.halt(Halt::Unfit { message: rejection.headline, hint: rejection.evidence });
            }
            None => self.limit_batches(Some(size / 2)),
            Some((owner, draft)) => {
                self.limit_batches(None);
                if draft.base != self.run.task(&owner).draft().base {
                    rejection.headline =
                        format!("with what has landed since, {}", rejection.headline);
                }
                self.emit(Event::Drafted { owner: owner.clone(), draft, footprint: None });
                self.rejected(&owner, rejection);
            }
        }
    }
}
