//! Python's runners, and the environments that they run in.

mod dependencies;
mod interpreter;
mod lints;
mod projects;
mod pytest;
mod pytest_report;
mod unittest;

pub(super) use pytest::Pytest;
pub(super) use unittest::Unittest;
