//! One step's way to a worker and back, through as many tries as that takes.

use std::io::Write;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use autoland_model::text::printable;
use autoland_model::workers::{Beat, Whereabouts};
use autoland_remote::{Posting, Standing, VERSION};
use autoland_steps::Spool;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::luggage::Packed;
use super::persistence::persist;
use super::{Outbox, Tenancy};
use crate::Refusal;
use crate::jobs::Hand;
use crate::jobs::piece::{Piece, Product};
use crate::sync::{Cancelled, locked};

const TICKET: &str = "ticket.json";
/// How often the engine asks for a step's new lines. Its result comes without asking.
const LOOK: Duration = Duration::from_secs(1);
const FIRST_LOOK: Duration = Duration::from_millis(300);
/// A step that has outlasted this many workers is more likely the cause than the victim.
const MOST_LOSSES: u32 = 5;
/// How long a worker has to end a step that is cancelled.
const TO_SETTLE: Duration = Duration::from_secs(15);
/// Its worker ends each of a piece's steps at the time limit. This is for one that hangs between them.
const LIMITS_IN_A_TRY: u32 = 20;

/// Where a step's next try goes.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Route {
    /// The worker that has its conversation or its unfinished work. If `None`, any.
    pub(super) worker: Option<String>,
    /// Whether that worker has had this very step.
    pub(super) is_again: bool,
}

/// What the next engine needs in order to find a step. It is written before each try is posted.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ticket {
    /// The try that is out.
    pub(super) out: Option<String>,
    tries: u32,
    route: Route,
    /// Where in the log the present worker's lines begin.
    log_from: u64,
}

impl Ticket {
    pub(super) fn in_folder(folder: &Spool) -> Option<Self> {
        folder.read(TICKET)
    }
}

pub(super) struct Trip<'a> {
    pub(super) hand: &'a Hand<'a>,
    pub(super) outbox: &'a Outbox,
    pub(super) spool: &'a Spool,
    /// The folder of its ticket.
    pub(super) ticket: &'a Spool,
    pub(super) beat: Beat,
    /// An agent call has one.
    pub(super) tenancy: Option<&'a Tenancy>,
}

