//! Whether Codex is logged in.

use std::io;

use autoland_model::agent::Agent;
use autoland_model::check::Exit;
use toml::{Table, Value};

use super::config::{config_folder, user_config};
use crate::launch::variable;
use crate::login::is_plain;
use crate::{Env, Launch, Login, LoginProbe};

pub(crate) fn login_probe(agent: &Agent, env: &Env) -> io::Result<LoginProbe> {
    if !is_plain(agent, "codex") || has_other_settings(env) {
        return Ok(LoginProbe::Known(Login::Unknown));
    }
    if let Some(login) = from_settings(&user_config(env), env) {
        return Ok(LoginProbe::Known(login));
    }
    let mut launch = Launch::of(agent)?;
    launch.flags(&["login", "status"]);
    Ok(LoginProbe::Ask { launch, read: read_status })
}

/// Whether a key or a provider may come from somewhere that is not read here.
fn has_other_settings(env: &Env) -> bool {
    let system = fs_err::read_to_string("/etc/codex/config.toml").unwrap_or_default();
    ["model_provider", "openai_base_url"].iter().any(|key| system.contains(key))
        || config_folder(env).is_none_or(|folder| folder.join(".env").exists())
}

/// The cases that `codex login status` gets wrong, since it looks at the stored login alone.
fn from_settings(config: &Table, env: &Env) -> Option<Login> {
    let provider = config.get("model_provider").and_then(Value::as_str).unwrap_or("openai");
    if provider != "openai" {
        let key = || config.get("model_providers")?.get(provider)?.get("env_key")?.as_str();
        return Some(match key() {
            Some(key) if variable(env, key).is_some() => Login::LoggedIn,
            Some(key) => Login::LoggedOut {
                hint: format!("set {key}, which Codex's provider `{provider}` needs"),
            },
            // A local model needs no key, and other providers have other ways to get one.
            None => Login::Unknown,
        });
    }
    if variable(env, "CODEX_API_KEY").is_some() {
        return Some(Login::LoggedIn);
    }
    // A gateway may need no login, and which of these count depends on Codex's version.
    let may_work = ["openai_base_url", "profile"].iter().any(|&key| config.contains_key(key))
        || ["OPENAI_BASE_URL", "OPENAI_API_KEY", "CODEX_ACCESS_TOKEN"]
            .iter()
            .any(|name| variable(env, name).is_some());
    may_work.then_some(Login::Unknown)
}

fn read_status(exit: Exit, _: &str, stderr: &str) -> Login {
    if exit.is_success() {
        Login::LoggedIn
    } else if stderr.lines().any(|line| line.trim() == "Not logged in") {
        Login::LoggedOut { hint: "run `codex login`, or set CODEX_API_KEY".into() }
    } else {
        Login::Unknown
    }
}
