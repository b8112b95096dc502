//! Markdown tables.

use crate::File;

fn backlog(text: &str) -> File {
    File::new("BACKLOG.md", text)
}

const MILESTONES: &str = "# Backlog

## Milestone M0

| ID | GH# | Item | Type | Status | Owner | Notes |
|---|---|---|---|---|---|---|
| M0 | #1 | Foundations | epic | 🔵 in-progress | — | |
| M0-10 | #5 | Print | story | ⬜ ready | – | |
| **M0-2** | #4 | Split on `a|b` | story | ⬜ **ready** | — | |
| M0-1 | #2 | Store | story | ✅ done (PR #3) | kim | |
| M0-3 | — | Scale | story | planned | | |
| M0-4 | — | Share | story | ⛔ blocked | | deps: M0-2, M0-10 |
| M0-5 | — | Mail | story | ⛔ blocked | | Waits for legal |
| M0-6 | — | Import | story | ready | kim | |

## Later milestones

| ID | Name | Status |
|---|---|---|
| M1 | Sync | planned |
";

#[test]
fn rows_go_in_the_natural_order_of_their_ids_and_ready_ones_first() {
    assert_eq!(
        backlog(MILESTONES).outline(),
        [
            "M0 (an epic) Foundations",
            "M0-1 (done) Store",
            "M0-2 Split on `a|b`",
            "M0-4 Share <- M0-2 M0-10",
            "M0-5 (blocked) Mail",
            "M0-6 (owned by kim) Import",
            "M0-10 Print",
            "M0-3 Scale",
        ]
    );
    assert_eq!(backlog(MILESTONES).batches(), "M0-2 | M0-10 | M0-4 | M0-3");
}

#[test]
fn a_mark_keeps_the_cells_markup_and_uses_the_files_words() {
    let done = MILESTONES
        .replace("⬜ **ready**", "✅ **done**")
        .replace("story | planned", "story | done");
    assert_eq!(backlog(MILESTONES).marked(&["M0-2", "M0-3"]), done);
}

#[test]
fn columns_go_by_their_names_and_other_tables_are_passed_over() {
    let file = backlog(
        "| Status | Description |\n|-|-|\n| Done | It is live |\n\n## Work\n
STATUS | Depends on | Task | Id | Acceptance criteria
--- | --- | --- | --- | ---
Complete | none | [Store](store.md) | [B-1](b1.md) |
IN PROGRESS | B-1 (for the schema) | Read a \\| b | B-2 | Reads a<br>Reads b
Won't do | n/a | Fax | B-3 |

| ADR | Title |\n|-|-|\n| 1 | SQLite |

### B-2: the reader\n\nKeep it small.\n\n- [ ] No panics\n",
    );
    assert_eq!(
        file.outline(),
        ["B-1 (done) Store", "B-2 Read a | b <- B-1", "B-3 (cancelled) Fax"]
    );
    let reader = file.item("B-2");
    assert_eq!(reader.criteria, ["Reads a", "Reads b"]);
    assert_eq!(reader.description, "Keep it small.\n\n- [ ] No panics");
    assert!(file.marked(&["B-2"]).contains("\nComplete | B-1 (for the schema)"));
}

#[test]
fn short_empty_and_stray_rows_lose_nothing() {
    let text = "| ID | Title | Size | Status |\n|-|-|-|-|
| 1 | Store | done |\n| | | | |\n| **Second week** | | | |\n| 2 | Scale |\n\n| - | Print | S | |\n";
    let file = backlog(text);
    assert_eq!(file.outline(), ["1 (done) Store", "2 Scale", "item-3 Print"]);
    assert_eq!(file.picked(&["second week"]), ["2", "item-3"]);
    let done = text.replace("Scale |", "Scale | | done |").replace("S | |", "S | done|");
    assert_eq!(file.marked(&["2", "item-3"]), done);
}

#[test]
fn a_status_can_name_what_it_waits_for() {
    let file = backlog(
        "| ID | Title | Status |\n|-|-|-|\n| B-1 | a | 🔲 (blocked by B-2) |\n| B-2 | b | 🔲 |\n",
    );
    assert_eq!(file.outline(), ["B-1 a <- B-2", "B-2 b"]);
}

#[test]
fn a_heading_can_give_the_status() {
    let text = "# Backlog\n## To do\n| ID | Story |\n|-|-|\n| A1 | Scale |\n| A2 | ~~Fax~~ |
## Icebox\n| ID | Story |\n|-|-|\n| A3 | Mail |
## Verified done (kept for the record)\n| ID | What changed |\n|-|-|\n| A4 | Store |\n";
    let outline = ["A1 Scale", "A2 (struck out) Fax", "A3 (deferred) Mail", "A4 (done) Store"];
    assert_eq!(backlog(text).outline(), outline);
    let marked = backlog(text).marked(&["A1"]);
    assert_eq!(marked, text.replace("| Scale", "| ✅ Scale"));
    assert_eq!(backlog(&marked).outline()[0], "A1 (done) Scale");
}

