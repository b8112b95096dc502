//! `init`, `workflows` and `clean`.

use std::io::Write;

use anyhow::Result;
use autoland_engine::{CONFIG_FILE, Machine, Project, Refusal};
use autoland_model::problem::suggestion;
use autoland_model::text::{count, one_line, printable, some_of};
use console::style;
use indicatif::DecimalBytes;
use serde_json::json;

use crate::cli::Cli;
use crate::exit::Exit;
use crate::ui::Ui;
use crate::view::{column, padded};
use clap::CommandFactory;

const STARTER: &str = include_str!("starter.toml");

pub(super) fn init(ui: &Ui, project: &Project) -> Result<Exit> {
    let path = project.root.join(CONFIG_FILE);
    let is_new = !path.exists();
    let (agent, checks) = project.detected()?;
    let checks =
        match some_of(checks.iter().map(|check| format!("`{}`", one_line(&check.by_hand, 100))), 6)
        {
            none if none.is_empty() => "none yet".to_owned(),
            checks => checks,
        };
    if is_new {
        let text = STARTER.replace("{agent}", &agent.name).replace("{checks}", &checks);
        fs_err::File::create_new(&path)?.write_all(text.as_bytes())?;
    }
    ui.json(&json!({ "file": path.to_string_lossy(), "written": is_new }));
    let done = if is_new { "Wrote" } else { "Left as it is:" };
    ui.say(&format!(
        "{done} {CONFIG_FILE}\n  agent   {}\n  checks  {checks}\n\n`autoland doctor` tries them.",
        one_line(&agent.name, 80)
    ));
    Ok(Exit::Done)
}

pub(super) fn workflows(
    ui: &Ui,
    project: &Project,
    name: Option<String>,
    prompt: Option<String>,
) -> Result<Exit> {
    let library = &project.library;
    let wanted = name
        .map(|name| ("workflow", &library.workflows, name))
        .or(prompt.map(|name| ("prompt", &library.prompts, name)));
    if let Some((kind, sources, name)) = wanted {
        let unknown = || {
            Refusal::error(
                format!("there is no {kind} `{name}`"),
                suggestion(&name, sources.keys()).unwrap_or_default(),
            )
        };
        let source = sources.get(&name).ok_or_else(unknown)?;
        ui.json(&json!({ "name": name, "file": source.path, "text": source.text }));
        ui.say(printable(&source.text).trim_end());
        return Ok(Exit::Done);
    }
    let width = column(library.workflows.keys().map(String::as_str));
    let (mut rows, mut listed) = (Vec::new(), Vec::new());
    for (name, source) in &library.workflows {
        if source.path.is_some()
            && !["backlog", "build", "change", "evolve", "project", "story", "watch"]
                .contains(&name.as_str())
            && Cli::command().find_subcommand(name).is_some()
        {
            return Err(Refusal::error(
                format!("the workflow `{name}` has the name of a command"),
                "rename its file",
            ));
        }
        let workflow = &library.load(name)?[name];
        let origin = one_line(source.path.as_deref().unwrap_or("built in"), 200);
        let (title, description) =
            (padded(&one_line(name, 80), width), one_line(&workflow.description, 100));
        rows.push(format!(
            "{}  {description}  {}",
            style(title).bold(),
            style(format!("({origin})")).dim()
        ));
        let stages: Vec<_> = workflow.stages.iter().map(|stage| &stage.name).collect();
        listed.push(json!({ "name": name, "description": workflow.description, "file": source.path, "stages": stages }));
    }
    ui.json(&json!({ "workflows": listed }));
    ui.say(&rows.join("\n"));
    Ok(Exit::Done)
}

pub(super) fn clean(ui: &Ui, machine: &Machine, discard: Option<&str>) -> Result<Exit> {
    let cleaned = autoland_engine::clean::clean(machine, discard)?;
    ui.json(&cleaned);
    ui.say(&match (cleaned.freed_bytes, cleaned.branches.len()) {
        (0, 0) => "Nothing to clean.".to_owned(),
        (bytes, 0) => format!("Freed {}.", DecimalBytes(bytes)),
        (bytes, runs) => format!(
            "Freed {}, and deleted the branch of {}.",
            DecimalBytes(bytes),
            count(runs, "finished run")
        ),
    });
    for reason in &cleaned.unreached {
        ui.say(&format!("Refs under refs/autoland/steps may be left on the remote, for {reason}"));
    }
    for kept in &cleaned.kept {
        ui.say(&match kept.running {
            true => format!("Kept {}, which is running.", kept.run),
            false => format!(
                "Kept the unfinished work of {0}. `autoland clean --discard {0}` gives it up.",
                kept.run
            ),
        });
    }
    Ok(Exit::Done)
}
