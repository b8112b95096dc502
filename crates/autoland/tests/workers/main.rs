//! autoland with workers, on a real Temporal. `cargo xtask interop workers` runs these tests.

mod access;
mod carrying;
mod faults;
mod routing;

use std::collections::BTreeSet;

use autoland_testkit::cluster::Cluster;
use autoland_testkit::{Scene, item};
use serde_json::Value;

const AUTOLAND: &str = env!("CARGO_BIN_EXE_autoland");
const BUILD: [&str; 3] = ["build", "--from", "features.json"];
/// For the tests that lose a worker.
const IMPATIENT: &str = "patience = '5s'";

/// A shell project whose feature list has these items, with no dependencies.
fn scene(ids: &[&str]) -> Scene {
    Scene::shell(AUTOLAND, &ids.iter().map(|id| item(id, &[])).collect::<Vec<_>>())
}

/// The same, with an agent that holds conversations.
fn talking(ids: &[&str]) -> Scene {
    let scene = scene(ids);
    scene.give_conversations(&scene.home().with_file_name("agent.sh"));
    scene
}

fn program(variable: &str) -> std::ffi::OsString {
    std::env::var_os(variable).expect("`cargo xtask interop workers` sets this")
}

/// Starts the servers, and has `scene` use them with `more` under `[workers]`.
fn cluster(scene: &Scene, more: &str) -> Cluster {
    let cluster = Cluster::start(scene, program("TEMPORAL"));
    cluster.enlist(scene, more);
    cluster
}

fn events(scene: &Scene, kind: &str) -> Vec<Value> {
    let mut events = scene.run(&["log", "--json"]).events();
    events.retain(|event| event["event"] == kind);
    events
}

/// The different lines of a note.
fn distinct(scene: &Scene, note: &str) -> Vec<String> {
    Vec::from_iter(BTreeSet::from_iter(scene.note(note).lines().map(str::to_owned)))
}

/// Every item has landed once, with no try spent, and the remote is empty again.
#[track_caller]
fn assert_clean_landing(scene: &Scene, cluster: &Cluster, ids: &[&str]) {
    let mut landed = scene.landed_on("main");
    landed.sort();
    assert_eq!(landed, ids);
    assert_eq!(events(scene, "failed"), [] as [Value; 0]);
    assert_eq!((scene.note("faults"), cluster.refs(scene)), Default::default());
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
}

#[track_caller]
fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
