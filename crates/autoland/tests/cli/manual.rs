//! The manual against the real binary: its commands run, its settings load, and its links lead somewhere.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use autoland_testkit::{Running, Scene, item};
use clap::CommandFactory;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::{AUTOLAND, assert_holds};

const WORKFLOWS: [&str; 7] = ["build", "project", "evolve", "change", "backlog", "story", "watch"];
const PLAN: &str = r#"plan*) answer '{"items": [{"id": "csv", "title": "Export CSV"}]}' ;;"#;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

fn pages() -> BTreeMap<PathBuf, String> {
    let docs = root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let all = docs.chain(["README.md", "CHANGELOG.md"].map(|name| root().join(name)));
    let pages = all.filter(|path| path.extension().is_some_and(|it| it == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn blocks(page: &str, language: &str) -> Vec<String> {
    let (mut blocks, mut is_inside) = (Vec::<String>::new(), false);
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(it))) if &*it == language => {
                blocks.push(String::new());
                is_inside = true;
            }
            Event::Text(text) if is_inside => *blocks.last_mut().unwrap() += &text,
            _ => is_inside = false,
        }
    }
    blocks
}

/// A project with all that the examples name, and a run that has landed, parked and asked.
fn furnished() -> Scene {
    let scene = crate::scene(&[]);
    scene.link_tool("autoland", AUTOLAND.as_ref());
    scene.features(&["B-7", "M2", "csv-export", "price"].map(|id| item(id, &[])));
    scene.commit("Plan");
    scene.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    for number in [12, 40, 56] {
        scene.write(&format!(".autoland/forge/issues/{number}.md"), "# Export CSV\n");
    }
    scene.agent(&format!(
        r#"{PLAN} "red price 1") status blocked "Which currency?" ;; "green csv-export "[123]) status done ;;"#
    ));
    scene.run(&["build", "--issue", "56", "--pr"]).exits(0).says("57");
    scene.write(".autoland/forge/issues/130.md", "# Free shipping\n");
    scene.build().exits(3);
    scene
}

#[test]
fn every_command_in_a_shell_block_runs() {
    let (scene, mut count) = (furnished(), 0);
    let commit = scene.git(&["rev-parse", "HEAD"]);
    let lines = pages().into_values().flat_map(|page| blocks(&page, "sh"));
    for line in lines.collect::<String>().lines().filter(|line| line.starts_with("autoland ")) {
        let name = line.split_whitespace().nth(1).unwrap();
        // Each workflow has tests of its own that see it through.
        let mut line = line.replace("62a070ca", &commit).replace(" --live", "");
        if WORKFLOWS.contains(&name) {
            line = line.replacen(name, &format!("{name} --dry-run"), 1);
        }
        // These are work files too, and would leave the other commands with a choice.
        let _ = std::fs::remove_dir_all(scene.project().join("docs"));
        if name == "project" {
            scene.write("docs/autoplan/plan.md", "### M2 — Sums\n- F2.1: Add up\n");
        } else if line.contains("docs/tasks.md") {
            scene.write("docs/tasks.md", "- [ ] Add a\n");
        }
        let mut shell = scene.command(scene.bin().join("sh"));
        shell.args(["-c", &format!("exec {line}")]).env("TMPDIR", scene.home());
        let mut running = Running::start(shell, &scene.project());
        if name == "ui" {
            running.until(&["http://127.0.0.1"]);
            running.kill();
        } else {
            let ended = running.wait();
            let waits = name == "attach" && ended.code == Some(3);
            assert!(ended.code == Some(0) || waits, "{line}\n{ended}");
        }
        count += 1;
    }
    assert!(count > 40, "{count}");
}

#[test]
fn the_readmes_first_command_lands_a_goal() {
    let (scene, readme) = (crate::scene(&[]), &pages()[&root().join("README.md")]);
    assert_holds(&blocks(readme, "sh").concat(), "\nautoland build \"add CSV export\"");
    scene.agent(PLAN);
    scene.run(&["build", "add CSV export"]).exits(0);
    assert_eq!(scene.landed_on("main"), ["csv"]);
}

#[test]
fn every_command_in_the_prose_has_the_flags_that_it_names() {
    let mut cli = autoland::cli::Cli::command();
    cli.build();
    let mut count = 0;
    for (path, page) in pages() {
        for event in Parser::new(&page) {
            let Event::Code(code) = event else { continue };
            let Some(mut words) = code.strip_prefix("autoland ").map(str::split_whitespace) else {
                continue;
            };
            let name = words.next().unwrap();
            if name.starts_with(|c: char| !c.is_lowercase()) {
                continue;
            }
            let command = cli.find_subcommand(name).unwrap_or_else(|| panic!("{path:?}: {code}"));
            let inner = words.clone().next().and_then(|word| command.find_subcommand(word));
            for flag in words.filter_map(|word| word.strip_prefix("--")) {
                let mut known = inner.unwrap_or(command).get_arguments();
                assert!(known.any(|it| it.get_long() == Some(flag)), "{path:?}: {code}");
            }
            count += 1;
        }
    }
    assert!(count > 50, "{count}");
}

#[test]
fn the_settings_and_the_workflow_on_each_page_load() {
    for (path, page) in pages() {
        let (scene, blocks) = (Scene::bare(AUTOLAND), blocks(&page, "toml"));
        match path.ends_with("workflows.md") {
            true => scene.write(".autoland/workflows/mine.toml", &blocks[0]),
            false if blocks.is_empty() => continue,
            false => scene.write("autoland.toml", &blocks.concat()),
        }
        scene.run(&["workflows"]).exits(0);
    }
}

/// The anchors that a forge gives the headings of `page`.
fn anchors(page: &str) -> Vec<String> {
    let (mut anchors, mut is_inside) = (Vec::<String>::new(), false);
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => {
                anchors.push(String::new());
                is_inside = true;
            }
            Event::End(TagEnd::Heading(_)) => is_inside = false,
            Event::Text(text) | Event::Code(text) if is_inside => {
                let text = text.to_lowercase().replace(' ', "-");
                let kept = text.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c));
                anchors.last_mut().unwrap().extend(kept);
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_link_within_the_manual_leads_somewhere() {
    let pages = pages();
    for (path, page) in &pages {
        for event in Parser::new(page) {
            let Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) =
                event
            else {
                continue;
            };
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            if link.contains("://") {
                continue;
            }
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let target = target.canonicalize().unwrap_or_else(|_| panic!("{path:?}: {link}"));
            assert!(
                anchor.is_empty() || anchors(&pages[&target]).contains(&anchor.into()),
                "{path:?}: {link}"
            );
        }
    }
}
