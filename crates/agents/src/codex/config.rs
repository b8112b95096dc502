//! The user's own Codex settings.

use std::path::PathBuf;

use toml::Table;

use crate::Env;
use crate::launch::folder_or_home;

/// Where Codex keeps settings, login and conversations.
pub(crate) fn config_folder(env: &Env) -> Option<PathBuf> {
    folder_or_home(env, "CODEX_HOME", ".codex")
}

/// The user's `config.toml`. One that cannot be read counts as empty: Codex itself says what is
/// wrong with it.
pub(super) fn user_config(env: &Env) -> Table {
    let read =
        || fs_err::read_to_string(config_folder(env)?.join("config.toml")).ok()?.parse().ok();
    read().unwrap_or_default()
}
