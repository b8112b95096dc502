//! The work graph: items and what they depend on.

use foldhash::{HashMap, HashMapExt};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// One piece of work, as a plan or a work file describes it. Empty fields are not stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ItemSpec {
    /// Unique within a run.
    pub id: String,
    /// One line.
    pub title: String,
    /// Whatever else the builder should know.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// What must be true when it is done.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub criteria: Vec<String>,
    /// Its subtasks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<String>,
    /// What its work file says of the project, and of its phase or milestone.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub context: String,
    /// The ids that must land first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    /// Its place in a list whose order is kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<Turn>,
    /// Files that it is expected to change. Items that share one do not run together.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    /// The Taskmaster tag that holds it, or its file within a folder of Gherkin.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub part: String,
    /// The heading that it is under, which tells it from another item with its title.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub heading: String,
    /// What it is made of, if it is a milestone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<ItemSpec>,
    /// The number of its issue on the forge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue: Option<u64>,
    /// Whether its source already calls it done.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub done: bool,
    /// Whether the engine has made it, for a fault that it found.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_fix: bool,
}

/// An item lets those with a lower `place` in its `lane` go first, as long as they can move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Turn {
    /// Lanes do not wait for each other.
    pub lane: usize,
    /// Items with the same place may run together.
    pub place: usize,
}

impl ItemSpec {
    /// The item with its empty fields too, since a template may not read one that is absent.
    pub fn in_full(&self) -> Value {
        let Self { id, title, description, criteria, steps, context, .. } = self;
        let Self { depends_on, turn, files, part, done, .. } = self;
        json!({
            "id": id, "title": title, "description": description, "criteria": criteria,
            "steps": steps, "context": context, "depends_on": depends_on, "turn": turn,
            "files": files, "part": part, "done": done, "issue": self.issue, "is_fix": self.is_fix,
            "features": self.features.iter().map(Self::in_full).collect::<Vec<_>>(),
        })
    }

    /// Whether `other` asks for the same work, apart from its title.
    pub fn has_same_details(&self, other: &Self) -> bool {
        (&self.description, &self.criteria, &self.steps)
            == (&other.description, &other.criteria, &other.steps)
    }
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
pub fn faults<'a>(items: impl IntoIterator<Item = &'a ItemSpec>) -> Vec<GraphFault> {
    let items: Vec<&ItemSpec> = items.into_iter().collect();
    let index = positions(&items);
    let graph = Graph::indexed(&items, &index);
    let has_duplicates = index.len() < items.len();
    let mut found = Vec::new();
    for (item, spec) in items.iter().enumerate() {
        let id = || spec.id.clone();
        if spec.id.trim().is_empty()
            || spec.id.chars().count() > MAX_ID
            || spec.id.contains(char::is_control)
        {
            found.push(GraphFault::BadId { item });
        } else if has_duplicates && index[spec.id.as_str()] != item {
            found.push(GraphFault::Duplicate { item, id: id() });
        }
        if !spec.done && spec.title.trim().is_empty() {
            found.push(GraphFault::Empty { item, id: id() });
        }
        if graph.dependencies(item).len() == spec.depends_on.len() {
            continue;
        }
        for dependency in &spec.depends_on {
            if *dependency == spec.id {
                found.push(GraphFault::SelfReference { item, id: id() });
            } else if !index.contains_key(dependency.as_str()) {
                found.push(GraphFault::Unknown { item, id: id(), missing: dependency.clone() });
            }
        }
    }
    found.extend(cycles(&items, &graph));
    found
}

/// For each item, how many unfinished items lie on the longest chain that starts with it.
pub fn chain_lengths(items: &[&ItemSpec]) -> Vec<usize> {
    Graph::of(items).chain_lengths(|item| !items[item].done)
}

/// The position of the first item with each id.
fn positions<'a>(items: &[&'a ItemSpec]) -> HashMap<&'a str, usize> {
    let mut index = HashMap::with_capacity(items.len());
    index.extend(items.iter().enumerate().rev().map(|(at, spec)| (spec.id.as_str(), at)));
    index
}

