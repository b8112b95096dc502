//! A run's items, indexed so that finding the next one costs the same however many there are.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::graph::{self, ItemSpec, Turn};
use crate::ids::StageKey;
use crate::task::{Claim, Phase, Task};
use crate::turns::Turns;

/// The order in which items get a slot: the longest remaining chain first, then as listed.
pub type Rank = (Reverse<usize>, usize);

/// The items. Everything but `items` is derived from it.
#[derive(Clone, Debug, Default)]
pub struct Board {
    items: Vec<Item>,
    index: HashMap<String, usize>,
    dependents: Vec<Vec<usize>>,
    unmet: Vec<usize>,
    chains: Vec<usize>,
    turns: Turns,
    ready: BTreeSet<Rank>,
    landed: usize,
}

impl Board {
    /// Every item, as listed.
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// The item `id`.
    pub fn get(&self, id: &str) -> Option<&Item> {
        self.index.get(id).map(|&at| &self.items[at])
    }

    /// How many items have landed.
    pub fn landed(&self) -> usize {
        self.landed
    }

    /// The waiting items whose dependencies have landed and whose turn has come, in the order that they should start.
    pub fn ready(&self) -> impl Iterator<Item = &Item> {
        self.ready.iter().map(|&(_, at)| &self.items[at])
    }

    /// The rank of the item `id`.
    pub fn rank(&self, id: &str) -> Option<Rank> {
        self.index.get(id).map(|&at| (Reverse(self.chains[at]), at))
    }

    /// The dependencies of `item` that have not landed. One that the board lacks was done before.
    pub fn unmet<'a>(&'a self, item: &'a Item) -> impl Iterator<Item = &'a Item> {
        let dependencies = item.spec.depends_on.iter().filter_map(|id| self.get(id));
        dependencies.filter(|dependency| dependency.task.phase != Phase::Landed)
    }

    /// The caller must not change the phase, which the indexes follow: see [`Self::set_phase`].
    pub(crate) fn task_mut(&mut self, id: &str) -> Option<&mut Task> {
        self.index.get(id).map(|&at| &mut self.items[at].task)
    }

    pub(crate) fn set_phase(&mut self, id: &str, phase: Phase) {
        let at = self.index[id];
        self.items[at].task.phase = phase;
        if phase == Phase::Landed {
            self.landed += 1;
            for dependent in std::mem::take(&mut self.dependents[at]) {
                self.unmet[dependent] -= 1;
                self.update_ready(dependent);
            }
        }
        self.update_ready(at);
    }

    /// Adds `specs` to `stage`, or rewords the items that have their ids, and removes `dropped`.
    pub(crate) fn plan(&mut self, stage: &StageKey, specs: &[ItemSpec], dropped: &[String]) {
        for spec in specs {
            let (spec, stage) = (spec.clone(), stage.clone());
            match self.index.get(&spec.id) {
                Some(&at) => (self.items[at].spec, self.items[at].stage) = (spec, stage),
                None => self.items.push(Item { spec, stage, task: Task::default() }),
            }
        }
        let dropped: HashSet<&String> = dropped.iter().collect();
        self.items.retain(|item| !dropped.contains(&item.spec.id));
        self.reindex();
    }

    /// Forgets all that the item `id` has done, but not what it has cost.
    pub(crate) fn start_again(&mut self, id: &str) {
        let task = &mut self.items[self.index[id]].task;
        *task = Task { spend: task.spend, ..Task::default() };
        self.reindex();
    }

    fn reindex(&mut self) {
        self.landed = self.items.iter().filter(|item| item.task.phase == Phase::Landed).count();
        self.index =
            self.items.iter().enumerate().map(|(at, item)| (item.spec.id.clone(), at)).collect();
        self.chains =
            graph::chain_lengths(&self.items.iter().map(|item| &item.spec).collect::<Vec<_>>());
        let mut dependents = vec![Vec::new(); self.items.len()];
        let mut unmet = vec![0; self.items.len()];
        for (at, item) in self.items.iter().enumerate() {
            for dependency in self.unmet(item) {
                dependents[self.index[&dependency.spec.id]].push(at);
                unmet[at] += 1;
            }
        }
        (self.dependents, self.unmet) = (dependents, unmet);
        let mut lanes = BTreeMap::new();
        self.turns = Turns::new(self.items.iter().map(|item| {
            // Each stage's list has its own order.
            let (turn, next) = (item.spec.turn?, lanes.len());
            Some(Turn { lane: *lanes.entry((&item.stage, turn.lane)).or_insert(next), ..turn })
        }));
        self.ready.clear();
        (0..self.items.len()).for_each(|at| self.update_ready(at));
    }

    fn update_ready(&mut self, at: usize) {
        let has_stopped = self.items[at].task.phase.is_aside()
            || matches!(self.items[at].task.phase, Phase::Landed | Phase::Blocked);
        let others = self.turns.set_able(at, !has_stopped && self.unmet[at] == 0);
        for at in others.into_iter().chain([at]) {
            let rank = (Reverse(self.chains[at]), at);
            let is_waiting = self.items[at].task.phase == Phase::Waiting;
            if is_waiting && self.unmet[at] == 0 && self.turns.has_come(at) {
                self.ready.insert(rank);
            } else {
                self.ready.remove(&rank);
            }
        }
    }
}

/// An item with its place in the run.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// What to build.
    pub spec: ItemSpec,
    /// The `build` stage that it belongs to.
    pub stage: StageKey,
    /// How far it has come.
    pub task: Task,
}

impl Item {
    /// Its title and the reason, if a reviewer has agreed that the code did this already.
    pub fn why_unneeded(&self) -> Option<String> {
        let Some(Claim::AlreadyDone(reason)) = &self.task.claim else { return None };
        let line = crate::text::one_line(&format!("{}: {reason}", self.spec.title), 600);
        (self.task.phase == Phase::Landed).then_some(line)
    }
}
