//! How a work list would be built if every item went well: for `graph` and `next`.

use std::cmp::Reverse;

use crate::graph::{Graph, ItemSpec};
use crate::text::trim_middle;
use crate::turns::Turns;
use crate::work_list::{LONGEST_CONTEXT, Row, WorkList};

/// Where an item stands before a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// Its file calls it done.
    Done,
    /// It could start now.
    Ready,
    /// It waits for a dependency, or for its turn.
    Waiting,
    /// It is not built: its file holds it back, or something that it depends on.
    Held,
}

impl State {
    /// The word for it in output.
    pub fn label(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Ready => "ready",
            Self::Waiting => "waiting",
            Self::Held => "held",
        }
    }
}

/// Items are named by the positions of their rows.
pub struct Outlook {
    /// The dependencies.
    pub graph: Graph,
    /// Each item's state.
    pub states: Vec<State>,
    /// Each batch can run at once when those before it have landed, and is in its starting order.
    pub batches: Vec<Vec<usize>>,
    /// The longest chain still to build, by dependencies and by the list's order.
    pub critical_path: Vec<usize>,
}

impl Outlook {
    /// Works it out, in time about linear in the list's size.
    pub fn of(list: &WorkList) -> Self {
        let graph = list.graph();
        let mut states = vec![State::Waiting; list.rows.len()];
        for at in graph.dependencies_first() {
            let is_held = |&dependency: &usize| states[dependency] == State::Held;
            if list.rows[at].item.done {
                states[at] = State::Done;
            } else if list.rows[at].hold.is_some() || graph.dependencies(at).iter().any(is_held) {
                states[at] = State::Held;
            }
        }
        let is_open = |at: usize| states[at] == State::Waiting;
        let chains = graph.chain_lengths(is_open);
        let rank = |&at: &usize| (Reverse(chains[at]), list.rows[at].precedence, at);
        let mut batches = batches(list, &graph, is_open);
        batches.iter_mut().for_each(|batch| batch.sort_by_cached_key(rank));
        let critical_path = critical_path(list, &graph, &batches);
        batches.iter().take(1).flatten().for_each(|&at| states[at] = State::Ready);
        Self { graph, states, batches, critical_path }
    }

    /// The items that could start now, in the order that they would.
    pub fn ready(&self) -> &[usize] {
        self.batches.first().map_or(&[], Vec::as_slice)
    }

    /// Why the item is not built, if it is held.
    pub fn why_held(&self, list: &WorkList, at: usize) -> Option<String> {
        let is_held = |at: &usize| self.states[*at] == State::Held;
        let row = &list.rows[Some(at).filter(is_held)?];
        row.hold.clone().or_else(|| {
            let dependency = self.graph.dependencies(at).iter().copied().find(is_held)?;
            Some(format!("needs {}", list.rows[dependency].item.id))
        })
    }
}

fn batches(list: &WorkList, graph: &Graph, is_open: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
    let all = 0..list.rows.len();
    let count_unmet = |at| graph.dependencies(at).iter().filter(|&&on| is_open(on)).count();
    let mut unmet: Vec<usize> = all.clone().map(count_unmet).collect();
    let mut turns = Turns::new(list.rows.iter().map(|row| row.item.turn));
    let mut is_placed = vec![false; all.len()];
    let mut freed: Vec<usize> = all.filter(|&at| is_open(at) && unmet[at] == 0).collect();
    let mut batches: Vec<Vec<usize>> = Vec::new();
    loop {
        let mut batch = freed.clone();
        batch.extend(freed.drain(..).flat_map(|at| turns.set_able(at, true)));
        batch
            .extend(batches.last().into_iter().flatten().flat_map(|&at| turns.set_able(at, false)));
        batch.retain(|&at| turns.has_come(at) && !std::mem::replace(&mut is_placed[at], true));
        if batch.is_empty() {
            return batches;
        }
        for &dependent in batch.iter().flat_map(|&at| graph.dependents(at)) {
            unmet[dependent] -= 1;
            freed.extend((unmet[dependent] == 0 && is_open(dependent)).then_some(dependent));
        }
        batches.push(batch);
    }
}

/// Walks back from the last batch. Each item waited for one in the batch before its own: for a
/// dependency, or else for its turn.
fn critical_path(list: &WorkList, graph: &Graph, batches: &[Vec<usize>]) -> Vec<usize> {
    let lane = |at: usize| list.rows[at].item.turn.map(|turn| turn.lane);
    let mut path: Vec<usize> = Vec::with_capacity(batches.len());
    for batch in batches.iter().rev() {
        let awaited = path.last().and_then(|&next| {
            let members = || batch.iter().copied();
            let dependency = members().find(|&at| graph.dependents(at).contains(&next));
            dependency.or_else(|| members().find(|&at| lane(at) == lane(next)))
        });
        path.push(awaited.unwrap_or(batch[0]));
    }
    path.reverse();
    path
}

impl WorkList {
    /// What a run is given: the items to build, the most wanted first, and the bare done ones.
    /// Also the id of each item that is not built, with the reason.
    pub fn into_items(self) -> (Vec<ItemSpec>, Vec<(String, String)>) {
        let outlook = Outlook::of(&self);
        let left_out = (0..self.rows.len())
            .filter_map(|at| Some((self.rows[at].item.id.clone(), outlook.why_held(&self, at)?)));
        let left_out = left_out.collect();
        let mut rows: Vec<(Row, State)> = self.rows.into_iter().zip(outlook.states).collect();
        rows.sort_by_key(|(row, _)| row.precedence);
        let item = |(Row { item, groups, .. }, state): (Row, State)| match state {
            State::Held => None,
            State::Done => {
                Some(ItemSpec { id: item.id, title: item.title, done: true, ..ItemSpec::default() })
            }
            State::Ready | State::Waiting => {
                let groups = groups.iter().filter_map(|group| self.groups.get(group));
                let parts = [&self.about].into_iter().chain(groups).filter(|part| !part.is_empty());
                let parts = parts.map(|part| trim_middle(part, LONGEST_CONTEXT));
                Some(ItemSpec { context: parts.collect::<Vec<_>>().join("\n\n"), ..item })
            }
        };
        (rows.into_iter().filter_map(item).collect(), left_out)
    }
}
