//! The flags of `hook`, and of `init --hooks`.

use std::path::PathBuf;
use std::time::Duration;

use autoland_engine::chat::Host;
use autoland_model::values::parse_duration;
use clap::{Args, Subcommand, ValueEnum};

#[derive(Debug, Subcommand)]
pub(crate) enum Hook {
    /// Note how the project stands as a conversation begins
    Start(WhichFile),
    /// Build after an edit, and show the model the first errors
    Edit {
        /// Give up on the build after this long [default: 90s]
        #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
        within: Option<Duration>,
    },
    /// Block the stop while checks fail, features are open or QA is due
    Stop {
        #[command(flatten)]
        file: WhichFile,
        /// Block the stop if the checks take longer than this in all [default: 25m]
        #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
        within: Option<Duration>,
    },
}

#[derive(Debug, Args)]
pub(crate) struct WhichFile {
    /// The work file, from the top of the checkout [default: the one that the project has]
    #[arg(long, value_name = "FILE")]
    pub(crate) from: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(crate) struct HookSetUp {
    /// Install the stop gate and the build after each edit in place of that [default: for both]
    #[arg(long, value_name = "AGENT", num_args = 0..=1, conflicts_with = "workflow")]
    pub(crate) hooks: Option<Option<Agent>>,
    /// The work file for the stop gate [default: the one that the project has]
    #[arg(long, value_name = "FILE", requires = "hooks")]
    pub(crate) from: Option<PathBuf>,
    /// Take those hooks out again [default: for both]
    #[arg(long, value_name = "AGENT", num_args = 0..=1, conflicts_with_all = ["workflow", "hooks"])]
    pub(crate) remove_hooks: Option<Option<Agent>>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Agent {
    Claude,
    Codex,
}

impl HookSetUp {
    pub(crate) fn is_asked_for(&self) -> bool {
        self.hooks.is_some() || self.remove_hooks.is_some()
    }

    pub(crate) fn hosts(&self) -> &'static [Host] {
        match self.hooks.or(self.remove_hooks).flatten() {
            Some(Agent::Claude) => &[Host::Claude],
            Some(Agent::Codex) => &[Host::Codex],
            None => &[Host::Claude, Host::Codex],
        }
    }
}
