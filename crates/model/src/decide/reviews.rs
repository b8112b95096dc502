//! What follows from reviewers' verdicts.

use super::Decider;
use crate::answer::Verdict;
use crate::event::Event;
use crate::ids::Owner;
use crate::job::{AgentJob, Step};
use crate::task::{Draft, Phase, Review};
use crate::workflow::Action;

impl Decider<'_> {
    /// Whether `call` is a review of work that has failed its checks since the call began.
    pub(super) fn is_late(&self, call: &AgentJob) -> bool {
        let now = self.run.task(&call.owner).case().map(|case| case.phase);
        call.case.as_ref().is_some_and(|case| Some(case.phase) != now)
    }

    /// A late verdict spends no try. Its findings go to the builder with the check's evidence.
    pub(super) fn reviewed(&mut self, call: &AgentJob, verdict: Verdict) {
        let (owner, Step::Review(reviewer), Some(case)) = (&call.owner, &call.step, &call.case)
        else {
            panic!("BUG: {call:?} is no review");
        };
        let needs_red = self.run.task(owner).phase == Phase::Green
            && !verdict.pass
            && verdict.blocking().any(|finding| finding.in_tests);
        let review = Review { case: (**case).clone(), verdict };
        self.emit(Event::Reviewed { owner: owner.clone(), reviewer: reviewer.clone(), review });
        if needs_red {
            self.enter(owner, Phase::Red);
        }
    }

    /// Moves on every task whose reviewers have all been heard, or that needs none.
    pub(super) fn settle_reviews(&mut self) {
        let heard_out = |owner: &&Owner| {
            let task = self.run.task(owner);
            task.phase.is_judged()
                && self.run.jobs_of(owner).next().is_none()
                && self.run.reviewers(owner).iter().all(|name| task.verdict_of(name).is_some())
        };
        for owner in self.run.open.iter().filter(heard_out).cloned().collect::<Vec<_>>() {
            self.settle_review(&owner);
        }
    }

    fn settle_review(&mut self, owner: &Owner) {
        let task = self.run.task(owner);
        let verdicts: Vec<&Verdict> =
            task.heard.iter().filter_map(|name| task.verdict_of(name)).collect();
        let against: Vec<&Verdict> =
            verdicts.iter().copied().filter(|verdict| !verdict.pass).collect();
        let objections =
            against.iter().map(|verdict| verdict.objections()).collect::<Vec<_>>().join("\n");
        let in_tests =
            against.iter().flat_map(|verdict| verdict.blocking()).any(|finding| finding.in_tests);
        let first = objections.lines().next().unwrap_or("").trim_start_matches("- ").to_owned();
        let action = &self.run.stage(self.run.visit_of(owner)).action;
        match (task.phase, against.is_empty()) {
            _ if matches!(action, Action::Accept { .. }) => {
                self.refereed(owner, verdicts[0].clone())
            }
            _ if matches!(owner, Owner::Stage(_)) => self.enter(owner, Phase::Finished),
            (Phase::ReviewTests, true) => self.enter(owner, Phase::Green),
            (Phase::Dispute, true) => self.uphold_dispute(owner, verdicts[0].summary.clone()),
            (Phase::Dispute, false) => {
                self.fail(owner, "the reviewer found the test right", objections, Phase::Green);
            }
            (_, true) => self.admit(owner),
            (phase, false) => {
                let to_red = phase == Phase::ReviewTests || in_tests || task.claim.is_some();
                let back_to = if to_red { Phase::Red } else { Phase::Green };
                self.fail(owner, &format!("review failed: {first}"), objections, back_to);
            }
        }
    }

    /// An honest way out must not cost the last try, but a free one could be taken for ever.
    fn uphold_dispute(&mut self, owner: &Owner, reason: String) {
        let task = self.run.task(owner);
        let is_first = task.disputes_upheld == 0;
        let headline = "the reviewer agreed that a test is wrong";
        let case = task.dispute.clone().unwrap_or_default();
        let evidence = format!("The dispute: {case}\nThe reviewer: {reason}");
        if let Some(red) = task.proposal.clone() {
            let draft = Draft { frozen: red.clone(), red, ..task.draft().clone() };
            self.emit(Event::Drafted { owner: owner.clone(), draft, footprint: None });
        }
        self.emit(Event::DisputeUpheld { owner: owner.clone() });
        if is_first {
            self.note_failure(owner, headline, evidence, false);
            self.enter(owner, Phase::Red);
        } else {
            self.fail(owner, headline, evidence, Phase::Red);
        }
    }
}
