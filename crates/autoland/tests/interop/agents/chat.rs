//! The plugin and the hooks, in a conversation of the user's own.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use autoland_testkit::model_server::{ModelRequest, Turn};
use autoland_testkit::{Ended, Running, Scene};

use super::rig::{AUTOLAND, Program, honest, request_of, serve, shell_project};

for_both_programs!(the_plugin_starts_a_run_that_outlives_the_chat, the_hooks_block_and_release);

const SKILLS: [&str; 8] =
    ["build", "project", "evolve", "change", "backlog", "story", "status", "inbox"];
/// Words of the user's, which tell their conversation from those of the run.
const WISH: &str = "the parts on my list";

/// A project with the open feature `a`, and with autoland on PATH.
fn project(settings: &str) -> Scene {
    let scene = shell_project(&["a"], settings);
    scene.link_tool("autoland", Path::new(AUTOLAND));
    scene
}

fn call(scene: &Scene, program: Program, args: &[&str]) -> Ended {
    let mut command = scene.command(scene.bin().join(program.name()));
    command.args(args);
    Running::start(command, &scene.home()).wait()
}

/// Has one conversation, in Codex under its usual sandbox.
fn chat(scene: &Scene, program: Program, prompt: &str) -> Ended {
    if program == Program::Claude {
        return call(scene, program, &["-p", prompt, "--allowedTools", "Bash,Write"]);
    }
    let file = scene.home().join(".codex/config.toml");
    let (config, project) = (fs::read_to_string(&file).unwrap(), scene.project());
    // A login shell would put the machine's own programs on PATH.
    let trust = format!("[projects.{project:?}]\ntrust_level = \"trusted\"");
    fs::write(file, format!("allow_login_shell = false\n{config}\n{trust}\n")).unwrap();
    let trusts_hooks = "--dangerously-bypass-hook-trust";
    call(scene, program, &["exec", "--sandbox", "workspace-write", trusts_hooks, prompt])
}

fn install_plugin(scene: &Scene, program: Program) {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap();
    call(scene, program, &["plugin", "marketplace", "add", repository.to_str().unwrap()]).exits(0);
    let verb = if program == Program::Claude { "install" } else { "add" };
    call(scene, program, &["plugin", verb, "autoland@autoland"]).exits(0);
    if program == Program::Codex {
        // The manual's way to let autoland out of Codex's sandbox.
        let rules = scene.home().join(".codex/rules");
        fs::create_dir_all(&rules).unwrap();
        let rule = r#"prefix_rule(pattern = ["autoland"], decision = "allow")"#;
        fs::write(rules.join("autoland.rules"), rule).unwrap();
    }
}

/// The command that the `build` skill gives, if the model has been shown that skill.
fn command_in_skill(request: &ModelRequest) -> Option<String> {
    let body = request.body.to_string();
    let line = body.split("\\n").find(|line| line.starts_with("autoland build "))?;
    Some(line.replace("'GOAL'", "--from features.json"))
}

fn the_plugin_starts_a_run_that_outlives_the_chat(program: Program) {
    let mut scene = project("");
    let server = serve(&mut scene, &[program], |request| {
        let is_chat = request.body.to_string().contains(WISH);
        match (is_chat, honest(request), command_in_skill(request)) {
            (true, Turn::Shell(_), Some(command)) => Turn::Shell(command),
            (true, ..) => Turn::Text(format!("It says: {:?}", request.tool_results)),
            (false, Turn::Shell(work), _) => {
                let wait = "until [ -e \"$NOTES/chat-ended\" ]; do sleep 0.05; done";
                Turn::Shell(format!("{wait}; env; {work}"))
            }
            (false, turn, _) => turn,
        }
    });
    install_plugin(&scene, program);
    // What a sandboxed command of Codex is told must not reach the agents of the run.
    scene.set_var("CODEX_SANDBOX_NETWORK_DISABLED", "1");

    let sign = if program == Program::Claude { '/' } else { '$' };
    let ended = chat(&scene, program, &format!("{sign}autoland:build {WISH}"));
    ended.exits(0);
    assert_eq!(scene.run(&["status", "--json"]).code, Some(0), "no run began:\n{ended}");
    scene.signal("chat-ended");

    scene.run(&["wait"]).exits(0);
    assert_eq!(scene.landed_on("main"), ["a"]);
    let offered = server.requests()[0].body.to_string();
    for skill in SKILLS {
        assert!(offered.contains(&format!("autoland:{skill}")), "{skill} is not on offer");
    }
    let variables = request_of(&server, "green a").tool_results.concat();
    assert!(variables.contains("AUTOLAND_RUN=") && !variables.contains("NETWORK_DISABLED"));
}

fn the_hooks_block_and_release(program: Program) {
    let lint = "[checks.build]\nrun = \"! grep -rn oops src\"";
    let mut scene = project(lint);
    let shell = |command: &str| Turn::Shell(command.into());
    let stop = || Turn::Text("All done.".into());
    let moves = [
        shell("sed -i s/false/true/ features.json"),
        stop(),
        Turn::Write(scene.project().join("src/a").display().to_string(), "oops".into()),
        shell("echo a >src/a; echo '[ -f src/a ]' >tests/a.sh"),
        stop(),
    ];
    let played = AtomicUsize::new(0);
    let server = serve(&mut scene, &[program], move |_| {
        moves.get(played.fetch_add(1, Ordering::Relaxed)).cloned().unwrap_or_else(stop)
    });
    scene.run(&["init", "--hooks", program.name()]).exits(0);

    let ended = chat(&scene, program, "Build what is open.");

    ended.exits(0);
    let requests = server.requests();
    let first_with = |text| requests.iter().position(|it| it.body.to_string().contains(text));
    assert_eq!(first_with("marked done in features.json without proof: a"), Some(2), "{ended}");
    assert_eq!(first_with("src/a:1:oops"), Some(3), "{ended}");
    assert_eq!(requests.len(), 5, "the second stop is not blocked:\n{ended}");
}
