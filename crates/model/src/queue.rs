//! The run's branch and the line in front of it. See "The queue" in the design notes.

use serde::{Deserialize, Serialize};

use crate::check::Check;
use crate::ids::{Oid, Owner};
use crate::ledger::Tested;

/// Tasks that have been merged, each as its own commit, and are yet to be judged together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    /// The last of the commits.
    pub commit: Oid,
    /// The tasks, each with its commit.
    pub tasks: Vec<(Owner, Oid)>,
    /// The checks that they bring.
    pub new_checks: Vec<Check>,
}

impl Batch {
    /// Whose work it holds.
    pub fn owners(&self) -> impl Iterator<Item = &Owner> {
        self.tasks.iter().map(|(owner, _)| owner)
    }
}

/// The queue's state.
#[derive(Clone, Debug)]
pub struct Queue {
    /// The commit that new work builds on.
    pub tip: Oid,
    /// Where the run's branch was last put, and the proof for that tree.
    pub branch: Option<(Oid, Tested)>,
    /// Whether the user's branch lacks something that has landed.
    pub undelivered: bool,
    /// The tasks that wait to land, oldest first, in a batch or not.
    pub waiting: Vec<Owner>,
    /// The checked commit that the branch is about to move to.
    pub landing: Option<Landing>,
    /// The batches that follow it, each on top of the one before. They last for one session.
    pub batches: Vec<Batch>,
    /// The tasks that have clashed with unlanded work since the tip last moved.
    pub held: Vec<Owner>,
    /// What is left of a batch that failed, until its culprit is found.
    pub suspects: Vec<Owner>,
    /// How many tasks have landed.
    pub landings: usize,
    /// How many of those were agents' work, and not the engine's own records.
    pub progress: usize,
}

impl Queue {
    pub(crate) fn at(tip: Oid) -> Self {
        Self {
            tip,
            branch: None,
            undelivered: false,
            waiting: Vec::new(),
            landing: None,
            batches: Vec::new(),
            held: Vec::new(),
            suspects: Vec::new(),
            landings: 0,
            progress: 0,
        }
    }

    /// The batch that is landing, and then those that follow it.
    pub fn in_flight(&self) -> impl Iterator<Item = &Batch> {
        self.landing.iter().map(|landing| &landing.batch).chain(&self.batches)
    }

    /// What the tip will be if all of those land.
    pub fn top(&self) -> &Oid {
        self.in_flight().last().map_or(&self.tip, |batch| &batch.commit)
    }

    /// Whether `owner`'s work is in one of them.
    pub fn has_merged(&self, owner: &Owner) -> bool {
        self.in_flight().flat_map(Batch::owners).any(|merged| merged == owner)
    }

    pub(crate) fn drop_batches(&mut self) {
        self.batches.clear();
        self.held.clear();
    }
}

/// A checked commit that the run's branch is about to move to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Landing {
    /// What lands. It has no tasks if it is a merge of the user's commits.
    pub batch: Batch,
    /// The proof that its tree passed.
    pub tested: Tested,
    /// Tests that failed and then passed on the tree.
    pub flaky: Vec<String>,
}
