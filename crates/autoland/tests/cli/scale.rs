//! What keeps a long run quick and cheap, and the report that says where it went.

use std::fs;

use autoland_testkit::{Scene, item};
use serde_json::json;

use crate::{AUTOLAND, assert_holds, scene};

/// A Cargo project with a dependency whose build script counts its runs, and writes the file `made`.
fn with_a_dependency(made: &str, library: &str) -> Scene {
    let scene = Scene::bare(AUTOLAND);
    scene.add_rust();
    let package = |name: &str| format!("[package]\nname = {name:?}\nedition = \"2021\"\n");
    let (dependency, builds) = (scene.home().join("dep"), scene.notes().join("builds"));
    fs::create_dir_all(dependency.join("src")).unwrap();
    fs::write(dependency.join("Cargo.toml"), package("dep")).unwrap();
    fs::write(dependency.join("src/lib.rs"), library).unwrap();
    let script = format!(
        r#"fn main() {{
            std::fs::write({builds:?}, std::fs::read_to_string({builds:?}).unwrap_or_default() + "x").unwrap();
            std::fs::write(std::env::var("OUT_DIR").unwrap() + "/{made}", "7").unwrap();
        }}"#
    );
    fs::write(dependency.join("build.rs"), script).unwrap();

    let needs = format!("[lib]\ndoctest = false\n[dependencies]\ndep.path = {dependency:?}\n");
    scene.write("Cargo.toml", &(package("calc") + &needs));
    scene.write("src/lib.rs", "pub const DONE: bool = false;\n");
    scene.write("tests/old.rs", "#[test] fn old() { assert_eq!(dep::seven(), 7); }\n");
    scene.write(".gitignore", "Cargo.lock\ntarget\n");
    scene.write("autoland.toml", &scene.settings("", "[build]\ntries = 1"));
    scene.features(&[item("a", &[])]);
    scene.commit("Start");
    scene.agent(
        r#"red*) echo '#[test] fn a() { assert!(calc::DONE); }' >tests/a.rs; ! cargo test --test a ;;
           green*) echo 'pub const DONE: bool = true;' >src/lib.rs; cargo test ;;"#,
    );
    scene
}

#[test]
fn a_new_workspace_starts_with_its_dependencies_built() {
    let library = r#"pub fn seven() -> u8 { include!(concat!(env!("OUT_DIR"), "/seven.rs")) }"#;
    let scene = with_a_dependency("seven.rs", library);
    scene.build().exits(0);
    assert_eq!(scene.note("builds"), "x");
}

#[test]
fn a_dependency_that_keeps_the_path_of_its_data_is_built_in_each_workspace() {
    let library = r#"pub fn seven() -> u8 {
        std::fs::read_to_string(concat!(env!("OUT_DIR"), "/seven")).unwrap().parse().unwrap()
    }"#;
    let scene = with_a_dependency("seven", library);
    scene.build().exits(0);
    assert_eq!(scene.note("builds"), "xx");
}

#[test]
fn a_prompt_is_no_longer_for_a_later_item() {
    let ids: Vec<String> = (10..24).map(|number| format!("i{number}")).collect();
    let chain = ids.iter().enumerate().map(|(at, id)| {
        item(id, &ids[at.saturating_sub(1)..at].iter().map(String::as_str).collect::<Vec<_>>())
    });
    let scene = Scene::shell(AUTOLAND, &chain.collect::<Vec<_>>());
    scene.build().exits(0);
    for step in ["red", "green", "review"] {
        let [early, late] = ["i14", "i23"].map(|id| scene.prompt(step, id, 1).len());
        assert!(late <= early, "the {step} prompt grew from {early} to {late} bytes");
    }
}

#[test]
fn the_report_names_the_critical_path_and_what_each_step_cost() {
    let scene = Scene::shell(AUTOLAND, &[item("a", &[]), item("b", &["a"]), item("c", &["b"])]);
    scene.agent(r#"review*) answer '{"verdict": "pass", "cost_usd": 0.5}' ;;"#);
    scene.build().exits(0);

    let report = scene.run(&["report"]);
    report.says("The critical path is 3 items: a, b, c.").says("`--jobs` would not have helped");
    let text = report.to_string();
    assert_holds(text.lines().find(|line| line.contains("Agents: review | 3")).unwrap(), "$1.50");
    assert_holds(text.lines().find(|line| line.contains("Agents: red | 3")).unwrap(), "unknown");
    let time = &scene.run(&["report", "--json"]).json()["time"];
    assert_eq!(time["critical_path"], json!(["a", "b", "c"]));
    assert_eq!(time["would_help"], json!(null));
}

#[test]
fn the_report_says_when_more_jobs_would_have_helped() {
    let scene = scene(&["a", "b", "c", "d", "e", "f"]);
    scene.agent("green*) sleep 0.3; honest ;;");
    scene.run(&["build", "--from", "features.json", "--jobs", "1"]).exits(0);
    scene.run(&["report"]).says("More jobs would have helped: `--jobs ");
}

#[test]
fn items_that_had_to_take_turns_are_a_critical_path_that_no_jobs_shorten() {
    let sharing = |id| json!({ "id": id, "title": id, "files": ["src/old"], "depends_on": [] });
    let scene = Scene::shell(AUTOLAND, &["a", "b", "c", "d"].map(sharing));
    scene.agent("green*) sleep 0.4; honest ;;");
    scene.build().exits(0);
    scene.run(&["report"]).says("path is 4 items: a, b, c, d.").says("would not have helped: the");
}
