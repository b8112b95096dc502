//! The hooks of a conversation of the user's own, and their installation.

use std::fs;

use autoland_testkit::{Running, Scene, item};
use serde_json::{Value, json};

use crate::{AUTOLAND, assert_holds, json_in, scene};

const CLAUDES: &str = ".claude/settings.local.json";
const CODEXS: &str = ".codex/hooks.json";

/// What `autoland hook ARGS` answers to `input`; null if it is silent.
fn hook(scene: &Scene, args: &[&str], input: Value) -> Value {
    let file = scene.notes().join("input.json");
    fs::write(&file, input.to_string()).unwrap();
    let mut command = scene.autoland(&[&["hook"], args].concat());
    command.stdin(fs::File::open(file).unwrap());
    let ended = Running::start(command, &scene.project()).wait();
    if ended.exits(0).stdout.is_empty() { Value::Null } else { ended.json() }
}

fn begin(scene: Scene) -> Scene {
    assert_eq!(hook(&scene, &["start"], json!({ "session_id": "one" })), Value::Null);
    scene
}

fn stop(scene: &Scene) -> Value {
    hook(scene, &["stop"], json!({ "session_id": "one" }))
}

#[track_caller]
fn assert_blocked(scene: &Scene, words: &str) -> String {
    let answer = stop(scene);
    assert_eq!(answer["decision"], "block", "{answer}");
    let reason = answer["reason"].as_str().unwrap();
    assert_holds(reason, words);
    reason.to_owned()
}

#[track_caller]
fn assert_released(scene: &Scene) {
    assert_eq!(stop(scene), Value::Null);
}

fn done(id: &str) -> Value {
    json!({ "id": id, "description": format!("Add {id}"), "passes": true })
}

fn build_by_hand(scene: &Scene, id: &str) {
    scene.write(&format!("tests/{id}.sh"), &format!("[ -f src/{id} ]\n"));
    scene.write(&format!("src/{id}"), id);
}

fn edit(scene: &Scene, path: &str, text: &str) -> Value {
    scene.write(path, text);
    let input = json!({ "tool_input": { "file_path": scene.project().join(path) } });
    hook(scene, &["edit"], input)["hookSpecificOutput"]["additionalContext"].clone()
}

#[test]
fn the_gate_names_each_next_feature_and_releases_proved_work() {
    let scene = begin(Scene::shell(AUTOLAND, &[item("b", &["a"]), item("a", &[])]));
    assert_holds(&assert_blocked(&scene, "2 open features, and the next is a"), "Add a");
    build_by_hand(&scene, "a");
    assert_blocked(&scene, "the next is a");
    scene.features(&[item("b", &["a"]), done("a")]);
    assert!(!assert_blocked(&scene, "the next is b").contains("without proof"));
    build_by_hand(&scene, "b");
    scene.features(&[done("b"), done("a")]);
    scene.git(&["add", "src/a"]);
    let before = scene.git(&["status", "--porcelain", "--branch"]);

    assert_released(&scene);

    assert_eq!(scene.git(&["status", "--porcelain", "--branch"]), before);
    scene.run(&["status"]).exits(2).says("no runs here yet");
    scene.run(&["clean"]).exits(0);
    assert_released(&scene);
}

#[test]
fn a_mark_is_not_believed_nor_is_a_test_that_cannot_fail() {
    let scene = begin(scene(&["a"]));
    scene.features(&[done("a")]);
    scene.commit("Finish a");
    // As after a compaction, which must not make the mark the user's.
    let scene = begin(scene);
    assert_blocked(&scene, "without proof: a");
    scene.write("tests/idle.sh", "true\n");
    assert_blocked(&scene, "without proof: a");
    build_by_hand(&scene, "a");
    assert_released(&scene);
}

#[test]
fn without_the_hook_at_the_start_the_last_commit_is_the_witness() {
    let scene = scene(&["a", "b"]);
    scene.features(&[done("a")]);
    assert_holds(&assert_blocked(&scene, "without proof: a"), "held back: b");
}

