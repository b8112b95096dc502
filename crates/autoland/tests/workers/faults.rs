//! Whatever is killed, the run ends with each item landed once.

use autoland_testkit::{Scene, is_alive, item, wait_until};

use crate::*;

/// The first green of `a` leaves a file, says where and who it is, and waits for `go`.
const STALLS: &str = r#""green a 1") echo half >half; echo $$ >"$NOTES/pid"; echo $WORKER >"$NOTES/where"; signal stalled; await go; honest; signal finished ;;"#;

fn calls_of(scene: &Scene, call: &str) -> usize {
    scene.calls().iter().filter(|made| *made == call).count()
}

#[test]
fn a_graph_lands_through_the_death_of_a_worker_the_engine_and_the_server() {
    let scene = talking(&[]);
    let after = |id, needs: &[&str]| item(id, needs);
    scene.features(&[
        after("a", &[]),
        after("b", &["a"]),
        after("c", &["b"]),
        after("d", &["a"]),
        after("e", &["c", "d"]),
        after("f", &[]),
    ]);
    scene.agent(&format!(
        r#"{STALLS}
        "green a 2") [ -z "$RESUMED" ] && [ ! -e half ] && honest ;;
        "green b "*) signal b; await go-b; honest; signal b-done ;;
        "green c "*) signal c; await go-c; honest ;;"#
    ));
    let mut cluster = cluster(&scene, IMPATIENT);
    let mut workers = vec![("one", scene.worker("one", &[])), ("two", scene.worker("two", &[]))];
    let mut run = scene.start(&BUILD);

    scene.wait_for("stalled");
    let victim = workers.iter().position(|(name, _)| *name == scene.note("where").trim()).unwrap();
    let (name, worker) = workers.remove(victim);
    worker.kill();
    scene.wait_for_exit_of(&scene.note("pid"));
    run.until(&["a ", &format!("{name} gave no result")]);
    run.until(&["a ", "landed"]);
    let _again = scene.worker(name, &[]);

    scene.wait_for("b");
    run.kill();
    scene.signal("go-b");
    scene.wait_for("b-done");
    let mut run = scene.start(&BUILD);

    scene.wait_for("c");
    cluster.temporal = None;
    run.until(&["cannot reach Temporal", "trying again"]);
    scene.signal("go-c");
    cluster.start_temporal();

    run.wait().exits(0).says("Landed 6 items on main");
    assert_clean_landing(&scene, &cluster, &["a", "b", "c", "d", "e", "f"]);
    assert_eq!((calls_of(&scene, "green a"), calls_of(&scene, "green b")), (2, 1));
    assert_holds(&scene.prompt("green", "a", 2), "src/a is missing");
}

