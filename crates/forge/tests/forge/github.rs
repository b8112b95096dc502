//! The contract on the fake GitHub, and what only GitHub has.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use autoland_forge::*;
use autoland_model::ids::Oid;
use autoland_testkit::fake_github::{FakeGitHub, Fault, TOKEN};

use crate::bench::{Bench, People, STRANGER, Server, WRITER, client_of, names, new_issue};
use crate::contract::promises;

impl People for FakeGitHub {
    fn open_issue(&self, author: &str, title: &str, body: &str) -> u64 {
        self.add_issue(author, title, body)
    }

    fn close(&self, number: u64) {
        self.close(number);
    }

    fn assign(&self, number: u64, login: &str) {
        self.assign(number, login);
    }

    fn asked(&self, number: u64) -> Vec<String> {
        self.pulls().into_iter().find(|pull| pull.number == number).unwrap().requested
    }

    fn milestone(&self, number: u64) -> String {
        self.issues().into_iter().find(|issue| issue.number == number).unwrap().milestone.unwrap()
    }

    fn say(&self, number: u64, author: &str, body: &str) {
        self.add_comment(number, author, body);
    }

    fn review(&self, number: u64, author: &str, verdict: Verdict) {
        let state = match verdict {
            Verdict::Approved => "APPROVED",
            Verdict::ChangesRequested => "CHANGES_REQUESTED",
            Verdict::Commented => "COMMENTED",
            Verdict::Dismissed => "DISMISSED",
        };
        self.add_review(number, author, state, "A review");
    }
}

impl Server for FakeGitHub {
    fn report(&self, commit: &Oid, name: &str, state: &str) {
        self.set_status(&commit.0, name, state);
    }

    fn protect_main(&self, check: &str) {
        self.protect("main", &[check]);
    }

    fn say_on_line(&self, number: u64, author: &str, body: &str) {
        self.add_line_comment(number, author, "sum.txt", 1, body);
    }

    fn open_pull(&self, author: &str, head: &str, body: &str) -> u64 {
        self.add_pull(author, head, body)
    }
}

pub(crate) fn bench() -> Bench<FakeGitHub> {
    let fake = FakeGitHub::start();
    fake.add_user(WRITER, "write");
    fake.add_user(STRANGER, "read");
    let forge = client_of(&fake, &fake.env(), Arc::default()).unwrap();
    let remote = fake.repository().display().to_string();
    Bench::new(fake, tempfile::tempdir().unwrap(), Some(remote), forge)
}

/// How many requests have changed something.
pub(crate) fn writes(fake: &FakeGitHub) -> usize {
    let mut all = fake.exchanges();
    all.retain(|it| !it.request["query"].as_str().is_some_and(|query| query.starts_with("query")));
    all.iter()
        .filter(|it| it.method != "GET" && it.status < 300 && it.reply["errors"].is_null())
        .count()
}

promises!(every_forge, bench());
promises!(every_server, bench());

/// Takes a pull request through a ruleset, with both kinds of check.
pub(crate) fn pass_a_ruleset(bench: &Bench<FakeGitHub>) {
    let (fake, (number, head)) = (&bench.people, bench.proposed("sums"));
    fake.protect_by_ruleset("main", &["build"]);
    assert_eq!(bench.forge.standing(number).unwrap().state, State::Open(Mergeable::Unknown));
    bench.reaches(number, &head, Mergeable::AwaitsChecks(vec!["build".into()]));
    for (run, status, outcome) in [
        ("queued", "success", Outcome::Pending),
        ("timed_out", "success", Outcome::Failed),
        ("success", "error", Outcome::Failed),
        ("skipped", "success", Outcome::Passed),
    ] {
        fake.set_check_run(&head.0, "build", run);
        fake.set_status(&head.0, "scan", status);
        assert_eq!(bench.forge.ci(&head).unwrap().outcome(), Some(outcome), "{run} {status}");
    }
    bench.reaches(number, &head, Mergeable::AwaitsApproval);
}

#[test]
fn check_runs_and_statuses_count_together() {
    pass_a_ruleset(&bench());
}

