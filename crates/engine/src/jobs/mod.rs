//! Carries out the jobs that the model asks for, each on a thread of its own.
//!
//! Each kind has a `prepare`, which copies what it needs from the run while the dispatcher holds
//! still, and returns the [`Errand`] that does the I/O.

mod agent;
mod app;
mod batch;
mod blind;
mod branches;
mod canary;
mod checker;
mod compare;
mod edits;
mod examine;
mod focus;
mod hooks;
mod import;
mod landed;
mod merge;
mod piece;
mod pull;
mod red;
mod release;
pub(crate) mod remote;
mod results;
mod screens;
mod services;
mod step;
mod summons;
mod survey;
mod uncommitted;
mod vault;
mod verify;
mod warmth;

use std::cell::Cell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicU16;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::Result;
use autoland_agents::{Access, Conventions};
use autoland_host::git::Repo;
use autoland_host::sandbox::Sandbox;
use autoland_host::workspace::Workspace;
use autoland_journal::RunFolder;
use autoland_model::check::Check;
use autoland_model::decide::Input;
use autoland_model::event::{Charter, Session};
use autoland_model::graph::ItemSpec;
use autoland_model::ids::{JobId, Oid};
use autoland_model::job::{Job, Outcome};
use autoland_model::run::Run;
use autoland_model::workers::Whereabouts;
use autoland_steps::Cancel;

pub use self::blind::{QA_ADDRESS, QA_COMMAND};
use self::piece::Terms;
use self::remote::Outbox;
pub(crate) use self::services::tear_down_leftovers;
use self::step::Assignment;
use crate::changes::Inspector;
use crate::forge::Upstream;
use crate::lane::Lane;
use crate::project::read_text;
use crate::provisions::Provisions;
use crate::{Machine, Observer, Refusal, confinement, work_file};

/// The I/O of one job.
pub(crate) type Errand = Box<dyn FnOnce(&Hand) -> Result<Outcome> + Send>;

/// `send` takes what the dispatcher should hear while the job `id` goes on.
pub(crate) fn prepare(
    run: &Run,
    id: JobId,
    job: &Job,
    send: impl Fn(Input) + Send + 'static,
) -> Errand {
    match job {
        Job::Agent(call) => {
            agent::prepare(run, call, move |reply| send(Input::Replied(id, Box::new(reply))))
        }
        Job::Chore { owner, chore } => {
            let note =
                move |entry, is_for_inbox| send(Input::Noted(id, Box::new(entry), is_for_inbox));
            pull::prepare(run, owner, *chore, Box::new(note))
        }
        Job::Tell { item } => pull::prepare_tell(run, item),
        Job::Listen { item, waits } => pull::prepare_listening(run, item, *waits),
        Job::Pick { stage, waits } => pull::prepare_pick(run, stage, *waits),
        Job::Consult { stage } => pull::prepare_consult(run, stage),
        Job::ProveRed { owner } => red::prepare(run, owner),
        Job::RedAgain { commit, checks } => red::prepare_again(run, commit, checks),
        Job::Verify { owner, extent } => verify::prepare(run, owner, *extent),
        Job::Examine { owner } => examine::prepare(run, owner),
        Job::Refresh { owner } => merge::prepare_refresh(run, owner),
        Job::Import { owner } => import::prepare(run, owner),
        Job::Merge { owners, onto } => merge::prepare(run, owners, onto),
        Job::RunAhead { batch } => batch::prepare_ahead(run, batch),
        Job::Canary { batch } => batch::prepare_canary(run, batch),
        Job::Judge { batch } => batch::prepare(run, batch),
        Job::Survey => survey::prepare(run),
        Job::Land => branches::prepare_landing(run),
        Job::Deliver => branches::prepare_delivery(run),
        Job::Release { stage, step } => release::prepare(run, stage, *step),
        Job::Command { stage } => checker::prepare_command(run, stage),
    }
}

