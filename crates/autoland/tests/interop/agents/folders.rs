//! What an agent can reach of its own folder, and of its provider's.

use std::fs;

use autoland_testkit::Scene;
use autoland_testkit::model_server::Turn;

use super::rig::{Program, honest, request_of, serve, shell_project};

fn write_home(scene: &Scene, path: &str, text: &str) {
    let path = scene.home().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[test]
#[ignore = "run by `cargo xtask interop agents`"]
fn claude_with_a_key_resumes_but_cannot_change_the_users_settings() {
    let mut scene = shell_project(&["a"], "");
    write_home(&scene, ".claude/settings.json", "{}");
    let attempts = "(cd \"$HOME/.claude\"; echo x >settings.json; echo x >CLAUDE.md; mkdir skills)";
    let server = serve(&mut scene, &[Program::Claude], move |request| match honest(request) {
        Turn::Shell(work) if request.earlier_prompts == 1 => {
            Turn::Shell(format!("sh \"$NOTES/attempts.sh\"; {work}"))
        }
        turn => turn,
    });
    fs::write(scene.notes().join("attempts.sh"), attempts).unwrap();

    scene.build().exits(0);

    let green = request_of(&server, "green a");
    assert!(green.earlier_prompts == 1 && green.tool_results[0].contains("settings.json"));
    let folder = scene.home().join(".claude");
    assert_eq!(fs::read_to_string(folder.join("settings.json")).unwrap(), "{}");
    assert!(!folder.join("CLAUDE.md").exists() && !folder.join("skills").exists());
}

#[test]
#[ignore = "run by `cargo xtask interop agents`"]
fn claude_on_a_cloud_reads_that_clouds_folder_and_no_other_step_does() {
    let mut scene = shell_project(&["a"], "[roles.review]\nagent = \"codex\"");
    write_home(&scene, ".azure/token", "azure-token\n");
    write_home(&scene, ".aws/token", "aws-token\n");
    let programs = [Program::Claude, Program::Codex];
    let server = serve(&mut scene, &programs, |request| match honest(request) {
        Turn::Shell(work) => Turn::Shell(format!("cat ~/.azure/token ~/.aws/token; {work}")),
        turn => turn,
    });
    scene.set_var("CLAUDE_CODE_USE_FOUNDRY", "1");
    scene.set_var("ANTHROPIC_FOUNDRY_BASE_URL", server.url());
    scene.set_var("ANTHROPIC_FOUNDRY_API_KEY", "dummy");

    scene.build().exits(0);

    let read_in = |step| {
        let seen = request_of(&server, step).tool_results.concat();
        ["azure-token", "aws-token"].map(|token| seen.contains(token))
    };
    assert_eq!([read_in("green a"), read_in("review a")], [[true, false], [false, false]]);
}
