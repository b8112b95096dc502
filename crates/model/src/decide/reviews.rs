//! What follows from reviewers' verdicts, and from a person's on a very large change.

use super::Decider;
use crate::answer::Verdict;
use crate::event::Event;
use crate::flow::{Answer, Asker};
use crate::ids::Owner;
use crate::job::{AgentJob, Step};
use crate::task::{Draft, Phase, Review};

const LAND: &str = "land";
const REWORK: &str = "rework";
const PARK: &str = "park";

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
        match (task.phase, against.is_empty()) {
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

    /// Queues work that the reviewers have passed, unless it is too large to take their word for.
    fn admit(&mut self, owner: &Owner) {
        let (task, limit) = (self.run.task(owner), self.run.settings().diff_lines);
        let Some(proof) = task.proof.as_ref().filter(|proof| proof.lines > limit) else {
            return self.enter(owner, Phase::Queued);
        };
        let text = format!(
            "This item has passed its checks and reviews, but changes {} lines, over the limit of {limit}.\n\
             `git diff {} {}` shows it. With `rework`, a `--note` tells the agent what to change.",
            proof.lines,
            task.draft().base.short(),
            proof.commit.short(),
        );
        self.enter(owner, Phase::Blocked);
        self.ask(
            Asker::Item(owner.name().to_owned()),
            text,
            [LAND, REWORK, PARK].map(Into::into).into(),
            true,
        );
    }

    /// A blocked item's work holds still, so the answer is about the very commit that was asked about.
    pub(super) fn size_judged(&mut self, owner: &Owner, answer: Answer) {
        if answer.text == LAND {
            return self.enter(owner, Phase::Queued);
        }
        self.note_failure(owner, "a person found the change too large", answer.note, false);
        self.enter(owner, Phase::Green);
        if answer.text == PARK {
            self.enter(owner, Phase::Parked);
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
