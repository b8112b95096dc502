//! The contract on the local forge, and its files as people save them.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use autoland_forge::*;

use crate::bench::{Bench, People, Stopwatch, environment};
use crate::contract::promises;

/// People with a text editor.
struct Editors(PathBuf);

impl Editors {
    fn save(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.0.join("issues")).unwrap();
        fs::write(self.0.join("issues").join(name), bytes).unwrap();
    }

    fn path(&self, number: u64) -> PathBuf {
        let paths = ["issues", "pulls"].map(|shelf| self.0.join(format!("{shelf}/{number}.md")));
        paths.into_iter().find(|path| path.exists()).unwrap()
    }

    fn read(&self, number: u64) -> String {
        fs::read_to_string(self.path(number)).unwrap()
    }

    fn edit(&self, number: u64, edit: impl Fn(String) -> String) {
        fs::write(self.path(number), edit(self.read(number))).unwrap();
    }

    fn field(&self, number: u64, name: &str) -> String {
        self.read(number).lines().find_map(|line| line.strip_prefix(name)).unwrap().into()
    }
}

impl People for Editors {
    fn open_issue(&self, author: &str, title: &str, body: &str) -> u64 {
        self.save(
            "1.md",
            format!("---\nauthor: {author}\nstate: open\n---\n# {title}\n\n{body}\n"),
        );
        1
    }

    fn close(&self, number: u64) {
        self.edit(number, |text| text.replace("state: open", "state: closed"));
    }

    fn assign(&self, number: u64, login: &str) {
        self.edit(number, |text| text.replacen("---\n", &format!("---\nassignee: {login}\n"), 1));
    }

    fn asked(&self, number: u64) -> Vec<String> {
        self.field(number, "reviewers: [")
            .trim_end_matches(']')
            .split(", ")
            .map(Into::into)
            .collect()
    }

    fn milestone(&self, number: u64) -> String {
        self.field(number, "milestone: ")
    }

    fn say(&self, number: u64, author: &str, body: &str) {
        self.edit(number, |text| format!("{text}\n## Comment by {author}\n\n{body}\n"));
    }

    fn review(&self, number: u64, author: &str, verdict: Verdict) {
        let heading = match verdict {
            Verdict::Approved => "Approved",
            Verdict::ChangesRequested => "Changes requested",
            _ => "Comment",
        };
        self.edit(number, |text| format!("{text}\n## {heading} by {author}\nA review\n"));
    }
}

fn bench() -> Bench<Editors> {
    let checkout = tempfile::tempdir().unwrap();
    let (root, env) = (checkout.path(), &environment(&[]));
    let options = Options { root, remote: None, kind: None, api: None, bots: &[], env };
    let forge = connect(&options, Arc::new(Stopwatch::default()));
    Bench::new(Editors(root.join(".autoland/forge")), checkout, None, forge.unwrap())
}

promises!(every_forge, bench());

#[test]
fn an_issue_is_read_however_it_was_saved() {
    let bench = bench();
    let utf16 = "\u{feff}# Café\r\nIt is shut.".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved: [(&str, Vec<u8>); 8] = [
        ("1.md", "# Café\n\nIt is shut.\n".into()),
        ("002.md", "\u{feff}\r\n## Café \r\n\r\nIt is shut.".into()),
        ("3-cafe.md", "Café\nIt is shut.\n\n\n".into()),
        ("4.MD", "Café\n====\n\nIt is shut.".into()),
        ("5.md.txt", utf16),
        ("6.md", "# Café\rIt is shut.".into()),
        ("7.md", "--- \nTitle: \"Café\"\nlabels:\n  - bug\n---\n\nIt is shut.".into()),
        ("8.markdown", "---\n---\n# Café\nIt is shut.".into()),
    ];
    bench.people.save("1.md~", "An editor's backup");
    bench.people.save("README.md", "No issue");
    for (number, (name, bytes)) in (1..).zip(saved) {
        bench.people.save(name, bytes);
        let issue = bench.forge.issue(number).unwrap();
        assert_eq!(
            (&*issue.title, &*issue.body, issue.is_open),
            ("Café", "It is shut.", true),
            "{name}"
        );
        bench.forge.comment(number, "m", "Seen").unwrap();
        assert_eq!(bench.forge.issue(number).unwrap(), issue, "{name}");
    }
    assert!(fs::read_to_string(bench.people.0.join("issues/7.md")).unwrap().contains("  - bug\n"));
    assert_eq!(bench.proposed("sums").0, 9);
}

