use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::check::{Check, CheckKind, Exit, Runner, Suite, TestResult};
use crate::graph::ItemSpec;
use crate::ids::Oid;
use crate::work_list::{Row, WorkList};

fn tree(name: impl ToString) -> Oid {
    Oid(name.to_string())
}

fn outcome(runner: Runner, code: i32, tests: Option<&str>) -> Outcomes {
    let (name, run) = ("test".to_owned(), "run".to_owned());
    let (dir, by_hand, kind) = (String::new(), run.clone(), CheckKind::Test);
    let check = Check { name, dir, run, by_hand, leads_to: Vec::new(), kind, runner };
    let result = |word: &str| match word.split_at(1) {
        ("+", name) => (name.to_owned(), TestResult::Passed),
        ("~", name) => (name.to_owned(), TestResult::Skipped),
        (_, name) => (name.to_owned(), TestResult::Failed("no".into())),
    };
    let tests = tests.map(|tests| tests.split_whitespace().map(result).collect());
    vec![(check, Arc::new(Suite { exit: Exit::Code(code), tests, output: String::new() }))]
}

/// `+a` passes, `-a` fails and `~a` is skipped.
fn named(tests: &str) -> Outcomes {
    outcome(Runner::Other, tests.contains('-').into(), Some(tests))
}

fn exit_only(code: i32) -> Outcomes {
    outcome(Runner::Other, code, None)
}

fn objection(first: Outcomes, now: Outcomes) -> Option<String> {
    TestRecord::new(tree(0), first).judge(&tree(1), now).map(|hold| hold.headline)
}

#[test]
fn an_old_failure_is_not_excused_and_cannot_be_silenced() {
    assert_eq!(objection(named("-a"), named("-a")).unwrap(), "1 test failed: a");
    assert!(objection(exit_only(1), exit_only(1)).is_some());
    for silenced in ["+b", "~a +b"] {
        let headline = objection(named("-a +b"), named(silenced)).unwrap();
        assert_eq!(headline, "1 test that failed before did not run: a");
    }
    assert_eq!(objection(named("-a"), named("+a")), None);
    assert_eq!(objection(exit_only(1), exit_only(0)), None);
}

#[test]
fn a_new_check_must_pass_but_a_project_may_have_no_tests_yet() {
    assert!(objection(Vec::new(), exit_only(1)).is_some());
    assert!(objection(Vec::new(), outcome(Runner::Cargo, 101, Some(""))).is_some());
    let none_found = || outcome(Runner::Pytest, 5, Some(""));
    assert_eq!(objection(none_found(), none_found()), None);
}

#[test]
fn each_claim_needs_its_own_test_and_a_test_serves_once() {
    let mut record = TestRecord::new(tree(0), named("+old"));
    assert_eq!(record.judge(&tree(1), named("+old +a +b +idle")), None);
    let without = named("-old -a -b +idle");
    assert!(!record.prove(3, &tree("red"), &without));
    assert!(record.prove(1, &tree("red"), &without));
    assert!(!record.prove(1, &tree("red"), &without));
}

#[test]
fn an_exit_code_proves_a_claim_only_with_changed_tests_that_fail_alone() {
    let mut record = TestRecord::new(tree(0), exit_only(1));
    assert_eq!(record.judge(&tree(1), exit_only(0)), None);
    assert!(!record.prove(1, &tree(0), &exit_only(1)));
    assert!(!record.prove(1, &tree("red"), &exit_only(0)));
    assert!(record.prove(2, &tree("red"), &exit_only(1)));
    assert!(!record.prove(1, &tree("red"), &exit_only(1)));
}

/// `+a` is done, `-a` is open and `~a` is held back.
fn list(rows: &str) -> WorkList {
    let row = |word: &str| Row {
        item: ItemSpec { id: word[1..].into(), done: word.starts_with('+'), ..ItemSpec::default() },
        hold: word.starts_with('~').then(|| "deferred".into()),
        ..Row::default()
    };
    WorkList { rows: rows.split_whitespace().map(row).collect(), ..WorkList::default() }
}

fn headlines(first: &str, later: &[&str]) -> Vec<String> {
    let mut features = Features::at_first(&list(first));
    later.iter().for_each(|rows| features.see(&list(rows)));
    let holds = features.holds("f", &list(later.last().unwrap()));
    holds.into_iter().map(|hold| hold.headline).collect()
}

#[test]
fn only_what_the_user_had_done_or_held_back_is_believed() {
    assert_eq!(headlines("+a ~b", &["+a ~b"]), [""; 0]);
    assert_eq!(headlines("-a", &["~a"]), ["open work was removed from f or held back: a"]);
    assert_eq!(headlines("", &["-a", ""]), ["open work was removed from f or held back: a"]);
    for (first, later) in [("", &["+a"][..]), ("~a", &["+a"]), ("+a", &["-a", "+a"])] {
        assert_eq!(headlines(first, later), ["marked done in f without proof: a"]);
    }
}

#[test]
fn edits_that_never_change_the_reason_exhaust_the_patience_too() {
    let (mut patience, holds) = (Patience::default(), [Hold::new("a is open", "")]);
    let mut blocks = |at: u32| matches!(patience.weigh(&tree(at), &holds), Verdict::Block(_));
    assert_eq!((0..100).find(|at| !blocks(*at)), Some(20));
    assert!(!blocks(20), "it stays open while nothing changes");
    assert!(blocks(21));
}

#[test]
fn a_report_must_bear_out_its_status() {
    let step = json!({ "verified": true, "screenshot": "real.png" });
    let flow = json!({ "id": "f", "verified": true, "features_covered": [7], "steps": [step] });
    let sound = json!({ "status": "passed", "flows": [flow] });
    let fault = |report: &Value| {
        let features = BTreeSet::from(["7".to_owned()]);
        report_hold(Some(report.to_string().as_bytes()), &features, &[], |it| it == "real.png")
    };
    assert_eq!(fault(&sound), None);
    for (place, value, words) in [
        ("", json!([]), "has no flows"),
        ("/status", json!("in_progress"), "status `passed`"),
        ("/flows/0/verified", json!("true"), "has not verified the flow `f`"),
        ("/flows/0/steps", json!([]), "has not verified"),
        ("/flows/0/steps/0/verified", json!(false), "has not verified"),
        ("/flows/0/steps/0/screenshot", json!("lost.png"), "lost.png"),
        ("/flows/0/features_covered", json!([]), "has no flow for 7"),
    ] {
        let mut report = sound.clone();
        *report.pointer_mut(place).unwrap() = value;
        assert!(fault(&report).unwrap().headline.contains(words), "{place}");
    }
}
