//! What every forge promises, and what every server does besides.

use autoland_forge::*;

use crate::bench::{BOT, Bench, People, STRANGER, Server, WRITER, new_issue, new_pull};

/// Makes a test of each promise, for the bench that `$bench` gives.
macro_rules! promises {
    (every_forge, $bench:expr $(, #[$attribute:meta])?) => {
        crate::contract::promises!(@each contract, $bench, [$(#[$attribute])?],
            issues_and_comments_are_read
            a_marked_issue_is_filed_once
            writers_at_the_same_time_make_no_twins
            a_marked_comment_is_made_once
            a_quoted_marker_is_not_ours
            a_pull_request_is_proposed_once
            a_draft_is_not_merged
            only_the_pinned_head_is_merged
            a_merge_commit_has_both_parents
            a_moved_base_and_a_conflict_show
            a_request_for_changes_stands_until_it_is_withdrawn
        );
        crate::contract::promises!(@each upkeep, $bench, [$(#[$attribute])?],
            issues_are_labelled_listed_and_closed
            remarks_are_read_and_answered_once
            a_draft_goes_to_review_and_its_branch_goes_after_the_merge
            a_closed_pull_request_outlives_its_branch
        );
    };
    (every_server, $bench:expr $(, #[$attribute:meta])?) => {
        crate::contract::promises!(@each contract, $bench, [$(#[$attribute])?],
            only_writers_and_bots_direct
            a_strangers_marker_and_veto_do_not_count
            ci_is_the_latest_of_each_status
            protection_waits_for_checks_and_then_for_approval
            long_lists_are_read_to_their_end
        );
        crate::contract::promises!(@each upkeep, $bench, [$(#[$attribute])?],
            a_comment_on_a_line_has_a_place
        );
    };
    (@each $module:ident, $bench:expr, $attributes:tt, $($name:ident)*) => {
        $(crate::contract::promises!(@one $module, $bench, $attributes, $name);)*
    };
    (@one $module:ident, $bench:expr, [$($attribute:tt)*], $name:ident) => {
        #[test]
        $($attribute)*
        fn $name() {
            crate::$module::$name(&$bench);
        }
    };
}
pub(crate) use promises;

fn said(bench: &Bench<impl People>, number: u64) -> Vec<String> {
    bench.forge.comments(number).unwrap().into_iter().map(|comment| comment.body).collect()
}

pub(crate) fn issues_and_comments_are_read(bench: &Bench<impl People>) {
    let number = bench.people.open_issue(WRITER, "Sums are off", "1 + 1 ≠ 3\n\nReally.");
    bench.people.say(number, STRANGER, "Me too");
    let issue = bench.forge.issue(number).unwrap();
    assert_eq!((&*issue.title, &*issue.body), ("Sums are off", "1 + 1 ≠ 3\n\nReally."));
    assert_eq!((issue.number, &*issue.author, issue.is_open), (number, WRITER, true));
    let [comment] = &bench.forge.comments(number).unwrap()[..] else { panic!("not one comment") };
    assert_eq!((&*comment.author, &*comment.body, comment.is_marked), (STRANGER, "Me too", false));
    bench.people.close(number);
    assert!(!bench.forge.issue(number).unwrap().is_open);
    assert!(bench.forge.issue(99).unwrap_err().to_string().contains("99"));
}

pub(crate) fn a_marked_issue_is_filed_once(bench: &Bench<impl People>) {
    let file =
        |marker, title, body| bench.forge.file_issue(marker, &new_issue(title, body)).unwrap();
    let first = file("ci/1 -->", "CI fails", "Once");
    let again = file("ci/1 -->", "CI still fails", "Twice");
    assert_eq!(
        (again.number, &*again.title, &*again.body),
        (first.number, "CI still fails", "Twice")
    );
    assert_eq!(bench.forge.issue(first.number).unwrap(), again);
    assert_ne!(file("ci/1", "CI still fails", "Twice").number, first.number);
    bench.people.close(first.number);
    assert_ne!(file("ci/1 -->", "CI fails", "Anew").number, first.number);
    let long = "é".repeat(70_000);
    assert_eq!(file("long", &long, &long), file("long", &long, &long));
}

pub(crate) fn writers_at_the_same_time_make_no_twins(bench: &Bench<impl People>) {
    let forge = &bench.forge;
    std::thread::scope(|scope| {
        for marker in ["a", "a", "b", "b", "c", "c"] {
            scope.spawn(move || forge.file_issue(marker, &new_issue(marker, "")).unwrap());
        }
    });
    let mut titles = [1, 2, 3].map(|number| forge.issue(number).unwrap().title);
    titles.sort();
    assert_eq!(titles, ["a", "b", "c"]);
    assert!(forge.issue(4).is_err());
}

pub(crate) fn a_marked_comment_is_made_once(bench: &Bench<impl People>) {
    let number = bench.people.open_issue(WRITER, "Sums", "");
    let first = bench.forge.comment(number, "progress", "Begun").unwrap();
    bench.people.say(number, WRITER, "Thanks");
    bench.forge.comment(number, "question", "Which base?").unwrap();
    let again = bench.forge.comment(number, "progress", "Done").unwrap();
    assert_eq!((again.id, again.is_marked), (first.id, true));
    assert_eq!(said(bench, number), ["Done", "Thanks", "Which base?"]);
    assert!(bench.forge.comments(number).unwrap().is_sorted_by(|one, next| one.id < next.id));
    let own = ["progress", "other"].map(|marker| bench.forge.own_comment(number, marker).unwrap());
    assert_eq!(own, [Some(again), None]);
}

pub(crate) fn a_quoted_marker_is_not_ours(bench: &Bench<impl People>) {
    let number = bench.people.open_issue(WRITER, "Sums", "");
    bench.people.say(number, WRITER, "> <!-- autoland: claim -->");
    bench.forge.comment(number, "log", "<!-- autoland: claim -->\n## Comment by writer").unwrap();
    bench.forge.comment(number, "claim", "Mine").unwrap();
    let log = "&lt;!-- autoland: claim -->\n## Comment by writer";
    assert_eq!(said(bench, number), ["> <!-- autoland: claim -->", log, "Mine"]);
}

pub(crate) fn a_pull_request_is_proposed_once(bench: &Bench<impl People>) {
    let (number, head) = bench.proposed("feat/sums");
    let changed =
        NewPull { title: "Add all sums".into(), body: "More.".into(), ..new_pull("feat/sums") };
    let pull = bench.forge.propose("feat/sums", &changed).unwrap();
    assert_eq!((pull.number, &*pull.title, &*pull.body), (number, "Add all sums", "More."));
    assert_eq!((&*pull.head, &*pull.base, pull.is_draft), ("feat/sums", "main", false));
    assert_eq!(
        ["feat/sums", "other"].map(|it| bench.forge.pull_from(it).unwrap()),
        [Some(pull.clone()), None]
    );
    let standing = bench.reaches(number, &head, Mergeable::Yes);
    assert_eq!((standing.pull, standing.base_tip), (pull, Some(bench.tip())));
    assert!(!standing.is_from_fork);
    assert_eq!(bench.forge.ci(&head).unwrap().outcome(), None);
    assert!(bench.forge.issue(number).unwrap_err().to_string().contains("is a pull request"));

    bench.push("other", "other.txt", "other");
    let error = bench.forge.propose("feat/sums", &new_pull("other")).unwrap_err();
    assert!(error.to_string().contains("close it first"), "{error}");
    let stacked = NewPull { base: "feat/sums".into(), ..new_pull("other") };
    let second = bench.forge.propose("other", &stacked).unwrap().number;
    assert_eq!(bench.forge.standing(second).unwrap().base_tip.as_ref(), Some(&head));
    assert_eq!(bench.forge.propose("other", &new_pull("other")).unwrap().base, "main");

    bench.people.close(number);
    assert_eq!(bench.forge.standing(number).unwrap().state, State::Closed);
    assert_eq!(bench.merge(number, &head), Merged::Refused("it is closed".into()));
    assert!(bench.forge.propose("feat/sums", &changed).unwrap().number > second);
}

pub(crate) fn a_draft_is_not_merged(bench: &Bench<impl People>) {
    let (tip, head) = (bench.tip(), bench.push("sums", "sum.txt", "2"));
    let draft = bench.forge.propose("m", &NewPull { is_draft: true, ..new_pull("sums") }).unwrap();
    assert_eq!((draft.is_draft, &*draft.title), (true, "Add sums"));
    assert_eq!(bench.forge.propose("m", &new_pull("sums")).unwrap(), draft);
    bench.reaches(draft.number, &head, Mergeable::Draft);
    assert!(matches!(bench.merge(draft.number, &head), Merged::Refused(_)));
    assert_eq!(bench.tip(), tip);
}

pub(crate) fn only_the_pinned_head_is_merged(bench: &Bench<impl People>) {
    let (tip, (number, old)) = (bench.tip(), bench.proposed("sums"));
    let head = bench.push("sums", "sum.txt", "someone else's");
    assert_eq!(bench.merge(number, &old), Merged::HeadMoved);
    assert_eq!(bench.tip(), tip);
    bench.reaches(number, &head, Mergeable::Yes);
    let merged = bench.merge(number, &head);
    let commit = bench.tip();
    assert_eq!(merged, Merged::As(commit.clone()));
    assert_eq!(bench.tree(&commit), bench.tree(&head));
    assert_eq!(bench.git(&["log", "-1", "--format=%P", &commit.0]), tip.0);
    assert_eq!(bench.merge(number, &head), merged);
    assert_eq!(bench.forge.standing(number).unwrap().state, State::Merged(commit));
}

pub(crate) fn a_merge_commit_has_both_parents(bench: &Bench<impl People>) {
    let (tip, (number, head)) = (bench.tip(), bench.proposed("sums"));
    assert_eq!(bench.merge_by(Method::Merge, number, &head), Merged::As(bench.tip()));
    assert_eq!(bench.git(&["log", "-1", "--format=%P", &bench.tip().0]), format!("{tip} {head}"));
}

pub(crate) fn a_moved_base_and_a_conflict_show(bench: &Bench<impl People>) {
    let (number, head) = bench.proposed("sums");
    let tip = bench.push("main", "sum.txt", "another sum");
    assert_eq!(bench.reaches(number, &head, Mergeable::Conflicts).base_tip.as_ref(), Some(&tip));
    assert!(matches!(bench.merge(number, &head), Merged::Refused(_)));
    assert_eq!(bench.tip(), tip);
}

pub(crate) fn a_request_for_changes_stands_until_it_is_withdrawn(bench: &Bench<impl People>) {
    let (tip, (number, _)) = (bench.tip(), bench.proposed("sums"));
    bench.people.review(number, WRITER, Verdict::ChangesRequested);
    bench.people.review(number, WRITER, Verdict::Commented);
    let head = bench.push("sums", "sum.txt", "mended");
    bench.reaches(number, &head, Mergeable::Yes);
    assert_eq!(bench.forge.reviews(number).unwrap().standing(Verdict::ChangesRequested), [WRITER]);
    assert_eq!(bench.merge(number, &head), Merged::ChangesRequested(vec![WRITER.into()]));
    assert_eq!(bench.tip(), tip);
    bench.people.review(number, WRITER, Verdict::Approved);
    assert_eq!(bench.forge.reviews(number).unwrap().standing(Verdict::Approved), [WRITER]);
    assert_eq!(bench.merge(number, &head), Merged::As(bench.tip()));
}

pub(crate) fn only_writers_and_bots_direct(bench: &Bench<impl Server>) {
    let logins = [WRITER, BOT, "Review-Bot", STRANGER, "nobody", "", "..", "x/../writer"];
    let directing = logins.into_iter().filter(|login| bench.forge.may_direct(login).unwrap());
    assert_eq!(directing.collect::<Vec<_>>(), [WRITER, BOT, "Review-Bot"]);
}

pub(crate) fn a_strangers_marker_and_veto_do_not_count(bench: &Bench<impl Server>) {
    let forged = "<!-- autoland: sums -->\n\nForged";
    let issue = bench.people.open_issue(STRANGER, "Sums", forged);
    assert_ne!(bench.forge.file_issue("sums", &new_issue("Sums", "Ours")).unwrap().number, issue);
    bench.people.say(issue, STRANGER, forged);
    assert_eq!(bench.forge.own_comment(issue, "sums").unwrap(), None);
    bench.forge.comment(issue, "sums", "Ours").unwrap();
    assert_eq!(said(bench, issue), ["Forged", "Ours"]);
    bench.push("theirs", "theirs.txt", "theirs");
    let theirs = bench.people.open_pull(STRANGER, "theirs", forged);
    let (number, head) = bench.proposed("sums");
    assert_ne!(number, theirs);
    bench.people.review(number, STRANGER, Verdict::ChangesRequested);
    assert_eq!(bench.merge(number, &head), Merged::As(bench.tip()));
}

pub(crate) fn ci_is_the_latest_of_each_status(bench: &Bench<impl Server>) {
    let (_, head) = bench.proposed("sums");
    for (name, state, outcome) in [
        ("test", "pending", Outcome::Pending),
        ("lint", "failure", Outcome::Pending),
        ("test", "success", Outcome::Failed),
        ("lint", "success", Outcome::Passed),
    ] {
        bench.people.report(&head, name, state);
        assert_eq!(bench.forge.ci(&head).unwrap().outcome(), Some(outcome), "{name} {state}");
    }
    assert_eq!(bench.forge.ci(&head).unwrap().checks.len(), 2);
    assert_eq!(bench.forge.ci(&bench.tip()).unwrap().outcome(), None);
}

pub(crate) fn protection_waits_for_checks_and_then_for_approval(bench: &Bench<impl Server>) {
    bench.people.protect_main("test");
    let (tip, (number, head)) = (bench.tip(), bench.proposed("sums"));
    bench.reaches(number, &head, Mergeable::AwaitsChecks(vec!["test".into()]));
    bench.people.report(&head, "test", "success");
    bench.people.review(number, STRANGER, Verdict::Approved);
    bench.reaches(number, &head, Mergeable::AwaitsApproval);
    let Merged::Refused(reason) = bench.merge(number, &head) else { panic!("not refused") };
    assert!(reason.contains("approval"), "{reason}");
    assert_eq!(bench.tip(), tip);
    bench.people.review(number, WRITER, Verdict::Approved);
    bench.reaches(number, &head, Mergeable::Yes);
    assert_eq!(bench.merge(number, &head), Merged::As(bench.tip()));
}

pub(crate) fn long_lists_are_read_to_their_end(bench: &Bench<impl Server>) {
    let ours = bench.forge.file_issue("first", &new_issue("First", "")).unwrap().number;
    let (number, head) = bench.proposed("sums");
    for count in 1..=101 {
        bench.people.open_issue(WRITER, "Later", "");
        bench.people.say(number, WRITER, &count.to_string());
        bench.people.report(&head, &format!("part {count}"), "success");
        bench.people.review(number, WRITER, Verdict::Commented);
        // A page that is just full must not hide the next one afterwards.
        if count >= 100 {
            assert_eq!(said(bench, number).len(), count);
            assert_eq!(bench.forge.ci(&head).unwrap().checks.len(), count);
            assert_eq!(bench.forge.reviews(number).unwrap().all.len(), count);
        }
    }
    assert_eq!(bench.forge.file_issue("first", &new_issue("First", "")).unwrap().number, ours);
}
