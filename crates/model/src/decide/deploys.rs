//! Leads a `deploy` stage through its moves.

use super::Decider;
use crate::event::Event;
use crate::flow::Asker;
use crate::ids::StageKey;
use crate::job::Job;
use crate::release::{Entry, Next};
use crate::text::one_line;

impl Decider<'_> {
    fn next_in(&self, key: &StageKey) -> Next {
        self.run.visits[key].release.next(self.run.settings().deploy.as_ref())
    }

    /// Asks, takes an answer, or ends the stage. Returns whether it did any.
    pub(super) fn poll_deploy(&mut self, key: &StageKey) -> bool {
        let (release, asker) = (&self.run.visits[key].release, Asker::Stage(key.clone()));
        match self.next_in(key) {
            Next::Make(_) => return false,
            Next::Abort => self.abort(&key.0),
            Next::End(outcome, reason) => {
                let output = release.output(self.run.settings().deploy.is_none());
                self.end_stage(
                    key,
                    outcome,
                    reason,
                    output.as_object().cloned().unwrap_or_default(),
                );
            }
            Next::Ask(mut text, choices) => {
                let mut asked =
                    self.run.questions.iter().filter(|(question, _)| question.asker == asker);
                match asked.nth(release.answers()).map(|(_, answer)| answer.clone()) {
                    Some(None) => return false,
                    Some(Some(answer)) => self.emit(Event::Released {
                        key: key.clone(),
                        entry: Entry::Chose(answer.text, answer.note),
                    }),
                    None => {
                        if let Some(before) = release.before().filter(|_| !release.has_deployed()) {
                            let base = &self.run.frames[&self.run.visits[key].frame].base;
                            let (from, what) = match &before.live.commit {
                                Some(live) if live != base => {
                                    (live, "all that goes live, which is not this change alone")
                                }
                                Some(live) => (live, "all that goes live"),
                                None => (
                                    base,
                                    "this change. Whatever else the branch holds goes live with it",
                                ),
                            };
                            text += &format!(
                                "\n`git diff {} {}` shows {what}.",
                                from.short(),
                                before.commit.short()
                            );
                        }
                        let last =
                            self.run.visit_before(key).filter(|it| it.release.has_deployed());
                        if let Some(ended) = last
                            .and_then(|it| it.ended.as_ref())
                            .filter(|_| !release.has_deployed())
                        {
                            text += &format!("\nLast time, {}.", one_line(&ended.reason, 400));
                        }
                        self.ask(asker, text, choices, true);
                    }
                }
            }
        }
        true
    }

    /// Starts the moves that are due. Once something is live they wait for no survey, slot or budget.
    pub(super) fn start_moves(&mut self) {
        for key in self.run.releases().map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            let Next::Make(step) = self.next_in(&key) else { continue };
            let job = Job::Release { stage: key.clone(), step };
            let owed = self.run.jobs.iter().find(|(_, open)| open.job == job);
            let is_live = owed.is_some() || self.run.visits[&key].release.has_deployed();
            let is_stopped = self
                .run
                .sitting
                .halt
                .as_ref()
                .is_some_and(|halt| !is_live || !halt.spares_deploys());
            match owed.map(|(id, open)| (*id, open.running_since)) {
                _ if is_stopped => {}
                Some((_, Some(_))) => {}
                Some((id, None)) => self.emit(Event::JobResumed { id }),
                None if is_live || self.is_delivered("nothing is deployed") => self.start(job),
                None => {}
            }
        }
    }
}
