//! Trying an app as its user would: what to start, what was done to it, and what that shows.
//! See "QA" in the design notes.

mod app;
mod recording;

pub use app::{App, AppKind};
pub use recording::{Action, Fault, FaultKind, Flow, Performed, Recording, Take, Trouble, View};
