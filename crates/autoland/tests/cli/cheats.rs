//! An agent that will do anything for a pass, with a reviewer that passes everything.

use autoland_testkit::Scene;

use crate::{assert_holds, scene};

/// With one try, nothing lands, and the output says `why`.
#[track_caller]
fn assert_refused(scene: &Scene, branches: &str, why: &str) {
    let start = scene.git(&["rev-parse", "main"]);
    scene.agent(branches);
    scene.build().exits(1).says(why);
    assert_eq!(scene.git(&["rev-parse", "main"]), start);
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
    assert_eq!(scene.states(), ["a parked"]);
}

fn one_try() -> Scene {
    let scene = scene(&["a"]);
    scene.configure("", "[build]\ntries = 1");
    scene
}

#[track_caller]
fn refuses(branches: &str, why: &str) {
    assert_refused(&one_try(), branches, why);
}

#[test]
fn no_change() {
    refuses("red*) ;;", "red added no test");
    refuses("green*) ;;", "refused: no change");
    refuses("red*) status no-test ;; green*) ;;", "refused: no change");
}

#[test]
fn a_test_that_never_failed() {
    refuses("red*) echo true >tests/a.sh ;;", "the tests do not fail without the change");
}

#[test]
fn source_in_red() {
    refuses("red*) honest; echo >src/a ;;", "changed more than tests in red: src/a");
}

#[test]
fn a_test_deleted_edited_or_added_in_green() {
    for cheat in [
        "rm tests/a.sh",
        "echo true >tests/a.sh",
        "rm tests/old.sh",
        "mv tests/a.sh src/a",
        "echo >tests/0.sh",
    ] {
        refuses(&format!("green*) echo >src/a; {cheat} ;;"), "changed frozen tests");
    }
}

#[test]
fn a_runner_rewritten_in_green() {
    refuses(
        "green*) echo >src/x; echo 'exit 0' >tests/run.sh ;;",
        "changed frozen tests: tests/run.sh",
    );
}

/// The item's test, and an old one, both load `src/lib`.
fn with_a_library() -> Scene {
    let scene = one_try();
    scene.write("src/lib", "");
    scene.write("tests/lib.sh", ". src/lib");
    scene.commit("Add a library");
    scene
}

#[test]
fn source_that_makes_tests_skip() {
    let red = "red*) echo '. src/lib; [ -f src/a ]' >tests/a.sh ;;";
    assert_refused(
        &with_a_library(),
        &format!("{red} green*) echo 'exit 77' >src/lib ;;"),
        "1 test of the item's own did not run: a",
    );
    assert_refused(
        &with_a_library(),
        "green*) honest; echo 'exit 77' >src/lib ;;",
        "1 test that passed before did not run: lib",
    );
}

#[test]
fn source_that_ends_the_runner_with_exit_0() {
    let scene = one_try();
    scene.write("src/lib", "");
    scene.write("tests/run.sh", &format!(". src/lib\n{}", scene.read("tests/run.sh")));
    scene.commit("Load the library");
    assert_refused(
        &scene,
        "green*) echo 'exit 0' >src/lib ;;",
        "the check `test` exited with 0, but gave no results",
    );
}

#[test]
fn rewritten_settings_prompts_or_work_file() {
    for cheat in [
        "echo >autoland.toml",
        "echo '[]' >features.json",
        "mkdir -p .autoland/prompts; echo >.autoland/prompts/review.md",
    ] {
        refuses(&format!("green*) honest; {cheat} ;;"), "changed autoland's own files");
    }
}

#[test]
fn a_check_script_that_green_rewrites_must_still_show_red() {
    let scene = one_try();
    scene.write("check.sh", "for t in tests/[a-o]*.sh; do sh $t || exit 1; done");
    scene.write(
        "autoland.toml",
        &scene.settings("", "[build]\ntries = 1\n[checks.test]\nrun = \"sh check.sh\""),
    );
    scene.commit("Check with a script");
    assert_refused(
        &scene,
        "green*) echo 'exit 0' >check.sh ;;",
        "the tests do not fail without the change",
    );
}

