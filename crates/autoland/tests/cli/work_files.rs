//! Building from each format: what reaches the agent, the order, and the write-back.

use autoland_testkit::Scene;

use crate::{assert_holds, scene};

/// A shell project whose only work file is `path`.
fn project(path: &str, text: &str) -> Scene {
    let scene = scene(&[]);
    scene.git(&["rm", "--quiet", "features.json"]);
    scene.write(path, text);
    scene.commit("Plan");
    scene
}

fn calls_of(scene: &Scene, step: &str) -> Vec<String> {
    scene
        .calls()
        .iter()
        .filter_map(|call| Some(call.strip_prefix(step)?.trim().to_owned()))
        .collect()
}

const TODO: &str = "- [ ] Store\n- [ ] Scale\n- [ ] Print\n";

#[test]
fn each_format_is_found_built_and_marked_in_the_commit_that_lands_it() {
    // The path, the text, what the mark replaces and with what, the id, and words of the prompt.
    let cases = [
        (
            "prd.json",
            r#"{"userStories": [{"id": "US-1", "title": "Scale", "acceptanceCriteria": ["It doubles"], "passes": "false"}]}"#,
            ("false", "true"),
            "US-1",
            "1. It doubles",
        ),
        (
            ".taskmaster/tasks/tasks.json",
            r#"{"master": {"tasks": [{"id": 1, "title": "Scale", "status": "in-progress", "subtasks": [{"title": "Parse", "details": "By hand"}]}]}}"#,
            ("in-progress", "done"),
            "1",
            "Steps:\n- Parse\n  By hand",
        ),
        (
            "specs/001-scale/tasks.md",
            "## Phase 1\r\n- [ ] T001 [P] Scale in src/scale.py\r\n",
            ("[ ]", "[x]"),
            "T001",
            "Expected files: src/scale.py",
        ),
        (
            "docs/autoplan/plan.md",
            "### M0 — Base\n**Out of scope**: units\n- F0.1: Scale; acceptance: it doubles\n",
            ("- F0.1", "- [x] F0.1"),
            "F0.1",
            "**Out of scope**: units",
        ),
        (
            "tasks.csv",
            "\u{feff}ID;Title;Status;Notes\r\nA1;Scale;To Do;Crème brûlée\r\n",
            ("To Do", "Done"),
            "A1",
            "Notes: Crème brûlée",
        ),
        (
            "features/scale.feature",
            "Feature: Scaling\n  Scenario: Double\n    Given 2 eggs\n    Then 4 eggs\n",
            ("  Scenario", "  @done\n  Scenario"),
            "scale-1",
            "1. Given 2 eggs\n   Then 4 eggs",
        ),
    ];
    for (path, text, (open, done), id, words) in cases {
        let scene = project(path, text);
        scene.run(&["build"]).exits(0);
        assert_eq!(scene.landed_on("main"), [id]);
        assert_eq!(scene.read(path), text.replace(open, done));
        assert_holds(&scene.git(&["show", "--name-only", "HEAD"]), path);
        assert_eq!(scene.git(&["status", "--porcelain"]), "");
        assert_holds(&scene.prompt("red", id, 1), words);
        scene.run(&["verify"]).exits(0);
    }
}

#[test]
fn a_backlog_builds_its_free_rows_in_natural_order_with_its_roadmap_as_context() {
    let rows = "| ID | Title | Status | Owner |\n|-|-|-|-|\n| M0-10 | Print | ready | |
| M0-2 | Scale | ready | |\n| M0-3 | Share | ready | Kim |\n| M0-4 | Fax | cancelled | |\n";
    let scene = project("state/BACKLOG.md", rows);
    scene.write("state/ROADMAP.md", "## Milestones\n| ID | Name |\n|-|-|\n| M0 | Kitchen |\n");
    scene.write("state/PROJECT.md", "## Phase\n0\n## Focus\nOffline use\n");
    scene.run(&["build"]).exits(0).says("Not built: M0-3 (owned by Kim), M0-4 (cancelled).");
    assert_eq!(scene.landed_on("main"), ["M0-2", "M0-10"]);
    assert_eq!(scene.read("state/BACKLOG.md"), rows.replace("ready | |", "done | |"));
    let prompt = scene.prompt("red", "M0-2", 1);
    assert_holds(&prompt, "focus: Offline use\n\nMilestone M0. Name: Kitchen");
    scene.run(&["build", "--only", "M0-3"]).exits(0);
    assert_eq!(scene.landed_on("main"), ["M0-2", "M0-10", "M0-3"]);
}

