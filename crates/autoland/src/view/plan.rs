//! What a run is about to do, and within which limits.

use autoland_engine::launch::Plan;
use autoland_model::agent::Agent;
use autoland_model::graph::ItemSpec;
use autoland_model::settings::Settings;
use autoland_model::task::Phase;
use autoland_model::text::{count, one_line, some_of};
use autoland_model::workflow::{Action, Stage};
use console::style;
use serde_json::{Value, json};

use super::{column, padded, span, usage};

/// A run's opening lists this many items. A dry run lists all.
const OPENING_ITEMS: usize = 12;

/// The items still to build: the work file's, or else those that the run has planned.
fn pending(plan: &Plan) -> Vec<&ItemSpec> {
    let planned =
        plan.so_far.iter().filter(|_| plan.items.is_empty()).flat_map(|run| run.board.items());
    let has_landed = |id: &String| {
        let item = plan.so_far.as_ref().and_then(|run| run.board.get(id));
        item.is_some_and(|item| item.task.phase == Phase::Landed) && !plan.undone.contains(id)
    };
    plan.items
        .iter()
        .chain(planned.map(|item| &item.spec))
        .filter(|item| !item.done && !has_landed(&item.id))
        .collect()
}

pub(crate) fn text(plan: &Plan, is_dry_run: bool) -> String {
    let subject = plan
        .goal
        .as_ref()
        .map(|goal| format!("\"{}\"", one_line(goal.lines().next().unwrap_or_default(), 60)))
        .or(plan.work_file.clone());
    let heading = one_line(&format!("{} {}", plan.workflow, subject.unwrap_or_default()), 200);
    let mut lines = vec![style(heading).bold().to_string()];
    let mut section = |name: &str, rows: Vec<String>| {
        for (at, row) in rows.iter().enumerate() {
            lines.push(format!(
                "  {}  {row}",
                style(padded(if at == 0 { name } else { "" }, 6)).dim()
            ));
        }
    };
    let (id, branch) = (&plan.id, &plan.branch);
    section(
        "run",
        vec![match &plan.trunk {
            None => format!("{id}, to land on {branch}"),
            Some(trunk) if trunk == branch => format!("{id}, by pull requests into {branch}"),
            Some(trunk) => format!("{id}, on {branch}, which is pushed and proposed to {trunk}"),
        }],
    );
    let so_far = plan.so_far.as_ref().map(|run| {
        let landed = match run.board.items().len() {
            0 => String::new(),
            all => format!("{} of {all} landed in ", run.board.landed()),
        };
        format!("{landed}{}; {}", span(run.elapsed), usage(&run.spend))
    });
    section("so far", so_far.into_iter().collect());
    let stages = &plan.workflows[&plan.workflow].stages;
    let names = column(stages.iter().map(|stage| stage.name.as_str()));
    section(
        "stages",
        match is_dry_run {
            true => stages
                .iter()
                .map(|stage| format!("{}  {}", padded(&stage.name, names), describe(plan, stage)))
                .collect(),
            false => vec![some_of(stages.iter().map(|stage| &stage.name), 12)],
        },
    );
    section("items", items(plan, if is_dry_run { usize::MAX } else { OPENING_ITEMS }));
    section("agents", agents(&plan.cast));
    let checks = plan.checks.iter().map(|check| match check.dir.as_str() {
        "" => one_line(&check.by_hand, 160),
        dir => one_line(&format!("{} (in {dir})", check.by_hand), 160),
    });
    let none_yet =
        plan.checks.is_empty().then(|| "none yet; the first item brings a test runner".to_owned());
    section("checks", checks.chain(none_yet).collect());
    section("deploy", deploy(plan));
    section("limits", limits(&plan.settings));
    section("note", plan.notes.iter().map(|note| one_line(note, 300)).collect());
    let obstacles = plan
        .obstacles
        .iter()
        .map(|refusal| one_line(&format!("{}; {}", refusal.message, refusal.hint), 400));
    section("to fix", obstacles.collect());
    lines.join("\n") + "\n"
}

fn describe(plan: &Plan, stage: &Stage) -> String {
    let what = match &stage.action {
        Action::Write(write) if write.files.is_empty() => "an agent answers".to_owned(),
        Action::Write(write) => format!("an agent writes {}", some_of(&write.files, 3)),
        Action::Record { files, .. } => format!("the engine writes {}", some_of(files.keys(), 2)),
        Action::Test { commands } => format!("the engine runs {commands}"),
        Action::Qa { explore: true, .. } => {
            "stored flows are replayed, and an agent uses the app".to_owned()
        }
        Action::Qa { .. } => "stored flows are replayed".to_owned(),
        Action::Accept { .. } => {
            "an agent writes hidden tests, and the engine runs them".to_owned()
        }
        Action::Inspect { .. } => "the engine looks at the files".to_owned(),
        Action::Propose(_) => "pushes the branch, and opens a pull request".into(),
        Action::File(filing) => format!("files the issue {}", filing.title),
        Action::Choose { value, .. } => format!("goes by {value}"),
        Action::Deploy { .. } => "deploy, smoke test, watch, and roll back on a failure".to_owned(),
        Action::Review { reviewers, .. } => format!("review by {}", some_of(reviewers, 4)),
        Action::Ask { .. } => "you are asked".to_owned(),
        Action::Run { command, .. } => format!("runs `{command}`"),
        Action::Build(build) if build.pull_request.is_some() => {
            "each item goes red, green, check, review, pull request".to_owned()
        }
        Action::Build(_) => "each item goes red, green, check, review, queue".to_owned(),
        Action::Each { list, workflow, .. } => format!("`{workflow}` for each of {list}"),
    };
    one_line(
        &format!(
            "{}{}",
            plan.foretell(&what),
            stage.when.as_ref().map(|when| format!(", when {when}")).unwrap_or_default()
        ),
        160,
    )
}

