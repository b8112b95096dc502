//! The commands that take a run and drive it: every workflow, and `resume`.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use autoland_engine::launch::{Plan, Request};
use autoland_engine::runs::StoredRun;
use autoland_engine::{Controls, Machine, Project, Refusal};
use autoland_model::event::{Ending, Order};
use autoland_model::flow::{Answer, Question};
use autoland_model::run::Run;
use autoland_model::settings::Flags;
use autoland_model::status::Status;
use autoland_model::text::one_line;
use signal_hook::consts::{SIGINT, SIGTERM, SIGURG};
use signal_hook::iterator::Signals;

use crate::cli::WorkflowArgs;
use crate::exit::Exit;
use crate::ui::Ui;
use crate::view::{self, live::Display};

/// Gives the answer to a question that holds a run up, or leaves it in the inbox.
pub(super) type Respondent<'a> = &'a dyn Fn(&Question) -> Option<Answer>;

pub(super) fn workflow(
    ui: &Ui,
    machine: Machine,
    request: Request,
    args: WorkflowArgs,
) -> Result<Exit> {
    workflow_with(ui, machine, request, args, &|question| ask(ui, question))
}

pub(super) fn workflow_with(
    ui: &Ui,
    machine: Machine,
    request: Request,
    args: WorkflowArgs,
    respond: Respondent,
) -> Result<Exit> {
    let mut project = Project::open(machine)?;
    super::library::require(&project, &request.workflow)?;
    let WorkflowArgs { goal, issue, file, flags, branch, from_stage, stage, set, fresh, dry_run } =
        args;
    let (goal, set) = ((!goal.is_empty()).then(|| goal.join(" ")), set.into_iter().collect());
    let (detaches, is_single_step) = (flags.detach && !dry_run, stage.is_some());
    if detaches && !ui.is_detached {
        return detach(&project.machine, std::env::args_os().skip(1));
    }
    let (flags, from) = (Flags { choice: Some(file.choice()), ..flags.into() }, file.from);
    let from_stage = stage.or(from_stage);
    let plan = project.plan(Request {
        goal,
        issue,
        from,
        set,
        branch,
        from_stage,
        is_single_step,
        fresh,
        flags,
        ..request
    })?;
    if !dry_run {
        return drive(ui, &mut project, plan, respond);
    }
    let (backlog, mut json) = (project.backlog(&plan)?, view::plan::json(&plan));
    if let Some(backlog) = &backlog {
        json["backlog"] = serde_json::json!(backlog);
    }
    ui.json(&json);
    ui.tell(&view::plan::text(&plan, backlog.is_none()));
    backlog.iter().for_each(|backlog| _ = ui.say(&view::backlog::text(backlog)));
    ui.say("This was a dry run: nothing was started or written.");
    Ok(Exit::Done)
}

pub(super) fn resume(
    ui: &Ui,
    machine: Machine,
    id: Option<&str>,
    detaches: bool,
    flags: Flags,
) -> Result<Exit> {
    let stored = StoredRun::open(&machine, id)?;
    if stored.engine().is_some() && stored.state()?.refusal(&Order::Resume).is_none() {
        if flags != Flags::default() {
            return Err(Refusal::error(
                "its steps are still finishing, so it takes no flags",
                "`autoland tune` changes jobs and budgets",
            ));
        }
        // Its engine may end before it hears of this, and then a new one starts.
        if stored.order_and_wait(&Order::Resume)? {
            ui.json(&serde_json::json!({ "run": stored.id(), "running": true }));
            ui.say("It goes on. `autoland attach` shows it.");
            return Ok(Exit::Done);
        }
    }
    if detaches && !ui.is_detached {
        return detach(&machine, std::env::args_os().skip(1));
    }
    let mut project = Project::open(machine)?;
    let plan = project.plan_resume(id, flags)?;
    drive(ui, &mut project, plan, &|question| ask(ui, question))
}

/// Has another process do what `args` say, and returns once that has taken its run or failed to.
pub(super) fn detach(
    machine: &Machine,
    args: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>,
) -> Result<Exit> {
    let mut command = std::process::Command::new(&machine.program);
    command.arg("--detached").args(args);
    match autoland_host::process::start_detached(command)? {
        None => Ok(Exit::Done),
        Some(ended) => std::process::exit(ended.code().unwrap_or(Exit::NotLanded as i32)),
    }
}

