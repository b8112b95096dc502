//! The project's workflows as commands: `workflows`, and the help of each.

use anyhow::Result;
use autoland_engine::{Library, Project, Refusal};
use autoland_model::problem::{nearest, suggestion};
use autoland_model::text::{one_line, printable};
use clap::CommandFactory;
use console::style;
use serde_json::json;

use crate::cli::{Cli, OwnWorkflow};
use crate::exit::Exit;
use crate::ui::Ui;
use crate::view::{column, padded};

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
        if !Library::is_built_in(name) && Cli::command().find_subcommand(name).is_some() {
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

pub(super) fn help(ui: &Ui, project: &Project, name: &str) -> Result<Exit> {
    require(project, name)?;
    let workflow = &project.library.load(name)?[name];
    let width = column(workflow.inputs.keys().map(String::as_str));
    let inputs = workflow.inputs.iter().map(|(name, input)| {
        let default = input.default.as_ref().map(|it| format!(" [default: {it}]"));
        let about = one_line(&format!("{}{}", input.kind, default.unwrap_or_default()), 200);
        format!("\n  {}  {about}", padded(&one_line(name, 80), width))
    });
    let heading = "Inputs, which the goal, --from and --set NAME=VALUE give:";
    let mut command = OwnWorkflow::command()
        .bin_name(format!("autoland {}", one_line(name, 80)))
        .about(one_line(&workflow.description, 200))
        .after_help(format!("{heading}{}", inputs.collect::<String>()));
    ui.json(
        &json!({ "name": name, "description": workflow.description, "inputs": workflow.inputs }),
    );
    ui.say(command.render_help().to_string().trim_end());
    Ok(Exit::Done)
}

/// Refuses a word that was typed as a command, unless it is a workflow.
pub(super) fn require(project: &Project, typed: &str) -> Result<()> {
    if project.library.workflows.contains_key(typed) {
        return Ok(());
    }
    let command = Cli::command();
    let commands = command
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
        .map(|command| command.get_name().to_owned());
    let hint = match nearest(typed, &commands.chain(project.library.names()).collect::<Vec<_>>()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if typed.contains(' ') => format!("to build that, type `autoland build \"{typed}\"`"),
        None => "`autoland --help` lists the commands, and `autoland workflows` the workflows"
            .to_owned(),
    };
    Err(Refusal::error(format!("there is no command or workflow `{typed}`"), hint))
}