#[test]
fn taking_work_tests_or_checks_away_does_not_release_it() {
    let scene = begin(scene(&["a", "b"]));
    build_by_hand(&scene, "a");
    scene.features(&[done("a")]);
    assert_blocked(&scene, "Restore and build: b (Add b)");
    fs::remove_file(scene.project().join("features.json")).unwrap();
    assert_blocked(&scene, "cannot read features.json");
    build_by_hand(&scene, "b");
    scene.features(&[done("a"), done("b")]);
    scene.write("tests/a.sh", "echo 'a is wrong'; exit 1\n");
    assert_blocked(&scene, "a is wrong");
    scene.write("autoland.toml", "[checks.test]\nrun = \"true\"\n");
    assert_holds(&assert_blocked(&scene, "1 test failed: a"), "The settings have changed");
    fs::remove_file(scene.project().join("tests/a.sh")).unwrap();
    assert_blocked(&scene, "1 test that passed before did not run: a");
}

#[test]
fn a_broken_file_blocks_with_its_cause() {
    let scene = begin(scene(&["a"]));
    scene.write("features.json", "{\n\"features\": [\n");
    assert_blocked(&scene, "features.json has errors");
    scene.features(&[json!({ "id": "a", "description": "Add a", "passes": "false" })]);
    assert_eq!(stop(&scene)["decision"], "block");
    scene.features(&[item("a", &["lost"])]);
    assert_blocked(&scene, "lost");
    scene.write("autoland.toml", "\njbos = 2\n");
    assert_blocked(&scene, "autoland.toml:2: unknown key `jbos`");
}

#[test]
fn it_lets_go_of_a_conversation_that_makes_no_progress() {
    let scene = begin(scene(&["a"]));
    let is_last = |_| assert_blocked(&scene, "the next is a").contains("what is left undone");
    assert_eq!([1, 2, 3].map(is_last), [false, false, true]);
    let answer = stop(&scene);
    assert_eq!(answer["decision"], Value::Null);
    assert_holds(answer["systemMessage"].as_str().unwrap(), "not done: features.json has 1 open");
    assert_eq!(hook(&scene, &["stop"], json!({ "session_id": "two" }))["decision"], "block");
    scene.write("src/a", "a");
    assert_blocked(&scene, "the next is a");
}

#[test]
fn with_nowhere_to_count_it_blocks_once() {
    let scene = Scene::bare(AUTOLAND);
    assert_blocked(&scene, "no git repository");
    let answer = hook(&scene, &["stop"], json!({ "stop_hook_active": true }));
    assert_holds(answer["systemMessage"].as_str().unwrap(), "checked nothing");
}

#[test]
fn checks_that_hang_are_ended_and_block() {
    let scene = scene(&[]);
    scene.features(&[done("old")]);
    scene.write("tests/slow.sh", "sleep 600\n");
    let answer = hook(&scene, &["stop", "--within", "1s"], json!({}));
    assert_holds(answer["reason"].as_str().unwrap(), "the checks did not end within 1s");
}

#[test]
fn a_new_project_is_held_to_the_checklist_and_checks_that_it_gains() {
    let scene = Scene::bare(AUTOLAND);
    scene.git(&["init", "--quiet"]);
    let scene = begin(scene);
    assert_released(&scene);
    scene.write("TODO.md", "- [x] Add a\n");
    scene.write("autoland.toml", "[checks.test]\nrun = \"sh tests/a.sh\"\n");
    build_by_hand(&scene, "a");
    assert_released(&scene);
    scene.write("TODO.md", "- [x] Add a\n- [x] Add b\n");
    assert_blocked(&scene, "marked done in TODO.md without proof");
}

