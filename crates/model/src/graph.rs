//! The work graph: items and what they depend on.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

/// One piece of work, as a plan or a work file describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ItemSpec {
    /// Unique within a run.
    pub id: String,
    /// One line.
    pub title: String,
    /// Whatever else the builder should know.
    pub description: String,
    /// What must be true when it is done.
    pub criteria: Vec<String>,
    /// The ids that must land first.
    pub depends_on: Vec<String>,
    /// Files that it is expected to change. Items that share one do not run together.
    pub files: Vec<String>,
    /// Whether its source already calls it done.
    pub done: bool,
}

/// A reason why a list of items cannot be built. `item` is a position in that list.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GraphFault {
    /// The id is empty, too long or not one line.
    #[error("item {} needs an id of 1 to {MAX_ID} characters on one line", .item + 1)]
    BadId { item: usize },
    /// There is nothing to build from.
    #[error("`{id}` does not say what to build")]
    Empty { item: usize, id: String },
    /// An earlier item has this id.
    #[error("the id `{id}` is used twice")]
    Duplicate { item: usize, id: String },
    /// It names itself as a dependency.
    #[error("`{id}` depends on itself")]
    SelfReference { item: usize, id: String },
    /// It names a dependency that is not in the list.
    #[error("`{id}` depends on `{missing}`, and no item has that id")]
    Unknown { item: usize, id: String, missing: String },
    /// The ids in `path` each depend on the next, and the last is the first again.
    #[error("the dependencies form a cycle: {}", .path.join(" -> "))]
    Cycle { item: usize, path: Vec<String> },
}

const MAX_ID: usize = 200;

/// Finds every fault in `items`, in time linear in their size.
pub fn faults(items: &[ItemSpec]) -> Vec<GraphFault> {
    let items = &items.iter().collect::<Vec<_>>();
    let mut found = Vec::new();
    let index = positions(items);
    for (item, spec) in items.iter().enumerate() {
        let id = || spec.id.clone();
        if spec.id.trim().is_empty()
            || spec.id.chars().count() > MAX_ID
            || spec.id.contains(char::is_control)
        {
            found.push(GraphFault::BadId { item });
        } else if index[spec.id.as_str()] != item {
            found.push(GraphFault::Duplicate { item, id: id() });
        }
        if !spec.done && spec.title.trim().is_empty() {
            found.push(GraphFault::Empty { item, id: id() });
        }
        for dependency in &spec.depends_on {
            if *dependency == spec.id {
                found.push(GraphFault::SelfReference { item, id: id() });
            } else if !index.contains_key(dependency.as_str()) {
                found.push(GraphFault::Unknown { item, id: id(), missing: dependency.clone() });
            }
        }
    }
    found.extend(cycles(items, &edges(items)));
    found
}

/// For each item, how many unfinished items lie on the longest chain that starts with it.
pub fn chain_lengths(items: &[&ItemSpec]) -> Vec<usize> {
    let edges = edges(items);
    let mut lengths = vec![1; items.len()];
    for item in dependencies_first(&edges).into_iter().rev().filter(|&item| !items[item].done) {
        for &dependency in &edges[item] {
            lengths[dependency] = lengths[dependency].max(lengths[item] + 1);
        }
    }
    lengths
}

/// The position of the first item with each id.
fn positions<'a>(items: &[&'a ItemSpec]) -> HashMap<&'a str, usize> {
    items.iter().enumerate().rev().map(|(at, spec)| (spec.id.as_str(), at)).collect()
}

/// Each item's known dependencies other than itself.
fn edges(items: &[&ItemSpec]) -> Vec<Vec<usize>> {
    let index = positions(items);
    let of = |spec: &&ItemSpec| {
        let others = spec.depends_on.iter().filter(|id| **id != spec.id);
        others.filter_map(|id| index.get(id.as_str()).copied()).collect()
    };
    items.iter().map(of).collect()
}

/// A topological order. It leaves out whatever is on or behind a cycle.
fn dependencies_first(edges: &[Vec<usize>]) -> Vec<usize> {
    let mut unmet: Vec<usize> = edges.iter().map(Vec::len).collect();
    let mut dependents = vec![Vec::new(); edges.len()];
    for (item, dependencies) in edges.iter().enumerate() {
        for &dependency in dependencies {
            dependents[dependency].push(item);
        }
    }
    let mut order: Vec<usize> = (0..edges.len()).filter(|&item| unmet[item] == 0).collect();
    let mut next = 0;
    while let Some(&item) = order.get(next) {
        next += 1;
        for &dependent in &dependents[item] {
            unmet[dependent] -= 1;
            if unmet[dependent] == 0 {
                order.push(dependent);
            }
        }
    }
    order
}

/// Every item that a topological order leaves out has a dependency that is left out too, so
/// following those must end in a cycle.
fn cycles(items: &[&ItemSpec], edges: &[Vec<usize>]) -> Vec<GraphFault> {
    let mut stuck = vec![true; items.len()];
    for item in dependencies_first(edges) {
        stuck[item] = false;
    }
    let mut seen = vec![false; items.len()];
    let mut found = Vec::new();
    for start in (0..items.len()).filter(|&item| stuck[item]) {
        let mut walk = Vec::new();
        let mut item = start;
        while !std::mem::replace(&mut seen[item], true) {
            walk.push(item);
            item = *edges[item].iter().find(|&&next| stuck[next]).expect("see the doc comment");
        }
        if let Some(first) = walk.iter().position(|&step| step == item) {
            let path = walk[first..].iter().chain([&item]).map(|&at| items[at].id.clone());
            found.push(GraphFault::Cycle { item, path: path.collect() });
        }
    }
    found
}
