//! The contract on the local forge, and its files as people save them.

use std::fs;
use std::path::PathBuf;

use autoland_forge::*;

use crate::bench::{Bench, People, environment};
use crate::contract::promises;

/// People with a text editor.
struct Editors(PathBuf);

impl Editors {
    fn save(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.0.join("issues")).unwrap();
        fs::write(self.0.join("issues").join(name), bytes).unwrap();
    }

    fn edit(&self, number: u64, edit: impl Fn(String) -> String) {
        let paths = ["issues", "pulls"].map(|shelf| self.0.join(format!("{shelf}/{number}.md")));
        let path = paths.iter().find(|path| path.exists()).unwrap();
        fs::write(path, edit(fs::read_to_string(path).unwrap())).unwrap();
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

    fn say(&self, number: u64, author: &str, body: &str) {
        self.edit(number, |text| format!("{text}\n## Comment by {author}\n\n{body}\n"));
    }

    fn review(&self, number: u64, author: &str, verdict: Verdict) {
        let heading = match verdict {
            Verdict::Approved => "Approved",
            Verdict::ChangesRequested => "Changes requested",
            _ => "Comment",
        };
        self.edit(number, |text| format!("{text}\n## {heading} by {author}\n"));
    }
}

fn bench() -> Bench<Editors> {
    let checkout = tempfile::tempdir().unwrap();
    let (root, env) = (checkout.path(), &environment(&[]));
    let forge = connect(&Options { root, remote: None, kind: None, api: None, bots: &[], env });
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
