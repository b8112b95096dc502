//! A run as `status --json` and `report --json` print it. `docs/guide.md` describes the fields.

use autoland_model::agent::Spend;
use autoland_model::flow::Question;
use autoland_model::ids::Owner;
use autoland_model::run::Run;
use autoland_model::task::{Item, Phase, Task};
use serde_json::{Value, json};

use super::summary;

fn spend(spend: &Spend) -> Value {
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

fn item(run: &Run, item: &Item) -> Value {
    let is_parked = item.task.phase == Phase::Parked;
    json!({
        "id": item.spec.id,
        "title": item.spec.title,
        "state": item.task.phase.label(),
        "depends_on": item.spec.depends_on,
        "tries_spent": item.task.tries_spent,
        "commit": item.task.landed,
        "reason": summary::reason(run, item),
        "ref": is_parked.then(|| run.work_ref(&Owner::Item(item.spec.id.clone()))),
    })
}

fn evidence(task: &Task) -> Value {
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
        "usage": spend(&task.spend),
    })
}

/// `with_evidence` adds what the report has to each item.
pub(crate) fn run(run: &Run, engine: Option<u32>, with_evidence: bool) -> Value {
    let describe = |one: &Item| {
        let mut value = item(run, one);
        if with_evidence {
            value["evidence"] = evidence(&one.task);
        }
        value
    };
    json!({
        "run": run.charter.id,
        "workflow": run.charter.workflow,
        "goal": run.charter.goal,
        "work_file": run.charter.work_file,
        "branch": run.charter.branch,
        "state": summary::state(run, engine.is_some()),
        "pid": engine,
        "delivered": !run.queue.undelivered,
        "seconds": run.elapsed as f64 / 1000.0,
        "usage": spend(&run.spend),
        "quotas": run.quotas,
        "items": run.board.items().iter().map(describe).collect::<Vec<_>>(),
        "questions": run.inbox().map(question).collect::<Vec<_>>(),
        "flaky": run.flaky,
    })
}
