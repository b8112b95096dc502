//! Codex, driven through `codex exec`.

mod config;
mod launch;
mod login;
mod reset;
mod rollout;
mod stream;

pub(crate) use config::access;
pub(crate) use launch::launch;
pub(crate) use login::login_probe;
pub(crate) use stream::Stream;
