//! Whether Claude Code is logged in.

use std::io;

use autoland_model::agent::Agent;
use autoland_model::check::Exit;
use serde_json::Value;

use crate::login::is_plain;
use crate::{Launch, Login, LoginProbe};

/// Asks `claude auth status`, which knows of keys, tokens, key helpers and cloud providers.
pub(crate) fn login_probe(agent: &Agent) -> io::Result<LoginProbe> {
    if !is_plain(agent, "claude") {
        return Ok(LoginProbe::Known(Login::Unknown));
    }
    let mut launch = Launch::of(agent)?;
    // The same settings as a call gets, whichever folder this runs in.
    launch.flags(&["--setting-sources", "user", "auth", "status"]);
    Ok(LoginProbe::Ask { launch, read: read_status })
}

fn read_status(_: Exit, stdout: &str, _: &str) -> Login {
    let status: Value = serde_json::from_str(stdout).unwrap_or_default();
    match status["loggedIn"].as_bool() {
        Some(true) => Login::LoggedIn,
        Some(false) if status["apiProvider"] == "firstParty" => {
            Login::LoggedOut { hint: "run `claude auth login`, or set ANTHROPIC_API_KEY".into() }
        }
        _ => Login::Unknown,
    }
}
