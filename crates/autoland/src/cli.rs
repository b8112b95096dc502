//! The commands and their flags. The doc comments are the help, and `docs/commands.md`.

mod overview;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use autoland_engine::{HOST_COMMAND, LAYERS_COMMAND, QA_COMMAND, SUPERVISOR_COMMAND};
use autoland_model::config::{MAX_JOBS, is_budget, parse_duration};
use autoland_model::settings::Flags;
use autoland_model::work_list::Choice;
use clap::{Args, Parser, Subcommand};

use crate::commands::{SchemaOf, UseApp};
use crate::ui::Ui;

/// Drive coding agents from a goal to tested, reviewed, landed commits
#[derive(Debug, Parser)]
#[command(name = "autoland", version, max_term_width = 100)]
#[command(help_template = overview::template(), before_help = overview::commands())]
#[command(after_help = overview::FOOTER)]
pub struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Print JSON. A run and `log` print one event a line
    #[arg(long, global = true, display_order = 100)]
    pub(crate) json: bool,
    /// This is the process that `--detach` started
    #[arg(long, hide = true)]
    pub(crate) detached: bool,
}

/// One of the user's own workflows. Its help needs the project, and so is given later.
#[derive(Debug, Parser)]
#[command(max_term_width = 100, disable_help_flag = true)]
pub(crate) struct OwnWorkflow {
    #[command(flatten)]
    args: WorkflowArgs,
    /// Print JSON, one event a line
    #[arg(long)]
    json: bool,
    /// Print help
    #[arg(long, short)]
    help: bool,
}

impl Cli {
    /// Parses the process's arguments, or exits with 2.
    pub(crate) fn read() -> Self {
        let cli = Self::try_parse().unwrap_or_else(|error| refuse(&error));
        let Command::Other(words) = cli.command else { return cli };
        let name = words[0].to_string_lossy().into_owned();
        let program = OsString::from(format!("autoland {name}"));
        let own =
            OwnWorkflow::try_parse_from([program].into_iter().chain(words.into_iter().skip(1)));
        let OwnWorkflow { args, json, help } = own.unwrap_or_else(|error| refuse(&error));
        let command = if help { Command::OwnHelp(name) } else { Command::Own(name, args) };
        Self { command, json: cli.json || json, detached: cli.detached }
    }
}

