//! Where a run's pull requests stand.

use super::Run;
use crate::choice;
use crate::flow::{Asker, Question};
use crate::ids::{Millis, Owner, StageKey};
use crate::job::Job;
use crate::pull::{Chore, Entry, LEASE, Notice, Picking, Sorting, Stance, Submission, Terms};
use crate::task::Phase;
use crate::text::trim_middle;

/// Enough to know an item's work by.
const MOST_FILES: usize = 8;

impl Run {
    /// The terms of the stage `key`, if it delivers by pull request.
    pub fn terms(&self, key: &StageKey) -> Option<&Terms> {
        self.visits[key].terms.as_ref()
    }

    /// How the stage `key` finds its own items, if it does.
    pub fn picking(&self, key: &StageKey) -> Option<&Picking> {
        self.terms(key)?.picking.as_ref()
    }

    /// Whether `owner` is an item that is delivered by pull request.
    pub fn goes_by_pull(&self, owner: &Owner) -> bool {
        self.item_of(owner).is_some_and(|item| self.terms(&item.stage).is_some())
    }

    /// `owner`'s dealings with the forge, once it has any.
    pub fn submission(&self, owner: &Owner) -> Option<&Submission> {
        self.submissions.get(&self.item_of(owner)?.spec.id)
    }

    /// Whether the tip is the forge's, as far as anyone has seen.
    pub(crate) fn is_settled(&self) -> bool {
        self.sitting.surveyed
            && !self.sitting.base_moved
            && !self.is_running(|job| *job == Job::Survey)
    }

    /// The item that others let merge first, so that its head stays on the base's tip.
    pub fn turn(&self) -> Option<&str> {
        self.submissions.iter().find(|(_, it)| it.has_turn).map(|(id, _)| id.as_str())
    }

    /// The open question from the item `id`.
    pub(crate) fn question_of(&self, id: &str) -> Option<&Question> {
        self.inbox().find(|question| matches!(&question.asker, Asker::Item(item) if item == id))
    }

    /// Whether the item `id` is set aside until something happens on the forge.
    pub(crate) fn listens(&self, id: &str) -> bool {
        self.board.get(id).is_some_and(|item| match item.task.phase {
            Phase::Blocked => self.question_of(id).is_some_and(Question::is_an_agents),
            phase => phase.is_aside(),
        })
    }

    /// What the forge should know of the item `id`, if the run holds its claim.
    pub fn notice(&self, id: &str) -> Option<Notice> {
        let submission = self.submissions.get(id).filter(|it| it.is_held)?;
        let task = &self.board.get(id)?.task;
        let stance = match (task.phase, self.question_of(id)) {
            (Phase::Claim, _) => return None,
            (Phase::Landed, _) => Stance::Done,
            (Phase::Parked, _) => Stance::GivenUp(
                task.failures.last().map(|it| it.headline.clone()).unwrap_or_default(),
            ),
            (Phase::Awaiting, _) => Stance::Awaiting {
                reason: submission.reason.clone(),
                seen: submission.seen.clone(),
            },
            (_, Some(question)) if question.is_an_agents() => {
                Stance::Asking(trim_middle(&question.text, 4000))
            }
            (_, Some(question)) if question.choices.iter().any(|it| it == choice::MERGE) => {
                Stance::Awaiting { reason: "waits for leave to merge".into(), seen: String::new() }
            }
            (_, Some(_)) => {
                Stance::GivenUp("it is too large to go on without an answer in the inbox".into())
            }
            _ => Stance::Working,
        };
        let mut replies = submission.replies.clone();
        replies.retain(|reply| reply.sorting != Sorting::Fix || submission.fixing.is_none());
        Some(Notice {
            stance,
            tries: task.tries_spent,
            fixes: submission.berth.fixes,
            pull: submission.berth.pull.as_ref().map(|pull| pull.number),
            tree: submission
                .offer
                .as_ref()
                .filter(|it| Some(&it.head) == submission.pushed.as_ref())
                .map(|it| it.tested.tree().clone()),
            files: task.footprint.files.iter().take(MOST_FILES).cloned().collect(),
            replies,
        })
    }

