//! What a workflow's conditions and templates can read.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::Run;
use crate::board::Item;
use crate::flow::Frame;
use crate::guard::matcher;
use crate::ids::{FrameKey, Owner, StageKey};
use crate::template;
use crate::text::timestamp;
use crate::workflow::{Action, JOURNAL, Names, outcome};

impl Run {
    /// What the condition or template `source` can read in `frame`.
    pub fn scope(&self, frame: &FrameKey, source: &str) -> Value {
        let Frame { inputs, outputs, .. } = &self.frames[frame];
        let values = |name: &str| if name == "inputs" { Some(inputs) } else { outputs.get(name) };
        let mut scope = Names::of(self.workflow(frame)).scope(values);
        // These grow with the run, so they are gathered only for whoever may want them.
        if source.contains(JOURNAL) {
            scope[JOURNAL] = self.facts(frame);
        }
        scope
    }

    /// The value of `expression` at the stage `key`.
    pub fn evaluate(&self, key: &StageKey, expression: &str) -> Result<Value, String> {
        template::evaluate(expression, &self.scope(&self.visits[key].frame, expression))
    }

    /// `source`, filled in at the stage `key`.
    pub fn render(&self, key: &StageKey, source: &str) -> Result<String, String> {
        template::render(source, &self.scope(&self.visits[key].frame, source))
    }

    /// Whether `condition` holds in `frame`. No condition always does.
    pub(crate) fn holds(&self, frame: &FrameKey, condition: Option<&str>) -> Result<bool, String> {
        condition.map_or(Ok(true), |when| template::holds(when, &self.scope(frame, when)))
    }

    /// The globs of the files that the `write` stage `key` is to write.
    pub fn files_to_write(&self, key: &StageKey) -> Result<Vec<String>, String> {
        let Action::Write(write) = &self.stage(key).action else { return Ok(Vec::new()) };
        write.files.iter().map(|file| self.render(key, file)).collect()
    }

    /// The globs that the run's workflows keep `owner` from changing.
    pub fn frozen_for(&self, owner: &Owner) -> Vec<String> {
        match owner {
            Owner::Item(_) => self.frozen_at(self.visit_of(owner)),
            Owner::Stage(_) => Vec::new(),
        }
    }

    fn frozen_at(&self, key: &StageKey) -> Vec<String> {
        let globs = self.charter.workflows.values().flat_map(|workflow| &workflow.frozen);
        globs.map(|glob| self.render(key, glob).unwrap_or_else(|_| glob.clone())).collect()
    }

    /// The files that `record` stages have landed, and that no item can have changed, as seen from `key`.
    pub fn records_at(&self, key: &StageKey) -> BTreeSet<String> {
        let globs = self.frozen_at(key);
        let frozen: Vec<_> = globs.iter().map(|glob| matcher(glob)).collect();
        let visits = self
            .visits
            .iter()
            .filter(|(key, _)| matches!(self.stage(key).action, Action::Record { .. }));
        let files = visits.flat_map(|(_, visit)| &visit.task.footprint.files);
        files.filter(|file| frozen.iter().any(|is| is(file))).cloned().collect()
    }

    /// The variables for the commands of the `run` or `deploy` stage `key`.
    pub fn command_env(&self, key: &StageKey) -> Result<Vec<(String, String)>, String> {
        let (Action::Run { env, .. } | Action::Deploy { env, .. }) = &self.stage(key).action else {
            return Ok(Vec::new());
        };
        env.iter().map(|(name, value)| Ok((name.clone(), self.render(key, value)?))).collect()
    }

