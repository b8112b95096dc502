//! Items side by side: the scheduler, and the queue that merges them.

use autoland_testkit::{Scene, item};

use crate::{AUTOLAND, assert_holds, scene};

#[test]
fn there_are_no_waves() {
    let scene = Scene::shell(AUTOLAND, &[item("slow", &[]), item("a", &[]), item("b", &["a"])]);
    // This ends only if `b` starts while `slow`, of the layer before, is still at work.
    scene.agent(r#""green slow 1") await b; honest ;; "review b 1") signal b; pass ;;"#);
    scene.build().exits(0);
    assert_eq!(scene.landed_on("main")[0], "a");
}

#[test]
fn the_longest_chain_starts_first_and_one_job_means_one_item() {
    let scene =
        Scene::shell(AUTOLAND, &[item("short", &[]), item("long", &[]), item("next", &["long"])]);
    scene.run(&["build", "--from", "features.json", "--jobs", "1"]).exits(0);
    let steps = |id| ["red", "green", "review"].map(|step| format!("{step} {id}"));
    assert_eq!(scene.calls(), ["long", "short", "next"].map(steps).concat());
}

#[test]
fn items_that_declare_the_same_file_take_turns() {
    let sharing = |id| serde_json::json!({ "id": id, "description": id, "files": ["src/old"] });
    let scene = Scene::shell(AUTOLAND, &[sharing("a"), sharing("b")]);
    scene.agent("green*) honest; echo $ITEM >>src/old ;;");
    scene.build().exits(0);
    assert_eq!(scene.read("src/old"), "old\na\nb\n");
    assert_eq!(scene.calls().len(), 6, "there was no conflict to resolve");
}

/// Both items append to `file`, and `b` reaches the queue once `a` has landed.
fn conflict_in(file: &str, step: &str, resolve: &str) -> Scene {
    let scene = scene(&["a", "b"]);
    scene.configure("", "[build]\nreviewers = []");
    scene.agent(&format!(
        r##""{step} "?" 1") honest; echo "# $ITEM" >>{file}; [ $ITEM = a ] || await landed ;; {resolve}"##
    ));
    scene
}

fn build_b_last(scene: &Scene) -> autoland_testkit::Ended {
    let mut build = scene.start(&["build", "--from", "features.json"]);
    build.until(&["a ", "landed"]);
    scene.signal("landed");
    build.wait()
}

fn keep_both(file: &str) -> String {
    format!("grep -v '^[<=>]' {file} >$TMPDIR/both; cp $TMPDIR/both {file}")
}

#[test]
fn a_conflict_goes_to_the_items_agent_and_spends_no_try() {
    let scene = conflict_in("src/old", "green", &format!("resolve*) {} ;;", keep_both("src/old")));
    build_b_last(&scene).exits(0).says("conflict  src/old");

    assert_eq!(scene.read("src/old"), "old\n# a\n# b\n");
    assert_holds(&scene.prompt("resolve", "b", 1), "Resolve src/old.");
    assert_eq!(scene.status()["items"][1]["tries_spent"], 0);
    assert_eq!(scene.git(&["log", "--format=%s"]), "Add b\nAdd a\nConfigure\nStart");
    assert!(!scene.calls().iter().any(|call| call.starts_with("review")));
}

#[test]
fn a_resolution_is_checked_like_any_other_change() {
    let undo_a = format!("{}; rm src/a", keep_both("src/old"));
    for (resolve, why) in [(":", "left conflict markers"), (&undo_a, "1 test failed: a")] {
        let scene = conflict_in("src/old", "green", &format!("resolve*) {resolve} ;;"));
        build_b_last(&scene).exits(1).says(why);
        assert_eq!(scene.landed_on("main"), ["a"]);
    }
}

#[test]
fn a_conflict_in_tests_may_be_resolved_and_is_always_reviewed() {
    let scene =
        conflict_in("tests/old.sh", "red", &format!("resolve*) {} ;;", keep_both("tests/old.sh")));
    build_b_last(&scene).exits(0);
    assert_holds(&scene.prompt("review", "b", 2), "resolves a conflict in tests: tests/old.sh");
    assert_holds(&scene.read("tests/old.sh"), "# a\n# b\n");
}

#[test]
fn two_items_that_fail_only_together_never_land_together() {
    let scene = scene(&["a", "b"]);
    scene.agent(
        r#""red a 1") echo '[ -f src/a ] && [ ! -f src/clash ]' >tests/a.sh ;;
           "green b 1") honest; echo >src/clash; await landed ;;
           "green b 2") rm src/clash ;;"#,
    );
    build_b_last(&scene).exits(0).says("with what has landed since, 1 test failed: a");
    assert_holds(&scene.prompt("green", "b", 2), "FAILED a");
    assert!(!scene.has("src/clash"));
}