    /// When the forge must next be told of the item `id`: at once, or to renew its claim.
    pub(crate) fn telling_due(&self, id: &str) -> Option<Millis> {
        let told = &self.submissions.get(id)?.told;
        if told.as_ref().is_some_and(|(told, _)| told.stance == Stance::Done) {
            return None;
        }
        match (self.notice(id)?, told) {
            (notice, Some((told, at))) if notice == *told => {
                (told.stance == Stance::Working).then_some(at + LEASE / 2)
            }
            _ => Some(0),
        }
    }

    /// Whether `job` works or waits for something that no longer matters.
    pub fn is_in_vain(&self, job: &Job) -> bool {
        let is_over = self.sitting.halt.is_some();
        match job {
            Job::Listen { item, waits } => {
                is_over || !self.listens(item) || *waits && self.sitting.cap.is_some()
            }
            Job::Pick { stage, waits: true } => {
                is_over || self.sitting.cap.is_some() || !self.sitting.consulted.contains(stage)
            }
            // A failed check can park an item while its reviewer is still being paid.
            Job::Agent(call) => {
                matches!(&call.owner, Owner::Item(id) if self.skipped.contains(id) || self.task(&call.owner).phase == Phase::Parked)
            }
            Job::Chore { chore: Chore::TakeUp, .. } if is_over => true,
            Job::Chore { owner, .. } => !self.open.contains(owner),
            _ => false,
        }
    }

    /// Whether the forge knows all that matters of it, so that a new run would lose nothing.
    pub fn is_handed_over(&self) -> bool {
        let picks = self.visits.keys().any(|key| self.picking(key).is_some());
        let has_ended_badly = self.workflow_end().is_some() && !self.is_complete();
        self.charter.station.is_some()
            && (picks || has_ended_badly && !self.queue.undelivered)
            && self.open.iter().all(|owner| self.listens(owner.name()))
            && self.submissions.keys().all(|id| self.telling_due(id).is_none())
    }

    /// Whether a run that ended badly after the stage `key` can go on from that again. The forge holds
    /// its items, and so a new run would do the same.
    pub(super) fn can_return_to(&self, key: &StageKey) -> bool {
        let visit = &self.visits[key];
        let frame = &self.frames[&visit.frame];
        visit.terms.is_some()
            && frame.parent.is_none()
            && matches!(frame.ended, Some(Err(_)))
            && *key == visit.frame.stage(&visit.stage, frame.visits[&visit.stage])
    }

    /// Whether it picks its own work, and has given up on some of that.
    pub fn has_given_up_a_unit(&self) -> bool {
        let mut items = self.submissions.keys().filter_map(|id| self.board.get(id));
        items.any(|item| item.task.phase == Phase::Parked && self.picking(&item.stage).is_some())
    }

    /// Whether it cannot end before people or another engine have done something on the forge.
    pub fn awaits_forge(&self) -> bool {
        let mut items = self.submissions.keys().filter_map(|id| self.board.get(id));
        items.any(|item| matches!(item.task.phase, Phase::Awaiting | Phase::Skipped))
    }

    pub(super) fn apply_submitted(&mut self, id: &str, entry: &Entry, at: Millis) {
        let submission = self.submissions.entry(id.to_owned()).or_default();
        let has_work = submission.resumes_at.is_some();
        submission.apply(entry, at);
        let task = self.board.task_mut(id).expect("BUG: no such item");
        match entry {
            Entry::Taken { berth, is_unit } => {
                self.sitting.units += usize::from(*is_unit);
                self.sitting.deferrals = 0;
                task.tries_spent =
                    if has_work { task.tries_spent.min(berth.tries) } else { berth.tries };
            }
            Entry::Offered(_) => self.sitting.deferrals = 0,
            Entry::Adopted { title, excused, .. } => {
                (task.is_adopted, task.claim, task.red, task.proof) = (true, None, None, None);
                task.excused.extend(excused.iter().cloned());
                task.subject.get_or_insert_with(|| title.clone());
                if task.summary.is_empty() {
                    task.summary.clone_from(title);
                }
            }
            _ => {}
        }
    }

    /// Notes that the item `id` goes from the phase `from` to `to`.
    pub(super) fn follow_phase(&mut self, id: &str, from: Phase, to: Phase) {
        let Some(submission) = self.submissions.get_mut(id) else { return };
        submission.has_turn &= to == Phase::Proposed;
        if to.is_aside() || to == Phase::Blocked {
            self.sitting.listened.insert(id.to_owned());
            if from.is_open() && !matches!(from, Phase::Claim | Phase::Blocked) {
                submission.resumes_at = Some(from);
            }
        }
    }
}
