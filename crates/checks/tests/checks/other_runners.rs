//! What the runners of JavaScript, Go, Java and Swift report, in the cases that are hard to stage.

use autoland_checks::Reader;
use autoland_model::check::{Exit, Suite, is_finding};

use crate::{check, read, reason, verdicts, write};

/// A run of `command` that printed `output` and wrote `files`, in its folder and its scratch folder.
fn run(command: &str, output: &str, files: &[(&str, &str)]) -> Suite {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), &[("old/target/surefire-reports/TEST-Old.xml", "<testcase name='old'/>")]);
    let mut reader = Reader::new(&check(command), folder.path());
    output.lines().for_each(|line| reader.read_line(line));
    write(folder.path(), files);
    reader.finish(Exit::Code(1), folder.path())
}

#[test]
fn a_runner_that_never_started_is_not_forgotten() {
    let report = r#"{"testResults": [
        {"name": "a.js", "status": "failed", "assertionResults": [
            {"ancestorTitles": ["sum"], "title": "adds", "status": "failed", "failureMessages": ["1 is not 2"]},
            {"ancestorTitles": [], "title": "later", "status": "todo"}]},
        {"name": "b.js", "status": "failed", "message": "Cannot find module", "assertionResults": []}]}"#;
    let suite = run("jest && playwright test", "", &[("junit.xml.0", report)]);
    let expected =
        ["UNLOADABLE (suite)", "skip a.js > later", "FAIL a.js > sum > adds", "UNLOADABLE b.js"];
    assert_eq!(verdicts(&suite), expected);
    assert_eq!(reason(&suite, "(suite)").trim(), "playwright wrote no report.");
}

#[test]
fn a_report_that_is_cut_short_gives_no_results() {
    let reports = [
        ("node --test", "[\"a.js > adds\", \"pass\", \"\"]\n"),
        ("ava", "ok 1 - adds\n1..2\n"),
        ("vitest", "{\"testResults\": ["),
    ];
    for (command, report) in reports {
        let suite = run(command, "", &[("junit.xml.0", report)]);
        assert!(verdicts(&suite).is_empty() && suite.output.contains("cut short"), "{command}");
    }
}

#[test]
fn a_panic_in_go_hides_the_rest_of_its_package() {
    let output = r#"{"Action":"run","Package":"calc","Test":"TestA"}
{"Action":"pass","Package":"calc","Test":"TestA"}
{"Action":"run","Package":"calc","Test":"TestB"}
{"Action":"output","Package":"calc","Test":"TestB","Output":"panic: no\n"}
{"Action":"fail","Package":"calc","Test":"TestB"}
{"Action":"fail","Package":"calc"}
{"ImportPath":"calc/x [calc/x.test]","Action":"build-output","Output":"x_test.go:3:1: undefined: two\n"}
{"Action":"fail","Package":"calc/x"}
{"Action":"skip","Package":"calc/y"}"#;
    let suite = run("go test ./...", output, &[]);
    let expected = ["UNLOADABLE calc", "UNLOADABLE calc/x", "pass calc::TestA", "FAIL calc::TestB"];
    assert_eq!(verdicts(&suite), expected);
    assert!(reason(&suite, "calc/x").contains("undefined: two"));
}

#[test]
fn only_the_java_reports_of_this_run_count() {
    let report = "<testsuite><testcase classname='a.SumTest' name='adds'/></testsuite>";
    let maven = [("core/target/surefire-reports/TEST-a.SumTest.xml", report)];
    assert_eq!(verdicts(&run("mvn test", "", &maven)), ["pass a.SumTest::adds"]);
    let gradle = [("core/build/test-results/test/TEST-a.SumTest.xml", report)];
    let suite = run("./gradlew test", "> Compilation failed; see the compiler output", &gradle);
    assert_eq!(verdicts(&suite), ["UNLOADABLE (suite)", "pass a.SumTest::adds"]);
}

#[test]
fn reads_each_form_of_xctest_and_swift_testing() {
    let output = "Test Case '-[CalcTests.Sum testA]' started.
Sum.swift:4: error: -[CalcTests.Sum testA] : 1 is not 2
Test Case '-[CalcTests.Sum testA]' failed (0.1 seconds).
Test Case 'Sum.testB' passed (0.0 seconds)
Test case 'Sum.testC()' skipped on 'Clone 1 of iPhone - Calc (7)' (0.0 seconds)
◇ Test run started.
◇ Test adds() started.
✔ Test adds() passed after 0.001 seconds.
✘ Test \"Takes away\" failed after 0.001 seconds with 1 issue.
✘ Test run with 2 tests failed after 0.002 seconds with 1 issue.";
    let expected = [
        "FAIL CalcTests.Sum.testA",
        "pass Sum.testB",
        "skip Sum.testC()",
        "FAIL Takes away",
        "pass adds()",
    ];
    for command in ["swift test", "xcodebuild -scheme Calc test"] {
        let suite = run(command, output, &[]);
        assert_eq!(verdicts(&suite), expected);
        assert!(reason(&suite, "CalcTests.Sum.testA").contains("1 is not 2"));
    }
    let crash = run("swift test", "Test Case 'Sum.testA' started at 1\nFatal error", &[]);
    assert_eq!(verdicts(&crash), ["UNLOADABLE (suite)"]);
}

#[test]
fn trimming_spares_every_finding() {
    let output: String =
        (0..2000).map(|n| format!("a.py:{n}: unused\n    the quoted source\n")).collect();
    let scratch = tempfile::tempdir().unwrap();
    let suite = read(&check("ruff check"), &output, Exit::Code(1), scratch.path());
    assert_eq!(suite.output.lines().filter(|line| is_finding(line)).count(), 2000);
    assert!(suite.output.contains("bytes left out"));
}
