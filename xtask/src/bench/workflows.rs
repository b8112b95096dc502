//! What each workflow, QA and the forge cost by themselves, at the usual size and at ten times that.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use autoland_testkit::Scene;
use autoland_testkit::fake_github::FakeGitHub;
use serde_json::json;

use super::Bench;
use super::meter::{measure, median};

const SIZES: [usize; 2] = [3, 30];
const DEPLOY: &str = r#"deploy = { run = 'touch "$NOTES/live"', rollback = "true", health = "true", approve = false, watch = "1ms", every = "1ms" }"#;
const SERVER: &str = r#"const page = `<!doctype html><meta name="viewport" content="width=device-width"><title>Notes</title><h1>Notes</h1>
<button onclick="count.textContent = parseInt(count.textContent) + 1 + ' notes'">Add</button><p id="count">0 notes</p>`;
require('http').createServer((_, reply) => reply.writeHead(200, { 'content-type': 'text/html' }).end(page)).listen(process.env.PORT);
"#;

/// A project with `player.sh` as its agent, and these further `settings`.
fn stage(autoland: &Path, size: usize, settings: &str) -> Result<Scene> {
    let scene = Scene::bare(autoland);
    let (notes, agent) = (scene.notes(), scene.notes().join("player.sh"));
    fs::write(&agent, include_str!("player.sh"))?;
    fs::write(notes.join("size"), format!("{size}\n"))?;
    let settings = format!(
        "agent = \"script\"\nagents.script.command = [\"sh\", {agent:?}]\nsandbox.writable = [{notes:?}]\n\
         checks.test.run = \"sh tests/suite.sh 0\"\n{settings}\n"
    );
    scene.write("autoland.toml", &settings);
    scene.write("tests/suite.sh", include_str!("suite.sh"));
    scene.write("tests/test_old.sh", "# src/old\n");
    scene.write("src/old", "right\n");
    scene.commit("Start");
    Ok(scene)
}

/// The same, with `files`, and with its remote on a fake GitHub.
fn on_github(autoland: &Path, files: &[(&str, String)]) -> Result<(Scene, FakeGitHub)> {
    let github = FakeGitHub::start();
    let api = github.api_url();
    let settings = format!(
        "forge = {{ kind = \"github\", api = \"{api}\" }}\nwatch = {{ poll = \"10ms\", quiet = \"1ms\" }}"
    );
    let mut scene = stage(autoland, 0, &settings)?;
    github.env().into_iter().for_each(|(name, value)| scene.set_var(name, value));
    files.iter().for_each(|(path, text)| scene.write(path, text));
    scene.commit("List the work");
    scene.git(&["remote", "add", "origin", &github.repository().to_string_lossy()]);
    scene.git(&["push", "--quiet", "origin", "main"]);
    Ok((scene, github))
}

fn backlog(rows: usize) -> [(&'static str, String); 1] {
    let rows: String = (1..=rows).map(|n| format!("| R-{n} | Add R-{n} | ready |\n")).collect();
    [("BACKLOG.md", format!("| ID | Title | Status |\n|---|---|---|\n{rows}"))]
}

fn story(scenarios: usize) -> [(&'static str, String); 2] {
    let scenario = |n| {
        format!(
            "\n  Scenario: Case {n}\n    Given {n} lines\n    When they are counted\n    Then there are {n}\n"
        )
    };
    let feature = format!(
        "# Rule: R-01\nFeature: Lines\n{}",
        String::from_iter((1..=scenarios).map(scenario))
    );
    let context = "# Cart\n\n## Goal\nCount\n\n## Business rules\n- R-01: Lines are counted.\n";
    [("specs/cart/context.md", context.into()), ("specs/cart/lines.feature", feature)]
}

/// Runs `args` to their end, and prints the row of `what`.
fn time(what: &str, scene: &Scene, github: Option<&FakeGitHub>, args: &[&str]) -> Result<()> {
    let calls = || scene.note("calls").lines().count();
    let earlier = calls();
    let reading = measure(&mut scene.autoland(args), 0)?;
    let (seconds, calls) = (reading.seconds, calls() - earlier);
    let requests = github.map(|it| it.exchanges().len().to_string()).unwrap_or_default();
    let each = seconds * 1000.0 / calls as f64;
    println!(
        "| {what} | {seconds:.1} s | {calls} | {each:.0} ms | {:.0} MB | {requests} |",
        reading.megabytes
    );
    Ok(())
}

impl Bench {
    pub(super) fn workflows(&self) -> Result<()> {
        let autoland = &self.autoland;
        println!("| Run | Time | Agent calls | Time a call | Memory | Requests to the forge |");
        println!("|---|---|---|---|---|---|");
        for size in SIZES {
            time(
                &format!("`project`, {size} milestones"),
                &stage(autoland, size, "")?,
                None,
                &["project", "a thing"],
            )?;
        }
        for size in SIZES {
            let args = ["evolve", "a thing", "--cycles", &size.to_string()];
            time(&format!("`evolve`, {size} cycles"), &stage(autoland, size, "")?, None, &args)?;
        }
        for size in SIZES {
            let args = ["change", "a thing", "--feature", "big"];
            time(&format!("`change`, {size} items"), &stage(autoland, size, DEPLOY)?, None, &args)?;
        }
        for size in SIZES {
            let (scene, github) = on_github(autoland, &backlog(size))?;
            let args = ["backlog", "--live", "--merge", "--units", "0"];
            time(&format!("`backlog`, {size} rows"), &scene, Some(&github), &args)?;
        }
        for size in SIZES {
            let (scene, github) = on_github(autoland, &story(size))?;
            measure(&mut scene.autoland(&["story", "cart"]), 3)?;
            measure(&mut scene.autoland(&["answer", "approval", "ok"]), 0)?;
            time(&format!("`story`, {size} scenarios"), &scene, Some(&github), &["story", "cart"])?;
        }
        println!();
        for rows in [100, 1000] {
            let (scene, github) = on_github(autoland, &backlog(rows))?;
            (0..rows).for_each(|n| _ = github.add_issue("owner", &format!("Issue {n}"), ""));
            let seconds = median(3, 0, || scene.autoland(&["backlog"]))?;
            let requests = github.exchanges().len() / 3;
            println!(
                "The dry run of {rows} rows and as many issues: {seconds:.2} s, and {requests} requests."
            );
        }
        Ok(())
    }

    pub(super) fn qa(&self) -> Result<()> {
        println!("| Flows of 11 steps | Exploring and verifying | A replay | A replayed step |");
        println!("|---|---|---|---|");
        for flows in SIZES {
            let app = "app = { kind = \"web\", start = \"node server.js\" }";
            let scene = stage(&self.autoland, flows, app)?;
            scene.add_tools(&["node", "expr", "find", "chromium"]);
            scene.write("server.js", SERVER);
            scene.features(&[
                json!({ "id": "notes", "description": "Count notes", "passes": true }),
            ]);
            for (name, explores) in [("explore", true), ("replay", false)] {
                let workflow = format!(
                    "inputs.items.type = 'items'\nstage = [{{ name = 'qa', do = 'qa', explore = {explores} }}]"
                );
                scene.write(&format!(".autoland/workflows/{name}.toml"), &workflow);
            }
            scene.commit("Serve");
            let explored = measure(&mut scene.autoland(&["explore"]), 0)?.seconds;
            ensure!(scene.note("calls") == "qa\n", "the tester was sent back");
            let replayed = measure(&mut scene.autoland(&["replay"]), 0)?.seconds;
            let each = replayed * 1000.0 / (flows * 11) as f64;
            println!("| {flows} | {explored:.1} s | {replayed:.1} s | {each:.0} ms |");
        }
        Ok(())
    }
}