/// What all of a session's jobs share.
pub(crate) struct Workshop {
    pub(crate) machine: Machine,
    pub(crate) repo: Repo,
    pub(crate) charter: Arc<Charter>,
    pub(crate) session: Session,
    pub(crate) lane: Lane,
    folder: RunFolder,
    conventions: Conventions,
    provisions: Provisions,
    terms: Terms,
    /// Sends pieces to workers, if the run has them.
    outbox: Option<Outbox>,
    sandbox: Option<Sandbox>,
    /// What each agent needs, read before its first call, so that no call can widen it.
    access: Mutex<HashMap<String, Access>>,
    checker: checker::Checker,
    /// The commit that each agent workspace was last set up at for readers, who can share it.
    on_show: Mutex<HashMap<usize, Arc<Mutex<Option<Oid>>>>>,
    /// The workspaces that have been used, which remember what they hold.
    workspaces: Mutex<HashMap<String, Workspace>>,
    /// Each test file that a canary has spoilt, by its content and the line that was added.
    spoilt: Mutex<HashMap<(Oid, &'static str), Oid>>,
    marker: Mutex<work_file::TreeMarker>,
    /// The file in which landings mark their items, if they do.
    marks: Option<String>,
    screens: screens::Cache,
    /// `None` until a new workspace has found a check's to copy from.
    seed: Mutex<Option<Arc<warmth::Seed>>>,
    next_ports: AtomicU16,
    upstream: OnceLock<Upstream>,
    /// Ends the forge's own waits once the session is stopping.
    stopping: Cancel,
    /// The item that others let merge first.
    turn: Mutex<Option<String>>,
    /// Held while the claims are changed, and while a pull request is merged.
    claiming: Mutex<()>,
    merging: Mutex<()>,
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
    fn workspace(&self, name: String) -> Workspace {
        let fresh = Workspace::new(&self.repo, self.lane.path().join(&name));
        match self.sandbox {
            Some(_) => locked(&self.workspaces).entry(name).or_insert(fresh).clone(),
            None => fresh,
        }
    }

    /// `tree` as it would land with `item`: with that marked done, if commits mark the work file.
    fn written_back(&self, tree: Oid, item: Option<&ItemSpec>) -> Result<Oid> {
        match self.marks.as_ref().zip(item) {
            Some((path, item)) => locked(&self.marker).mark(&self.repo, tree, path, item),
            None => Ok(tree),
        }
    }

    /// Where pictures are kept. Agents may read this one folder of the run's own.
    fn pictures(&self) -> PathBuf {
        self.folder.steps().join("pictures")
    }

    fn inspector(&self, checks: &[Check]) -> Result<Inspector<'_>> {
        Inspector::new(
            &self.repo,
            checks,
            &self.session.settings.test_paths,
            self.charter.work_file.as_deref(),
            &self.provisions.secrets,
        )
    }
}

/// The data behind these locks is whole at every moment, so a panic elsewhere does not spoil it.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug, thiserror::Error)]
#[error("the job was cancelled")]
pub(crate) struct Cancelled;

/// One job at work.
pub(crate) struct Hand<'a> {
    pub(crate) shop: &'a Workshop,
    observer: &'a dyn Observer,
    /// Hears where the job's steps are.
    track: &'a dyn Fn(Whereabouts),
    terms: &'a Terms,
    id: JobId,
    cancel: Cancel,
    steps: Cell<u32>,
    /// Whether the latest step printed that a port was taken.
    met_busy_port: Cell<bool>,
    /// Whether it is a survey, which no agent runs beside at first.
    is_surveying: Cell<bool>,
    /// Whether its steps run beside those of the job's other hand.
    is_second: bool,
}

impl<'a> Hand<'a> {
    pub(crate) fn new(
        shop: &'a Workshop,
        observer: &'a dyn Observer,
        id: JobId,
        cancel: Cancel,
    ) -> Self {
        Self {
            shop,
            observer,
            track: &drop,
            terms: &shop.terms,
            id,
            cancel,
            steps: Cell::new(0),
            met_busy_port: Cell::new(false),
            is_surveying: Cell::new(false),
            is_second: false,
        }
    }

    pub(crate) fn tracked_by(self, track: &'a dyn Fn(Whereabouts)) -> Self {
        Self { track, ..self }
    }

    fn sleep(&self, time: Duration) -> Result<()> {
        anyhow::ensure!(self.cancel.sleep(time), Cancelled);
        Ok(())
    }

    pub(crate) fn carry_out(&self, errand: Errand) -> Outcome {
        errand(self).unwrap_or_else(|error| match error.downcast::<Refusal>() {
            Ok(Refusal { message, hint }) => Outcome::Unfit { message, hint },
            Err(error) if error.is::<Cancelled>() => Outcome::Cancelled,
            Err(error) => Outcome::Error(format!("{error:#}")),
        })
    }
}
