//! `hook` and `init --hooks`: autoland inside a conversation of the user's own.

use std::io::{IsTerminal, Read};

use anyhow::Result;
use autoland_engine::Machine;
use autoland_engine::chat::{self, HookCall, Host};
use autoland_model::stop_gate::Verdict;
use serde_json::json;

use crate::cli::{Hook, HookSetUp};
use crate::exit::Exit;
use crate::ui::Ui;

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