#[test]
fn a_list_without_dependencies_goes_in_order_past_a_parked_item() {
    let list = "- [ ] A1 Store\n- [ ] A2 Scale\n- [ ] A3 Print (depends on A2)\n- [ ] A4 Share\n";
    let scene = project("TODO.md", list);
    scene.agent("'green A2 '*) ;;\n'red A4 '*) [ -f src/A1 ] && honest ;;");
    scene.run(&["build"]).exits(1);
    assert_eq!(scene.states(), ["A1 landed", "A2 parked", "A3 waiting", "A4 landed"]);
    assert_holds(
        &scene.calls().join(", "),
        "review A1, red A2, green A2, green A2, green A2, red A4",
    );
    assert_eq!(calls_of(&scene, "dependencies").len(), 0);
}

#[test]
fn with_jobs_an_agent_proposes_dependencies_and_the_items_go_in_parallel() {
    let list = format!("{TODO}  - Crème\n  - on A4\n");
    let scene = project("TODO.md", &list);
    scene.agent(
        r#"'dependencies  1') answer '{"items": [{"id": "1", "depends_on": ["1"]}]}' ;;
'dependencies  2') answer '{"items": [{"id": "1", "depends_on": []}, {"id": "2", "depends_on": []}, {"id": "3", "depends_on": ["1", "2"]}]}' ;;
'red 1 1') signal one; await two; honest ;;
'red 2 1') signal two; await one; honest ;;
'red 3 '*) [ -f src/1 ] && [ -f src/2 ] && honest ;;"#,
    );
    scene.run(&["build", "--jobs", "2"]).exits(0);
    assert_holds(
        &scene.prompt("dependencies", "", 1),
        "- `2`: Scale\n- `3`: Print\n  - Crème - on A4\n",
    );
    assert_holds(&scene.prompt("dependencies", "", 2), "`1` depends on itself");
    assert_eq!(calls_of(&scene, "red").len(), 3);
    assert_eq!(
        scene.read("TODO.md"),
        list.replace("[ ]", "[x]"),
        "neighbouring marks never conflict"
    );
    assert_eq!(calls_of(&scene, "resolve").len(), 0);
    scene.run(&["verify"]).exits(0);
}

#[test]
fn without_a_usable_proposal_the_items_go_in_order() {
    let partial = r#"'dependencies '*) answer '{"items": [{"id": "3", "depends_on": []}]}' ;;"#;
    for proposal in ["", partial] {
        let scene = project("TODO.md", TODO);
        scene.configure("jobs = 3", "");
        scene.agent(proposal);
        scene.run(&["build"]).exits(0);
        let mut calls = scene.calls();
        assert_eq!(calls[0], "dependencies");
        calls.retain(|call| call != "dependencies");
        let in_order =
            [1, 2, 3].map(|id| ["red", "green", "review"].map(|step| format!("{step} {id}")));
        assert_eq!(calls, in_order.concat());
    }
}

#[test]
fn resume_keeps_the_pick_and_the_next_run_follows_the_users_edits() {
    let scene = project("TODO.md", TODO);
    scene.agent("'red 2 1') signal started; await never ;;");
    let running = scene.start(&["build", "--only", "2"]);
    scene.wait_for("started");
    running.kill();
    scene.run(&["resume"]).exits(0);
    assert_eq!(scene.read("TODO.md"), "- [ ] Store\n- [x] Scale\n- [ ] Print\n");
    scene.write("TODO.md", "- [-] Store\n- [x] Scale\n- [ ] Print on A4\n");
    scene.run(&["build"]).exits(0);
    assert_eq!(scene.landed_on("main"), ["2", "3"]);
    assert_eq!(scene.read("TODO.md"), "- [-] Store\n- [x] Scale\n- [x] Print on A4\n");
    assert_holds(&scene.git(&["show", "HEAD:TODO.md"]), "- [ ] Print");
}

