//! `graph` and `next`, which need neither git nor an agent.

use autoland_testkit::Scene;
use serde_json::{Value, json};

use crate::{AUTOLAND, assert_holds};

const BACKLOG: &str = "| ID | Title | Status | Owner | Milestone | Depends on |
|---|---|---|---|---|---|
| store | Store recipes | done | | M1 | |
| about | Add an about page | todo | | M1 | |
| scale | Scale a recipe | todo | | M1 | store |
| print | Print a recipe | todo | | M2 | scale |
| share | Share a recipe | todo | Kim | M2 | |
| mail | Mail a recipe | todo | | M3 | share |
";

/// A plain folder, with nothing on PATH.
fn folder(files: &[(&str, &str)]) -> Scene {
    let mut scene = Scene::bare(AUTOLAND);
    scene.set_var("PATH", "");
    files.iter().for_each(|(path, text)| scene.write(path, text));
    scene
}

fn ids(scene: &Scene, args: &[&str]) -> Vec<Value> {
    let printed = scene.run(&[args, &["--json"]].concat()).exits(0).json();
    printed["items"].as_array().unwrap().iter().map(|item| item["id"].clone()).collect()
}

#[test]
fn each_view_of_a_graph() {
    let scene = folder(&[("docs/BACKLOG.md", BACKLOG)]);
    let before = scene.files();
    let calls: [&[&str]; 4] = [&["graph"], &["next"], &["graph", "--dot"], &["graph", "--mermaid"]];
    let shown = calls.map(|args| format!("$ autoland {}\n{}", args.join(" "), scene.run(args)));
    insta::assert_snapshot!(shown.join("\n"));
    assert_eq!(scene.files(), before);
}

#[test]
fn json_has_every_item_and_next_the_ready_ones_in_starting_order() {
    let tasks = r#"{"master": {"tasks": [
        {"id": 1, "title": "About", "status": "pending", "dependencies": []},
        {"id": 2, "title": "Store", "status": "pending", "subtasks": [{"id": 1, "title": "Schema"}]},
        {"id": 3, "title": "Scale", "status": "pending", "dependencies": [2]}]},
        "spike": {"tasks": [{"id": 7, "title": "Try", "status": "pending"}]}}"#;
    let scene = folder(&[(".taskmaster/tasks/tasks.json", tasks)]);
    let graph = scene.run(&["graph", "--json"]).exits(0).json();
    assert_eq!(graph["items"][1]["steps"], json!(["Schema"]));
    assert_eq!(
        graph["items"][2],
        json!({ "id": "3", "title": "Scale", "done": false, "depends_on": ["2"], "state": "waiting" })
    );
    assert_eq!(graph["batches"], json!([["2", "1"], ["3"]]));
    assert_eq!(graph["critical_path"], json!(["2", "3"]));
    assert_eq!(ids(&scene, &["next"]), ["2", "1"]);
    scene.write(".taskmaster/state.json", r#"{"currentTag": "spike"}"#);
    assert_eq!(ids(&scene, &["next"]), ["7"]);
    assert_eq!(ids(&scene, &["next", "--tag", "master"]), ["2", "1"]);
}

#[test]
fn only_picks_by_id_or_milestone_with_the_dependencies() {
    let scene = folder(&[("BACKLOG.md", BACKLOG)]);
    assert_eq!(ids(&scene, &["graph", "--only", "print"]), ["store", "scale", "print"]);
    assert_eq!(ids(&scene, &["next", "--only", "M2"]), ["scale"]);
    assert_eq!(ids(&scene, &["next", "--only", "share,about"]), ["about", "share"]);
    scene.run(&["next", "--only", "prnt"]).exits(2).says("did you mean `print`?");
}

#[test]
fn faults_come_all_at_once_with_their_lines() {
    let sheet = "ID,Title,Status,Depends on\na,A,todo,b\nb,B,todo,a\nc,C,soon,c\nc,D,todo,z\n";
    let error = folder(&[("tasks.csv", sheet)]).run(&["graph", "--json"]).exits(2).json();
    let line = |it: &Value| format!("{}: {}", it["line"], it["message"].as_str().unwrap());
    assert_eq!(
        error["problems"].as_array().unwrap().iter().map(line).collect::<Vec<_>>(),
        [
            "2: the dependencies form a cycle: a -> b -> a",
            "4: unknown status `soon`",
            "4: `c` depends on itself",
            "5: the id `c` is used twice",
            "5: `c` depends on `z`, and no item has that id",
        ]
    );
}

#[test]
fn with_no_file_named_the_candidates_are_listed() {
    let scene = folder(&[("PRD.md", "# Pantry\nKeep recipes."), (".vscode/tasks.json", "{}")]);
    scene.run(&["next"]).exits(2).says("there is no work file here");
    scene.run(&["next", "--from", "PRD.md"]).exits(2).says("lists no items, so it is a goal");
    scene.write("TODO.md", "- [x] a\n- [ ] b\n");
    scene.write("features/cart/a.feature", "Feature: a\n  Scenario: b\n");
    scene.write("specs/001-a/tasks.md", "- [ ] T001 a\n- [ ] T001 b\n");
    let ended = scene.run(&["next"]);
    ended.exits(2).says("--from TODO.md  (checklist, 2 items, 1 done)");
    ended
        .says("--from features  (Gherkin, 1 item, 0 done)")
        .says("specs/001-a/tasks.md  (has errors)");
}

#[test]
fn a_folders_files_go_in_natural_order_and_keep_their_ids_apart() {
    let one = "Feature: a\n  Scenario: b\n";
    let scene = folder(&[("f/r10.feature", one), ("f/r2.feature", one), ("f/web/r2.feature", one)]);
    assert_eq!(ids(&scene, &["graph", "--from", "f"]), ["r2-1", "r10-1", "web:r2-1"]);
}

#[test]
fn text_from_the_file_stays_text() {
    let list = json!([{ "id": "a\"]; x\\", "title": "\u{1b}[2J<b>&amp; \"] --> %%{init}%% `x`\u{7}\nend" }]);
    let scene = folder(&[("features.json", &list.to_string())]);
    let print = |args: &[&str]| scene.run(args).exits(0).stdout.clone();
    assert_eq!(print(&["next"]), "a\"]; x\\  <b>&amp; \"] --> %%{init}%% `x` end\n");
    assert_holds(
        &print(&["graph", "--dot"]),
        r#"label="a\"]; x\\\n<b>&amp;amp; \"] --> %%{init}%% `x` end","#,
    );
    assert_holds(
        &print(&["graph", "--mermaid"]),
        r##"n0["a#34;#93;#59; x#92;<br>#60;b#62;#38;amp#59; #34;#93; --#62; #37;#37;#123;init#125;#37;#37; #96;x#96; end"]"##,
    );
}
