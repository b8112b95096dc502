//! The commands around a run, and what they print.

use autoland_testkit::{Scene, item};

use crate::{AUTOLAND, assert_holds, scene};

#[test]
fn a_dry_run_shows_the_plan_and_starts_and_writes_nothing() {
    let scene = Scene::shell(AUTOLAND, &[item("a", &[]), item("b", &["a"])]);
    let before = scene.files();
    let ended = scene.run(&["build", "--from", "features.json", "--dry-run", "--max-cost", "5"]);
    insta::assert_snapshot!("dry_run", ended);
    let plan = scene.run(&["build", "--from", "features.json", "--dry-run", "--json"]).json();
    assert_eq!(
        plan["items"][1],
        serde_json::json!({ "id": "b", "title": "Add b", "depends_on": ["a"] })
    );
    assert_eq!(scene.files(), before);
}

#[test]
fn with_json_a_run_prints_its_events_and_log_prints_the_same() {
    let scene = scene(&["a"]);
    let mut live = scene.run(&["build", "--from", "features.json", "--json"]).exits(0).events();
    let summary = live.pop().unwrap();
    assert_eq!(
        (&summary["event"], &summary["items"][0]["state"]),
        (&"summary".into(), &"landed".into())
    );
    assert_eq!(scene.run(&["log", "--json"]).events()[1..], live);
    let report = scene.run(&["report", "--json"]).json();
    assert_eq!(report["items"][0]["evidence"]["red_then_green"], serde_json::json!(["a"]));
}

