//! What autoland needs from the machine: git, workspaces, child processes and the sandbox.

pub mod folders;
pub mod git;
pub mod process;
pub mod sandbox;
pub mod workspace;
