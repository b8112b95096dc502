//! autoland through its real binary, with real git, SQLite and sandbox, and a scripted agent.

mod cheats;
mod commands;
mod crashes;
mod delivery;
mod errors;
mod goals;
mod graph;
mod honest;
mod overlap;
mod pipeline;
mod processes;
mod queue;
mod repositories;
mod resume;
mod sandbox;
mod scale;
mod services;
mod verify;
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
