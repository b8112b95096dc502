//! The run's decisions: one input in, the events that follow from it out.

mod checks;
mod delivery;
mod deploys;
mod examinations;
mod items;
mod people;
mod picks;
mod pipeline;
mod pulls;
mod queue;
mod reviews;
mod routes;
mod schedule;
mod stages;
mod steering;

use std::mem::discriminant;

use crate::agent::Reply;
use crate::answer::Fields;
use crate::event::{Ending, Event, Order, Record, Session, Tuning};
use crate::halt::Halt;
use crate::ids::{JobId, Millis};
use crate::job::{Job, Outcome};
use crate::release::Entry;
use crate::run::Run;
use crate::workers::Whereabouts;

/// Something that the dispatcher has learnt.
#[derive(Debug)]
pub enum Input {
    /// An engine takes the run.
    Open(Box<Opening>),
    /// A job's agent has stopped, and its slot is free while the job takes what it left.
    Replied(JobId, Box<Reply>),
    /// A job that goes on has this for its item's timeline, and with `true` for the inbox too.
    Noted(JobId, Box<crate::pull::Entry>, bool),
    /// A job that goes on has this news of a step that it sent to a worker.
    Tracked(JobId, Whereabouts),
    /// A job came to an end.
    Finished(JobId, Box<Outcome>),
    /// Another process left this order, in this row of the journal.
    Order(i64, Order),
    /// The user pressed Ctrl-C.
    Interrupt,
    /// The time that [`next_deadline`] named has come.
    Tick,
}

/// How a session begins.
#[derive(Debug)]
pub struct Opening {
    /// What the engine brings.
    pub session: Session,
    /// The workflow's inputs, with the work file as it is now.
    pub inputs: Fields,
    /// The stage to go to, for `--from-stage`.
    pub from_stage: Option<String>,
    /// Delivered items that the user has taken back.
    pub undone: Vec<String>,
    /// The orders that were left while no engine ran, with their rows.
    pub orders: Vec<(i64, Order)>,
}

/// Applies `input` to `run`, and returns what happened. The caller stores these events, and only
/// then starts the jobs that they name.
#[must_use]
pub fn decide(run: &mut Run, now: Millis, input: Input) -> Vec<Record> {
    let mut decider = Decider { run, now, records: Vec::new() };
    match input {
        Input::Open(opening) => decider.open(*opening),
        Input::Replied(id, reply) => decider.pay_for(id, &reply),
        Input::Noted(id, entry, is_for_inbox) => decider.noted(id, *entry, is_for_inbox),
        Input::Tracked(id, whereabouts) => decider.track(id, whereabouts),
        Input::Finished(id, outcome) => decider.finish(id, *outcome),
        Input::Order(row, order) => decider.obey(row, order),
        Input::Interrupt => decider.halt(Halt::Interrupted),
        Input::Tick => {}
    }
    if decider.run.sitting.is_open {
        decider.advance();
    }
    decider.records
}

/// Shows `run` as the next session will find it, once it has obeyed `orders`. For readers.
pub fn foresee(run: &mut Run, orders: Vec<(i64, Order)>) {
    let mut decider = Decider { now: run.updated_at, run, records: Vec::new() };
    for (row, order) in orders.into_iter().filter(|(_, order)| !order.is_fleeting()) {
        decider.obey(row, order);
    }
}

/// When the passing of time alone next changes anything.
pub fn next_deadline(run: &Run, now: Millis) -> Option<Millis> {
    let out_of_time = time_left(run, now).filter(|left| *left > 0).map(|left| now + left);
    let renewals = run.submissions.keys().filter_map(|id| run.telling_due(id));
    run.pauses
        .values()
        .map(|pause| pause.until)
        .chain(renewals)
        .filter(|until| *until > now)
        .chain(out_of_time)
        .min()
}

fn time_left(run: &Run, now: Millis) -> Option<Millis> {
    let limit = Millis::try_from(run.settings().max_time?.as_millis()).unwrap_or(Millis::MAX);
    Some(limit - run.elapsed - (now - run.updated_at))
}

struct Decider<'a> {
    run: &'a mut Run,
    now: Millis,
    records: Vec<Record>,
}

