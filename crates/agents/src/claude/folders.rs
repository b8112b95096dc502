//! What Claude Code needs of the user's files.

use std::path::PathBuf;

use serde_json::Value;

use crate::access::{Cloud, is_on};
use crate::launch::{folder_or_home, variable};
use crate::{Access, Env};

const PROVIDERS: [(&str, Cloud); 6] = [
    ("CLAUDE_CODE_USE_BEDROCK", Cloud::Amazon),
    ("CLAUDE_CODE_USE_MANTLE", Cloud::Amazon),
    ("CLAUDE_CODE_USE_ANTHROPIC_AWS", Cloud::Amazon),
    ("CLAUDE_CODE_USE_VERTEX", Cloud::Google),
    ("CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", Cloud::Google),
    ("CLAUDE_CODE_USE_FOUNDRY", Cloud::Azure),
];
/// The variables that are used in place of a stored login.
const KEYS: [&str; 3] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
/// What a call writes, apart from a renewed login.
const STATE: [&str; 5] = ["projects", "sessions", "session-env", "shell-snapshots", "rm-guard"];
const SETTINGS: &[&str] = &[
    "settings.json",
    "settings.local.json",
    ".claude.json",
    "CLAUDE.md",
    "agents",
    "commands",
    "hooks",
    "local",
    "output-styles",
    "plugins",
    "rules",
    "skills",
];

/// Where Claude Code keeps settings, login and conversations.
fn config_folder(env: &Env) -> Option<PathBuf> {
    folder_or_home(env, "CLAUDE_CONFIG_DIR", ".claude")
}

/// Never `~/.claude.json`: Claude Code runs without writing it, and it names programs that the
/// user's own sessions start.
pub(crate) fn access(env: &Env) -> Access {
    let Some(folder) = config_folder(env) else { return Access::default() };
    let settings = fs_err::read(folder.join("settings.json")).unwrap_or_default();
    let settings: Value = serde_json::from_slice(&settings).unwrap_or_default();
    let value = |name: &str| match &settings["env"][name] {
        Value::Null => variable(env, name).unwrap_or_default().to_string_lossy().into_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let clouds = PROVIDERS.iter().filter(|(name, _)| is_on(&value(name)));
    let clouds: Vec<_> = clouds.map(|&(_, cloud)| cloud).collect();

    // On macOS a login is in the Keychain, where it cannot be seen.
    let has_login = cfg!(target_os = "macos") || folder.join(".credentials.json").exists();
    let uses_login = has_login && clouds.is_empty() && KEYS.iter().all(|key| value(key).is_empty());
    let mut access = Access::to_folder(Some(folder.clone()), SETTINGS);
    // A renewed login that could not be saved would log the user out.
    if !uses_login {
        access.writable = STATE.map(|name| folder.join(name)).to_vec();
    }
    access.with_clouds(clouds, env)
}
