//! A workshop for a run that is never stored, in which commands other than a run can run checks.

use anyhow::Result;
use autoland_host::folders::remove;
use autoland_host::git::Repo;
use autoland_journal::{EngineLock, RunFolder, Store};
use autoland_model::event::{Record, Session};
use autoland_model::ids::{JobId, Oid};
use autoland_model::run::Run;
use autoland_model::settings::Settings;
use autoland_steps::Cancel;

use crate::clock::now;
use crate::jobs::{Hand, Workshop};
use crate::lane::Lane;
use crate::{Machine, Observer};

/// Whose dependency folders and build output the checks find.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Caches {
    /// Those of earlier runs, which stay warm for the next.
    Shared,
    /// Nobody's, and nobody gets theirs: the code may be a stranger's.
    Private,
}

/// Its files go when it is dropped.
pub(crate) struct Rehearsal {
    pub(crate) run: Run,
    workshop: Workshop,
    caches: Caches,
    folder: RunFolder,
    _lock: Option<EngineLock>,
}

impl Rehearsal {
    /// `command` names its folders.
    pub(crate) fn new(
        command: &str,
        machine: &Machine,
        repo: &Repo,
        base: Oid,
        settings: Settings,
        caches: Caches,
    ) -> Result<Self> {
        let folder = Store::new(repo.git_dir()).run(&format!("{command}-{}", std::process::id()));
        // It keeps `clean` away from the workspaces.
        let lock = folder.lock()?.ok();
        let run = Run::unstored(folder.id(), base, now());
        let session = Session::of(settings);
        let set_up = || {
            if caches == Caches::Private {
                Lane::reserve_unused(machine, repo, folder.id())?;
            }
            Workshop::new(machine.clone(), repo.clone(), folder.clone(), &run, session)
        };
        let workshop = set_up().inspect_err(|_| drop(remove(folder.path())))?;
        Ok(Self { run, workshop, caches, folder, _lock: lock })
    }

    /// A hand that nobody watches.
    pub(crate) fn hand(&self, cancel: Cancel) -> Hand<'_> {
        Hand::new(&self.workshop, &Unwatched, JobId(1), cancel)
    }
}

impl Drop for Rehearsal {
    fn drop(&mut self) {
        // What was found stands even if a file will not go, and `clean` takes what is left.
        let lane = &self.workshop.lane;
        let _ = match self.caches {
            Caches::Shared => lane.release(),
            Caches::Private => remove(lane.path()),
        };
        let _ = remove(self.folder.path());
        for above in [lane.path(), self.folder.path()].iter().filter_map(|path| path.parent()) {
            // This fails, as it should, unless the folder is empty.
            let _ = std::fs::remove_dir(above);
        }
    }
}

struct Unwatched;

impl Observer for Unwatched {
    fn events(&self, _: &Run, _: &[Record]) {}
    fn activity(&self, _: JobId, _: &str) {}
}
