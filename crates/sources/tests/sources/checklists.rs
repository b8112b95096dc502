//! Plain checklists, and spec-kit's.

use crate::File;

const TODO: &str = "# Pantry

## Now
- [X] Store recipes
* [ ] **Scale** `*.txt` in __init__.py
  - [x] By two
  - [ ] By a third
  - Round up
1. [~] S3 uploads
- Printing
  - [ ] On A4
- [-] Fax
- [P] is no box

## Icebox
- [ ] Mail

## Done when
- [ ] All is green
";

#[test]
fn outer_boxes_are_items_and_inner_ones_their_steps() {
    let file = File::new("TODO.md", TODO);
    assert_eq!(
        file.outline(),
        [
            "1 (done) Store recipes",
            "2 Scale `*.txt` in __init__.py",
            "3 S3 uploads",
            "4 On A4",
            "5 (cancelled) Fax",
            "6 (deferred) Mail"
        ]
    );
    let scale = file.item("2");
    assert_eq!(scale.steps, ["By two (done already)", "By a third"]);
    assert_eq!(scale.description, "- Round up");
    assert!(scale.context.starts_with("Pantry\n\nDone when\n\n- [ ] All is green\n\nNow"));
    assert_eq!(file.item("4").description, "It is listed under: Printing");
    assert_eq!(file.list().notes, ["Some boxes are not read as items, under: Done when."]);
    assert_eq!(file.marked(&["2", "3"]), TODO.replace("* [ ]", "* [X]").replace("[~]", "[X]"));
}

#[test]
fn a_long_document_with_boxes_in_one_corner_is_a_goal() {
    let prose: String = (0..12).map(|n| format!("## Idea {n}\nSome words.\n")).collect();
    assert!(File::new("a.md", format!("{prose}## Privacy\n- [ ] Ask first\n")).is_goal());
    assert_eq!(
        File::new("a.md", format!("{prose}## Tasks\n- [ ] Ask first\n")).outline(),
        ["1 Ask first"]
    );
}

#[test]
fn ids_are_taken_where_most_boxes_have_one() {
    let file = File::new(
        "a.md",
        "- [ ] **B-1: Store**\n- [ ] B-2 - Scale, blocked by B-3\n- [ ] B-3 Print\n",
    );
    assert_eq!(file.outline(), ["B-1 Store", "B-2 Scale, blocked by B-3 <- B-3", "B-3 Print"]);
    assert_eq!(file.batches(), "B-1 | B-3 | B-2");
}

const TASKS: &str = "# Tasks: Pantry

## Phase 1: Setup
- [x] T001 Make the project
- [ ] T002 [P] Add the linter in ci/lint.sh
- [ ] T003 [P] Add the formatter

## Phase 2: User Story 1 - Scaling
**Goal**: Cooks can scale.

- [ ] T004 [P] [US1] Add `src/amount.py`
- [ ] T005 [P] [US1] Add units, which depends on nothing
- [ ] T005a [US1] Add scaling (depends on T002-T004)
- [ ] T006 [P] Write the guide

Before going on:
- [ ] Scaling works

## Notes
- [P] tasks touch different files
";

#[test]
fn spec_kits_parallel_tasks_share_a_turn_within_their_phase() {
    let file = File::new("tasks.md", TASKS);
    assert_eq!(file.batches(), "T002 T003 | T004 T005 | T005a | T006");
    let amount = file.item("T004");
    assert_eq!((&*amount.title, &*amount.files[0]), ("Add `src/amount.py`", "src/amount.py"));
    assert!(amount.context.ends_with("**Goal**: Cooks can scale."), "{}", amount.context);
    assert_eq!(file.item("T005a").depends_on, ["T002", "T003", "T004"]);
    assert_eq!(file.picked(&["phase 1"]), ["T001", "T002", "T003"]);
    assert_eq!(file.picked(&["US1"]), ["T002", "T003", "T004", "T005", "T005a"]);
    assert_eq!(file.marked(&["T003"]), TASKS.replace("[ ] T003", "[x] T003"));
}

