//! What the dashboard and the HTML report show. It comes from the same events, and has the same
//! words, as the terminal.

mod deeds;
mod item;
mod markdown;
mod overview;
mod question;
mod tracker;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use autoland_engine::Machine;
use autoland_engine::runs::StoredRun;
use autoland_web::{Backend, Deed, Query, View};
use serde_json::{Value, json};

use self::tracker::Tracker;

/// How much of one diff or log the page gets. A report has less of each, and a limit for all.
const LIVE: Room = Room { diff: 300_000, log: 40_000 };
const REPORTED: Room = Room { diff: 60_000, log: 2000 };
const DIFFS_IN_A_REPORT: usize = 8_000_000;
/// How many runs stay in memory.
const MOST_TRACKERS: usize = 4;

#[derive(Clone, Copy)]
struct Room {
    diff: usize,
    log: u64,
}

pub(crate) struct Dashboard {
    machine: Machine,
    trackers: Mutex<HashMap<String, Tracker>>,
}

impl Dashboard {
    pub(crate) fn new(machine: Machine) -> Self {
        Self { machine, trackers: Mutex::default() }
    }
}

impl Backend for Dashboard {
    fn ask(&self, Query { view, run, name }: &Query) -> Result<Value> {
        if *view == View::Runs {
            return Ok(
                json!({ "names": StoredRun::names(&self.machine)?, "running": StoredRun::running(&self.machine)? }),
            );
        }
        let mut trackers = self.trackers.lock().unwrap_or_else(PoisonError::into_inner);
        if trackers.len() >= MOST_TRACKERS && !trackers.contains_key(run) {
            trackers.clear();
        }
        let tracker = match trackers.entry(run.clone()) {
            Entry::Occupied(known) if known.get().stored.is_current() => known.into_mut(),
            entry => entry
                .insert_entry(Tracker::new(StoredRun::open(&self.machine, Some(run))?))
                .into_mut(),
        };
        tracker.catch_up()?;
        show(tracker, *view, name, LIVE)
    }

    fn act(&self, deed: &Deed) -> Result<Value> {
        deeds::carry_out(&self.machine, deed)
    }
}

fn show(tracker: &Tracker, view: View, name: &str, room: Room) -> Result<Value> {
    Ok(match view {
        View::Runs => json!({ "names": [tracker.stored.id()], "running": [] }),
        View::Pulse => json!({ "version": tracker.version() }),
        View::Run => overview::of(tracker),
        View::Timeline => json!({ "spans": tracker.spans }),
        View::Item => item::of(tracker, name, room.diff)?,
        View::Activity => item::activity(tracker, name, room.log),
        View::Question => question::of(tracker, name)?,
    })
}

/// One file with every view of the run.
pub(crate) fn report(stored: StoredRun) -> Result<String> {
    let mut tracker = Tracker::new(stored);
    tracker.catch_up()?;
    let (run, mut left) = (tracker.run(), DIFFS_IN_A_REPORT);
    let mut answers = json!({ "item": {}, "activity": {}, "question": {} });
    for (key, view) in [
        ("runs", View::Runs),
        ("pulse", View::Pulse),
        ("run", View::Run),
        ("timeline", View::Timeline),
    ] {
        answers[key] = json!({ "": show(&tracker, view, "", REPORTED)? });
    }
    for name in run
        .board
        .items()
        .iter()
        .map(|item| &item.spec.id)
        .chain(run.visits.keys().map(|key| &key.0))
    {
        let item =
            show(&tracker, View::Item, name, Room { diff: REPORTED.diff.min(left), ..REPORTED })?;
        left = left.saturating_sub(item["diff"].as_str().map_or(0, str::len));
        answers["item"][name] = item;
        answers["activity"][name] = show(&tracker, View::Activity, name, REPORTED)?;
    }
    for number in run.inbox().map(|question| question.id.to_string()) {
        answers["question"][&number] = show(&tracker, View::Question, &number, REPORTED)?;
    }
    Ok(autoland_web::report(&answers)?)
}
