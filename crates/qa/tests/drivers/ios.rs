//! An iOS app, against a scripted `xcrun`. The Swift test itself is neither compiled nor run.

use autoland_model::qa::{Action, AppKind, Trouble};
use serde_json::json;

use crate::{Bench, click, expect, faults, misses};

/// Logs each call, and answers the fixed test's run according to the last action in it.
const XCRUN: &str = r#"#!/bin/sh
here=${0%/*}
echo "$* $TEST_RUNNER_AUTOLAND_ACTIONS" >>"$here/calls"
report() { echo "noise <autoland-report>{\"labels\":[\"Notes\"],$1}</autoland-report>"; }
case $2 in
list) cat "$here/devices" ;;
build-for-testing)
    cat NotesUITests/*.swift >"$here/compiled"
    if [ -f broken ]; then echo 'Compiling'; echo 'A.swift:1: error: no such type'; exit 65; fi ;;
-showBuildSettings)
    echo '[{"buildSettings": {"PRODUCT_TYPE": "com.apple.product-type.framework"}},
        {"buildSettings": {"PRODUCT_TYPE": "com.apple.product-type.application",
        "PRODUCT_BUNDLE_IDENTIFIER": "test.notes", "TARGET_BUILD_DIR": "built",
        "FULL_PRODUCT_NAME": "Notes.app"}}]' ;;
test-without-building)
    cp "$here/screen.png" "$TEST_RUNNER_AUTOLAND_PICTURE"
    case ${TEST_RUNNER_AUTOLAND_ACTIONS##*\{} in
    *Missing*) report '"crashed":false,"miss":"nothing is labelled Missing"' ;;
    *Crash*) report '"crashed":true,"miss":"lost the connection"' ;;
    *Silent*) echo 'Executed 0 tests' ;;
    *expect*) report '"crashed":false,"searched":"Milk, 12 notes"' ;;
    *) report '"crashed":false' ;;
    esac ;;
esac
"#;

/// A project, and simulators of which those in `booted` are running.
fn bench(booted: &[&str]) -> Bench {
    let files =
        [("Notes.xcodeproj/project.pbxproj", ""), ("NotesUITests/Own.swift", "// Their own")];
    let mut bench = Bench::new(AppKind::Ios, "", &files);
    (bench.app.scheme, bench.app.ui_tests) = ("Notes".into(), "NotesUITests/".into());
    let device = |name: &str, udid: &str| {
        let state = if booted.contains(&udid) { "Booted" } else { "Shutdown" };
        json!({"name": name, "udid": udid, "state": state})
    };
    let devices = json!({"devices": {
        "com.apple.CoreSimulator.SimRuntime.iOS-9-3": [device("iPhone 6", "OLD")],
        "com.apple.CoreSimulator.SimRuntime.iOS-18-10": [
            device("iPhone 16", "NEW"), device("iPhone 8", "SMALL"), device("iPad Air", "PAD"),
        ],
        "com.apple.CoreSimulator.SimRuntime.iOS-18-2": [device("iPhone 16", "MIDDLE")],
        "com.apple.CoreSimulator.SimRuntime.watchOS-26-0": [device("Apple Watch", "WATCH")],
    }});
    bench.write("bin/devices", &devices.to_string());
    bench.write("bin/xcrun", XCRUN);
    image::RgbImage::new(2, 4).save(bench.path("bin/screen.png")).unwrap();
    bench
}

fn calls(bench: &Bench) -> Vec<String> {
    let calls = fs_err::read_to_string(bench.path("bin/calls")).unwrap();
    calls.lines().map(|call| call.trim().to_owned()).collect()
}

fn count(calls: &[String], part: &str) -> usize {
    calls.iter().filter(|call| call.contains(part)).count()
}

#[test]
fn it_builds_once_and_replays_the_flow_so_far_on_a_fresh_install() {
    let bench = bench(&[]);
    let recording = bench.replay(&[&[click("Add"), expect("Milk")]]);
    assert_eq!((&*recording.device, misses(&recording)), ("iPhone 16, iOS 18.10", vec![""]));
    let take = &recording.takes[1];
    assert_eq!(bench.picture(&take.steps[2]), fs_err::read(bench.path("bin/screen.png")).unwrap());
    let views: Vec<_> = take.views.iter().map(|view| view.action.to_string()).collect();
    assert_eq!(views, ["switch to the dark view", "switch to the landscape view"]);

    let calls = calls(&bench);
    assert_eq!(count(&calls, "build-for-testing"), 1);
    assert_eq!(count(&calls, "simctl ui NEW appearance dark"), 2);
    let flow = serde_json::to_string(&take.flow.actions).unwrap();
    let at = calls.iter().position(|call| call.ends_with(&flow)).unwrap();
    let before = ["simctl uninstall NEW test.notes", "simctl install NEW built/Notes.app"];
    assert_eq!(calls[at - 2..at], before);
    for part in ["-only-testing:NotesUITests/AutolandFlow/testFlow", "Notes.xcodeproj", "id=NEW"] {
        assert!(calls[at].contains(part), "{}", calls[at]);
    }
    assert_eq!(calls.last().unwrap(), "simctl shutdown NEW");

    let compiled = fs_err::read_to_string(bench.path("bin/compiled")).unwrap();
    assert!(compiled.starts_with("// Their own\n") && compiled.contains("class AutolandFlow"));
}

#[test]
fn a_booted_iphone_is_preferred_and_left_running() {
    let bench = bench(&["OLD", "PAD"]);
    bench.write("checkout/Notes.xcworkspace/contents.xcworkspacedata", "");
    assert_eq!(bench.replay(&[]).device, "iPhone 6, iOS 9.3");
    let calls = calls(&bench);
    assert_eq!(count(&calls, "simctl boot ") + count(&calls, "shutdown"), 0);
    assert_eq!(count(&calls, "-workspace "), count(&calls, "xcodebuild"));
}

#[test]
fn a_named_device_must_exist() {
    let mut bench = bench(&["OLD"]);
    bench.app.device = "iPad Air".into();
    assert_eq!(bench.replay(&[]).device, "iPad Air, iOS 18.10");
    bench.app.device = "iPhone 3".into();
    let why = "no iOS simulator is called \"iPhone 3\"".into();
    assert_eq!(bench.replay(&[]).trouble, Some(Trouble::Machine(why)));
}

#[test]
fn a_crash_is_a_fault_and_a_miss_is_left_out_of_later_runs() {
    let bench = bench(&[]);
    let run = Action::Run { command: "ls".into() };
    let recording = bench.replay(&[&[click("Missing")], &[click("Crash")], &[run]]);
    let misses = misses(&recording);
    assert_eq!(misses[..2], ["nothing is labelled Missing", ""]);
    assert!(misses[2].starts_with("cannot run `ls` in the simulator; the actions are click"));
    assert_eq!(faults(&recording.takes[2].steps), ["the app crashed"]);
    assert_eq!(count(&calls(&bench), "Missing"), 1);
}

#[test]
fn a_failed_build_or_a_test_that_does_not_report_is_trouble_with_the_app() {
    let bench = bench(&[]);
    let trouble = bench.replay(&[&[click("Silent")]]).trouble;
    assert!(matches!(&trouble, Some(Trouble::App(why)) if why.contains("Executed 0 tests")));
    bench.write("checkout/broken", "");
    let why = "the build failed:\nA.swift:1: error: no such type".into();
    assert_eq!(bench.replay(&[]).trouble, Some(Trouble::App(why)));
}

#[test]
fn the_test_is_not_written_outside_the_checkout() {
    let mut bench = bench(&[]);
    bench.app.ui_tests = "../home".into();
    let why = "`app.ui_tests` is not a folder of the project".into();
    assert_eq!(bench.replay(&[]).trouble, Some(Trouble::App(why)));
}

#[test]
fn no_simulator_or_no_xcrun_is_trouble_with_the_machine() {
    let bench = bench(&[]);
    bench.write("bin/devices", r#"{"devices": {}}"#);
    let why = "no iPhone simulator is installed".into();
    assert_eq!(bench.replay(&[]).trouble, Some(Trouble::Machine(why)));
    fs_err::remove_file(bench.path("bin/xcrun")).unwrap();
    let trouble = bench.replay(&[]).trouble;
    assert!(matches!(&trouble, Some(Trouble::Machine(why)) if why.contains("needs Xcode's")));
}

#[test]
fn an_expectation_is_judged_by_the_text_that_the_test_reports() {
    let recording = bench(&[]).replay(&[&[expect("12 notes")], &[expect("2 notes")]]);
    assert_eq!(misses(&recording), ["", r#""2 notes" is not in: Milk, 12 notes"#]);
}