fn refuse(error: &clap::Error) -> ! {
    if error.use_stderr() {
        let message = error.to_string();
        let message = message.lines().next().unwrap_or("").trim_start_matches("error: ");
        Ui::new(std::env::args_os().any(|arg| arg == "--json"))
            .json(&serde_json::json!({ "error": message }));
    }
    error.exit()
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Build a goal or a work file, as one tested and reviewed commit for each item
    Build {
        /// Deliver to a branch of its own, push that, and open a pull request
        #[arg(long)]
        pr: bool,
        #[command(flatten)]
        args: WorkflowArgs,
    },
    /// Research, plan, design and build a whole project, milestone by milestone
    Project {
        /// Build only this milestone of the plan that the project has
        #[arg(long, value_name = "ID", conflicts_with_all = ["goal", "issue"])]
        milestone: Option<String>,
        #[command(flatten)]
        args: WorkflowArgs,
    },
    /// Build an app's features, try it as a user, fix and improve it, and again
    Evolve {
        /// How many rounds of building and QA [default: 3]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        cycles: Option<u32>,
        /// Go on until you or a budget stop it, or a cycle lands nothing
        #[arg(long, conflicts_with = "cycles")]
        forever: bool,
        #[command(flatten)]
        args: WorkflowArgs,
    },
    /// Take a risky change from plan and red team through deploy, smoke test and retrospective
    Change {
        /// The name of its folders in plans/ and deploy/ [default: from the goal]
        #[arg(long, value_name = "NAME")]
        feature: Option<String>,
        /// Run the red team even if the change does not look risky
        #[arg(long)]
        red_team: bool,
        #[command(flatten)]
        args: WorkflowArgs,
    },
    /// Show where the backlog stands, or with --live take its next ready rows to pull requests
    Backlog {
        #[command(flatten)]
        backlog: BacklogArgs,
        #[command(flatten)]
        args: WorkflowArgs,
    },
    /// Specify a story in Gherkin, build each scenario by pull request, and propose the whole
    Story {
        #[command(flatten)]
        story: StoryArgs,
        #[command(flatten)]
        args: WorkflowArgs,
    },
    /// Watch a pull request: fix what CI and reviewers find, and merge it once it is green
    Watch {
        /// Its number
        #[arg(value_name = "PR", value_parser = issue_number)]
        pull: u64,
        /// Stop once it is green, and leave the merge to a person
        #[arg(long)]
        no_merge: bool,
        #[command(flatten)]
        flags: FlagArgs,
        /// Show how it stands, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Check a work file, and show its batches and its critical path. It needs no git and no agent
    Graph {
        #[command(flatten)]
        file: WorkFileArgs,
        /// Print the graph for Graphviz
        #[arg(long, conflicts_with_all = ["mermaid", "json"])]
        dot: bool,
        /// Print the graph as a Mermaid flowchart
        #[arg(long, conflicts_with = "json")]
        mermaid: bool,
    },
    /// List a work file's ready items, in the order that they would start
    Next(WorkFileArgs),
    /// Show where a run stands
    Status(WhichRun),
    /// Serve the dashboard on this machine, and print its address
    Ui {
        /// The port [default: a free one]
        #[arg(long, value_name = "N")]
        port: Option<u16>,
    },
    /// Watch a run that goes on elsewhere, to its end. Ctrl-C leaves it running
    Attach(WhichRun),
    /// Say nothing until the run has a question or ends, and then how it stands
    Wait {
        /// Give up after this long, with exit code 4
        #[arg(long = "for", value_name = "DURATION", value_parser = parse_duration)]
        patience: Option<Duration>,
        #[command(flatten)]
        which: WhichRun,
    },
    #[command(flatten)]
    Steer(Steer),
    /// Carry a run on, with the flags that it had
    Resume {
        #[command(flatten)]
        which: WhichRun,
        #[command(flatten)]
        flags: FlagArgs,
    },
    /// Show what has happened in a run, or to one item
    Log(LogArgs),
    /// List the questions that wait for you
    Inbox(WhichRun),
    /// Print a run's report as Markdown: the evidence for each item, and the cost
    Report {
        /// Write the dashboard's views to one file in its place [default: autoland-report.html]
        #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "autoland-report.html")]
        html: Option<PathBuf>,
        #[command(flatten)]
        which: WhichRun,
    },
    /// Send a trial notification by each way that is set up
    Notify {
        /// Send the alert that is on standard input
        #[arg(long, hide = true)]
        given: bool,
    },
    /// Prove again what landed commits claim. It needs no journal and no agent
    ///
    /// Exits with 0 if all of autoland's commits in the range are proved, and with 1 if one is not
    /// or there are none.
    Verify {
        /// BASE..TIP, or one commit [default: what the upstream lacks, or else the latest run]
        range: Option<String>,
        /// Take the checks and the sandbox from this file, not from autoland.toml at the base
        #[arg(long, value_name = "FILE")]
        settings: Option<PathBuf>,
    },
    /// Remove idle workspaces, and the logs and branches of finished runs
    Clean {
        /// Also forget this run, with its parked and interrupted work
        #[arg(long, value_name = "RUN")]
        discard: Option<String>,
    },
    /// Write an autoland.toml that explains the settings. None is needed
    Init {
        /// Ask that workflow's set-up questions in place of that, and keep the answers in .atdd-pipeline.json
        #[arg(value_parser = ["story"])]
        workflow: Option<String>,
        #[command(flatten)]
        hooks: crate::commands::HookSetUp,
    },
    /// Answer a hook of Claude Code or Codex, in a conversation of your own
    #[command(subcommand)]
    Hook(crate::commands::Hook),
    /// Try git, the agents, their logins, the sandbox and the checks, at no cost
    Doctor,
    /// Take the steps of other machines' runs, from a queue on Temporal
    Worker(crate::commands::WorkerArgs),
    /// List the workflows, or print a workflow or a prompt to copy and change
    Workflows {
        /// The workflow to print
        name: Option<String>,
        /// The prompt to print
        #[arg(long, value_name = "NAME", conflicts_with = "name")]
        prompt: Option<String>,
    },
    /// Watch the engine build a small project with a scripted agent. It needs no account
    Demo {
        /// The workflow to show
        #[arg(default_value = "build", value_parser = ["build", "project", "evolve", "change", "backlog", "story"])]
        workflow: String,
        /// Make the project in this new or empty folder, not in a temporary one
        #[arg(long)]
        dir: Option<PathBuf>,
    },
    /// Print the script that completes autoland's commands and flags in your shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print a JSON Schema, with which an editor completes and checks a file
    Schema {
        /// The kind of file
        file: SchemaOf,
    },
    /// Write the man pages into a folder, for a release
    #[command(hide = true)]
    ManPages { folder: PathBuf },
    #[command(name = SUPERVISOR_COMMAND, hide = true)]
    Supervise { spool: PathBuf },
    #[command(name = HOST_COMMAND, hide = true)]
    HostApp { spool: PathBuf },
    #[command(name = QA_COMMAND, hide = true, subcommand, override_usage = "./qa <COMMAND>")]
    UseApp(UseApp),
    #[command(name = LAYERS_COMMAND, hide = true)]
    Layers { rules: Vec<String> },
    #[command(skip)]
    Own(String, WorkflowArgs),
    #[command(skip)]
    OwnHelp(String),
    #[command(external_subcommand)]
    Other(Vec<OsString>),
}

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

#[derive(Debug, Args)]
pub(crate) struct WhichRun {
    /// The run's name [default: the one that is running, or else the latest]
    #[arg(long, value_name = "RUN")]
    pub(crate) run: Option<String>,
}

#[derive(Debug, Args)]
pub(crate) struct LogArgs {
    /// An item's id or a stage's name. Shows its agents' activity and the evidence too
    pub(crate) item: Option<String>,
    /// Keep printing until the engine ends
    #[arg(long, short)]
    pub(crate) follow: bool,
    #[command(flatten)]
    pub(crate) which: WhichRun,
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

fn jobs(typed: &str) -> Result<usize, String> {
    let jobs = typed.parse().ok().filter(|jobs| (1..=MAX_JOBS).contains(jobs));
    jobs.ok_or(format!("this must be a whole number from 1 to {MAX_JOBS}"))
}

fn dollars(typed: &str) -> Result<f64, &'static str> {
    let amount = typed.trim_start_matches('$').parse().ok().filter(|amount| is_budget(*amount));
    amount.ok_or("this must be an amount of US dollars above 0, such as 5 or 2.50")
}

fn issue_number(typed: &str) -> Result<u64, &'static str> {
    typed.trim_start_matches('#').parse().map_err(|_| "give its number")
}

fn assignment(typed: &str) -> Result<(String, String), &'static str> {
    typed
        .split_once('=')
        .map(|(name, value)| (name.into(), value.into()))
        .ok_or("write it as NAME=VALUE")
}
