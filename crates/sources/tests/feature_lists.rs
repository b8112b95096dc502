//! Reading feature lists and writing back to them.

use autoland_model::graph::ItemSpec;
use autoland_sources::{Marker, Options, Reading};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn read(name: &str, bytes: &[u8]) -> Result<Vec<ItemSpec>, autoland_model::problem::BadFile> {
    autoland_sources::read(name, bytes, Options::default()).map(|reading| match reading {
        Reading::List(list) => list.rows.into_iter().map(|row| row.item).collect(),
        Reading::Goal(_) => Vec::new(),
    })
}

fn mark_done(bytes: &[u8], ids: &[&str]) -> Option<Vec<u8>> {
    let marker = Marker::new("features.json", bytes).ok()?;
    let chosen = marker.items().enumerate().filter(|(_, item)| ids.contains(&item.id.as_str()));
    Some(marker.marked(chosen.map(|(at, _)| at)))
}

fn items(text: &str) -> Vec<ItemSpec> {
    read("features.json", text.as_bytes()).unwrap()
}

/// Each problem as `text pointed at | message | help`.
fn problems(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let bad = read("features.json", bytes.as_ref()).unwrap_err();
    let lines = bad.problems.into_iter().map(|problem| {
        let place = problem.span.map_or("", |span| &bad.text[span]);
        format!("{place} | {} | {}", problem.message, problem.help.unwrap())
    });
    lines.collect()
}

fn marked(text: &str, ids: &[&str]) -> String {
    String::from_utf8(mark_done(text.as_bytes(), ids).unwrap()).unwrap()
}

#[test]
fn reads_every_field() {
    let read = items(
        r#"{"_features": 1, "features": [
            {"id": 7, "description": "Store recipes", "passes": "TRUE", "files": null},
            {"id": "scale", "name": "Scale a recipe", "description": "By servings.",
             "dependsOn": [7, "7"], "test_steps": ["Double it", {"expect": 4}], "files": "a.py"}]}"#,
    );
    let store =
        ItemSpec { id: "7".into(), title: "Store recipes".into(), done: true, ..<_>::default() };
    let scale = ItemSpec {
        id: "scale".into(),
        title: "Scale a recipe".into(),
        description: "By servings.".into(),
        criteria: vec!["Double it".into(), r#"{"expect": 4}"#.into()],
        depends_on: vec!["7".into()],
        files: vec!["a.py".into()],
        ..<_>::default()
    };
    assert_eq!(read, [store, scale]);
}

