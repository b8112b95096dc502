//! Obeys the orders that people leave for a run.

use super::Decider;
use crate::event::{Event, Order, Report};
use crate::guard::Footprint;
use crate::halt::Halt;
use crate::ids::Owner;
use crate::ledger::Rejection;
use crate::task::{Draft, Phase};

impl Decider<'_> {
    /// An order that the run has outgrown since it was left is dropped.
    pub(super) fn obey(&mut self, row: i64, order: Order) {
        self.emit(Event::OrderTaken { row });
        if self.run.refusal(&order).is_some() {
            return;
        }
        match order {
            Order::Stop => self.halt(Halt::Stopped),
            Order::Pause => self.halt(Halt::Paused),
            Order::Resume => self.emit(Event::Unhalted),
            Order::Answer { question, answer } => self.take_answer(question, answer),
            Order::Retry { item, hint } => self.retry(item, hint),
            Order::Skip { item } => self.set_aside(item),
            Order::Add { item } => {
                let key = self.run.stage_for_additions().expect("BUG: it was not refused").clone();
                self.reopen(&key);
                self.emit(Event::Added { item: item.id.clone() });
                self.emit(Event::ItemsPlanned { key, items: vec![*item], dropped: Vec::new() });
            }
            Order::Tune(tuning) => {
                self.emit(Event::Tuned(tuning));
                if self.run.sitting.halt == Some(Halt::OutOfMoney)
                    && self.run.out_of_money(self.now).is_none()
                {
                    self.emit(Event::Unhalted);
                }
            }
            Order::Take { item, folder } => self.emit(Event::CheckedOut { item, folder }),
            Order::HandBack { item, commit } => {
                self.emit(Event::HandedBack { item: item.clone(), commit });
                self.retry(item, "I have changed this work by hand.".into());
            }
        }
    }

    fn retry(&mut self, item: String, hint: String) {
        let owner = Owner::Item(item);
        self.reopen(&self.run.visit_of(&owner).clone());
        self.revive(&owner, hint, true);
    }

    fn set_aside(&mut self, item: String) {
        let owner = Owner::Item(item.clone());
        let task = self.run.task(&owner);
        // A retry goes on from the phase before the skip, which must be one with a step to take.
        if matches!(task.phase, Phase::Blocked | Phase::Parked) && !self.run.goes_by_pull(&owner) {
            self.enter(&owner, task.left_at);
        }
        self.emit(Event::Skipped { item });
        match self.run.task(&owner).phase {
            _ if !self.run.goes_by_pull(&owner) => self.enter(&owner, Phase::Skipped),
            Phase::Parked => {}
            // The forge is told of what is given up, so that no later run takes it.
            _ => self.give_up(&owner, "a person chose to skip it", String::new()),
        }
    }

    /// A person's work meets the same red run, checks and review as an agent's.
    pub(super) fn imported(&mut self, owner: &Owner, work: Result<(Draft, Footprint), Rejection>) {
        let task = self.run.task(owner);
        let (draft, footprint) = match work {
            // Its claim may have been lost meanwhile. What was handed back then waits.
            _ if !task.phase.is_open() || matches!(task.phase, Phase::Blocked | Phase::Claim) => {
                return;
            }
            Ok(work) => work,
            Err(Rejection { headline, evidence, .. }) => {
                self.emit(Event::Drafted {
                    owner: owner.clone(),
                    draft: task.draft().clone(),
                    footprint: None,
                });
                return self.give_up(owner, &headline, evidence);
            }
        };
        let claim = task.claim.clone().filter(|_| !footprint.tests);
        let summary = task.summary.is_empty().then(|| "A person finished this.".to_owned());
        self.emit(Event::Drafted { owner: owner.clone(), draft, footprint: Some(footprint) });
        for report in [Report::Tests(claim)].into_iter().chain(summary.map(Report::Change)) {
            self.emit(Event::Reported { owner: owner.clone(), report });
        }
        self.emit(Event::FellBehind { owner: owner.clone() });
        self.enter(owner, Phase::Check);
    }
}
