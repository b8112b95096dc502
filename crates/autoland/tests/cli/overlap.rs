//! What runs side by side, what runs once, and what the queue must still catch.

use std::collections::BTreeSet;

use autoland_testkit::Scene;

use crate::{assert_holds, scene};

const UNREVIEWED: &str = "[build]\nreviewers = []\ntries = 1";

/// Adds `script` to the start of the runner. It can use `signal` and `await`, as the agent can, and
/// `done_in_tree ITEM`, which holds only for a tree that could land.
fn before_the_tests(scene: &Scene, script: &str) {
    let helpers = r#"signal() { : >"$NOTES/$1"; }
        await() { until [ -e "$NOTES/$1" ]; do sleep 0.02; done; }
        done_in_tree() { grep -A3 "\"id\": \"$1\"" features.json | grep -q true; }"#;
    scene.write("tests/run.sh", &format!("{helpers}\n{script}\n{}", scene.read("tests/run.sh")));
    scene.commit("Change the runner");
}

/// The runner notes the sources of each tree that it runs on.
fn count_runs(scene: &Scene) {
    before_the_tests(scene, r#"echo $(ls src) $AUTOLAND_TESTS >>"$NOTES/runs""#);
}

#[test]
fn check_and_review_run_together() {
    let scene = scene(&["a"]);
    before_the_tests(&scene, "if [ -f src/a ]; then signal checking; await reviewing; fi");
    scene.agent("review*) signal reviewing; await checking; pass ;;");
    scene.build().exits(0);
    assert_eq!(scene.calls(), ["red a", "green a", "review a"]);
}

#[test]
fn a_review_beside_a_check_that_fails_spends_no_second_try_and_is_not_wasted() {
    let scene = scene(&["a"]);
    scene.agent(
        r#""green a 1") echo >src/typo ;; "review a 1") await failed; fail "Typo is no word" ;;"#,
    );
    let mut build = scene.start(&["build", "--from", "features.json"]);
    build.until(&["1 test failed: a"]);
    scene.signal("failed");
    build.wait().exits(0);

    assert_eq!(scene.status()["items"][0]["tries_spent"], 1);
    for told in ["FAILED a", "Typo is no word"] {
        assert_holds(&scene.prompt("green", "a", 2), told);
    }
}

#[test]
fn an_agents_slot_is_free_while_the_engine_takes_its_work() {
    let scene = scene(&["a", "b", "c"]);
    // git runs this filter on a new test, so `a` and `b` are not collected until `c` has started.
    let filter = r#"until [ -e "$NOTES/c" ]; do sleep 0.02; done; cat"#;
    scene.write(".gitattributes", "tests/[ab].sh filter=gate\n");
    scene.configure("jobs = 2", "");
    scene.git(&["config", "filter.gate.clean", filter]);
    scene.agent(r#""red c 1") signal c; honest ;;"#);
    scene.build().exits(0);
}

#[test]
fn an_item_on_its_own_costs_one_run_in_red_and_one_in_green() {
    for settings in ["", UNREVIEWED] {
        let scene = scene(&["a", "b"]);
        count_runs(&scene);
        scene.configure("jobs = 1", settings);
        scene.build().exits(0);
        assert_eq!(scene.note("runs"), "old\nold\na old\na old\na b old\n");
    }
}

#[test]
fn the_base_of_a_slow_item_is_not_run_again_however_many_pass_it() {
    let quick: Vec<String> = (0..24).map(|number| format!("q{number}")).collect();
    let scene =
        scene(&["slow"].into_iter().chain(quick.iter().map(|id| &**id)).collect::<Vec<_>>());
    before_the_tests(
        &scene,
        r#"echo $(ls src tests) $(grep -c true features.json) >>"$NOTES/runs""#,
    );
    scene.configure("jobs = 2", UNREVIEWED);
    scene.agent(r#""red slow 1") await last; honest ;; "green q23 1") honest; signal last ;;"#);
    scene.build().exits(0);
    let runs = scene.note("runs");
    assert_eq!(runs.lines().count(), runs.lines().collect::<BTreeSet<_>>().len(), "{runs}");
}

/// A project whose runner can select tests, and counts its runs.
fn selecting(ids: &[&str], top: &str) -> Scene {
    let scene = scene(ids);
    let runner = scene.read("tests/run.sh").replace("tests/*.sh", "${AUTOLAND_TESTS:-tests/*.sh}");
    scene.write("tests/run.sh", &runner);
    count_runs(&scene);
    let check = "[checks.test]\nrun = \"sh tests/run.sh $AUTOLAND_TESTS\"";
    scene.write("autoland.toml", &scene.settings(top, check));
    scene.commit("Select tests");
    scene
}

#[test]
fn a_test_that_fails_only_when_run_alone_is_neither_red_nor_held_against_an_item() {
    for (needs, code) in [("true", 1), ("[ -f src/a ]", 0)] {
        for top in ["build.tries = 1", "build = { tries = 1, reviewers = [] }"] {
            let scene = selecting(&["a"], top);
            let test = format!(r#"[ -z "$AUTOLAND_TESTS" ] && {needs}"#);
            scene.agent(&format!("red*) echo '{test}' >tests/a.sh ;;"));
            let said = ["Landed 1 item", "the tests do not fail without the change"];
            scene.build().exits(code).says(said[code as usize]);
        }
    }
}

#[test]
fn a_flake_of_a_check_with_only_an_exit_code_is_not_red() {
    let scene = scene(&["a"]);
    let flakes = r#"[ -f tests/a.sh ] && [ ! -e "$NOTES/flaked" ] && : >"$NOTES/flaked" && exit 1"#;
    scene.write(
        "check.sh",
        &format!("{flakes}\nfor t in tests/[a-o]*.sh; do sh $t || exit 1; done"),
    );
    let check = "[checks.test]\nrun = \"sh check.sh\"";
    scene.write("autoland.toml", &scene.settings("", &format!("{UNREVIEWED}\n{check}")));
    scene.commit("Check with a script");
    scene.agent("red*) echo true >tests/a.sh ;;");
    scene.build().exits(1).says("the tests do not fail without the change");
}

#[test]
fn an_item_among_others_runs_its_own_tests_and_only_the_queue_runs_all() {
    let scene = selecting(&["a", "b"], "");
    scene.agent(r#""red b 1") await landed; honest ;;"#);
    let mut build = scene.start(&["build", "--from", "features.json"]);
    build.until(&["a ", "landed"]);
    scene.signal("landed");
    build.wait().exits(0).says("1 related test green, 1 of them red before");

    let runs = ["old", "old tests/a.sh", "a old tests/a.sh", "a old"];
    let later = ["old tests/b.sh", "b old tests/b.sh", "a b old"];
    assert_eq!(scene.note("runs").lines().collect::<Vec<_>>(), [&runs[..], &later].concat());
}

/// The queue's check of `a` lasts until that of `b`, on top of it, has begun.
fn stacked(a_does: &str) -> Scene {
    let scene = scene(&["a", "b"]);
    before_the_tests(
        &scene,
        "if done_in_tree b; then signal both; elif done_in_tree a; then signal first; await both; fi",
    );
    scene.configure("", UNREVIEWED);
    scene.agent(&format!(r#""green a 1") {a_does} ;; "green b 1") await first; honest ;;"#));
    scene
}

#[test]
fn the_next_batch_is_checked_on_top_of_the_one_in_flight() {
    let scene = stacked("honest");
    count_runs(&scene);
    scene.build().exits(0);
    assert_eq!(scene.landed_on("main"), ["a", "b"]);
    assert_eq!(scene.note("runs").matches("a b old").count(), 1);
}

#[test]
fn a_batch_on_top_of_one_that_fails_is_merged_again_without_it() {
    let scene = stacked("honest; rm src/old");
    scene.build().exits(1).says("1 test failed: old");
    assert_eq!(scene.states(), ["a parked", "b landed"]);
    assert_eq!(scene.git(&["ls-tree", "--name-only", "main:src"]), "b\nold");
}

/// `b`, `c` and `d` make one batch, since `a` has the only slot until they all wait for it.
fn one_batch(c_does: &str) -> (Scene, autoland_testkit::Ended) {
    let scene = scene(&["a", "b", "c", "d"]);
    before_the_tests(&scene, "if done_in_tree a; then signal first; await go; fi");
    scene.configure("check_jobs = 1", UNREVIEWED);
    scene.agent(&format!(
        r#""green a 1") for i in b c d; do await $i; done; honest ;;
           "green c 1") signal c; await first; {c_does} ;;
           green*) signal $ITEM; await first; honest ;;"#
    ));
    let mut build = scene.start(&["build", "--from", "features.json", "--json"]);
    (0..4).for_each(|_| build.until(&[r#""phase":"check""#]));
    scene.signal("go");
    let ended = build.wait();
    assert_eq!(scene.states(), ["a landed", "b landed", "c parked", "d landed"]);
    (scene, ended)
}

fn failed_batches(ended: &autoland_testkit::Ended) -> Vec<usize> {
    let failed = ended.events().into_iter().filter(|event| event["event"] == "batch-failed");
    failed.map(|event| event["suspects"].as_array().unwrap().len()).collect()
}

#[test]
fn a_failed_batch_is_halved_until_the_culprit_stands_alone() {
    let (scene, ended) = one_batch("honest; rm src/old");
    assert_eq!(failed_batches(&ended), [3, 0]);
    assert!(!scene.has("src/c"));
}

#[test]
fn an_item_whose_own_test_fails_in_a_batch_is_checked_alone_and_the_rest_go_on() {
    let (_, ended) = one_batch("echo >src/typo");
    assert_eq!(failed_batches(&ended), [0]);
}

#[test]
fn a_test_that_the_source_renames_still_goes_to_a_reviewer() {
    for (settings, reviews) in [(UNREVIEWED, 1), ("", 2)] {
        let scene = scene(&["a"]);
        let runner = scene.read("tests/run.sh");
        let group = r#"[ "$name" = old ] && name=$(cat src/old)::old; output="#;
        scene.write("tests/run.sh", &runner.replace("output=", group));
        // The first review must have begun before the check shows the new name.
        if reviews == 2 {
            before_the_tests(&scene, "[ -f src/a ] && await reviewing");
        }
        scene.configure("", settings);
        scene.agent("green*) honest; echo new >src/old ;; review*) signal reviewing; pass ;;");
        scene.build().exits(0);
        assert_holds(&scene.prompt("review", "a", reviews), "removes tests that passed: old::old");
    }
}

#[test]
fn the_queue_sees_through_a_check_that_stops_running_the_tests() {
    let scene = scene(&["a"]);
    scene.write("src/lib", "");
    scene.write("check.sh", ". src/lib; for t in tests/[a-o]*.sh; do sh $t || exit 1; done");
    let check = "[checks.test]\nrun = \"sh check.sh\"";
    scene.write("autoland.toml", &scene.settings("", &format!("{UNREVIEWED}\n{check}")));
    scene.commit("Check with a script");
    scene.agent("green*) echo 'exit 0' >src/lib ;;");
    scene.build().exits(1).says("passes without running the tests");
    assert_eq!(scene.states(), ["a parked"]);
}

#[test]
fn a_flake_on_the_tip_hides_no_regression() {
    let scene = scene(&["a", "b"]);
    let once = r#"[ ! -f src/a ] || [ -e "$NOTES/flaked" ] || { : >"$NOTES/flaked"; exit 1; }"#;
    scene.write("tests/shaky.sh", &format!("{once}; [ ! -f src/b ]\n"));
    scene.configure("jobs = 1", UNREVIEWED);
    scene.build().exits(1).says("Flaky tests: shaky").says("1 test failed: shaky");
    assert_eq!(scene.states(), ["a landed", "b parked"]);
}

#[test]
fn items_that_conflict_in_one_file_resolve_it_in_turn_and_once_each() {
    let scene = scene(&["a", "b", "c", "d"]);
    scene.configure("", UNREVIEWED);
    scene.agent(
        r#"green*) honest; echo $ITEM >>src/old; signal $ITEM; for i in a b c d; do await $i; done ;;
           resolve*) grep -v '^[<=>]' src/old >$TMPDIR/both; cp $TMPDIR/both src/old ;;"#,
    );
    scene.build().exits(0);
    assert_eq!(scene.calls().iter().filter(|call| call.starts_with("resolve")).count(), 3);
    assert_eq!(scene.read("src/old").lines().count(), 5);
}

#[test]
fn what_a_check_does_to_tracked_files_is_undone_for_the_next() {
    for damage in ["echo bad >src/old", "rm src/old", "chmod +x src/old", "mv src s; ln -s s src"] {
        let scene = scene(&["a"]);
        let intact = r#"[ "$(cat src/old)" = old ] && [ ! -x src/old ] && [ ! -L src ]"#;
        scene.write("tests/old.sh", intact);
        scene.write("tests/zed.sh", damage);
        scene.configure("check_jobs = 1", UNREVIEWED);
        scene.build().exits(0);
        assert_eq!(scene.run(&["report", "--json"]).json()["flaky"], serde_json::json!([]));
    }
}
