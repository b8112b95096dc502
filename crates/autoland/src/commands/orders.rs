//! `stop`, `answer` and `retry`: orders that go to a run through its journal.

use anyhow::Result;
use autoland_engine::runs::StoredRun;
use autoland_engine::{Machine, Refusal};
use autoland_model::event::Order;
use autoland_model::flow::Asker;
use autoland_model::settings::Flags;
use autoland_model::task::Phase;
use autoland_model::text::count;
use serde_json::json;

use super::drive;
use crate::cli::{AnswerArgs, RetryArgs, WhichRun};
use crate::exit::Exit;
use crate::ui::Ui;

/// With no run named, it stops every engine in the repository.
pub(super) fn stop(ui: &Ui, machine: &Machine, which: &WhichRun) -> Result<Exit> {
    let names =
        which.run.clone().map_or_else(|| StoredRun::running(machine), |name| Ok(vec![name]))?;
    let mut stopped = Vec::new();
    for name in names {
        let stored = StoredRun::open(machine, Some(&name))?;
        if stored.engine().is_some() && stored.order(&Order::Stop)?.is_some() {
            stored.wait()?;
            ui.say(&format!("Stopped {name}. `autoland resume` carries on."));
            stopped.push(name);
        }
    }
    if stopped.is_empty() {
        ui.say("Nothing is running.");
    }
    ui.json(&json!({ "stopped": stopped }));
    Ok(Exit::Done)
}

pub(super) fn answer(ui: &Ui, machine: &Machine, args: AnswerArgs) -> Result<Exit> {
    let stored = StoredRun::open(machine, args.which.run.as_deref())?;
    let run = stored.state()?;
    let by_number = run.inbox().find(|question| question.id.to_string() == args.question);
    let named = run.inbox().filter(|question| question.asker.name() == args.question);
    let Some(question) = by_number.or(named.min_by_key(|question| !question.blocking)) else {
        return Err(Refusal::error(
            format!("no question `{}` is open", args.question),
            "`autoland inbox` lists them",
        ));
    };
    let typed = args.answer.join(" ");
    let answer = question
        .accept(&typed, &args.note.unwrap_or_default())
        .map_err(|hint| Refusal::error(format!("`{typed}` does not answer it"), hint))?;
    let is_about_pictures = matches!(question.asker, Asker::Pictures(..));
    let engine = stored.order(&Order::Answer { question: question.id, answer })?;
    ui.json(&json!({ "answered": question.id, "running": engine.is_some() }));
    ui.say(match engine {
        None if question.blocking => "Answered. `autoland resume` carries on.",
        None if is_about_pictures => {
            "Answered. `autoland resume` commits that, with any others that you answer first."
        }
        _ => "Answered.",
    });
    Ok(Exit::Done)
}

pub(super) fn retry(
    ui: &Ui,
    machine: Machine,
    RetryArgs { mut items, hint, which }: RetryArgs,
) -> Result<Exit> {
    let stored = StoredRun::open(&machine, which.run.as_deref())?;
    let run = stored.state()?;
    if items.is_empty() {
        let parked = run.board.items().iter().filter(|item| item.task.phase == Phase::Parked);
        items = parked.map(|item| item.spec.id.clone()).collect();
    }
    let refusal = items.iter().find_map(|id| run.cannot_retry(id));
    if let Some(message) = refusal.or(items.is_empty().then(|| "no item is parked".to_owned())) {
        return Err(Refusal::error(message, "`autoland status` lists the items"));
    }
    let mut engine = None;
    for item in items.iter().cloned() {
        engine = stored.order(&Order::Retry { item, hint: hint.clone().unwrap_or_default() })?;
    }
    if engine.is_none() {
        return drive::resume(ui, machine, Some(&run.charter.id), Flags::default());
    }
    ui.json(&json!({ "retried": items }));
    ui.say(&format!("The running engine takes up {} again.", count(items.len(), "item")));
    Ok(Exit::Done)
}
