//! The `qa` stage, on apps that need no browser.

use std::os::unix::fs::PermissionsExt;

use autoland_testkit::{Ended, Scene};
use serde_json::json;

use crate::{assert_holds, calls_of, json_in};

pub(crate) const TRY: &str = r#"
[inputs]
items = { type = "items" }

[[stage]]
name = "build"
do = "build"
items = "inputs.items"

[[stage]]
name = "qa"
do = "qa"
on.fail = { goto = "fix", times = 1 }

[[stage]]
name = "fix"
do = "build"
when = "qa.items"
items = "qa.items"
on.done = { goto = "qa", times = 1 }
"#;
pub(crate) const REPLAY: &str = "[[stage]]\nname = \"qa\"\ndo = \"qa\"\nexplore = false\n";

const TERMINAL: &str = "[app]\nkind = \"terminal\"\nstart = \"sh src/app\"\n";
const FLOW: &str = "./qa flow greet --covers a && ./qa run 'app Ann' && ./qa expect 'Hello, Ann'";
const SOAK: &str = "./qa flow soak --soak --covers a; for n in 0 1 2 3 4 5 6 7 8 9; do ./qa run \"app $n\"; done; ./qa expect 9";
pub(crate) const NOTHING: &str = r#"answer '{"findings": []}'"#;

fn greeter(tables: &str) -> Scene {
    let scene = crate::scene(&["a"]);
    scene.write("src/app", "echo \"Hello, $1\"\n");
    scene.write(".autoland/workflows/try.toml", TRY);
    scene.write(".autoland/workflows/replay.toml", REPLAY);
    scene.configure("", tables);
    scene
}

fn try_with(scene: &Scene, branches: &str) -> Ended {
    scene.agent(branches);
    scene.run(&["try", "--from", "features.json", "--fresh"])
}

fn judged(verdict: &str) -> String {
    format!(
        r#"answer '{{"findings": [], "pictures": [{{"flow": "greet", "name": "hello", "verdict": "{verdict}", "why": "It shouts."}}]}}'"#
    )
}

fn judged_by(scene: &Scene) -> serde_json::Value {
    json_in(scene, "qa-report.json")["flows"][1]["steps"][3]["judged_by"].clone()
}

#[test]
fn a_tester_that_claims_success_without_acting_is_refused() {
    let scene = greeter(TERMINAL);
    let claim = r#"echo '{"status": "passed"}' >qa-report.json; answer '{"summary": "All flows pass.", "findings": []}'"#;
    try_with(&scene, &format!("qa*) ./qa flow greet --covers a; {claim} ;;"))
        .exits(1)
        .says("qa ended with `refused`: refused: the engine recorded no flow");
    assert_eq!((calls_of(&scene, "qa"), scene.has("qa-report.json")), (3, false));
}

#[test]
fn every_feature_needs_a_flow_and_every_finding_one_that_was_recorded() {
    let scene = greeter(&format!("{TERMINAL}[build]\ntries = 4"));
    try_with(
        &scene,
        &format!(
            r#""qa  1") ./qa flow other --covers a && ./qa run app && ./qa expect Oops --absent; {NOTHING} ;;
        "qa  2") {FLOW}; {NOTHING} ;;
        "qa  3") {SOAK}; answer '{{"findings": [{{"flow": "dreamt", "problem": "Slow"}}]}}' ;;
        qa*) {NOTHING} ;;"#
        ),
    )
    .exits(0)
    .says("refused: no flow covers a")
    .says("refused: there is no soak flow")
    .says("never recorded: dreamt")
    .says("4 of 4 flows verified");
    assert_eq!(json_in(&scene, "qa-report.json")["commit"], scene.git(&["rev-parse", "HEAD~"]));
}

