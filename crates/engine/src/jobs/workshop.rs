//! What all of a session's jobs share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicU16;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;
use autoland_agents::{Access, Conventions};
use autoland_host::git::Repo;
use autoland_host::sandbox::Sandbox;
use autoland_host::workspace::Workspace;
use autoland_journal::RunFolder;
use autoland_model::check::Check;
use autoland_model::event::{Charter, Session};
use autoland_model::graph::ItemSpec;
use autoland_model::ids::Oid;
use autoland_model::run::Run;
use autoland_steps::Cancel;

use super::piece::Terms;
use super::remote::Outbox;
use super::{checker, screens, tear_down_leftovers, warmth};
use crate::changes::Inspector;
use crate::files::read_text;
use crate::forge::Upstream;
use crate::lane::Lane;
use crate::provisions::Provisions;
use crate::sync::locked;
use crate::{Machine, confinement, work_file};

/// What all of a session's jobs share.
pub(crate) struct Workshop {
    pub(crate) machine: Machine,
    pub(crate) repo: Repo,
    pub(crate) charter: Arc<Charter>,
    pub(crate) session: Session,
    pub(crate) lane: Lane,
    pub(super) folder: RunFolder,
    pub(super) conventions: Conventions,
    pub(super) provisions: Provisions,
    pub(super) terms: Terms,
    /// Sends pieces to workers, if the run has them.
    pub(super) outbox: Option<Outbox>,
    pub(super) sandbox: Option<Sandbox>,
    /// What each agent needs, read before its first call, so that no call can widen it.
    pub(super) access: Mutex<HashMap<String, Access>>,
    pub(super) checker: checker::Checker,
    /// The commit that each agent workspace was last set up at for readers, who can share it.
    pub(super) on_show: Mutex<HashMap<usize, Arc<Mutex<Option<Oid>>>>>,
    /// The workspaces that have been used, which remember what they hold.
    pub(super) workspaces: Mutex<HashMap<String, Workspace>>,
    /// Each test file that a canary has spoilt, by its content and the line that was added.
    pub(super) spoilt: Mutex<HashMap<(Oid, &'static str), Oid>>,
    pub(super) marker: Mutex<work_file::TreeMarker>,
    /// The file in which landings mark their items, if they do.
    pub(super) marks: Option<String>,
    pub(super) screens: screens::Cache,
    /// `None` until a new workspace has found a check's to copy from.
    pub(super) seed: Mutex<Option<Arc<warmth::Seed>>>,
    pub(super) next_ports: AtomicU16,
    pub(super) upstream: OnceLock<Upstream>,
    /// Ends the forge's own waits once the session is stopping.
    pub(super) stopping: Cancel,
    /// The item that others let merge first.
    pub(super) turn: Mutex<Option<String>>,
    /// Held while the claims are changed, and while a pull request is merged.
    pub(super) claiming: Mutex<()>,
    pub(super) merging: Mutex<()>,
}

impl Workshop {
    pub(crate) fn new(
        machine: Machine,
        repo: Repo,
        folder: RunFolder,
        run: &Run,
        session: Session,
    ) -> Result<Self> {
        let read = |path: &str| read_text(&repo.root().join(path)).ok();
        let provisions = Provisions::gather(&machine, &repo, &session.settings)?;
        let lane = Lane::claim(&machine, &repo, folder.id())?;
        tear_down_leftovers(&lane)?;
        let own = run.charter.workflows.get(&run.charter.workflow).and_then(|it| it.marks.clone());
        let marks = match (&run.charter.work_file, own) {
            (Some(file), _) => session.commits_work_file.then(|| file.clone()),
            (None, Some(file)) => repo.uncommitted(Some(&file))?.is_empty().then_some(file),
            (None, None) => None,
        };
        Ok(Self {
            conventions: autoland_agents::conventions(&read),
            sandbox: confinement::shared_sandbox(
                &machine,
                &repo,
                &session.settings,
                &provisions.originals,
            )?,
            terms: Terms::of(folder.id(), &session.settings, &provisions),
            outbox: None,
            provisions,
            lane,
            checker: checker::Checker::default(),
            access: Mutex::default(),
            on_show: Mutex::default(),
            workspaces: Mutex::default(),
            spoilt: Mutex::default(),
            seed: Mutex::default(),
            marker: Mutex::default(),
            upstream: OnceLock::new(),
            stopping: Cancel::default(),
            turn: Mutex::default(),
            claiming: Mutex::default(),
            merging: Mutex::default(),
            marks,
            screens: screens::Cache::default(),
            // Two engines on one machine should not start at the same block.
            next_ports: AtomicU16::new(std::process::id().wrapping_mul(37) as u16),
            charter: Arc::clone(&run.charter),
            machine,
            repo,
            folder,
            session,
        })
    }

    /// Hears how `run` stands, to know which results it may still need.
    pub(crate) fn follow(&self, run: &Run) {
        locked(&self.checker.results).follow(run);
        *locked(&self.turn) = run.turn().map(str::to_owned);
        self.outbox.iter().for_each(|outbox| outbox.follow(run));
        if run.sitting.is_stopping() {
            self.stopping.cancel();
        }
    }

    /// The lane's workspace `name`. With no sandbox any step may write to any, so none remembers.
    pub(super) fn workspace(&self, name: String) -> Workspace {
        let fresh = Workspace::new(&self.repo, self.lane.path().join(&name));
        match self.sandbox {
            Some(_) => locked(&self.workspaces).entry(name).or_insert(fresh).clone(),
            None => fresh,
        }
    }

    /// `tree` as it would land with `item`: with that marked done, if commits mark the work file.
    pub(super) fn written_back(&self, tree: Oid, item: Option<&ItemSpec>) -> Result<Oid> {
        match self.marks.as_ref().zip(item) {
            Some((path, item)) => locked(&self.marker).mark(&self.repo, tree, path, item),
            None => Ok(tree),
        }
    }

    /// Where pictures are kept. Agents may read this one folder of the run's own.
    pub(super) fn pictures(&self) -> PathBuf {
        self.folder.steps().join("pictures")
    }

    pub(super) fn inspector(&self, checks: &[Check]) -> Result<Inspector<'_>> {
        Inspector::new(
            &self.repo,
            checks,
            &self.session.settings.test_paths,
            self.charter.work_file.as_deref(),
            &self.provisions.secrets,
        )
    }
}
