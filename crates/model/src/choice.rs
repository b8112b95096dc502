//! The answers that people choose from when work cannot go on by itself.

/// Take it as it is.
pub const ACCEPT: &str = "accept";
/// Have another go.
pub const RETRY: &str = "retry";
/// Have another go, with a note.
pub const ADJUST: &str = "adjust";
/// Set one item aside.
pub const PARK: &str = "park";
/// End the run.
pub const ABORT: &str = "abort";
/// Merge a pull request.
pub const MERGE: &str = "merge";
/// Have it changed, as a note says.
pub const CHANGE: &str = "change";
/// Leave it open.
pub const SKIP: &str = "skip";
/// It has been read.
pub const OK: &str = "ok";
