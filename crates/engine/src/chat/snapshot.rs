//! The checkout at one moment.

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_model::ids::Oid;
use serde::{Deserialize, Serialize};

use crate::trees::private_litter;

/// A commit that no branch holds, so git forgets it in time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Snapshot {
    pub(super) commit: Oid,
    pub(super) tree: Oid,
}

impl Snapshot {
    pub(super) fn take(repo: &Repo) -> Result<Self> {
        // Secrets stay out of git. Workspaces get the dotenv files as a run's do.
        let left_out = private_litter(repo.root());
        let tree = repo.working_tree(&left_out, &tempfile::tempdir()?.path().join("index"))?;
        Ok(Self { commit: repo.commit(&tree, &[], "The checkout, as a hook saw it")?, tree })
    }

    pub(super) fn of_head(repo: &Repo) -> Result<Option<Self>> {
        let of = |commit| Ok(Self { tree: repo.tree_of(&commit)?, commit });
        repo.resolve("HEAD")?.map(of).transpose()
    }
}
