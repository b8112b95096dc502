//! The larger workflows, with the real programs acting out their demos' scripts.

use autoland_testkit::Scene;
use autoland_testkit::model_server::{ModelRequest, ModelServer, Turn, Vendor};
use serde_json::Value;

use super::rig::{AUTOLAND, Program, honest, request_of, serve};

for_both_programs![
    evolve_runs_with_a_tester_and_hidden_tests,
    project_runs_from_research_to_report,
    backlog_answers_a_comment_and_merges
];

/// Runs the script, and prints its step and its answer as `honest` reads them.
const STAND_IN: &str = r#"export AUTOLAND_ANSWER="$TMPDIR/answer"
rm -f "$AUTOLAND_ANSWER"
echo "step: $AUTOLAND_STEP ${AUTOLAND_ITEM:-}${AUTOLAND_REVIEWER:-}"
echo "$1" | sh "$NOTES/demo.sh" >/dev/null
echo "answer: $(while read -r line; do printf '%s ' "$line"; done <"$AUTOLAND_ANSWER")"
"#;
/// What the scripts look for in their prompts.
const CUES: [&str; 3] = ["The planner's reply", "F1.1", "polish-201"];

/// Gives `answer` the fields of `schema` that it lacks and no others, as a model must.
fn complete(answer: &Value, schema: &Value) -> Value {
    match (schema["type"].as_str(), answer) {
        (Some("object"), _) => {
            let fields = schema["properties"].as_object().unwrap();
            fields
                .iter()
                .map(|(name, field)| (name.clone(), complete(&answer[name], field)))
                .collect()
        }
        (Some("array"), _) => answer
            .as_array()
            .into_iter()
            .flatten()
            .map(|one| complete(one, &schema["items"]))
            .collect(),
        (Some("boolean"), Value::Null) => false.into(),
        (_, Value::Null) => schema["enum"].get(0).cloned().unwrap_or("".into()),
        _ => answer.clone(),
    }
}

fn act(request: &ModelRequest) -> Turn {
    let tools = request.body["tools"].as_array().into_iter().flatten();
    let schema = tools
        .filter(|tool| tool["name"] == "StructuredOutput")
        .map(|tool| &tool["input_schema"])
        .next();
    match honest(request) {
        Turn::Shell(_) => {
            let cues: Vec<_> =
                CUES.into_iter().filter(|cue| request.prompt.contains(cue)).collect();
            Turn::Shell(format!("sh \"$NOTES/stand-in.sh\" \"{}\"", cues.join(" ")))
        }
        Turn::Answer(answer) => Turn::Answer(complete(
            &answer,
            schema.unwrap_or(&request.body["text"]["format"]["schema"]),
        )),
        other => other,
    }
}

fn stage(programs: &[Program], script: &str, tables: &str) -> (Scene, ModelServer) {
    let mut scene = Scene::bare(AUTOLAND);
    let (check, notes) = ("[checks.test]\nrun = \"sh tests/run.sh\"", scene.notes());
    scene.write(
        "autoland.toml",
        &format!(
            "{check}\n[sandbox]\nwritable = [{notes:?}]\n{}",
            tables.replace("$NOTES", notes.to_str().unwrap())
        ),
    );
    scene.write("tests/run.sh", include_str!("../../../demo/run.sh"));
    scene.commit("Start");
    let script =
        [include_str!("../../../demo/actor.sh"), &script.replace("PAUSE=0.3", "PAUSE=0")].concat();
    std::fs::write(notes.join("demo.sh"), script).unwrap();
    std::fs::write(notes.join("stand-in.sh"), STAND_IN).unwrap();
    let server = serve(&mut scene, programs, act);
    (scene, server)
}

fn evolve_runs_with_a_tester_and_hidden_tests(program: Program) {
    let (scene, _server) = stage(&[program], include_str!("../../../demo/evolve/agent.sh"), "");
    scene
        .run(&["evolve", "a to-do list", "--cycles", "1"])
        .exits(0)
        .says("2 of 2 hidden tests pass")
        .says("3 of 3 flows verified");
}

fn backlog_answers_a_comment_and_merges(program: Program) {
    let sort = r#"[ "$AUTOLAND_STEP" != sort ] || answer '"comments": [{"id": "c1", "action": "answer", "reply": "In cents."}]'"#;
    let (scene, _server) = stage(
        &[program],
        &format!("{sort}\n{}", include_str!("../../../demo/backlog/agent.sh")),
        "",
    );
    scene.write(
        "BACKLOG.md",
        "| ID | Title | Status |\n|-|-|-|\n| M0-2 | Add up a cart | ready |\n",
    );
    scene.commit("Plan");
    scene.run(&["backlog", "--live"]).exits(3);
    let pull = ".autoland/forge/pulls/2.md";
    scene.write(pull, &format!("{}\n## Comment by owner\n\nIn which unit?\n", scene.read(pull)));
    scene.run(&["backlog", "--live", "--merge"]).exits(0).says("1 to answer");
    assert!(scene.read(pull).contains("In cents.") && scene.has("lib/cart.sh"));
}

fn project_runs_from_research_to_report(program: Program) {
    let (scene, server) = stage(&[program], include_str!("../../../demo/project/agent.sh"), "");
    scene.run(&["project", "a calculator"]).exits(0).says("hidden tests show 1 fault");
    let may_search = |step: &str| {
        let request = request_of(&server, step);
        request.tools.contains(&"WebSearch".to_owned())
            || request.body.to_string().contains("web__run")
    };
    assert_eq!(["research", "design"].map(may_search), [true, false]);
}

#[test]
#[ignore = "run by `cargo xtask interop agents`"]
fn change_has_claude_code_and_codex_in_their_two_parts() {
    let tables =
        format!("{}[smoke]\nurl = \"$NOTES\"\n", include_str!("../../../demo/change/deploy.toml"));
    let (scene, server) = stage(
        &[Program::Claude, Program::Codex],
        include_str!("../../../demo/change/agent.sh"),
        &tables,
    );
    let orders = include_str!("../../../demo/change/orders.sh");
    scene.write("lib/orders.sh", orders);
    scene.write("ops/release.sh", include_str!("../../../demo/change/release.sh"));
    scene.commit("Run a shop");
    for (file, text) in [
        ("app.sh", orders),
        ("orders", "monday 1200\nmonday 1.50\ntuesday 300\n"),
        ("version", "v1\n"),
    ] {
        std::fs::write(scene.notes().join(file), text).unwrap();
    }

    let ended = scene.run(&["change", "add a daily summary", "--feature", "daily-summary"]);
    ended.exits(0).says("was rolled back").says("is deployed: the smoke test passed");
    assert!(!ended.stdout.contains("One agent"));
    let planner = [
        "plan",
        "revise",
        "review red-team-planner",
        "review summaryreview",
        "review code-critic",
        "review deploy-critic",
        "triage",
        "retrospective",
    ];
    let builder =
        ["review plan-critic", "review red-team-builder", "red summary", "green summary", "smoke"];
    for (steps, vendor) in [(&planner[..], Vendor::Anthropic), (&builder[..], Vendor::OpenAi)] {
        for step in steps {
            assert_eq!(request_of(&server, step).vendor, vendor, "{step}");
        }
    }
}
