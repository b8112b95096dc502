//! Moves one task on, by what its last job showed.

use serde_json::Value;

use super::Decider;
use crate::agent::{Agent, Fault, Quota, Reply};
use crate::answer::{Status, Verdict, WorkAnswer};
use crate::event::{Event, Report};
use crate::fields;
use crate::guard::{self, Rule, Violation};
use crate::halt::Halt;
use crate::ids::{JobId, Millis, Oid, Owner};
use crate::job::{AgentJob, Edits, Job, Step};
use crate::ledger::{Blame, RedSeen, Rejection};
use crate::qa::Account;
use crate::task::{Claim, Draft, Failure, Phase, Proof};
use crate::text::{one_line, some_of};
use crate::workflow::Action;

const MINUTE: Millis = 60_000;
/// With the waits doubling up to an hour, this is most of a day.
const MOST_LIMITS_IN_A_ROW: u32 = 24;

/// The headline and the evidence for an answer with these `errors`.
fn unusable(errors: &[String]) -> (String, String) {
    (format!("the answer cannot be used: {}", some_of(errors, 2)), errors.join("\n"))
}

impl Decider<'_> {
    pub(super) fn enter(&mut self, owner: &Owner, phase: Phase) {
        self.emit(Event::Moved { owner: owner.clone(), phase });
        if phase == Phase::Parked {
            self.note_parking(owner);
        }
    }

    /// Spends a try, and sends the task to `back_to` with the evidence, or parks it there.
    pub(super) fn fail(&mut self, owner: &Owner, headline: &str, evidence: String, back_to: Phase) {
        let phase = self.run.task(owner).phase;
        self.note_failure(owner, headline, evidence, true);
        if back_to != phase {
            self.enter(owner, back_to);
        }
        self.park_if_spent(owner);
    }

    fn park_if_spent(&mut self, owner: &Owner) {
        if self.run.task(owner).tries_spent >= self.run.settings().tries {
            self.enter(owner, Phase::Parked);
        }
    }

    /// A reviewer that gives no verdict spends a try, but says nothing about the builder.
    fn fail_review(&mut self, owner: &Owner, headline: &str, evidence: String) {
        let task = self.run.task(owner);
        let phase = task.case().map_or(task.phase, |case| case.phase);
        let failure = Failure { phase, headline: one_line(headline, 300), evidence, tree: None };
        self.emit(Event::Failed { owner: owner.clone(), failure, spends_try: true });
        self.park_if_spent(owner);
    }

    pub(super) fn note_failure(
        &mut self,
        owner: &Owner,
        headline: &str,
        evidence: String,
        spends_try: bool,
    ) {
        let task = self.run.task(owner);
        let failure = Failure {
            phase: task.phase,
            headline: one_line(headline, 300),
            evidence,
            tree: task.footprint.tree.clone(),
        };
        let is_repeat = task
            .failures
            .last()
            .is_some_and(|last| (&last.headline, &last.tree) == (&failure.headline, &failure.tree));
        let has_tries = task.tries_spent + 1 < self.run.settings().tries;
        self.emit(Event::Failed { owner: owner.clone(), failure, spends_try });
        if is_repeat && has_tries {
            self.emit(Event::Stuck { owner: owner.clone() });
        }
    }

    fn fail_in_place(&mut self, owner: &Owner, headline: &str, evidence: String) {
        self.fail(owner, headline, evidence, self.run.task(owner).phase);
    }

    /// Lets a blocked or parked task carry on from where it was.
    pub(super) fn revive(&mut self, owner: &Owner, hint: String, fresh_tries: bool) {
        self.forget_orphans();
        self.emit(Event::Revived { owner: owner.clone(), hint, fresh_tries });
        // It moves to the tip first, and a verdict on the old base would be stale.
        let task = self.run.task(owner);
        match task.left_at {
            // It was skipped before it began.
            _ if task.draft.is_none() && matches!(owner, Owner::Item(_)) => {
                self.enter(owner, Phase::Waiting)
            }
            // Anything may have happened on the forge since it was let go.
            _ if self.run.goes_by_pull(owner)
                && (task.phase.is_aside()
                    || self.run.submission(owner).is_none_or(|it| !it.is_held)) =>
            {
                self.enter(owner, Phase::Claim)
            }
            Phase::Review => self.enter(owner, Phase::Check),
            phase => self.enter(owner, phase),
        }
    }

    /// Counts what the job `id`'s agent used, and heeds what it says of its limits.
    pub(super) fn pay_for(&mut self, id: JobId, reply: &Reply) {
        let Job::Agent(AgentJob { agent, .. }) = self.run.jobs[&id].job.clone() else {
            panic!("BUG: {id:?} is no agent call");
        };
        self.emit(Event::AgentEnded { id, usage: reply.usage, quota: reply.quota });
        match (&reply.answer, reply.quota) {
            (Err(Fault::Limited { message, resets_at }), _) => {
                self.pause(agent.name, message.clone(), *resets_at)
            }
            (Err(Fault::Unusable { message }), _) => {
                self.halt(Halt::AgentUnusable { agent: agent.name, message: message.clone() })
            }
            (_, Some(quota)) => self.keep_reserve(&agent, quota),
            (_, None) => {}
        }
    }

    pub(super) fn replied(&mut self, call: AgentJob, reply: Reply, edits: Option<Edits>) {
        let (owner, is_review) = (&call.owner, call.case.is_some());
        // A crashed reviewer or a failed check may have parked the task meanwhile.
        if !self.run.task(owner).phase.is_open() {
            return;
        }
        let converses = call.step.converses();
        let had_conversation = self.run.task(owner).conversation.is_some() && converses;
        if let Some(Edits { draft, footprint, .. }) = edits.clone() {
            self.emit(Event::Drafted { owner: owner.clone(), draft, footprint: Some(footprint) });
        }
        let lost = matches!(reply.answer, Err(Fault::ConversationLost { .. }));
        if had_conversation || (converses && reply.conversation.is_some()) {
            let (agent, conversation) = (call.agent.name.clone(), reply.conversation);
            let conversation = conversation.filter(|_| !lost);
            self.emit(Event::Conversed { owner: owner.clone(), agent, conversation });
        }
        let (headline, evidence) = match (reply.answer, &call.step) {
            (Ok(answer), Step::Review(reviewer)) => match Verdict::read(answer.as_ref()) {
                Ok(verdict) => return self.reviewed(&call, verdict),
                Err(error) => unusable(&[format!("the verdict of `{reviewer}`: {error}")]),
            },
            (Ok(answer), Step::Sort) => match self.sorted(owner, answer.as_ref()) {
                Ok(()) => return,
                Err(error) => unusable(&[error]),
            },
            (Ok(answer), step) => return self.answered(owner, step, answer.as_ref(), edits),
            (Err(Fault::ConversationLost { .. }), _) if had_conversation => return,
            // It was cut off at what was left of the budget.
            (Err(Fault::Failed { .. }), _) if self.run.out_of_money(self.now).is_some() => return,
            (Err(Fault::Limited { .. } | Fault::Unusable { .. }), _) => return,
            (Err(Fault::Failed { message } | Fault::ConversationLost { message }), _) => {
                (format!("the agent failed: {message}"), message)
            }
            (Err(Fault::BadAnswer { message }), _) => unusable(&[message]),
        };
        if !is_review {
            self.fail_in_place(owner, &headline, evidence);
        } else if !self.is_late(&call) {
            self.fail_review(owner, &headline, evidence);
        }
    }

    fn keep_reserve(&mut self, agent: &Agent, quota: Quota) {
        let has_reset = quota.resets_at.is_some_and(|at| at.saturating_mul(1000) <= self.now);
        if agent.is_down_to_reserve(quota) && !has_reset {
            let percent = quota.used * 100.0;
            let message = format!("{percent:.0}% of its limit is used, and the rest is in reserve");
            self.pause(agent.name.clone(), message, quota.resets_at);
        }
    }

    fn pause(&mut self, agent: String, message: String, resets_at: Option<i64>) {
        let earlier = self.run.pauses.get(&agent);
        // Calls that ran side by side all meet the same limit.
        if earlier.is_some_and(|pause| pause.until > self.now) {
            return;
        }
        let in_a_row = earlier.map_or(0, |pause| pause.in_a_row);
        if in_a_row >= MOST_LIMITS_IN_A_ROW {
            return self.halt(Halt::AgentUnusable { agent, message });
        }
        let reset =
            resets_at.map(|seconds| seconds.saturating_mul(1000)).filter(|at| *at > self.now);
        let until = reset.unwrap_or(self.now + (MINUTE << in_a_row).min(60 * MINUTE));
        self.emit(Event::AgentPaused { agent, until, message });
    }

    fn bad_answer(&mut self, owner: &Owner, errors: &[String]) {
        let (headline, evidence) = unusable(errors);
        self.fail_in_place(owner, &headline, evidence);
    }

    fn report(&mut self, owner: &Owner, report: Report, next: Phase) {
        self.emit(Event::Reported { owner: owner.clone(), report });
        self.enter(owner, next);
    }

    fn answered(
        &mut self,
        owner: &Owner,
        step: &Step,
        answer: Option<&Value>,
        edits: Option<Edits>,
    ) {
        // Edits to frozen tests that come with a dispute are its proposal, and no cheat.
        let disputes = *step == Step::Green
            && WorkAnswer::read(answer).is_ok_and(|answer| answer.status == Status::Dispute);
        let is_refused = |violation: &Violation| !(disputes && violation.rule == Rule::Frozen);
        if let Some(edits) = edits.as_ref().filter(|edits| edits.violations.iter().any(is_refused))
        {
            let (headline, evidence) = guard::explain(&edits.violations);
            return self.fail_in_place(owner, &format!("refused: {headline}"), evidence);
        }
        match step {
            Step::Write(_) => self.wrote(owner, answer, edits),
            _ => match WorkAnswer::read(answer) {
                Ok(WorkAnswer { status: Status::Blocked, summary, .. }) => {
                    self.block(owner, summary)
                }
                Ok(answer) => {
                    let is_for_commit = answer.status == Status::AlreadyDone
                        || (step, answer.status) == (&Step::Green, Status::Done);
                    if is_for_commit && !answer.subject.is_empty() {
                        self.emit(Event::Retitled {
                            owner: owner.clone(),
                            subject: answer.subject.clone(),
                        });
                    }
                    match self.run.task(owner).phase {
                        Phase::Red => self.wrote_tests(owner, answer),
                        _ => {
                            self.wrote_source(owner, answer, edits.and_then(|edits| edits.proposal))
                        }
                    }
                }
                Err(error) => self.bad_answer(owner, &[error]),
            },
        }
    }

    fn wrote_tests(&mut self, owner: &Owner, WorkAnswer { status, summary, .. }: WorkAnswer) {
        let task = self.run.task(owner);

        let (claim, next) = match status {
            Status::NoTest => (Some(Claim::NoTest(summary)), Phase::Green),
            Status::AlreadyDone => (Some(Claim::AlreadyDone(summary)), Phase::Check),
            Status::Dispute => {
                return self.bad_answer(
                    owner,
                    &["`dispute` is for frozen tests; in this step, change them".into()],
                );
            }
            _ if !task.footprint.tests => {
                let evidence = "No test material changed. Write a test that fails, or answer `no-test` or \
                                `already-done` with your reason.";
                return self.fail_in_place(owner, "refused: red added no test", evidence.into());
            }
            _ => (None, Phase::ProveRed),
        };
        self.report(owner, Report::Tests(claim), next);
    }

    fn wrote_source(
        &mut self,
        owner: &Owner,
        WorkAnswer { status, summary, .. }: WorkAnswer,
        proposal: Option<Oid>,
    ) {
        let task = self.run.task(owner);
        let changed = match task.claim {
            None if task.is_adopted => true,
            None => task.footprint.beyond_tests,
            Some(Claim::NoTest(_)) => !task.footprint.files.is_empty(),
            Some(Claim::AlreadyDone(_)) => true,
        };
        match status {
            Status::Dispute => {
                self.report(owner, Report::Dispute { reason: summary, proposal }, Phase::Dispute)
            }
            _ if task.phase == Phase::Resolve => {
                if task.resolved_tests.is_empty() {
                    self.freeze_resolution(owner);
                }
                self.report(owner, Report::Resolution, Phase::Check)
            }
            _ if changed => self.report(owner, Report::Change(summary), Phase::Check),
            Status::AlreadyDone if task.claim.is_some() => {
                self.report(owner, Report::Unneeded(summary), Phase::Check);
            }
            _ => {
                let evidence = "Nothing outside the tests has changed, so the item is not done.";
                self.fail_in_place(owner, "refused: no change", evidence.into());
            }
        }
    }

    fn wrote(&mut self, owner: &Owner, answer: Option<&Value>, edits: Option<Edits>) {
        let (fields, next) = match &self.run.stage(self.run.visit_of(owner)).action {
            Action::Write(write) => (&write.answer[..], Phase::Finished),
            Action::Qa { .. } => {
                return match Account::read(answer) {
                    Ok(account) => {
                        self.report(owner, Report::Answer(account.into_fields()), Phase::Check)
                    }
                    Err(error) => self.bad_answer(owner, &[error]),
                };
            }
            _ => (&[][..], Phase::Check),
        };
        let unwritten = edits.iter().filter(|edits| !edits.unwritten.is_empty());
        let mut unwritten =
            unwritten.map(|it| format!("missing or empty: {}", some_of(&it.unwritten, 10)));
        match (fields::read_fields(fields, answer), unwritten.next()) {
            (Err(errors), unwritten) => {
                self.bad_answer(owner, &[errors, Vec::from_iter(unwritten)].concat())
            }
            (_, Some(unwritten)) => self.fail_in_place(owner, &unwritten, String::new()),
            (Ok(answer), None) => {
                let has_files = edits.is_some_and(|edits| !edits.footprint.files.is_empty());
                self.report(
                    owner,
                    Report::Answer(answer),
                    if has_files { Phase::Queued } else { next },
                )
            }
        }
    }

    pub(super) fn red_ran(&mut self, owner: &Owner, red: RedSeen) {
        // Its claim may have been lost meanwhile.
        if self.run.task(owner).phase != Phase::ProveRed {
            return;
        }
        // With no runner yet, red is proved later, under the checks that the finished item brings.
        let is_early = !self.run.has_test_check(self.run.task(owner).draft().checks);
        if is_early && (red.is_red() || red == RedSeen::default()) {
            return self.enter(owner, Phase::Green);
        } else if !red.is_red() {
            return self.rejected(owner, red.rejection());
        }
        let (commit, checks) = (self.run.task(owner).draft().red.clone(), red.once.clone());
        self.emit(Event::RedSeen { owner: owner.clone(), red });
        self.enter(owner, Phase::ReviewTests);
        if !checks.is_empty() && self.spare_check_slots() > 0 && !self.run.sitting.is_stopping() {
            self.start(Job::RedAgain { commit, checks });
        }
    }

    pub(super) fn verified(&mut self, owner: &Owner, result: Result<Proof, Rejection>) {
        match result {
            // A reviewer's crash has parked it meanwhile.
            _ if self.run.task(owner).phase != Phase::Check => {}
            Ok(proof) => {
                self.emit(Event::Proved { owner: owner.clone(), proof: Box::new(proof) });
                self.freeze_resolution(owner);
                self.enter(owner, Phase::Review);
            }
            Err(rejection) => self.rejected(owner, rejection),
        }
    }

    /// Test files that had a conflict stay thawed until this, so that a bad merge can be mended.
    fn freeze_resolution(&mut self, owner: &Owner) {
        let draft = self.run.task(owner).draft().clone();
        if !draft.conflicts.is_empty() {
            let draft = Draft { frozen: draft.work.clone(), conflicts: Vec::new(), ..draft };
            self.emit(Event::Drafted { owner: owner.clone(), draft, footprint: None });
        }
    }

    pub(super) fn rejected(&mut self, owner: &Owner, rejection: Rejection) {
        let Rejection { blame, headline, evidence, vanished, .. } = rejection;
        let task = self.run.task(owner);
        let back_to = match blame {
            Blame::Environment => {
                return self.halt(Halt::Unfit { message: headline, hint: evidence });
            }
            _ if matches!(owner, Owner::Stage(_)) => {
                match self.run.stage(self.run.visit_of(owner)).action {
                    Action::Write(_) | Action::Accept { .. } => Phase::Write,
                    _ => {
                        let files = some_of(&task.footprint.files, 5);
                        let advice = format!(
                            "The engine wrote {files}, and no agent can change that. Have the check pass over those files, commit, and retry."
                        );
                        return self.give_up(owner, &headline, format!("{advice}\n{evidence}"));
                    }
                }
            }
            Blame::Source
                if task.left_at == Phase::Resolve && !task.draft().conflicts.is_empty() =>
            {
                Phase::Resolve
            }
            Blame::Source if !matches!(task.claim, Some(Claim::AlreadyDone(_))) => Phase::Green,
            Blame::Source | Blame::Tests => Phase::Red,
        };
        if task.phase != Phase::ProveRed && !task.is_doubted {
            self.emit(Event::Doubted { owner: owner.clone() });
        }
        if !vanished.is_empty() {
            self.emit(Event::TestsVanished { owner: owner.clone(), tests: vanished });
        }
        self.fail(owner, &headline, evidence, back_to);
    }
}
