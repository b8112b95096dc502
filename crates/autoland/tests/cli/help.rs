//! The help, and what is made from it: the command reference, completions and man pages.

use std::collections::BTreeSet;
use std::fmt::Write;

use autoland_testkit::Scene;
use clap::CommandFactory;

use crate::{AUTOLAND, assert_holds};

fn visible_commands() -> BTreeSet<String> {
    let mut cli = autoland::cli::Cli::command();
    cli.build();
    let visible = cli.get_subcommands().filter(|command| !command.is_hide_set());
    visible.map(|command| command.get_name().to_owned()).collect()
}

#[test]
fn the_overview_lists_each_visible_command_once_and_no_other() {
    let scene = Scene::bare(AUTOLAND);
    let help = scene.run(&["--help"]).stdout;
    assert_eq!(scene.run(&[]).exits(2).stderr, help);
    let rows = |heading| {
        let lines = help.lines().skip_while(move |line| *line != heading).skip(1);
        lines.map_while(|line| line.trim().split_once("  "))
    };
    let workflows = rows("Which workflow fits your job:").map(|(name, _)| name);
    let others = rows("Other commands:").flat_map(|(_, names)| names.trim().split(", "));
    let mut listed: Vec<_> = workflows.chain(others).collect();
    listed.sort_unstable();
    assert_eq!(listed, Vec::from_iter(visible_commands()));
}

#[test]
fn bash_completes_the_visible_commands_and_their_flags() {
    let scene = Scene::bare(AUTOLAND);
    scene.write("complete.bash", &scene.run(&["completions", "bash"]).exits(0).stdout);
    let offers = |before: &str, word: &str| {
        let script = format!(
            r#". ./complete.bash; COMP_WORDS=({before} "{word}"); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _autoland autoland "{word}" ""; printf '%s\n' "${{COMPREPLY[@]}}""#
        );
        let mut bash = scene.command(which::which("bash").unwrap().to_str().unwrap());
        let printed = bash.args(["-c", &script]).output().unwrap().stdout;
        String::from_utf8(printed).unwrap().lines().map(String::from).collect::<BTreeSet<_>>()
    };
    let mut commands = offers("autoland", "");
    commands.retain(|word| !word.starts_with('-'));
    assert_eq!(commands, visible_commands());
    assert_eq!(Vec::from_iter(offers("autoland backlog", "--li")), ["--live"]);
}

#[test]
fn each_visible_command_has_a_man_page() {
    let scene = Scene::bare(AUTOLAND);
    scene.run(&["man-pages", "man"]).exits(0);
    assert_holds(&scene.read("man/autoland.1"), "Exit codes");
    for command in visible_commands().iter().filter(|name| *name != "help") {
        assert_holds(&scene.read(&format!("man/autoland-{command}.1")), ".SH SYNOPSIS");
    }
}

/// `UPDATE_DOCS=1 cargo test --workspace` rewrites the page.
#[test]
fn the_command_reference_is_current() {
    let mut cli = autoland::cli::Cli::command().term_width(100);
    cli.build();
    let mut page = format!(
        "# Commands\n\nThis page is the output of `--help`.\n\n```\n{}```\n",
        cli.render_help()
    );
    for command in cli
        .get_subcommands_mut()
        .filter(|command| !command.is_hide_set() && command.get_name() != "help")
    {
        write!(
            page,
            "\n## autoland {}\n\n```\n{}```\n",
            command.get_name().to_owned(),
            command.render_help()
        )
        .unwrap();
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/commands.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string(path).unwrap(),
        page,
        "set UPDATE_DOCS=1 to rewrite docs/commands.md"
    );
}
