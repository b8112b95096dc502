//! Claude Code, driven through `claude -p`.

mod folders;
mod launch;
mod login;
mod stream;

pub(crate) use folders::access;
pub(crate) use launch::launch;
pub(crate) use login::login_probe;
pub(crate) use stream::Stream;
