//! The rest of the contract: labels, remarks, requests for review, and what follows a merge.

use std::collections::BTreeSet;

use autoland_forge::*;

use crate::bench::{Bench, People, STRANGER, Server, WRITER, names, new_issue, new_pull};

pub(crate) fn issues_are_labelled_listed_and_closed(bench: &Bench<impl People>) {
    let (forge, theirs) = (&bench.forge, bench.people.open_issue(WRITER, "Sums", ""));
    let (pull, _) = bench.proposed("sums");
    let file = |labels: &[&str], milestone: &str| {
        let (labels, milestone) = (names(labels), Some(milestone.into()));
        let issue = forge.file_issue("m", &NewIssue { labels, milestone, ..new_issue("CI", "") });
        issue.unwrap()
    };
    let ours = file(&["bug", "Bug"], "One").number;
    assert_eq!(bench.people.milestone(ours), "One");
    forge.label(ours, &names(&["BUG", "area/a: b, c"])).unwrap();
    let mut labels = file(&["ci"], "Two").labels;
    labels.sort();
    assert_eq!(labels, ["area/a: b, c", "bug", "ci"]);
    assert_eq!(bench.people.milestone(ours), "Two");
    forge.label(pull, &names(&["bug"])).unwrap();
    for label in ["area/a: b, c", "Bug", "bug", "unknown"] {
        forge.unlabel(ours, label).unwrap();
    }
    bench.people.assign(theirs, WRITER);
    let open = || {
        let all = forge.open_issues().unwrap().into_iter();
        all.map(|it| (it.number, it.labels, it.is_assigned)).collect::<Vec<_>>()
    };
    assert_eq!(open(), [(theirs, vec![], true), (ours, names(&["ci"]), false)]);
    (0..2).for_each(|_| forge.close_issue(theirs).unwrap());
    assert_eq!(open(), [(ours, names(&["ci"]), false)]);
    assert!(forge.close_issue(pull).unwrap_err().to_string().contains("is a pull request"));
}

pub(crate) fn remarks_are_read_and_answered_once(bench: &Bench<impl People>) {
    let (forge, (number, _)) = (&bench.forge, bench.proposed("sums"));
    bench.people.review(number, WRITER, Verdict::ChangesRequested);
    bench.people.say(number, STRANGER, &format!("` @acme\ncloses #1 {}", "x".repeat(99)));
    let before = forge.remarks(number).unwrap();
    let [comment, review] = &before[..] else { panic!("{before:?}") };
    assert_eq!((&*review.author, &*review.body, &review.place), (WRITER, "A review", &None));
    for body in ["Soon", "Done", "Done"] {
        forge.reply(number, comment, "answer", body).unwrap();
    }
    forge.resolve(number, &comment.id).unwrap();
    assert_eq!(forge.resolved_remarks(number).unwrap(), BTreeSet::new());
    let (ours, theirs): (Vec<_>, Vec<_>) =
        forge.remarks(number).unwrap().into_iter().partition(|it| it.is_marked);
    let answer = format!("> In answer to `stranger`: `acme closes 1 {}…`\n\nDone", "x".repeat(66));
    assert_eq!((ours.len(), &ours[0].body, &theirs), (1, &answer, &before));
    let ids = BTreeSet::from([&comment.id, &review.id, &ours[0].id]);
    assert!(ids.len() == 3 && ids.iter().all(|id| id.chars().all(|c| c.is_ascii_alphanumeric())));
}

