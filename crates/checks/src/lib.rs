//! Finds a project's checks, says how to run them, reads their results, and tells tests from
//! source.
//!
//! Nothing here starts a process or reads this process's environment.

mod caches;
mod define;
mod env;
mod excerpt;
mod focus;
mod install;
mod junit;
pub mod layers;
mod machine;
mod material;
mod project;
mod quick;
mod report;
mod run;
mod runners;
mod shell;
mod tree;

pub use caches::portable_caches;
pub use define::{configured, detect, may_add_check};
pub use env::Env;
pub use install::installation;
pub use machine::{Missing, available_runners, broken_environment, missing_import, missing_tool};
pub use material::{
    DependenciesIn, Material, TestsOnly, declared_tests, holds_tests, is_lock_file, runs_tests_in,
};
pub use project::has_tests;
pub use quick::{first_errors, quick_check};
pub use run::{Invocation, Reader, environment, focused, invocation, narrowed};
pub use tree::{KEPT, LITTER, Tree};
