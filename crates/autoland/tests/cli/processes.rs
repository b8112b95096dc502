//! No process outlives its step or its engine, and none can stall or swamp them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use autoland_testkit::{Running, Scene, is_alive};

use crate::{assert_holds, scene};

const BUILD: [&str; 3] = ["build", "--from", "features.json"];
const STRAYS: [&str; 4] = ["holds-pipes", "ignores-term", "orphan", "own-group"];

/// Starts each kind of process that tries to stay, and notes its id. They end by themselves in the
/// end, so that a failed test leaves none for long.
const START_STRAYS: &str = r#"
stray() { echo "$1 echo \$\$ >'$NOTES/new'; mv '$NOTES/new' '$NOTES/$2'; exec sleep 900"; }
started() { until [ -e "$NOTES/$1" ]; do sleep 0.02; done; }
sh -c "$(stray '' holds-pipes)" &
started holds-pipes
sh -c "$(stray 'trap "" TERM;' ignores-term)" >/dev/null 2>&1 &
started ignores-term
(env -i PATH="$PATH" sh -c "$(stray '' orphan)" >/dev/null 2>&1 &)
started orphan
(leave-group sh -c "$(stray 'trap "" TERM;' own-group)" >/dev/null 2>&1 &)
started own-group
"#;

fn add_script(scene: &Scene, name: &str, text: &str) {
    let path = scene.bin().join(name);
    // Written by a child, since a file that a forked test still has open cannot be run.
    let written = Command::new("sh")
        .args(["-c", r##"printf '#!/bin/sh\n%s\n' "$1" >"$0""##])
        .arg(&path)
        .arg(text)
        .status();
    assert!(written.unwrap().success());
    fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

fn scene_with_strays() -> Scene {
    let scene = scene(&["a"]);
    fs::write(scene.notes().join("strays.sh"), START_STRAYS).unwrap();
    if cfg!(target_os = "linux") {
        scene.add_tools(&["setsid"]);
        add_script(&scene, "leave-group", r#"exec setsid "$@""#);
    } else {
        scene.add_tools(&["perl"]);
        add_script(&scene, "leave-group", r#"exec perl -MPOSIX -e 'setsid; exec @ARGV' "$@""#);
    }
    scene
}

fn living_strays(scene: &Scene) -> Vec<&'static str> {
    assert!(STRAYS.iter().all(|stray| !scene.note(stray).is_empty()), "some never started");
    STRAYS.into_iter().filter(|stray| is_alive(&scene.note(stray))).collect()
}

const HANG: &str =
    r#". "$NOTES/strays.sh"; echo $PPID >"$NOTES/supervisor"; signal hanging; exec sleep 900"#;

fn hanging_agent() -> (Scene, Running) {
    let scene = scene_with_strays();
    scene.agent(&format!(r#""green a 1") {HANG} ;;"#));
    let build = scene.start(&BUILD);
    scene.wait_for("hanging");
    (scene, build)
}

fn kill(pid: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -9 {pid}")]).status().unwrap().success());
}

/// Kills the engine and the supervisor, so that neither can clean up after the other.
fn kill_both(scene: &Scene, build: Running) {
    build.freeze();
    kill(&scene.note("supervisor"));
    scene.wait_for_exit_of(&scene.note("supervisor"));
    build.kill();
    assert_eq!(living_strays(scene), STRAYS);
}

#[test]
fn no_process_outlives_its_step() {
    let scene = scene_with_strays();
    scene
        .agent(r#"red*) . "$NOTES/strays.sh"; honest ;; green*) signal next; await go; honest ;;"#);
    let build = scene.start(&BUILD);
    scene.wait_for("next");
    assert_eq!(living_strays(&scene), [""; 0]);
    scene.signal("go");
    build.wait().exits(0);
}

#[test]
fn no_process_outlives_a_killed_engine() {
    let (scene, build) = hanging_agent();
    assert_eq!(living_strays(&scene), STRAYS);
    build.kill();
    scene.wait_for_exit_of(&scene.note("supervisor"));
    assert_eq!(living_strays(&scene), [""; 0]);
}

#[test]
fn the_engine_ends_what_a_killed_supervisor_left() {
    let (scene, build) = hanging_agent();
    kill(&scene.note("supervisor"));
    build.wait().exits(1).says("supervisor ended early");
    assert_eq!(living_strays(&scene), [""; 0]);
    scene.build().exits(0);
}

#[test]
fn the_next_session_ends_an_agent_whose_supervisor_was_killed_too() {
    let (scene, build) = hanging_agent();
    kill_both(&scene, build);
    scene.build().exits(0);
    assert_eq!(living_strays(&scene), [""; 0]);
}

#[test]
fn the_next_session_ends_a_check_whose_supervisor_was_killed_too() {
    let scene = scene_with_strays();
    let hang = HANG.replace("signal hanging", r#": >"$NOTES/hanging""#);
    let run = format!(r#"[ -e "$NOTES/hanging" ] || {{ {hang}; }}; sh tests/run.sh"#);
    scene.write("autoland.toml", &scene.settings("", &format!("[checks.test]\nrun = '{run}'")));
    scene.commit("Hang once");
    let build = scene.start(&BUILD);
    scene.wait_for("hanging");
    kill_both(&scene, build);
    scene.build().exits(0);
    assert_eq!(living_strays(&scene), [""; 0]);
}

#[test]
fn a_silent_agent_is_ended_and_spends_a_try() {
    let scene = scene(&["a"]);
    scene.configure("", "[limits]\nsilence = \"2s\"");
    scene.agent(r#""green a 1") echo $$ >"$NOTES/pid"; sleep 900 ;;"#);
    scene.build().exits(0).says("it was silent for 2s");
    assert_eq!(scene.status()["items"][0]["tries_spent"], 1);
    assert!(!is_alive(&scene.note("pid")));
}

#[test]
fn an_agent_with_work_under_way_has_until_the_step_time() {
    let scene = scene(&["busy", "forks", "endless"]);
    scene.configure("", "[limits]\nsilence = \"3s\"\nstep_time = \"7s\"");
    scene.agent(
        r#""red busy 1") yes >/dev/null; exit 1 ;;
           "red forks 1") while sleep 0.4; do :; done ;;
           "red endless 1") exec cat /dev/zero ;;"#,
    );
    let ended = scene.build();
    ended.exits(0);
    assert_eq!(ended.stdout.matches("the agent ran out of time").count(), 3, "{ended}");
    assert!(!ended.stdout.contains("silent"), "{ended}");
}

/// The memory that the process `pid` holds, in megabytes.
fn megabytes_of(pid: &str) -> u64 {
    let listed = Command::new("ps").args(["-o", "rss=", "-p", pid.trim()]).output().unwrap();
    String::from_utf8(listed.stdout).unwrap().trim().parse::<u64>().unwrap() >> 10
}

#[test]
fn a_flood_of_output_takes_little_memory_and_little_disk() {
    let floods = [
        r#"yes "$(head -c 2000 /dev/zero | tr '\0' x)" | head -c 300000000"#,
        r#"yes "$(head -c 2000 /dev/zero | tr '\0' x)" | head -c 300000000 >&2"#,
        "head -c 300000000 /dev/zero",
    ];
    for flood in floods {
        let scene = scene(&["a"]);
        scene.add_tools(&["tr"]);
        scene.agent(&format!(
            r#"green*) {flood} || exit; echo $PPID >"$NOTES/supervisor"; signal flooded; await go; honest ;;"#
        ));
        let build = scene.start(&BUILD);
        scene.wait_for("flooded");
        let memory =
            [build.pid().to_string(), scene.note("supervisor")].map(|pid| megabytes_of(&pid));
        assert!(memory.iter().all(|&megabytes| megabytes < 100), "{flood}: {memory:?}");
        scene.signal("go");
        let ended = build.wait();
        assert!(ended.exits(0).stdout.len() < 10_000);
        let disk: u64 =
            scene.files().keys().map(|file| file.symlink_metadata().unwrap().len()).sum();
        assert!(disk < 25 << 20, "{flood}: {disk} bytes");
    }
}

#[test]
fn a_suspended_engine_does_not_hold_up_a_step_that_prints() {
    let scene = scene(&["a"]);
    scene.agent(r#"green*) signal ready; await go; yes 'a line of progress' | head -n 50000; signal printed; honest ;;"#);
    let build = scene.start(&BUILD);
    scene.wait_for("ready");
    build.freeze();
    scene.signal("go");
    scene.wait_for("printed");
    build.kill();
}

const SLEEP_HELPER: &str = if cfg!(target_os = "macos") { "caffeinate" } else { "systemd-inhibit" };

#[test]
fn the_machine_is_kept_awake_during_a_step_and_no_longer() {
    let scene = scene(&["a"]);
    // Only the helper that lives while green waits gets as far as its note.
    let helper = r#"until [ -e "$NOTES/waiting" ]; do sleep 0.02; done
        [ -e "$NOTES/awake" ] || { echo "$*" >"$NOTES/asked"; echo $$ >"$NOTES/helper"; : >"$NOTES/awake"; }
        exec cat"#;
    add_script(&scene, SLEEP_HELPER, helper);
    scene.agent(
        "green*) signal waiting; await go; honest ;; review*) signal later; await end; pass ;;",
    );
    let build = scene.start(&BUILD);
    scene.wait_for("awake");
    assert_holds(
        &scene.note("asked"),
        if cfg!(target_os = "macos") { "-i" } else { "--what=idle" },
    );
    assert!(is_alive(&scene.note("helper")));
    scene.signal("go");
    scene.wait_for("later");
    assert!(!is_alive(&scene.note("helper")));
    scene.signal("end");
    build.wait().exits(0);
}

#[cfg(target_os = "linux")]
#[test]
fn the_helper_goes_with_a_killed_engine() {
    let scene = scene(&["a"]);
    // Like the real one, it runs the command that follows its three options.
    let helper = r#"until [ -e "$NOTES/waiting" ]; do sleep 0.02; done
        echo $$ >"$NOTES/helper"; : >"$NOTES/awake"; shift 3; "$@""#;
    add_script(&scene, SLEEP_HELPER, helper);
    scene.agent("red*) signal waiting; await never ;;");
    let build = scene.start(&BUILD);
    scene.wait_for("awake");
    assert!(is_alive(&scene.note("helper")));
    build.kill();
    scene.wait_for_exit_of(&scene.note("helper"));
}

#[test]
fn a_helper_that_fails_or_hangs_fails_no_step() {
    for helper in ["echo 'no system bus' >&2; exit 1", "exec sleep 900"] {
        let scene = scene(&["a"]);
        add_script(&scene, SLEEP_HELPER, helper);
        let ended = scene.build();
        assert_eq!(ended.exits(0).stderr, "");
    }
}
