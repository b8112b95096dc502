//! `completions`, `schema` and `man-pages`: autoland as shells, editors and `man` know it.

use std::path::Path;

use anyhow::Result;
use autoland_model::schema;
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use serde_json::json;

use crate::cli::{Cli, SchemaOf};
use crate::exit::Exit;
use crate::ui::Ui;

pub(super) fn completions(ui: &Ui, shell: Shell) -> Result<Exit> {
    // The generators would offer hidden commands too.
    let whole = Cli::command();
    let mut visible = Command::new("autoland")
        .version(env!("CARGO_PKG_VERSION"))
        .args(whole.get_arguments().filter(|arg| !arg.is_hide_set()))
        .subcommands(whole.get_subcommands().filter(|command| !command.is_hide_set()));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut visible, "autoland", &mut script);
    let script = String::from_utf8(script)?;
    ui.json(&json!({ "script": script }));
    ui.say(script.trim_end());
    Ok(Exit::Done)
}

pub(super) fn schema(ui: &Ui, file: SchemaOf) -> Result<Exit> {
    let schema = match file {
        SchemaOf::Config => schema::config(),
        SchemaOf::Workflow => schema::workflow(),
    };
    ui.json(&schema);
    ui.say(&format!("{schema:#}"));
    Ok(Exit::Done)
}

pub(super) fn man_pages(folder: &Path) -> Result<Exit> {
    fs_err::create_dir_all(folder)?;
    clap_mangen::generate_to(Cli::command(), folder)?;
    Ok(Exit::Done)
}
