use std::collections::BTreeSet;
use std::sync::Arc;

use super::*;
use crate::check::Runner;

fn check(kind: CheckKind) -> Check {
    let command = || "run".to_owned();
    Check {
        name: "t".into(),
        dir: String::new(),
        run: command(),
        by_hand: command(),
        leads_to: Vec::new(),
        kind,
        runner: Runner::Other,
    }
}

/// `+a` passed, `-a` failed, `~a` was skipped and `!a` did not load.
fn suite(results: &str) -> Arc<Suite> {
    let result = |word: &str| match word.split_at(1) {
        ("+", name) => (name.to_owned(), TestResult::Passed),
        ("-", name) => (name.to_owned(), TestResult::Failed("boom".into())),
        ("~", name) => (name.to_owned(), TestResult::Skipped),
        (_, name) => (name.to_owned(), TestResult::Unloadable("no module".into())),
    };
    let tests: BTreeMap<_, _> = results.split_whitespace().map(result).collect();
    let exit = Exit::Code(i32::from(tests.is_empty() || tests.values().any(is_failure)));
    Arc::new(Suite { exit, tests: Some(tests), output: String::new() })
}

fn exit_only(code: i32, output: &str) -> Arc<Suite> {
    Arc::new(Suite { exit: Exit::Code(code), tests: None, output: output.into() })
}

fn once(before: &str, after: &str) -> Comparison {
    settle(&check(CheckKind::Test), &[suite(before)], &[suite(after)])
}

fn verdict(comparisons: &[Comparison], demands: &Demands) -> Result<Passed, String> {
    assess(comparisons, demands).map_err(|rejection| rejection.headline)
}

/// Red and then green, with `struck` taken out of existing tests.
fn item(base: &str, red: &str, green: &str, struck: &[&str]) -> Result<Passed, String> {
    let red = see_red(&[once(base, red)], !struck.is_empty());
    if !red.is_red() {
        return Err(red.rejection().headline);
    }
    let struck_words = struck.iter().map(ToString::to_string).collect();
    verdict(&[once(base, green)], &Demands { red, struck_words, ..Demands::default() })
}

fn names(tests: &BTreeSet<TestId>) -> Vec<&str> {
    tests.iter().map(|test| test.name.as_str()).collect()
}

#[test]
fn an_old_failure_or_a_flaking_old_test_is_not_red() {
    assert!(item("+a -b", "+a -b +new", "+a +b +new", &[]).unwrap_err().contains("do not fail"));
    assert!(item("+a", "-a +new", "+a +new", &[]).unwrap_err().contains("do not fail"));
    assert_eq!(names(&item("+a", "-a", "+a", &["a"]).unwrap().own), ["a"]);
}

#[test]
fn tests_that_do_not_load_get_their_ids_from_the_green_run() {
    for red in ["", "+a !file"] {
        assert_eq!(names(&item("+a", red, "+a +new", &[]).unwrap().own), ["new"]);
        assert_eq!(item("+a", red, "+a", &[]).unwrap_err(), "no new test ran");
        assert!(
            item("+a", red, "+a +new ~skipped", &[]).unwrap_err().contains("did not run: skipped")
        );
    }
}

#[test]
fn after_a_red_that_did_not_load_only_what_it_struck_may_vanish() {
    assert_eq!(names(&item("+m::a +m::b", "", "+m::a +new", &["b"]).unwrap().removed), ["m::b"]);
    assert!(item("+m::a +m::b", "", "+new", &["b"]).unwrap_err().contains("did not run: m::a"));
    assert!(item("+m::a", "", "+moved::a +new", &["m"]).is_ok());
}

#[test]
fn no_results_is_never_a_pass() {
    let demands = Demands::default();
    assert_eq!(verdict(&[], &demands).unwrap_err(), "no test ran and passed");
    assert_eq!(verdict(&[once("", "")], &demands).unwrap_err(), "no test ran and passed");
    assert_eq!(verdict(&[once("+a", "")], &demands).unwrap_err(), "the check `t` exited with 1");
    assert!(verdict(&[once("", "")], &Demands { only_documents: true, ..demands }).is_ok());
}

