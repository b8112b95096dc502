//! A real ACP agent.

use autoland_testkit::model_server::Turn;

use super::rig::{Program, assert_charged_for, honest, request_of, serve, shell_project};

const GEMINI: &str = "[agents.gemini]\nkind = \"acp\"\ncommand = [\"gemini\", \"--acp\"]\nmodel = \"gemini-2.5-pro\"";

#[test]
#[ignore = "run by `cargo xtask interop agents`"]
fn gemini_lands_an_item() {
    let mut scene = shell_project(&["a"], GEMINI);
    scene.write("GEMINI.md", "Prefer short names.\n");
    scene.commit("Set conventions");
    let server = serve(&mut scene, &[Program::Gemini], |request| match honest(request) {
        Turn::Answer(answer) => Turn::Text(format!("That is all.\n\n```json\n{answer:#}\n```\n")),
        turn => turn,
    });

    scene.build().exits(0);

    assert_eq!(scene.landed_on("main"), ["a"]);
    let [red, green, review] =
        ["red a", "green a", "review a"].map(|step| request_of(&server, step));
    assert!(red.prompt.contains("Prefer short names") && red.prompt.contains("\"already-done\""));
    assert!(green.body.to_string().contains("step: red a"), "green continues red's conversation");
    assert_eq!([&red, &green, &review].map(|request| request.earlier_prompts), [0, 1, 0]);
    assert!(review.tool_results[0].contains("the workspace is read-only"), "{review:?}");
    assert!(server.requests().iter().all(|request| request.model == "gemini-2.5-pro"));
    assert_charged_for(&scene, Program::Gemini, 6);
    scene.run(&["log", "a"]).exits(0).says("work.sh");
}

#[test]
#[ignore = "run by `cargo xtask interop agents`"]
fn gemini_without_a_key_stops_the_run() {
    let mut scene = shell_project(&["a"], GEMINI);
    let _server = serve(&mut scene, &[Program::Gemini], honest);
    scene.set_var("GEMINI_API_KEY", "");
    scene.build().exits(3).says("the agent `gemini` cannot work").says("API key is missing");
}