#[test]
fn qa_is_due_until_a_whole_report_is_as_new_as_the_code() {
    let scene = scene(&["a"]);
    scene.configure("", "[app]\nkind = \"terminal\"\nstart = \"cat src/a\"");
    let scene = begin(scene);
    build_by_hand(&scene, "a");
    scene.features(&[done("a")]);
    assert_blocked(&scene, "QA is due: qa-report.json does not exist");
    scene.write("qa-report.json", r#"{"status": "passed"}"#);
    assert_blocked(&scene, "has no flows");
    let step = json!({ "verified": true, "screenshot": "screenshots/qa-a.png" });
    let flow = json!({ "id": "a", "verified": true, "features_covered": ["a"], "steps": [step] });
    scene.write("qa-report.json", &json!({ "status": "passed", "flows": [flow] }).to_string());
    scene.write("screenshots/qa-a.png", "words");
    assert_blocked(&scene, "which is no picture");
    fs::write(scene.project().join("screenshots/qa-a.png"), b"\x89PNG\r\n").unwrap();
    scene.write("README.md", "It has a.\n");
    assert_released(&scene);
    scene.write("src/a", "changed");
    assert_blocked(&scene, "is older than the change to src/a");
}

#[test]
fn the_gate_stands_aside_for_a_run_and_believes_what_that_proved() {
    let scene = begin(scene(&["a"]));
    scene.agent(r#""red a 1") signal began; await go; honest ;;"#);
    let run = scene.start(&["build", "--from", "features.json"]);
    scene.wait_for("began");
    assert_holds(stop(&scene)["systemMessage"].as_str().unwrap(), "is at work");
    scene.signal("go");
    run.wait().exits(0);
    assert_released(&scene);
}

#[test]
fn the_gate_lets_a_runs_question_reach_the_user() {
    let scene = begin(scene(&["a"]));
    let workflow = "[[stage]]\nname = \"colour\"\ndo = \"ask\"\nquestion = \"Which colour?\"\n";
    scene.write(".autoland/workflows/paint.toml", workflow);
    scene.run(&["paint"]).exits(3);
    assert_holds(stop(&scene)["systemMessage"].as_str().unwrap(), "has a question for you");
    hook(&scene, &["start"], json!({ "session_id": "later" }));
    assert_eq!(hook(&scene, &["stop"], json!({ "session_id": "later" }))["decision"], "block");
}

#[test]
fn no_hook_acts_inside_a_step() {
    let mut scene = scene(&["a"]);
    scene.write("autoland.toml", "broken");
    scene.set_var("AUTOLAND_RUN", "build-1");
    for name in ["start", "edit", "stop"] {
        assert_eq!(hook(&scene, &[name], json!({})), Value::Null);
    }
    assert!(!scene.has(".git/autoland"));
}

fn cargo_scene() -> Scene {
    let scene = Scene::bare(AUTOLAND);
    scene.add_rust();
    scene.write("Cargo.toml", "[package]\nname = \"parts\"\nedition = \"2021\"\n");
    scene.write("src/lib.rs", "");
    scene.features(&[item("a", &[])]);
    scene.commit("Start");
    scene
}

#[test]
fn a_test_in_the_same_file_as_its_code_is_proof_too() {
    let scene = begin(cargo_scene());
    scene.features(&[done("a")]);
    let with_test =
        |test: &str| format!("pub fn a() -> u8 {{ 1 }}\n#[test]\nfn is_one() {{ {test} }}\n");
    scene.write("src/lib.rs", &with_test(""));
    assert_blocked(&scene, "without proof: a");
    scene.write("src/lib.rs", &with_test("assert_eq!(a(), 1);"));
    assert_released(&scene);
}

#[test]
fn a_checkout_in_any_state_is_checked_as_it_is_and_left_alone() {
    let scene = scene(&["a"]);
    scene.git(&["switch", "--quiet", "--create", "side"]);
    scene.write("src/a", "theirs");
    scene.commit("Theirs");
    scene.git(&["switch", "--quiet", "main"]);
    let scene = begin(scene);
    build_by_hand(&scene, "a");
    scene.features(&[done("a")]);
    scene.commit("Ours");
    let merge = ["-c", "user.name=T", "-c", "user.email=t@example.com", "merge", "side"];
    assert_eq!(scene.command("git").args(merge).output().unwrap().status.code(), Some(1));
    scene.git(&["init", "--quiet", "nested"]);
    scene.write("nested/file", "");
    fs::remove_file(scene.project().join("src/old")).unwrap();
    scene.write("src/old/inner", "a folder where a file was");
    scene.write("tests/inner.sh", "[ -f src/old/inner ]\n");
    let before = scene.git(&["status", "--porcelain"]);

    assert_blocked(&scene, "1 test failed: old");

    assert!(scene.has("nested/.git") && before.contains("AA src/a"));
    assert_eq!(scene.git(&["status", "--porcelain"]), before);
}

#[test]
fn an_edit_that_breaks_the_build_is_told_to_the_model() {
    let scene = cargo_scene();
    let told = edit(&scene, "src/lib.rs", "fn unused() {}\npub fn a() -> u8 { \"a\" }\n");
    assert_holds(told.as_str().unwrap(), "src/lib.rs:2:20: error[E0308]");
    assert_eq!(edit(&scene, "README.md", "Words.\n"), Value::Null);
    assert_eq!(edit(&scene, "../outside.rs", ""), Value::Null);
    assert_eq!(edit(&scene, "src/lib.rs", "fn unused() {}\n"), Value::Null);
    assert!(!scene.has("target") && !scene.has("Cargo.lock"));
}

#[test]
fn init_keeps_the_users_settings_and_can_be_repeated_and_undone() {
    let scene = scene(&["a"]);
    let theirs = json!({ "hooks": [{ "type": "command", "command": "say done" }] });
    let settings = format!("{:#}\n", json!({ "z": 1, "hooks": { "Stop": [theirs] }, "a": 2 }));
    scene.write(CLAUDES, &settings);

    scene.run(&["init", "--hooks"]).exits(0).says("Put the hooks in .codex/hooks.json");

    let installed = json_in(&scene, CLAUDES);
    assert_eq!(Vec::from_iter(installed.as_object().unwrap().keys()), ["z", "hooks", "a"]);
    assert_eq!(installed["hooks"]["Stop"][0], theirs);
    let ours = &installed["hooks"]["Stop"][1];
    assert_eq!(*ours, json_in(&scene, CODEXS)["hooks"]["Stop"][0]);
    let called =
        scene.command("sh").args(["-c", ours["hooks"][0]["command"].as_str().unwrap()]).output();
    assert_holds(&String::from_utf8_lossy(&called.unwrap().stdout), "the next is a");

    scene.run(&["init", "--hooks", "claude"]).exits(0).says("already");
    assert_eq!(json_in(&scene, CLAUDES), installed);
    scene.run(&["init", "--remove-hooks"]).exits(0);
    assert_eq!([scene.read(CLAUDES), scene.read(CODEXS)], [&settings, "{}\n"]);
}

#[test]
fn init_changes_nothing_if_a_settings_file_is_broken_or_the_work_file_is_in_doubt() {
    let scene = scene(&["a"]);
    scene.write(CODEXS, "{ \"hooks\": ");
    scene
        .run(&["init", "--hooks"])
        .exits(2)
        .says("cannot change .codex/hooks.json: it is not JSON");
    assert_eq!((scene.read(CODEXS), scene.has(CLAUDES)), ("{ \"hooks\": ".into(), false));

    scene.write("TODO.md", "- [ ] Add b\n");
    scene.run(&["init", "--hooks", "claude"]).exits(2).says("say which");
    scene.run(&["init", "--hooks", "claude", "--from", "TODO.md"]).exits(0);
    assert_holds(&scene.read(CLAUDES), "hook stop --from TODO.md");
    let answer = hook(&scene, &["stop", "--from", "TODO.md"], json!({}));
    assert_holds(answer["reason"].as_str().unwrap(), "TODO.md has 1 open feature");
}

#[test]
fn every_command_that_the_plugin_names_exists_with_its_flags() {
    let scene = Scene::bare(AUTOLAND);
    let skills = concat!(env!("CARGO_MANIFEST_DIR"), "/../../plugin/skills");
    let skills: Vec<_> = fs::read_dir(skills).unwrap().map(|it| it.unwrap().path()).collect();
    assert_eq!(skills.len(), 8);
    for skill in skills {
        let text = fs::read_to_string(skill.join("SKILL.md")).unwrap();
        assert_holds(&text.to_lowercase(), "never answer");
        let code = text.split('`').skip(1).step_by(2).flat_map(str::lines);
        for call in code.filter_map(|code| code.strip_prefix("autoland ")) {
            let name = call.split(' ').next().unwrap();
            // An unknown name would get the help of a user's own workflow, but not this way.
            let help = scene.run(&["help", name]).exits(0).stdout.clone();
            call.split(' ')
                .filter(|it| it.starts_with("--"))
                .for_each(|it| assert_holds(&help, it));
        }
    }
}
