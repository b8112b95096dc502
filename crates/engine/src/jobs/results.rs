//! Remembers what each check gave on each tree, so that none runs there twice but to tell a flake.
//!
//! Results are kept for one session only: between sessions the user may have repaired the machine.

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Mutex};

use autoland_model::check::{Check, Suite};
use autoland_model::ids::Oid;
use autoland_model::run::Run;

use super::checker::Subject;

pub(super) type Runs = Vec<Arc<Suite>>;

/// How many runs of one check a job goes back and forth between.
const PER_JOB: usize = 4;
/// `verify` follows no run, and still goes back and forth.
const FEWEST_JOBS: usize = 8;

struct Entry {
    tree: Oid,
    check: Check,
    /// The commits that the tree has been asked for by.
    commits: HashSet<Oid>,
    runs: Arc<Mutex<Runs>>,
}

#[derive(Default)]
pub(super) struct Results {
    /// The most recently wanted last.
    entries: VecDeque<Entry>,
    /// The commits that work builds on, or that wait to be judged.
    in_play: HashSet<Oid>,
    /// The check slots times the checks.
    room: usize,
}

impl Results {
    /// Notes what `run` may still ask for.
    pub(super) fn follow(&mut self, run: &Run) {
        let drafts = run.open.iter().map(|owner| run.task(owner).draft());
        let bases = drafts.flat_map(|draft| [&draft.base, &draft.red]);
        let batches = run.queue.in_flight().map(|batch| &batch.commit);
        self.in_play = bases.chain(batches).chain([&run.queue.tip]).cloned().collect();
        self.room = run.settings().check_jobs * run.checks.len();
    }

    pub(super) fn of(&mut self, check: &Check, subject: &Subject) -> Arc<Mutex<Runs>> {
        let is_it = |entry: &Entry| entry.tree == subject.tree && entry.check == *check;
        let known = self.entries.iter().rposition(is_it).and_then(|at| self.entries.remove(at));
        let mut entry = known.unwrap_or_else(|| Entry {
            tree: subject.tree.clone(),
            check: check.clone(),
            commits: HashSet::new(),
            runs: Arc::default(),
        });
        entry.commits.insert(subject.commit.clone());
        let runs = Arc::clone(&entry.runs);
        self.entries.push_back(entry);
        self.forget_oldest();
        runs
    }

    fn forget_oldest(&mut self) {
        let is_spare = |entry: &Entry| {
            Arc::strong_count(&entry.runs) == 1 && entry.commits.is_disjoint(&self.in_play)
        };
        let spare = self.entries.iter().filter(|entry| is_spare(entry)).count();
        let mut excess = spare.saturating_sub(PER_JOB * self.room.max(FEWEST_JOBS));
        self.entries.retain(|entry| {
            let goes = excess > 0 && is_spare(entry);
            excess -= usize::from(goes);
            !goes
        });
    }
}