#[test]
fn an_old_failure_blocks_nobody_and_hides_no_new_one() {
    let scene = scene(&["a", "b"]);
    scene.write("tests/broken.sh", "exit 1\n");
    scene.commit("Break a test");
    scene.agent(r#""green b "*) honest; rm -f src/old ;;"#);
    scene
        .build()
        .exits(1)
        .says("failing already, and blocking nobody: broken")
        .says("1 test failed: old");
    assert_eq!(scene.states(), ["a landed", "b parked"]);
}

/// A test that fails in these of its runs with `src/a`, and in no run without.
fn fails_in_runs(runs: &str) -> Scene {
    let scene = scene(&["a"]);
    let count = r#"[ -f src/a ] || exit 0; echo >>"$NOTES/runs"; n=$(grep -c '' "$NOTES/runs")"#;
    scene.write("tests/shaky.sh", &format!("{count}; case $n in {runs}) exit 1 ;; esac\n"));
    scene.configure("", "[build]\ntries = 1");
    scene
}

#[test]
fn a_flake_is_reported_and_spends_no_try() {
    let scene = fails_in_runs("1");
    scene.build().exits(0).says("Flaky tests: shaky");
}

#[test]
fn failing_now_and_then_with_the_change_and_never_without_is_a_regression() {
    let scene = fails_in_runs("1|3|5");
    scene.build().exits(1).says("1 test failed: shaky");
}

#[test]
fn a_machine_that_breaks_during_the_run_stops_it_and_spends_no_try() {
    let scene = scene(&["a"]);
    scene.write("tests/database.sh", r#"[ ! -e "$NOTES/down" ]"#);
    scene.commit("Test the database");
    scene.agent(r#""green a 1") honest; signal down ;;"#);
    scene.build().exits(1).says("database passed earlier, and now fails on unchanged code");
    assert_eq!(scene.status()["items"][0]["tries_spent"], 0);

    std::fs::remove_file(scene.notes().join("down")).unwrap();
    scene.build().exits(0);
    assert_eq!(scene.calls(), ["red a", "green a", "review a"]);
}

#[test]
fn a_resolution_that_fails_the_checks_can_be_put_right_in_the_same_tests() {
    let resolve = r#""resolve b 1") echo 'exit 1' >tests/old.sh ;; "resolve b 2") echo '[ -f src/old ]' >tests/old.sh ;;"#;
    let scene = conflict_in("tests/old.sh", "red", resolve);
    build_b_last(&scene).exits(0);
    assert_holds(&scene.prompt("resolve", "b", 2), "FAILED old");
}

/// A Cargo project whose test `shaky` has this body, and whose test `bystander` counts its runs.
fn cargo_project(shaky: &str) -> Scene {
    let scene = Scene::bare(AUTOLAND);
    scene.add_rust();
    scene.write("autoland.toml", &scene.settings("", "[build]\ntries = 1"));
    scene.write("Cargo.toml", "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n");
    scene.write("src/lib.rs", "pub const CHANGED: bool = false;\n");
    let note = r#"fn note(name: &str) -> usize {
        let path = format!("{}/{name}", std::env::var("NOTES").unwrap());
        let count = std::fs::read(&path).unwrap_or_default().len() + usize::from(calc::CHANGED);
        std::fs::write(path, "x".repeat(count)).unwrap();
        count
    }"#;
    scene.write("tests/all.rs", &format!("{note}\n#[test] fn bystander() {{ note(\"bystander\"); }}\n#[test] fn shaky() {{ {shaky} }}\n"));
    scene.write("features.json", &serde_json::json!([item("a", &[])]).to_string());
    scene.write(".gitignore", "features.json\nCargo.lock\n");
    scene.commit("Start");
    scene.agent(
        "red*) status no-test ;; green*) echo 'pub const CHANGED: bool = true;' >src/lib.rs ;;",
    );
    scene
}

#[test]
fn only_the_tests_that_failed_are_run_again() {
    let scene = cargo_project("assert!(!calc::CHANGED);");
    scene.build().exits(1).says("1 test failed: calc/test/all::shaky");
    assert_eq!(scene.note("bystander"), "x");

    let scene = cargo_project(r#"assert_ne!(note("shaky"), 1);"#);
    scene.build().exits(0).says("Flaky tests: calc/test/all::shaky");
    assert_eq!((scene.note("shaky").len(), scene.note("bystander").len()), (6, 2));
}

#[test]
fn a_test_that_fails_only_among_the_others_is_no_flake() {
    let scene =
        cargo_project(r#"assert!(!calc::CHANGED || std::env::args().any(|arg| arg == "shaky"));"#);
    scene.build().exits(1).says("1 test failed: calc/test/all::shaky");
}

#[test]
fn a_check_that_dies_before_any_test_spends_no_try_unless_the_change_is_to_blame() {
    for (dies, code) in [(r#"rm "$NOTES/down" 2>/dev/null"#, 0), (r#"[ -e "$NOTES/down" ]"#, 1)] {
        let scene = scene(&["a"]);
        scene.write(
            "tests/run.sh",
            &format!("{dies} && {{ echo No connection; exit 3; }}\n{}", scene.read("tests/run.sh")),
        );
        scene.commit("Connect first");
        scene.agent("green*) honest; signal down ;;");
        scene
            .build()
            .exits(code)
            .says(["Landed 1 item", "now fails on unchanged code"][code as usize]);
        assert_eq!(scene.status()["items"][0]["tries_spent"], 0);
    }
}
