//! The user's own Codex settings.

use std::path::PathBuf;

use toml::{Table, Value};

use crate::access::Cloud;
use crate::launch::folder_or_home;
use crate::{Access, Env};

const SETTINGS: &[&str] = &[
    "config.toml",
    "hooks.json",
    ".env",
    "AGENTS.md",
    "AGENTS.override.md",
    "agents",
    "plugins",
    "prompts",
    "rules",
    "skills",
];
/// Words that show whose cloud a provider is in: in its name or its address.
const CLOUDS: [(&str, Cloud); 5] = [
    ("amazon-bedrock", Cloud::Amazon),
    (".amazonaws.com", Cloud::Amazon),
    (".api.aws", Cloud::Amazon),
    ("aiplatform.googleapis.com", Cloud::Google),
    (".azure.com", Cloud::Azure),
];

/// The whole folder, since Codex keeps databases beside its settings.
pub(crate) fn access(env: &Env) -> Access {
    let config = user_config(env);
    let name = config.get("model_provider").and_then(Value::as_str).unwrap_or_default();
    let field = |key: &str| config.get("model_providers")?.get(name)?.get(key)?.as_str();
    let provider = format!("{name} {}", field("base_url").unwrap_or_default());
    // A provider with a key of its own needs no other login.
    let clouds =
        CLOUDS.iter().filter(|(word, _)| provider.contains(word) && field("env_key").is_none());
    Access::to_folder(config_folder(env), SETTINGS)
        .with_clouds(clouds.map(|&(_, cloud)| cloud), env)
}

/// Where Codex keeps settings, login and conversations.
pub(super) fn config_folder(env: &Env) -> Option<PathBuf> {
    folder_or_home(env, "CODEX_HOME", ".codex")
}

/// The user's `config.toml`. One that cannot be read counts as empty: Codex itself says what is
/// wrong with it.
pub(super) fn user_config(env: &Env) -> Table {
    let read =
        || fs_err::read_to_string(config_folder(env)?.join("config.toml")).ok()?.parse().ok();
    read().unwrap_or_default()
}
