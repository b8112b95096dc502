//! Users' own workflows: each stage kind and each construct.

use autoland_testkit::Scene;

use crate::{assert_holds, scene};

/// A project with the workflow `mine`, and with prompts that are just their own names.
fn with_workflow(workflow: &str, prompts: &[&str]) -> Scene {
    let scene = scene(&[]);
    scene.write(".autoland/workflows/mine.toml", workflow);
    for name in prompts {
        scene.write(&format!(".autoland/prompts/{name}.md"), &format!("This is {name}."));
    }
    scene
}

const DESIGN: &str = r#"
[inputs]
goal = { type = "text" }

[[stage]]
name = "design"
do = "write"
files = ["docs/design.md"]
answer = { risky = "boolean" }

[[stage]]
name = "design-review"
do = "review"
when = "design.risky"
reviewers = ["critic", "user"]
on.fail = { goto = "design", times = 1, then = "ask" }
"#;

const WRITE_DESIGN: &str =
    r#"design*) mkdir -p docs; echo "Draft $CALL" >docs/design.md; answer '{"risky": true}' ;;"#;

#[test]
fn a_document_lands_and_two_reviewers_judge_it_at_once() {
    let scene = with_workflow(DESIGN, &["critic", "user"]);
    scene.write(".autoland/prompts/design.md", "Design {{ inputs.goal }}.");
    scene.agent(&format!(
        "{WRITE_DESIGN} review*) signal $AUTOLAND_REVIEWER; await critic; await user; pass ;;"
    ));
    scene.run(&["mine", "a cart"]).exits(0);

    assert_eq!(scene.calls(), ["design", "review", "review"]);
    assert_holds(&scene.prompt("design", "", 1), "Design a cart.");
    assert_eq!(scene.git(&["log", "--format=%s"]), "Write docs/design.md\nStart");
}

#[test]
fn a_cycle_ends_at_its_bound_and_asks() {
    let scene = with_workflow(DESIGN, &["design", "critic", "user"]);
    scene.agent(&format!(
        r#"{WRITE_DESIGN} review*) if [ $AUTOLAND_REVIEWER = user ] || grep -q 3 docs/design.md; then pass; else fail "Too vague."; fi ;;"#
    ));
    scene.run(&["mine", "a cart"]).exits(3).says("design-review#2 ended with `fail`");
    assert_holds(&scene.prompt("design", "", 2), "Too vague.");
    assert_eq!(scene.read("docs/design.md"), "Draft 2\n", "what has landed is delivered");

    scene.run(&["mine", "a cart"]).exits(3);
    scene.run(&["answer", "1", "retyr"]).exits(2).says("did you mean `retry`?");
    scene.run(&["answer", "1", "retry", "--note", "Name the tables."]).exits(0);
    scene.run(&["mine", "a cart"]).exits(0);
    assert_holds(&scene.prompt("design", "", 3), "Name the tables.");
}

#[test]
fn a_write_stage_must_write_its_files_and_no_others() {
    let scene = with_workflow(DESIGN, &["design", "critic", "user"]);
    scene.agent(
        r#""design  1") answer '{"risky": false}' ;;
           "design  2") mkdir docs; echo Draft >docs/design.md; echo >src/sneaked; answer '{"risky": false}' ;;
           "design  3") answer '{"risky": false}' ;;"#,
    );
    scene
        .run(&["mine", "a cart"])
        .exits(0)
        .says("missing or empty: docs/design.md")
        .says("changed other files: src/sneaked");
    assert_eq!(scene.calls(), ["design"; 3], "`when` passed over the review");
    assert!(scene.has("docs/design.md") && !scene.has("src/sneaked"));
}

const GATE: &str = r#"
[inputs]
name = { type = "text", default = "nobody" }

[[stage]]
name = "aside"
do = "ask"
question = "Any wishes?"
wait = false

[[stage]]
name = "gate"
do = "ask"
question = "Greet {{ inputs.name }}?"
choices = ["yes", "no"]

[[stage]]
name = "greet"
do = "run"
command = 'echo "$WHO, $WISH" >>"$NOTES/greeting"; cat src/old'
env = { WHO = "{{ inputs.name }}", WISH = "{{ aside.answer or 'no wish' }}" }

