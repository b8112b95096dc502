//! `cargo xtask bench`: autoland and its peer, with one scripted agent. `docs/speed.md` has the method.

#![expect(clippy::print_stdout, reason = "the figures are the task's output")]

mod commands;
mod dashboard;
mod field;
mod graphs;
mod meter;
mod projects;
mod scale;
mod workers;
mod workflows;
mod workload;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{agents, install, tools};

type Part = fn(&Bench) -> Result<()>;

const PARTS: [(&str, &str, Part); 13] = [
    ("main", "186 items in 14 layers, 8 agents", Bench::main_workload),
    ("files", "30 instant items, 20,000 files, 4 agents", Bench::large_repository),
    ("shapes", "Other graphs", Bench::shapes),
    ("suite", "A suite as slow as the agent, two at a time", Bench::slow_suite),
    ("projects", "Six items in a real project, two at a time", Bench::projects),
    ("long", "Ten and a hundred times the items, with instant agents", Bench::long_run),
    ("lists", "Reading a long list", Bench::lists),
    ("commands", "The commands that call no agent", Bench::commands),
    ("workflows", "The other workflows, with an instant agent", Bench::workflows),
    ("qa", "A web app, in Chromium", Bench::qa),
    ("dashboard", "Its views of a finished run, in Chromium", Bench::dashboard),
    ("footprint", "A flood of output, and an engine that waits", Bench::footprint),
    ("workers", "Steps on other machines, here all on loopback", Bench::workers),
];
const RALPHY: &str = "ralphy-cli@4.7.2";
const WITH_WORKERS: [&str; 2] = ["--features", "workers"];

struct Bench {
    autoland: PathBuf,
    /// `None` with `--alone`.
    ralphy: Option<PathBuf>,
    seeds: Vec<u64>,
}

/// `args` are the names of parts, `--alone` and `--seeds=1,2`.
pub(crate) fn run(args: &[&str]) -> Result<()> {
    let (mut seeds, mut is_alone, mut wanted) = (vec![101, 102, 103, 104, 105], false, Vec::new());
    for &arg in args {
        if let Some(list) = arg.strip_prefix("--seeds=") {
            seeds = list.split(',').map(str::parse).collect::<Result<_, _>>().context("--seeds")?;
        } else if arg == "--alone" {
            is_alone = true;
        } else {
            let names = PARTS.map(|(name, ..)| name);
            ensure!(names.contains(&arg), "there is no part `{arg}`; use {}", names.join(", "));
            wanted.push(arg);
        }
    }
    let ralphy = (!is_alone).then(install_ralphy).transpose()?;
    // `workers` builds a program of its own.
    let flags: &[&str] = if wanted == ["workers"] { &WITH_WORKERS } else { &[] };
    let bench = Bench { autoland: build_autoland(flags)?, ralphy, seeds };
    for (name, heading, part) in PARTS {
        if wanted.is_empty() || wanted.contains(&name) {
            println!("\n## {name}: {heading}\n");
            part(&bench)?;
        }
    }
    Ok(())
}

fn build_autoland(flags: &[&str]) -> Result<PathBuf> {
    let target =
        std::env::var_os("CARGO_TARGET_DIR").map_or(tools::root().join("target"), Into::into);
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(tools::root()).args(["build", "--release", "--locked", "--target-dir"]);
    tools::run(cargo.arg(&target).args(flags))?;
    // Each set of features builds to the same name.
    let copy = tools::folder_for(&format!("bench{}", flags.concat()))?.join("autoland");
    std::fs::copy(target.join("release/autoland"), &copy)?;
    Ok(copy)
}

/// The package's native program, which spares the peer the start of Node.
fn install_ralphy() -> Result<PathBuf> {
    install::npm("ralphy", RALPHY)?;
    let programs = tools::folder_for("ralphy")?.join("node_modules/ralphy-cli/dist");
    Ok(programs.join(format!("ralphy-{}", agents::platform())))
}
