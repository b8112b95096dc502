//! The journal: stopping, killing, and carrying on.

use autoland_testkit::{Running, Scene, is_alive, item};

use crate::{assert_holds, scene};

/// `a` has landed, and `b`'s green has edited a file and hangs.
fn hanging() -> (Scene, Running) {
    let scene = scene(&["a", "b"]);
    scene.agent(r#""green b 1") echo half >src/half; echo $$ >"$NOTES/pid"; signal hanging; await never ;;"#);
    let mut build = scene.start(&["build", "--from", "features.json"]);
    build.until(&["a ", "landed"]);
    scene.wait_for("hanging");
    (scene, build)
}

#[track_caller]
fn assert_carried_on(scene: &Scene) {
    assert!(!is_alive(&scene.note("pid")), "the agent outlived its step");
    assert_eq!(scene.landed_on("main"), ["a", "b"]);
    assert_eq!(scene.read("src/half"), "half\n", "no edit is lost");
    assert_eq!(scene.calls().len(), 7, "only the interrupted step runs again");
    assert_eq!(scene.status()["items"][1]["tries_spent"], 0);
    assert_holds(&scene.prompt("green", "b", 2), "was interrupted");
}

#[test]
fn the_same_command_carries_on_after_a_kill() {
    let (scene, build) = hanging();
    build.kill();
    assert_eq!(scene.status()["state"], "interrupted");
    scene.build().exits(0).says("1 of 2 landed");
    assert_carried_on(&scene);
}

#[test]
fn ctrl_c_stops_everything_and_delivers_what_has_landed() {
    let (scene, build) = hanging();
    build.interrupt();
    build.wait().exits(130).says("autoland resume");
    assert!(!is_alive(&scene.note("pid")));
    assert_eq!(scene.landed_on("main"), ["a"]);
    scene.run(&["resume"]).exits(0);
    assert_carried_on(&scene);
}

#[test]
fn stop_ends_the_engine_from_another_terminal() {
    let (scene, build) = hanging();
    scene.run(&["stop"]).exits(0).says("Stopped features-");
    build.wait().exits(4);
    assert_eq!(scene.landed_on("main"), ["a"]);
    scene.run(&["stop"]).exits(0).says("Nothing is running.");
    scene.run(&["clean"]).exits(0).says("Kept the unfinished work");
    scene.run(&["resume"]).exits(0);
    assert_carried_on(&scene);
}

#[test]
fn a_second_engine_is_refused_with_the_first_ones_process_id() {
    let (scene, build) = hanging();
    let named = format!("process {}", build.pid());
    scene.build().exits(2).says(&named);
    scene.run(&["resume"]).exits(2).says(&named);
    scene.run(&["status"]).exits(0).says(&named);
    assert_eq!(scene.status()["state"], "running");
}

#[test]
fn a_step_that_ended_while_no_engine_watched_is_not_paid_for_twice() {
    let scene = scene(&["a"]);
    scene.agent(
        r#""green a 1") honest; echo $PPID >"$NOTES/supervisor"; signal working; await go ;;"#,
    );
    let build = scene.start(&["build", "--from", "features.json"]);
    scene.wait_for("working");
    build.freeze();
    scene.signal("go");
    scene.wait_for_exit_of(&scene.note("supervisor"));
    build.kill();

    scene.build().exits(0);
    assert_eq!(scene.calls(), ["red a", "green a", "review a"]);
}

#[test]
fn after_the_end_the_same_command_calls_no_agent_until_the_file_has_new_work() {
    let scene = scene(&["a"]);
    scene.build().exits(0);
    scene.run(&["clean"]).exits(0).says("Freed");
    assert_eq!(scene.git(&["branch", "--list", "autoland/*"]), "");
    assert_eq!(std::fs::read_dir(scene.home().join(".local/state/autoland")).unwrap().count(), 0);
    scene.build().exits(0).says("finished already");
    assert_eq!((scene.calls().len(), scene.states()), (3, vec!["a landed".into()]));

    let mut done = item("a", &[]);
    done["passes"] = true.into();
    scene.features(&[done, item("b", &["a"])]);
    scene.commit("Plan more");
    scene.build().exits(0);
    assert_eq!(scene.landed_on("main"), ["a", "b"]);
}

#[test]
fn an_unfinished_run_follows_edits_to_its_work_file() {
    let scene = scene(&["reworded", "removed"]);
    scene.configure("", "[build]\ntries = 1");
    scene.agent(r#""red re"*" 1") ;;"#);
    scene.build().exits(1);

    let mut reworded = item("reworded", &[]);
    reworded["test_steps"] = serde_json::json!(["It is clearer now"]);
    scene.features(&[reworded, item("new", &["reworded"])]);
    scene.commit("Plan again");
    scene.build().exits(0);
    assert_eq!(scene.states(), ["reworded landed", "new landed"]);
    assert_holds(&scene.prompt("red", "reworded", 2), "It is clearer now");
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_budget_holds_across_restarts_and_what_was_paid_for_lands() {
    let scene = scene(&["a", "b"]);
    scene.agent(r#"review*) answer '{"verdict": "pass", "cost_usd": 1.5}' ;;"#);
    let build =
        || scene.run(&["build", "--from", "features.json", "--jobs", "1", "--max-cost", "1"]);
    build().exits(4).says("the budget is spent").says("$1.50 and 2 calls of unknown cost");
    assert_eq!(scene.landed_on("main"), ["a"]);
    build().exits(4);
    scene.run(&["resume"]).exits(4);
    assert_eq!(scene.calls().len(), 3);
    scene.run(&["resume", "--max-cost", "5"]).exits(0);
}

#[test]
fn a_time_limit_ends_a_running_step_and_holds_across_restarts() {
    let scene = scene(&["a"]);
    scene.agent("red*) await never ;;");
    let build = || scene.run(&["build", "--from", "features.json", "--max-time", "1s"]);
    build().exits(4).says("the time is up");
    let calls = scene.calls();
    build().exits(4);
    assert_eq!(scene.calls(), calls);
}

#[test]
fn an_unknown_cost_is_never_shown_as_zero() {
    let scene = scene(&["a"]);
    let ended = scene.build();
    ended.exits(0).says("3 agent calls, cost unknown");
    assert!(!ended.stdout.contains("$0"), "{ended}");
    assert_eq!(scene.status()["usage"]["cost_usd"], serde_json::Value::Null);
}

#[test]
fn a_journal_of_another_format_is_named_and_left_alone() {
    let scene = scene(&["a"]);
    scene.build().exits(0);
    let id = scene.status()["run"].as_str().unwrap().to_owned();
    let path = scene.project().join(format!(".git/autoland/{id}/journal.sqlite"));
    let mut bytes = std::fs::read(&path).unwrap();
    assert_eq!(bytes[60..64], [0, 0, 0, 1], "SQLite's header holds the format version");
    bytes[63] = 9;
    std::fs::write(&path, &bytes).unwrap();
    scene.build().exits(1).says("it has format 9, and this autoland reads format 1");
    assert_eq!(std::fs::read(&path).unwrap(), bytes);
}

#[test]
fn log_follows_a_run_to_its_end() {
    let scene = scene(&["a"]);
    scene.agent(r#""green a 1") echo "Editing src/a"; await go; honest ;;"#);
    let mut build = scene.start(&["build", "--from", "features.json"]);
    build.until(&["green", "starts"]);
    let mut log = scene.start(&["log", "a", "--follow"]);
    log.until(&["Editing src/a"]);
    scene.signal("go");
    log.wait().exits(0).says("landed").says("src/a is missing");
    build.wait().exits(0);
}

#[test]
fn a_cap_for_the_day_counts_every_run_in_the_repository() {
    let scene = scene(&["a"]);
    scene.configure("", "[limits]\ndaily_cost = 1");
    scene.agent(r#"review*) answer '{"verdict": "pass", "cost_usd": 1}' ;;"#);
    scene.build().exits(0);
    scene.run(&["build", "another goal"]).exits(4).says("the budget for today is spent");
    assert_eq!(scene.calls().len(), 3);
}

/// `a` has landed and been delivered, and `b`, which needs it, is parked.
fn half_done() -> Scene {
    let scene = Scene::shell(crate::AUTOLAND, &[item("a", &[]), item("b", &["a"])]);
    scene.configure("", "[build]\ntries = 1");
    scene.agent(r#""green b 1") echo >src/attempt ;;"#);
    scene.build().exits(1);
    scene
}

#[test]
fn an_item_that_the_user_undoes_is_built_again_and_never_just_marked() {
    for undo in [&["reset", "--hard", "HEAD~"][..], &["revert", "--no-edit", "HEAD"]] {
        let scene = half_done();
        let so_far = scene.calls().len();
        scene.git(undo);
        scene.run(&["retry", "b"]).exits(0).says("start again: a, b");
        assert_eq!(
            scene.calls()[so_far..],
            ["red a", "green a", "review a", "red b", "green b", "review b"]
        );
        assert!(scene.has("src/a") && scene.has("src/b"));
        assert_eq!(scene.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn an_id_that_comes_to_mean_other_work_starts_from_nothing() {
    let scene = half_done();
    let other = |id: &str| serde_json::json!({ "id": id, "description": format!("Other {id}") });
    scene.features(&[other("a"), other("b")]);
    scene.git(&["rm", "--quiet", "src/a", "tests/a.sh"]);
    scene.commit("Plan again");
    scene.build().exits(0);
    assert_eq!(scene.calls().iter().filter(|call| call.starts_with("red")).count(), 4);
    assert!(!scene.has("src/attempt") && !scene.read("features.json").contains("false"));
}

#[test]
fn new_criteria_send_a_parked_item_back_to_red_with_its_work() {
    let scene = half_done();
    scene.write(
        "features.json",
        &scene.read("features.json").replace("\"Add b\"", "\"Add b\", \"test_steps\": [\"New\"]"),
    );
    scene.build().exits(0);
    assert_holds(&scene.prompt("red", "b", 2), "has been reworded");
    assert!(scene.has("src/attempt"));
}

#[test]
fn a_goal_whose_commits_were_reset_away_is_not_called_done() {
    let scene = scene(&[]);
    scene.agent(r#"plan*) answer '{"items": [{"id": "a", "title": "A"}]}' ;;"#);
    scene.run(&["build", "a", "goal"]).exits(0);
    scene.git(&["commit", "--amend", "-m", "In my own words"]);
    scene.run(&["build", "a goal"]).exits(0).says("finished already");

    scene.git(&["reset", "--hard", "HEAD~"]);
    scene.run(&["clean"]).exits(0);
    assert_holds(&scene.git(&["branch", "--list", "autoland/*"]), "a-goal");
    scene.run(&["build", "a goal"]).exits(0);
    assert!(scene.has("src/a"));
}

#[test]
fn a_check_that_never_worked_can_be_corrected_and_one_that_did_cannot() {
    let scene = scene(&["a"]);
    let check = |run: &str| {
        scene.write(
            "autoland.toml",
            &scene.settings("", &format!("[build]\ntries = 1\n[checks.test]\nrun = '{run}'")),
        )
    };
    check("echo No such target; exit 3");
    scene.build().exits(1).says("must repair it: No such target");
    check("sh tests/run.sh");
    scene.agent(r#"review*) fail No ;;"#);
    scene.run(&["retry"]).exits(1).says("review failed");
    check("true");
    scene.run(&["retry"]).exits(1).says("keeps the check `test` as it was");
}