    /// What the journal knows, as seen from `here`.
    fn facts(&self, here: &FrameKey) -> Value {
        let mut visits: Vec<_> =
            self.visits.values().filter(|visit| visit.frame == *here).collect();
        visits.sort_by_key(|visit| visit.number);
        let stages = visits.iter().filter_map(|visit| {
            let ended = visit.ended.as_ref()?;
            let output = visit.conclusion.as_ref().map(|conclusion| &conclusion.output);
            Some(json!({ "name": visit.stage, "outcome": ended.outcome, "reason": ended.reason, "output": output, "calls": visit.task.spend.calls, "seconds": (visit.ended_at - visit.started_at + 500) / 1000 }))
        });
        let elements = self.visits.iter().filter(|(_, visit)| visit.frame == *here).flat_map(
            |(key, visit)| {
                visit.elements.iter().filter_map(move |element| {
                    let frame = key.frame(&element.spec.id);
                    let is_finished = self.frames.get(&frame)?.ended == Some(Ok(()));
                    let mut facts = self.scope(&frame, "");
                    facts[JOURNAL] = self.facts(&frame);
                    Some(json!({ "id": element.spec.id, "finished": is_finished, "scope": facts }))
                })
            },
        );
        let open: Vec<usize> = self.inbox().map(|question| question.id).collect();
        let questions =
            self.questions.iter().filter(|(it, answer)| answer.is_some() || open.contains(&it.id));
        let questions = questions.map(|(question, answer)| {
            let (answer, note) = answer.as_ref().map(|it| (&it.text, &it.note)).unzip();
            json!({ "id": question.id, "from": question.asker.name(), "text": question.text, "answer": answer, "note": note })
        });
        let is_here = |item: &&Item| self.visits[&item.stage].frame.0.starts_with(&here.0);
        let hidden = self.hidden_tests();
        let about = |item: &Item| {
            let mut about = self.about(item);
            about["hidden_tests"] = json!(hidden.get(item.spec.id.as_str()));
            about
        };
        let app = self.app().map(|app| json!({ "kind": app.kind, "build": app.build, "start": app.start, "instructions": app.instructions(), "address": app.address("") }));
        json!({
            "run": self.charter.id, "branch": self.charter.branch, "trunk": self.charter.station.as_ref().map(|it| &it.trunk),
            "goal": self.charter.goal,
            "issue": self.charter.issue,
            "work_file": self.charter.work_file,
            "commits_work_file": self.session.as_ref().is_some_and(|it| it.commits_work_file),
            "app": app,
            "items": self.board.items().iter().filter(is_here).map(about).collect::<Vec<_>>(),
            "stages": stages.collect::<Vec<_>>(),
            "elements": elements.collect::<Vec<_>>(),
            "questions": questions.collect::<Vec<_>>(),
            "started_at": timestamp(self.frames[here].started_at),
            "now": timestamp(self.updated_at),
            "seconds": self.updated_at / 1000,
            "parts": self.session.as_ref().map(|it| self.workflow(here).players(&it.settings)),
            "notes": self.notes(),
            "deploys": self.session.as_ref().and_then(|it| it.settings.deploy.as_ref().map(|deploy| json!({
                "run": deploy.run, "rollback": deploy.rollback, "health": deploy.health, "triggers": deploy.triggers,
                "url": it.settings.smoke.url, "smoke_credentials": it.settings.smoke.credentials,
            }))),
            "minutes": (self.elapsed + 30_000) / 60_000,
            "calls": self.spend.calls,
            "cost": (self.spend.unpriced_calls == 0).then_some(self.spend.known_usd),
            "has_blind_budget": self.has_blind_budget(),
        })
    }

    /// Each item that an `accept` stage has taken on, and whether its tests have `passed` or are `open`.
    fn hidden_tests(&self) -> BTreeMap<&str, &str> {
        let mut states = BTreeMap::new();
        for (key, visit) in &self.visits {
            let Action::Accept { .. } = self.stage(key).action else { continue };
            let has_passed = visit.ended.as_ref().is_some_and(|it| it.outcome == outcome::PASS);
            let features = visit.briefing.get("features").and_then(Value::as_array);
            for id in features.into_iter().flatten().filter_map(|it| it["id"].as_str()) {
                let state = states.entry(id).or_insert("open");
                if has_passed {
                    *state = "passed";
                }
            }
        }
        states
    }

    /// An item as `journal.items` has it.
    pub fn about(&self, Item { spec, stage, task }: &Item) -> Value {
        let mut item = spec.in_full();
        item["stage"] = json!(self.visits[stage].stage);
        item["state"] = json!(task.phase.label());
        item["is_added"] = json!(self.added.contains(&spec.id));
        item["commit"] = json!(task.landed.as_ref().map(|commit| commit.short()));
        item["summary"] = json!(task.summary);
        item["reviews"] = task
            .reviews
            .iter()
            .map(|(name, it)| (name.replace('-', "_"), json!(it.verdict)))
            .collect();
        item["marks"] = json!(task.marks());
        let submission = self.submissions.get(&spec.id);
        item["issue"] = json!(submission.and_then(|it| it.berth.issue).or(spec.issue));
        item["pull"] = json!(submission.and_then(|it| it.berth.pull.as_ref()));
        let timeline = submission.iter().flat_map(|it| &it.timeline);
        item["timeline"] =
            timeline.map(|(at, line)| format!("{} {line}", timestamp(*at))).collect();
        item["calls"] = json!(task.spend.calls);
        item["tries"] = json!(task.tries_spent);
        item["tests"] = json!(task.full_proof().map_or(0, |proof| proof.passed.own.len()));
        item["failure"] = json!(task.failures.last().filter(|_| task.landed.is_none()));
        item["change"] =
            json!(task.draft.as_ref().map(|it| format!("{} {}", it.base.short(), it.work.short())));
        item
    }
}
