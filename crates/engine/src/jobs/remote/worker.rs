//! `autoland worker`: takes the pieces of any engine's runs, in a clone of the project.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use autoland_host::folders::remove;
use autoland_host::git::Repo;
use autoland_host::process::machine_name;
use autoland_journal::{EngineLock, RunFolder, Store};
use autoland_model::agent::Agent;
use autoland_model::ids::{JobId, Oid};
use autoland_model::settings::{Flags, Settings};
use autoland_model::text::one_line;
use autoland_model::workers::{Beat, WorkerSettings, parse_name};
use autoland_remote::{Line, Pool, Shift, Taken, VERSION};
use autoland_steps::Cancel;

use super::mail::{self, Answer, Commission, Envelope, Letter, Post, Request, ref_of, refs_of};
use super::persistence::persist;
use super::presence::Badge;
use super::yard::Yard;
use super::{connect, missing_feature, remote_refusal};
use crate::digest::digest;
use crate::jobs::piece::Piece;
use crate::sync::{Cancelled, locked};
use crate::{Project, Refusal, readiness};

/// The latest commits keep a ref here, so that a fetch gets only what is new.
const SEEN: usize = 16;
const REMEMBERED: usize = 256;
/// The badge must fit in what Temporal stores of a poller.
const MOST_LABELS: usize = 16;
/// A run that has sent nothing for this long has been given up.
const ABANDONED: Duration = Duration::from_secs(14 * 24 * 3600);

/// What a worker is to take on.
pub struct Duties {
    /// Its name. No other worker of the queue may have it.
    pub name: String,
    /// Agents at once, if not the usual number.
    pub jobs: Option<usize>,
    /// Checks at once, if not the usual number.
    pub check_jobs: Option<usize>,
    /// It also takes the steps that ask for one of these.
    pub labels: Vec<String>,
    /// Whether it takes only those.
    pub is_choosy: bool,
}

/// One piece, as it begins or ends.
pub struct Report<'a> {
    /// Its run.
    pub run: &'a str,
    /// Its item or stage, or its check.
    pub subject: &'a str,
    /// Its kind of step.
    pub step: &'a str,
    /// Once it has ended: how long it took, or why it has no result.
    pub ending: Option<Result<Duration, String>>,
}

/// A worker that is connected, and has taken nothing yet.
pub struct Worker {
    /// Agents and checks at once.
    pub slots: [usize; 2],
    line: Box<dyn Line>,
    duties: Duties,
    place: String,
    host: Host,
}

/// The worker's repository, and what it keeps there.
struct Host {
    name: String,
    project: Project,
    repo: Repo,
    settings: Settings,
    workers: WorkerSettings,
    yards: Mutex<HashMap<String, Arc<Yard>>>,
    /// Commits that are here whole. One that git has may still be on its way.
    fetched: Mutex<VecDeque<Oid>>,
    fetches: AtomicUsize,
    _name: EngineLock,
}

impl Worker {
    /// Finds whatever would make its steps fail, and connects.
    pub fn new(project: Project, duties: Duties) -> Result<Self> {
        missing_feature().map_or(Ok(()), Err)?;
        let table = project.config.workers.as_ref().map(|table| table.get_ref().settings());
        let (Some(repo), Some(workers)) = (project.repo.clone(), table) else {
            return Err(Refusal::error(
                "this is no clone of a project that has [workers] in autoland.toml",
                "that table names Temporal's `server`, and the git `remote` that carries code",
            ));
        };
        let settings = project.settings(&Flags::default())?;
        // Those in the settings are for all of a run's workers together.
        let usual = Settings::with_agent(settings.agent.clone());
        let slots =
            [duties.jobs.unwrap_or(usual.jobs), duties.check_jobs.unwrap_or(usual.check_jobs)];
        if slots == [0, 0] || duties.labels.len() > MOST_LABELS {
            let message = format!("a worker needs a slot, and takes up to {MOST_LABELS} labels");
            return Err(Refusal::error(message, ""));
        }
        settings.sandbox.then(readiness::sandbox_name).transpose()?;
        if slots[0] > 0 {
            project.require_agents(&settings)?;
        }
        let store = Store::new(repo.git_dir());
        let taken = |pid| {
            let message = format!("process {pid} is the worker {} already", duties.name);
            Refusal::error(message, "give this one another `--name`")
        };
        let lock = store.run(&format!("worker.{}", duties.name)).lock()?.map_err(taken)?;
        let reached = repo.remote_refs_under(&workers.remote, &refs_of(&duties.name));
        reached.map_err(|error| remote_refusal(&workers, &error))?;
        let line = connect(&project.machine, repo.root(), &workers, &duties.name)?;
        let place =
            digest(format!("{} {}", machine_name(), repo.git_dir().display()).as_bytes(), 12);
        let roll = line.roll(&workers.roll_queue())?;
        let mut badges = roll.iter().filter_map(|words| serde_json::from_str::<Badge>(words).ok());
        if badges.any(|badge| badge.name == duties.name && badge.place != place) {
            return Err(Refusal::error(
                format!("a worker in another clone is called {}", duties.name),
                "give this one another `--name`, or wait two minutes if that one has ended",
            ));
        }
        let host = Host {
            name: duties.name.clone(),
            yards: Mutex::default(),
            fetched: Mutex::default(),
            fetches: AtomicUsize::default(),
            _name: lock,
            project,
            repo,
            settings,
            workers,
        };
        Ok(Self { slots, line, duties, place, host })
    }

