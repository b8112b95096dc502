//! A GitHub that loses replies, fails, limits and redirects.

use std::sync::Arc;
use std::time::Duration;

use autoland_forge::*;
use autoland_model::ids::Oid;
use autoland_testkit::fake_github::{FakeGitHub, Fault, TOKEN};

use crate::bench::{Stopwatch, WRITER, client_of, names, new_issue, new_pull};
use crate::github::{bench, writes};

/// A fake with issue 1, a client of it, and the client's clock.
fn start() -> (FakeGitHub, Box<dyn Forge>, Arc<Stopwatch>) {
    let (fake, clock) = (FakeGitHub::start(), Arc::<Stopwatch>::default());
    fake.add_issue(WRITER, "Sums", "");
    let forge = client_of(&fake, &fake.env(), clock.clone()).unwrap();
    (fake, forge, clock)
}

fn refusal(status: u16, message: &str, headers: &[(&'static str, &str)]) -> Fault {
    let headers = headers.iter().map(|(name, value)| (*name, value.to_string()));
    Fault::Refusal(status, message.into(), headers.collect())
}

#[test]
fn each_write_happens_once_whatever_becomes_of_its_reply() {
    for fault in [Fault::LostReply, Fault::BadGateway, refusal(503, "Down", &[])] {
        let bench = bench();
        let (fake, forge, head) = (&bench.people, &bench.forge, bench.push("sums", "sum.txt", "2"));
        for (method, text) in [("POST", "First"), ("PATCH", "Second")] {
            fake.fail_next(method, fault.clone());
            assert_eq!(forge.file_issue("m", &new_issue("Sums", text)).unwrap().body, text);
            fake.fail_next(method, fault.clone());
            assert_eq!(forge.comment(1, "m", text).unwrap().body, text);
            fake.fail_next(method, fault.clone());
            let pull = NewPull { body: text.into(), ..new_pull("sums") };
            assert_eq!(forge.propose("m", &pull).unwrap().body, text);
        }
        fake.fail_next("PUT", fault.clone());
        assert_eq!(bench.merge(2, &head), Merged::As(bench.tip()));
        let issues = fake.issues();
        assert_eq!((issues.len(), issues[0].comments.len(), fake.pulls().len()), (1, 1, 1));
        assert_eq!(writes(fake), 7, "{fault:?}");
    }
}

#[test]
fn each_write_of_upkeep_happens_once_though_every_first_reply_is_lost() {
    let bench = Arc::new(bench());
    let (fake, forge, head) = (&bench.people, &bench.forge, bench.push("sums", "sum.txt", "2"));
    let pull = forge.propose("m", &NewPull { is_draft: true, ..new_pull("sums") }).unwrap().number;
    fake.add_line_comment(pull, WRITER, "sum.txt", 1, "Why?");
    let (remark, before) = (forge.remarks(pull).unwrap().remove(0), writes(fake));
    let weak = Arc::downgrade(&bench);
    fake.on_request(move |method, target| {
        if method != "GET" && target != "/graphql" {
            weak.upgrade().unwrap().people.fail_next(method, Fault::LostReply);
        }
    });
    let (labels, milestone) = (names(&["bug"]), Some("One".into()));
    let issue = NewIssue { labels, milestone, ..new_issue("Sums", "") };
    let issue = forge.file_issue("m", &issue).unwrap().number;
    forge.unlabel(issue, "bug").unwrap();
    forge.close_issue(issue).unwrap();
    fake.fail_next("POST", Fault::LostReply);
    for _ in 0..2 {
        forge.mark_ready(pull).unwrap();
        forge.label(pull, &names(&["bug"])).unwrap();
        forge.request_reviews(pull, &names(&[WRITER])).unwrap();
        forge.reply(pull, &remark, "answer", "So").unwrap();
        forge.resolve(pull, &remark.id).unwrap();
    }
    (0..2).for_each(|_| forge.delete_branch("sums", &head).unwrap());
    assert_eq!(writes(fake) - before, 11);
}

#[test]
fn graphql_fails_and_limits_with_the_status_200() {
    let (bench, clock) = (bench(), Arc::<Stopwatch>::default());
    let (fake, (number, head)) = (&bench.people, bench.proposed("sums"));
    let forge = client_of(fake, &fake.env(), clock.clone()).unwrap();
    let reset = (Stopwatch::START + 20).to_string();
    let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", &reset)];
    fake.fail_next("POST", refusal(200, "API rate limit exceeded", &spent));
    fake.fail_next("POST", refusal(200, "Something went wrong", &[]));
    fake.fail_next("POST", refusal(200, "Not allowed", &[]));
    let error = forge.resolved_remarks(number).unwrap_err().to_string();
    assert_eq!(
        (&*error, clock.waits()),
        ("cannot read the threads of #1: Not allowed", vec![20, 1])
    );
    fake.fail_next("POST", refusal(200, "Field 'isMergeQueueEnabled' doesn't exist", &[]));
    assert_eq!(bench.merge(number, &head), Merged::As(bench.tip()));
}

#[test]
fn a_log_is_fetched_across_one_redirect_and_without_the_token() {
    let ((fake, forge, _), other) = (start(), FakeGitHub::start());
    fake.set_check_run("a", "job", "failure");
    fake.set_log("a", "job", "Broken");
    let check = forge.ci(&Oid("a".into())).unwrap().checks.remove(0);
    let to = |scheme| format!("{}/user", other.api_url().replace("http", scheme));
    let (web, strange) = (to("http"), to("ftp"));
    for fault in [
        refusal(410, "Expired", &[]),
        refusal(403, "Forbidden", &[]),
        refusal(302, "Found", &[("location", &strange)]),
        refusal(302, "Found", &[("location", &web)]),
    ] {
        fake.fail_next("GET", fault);
        assert_eq!(forge.ci_log(&check).unwrap(), "");
    }
    fake.fail_next("GET", refusal(302, "Found", &[("location", &web)]));
    other.fail_next("GET", refusal(302, "Found", &[("location", &web)]));
    assert_eq!(forge.ci_log(&check).unwrap(), "");
    assert_eq!(other.exchanges().iter().map(|it| it.status).collect::<Vec<_>>(), [401, 302]);
    assert_eq!(forge.ci_log(&check).unwrap(), "Broken");
}

#[test]
fn a_new_client_finds_what_a_killed_one_wrote() {
    let (fake, forge, _) = start();
    let first = forge.comment(1, "claim", "Mine").unwrap();
    let next = client_of(&fake, &fake.env(), Arc::default()).unwrap();
    assert_eq!(next.comment(1, "claim", "Mine").unwrap(), first);
    assert_eq!(fake.exchanges().iter().filter(|it| it.method != "GET").count(), 1);
}

#[test]
fn retries_back_off_and_end() {
    let (fake, forge, clock) = start();
    (0..5).for_each(|_| fake.fail_next("GET", refusal(500, "Broken", &[])));
    assert!(forge.issue(1).unwrap_err().is::<Unavailable>());
    assert_eq!((fake.exchanges().len(), clock.waits()), (4, vec![1, 2, 4]));
    assert_eq!(forge.issue(1).unwrap().title, "Sums");
}

#[test]
fn a_short_rate_limit_is_waited_out() {
    let reset = (Stopwatch::START + 20).to_string();
    let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", &reset)];
    for (fault, wait) in [
        (refusal(403, "API rate limit exceeded", &spent), 20),
        (refusal(429, "Slow down", &[("retry-after", "7")]), 7),
        (refusal(403, "You have exceeded a secondary rate limit", &[]), 60),
    ] {
        let (fake, forge, clock) = start();
        fake.fail_next("POST", fault);
        forge.comment(1, "m", "Hello").unwrap();
        assert_eq!((clock.waits(), fake.issues()[0].comments.len()), (vec![wait], 1));
    }
}

#[test]
fn a_long_rate_limit_is_an_error_and_nothing_is_sent_until_it_ends() {
    let (fake, forge, clock) = start();
    let reset = (Stopwatch::START + 1800).to_string();
    let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", &reset)];
    fake.fail_next("GET", refusal(403, "API rate limit exceeded", &spent));
    let wait = Duration::from_secs(1800);
    for _ in 0..2 {
        assert_eq!(forge.issue(1).unwrap_err().downcast_ref(), Some(&RateLimited { wait }));
    }
    assert_eq!((fake.exchanges().len(), clock.waits()), (1, vec![]));
    clock.sleep(wait).unwrap();
    assert_eq!(forge.issue(1).unwrap().title, "Sums");
}

#[test]
fn a_refusal_is_not_retried_and_never_shows_the_token() {
    let (fake, forge, _) = start();
    fake.fail_next("GET", refusal(403, &format!("{TOKEN} may not"), &[]));
    let error = format!("{:?}", forge.may_direct(WRITER).unwrap_err());
    assert!(error.contains("403 ([token] may not)") && !error.contains(TOKEN), "{error}");
    assert_eq!(fake.exchanges().len(), 1);
}

#[test]
fn the_token_follows_no_redirect_or_link_to_another_server() {
    let ((fake, forge, _), other) = (start(), FakeGitHub::start());
    let issue_on = |server: &FakeGitHub| format!("{}/repos/acme/calc/issues/1", server.api_url());
    fake.fail_next("GET", refusal(301, "Moved", &[("location", &issue_on(&fake))]));
    assert_eq!(forge.issue(7).unwrap().number, 1);
    fake.fail_next("GET", refusal(301, "Moved", &[("location", &issue_on(&other))]));
    assert!(forge.issue(1).unwrap_err().to_string().contains("where the token may not go"));

    (0..101).for_each(|_| fake.add_comment(1, WRITER, "More"));
    let link = format!("<{}/comments?per_page=100&page=2>; rel=\"next\"", issue_on(&other));
    fake.fail_next("GET", Fault::Header("link", link));
    assert_eq!(forge.comments(1).unwrap().len(), 101);
    assert_eq!(other.exchanges().len(), 0);
}

#[test]
fn a_huge_reply_is_an_error() {
    let (fake, forge, _) = start();
    fake.fail_next("GET", refusal(400, &"x".repeat(17 << 20), &[]));
    assert!(forge.issue(1).unwrap_err().to_string().contains("more than 16 MiB"));
}
