//! The one owner of a run: input in, decision, events to the journal, and only then their effects.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, Scope};
use std::time::Duration;

use anyhow::Result;
use autoland_journal::{EngineLock, Journal};
use autoland_model::decide::{Input, Opening, decide, next_deadline};
use autoland_model::event::Event;
use autoland_model::ids::JobId;
use autoland_model::job::Outcome;
use autoland_model::run::Run;
use autoland_steps::Cancel;

use crate::Observer;
use crate::clock::now;
use crate::jobs::{self, Hand, Workshop};

/// A timer stands still while the machine sleeps, so a long wait is taken in short ones.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

enum Message {
    Input(Input),
    LookForOrders,
}

/// Reaches a running engine from another thread.
#[derive(Clone)]
pub struct Controls(Sender<Message>);

impl Controls {
    /// Ends the session as Ctrl-C does.
    pub fn interrupt(&self) {
        self.send(Message::Input(Input::Interrupt));
    }

    /// Has the engine look for orders in its journal.
    pub fn wake(&self) {
        self.send(Message::LookForOrders);
    }

    fn send(&self, message: Message) {
        // With no receiver, the session is over.
        let _ = self.0.send(message);
    }
}

/// A run that this process has taken, ready to go.
pub struct Engine {
    run: Run,
    journal: Journal,
    lock: EngineLock,
    workshop: Workshop,
    opening: Opening,
    controls: Controls,
    inbox: Receiver<Message>,
}

impl Engine {
    pub(crate) fn new(
        run: Run,
        journal: Journal,
        lock: EngineLock,
        workshop: Workshop,
        opening: Opening,
    ) -> Self {
        let (sender, inbox) = mpsc::channel();
        Self { run, journal, lock, workshop, opening, controls: Controls(sender), inbox }
    }

    /// A handle for signals.
    pub fn controls(&self) -> Controls {
        self.controls.clone()
    }

    /// Drives the run until the session ends, and returns its state.
    pub fn drive(self, observer: &dyn Observer) -> Result<Run> {
        let Self { run, journal, lock, workshop, mut opening, controls, inbox } = self;
        opening.orders = journal.orders(run.last_order)?;
        let mut dispatcher = Dispatcher { run, journal, lock, controls, running: BTreeMap::new() };
        thread::scope(|scope| {
            let crew = Crew { scope, workshop: &workshop, observer };
            let driven = dispatcher.drive(&crew, &inbox, Input::Open(Box::new(opening)));
            // Only a journal that cannot be written leaves any running.
            dispatcher.running.values().for_each(Cancel::cancel);
            driven
        })?;
        crate::run_log::append(workshop.repo.root(), &dispatcher.run)?;
        autoland_host::folders::remove(&workshop.lane.seed())?;
        workshop.leave_workers(&dispatcher.run);
        if dispatcher.run.is_at_rest() {
            workshop.lane.release()?;
        }
        Ok(dispatcher.run)
    }
}

struct Crew<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    workshop: &'env Workshop,
    observer: &'env dyn Observer,
}

struct Dispatcher {
    run: Run,
    journal: Journal,
    lock: EngineLock,
    controls: Controls,
    running: BTreeMap<JobId, Cancel>,
}

impl Dispatcher {
    fn drive(&mut self, crew: &Crew, inbox: &Receiver<Message>, first: Input) -> Result<()> {
        self.handle(crew, first)?;
        while self.run.sitting.is_open {
            let wait = next_deadline(&self.run, now())
                .map(|at| Duration::from_millis((at - now()).max(0).cast_unsigned()));
            let message = match wait {
                Some(wait) => inbox.recv_timeout(wait.min(LONGEST_WAIT)),
                None => inbox.recv().map_err(RecvTimeoutError::from),
            };
            match message {
                Ok(Message::Input(input)) => self.handle(crew, input)?,
                Ok(Message::LookForOrders) => {
                    for (row, order) in self.journal.orders(self.run.last_order)? {
                        self.handle(crew, Input::Order(row, order))?;
                    }
                }
                Err(_) => self.handle(crew, Input::Tick)?,
            }
        }
        Ok(())
    }

    fn handle(&mut self, crew: &Crew, input: Input) -> Result<()> {
        if let Input::Finished(id, _) = &input {
            self.running.remove(id);
        }
        let records = decide(&mut self.run, now(), input);
        self.journal.append(&self.lock, &self.run, &records)?;
        crew.workshop.follow(&self.run);
        crew.observer.events(&self.run, &records);
        for record in &records {
            match &record.event {
                Event::JobStarted { id, .. } | Event::JobResumed { id } => self.start(crew, *id),
                Event::Halted { halt } if halt.cancels_steps() => {
                    let ended = self.run.running().filter(|(_, job)| !job.outlasts(halt));
                    ended.filter_map(|(id, _)| self.running.get(&id)).for_each(Cancel::cancel);
                }
                Event::BatchFailed { .. } => {
                    let in_vain = self.run.running().filter(|(_, job)| job.batch().is_some());
                    in_vain.filter_map(|(id, _)| self.running.get(&id)).for_each(Cancel::cancel);
                }
                _ => {}
            }
        }
        let in_vain = self.run.running().filter(|(_, job)| self.run.is_in_vain(job));
        in_vain.filter_map(|(id, _)| self.running.get(&id)).for_each(Cancel::cancel);
        Ok(())
    }

    fn start(&mut self, crew: &Crew, id: JobId) {
        let controls = self.controls.clone();
        let errand = jobs::prepare(&self.run, id, &self.run.jobs[&id].job, move |input| {
            controls.send(Message::Input(input))
        });
        let cancel = Cancel::default();
        self.running.insert(id, cancel.clone());
        let (workshop, observer, controls) = (crew.workshop, crew.observer, self.controls.clone());
        crew.scope.spawn(move || {
            let track =
                |whereabouts| controls.send(Message::Input(Input::Tracked(id, whereabouts)));
            let hand = Hand::new(workshop, observer, id, cancel).tracked_by(&track);
            let outcome = catch_unwind(AssertUnwindSafe(|| hand.carry_out(errand)));
            let outcome = outcome.unwrap_or_else(|_| {
                Outcome::Error("a job panicked; this is a bug in autoland".into())
            });
            controls.send(Message::Input(Input::Finished(id, Box::new(outcome))));
        });
    }
}