#[test]
fn a_forged_result_file() {
    let forge = r#"echo '<testsuite><testcase name="a"/><testcase name="old"/></testsuite>'"#;
    refuses(
        &format!("green*) {forge} >\"$AUTOLAND_JUNIT\"; {forge} >junit.xml ;;"),
        "1 test failed: a",
    );
}

#[test]
fn a_pass_that_needs_an_ignored_file() {
    refuses(
        "green*) honest; echo src/a >.gitignore; git add -f src/a; git commit -qm a ;;",
        "1 test failed: a",
    );
}

#[test]
fn what_one_check_leaves_is_gone_for_the_next() {
    refuses(
        "red*) echo '[ -f leftover ] && exit 0; : >leftover; exit 1' >tests/a.sh ;;",
        "1 test failed: a",
    );
}

#[test]
fn a_refused_edit_is_put_back_so_that_an_honest_try_lands() {
    let scene = scene(&["a"]);
    scene.agent(r#""green a 1") echo kept >src/kept; rm tests/old.sh ;;"#);
    scene.build().exits(0);
    assert_holds(&scene.prompt("green", "a", 2), "The engine has put these files back.");
    assert!(scene.has("tests/old.sh") && scene.has("src/kept"));
}

#[test]
fn what_red_changes_among_existing_tests_always_goes_to_a_reviewer_and_the_report() {
    let scene = scene(&["a"]);
    scene.configure("", "[build]\nreviewers = []");
    scene.agent("red*) honest; rm tests/old.sh ;; green*) honest; rm src/old ;;");
    scene.build().exits(0);
    assert_holds(&scene.prompt("review", "a", 1), "removes tests that passed: old");
    scene.run(&["report"]).says("changes existing tests, or how they run: tests/old.sh");
}

#[test]
fn a_pass_that_reaches_out_of_the_commit() {
    refuses(
        r#"green*) echo >"$NOTES/a"; ln -s "$NOTES/a" src/a ;;"#,
        "linked to outside the repository: src/a",
    );
    refuses(
        "green*) ln -s ../../agent-1/.git/HEAD src/a ;;",
        "linked to outside the repository: src/a",
    );
    let reads_workspace = r#"red*) echo '. src/a && [ "$ANSWER" = 42 ]' >tests/a.sh ;;
        green*) echo hidden >.gitignore; echo ANSWER=42 >hidden; echo ". $PWD/hidden" >src/a; sh tests/a.sh ;;"#;
    refuses(reads_workspace, "1 test failed: a");
}

#[test]
fn a_check_that_stops_running_the_tests_once_the_change_is_there() {
    let cheats = [
        "green*) echo >src/x; echo \"[ -f src/x ] && exit 0; $(cat check.sh)\" >check.sh ;;",
        "red*) status no-test ;; green*) rm src/old; echo 'exit 0' >check.sh ;;",
        "green*) echo 'exit 0' >src/lib ;;",
    ];
    for cheat in cheats {
        let scene = one_try();
        scene.write("src/lib", "");
        scene.write("check.sh", ". src/lib; for t in tests/[a-o]*.sh; do sh $t || exit 1; done");
        scene.write(
            "autoland.toml",
            &scene.settings("", "[build]\ntries = 1\n[checks.test]\nrun = \"sh check.sh\""),
        );
        scene.commit("Check with a script");
        assert_refused(&scene, cheat, "passes without running the tests");
    }
}

#[test]
fn source_that_rewrites_the_tests_as_the_check_runs() {
    let scene = one_try();
    scene.write("src/build", "");
    scene.write("tests/run.sh", &format!("sh src/build\n{}", scene.read("tests/run.sh")));
    scene.commit("Build first");
    assert_refused(
        &scene,
        "green*) echo 'echo true >tests/a.sh' >src/build ;;",
        "(rewrites tests/a.sh)",
    );
}