/// Reads the log of a job, of another check run, and of a status.
pub(crate) fn read_logs(bench: &Bench<FakeGitHub>) {
    let (fake, head) = (&bench.people, bench.tip());
    for name in ["job", "long", "app", "mute"] {
        fake.set_check_run(&head.0, name, "failure");
    }
    fake.set_status(&head.0, "status", "failure");
    fake.set_log(&head.0, "job", &format!("XYZ 1\n\n{TOKEN}\n"));
    fake.set_log(&head.0, "long", &format!("{}\nend.", "é".repeat(1_200_000)));
    fake.set_report(&head.0, "app", "One fault", "It is odd");
    let checks = bench.forge.ci(&head).unwrap().checks;
    let logs: Vec<_> = checks.iter().map(|check| bench.forge.ci_log(check).unwrap()).collect();
    let long = format!("{}\nend.", "é".repeat(99_997));
    assert_eq!(logs, ["XYZ 1\n\n[token]\n", &long, "One fault\nsum.txt:1: It is odd", "", ""]);
}

#[test]
fn a_log_is_the_jobs_or_else_the_check_runs_report() {
    read_logs(&bench());
}

/// Takes a pull request through a merge queue, with a thread in its way.
pub(crate) fn pass_a_queue(bench: &Bench<FakeGitHub>) {
    let (fake, forge, (number, head)) = (&bench.people, &bench.forge, bench.proposed("sums"));
    fake.require_merge_queue("main");
    fake.require_checks("main", &["build"]);
    fake.require_resolved_threads("main");
    fake.say_on_line(number, WRITER, "Why?");
    bench.reaches(number, &head, Mergeable::AwaitsChecks(names(&["build"])));
    fake.set_check_run(&head.0, "build", "success");
    bench.reaches(number, &head, Mergeable::AwaitsApproval);
    assert_eq!(bench.merge(number, &head), Merged::Refused("All comments must be resolved".into()));
    forge.resolve(number, &forge.remarks(number).unwrap()[0].id).unwrap();
    assert!(fake.threads(number)[0].is_resolved);
    bench.reaches(number, &head, Mergeable::Yes);
    let (tip, before) = (bench.tip(), writes(fake));
    fake.fail_next("POST", Fault::LostReply);
    assert_eq!([(); 2].map(|()| bench.merge(number, &head)), [Merged::Queued, Merged::Queued]);
    assert_eq!((bench.tip(), writes(fake)), (tip, before + 1));
    fake.run_merge_queue();
    assert_eq!(bench.merge(number, &head), Merged::As(bench.tip()));
}

#[test]
fn a_merge_queue_is_entered_once() {
    pass_a_queue(&bench());
}

/// Meets a queue under which GitHub never says "clean".
pub(crate) fn wait_for_a_blocked_queue(bench: &Bench<FakeGitHub>) {
    let (fake, (number, head)) = (&bench.people, bench.proposed("sums"));
    fake.protect_by_ruleset("main", &[]);
    fake.require_merge_queue("main");
    fake.call_queues_blocked();
    fake.review(number, STRANGER, Verdict::Approved);
    bench.reaches(number, &head, Mergeable::AwaitsApproval);
    fake.review(number, WRITER, Verdict::Approved);
    bench.reaches(number, &head, Mergeable::Yes);
    fake.require_resolved_threads("main");
    fake.say_on_line(number, WRITER, "Why?");
    bench.reaches(number, &head, Mergeable::AwaitsApproval);
}

#[test]
fn a_queue_alone_does_not_block() {
    wait_for_a_blocked_queue(&bench());
}

#[test]
fn a_push_at_the_last_moment_is_not_enqueued() {
    let bench = Arc::new(bench());
    let (number, head) = bench.proposed("sums");
    bench.people.require_merge_queue("main");
    let weak = Arc::downgrade(&bench);
    bench.people.on_request(move |_, target| {
        let bench = weak.upgrade().unwrap();
        let last = bench.people.exchanges().pop().unwrap();
        if target == "/graphql" && last.target == target {
            bench.push("sums", "sum.txt", "late");
        }
    });
    assert_eq!(bench.merge(number, &head), Merged::HeadMoved);
    bench.people.run_merge_queue();
    assert!(bench.people.pulls()[0].is_open);
    bench.people.merge_as_person(number);
    assert_eq!(bench.forge.standing(number).unwrap().state, State::Merged(bench.tip()));
}

