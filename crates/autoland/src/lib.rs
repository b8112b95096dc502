//! autoland's command line: a front end of the engine.

pub mod cli;
mod commands;
mod dashboard;
mod exit;
mod scenarios;
mod ui;
mod view;

use std::process::ExitCode;

use anyhow::{Context, Result};
use autoland_engine::Machine;

use crate::cli::Cli;
use crate::exit::Exit;
use crate::ui::Ui;

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    let cli = Cli::read();
    let mut ui = Ui::new(cli.json);
    ui.is_detached = cli.detached;
    let exit = machine().and_then(|machine| commands::run(&ui, machine, cli.command));
    exit.unwrap_or_else(|error| Exit::of_error(&ui, &error)).into()
}

fn machine() -> Result<Machine> {
    Ok(Machine {
        cwd: std::env::current_dir().context("the current folder has gone")?,
        env: std::env::vars_os().collect(),
        program: std::env::current_exe().context("cannot find autoland's own program")?,
    })
}
