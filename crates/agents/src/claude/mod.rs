//! Claude Code, driven through `claude -p`.

mod launch;
mod login;
mod stream;

pub(crate) use launch::{config_folder, launch};
pub(crate) use login::login_probe;
pub(crate) use stream::Stream;
