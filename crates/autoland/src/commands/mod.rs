//! One module for each command, or for a few that belong together.

mod attach;
mod demo;
mod describe;
mod doctor;
mod drive;
mod graph;
mod hook;
mod housekeeping;
mod inputs;
mod inspect;
mod layers;
mod library;
mod log;
mod notify;
mod orders;
mod set_up;
mod use_app;
mod verify;
mod worker;

use anyhow::Result;
use autoland_engine::launch::Request;
use autoland_engine::{Machine, Project};

use self::inputs::named;
use crate::cli::Command;
use crate::exit::Exit;
use crate::ui::Ui;

pub(crate) fn run(ui: &Ui, machine: Machine, command: Command) -> Result<Exit> {
    match command {
        Command::Build { pr, args } => {
            drive::workflow(ui, machine, Request { wants_pull_request: pr, ..named("build") }, args)
        }
        Command::Project { milestone, args } => {
            drive::workflow(ui, machine, Request { milestone, ..named("project") }, args)
        }
        Command::Evolve { cycles, forever, args } => {
            drive::workflow(ui, machine, inputs::evolve(cycles, forever), args)
        }
        Command::Change { feature, red_team, args } => {
            let (request, args) = inputs::change(feature, red_team, args);
            drive::workflow(ui, machine, request, args)
        }
        Command::Backlog { backlog, args } => {
            let (request, args) = inputs::backlog(backlog, args);
            let is_dry_run = args.dry_run;
            drive::workflow(ui, machine, request, args)
                .inspect(|_| _ = is_dry_run && ui.say("`--live` acts."))
        }
        Command::Story { story, args } => {
            let (request, args) = inputs::story(story, args);
            drive::workflow(ui, machine, request, args)
        }
        Command::Watch { pull, no_merge, flags, dry_run } => {
            let (request, args) = inputs::watch(pull, no_merge, flags, dry_run);
            drive::workflow(ui, machine, request, args)
        }
        Command::Own(name, args) => drive::workflow(ui, machine, named(&name), args),
        Command::OwnHelp(name) => library::help(ui, &Project::open(machine)?, &name),
        Command::Graph { file, dot, mermaid } => graph::graph(ui, &machine, &file, dot, mermaid),
        Command::Next(file) => graph::next(ui, &machine, &file),
        Command::Resume { which, flags } => {
            drive::resume(ui, machine, which.run.as_deref(), flags.detach, flags.into())
        }
        Command::Ui { port } => inspect::serve(ui, machine, port),
        Command::Attach(which) => attach::attach(ui, &machine, &which),
        Command::Wait { patience, which } => attach::wait(ui, &machine, &which, patience),
        Command::Notify { given } => notify::notify(ui, &Project::open(machine)?, given),
        Command::Status(which) => inspect::status(ui, &machine, &which),
        Command::Inbox(which) => inspect::inbox(ui, &machine, &which),
        Command::Report { html: Some(file), which } => inspect::html(ui, &machine, &which, &file),
        Command::Report { html: None, which } => inspect::report(ui, &machine, &which),
        Command::Log(args) => log::log(ui, &machine, &args),
        Command::Steer(steer) => orders::steer(ui, machine, steer),
        Command::Verify { range, settings } => {
            verify::verify(ui, machine, range.as_deref(), settings.as_deref())
        }
        Command::Clean { discard } => housekeeping::clean(ui, &machine, discard.as_deref()),
        Command::Hook(hook) => hook::answer(ui, machine, hook),
        Command::Init { hooks, .. } if hooks.is_asked_for() => hook::set_up(ui, machine, &hooks),
        Command::Init { workflow: None, .. } => housekeeping::init(ui, &Project::open(machine)?),
        Command::Init { workflow: Some(_), .. } => set_up::story(ui, &Project::open(machine)?),
        Command::Workflows { name, prompt } => {
            library::workflows(ui, &Project::open(machine)?, name, prompt)
        }
        Command::Worker(args) => worker::worker(ui, Project::open(machine)?, args),
        Command::Doctor => doctor::doctor(ui, &Project::open(machine)?),
        Command::Demo { workflow, dir } => demo::demo(ui, machine, workflow, dir),
        Command::Completions { shell } => describe::completions(ui, shell),
        Command::Schema { file } => describe::schema(ui, file),
        Command::ManPages { folder } => describe::man_pages(&folder),
        Command::Supervise { spool } => {
            autoland_engine::supervise(&spool, &machine.env, std::io::stdin(), std::io::stdout())?;
            Ok(Exit::Done)
        }
        Command::HostApp { spool } => {
            autoland_engine::host_app(&spool, &machine.env).map(|()| Exit::Done)
        }
        Command::UseApp(command) => use_app::use_app(ui, &machine, command),
        Command::Layers { rules } => layers::layers(ui, &machine, &rules),
        Command::Other(_) => unreachable!("`Cli::read` turns it into `Own`"),
    }
}
