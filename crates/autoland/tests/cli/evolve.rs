//! `evolve`, with its demo's agent and what each test changes about that.

use crate::{assert_holds, calls_of, demo_scene, json_in};

pub(crate) const SCRIPT: &str = include_str!("../../demo/evolve/agent.sh");
const LAUNCH: &str =
    r#"launch*) answer '{"app": {"kind": "terminal", "start": "sh bin/todo"}}' ;;"#;
const FEATURES: &str = "{\r\n\t\"project\": \"Todo\",\r\n\t\"features\": [\r\n\
    \t\t{\"id\": \"core-001\", \"description\": \"Start\", \"passes\": false},\r\n\
    \t\t{\"id\": \"ui-001\", \"description\": \"Add\", \"depends_on\": [\"core-001\"], \"passes\": false},\r\n\
    \t\t{\"id\": \"ui-002\", \"description\": \"List\", \"depends_on\": [\"core-001\"], \"passes\": false},\r\n\
    \t\t{\"id\": \"ui-003\", \"description\": \"Count\", \"depends_on\": [\"core-001\"], \"passes\": false}\r\n\t]\r\n}\r\n";

/// From the third cycle on: three items that do what the testkit's honest agent does.
const MORE: &str = r#"
    "improve  1 ") demo ;;
    improve*) answer "{\"items\": [{\"id\": \"a$CALL\", \"title\": \"A\"}, {\"id\": \"b$CALL\", \"title\": \"B\"}, {\"id\": \"c$CALL\", \"title\": \"C\"}]}" ;;
    "red "[abc][0-9]*) echo "expect $ITEM $ITEM cat src/$ITEM" >"tests/$ITEM.sh" ;;
    "green "[abc]2*) honest ;;
    "green "[abc][0-9]*) exit 1 ;;
    "qa  "[12]*) demo ;;
    qa*) ./qa flow more$CALL --covers a2,b2,c2 && ./qa run 'app count' && ./qa expect 0; answer '{"findings": []}' ;;"#;

#[test]
fn a_feature_list_is_built_and_grows_with_its_own_layout_kept() {
    let scene = demo_scene(SCRIPT, LAUNCH);
    scene.write("features.json", FEATURES);
    scene.commit("List the features");
    scene.run(&["evolve", "--cycles", "1"]).exits(0).says("Start the app");
    let done = FEATURES.replace("false", "true");
    assert_eq!((scene.read("features.json"), calls_of(&scene, "improve")), (done.clone(), 0));

    // With every feature passing, a cycle begins with improvements.
    scene.run(&["evolve", "--cycles", "1", "--fresh"]).exits(0);
    let grown = scene.read("features.json");
    assert!(grown.starts_with(done.trim_end_matches("\r\n\t]\r\n}\r\n")), "{grown}");
    assert_holds(&grown, ",\r\n\t\t{\r\n\t\t  \"id\": \"polish-201\",\r\n");
    assert_eq!(grown.matches("\"passes\": true").count(), 7);
    assert_eq!(json_in(&scene, "qa-report.json")["features_not_covered"], serde_json::json!([]));
}

#[test]
fn three_cycles_are_the_default_and_each_has_its_own_qa() {
    let scene = demo_scene(SCRIPT, MORE);
    scene.run(&["evolve", "a list", "--set", "hidden_tests=false"]).exits(0);
    assert_eq!(["improve", "qa", "accept"].map(|step| calls_of(&scene, step)), [2, 3, 0]);
    let notes = scene.read("claude-progress.md");
    assert_holds(&notes, "Cycle 3 ended");
    assert!(notes.lines().count() < 25 && !notes.contains("polish-201"), "{notes}");
}

#[test]
fn forever_ends_when_a_cycle_lands_nothing() {
    let scene = demo_scene(SCRIPT, MORE);
    scene.run(&["evolve", "a list", "--forever", "--set", "hidden_tests=false"]).exits(1);
    assert_eq!(calls_of(&scene, "improve"), 3);
    assert_holds(&scene.read("claude-progress.md"), "a3 is parked");
}

#[test]
fn forever_ends_at_a_budget_and_carries_on() {
    let priced = r#"improve*) demo; sed 's/"cost_usd": 0/"cost_usd": 6/' "$AUTOLAND_ANSWER" >"$TMPDIR/a"; cp "$TMPDIR/a" "$AUTOLAND_ANSWER" ;;"#;
    let scene = demo_scene(SCRIPT, priced);
    scene.run(&["evolve", "a list", "--forever", "--max-cost", "5"]).exits(4);
    assert_eq!(scene.landed_on("main").len(), 5);
    scene.run(&["evolve", "a list", "--cycles", "2"]).exits(0);
    assert_eq!((scene.landed_on("main").len(), calls_of(&scene, "improve")), (8, 1));
}

#[test]
fn forever_is_not_left_to_a_budget_that_cannot_count() {
    let scene = demo_scene(SCRIPT, MORE);
    scene
        .run(&["evolve", "a list", "--forever", "--max-cost", "5", "--set", "hidden_tests=false"])
        .exits(0)
        .says("with no reported cost. `--max-time` bounds those.");
    assert_eq!(calls_of(&scene, "improve"), 2);
}

