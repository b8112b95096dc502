//! A run as `status --json` and `report --json` print it. `docs/guide.md` describes the fields.

use std::collections::{BTreeMap, BTreeSet};

use autoland_model::agent::{Quota, Spend};
use autoland_model::board::Item;
use autoland_model::flow::Question;
use autoland_model::ids::Oid;
use autoland_model::run::Run;
use autoland_model::status::{Row, Status};
use autoland_model::timesheet::Timesheet;
use serde::Serialize;
use serde_json::{Value, json};

use super::summary::{self, Unlanded};
use super::time;

pub(super) fn spend(spend: &Spend) -> Value {
    json!({
        "agent_calls": spend.calls,
        "interrupted_calls": spend.interrupted_calls,
        "cost_usd": (spend.unpriced_calls == 0 && (spend.calls > 0 || spend.interrupted_calls == 0)).then_some(spend.known_usd),
        "known_cost_usd": (spend.unpriced_calls < spend.calls).then_some(spend.known_usd),
        "input_tokens": (spend.input_tokens > 0).then_some(spend.input_tokens),
        "output_tokens": (spend.output_tokens > 0).then_some(spend.output_tokens),
    })
}

pub(crate) fn question(question: &Question) -> Value {
    let Question { id, asker, text, choices, blocking } = question;
    json!({ "id": id, "from": asker.name(), "question": text, "choices": choices, "blocking": blocking })
}

#[derive(Serialize)]
struct ItemJson<'a> {
    id: &'a str,
    title: &'a str,
    state: &'static str,
    depends_on: &'a [String],
    tries_spent: u32,
    commit: Option<&'a Oid>,
    reason: Option<String>,
    r#ref: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pull_request: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    worker: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<Box<Value>>,
}

/// A run of 20,000 items is printed straight from this, with no tree of values in between.
#[derive(Serialize)]
pub(crate) struct RunJson<'a> {
    run: &'a str,
    workflow: &'a str,
    goal: Option<&'a str>,
    work_file: Option<&'a str>,
    branch: &'a str,
    state: &'static str,
    pid: Option<u32>,
    delivered: bool,
    seconds: f64,
    usage: Value,
    quotas: &'a BTreeMap<String, Quota>,
    items: Vec<ItemJson<'a>>,
    questions: Vec<Value>,
    flaky: &'a BTreeSet<String>,
    notes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    app: Option<Value>,
    /// What only a report or the end of a run has.
    #[serde(flatten)]
    pub(crate) more: serde_json::Map<String, Value>,
}

fn evidence(item @ Item { task, .. }: &Item, sheet: &Timesheet) -> Value {
    let own =
        task.full_proof().into_iter().flat_map(|proof| &proof.passed.own).map(ToString::to_string);
    let reviews = task.reviews.iter().map(|(reviewer, review)| {
        let verdict = if review.verdict.pass { "pass" } else { "fail" };
        json!({ "reviewer": reviewer, "verdict": verdict, "summary": review.verdict.summary, "findings": review.verdict.findings })
    });
    json!({
        "summary": task.summary,
        "red_then_green": own.collect::<Vec<_>>(),
        "marks": task.marks(),
        "reviews": reviews.collect::<Vec<_>>(),
        "failures": task.failures,
        "workers": task.workers,
        "usage": spend(&task.spend),
        "seconds": time::json_of(sheet.of([item])),
    })
}

pub(crate) fn status<'a>(Status { run, items }: &'a Status, engine: Option<u32>) -> RunJson<'a> {
    let unlanded = Unlanded::among(items);
    let describe = |item: &'a Row| ItemJson {
        id: &item.id,
        title: &item.title,
        state: item.phase().label(),
        depends_on: &item.depends_on,
        tries_spent: item.progress.as_ref().map_or(0, |progress| progress.tries_spent),
        commit: item.progress.as_ref().and_then(|progress| progress.commit.as_ref()),
        reason: unlanded.reason(item),
        r#ref: item.parked().map(|parked| &*parked.work_ref),
        pull_request: item.progress.as_ref().and_then(|progress| progress.pull.as_deref()),
        worker: item.progress.as_ref().and_then(|progress| progress.worker.as_deref()),
        evidence: None,
    };
    RunJson {
        run: &run.id,
        workflow: &run.workflow,
        goal: run.goal.as_deref(),
        work_file: run.work_file.as_deref(),
        branch: &run.branch,
        state: summary::state(run, engine.is_some()),
        pid: engine,
        delivered: run.undelivered.is_none(),
        seconds: run.elapsed as f64 / 1000.0,
        usage: spend(&run.spend),
        quotas: &run.quotas,
        items: items.iter().map(describe).collect(),
        questions: run.inbox.iter().map(question).collect(),
        flaky: &run.flaky,notes: &run.notes,app: run.app.as_ref().map(|app| json!({ "kind": app.kind, "start": app.instructions(), "address": app.address("") })),
        more: serde_json::Map::new(),
    }
}

impl RunJson<'_> {
    /// Adds what the report has, from the `run` whose status this is.
    pub(crate) fn with_evidence(mut self, run: &Run, sheet: &Timesheet) -> Self {
        for (described, item) in self.items.iter_mut().zip(run.board.items()) {
            described.evidence = Some(Box::new(evidence(item, sheet)));
        }
        self.more.insert("time".into(), time::json(run, sheet));
        let rates = super::report::rates(run).map(|(stage, [visible, hidden])| json!({ "stage": stage, "visible": visible, "hidden": hidden }));
        self.more.insert("acceptance".into(), rates.collect());
        self
    }
}
