//! `attach` and `wait`: following a run whose engine is another process.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use autoland_engine::runs::{POLL, StoredRun};
use autoland_engine::{Machine, Observer};
use autoland_model::job::Job;

use super::{drive, inspect};
use crate::cli::WhichRun;
use crate::exit::Exit;
use crate::ui::Ui;
use crate::view::live::Display;

pub(super) fn attach(ui: &Ui, machine: &Machine, which: &WhichRun) -> Result<Exit> {
    let stored = StoredRun::open(machine, which.run.as_deref())?;
    let (mut state, display) = (None, Display::new(ui));
    let mut last = stored.follow(&mut state, 0, |_, _| Ok(()))?;
    if stored.engine().is_some() {
        ui.say(&format!("Attached to {}. Ctrl-C leaves it running.\n", stored.id()));
    }
    loop {
        // Asked first, so that the last read has everything that the engine wrote.
        let is_running = stored.engine().is_some();
        last = stored.follow(&mut state, last, |run, record| {
            display.events(run, std::slice::from_ref(record));
            Ok(())
        })?;
        let run = state.as_ref().context("the journal is empty")?;
        if !is_running {
            drop(display);
            ui.say("");
            return drive::conclude(ui, machine, run);
        }
        display.events(run, &[]);
        for (id, _) in run.running().filter(|(_, job)| matches!(job, Job::Agent(_))) {
            stored
                .activity(id, 400)
                .lines()
                .last()
                .into_iter()
                .for_each(|line| display.activity(id, line));
        }
        std::thread::sleep(POLL);
    }
}

pub(super) fn wait(
    ui: &Ui,
    machine: &Machine,
    which: &WhichRun,
    patience: Option<Duration>,
) -> Result<Exit> {
    let (stored, start) = (StoredRun::open(machine, which.run.as_deref())?, Instant::now());
    let exit = loop {
        if stored.engine().is_none() {
            break Exit::of_run(&stored.state()?);
        } else if stored.status()?.run.inbox.iter().any(|question| question.blocking) {
            break Exit::NeedsPerson;
        } else if patience.is_some_and(|limit| start.elapsed() >= limit) {
            break Exit::Stopped;
        }
        std::thread::sleep(POLL * 2);
    };
    inspect::status(ui, machine, &WhichRun { run: Some(stored.id().to_owned()) }).map(|_| exit)
}
