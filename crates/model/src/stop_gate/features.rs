//! Which features a conversation owes, whatever its work file says by now.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Hold;
use crate::graph::ItemSpec;
use crate::outlook::{Outlook, State};
use crate::text::{count, one_line, some_of, trim_middle};
use crate::work_list::WorkList;

/// How many other features are named beside the next.
const NAMED: usize = 5;

/// What the gate has seen of the features, by their ids.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Features {
    /// Those that were done before the conversation began.
    given: BTreeSet<String>,
    /// Those that it has proved.
    proved: BTreeSet<String>,
    /// The titles of those seen open, and not proved since.
    owed: BTreeMap<String, String>,
}

impl Features {
    /// Takes the user's word for `list`, as it is when the conversation begins.
    pub fn at_first(list: &WorkList) -> Self {
        let done = list.rows.iter().filter(|row| row.item.done).map(|row| row.item.id.clone());
        let mut features = Self { given: done.collect(), ..Self::default() };
        features.see(list);
        features
    }

    /// Notes which features are open in `list`. One that is opened again needs new proof.
    pub fn see(&mut self, list: &WorkList) {
        for (row, state) in list.rows.iter().zip(Outlook::of(list).states) {
            if matches!(state, State::Ready | State::Waiting) {
                self.given.remove(&row.item.id);
                self.proved.remove(&row.item.id);
                self.owed.insert(row.item.id.clone(), row.item.title.clone());
            }
        }
    }

    /// The features that `list` calls done with no proof.
    pub fn claims(&self, list: &WorkList) -> Vec<String> {
        let done = list.rows.iter().filter(|row| row.item.done).map(|row| &row.item.id);
        done.filter(|id| !self.given.contains(*id) && !self.proved.contains(*id)).cloned().collect()
    }

    /// Notes that the claims of `list` are proved.
    pub fn accept_claims(&mut self, list: &WorkList) {
        for id in self.claims(list) {
            self.owed.remove(&id);
            self.proved.insert(id);
        }
    }

    /// The features that this conversation has proved.
    pub fn proved(&self) -> &BTreeSet<String> {
        &self.proved
    }

    /// What stands against `list`, which is the file `path`.
    pub fn holds(&self, path: &str, list: &WorkList) -> Vec<Hold> {
        let outlook = Outlook::of(list);
        let holds = [self.dropped(path, list, &outlook), self.unproved(path, list)];
        holds.into_iter().chain([next_work(path, list, &outlook)]).flatten().collect()
    }

    fn dropped(&self, path: &str, list: &WorkList, outlook: &Outlook) -> Option<Hold> {
        let rows = list.rows.iter().zip(&outlook.states);
        let live: BTreeSet<&String> =
            rows.filter(|(_, state)| **state != State::Held).map(|(row, _)| &row.item.id).collect();
        let dropped: Vec<_> = self.owed.iter().filter(|(id, _)| !live.contains(id)).collect();
        let titles = dropped.iter().map(|(id, title)| format!("{id} ({})", one_line(title, 100)));
        (!dropped.is_empty()).then(|| {
            let ids = some_of(dropped.iter().map(|(id, _)| id), NAMED);
            Hold::new(
                format!("open work was removed from {path} or held back: {ids}"),
                format!(
                    "Restore and build: {}. Only the user can drop a feature, and the gate \
                     accepts that in a new conversation.",
                    some_of(titles, 30)
                ),
            )
        })
    }

    fn unproved(&self, path: &str, list: &WorkList) -> Option<Hold> {
        let claims = self.claims(list);
        (!claims.is_empty()).then(|| {
            Hold::new(
                format!("marked done in {path} without proof: {}", some_of(&claims, NAMED)),
                "Every check must pass, and each of these needs a new test of its own that fails \
                 on the code that this conversation began with. Write the tests and the code, or \
                 mark the features open again.",
            )
        })
    }
}

fn next_work(path: &str, list: &WorkList, outlook: &Outlook) -> Option<Hold> {
    let (next, others) = outlook.ready().split_first()?;
    let id = |at: &usize| &list.rows[*at].item.id;
    let mut advice = describe(&list.rows[*next].item);
    advice += &format!(
        "\nWrite a test for it and see that fail, then make it pass, then mark it done in {path}."
    );
    let waiting: Vec<_> = outlook.batches.iter().skip(1).flatten().copied().collect();
    for (label, rows) in [("Also ready", others), ("Waiting for others", &waiting)] {
        if !rows.is_empty() {
            advice += &format!("\n{label}: {}.", some_of(rows.iter().map(id), NAMED));
        }
    }
    let open = count(outlook.batches.iter().map(Vec::len).sum(), "open feature");
    Some(Hold::new(format!("{path} has {open}, and the next is {}", id(next)), advice))
}

fn describe(item: &ItemSpec) -> String {
    let prose = [&item.title, &item.description].into_iter().filter(|it| !it.is_empty()).cloned();
    let points = item.criteria.iter().chain(&item.steps).map(|point| format!("- {point}"));
    trim_middle(&prose.chain(points).collect::<Vec<_>>().join("\n"), 3000)
}
