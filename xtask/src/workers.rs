//! `cargo xtask interop workers`: a real Temporal, with the build that has the `workers` feature.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::{agents, install, tools};

pub(crate) fn temporal() -> Result<PathBuf> {
    install::program("temporal", "temporalio-cli=1.7.0")
}

pub(crate) fn run() -> Result<()> {
    agents::CLAUDE.install()?;
    let programs =
        [("TEMPORAL", temporal()?), ("GIT_LFS", install::program("git-lfs", "git-lfs")?)];
    let tests = |args: &[&str]| {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(tools::root()).args(["test", "--workspace", "--all-features"]).args(args);
        cargo
    };
    // Temporal's crates would take `.ci/run` past its time, so what needs them is linted here.
    let lint = ["clippy", "--workspace", "--all-targets", "--all-features", "--", "-D", "warnings"];
    tools::run(Command::new(env!("CARGO")).current_dir(tools::root()).args(lint))?;
    // First, since the build may need the network.
    tools::run(&mut tests(&["--lib", "--test", "workers", "--", "temporal::"]))?;
    tools::run(agents::on_loopback_only(tests(&["--test", "workers"])).envs(programs))
}
