//! Feature lists, Ralph's file and Taskmaster's.

use autoland_model::graph::ItemSpec;
use autoland_sources::{Options, Reading, Tag};

use crate::File;

fn json(text: &str) -> File {
    File::new("features.json", text)
}

fn items(text: &str) -> Vec<ItemSpec> {
    json(text).items()
}

fn problems(bytes: impl AsRef<[u8]>) -> Vec<String> {
    File::new("features.json", bytes).problems()
}

fn marked(text: &str, ids: &[&str]) -> String {
    json(text).marked(ids)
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

#[test]
fn a_list_keeps_its_order_unless_any_item_has_a_dependencies_key() {
    let list = |extra: &str| json(&format!(r#"[{{"name": "a"}}, {{"name": "b"{extra}}}]"#));
    assert_eq!(list("").batches(), "1 | 2");
    assert_eq!(list(r#", "depends_on": []"#).batches(), "1 2");
}

#[test]
fn ralphs_stories_go_by_priority() {
    let file = json(
        r#"{"project": "Pantry", "branchName": "ralph/stock", "userStories": [
        {"id": "US-1", "title": "List", "priority": 10, "passes": false, "notes": "Sort by name"},
        {"id": "US-2", "title": "Add", "priority": 2, "passes": false, "acceptanceCriteria": ["It adds"]},
        {"id": "US-3", "title": "Scan", "priority": 1, "passes": false, "blocked": true}]}"#,
    );
    assert_eq!(file.outline(), ["US-3 (blocked) Scan", "US-2 Add", "US-1 List"]);
    assert_eq!(file.item("US-2").criteria, ["It adds"]);
    let first = file.item("US-1");
    assert_eq!((&*first.description, &*first.context), ("notes: Sort by name", "Pantry"));
}

#[test]
fn status_words_are_written_back_as_the_file_has_them() {
    let list = |a: &str, b: &str| {
        format!(r#"[{{"name": "a", "status": "{a}"}}, {{"name": "b", "status": "{b}"}}]"#)
    };
    for (other, open, done) in [
        ("completed", "in_progress", "completed"),
        ("pending", "not-started", "done"),
        ("failing", "failing", "passing"),
        ("TODO", "TODO", "DONE"),
    ] {
        assert_eq!(marked(&list(other, open), &["2"]), list(other, done));
    }
    assert_eq!(
        marked(r#"[{"name": "a", "status": "Open"}, {"name": "b"}]"#, &["2"]),
        r#"[{"name": "a", "status": "Open"}, {"name": "b", "status": "Done"}]"#
    );
    assert!(
        problems(list("done", "done-ish"))[0].starts_with("done-ish | unknown status `done-ish`")
    );
}

#[test]
fn beside_passes_a_status_can_hold_an_item_but_not_finish_it() {
    let text = r#"[{"name": "a", "passes": false, "status": "done"},
        {"name": "b", "passes": false, "status": "deferred"},
        {"name": "c", "passes": false, "status": "pending"}]"#;
    assert_eq!(json(text).outline(), ["1 a", "2 (deferred) b", "3 c"]);
    assert_eq!(
        marked(text, &["3"]),
        text.replace(r#"false, "status": "pending""#, r#"true, "status": "done""#)
    );
}

#[test]
fn items_are_found_in_groups_and_under_their_ids() {
    let phases = r#"{"phases": [{"name": "Base", "features": [{"name": "a", "priority": "low"}]},
        {"name": "Polish", "features": [{"name": "b", "priority": "high"}]}]}"#;
    assert_eq!(json(phases).batches(), "1 | 2");
    assert_eq!(json(phases).picked(&["polish"]), ["2"]);
    let keyed = r#"{"features": {"F1": {"name": "a", "passes": true}, "F2": {"name": "b"}}}"#;
    assert_eq!(json(keyed).outline(), ["F1 (done) a", "F2 b"]);
    let own_keys =
        r#"{"_schema": [{"passes": "boolean"}], "ui": [{"name": "a", "passes": false}]}"#;
    assert_eq!(json(own_keys).outline(), ["1 a"]);
}

const TASKMASTER: &str = r#"{
  "spike": {"tasks": [{"id": 1, "title": "Store", "status": "pending", "dependencies": [9]}]},
  "master": {"metadata": {}, "tasks": [
    {"id": 1, "title": "Store", "status": "pending", "priority": "low", "dependencies": [],
     "description": null, "details": "Use SQLite", "testStrategy": "Reopen it", "subtasks": [
      {"id": 1, "title": "Schema", "status": "done", "details": "Old news"},
      {"id": 2, "title": "Queries", "description": "By name", "status": "pending", "dependencies": ["1.1"]},
      {"id": 3, "title": "Shards", "status": "cancelled"}]},
    {"id": 2, "title": "Print", "status": "in-progress", "priority": "high", "dependencies": []},
    {"id": 3, "title": "Share", "status": "deferred", "dependencies": []},
    {"id": 4, "title": "Mail", "status": "pending", "dependencies": ["3"]}]}}"#;

#[test]
fn a_taskmaster_task_is_one_item_and_its_subtasks_are_its_steps() {
    let file = json(TASKMASTER);
    assert_eq!(
        file.outline(),
        ["1 Store", "2 Print", "3 (deferred) Share", "4 (needs 3) Mail <- 3"]
    );
    assert_eq!(file.batches(), "2 1");
    let store = file.item("1");
    assert_eq!(store.steps, ["Schema (done already)", "Queries\nBy name"]);
    assert_eq!((&*store.description, &*store.criteria[0]), ("details: Use SQLite", "Reopen it"));
    let done =
        TASKMASTER.replace(r#""pending", "priority": "low""#, r#""done", "priority": "low""#);
    assert_eq!(file.marked(&["1"]), done, "the same task under another tag stays");
}

#[test]
fn one_tag_is_read_at_a_time() {
    let read = |tag| match autoland_sources::read(
        "t",
        TASKMASTER.as_bytes(),
        Options { tag, ..Options::default() },
    ) {
        Ok(Reading::List(list)) => list.tag.unwrap(),
        other => other.unwrap_err().problems[0].message.clone(),
    };
    assert_eq!(read(Tag::Current("gone")), "master");
    assert_eq!(read(Tag::Named("gone")), "there is no tag `gone`");
    assert_eq!(read(Tag::Named("spike")), "`1` depends on `9`, and no item has that id");
}

#[test]
fn notes_and_other_keys_can_name_dependencies() {
    let file = json(
        r#"{"userStories": [
        {"id": "S-1", "title": "a", "notes": "Small. Depends on S-3. S-2 is apart."},
        {"id": "S-2", "title": "b", "notes": "It no longer depends on S-1, but S-3 depends on S-2"},
        {"id": "S-3", "title": "c", "requires": ["S-2", "Python 3"]},
        {"id": "S-4", "title": "d", "blocks": ["S-1"]}]}"#,
    );
    assert_eq!(file.outline(), ["S-1 a <- S-3 S-4", "S-2 b", "S-3 c <- S-2", "S-4 d"]);
}

#[test]
fn a_dependency_of_a_subtask_or_on_one_is_between_their_tasks() {
    let text = r#"{"tasks": [
        {"id": 1, "title": "a", "subtasks": [{"id": 1, "title": "s", "dependencies": ["2.1", "1.2", 3]}]},
        {"id": 2, "title": "b", "subtasks": [{"id": 1, "status": "done", "dependencies": ["1.1"]}]},
        {"id": 3, "title": "c", "dependencies": [1, "1.1", "2.1"]}]}"#;
    assert_eq!(json(text).outline(), ["1 a <- 2", "2 b", "3 c <- 1 2"]);
    assert!(problems(text.replace(r#""2.1"]"#, r#""7.1"]"#))[0].contains("depends on `7.1`"));
}

#[test]
fn an_unknown_status_is_named_unless_the_item_passes() {
    let text = r#"[{"name": "a", "passes": false, "status": "droped"}]"#;
    assert!(problems(text)[0].starts_with("droped | unknown status"));
    assert_eq!(json(&text.replace("false", "true")).outline(), ["1 (done) a"]);
}
