//! A work file's items, whatever its format, and which of them a run takes on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::graph::{Graph, ItemSpec};
use crate::problem::Problem;

/// Each item carries its own copy of the context into the journal and the prompt.
pub const LONGEST_CONTEXT: usize = 1500;

/// The part of a work file that the user wants.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    /// Ids, phases and milestones. None means everything.
    pub only: Vec<String>,
    /// A Taskmaster tag.
    pub tag: Option<String>,
}

/// A work file that has been read and has no faults.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WorkList {
    /// The name of its format.
    pub format: &'static str,
    /// Its items: in their order if that is kept, and otherwise as in the file.
    pub rows: Vec<Row>,
    /// Whether it leaves dependencies to its order.
    pub is_ordered: bool,
    /// The Taskmaster tag that was read.
    pub tag: Option<String>,
    /// What it says of the whole project.
    pub about: String,
    /// What it says of its phases and milestones, by their names.
    pub groups: BTreeMap<String, String>,
    /// What the user should know about the reading.
    pub notes: Vec<String>,
}

/// An item, with what its file says beyond the work itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    /// The work.
    pub item: ItemSpec,
    /// Why it is not to be built, such as `deferred` or `owned by Kim`.
    pub hold: Option<String>,
    /// The phases, milestones and labels that it can be picked by.
    pub groups: Vec<String>,
    /// The steps of the backgrounds that a scenario starts from.
    pub background: String,
    /// How soon it is wanted.
    pub precedence: Precedence,
    /// Whether its status says that somebody has begun it.
    pub is_begun: bool,
}

/// The lower goes first, and equals go in file order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Precedence {
    /// Whether it is only planned, so that rows which are ready go before it.
    pub is_later: bool,
    /// The position of its section.
    pub section: u32,
    /// Its priority.
    pub priority: i32,
    /// The position of its id in natural order, where that counts.
    pub by_id: u32,
}

impl WorkList {
    /// The dependencies, by the rows' positions.
    pub fn graph(&self) -> Graph {
        Graph::of(&self.rows.iter().map(|row| &row.item).collect::<Vec<_>>())
    }

    /// Keeps the items and groups called `names`, with all that they depend on. An item that is
    /// named by its id is built even if the file holds it back.
    pub fn pick(&mut self, names: &[String]) -> Result<(), Problem> {
        if names.is_empty() {
            return Ok(());
        }
        let mut to_visit = Vec::new();
        for name in names.iter().map(|name| name.trim()) {
            let with_id = |same: fn(&str, &str) -> bool| {
                self.rows.iter().position(|row| same(&row.item.id, name))
            };
            if let Some(at) = with_id(str::eq).or_else(|| with_id(str::eq_ignore_ascii_case)) {
                self.rows[at].hold = None;
                to_visit.push(at);
                continue;
            }
            let wanted = words(name);
            let is_member = |at: &usize| {
                !wanted.is_empty() && self.rows[*at].groups.iter().any(|it| is_called(it, &wanted))
            };
            let known = to_visit.len();
            to_visit.extend((0..self.rows.len()).filter(is_member));
            if to_visit.len() == known {
                return Err(self.unknown_name(name));
            }
        }
        let (graph, mut is_picked) = (self.graph(), vec![false; self.rows.len()]);
        while let Some(at) = to_visit.pop() {
            if !std::mem::replace(&mut is_picked[at], true) {
                to_visit.extend(graph.dependencies(at));
            }
        }
        let mut is_picked = is_picked.into_iter();
        self.rows.retain(|_| is_picked.next() == Some(true));
        Ok(())
    }

    fn unknown_name(&self, name: &str) -> Problem {
        let mut groups: Vec<&String> = self.rows.iter().flat_map(|row| &row.groups).collect();
        groups.sort();
        groups.dedup();
        Problem::new(format!("no item, phase or milestone is called `{name}`"), None)
            .help("`autoland graph` lists the items")
            .suggest(name, self.rows.iter().map(|row| &row.item.id).chain(groups))
    }
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '.');
    let words = words.map(|word| word.trim_matches('.')).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

/// "Phase 2: Storage" answers to `phase 2`, `phase-2`, `2` and `storage`, and not to `phase 20`.
fn is_called(group: &str, wanted: &[String]) -> bool {
    let group = words(group);
    let is_kind = |word: &String| ["phase", "milestone", "sprint", "epic"].contains(&word.as_str());
    let starts = if group.first().is_some_and(is_kind) { 0..3 } else { 0..1 };
    starts.filter_map(|start| group.get(start..)).any(|rest| rest.starts_with(wanted))
        || wanted.first().is_some_and(is_kind) && wanted[1..] == group
}
