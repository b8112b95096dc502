//! autoland's decisions, with no I/O.

pub mod agent;
pub mod check;
pub mod graph;
pub mod problem;
pub mod text;