#[test]
fn numbers_items_without_ids_and_keeps_shortened_text() {
    let long = "word ".repeat(30) + "end";
    let read = items(&format!(r#"[{{"description": "{long}"}}, {{"title": "a\nb"}}]"#));
    assert_eq!((&*read[0].id, &*read[1].id), ("1", "2"));
    assert!(read[0].title.ends_with('…') && read[0].title.chars().count() <= 72);
    assert_eq!(read[0].description, long);
    assert_eq!((&*read[1].title, &*read[1].description), ("a b", "a\nb"));
    assert!(read[1].depends_on.is_empty());
}

#[test]
fn reports_everything_at_once() {
    let text = r#"[ // première
        {"id": "store", "name": "http://x/*", "depends_on": ["store", "scael"], "passes": "yes"},
        {"id": "scale", "name": "x", "depends_on": ["print",]},
        {"id": "print", "name": "x", "depends_on": ["scale"], "passes": true, "passes": false},
        {"id": "store"}, 5
    ]"#;
    assert_eq!(
        problems(text),
        [
            "// première | JSON does not allow comments | remove it, or move it into a key such as `notes`",
            r#""store" | `store` depends on itself | remove this dependency"#,
            r#""scael" | `store` depends on `scael`, and no item has that id | did you mean `scale`?"#,
            r#""yes" | `passes` is "yes", not true or false | write `false` to have it built, or `true` if it is done"#,
            r#""print" | the dependencies form a cycle: scale -> print -> scale | remove one of these dependencies"#,
            ", | JSON does not allow a trailing comma | remove it",
            r#""passes" | the key "passes" is given twice | keep one of them"#,
            r#""store" | the id `store` is used twice | give this item an id of its own"#,
            r#""store" | `store` does not say what to build | give it a title or a description"#,
            r#"5 | a feature must be an object | a feature list looks like `[{"id": "a", "description": "...", "passes": false}]`"#,
        ]
    );
}

#[test]
fn names_what_stops_it_reading() {
    let cases: [(Vec<u8>, &str); 8] = [
        (b" \n".into(), " | the file is empty"),
        (br#"{"version": 1}"#.into(), "{ | there is no list of features"),
        ("[\n{“id”: 1}]".into(), "“ | the file is not valid JSON: key must be a string | use str"),
        (b"[{\"id\": 1}\n".into(), "} | the file is not valid JSON: EOF"),
        (br#"[{"name": "x", "passes": null}]"#.into(), "null | `passes` is null"),
        (b"[{\"name\": \"caf\xe9\"}]".into(), "\u{fffd} | the file is not valid UTF-8"),
        (vec![b'['; 100_000], "[ | the file is nested more than 64 levels deep"),
        (vec![b' '; (32 << 20) + 1], " | the file is larger than 32 MiB"),
    ];
    for (bytes, expected) in cases {
        let found = problems(bytes);
        assert!(found.len() == 1 && found[0].starts_with(expected), "{found:?}");
    }
}

#[test]
fn thousands_of_faults_share_a_bounded_search_for_suggestions() {
    let feature = |n| format!(r#"{{"id": "item-{n}", "name": "x", "depends_on": ["iten-{n}"]}}"#);
    let found = problems(format!("[{}]", (0..5000).map(feature).collect::<Vec<_>>().join(",")));
    assert_eq!(found.len(), 5000);
    assert!(found[1].ends_with("did you mean `item-0`?"), "{}", found[1]);
    assert!(found[4999].ends_with("add that item, or remove this dependency"));
}

#[test]
fn inserts_a_missing_mark_in_the_style_around_it() {
    let cases = [
        (
            "[{\r\n\t\"name\" : \"x\"\r\n}]",
            "[{\r\n\t\"name\" : \"x\",\r\n\t\"passes\" : true\r\n}]",
        ),
        (r#"[{"name":"x"}]"#, r#"[{"name":"x","passes":true}]"#),
        (
            r#"[{"name": "x"}, {"name": "y", "passes": "false"}]"#,
            r#"[{"name": "x", "passes": "true"}, {"name": "y", "passes": "false"}]"#,
        ),
    ];
    for (before, after) in cases {
        assert_eq!(marked(before, &["1", "absent"]), after);
        assert_eq!(marked(after, &["1"]), after);
    }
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

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn write_back_changes_the_mark_and_no_other_byte(
        features in prop::collection::vec((any::<String>(), any::<[bool; 3]>()), 0..6),
        space in "(\r\n|\n|\t| ){0,3}",
        encoding in 0..4_u8,
    ) {
        let file = |after: bool| {
            let features = features.iter().map(|(note, [done, quoted, chosen])| {
                let done = *done || (after && *chosen);
                let mark = if *quoted { format!("\"{done}\"") } else { done.to_string() };
                let note = serde_json::to_string(note).unwrap();
                let decoy = r#""x": {"passes": false, "n": 1.50}, "name": "\u00e9 \"passes\": false""#;
                format!(r#"{{{space}"note": {note},{decoy},"passes":{space}{mark}{space}}}"#)
            });
            let list = features.collect::<Vec<_>>().join(&format!(",{space}"));
            encode(&format!(r#"{space}{{"features": [{list}]}}{space}"#), encoding)
        };
        let chosen = (1..).zip(&features).filter(|(_, (_, [.., chosen]))| *chosen);
        let ids: Vec<String> = chosen.map(|(id, _)| format!("{id}")).collect();
        let ids: Vec<&str> = ids.iter().map(String::as_str).collect();
        prop_assert_eq!(mark_done(&file(false), &ids), Some(file(true)));
    }

    #[test]
    fn spans_lie_within_the_text(text in r#"([\[\]{}",:/*\\é \n1]|"id"|"passes"|null){0,24}"#) {
        if let Err(bad) = read("x", text.as_bytes()) {
            for span in bad.problems.into_iter().filter_map(|problem| problem.span) {
                prop_assert!(bad.text.get(span).is_some());
            }
        }
    }
}