/// The dependencies among a list of items, by position. Unknown ids and self-references are left out.
pub struct Graph {
    dependencies: Lists,
    dependents: Lists,
}

/// A list of positions for each item, end to end, since a large graph has many short ones.
struct Lists {
    starts: Vec<usize>,
    all: Vec<usize>,
}

impl Lists {
    fn of(&self, item: usize) -> &[usize] {
        &self.all[self.starts[item]..self.starts[item + 1]]
    }

    fn reversed(&self) -> Self {
        let mut starts = vec![0; self.starts.len()];
        self.all.iter().for_each(|&to| starts[to + 1] += 1);
        (1..starts.len()).for_each(|item| starts[item] += starts[item - 1]);
        let (mut free, mut all) = (starts.clone(), vec![0; self.all.len()]);
        for from in 0..starts.len() - 1 {
            for &to in self.of(from) {
                all[free[to]] = from;
                free[to] += 1;
            }
        }
        Self { starts, all }
    }
}

impl Graph {
    /// The graph of `items`.
    pub fn of(items: &[&ItemSpec]) -> Self {
        Self::indexed(items, &positions(items))
    }

    fn indexed(items: &[&ItemSpec], index: &HashMap<&str, usize>) -> Self {
        let mut dependencies = Lists { starts: vec![0], all: Vec::new() };
        for spec in items {
            let others = spec.depends_on.iter().filter(|id| **id != spec.id);
            dependencies.all.extend(others.filter_map(|id| index.get(id.as_str())));
            dependencies.starts.push(dependencies.all.len());
        }
        Self { dependents: dependencies.reversed(), dependencies }
    }

    fn len(&self) -> usize {
        self.dependencies.starts.len() - 1
    }

    /// What `item` depends on.
    pub fn dependencies(&self, item: usize) -> &[usize] {
        self.dependencies.of(item)
    }

    /// What depends on `item`.
    pub fn dependents(&self, item: usize) -> &[usize] {
        self.dependents.of(item)
    }

    /// A topological order. It leaves out whatever is on or behind a cycle.
    pub(crate) fn dependencies_first(&self) -> Vec<usize> {
        let mut unmet: Vec<usize> = (0..self.len()).map(|at| self.dependencies(at).len()).collect();
        let mut order: Vec<usize> = (0..self.len()).filter(|&item| unmet[item] == 0).collect();
        let mut next = 0;
        while let Some(&item) = order.get(next) {
            next += 1;
            for &dependent in self.dependents(item) {
                unmet[dependent] -= 1;
                if unmet[dependent] == 0 {
                    order.push(dependent);
                }
            }
        }
        order
    }

    /// For each item, how many lie on the longest chain of those that `count` which starts with it.
    pub(crate) fn chain_lengths(&self, count: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut lengths = vec![1; self.len()];
        for item in self.dependencies_first().into_iter().rev().filter(|&item| count(item)) {
            for &dependency in self.dependencies(item) {
                lengths[dependency] = lengths[dependency].max(lengths[item] + 1);
            }
        }
        lengths
    }
}

/// Every item that a topological order leaves out has a dependency that is left out too, so
/// following those must end in a cycle.
fn cycles(items: &[&ItemSpec], graph: &Graph) -> Vec<GraphFault> {
    let mut stuck = vec![true; items.len()];
    for item in graph.dependencies_first() {
        stuck[item] = false;
    }
    let mut seen = vec![false; items.len()];
    let mut found = Vec::new();
    for start in (0..items.len()).filter(|&item| stuck[item]) {
        let mut walk = Vec::new();
        let mut item = start;
        while !std::mem::replace(&mut seen[item], true) {
            walk.push(item);
            item = *graph
                .dependencies(item)
                .iter()
                .find(|&&next| stuck[next])
                .expect("see the doc comment");
        }
        if let Some(first) = walk.iter().position(|&step| step == item) {
            let path = walk[first..].iter().chain([&item]).map(|&at| items[at].id.clone());
            found.push(GraphFault::Cycle { item, path: path.collect() });
        }
    }
    found
}
