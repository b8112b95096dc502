//! `cargo xtask macos`: shows on Linux that the code compiles for macOS, not that it works there.

use std::process::Command;

use anyhow::Result;

use crate::{install, tools};

const TARGET: &str = "aarch64-apple-darwin";
const RUST: &str = "1.96";

pub(crate) fn run() -> Result<()> {
    install::conda("rust-macos", &format!("rust={RUST} rust-std-{TARGET}={RUST}"))?;
    let bin = tools::folder_for("rust-macos")?.join("bin");
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths([bin.clone()].into_iter().chain(std::env::split_paths(&path)))?;
    let mut cargo = Command::new(bin.join("cargo"));
    cargo.current_dir(tools::root()).env("PATH", path).env("RUSTC", bin.join("rustc"));
    // The C of SQLite and ring needs Apple's SDK. A check links nothing, so `true` may compile it.
    cargo.envs(["CC", "AR"].map(|tool| (format!("{tool}_{TARGET}"), "true")));
    cargo.args(["check", "--workspace", "--all-targets", "--locked", "--target", TARGET]);
    // Another compiler's output would replace that of the usual one.
    tools::run(cargo.args(["--target-dir", "target/macos"]))
}