#[test]
fn a_missing_empty_or_doubled_issue_is_an_error_that_names_the_file() {
    let bench = bench();
    let error = |number| bench.forge.issue(number).unwrap_err().to_string();
    assert!(error(1).ends_with(".autoland/forge/issues/1.md"), "{}", error(1));
    bench.people.save("1.md", b"# Caf\xe9");
    assert!(error(1).contains("1.md is not UTF-8"), "{}", error(1));
    bench.people.save("1.md", "\n");
    assert!(error(1).contains("1.md has no title"), "{}", error(1));
    bench.people.save("01.md", "Twin");
    assert!(error(1).contains("01.md"), "{}", error(1));
    let (number, _) = bench.proposed("sums");
    bench.people.save("2.md", "Taken");
    assert!(error(number).contains("2.md a number that is free"), "{}", error(number));
}

#[test]
fn a_head_that_lacks_the_tip_is_not_merged() {
    let bench = bench();
    let (number, head) = bench.proposed("sums");
    let tip = bench.push("main", "other.txt", "other");
    bench.reaches(number, &head, Mergeable::Behind);
    assert_eq!(bench.merge(number, &head), Merged::Refused("sums lacks the tip of main".into()));
    assert_eq!(bench.tip(), tip);
}

#[test]
fn a_merge_spares_the_checkout_and_outlives_a_kill() {
    let bench = bench();
    let (number, head) = bench.proposed("sums");
    bench.git(&["switch", "main"]);
    let file = bench.checkout.path().join("sum.txt");
    fs::write(&file, "mine").unwrap();
    assert!(matches!(bench.merge(number, &head), Merged::Refused(why) if why.contains("sum.txt")));
    bench.reaches(number, &head, Mergeable::Yes);
    fs::remove_file(&file).unwrap();
    assert_eq!(bench.merge_by(Method::Rebase, number, &head), Merged::As(head.clone()));
    assert_eq!(fs::read_to_string(&file).unwrap(), "sums");
    // As a kill just after the branch moved would leave it.
    bench.people.edit(number, |text| text.replace("state: merged", "state: open"));
    assert_eq!(bench.merge(number, &head), Merged::As(head.clone()));
    assert_eq!(bench.tip(), head);
}

#[test]
fn a_list_is_read_in_each_of_its_forms() {
    let bench = bench();
    for (front, is_assigned) in [
        ("labels: bug, to do\nassignee:", false),
        ("Labels: ['bug', \"to do\"]\nassignees: []", false),
        ("labels:\n  - bug\n  - \"to do\"\nowner: writer", true),
        ("labels:\n- bug\n- to do\nassignees:\n- writer", true),
    ] {
        bench.people.save("1.md", format!("---\n{front}\n---\nSums"));
        bench.forge.label(1, &["Bug".into()]).unwrap();
        assert!(bench.people.read(1).ends_with("---\nSums"), "it was saved again");
        bench.forge.unlabel(1, "bug").unwrap();
        bench.forge.label(1, &["a, b".into()]).unwrap();
        let issue = bench.forge.issue(1).unwrap();
        assert_eq!(issue.labels, ["to do", "a, b"], "{front}");
        assert_eq!(issue.is_assigned, is_assigned, "{front}");
    }
}

#[test]
fn a_heading_in_a_fence_begins_no_comment_and_an_open_fence_hides_none() {
    let bench = bench();
    // Each word is a line, and a letter is the heading of a comment by that letter.
    for (lines, authors) in [
        ("``` q ``` a", "a"),
        ("~~~md q ``` ~~~ a", "a"),
        ("```` ``` q ``` ```` ``` q ``` a", "a"),
        ("``` q ``` ``` q ``` a", "a"),
        ("``` a b", "ab"),
        ("``` a ``` code ``` b", "ab"),
        ("``` a ```rust code ``` b", "ab"),
        ("``` q ``` a ``` b", "ab"),
    ] {
        let line =
            |word: &str| format!("{}{word}\n", if word.len() == 1 { "## Comment by " } else { "" });
        bench
            .people
            .save("1.md", format!("Sums\n{}", lines.split(' ').map(line).collect::<String>()));
        for _ in 0..2 {
            bench.forge.comment(1, "m", "```\ncut short").unwrap();
        }
        let found: String =
            bench.forge.comments(1).unwrap().into_iter().map(|it| it.author).collect();
        assert_eq!(found, format!("{authors}autoland"), "{lines}");
    }
}
