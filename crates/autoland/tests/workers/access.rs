//! Certificates and keys, and what is refused before a run begins.

use std::path::PathBuf;
use std::process::Command;

use autoland_testkit::cluster::{Server, free_port};
use autoland_testkit::{Running, wait_until};

use crate::*;

const KEY: &str = "key-0123456789abcdef0123";

/// Puts the gateway in front of Temporal, and gives the folder of its certificates.
fn guard(scene: &Scene, cluster: &mut Cluster) -> (Server, PathBuf) {
    let folder = scene.home().with_file_name("certificates");
    std::fs::create_dir(&folder).unwrap();
    let make = "new() { name=$1; shift; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
            -days 2 -subj /CN=$name -keyout $name.key -out $name.pem \"$@\"; }
        new ca && new stranger -addext basicConstraints=CA:FALSE && for name in server client; do
            new $name -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1
        done";
    assert!(
        Command::new("sh")
            .current_dir(&folder)
            .args(["-c", make])
            .output()
            .unwrap()
            .status
            .success()
    );
    let behind = std::mem::replace(&mut cluster.port, free_port());
    let mut node = Command::new("node");
    node.current_dir(&folder)
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/workers/gateway.mjs"));
    node.args([&cluster.port.to_string(), &behind.to_string(), KEY]);
    (Server::start(&mut node, cluster.port), folder)
}

fn change(scene: &Scene, old: &str, new: &str) {
    scene.write("autoland.toml", &scene.read("autoland.toml").replace(old, new));
}

#[test]
fn a_client_certificate_opens_the_server_and_no_step_can_read_its_key() {
    let scene = scene(&["a"]);
    let mut cluster = Cluster::start(&scene, program("TEMPORAL"));
    let (_gateway, folder) = guard(&scene, &mut cluster);
    let [ca, cert, key] = ["ca.pem", "client.pem", "client.key"].map(|file| folder.join(file));
    cluster.enlist(&scene, &format!("ca = {ca:?}\ncert = {cert:?}\nkey = {key:?}"));
    scene.agent(&format!("*) cat {cert:?} && ! cat {key:?} && honest ;;"));
    let _worker = scene.worker("one", &[]);

    change(&scene, "client.", "stranger.");
    scene.build().exits(2).says("cannot use Temporal at 127.0.0.1");
    change(&scene, "stranger.", "client.");
    change(&scene, "ca.pem", "stranger.pem");
    scene.build().exits(2).says("invalid peer certificate");
    change(&scene, "stranger.pem", "ca.pem");
    scene.build().exits(0);
    assert_clean_landing(&scene, &cluster, &["a"]);
}

#[test]
fn an_api_key_opens_the_server_and_no_step_gets_it() {
    let mut scene = scene(&["a"]);
    let mut cluster = Cluster::start(&scene, program("TEMPORAL"));
    let (_gateway, folder) = guard(&scene, &mut cluster);
    cluster.enlist(&scene, &format!("ca = {:?}\napi_key = 'ENTRY'", folder.join("ca.pem")));
    scene.agent(r#"*) [ -z "${ENTRY:-}" ] && honest ;;"#);
    scene.build().exits(2).says("ENTRY is not set");
    scene.set_var("ENTRY", "wrong");
    scene.build().exits(2).says("who are you");

    scene.set_var("ENTRY", KEY);
    let _worker = scene.worker("one", &[]);
    scene.build().exits(0);
    assert_clean_landing(&scene, &cluster, &["a"]);
    assert!(!scene.run(&["log", "--json"]).stdout.contains(KEY));
}

#[test]
fn what_cannot_work_is_refused_at_the_start() {
    let scene = scene(&["a"]);
    scene.run(&["worker"]).exits(2).says("[workers] in autoland.toml");
    let mut cluster = cluster(&scene, "namespace = 'default'");
    let _worker = scene.worker("one", &[]);
    let twin = scene.worker_command(AUTOLAND.as_ref(), "one", &[]);
    Running::start(twin, &scene.home()).wait().exits(2).says("is the worker one already");

    wait_until("the roll", || {
        cluster
            .ask(&["task-queue", "describe", "--task-queue", "autoland.roll"])
            .is_some_and(|it| it.contains("takes_agents"))
    });
    scene
        .run(&["worker", "--name", "one"])
        .exits(2)
        .says("a worker in another clone is called one");

    for (right, wrong, complaint) in [
        ("'default'", "'other'", "other is not found"),
        ("code.git", "none.git", "cannot carry code through"),
    ] {
        change(&scene, right, wrong);
        scene.build().exits(2).says(complaint);
        scene.run(&["worker"]).exits(2).says(complaint);
        change(&scene, wrong, right);
    }
    cluster.temporal = None;
    scene.build().exits(2).says("cannot use Temporal");
    change(&scene, "[workers]", "[workers]\nenabled = false");
    scene.build().exits(0);
}