impl Trip<'_> {
    /// Gives the product, and the worker that made it. `home` is asked first.
    pub(super) fn make(
        &self,
        home: Option<&str>,
        piece: &dyn Fn(&Route) -> Result<Piece>,
    ) -> Result<(Product, String)> {
        [self.spool, self.ticket].map(Spool::path).into_iter().try_for_each(fs::create_dir_all)?;
        let route = Route { worker: home.map(str::to_owned), is_again: false };
        let mut ticket =
            Ticket::in_folder(self.ticket).unwrap_or(Ticket { route, ..Ticket::default() });
        let mut packed = None;
        let made = self.go(&mut ticket, &mut packed, piece);
        packed.into_iter().for_each(|packed| self.discard(&packed.envelope));
        // After a delivery the caller removes it, once it has stored the product.
        if made.is_err() {
            self.ticket.write(TICKET, &ticket)?;
        }
        made
    }

    fn go(
        &self,
        ticket: &mut Ticket,
        packed: &mut Option<Packed>,
        piece: &dyn Fn(&Route) -> Result<Piece>,
    ) -> Result<(Product, String)> {
        let (mut losses, mut vacant_since) = (0, None);
        loop {
            if ticket.out.is_none() {
                ensure!(!self.hand.cancel.is_cancelled() && !self.is_unwanted(), Cancelled);
                self.post(ticket, packed, piece)?;
            }
            let standing = self.follow(ticket, &mut vacant_since)?;
            if let Standing::Done { worker, body } = &standing {
                return Ok((self.receive(ticket, worker, body)?, worker.clone()));
            }
            ticket.out = None;
            match standing {
                Standing::Lost { worker, has_begun: false }
                    if self.was_swallowed(ticket, &worker) =>
                {
                    locked(&self.outbox.presence).missed(&worker);
                    self.give_up_on_worker(ticket);
                }
                Standing::Lost { worker, .. } | Standing::Cancelled { worker: Some(worker) } => {
                    self.was_with(ticket, &worker);
                    ensure!(!self.hand.cancel.is_cancelled(), Cancelled);
                    (self.hand.track)(Whereabouts::LostBy(worker.clone()));
                    losses += 1;
                    if losses >= MOST_LOSSES {
                        return Err(Refusal::error(
                            format!("a step has lost its worker {losses} times, lastly {worker}"),
                            "see whether it takes more memory than the workers have",
                        ));
                    }
                }
                Standing::Mismatched { worker, version } => {
                    let refusal = format!("the worker {worker} is refused: it runs {version}");
                    self.delayed(&refusal, format!("{refusal}, and this is {VERSION}"));
                    self.give_up_on_worker(ticket);
                }
                Standing::Unclaimed => self.give_up_on_worker(ticket),
                _ => {}
            }
        }
    }

    /// Whether a try that never began went to a poll that `worker` left open when it fell silent.
    /// If it may be the server that fell silent, an agent could have been paid, and is asked once.
    fn was_swallowed(&self, ticket: &Ticket, worker: &str) -> bool {
        self.tenancy.is_none()
            || ticket.route.worker.is_some()
            || locked(&self.outbox.presence).is_gone(worker)
    }

    /// An agent's unfinished work is worth going back for. A check can run anywhere.
    fn was_with(&self, ticket: &mut Ticket, worker: &str) {
        if self.tenancy.is_some() {
            ticket.route = Route { worker: Some(worker.to_owned()), is_again: true };
        }
    }

    fn give_up_on_worker(&self, ticket: &mut Ticket) {
        if let Some(worker) = std::mem::take(&mut ticket.route).worker {
            locked(&self.outbox.presence).missed(&worker);
            ticket.log_from = self.spool.activity().metadata().map_or(0, |meta| meta.len());
        }
    }

    fn post(
        &self,
        ticket: &mut Ticket,
        packed: &mut Option<Packed>,
        piece: &dyn Fn(&Route) -> Result<Piece>,
    ) -> Result<()> {
        let (outbox, settings) = (self.outbox, &self.outbox.settings);
        if ticket.route.worker.as_ref().is_some_and(|it| locked(&outbox.presence).is_gone(it)) {
            ticket.route = Route::default();
        }
        if packed.as_ref().is_none_or(|packed| packed.route != ticket.route) {
            let old = packed.replace(self.pack(piece(&ticket.route)?, &ticket.route)?);
            old.into_iter().for_each(|old| self.discard(&old.envelope));
        }
        let body = serde_json::to_string(&packed.as_ref().expect("it was just packed").envelope)?;
        ticket.tries += 1;
        let step = self.spool.path().file_name().unwrap_or_default().to_string_lossy();
        let id = format!("{}/{step}/{}", outbox.run, ticket.tries);
        ticket.out = Some(id.clone());
        self.ticket.write(TICKET, ticket)?;
        let step_time = self.hand.terms.step_time;
        let (queue, queue_time) = match &ticket.route.worker {
            Some(worker) => {
                (settings.own_queue(worker, self.beat.is_for_agents), settings.patience)
            }
            None => (settings.shared_queue(&self.beat), step_time.max(settings.wait)),
        };
        let posting = Posting {
            id: &id,
            queue: &queue,
            body: &body,
            queue_time,
            patience: settings.patience,
            time_limit: step_time.max(settings.wait) * LIMITS_IN_A_TRY,
        };
        self.with_server(|| outbox.line.post(&posting))
    }

    /// Waits until the try that is out has ended, and passes on what it does meanwhile.
    fn follow(&self, ticket: &mut Ticket, vacant_since: &mut Option<Instant>) -> Result<Standing> {
        let (hand, line) = (self.hand, &self.outbox.line);
        let id = ticket.out.clone().expect("a try is out");
        let (mut look, mut shown, mut cancelled_at) = (FIRST_LOOK, None, None);
        let mut is_troubled = false;
        loop {
            if hand.cancel.is_cancelled() && cancelled_at.is_none() {
                self.with_server(|| line.cancel(&id))?;
                cancelled_at = Some(Instant::now());
            }
            ensure!(cancelled_at.is_none_or(|at| at.elapsed() < TO_SETTLE), Cancelled);
            match self.with_server(|| line.wait(&id, look))? {
                Standing::Running { worker, told, lines, trouble } => {
                    if shown.is_none() {
                        self.found_with(ticket, &worker);
                        self.ticket.write(TICKET, ticket)?;
                        *vacant_since = None;
                    }
                    let new = told.saturating_sub(shown.replace(told).unwrap_or(0));
                    self.show(&lines[lines.len().saturating_sub(new)..])?;
                    if std::mem::replace(&mut is_troubled, trouble.is_some()) || is_troubled {
                        self.mind_trouble(&worker, trouble.as_deref());
                    }
                }
                Standing::Queued if self.is_unwanted() && cancelled_at.is_none() => {
                    hand.cancel.cancel()
                }
                Standing::Queued if ticket.route.worker.is_none() && look == LOOK => {
                    self.mind_vacancy(vacant_since)?;
                }
                Standing::Queued => hand.observer.activity(hand.id, "waits for a worker's slot"),
                ended => {
                    if let (Standing::Done { worker, .. }, true) = (&ended, is_troubled) {
                        self.mind_trouble(worker, None);
                    }
                    return Ok(ended);
                }
            }
            look = LOOK;
        }
    }

    /// A pause or a spent budget lets calls finish, but one that is still in a queue must not begin.
    fn is_unwanted(&self) -> bool {
        self.tenancy.is_some() && self.outbox.is_halted.load(Ordering::Relaxed)
    }

    fn found_with(&self, ticket: &mut Ticket, worker: &str) {
        let mut presence = locked(&self.outbox.presence);
        presence.heard_from(worker);
        presence.settle(&format!("{}:", self.beat));
        self.was_with(ticket, worker);
        (self.hand.track)(Whereabouts::With(worker.to_owned()));
    }

    fn show(&self, lines: &[String]) -> Result<()> {
        let mut text = String::new();
        for line in lines.iter().map(|line| printable(line)) {
            self.hand.observer.activity(self.hand.id, &line);
            text.extend([&*line, "\n"]);
        }
        if !text.is_empty() {
            self.open_log()?.write_all(text.as_bytes())?;
        }
        Ok(())
    }

    pub(super) fn open_log(&self) -> Result<fs::File> {
        Ok(fs::OpenOptions::new().create(true).append(true).open(self.spool.activity())?)
    }

    /// Passes on what holds `worker` up, or that this is over.
    fn mind_trouble(&self, worker: &str, trouble: Option<&str>) {
        let topic = format!("the worker {worker} cannot");
        match trouble {
            Some(trouble) => self.delayed(&topic, format!("{topic} {}", printable(trouble))),
            None => locked(&self.outbox.presence).settle(&topic),
        }
    }

    /// Workers that are only busy are waited for without end. The run's own time limit still holds.
    fn mind_vacancy(&self, since: &mut Option<Instant>) -> Result<()> {
        let Outbox { line, settings, presence, .. } = self.outbox;
        if locked(presence).is_stale() {
            let roll = self.with_server(|| line.roll(&settings.roll_queue()))?;
            locked(presence).take_roll(&roll);
        }
        let Some(vacancy) = locked(presence).vacancy(&self.beat) else {
            self.hand.observer.activity(self.hand.id, "waits for a worker that has a free slot");
            *since = None;
            return Ok(());
        };
        let vacancy = format!("on the queue `{}`, {vacancy}", settings.queue);
        let label = self.beat.label.as_ref().map(|label| format!(" --label {label}"));
        let command = format!("`autoland worker{}`", label.unwrap_or_default());
        if since.get_or_insert_with(Instant::now).elapsed() > settings.wait {
            return Err(Refusal::error(vacancy, format!("start {command}, and resume")));
        }
        self.hand.observer.activity(self.hand.id, "waits for a worker");
        self.delayed(
            &format!("{}: {vacancy}", self.beat),
            format!("{vacancy}; waiting for {command}"),
        );
        Ok(())
    }

    fn receive(&self, ticket: &mut Ticket, worker: &str, body: &str) -> Result<Product> {
        self.found_with(ticket, worker);
        // If this fails, the next try asks its worker for the same result again.
        ticket.out = None;
        self.unpack(worker, body, ticket.log_from)
    }

    fn with_server<T>(&self, call: impl Fn() -> Result<T>) -> Result<T> {
        self.persist(&format!("Temporal at {}", self.outbox.settings.server), call)
    }

    pub(super) fn with_remote<T>(&self, call: impl Fn() -> Result<T>) -> Result<T> {
        self.persist(&format!("the remote `{}`", self.outbox.settings.remote), call)
    }

    fn persist<T>(&self, party: &str, call: impl Fn() -> Result<T>) -> Result<T> {
        let trouble = |error: &anyhow::Error| format!("cannot reach {party}: {error}");
        let tell = |error: &_| self.delayed(party, format!("{}; trying again", trouble(error)));
        let answer = persist(self.outbox.settings.wait, &self.hand.cancel, tell, call)?.map_err(
            |error| Refusal::error(trouble(&error), "nothing is lost: resume once it is back"),
        )?;
        locked(&self.outbox.presence).settle(party);
        Ok(answer)
    }

    /// Many steps meet the same trouble, and the run says it once.
    fn delayed(&self, topic: &str, reason: String) {
        if locked(&self.outbox.presence).is_news(topic) {
            (self.hand.track)(Whereabouts::Delayed(reason));
        }
    }
}