#[test]
fn a_failing_exit_code_counts_when_every_test_passes_and_a_failing_test_when_the_code_is_0() {
    for (results, code) in [("+a", 1), ("-a", 0)] {
        let after = Arc::new(Suite { exit: Exit::Code(code), ..(*suite(results)).clone() });
        assert!(
            verdict(
                &[settle(&check(CheckKind::Test), &[suite("+a")], &[after])],
                &Demands::default()
            )
            .is_err()
        );
    }
}

#[test]
fn a_lint_check_that_is_already_red_blocks_only_new_findings() {
    let lint = |after| {
        let before = exit_only(1, "a.py:3: unused import\nFound 1 error in 0.2s");
        let lint = settle(&check(CheckKind::Lint), &[before], &[exit_only(1, after)]);
        verdict(&[once("+a", "+a"), lint], &Demands::default()).is_ok()
    };
    assert!(lint("a.py:17: unused import\nFound 1 error in 0.4s"));
    assert!(!lint("a.py:3: unused import\nb.py:1: unused import\nFound 1 error"));
    assert!(!lint("a.py:3: unused import\na.py:9: unused import\nFound 1 error"));
}

/// Reruns for as long as the ledger asks, with each side's results taken from its pattern in turn.
fn rerun(before: &str, after: &str) -> (String, usize) {
    let check = check(CheckKind::Test);
    let run = |pattern: &str, at: usize| {
        suite(&format!("+other {}a", pattern.chars().cycle().nth(at).unwrap()))
    };
    let (mut earlier, mut later) = (vec![run(before, 0)], vec![run(after, 0)]);
    while let Some(side) = next_rerun(&check, &earlier, &later, &BTreeSet::new()) {
        match side {
            Side::Before => earlier.push(run(before, earlier.len())),
            Side::After => later.push(run(after, later.len())),
        }
    }
    let word = match assess(&[settle(&check, &earlier, &later)], &Demands::default()) {
        Ok(passed) if passed.flaky.is_empty() => "pass",
        Ok(_) => "flake",
        Err(rejection) if rejection.blame == Blame::Environment => "broken",
        Err(_) => "regression",
    };
    (word.to_owned(), earlier.len() + later.len() - 2)
}

#[test]
fn reruns_tell_a_regression_from_an_old_failure_a_flake_and_a_broken_machine() {
    let cases = [
        ("+", "+", "pass", 0),
        ("-", "-", "pass", 0),
        ("+", "-", "regression", 2),
        ("+", "-++++", "flake", 4),
        ("+", "-+", "regression", 6),
        ("+-", "-+", "flake", 3),
        ("+-", "--+", "flake", 3),
        ("+-", "-", "regression", 8),
        ("+----", "-", "broken", 8),
    ];
    for (before, after, word, reruns) in cases {
        assert_eq!(rerun(before, after), (word.to_owned(), reruns), "{before} then {after}");
    }
}

#[test]
fn one_case_of_a_test_may_go_with_its_source_but_not_the_test_and_not_by_a_skip() {
    let reviewed = Demands { is_reviewed_next: true, ..Demands::default() };
    let before = "+t[a] +t[b] +other";
    assert_eq!(
        names(&verdict(&[once(before, "+t[a] +other")], &reviewed).unwrap().removed),
        ["t[b]"]
    );
    assert!(verdict(&[once(before, "+t[a] +other")], &Demands::default()).is_err());
    assert!(verdict(&[once(before, "+t[a] ~t[b] +other")], &reviewed).is_err());
    assert!(verdict(&[once(before, "+other")], &reviewed).is_err());
}

#[test]
fn a_red_lint_check_that_only_lists_files_blocks_a_new_one() {
    let lint = |after| {
        let lint = settle(&check(CheckKind::Lint), &[exit_only(1, "a.sh")], &[exit_only(1, after)]);
        verdict(&[once("+a", "+a"), lint], &Demands::default()).is_ok()
    };
    assert_eq!([lint("a.sh"), lint("a.sh\nb.sh")], [true, false]);
}