fn items(plan: &Plan, most: usize) -> Vec<String> {
    let pending = pending(plan);
    let ids = column(pending.iter().take(most).map(|item| item.id.as_str()));
    let row = |item: &&ItemSpec| {
        let after = style(super::after(item)).dim();
        format!("{}  {}{after}", padded(&one_line(&item.id, 200), ids), one_line(&item.title, 70))
    };
    let mut rows: Vec<String> = pending.iter().take(most).map(row).collect();
    rows.extend((pending.len() > most).then(|| format!("and {} more", pending.len() - most)));
    match plan.items.iter().filter(|item| item.done).count() {
        0 if rows.is_empty() && plan.goal.is_some() && plan.so_far.is_none() => {
            rows.push("planned from the goal".into())
        }
        done if done > 0 && plan.so_far.is_none() => rows.push(format!("({done} done already)")),
        _ => {}
    }
    rows
}

fn agents(cast: &[(String, Agent)]) -> Vec<String> {
    let mut groups: Vec<(String, Vec<&str>)> = Vec::new();
    for (role, agent) in cast {
        let extras = [
            (agent.skills, "skills"),
            (agent.mcp, "MCP servers"),
            (agent.web_search, "web search"),
        ];
        let extras = extras.iter().filter(|(given, _)| *given).map(|(_, name)| (*name).to_owned());
        let who = match some_of(agent.model.iter().cloned().chain(extras), 4) {
            none if none.is_empty() => agent.name.clone(),
            some => format!("{} ({some})", agent.name),
        };
        match groups.iter_mut().find(|(known, _)| *known == who) {
            Some((_, roles)) => roles.push(role),
            None => groups.push((who, vec![role])),
        }
    }
    let row = |(who, roles): &(String, Vec<&str>)| match groups.len() {
        1 => one_line(who, 160),
        _ => one_line(&format!("{who}: {}", roles.join(", ")), 200),
    };
    groups.iter().map(row).collect()
}

fn deploy(plan: &Plan) -> Vec<String> {
    let line = match &plan.settings.deploy {
        _ if plan.workflows.values().all(|workflow| workflow.deploy_stage().is_none()) => {
            return Vec::new();
        }
        None => "none: with no [deploy], the smoke test runs on a local start".to_owned(),
        Some(deploy) => format!(
            "{}, {}",
            one_line(&deploy.run, 100),
            if deploy.approve { "once you approve the commit" } else { "with NO approval" }
        ),
    };
    vec![line]
}

pub(super) fn limits(settings: &Settings) -> Vec<String> {
    let time = |duration| humantime::format_duration(duration).to_string();
    let money = settings.max_cost.map_or("no cost limit".to_owned(), |usd| format!("${usd:.2}"));
    let money =
        settings.daily_cost.map_or(money.clone(), |usd| format!("{money}, ${usd:.2} a day"));
    let total = settings
        .max_time
        .map_or("no time limit".to_owned(), |limit| format!("{} in all", time(limit)));
    let sandbox = if settings.sandbox { "in a sandbox" } else { "with NO sandbox" };
    vec![
        format!(
            "{} and {} at once, {sandbox}",
            count(settings.jobs, "agent"),
            count(settings.check_jobs, "check")
        ),
        format!(
            "{} an item, {} a step, {money}, {total}",
            count(settings.tries as usize, "try"),
            time(settings.step_time)
        ),
    ]
}

pub(crate) fn json(plan: &Plan) -> Value {
    let stages = plan.workflows[&plan.workflow].stages.iter();
    let stages = stages
        .map(|stage| json!({ "name": stage.name, "do": stage.action.verb(), "when": stage.when }));
    let items = pending(plan)
        .into_iter()
        .map(|i| json!({ "id": i.id, "title": i.title, "depends_on": i.depends_on }));
    let agents = plan
        .cast
        .iter()
        .map(|(role, agent)| json!({ "role": role, "agent": agent.name, "model": agent.model }));
    let checks = plan
        .checks
        .iter()
        .map(|check| json!({ "name": check.name, "run": check.by_hand, "dir": check.dir }));
    let settings = &plan.settings;
    json!({
        "run": plan.id,
        "workflow": plan.workflow,
        "branch": plan.branch,
        "stages": stages.collect::<Vec<_>>(),
        "items": items.collect::<Vec<_>>(),
        "agents": agents.collect::<Vec<_>>(),
        "checks": checks.collect::<Vec<_>>(),
        "limits": {
            "jobs": settings.jobs,
            "check_jobs": settings.check_jobs,
            "tries": settings.tries,
            "step_seconds": settings.step_time.as_secs_f64(),
            "max_cost": settings.max_cost,
            "max_seconds": settings.max_time.map(|limit| limit.as_secs_f64()),
            "sandbox": settings.sandbox,
        },
        "notes": plan.notes,
        "to_fix": plan.obstacles.iter().map(|refusal| &refusal.message).collect::<Vec<_>>(),
    })
}