fn ask(ui: &Ui, question: &Question) -> Option<Answer> {
    ui.can_ask().then(|| ui.tell(&view::summary::question(question)))?;
    let choices = one_line(&question.choices.join(", "), 200);
    loop {
        let typed = match choices.is_empty() {
            true => {
                ui.say("An empty line ends your answer. With no answer, the question stays in the inbox.");
                Some(std::iter::from_fn(|| ui.ask("> ")).collect::<Vec<_>>().join("\n"))
                    .filter(|it| !it.is_empty())?
            }
            false => ui.ask(&format!("{choices}, or nothing for later: "))?,
        };
        match question.accept(&typed, "") {
            Ok(answer) => return Some(answer),
            Err(hint) => _ = ui.say(&hint),
        }
    }
}

fn drive(ui: &Ui, project: &mut Project, mut plan: Plan, respond: Respondent) -> Result<Exit> {
    if let Some(number) = project.merged_in(&plan)? {
        ui.json(&serde_json::json!({ "run": plan.id, "merged_in": number }));
        let branch = one_line(&plan.branch, 200);
        ui.say(&format!("{branch} was merged in #{number}, so this is finished. Give further work a name of its own."));
        return Ok(Exit::Done);
    }
    if let Some(run) = plan.so_far.as_ref().filter(|_| plan.is_over()) {
        project.make_latest(&plan)?;
        ui.say("This run has finished already. To do it again, add `--fresh`.\n");
        return conclude(ui, &project.machine, run);
    }
    // Before the run is taken, so that no wake-up from another process can be missed.
    // SIGHUP is left alone, or `nohup` would no longer keep a run going.
    let signals = Signals::new([SIGINT, SIGTERM, SIGURG])?;
    let mut engine = project.start(&plan)?;
    let controls = Arc::new(Mutex::new(Some(engine.controls())));
    let hand_over =
        |new: Option<Controls>| *controls.lock().unwrap_or_else(PoisonError::into_inner) = new;
    std::thread::spawn({
        let controls = Arc::clone(&controls);
        move || forward(signals, &controls)
    });

    ui.tell(&view::plan::text(&plan, false));
    if ui.is_detached {
        ui.json(&serde_json::json!({ "run": plan.id, "running": true, "pid": std::process::id() }));
        ui.say("It runs in the background. `autoland attach` or `autoland ui` shows it, and `autoland stop` ends it.");
        autoland_host::process::let_go()?;
    }
    loop {
        let notifier = super::notify::Notifier::new(project, Display::new(ui));
        let run = engine.drive(&notifier)?;
        notifier.finish(ui);
        ui.say("");
        let is_asking = plan.workflows[&plan.workflow].interactive
            && run.sitting.ending == Some(Ending::Waiting);
        let Some(question) = run.inbox().find(|question| is_asking && question.blocking) else {
            return conclude(ui, &project.machine, &run);
        };
        hand_over(None);
        let Some(answer) = respond(question) else { return conclude(ui, &project.machine, &run) };
        StoredRun::open(&project.machine, Some(&plan.id))?
            .order(&project.masked(Order::Answer { question: question.id, answer })?)?;
        plan = project.plan_resume(Some(&plan.id), Flags::default())?;
        engine = project.start(&plan)?;
        hand_over(Some(engine.controls()));
    }
}

pub(super) fn conclude(ui: &Ui, machine: &Machine, run: &Run) -> Result<Exit> {
    let status = Status::of(run);
    if ui.is_json() {
        let mut summary = view::json::status(&status, None);
        summary.more.insert("event".into(), "summary".into());
        summary.more.insert("at".into(), run.updated_at.into());
        ui.json(&summary);
    }
    let flag = StoredRun::open(machine, Some(&run.charter.id))?.flag()?;
    ui.tell(&view::summary::text(&status, None, &flag));
    Ok(Exit::of_run(run))
}

/// There are no `controls` while a person is being asked.
fn forward(mut signals: Signals, controls: &Mutex<Option<Controls>>) {
    let mut is_stopping = false;
    for signal in signals.forever() {
        match (signal, &*controls.lock().unwrap_or_else(PoisonError::into_inner)) {
            (SIGURG, controls) => controls.iter().for_each(Controls::wake),
            (_, Some(controls)) if signal != SIGINT || !is_stopping => {
                is_stopping = true;
                controls.interrupt();
            }
            // The supervisors end their steps when this process goes, and the journal is whole.
            _ => std::process::exit(Exit::Interrupted as i32),
        }
    }
}
