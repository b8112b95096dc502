//! A run's share of the repository's workspaces, outside the user's tree.
//!
//! A run keeps its lane while it has work under way. After that the next run takes it over, at the
//! same paths, so that build caches stay warm.

use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use autoland_host::folders::remove;
use autoland_host::git::Repo;
use autoland_journal::Store;
use autoland_model::text::slug;
use fs_err as fs;

use crate::digest::digest;
use crate::{Machine, Refusal};

pub(crate) const OWNER: &str = "owner";

pub(crate) struct Lane {
    repo: Repo,
    folder: PathBuf,
}

/// The folder that holds all of `repo`'s lanes.
pub(crate) fn lanes_of(machine: &Machine, repo: &Repo) -> Result<PathBuf> {
    let git_dir = repo.git_dir();
    let name = git_dir.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let folder = format!("{}-{}", slug(&name, 16), digest(git_dir.as_os_str().as_bytes(), 8));
    let lanes = machine.state_folder()?.join(folder);
    if lanes.starts_with(repo.root()) {
        let message = format!("workspaces would be inside the checkout, in {}", lanes.display());
        return Err(Refusal::error(message, "set XDG_STATE_HOME to a folder outside it"));
    }
    Ok(lanes)
}

impl Lane {
    /// Every lane that exists.
    pub(crate) fn all(machine: &Machine, repo: &Repo) -> Result<Vec<Self>> {
        let entries = std::fs::read_dir(lanes_of(machine, repo)?).into_iter().flatten().flatten();
        Ok(entries.map(|entry| Self { repo: repo.clone(), folder: entry.path() }).collect())
    }

    /// The lane that the run `id` has, or else the first that is free.
    pub(crate) fn claim(machine: &Machine, repo: &Repo, id: &str) -> Result<Self> {
        let lanes = lanes_of(machine, repo)?;
        fs::create_dir_all(&lanes).map_err(|error| {
            let hint = "workspaces go under XDG_STATE_HOME, or else ~/.local/state: set it to a folder that you can write";
            Refusal::error(error.to_string(), hint)
        })?;
        // Workspaces are copies of the user's code, which may be private.
        fs::set_permissions(&lanes, PermissionsExt::from_mode(0o700))?;
        let lanes = fs::canonicalize(lanes)?;
        let lane =
            |number: &std::ffi::OsStr| Self { repo: repo.clone(), folder: lanes.join(number) };
        let mut existing = fs::read_dir(&lanes)?.flatten().map(|entry| lane(&entry.file_name()));
        if let Some(own) = existing.find(|lane| lane.owner().as_deref() == Some(id)) {
            return Ok(own);
        }
        for number in 1.. {
            let lane = lane(number.to_string().as_ref());
            if lane.take(id)? {
                return Ok(lane);
            }
        }
        unreachable!("numbers do not run out")
    }

    /// Gives `id` a lane that nobody has used, for [`Self::claim`] to find.
    pub(crate) fn reserve_unused(machine: &Machine, repo: &Repo, id: &str) -> Result<()> {
        let lane = Self { repo: repo.clone(), folder: lanes_of(machine, repo)?.join(id) };
        remove(&lane.folder)?;
        lane.take(id).map(drop)
    }

    /// Makes the lane `id`'s, unless a run that still exists has it.
    pub(crate) fn take(&self, id: &str) -> Result<bool> {
        fs::create_dir_all(&self.folder)?;
        if self
            .owner()
            .is_some_and(|owner| !Store::new(self.repo.git_dir()).run(&owner).path().exists())
        {
            self.release()?;
        }
        let mut claim = tempfile::NamedTempFile::new_in(&self.folder)?;
        claim.write_all(id.as_bytes())?;
        match claim.persist_noclobber(self.folder.join(OWNER)) {
            Err(refused) if refused.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            claimed => Ok(claimed.map(|_| true)?),
        }
    }

    /// The run that has it.
    pub(crate) fn owner(&self) -> Option<String> {
        fs::read_to_string(self.folder.join(OWNER)).ok()
    }

    pub(crate) fn release(&self) -> Result<()> {
        remove(&self.folder.join(OWNER))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.folder
    }

    /// Where the caches for new workspaces are set aside, for one session.
    pub(crate) fn seed(&self) -> PathBuf {
        self.folder.join("seed")
    }

    /// Where each step's services are noted for as long as they exist.
    pub(crate) fn services(&self) -> PathBuf {
        self.folder.join("services")
    }

    pub(crate) fn scratch(&self, step: &str) -> PathBuf {
        self.folder.join("tmp").join(step)
    }
}
