//! autoland's engine: it opens a project, starts or finds a run, and carries out the model's
//! decisions. It never prints, prompts or reads the environment; front ends give it a [`Machine`].

pub mod atdd;
mod backlog;
mod changes;
pub mod chat;
pub mod clean;
mod clock;
mod confinement;
mod digest;
mod dispatcher;
pub mod doctor;
mod files;
mod forge;
mod handover;
mod jobs;
mod lane;
pub mod launch;
pub mod library;
mod machine;
pub mod notify;
mod observer;
mod project;
mod provisions;
mod readiness;
mod rehearsal;
mod run_log;
pub mod runs;
mod settings;
mod sync;
mod templates;
mod trees;
pub mod verification;
pub mod work_file;

pub use autoland_model::config::CONFIG_FILE;
pub use autoland_steps::{Cancel, HOST_COMMAND, SUPERVISOR_COMMAND, host_app, supervise};
pub use dispatcher::{Controls, Engine};
pub use jobs::remote::{Duties, Report, Worker};
pub use jobs::{QA_ADDRESS, QA_COMMAND};
pub use library::Library;
pub use machine::Machine;
pub use observer::Observer;
pub use project::Project;
pub use settings::LAYERS_COMMAND;

/// A request that cannot be met as it stands, through no fault of autoland's.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// What is wrong, as a lower-case fragment.
    pub message: String,
    /// What to do about it.
    pub hint: String,
}

impl Refusal {
    /// A refusal, as an error.
    pub fn error(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
        Self { message: message.into(), hint: hint.into() }.into()
    }
}
