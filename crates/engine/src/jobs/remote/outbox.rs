//! The engine's dealings with its workers, from the start of a session to its end.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use autoland_host::folders::remove;
use autoland_host::git::Repo;
use autoland_journal::RunFolder;
use autoland_model::ids::JobId;
use autoland_model::run::Run;
use autoland_model::workers::{Beat, WorkerSettings};
use autoland_remote::{Line, Posting, Standing};
use autoland_steps::Spool;
use serde::{Deserialize, Serialize};

use super::control::Controls;
use super::depot::Depot;
use super::mail::{Envelope, Request};
use super::presence::Presence;
use super::trip::{Route, Ticket, Trip};
use super::{Tenancy, connect, remote_refusal};
use crate::digest::digest;
use crate::jobs::piece::{Piece, Product};
use crate::jobs::{Hand, Workshop};
use crate::sync::locked;
use crate::{Machine, Refusal};

/// A worker that is away for longer frees a run's workspaces by their age.
const FAREWELL_WAITS: Duration = Duration::from_secs(24 * 3600);
const PRODUCT: &str = "product.json";
const ADDRESS: &str = "address.json";

/// Where a run's steps have gone. It is kept with their tickets, since settings change.
#[derive(Serialize, Deserialize)]
struct Address {
    run: String,
    settings: WorkerSettings,
}

impl Address {
    fn of(folder: &RunFolder) -> Option<Self> {
        Spool::new(tickets_in(folder)).read(ADDRESS)
    }
}

pub(crate) struct Outbox {
    pub(super) settings: WorkerSettings,
    /// The run's name, made unlike that of a run in another clone, or one that was discarded.
    pub(super) run: String,
    pub(super) line: Box<dyn Line>,
    pub(super) depot: Depot,
    pub(super) presence: Mutex<Presence>,
    pub(super) controls: Controls,
    pub(super) is_halted: AtomicBool,
    /// A folder for each step that is out.
    tickets: PathBuf,
}

impl Outbox {
    fn new(machine: &Machine, repo: &Repo, folder: &RunFolder, address: Address) -> Result<Self> {
        let Address { run, settings } = address;
        Ok(Self {
            line: connect(machine, repo.root(), &settings, &run)?,
            depot: Depot::new(repo, &settings.remote, &run),
            presence: Mutex::default(),
            controls: Controls::in_folder(Spool::new(tickets_in(folder))),
            is_halted: false.into(),
            tickets: tickets_in(folder),
            settings,
            run,
        })
    }

    pub(in crate::jobs) fn follow(&self, run: &Run) {
        self.is_halted.store(run.sitting.halt.is_some(), Ordering::Relaxed);
    }

    /// A check that an earlier engine left running is found by what it checks, since its job is gone.
    pub(in crate::jobs) fn send_piece(&self, hand: &Hand, piece: Piece) -> Result<Product> {
        let (spool, labels) = (hand.next_spool(), &self.settings.labels);
        let (label, key) = match &piece {
            Piece::Check { check, commit, .. } => {
                let subject = serde_json::to_vec(&(check, hand.shop.repo.tree_of(commit)?))?;
                (labels.checks.get(&check.name), Some(digest(&subject, 24)))
            }
            Piece::HiddenCheck { check, .. } => (labels.checks.get(&check.name), None),
            _ => (labels.qa.as_ref(), None),
        };
        let key = key.unwrap_or_else(|| format!("{}.{}", hand.id.0, hand.steps.get()));
        let beat = Beat { is_for_agents: false, label: label.cloned() };
        let ticket = Spool::new(self.tickets.join(key));
        let trip = Trip { hand, outbox: self, spool: &spool, ticket: &ticket, beat, tenancy: None };
        let made = self.controls.escort(&piece, |home| trip.make(home, &|_| Ok(piece.clone())));
        if made.is_ok() || Ticket::in_folder(&ticket).is_none_or(|it| it.out.is_none()) {
            remove(ticket.path())?;
        }
        let product = made?;
        if product.finished.is_passed_check() {
            remove(spool.path())?;
        }
        Ok(product)
    }

    /// `home` is the worker that holds the task's conversation. `summons` makes the piece, given
    /// whether that conversation is at hand, and whether the call is carried on.
    pub(in crate::jobs) fn send_call(
        &self,
        hand: &Hand,
        home: Option<&str>,
        tenancy: &Tenancy,
        is_tester: bool,
        summons: &dyn Fn(bool, bool) -> Result<Piece>,
    ) -> Result<Product> {
        let (spool, labels) = (hand.spool(1), &self.settings.labels);
        // Unless git has since collected the tree, and then its worker still has it.
        let is_whole = |it: &Product| it.tree.iter().all(|it| hand.shop.repo.tree_of(it).is_ok());
        if let Some(product) = spool.read(PRODUCT).filter(is_whole) {
            return Ok(product);
        }
        let label = labels.qa.as_ref().filter(|_| is_tester).or(labels.agents.as_ref());
        let beat = Beat { is_for_agents: true, label: label.cloned() };
        let ticket = Spool::new(self.tickets.join(hand.id.0.to_string()));
        let tenancy = Some(tenancy);
        let trip = Trip { hand, outbox: self, spool: &spool, ticket: &ticket, beat, tenancy };
        let piece = |Route { worker, is_again }: &Route| {
            summons(worker.is_some() && worker.as_deref() == home, *is_again)
        };
        let (product, _) = trip.make(home, &piece)?;
        spool.write(PRODUCT, &product)?;
        remove(ticket.path()).map(|()| product)
    }

