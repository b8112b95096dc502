//! Which workers there are, so far as the engine can tell.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use autoland_model::text::some_of;
use autoland_model::workers::Beat;
use autoland_remote::VERSION;
use serde::{Deserialize, Serialize};

/// The server lists a dead worker for this long.
const AFTERGLOW: Duration = Duration::from_secs(90);
const ROLL_LASTS: Duration = Duration::from_secs(2);

/// How a worker signs the roll. It keeps its shape in every version.
#[derive(Serialize, Deserialize)]
pub(super) struct Badge {
    pub(super) name: String,
    pub(super) version: String,
    /// What tells its clone from any other.
    pub(super) place: String,
    pub(super) takes_agents: bool,
    pub(super) takes_checks: bool,
    /// `None` stands for the steps that ask for no label.
    pub(super) labels: Vec<Option<String>>,
}

#[derive(Default)]
pub(super) struct Presence {
    roll: Vec<Badge>,
    called_at: Option<Instant>,
    /// Those that did not take a step of their own, and when.
    silent: BTreeMap<String, Instant>,
    /// Those that have had a step in this session.
    used: BTreeSet<String>,
    /// The delays that have been told, since steps last went through.
    told: BTreeSet<String>,
}

impl Presence {
    pub(super) fn is_stale(&self) -> bool {
        self.called_at.is_none_or(|at| at.elapsed() > ROLL_LASTS)
    }

    pub(super) fn take_roll(&mut self, words: &[String]) {
        self.roll = words.iter().filter_map(|words| serde_json::from_str(words).ok()).collect();
        self.called_at = Some(Instant::now());
    }

    pub(super) fn heard_from(&mut self, worker: &str) {
        self.silent.remove(worker);
        self.used.insert(worker.to_owned());
    }

    pub(super) fn missed(&mut self, worker: &str) {
        self.silent.insert(worker.to_owned(), Instant::now());
    }

    pub(super) fn is_gone(&self, worker: &str) -> bool {
        self.silent.get(worker).is_some_and(|since| since.elapsed() < AFTERGLOW)
    }

    /// Whether `topic` has not come up since it was last settled.
    pub(super) fn is_news(&mut self, topic: &str) -> bool {
        self.told.insert(topic.to_owned())
    }

    /// Settles every topic that begins so.
    pub(super) fn settle(&mut self, topic: &str) {
        self.told.retain(|told| !told.starts_with(topic));
    }

    /// Every worker that may have something of the run's.
    pub(super) fn acquaintances(&self) -> BTreeSet<String> {
        let listed = self.roll.iter().filter(|badge| badge.version == VERSION);
        listed.map(|badge| &badge.name).chain(&self.used).cloned().collect()
    }

    /// What to say, if no worker takes the steps of `beat`.
    pub(super) fn vacancy(&self, beat: &Beat) -> Option<String> {
        let fits = |badge: &&Badge| {
            let takes = if beat.is_for_agents { badge.takes_agents } else { badge.takes_checks };
            takes && badge.labels.contains(&beat.label) && !self.is_gone(&badge.name)
        };
        let (ours, others): (Vec<_>, Vec<_>) =
            self.roll.iter().filter(fits).partition(|badge| badge.version == VERSION);
        let others = some_of(others.iter().map(|it| format!("{} ({})", it.name, it.version)), 5);
        let but = if others.is_empty() { others } else { format!(", but for {others}") };
        ours.is_empty().then(|| format!("no worker takes {beat}{but}"))
    }
}
