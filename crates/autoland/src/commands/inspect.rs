//! `status`, `inbox` and `report`.

use anyhow::Result;
use autoland_engine::Machine;
use autoland_engine::runs::StoredRun;
use autoland_model::text::one_line;
use console::style;
use serde_json::json;

use crate::cli::WhichRun;
use crate::exit::Exit;
use crate::ui::Ui;
use crate::view::{self, summary};

pub(super) fn status(ui: &Ui, machine: &Machine, which: &WhichRun) -> Result<Exit> {
    let stored = StoredRun::open(machine, which.run.as_deref())?;
    let (engine, run) = (stored.engine(), stored.state()?);
    if ui.is_json() {
        ui.json(&view::json::run(&run, engine, false));
        return Ok(Exit::Done);
    }
    let charter = &run.charter;
    let subject = charter.goal.as_ref().or(charter.work_file.as_ref()).map_or("", String::as_str);
    let heading = one_line(&format!("{} {subject}", charter.workflow), 80);
    let state = format!("run {}, {}", charter.id, summary::state(&run, engine.is_some()));
    ui.say(&format!(
        "{}  {}\n\n{}",
        style(heading).bold(),
        style(state).dim(),
        summary::text(&run, engine)
    ));
    let others: Vec<String> =
        StoredRun::names(machine)?.into_iter().filter(|id| *id != charter.id).collect();
    if !others.is_empty() {
        ui.say(&format!("\nOther runs, for `--run`: {}", autoland_model::text::some_of(others, 5)));
    }
    Ok(Exit::Done)
}

pub(super) fn inbox(ui: &Ui, machine: &Machine, which: &WhichRun) -> Result<Exit> {
    let run = StoredRun::open(machine, which.run.as_deref())?.state()?;
    ui.json(&json!({ "run": run.charter.id, "questions": run.inbox().map(view::json::question).collect::<Vec<_>>() }));
    let show = |question| {
        format!(
            "{}\n\n  {}",
            summary::question(question),
            style(summary::answer_command(question)).cyan()
        )
    };
    match run.inbox().map(show).collect::<Vec<_>>() {
        none if none.is_empty() => ui.say("No question waits for you."),
        questions => ui.say(&questions.join("\n\n")),
    };
    Ok(Exit::Done)
}

pub(super) fn report(ui: &Ui, machine: &Machine, which: &WhichRun) -> Result<Exit> {
    let stored = StoredRun::open(machine, which.run.as_deref())?;
    let (engine, run) = (stored.engine(), stored.state()?);
    match ui.is_json() {
        true => ui.json(&view::json::run(&run, engine, true)),
        false => ui.say(&view::report::text(&run, engine.is_some())),
    };
    Ok(Exit::Done)
}
