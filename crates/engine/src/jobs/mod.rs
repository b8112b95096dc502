//! Carries out the jobs that the model asks for, each on a thread of its own.
//!
//! Each kind has a `prepare`, which copies what it needs from the run while the dispatcher holds
//! still, and returns the [`Errand`] that does the I/O.

mod agent;
mod branches;
mod checker;
mod edits;
mod integrate;
mod survey;
mod verify;

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use autoland_agents::Conventions;
use autoland_host::git::Repo;
use autoland_host::sandbox::Sandbox;
use autoland_host::workspace::Workspace;
use autoland_journal::RunFolder;
use autoland_model::check::Check;
use autoland_model::event::{Charter, Session};
use autoland_model::ids::{JobId, Oid};
use autoland_model::job::{Job, Outcome};
use autoland_model::run::Run;
use autoland_steps::{Cancel, Finished, Request, Spool, Work};

use crate::changes::Inspector;
use crate::lane::Lane;
use crate::project::read_text;
use crate::{Machine, Observer, Refusal, confinement};

/// Each step gets this many ports, from `AUTOLAND_PORT` up, below the kernel's own range.
const PORTS_PER_STEP: u32 = 10;
const FIRST_PORT: u32 = 20_000;
const PORT_BLOCKS: u32 = 1000;

/// The I/O of one job.
pub(crate) type Errand = Box<dyn FnOnce(&Hand) -> Result<Outcome> + Send>;

pub(crate) fn prepare(run: &Run, job: &Job) -> Errand {
    match job {
        Job::Agent(call) => agent::prepare(run, call),
        Job::ProveRed { owner } => verify::prepare_red(run, owner),
        Job::Verify { owner } => verify::prepare(run, owner),
        Job::Refresh { owner } => integrate::prepare_refresh(run, owner),
        Job::Integrate { owners } => integrate::prepare(run, owners),
        Job::Survey => survey::prepare(run),
        Job::Land => branches::prepare_landing(run),
        Job::Deliver => branches::prepare_delivery(run),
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
    sandbox: Option<Sandbox>,
    checker: checker::Checker,
    /// The commit that each agent workspace was last set up at for readers, who can share it.
    on_show: Mutex<HashMap<usize, Arc<Mutex<Option<Oid>>>>>,
    next_ports: AtomicU32,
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
        Ok(Self {
            conventions: autoland_agents::conventions(&read),
            sandbox: confinement::shared_sandbox(&machine, &repo, &session.settings)?,
            lane: Lane::claim(&machine, &repo, folder.id())?,
            checker: checker::Checker::new(&session.settings),
            on_show: Mutex::default(),
            // Two engines on one machine should not start at the same block.
            next_ports: AtomicU32::new(std::process::id().wrapping_mul(37)),
            charter: Arc::clone(&run.charter),
            machine,
            repo,
            folder,
            session,
        })
    }

    fn inspector(&self, checks: &[Check]) -> Result<Inspector<'_>> {
        Inspector::new(
            &self.repo,
            checks,
            &self.session.settings.test_paths,
            self.charter.work_file.as_deref(),
        )
    }

    fn free_ports(&self) -> u32 {
        let next = || {
            FIRST_PORT
                + self.next_ports.fetch_add(1, Ordering::Relaxed) % PORT_BLOCKS * PORTS_PER_STEP
        };
        let is_free = |port: u32| {
            u16::try_from(port).is_ok_and(|p| TcpListener::bind((Ipv4Addr::LOCALHOST, p)).is_ok())
        };
        let mut blocks = std::iter::repeat_with(next).take(20);
        blocks.find(|first| (*first..first + PORTS_PER_STEP).all(is_free)).unwrap_or_else(next)
    }
}

/// The data behind these locks is whole at every moment, so a panic elsewhere does not spoil it.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug, thiserror::Error)]
#[error("the job was cancelled")]
struct Cancelled;

/// One job at work.
pub(crate) struct Hand<'a> {
    pub(crate) shop: &'a Workshop,
    observer: &'a dyn Observer,
    id: JobId,
    cancel: Cancel,
    steps: Cell<u32>,
}

/// One step, as a job describes it.
struct Assignment<'a> {
    work: Work,
    workspace: &'a Workspace,
    /// What it may write besides its scratch folder and what all steps may.
    writable: Vec<PathBuf>,
    checks: &'a [Check],
    env: Vec<(String, OsString)>,
}

impl<'a> Hand<'a> {
    pub(crate) fn new(
        shop: &'a Workshop,
        observer: &'a dyn Observer,
        id: JobId,
        cancel: Cancel,
    ) -> Self {
        Self { shop, observer, id, cancel, steps: Cell::new(0) }
    }

    pub(crate) fn carry_out(&self, errand: Errand) -> Outcome {
        errand(self).unwrap_or_else(|error| match error.downcast::<Refusal>() {
            Ok(Refusal { message, hint }) => Outcome::Unfit { message, hint },
            Err(error) if error.is::<Cancelled>() => Outcome::Cancelled,
            Err(error) => Outcome::Error(format!("{error:#}")),
        })
    }

    /// The spool of the job's `number`th step, from 1.
    fn spool(&self, number: u32) -> Spool {
        crate::runs::spool(&self.shop.folder, self.id, number)
    }

    fn next_spool(&self) -> Spool {
        self.steps.set(self.steps.get() + 1);
        self.spool(self.steps.get())
    }

    fn execute(&self, spool: &Spool, step: Assignment) -> Result<Finished> {
        let shop = self.shop;
        let scratch = shop.lane.scratch(&self.id.0.to_string());
        let mut env =
            autoland_checks::environment(step.checks, step.workspace.path(), &shop.machine.env);
        env.push(("AUTOLAND_PORT".into(), shop.free_ports().to_string().into()));
        env.push(("AUTOLAND_RUN".into(), shop.charter.id.clone().into()));
        env.extend(step.env);
        let mut sandbox = shop.sandbox.clone();
        if let Some(sandbox) = &mut sandbox {
            sandbox.writable.extend(step.writable.into_iter().chain([scratch.clone()]));
        }
        let (workspace, time_limit) =
            (step.workspace.path().to_owned(), shop.session.settings.step_time);
        let silence = shop.session.settings.silence;
        let request =
            Request { work: step.work, workspace, scratch, env, sandbox, time_limit, silence };
        let tell = |line: &str| self.observer.activity(self.id, line);
        autoland_steps::execute(&shop.machine.program, spool, &request, &self.cancel, tell)?
            .ok_or(Cancelled.into())
    }
}