    /// Its server and queue.
    pub fn settings(&self) -> &WorkerSettings {
        &self.host.workers
    }

    /// Takes steps until `closing` is cancelled, and then finishes those that it has.
    pub fn serve(
        self,
        closing: Cancel,
        report: impl Fn(&Report) + Send + Sync + 'static,
    ) -> Result<()> {
        let Self { slots: [agents, checks], line, duties, place, host } = self;
        let (name, settings) = (duties.name, &host.workers);
        let mut labels: Vec<_> = duties.labels.into_iter().map(Some).collect();
        labels.extend((!duties.is_choosy).then_some(None));
        labels.sort();
        labels.dedup();
        let pool = |is_for_agents: bool, slots| {
            let beats = labels.iter().map(|label| Beat { is_for_agents, label: label.clone() });
            let shared = beats.map(|beat| settings.shared_queue(&beat)).collect();
            Pool { slots, shared, own: settings.own_queue(&name, is_for_agents) }
        };
        let farewells = Pool { slots: 1, shared: Vec::new(), own: settings.farewell_queue(&name) };
        let mut pools = vec![farewells, pool(true, agents), pool(false, checks)];
        pools.retain(|pool| pool.slots > 0);
        let (takes_agents, takes_checks) = (agents > 0, checks > 0);
        let badge =
            Badge { name, version: VERSION.into(), place, takes_agents, takes_checks, labels };
        let roll = (settings.roll_queue(), serde_json::to_string(&badge)?);
        let handler = Arc::new(move |taken: &dyn Taken| host.take(taken, &report));
        line.serve(Shift { pools, roll, handler, closing })
    }
}

impl Project {
    /// The agent `name` as this machine starts it.
    pub(super) fn own_agent(&self, name: &str) -> Result<Agent> {
        if !self.config.agent_names().iter().any(|known| known == name) {
            return Err(Refusal::error(
                format!("autoland.toml has no agent `{name}`"),
                "update the worker's clone, and start the worker again",
            ));
        }
        let agent = self.agent(name, None)?;
        self.missing_agent(&agent).map_or(Ok(agent), |refusal| Err(refusal.into()))
    }

    /// Every agent that the settings give a role must be here, and logged in.
    fn require_agents(&self, settings: &Settings) -> Result<()> {
        let roles = self.config.roles.keys().filter_map(|role| settings.roles.get(role.get_ref()));
        let cast = roles.chain([&settings.agent]).map(|agent| (String::new(), agent.clone()));
        readiness::distinct(&Vec::from_iter(cast))
            .into_iter()
            .try_for_each(|agent| self.require_login(&self.own_agent(&agent.name)?))
    }
}

impl Host {
    fn take(&self, taken: &dyn Taken, report: &dyn Fn(&Report)) -> Option<String> {
        let envelope = self.answer(taken, report).or_else(|error| {
            ensure!(!error.is::<Cancelled>(), Cancelled);
            let hint =
                error.downcast_ref::<Refusal>().map(|it| it.hint.clone()).unwrap_or_default();
            let answer = Answer::Unfit { message: format!("{error:#}"), hint };
            Ok(Envelope::Letter(serde_json::to_value(answer)?))
        });
        serde_json::to_string(&envelope.ok()?).ok()
    }

    fn answer(&self, taken: &dyn Taken, report: &dyn Fn(&Report)) -> Result<Envelope> {
        let envelope: Envelope = serde_json::from_str(taken.body())?;
        let commission = match mail::read(self.persist(taken, || self.post().open(&envelope))?)? {
            Request::Work(commission) => *commission,
            Request::Farewell { run, last_job } => {
                return self.close(&run, last_job).map(|()| Envelope::Letter(().into()));
            }
        };
        let (run, (subject, step), began) =
            (commission.terms.run.clone(), title(&commission), Instant::now());
        let tell = |ending| report(&Report { run: &run, subject: &subject, step: &step, ending });
        tell(None);
        let answer = self.work(commission, taken);
        tell(Some(answer.as_ref().map(|_| began.elapsed()).map_err(|error| format!("{error:#}"))));
        answer
    }