[[stage]]
name = "last"
do = "run"
when = "greet.output == 'old'"
command = "echo Broken; exit 7"
on.fail = { goto = "end" }
"#;

#[test]
fn a_question_holds_the_workflow_unless_it_does_not_wait() {
    let scene = with_workflow(GATE, &[]);
    let run = || scene.run(&["mine", "--set", "name=$(touch pwned); `id`"]);
    run().exits(3);
    assert_eq!(
        scene.run(&["inbox", "--json"]).json()["questions"][1]["choices"],
        serde_json::json!(["yes", "no"])
    );
    scene.run(&["answer", "gate", "YES"]).exits(0);
    run().exits(0).says("Any wishes?").says("the command exited with 7");
    assert_eq!(scene.note("greeting"), "$(touch pwned); `id`, no wish\n");
}

#[test]
fn any_choice_but_the_first_stops_unless_it_has_a_route() {
    let scene = with_workflow(GATE, &[]);
    scene.run(&["mine"]).exits(3);
    scene.run(&["answer", "1", "be", "brief"]).exits(0);
    scene.run(&["answer", "2", "no"]).exits(0);
    scene.run(&["mine"]).exits(1).says("gate ended with `no`");
    assert_eq!(scene.note("greeting"), "");

    scene.run(&["mine", "--from-stage", "greet"]).exits(0);
    assert_eq!(scene.note("greeting"), "nobody, be brief\n");
}

#[test]
fn an_answer_reaches_a_running_engine() {
    let scene = scene(&["a", "b"]);
    scene.agent(r#""red a 1") status blocked "Which?" ;; "red a 2") signal answered; honest ;; "red b 1") await answered; honest ;;"#);
    let mut build = scene.start(&["build", "--from", "features.json"]);
    build.until(&["Which?"]);
    scene.run(&["answer", "a", "This one"]).exits(0);
    build.wait().exits(0);
}

#[test]
fn each_runs_a_workflow_for_each_element_in_the_order_of_their_dependencies() {
    let outer = r#"
        [[stage]]
        name = "roadmap"
        do = "write"
        answer = { milestones = "items" }

        [[stage]]
        name = "milestone"
        each = "roadmap.milestones"
        workflow = "inner"
        jobs = 2
    "#;
    let inner = r#"
        [inputs]
        element = { type = "item" }

        [[stage]]
        name = "units"
        do = "write"
        answer = { items = "items" }

        [[stage]]
        name = "build"
        do = "build"
        items = "units.items"
        red_reviewers = ["fidelity"]
        reviewers = []
    "#;
    let scene = with_workflow(outer, &["roadmap", "fidelity"]);
    scene.write(".autoland/workflows/inner.toml", inner);
    scene.write(".autoland/prompts/units.md", "{{ inputs.element.title }}");
    scene.agent(
        r#"roadmap*) answer '{"milestones": [{"id": "M2", "title": "Second", "depends_on": ["M1"]}, {"id": "M1", "title": "First"}]}' ;;
           units*) answer "{\"items\": [{\"id\": \"u\", \"title\": \"$(head -n 1 "$NOTES/prompt.units..$CALL")\"}]}" ;;"#,
    );
    let ended = scene.run(&["mine"]);
    ended.exits(0).says("milestone[M2]/units");

    assert_eq!(scene.git(&["log", "--format=%s"]), "Second\nFirst\nStart");
    assert_eq!(scene.landed_on("main"), ["u", "u~2"], "an id that is used again is other work");
    assert_eq!(scene.calls()[2..5], ["red u", "review u", "green u"]);
    assert_eq!(ended.stdout.matches("main is at").count(), 2, "each milestone is delivered");
}

