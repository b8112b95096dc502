//! The commands that steer a run, each by an order in its journal.

use anyhow::Result;
use autoland_engine::runs::StoredRun;
use autoland_engine::{Machine, Project, Refusal};
use autoland_model::event::{Order, Tuning};
use autoland_model::flow::Asker;
use autoland_model::graph::ItemSpec;
use autoland_model::run::Run;
use autoland_model::settings::Flags;
use autoland_model::task::Phase;
use autoland_model::text::{count, one_line, printable, shell_word};
use serde_json::json;

use super::drive;
use crate::cli::{AddArgs, AnswerArgs, Onward, RetryArgs, Steer, WhichRun};
use crate::exit::Exit;
use crate::ui::Ui;

pub(super) fn steer(ui: &Ui, machine: Machine, steer: Steer) -> Result<Exit> {
    let open = |which: &WhichRun| StoredRun::open(&machine, which.run.as_deref());
    match steer {
        Steer::Answer(args) => answer(ui, &machine, args),
        Steer::Stop(which) => stop(ui, &machine, &which),
        Steer::Pause(which) => pause(ui, &open(&which)?),
        Steer::Retry(args) => retry(ui, &machine, args),
        Steer::Add(args) => add(ui, &machine, args),
        Steer::Skip { item, which } => {
            let said = format!("Skipped. `autoland retry {}` takes that back.", shell_word(&item));
            leave(&open(&which)?, &[Order::Skip { item }]).map(|is_taken| tell(ui, &said, is_taken))
        }
        Steer::Tune { jobs, max_cost, max_time, which } => {
            let stored = open(&which)?;
            let is_taken = leave(&stored, &[Order::Tune(Tuning { jobs, max_cost, max_time })])?;
            let later = if is_taken {
                String::new()
            } else {
                format!(" `autoland resume{}` carries on with that.", stored.flag()?)
            };
            Ok(tell(ui, &format!("Changed the limits of {}.{later}", stored.id()), is_taken))
        }
        Steer::Take { item, dir, which } => {
            let folder = open(&which)?.take(&item, dir.map(|dir| machine.cwd.join(dir)))?;
            let folder = folder.to_string_lossy();
            ui.json(&json!({ "folder": folder, "said": format!("Its work is in {folder}.") }));
            ui.say(&format!(
                "Its work is in {}. Edit it there; you need not commit.\n`autoland hand-back {}` then has it checked and reviewed.",
                shell_word(&folder), shell_word(&item)
            ));
            Ok(Exit::Done)
        }
        Steer::HandBack { item, onward } => {
            let stored = open(&onward.which)?;
            let (order, folder) = stored.handing_back(&item)?;
            let said = format!(
                "Handed back. Once it has landed, `git worktree remove --force {}` tidies up.",
                shell_word(&folder)
            );
            carry_on(ui, &machine, &stored, &onward, &[order], &said)
        }
    }
}

/// Leaves `orders`, unless one cannot be obeyed. Returns whether an engine has taken them.
fn leave(stored: &StoredRun, orders: &[Order]) -> Result<bool> {
    let run = stored.state()?;
    if let Some(message) = orders.iter().find_map(|order| run.refusal(order)) {
        return Err(Refusal::error(message, "`autoland status` lists the items"));
    }
    let (last, earlier) = orders.split_last().expect("BUG: there is no order");
    earlier.iter().try_for_each(|order| stored.order(order).map(drop))?;
    stored.order_and_wait(last)
}

fn tell(ui: &Ui, said: &str, is_running: bool) -> Exit {
    ui.json(&json!({ "said": said, "running": is_running }));
    ui.say(said);
    Exit::Done
}

/// Leaves `orders`, and starts an engine if none takes them.
fn carry_on(
    ui: &Ui,
    machine: &Machine,
    stored: &StoredRun,
    onward: &Onward,
    orders: &[Order],
    said: &str,
) -> Result<Exit> {
    if leave(stored, orders)? {
        return Ok(tell(ui, said, true));
    }
    ui.say(said);
    match onward.detach {
        true => drive::detach(
            machine,
            ["resume", "--run", stored.id()].into_iter().chain(ui.is_json().then_some("--json")),
        ),
        false => drive::resume(ui, machine.clone(), Some(stored.id()), false, Flags::default()),
    }
}

fn pause(ui: &Ui, stored: &StoredRun) -> Result<Exit> {
    Ok(match stored.engine().is_some() && stored.order_and_wait(&Order::Pause)? {
        true => {
            tell(ui, "Pausing: the running steps finish first. `autoland resume` carries on.", true)
        }
        false => tell(ui, "It is not running.", false),
    })
}