#[test]
fn a_task_that_is_named_and_absent_is_an_error() {
    let problems = File::new("tasks.md", TASKS.replace("T002-T004", "T002, T040")).problems();
    assert!(problems[0].starts_with("T040 | `T005a` depends on `T040`"), "{problems:?}");
}

#[test]
fn deep_nesting_is_refused() {
    let problems = File::new("a.md", "- ".repeat(10_000) + "[ ] a").problems();
    assert!(problems[0].contains("nested more than 64 levels"), "{problems:?}");
}

#[test]
fn an_empty_box_is_held_if_its_text_drops_it_or_calls_it_done() {
    let text = "- [ ] ~~Fax~~\n- [ ] ~~Fax~~ Mail\n- [ ] Scan (dropped)\n- [ ] Save — DONE\n";
    assert_eq!(
        File::new("todo.md", text).outline(),
        [
            "1 (struck out) Fax",
            "2 Fax Mail",
            "3 (cancelled) Scan (dropped)",
            "4 (its title says done) Save — DONE"
        ]
    );
}

#[test]
fn a_box_is_read_however_it_is_spaced_or_ticked() {
    let file = File::new("todo.md", "- [ x] a\n- [x ] b\n- [✓] c\n- [  ] d\n");
    assert_eq!(file.outline(), ["1 (done) a", "2 (done) b", "3 (done) c", "4 d"]);
}

#[test]
fn an_item_that_markdown_hides_is_an_error() {
    let cases = [
        ("-[ ] b\n", "-[ ] b | this box is not in a list"),
        ("\n[ ] b\n", "[ ] b | this box is not in a list"),
        ("- [?] b\n", "[?] | unknown status"),
        (
            "<details><summary>Later</summary>\n- [ ] b\n",
            "- [ ] b | this is read as part of the HTML",
        ),
        ("```sh\nls\n\n- [ ] b\n", "```sh | this fence is not closed"),
        ("```sh\nls\n- [ ] b\n```py\npass\n```\n", "```sh | this fence is not closed"),
        ("<!-- note\n\n- [ ] b\n", "<!-- note | this comment is not closed"),
    ];
    for (rest, expected) in cases {
        let problems = File::new("todo.md", format!("- [ ] a\n{rest}")).problems();
        assert!(problems[0].starts_with(expected), "{problems:?}");
    }
    let meant = "[x] = finished\n\n- [ ] a\n<!--\n- [ ] b\n-->\n```\n- [ ] c\n```\n";
    assert_eq!(File::new("todo.md", meant).outline(), ["1 a"]);
}

#[test]
fn a_standard_or_a_number_that_starts_a_title_is_no_id() {
    for titles in
        [["UTF-8 input", "UTF-16 input"], ["S3 upload", "2FA login"], ["404 page", "500 page"]]
    {
        let items = File::new("todo.md", format!("- [ ] {}\n", titles.join("\n- [ ] "))).items();
        assert_eq!([&items[0].title, &items[1].title], titles);
    }
}

#[test]
fn a_pasted_issue_is_a_goal_or_gives_its_text_to_each_box() {
    let wishes = "Print recipes\n\nCooks want them on paper, beside the stove.\n\n- [ ] fits A4\n";
    assert!(File::new("issue.md", wishes).is_goal());
    assert!(File::new("todo.md", wishes).item("1").context.contains("beside the stove"));
    let issue = |why: &str| {
        let text = format!(
            "# Printing\n## Why\n{why}\n## Tasks\n- [ ] Add a button\n## Notes\n- No colour\n"
        );
        File::new("issue.md", text)
    };
    assert_eq!(
        issue("For the stove.").item("1").context,
        "Printing\n\nWhy\n\nFor the stove.\n\nNotes\n\n- No colour\n\nTasks"
    );
    assert!(issue(&"For the stove. ".repeat(200)).is_goal(), "it would be cut short as context");
}