    fn work(&self, commission: Commission, taken: &dyn Taken) -> Result<Envelope> {
        let (run, remote) = (commission.run.clone(), &self.workers.remote);
        let yard = self.yard(&run)?;
        let mut commits = commission.piece.commits();
        commits.extend(commission.control.iter().map(|control| &control.commit));
        self.persist(taken, || self.fetch(&run, commits.clone()))?;
        let delivery = yard.carry_out(&self.project, commission, taken)?;
        let code = delivery.code.clone();
        code.iter().for_each(|commit| self.remember(commit));
        let letter = Letter::write(&Answer::Done(Box::new(delivery)), yard.secrets())?;
        // Nobody would delete a ref that came after its run had ended.
        ensure!(code.is_none() && letter.is_small() || !taken.is_given_up(), Cancelled);
        self.persist(taken, || {
            if let Some(commit) = &code {
                self.repo.carry_large_files("push", remote, commit)?;
                self.repo.set_remote_refs(remote, &[(ref_of(&run, commit), code.clone())])?;
            }
            self.post().seal(&run, &letter)
        })
    }

    fn fetch(&self, run: &str, mut commits: Vec<&Oid>) -> Result<()> {
        commits.sort();
        commits.dedup();
        let mut fetched = locked(&self.fetched);
        commits.retain(|commit| {
            let known =
                fetched.iter().position(|it| it == *commit).and_then(|at| fetched.remove(at));
            known.map(|known| fetched.push_front(known)).is_none()
        });
        drop(fetched);
        if commits.is_empty() {
            return Ok(());
        }
        let names = commits.iter().map(|commit| {
            let slot = self.fetches.fetch_add(1, Ordering::Relaxed) % SEEN;
            (ref_of(run, commit), format!("refs/autoland/worker.{}/{slot}", self.name))
        });
        self.repo.fetch_as(&self.workers.remote, &Vec::from_iter(names))?;
        for commit in commits {
            self.repo.carry_large_files("fetch", &self.workers.remote, commit)?;
            self.remember(commit);
        }
        Ok(())
    }

    fn remember(&self, commit: &Oid) {
        let mut fetched = locked(&self.fetched);
        fetched.truncate(REMEMBERED - 1);
        fetched.push_front(commit.clone());
    }

    fn post(&self) -> Post<'_> {
        Post { repo: &self.repo, remote: &self.workers.remote }
    }

    /// Repeats a `call` to the remote, for as long as the settings wait.
    fn persist<T>(&self, taken: &dyn Taken, call: impl Fn() -> Result<T>) -> Result<T> {
        let tell = |error: &anyhow::Error| {
            let trouble = format!("reach the remote, and tries again: {error}");
            taken.report(Some(one_line(&trouble, 200)));
        };
        let called = persist(self.workers.wait, taken.cancel(), tell, call)?;
        taken.report(None);
        called.map_err(|error| remote_refusal(&self.workers, &error))
    }

    fn folder(&self, run: &str) -> Result<RunFolder> {
        run.split('-')
            .try_for_each(|part| parse_name(part).map(drop))
            .map_err(anyhow::Error::msg)?;
        Ok(Store::new(self.repo.git_dir()).run(&format!("worker.{}.{run}", self.name)))
    }

    fn yard(&self, run: &str) -> Result<Arc<Yard>> {
        let mut yards = locked(&self.yards);
        if let Some(yard) = yards.get(run) {
            return Ok(Arc::clone(yard));
        }
        self.clear_abandoned(&mut yards)?;
        let yard = Yard::open(&self.project, &self.repo, self.folder(run)?, &self.settings)?;
        Ok(Arc::clone(yards.entry(run.to_owned()).or_insert(Arc::new(yard))))
    }

    /// A lane whose run has no folder goes to the next run that wants one.
    fn clear_abandoned(&self, yards: &mut HashMap<String, Arc<Yard>>) -> Result<()> {
        let prefix = format!("worker.{}.", self.name);
        for entry in fs_err::read_dir(Store::new(self.repo.git_dir()).path())?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let Some(run) = name.strip_prefix(&prefix) else { continue };
            let changed = self.folder(run)?.steps().metadata().and_then(|meta| meta.modified());
            if changed.is_ok_and(|at| at.elapsed().unwrap_or_default() > ABANDONED) {
                yards.remove(run);
                remove(&entry.path())?;
            }
        }
        Ok(())
    }

    /// The run may have begun another session since it said this.
    fn close(&self, run: &str, last_job: JobId) -> Result<()> {
        if !self.folder(run)?.path().exists() {
            return Ok(());
        }
        drop(self.yard(run)?);
        let mut yards = locked(&self.yards);
        let is_over =
            |yard: &Arc<Yard>| Arc::strong_count(yard) == 1 && yard.last_job() <= last_job;
        if yards.get(run).is_some_and(is_over) {
            yards.remove(run).and_then(Arc::into_inner).map(Yard::close).transpose()?;
        }
        drop(yards);
        self.repo.tidy()
    }
}

fn title(Commission { piece, tenancy, .. }: &Commission) -> (String, String) {
    match piece {
        Piece::Call(summons) => {
            let subject = tenancy.as_ref().map_or("", |tenancy| tenancy.tenant.name());
            (
                subject.to_owned(),
                summons.env.first().map(|(_, step)| step.clone()).unwrap_or_default(),
            )
        }
        Piece::Check { check, .. } | Piece::HiddenCheck { check, .. } => {
            (check.name.clone(), "check".into())
        }
        Piece::App { .. } => ("the app".into(), "qa".into()),
    }
}