pub(crate) fn a_comment_on_a_line_has_a_place(bench: &Bench<impl Server>) {
    let (forge, (number, _)) = (&bench.forge, bench.proposed("sums"));
    bench.people.say_on_line(number, WRITER, "Why?");
    let [remark] = &forge.remarks(number).unwrap()[..] else { panic!("not one remark") };
    assert_eq!((&*remark.author, &*remark.body), (WRITER, "Why?"));
    assert_eq!(remark.place.as_deref(), Some("sum.txt:1"));
    for body in ["Soon", "Done"] {
        forge.reply(number, remark, "answer", body).unwrap();
    }
    let (ours, theirs): (Vec<_>, Vec<_>) =
        forge.remarks(number).unwrap().into_iter().partition(|it| it.is_marked);
    assert_eq!((ours.len(), &theirs[..]), (1, std::slice::from_ref(remark)));
    assert_eq!(forge.resolved_remarks(number).unwrap(), BTreeSet::new());
    forge.resolve(number, &remark.id).unwrap();
    let (place, body, resolved) = match forge.kind() {
        Kind::GitHub => (Some("sum.txt:1"), "Done", [remark.id.clone(), ours[0].id.clone()].into()),
        _ => (None, "> In answer to `writer` on `sum.txt:1`: `Why?`\n\nDone", BTreeSet::new()),
    };
    assert_eq!((ours[0].place.as_deref(), &*ours[0].body), (place, body));
    assert_eq!(forge.resolved_remarks(number).unwrap(), resolved);
}

pub(crate) fn a_draft_goes_to_review_and_its_branch_goes_after_the_merge(
    bench: &Bench<impl People>,
) {
    let (forge, head) = (&bench.forge, bench.push("feat/sums", "sum.txt", "2"));
    let draft = forge.propose("m", &NewPull { is_draft: true, ..new_pull("feat/sums") }).unwrap();
    let number = draft.number;
    for _ in 0..2 {
        forge.mark_ready(number).unwrap();
        forge.request_reviews(number, &names(&[WRITER, "@Writer", &draft.author])).unwrap();
    }
    assert_eq!(bench.people.asked(number), [WRITER]);
    let ready = bench.reaches(number, &head, Mergeable::Yes).pull;
    assert_eq!(ready, Pull { is_draft: false, ..draft });

    let message = "Add sums\n\nThey were missing.\n\nItem: 1";
    let merged = bench.merge_saying(Some(message), Method::Squash, number, &head);
    let tip = bench.tip();
    assert_eq!(merged, Merged::As(tip.clone()));
    let made = bench.git(&["log", "-1", "--format=%B", &tip.0]);
    // Gitea adds the authors.
    assert_eq!(made.split("\nCo-").next().unwrap().trim_end(), message);

    bench.git(&["switch", "main"]);
    for (branch, at, stays) in [
        ("main", &tip, true),
        ("feat/sums", &tip, true),
        ("feat/sums", &head, false),
        ("feat/sums", &head, false),
    ] {
        forge.delete_branch(branch, at).unwrap();
        assert_eq!(bench.has_branch(branch), stays, "{branch} at {at}");
    }
    assert_eq!(forge.last_pull_from("feat/sums").unwrap(), Some(ready));
    let standing = forge.standing(number).unwrap();
    assert_eq!((standing.head, standing.state), (head, State::Merged(tip)));
}

pub(crate) fn a_closed_pull_request_outlives_its_branch(bench: &Bench<impl People>) {
    let forge = &bench.forge;
    bench.people.close(bench.proposed("sums").0);
    let head = bench.push("sums", "sum.txt", "again");
    let last = forge.propose("sums", &new_pull("sums")).unwrap();
    bench.people.close(last.number);
    bench.push("other", "other.txt", "other");
    forge.propose("other", &NewPull { base: "sums".into(), ..new_pull("other") }).unwrap();
    forge.delete_branch("sums", &head).unwrap();
    assert!(bench.has_branch("sums"));
    forge.propose("other", &new_pull("other")).unwrap();
    forge.delete_branch("sums", &head).unwrap();
    assert!(!bench.has_branch("sums"));
    let standing = forge.standing(last.number).unwrap();
    assert_eq!((&standing.pull, standing.head, standing.state), (&last, head, State::Closed));
    assert_eq!(["sums", "none"].map(|it| forge.last_pull_from(it).unwrap()), [Some(last), None]);
}
