//! How the project stood when a conversation began. That much is the user's word, and is believed.

use std::path::Path;

use anyhow::Result;
use autoland_host::git::Repo;
use autoland_host::workspace::{Keep, Workspace};
use autoland_model::ids::Millis;
use autoland_model::qa::REPORT;
use autoland_model::settings::{Flags, Settings};
use autoland_model::stop_gate::{Features, QaSeen, TestRecord};
use autoland_model::work_list::{Choice, WorkList};
use serde::{Deserialize, Serialize};

use super::memory::MemoryFile;
use super::snapshot::Snapshot;
use super::{HookCall, repo_of};
use crate::files::read_bytes;
use crate::{Machine, Project, work_file};

const LARGEST_REPORT: u64 = 64 << 20;

/// What a conversation is held to.
#[derive(Serialize, Deserialize)]
pub(super) struct Terms {
    pub(super) began_at: Millis,
    pub(super) first: Snapshot,
    /// The agent can edit the settings file, and with it the sandbox, the checks and QA.
    pub(super) settings: Settings,
    pub(super) work_file: Option<String>,
    pub(super) features: Features,
    /// `None` until the checks first run, so that a conversation starts without a wait.
    pub(super) record: Option<TestRecord>,
    pub(super) qa: Option<QaSeen>,
}

/// Notes how the project stands, unless the conversation has begun before.
pub fn start(machine: Machine, call: &HookCall, from: Option<&Path>) -> Result<()> {
    let repo = repo_of(&machine)?;
    let file = MemoryFile::of(&repo, &call.session);
    let mut memory = file.read()?;
    if memory.terms.is_none() {
        let settings = Project::open(machine)?.settings(&Flags::default())?;
        memory.terms = Some(Terms::of(repo.root(), Snapshot::take(&repo)?, settings, from)?);
        file.write(&memory)?;
    }
    file.forget_old_ones();
    Ok(())
}

impl Terms {
    /// The terms that the files in `root` set, of which `first` is the snapshot.
    fn of(root: &Path, first: Snapshot, settings: Settings, from: Option<&Path>) -> Result<Self> {
        let (work_file, list) = read_work(root, from)?.unzip();
        Ok(Self {
            began_at: crate::clock::now(),
            features: list.as_ref().map(Features::at_first).unwrap_or_default(),
            qa: QaSeen::after(None, read_report(root)?.as_deref(), &first.commit),
            record: None,
            first,
            settings,
            work_file,
        })
    }

    /// For a conversation whose start was not seen. The agent has been at work on the checkout by
    /// `now`, so the latest commit is the better witness, if it has a work file that can be read.
    pub(super) fn in_hindsight(
        repo: &Repo,
        now: &Snapshot,
        settings: &Settings,
        from: Option<&Path>,
    ) -> Result<Self> {
        let head = Snapshot::of_head(repo)?;
        if let Some(head) = &head {
            let scratch = tempfile::tempdir()?;
            let copy = Workspace::new(repo, scratch.path().canonicalize()?.join("head"));
            copy.check_out(&head.commit, &[], Keep::Only(&[]))?;
            let terms = Self::of(copy.path(), head.clone(), settings.clone(), from);
            if let Some(terms) = terms.ok().filter(|terms| terms.work_file.is_some()) {
                return Ok(terms);
            }
        }
        Self::of(repo.root(), head.unwrap_or_else(|| now.clone()), settings.clone(), from)
    }
}

/// The name and the items of the work file `from`, or of the project's own if it has one.
pub(super) fn read_work(root: &Path, from: Option<&Path>) -> Result<Option<(String, WorkList)>> {
    let path = match from {
        Some(typed) => Some(work_file::locate(root, root, typed)?),
        None => work_file::find(root, root)?,
    };
    let read = |path: String| match work_file::read(root, &path, &Choice::default())? {
        autoland_sources::Reading::List(list) => Ok((path, list)),
        autoland_sources::Reading::Goal(_) => anyhow::bail!("{path} lists no items"),
    };
    path.map(read).transpose()
}

/// QA's report. It is read from the folder, since a project may have git ignore it.
pub(super) fn read_report(root: &Path) -> Result<Option<Vec<u8>>> {
    let path = root.join(REPORT);
    path.exists().then(|| read_bytes(&path, LARGEST_REPORT)).transpose()
}