#[test]
fn nothing_doubtful_is_taken_for_done() {
    let row = |status: &str| backlog(&format!("| Title | Status |\n|-|-|\n| a | {status} |\n"));
    for status in ["DONE — see #4", "**Done**", "Fixed in 1.2", "✔️", "[x]", "[Merged](pr)"] {
        assert_eq!(row(status).outline(), ["1 (done) a"], "{status}");
    }
    for status in ["not done", "⬜ not started", "✅ partially", "In Progress (80% done)", "—"]
    {
        assert_eq!(row(status).outline(), ["1 a"], "{status}");
    }
    assert_eq!(row("dev-complete").outline(), ["1 (in review) a"]);
    for status in
        ["done?", "almost done", "done except tests", "✅ mostly", "Done (partly)", "🦀", "50%"]
    {
        assert!(row(status).problems()[0].contains("unknown status"), "{status}");
    }
}

#[test]
fn every_fault_is_named_at_its_place() {
    let file = backlog(
        "| ID | Title | Status | Depends on |\n|-|-|-|-|\n| A-1 | a | todo | A-1, A-9 |
| A-2 | b | soon | A-3 |\n| A-3 | c | todo | A-2 |\n| A-3 | d | todo | legal |\n",
    );
    let problems = file.problems();
    let starts: Vec<_> = problems.iter().map(|it| it.rsplit_once(" | ").unwrap().0).collect();
    assert_eq!(
        starts,
        [
            "A-1 | `A-1` depends on itself",
            "A-9 | `A-1` depends on `A-9`, and no item has that id",
            "soon | unknown status `soon`",
            "A-3 | the dependencies form a cycle: A-2 -> A-3 -> A-2",
            "A-3 | the id `A-3` is used twice",
            "legal | `A-3` depends on `legal`, and no item has that id",
        ]
    );
}

#[test]
fn a_roadmap_and_a_project_page_add_context() {
    let mut list =
        backlog("| ID | Title | Status |\n|-|-|-|\n| M1-1 | a | ready |\n| M10-1 | b | ready |")
            .list();
    let roadmap = "## Milestones\n| ID | Name | Status |\n|-|-|-|\n| **M1** | Sync | planned |\n";
    autoland_sources::add_roadmap(&mut list, roadmap);
    autoland_sources::add_project(
        &mut list,
        "## Current phase\n- **Phase:** 2\n- **Now:** offline use\n",
    );
    list.pick(&["m1".to_owned()]).unwrap();
    let contexts: Vec<_> = list.into_items().0.into_iter().map(|item| item.context).collect();
    assert_eq!(
        contexts,
        ["The project's phase: 2\n\nThe project's focus: offline use\n\nMilestone M1. Name: Sync"]
    );
}

#[test]
fn only_a_date_a_version_or_a_reference_may_follow_done() {
    let row = |status: &str| backlog(&format!("| Title | Status |\n|-|-|\n| a | {status} |\n"));
    let done = [
        "Done 2025-03-01",
        "Done 2025-03-01 by Kim",
        "✅ 3 May 2025",
        "Shipped (v2)",
        "Fixed by #12",
        "Done, merged in `a1b2c3d`",
        "done ([PR 7](pulls/seven)) ✅",
    ];
    for status in done {
        assert_eq!(row(status).outline(), ["1 (done) a"], "{status}");
    }
    let doubtful = [
        "Pass 3 to come",
        "Pass 3",
        "Done by Friday",
        "Complete by 2031-01-01",
        "Done → open again",
        "Done (rolled back)",
        "Done 40%",
        "Done 3/5",
        "finished: no",
        "✅ server / ⬜ client",
        "✅ Agreed",
        "⬜ Done",
    ];
    for status in doubtful {
        assert!(row(status).problems()[0].contains("unknown status"), "{status}");
    }
}

#[test]
fn a_mark_drops_a_remark_that_would_deny_it() {
    let text = |status: &str| format!("| Title | Status |\n|-|-|\n| a | {status} |\n");
    for (open, done) in [
        ("Doing (half of it)", "Done"),
        ("🚧 wip - no tests yet", "✅ done"),
        ("**open** (PR #4)", "**done** (PR #4)"),
    ] {
        assert_eq!(backlog(&text(open)).marked(&["1"]), text(done));
    }
}

#[test]
fn a_later_table_without_a_known_status_is_not_lost() {
    let first = "| ID | Title | Status |\n|-|-|-|\n| A-1 | a | done |\n\n";
    let misspelt =
        backlog(&format!("{first}| ID | Title | Staus |\n|-|-|-|\n| A-2 | b | todo |\n"));
    assert!(misspelt.problems()[0].starts_with("Staus | the column `Staus` holds statuses"));
    let more =
        |id: &str| backlog(&format!("{first}| ID | Title |\n|-|-|\n| {id} | b |\n")).outline();
    assert_eq!(more("A-2"), ["A-1 (done) a", "A-2 b"]);
    assert_eq!(more("A-1"), ["A-1 (done) a"]);
}

#[test]
fn a_goals_sample_data_is_no_backlog() {
    let text = "# Parcels\n\nServe these.\n\n| Name | Status |\n|-|-|\n| Lamp | shipped |\n| Rug | pending |\n";
    assert!(File::new("parcels.md", text).is_goal());
    assert_eq!(backlog(text).outline(), ["1 (done) Lamp", "2 Rug"]);
}