    /// Cancels every step that is out, and says how many there were.
    fn call_back(&self) -> Result<usize> {
        let mut count = 0;
        for id in steps_out(&self.tickets) {
            if matches!(
                self.line.wait(&id, Duration::ZERO)?,
                Standing::Queued | Standing::Running { .. }
            ) {
                self.line.cancel(&id)?;
                count += 1;
            }
        }
        Ok(count)
    }

    /// Deletes the run's refs, and lets the workers give its workspaces to the next.
    fn close(&self, last_job: JobId) -> Result<()> {
        self.depot.clear()?;
        remove(&self.tickets)?;
        let roll = self.line.roll(&self.settings.roll_queue())?;
        locked(&self.presence).take_roll(&roll);
        let farewell = Request::Farewell { run: self.run.clone(), last_job };
        let body = serde_json::to_string(&Envelope::Letter(serde_json::to_value(farewell)?))?;
        for worker in locked(&self.presence).acquaintances() {
            self.line.post(&Posting {
                id: &format!("{}/farewell/{}/{worker}", self.run, last_job.0),
                queue: &self.settings.farewell_queue(&worker),
                body: &body,
                queue_time: FAREWELL_WAITS,
                patience: self.settings.patience,
                time_limit: FAREWELL_WAITS,
            })?;
        }
        Ok(())
    }
}

fn tickets_in(folder: &RunFolder) -> PathBuf {
    folder.steps().join("out")
}

/// The tries that workers may still have.
fn steps_out(tickets: &std::path::Path) -> Vec<String> {
    let entries = std::fs::read_dir(tickets).into_iter().flatten().flatten();
    entries.filter_map(|entry| Ticket::in_folder(&Spool::new(entry.path()))?.out).collect()
}

impl Workshop {
    /// Has its pieces go to workers, if the session has them.
    pub(crate) fn with_workers(self, run: &Run) -> Result<Self> {
        let Some(settings) = &self.session.settings.workers else { return Ok(self) };
        let name = format!("{}-{:x}", run.charter.id, run.started_at);
        let address = || Address { run: name.clone(), settings: settings.clone() };
        let outbox = Outbox::new(&self.machine, &self.repo, &self.folder, address())?;
        fs_err::create_dir_all(&outbox.tickets)?;
        Spool::new(outbox.tickets.clone()).write(ADDRESS, &address())?;
        outbox.depot.supply(&[&run.queue.tip]).map_err(|error| remote_refusal(settings, &error))?;
        Ok(Self { outbox: Some(outbox), ..self })
    }

    /// What cannot be reached now is left to `autoland clean`, and does not spoil the run's result.
    pub(crate) fn leave_workers(&self, run: &Run) {
        if let Some(outbox) = &self.outbox {
            let _ = outbox.call_back();
            let _ = match (run.is_at_rest(), run.jobs.is_empty()) {
                (true, _) => outbox.close(run.last_job),
                (_, true) => outbox.depot.clear(),
                // An interrupted call's result may be waiting there.
                _ => Ok(()),
            };
        }
    }
}

/// For a run with no engine: cancels the steps that its workers still have, and says how many.
pub(crate) fn recall(machine: &Machine, repo: &Repo, folder: &RunFolder) -> Result<usize> {
    let is_out = !steps_out(&tickets_in(folder)).is_empty();
    let Some(address) = Address::of(folder).filter(|_| is_out) else { return Ok(0) };
    Outbox::new(machine, repo, folder, address).and_then(|outbox| outbox.call_back()).map_err(
        |error| {
            Refusal::error(
                format!("steps of {} may still run on workers: {error}", folder.id()),
                "run `autoland stop` again once the server is back",
            )
        },
    )
}

/// The same, and takes away all that the run has on the remote and on the workers, unless it goes
/// on with the same ones under the settings `next`.
pub(crate) fn forsake(
    machine: &Machine,
    repo: &Repo,
    folder: &RunFolder,
    next: Option<&WorkerSettings>,
) -> Result<()> {
    let place =
        |it: &WorkerSettings| [&it.server, &it.namespace, &it.queue, &it.remote].map(String::clone);
    let address = Address::of(folder).filter(|old| next.map(place) != Some(place(&old.settings)));
    let Some(address) = address else { return Ok(()) };
    let outbox = Outbox::new(machine, repo, folder, address)?;
    outbox.call_back()?;
    outbox.close(JobId(u64::MAX))
}
