//! One step's way to a worker and back, through as many tries as that takes.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use autoland_model::agent::{Fault, Reply};
use autoland_model::text::printable;
use autoland_model::workers::{Beat, Whereabouts};
use autoland_remote::{Posting, Standing, VERSION};
use autoland_steps::{Finished, Spool};
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::depot::Stock;
use super::mail::{self, Answer, Commission, Envelope, File, Letter, Post, Request};
use super::{NO_REMOTE, Outbox, Tenancy};
use crate::Refusal;
use crate::jobs::piece::{Piece, Product};
use crate::jobs::{Cancelled, Hand, locked};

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

/// A piece that is ready to post, with its commits on the remote.
struct Packed {
    route: Route,
    envelope: Envelope,
    _stock: Vec<Arc<Stock>>,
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
    pub(super) fn make(
        &self,
        home: Option<&str>,
        piece: &dyn Fn(&Route) -> Result<Piece>,
    ) -> Result<Product> {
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
    ) -> Result<Product> {
        let (mut losses, mut vacant_since) = (0, None);
        loop {
            if ticket.out.is_none() {
                ensure!(!self.hand.cancel.is_cancelled() && !self.is_unwanted(), Cancelled);
                self.post(ticket, packed, piece)?;
            }
            let standing = self.follow(ticket, &mut vacant_since)?;
            if let Standing::Done { worker, body } = &standing {
                return self.receive(ticket, worker, body);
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
            Some(worker) => (settings.own_queue(worker), settings.patience),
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

    fn pack(&self, mut piece: Piece, route: &Route) -> Result<Packed> {
        let (shop, outbox) = (self.hand.shop, self.outbox);
        let commands = piece.commands()?;
        if shop.provisions.secrets.mask(&commands) != commands {
            return Err(Refusal::error(
                "a check or the app has the value of a secret in its command, and secrets do not go to workers",
                "have the command read a variable, and set that on the workers",
            ));
        }
        let (steps, pictures) = (shop.folder.steps(), shop.pictures());
        let mut paths = Vec::from_iter(piece.folder().map(|(folder, _)| folder));
        if let Piece::Call(summons) = &mut piece {
            fs::write(self.spool.prompt(), &summons.call.prompt)?;
            // Each machine has its own way to start the agent.
            (summons.call.agent.command, summons.call.agent.fallback) = (Vec::new(), None);
            for picture in pictures_in(&summons.call.prompt, &pictures) {
                paths.push(self.hand.within_steps(&picture)?);
            }
        }
        let files = paths.iter().map(|path| File::gather(&steps, path));
        for commit in piece.drafts() {
            *commit = outbox.depot.stand_in(commit)?;
        }
        let control =
            piece.check().and_then(|check| locked(&outbox.controls).get(&check.name).cloned());
        let commits =
            Vec::from_iter(piece.commits().into_iter().chain(control.iter().map(|it| &it.commit)));
        let stock = self.with_remote(|| outbox.depot.supply(&commits))?;
        let commission = Commission {
            run: outbox.run.clone(),
            job: self.hand.id,
            terms: self.hand.terms.clone(),
            tenancy: self.tenancy.cloned(),
            control,
            root: shop.repo.root().to_string_lossy().into_owned(),
            pictures: pictures.to_string_lossy().into_owned(),
            files: files.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect(),
            piece,
        };
        let letter = Letter::write(&Request::Work(Box::new(commission)), &shop.provisions.secrets)?;
        let envelope = self.with_remote(|| self.post_office().seal(&outbox.run, &letter))?;
        Ok(Packed { route: route.clone(), envelope, _stock: stock })
    }

    /// Waits until the try that is out has ended, and passes on what it does meanwhile.
    fn follow(&self, ticket: &mut Ticket, vacant_since: &mut Option<Instant>) -> Result<Standing> {
        let (hand, line) = (self.hand, &self.outbox.line);
        let id = ticket.out.clone().expect("a try is out");
        let (mut look, mut shown, mut cancelled_at) = (FIRST_LOOK, None, None);
        loop {
            if hand.cancel.is_cancelled() && cancelled_at.is_none() {
                self.with_server(|| line.cancel(&id))?;
                cancelled_at = Some(Instant::now());
            }
            ensure!(cancelled_at.is_none_or(|at| at.elapsed() < TO_SETTLE), Cancelled);
            match self.with_server(|| line.wait(&id, look))? {
                Standing::Running { worker, told, lines } => {
                    if shown.is_none() {
                        self.found_with(ticket, &worker);
                        self.ticket.write(TICKET, ticket)?;
                        *vacant_since = None;
                    }
                    let new = told.saturating_sub(shown.replace(told).unwrap_or(0));
                    self.show(&lines[lines.len().saturating_sub(new)..])?;
                }
                Standing::Queued if self.is_unwanted() && cancelled_at.is_none() => {
                    hand.cancel.cancel()
                }
                Standing::Queued if ticket.route.worker.is_none() && look == LOOK => {
                    self.mind_vacancy(vacant_since)?;
                }
                Standing::Queued => hand.observer.activity(hand.id, "waits for a worker's slot"),
                ended => return Ok(ended),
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
        let mut log =
            fs::OpenOptions::new().create(true).append(true).open(self.spool.activity())?;
        for line in lines.iter().map(|line| printable(line)) {
            writeln!(log, "{line}")?;
            self.hand.observer.activity(self.hand.id, &line);
            if line.starts_with(NO_REMOTE) {
                self.delayed(NO_REMOTE, line.clone());
            }
        }
        Ok(())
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
        let (shop, depot) = (self.hand.shop, &self.outbox.depot);
        self.found_with(ticket, worker);
        // If this fails, the next try asks its worker for the same result again.
        ticket.out = None;
        let envelope: Envelope = serde_json::from_str(body)?;
        let mut letter = self.with_remote(|| self.post_office().open(&envelope))?;
        shop.provisions.secrets.mask_json(&mut letter);
        let mut delivery = match mail::read(letter)? {
            Answer::Done(delivery) => delivery,
            Answer::Unfit { message, hint } => {
                return Err(Refusal::error(format!("on the worker {worker}, {message}"), hint));
            }
        };
        if let Some(commit) = &delivery.code {
            self.with_remote(|| depot.collect(commit))?;
        }
        self.discard(&envelope);
        if let Some((folder, files)) = &delivery.folder {
            ensure!(files.iter().all(|file| file.is_in(folder)), "{worker} sent stray files");
            File::scatter(files, &shop.folder.steps(), Some(folder))?;
        }
        let [log, overflow] = &delivery.log;
        let mut file =
            fs::OpenOptions::new().create(true).append(true).open(self.spool.activity())?;
        file.set_len(ticket.log_from.min(file.metadata()?.len()))?;
        file.write_all(log.as_bytes())?;
        if !overflow.is_empty() {
            fs::write(self.spool.overflow(), overflow)?;
        }
        if let Finished::Agent(Reply {
            answer: Err(Fault::Unusable { message } | Fault::Limited { message, .. }),
            ..
        }) = &mut delivery.product.finished
        {
            *message = format!("on the worker {worker}: {message}");
        }
        Ok(delivery.product)
    }

    fn post_office(&self) -> Post<'_> {
        Post { repo: &self.hand.shop.repo, remote: &self.outbox.settings.remote }
    }

    fn discard(&self, envelope: &Envelope) {
        if let Envelope::Parcel { commit, .. } = envelope {
            self.outbox.depot.discard(commit);
        }
    }

    fn with_server<T>(&self, call: impl Fn() -> Result<T>) -> Result<T> {
        self.persist(&format!("Temporal at {}", self.outbox.settings.server), call)
    }

    fn with_remote<T>(&self, call: impl Fn() -> Result<T>) -> Result<T> {
        self.persist(&format!("the remote `{}`", self.outbox.settings.remote), call)
    }

    /// Repeats a `call` to `party` for as long as the settings wait.
    fn persist<T>(&self, party: &str, call: impl Fn() -> Result<T>) -> Result<T> {
        let (began, mut pause) = (Instant::now(), Duration::from_millis(100));
        loop {
            let trouble = match call() {
                Ok(answer) => {
                    locked(&self.outbox.presence).settle(party);
                    return Ok(answer);
                }
                Err(error) => format!("cannot reach {party}: {error}"),
            };
            if began.elapsed() > self.outbox.settings.wait {
                return Err(Refusal::error(trouble, "nothing is lost: resume once it is back"));
            } else if began.elapsed() > LOOK {
                self.delayed(party, format!("{trouble}; trying again"));
            }
            self.hand.sleep(pause)?;
            pause = (pause * 2).min(LOOK * 2);
        }
    }

    /// Many steps meet the same trouble, and the run says it once.
    fn delayed(&self, topic: &str, reason: String) {
        if locked(&self.outbox.presence).is_news(topic) {
            (self.hand.track)(Whereabouts::Delayed(reason));
        }
    }
}

/// The files below `folder` that `prompt` names. The engine gives them plain names.
fn pictures_in(prompt: &str, folder: &Path) -> Vec<PathBuf> {
    let is_in_name = |c: char| c.is_alphanumeric() || "/-_.".contains(c);
    let named = prompt
        .split(&format!("{}/", folder.display()))
        .skip(1)
        .filter_map(|rest| {
            let name = rest.split(|c| !is_in_name(c)).next()?.trim_end_matches('.');
            (!name.contains("..") && !name.starts_with('/')).then(|| folder.join(name))
        })
        .collect::<std::collections::BTreeSet<_>>();
    named.into_iter().filter(|path| path.is_file()).collect()
}
