//! Surveys, and delivery to the user's branch.

use super::Decider;
use crate::event::Event;
use crate::halt::Halt;
use crate::job::{Delivery, Job, Obstacle, Survey, UserBranch};

/// A user who commits faster than the checks run is asked to merge by hand.
const MOST_MERGES: u32 = 3;

impl Decider<'_> {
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
        } else if self.run.free_check_slots() > 0 {
            self.start(Job::Survey);
        }
        true
    }

    /// Whether the user's branch holds all that has landed, as it must before that goes anywhere else.
    /// If not, it is delivered, which also brings in their edits.
    pub(super) fn is_delivered(&mut self, meanwhile: &str) -> bool {
        let (sitting, queue) = (&self.run.sitting, &self.run.queue);
        if !sitting.surveyed || queue.landing.is_some() || self.run.outdated.is_some() {
            return false;
        }
        let (is_undelivered, is_due) = (queue.undelivered, sitting.delivery_due);
        match sitting.obstacle.clone().filter(|_| is_undelivered) {
            Some(obstacle) => {
                let message =
                    format!("{meanwhile} until {} has the change", self.run.charter.branch);
                self.halt(Halt::Unfit { message, hint: obstacle.reason });
            }
            None if is_undelivered && !is_due => self.emit(Event::DeliveryDue),
            None => {}
        }
        !is_undelivered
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

    pub(super) fn delivered(&mut self, delivery: Delivery) {
        self.emit(match delivery {
            Delivery::Done => Event::Delivered { commit: self.run.queue.tip.clone() },
            Delivery::Moved => Event::UserBranchMoved,
            Delivery::Blocked(obstacle) => Event::DeliveryBlocked { obstacle },
        });
    }

    pub(super) fn surveyed(
        &mut self,
        Survey { new_checks, baseline, user_branch, edited }: Survey,
    ) {
        let for_delivery = self.run.sitting.user_branch_moved;
        let tip = match &user_branch {
            UserBranch::Ahead(commit) => Some(commit.clone()),
            _ => None,
        };
        self.emit(Event::Surveyed { tip, new_checks, baseline });
        self.outdate(&edited);
        match user_branch {
            UserBranch::Merged(landing) => self.emit(Event::LandingReady(landing)),
            UserBranch::Diverged(reason) if for_delivery => {
                self.block_delivery(reason, format!("git merge {}", self.run.charter.run_branch()));
            }
            _ => {}
        }
    }
}
