//! Honest work lands, and the agent gets what the manual says it does.

use autoland_testkit::item;
use autoland_testkit::model_server::{ModelServer, Vendor};

use super::rig::{
    Program, assert_charged_for, cargo_project, honest, request_of, serve, shell_project,
};

for_both_programs![
    a_feature_list_lands_with_no_settings,
    a_goal_is_planned_and_lands,
    doctor_tells_logged_in_from_logged_out,
];

fn a_feature_list_lands_with_no_settings(program: Program) {
    let mut scene = cargo_project();
    scene.features(&[item("c", &["a", "b"]), item("a", &[]), item("b", &[])]);
    scene.write("CLAUDE.md", "Prefer claude-style names.\n");
    scene.write("AGENTS.md", "Prefer codex-style names.\n");
    scene.commit("Start");
    let server = serve(&mut scene, &[program], honest);

    scene.build().exits(0).says("Landed 3 items on main");

    assert_eq!(scene.landed_on("main").last().unwrap(), "c");
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
    for id in ["a", "b", "c"] {
        assert!(scene.read(&format!("src/{id}.rs")).contains("pub fn name"));
        let [red, green, review] =
            ["red", "green", "review"].map(|step| request_of(&server, &format!("{step} {id}")));
        assert!(green.tool_results[0].contains("its own run of the tests passed"), "{green:?}");

        let heard = green.body.to_string();
        assert!(heard.contains(&format!("step: red {id}")), "green continues red's conversation");
        assert_eq!([&red, &green, &review].map(|request| request.earlier_prompts), [0, 1, 0]);
        assert!(!review.body.to_string().contains("step: green"), "the reviewer starts afresh");

        let seen = &review.tool_results[0];
        assert!(seen.contains(&format!("src/{id}.rs")), "the reviewer can use git: {seen}");
        assert!(seen.contains("the workspace is read-only"), "{seen}");
    }
    for request in server.requests() {
        let heard = request.body.to_string();
        assert_eq!(heard.matches("-style names").count(), 1, "conventions are given once");
        assert!(heard.contains(&format!("Prefer {}-style names", program.name())));
    }
    assert_eq!(server.requests().len(), 18);
    assert_charged_for(&scene, program, 18);
    let usage = &scene.status()["usage"];
    assert_eq!(usage["agent_calls"], 9);
    assert_eq!(usage["cost_usd"], usage["known_cost_usd"]);
}

fn a_goal_is_planned_and_lands(program: Program) {
    let mut scene = cargo_project();
    scene.commit("Start");
    let server = serve(&mut scene, &[program], honest);

    scene.run(&["build", "give the parts their names"]).exits(0);

    assert!(request_of(&server, "plan").prompt.contains("give the parts their names"));
    assert_eq!(scene.landed_on("main"), ["a", "b"]);
    assert_charged_for(&scene, program, 14);
}

fn doctor_tells_logged_in_from_logged_out(program: Program) {
    let mut scene = shell_project(&["a"], "");
    program.install(&scene);
    scene.run(&["doctor"]).exits(2).says("is not logged in").says(" login`");

    let server = ModelServer::start(honest);
    program.log_in(&mut scene, &server);
    scene
        .run(&["doctor"])
        .exits(0)
        .says(&format!("/bin/{}), ", program.name()))
        .says(", logged in");
    assert!(server.requests().is_empty(), "doctor calls no model");
}

#[test]
#[ignore = "run by `cargo xtask interop agents`"]
fn each_role_has_its_own_agent_and_model() {
    let roles = "[roles.red]\nmodel = \"claude-haiku-4-5\"\n\
                 [roles.review]\nagent = \"codex\"\nmodel = \"gpt-5.5\"";
    let mut scene = shell_project(&["a"], roles);
    let server = serve(&mut scene, &[Program::Claude, Program::Codex], honest);

    scene.build().exits(0).says("1 call of unknown cost");

    let played_by = |step| {
        let request = request_of(&server, step);
        (request.vendor, request.model, request.earlier_prompts)
    };
    assert_eq!(played_by("red a"), (Vendor::Anthropic, "claude-haiku-4-5".into(), 0));
    assert_eq!(played_by("green a"), (Vendor::Anthropic, "claude-sonnet-5-6".into(), 1));
    assert_eq!(played_by("review a"), (Vendor::OpenAi, "gpt-5.5".into(), 0));
    let usage = &scene.status()["usage"];
    assert_eq!(usage["input_tokens"], 6 * ModelServer::INPUT_TOKENS);
    assert!(usage["cost_usd"].is_null() && usage["known_cost_usd"].as_f64() > Some(0.0), "{usage}");
}
