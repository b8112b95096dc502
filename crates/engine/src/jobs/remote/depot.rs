//! The commits that the engine keeps on the remote for workers to fetch.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_model::ids::Oid;

use super::mail::{ref_of, refs_of};
use crate::sync::locked;

/// These many stay after their steps, so that a push need only send what is new. Every push is
/// told of every ref, so more would slow them all.
const KEPT: usize = 32;
/// Refs in one command line.
const MOST_AT_ONCE: usize = 500;

/// A commit stays on the remote for as long as somebody holds one of these.
pub(super) struct Stock {
    commit: Oid,
    /// Its tree, if a worker made it.
    tree: Option<Oid>,
    is_there: AtomicBool,
}

pub(super) struct Depot {
    repo: Repo,
    remote: String,
    run: String,
    /// The least lately wanted first.
    stock: Mutex<VecDeque<Arc<Stock>>>,
    /// Refs that go with the next push.
    spent: Mutex<Vec<Oid>>,
    /// Whoever has this pushes for all who wait.
    pushing: Mutex<()>,
}

impl Depot {
    pub(super) fn new(repo: &Repo, remote: &str, run: &str) -> Self {
        Self {
            repo: repo.clone(),
            remote: remote.to_owned(),
            run: run.to_owned(),
            stock: Mutex::default(),
            spent: Mutex::default(),
            pushing: Mutex::default(),
        }
    }

    pub(super) fn supply(&self, commits: &[&Oid]) -> Result<Vec<Arc<Stock>>> {
        let held: Vec<_> = commits.iter().map(|commit| self.hold(commit)).collect();
        let is_missing = || held.iter().any(|stock| !stock.is_there.load(Ordering::Acquire));
        if is_missing() {
            let _turn = locked(&self.pushing);
            if is_missing() {
                self.push()?;
            }
        }
        Ok(held)
    }

    fn hold(&self, commit: &Oid) -> Arc<Stock> {
        let mut stock = locked(&self.stock);
        let known =
            stock.iter().position(|it| it.commit == *commit).and_then(|at| stock.remove(at));
        let new = || Arc::new(Stock { commit: commit.clone(), tree: None, is_there: false.into() });
        let held = known.unwrap_or_else(new);
        stock.push_back(Arc::clone(&held));
        held
    }

    fn push(&self) -> Result<()> {
        let (missing, spent) = {
            let (mut stock, mut spent) = (locked(&self.stock), locked(&self.spent));
            let mut excess = stock.iter().filter(|it| Arc::strong_count(it) == 1).count();
            stock.retain(|it| {
                let goes = excess > KEPT && Arc::strong_count(it) == 1;
                excess -= usize::from(goes);
                spent.extend(goes.then(|| it.commit.clone()));
                !goes
            });
            // A try that is made again can bring the same commit twice.

            spent.retain(|commit| stock.iter().all(|it| it.commit != *commit));
            spent.sort();
            spent.dedup();
            let missing = stock.iter().filter(|it| !it.is_there.load(Ordering::Acquire));
            // If this push fails, `clear` takes them in the end.
            (missing.cloned().collect::<Vec<_>>(), std::mem::take(&mut *spent))
        };
        for Stock { commit, .. } in missing.iter().map(AsRef::as_ref) {
            self.repo.carry_large_files("push", &self.remote, commit)?;
        }
        let set = missing.iter().map(|it| (ref_of(&self.run, &it.commit), Some(it.commit.clone())));
        let deleted = spent.iter().map(|commit| (ref_of(&self.run, commit), None));
        self.repo.set_remote_refs(&self.remote, &Vec::from_iter(set.chain(deleted)))?;
        missing.iter().for_each(|it| it.is_there.store(true, Ordering::Release));
        Ok(())
    }

    /// Gets a commit that a worker has pushed.
    pub(super) fn collect(&self, commit: &Oid) -> Result<()> {
        self.repo.fetch(&self.remote, &ref_of(&self.run, commit), false)?;
        self.repo.carry_large_files("fetch", &self.remote, commit)?;
        let tree = Some(self.repo.tree_of(commit)?);
        locked(&self.stock).push_back(Arc::new(Stock {
            commit: commit.clone(),
            tree,
            is_there: true.into(),
        }));
        Ok(())
    }

    /// A worker's commit with the files of `commit`, or else that itself. The engine commits each tree
    /// that it is sent anew, and this spares a push and often a fetch.
    pub(super) fn stand_in(&self, commit: &Oid) -> Result<Oid> {
        let tree = Some(self.repo.tree_of(commit)?);
        let stock = locked(&self.stock);
        Ok(stock.iter().rfind(|it| it.tree == tree).map_or(commit, |it| &it.commit).clone())
    }

    /// The ref of `commit` has served.
    pub(super) fn discard(&self, commit: &Oid) {
        locked(&self.spent).push(commit.clone());
    }

    /// Deletes all of the run's refs, whoever made them and in whichever session.
    pub(super) fn clear(&self) -> Result<()> {
        let names = self.repo.remote_refs_under(&self.remote, &refs_of(&self.run))?;
        let refs: Vec<_> = names.into_iter().map(|name| (name, None)).collect();
        refs.chunks(MOST_AT_ONCE).try_for_each(|refs| self.repo.set_remote_refs(&self.remote, refs))
    }
}
