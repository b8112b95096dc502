//! One item or stage: what was asked, what the engine saw, and every try.

use anyhow::{Context, Result};
use autoland_model::event::Order;
use autoland_model::graph::ItemSpec;
use autoland_model::ids::{Oid, Owner, StageKey};
use autoland_model::status::Row;
use autoland_model::task::{Phase, Review, Task};
use autoland_model::text::printable;
use serde_json::{Value, json};

use super::tracker::Tracker;
use crate::view::cost;

/// How many of an item's latest steps show what they did.
const LATEST_STEPS: usize = 8;
const MOST_TESTS: usize = 200;

pub(super) fn of(tracker: &Tracker, name: &str, room: usize) -> Result<Value> {
    let (run, key) = (tracker.run(), StageKey(name.to_owned()));
    let visit = run.visits.get(&key).map(|_| Owner::Stage(key.clone()));
    let owner = run.board.get(name).map(|_| Owner::Item(name.to_owned())).or(visit);
    let owner = owner.with_context(|| format!("there is no item or stage `{name}`"))?;
    let (task, item) = (run.task(&owner), run.item_of(&owner));
    let spec = item
        .map_or(ItemSpec { title: format!("The stage {name}"), ..ItemSpec::default() }, |it| {
            it.spec.clone()
        });
    let progress = item.and_then(|item| Row::of(run, item).progress).unwrap_or_default();
    let ended =
        run.visits.get(&key).filter(|_| item.is_none()).and_then(|visit| visit.ended.as_ref());
    let is_stale = |it: &Review| {
        item.is_some()
            && task.landed.is_none()
            && it.case.phase == Phase::Review
            && it.case.commit != task.draft().work
    };
    let reviews = task.reviews.iter().map(|(reviewer, it)| {
        json!({ "reviewer": reviewer, "passed": it.verdict.pass, "is_stale": is_stale(it), "summary": it.verdict.summary, "findings": it.verdict.findings })
    });
    let lines = tracker.lines_of.get(name).into_iter().flatten().map(|at| &tracker.lines[*at]);
    let (id, green) = (name.to_owned(), task.full_proof().map(|proof| &proof.passed.own));
    let tests = green.filter(|own| !own.is_empty()).or(task.red.as_ref().map(|red| &red.failing));
    let can = |order| run.refusal(&order).is_none();
    Ok(json!({
        "id": name,
        "title": spec.title,
        "state": ended.map_or(task.phase.label(), |ended| &ended.outcome),
        "description": super::markdown::tree(&spec.description),
        "criteria": spec.steps.iter().chain(&spec.criteria).collect::<Vec<_>>(),
        "needs": spec.depends_on,
        "summary": task.summary,
        "reason": progress.parked.and_then(|it| it.reason).or(progress.aside),
        "commit": task.landed.as_ref().map(Oid::short),
        "pull": progress.pull,
        "checkout": task.checkout.as_ref().filter(|it| task.phase.is_aside() && std::path::Path::new(it).is_dir()),
        "cost": (task.spend.calls > 0).then(|| cost(&task.spend)),
        "tries": task.tries_spent,
        "tests": tests.into_iter().flatten().take(MOST_TESTS).map(ToString::to_string).collect::<Vec<_>>(),
        "red": task.red.as_ref().map(|red| printable(&red.evidence)),
        "is_green": green.is_some(),
        "marks": task.marks(),
        "reviews": reviews.collect::<Vec<_>>(),
        "history": lines.map(|line| json!({ "line": line, "detail": line.detail })).collect::<Vec<_>>(),
        "diff": change_of(tracker, task, room),
        "can_retry": can(Order::Retry { item: id.clone(), hint: String::new() }),
        "can_skip": can(Order::Skip { item: id }),
        "can_take": run.work_to_take(name).is_ok(),
    }))
}

fn change_of(tracker: &Tracker, task: &Task, room: usize) -> String {
    match (&task.landed, &task.draft) {
        (Some(commit), _) => diff(tracker, &Oid(format!("{commit}^")), commit, room),
        (None, Some(draft)) if draft.work != draft.base => {
            diff(tracker, &draft.base, &draft.work, room)
        }
        _ => String::new(),
    }
}

/// The first `room` bytes of a change, less the marks in the work file, and the command for the rest.
pub(super) fn diff(tracker: &Tracker, old: &Oid, new: &Oid, room: usize) -> String {
    let rest = format!("`git diff {old} {new}` shows all of it.");
    let marked =
        Vec::from_iter(
            tracker.run().charter.work_file.as_deref().filter(|it| {
                !it.starts_with('/') && std::path::Path::new(it).extension().is_some()
            }),
        );
    match (room > 0).then(|| tracker.stored.repo().patch_without(old, new, 3, &marked)) {
        Some(Ok(patch)) if patch.len() <= room => printable(&patch),
        Some(Ok(patch)) => {
            format!("{}\n\\ {rest}", printable(&patch[..patch.floor_char_boundary(room)]))
        }
        Some(Err(_)) => "\\ This repository no longer has these commits.".into(),
        None => format!("\\ {rest}"),
    }
}

pub(super) fn activity(tracker: &Tracker, name: &str, room: u64) -> Value {
    let mut seen = std::collections::BTreeSet::new();
    let spans =
        tracker.spans_of.get(name).into_iter().flatten().rev().map(|at| &tracker.spans[*at]);
    let steps = spans.filter(|span| seen.insert(span.job)).filter_map(|span| {
        let (text, is_live) = (tracker.stored.activity(span.job, room), span.end.is_none() && tracker.is_running);
        (is_live || span.agent.is_some() && !text.is_empty())
            .then(|| json!({ "job": span.job, "step": span.step, "agent": span.agent, "worker": span.worker, "is_live": is_live, "text": text }))
    });
    json!({ "steps": steps.take(LATEST_STEPS).collect::<Vec<_>>() })
}
