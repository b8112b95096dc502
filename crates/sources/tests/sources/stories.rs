//! Backlogs whose items are headings.

use crate::File;

const WITH_BOXES: &str = "# Pantry backlog

## Epic R1 — Recipes

### R1.1 Store
- [x] It survives a restart

### R1.2 Scale
Keep fractions exact.
- [x] It doubles
- [ ] It halves

**Depends on:** R1.3, and a decision on units.

### R1.3 Units

## Changes to the design

| # | Change |
|-|-|
| 1 | Use grams |
";

#[test]
fn a_storys_boxes_are_its_criteria_and_its_status() {
    let file = File::new("a.md", WITH_BOXES);
    assert_eq!(file.outline(), ["R1.1 (done) Store", "R1.2 Scale <- R1.3", "R1.3 Units"]);
    let scale = file.item("R1.2");
    assert_eq!(scale.criteria, ["It doubles (done already)", "It halves"]);
    assert!(scale.description.starts_with("Keep fractions exact.\n\n**Depends on:**"));
    let marked = file.marked(&["R1.2", "R1.3"]);
    assert_eq!(marked, WITH_BOXES.replace("[ ]", "[x]").replace("### R1.3", "### ✅ R1.3"));
    assert_eq!(File::new("a.md", marked).batches(), "");
}

#[test]
fn a_status_line_says_how_a_story_stands() {
    let text =
        "## Store\n**Status:** Shipped\n## Scale\n- Status: open\n## Fax\n**Status**: dropped\n";
    let file = File::new("backlog.md", text);
    assert_eq!(file.outline(), ["1 (done) Store", "2 Scale", "3 (cancelled) Fax"]);
    assert_eq!(file.marked(&["2"]), text.replace("open", "Shipped"));
    assert!(
        File::new("backlog.md", text.replace("open", "soon")).problems()[0].starts_with("soon | ")
    );
}

#[test]
fn under_phases_the_boxes_stay_the_items() {
    let text = "## Phase 1\nStatus: done\n- [x] a\n## Phase 2\nStatus: open\n- [ ] b\n- [ ] c\n";
    assert_eq!(File::new("todo.md", text).outline(), ["1 (done) a", "2 b", "3 c"]);
}

#[test]
fn loose_notes_with_a_few_statuses_or_nested_fences_stay_a_goal() {
    let ideas: String = (0..6).map(|n| format!("## Idea {n}\nSome words.\n")).collect();
    let corner = "## Sync\n### Pull\nStatus: live for a week\n### Push\nStatus: open\n";
    let quoted = "```md\n- [ ] a\n```sh\nls\n```\n";
    for rest in [corner, quoted] {
        assert!(File::new("backlog.md", format!("{ideas}{rest}")).is_goal(), "{rest}");
    }
}