#[test]
fn a_question_holds_no_cycle_up_and_an_improvement_may_build_on_what_has_landed() {
    let scene = demo_scene(
        SCRIPT,
        &format!(
            r#"{LAUNCH}
            "red ask 1 ") status blocked "Which colour?" ;;
            "red "[ab]*|"red c "*|"red then "*) echo "expect $ITEM $ITEM cat src/$ITEM" >"tests/$ITEM.sh" ;;
            "green "[ab]*|"green c "*|"green then "*) honest ;;
            improve*) answer '{{"items": [{{"id": "a", "title": "A", "depends_on": ["ui-001"]}}, {{"id": "b", "title": "B"}}, {{"id": "c", "title": "C"}}]}}' ;;"#
        ),
    );
    let more = r#"{"id": "ask", "description": "Ask", "depends_on": ["core-001"], "passes": false},
        {"id": "then", "description": "Then", "depends_on": ["ask", "ui-001"], "passes": false}, {"id": "ui-003""#;
    scene.write("features.json", &FEATURES.replace(r#"{"id": "ui-003""#, more));
    scene.write("autoland.toml", &(scene.read("autoland.toml") + "[qa]\nenabled = false\n"));
    scene.commit("List the features");
    let evolve = ["evolve", "--cycles", "2", "--set", "hidden_tests=false"];
    scene.run(&evolve).exits(3).says("Which colour?");
    assert_eq!((scene.landed_on("main").len(), calls_of(&scene, "improve")), (7, 1));
    scene.run(&["answer", "ask", "Green"]).exits(0);
    scene.run(&evolve).exits(0);
    assert_eq!(scene.landed_on("main")[7..], ["ask", "then"]);
    assert!(!scene.read("features.json").contains("false"));
}

#[test]
fn a_feature_that_lands_between_the_stages_gets_its_hidden_tests() {
    let scene = demo_scene(
        SCRIPT,
        &format!(
            r#"{LAUNCH}
            "red ui-003 1 ") status blocked "Count what?" ;;
            "accept  1 ") signal accepting; await answered; echo 'expect one 1 echo 1' >tests/one.sh ;;
            accept*) echo "expect more 1 echo 1" >"tests/more$CALL.sh" ;;"#
        ),
    );
    let old = r#"{"id": "old", "description": "Old", "passes": true}, {"id": "core-001", "depends_on": ["old"]"#;
    scene.write("features.json", &FEATURES.replace(r#"{"id": "core-001""#, old));
    scene.write("autoland.toml", &(scene.read("autoland.toml") + "[qa]\nenabled = false\n"));
    scene.commit("List the features");
    let mut run = scene.start(&["evolve", "--cycles", "1"]);
    scene.wait_for("accepting");
    scene.run(&["answer", "ui-003", "Tasks"]).exits(0);
    run.until(&["ui-003", "landed"]);
    scene.signal("answered");
    run.wait().exits(0);
    assert!(!scene.prompt("accept", "", 1).contains("ui-003"));
    assert_holds(&scene.prompt("accept", "", calls_of(&scene, "accept")), "ui-003");
}

#[test]
fn too_few_improvements_go_back_and_a_fault_that_stays_goes_to_the_inbox() {
    let scene = demo_scene(
        SCRIPT,
        r#""improve  1 ") answer '{"items": [{"id": "ui-001", "title": "Again"}]}' ;;
        "red fix-"*) status already-done "It is fine." ;;"#,
    );
    scene
        .run(&["evolve", "a list", "--cycles", "2"])
        .exits(3)
        .says("Propose three to five improvements, not 1. The id `ui-001` is taken.")
        .says("The last cycle leaves faults that three rounds have not fixed");
    assert_eq!(
        calls_of(&scene, "red"),
        7 + 3 + 3 * 2,
        "each cycle has three rounds, and the second has two faults"
    );
    assert_eq!(json_in(&scene, "qa-report.json")["status"], "in_progress");
}

#[test]
fn layer_rules_are_a_check_and_old_breaches_block_nobody() {
    let scene = crate::scene(&["a"]);
    scene.write("src/domain/old.js", "import '../ui/page.js';\n");
    scene.write("src/ui/page.js", "import '../domain/old.js';\n");
    scene.configure("", "[layers]\n\"src/domain\" = []\n\"src/ui\" = [\"src/domian\"]");
    scene.build().exits(2).says("did you mean `src/domain`?");
    scene.configure("", "[layers]\n\"src/domain\" = []\n\"src/ui\" = [\"src/domain\"]");
    scene.agent(r#""green a 1") honest; echo "import '../ui/page.js';" >src/domain/new.js ;; "green a 2") rm src/domain/new.js ;;"#);
    scene.build().exits(0).says("the check `layers` exited with 1");
    assert_holds(
        &scene.prompt("green", "a", 2),
        "src/domain/new.js:1: src/domain may not import src/ui",
    );
    assert!(!scene.has("src/domain/new.js"));
    scene.run(&["verify"]).exits(0);
}
