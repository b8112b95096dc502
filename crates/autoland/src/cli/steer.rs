//! The commands that steer a run, and their flags.

use std::path::PathBuf;
use std::time::Duration;

use autoland_model::values::parse_duration;
use clap::{Args, Subcommand};

use super::{WhichRun, dollars, jobs};

/// The commands that leave an order in a run's journal.
#[derive(Debug, Subcommand)]
pub(crate) enum Steer {
    /// Answer a question from the inbox
    Answer(AnswerArgs),
    /// Let the running steps finish, and start no more. `resume` carries on
    Pause(WhichRun),
    /// End the running engine. Nothing is lost, and what has landed is delivered
    Stop(WhichRun),
    /// Give parked or skipped items fresh tries, and carry the run on
    Retry(RetryArgs),
    /// Leave an item unbuilt, and so also what depends on it
    Skip {
        /// Its id
        item: String,
        #[command(flatten)]
        which: WhichRun,
    },
    /// Give a run one more item, and carry it on
    Add(AddArgs),
    /// Change a run's jobs or budgets, at once
    #[command(group(clap::ArgGroup::new("limit").required(true).multiple(true).args(["jobs", "max_cost", "max_time"])))]
    Tune {
        /// Agents at once
        #[arg(long, short, value_name = "N", value_parser = jobs)]
        jobs: Option<usize>,
        /// Start no agent once the run has cost this much
        #[arg(long, value_name = "USD", value_parser = dollars)]
        max_cost: Option<f64>,
        /// Stop once the run has taken this long
        #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
        max_time: Option<Duration>,
        #[command(flatten)]
        which: WhichRun,
    },
    /// Check a parked item's work out, to fix it yourself
    Take {
        /// Its id
        item: String,
        /// A new or empty folder [default: one beside the project]
        #[arg(long)]
        dir: Option<PathBuf>,
        #[command(flatten)]
        which: WhichRun,
    },
    /// Put what is in that checkout through the checks and the review, and carry the run on
    HandBack {
        /// The item's id
        item: String,
        #[command(flatten)]
        onward: Onward,
    },
}

/// For an order after which the run should go on.
#[derive(Debug, Args)]
pub(crate) struct Onward {
    #[command(flatten)]
    pub(crate) which: WhichRun,
    /// If the run must be started for that, do so in the background
    #[arg(long)]
    pub(crate) detach: bool,
}

#[derive(Debug, Args)]
pub(crate) struct AddArgs {
    /// What to build. The first line is its title
    #[arg(required = true)]
    pub(crate) words: Vec<String>,
    /// The ids of the items that it builds on
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    pub(crate) after: Vec<String>,
    /// Something that must hold once it is done. Give it again for more
    #[arg(long, value_name = "TEXT")]
    pub(crate) criterion: Vec<String>,
    #[command(flatten)]
    pub(crate) onward: Onward,
}

#[derive(Debug, Args)]
pub(crate) struct AnswerArgs {
    /// The question's number, or the id of the item that asks
    pub(crate) question: String,
    /// One of its choices, or your answer in words. `adjust` takes words too
    #[arg(required = true)]
    pub(crate) answer: Vec<String>,
    /// Something to tell the next stage, besides a choice
    #[arg(long, value_name = "TEXT")]
    pub(crate) note: Option<String>,
    #[command(flatten)]
    pub(crate) which: WhichRun,
}

#[derive(Debug, Args)]
pub(crate) struct RetryArgs {
    /// The items' ids [default: every parked item]
    pub(crate) items: Vec<String>,
    /// Something to tell their agents
    #[arg(long, value_name = "TEXT")]
    pub(crate) hint: Option<String>,
    #[command(flatten)]
    pub(crate) onward: Onward,
}
