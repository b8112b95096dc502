//! `status`, `inbox`, `report` and `ui`.

use anyhow::Result;
use autoland_engine::runs::StoredRun;
use autoland_engine::{Machine, Refusal};
use autoland_model::status::Status;
use autoland_model::text::one_line;
use console::style;
use serde_json::json;

use crate::cli::WhichRun;
use crate::exit::Exit;
use crate::ui::Ui;
use crate::view::{self, summary};

pub(super) fn status(ui: &Ui, machine: &Machine, which: &WhichRun) -> Result<Exit> {
    let stored = StoredRun::open(machine, which.run.as_deref())?;
    let (engine, status) = (stored.engine(), stored.status()?);
    if ui.is_json() {
        ui.json(&view::json::status(&status, engine));
        return Ok(Exit::Done);
    }
    let run = &status.run;
    let subject = run.goal.as_ref().or(run.work_file.as_ref()).map_or("", String::as_str);
    let heading = one_line(&format!("{} {subject}", run.workflow), 80);
    let state = format!("run {}, {}", run.id, summary::state(run, engine.is_some()));
    ui.tell(&format!(
        "{}  {}\n\n{}",
        style(heading).bold(),
        style(state).dim(),
        summary::text(&status, engine, &stored.flag()?)
    ));
    let others: Vec<String> =
        StoredRun::names(machine)?.into_iter().filter(|id| *id != run.id).collect();
    if !others.is_empty() {
        ui.say(&format!("\nOther runs, for `--run`: {}", autoland_model::text::some_of(others, 5)));
    }
    Ok(Exit::Done)
}

pub(super) fn inbox(ui: &Ui, machine: &Machine, which: &WhichRun) -> Result<Exit> {
    let stored = StoredRun::open(machine, which.run.as_deref())?;
    let (run, flag) = (stored.status()?.run, stored.flag()?);
    ui.json(&json!({ "run": run.id, "questions": run.inbox.iter().map(view::json::question).collect::<Vec<_>>() }));
    let show = |question| {
        format!(
            "{}\n\n  {}",
            summary::question(question),
            style(summary::answer_command(question) + &flag).cyan()
        )
    };
    match run.inbox.iter().map(show).collect::<Vec<_>>() {
        none if none.is_empty() => ui.say("No question waits for you."),
        questions => ui.tell(&questions.join("\n\n")),
    };
    Ok(Exit::Done)
}

pub(super) fn report(ui: &Ui, machine: &Machine, which: &WhichRun) -> Result<Exit> {
    let stored = StoredRun::open(machine, which.run.as_deref())?;
    let (engine, (run, sheet)) = (stored.engine(), stored.timesheet()?);
    match ui.is_json() {
        true => ui.json(&view::json::status(&Status::of(&run), engine).with_evidence(&run, &sheet)),
        false => ui.say(&view::report::text(&run, &sheet, engine.is_some())),
    };
    Ok(Exit::Done)
}

pub(super) fn html(
    ui: &Ui,
    machine: &Machine,
    which: &WhichRun,
    file: &std::path::Path,
) -> Result<Exit> {
    let (stored, path) = (StoredRun::open(machine, which.run.as_deref())?, machine.cwd.join(file));
    if path.is_file() && !autoland_web::is_report(&fs_err::read(&path)?) {
        return Err(Refusal::error(
            format!("{} exists, and is no report", file.display()),
            "name another file",
        ));
    }
    fs_err::write(&path, crate::dashboard::report(stored)?)
        .map_err(|error| Refusal::error(error.to_string(), ""))?;
    ui.json(&json!({ "file": path.to_string_lossy() }));
    ui.say(&format!("Wrote {}", one_line(&file.to_string_lossy(), 400)));
    Ok(Exit::Done)
}

pub(super) fn serve(ui: &Ui, machine: Machine, port: Option<u16>) -> Result<Exit> {
    let refusal = |error| {
        Refusal::error(format!("cannot listen: {error}"), "leave `--port` out, to get a free one")
    };
    let server = autoland_web::Server::bind(port.unwrap_or(0)).map_err(refusal)?;
    ui.json(&json!({ "address": server.address() }));
    ui.say(&format!("The dashboard is at {}\nWhoever has that address can steer your runs. Ctrl-C closes it, and ends no run.", server.address()));
    server.serve(crate::dashboard::Dashboard::new(machine))?;
    Ok(Exit::Done)
}
