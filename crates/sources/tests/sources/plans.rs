//! Plans with milestones.

use crate::File;

const PLAN: &str = "# Plan: Pantry

| M | Title | Demonstration | Depends on |
|---|---|---|---|
| M0 | Base | It starts | — |
| M1 | Scaling | It scales | M0 |
| M2 | Printing | It prints | M0 |
| M3 | Release | It ships | M1, M2 |

### M0 — Base
**Features**:
- [x] F0.1: Skeleton
- F0.2: Store — keep recipes on disk; acceptance: they survive a restart.

### M1 — Scaling
**Out of scope**: units
**Features**:
- F1.1: Double
- **F1.2**: Halve

### M2 — Printing
- F2.1: Print

### M3 — Release
Package it.

## Self-review
- F1.1 covers the goal.
";

#[test]
fn features_go_in_order_within_a_milestone_and_milestones_as_their_table_says() {
    let file = File::new("plan.md", PLAN);
    assert_eq!(file.batches(), "F0.2 | F1.1 F2.1 | F1.2 | M3");
    assert_eq!(file.outline()[5], "M3 Release <- F1.1 F1.2 F2.1");
    let store = file.item("F0.2");
    assert_eq!((&*store.title, &*store.description), ("Store", "keep recipes on disk"));
    assert_eq!(store.criteria, ["they survive a restart."]);
    assert_eq!(
        file.item("F1.2").context,
        "Plan: Pantry\n\nMilestone M1 — Scaling\n\n**Out of scope**: units"
    );
    assert_eq!(file.picked(&["M2"]), ["F0.1", "F0.2", "F2.1"]);
}

#[test]
fn a_feature_gets_a_ticked_box() {
    let marked = File::new("plan.md", PLAN).marked(&["F0.2", "F1.2", "M3"]);
    let expected = PLAN.replace("- F0.2", "- [x] F0.2").replace("- **F1.2", "- [x] **F1.2");
    assert_eq!(marked, expected.replace("### M3", "### ✅ M3"));
    assert_eq!(File::new("plan.md", marked).batches(), "F1.1 F2.1");
}

#[test]
fn an_unknown_milestone_is_named_once() {
    let problems =
        File::new("plan.md", PLAN.replace("It scales | M0", "It scales | M7")).problems();
    assert!(problems.len() == 1 && problems[0].starts_with("M7 | "), "{problems:?}");
}

#[test]
fn the_critical_path_follows_the_order_as_well_as_the_dependencies() {
    let list = File::new("plan.md", PLAN).list();
    let path = autoland_model::outlook::Outlook::of(&list).critical_path;
    let ids: Vec<&str> = path.iter().map(|&at| &*list.rows[at].item.id).collect();
    assert_eq!(ids, ["F0.2", "F1.1", "F1.2", "M3"]);
}

#[test]
fn a_status_may_stand_after_the_id_or_end_the_title() {
    let text = "### M1 — Base\n- F1.1: ✅ a\n- F1.2: b — DONE\n- F1.3: c ✅; acceptance: it runs
- F1.4: ~~d~~\n- F1.5: ⬜ e\n- F1.6: List orders (shipped)\n- F1.7: Show a ✅\n";
    let file = File::new("plan.md", text);
    assert_eq!(file.batches(), "F1.5 | F1.6 | F1.7");
    assert_eq!(file.items().iter().filter(|item| item.done).count(), 3);
    assert_eq!(file.marked(&["F1.5"]), text.replace('⬜', "✅"));
}
