//! The commands that take a run and drive it: every workflow, and `resume`.

use anyhow::Result;
use autoland_engine::launch::{Plan, Request};
use autoland_engine::{Controls, Machine, Project, Refusal};
use autoland_model::problem::nearest;
use autoland_model::run::Run;
use autoland_model::settings::Flags;
use autoland_model::status::Status;
use clap::CommandFactory;
use signal_hook::consts::{SIGINT, SIGTERM, SIGURG};
use signal_hook::iterator::Signals;

use crate::cli::{Cli, WorkflowArgs};
use crate::exit::Exit;
use crate::ui::Ui;
use crate::view::{self, live::Display};

pub(super) fn workflow(
    ui: &Ui,
    machine: Machine,
    request: Request,
    args: WorkflowArgs,
) -> Result<Exit> {
    let project = Project::open(machine)?;
    if !project.library.workflows.contains_key(&request.workflow) {
        return Err(unknown_command(&project, &request.workflow));
    }
    let WorkflowArgs { goal, issue, file, flags, branch, from_stage, set, fresh, dry_run } = args;
    let (goal, set) = ((!goal.is_empty()).then(|| goal.join(" ")), set.into_iter().collect());
    let (flags, from) = (Flags { choice: Some(file.choice()), ..flags.into() }, file.from);
    let plan = project.plan(Request {
        goal,
        issue,
        from,
        set,
        branch,
        from_stage,
        fresh,
        flags,
        ..request
    })?;
    if dry_run {
        ui.json(&view::plan::json(&plan));
        ui.say(&view::plan::text(&plan, true));
        ui.say("This was a dry run: nothing was started or written.");
        return Ok(Exit::Done);
    }
    drive(ui, &project, &plan)
}

pub(super) fn resume(ui: &Ui, machine: Machine, id: Option<&str>, flags: Flags) -> Result<Exit> {
    let project = Project::open(machine)?;
    drive(ui, &project, &project.plan_resume(id, flags)?)
}

fn unknown_command(project: &Project, typed: &str) -> anyhow::Error {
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
    Refusal::error(format!("there is no command or workflow `{typed}`"), hint)
}

fn drive(ui: &Ui, project: &Project, plan: &Plan) -> Result<Exit> {
    if let Some(run) = plan.so_far.as_ref().filter(|_| plan.is_over()) {
        project.make_latest(plan)?;
        ui.say("This run has finished already. To do it again, add `--fresh`.\n");
        return Ok(conclude(ui, run));
    }
    // Before the run is taken, so that no wake-up from another process can be missed.
    // SIGHUP is left alone, or `nohup` would no longer keep a run going.
    let signals = Signals::new([SIGINT, SIGTERM, SIGURG])?;
    let engine = project.start(plan)?;
    let controls = engine.controls();
    std::thread::spawn(move || forward(signals, &controls));
    ui.say(&view::plan::text(plan, false));
    let run = engine.drive(&Display::new(ui))?;
    ui.say("");
    Ok(conclude(ui, &run))
}

fn conclude(ui: &Ui, run: &Run) -> Exit {
    let status = Status::of(run);
    if ui.is_json() {
        let mut summary = view::json::status(&status, None);
        summary.more.insert("event".into(), "summary".into());
        summary.more.insert("at".into(), run.updated_at.into());
        ui.json(&summary);
    }
    ui.say(&view::summary::text(&status, None));
    Exit::of_run(run)
}

fn forward(mut signals: Signals, controls: &Controls) {
    let mut is_stopping = false;
    for signal in signals.forever() {
        match signal {
            SIGURG => controls.wake(),
            // The supervisors end their steps when this process goes, and the journal is whole.
            SIGINT if is_stopping => std::process::exit(Exit::Interrupted as i32),
            _ => {
                is_stopping = true;
                controls.interrupt();
            }
        }
    }
}
