//! Real projects, with their dependencies, builds and tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use autoland_testkit::{Scene, item};
use serde_json::Value;

use super::Bench;
use super::meter::measure;
use crate::{install, tools};

const ITEMS: [&str; 6] = ["one", "two", "three", "four", "five", "six"];
const NPM_PROJECT: &str = "fast-json-stringify@6.1.1";

/// Each agent runs its own test in red and in green, as a real one would, and thinks for no time.
const CARGO_AGENT: &str = r##"
    red*) echo "#[test] fn works() { assert!(autoland_model::$ITEM::works()); }" >crates/model/tests/$ITEM.rs
        cargo test -p autoland-model --test $ITEM || : ;;
    green*) echo 'pub fn works() -> bool { true }' >crates/model/src/$ITEM.rs
        cargo test -p autoland-model --test $ITEM ;;"##;
const NPM_AGENT: &str = r#"
    red*) echo "require('node:test')('works', (t) => t.assert.ok(require('../lib/$ITEM')))" >test/$ITEM.test.js
        node --test test/$ITEM.test.js || : ;;
    green*) echo "module.exports = require('..')" >lib/$ITEM.js; node --test test/$ITEM.test.js ;;"#;

impl Bench {
    pub(super) fn projects(&self) -> Result<()> {
        println!(
            "| Project | To the first call | An item: median | worst | In all | A workspace |"
        );
        println!("|---|---|---|---|---|---|");
        let cargo = self.cargo_project()?;
        build("Cargo: autoland's `model`", &cargo, "cargo test -p autoland-model", CARGO_AGENT)?;
        build(&format!("npm: {NPM_PROJECT}"), &self.npm_project()?, "node --test", NPM_AGENT)
    }

    fn cargo_project(&self) -> Result<Scene> {
        let mut scene = Scene::bare(&self.autoland);
        scene.add_rust();
        scene.set_var("CARGO_HOME", env!("CARGO_HOME"));
        scene.set_var("CARGO_NET_OFFLINE", "true");
        let mut clone = Command::new("git");
        clone.args(["clone", "--quiet"]).arg(tools::root()).arg(scene.project());
        tools::run(&mut clone)?;
        let mut library = scene.read("crates/model/src/lib.rs");
        for id in ITEMS {
            library += &format!("pub mod {id};\n");
            scene.write(&format!("crates/model/src/{id}.rs"), "");
        }
        scene.write("crates/model/src/lib.rs", &library);
        Ok(scene)
    }

    fn npm_project(&self) -> Result<Scene> {
        let cache = tools::folder_for("npm-cache")?;
        // With their addresses in the lock file, npm finds the packages in its cache.
        install::once("npm-project", NPM_PROJECT, |folder| {
            let script = "rm -rf package && tar xzf $(npm pack -s $0) && cd package && npm install -s --omit-lockfile-registry-resolved=false && rm -r node_modules";
            let mut fetch = Command::new("sh");
            fetch.current_dir(folder).env("npm_config_cache", &cache);
            tools::run(fetch.args(["-c", script, NPM_PROJECT]))
        })?;
        let mut scene = Scene::bare(&self.autoland);
        scene.add_tools(&["node", "npm"]);
        scene.set_var("npm_config_cache", cache);
        scene.set_var("npm_config_offline", "true");
        let package = tools::folder_for("npm-project")?.join("package/.");
        tools::run(Command::new("cp").arg("-R").arg(package).arg(scene.project()))?;
        scene.write(".gitignore", "node_modules\n");
        Ok(scene)
    }
}

fn build(name: &str, scene: &Scene, check: &str, agent: &str) -> Result<()> {
    let tables = format!("[build]\nreviewers = []\ntries = 1\n[checks.test]\nrun = {check:?}\n");
    scene.write("autoland.toml", &scene.settings("jobs = 2", &tables));
    scene.features(&ITEMS.map(|id| item(id, &[])));
    scene.agent(agent);
    scene.commit("Add the items");
    let total = measure(&mut scene.autoland(&["build", "--from", "features.json"]), 0)?.seconds;

    let events = scene.run(&["log", "--json"]).events();
    let start = events[0]["at"].as_f64().context("an event has a time")? / 1000.0;
    let prompted = |id| fs::metadata(scene.notes().join(format!("prompt.red.{id}.1")))?.modified();
    let prompted = ITEMS.iter().map(prompted).collect::<Result<Vec<_>, _>>()?;
    let first = prompted.iter().min().expect("there are items");
    let first = first.duration_since(std::time::UNIX_EPOCH)?.as_secs_f64() - start;

    let report = scene.run(&["report", "--json"]).json();
    let at_work = |item: &Value| -> f64 {
        let seconds = &item["evidence"]["seconds"];
        ["agents", "checks"].iter().filter_map(|key| seconds[key].as_f64()).sum()
    };
    let mut times: Vec<f64> =
        report["items"].as_array().into_iter().flatten().map(at_work).collect();
    times.sort_by(f64::total_cmp);
    let (median, worst) = (times[times.len() / 2], times[times.len() - 1]);
    let disk = largest_workspace(&scene.home().join(".local/state/autoland"))? / 1000;
    println!("| {name} | {first:.1} s | {median:.1} s | {worst:.1} s | {total:.0} s | {disk} MB |");
    Ok(())
}

/// In kilobytes.
fn largest_workspace(state: &Path) -> Result<u64> {
    let repository: PathBuf = fs::read_dir(state)?.next().context("there is no workspace")??.path();
    let mut sizes = Command::new("sh");
    let sizes = sizes.current_dir(repository).args(["-c", "du -sk */*/"]).output()?.stdout;
    let size = |line: &str| line.split_whitespace().next()?.parse().ok();
    String::from_utf8(sizes)?.lines().filter_map(size).max().context("`du` gave no size")
}
