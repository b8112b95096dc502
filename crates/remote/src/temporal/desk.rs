//! The worker's side: one of the SDK's workers for each queue, over shared slots.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use autoland_steps::Cancel;
use futures::future::try_join_all;
use temporalio_client::{ActivityIdentifier, Client, NamespacedClient};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::runtime::{PollerBehavior, RuntimeOptions};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, watch};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::load::Load;
use super::{Progress, Returned, Sent, standing};
use crate::{Pool, Shift, Standing, Taken, VERSION};

/// A heartbeat brings the engine new lines, and brings back its wish to cancel.
const BEAT: Duration = Duration::from_secs(1);
const LINES_IN_A_BEAT: usize = 40;
/// How long a slot stays away from an engine of another version.
const SHUNNING: Duration = Duration::from_secs(60);
/// More than any engine has jobs, so that a worker that lives always takes what is its own.
const OWN_SLOTS: usize = 1000;
/// Each poll of a worker that has lost its network swallows one step until its heartbeat is missed.
const MOST_POLLS: usize = 2;

pub(super) async fn serve(client: &Client, shift: Shift) -> Result<()> {
    let quiet = RuntimeOptions::builder().heartbeat_interval(None).build();
    let runtime = Runtime::from_current_tokio(quiet.map_err(anyhow::Error::msg)?)?;
    let (shift, is_closing) = (Arc::new(shift), watch::Sender::new(false));
    let mut workers = Vec::new();
    let mut staff = |queue: &str, slots: usize, identity: Option<String>, desk: Desk| {
        let [unused, slots] = [2, slots].map(FixedSizeSlotSupplier::new);
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(slots)
            .workflow_task_slot_supplier(unused)
            .local_activity_task_slot_supplier(unused)
            .nexus_task_slot_supplier(unused);
        let options = WorkerOptions::new(queue)
            .register_activities(desk)
            .tuner(tuner.build())
            .activity_task_poller_behavior(PollerBehavior::SimpleMaximum(MOST_POLLS))
            .max_heartbeat_throttle_interval(BEAT)
            .maybe_client_identity_override(identity);
        Worker::new(&runtime, client.clone(), options.build()).map(|worker| workers.push(worker))
    };
    for (number, Pool { slots, shared, own }) in shift.pools.iter().enumerate() {
        let load = watch::Sender::new(Load::new(*slots, shared.len() + 1));
        let turns = Arc::new(Semaphore::new(*slots));
        let desk = |queue: usize| Desk {
            shift: Arc::clone(&shift),
            is_closing: is_closing.clone(),
            load: load.clone(),
            turns: Arc::clone(&turns),
            queue,
            is_own: queue == shared.len(),
        };
        for (at, queue) in shared.iter().chain([own]).enumerate() {
            staff(queue, if at < shared.len() { *slots } else { OWN_SLOTS }, None, desk(at))?;
        }
        if number == 0 {
            staff(&shift.roll.0, 1, Some(shift.roll.1.clone()), desk(0))?;
        }
    }
    let handles: Vec<_> = workers.iter().map(Worker::shutdown_handle).collect();
    let closing = shift.closing.clone();
    let close = async {
        let _ = spawn_blocking(move || closing.sleep(Duration::MAX)).await;
        is_closing.send_replace(true);
        handles.iter().for_each(|shut_down| shut_down());
    };
    let run = async {
        let ran = try_join_all(workers.iter_mut().map(Worker::run)).await;
        shift.closing.cancel();
        ran
    };
    Ok(tokio::join!(run, close).0.map(drop)?)
}

/// Takes the steps of one queue.
pub(crate) struct Desk {
    shift: Arc<Shift>,
    is_closing: watch::Sender<bool>,
    load: watch::Sender<Load>,
    turns: Arc<Semaphore>,
    queue: usize,
    is_own: bool,
}

