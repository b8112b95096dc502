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
mod hand;
mod hooks;
mod import;
mod landed;
mod merge;
mod piece;
mod prompt;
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
mod workshop;

use anyhow::Result;
use autoland_model::decide::Input;
use autoland_model::ids::JobId;
use autoland_model::job::{Job, Outcome};
use autoland_model::run::Run;

pub use self::blind::{QA_ADDRESS, QA_COMMAND};
pub(crate) use self::hand::Hand;
pub(crate) use self::services::tear_down_leftovers;
use self::step::Assignment;
pub(crate) use self::step::spool;
pub(crate) use self::workshop::Workshop;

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
