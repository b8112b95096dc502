//! What holds for every format.

use autoland_model::outlook::Outlook;
use autoland_sources::{Marker, Reading};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::File;

/// A file's name, its start, one item from its number, title and whether it is done, and its end.
type Format = (&'static str, &'static str, fn(usize, &str, bool) -> String, &'static str);

const FORMATS: [Format; 8] = [
    (
        "a.json",
        "{\"features\": [{\"name\": \"\\u00e9 \\\"passes\\\": false\"}",
        |n, title, done| {
            format!(
                ",\n\t{{\"id\":{n}0, \"x\": {{\"passes\": false, \"n\": 1.50}}, \"name\": \"{title}\", \"passes\" : {done} }}"
            )
        },
        "]}\n",
    ),
    (
        "a.json",
        "{\"master\": {\"tasks\": [{\"id\": 0, \"title\": \"a\", \"status\": \"pending\"}",
        |n, title, done| {
            let status = if done { "done" } else { "pending" };
            format!(
                ",\n{{\"id\": {n}, \"title\": \"{title}\", \"subtasks\": [{{\"status\": \"pending\"}}], \"status\": \"{status}\"}}"
            )
        },
        "]}}",
    ),
    (
        "a.md",
        "# Work\n\n| ID | Title | Status |\n|--|--|--|\n| B0 | ready | ⬜ Ready |\n",
        |n, title, done| {
            format!("| B{n} | {title} |  {} |\n", if done { "✅ Done" } else { "⬜ Ready" })
        },
        "\nThe end",
    ),
    (
        "a.md",
        "- [ ] first\n",
        |_, title, done| format!("- [{}] {title}\n  - [ ] step\n", if done { 'x' } else { ' ' }),
        "",
    ),
    (
        "a.md",
        "## Phase 1\n- [ ] T000 first\n",
        |n, title, done| format!("- [{}] T00{n} [P] {title}\n", if done { 'x' } else { ' ' }),
        "",
    ),
    (
        "a.md",
        "### M0 — Base\n- F0.0: first\n",
        |n, title, done| {
            format!("- {}F0.{n}: {title}; acceptance: it works\n", if done { "[x] " } else { "" })
        },
        "",
    ),
    (
        "a.csv",
        "ID;Title;Status\n0;Open;Open",
        |n, title, done| format!("\n{n};\"{title}\";{}", if done { "Done" } else { "Open" }),
        "",
    ),
    (
        "a.feature",
        "Feature: a\n  Scenario: first\n    Given a\n",
        |_, title, done| {
            format!("  {}Scenario: {title}\n    Given a\n", if done { "@done\n  " } else { "" })
        },
        "",
    ),
];

const PIECES: &[&str] = &[
    "\n",
    "\r",
    "\r\n",
    " ",
    "  ",
    "\t",
    "|",
    "||",
    "\"",
    "\"\"\"",
    "```",
    ",",
    ";",
    ":",
    "[",
    "]",
    "{",
    "}",
    "(",
    ")",
    "\\",
    "#",
    "## ",
    "- ",
    "- [ ] ",
    "[x]",
    "**",
    "_",
    "~~",
    "`",
    "> ",
    "/*",
    "//",
    "é",
    "✅",
    "\u{fe0f}",
    "\u{a0}",
    "İ",
    "@",
    "null",
    "deps: ",
    "depends on ",
    "B1-B2",
    "M0",
    "F0.1",
    "T001",
    "Rule: r\n",
    "Examples:\n",
    "Scenario",
    "Depends on",
    "Status",
    "done",
    "===\n",
    "<br>",
    "1.",
];

/// A file's name, and its text with two statuses to fill in.
const WITH_STATUSES: [(&str, &str); 4] = [
    ("a.md", "| Title | Status |\n|-|-|\n| a | FIRST |\n| b | SECOND |\n"),
    ("a.md", "| Task | Done |\n|-|-|\n| a | FIRST |\n\n| Task | Status |\n|-|-|\n| b | SECOND |\n"),
    ("a.csv", "Title,Status\na,\"FIRST\"\nb,\"SECOND\"\n"),
    ("a.json", r#"[{"name": "a", "status": "FIRST"}, {"name": "b", "status": "SECOND"}]"#),
];

fn status() -> impl Strategy<Value = String> {
    let signs = &["", "", "⬜ ", "✅ ", "🟢 ", "[ ] ", "**"];
    let words = &["", "todo", "In progress", "blocked", "NO", "Released", "x", "1", "0"];
    let remarks =
        &["", "", "", " (partial)", " - not yet", " 50%", "?", " (PR #4)", "**", " / ⬜ UI"];
    [&signs[..], &words[..], &remarks[..]]
        .map(prop::sample::select)
        .prop_map(|parts| parts.concat())
}

fn text(format: &Format, items: impl Iterator<Item = (String, bool)>) -> String {
    let (_, start, item, end) = format;
    let items = (1..).zip(items).map(|(n, (title, done))| item(n, &title, done));
    format!("{start}{}{end}", items.collect::<String>())
}

fn encode(text: &str, encoding: u8) -> Vec<u8> {
    let with_mark = format!("\u{feff}{text}");
    match encoding {
        0 => text.into(),
        1 => with_mark.into(),
        2 => with_mark.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => with_mark.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    }
}

/// Reads whatever it can, and uses every span.
fn exercise(name: &'static str, bytes: &[u8]) {
    match File::new(name, bytes).read() {
        Ok(Reading::List(list)) => {
            let outlook = Outlook::of(&list);
            let batched: usize = outlook.batches.iter().map(Vec::len).sum();
            assert_eq!(batched, list.into_items().0.iter().filter(|item| !item.done).count());
        }
        Ok(Reading::Goal(goal)) => assert!(!goal.is_empty()),
        Err(bad) => {
            let mut spans = bad.problems.into_iter().filter_map(|problem| problem.span);
            assert!(spans.all(|span| bad.text.get(span).is_some()));
        }
    }
    if let Ok(marker) = Marker::new(name, bytes) {
        assert_eq!(marker.marked([]), bytes);
        assert!(!marker.marked(0..marker.items().count()).is_empty());
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: ProptestConfig::default().cases * 8,
        ..ProptestConfig::default()
    })]

    #[test]
    fn write_back_changes_the_status_and_no_other_byte(
        format in prop::sample::select(&FORMATS),
        items in prop::collection::vec(("[a-zé食][a-z é食🥕,;.']{0,12}", any::<[bool; 2]>()), 0..6),
        ending in prop::sample::select(&["\n", "\r\n"]),
        encoding in 0..4_u8,
    ) {
        let file = |after: bool| {
            let items = items.iter().map(|(title, [done, chosen])| (title.clone(), *done || after && *chosen));
            File::new(format.0, encode(&text(&format, items).replace('\n', ending), encoding))
        };
        let read = file(false).items();
        let done: Vec<bool> = read[1..].iter().map(|item| item.done).collect();
        prop_assert_eq!(done, items.iter().map(|(_, [done, _])| *done).collect::<Vec<_>>());
        let chosen = read[1..].iter().zip(&items).filter(|(_, (_, [_, chosen]))| *chosen);
        let ids: Vec<&str> = chosen.map(|(item, _)| item.id.as_str()).collect();
        prop_assert_eq!(file(false).marked_bytes(&ids), file(true).bytes);
    }

    #[test]
    fn whatever_is_marked_reads_back_as_done(
        (name, text) in prop::sample::select(&WITH_STATUSES),
        statuses in [status(), status()].prop_filter("both are known", |statuses| {
            let sheet = |status| File::new("a.csv", format!("Title,Done\na,{status}\n"));
            statuses.iter().all(|status| sheet(status).read().is_ok())
        }),
    ) {
        let file = File::new(name, text.replace("FIRST", &statuses[0]).replace("SECOND", &statuses[1]));
        match file.read() {
            Ok(_) => {
                let marked = File::new(name, file.marked(&["1", "2"]));
                prop_assert_eq!(marked.outline(), ["1 (done) a", "2 (done) b"]);
            }
            // Only a column of yes and no takes 1 and 0.
            Err(_) => prop_assert!(statuses.iter().any(|it| it.ends_with(['0', '1']))),
        }
    }

    #[test]
    fn no_damage_makes_a_reader_panic(
        format in prop::sample::select(&FORMATS),
        damage in prop::collection::vec((any::<prop::sample::Index>(), 0..6_usize, prop::sample::select(PIECES)), 1..8),
    ) {
        let mut text = text(&format, [("a".to_owned(), true), ("b".to_owned(), false)].into_iter());
        for (at, length, piece) in damage {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + length), piece);
        }
        exercise(format.0, text.as_bytes());
    }

    #[test]
    fn no_noise_makes_a_reader_panic(
        format in prop::sample::select(&FORMATS),
        pieces in prop::collection::vec(prop::sample::select(PIECES), 0..24),
        bytes in prop::collection::vec(any::<u8>(), 0..12),
    ) {
        exercise(format.0, pieces.concat().as_bytes());
        exercise(format.0, format!("{}{}", format.1, pieces.concat()).as_bytes());
        exercise(format.0, &bytes);
    }
}
