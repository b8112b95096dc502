//! Moves an item through its pull request, by what the forge shows.

use super::Decider;
use crate::choice;
use crate::event::Event;
use crate::flow::{Answer, Asker};
use crate::halt::Halt;
use crate::ids::{JobId, Oid, Owner};
use crate::job::Job;
use crate::ledger::Blame;
use crate::pull::{Adoption, Berth, Chore, Entry, Found, News, Reply, Sorting, Submission};
use crate::task::Phase;
use crate::text::{count, one_line};

/// Each is a run of CI. With turns taken, only people who merge faster than CI runs get here.
const MOST_UPDATES: u32 = 10;
/// A bot that has something new to say to each reply would never let it end.
const MOST_SORTINGS: u32 = 10;

impl Decider<'_> {
    pub(super) fn submit(&mut self, owner: &Owner, entry: Entry) {
        self.emit(Event::Submitted { item: owner.name().to_owned(), entry: Box::new(entry) });
    }

    fn submission(&self, owner: &Owner) -> &Submission {
        self.run.submission(owner).expect("BUG: it was never taken up")
    }

    /// Hands work that has passed its reviews to the queue, or to its pull request.
    pub(super) fn hand_in(&mut self, owner: &Owner) {
        if self.run.goes_by_pull(owner) {
            self.propose(owner, Entry::Due(Chore::Offer));
        } else {
            self.enter(owner, Phase::Queued);
        }
    }

    fn propose(&mut self, owner: &Owner, entry: Entry) {
        self.submit(owner, entry);
        if self.run.task(owner).phase != Phase::Proposed {
            self.enter(owner, Phase::Proposed);
        }
    }

    /// Starts what is due on the forge for the items that have begun.
    pub(super) fn start_chores(&mut self) {
        for item in self.run.submissions.keys().cloned().collect::<Vec<_>>() {
            if self.is_untold(&item) && !self.is_being_told(&item) {
                self.start(Job::Tell { item });
            }
        }
        for owner in self.run.open.iter().cloned().collect::<Vec<_>>() {
            let chore = match self.run.task(&owner).phase {
                Phase::Claim if self.run.sitting.halt.is_none() => Chore::TakeUp,
                Phase::Proposed => self.submission(&owner).chore,
                _ => continue,
            };
            let job = Job::Chore { owner: owner.clone(), chore };
            let needs_tip = chore == Chore::TakeUp || job.runs_checks();
            // A claim that has lapsed shows in the telling, and nothing is pushed before that.
            let waits = self.is_untold(owner.name())
                || self.is_being_told(owner.name())
                || self.run.jobs_of(&owner).next().is_some()
                || needs_tip && !self.run.is_settled()
                || job.runs_checks() && self.run.free_check_slots() == 0;
            if !waits {
                self.start(job);
            }
        }
    }

    pub(super) fn is_untold(&self, item: &str) -> bool {
        self.run.telling_due(item).is_some_and(|at| at <= self.now)
    }

    fn is_being_told(&self, id: &str) -> bool {
        self.run.is_running(|job| matches!(job, Job::Tell { item } if item == id))
    }

    pub(super) fn noted(&mut self, id: JobId, entry: Entry, is_for_inbox: bool) {
        let owner = self.run.jobs[&id].job.owner().expect("BUG: only chores take notes").clone();
        let line = entry.line().filter(|_| is_for_inbox);
        self.submit(&owner, entry);
        line.into_iter().for_each(|line| self.notify(owner.name(), line));
    }

    /// Takes in what `job` has learnt of its item.
    pub(super) fn heard(&mut self, job: &Job, news: News) {
        let (owner, is_current) = match job {
            Job::Chore { owner, .. } => (owner.clone(), self.run.open.contains(owner)),
            Job::Listen { item, .. } => (Owner::Item(item.clone()), self.run.listens(item)),
            Job::Tell { item } => {
                let has_landed =
                    self.run.board.get(item).is_some_and(|it| it.task.phase == Phase::Landed);
                (Owner::Item(item.clone()), !has_landed || matches!(news, News::Told(_)))
            }
            _ => panic!("BUG: {job:?} ended with {news:?}"),
        };
        let owner = &owner;
        if let Job::Listen { item, .. } = job {
            self.emit(Event::Listened { item: item.clone() });
        }
        match news {
            _ if !is_current => {}
            News::Nothing => {}
            News::BaseMoved => {
                self.emit(Event::BaseMoved { defers: true });
                self.put_back(owner);
            }
            News::Capped(cap) => {
                self.emit(Event::Capped { cap });
                self.put_back(owner);
            }
            News::Taken { berth, is_unit, word } => self.taken(owner, berth, is_unit, word),
            News::Found(found, pull) => {
                let reason = match &found {
                    Found::Asking(_) => "an earlier run has asked a question".into(),
                    Found::Taken(reason) | Found::GivenUp(reason) | Found::Awaiting(reason) => {
                        reason.clone()
                    }
                };
                self.submit(owner, Entry::Left { reason, pull });
                self.leave(owner, found);
            }
            News::Offered(Ok(offer)) => self.submit(owner, Entry::Offered(offer)),
            News::Offered(Err(rejection)) => self.rejected_on_tip(owner, rejection),
            News::Conflicted(conflict) => self.conflicted(conflict),
            News::Adopted(adoption) => self.adopted(owner, *adoption),
            News::Pushed { pull, is_draft } => self.submit(owner, Entry::Pushed { pull, is_draft }),
            News::HeadMoved => self.submit(owner, Entry::Due(Chore::Adopt)),
            News::Behind if self.run.turn().is_some_and(|other| other != owner.name()) => {}
            News::Behind if self.submission(owner).updates >= MOST_UPDATES => {
                self.escalate(
                    owner,
                    &format!("the base has moved {MOST_UPDATES} times before it could merge"),
                );
            }
            News::Behind => self.submit(owner, Entry::Updating),
            News::CiFailed { headline, evidence } => self.mend(owner, &headline, evidence),
            News::Remarks(_) if self.submission(owner).sortings >= MOST_SORTINGS => {
                self.escalate(
                    owner,
                    &format!("comments still come after {MOST_SORTINGS} rounds of replies"),
                );
            }
            News::Remarks(remarks) => {
                self.submit(owner, Entry::Remarked(remarks));
                self.enter(owner, Phase::Sort);
            }
            News::Awaits { reason, seen } => {
                self.submit(owner, Entry::Awaits { reason, seen });
                self.enter(owner, Phase::Awaiting);
            }
            News::WantsLeave => self.ask_for_leave(owner),
            News::Merged { commit, berth, warning } => {
                self.was_merged(owner, commit, berth, warning)
            }
            News::GivenUp(reason) => self.escalate(owner, &reason),
            News::Told(notice) => self.submit(owner, Entry::Told(notice)),
        }
    }

    /// An item that has not begun waits again, so that the next is picked from what is true then.
    fn put_back(&mut self, owner: &Owner) {
        if self.run.task(owner).phase != Phase::Claim {
            return;
        }
        match (
            self.run.submission(owner).filter(|it| it.resumes_at.is_some() || it.is_urged),
            &self.run.sitting.cap,
        ) {
            (None, _) => self.emit(Event::Restarted { item: owner.name().to_owned() }),
            (Some(_), Some(cap)) => self.halt(Halt::Capped { cap: cap.clone() }),
            (Some(_), None) => {}
        }
    }

    fn taken(&mut self, owner: &Owner, berth: Berth, is_unit: bool, word: Option<String>) {
        let earlier = self.run.submission(owner).filter(|it| it.berth.pull == berth.pull);
        let (resumes_at, has_pull) = (earlier.and_then(|it| it.resumes_at), berth.pull.is_some());
        let mut hints = Vec::new();
        if let Some(word) = word {
            let question = self.run.question_of(owner.name()).cloned();
            hints.push(
                question.as_ref().map_or(word.clone(), |it| {
                    format!("You asked: {}\nThe answer: {word}", it.text)
                }),
            );
            if let Some(question) = question {
                let answer = Answer { text: choice::ADJUST.into(), note: word };
                self.emit(Event::Answered { question: question.id, answer });
            }
        }
        // Its work was for a pull request that is closed, or another engine has done it since.
        if resumes_at.is_none() && self.run.submission(owner).is_some() {
            hints.splice(..0, self.run.task(owner).hints.clone());
            self.emit(Event::Restarted { item: owner.name().to_owned() });
        }
        for hint in hints {
            self.emit(Event::Revived { owner: owner.clone(), hint, fresh_tries: false });
        }
        self.submit(owner, Entry::Taken { berth, is_unit });
        match resumes_at {
            Some(phase) if phase == Phase::Review || self.run.task(owner).handed.is_some() => {
                self.enter(owner, Phase::Check)
            }

            Some(phase) => self.enter(owner, phase),
            None if has_pull => self.begin(owner, Phase::Proposed),
            None => self.begin(owner, Phase::Red),
        }
        if self.run.task(owner).tries_spent >= self.run.settings().tries {
            self.escalate(owner, "earlier runs have used up its tries");
        }
    }

    fn leave(&mut self, owner: &Owner, found: Found) {
        match found {
            Found::Asking(question) => self.block(owner, question),
            Found::Awaiting(_) => self.enter(owner, Phase::Awaiting),
            // A list of its own is not done without it.
            Found::GivenUp(reason) if self.run.picking(self.run.visit_of(owner)).is_none() => {
                self.escalate(owner, &reason)
            }
            Found::GivenUp(_) | Found::Taken(_) => self.enter(owner, Phase::Skipped),
        }
    }

    fn adopted(&mut self, owner: &Owner, adoption: Adoption) {
        let Adoption { head, title, draft, footprint, excused, keeps_work, offer } = adoption;
        self.emit(Event::Drafted { owner: owner.clone(), draft, footprint: Some(footprint) });
        self.submit(owner, Entry::Adopted { head, title, excused, keeps_work });
        match offer {
            Ok(offer) => self.submit(owner, Entry::Offered(offer)),
            Err(rejection) if rejection.blame == Blame::Environment => {
                self.rejected(owner, rejection)
            }
            Err(rejection) => self.mend(owner, &rejection.headline, rejection.evidence),
        }
    }

    /// Sends the item back to its agent with the tests frozen. That spends a fix, and no try.
    fn mend(&mut self, owner: &Owner, headline: &str, evidence: String) {
        self.mend_from(Phase::Green, owner, headline, evidence);
    }

    fn mend_from(&mut self, phase: Phase, owner: &Owner, headline: &str, evidence: String) {
        let allowed = self.run.settings().watch.fixes;
        if self.submission(owner).berth.fixes >= allowed {
            let fixes = if allowed == 1 { "1 fix".into() } else { format!("{allowed} fixes") };
            return self.give_up(owner, &format!("{headline}, after {fixes}"), evidence);
        }
        self.submit(owner, Entry::Fixing(one_line(headline, 200)));
        self.note_failure(owner, headline, evidence, false);
        self.emit(Event::FellBehind { owner: owner.clone() });
        self.enter(owner, phase);
    }

    fn escalate(&mut self, owner: &Owner, reason: &str) {
        self.give_up(owner, reason, String::new());
    }

    pub(super) fn sorted(
        &mut self,
        owner: &Owner,
        answer: Option<&serde_json::Value>,
    ) -> Result<(), String> {
        let mut replies = Reply::read(&self.submission(owner).remarks, answer)?;
        let wanted = replies.iter().filter(|reply| reply.sorting == Sorting::Fix).count();
        let headline = format!("reviewers ask for {}", count(wanted, "change"));
        let in_tests = replies.iter().any(|reply| reply.sorting == Sorting::Fix && reply.in_tests);
        // What cannot be fixed now gets no reply, and so comes up again after a `retry`.
        let objector =
            replies.iter().find(|it| it.sorting == Sorting::Hold).map(|it| it.to.author.clone());
        if objector.is_some()
            || self.submission(owner).berth.fixes >= self.run.settings().watch.fixes
        {
            replies.retain(|reply| reply.sorting != Sorting::Fix);
        }
        self.propose(owner, Entry::Sorted(replies));
        if let Some(objector) = objector {
            self.escalate(owner, &format!("{objector} says not to merge it"));
        } else if wanted > 0 {
            self.mend_from(
                if in_tests { Phase::Red } else { Phase::Green },
                owner,
                &headline,
                String::new(),
            );
        }
        Ok(())
    }

    fn ask_for_leave(&mut self, owner: &Owner) {
        let url = self.submission(owner).berth.pull.as_ref().map(|pull| pull.url.clone());
        let text = format!(
            "{} is green. `merge` merges it, `change WORDS` has its agent change it, and `skip` leaves it open.",
            url.unwrap_or_default()
        );
        self.enter(owner, Phase::Blocked);
        let choices = [choice::MERGE, choice::CHANGE, choice::SKIP];
        self.ask(Asker::Item(owner.name().to_owned()), text, &choices, true);
    }

    /// A blocked item's head is not pushed to, and one that has moved is asked about again.
    pub(super) fn leave_given(&mut self, owner: &Owner, answer: Answer) {
        self.enter(owner, Phase::Proposed);
        match answer.text.as_str() {
            choice::MERGE => self.submit(owner, Entry::Allowed),
            choice::CHANGE => {
                self.emit(Event::Revived {
                    owner: owner.clone(),
                    hint: answer.note,
                    fresh_tries: false,
                });
                self.mend(owner, "a person asks for a change", String::new());
            }
            _ => self.escalate(owner, "a person chose to skip it"),
        }
    }

    fn was_merged(
        &mut self,
        owner: &Owner,
        commit: Oid,
        berth: Option<Berth>,
        warning: Option<String>,
    ) {
        if let Some(berth) = berth {
            self.submit(owner, Entry::Taken { berth, is_unit: false });
        }
        self.emit(Event::Landed { owner: owner.clone(), commit });
        self.emit(Event::BaseMoved { defers: false });
        warning.into_iter().for_each(|warning| self.notify(owner.name(), warning));
    }

    /// Puts something in the inbox that needs no answer.
    pub(super) fn notify(&mut self, item: &str, text: String) {
        if self.run.questions.iter().all(|(question, _)| question.text != text) {
            self.ask(Asker::Notice(item.to_owned()), text, &[choice::OK], false);
        }
    }

    /// Tells the inbox of a pull request that is left open.
    pub(super) fn note_parking(&mut self, owner: &Owner) {
        let pull = self
            .run
            .submission(owner)
            .filter(|it| it.is_held)
            .and_then(|it| it.berth.pull.as_ref());
        if let Some((pull, failure)) = pull.zip(self.run.task(owner).failures.last()) {
            let text = format!("autoland has given up on {}: {}.", pull.url, failure.headline);
            self.notify(owner.name(), text);
        }
    }
}