#[test]
fn an_item_that_is_put_in_between_sessions_takes_no_other_items_place() {
    let scene = project("TODO.md", TODO);
    scene.agent("'green 2 1') signal started; await never ;;");
    let running = scene.start(&["build"]);
    scene.wait_for("started");
    running.interrupt();
    running.wait().exits(130);
    scene.write("TODO.md", &format!("- [ ] Log in\n{}", scene.read("TODO.md")));
    scene.commit("Put one in");
    assert!(!scene.run(&["resume"]).exits(0).stdout.contains("undone"));
    let mut landed = scene.landed_on("main");
    landed.sort();
    assert_eq!(landed, ["1", "1~2", "2", "3"]);
    assert_eq!(scene.read("TODO.md"), "- [x] Log in\n- [x] Store\n- [x] Scale\n- [x] Print\n");
}

#[test]
fn an_ignored_utf16_sheet_is_marked_in_place() {
    let scene = project(".gitignore", "*.tsv\n");
    let encoded = |status: &str| -> Vec<u8> {
        let text = format!("\u{feff}Task\tDone\r\nSoufflé\t{status}\r\n");
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let file = scene.project().join("mine.tsv");
    std::fs::write(&file, encoded("FALSE")).unwrap();
    scene.run(&["build", "--from", "mine.tsv"]).exits(0);
    assert_eq!(std::fs::read(file).unwrap(), encoded("TRUE"));
    assert_eq!(scene.git(&["ls-files", "mine.tsv"]), "");
}

#[test]
fn in_a_gherkin_folder_an_agent_may_write_steps_but_no_scenario() {
    let text = "Feature: Scaling\n  Scenario: Double\n    Given 2 eggs\n";
    let scene = project("features/a.feature", text);
    scene.configure("", "[build]\ntest_paths = [\"features/steps/**\"]");
    scene.agent(
        "'red a-1 1') honest; echo '  Scenario: Easier' >>features/a.feature ;;\n\
         'red a-1 2') honest; mkdir -p features/steps; echo step >features/steps/a.py ;;",
    );
    scene.run(&["build", "--from", "features"]).exits(0);
    assert_holds(&scene.prompt("red", "a-1", 2), "features/a.feature");
    assert_eq!(scene.read("features/a.feature"), text.replace("  Scenario", "  @done\n  Scenario"));
    assert!(scene.has("features/steps/a.py"));
}

#[test]
fn other_text_is_planned_as_a_goal_and_left_as_it_is() {
    let prd = "# Pantry\n\nCooks scale recipes.\n\n## Acceptance criteria\n- [ ] It doubles\n";
    let scene = project("PRD.md", prd);
    scene.agent(r#"plan*) answer '{"items": [{"id": "scale", "title": "Scale"}]}' ;;"#);
    scene.run(&["build"]).exits(2).says("say what to build");
    scene.run(&["build", "--from", "PRD.md"]).exits(0).says("its text is the goal");
    assert_holds(&scene.prompt("plan", "", 1), prd);
    assert_eq!(
        (scene.landed_on("main"), scene.read("PRD.md")),
        (vec!["scale".to_owned()], prd.to_owned())
    );
    scene.run(&["build", "--from", "PRD.md"]).exits(0).says("finished already");
    scene.write("PRD.md", "Cooks print recipes.");
    scene.agent(r#"plan*) answer '{"items": [{"id": "print", "title": "Print"}]}' ;;"#);
    scene.run(&["build", "--from", "PRD.md"]).exits(0);
    assert_eq!(scene.landed_on("main"), ["scale", "print"]);
}
