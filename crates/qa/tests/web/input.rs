//! Finding controls and using them.

use autoland_model::qa::Action;

use crate::bench::*;

#[test]
fn controls_are_found_and_used_as_a_person_would() {
    let bench = Bench::new(include_str!("pages/editor.html"));
    let cases = [
        (fill("source", "# Hi\nthere é😀"), "# HI THERE É😀"),
        (fill("Source", &"long line\n".repeat(50)), "LONG LINE LONG LINE"),
        (click("Framed"), "framed click"),
        (fill("your name", "Ada\n"), "[sent Ada]"),
        (fill("size", "Large"), "[size l]"),
        (fill("Due", "2030-01-02"), "[due 2030-01-02]"),
        (fill("Notes", "one\ntwo"), "[notes one two]"),
        (click("Add#2"), "[second]"),
        (click("d al"), "[all]"),
        (Action::Click { target: "Count".into(), times: 5 }, "[clicks 5 true]"),
        (click("Remove"), "[sure true]"),
        (click("Copy"), "[copied]"),
        (click("Milk"), "[row]"),
        (click("Shadowed"), "shadow click"),
        (press("Control+s"), "[saved]"),
        (click("css=#far"), "[far]"),
    ];
    let mut actions: Vec<_> = cases.into_iter().flat_map(|(it, text)| [it, expect(text)]).collect();
    actions.extend([fill("Inner", "in a frame"), expect_in("Inner", "in a frame")]);
    actions.extend([expect_no("hidden words"), expect_not_in("Source", "old words")]);
    actions.extend([fill("Source", ""), expect_not_in("Source", "long line")]);
    assert_clean(&bench.replay([flow("editor", actions)])[1]);
}