#[test]
fn a_flow_that_is_recorded_again_is_named_and_a_persons_own_picture_stays() {
    let scene = greeter(TERMINAL);
    scene.write("screenshots/qa-mine.png", "mine");
    scene.commit("Add a picture");
    try_with(&scene, &format!("qa*) {FLOW}; {SOAK}; {NOTHING} ;;")).exits(0);
    scene.write("src/app", "echo \"Bye, $1\"\n");
    scene.commit("Leave");
    try_with(&scene, &format!("qa*) {}; {NOTHING} ;;", FLOW.replace("Hello", "Bye")))
        .exits(0)
        .says("These flows stopped working, and a tester recorded them again: greet.");
    assert_eq!(scene.read("screenshots/qa-mine.png"), "mine");
}

#[test]
fn a_tester_can_neither_read_the_tests_nor_touch_the_recording() {
    let scene = greeter(TERMINAL);
    let project = scene.project();
    try_with(&scene, &format!(r#"qa*) ls -A >"$NOTES/files"; cat {project:?}/tests/old.sh >"$NOTES/tests"
        ./qa flow peek; ./qa run 'cat tests/old.sh tests/a.sh' >>"$NOTES/tests"
        for file in {project:?}/.git/autoland/*/*/steps/pictures/*/*/*.jsonl {project:?}/.git/autoland/*/steps/pictures/*/*/*.jsonl; do
            [ -f "$file" ] && signal seen && (echo >>"$file") && signal forged
            ./qa run "echo >>$file && : >$NOTES/forged"
        done
        {FLOW}; {SOAK}; {NOTHING} ;;"#)).exits(0);
    assert_eq!(scene.note("files"), "qa\n");
    assert!(!scene.note("tests").contains("-f "), "{}", scene.note("tests"));
    assert_eq!(["seen", "forged"].map(|note| scene.notes().join(note).exists()), [true, false]);
}

/// Its latest run waits for the sign-off of a picture that differs from its golden image.
pub(crate) fn with_a_changed_picture() -> Scene {
    let scene = greeter(TERMINAL);
    try_with(
        &scene,
        &format!("qa*) {FLOW} && ./qa screenshot hello --expect Hi; {SOAK}; {NOTHING} ;;"),
    )
    .exits(0);
    scene.run(&["answer", "1", "accept"]).exits(0);
    scene.run(&["resume"]).exits(0);
    scene.write("src/app", "echo \"Hello, $1!!! GOOD TO SEE YOU\"\n");
    scene.commit("Shout");
    scene.run(&["replay"]).exits(0);
    scene
}

#[test]
fn a_new_golden_image_waits_for_a_person_and_then_decides_alone() {
    let scene = greeter(TERMINAL);
    let shot = format!("{FLOW} && ./qa screenshot hello --expect 'A greeting'");
    try_with(&scene, &format!("qa*) {shot}; {SOAK}; {} ;;", judged("right")))
        .exits(0)
        .says("Address:  sh src/app\n  Action:   run `app Ann`\n  Expected: A greeting");
    assert_eq!(
        (judged_by(&scene), scene.has("tests/golden/qa-greet--hello.png")),
        (json!("model"), false)
    );
    scene.run(&["answer", "1", "accept"]).exits(0);
    scene.run(&["resume"]).exits(0).says("Sign off the pictures of greet");
    assert_eq!(
        (scene.has("tests/golden/qa-greet--hello.png"), scene.has("tests/golden/pending")),
        (true, false)
    );
    scene.run(&["replay"]).exits(0);
    assert_eq!((judged_by(&scene), &scene.status()["questions"]), (json!("golden"), &json!([])));

    scene.write("src/app", "echo \"Hello, $1!!! GOOD TO SEE YOU\"\n");
    scene.commit("Shout");
    scene
        .run(&["replay", "--fresh"])
        .exits(0)
        .says("% from tests/golden/qa-greet--hello.png")
        .says("only you can say");
    assert!(scene.has("screenshots/qa-greet--hello--difference.png"));
    scene.run(&["answer", "1", "adjust", "Do", "not", "shout."]).exits(0);
    scene.run(&["resume"]).exits(0);
    scene.run(&["replay", "--fresh"]).exits(1).says("Adjust: Do not shout.");
    assert_eq!(calls_of(&scene, "qa"), 1, "replays take no agent");

    let fix = r#"green*) honest; echo 'echo "Hello, $1"' >src/app ;;"#;
    try_with(&scene, &format!("qa*) {SOAK}; {} ;; {fix}", judged("wrong")))
        .exits(0)
        .says("Fix how hello looks: It shouts.");
    assert_holds(&scene.prompt("qa", "", 2), "Flow greet, name hello, expected \"A greeting\"");
    assert_eq!(judged_by(&scene), "golden");
    scene.run(&["verify", "HEAD~8..HEAD"]).exits(0);
}

#[test]
fn a_sign_off_counts_only_for_the_picture_that_was_asked_about() {
    let scene = greeter(TERMINAL);
    try_with(
        &scene,
        &format!("qa*) {FLOW} && ./qa screenshot hello --expect Hi; {SOAK}; {NOTHING} ;;"),
    )
    .exits(0)
    .says("only you can say");
    scene.write("tests/golden/pending/qa-greet--hello.png", "another");
    scene.commit("Swap the picture");
    scene.run(&["answer", "1", "accept"]).exits(0);
    scene.run(&["resume"]).exits(0);
    assert!(!scene.has("tests/golden/qa-greet--hello.png"));
}

#[test]
fn only_a_setting_switches_qa_off_and_no_builder_can_write_its_files() {
    let scene = greeter(TERMINAL);
    scene.write("qa-report.json", "{\"status\": \"passed\"}");
    scene.write(".gitignore", "screenshots/\n");
    scene.commit("Claim a pass");
    let forge = r#""red a 1") honest; mkdir tests/golden tests/qa-flows; echo x | cat >tests/golden/qa-a--b.png; echo {} >tests/qa-flows/a.json ;;"#;
    try_with(&scene, &format!("{forge} qa*) {FLOW}; {SOAK}; {NOTHING} ;;"))
        .exits(0)
        .says("changed autoland's own files: tests/golden/qa-a--b.png, tests/qa-flows/a.json")
        .says("3 of 3 flows verified");
    assert!(
        scene.has("screenshots/qa-greet-step-1.png")
            && scene.git(&["ls-files", "screenshots"]).is_empty(),
        "what is ignored is not committed"
    );

    scene.configure("", &format!("{TERMINAL}[qa]\nenabled = false"));
    scene.run(&["replay"]).exits(0).says("not tried: `enabled` is false under [qa]");
    scene.configure("", "[app]\nkind = \"other\"");
    scene.run(&["replay", "--fresh"]).exits(0).says("not tried: an app of this kind needs `drive`");
    scene.run(&["report"]).says("| qa | skipped |");
}

#[test]
fn a_broken_app_is_a_finding_and_a_missing_browser_stops_the_run() {
    let scene = greeter("[app]\nkind = \"http\"\nstart = \"sh src/app && exit 3\"");
    scene.run(&["replay"]).exits(1).says("Make the app start");
    scene.configure("", "[app]\nkind = \"web\"\nstart = \"sh src/app\"");
    scene
        .run(&["replay", "--fresh"])
        .exits(1)
        .says("cannot try the app")
        .says("`browser` under [qa]");
    scene.configure("", "[app]\nkind = \"web\"");
    scene.run(&["replay"]).exits(2).says("an app of this kind needs `start`");
    scene.write("tests/qa-flows/mine.json", "\u{feff}{\"actions\": [{\"do\": \"fly\"}]}");
    scene.configure("", TERMINAL);
    scene
        .run(&["replay", "--fresh"])
        .exits(1)
        .says("cannot replay tests/qa-flows/mine.json: unknown variant `fly`");
}

#[test]
fn a_service_is_tried_through_requests_and_its_log_can_settle_a_picture() {
    let scene = greeter("[app]\nkind = \"http\"\nstart = \"node src/service.js\"");
    scene.add_tools(&["node"]);
    let service = "require('http').createServer((request, response) => { console.log('served ' + request.url);\n\
        response.statusCode = request.url === '/boom' ? 500 : 200; response.end('ok'); }).listen(process.env.PORT);\n";
    scene.write("src/service.js", service);
    scene.commit("Serve");
    try_with(&scene, &format!(r#"qa*) ./qa flow greet --covers a && ./qa request post /notes '{{}}' && ./qa expect '200 OK'
        ./qa screenshot hello --expect ok --log 'served /notes'
        ./qa flow soak --soak --covers a; for n in 0 1 2 3 4 5 6 7 8 boom; do ./qa request GET /$n; done; ./qa expect ok; {NOTHING} ;;
        "green fix-1 "*) honest; sed s/500/404/ src/service.js >"$TMPDIR/a"; cp "$TMPDIR/a" src/service.js ;;"#)).exits(0)
        .says("Fix a failed request").says("Address:  http://localhost:8000/");
    assert_eq!((judged_by(&scene), calls_of(&scene, "qa")), (json!("logs"), 1));
}

#[test]
fn any_other_app_is_tried_with_the_users_own_commands() {
    let drive = r#"[ "$AUTOLAND_ACTION" != click ] || echo "clicked $AUTOLAND_TARGET" >"$APP_DATA/screen"; cat "$APP_DATA/screen" || echo ready"#;
    let scene = greeter(&format!("[app]\nkind = \"other\"\ndrive = '{drive}'"));
    try_with(&scene, &format!("qa*) ./qa flow go --covers a --soak && ./qa click Go --times 10 && ./qa expect 'clicked Go'; {NOTHING} ;;"))
        .exits(0).says("2 of 2 flows verified");
}

#[test]
fn an_ios_app_is_tried_through_xcrun() {
    // A terminal's picture stands in for the simulator's.
    let scene = greeter(TERMINAL);
    scene.run(&["replay"]).exits(0);
    std::fs::copy(
        scene.project().join("screenshots/qa-cold-start-step-0.png"),
        scene.notes().join("screen.png"),
    )
    .unwrap();
    let xcrun = r#"#!/bin/sh
        echo "$1 $2" >>"$NOTES/xcrun"
        case $2 in
        list) echo '{"devices": {"com.apple.CoreSimulator.SimRuntime.iOS-18-2": [{"name": "iPhone 16", "udid": "U", "state": "Shutdown"}]}}' ;;
        -showBuildSettings) echo '[{"buildSettings": {"PRODUCT_TYPE": "com.apple.product-type.application",
            "PRODUCT_BUNDLE_IDENTIFIER": "test.notes", "TARGET_BUILD_DIR": "built", "FULL_PRODUCT_NAME": "Notes.app"}}]' ;;
        test-without-building) cp "$NOTES/screen.png" "$TEST_RUNNER_AUTOLAND_PICTURE"
            echo '<autoland-report>{"labels": ["Notes"], "searched": "Notes", "crashed": false}</autoland-report>' ;;
        esac"#;
    std::fs::write(scene.bin().join("xcrun"), xcrun).unwrap();
    std::fs::set_permissions(scene.bin().join("xcrun"), PermissionsExt::from_mode(0o755)).unwrap();
    scene.write("Notes.xcodeproj/project.pbxproj", "");
    scene.write("NotesUITests/Own.swift", "// Their own\n");
    scene.configure("", "[app]\nkind = \"ios\"\nscheme = \"Notes\"\nui_tests = \"NotesUITests\"");
    try_with(&scene, &format!("qa*) ./qa flow add --covers a --soak && ./qa click Add --times 10 && ./qa expect Notes; {NOTHING} ;;"))
        .exits(0).says("2 of 2 flows verified");
    assert_eq!(json_in(&scene, "qa-report.json")["simulator_device"], "iPhone 16, iOS 18.2");
    for call in ["simctl install", "xcodebuild test-without-building", "simctl shutdown"] {
        assert_holds(&scene.note("xcrun"), call);
    }
}
