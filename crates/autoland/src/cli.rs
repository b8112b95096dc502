//! The commands and their flags. The doc comments are the help, and `docs/commands.md`.

mod hook;
mod overview;
mod steer;
mod use_app;
mod worker;
mod workflow;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use autoland_engine::{HOST_COMMAND, LAYERS_COMMAND, QA_COMMAND, SUPERVISOR_COMMAND};
use autoland_model::values::{MAX_JOBS, is_budget, parse_duration};
use clap::{Args, Parser, Subcommand, ValueEnum};

pub(crate) use self::hook::{Hook, HookSetUp};
pub(crate) use self::steer::{AddArgs, AnswerArgs, Onward, RetryArgs, Steer};
pub(crate) use self::use_app::UseApp;
pub(crate) use self::worker::WorkerArgs;
pub(crate) use self::workflow::{BacklogArgs, FlagArgs, StoryArgs, WorkFileArgs, WorkflowArgs};
use crate::scenarios::SCENARIOS;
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
        hooks: HookSetUp,
    },
    /// Answer a hook of Claude Code or Codex, in a conversation of your own
    #[command(subcommand)]
    Hook(Hook),
    /// Try git, the agents, their logins, the sandbox and the checks, at no cost
    Doctor,
    /// Take the steps of other machines' runs, from a queue on Temporal
    Worker(WorkerArgs),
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
        #[arg(default_value = "build", value_parser = SCENARIOS.map(|it| it.workflow))]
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

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum SchemaOf {
    /// autoland.toml
    Config,
    /// A file in .autoland/workflows/
    Workflow,
}
