//! Steering a run from another process, and runs that have left their terminal.

use autoland_testkit::{Scene, item, wait_until};

use crate::{assert_holds, calls_of};

const BUILD: [&str; 3] = ["build", "--from", "features.json"];
const HOLD_A: &str = r#""red a 1") signal working; await go; honest ;;"#;
const NEVER_GREEN: &str = r#""green a "[123]) echo "$CALL" >src/wrong; status done ;;"#;

fn with(flags: &[&'static str]) -> Vec<&'static str> {
    [&BUILD, flags].concat()
}

#[test]
fn a_pause_lets_steps_finish_and_can_be_taken_back_meanwhile() {
    let scene = crate::scene(&["a", "b"]);
    scene.agent(&format!(r#"{HOLD_A} "red b 1") signal second; await on; honest ;;"#));
    let run = scene.start(&with(&["--jobs", "1"]));
    scene.wait_for("working");
    scene.run(&["pause"]).exits(0);
    scene.run(&["resume"]).exits(0).says("It goes on");
    scene.signal("go");
    scene.wait_for("second");
    scene.run(&["pause"]).exits(0);
    scene.signal("on");
    run.wait().exits(4).says("paused");
    assert_eq!(
        (scene.landed_on("main"), calls_of(&scene, "green"), &scene.status()["state"]),
        (vec!["a".into()], 1, &"paused".into())
    );
    scene.run(&["pause"]).exits(0).says("not running");
    scene.run(&["resume"]).exits(0);
    assert_eq!(scene.calls().len(), 6);
}

#[test]
fn a_skip_ends_the_step_holds_dependents_and_lasts_until_a_retry() {
    let scene = Scene::shell(
        crate::AUTOLAND,
        &[item("a", &[]), item("b", &["a"]), item("c", &[]), item("d", &[])],
    );
    scene.agent(HOLD_A);
    let run = scene.start(&with(&["--jobs", "1"]));
    scene.wait_for("working");
    scene.run(&["skip", "z"]).exits(2).says("there is no item `z`");
    scene.run(&["skip", "d"]).exits(0);
    scene.run(&["skip", "a"]).exits(0);
    run.wait().exits(1).says("you skipped it");
    scene.build().exits(1);
    assert_eq!(scene.states(), ["a skipped", "b waiting", "c landed", "d skipped"]);
    scene.run(&["skip", "c"]).exits(2).says("has landed");
    scene.run(&["retry"]).exits(2).says("no item is parked");
    scene.run(&["retry", "a", "d"]).exits(0);
    assert_eq!(scene.landed_on("main").len(), 4);
}

#[test]
fn an_added_item_is_built_and_outlasts_an_edit_of_the_work_file() {
    let scene = crate::scene(&["a"]);
    scene.agent(HOLD_A);
    let run = scene.start(&BUILD);
    scene.wait_for("working");
    scene.run(&["add", "More", "--after", "z"]).exits(2).says("there is no item `z`");
    scene
        .run(&["add", "More\nIn detail.", "--after", "a", "--criterion", "It is there"])
        .exits(0)
        .says("Added `more`");
    scene.run(&["stop"]).exits(0);
    run.wait().exits(4);
    scene.features(&[item("a", &[]), item("b", &["a"])]);
    scene.commit("Add b");
    scene.signal("go");
    scene.build().exits(0);
    assert_holds(&scene.prompt("red", "more", 1), "In detail.\n\nCriteria:\n1. It is there");
    scene.run(&["add", "More"]).exits(0);
    assert_eq!(scene.states(), ["a landed", "more landed", "b landed", "more-2 landed"]);
}

#[test]
fn jobs_and_budgets_change_at_once_and_stay() {
    let scene = crate::scene(&["a", "b"]);
    scene.agent(&format!(r#"{HOLD_A} "red b 1") signal beside; honest ;;"#));
    let run = scene.start(&with(&["--jobs", "1"]));
    scene.wait_for("working");
    scene.run(&["tune"]).exits(2);
    scene.run(&["tune", "--jobs", "2"]).exits(0);
    scene.wait_for("beside");
    scene.run(&["tune", "--max-time", "1ms"]).exits(0);
    run.wait().exits(4).says("the time is up");
    scene.signal("go");
    scene.run(&["tune", "--max-time", "2ms"]).exits(0);
    scene.run(&["resume"]).exits(4).says("2ms in all");
    scene.run(&["tune", "--max-time", "3ms"]).exits(0);
    scene.run(&["resume", "--max-time", "1h"]).exits(0).says("2 agents");
}

#[test]
fn a_persons_fix_meets_the_same_proof_as_an_agents() {
    let scene = crate::scene(&["a", "b"]);
    scene.agent(NEVER_GREEN);
    scene.build().exits(1).says("autoland take a");
    scene.run(&["take", "b"]).exits(2).says("not parked");
    scene.run(&["hand-back", "a"]).exits(2).says("in no checkout");
    scene.run(&["take", "a", "--dir", "src"]).exits(2).says("is not empty");
    scene.run(&["take", "a"]).exits(0);
    scene.run(&["retry"]).exits(2).says("you have the work of `a`");
    scene.run(&["status"]).says("autoland hand-back a");
    std::fs::remove_dir_all(scene.project().join("../project-a")).unwrap();
    scene.run(&["take", "a"]).exits(0).says("$SCENE/project-a");
    scene.write("../project-a/src/a", "by hand\n");
    scene.write("../project-a/.env", "KEY=1\n");
    std::fs::remove_file(scene.project().join("../project-a/src/wrong")).unwrap();
    scene.write("../project-a/autoland.toml", "");
    scene.run(&["hand-back", "a"]).exits(1).says("changed autoland's own files: autoland.toml");

    scene.git(&["-C", "../project-a", "checkout", "autoland.toml"]);
    scene.write("../project-a/tests/old.sh", "true\n");
    scene
        .run(&["hand-back", "a"])
        .exits(0)
        .says("changes existing tests, or how they run: tests/old.sh");
    assert_eq!(
        (scene.read("src/a"), scene.has("src/wrong"), scene.has(".env")),
        ("by hand\n".into(), false, false)
    );
    assert_eq!((calls_of(&scene, "green"), calls_of(&scene, "red")), (4, 2));
    scene.run(&["verify"]).exits(0);
}

#[test]
fn a_fix_whose_test_passes_without_it_goes_back_to_the_agent() {
    let scene = crate::scene(&["a"]);
    scene.agent(NEVER_GREEN);
    scene.build().exits(1);
    scene.run(&["take", "a"]).exits(0);
    scene.write("../project-a/tests/a.sh", "true\n");
    scene.run(&["hand-back", "a"]).exits(0);
    assert_eq!((calls_of(&scene, "red"), scene.read("tests/a.sh").contains("src/a")), (2, true));
}

#[test]
fn on_a_forge_a_skip_is_told_and_a_persons_fix_gets_its_pull_request() {
    let hub = crate::hub::Hub::new(&["a", "b"], "");
    let scene = &hub.scene;
    scene.agent(&format!(r#"{NEVER_GREEN} "red b 1") signal working; await never ;;"#));
    let run = scene.start(&["backlog", "--live", "--merge"]);
    scene.wait_for("working");
    scene.run(&["add", "More"]).exits(2).says("add it there");
    scene.run(&["skip", "b"]).exits(0);
    run.wait().exits(1);
    assert_holds(&hub.said_on(2), "a person chose to skip it");
    scene.run(&["take", "a"]).exits(0);
    scene.write("../project-a/src/a", "by hand\n");
    scene.run(&["hand-back", "a"]).exits(1);
    assert_eq!(
        (hub.landed_on("main"), hub.git(&["show", "main:src/a"])),
        (vec!["a".into()], "by hand".into())
    );
}

#[test]
fn a_detached_run_has_its_own_session_and_can_be_waited_for_and_attached_to() {
    let scene = crate::scene(&["a", "b"]);
    scene.agent(&format!(r#"{HOLD_A} "red b 1") await ask; status blocked "Which one?" ;;"#));
    scene.run(&["build", "--from", "none.json", "--detach"]).exits(2).says("none.json");
    scene.run(&with(&["--detach"])).exits(0).says("It runs in the background");
    scene.run(&with(&["--detach"])).exits(2).says("is already working");
    let pid = scene.status()["pid"].to_string();
    let session =
        std::process::Command::new("ps").args(["-o", "sid=", "-p", &pid]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&session.stdout).trim(), pid);

    scene.run(&["wait", "--for", "1ms"]).exits(4).says("running");
    scene.signal("ask");
    scene.run(&["wait"]).exits(3).says("Which one?");
    let mut first = scene.start(&["attach"]);
    first.until(&["Attached"]);
    first.kill();
    let mut second = scene.start(&["attach"]);
    second.until(&["Attached"]);
    scene.run(&["answer", "b", "The first."]).exits(0);
    scene.signal("go");
    second.wait().exits(0).says("Landed 2 items");
    wait_until("its end", || !autoland_testkit::is_alive(&pid));
    scene.run(&["wait"]).exits(0);
}

#[test]
fn a_step_cannot_start_a_run() {
    let scene = crate::scene(&["a"]);
    scene.agent(r#"red*) "$AUTOLAND_PROGRAM" build more --detach 2>"$NOTES/said"; honest ;;"#);
    scene.build().exits(0);
    assert_holds(&scene.note("said"), "from inside one of its own steps");
}

#[test]
fn commands_mean_the_run_that_is_running_and_advice_names_any_other() {
    let scene = crate::scene(&["a"]);
    scene.write("other.json", &scene.read("features.json").replace("\"a\"", "\"b\""));
    scene.commit("Plan more");
    scene.agent(&format!(r#"{HOLD_A} "red b 1") status blocked "Which?" ;;"#));
    let run = scene.start(&BUILD);
    scene.wait_for("working");
    scene.run(&["build", "--from", "other.json"]).exits(3).says("abort --run other-");
    scene.run(&["answer", "1", "abort"]).exits(2);
    scene.run(&["tune", "--jobs", "2"]).exits(0).says("of features-");
    scene.run(&["stop"]).exits(0).says("resume --run features-");
    run.wait().exits(4);
}

#[test]
fn secrets_that_a_person_types_are_masked() {
    const KEY: &str = "sk_live_9f8e7d6c5b4a39281706";
    let scene = crate::scene(&["a"]);
    scene.write(".env", &format!("API_KEY={KEY}\n"));
    scene.agent(&format!(r#""red a 1") status blocked "Key?" ;; {NEVER_GREEN}"#));
    scene.build().exits(3);
    scene.run(&["answer", "1", "It is", KEY]).exits(0);
    scene.build().exits(1);
    scene.run(&["retry", "--hint", KEY]).exits(0);
    scene.run(&["add", "Use", KEY, "--criterion", KEY]).exits(0);
    let told = [
        scene.run(&["log", "--json"]).stdout,
        scene.git(&["log"]),
        scene.run(&["build", "Use", KEY, "--dry-run"]).stdout,
    ];
    assert!(told.iter().all(|text| !text.contains("9f8e7d6c")));
}
