//! `hook` and `init --hooks`: autoland inside a conversation of the user's own.

use std::io::{IsTerminal, Read};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use autoland_engine::Machine;
use autoland_engine::chat::{self, HookCall, Host};
use autoland_model::config::parse_duration;
use autoland_model::stop_gate::Verdict;
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;

use crate::exit::Exit;
use crate::ui::Ui;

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
    from: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub(crate) struct HookSetUp {
    /// Install the stop gate and the build after each edit in place of that [default: for both]
    #[arg(long, value_name = "AGENT", num_args = 0..=1, conflicts_with = "workflow")]
    hooks: Option<Option<Agent>>,
    /// The work file for the stop gate [default: the one that the project has]
    #[arg(long, value_name = "FILE", requires = "hooks")]
    from: Option<PathBuf>,
    /// Take those hooks out again [default: for both]
    #[arg(long, value_name = "AGENT", num_args = 0..=1, conflicts_with_all = ["workflow", "hooks"])]
    remove_hooks: Option<Option<Agent>>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Agent {
    Claude,
    Codex,
}

impl HookSetUp {
    pub(crate) fn is_asked_for(&self) -> bool {
        self.hooks.is_some() || self.remove_hooks.is_some()
    }

    fn hosts(&self) -> &'static [Host] {
        match self.hooks.or(self.remove_hooks).flatten() {
            Some(Agent::Claude) => &[Host::Claude],
            Some(Agent::Codex) => &[Host::Codex],
            None => &[Host::Claude, Host::Codex],
        }
    }
}

/// It always exits with 0, since the agent's program reads a meaning into every other code.
pub(super) fn answer(ui: &Ui, machine: Machine, hook: Hook) -> Result<Exit> {
    let call = read_call();
    if chat::is_inside_a_step(&machine) {
        return Ok(Exit::Done);
    }
    let answer = match hook {
        Hook::Start(file) => chat::start(machine, &call, file.from.as_deref())
            .err()
            .map(|error| chat::tell_user(&format!("autoland's stop gate is not ready: {error:#}"))),
        Hook::Edit { within } => chat::edit(&machine, &call, within.unwrap_or(chat::EDIT_TIME))
            .map(|errors| chat::tell_model_after_edit(&errors)),
        Hook::Stop { file, within } => {
            let limit = within.unwrap_or(chat::STOP_TIME);
            match chat::stop(&machine, &call, file.from.as_deref(), limit) {
                Verdict::Finished => None,
                Verdict::Block(reason) => Some(chat::block_stop(&reason)),
                Verdict::LetGo(message) => Some(chat::tell_user(&message)),
            }
        }
    };
    if let Some(answer) = answer {
        ui.json(&answer);
        ui.say(&answer.to_string());
    }
    Ok(Exit::Done)
}

/// A person who tries a hook by hand is not kept waiting for input.
fn read_call() -> HookCall {
    let (mut stdin, mut input) = (std::io::stdin(), Vec::new());
    match stdin.is_terminal() || stdin.read_to_end(&mut input).is_err() {
        true => HookCall::default(),
        false => HookCall::read(&input),
    }
}

pub(super) fn set_up(ui: &Ui, machine: Machine, wish: &HookSetUp) -> Result<Exit> {
    let (hosts, installs) = (wish.hosts(), wish.hooks.is_some());
    let files = match installs {
        true => chat::install(&machine, hosts, wish.from.as_deref())?,
        false => chat::uninstall(&machine, hosts)?,
    };
    ui.json(&json!({ "files": files }));
    for installed in &files {
        let done = match (installs, installed.written) {
            (true, true) => "Put the hooks in",
            (true, false) => "The hooks are already in",
            (false, true) => "Took the hooks out of",
            (false, false) => "autoland has no hooks in",
        };
        ui.say(&format!("{done} {}", installed.file));
    }
    if installs {
        ui.say("\nThey hold from the next conversation on.");
    }
    if installs && hosts.contains(&Host::Codex) {
        ui.say("Codex skips them in silence until you trust the project and the hooks there.");
    }
    Ok(Exit::Done)
}
