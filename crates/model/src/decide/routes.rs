//! Leads a workflow from one stage to the next.

use std::collections::BTreeMap;

use super::Decider;
use crate::answer::Fields;
use crate::choice::{ABORT, ADJUST, RETRY};
use crate::event::Event;
use crate::flow::{Asker, Ended, Frame};
use crate::halt::Halt;
use crate::ids::{FrameKey, StageKey};
use crate::job::Job;
use crate::workflow::{Action, Target};

const CONTINUE: &str = "continue";
const STOP: &str = "stop";

impl Decider<'_> {
    /// Starts the run's workflow, or takes up what the user changed since the last session.
    pub(super) fn open_workflow(&mut self, inputs: Fields, from_stage: Option<String>) {
        let root = FrameKey::default();
        match self.run.frames.get(&root) {
            None => {
                let workflow = self.run.charter.workflow.clone();
                self.emit(Event::FrameStarted { frame: root, workflow, inputs, parent: None });
            }
            Some(frame) if frame.inputs != inputs => {
                let at = frame.at.clone();
                self.emit(Event::InputsChanged { inputs });
                at.iter().for_each(|key| self.follow_edits(key));
            }
            Some(_) => {}
        }
        if let Some(stage) = from_stage.filter(|stage| !self.asks_in_step_of(stage)) {
            self.emit(Event::Rewound { stage });
        }
    }

    /// Whether the run stands at a question in the step `name`. Going back would only ask it again.
    fn asks_in_step_of(&self, name: &str) -> bool {
        let frame = &self.run.frames[&FrameKey::default()];
        let at = frame
            .at
            .as_ref()
            .filter(|key| frame.ended.is_none() && self.run.visits[*key].ended.is_none());
        at.map(|key| self.run.stage(key)).is_some_and(|stage| {
            matches!(stage.action, Action::Ask { .. }) && stage.step.as_deref() == Some(name)
        })
    }

    /// Notes that a person has `edited` files on which stages had ruled.
    pub(super) fn outdate(&mut self, edited: &[String]) {
        let mut stages = BTreeMap::<String, Vec<String>>::new();
        for (file, stage) in
            self.run.watched().into_iter().filter(|(file, _)| edited.contains(file))
        {
            stages.entry(stage.to_owned()).or_default().push(file);
        }
        for (stage, files) in stages {
            self.emit(Event::Outdated { stage, files });
        }
    }

    /// Whether a person has edited what a stage watches, or the delivery under way could show that.
    pub(super) fn may_be_outdated(&self) -> bool {
        self.run.outdated.is_some() || self.is_delivering() && !self.run.watched().is_empty()
    }

    /// Goes back to what is outdated, once no work and no deploy is under way.
    fn return_to_outdated(&mut self) {
        let (run, root) = (&*self.run, FrameKey::default());
        let open = || run.frames.values().filter(|frame| frame.ended.is_none());
        // The stage after a deploy is the one that records it.
        let has_deployed =
            open().flat_map(|it| &it.at).any(|it| run.visits[it].release.has_deployed());
        let runs_command = run
            .jobs
            .values()
            .any(|open| matches!(open.job, Job::Command { .. } | Job::Release { .. }));
        let is_busy = !run.open.is_empty()
            || run.is_deploying()
            || has_deployed
            || runs_command
            || open().any(|frame| frame.parent.is_some());
        if let Some(position) =
            run.outdated.filter(|_| !is_busy && !matches!(run.workflow_end(), Some(Err(_))))
        {
            self.emit(Event::Rewound { stage: run.workflow(&root).stages[position].name.clone() });
        }
    }

    /// Lets a stage that ended the run go on, with every `each` around it.
    pub(super) fn reopen(&mut self, key: &StageKey) {
        let visit = &self.run.visits[key];
        let parent = self.run.frames[&visit.frame].parent.clone();
        if visit.ended.is_some() {
            self.emit(Event::StageReopened { key: key.clone() });
        }
        parent.iter().for_each(|parent| self.reopen(parent));
    }

    /// Moves each frame one step, where it can move. Returns whether any did.
    pub(super) fn advance_stages(&mut self) -> bool {
        let is_past_step = self.run.session.as_ref().is_some_and(|it| it.only_step.is_some())
            && self.run.sitting.is_stopping();
        if is_past_step {
            return false;
        }
        self.return_to_outdated();
        let open = self.run.frames.iter().filter(|(_, frame)| frame.ended.is_none());
        let open: Vec<_> = open.map(|(key, frame)| (key.clone(), frame.at.clone())).collect();
        let mut moved = false;
        for (frame, at) in open {
            moved |= match at.map(|key| (self.run.visits[&key].ended.clone(), key)) {
                None => {
                    self.enter_stage(&frame, self.run.frames[&frame].first, String::new());
                    true
                }
                Some((None, key)) => self.poll_stage(&key),
                Some((Some(ended), key)) => self.leave_and_announce(&frame, &key, ended),
            };
        }
        moved
    }

    /// Enters the first stage from `position` on whose condition holds.
    fn enter_stage(&mut self, frame: &FrameKey, position: usize, feedback: String) {
        let state = &self.run.frames[frame];
        let is_chosen = state.is_rewound && state.at.is_none();
        let mut stages = self.run.workflow(frame).stages.iter().skip(position);
        let found = stages.find_map(|stage| {
            let holds = self.run.holds(frame, stage.when.as_deref().filter(|_| !is_chosen));
            holds.map(|holds| holds.then(|| stage.name.clone())).transpose()
        });
        let stage = match found {
            None => return self.end_frame(frame, None),
            Some(Err(error)) => return self.end_frame(frame, Some(error)),
            Some(Ok(stage)) => stage,
        };
        let only = self.run.session.as_ref().and_then(|session| session.only_step.as_ref());
        let workflow = self.run.workflow(frame);
        let is_wanted =
            |step: &String| workflow.stages.iter().any(|it| it.name == stage && it.is_called(step));
        if *frame == FrameKey::default() && only.is_some_and(|step| !is_wanted(step)) {
            self.emit(Event::Rewound { stage });
            return self.halt(Halt::StepDone);
        }
        let key = frame.stage(&stage, self.run.frames[frame].visits.get(&stage).unwrap_or(&0) + 1);
        self.emit(Event::StageStarted { key: key.clone(), frame: frame.clone(), stage, feedback });
        if let Err(error) = self.begin_stage(&key) {
            self.end_frame(frame, Some(format!("{}: {error}", key.0)));
        }
    }

    fn end_frame(&mut self, frame: &FrameKey, failure: Option<String>) {
        self.emit(Event::FrameEnded { frame: frame.clone(), failure });
        if self.run.frames[frame].parent.is_some() {
            self.deliver_soon();
        }
    }

    pub(super) fn deliver_soon(&mut self) {
        if self.run.queue.undelivered && self.run.sitting.obstacle.is_none() {
            self.emit(Event::DeliveryDue);
        }
    }

    /// Leaves the stage, and says what it left and what is next if it has an `artifact`.
    fn leave_and_announce(&mut self, frame: &FrameKey, key: &StageKey, ended: Ended) -> bool {
        let (stage, position) = (self.run.stage(key).clone(), self.records.len());
        let is_first_go = self.run.question_from(&Asker::Route(key.clone())).is_none();
        let has_left_files = stage.action.goes_on_after(&ended.outcome);
        let filled = |source: &String| self.run.render(key, source).unwrap_or_else(|error| error);
        let (artifact, next) =
            (stage.artifact.as_ref().map(filled), stage.next.as_ref().map(filled));
        let has_moved = self.leave_stage(frame, key, ended);
        if let Some(artifact) = artifact.filter(|_| is_first_go && has_left_files) {
            let next =
                next.filter(|next| !next.is_empty()).unwrap_or_else(|| self.what_is_next(frame));
            self.emit(Event::Announced { step: stage.step.unwrap_or(stage.name), artifact, next });
            // It changes no state, and belongs before whatever the next stage has begun with.
            self.records[position..].rotate_right(1);
        }
        has_moved
    }

    fn what_is_next(&self, frame: &FrameKey) -> String {
        let Frame { at, ended, .. } = &self.run.frames[frame];
        match (ended, self.run.inbox().filter(|question| question.blocking).last(), at) {
            (Some(Err(failure)), ..) => format!("nothing, since {failure}"),
            (None, Some(question), _) => {
                format!("your answer: {}", question.text.lines().next().unwrap_or_default())
            }
            (None, None, Some(key)) => {
                self.run.stage(key).step.clone().unwrap_or_else(|| key.0.clone())
            }
            _ => "nothing: this was the last step".into(),
        }
    }

    /// Follows the route for how the stage ended. Returns false while it waits for a person.
    fn leave_stage(&mut self, frame: &FrameKey, key: &StageKey, ended: Ended) -> bool {
        let stage = self.run.stage(key).clone();
        let position = self.run.workflow(frame).position(&stage.name).expect("BUG: no such stage");
        let Ended { outcome, mut reason } = ended;
        let route = stage.on.get(&outcome);
        let name = format!("{}.{outcome}", stage.name);
        let state = &self.run.frames[frame];
        let (taken, landings) = state.jumps.get(&name).copied().unwrap_or((0, state.landings));
        let asked = self.run.question_from(&Asker::Route(key.clone())).cloned();
        let is_wanted = match self.run.holds(frame, route.and_then(|route| route.when.as_deref())) {
            Ok(holds) => holds,
            Err(error) => {
                self.end_frame(frame, Some(format!("{}: {error}", key.0)));
                return true;
            }
        };
        let mut target = match route {
            _ if asked.is_some() => Target::Ask,
            None if stage.action.goes_on_after(&outcome) => Target::Next,
            None => self.run.workflow(frame).otherwise.clone(),
            Some(route) if !is_wanted => route.then.clone(),
            Some(route) if route.times.is_some_and(|times| taken >= times) => route.then.clone(),
            Some(route) if route.while_landing && landings == self.run.queue.progress => {
                route.then.clone()
            }
            Some(route) => {
                self.emit(Event::Jumped { frame: frame.clone(), route: name });
                if route.while_landing {
                    self.deliver_soon();
                }
                route.goto.clone()
            }
        };
        if matches!(target, Target::Ask | Target::Escalate) {
            let Some((_, answer)) = asked else {
                let text = format!(
                    "The stage {} ended with `{outcome}`. How should it go on?\n{reason}",
                    key.0
                );
                let choices = if target == Target::Ask {
                    [RETRY, CONTINUE, STOP]
                } else {
                    [RETRY, ADJUST, ABORT]
                };
                self.ask(Asker::Route(key.clone()), text, &choices, true);
                return false;
            };
            let Some(answer) = answer else { return false };
            reason = format!("{reason}\n{}", answer.note).trim().to_owned();
            target = match (answer.text.as_str(), route.map(|route| &route.goto)) {
                (RETRY | ADJUST, Some(Target::Stage(to))) => Target::Stage(*to),
                (ABORT, _) => Target::Abort,
                (RETRY | ADJUST, _) => Target::Stage(position),
                (CONTINUE, _) => Target::Next,
                _ => Target::Stop,
            };
        }
        match target {
            Target::Stage(to) => self.enter_stage(frame, to, reason),
            Target::Next => self.enter_stage(frame, position + 1, String::new()),
            Target::End => self.end_frame(frame, None),
            Target::Abort => self.abort(&key.0),
            Target::Stop | Target::Ask | Target::Escalate => {
                let because = if reason.is_empty() { reason } else { format!(": {reason}") };
                self.end_frame(frame, Some(format!("{} ended with `{outcome}`{because}", key.0)));
            }
        }
        true
    }
}
