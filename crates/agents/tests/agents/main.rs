//! The adapters, through the crate's public interface.

mod access;
mod acp;
mod claude;
mod codex;
mod command;
mod conventions;
mod hooks;
mod login;
mod support;
