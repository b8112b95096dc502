//! The run as a whole, and a row for each item.

use autoland_model::event::Ending;
use autoland_model::flow::Asker;
use autoland_model::halt::Halt;
use autoland_model::ids::FrameKey;
use autoland_model::run::Run;
use autoland_model::status::{Row, Status};
use autoland_model::text::{one_line, printable};
use autoland_model::workflow::Action;
use serde_json::{Value, json};

use super::tracker::Tracker;
use crate::view::summary::{self, Unlanded};
use crate::view::{cost, quotas, usage};

const LATEST_LINES: usize = 14;

pub(super) fn of(tracker: &Tracker) -> Value {
    let (run, is_running) = (tracker.run(), tracker.is_running);
    let (status, charter) = (Status::of(run), &run.charter);
    let (unlanded, settings) =
        (Unlanded::among(&status.items), run.session.as_ref().map(|it| &it.settings));
    let row = |item: &Row| json!({ "id": item.id, "title": one_line(&item.title, 200), "state": item.phase().label(), "needs": item.depends_on, "reason": unlanded.reason(item) });
    let questions = run.inbox().map(|question| {
        let kind = match question.asker {
            Asker::Pictures(..) => "pictures",
            Asker::Notice(_) => "notice",
            _ => "question",
        };
        let line = one_line(question.text.lines().next().unwrap_or_default(), 200);
        json!({ "id": question.id, "from": question.asker.name(), "kind": kind, "line": line, "blocking": question.blocking })
    });
    let since = if is_running {
        (jiff::Timestamp::now().as_millisecond() - run.updated_at).max(0)
    } else {
        0
    };
    let is_pausing = is_running && run.sitting.halt == Some(Halt::Paused);
    let pauses =
        run.pauses.iter().filter(|(_, pause)| is_running && pause.until > run.updated_at + since);
    let pauses = pauses.map(|(agent, pause)| {
        format!("{agent} is paused until {}", crate::view::clock(pause.until, "%a %H:%M"))
    });
    let mut latest: Vec<_> =
        tracker.lines.iter().rev().filter(|line| line.tone != "start").take(LATEST_LINES).collect();
    latest.reverse();
    // With nothing but an answer wanting, a new engine would end at once.
    let is_asking = run.sitting.ending == Some(Ending::Waiting)
        && !run.awaits_forge()
        && run.inbox().any(|it| it.blocking);
    let has_work = !is_asking
        && (run.workflow_end().is_none() || !run.open.is_empty() || run.queue.undelivered);
    json!({
        "id": charter.id,
        "project": tracker.stored.repo().root().file_name().map(|name| name.to_string_lossy()),
        "workflow": charter.workflow,
        "subject": charter.subject().map(|it| one_line(it.lines().next().unwrap_or_default(), 200)),
        "branch": status.run.place(),
        "state": if is_pausing { "pausing" } else { summary::state(&status.run, is_running) },
        "can_resume": is_pausing || !is_running && (has_work || tracker.has_orders()),
        "can_add": run.stage_for_additions().is_ok(),
        "outcome": summary::outcome(&status),
        "trouble": if is_running { String::new() } else { printable(&summary::trouble(&status, None)) },
        "command": status.run.obstacle.as_ref().map(|obstacle| &obstacle.command),
        "notes": status.run.notes.iter().cloned().chain(quotas(&run.quotas)).chain(pauses).collect::<Vec<_>>(),
        "elapsed": run.elapsed + since,
        "left": tracker.sheet.time_left(run).filter(|_| is_running),
        "quiet": since,
        "cost": cost(&run.spend),
        "spent": run.spend.known_usd,
        "usage": usage(&run.spend).trim_end_matches(&format!(", {}", cost(&run.spend))),
        "jobs": settings.map(|it| it.jobs),
        "max_cost": settings.and_then(|it| it.max_cost),
        "max_time": settings.and_then(|it| it.max_time).map(|time| humantime::format_duration(time).to_string()),
        "at": status.run.stages.iter().filter(|_| run.workflow_end() != Some(&Ok(()))).map(|key| &key.0).max_by_key(|key| key.len()),
        "steps": steps(run),
        "items": status.items.iter().map(row).collect::<Vec<_>>(),
        "path": tracker.sheet.path_ahead(run).iter().map(|item| &item.spec.id).collect::<Vec<_>>(),
        "questions": questions.collect::<Vec<_>>(),
        "lines": latest,
    })
}

/// The steps of the run's own workflow that it has been through, or may yet come to.
fn steps(run: &Run) -> Vec<Value> {
    let root = FrameKey::default();
    let Some(frame) = run.frames.get(&root) else { return Vec::new() };
    let (workflow, is_over) = (run.workflow(&root), frame.ended == Some(Ok(())));
    let here = frame
        .at
        .as_ref()
        .and_then(|key| workflow.position(&run.visits[key].stage))
        .unwrap_or(frame.first);
    let mut steps: Vec<(&str, &str)> = Vec::new();
    for (at, stage) in workflow.stages.iter().enumerate() {
        let state = match frame.visits.contains_key(&stage.name) {
            _ if at == here && !is_over => "here",
            true => "done",
            false if at > here && !is_over && stage.when.is_none() => "ahead",
            false => continue,
        };
        if matches!(stage.action, Action::Choose { .. }) && state != "here" {
            continue;
        }
        let name = stage.step.as_ref().unwrap_or(&stage.name);
        match steps.iter_mut().find(|(known, _)| known == name) {
            Some(step) if state == "here" => step.1 = state,
            Some(_) => {}
            None => steps.push((name, state)),
        }
    }
    steps.into_iter().map(|(name, state)| json!({ "name": name, "state": state })).collect()
}