#[activities]
impl Desk {
    #[activity(name = "autoland-step")]
    pub(crate) async fn step(
        self: Arc<Self>,
        context: ActivityContext,
        sent: Sent,
    ) -> Result<Returned, ActivityError> {
        let worker = context.client().identity();
        if sent.version != VERSION {
            let returned = Returned::Mismatched { worker, version: VERSION.to_owned() };
            return self.give_back(&context, returned, sleep(SHUNNING)).await;
        }
        let mut is_taken = false;
        self.load.send_modify(|load| is_taken = load.take(self.queue, self.is_own));
        if !is_taken {
            return self.give_back(&context, Returned::Declined, self.has_room()).await;
        }
        let body = self.carry_out(&context, sent.body).await;
        self.load.send_modify(|load| load.finish(self.queue));
        Ok(Returned::Done { worker, body: body? })
    }
}

impl Desk {
    /// Answers at once, and keeps the SDK's slot until `rest` is over.
    async fn give_back(
        &self,
        context: &ActivityContext,
        returned: Returned,
        rest: impl Future<Output = ()>,
    ) -> Result<Returned, ActivityError> {
        let token = ActivityIdentifier::from_task_token(context.info().task_token.clone().into());
        let activity = context.client().get_async_activity_handle(token);
        // If this does not arrive, the missing heartbeat tells the engine as much.
        let _ = activity.complete(Some(returned), Default::default()).await;
        let mut is_closing = self.is_closing.subscribe();
        tokio::select! {
            () = rest => {}
            _ = is_closing.wait_for(|is| *is) => {}
        }
        Err(ActivityError::WillCompleteAsync)
    }

    async fn has_room(&self) {
        let mut changes = self.load.subscribe();
        while !self.load.send_if_modified(|load| load.release(self.queue)) {
            let _ = changes.changed().await;
        }
    }

    async fn carry_out(
        &self,
        context: &ActivityContext,
        body: String,
    ) -> Result<String, ActivityError> {
        let step = Arc::new(Step {
            body,
            id: context.info().activity_id.clone(),
            client: context.client(),
            runtime: Handle::current(),
            cancel: Cancel::default(),
            progress: watch::Sender::new(Progress {
                is_waiting: self.turns.available_permits() == 0,
                ..Progress::default()
            }),
        });
        let work = async {
            let _turn = tokio::select! {
                turn = self.turns.acquire() => turn,
                () = context.cancelled() => return Ok(None),
            };
            step.progress.send_modify(|progress| progress.is_waiting = false);
            let (handler, step) = (Arc::clone(&self.shift.handler), Arc::clone(&step));
            spawn_blocking(move || handler(&*step)).await
        };
        tokio::pin!(work);
        loop {
            // The first goes out before the step begins, so a try with none has cost nothing.
            let progress = step.progress.borrow().clone();
            let _ = context.record_heartbeat(progress).await;
            if let Ok(done) = timeout(BEAT / 5, &mut work).await {
                let done = done.map_err(|_| anyhow!("a step panicked"))?;
                return done.ok_or_else(ActivityError::cancelled);
            }
            if context.is_cancelled() {
                step.cancel.cancel();
            }
        }
    }
}

struct Step {
    body: String,
    id: String,
    client: Client,
    runtime: Handle,
    cancel: Cancel,
    progress: watch::Sender<Progress>,
}

impl Taken for Step {
    fn body(&self) -> &str {
        &self.body
    }

    fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    fn tell(&self, line: &str) {
        self.progress.send_modify(|Progress { told, lines, .. }| {
            *told += 1;
            lines.drain(..lines.len().saturating_sub(LINES_IN_A_BEAT - 1));
            lines.push(line.to_owned());
        });
    }

    fn report(&self, trouble: Option<String>) {
        self.progress.send_modify(|progress| progress.trouble = trouble);
    }

    fn is_given_up(&self) -> bool {
        let standing = self.runtime.block_on(standing(&self.client, &self.id));
        !matches!(standing, Ok(Standing::Queued | Standing::Running { .. }) | Err(_))
    }
}
