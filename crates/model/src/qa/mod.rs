//! Trying an app as its user would: what to start, what was done to it, and what that shows.
//! See "QA" in the design notes.

mod account;
mod app;
mod inspection;
mod ladder;
mod recording;
mod report;

pub use account::Account;
pub use app::{App, AppKind};
pub use inspection::{Findings, Inspection, screenshot};
pub use ladder::{Likeness, Look, Rung};
pub use recording::{Action, Fault, FaultKind, Flow, Performed, Recording, Take, Trouble, View};

/// The flow that the engine records by itself.
pub const COLD_START: &str = "cold-start";
/// The folder of stored flows.
pub const FLOWS: &str = "tests/qa-flows";
/// The folder of golden images.
pub const GOLDEN: &str = "tests/golden";
/// The folder of those that wait for a person's sign-off.
pub const PENDING: &str = "tests/golden/pending";
/// The folder of the latest pictures.
pub const SCREENSHOTS: &str = "screenshots";
/// The latest report.
pub const REPORT: &str = "qa-report.json";

/// Globs that take in those files, for leaving them out of a diff.
pub const OWN_FILES: [&str; 4] =
    [REPORT, "tests/qa-flows/*", "tests/golden/**/qa-*", "screenshots/qa-*"];

/// Whether `path` is one of the files that only the engine's QA writes.
pub fn is_own_file(path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    path == REPORT
        || folder == FLOWS
        || [GOLDEN, PENDING, SCREENSHOTS].contains(&folder)
            && name.starts_with("qa-")
            && (name.ends_with(".png") || folder == PENDING)
}
