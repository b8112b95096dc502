//! Questions to people, and what follows from their answers.

use super::Decider;
use crate::choice::{ABORT, ACCEPT, ADJUST, PARK, RETRY};
use crate::event::Event;
use crate::flow::{Answer, Asker, Question, SignOff};
use crate::halt::Halt;
use crate::ids::{Owner, StageKey};
use crate::job::Job;
use crate::task::Phase;

impl Decider<'_> {
    pub(super) fn ask(
        &mut self,
        asker: Asker,
        text: String,
        choices: &[impl ToString],
        blocking: bool,
    ) {
        let (id, choices) =
            (self.run.questions.len() + 1, choices.iter().map(ToString::to_string).collect());
        self.emit(Event::Asked { question: Question { id, asker, text, choices, blocking } });
    }

    pub(super) fn take_answer(&mut self, question: usize, answer: Answer) {
        let Some(asked) = self.run.inbox().find(|asked| asked.id == question).cloned() else {
            return;
        };
        self.emit(Event::Answered { question, answer: answer.clone() });
        match asked.asker {
            Asker::Stage(_) | Asker::Route(_) | Asker::Notice(_) => {}
            asker if answer.text == ABORT => self.abort(asker.name()),
            Asker::Item(id) if asked.choices.iter().any(|it| it == ACCEPT) => {
                self.size_judged(&Owner::Item(id), answer)
            }
            Asker::Item(id) if !asked.is_an_agents() => self.leave_given(&Owner::Item(id), answer),
            Asker::Item(id) => {
                let words = match answer.note.as_str() {
                    "" => "Try again, and settle this yourself if you can.",
                    note => note,
                };
                self.revive(
                    &Owner::Item(id),
                    format!("You asked: {}\nThe answer: {words}", asked.text),
                    false,
                );
            }
            Asker::Pictures(..) => {
                let key = StageKey(format!("sign-off[{question}]"));
                self.emit(Event::SignOffStarted { key: key.clone(), question });
                self.begin(&Owner::Stage(key), Phase::Check);
            }
        }
    }

    /// Starts the job that puts the stage's question on the run's issue, once a session.
    pub(super) fn consult(&mut self, key: &StageKey) {
        let job = Job::Consult { stage: key.clone() };
        let is_due = self.run.charter.issue.is_some()
            && self.run.sitting.halt.is_none()
            && !self.run.sitting.consulted.contains(key)
            && !self.run.is_running(|running| *running == job);
        if is_due && self.is_delivered("nothing is pushed") {
            self.start(job);
        }
    }

    pub(super) fn consulted(&mut self, key: &StageKey, answer: Option<Answer>) {
        self.emit(Event::Consulted { key: key.clone(), picked: None });
        let asked =
            self.run.question_from(&Asker::Stage(key.clone())).map(|(question, _)| question.id);
        if let Some((question, answer)) = asked.zip(answer) {
            self.take_answer(question, answer);
        }
    }

    /// An agent needs something that only a person can give.
    pub(super) fn block(&mut self, owner: &Owner, reason: String) {
        let text = if reason.is_empty() {
            "The agent is blocked, and did not say why.".into()
        } else {
            reason
        };
        self.enter(owner, Phase::Blocked);
        self.ask(Asker::Item(owner.name().to_owned()), text, &[RETRY, ADJUST, ABORT], true);
    }

    /// Queues work that the reviewers have passed, unless it is too large to take their word for.
    pub(super) fn admit(&mut self, owner: &Owner) {
        let (task, limit) = (self.run.task(owner), self.run.settings().diff_lines);
        let Some(proof) = task.proof.as_ref().filter(|proof| proof.lines > limit) else {
            return self.hand_in(owner);
        };
        let text = format!(
            "This item has passed its checks and reviews, but changes {} lines, over the limit of {limit}.\n\
             `git diff {} {}` shows it. `accept` lands it, and `retry` or `adjust` has its agent make it smaller.",
            proof.lines,
            task.draft().base.short(),
            proof.commit.short(),
        );
        self.enter(owner, Phase::Blocked);
        self.ask(
            Asker::Item(owner.name().to_owned()),
            text,
            &[ACCEPT, RETRY, ADJUST, PARK, ABORT],
            true,
        );
    }

    /// A blocked item's work holds still, so the answer is about the very commit that was asked about.
    fn size_judged(&mut self, owner: &Owner, answer: Answer) {
        if answer.text == ACCEPT {
            return self.hand_in(owner);
        }
        self.note_failure(owner, "a person found the change too large", answer.note, false);
        self.enter(owner, Phase::Green);
        if answer.text == PARK {
            self.enter(owner, Phase::Parked);
        }
    }

    /// Puts pictures in the visual queue, unless the same ones are there already.
    pub(super) fn ask_for_sign_off(&mut self, key: &StageKey, sign_off: SignOff) {
        let is_same = |question: &Question| matches!(&question.asker, Asker::Pictures(_, open) if open.pictures == sign_off.pictures);
        if !self.run.inbox().any(is_same) {
            let text = sign_off.text.clone();
            self.ask(
                Asker::Pictures(key.clone(), sign_off),
                text,
                &[ACCEPT, RETRY, ADJUST, ABORT],
                false,
            );
        }
    }

    /// Ends every workflow that is under way. Work is kept, and what is in the queue may still land.
    pub(super) fn abort(&mut self, place: &str) {
        let is_unqueued = |owner: &&Owner| self.run.task(owner).phase != Phase::Queued;
        for owner in self.run.open.iter().filter(is_unqueued).cloned().collect::<Vec<_>>() {
            self.enter(&owner, Phase::Parked);
        }
        let open = self.run.frames.iter().rev().filter(|(_, frame)| frame.ended.is_none());
        for frame in open.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.emit(Event::FrameEnded {
                frame,
                failure: Some(format!("you aborted it at {place}")),
            });
        }
        if self.run.running().next().is_some() {
            self.halt(Halt::Aborted);
        }
    }
}
