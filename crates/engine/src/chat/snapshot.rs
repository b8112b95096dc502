//! The checkout at one moment.

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_model::ids::Oid;
use serde::{Deserialize, Serialize};

use crate::trees::litter;

/// A commit that no branch holds, so git forgets it in time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Snapshot {
    pub(super) commit: Oid,
    pub(super) tree: Oid,
}

impl Snapshot {
    pub(super) fn take(repo: &Repo) -> Result<Self> {
        let tree = repo.snapshot(tempfile::tempdir()?.path(), &litter(repo.root()))?;
        Ok(Self { commit: repo.commit(&tree, &[], "The checkout, as a hook saw it")?, tree })
    }

    pub(super) fn of_head(repo: &Repo) -> Result<Option<Self>> {
        let of = |commit| Ok(Self { tree: repo.tree_of(&commit)?, commit });
        repo.resolve("HEAD")?.map(of).transpose()
    }
}