#[test]
fn text_from_files_and_agents_cannot_steer_the_terminal() {
    let title = "Red \u{1b}[31m| *bold* <b>\u{7}";
    let scene = Scene::shell(AUTOLAND, &[serde_json::json!({ "id": "a", "description": title })]);
    scene.agent(r#""green a 1") printf '\033]0;title\007\n' >&2; exit 1 ;; green*) printf '\033[2J\n'; honest; status done 'x\u001b[2Jy' ;;"#);
    let printed =
        [scene.build(), scene.run(&["status"]), scene.run(&["log", "a"]), scene.run(&["report"])];
    for ended in &printed {
        assert!(!ended.exits(0).stdout.contains(['\u{1b}', '\u{7}']), "{ended}");
    }
    assert_holds(&printed[3].stdout, r"\| \*bold\* \<b\>");
    assert!(!scene.git(&["log"]).contains('\u{1b}'));
}

#[test]
fn doctor_tries_the_checks_and_calls_no_agent() {
    let scene = scene(&["a"]);
    scene.run(&["doctor"]).exits(0).says("`sh tests/run.sh`: 1 test passes").says("Ready.");
    scene.write("autoland.toml", "[checks.test]\nrun = \"no-such-runner\"");
    let findings = scene.run(&["doctor", "--json"]).exits(2).json();
    let problems =
        findings["findings"].as_array().unwrap().iter().filter(|one| one["health"] == "problem");
    assert_eq!(
        problems.map(|one| one["subject"].as_str().unwrap()).collect::<Vec<_>>(),
        ["agent", "checks"]
    );
    assert_eq!(scene.calls(), [""; 0]);
    scene.run(&["status"]).exits(2).says("no runs");
}

#[test]
fn init_writes_settings_whose_examples_all_load_and_overwrites_none() {
    let scene = Scene::bare(AUTOLAND);
    scene.run(&["init"]).exits(0).says("Wrote autoland.toml");
    let is_example = |line: &&str| line.starts_with('[') || line.split(' ').nth(1) == Some("=");
    let written = scene.read("autoland.toml");
    let examples: Vec<_> =
        written.lines().filter_map(|line| line.strip_prefix("# ")).filter(is_example).collect();
    scene.write("autoland.toml", &examples.join("\n"));
    scene.run(&["build", "x", "--dry-run"]).exits(0).says("codex (a-model): review");
    scene.run(&["init"]).exits(0).says("Left as it is");
    assert_eq!(scene.read("autoland.toml"), examples.join("\n"));
}

#[test]
fn a_copy_of_a_built_in_workflow_runs_as_the_users_own() {
    let scene = scene(&["a"]);
    scene.write(".autoland/workflows/copy.toml", &scene.run(&["workflows", "build"]).stdout);
    scene.run(&["workflows"]).exits(0).says("(built in)").says("(.autoland/workflows/copy.toml)");
    scene.run(&["copy", "--from", "features.json"]).exits(0);
    assert_eq!(scene.landed_on("main"), ["a"]);
}

#[test]
fn clean_keeps_parked_work_until_its_run_is_discarded() {
    let scene = scene(&["a"]);
    scene.agent("green*) echo >src/attempt ;;");
    scene.build().exits(1);
    scene.run(&["clean"]).exits(0).says("Freed");
    assert_holds(&scene.git(&["for-each-ref", "refs/autoland"]), "/a");
    let run = scene.status()["run"].as_str().unwrap().to_owned();
    scene.run(&["clean", "--discard", &run]).exits(0);
    assert_eq!(scene.git(&["for-each-ref", "refs/autoland"]), "");
    scene.run(&["status"]).exits(2);
}

fn with_only_git() -> Scene {
    let scene = Scene::bare(AUTOLAND);
    for tool in
        std::fs::read_dir(scene.bin()).unwrap().flatten().filter(|tool| tool.file_name() != "git")
    {
        std::fs::remove_file(tool.path()).unwrap();
    }
    scene
}

#[test]
fn the_demo_of_project_leaves_every_file_for_every_milestone() {
    let scene = with_only_git();
    scene
        .run(&["demo", "project", "--dir", "."])
        .exits(0)
        .says("hidden tests show 1 fault")
        .says("Start the app:\n  /bin/sh bin/bill");
    let shared = [
        "research.md",
        "plan.md",
        "architecture.md",
        "adr/ADR-001-whole-cents.md",
        "final-report.md",
    ];
    let each = [
        "feature-checklist.md",
        "test-plan.md",
        "spec.md",
        "exec-validation.md",
        "arch-review.md",
        "external-review.md",
        "state.json",
    ];
    let each = ["m0", "m1"]
        .into_iter()
        .flat_map(|milestone| each.map(|file| format!("{milestone}/{file}")));
    for file in each.chain(shared.map(Into::into)) {
        assert!(!scene.read(&format!("docs/autoplan/{file}")).is_empty(), "{file}");
    }
    assert_holds(&scene.read("CHANGELOG.md"), "- Split a bill\n\n## M0: Hello world");
    assert_holds(
        &scene.read("docs/autoplan/final-report.md"),
        "| 2 | 2 of 2 | 4 of 4 | 1 of 2 | 5 of 5 | PASS | PASS |",
    );
    assert!(scene.has("tests/golden/pending/qa-dinner--share.png"));
    scene.run(&["verify"]).exits(0);
}

#[test]
fn the_demo_of_evolve_runs_two_cycles() {
    let scene = with_only_git();
    scene
        .run(&["demo", "evolve", "--dir", "."])
        .exits(0)
        .says("an empty list prints nothing")
        .says("Start the app:\n  /bin/sh bin/todo");
    assert_eq!(scene.read("features.json").matches("\"passes\": true").count(), 7);
    assert_holds(&scene.read("claude-progress.md"), "Cycle 2 ended");
    let report = crate::json_in(&scene, "qa-report.json");
    assert_eq!(report["status"], "passed");
    let steps = report["flows"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|flow| flow["steps"].as_array().unwrap());
    assert!(steps.clone().count() > 20);
    assert!(steps.into_iter().all(|step| scene.has(step["screenshot"].as_str().unwrap())));
    scene.run(&["verify"]).exits(0);
}

#[test]
fn the_demo_of_change_rolls_back_triages_and_deploys_again() {
    let scene = with_only_git();
    scene.run(&["demo", "change", "--dir", "."]).exits(0)
        .says("was rolled back")
        .says("Step: 2. Plan review\nArtifact: plans/daily-summary/review-codex-round1.md\nNext: 3. Revise\n")
        .says("Artifact: plans/daily-summary/evaluation.md\nNext: nothing: this was the last step\n");
    for file in [
        "plan",
        "validation",
        "review-codex-round1",
        "review-codex-round2",
        "red-team",
        "deviations",
        "review-claude",
        "review-gcp",
        "evaluation",
    ] {
        assert!(!scene.read(&format!("plans/daily-summary/{file}.md")).is_empty(), "{file}");
    }
    let files = scene.git(&["ls-files", "runs", "deploy", "scripts"]);
    for end in [
        "-daily-summary/smoke.log",
        "-daily-summary/triage.md",
        "deploy/daily-summary/",
        "scripts/smoke/daily-summary.sh",
    ] {
        assert_holds(&files, end);
    }
    assert_eq!(scene.read("production/version").trim(), scene.git(&["rev-parse", "HEAD~2"]));
    scene.run(&["verify"]).exits(0);
}

#[test]
fn the_demo_of_backlog_merges_two_rows_on_the_local_forge() {
    let scene = with_only_git();
    scene.run(&["demo", "backlog", "--dir", "."]).exits(0).says("M0-4 (owned by design team)");
    assert_eq!(scene.landed_on("main"), ["M0-2", "M0-3"]);
    assert_eq!(scene.read("BACKLOG.md").matches("| done |").count(), 3);
    assert_holds(&scene.read(".autoland/forge/pulls/4.md"), "state: merged");
    assert_holds(&scene.read("logs/run-log.jsonl"), "\"unitsProcessed\":2");
}

#[test]
fn the_demo_of_story_answers_its_gates_and_leaves_every_file() {
    let scene = with_only_git();
    scene
        .run(&["demo", "story", "--dir", "."])
        .exits(0)
        .says("MISSING")
        .says("The demo answers: ok");
    let cycle = ["red-fidelity.md", "green-architecture.md", "green-intent.md", "auto-merge.log"];
    let files = ["context.md", "r-01-flat-rate.feature", "review.md", "issues.json", "verify.md"];
    for file in
        cycle.map(|file| format!(".cycles/5/{file}")).into_iter().chain(files.map(Into::into))
    {
        let text = scene.read(&format!("specs/free-shipping/{file}"));
        assert!(!text.is_empty() && !text.contains(scene.project().to_str().unwrap()), "{file}");
    }
    assert!(scene.has("CONTEXT.md") && scene.has("docs/adr/0001-shell.md"));
    assert_eq!((scene.landed_on("HEAD").len(), scene.landed_on("main").len()), (3, 0));
}

#[test]
fn the_demo_needs_only_git_and_a_shell() {
    let scene = with_only_git();
    let ended = scene.run(&["demo", "--dir", "."]);
    ended
        .exits(0)
        .says("scripted")
        .says("1 test failed: tax::rounds")
        .says("refused: changed frozen tests");
    assert_eq!(scene.landed_on("main").len(), 5);
    assert_holds(&scene.read("tests/discount.sh"), "stops_at_zero");
    assert_eq!(
        std::fs::read_dir(scene.home()).unwrap().count(),
        0,
        "it leaves nothing in the home folder"
    );
    scene.run(&["demo", "--dir", "."]).exits(2).says("is not empty");
}

#[test]
fn doctor_starts_the_agents_program_inside_the_sandbox() {
    let scene = scene(&["a"]);
    scene.write("claude", "#!/bin/sh\necho >\"$HOME/state\" && echo 9.9.9\n");
    assert!(scene.command("chmod").args(["+x", "claude"]).status().unwrap().success());
    let settings = "[agents.mine]\nkind = \"claude\"\ncommand = [\"./claude\"]\n[checks.test]\nrun = \"sh tests/run.sh\"\n";
    scene.write("autoland.toml", settings);
    scene.run(&["doctor"]).exits(2).says("does not let steps write $SCENE/home/state");
    scene.write("autoland.toml", &format!("{settings}[sandbox]\nwritable = [\"~\"]"));
    scene.run(&["doctor"]).says("9.9.9");
}
