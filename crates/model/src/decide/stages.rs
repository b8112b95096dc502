//! What each kind of stage does when it starts, and when it is over.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Decider;
use super::examinations::fix_for;
use crate::answer::{Fields, Verdict};
use crate::check::Exit;
use crate::event::Event;
use crate::fields::Type;
use crate::flow::{Asker, Element, Ended};
use crate::graph::ItemSpec;
use crate::ids::{Owner, StageKey};
use crate::qa::App;
use crate::task::{Draft, Phase};
use crate::workflow::{Action, outcome};
use crate::{fields, text};

fn fields<const N: usize>(pairs: [(&str, Value); N]) -> Fields {
    pairs.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

impl Decider<'_> {
    pub(super) fn end_stage(
        &mut self,
        key: &StageKey,
        outcome: &str,
        reason: String,
        output: Fields,
    ) {
        let ended = Ended { outcome: outcome.to_owned(), reason };
        self.emit(Event::StageEnded { key: key.clone(), ended, output });
    }

    /// Sets a stage going. An error is a value in the workflow that cannot be worked out.
    pub(super) fn begin_stage(&mut self, key: &StageKey) -> Result<(), String> {
        let owner = Owner::Stage(key.clone());
        let frame = self.run.visits[key].frame.clone();
        match self.run.stage(key).action.clone() {
            Action::Write(write) => {
                self.run.files_to_write(key)?;
                if let Some(subject) = &write.subject {
                    self.emit(Event::Retitled {
                        owner: owner.clone(),
                        subject: self.run.render(key, subject)?,
                    });
                }
                self.begin(&owner, Phase::Write);
            }
            Action::Record { .. } | Action::Inspect { .. } | Action::File(_) => {
                self.begin(&owner, Phase::Check)
            }
            Action::Choose { value, choices } => {
                let chosen = self.run.evaluate(key, &value)?;
                let outcome = choices
                    .iter()
                    .find(|choice| chosen == **choice)
                    .ok_or(format!("`{value}` is {chosen}, which is no choice"))?;
                self.end_stage(key, outcome, String::new(), Fields::new());
            }
            Action::Deploy { smoke, .. } => {
                drop((self.run.command_env(key)?, self.run.render(key, &smoke)?))
            }
            Action::Propose(_) => {}
            Action::Test { commands } => self.begin_test(key, &commands)?,
            Action::Qa { features, .. } => self.begin_qa(key, features.as_deref())?,
            Action::Accept { items, .. } => self.begin_accept(key, &items)?,
            Action::Review { .. } => {
                let base = self.run.frames[&frame].base.clone();
                let draft = Draft { base, ..Draft::at(&self.run.queue.tip, self.run.checks.len()) };
                self.emit(Event::Drafted { owner: owner.clone(), draft, footprint: None });
                self.enter(&owner, Phase::Review);
            }
            Action::Ask { question, choices, wait, .. } => {
                let text = self.run.render(key, &question)?.trim().to_owned();
                self.ask(Asker::Stage(key.clone()), text, &choices, wait);
                if !wait {
                    self.end_stage(key, outcome::ASKED, String::new(), Fields::new());
                }
            }
            Action::Run { .. } => drop(self.run.command_env(key)?),
            Action::Build(_) => self.plan_items(key)?,
            Action::Each { .. } => {
                let elements = self.elements(key)?;
                self.emit(Event::ElementsListed { key: key.clone(), elements });
                // A person can edit only what has reached their branch.
                if !self.run.watched().is_empty() {
                    self.deliver_soon();
                }
            }
        }
        Ok(())
    }

    fn elements(&self, key: &StageKey) -> Result<Vec<Element>, String> {
        let Action::Each { list, workflow, with, .. } = &self.run.stage(key).action else {
            return Ok(Vec::new());
        };

        let inner = &self.run.charter.workflows[workflow];
        let declared = &inner.inputs;
        let fit = |input: &str, value: &Value| {
            fields::conform(&declared[input].kind, value).map_err(|errors| {
                format!("the input `{input}` of `{workflow}`: {}", errors.join("; "))
            })
        };
        let mut shared = Fields::new();
        for (input, expression) in with {
            shared.insert(input.clone(), fit(input, &self.run.evaluate(key, expression)?)?);
        }
        let specs = self.items_in(key, list)?;
        let element = |spec: ItemSpec| {
            let mut inputs = shared.clone();
            if let Some(input) = declared.get("element") {
                let value = if input.kind == Type::Text {
                    json!(spec.title)
                } else {
                    json!(ItemSpec { depends_on: Vec::new(), ..spec.clone() })
                };
                inputs.insert("element".into(), fit("element", &value)?);
            }
            Ok(Element { spec, inputs: inner.with_defaults(inputs) })
        };
        specs.into_iter().filter(|spec| !spec.done).map(element).collect()
    }

    /// Looks at a stage that has begun and not ended. Returns whether anything happened.
    pub(super) fn poll_stage(&mut self, key: &StageKey) -> bool {
        let task = &self.run.visits[key].task;
        match (&self.run.stage(key).action, task.phase) {
            (action, Phase::Parked) => {
                let outcome = if action.outcomes().contains(&outcome::REFUSED) {
                    outcome::REFUSED
                } else {
                    outcome::FAIL
                };
                let failure = task.failures.last();
                let mut reason =
                    failure.map(|failure| failure.headline.clone()).unwrap_or_default();
                // No agent has seen why the engine's own files could not land.
                if let Some(failure) =
                    failure.filter(|it| it.phase == Phase::Queued && !it.evidence.is_empty())
                {
                    reason += &format!("\n{}", text::trim_middle(&failure.evidence, 1500));
                }
                self.end_stage(key, outcome, reason, Fields::new());
            }
            (Action::Write(write), Phase::Landed | Phase::Finished) => {
                let answer = task.answer.clone();
                let described = write.answer.iter().find(|(_, kind)| *kind == Type::App);
                if let Some(app) =
                    described.and_then(|(name, _)| App::deserialize(&answer[name]).ok())
                {
                    self.emit(Event::AppDescribed { app: Box::new(app) });
                }
                self.end_stage(key, outcome::DONE, String::new(), answer);
            }
            (Action::Review { .. }, Phase::Finished) => self.end_review(key),
            (_, Phase::Landed | Phase::Finished) => self.end_as_concluded(key),
            (Action::Ask { choices, label, .. }, _) => {
                let Some((_, Some(answer))) =
                    self.run.question_from(&Asker::Stage(key.clone())).cloned()
                else {
                    if label.is_some() {
                        self.consult(key);
                    }
                    return false;
                };
                let output = fields([("answer", json!(answer.text)), ("note", json!(answer.note))]);
                match choices.is_empty() {
                    true => self.end_stage(key, outcome::ANSWERED, answer.text, output),
                    false => self.end_stage(key, &answer.text, answer.note, output),
                }
            }
            (Action::Deploy { .. }, _) => return self.poll_deploy(key),
            (Action::Propose(_), Phase::Waiting) => {
                if !self.is_delivered("nothing is pushed") {
                    return false;
                }
                self.begin(&Owner::Stage(key.clone()), Phase::Check);
            }
            (Action::Build(_), _) => return self.poll_build(key),
            (Action::Each { workflow, jobs, .. }, _) => {
                return self.poll_each(key, workflow.clone(), *jobs);
            }
            _ => return false,
        }
        true
    }

    fn end_review(&mut self, key: &StageKey) {
        let task = &self.run.visits[key].task;
        let against = || task.reviews.values().map(|review| &review.verdict).filter(|it| !it.pass);
        let findings = against().map(Verdict::objections).collect::<Vec<_>>().join("\n");
        let fixes = against().flat_map(Verdict::must_fix).map(|finding| fix_for(&finding));
        let verdicts = task
            .reviews
            .iter()
            .map(|(name, review)| (name.replace('-', "_"), json!(review.verdict)));
        let output = fields([
            ("findings", json!(findings)),
            ("verdicts", Value::Object(verdicts.collect())),
            ("items", self.as_items(fixes.collect())),
            ("commit", json!(task.draft().work)),
        ]);
        let outcome = if findings.is_empty() { outcome::PASS } else { outcome::FAIL };
        self.end_stage(key, outcome, findings, output);
    }

    fn poll_each(&mut self, key: &StageKey, workflow: String, jobs: usize) -> bool {
        let elements = &self.run.visits[key].elements;
        let frame_of = |id: &str| self.run.frames.get(&key.frame(id));
        let went_well = |id: &str| frame_of(id).is_some_and(|frame| frame.ended == Some(Ok(())));
        let running = elements
            .iter()
            .filter_map(|e| frame_of(&e.spec.id))
            .filter(|f| f.ended.is_none())
            .count();
        let is_met =
            |id: &String| went_well(id) || elements.iter().all(|other| other.spec.id != *id);
        let is_ready =
            |e: &&Element| frame_of(&e.spec.id).is_none() && e.spec.depends_on.iter().all(is_met);
        if running >= jobs || self.may_be_outdated() {
            return false;
        }
        if let Some(Element { spec, inputs }) = elements.iter().find(is_ready).cloned() {
            self.emit(Event::FrameStarted {
                frame: key.frame(&spec.id),
                workflow,
                inputs,
                parent: Some(key.clone()),
            });
            return true;
        }
        if running > 0 {
            return false;
        }
        let (finished, unfinished): (Vec<&str>, Vec<&str>) =
            elements.iter().map(|element| element.spec.id.as_str()).partition(|id| went_well(id));
        let output = fields([("finished", json!(finished)), ("unfinished", json!(unfinished))]);
        let why = |id: &&str| match frame_of(id).and_then(|frame| frame.ended.clone()) {
            Some(Err(reason)) => format!("{id} ({reason})"),
            _ => (*id).to_owned(),
        };
        match text::some_of(unfinished.iter().map(why), 5) {
            none if none.is_empty() => self.end_stage(key, outcome::DONE, none, output),
            some => {
                self.end_stage(key, outcome::INCOMPLETE, format!("not finished: {some}"), output)
            }
        }
        true
    }

    /// The `run` stages whose commands have not ended.
    pub(super) fn commands_due(&self) -> Vec<StageKey> {
        let current = self.run.frames.values().filter(|frame| frame.ended.is_none());
        let is_due = |key: &StageKey| {
            self.run.visits[key].ended.is_none()
                && matches!(self.run.stage(key).action, Action::Run { .. })
        };
        current.filter_map(|frame| frame.at.clone()).filter(is_due).collect()
    }

    pub(super) fn command_ran(&mut self, key: &StageKey, exit: Exit, output: String) {
        let code = if let Exit::Code(code) = exit { json!(code) } else { Value::Null };
        let fields = fields([("exit_code", code), ("output", json!(output))]);
        match exit.is_success() {
            true => self.end_stage(key, outcome::PASS, String::new(), fields),
            false => {
                self.end_stage(key, outcome::FAIL, format!("the command {exit}\n{output}"), fields)
            }
        }
    }
}
