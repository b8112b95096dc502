//! autoland through its real binary, with real git, SQLite and sandbox, and a scripted agent.

mod backlog;
mod change;
mod cheats;
mod commands;
mod crashes;
mod dashboard;
mod delivery;
mod deploys;
mod errors;
mod evolve;
mod goals;
mod graph;
mod help;
mod hidden;
mod honest;
mod hooks;
mod hub;
mod ideas;
mod manual;
mod notifications;
mod overlap;
mod pipeline;
mod processes;
mod production;
mod project;
mod pull_requests;
mod qa;
mod qa_web;
mod queue;
mod repositories;
mod resume;
mod sandbox;
mod scale;
mod schemas;
mod services;
mod steering;
mod story;
mod verify;
mod watching;
mod work_files;
mod workflows;

use autoland_testkit::{Scene, item};

const AUTOLAND: &str = env!("CARGO_BIN_EXE_autoland");

/// A shell project whose feature list has these items, with no dependencies.
fn scene(ids: &[&str]) -> Scene {
    Scene::shell(AUTOLAND, &ids.iter().map(|id| item(id, &[])).collect::<Vec<_>>())
}

#[track_caller]
fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// A scene with the project and the scripted agent of a demo, after the `case` branches `first`.
fn demo_scene(script: &str, first: &str) -> Scene {
    let scene = Scene::bare(AUTOLAND);
    scene.write("tests/run.sh", include_str!("../../demo/run.sh"));
    scene.write("autoland.toml", &scene.settings("", "[checks.test]\nrun = \"sh tests/run.sh\"\n"));
    scene.commit("Start");
    play(&scene, script, first);
    scene
}

/// Has the scene's agent act as in a demo, without its pauses, unless a branch of `first` exits.
fn play(scene: &Scene, script: &str, first: &str) {
    let (actor, script) =
        (include_str!("../../demo/actor.sh"), script.replace("PAUSE=0.3", "PAUSE=0"));
    std::fs::write(scene.notes().join("demo.sh"), [actor, &script].concat()).unwrap();
    let demo = r#"sh "$NOTES/demo.sh" <"$NOTES/prompt.$AUTOLAND_STEP.$ITEM.$CALL""#;
    scene.agent(&format!(r#"*) demo() {{ {demo}; }}; case "$AUTOLAND_STEP $ITEM $CALL ${{AUTOLAND_REVIEWER:-}}" in {first} *) demo ;; esac ;;"#));
}

/// How often the scene's agent has been called for `step`.
fn calls_of(scene: &Scene, step: &str) -> usize {
    scene.calls().iter().filter(|call| call.split(' ').next() == Some(step)).count()
}

fn json_in(scene: &Scene, path: &str) -> serde_json::Value {
    serde_json::from_str(&scene.read(path)).unwrap()
}
