//! Bad input: the error names the cause and the fix, and nothing is started.

use autoland_testkit::Scene;

use crate::scene;

/// What `args` says about the project once `path` holds `text`.
fn complaint(path: &str, text: &str, args: &[&str]) -> String {
    let scene = scene(&["a"]);
    scene.write(path, text);
    refused(&scene, args)
}

#[track_caller]
fn refused(scene: &Scene, args: &[&str]) -> String {
    let ended = scene.run(args);
    ended.exits(2);
    assert!(scene.calls().is_empty() && !scene.has(".git/autoland"));
    ended.stderr
}

const BUILD: &[&str] = &["build", "--from", "features.json"];

#[test]
fn settings() {
    let files = [
        "jbos = 2",
        "jobs = 0",
        "agent = \"cluade\"",
        "[limits]\nstep_time = 30",
        "[agents.mine]\ncommand = \"./agent.sh --fast\"",
        "[agents.mine]\nmodel = \"large\"",
        "[roles.reveiw]\nmodel = \"large\"\n[build]\nreviewers = [\"security\"]",
        "[checks]\ntest = \"pytest\"",
        "agent = claude",
        "[agents.mine]\ncommand = [\"sh\", \"lost.sh\"]\n[checks.test]\nrun = \"true\"",
    ];
    insta::assert_snapshot!(files.map(|text| complaint("autoland.toml", text, BUILD)).join("\n"));
}

#[test]
fn workflows() {
    let workflow = r#"
[[stage]]
name = "plan"
do = "write"
answer = { items = "itmes" }
command = "ls"

[[stage]]
name = "build"
do = "build"
when = "plna.items"
items = "plan.item"
on.incomplete = { goto = "plan" }
on.fail = { goto = "ned" }

[[stage]]
name = "again"
each = "plan.items"
workflow = "mine"
"#;
    let unknown_kind =
        "[[stage]]\nname = \"x\"\ndo = \"bulid\"\n[[stage]]\nname = \"y\"\ndo = \"run\"";
    let complain = |text| complaint(".autoland/workflows/mine.toml", text, &["mine"]);
    insta::assert_snapshot!([workflow, unknown_kind].map(complain).join("\n"));
}

#[test]
fn prompts() {
    let complain = |text| complaint(".autoland/prompts/red.md", text, BUILD);
    insta::assert_snapshot!(
        ["Build\n{{ itme.title }} {{ item.titel }}", "Build\n{% if item %}\n{{ item"]
            .map(complain)
            .join("\n")
    );
}

#[test]
fn work_files() {
    let cycle = r#"{"features": [
  {"id": "a", "description": "A", "depends_on": ["b"]},
  {"id": "b", "description": "B", "depends_on": ["a", "cor-1"]},
  {"id": "core-1", "description": "C", "passes": "maybe"}
]}"#;
    insta::assert_snapshot!(
        [cycle, "[{\"id\": \"a\"},]"]
            .map(|text| complaint("features.json", text, BUILD))
            .join("\n")
    );
}

#[test]
fn calls() {
    let scene = scene(&["a"]);
    let calls: [&[&str]; 8] = [
        &["build", " "],
        &["build", "features.json"],
        &["build", "--from", "feature.json"],
        &["build", "x", "--agent", "scirpt"],
        &["build", "x", "--branch", "a..b"],
        &["build", "x", "--from-stage", "biuld"],
        &["stauts"],
        &["status"],
    ];
    insta::assert_snapshot!(
        calls
            .map(|args| format!("$ autoland {}\n{}", args.join(" "), refused(&scene, args)))
            .join("\n")
    );
}

#[test]
fn a_missing_agent_is_named() {
    let error = complaint("autoland.toml", "[checks.test]\nrun = \"true\"", BUILD);
    assert!(
        error.contains("cannot run the agent `claude`") && error.contains("npm install"),
        "{error}"
    );
}

#[test]
fn with_json_an_error_is_json_too() {
    let scene = scene(&["a"]);
    scene.write("autoland.toml", "\njbos = 2");
    let error = scene.run(&["build", "x", "--json"]).exits(2).json();
    assert_eq!(
        error["problems"],
        serde_json::json!([{ "message": "unknown key `jbos`", "line": 2, "hint": "did you mean `jobs`?" }])
    );
}

#[test]
fn settings_as_windows_saves_them_read_the_same() {
    let scene = scene(&["a"]);
    let clean = scene.run(&["build", "x", "--dry-run"]).stdout;
    scene.write(
        "autoland.toml",
        &format!("\u{feff}{}", scene.read("autoland.toml").replace('\n', "\r\n")),
    );
    assert_eq!(scene.run(&["build", "x", "--dry-run"]).stdout, clean);
}

#[test]
#[cfg(not(feature = "workers"))]
fn a_build_without_workers_says_how_to_get_them() {
    let scene = scene(&["a"]);
    scene.run(&["worker"]).exits(2).says("--features workers");
    // The settings are read before the feature is asked for, so nothing could connect here.
    scene.configure("", "[workers]\nserver = 'temporal.invalid:7233'\nremote = 'origin'");
    scene.build().exits(2).says("not on loopback needs `cert` and `key`, or `api_key`");
    scene.configure("", "[workers]\nserver = 'localhost:7233'\nremote = 'origin'");
    scene.build().exits(2).says("--features workers");
    scene.configure("", "[workers]\nenabled = false\nserver = 'localhost:7233'\nremote = 'origin'");
    scene.build().exits(0);
}
