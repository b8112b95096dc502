//! Starts a new workspace with a copy of the dependencies that a check has installed and built.
//! See "Workspaces" in the design notes.

use std::path::PathBuf;

use autoland_host::folders::{copy, free_space, remove};
use autoland_host::workspace::Workspace;

use super::Workshop;
use crate::sync::locked;

/// A copy is made only while the disk has room for this many more.
const ROOM_FOR: u64 = 4;

/// The caches that new workspaces copy, set aside so that no check changes them meanwhile.
#[derive(Default)]
pub(super) struct Seed {
    paths: Vec<PathBuf>,
    bytes: u64,
}

impl Workshop {
    /// Gives `workspace` its caches if it is new.
    pub(super) fn warm(&self, workspace: &Workspace) {
        if workspace.path().exists() {
            return;
        }
        let seed = {
            let mut seed = locked(&self.seed);
            if seed.is_none() {
                *seed = self.with_idle_check_workspace(|donor| self.set_aside(donor).into());
            }
            seed.clone()
        };
        if let Some(seed) = seed.filter(|seed| !seed.paths.is_empty() && self.has_room(seed)) {
            // Without the copy it only starts cold.
            let _ = copy(&self.lane.seed(), &seed.paths, workspace.path());
        }
    }

    fn set_aside(&self, donor: &Workspace) -> Seed {
        let paths = autoland_checks::portable_caches(donor.path());
        let sizes = paths.iter().filter_map(|path| donor.path().join(path).symlink_metadata().ok());
        let seed = Seed { bytes: sizes.map(|meta| meta.len()).sum(), paths };
        let is_copied = !seed.paths.is_empty()
            && self.has_room(&seed)
            && remove(&self.lane.seed())
                .and_then(|()| copy(donor.path(), &seed.paths, &self.lane.seed()))
                .is_ok();
        if is_copied { seed } else { Seed::default() }
    }

    fn has_room(&self, seed: &Seed) -> bool {
        free_space(self.lane.path()).is_ok_and(|free| free / ROOM_FOR > seed.bytes)
    }
}
