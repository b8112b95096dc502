//! Tells a worker that is broken from work that fails. Otherwise a missing test runner on one
//! machine would count as red, and the same test passing on another as green.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use autoland_model::check::{Check, Suite, TestResult};
use autoland_model::ids::Oid;
use autoland_steps::{Finished, Spool};
use serde::{Deserialize, Serialize};

use crate::jobs::piece::{Piece, Product};
use crate::sync::locked;

const HOMES: &str = "homes.json";

/// A run of a check that has worked on some worker, and so must on any.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Control {
    pub(super) check: Check,
    pub(super) commit: Oid,
}

/// Whether `suite` shows that its check can run where it ran.
pub(super) fn has_worked(suite: &Suite) -> bool {
    let mut results = suite.tests.iter().flat_map(|tests| tests.values());
    suite.exit.is_success() || results.any(|result| *result == TestResult::Passed)
}

/// What the engine knows of each check, by its name. One that has never worked has no control, so it
/// stays on one worker: there its failures and its first pass at least come from the same machine.
pub(super) struct Controls {
    controls: Mutex<HashMap<String, Control>>,
    /// These outlast the session, as the failures that they stand for do.
    homes: Mutex<BTreeMap<String, String>>,
    folder: Spool,
    /// Held by a check's first run, which chooses its home.
    firsts: Mutex<HashMap<String, Arc<Mutex<()>>>>,
}

impl Controls {
    pub(super) fn in_folder(folder: Spool) -> Self {
        let homes = Mutex::new(folder.read(HOMES).unwrap_or_default());
        Self { controls: Mutex::default(), homes, folder, firsts: Mutex::default() }
    }

    pub(super) fn of(&self, check: &str) -> Option<Control> {
        locked(&self.controls).get(check).cloned()
    }

    /// Has `send` take `piece` to its home, if it has one, and learns from the result.
    pub(super) fn escort(
        &self,
        piece: &Piece,
        send: impl FnOnce(Option<&str>) -> Result<(Product, String)>,
    ) -> Result<Product> {
        let Some(check) = piece.check().filter(|check| self.of(&check.name).is_none()) else {
            return Ok(send(None)?.0);
        };
        let first = Arc::clone(locked(&self.firsts).entry(check.name.clone()).or_default());
        let turn = locked(&first);
        let home = locked(&self.homes).get(&check.name).cloned();
        let _turn = (home.is_none() && self.of(&check.name).is_none()).then_some(turn);
        let (product, worker) = send(home.as_deref())?;
        let mut homes = locked(&self.homes);
        if let (Piece::Check { commit, .. }, Finished::Check(suite)) = (piece, &product.finished)
            && has_worked(suite)
        {
            let control = Control { check: check.clone(), commit: commit.clone() };
            locked(&self.controls).entry(check.name.clone()).or_insert(control);
            homes.remove(&check.name);
        } else if self.of(&check.name).is_none() {
            homes.insert(check.name.clone(), worker);
        }
        self.folder.write(HOMES, &*homes).map(|()| product)
    }
}
