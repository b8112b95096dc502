//! Ends a row of blocks that leads nowhere.

use serde::{Deserialize, Serialize};

use super::{Hold, Verdict};
use crate::ids::Oid;

/// Blocks for one reason, with no file changed in between.
const MOST_WITHOUT_EDITS: u32 = 3;
/// Blocks for one reason, whatever is edited. Else a note to itself would keep an agent going for ever.
const MOST_WITH_EDITS: u32 = 20;

/// The latest blocks of one conversation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Patience {
    reason: String,
    tree: Option<Oid>,
    for_reason: u32,
    on_tree: u32,
}

impl Patience {
    fn is_spent(&self) -> bool {
        self.on_tree >= MOST_WITHOUT_EDITS || self.for_reason >= MOST_WITH_EDITS
    }

    /// The verdict on `tree`, against which `holds` stand.
    pub fn weigh(&mut self, tree: &Oid, holds: &[Hold]) -> Verdict {
        let reason = holds.iter().map(|hold| &*hold.headline).collect::<Vec<_>>().join("; ");
        if reason != self.reason {
            *self = Self { reason, ..Self::default() };
        }
        if self.tree.as_ref() != Some(tree) {
            (self.tree, self.on_tree) = (Some(tree.clone()), 0);
        }
        if holds.is_empty() {
            return Verdict::Finished;
        }
        if self.is_spent() {
            // It stays open until something changes, and then starts afresh.
            (self.on_tree, self.for_reason) = (MOST_WITHOUT_EDITS, 0);
            return Verdict::LetGo(format!(
                "autoland's stop gate lets go, since no progress is being made. \
                 The work is not done: {}.",
                self.reason
            ));
        }
        self.on_tree += 1;
        self.for_reason += 1;
        let sections = holds.iter().map(|hold| format!("## {}\n{}", hold.headline, hold.advice));
        let mut sections = sections.collect::<Vec<_>>().join("\n\n");
        if self.is_spent() {
            // Not every program shows the gate's own last words.
            sections +=
                "\n\nIf you cannot get further, tell the user what is left undone, and why.";
        }
        Verdict::Block(format!("autoland's stop gate: the work is not done.\n\n{sections}"))
    }
}