/// Asks a team, and answers an answer beyond the first page of threads.
pub(crate) fn hold_a_long_review(bench: &Bench<FakeGitHub>) {
    let (fake, forge, (number, _)) = (&bench.people, &bench.forge, bench.proposed("sums"));
    let before = writes(fake);
    (0..2).for_each(|_| forge.request_reviews(number, &names(&["@acme/core", WRITER])).unwrap());
    assert_eq!((fake.asked(number), writes(fake)), (names(&[WRITER, "acme/core"]), before + 1));
    (0..101).for_each(|_| fake.say_on_line(number, WRITER, "Why?"));
    let last = || forge.remarks(number).unwrap().pop().unwrap();
    for marker in ["first", "second"] {
        forge.reply(number, &last(), marker, "So").unwrap();
    }
    forge.resolve(number, &last().id).unwrap();
    assert_eq!(fake.threads(number)[100].comments.len(), 3);
    assert_eq!(forge.resolved_remarks(number).unwrap().len(), 3);
}

#[test]
fn teams_are_asked_and_threads_are_read_to_their_end() {
    hold_a_long_review(&bench());
}

#[test]
fn a_dismissed_request_for_changes_does_not_stand() {
    let bench = bench();
    let (number, head) = bench.proposed("sums");
    bench.people.review(number, WRITER, Verdict::Dismissed);
    assert_eq!(bench.forge.remarks(number).unwrap(), []);
    assert_eq!(bench.merge(number, &head), Merged::As(bench.tip()));
    assert_eq!(
        bench.people.exchanges().iter().find(|it| it.method == "PUT").unwrap().request["sha"],
        head.0
    );
}

#[test]
fn an_app_finds_its_own_writes() {
    let bench = bench();
    bench.people.act_as_app("github-actions[bot]");
    bench.people.fail_next("POST", Fault::LostReply);
    bench.forge.file_issue("nightly", &new_issue("CI fails", "")).unwrap();
    assert_eq!(bench.people.issues().len(), 1);
}

#[test]
fn idle_polling_costs_nothing_after_the_first_rounds() {
    let bench = bench();
    let head = bench.push("sums", "sum.txt", "2");
    bench.people.protect("main", &[]);
    bench.people.set_check_run(&head.0, "build", "success");
    let numbers: Vec<_> = (0..20).map(|_| bench.people.add_pull(WRITER, "sums", "")).collect();
    let round = || {
        let before = bench.people.exchanges().len();
        for &number in &numbers {
            bench.forge.ci(&bench.forge.standing(number).unwrap().head).unwrap();
            bench.forge.reviews(number).unwrap();
            bench.forge.comments(number).unwrap();
            bench.forge.remarks(number).unwrap();
        }
        bench.forge.open_issues().unwrap();
        bench.forge.last_pull_from("sums").unwrap();
        bench.people.exchanges()[before..].iter().filter(|it| it.status != 304).count()
    };
    // Five in a hundred of an hour's 5,000, even if each pull request had a head of its own.
    let first = round() + round();
    assert!(first + 2 * numbers.len() < 250, "{first}");
    assert_eq!(round(), 0);
    bench.people.add_comment(numbers[3], WRITER, "News");
    // The list of issues counts each one's comments.
    assert_eq!(round(), 2);
    bench.people.say_on_line(numbers[3], WRITER, "News");
    assert_eq!((round(), round()), (1, 0));
}

#[test]
fn gh_is_asked_for_the_hosts_own_token() {
    let (fake, bin) = (FakeGitHub::start(), tempfile::tempdir().unwrap());
    let number = fake.add_issue(WRITER, "Sums", "");
    let env = [("PATH", bin.path().to_str().unwrap()), ("GH_TOKEN", "other"), ("KEPT", TOKEN)];
    let error = client_of(&fake, &env, Arc::default()).err().unwrap().to_string();
    assert!(error.contains("no token for 127.0.0.1; set GH_ENTERPRISE_TOKEN"), "{error}");

    let script = r#"#!/bin/sh
        [ "$*" = "auth token --hostname 127.0.0.1" ] && [ -z "$HOME" ] &&
            echo "${GH_TOKEN:-$KEPT}""#;
    let gh = bin.path().join("gh");
    std::fs::write(&gh, script).unwrap();
    std::fs::set_permissions(&gh, std::fs::Permissions::from_mode(0o755)).unwrap();
    // Another test's child can hold the new file open for a moment, and then it does not start.
    autoland_testkit::wait_until("gh to start", || client_of(&fake, &env, Arc::default()).is_ok());
    let forge = client_of(&fake, &env, Arc::default()).unwrap();
    assert_eq!(forge.issue(number).unwrap().title, "Sums");
}
