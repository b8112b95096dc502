//! Any agent that speaks the Agent Client Protocol: JSON-RPC, a message a line, on its standard
//! input and output.

mod client;
mod folders;
mod turn;

pub(crate) use client::{Client, launch};
pub(crate) use folders::access;