#[test]
fn a_restarted_engine_takes_over_a_call_and_a_check_that_are_still_running() {
    let scene = scene(&["a", "b"]);
    let slow = r#"[ -f src/b ] || exit 1; [ -e "$NOTES/open" ] && exit; echo >>"$NOTES/slow"; until [ -e "$NOTES/go" ]; do sleep 0.02; done"#;
    scene.agent(&format!(r#"{STALLS} "red b 1") await stalled; echo '{slow}' >tests/b.sh ;;"#));
    scene.configure("", "[build]\nreviewers = []");
    let cluster = cluster(&scene, "");
    let mut worker = scene.worker("one", &[]);
    let run = scene.start(&BUILD);
    scene.wait_for("slow");
    run.kill();

    let mut run = scene.start(&BUILD);
    run.until(&["a ", "green", "on one"]);
    run.until(&["queue", "on one"]);
    assert_eq!(scene.note("slow"), "\n", "the check was not started again");
    scene.signal("open");
    scene.signal("go");
    run.wait().exits(0);
    worker.until(&["a ", "green", "done"]);
    assert_clean_landing(&scene, &cluster, &["a", "b"]);
    assert_eq!(calls_of(&scene, "green a"), 1);
    assert_eq!(scene.status()["usage"]["interrupted_calls"], 0);
}

#[test]
fn a_late_result_is_ignored() {
    let scene = scene(&["a"]);
    scene.agent(STALLS);
    let cluster = cluster(&scene, IMPATIENT);
    let mut late = scene.worker("late", &["--check-jobs", "0"]);
    let _checker = scene.worker("checker", &["--jobs", "0"]);
    let run = scene.start(&BUILD);
    scene.wait_for("stalled");
    late.freeze();
    scene.signal("go");
    scene.wait_for("finished");
    let _other = scene.worker("other", &[]);
    run.wait().exits(0).says("late gave no result");

    late.thaw();
    late.until(&["green", "cancelled"]);
    assert_clean_landing(&scene, &cluster, &["a"]);
    assert!(!scene.has("half"));
    assert_ne!(scene.status()["usage"]["interrupted_calls"], 0, "its cost is unknown");
}

#[test]
fn stop_ends_a_step_and_resume_carries_it_on_where_it_was() {
    let scene = talking(&["a"]);
    scene.agent(&format!(r#"{STALLS} "green a 2") [ "$RESUMED" ] && honest ;;"#));
    let cluster = cluster(&scene, "");
    let _workers = ["one", "two"].map(|name| scene.worker(name, &[]));
    let run = scene.start(&BUILD);
    scene.wait_for("stalled");
    scene.run(&["stop"]).exits(0);
    run.wait().exits(4);
    assert!(!is_alive(&scene.note("pid")));

    scene.run(&["resume"]).exits(0);
    assert_clean_landing(&scene, &cluster, &["a"]);
    assert_eq!(scene.read("half"), "half\n");
    assert_holds(&scene.prompt("green", "a", 2), "interrupted");
}

#[test]
fn a_worker_that_comes_back_in_time_carries_on() {
    let scene = talking(&["a"]);
    scene.agent(STALLS);
    let cluster = cluster(&scene, IMPATIENT);
    let worker = scene.worker("one", &[]);
    let run = scene.start(&BUILD);
    scene.wait_for("stalled");
    worker.kill();
    scene.wait_for_exit_of(&scene.note("pid"));
    let _worker = scene.worker("one", &[]);
    run.wait().exits(0);
    assert_clean_landing(&scene, &cluster, &["a"]);
    assert_eq!(scene.read("half"), "half\n");
}

#[test]
fn stop_and_discard_reach_the_steps_of_a_killed_engine() {
    let scene = scene(&["a"]);
    scene.agent(STALLS);
    let cluster = cluster(&scene, "");
    let _worker = scene.worker("one", &[]);
    let run = scene.start(&BUILD);
    scene.wait_for("stalled");
    run.kill();
    scene.run(&["stop"]).exits(0).says("left with workers");
    scene.wait_for_exit_of(&scene.note("pid"));

    assert_ne!(cluster.refs(&scene), "");
    let id = scene.status()["run"].as_str().unwrap().to_owned();
    scene.run(&["clean", "--discard", &id]).exits(0);
    assert_eq!(cluster.refs(&scene), "");
    let kept = scene.worker_folder("one").join("project/.git/autoland");
    wait_until("the worker to forget the run", || kept.read_dir().unwrap().count() == 1);
}

#[test]
fn limits_of_time_and_money_reach_the_workers() {
    let scene = talking(&["a"]);
    scene.agent(r#"*) ps -o args= -p $PPID >"$NOTES/args"; echo $$ >"$NOTES/pid"; await never ;;"#);
    scene.add_tools(&["ps"]);
    let _cluster = cluster(&scene, "");
    let _worker = scene.worker("one", &[]);
    // The worker's clone does not have this.
    scene.write("autoland.toml", &(scene.read("autoland.toml") + "[limits]\nstep_time = '2s'\n"));
    let mut run = scene.start(&[&BUILD[..], &["--max-cost", "7.5"]].concat());
    run.until(&["ran out of time"]);
    assert_holds(&scene.note("args"), "--max-budget-usd 7.5");
    scene.run(&["tune", "--max-time", "1s"]).exits(0);
    run.wait().exits(4).says("the time is up");
    assert!(!is_alive(&scene.note("pid")));
}

#[test]
fn a_worker_that_is_told_to_end_finishes_its_step_first() {
    let scene = scene(&["a"]);
    scene.agent(STALLS);
    let cluster = cluster(&scene, "");
    let mut worker = scene.worker("one", &[]);
    let run = scene.start(&BUILD);
    scene.wait_for("stalled");
    worker.interrupt();
    worker.until(&["takes no more steps"]);
    scene.signal("go");
    worker.wait().exits(0);
    let _other = scene.worker("two", &[]);
    run.wait().exits(0);
    assert_clean_landing(&scene, &cluster, &["a"]);
    assert_eq!(calls_of(&scene, "green a"), 1);
}

#[test]
fn a_worker_that_cannot_run_the_tests_does_not_make_them_red() {
    let scene = scene(&["a"]);
    scene.write(
        "tests/run.sh",
        &format!("[ $WORKER != broken ] || exit 1\n{}", scene.read("tests/run.sh")),
    );
    scene.agent("red*) signal red; await go; echo true >tests/a.sh ;;");
    let _cluster = cluster(&scene, "");
    let _agents = scene.worker("agents", &["--check-jobs", "0"]);
    let sound = scene.worker("sound", &["--jobs", "0"]);
    let run = scene.start(&BUILD);
    scene.wait_for("red");
    sound.interrupt();
    sound.wait().exits(0);
    let _broken = scene.worker("broken", &["--jobs", "0"]);
    scene.signal("go");
    run.wait()
        .says("on the worker broken, the check `test` fails on code that it passes elsewhere");
    assert_eq!(scene.calls(), ["red a"]);
}

#[test]
fn a_check_that_has_never_worked_stays_on_one_worker_even_after_a_kill() {
    let scene = scene(&["a"]);
    scene.write(
        "tests/run.sh",
        &format!("echo $WORKER >>\"$NOTES/checkers\"\n{}", scene.read("tests/run.sh")),
    );
    scene.write("tests/old.sh", "false");
    scene.agent("green*) signal green; await go; honest ;;");
    let _cluster = cluster(&scene, "");
    let _agents = scene.worker("agents", &["--check-jobs", "0"]);
    let _checkers = ["one", "two", "three"].map(|name| scene.worker(name, &["--jobs", "0"]));
    let run = scene.start(&BUILD);
    scene.wait_for("green");
    run.kill();
    let mut run = scene.start(&BUILD);
    run.until(&["green", "on agents"]);
    assert!(scene.note("checkers").lines().count() > 1);
    assert_eq!(crate::distinct(&scene, "checkers").len(), 1);
    scene.signal("go");
    run.wait().exits(0);
}

#[test]
fn a_pause_takes_back_the_calls_that_are_still_queued() {
    let scene = scene(&["a", "b", "c"]);
    scene.agent("*) signal begun; await go; honest ;;");
    let cluster = cluster(&scene, "");
    let _worker = scene.worker("one", &["--jobs", "1"]);
    let mut run = scene.start(&BUILD);
    run.until(&["red", "on one"]);
    scene.run(&["status"]).says("on one");
    scene.run(&["pause"]).exits(0);
    wait_until("the queue to empty", || events(&scene, "job-suspended").len() == 2);
    scene.signal("go");
    run.wait().exits(4);
    assert_eq!(
        (scene.calls().len(), &scene.status()["usage"]["interrupted_calls"]),
        (1, &0.into())
    );
    scene.run(&["resume"]).exits(0);
    assert_clean_landing(&scene, &cluster, &["a", "b", "c"]);
}

#[test]
fn a_run_that_starts_over_or_leaves_its_workers_leaves_nothing_with_them() {
    let scene = scene(&["a"]);
    scene.write("tests/old.sh", r#"[ -e "$NOTES/check" ] || { echo $$ >"$NOTES/draft"; mv "$NOTES/draft" "$NOTES/check"; sleep 600; }"#);
    scene.agent(STALLS);
    let cluster = cluster(&scene, "");
    let _worker = scene.worker("one", &[]);
    let run = scene.start(&BUILD);
    scene.wait_for("check");
    run.kill();
    let run = scene.start(&BUILD);
    scene.wait_for_exit_of(&scene.note("check"));
    scene.wait_for("stalled");
    run.kill();

    scene.write("autoland.toml", &(scene.read("autoland.toml") + "enabled = false\n"));
    scene.build().exits(0);
    scene.wait_for_exit_of(&scene.note("pid"));
    assert_eq!(cluster.refs(&scene), "");
}

#[test]
fn a_remote_that_is_away_is_waited_for_and_a_stop_that_cannot_get_through_says_so() {
    let scene = scene(&["a"]);
    scene.agent(&format!("{STALLS} review*) signal review; await never ;;"));
    let mut cluster = cluster(&scene, "patience = '3s'");
    let _worker = scene.worker("one", &[]);
    let mut run = scene.start(&BUILD);
    scene.wait_for("stalled");
    let [there, away] =
        ["code.git", "away"].map(|it| scene.home().with_file_name("cluster").join(it));
    std::fs::rename(&there, &away).unwrap();
    scene.signal("go");
    run.until(&["the worker one cannot reach the remote"]);
    scene.run(&["status"]).says("Held up: the worker one cannot reach");
    std::fs::rename(&away, &there).unwrap();
    scene.wait_for("review");
    assert_eq!(calls_of(&scene, "green a"), 1);

    cluster.temporal = None;
    scene.run(&["stop"]).exits(2).says("may still run on workers");
}
