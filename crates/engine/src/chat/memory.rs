//! What the hooks remember of a conversation, in a file beside the runs.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use autoland_host::folders::replace;
use autoland_host::git::Repo;
use autoland_journal::Store;
use autoland_model::stop_gate::Patience;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::beginning::Terms;
use crate::digest::digest;

/// No run has a name with a dot in front.
const FOLDER: &str = ".conversations";
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Memory {
    /// `None` until the settings and the work file have been read once.
    pub(super) terms: Option<Terms>,
    pub(super) patience: Patience,
}

/// The file of one conversation in one checkout.
pub(super) struct MemoryFile {
    folder: PathBuf,
    path: PathBuf,
}

impl MemoryFile {
    pub(super) fn of(repo: &Repo, session: &str) -> Self {
        let key = [repo.root().as_os_str().as_bytes(), session.as_bytes()].join(&0);
        let folder = Store::new(repo.git_dir()).path().join(FOLDER);
        Self { path: folder.join(digest(&key, 24)).with_extension("json"), folder }
    }

    pub(super) fn read(&self) -> Result<Memory> {
        if !self.path.exists() {
            return Ok(Memory::default());
        }
        serde_json::from_slice(&fs::read(&self.path)?).with_context(|| {
            format!("{} is damaged, so this needs a new conversation", self.path.display())
        })
    }

    pub(super) fn write(&self, memory: &Memory) -> Result<()> {
        replace(&self.path, &serde_json::to_vec(memory)?)
    }

    /// Removes the files of conversations that have long been idle.
    pub(super) fn forget_old_ones(&self) {
        for entry in std::fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let written = entry.metadata().and_then(|meta| meta.modified()).ok();
            if written.and_then(|time| time.elapsed().ok()).is_some_and(|age| age > KEPT_FOR) {
                // One that stays does no harm.
                let _ = std::fs::remove_file(entry.path());
            }
        }
    }
}
