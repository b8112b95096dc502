//! The flags of the commands that start a run.

use std::path::PathBuf;
use std::time::Duration;

use autoland_model::settings::Flags;
use autoland_model::values::parse_duration;
use autoland_model::work_list::Choice;
use clap::Args;

use super::{assignment, dollars, issue_number, jobs};

#[derive(Debug, Default, Args)]
pub(crate) struct WorkflowArgs {
    /// What to build, in your own words
    #[arg(conflicts_with_all = ["from", "only", "tag"])]
    pub(crate) goal: Vec<String>,
    /// Take the goal from this issue on the forge
    #[arg(long, value_name = "N", conflicts_with_all = ["goal", "from", "only", "tag"], value_parser = issue_number)]
    pub(crate) issue: Option<u64>,
    #[command(flatten)]
    pub(crate) file: WorkFileArgs,
    #[command(flatten)]
    pub(crate) flags: FlagArgs,
    /// Deliver to this branch, and leave the current one alone
    #[arg(long, value_name = "NAME")]
    pub(crate) branch: Option<String>,
    /// Start at this stage, or go back to it
    #[arg(long, value_name = "STAGE")]
    pub(crate) from_stage: Option<String>,
    /// Run only this stage
    #[arg(long, value_name = "STAGE", conflicts_with = "from_stage")]
    pub(crate) stage: Option<String>,
    /// Give one of the workflow's other inputs
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub(crate) set: Vec<(String, String)>,
    /// Start a new run, even if this command has one to carry on
    #[arg(long)]
    pub(crate) fresh: bool,
    /// Show the stages, items, agents and checks, and start and write nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
}

#[derive(Debug, Default, Args)]
pub(crate) struct BacklogArgs {
    /// Claim, build, push and open pull requests. Without it, nothing is changed
    #[arg(long, conflicts_with = "dry_run")]
    pub(crate) live: bool,
    /// Take the open issues with this label, and no file
    #[arg(long, value_name = "NAME", conflicts_with_all = ["from", "issue"])]
    pub(crate) label: Option<String>,
    /// Merge each pull request once it is green
    #[arg(long)]
    pub(crate) merge: bool,
    /// Start at most this many, or with 0 all [default: 2]
    #[arg(long, value_name = "N")]
    pub(crate) units: Option<u32>,
    /// Start at most this many a day, over all clones
    #[arg(long, value_name = "N")]
    pub(crate) daily_units: Option<u32>,
    /// Start none after this long, and finish those under way
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub(crate) start_within: Option<Duration>,
    /// Keep running: take up new work as it becomes ready, and repair the trunk's CI
    #[arg(long)]
    pub(crate) forever: bool,
    /// Turn this issue into a vision, a roadmap and rows, each held until its approval
    #[arg(long, value_name = "N", value_parser = issue_number, conflicts_with_all = ["issue", "goal", "label", "merge", "units", "daily_units", "start_within", "forever"])]
    pub(crate) idea: Option<u64>,
}

#[derive(Debug, Default, Args)]
pub(crate) struct StoryArgs {
    /// The name of its folder in specs/ [default: from the goal]
    #[arg(long, value_name = "NAME")]
    pub(crate) slug: Option<String>,
    /// Build only this scenario, by its id, its issue or its rule
    #[arg(long, value_name = "NAME")]
    pub(crate) scenario: Option<String>,
    /// Ask before each scenario's merge: merge, change or skip
    #[arg(long)]
    pub(crate) no_auto_merge: bool,
}

#[derive(Debug, Default, Args)]
pub(crate) struct WorkFileArgs {
    /// The work file, or a folder of Gherkin files [default: the one that the project has]
    #[arg(long, value_name = "FILE")]
    pub(crate) from: Option<PathBuf>,
    /// Take only these ids, phases or milestones, with what they depend on
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<String>,
    /// The tag to read in Taskmaster's file [default: its current one]
    #[arg(long, value_name = "NAME")]
    tag: Option<String>,
}

impl WorkFileArgs {
    pub(crate) fn choice(&self) -> Choice {
        Choice { only: self.only.clone(), tag: self.tag.clone() }
    }
}

#[derive(Debug, Default, Args)]
pub(crate) struct FlagArgs {
    /// Agents at once [default: 4; `backlog` and `story` take one item at a time]
    #[arg(long, short, value_name = "N", value_parser = jobs)]
    jobs: Option<usize>,
    /// The agent for every role that autoland.toml gives no other
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Start no agent once the run has cost this much
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
    /// Stop once the run has taken this long, such as 90m or 8h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    max_time: Option<Duration>,
    /// Call an item's reviewers one after the other
    #[arg(long)]
    sequential: bool,
    /// Run in the background, where closing the terminal ends nothing
    #[arg(long)]
    pub(crate) detach: bool,
}

impl From<FlagArgs> for Flags {
    fn from(FlagArgs { jobs, agent, max_cost, max_time, sequential, .. }: FlagArgs) -> Self {
        Self { agent, jobs, max_cost, max_time, is_sequential: sequential, ..Self::default() }
    }
}
