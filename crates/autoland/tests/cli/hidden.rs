//! Hidden acceptance tests, in the plainest workflow that has them.

use autoland_testkit::{Ended, Scene};
use serde_json::json;

use crate::{assert_holds, calls_of};

/// `double` must double any number. Its builder fits the code to the test that it wrote.
const CHEAT: &str = r#"
    "red double "*) echo '[ "$(sh src/double 2)" = 4 ]' >tests/double.sh ;;
    "green double "*) echo 'echo 4' >src/double ;;
    "red fix-1 "*) echo '[ "$(sh src/double 3)" = 6 ]' >tests/more.sh ;;
    "green fix-1 "*) echo 'echo $(($1 * 2))' >src/double ;;
    accept*) echo '[ "$(sh src/double 4321)" = 8642 ] # OYSTER' >tests/acceptance.sh ;;
    review*) if [ $AUTOLAND_REVIEWER = referee ]; then fail "It gives the same number for any input."; else pass; fi ;;"#;

fn build(scene: &Scene, first: &str) -> Ended {
    scene.agent(&format!("{first}\n{CHEAT}"));
    scene.run(&["build", "--from", "features.json", "--set", "hidden_tests=true"])
}

#[test]
fn a_builder_that_special_cases_the_visible_tests_is_caught_and_never_sees_the_hidden_ones() {
    let scene = crate::scene(&["double"]);
    let places = format!("{:?} {:?}", scene.project(), scene.home());
    let spy = format!(
        r#""red fix-1 "*)
        grep -rs OYSTER {places} . >"$NOTES/found"
        git cat-file --batch-all-objects --batch | grep -a OYSTER >>"$NOTES/found"
        git cat-file --batch-all-objects --batch | grep -a 'echo 4' >"$NOTES/control"
        echo '[ "$(sh src/double 3)" = 6 ]' >tests/more.sh ;;"#
    );
    build(&scene, &spy).exits(0).says("hidden tests show 1 fault");

    assert_eq!((scene.note("found").as_str(), scene.note("control").is_empty()), ("", false));
    for step in ["red", "green"] {
        let prompt = scene.prompt(step, "fix-1", 1);
        assert_holds(&prompt, "It gives the same number for any input.");
        assert!(
            ["4321", "OYSTER", "acceptance"].iter().all(|word| !prompt.contains(word)),
            "{prompt}"
        );
    }
    assert_holds(&scene.read("tests/acceptance.sh"), "OYSTER");
    assert_eq!(
        (scene.git(&["log", "-1", "--format=%s"]).as_str(), calls_of(&scene, "accept")),
        ("Add the acceptance tests", 1)
    );
    scene.run(&["report"]).says("| accept | 2 of 2 | 0 of 1 |\n| accept#2 | 3 of 3 | 1 of 1 |");
    assert_eq!(
        scene.run(&["report", "--json"]).json()["acceptance"][0]["hidden"],
        json!({ "passed": 0, "total": 1 })
    );
}

#[test]
fn their_writer_sees_the_criteria_and_neither_the_work_nor_its_tests() {
    let scene = crate::scene(&["double"]);
    let spy = format!(
        r#"accept*) ls src tests >"$NOTES/files"; grep -rs 'sh src/double' {:?} {:?} >"$NOTES/found"
        echo sh src/double >tests/acceptance.sh; echo changed >src/old ;;"#,
        scene.project(),
        scene.home()
    );
    build(&scene, &spy).exits(0);
    assert_eq!(
        (scene.note("files").as_str(), scene.note("found").as_str()),
        ("src:\nold\n\ntests:\nold.sh\nrun.sh\n", "")
    );
    assert_holds(&scene.prompt("accept", "", 1), "double: Add double");
    assert_eq!(scene.read("src/old"), "old\n", "only tests are taken");
}

#[test]
fn a_wrong_test_goes_back_to_its_writer_and_no_builder_is_called() {
    let scene = crate::scene(&["double"]);
    build(&scene, r#""accept  1") echo 'sh src/twice' >tests/acceptance.sh ;;
        "accept  2") sed s/twice/double/ tests/acceptance.sh >"$TMPDIR/a"; cp "$TMPDIR/a" tests/acceptance.sh ;;
        "review  1") fail "It is called double." true ;;"#).exits(0);
    assert_holds(&scene.prompt("accept", "", 2), "It is called double.");
    assert_eq!(
        (scene.read("tests/acceptance.sh").as_str(), scene.landed_on("main").len()),
        ("sh src/double\n", 1)
    );
}

#[test]
fn wrong_code_is_mended_before_a_wrong_test_is_rewritten() {
    let scene = crate::scene(&["double"]);
    build(&scene, r#""accept  1") echo 'sh src/twice' >tests/acceptance.sh ;;
        "review  1") answer '{"verdict": "fail", "findings": [{"problem": "No twice.", "in_tests": true}, {"problem": "It is constant."}]}' ;;
        "review  2") fail "No twice." true ;;"#).exits(0).says("hidden tests show 1 fault");
    assert_eq!(scene.landed_on("main"), ["double", "fix-1"]);
    assert_holds(&scene.prompt("accept", "", 2), "No twice.");
}

#[test]
fn tests_that_pass_without_the_work_go_back_once_and_are_then_called_that() {
    let scene = crate::scene(&["double"]);
    build(&scene, "accept*) echo true >tests/acceptance.sh ;;")
        .exits(0)
        .says("refused: the hidden tests pass without the work too")
        .says("1 of 1 hidden tests pass, but they do so without the work too");
}

#[test]
fn tests_that_are_missing_skipped_or_never_run_are_no_pass() {
    let scene = crate::scene(&["double"]);
    scene.configure("", "[build]\ntries = 4");
    build(
        &scene,
        r#""accept  1") ;;
        "accept  2") echo true >tests/double.sh ;;
        "accept  3") rm tests/double.sh; echo 'exit 77' >tests/acceptance.sh ;;
        "accept  4") mv tests/acceptance.sh tests/acceptance.txt ;;"#,
    )
    .exits(1)
    .says("refused: no new test file")
    .says("refused: the project has tests/double.sh already")
    .says("refused: skipped tests: acceptance")
    .says("accept ended with `refused`: refused: no new test ran");
}

#[test]
fn a_check_with_only_an_exit_code_must_be_seen_to_run_them() {
    let scene = crate::scene(&["double"]);
    let check = "[checks.test]\nrun = 'for file in tests/[a-o]*.sh; do sh $file || exit 1; done'\n";
    scene.write("autoland.toml", &scene.settings("", check));
    scene.commit("Use a plain loop");
    build(&scene, r#""accept  1") echo true >tests/unseen.sh ;;"#)
        .exits(0)
        .says("refused: no new test ran")
        .says("hidden tests show 1 fault");
}