/// With no run named, it stops every engine in the repository.
fn stop(ui: &Ui, machine: &Machine, which: &WhichRun) -> Result<Exit> {
    let names =
        which.run.clone().map_or_else(|| StoredRun::running(machine), |name| Ok(vec![name]))?;
    let mut stopped = Vec::new();
    for name in names {
        let stored = StoredRun::open(machine, Some(&name))?;
        if stored.engine().is_some() && stored.order(&Order::Stop)?.is_some() {
            stored.wait()?;
            ui.say(&format!("Stopped {name}. `autoland resume{}` carries on.", stored.flag()?));
            stopped.push(name);
        }
    }
    let all = || StoredRun::names(machine).unwrap_or_default();
    for name in which.run.clone().map_or_else(all, |name| vec![name]) {
        // A damaged journal has no steps that could be found.
        let Ok(stored) = StoredRun::open(machine, Some(&name)) else { continue };
        let recalled = stored.recall(machine)?;
        if recalled > 0 && !stopped.contains(&name) {
            ui.say(&format!(
                "Stopped {} that {name} had left with workers.",
                count(recalled, "step")
            ));
            stopped.push(name);
        }
    }
    if stopped.is_empty() {
        ui.say("Nothing is running.");
    }
    ui.json(&json!({ "stopped": stopped }));
    Ok(Exit::Done)
}

fn answer(ui: &Ui, machine: &Machine, args: AnswerArgs) -> Result<Exit> {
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
    let is_taken = stored.order_and_wait(
        &Project::open(machine.clone())?.masked(Order::Answer { question: question.id, answer })?,
    )?;
    ui.json(&json!({ "answered": question.id, "running": is_taken }));
    let resume = format!("`autoland resume{}`", stored.flag()?);
    ui.say(&match is_taken {
        false if question.blocking => format!("Answered. {resume} carries on."),
        false if is_about_pictures => {
            format!("Answered. {resume} commits that, with any others that you answer first.")
        }
        _ => "Answered.".into(),
    });
    Ok(Exit::Done)
}

fn retry(
    ui: &Ui,
    machine: &Machine,
    RetryArgs { mut items, hint, onward }: RetryArgs,
) -> Result<Exit> {
    let stored = StoredRun::open(machine, onward.which.run.as_deref())?;
    let (run, hint) =
        (stored.state()?, Project::open(machine.clone())?.mask(&hint.unwrap_or_default())?);
    if items.is_empty() {
        items = parked(&run);
    }
    for (id, folder) in
        items.iter().filter_map(|id| Some((id, run.work_to_take(id).ok()?.task.checkout.as_ref()?)))
    {
        if std::path::Path::new(folder).is_dir() {
            let hint = format!(
                "`autoland hand-back {}` goes on from that. To go on without it, delete the folder",
                shell_word(id)
            );
            return Err(Refusal::error(format!("you have the work of `{id}` in {folder}"), hint));
        }
    }
    if items.is_empty() {
        return Err(Refusal::error("no item is parked", "`autoland status` lists the items"));
    }
    let said = format!("Trying {} again.", count(items.len(), "item"));
    let orders = items.into_iter().map(|item| Order::Retry { item, hint: hint.clone() });
    carry_on(ui, machine, &stored, &onward, &orders.collect::<Vec<_>>(), &said)
}

fn parked(run: &Run) -> Vec<String> {
    let items = run.board.items().iter().filter(|item| item.task.phase == Phase::Parked);
    items.map(|item| item.spec.id.clone()).filter(|id| !run.skipped.contains(id)).collect()
}

fn add(
    ui: &Ui,
    machine: &Machine,
    AddArgs { words, after, criterion, onward }: AddArgs,
) -> Result<Exit> {
    let project = Project::open(machine.clone())?;
    let (stored, text) = (
        StoredRun::open(machine, onward.which.run.as_deref())?,
        project.mask(&printable(&words.join(" ")))?,
    );
    let (first, rest) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
    let title = one_line(first, 120);
    let item = ItemSpec {
        id: stored.state()?.free_id(&title),
        description: if title == first { rest } else { &text }.trim().to_owned(),
        criteria: criterion
            .iter()
            .map(|it| it.trim())
            .filter(|it| !it.is_empty())
            .map(|it| project.mask(&printable(it)))
            .collect::<Result<_>>()?,
        depends_on: after
            .iter()
            .map(|id| id.trim().to_owned())
            .filter(|id| !id.is_empty())
            .collect(),
        title,
        ..ItemSpec::default()
    };
    let said = format!("Added `{}`.", item.id);
    carry_on(ui, machine, &stored, &onward, &[Order::Add { item: Box::new(item) }], &said)
}