impl Decider<'_> {
    fn emit(&mut self, event: Event) {
        let record = Record { at: self.now, event };
        self.run.apply(&record);
        self.records.push(record);
    }

    fn start(&mut self, job: Job) {
        self.emit(Event::JobStarted { id: JobId(self.run.last_job.0 + 1), job });
    }

    fn open(&mut self, Opening { session, inputs, from_stage, undone, orders }: Opening) {
        let flags = session.flags.clone();
        self.emit(Event::SessionStarted(Box::new(session)));
        let stale = self.run.jobs.iter().filter(|(_, open)| !open.job.is_resumed());
        for id in stale.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.emit(Event::JobEnded { id });
        }
        for (row, order) in orders {
            match order {
                // It was meant for an engine that has gone.
                order if order.is_fleeting() => self.emit(Event::OrderTaken { row }),
                // The flags of the command that has just started are the later word.
                Order::Tune(Tuning { jobs, max_cost, max_time }) => {
                    let (jobs, max_cost, max_time) = (
                        flags.jobs.or(jobs),
                        flags.max_cost.or(max_cost),
                        flags.max_time.or(max_time),
                    );
                    self.obey(row, Order::Tune(Tuning { jobs, max_cost, max_time }));
                }
                order => self.obey(row, order),
            }
        }
        undone.into_iter().for_each(|id| self.restart(id));
        self.open_workflow(inputs, from_stage);
    }

    /// The first reason stands, unless the new one must end steps that the first lets finish.
    fn halt(&mut self, halt: Halt) {
        let overrides = |first: &Halt| match halt {
            Halt::Interrupted | Halt::Error { .. } => discriminant(first) != discriminant(&halt),
            _ => halt.cancels_steps() && !first.cancels_steps(),
        };
        if self.run.sitting.halt.as_ref().is_none_or(overrides) {
            self.emit(Event::Halted { halt });
        }
    }

    fn track(&mut self, id: JobId, whereabouts: Whereabouts) {
        self.emit(match whereabouts {
            Whereabouts::With(worker) if self.run.jobs[&id].worker.as_ref() == Some(&worker) => {
                return;
            }
            Whereabouts::With(worker) => Event::Placed { id, worker },
            Whereabouts::LostBy(worker) => Event::WorkerLost { id, worker },
            Whereabouts::Delayed(reason) => Event::Delayed { reason },
        });
    }

    fn finish(&mut self, id: JobId, outcome: Outcome) {
        let job = self.run.jobs[&id].job.clone();
        if let (Outcome::Replied { reply, .. }, false) = (&outcome, self.run.jobs[&id].has_replied)
        {
            self.pay_for(id, reply);
        }
        let unfinished =
            matches!(outcome, Outcome::Cancelled | Outcome::Unfit { .. } | Outcome::Error(_));
        self.emit(match unfinished && job.is_resumed() {
            true => Event::JobSuspended { id },
            false => Event::JobEnded { id },
        });
        match (job, outcome) {
            (_, Outcome::Cancelled) => {}
            (job, Outcome::Unfit { message, hint }) => {
                self.give_up_delivery(&job, &message);
                self.halt(Halt::Unfit { message, hint });
            }
            (job, Outcome::Error(message)) => {
                self.give_up_delivery(&job, &message);
                self.halt(Halt::Error { message });
            }
            (Job::Agent(call), Outcome::Replied { reply, edits }) => {
                self.replied(call, reply, edits)
            }
            (Job::ProveRed { owner }, Outcome::RedRun(red)) => self.red_ran(&owner, red),
            (Job::Verify { owner, .. }, Outcome::Verified(result)) => self.verified(&owner, result),
            (Job::Examine { owner }, Outcome::Examined(examined)) => {
                self.examined(&owner, examined)
            }
            (Job::Refresh { owner }, Outcome::Refreshed(draft)) => {
                let draft = draft.unwrap_or_else(|| self.run.task(&owner).draft().clone());
                self.emit(Event::Drafted { owner, draft, footprint: None });
            }
            (Job::Import { owner }, Outcome::Imported(work)) => self.imported(&owner, work),
            (Job::Command { stage }, Outcome::Ran { exit, output }) => {
                self.command_ran(&stage, exit, output)
            }
            (Job::Release { stage, .. }, Outcome::Moved(made)) => {
                self.emit(Event::Released { key: stage, entry: Entry::Made(made) })
            }
            (job, Outcome::Heard(news)) => self.heard(&job, *news),
            (Job::Pick { stage, .. }, Outcome::Picked(picked)) => self.picked(&stage, picked),
            (Job::Consult { stage }, Outcome::Consulted(answer)) => self.consulted(&stage, answer),
            (Job::Merge { onto, .. }, Outcome::Merged(merged)) => self.merged(&onto, merged),
            (_, Outcome::RanAhead) => {}
            (Job::Judge { .. }, Outcome::Judged(verdict)) => self.judged(verdict),
            (Job::Land, Outcome::Landed) => self.landed(),
            (Job::Survey, Outcome::Surveyed(survey)) => self.surveyed(survey),
            (Job::Deliver, Outcome::Delivery(delivery)) => self.delivered(delivery),
            (job, outcome) => panic!("BUG: {job:?} ended with {outcome:?}"),
        }
    }

    /// Does everything that can be done now, and ends the session if that is nothing.
    fn advance(&mut self) {
        if time_left(self.run, self.now).is_some_and(|left| left <= 0)
            && self.run.workflow_end().is_none()
        {
            self.halt(Halt::OutOfTime);
        }
        if self.run.sitting.surveyed {
            self.settle_reviews();
            while self.run.queue.landing.is_none() && self.advance_stages() {}
        }
        self.start_moves();
        self.drive_queue();
        let waits_for_agent = self.schedule();
        if self.run.running().next().is_none() && !waits_for_agent && !self.deliver() {
            self.emit(Event::SessionEnded { ending: self.ending() });
        }
    }

    fn ending(&self) -> Ending {
        match (&self.run.sitting.halt, self.run.workflow_end()) {
            _ if self.run.is_complete() => Ending::Done,
            (Some(halt @ (Halt::Interrupted | Halt::Error { .. })), _) | (Some(halt), None) => {
                Ending::Halted(halt.clone())
            }
            (None, None)
                if self.run.awaits_forge()
                    || self.run.inbox().any(|question| question.blocking) =>
            {
                Ending::Waiting
            }
            (None, Some(Ok(()))) if self.run.inbox().any(|question| question.blocking) => {
                Ending::Waiting
            }
            _ => Ending::Incomplete,
        }
    }
}
