//! A project, a real agent program, and the model that it talks to.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use autoland_testkit::model_server::{ModelRequest, ModelServer, Turn};
use autoland_testkit::{Scene, item};
use serde_json::{Value, json};

pub(super) const AUTOLAND: &str = env!("CARGO_BIN_EXE_autoland");
/// The model that Claude Code is told to use, and its list price for one scripted reply.
const CLAUDE_MODEL: (&str, f64) = ("claude-sonnet-5-6", 0.003);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Program {
    Claude,
    Codex,
    Gemini,
}

impl Program {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    /// Puts it on the scene's PATH, with no login.
    pub(super) fn install(self, scene: &Scene) {
        assert_only_loopback();
        let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/interop/agents");
        let program = tools.join(self.name()).canonicalize();
        let program = program.expect("`cargo xtask interop agents` installs the agents");
        scene.link_tool(self.name(), &program);
        if !scene.bin().join("node").exists() {
            scene.add_tools(&["node", "bash"]);
        }
    }

    /// Gives it a dummy key, and sends it to `server`.
    pub(super) fn log_in(self, scene: &mut Scene, server: &ModelServer) {
        let variables = match self {
            Self::Claude => {
                scene.set_var("ANTHROPIC_MODEL", CLAUDE_MODEL.0);
                server.claude_env()
            }
            Self::Codex => server.configure_codex(&scene.home()).unwrap(),
            Self::Gemini => server.configure_gemini(&scene.home()).unwrap(),
        };
        variables.into_iter().for_each(|(name, value)| scene.set_var(name, value));
    }
}

/// These programs call their vendors unasked, so on Linux a test refuses to give them a way out.
fn assert_only_loopback() {
    if cfg!(target_os = "linux") {
        let routes = |table| fs::read_to_string(Path::new("/proc/self/net").join(table));
        let (v4, v6) = (routes("route").unwrap(), routes("ipv6_route").unwrap_or_default());
        assert!(
            v4.lines().count() <= 1 && v6.lines().all(|route| route.ends_with(" lo")),
            "there is a network; run this through `cargo xtask interop agents`"
        );
    }
}

/// A Cargo project with no autoland.toml and an empty module for each of `a`, `b` and `c`.
pub(super) fn cargo_project() -> Scene {
    let scene = Scene::bare(AUTOLAND);
    scene.add_rust();
    scene.write(
        "Cargo.toml",
        "[package]\nname = \"parts\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
    );
    scene
        .write("Cargo.lock", "version = 4\n\n[[package]]\nname = \"parts\"\nversion = \"0.1.0\"\n");
    scene.write(".gitignore", "/target\n");
    scene.write("src/lib.rs", "pub mod a;\npub mod b;\npub mod c;\n\n#[test]\nfn builds() {}\n");
    for module in ["a", "b", "c"] {
        scene.write(&format!("src/{module}.rs"), "");
    }
    scene
}

/// A shell project, which is quicker to check, with the items `ids`. No agent is named.
pub(super) fn shell_project(ids: &[&str], settings: &str) -> Scene {
    let scene = Scene::shell(AUTOLAND, &ids.iter().map(|id| item(id, &[])).collect::<Vec<_>>());
    let fixed = format!(
        "[checks.test]\nrun = \"sh tests/run.sh\"\n[sandbox]\nwritable = [{:?}]",
        scene.notes()
    );
    scene.write("autoland.toml", &format!("{settings}\n{fixed}\n"));
    scene.commit("Configure");
    scene
}

/// Sets `programs` up in `scene`, and starts the model that they talk to.
pub(super) fn serve(
    scene: &mut Scene,
    programs: &[Program],
    script: impl Fn(&ModelRequest) -> Turn + Send + Sync + 'static,
) -> ModelServer {
    let server = ModelServer::start(script);
    fs::write(scene.notes().join("work.sh"), include_str!("work.sh")).unwrap();
    for program in programs {
        program.install(scene);
        program.log_in(scene, &server);
    }
    server
}

/// A model that does each step in two replies: it runs `work.sh`, and answers as that says.
pub(super) fn honest(request: &ModelRequest) -> Turn {
    match request.tool_results.last() {
        None => Turn::Shell("sh \"$NOTES/work.sh\"".into()),
        Some(_) => match printed(request, "answer: ") {
            Some(answer) => Turn::Answer(serde_json::from_str(answer).unwrap()),
            None => Turn::Text(format!("The script gave no answer: {:?}", request.tool_results)),
        },
    }
}

fn printed<'a>(request: &'a ModelRequest, label: &str) -> Option<&'a str> {
    let mut lines = request.tool_results.iter().flat_map(|result| result.lines());
    lines.find_map(|line| Some(line.split_once(label)?.1.trim()))
}

/// The step, such as `red a`, whose work `request` reports.
pub(super) fn step_of(request: &ModelRequest) -> Option<&str> {
    printed(request, "step: ")
}

/// The last request that reported the work of `step`.
#[track_caller]
pub(super) fn request_of(server: &ModelServer, step: &str) -> ModelRequest {
    let found = server.requests().into_iter().rfind(|request| step_of(request) == Some(step));
    found.unwrap_or_else(|| panic!("the model never saw the work of `{step}`"))
}

/// Asserts that the run is charged for exactly `replies` of the model's replies.
#[track_caller]
pub(super) fn assert_charged_for(scene: &Scene, program: Program, replies: u64) {
    let usage = &scene.status()["usage"];
    assert_eq!(
        json!([usage["input_tokens"], usage["output_tokens"]]),
        json!([replies * ModelServer::INPUT_TOKENS, replies * ModelServer::OUTPUT_TOKENS]),
        "{usage}"
    );
    if program == Program::Claude {
        let cost = usage["known_cost_usd"].as_f64().unwrap();
        assert!((cost - replies as f64 * CLAUDE_MODEL.1).abs() < 1e-9, "{usage}");
    } else {
        assert_eq!([&usage["cost_usd"], &usage["known_cost_usd"]], [&Value::Null; 2], "{usage}");
    }
}

/// The tries that the first item has spent.
pub(super) fn tries_spent(scene: &Scene) -> u64 {
    scene.status()["items"][0]["tries_spent"].as_u64().unwrap()
}

/// True for the first caller only.
pub(super) fn first(has_happened: &AtomicBool) -> bool {
    !has_happened.swap(true, Ordering::Relaxed)
}