#[test]
fn a_cycle_that_needs_a_landing_ends_when_a_round_lands_nothing() {
    let workflow = r#"
        [[stage]]
        name = "ideas"
        do = "write"
        answer = { items = "optional-items" }

        [[stage]]
        name = "build"
        do = "build"
        items = "ideas.items"
        on.done = { goto = "ideas", while_landing = true }
    "#;
    let scene = with_workflow(workflow, &["ideas"]);
    scene.agent(r#""ideas  3") answer '{"items": []}' ;; ideas*) n=$CALL; answer "{\"items\": [{\"id\": \"i$n\", \"title\": \"Idea $n\"}]}" ;;"#);
    scene.run(&["mine"]).exits(0);
    assert_eq!(scene.landed_on("main"), ["i1", "i2"]);
    assert_eq!(scene.calls().iter().filter(|call| *call == "ideas").count(), 3);
}

#[test]
fn a_prompt_of_the_same_name_replaces_the_built_in_one() {
    let scene = scene(&["a"]);
    scene.write(
        ".autoland/prompts/red.md",
        "Test {{ item.id }} our way.\r\n{% include \"checks\" %}",
    );
    scene.build().exits(0);
    assert!(
        scene.prompt("red", "a", 1).starts_with("Test a our way.\nThe engine runs these checks")
    );
}

#[test]
fn roles_have_agents_and_models_of_their_own() {
    let scene = scene(&["a"]);
    let judge = r#"["sh", "-c", 'echo "$AUTOLAND_MODEL" >"$NOTES/judge"; echo "{\"verdict\": \"pass\"}" >"$AUTOLAND_ANSWER"']"#;
    scene.configure("", &format!("[agents.judge]\ncommand = {judge}\n[roles.review]\nagent = \"judge\"\nmodel = \"large\""));
    scene.build().exits(0).says("judge (large): review");
    assert_eq!((scene.calls().len(), scene.note("judge")), (2, "large\n".into()));
}

#[test]
fn each_can_build_its_element() {
    let outer = "inputs.items.type = 'items'\nstage = [{ name = 'row', each = 'inputs.items', workflow = 'inner' }]";
    let inner = "inputs.element.type = 'item'\nstage = [{ name = 'build', do = 'build', items = 'inputs.element' }]";
    let scene = with_workflow(outer, &[]);
    scene.write(".autoland/workflows/inner.toml", inner);
    scene.features(&[autoland_testkit::item("b", &["a"]), autoland_testkit::item("a", &[])]);
    scene.run(&["mine", "--from", "features.json"]).exits(0);
    assert_eq!(scene.landed_on("main"), ["a", "b"]);
}

#[test]
fn defaults_reach_an_inner_workflow_its_prompts_parts_and_its_help() {
    let outer = r#"stage = [{ name = 'row', each = "['x']", workflow = 'inner' }]"#;
    let inner = r#"description = "One row"
        stage = [{ name = "note", do = "write" }]
        [inputs]
        element = { type = "text" }
        a = { type = "text", default = "{{ inputs.b }}/a" }
        b = { type = "text", default = "{{ inputs.c }}/b" }
        c = { type = "text", default = "{{ inputs.d }}/c" }
        d = { type = "text", default = "{{ inputs.element }}/d" }"#;
    let scene = with_workflow(outer, &[]);
    scene.write(".autoland/workflows/inner.toml", inner);
    scene.write(".autoland/prompts/note.md", "{% include 'outer-part' %}");
    scene.write(".autoland/prompts/outer-part.md", "{% include 'inner-part' %}");
    scene.write(".autoland/prompts/inner-part.md", "{{ inputs.a }} on {{ journal.branch }}");
    scene.agent("note*) ;;");
    scene.run(&["mine"]).exits(0);
    assert_holds(&scene.prompt("note", "", 1), "x/d/c/b/a on main");
    scene.run(&["inner", "--help"]).exits(0).says("One row").says("\n  element  ");
    scene.run(&["iner", "--help"]).exits(2).says("did you mean `inner`?");
}

#[test]
fn a_build_that_does_not_wait_still_builds_what_an_answer_sets_free() {
    let workflow = "inputs.items.type = 'items'
        stage = [{ name = 'build', do = 'build', items = 'inputs.items', wait = false, on.incomplete.goto = 'next' }]";
    let scene = with_workflow(workflow, &[]);
    scene.features(&[autoland_testkit::item("a", &[]), autoland_testkit::item("b", &["a"])]);
    scene.commit("List");
    scene.agent(r#""red a 1") status blocked "Which?" ;;"#);
    scene.run(&["mine"]).exits(3);
    scene.run(&["answer", "a", "This"]).exits(0);
    scene.run(&["resume"]).exits(0);
    assert_eq!(scene.landed_on("main"), ["a", "b"]);
}
