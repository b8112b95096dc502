//! `cargo xtask interop runners`: installs real test runners, and runs autoland with each.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::tools::{self, folder_for, ignored_tests};

/// A group of tests, and what it needs.
struct Group {
    /// The start of its tests' names, after `runners::`.
    tests: &'static str,
    /// Whether `--quick` runs it. Such a group must install.
    is_quick: bool,
    install: fn() -> Result<()>,
}

const GROUPS: &[Group] = &[Group { tests: "python::pytest", is_quick: true, install: python }];

/// Runs the quick groups, or every group that installs.
pub(crate) fn run(only_quick: bool) -> Result<()> {
    let (mut ready, mut absent) = (Vec::new(), Vec::new());
    for group in GROUPS.iter().filter(|group| group.is_quick || !only_quick) {
        match (group.install)() {
            Ok(()) => ready.push(format!("runners::{}", group.tests)),
            Err(error) if group.is_quick => return Err(error).context(group.tests),
            Err(error) => absent.push(format!("not run: {}: {error:#}", group.tests)),
        }
    }
    let outcome = tools::run(ignored_tests("interop", &ready[0]).args(&ready[1..]));
    absent.iter().for_each(|line| eprintln!("{line}"));
    outcome
}

/// Fills the folder for `name`, unless an earlier call with the same `recipe` got to its end.
fn once(name: &str, recipe: &str, install: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let folder = folder_for(name)?;
    let mark = folder.join(".installed");
    if std::fs::read_to_string(&mark).is_ok_and(|done| done == recipe) {
        return Ok(());
    }
    install(&folder)?;
    Ok(std::fs::write(mark, recipe)?)
}

fn venv(name: &str, packages: &str) -> Result<()> {
    once(name, packages, |folder| {
        tools::run(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
        let mut pip = Command::new(folder.join("bin/pip"));
        tools::run(pip.args(["install", "--quiet", "pip"]).args(packages.split_whitespace()))
    })
}

/// A Python with pytest, one without, and the wheels that the tests' projects install.
fn python() -> Result<()> {
    const WHEELS: &str = "pytest setuptools wheel six";
    venv("python", "")?;
    venv("pytest", "pytest")?;
    once("wheels", WHEELS, |folder| {
        let mut pip = Command::new(folder_for("python")?.join("bin/pip"));
        tools::run(pip.args(["download", "--quiet", "--dest"]).arg(folder).args(WHEELS.split(' ')))
    })
}
