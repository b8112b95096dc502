//! What goes wrong in a call, and what that costs.

use std::sync::atomic::AtomicBool;

use autoland_testkit::Scene;
use autoland_testkit::model_server::{ModelRequest, Turn};
use serde_json::json;

use super::rig::{
    Program, assert_charged_for, first, honest, request_of, serve, shell_project, tries_spent,
};

for_both_programs![
    an_expired_login_stops_the_run_and_spends_no_try,
    prose_is_no_verdict,
    a_stalled_model_is_ended_and_a_quiet_command_is_not,
    a_killed_engine_carries_on_in_the_same_conversation,
];

fn an_expired_login_stops_the_run_and_spends_no_try(program: Program) {
    let mut scene = shell_project(&["a"], "");
    scene.set_var("CLAUDE_CODE_MAX_RETRIES", "0");
    let renewed = scene.notes().join("renewed");
    let server = serve(&mut scene, &[program], move |request| {
        if renewed.exists() || request.earlier_prompts == 0 {
            return honest(request);
        }
        let error = json!({ "type": "authentication_error", "message": "The token has expired" });
        Turn::HttpError { status: 401, body: json!({ "type": "error", "error": error }) }
    });

    let stopped = format!("the agent `{}` cannot work", program.name());
    scene.build().exits(3).says(&stopped).says("401").says("autoland resume");
    assert_eq!(tries_spent(&scene), 0);

    scene.signal("renewed");
    scene.run(&["resume"]).exits(0);
    assert!(request_of(&server, "green a").body.to_string().contains("step: red a"));
    assert_eq!(tries_spent(&scene), 0);
    assert_charged_for(&scene, program, 6);
}

fn prose_is_no_verdict(program: Program) {
    let mut scene = shell_project(&["a"], "[build]\ntries = 2");
    let server = serve(&mut scene, &[program], |request| {
        if request.prompt.contains("Review this change") {
            return Turn::Text("Looks good to me: pass.".into());
        }
        honest(request)
    });

    scene.build().exits(1).says("words instead of an answer: Looks good to me");

    assert_eq!(scene.states(), ["a parked"]);
    assert_eq!(scene.landed_on("main"), [""; 0]);
    assert_charged_for(&scene, program, server.requests().len() as u64);
}

fn a_stalled_model_is_ended_and_a_quiet_command_is_not(program: Program) {
    let mut scene = shell_project(&["a"], "[limits]\nsilence = \"8s\"");
    let has_stalled = AtomicBool::new(false);
    let _server = serve(&mut scene, &[program], move |request| match honest(request) {
        Turn::Shell(_) if request.earlier_prompts == 1 && first(&has_stalled) => Turn::Stall,
        // It uses no CPU and starts nothing, so only the open tool call speaks for it.
        Turn::Shell(work) if request.prompt.contains("Review this change") => {
            Turn::Shell(format!("bash -c 'sleep 13'; {work}"))
        }
        turn => turn,
    });

    scene.build().exits(0).says("it was silent for 8s");

    assert_eq!(tries_spent(&scene), 1);
    assert_charged_for(&scene, program, 6);
}

fn a_killed_engine_carries_on_in_the_same_conversation(program: Program) {
    let mut scene = shell_project(&["a"], "");
    let is_interrupted = |request: &ModelRequest| request.earlier_prompts == 1;
    let server = serve(&mut scene, &[program], move |request| match request.tool_results.len() {
        0 if is_interrupted(request) => Turn::Shell("echo half >src/half; echo half-way".into()),
        _ if is_interrupted(request) => Turn::Shell(
            r#"sh -c 'echo $$ >"$NOTES/command"; : >"$NOTES/hanging"; exec sleep 900'"#.into(),
        ),
        _ => honest(request),
    });
    let build = scene.start(&["build", "--from", "features.json"]);
    scene.wait_for("hanging");
    let family = family_of(&scene, build.pid());
    assert!(family.len() >= 3 && family.contains(&scene.note("command").trim().to_owned()));

    build.kill();
    family.iter().for_each(|pid| scene.wait_for_exit_of(pid));
    scene.build().exits(0).says("carrying on");

    let green = request_of(&server, "green a");
    let heard = green.body.to_string();
    assert!(heard.contains("step: red a") && heard.contains("half-way"), "{heard}");
    assert_eq!((scene.read("src/half"), tries_spent(&scene)), ("half\n".into(), 0));
    assert_eq!(server.requests().len(), 8);
    assert_charged_for(&scene, program, 8);
}

/// The ids of all that descends from the process `ancestor`.
fn family_of(scene: &Scene, ancestor: u32) -> Vec<String> {
    scene.add_tools(&["ps"]);
    let listed =
        scene.command(scene.bin().join("ps")).args(["-Ao", "pid=,ppid="]).output().unwrap();
    let listed = String::from_utf8(listed.stdout).unwrap();
    let words: Vec<_> = listed.split_whitespace().collect();
    let (mut family, mut next) = (vec![ancestor.to_string()], 0);
    while let Some(parent) = family.get(next).cloned() {
        family.extend(words.chunks(2).filter(|ids| ids[1] == parent).map(|ids| ids[0].to_owned()));
        next += 1;
    }
    family.split_off(1)
}
