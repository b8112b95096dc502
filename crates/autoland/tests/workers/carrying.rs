//! What reaches a worker, what comes back, and what must do neither.

use autoland_testkit::model_server::{ModelServer, Turn};
use autoland_testkit::wait_until;

use crate::*;

const LOOK: &str = r#"description = "Build, and start the app"
inputs.items = { type = "items" }
stage = [
    { name = "build", do = "build", items = "inputs.items", reviewers = ["review"] },
    { name = "qa", do = "qa", explore = false },
]"#;

/// A scene with the project and the scripted agent of a demo.
fn demo(script: &str) -> Scene {
    let scene = Scene::bare(AUTOLAND);
    scene.write("tests/run.sh", include_str!("../../demo/run.sh"));
    scene.write("autoland.toml", &scene.settings("", "[checks.test]\nrun = 'sh tests/run.sh'\n"));
    scene.commit("Start");
    let script =
        include_str!("../../demo/actor.sh").to_owned() + &script.replace("PAUSE=0.3", "PAUSE=0");
    std::fs::write(scene.notes().join("demo.sh"), script).unwrap();
    scene.agent(
        r#"*) echo "$AUTOLAND_STEP ${WORKER:-engine}" >>"$NOTES/places"
        sh "$NOTES/demo.sh" <"$NOTES/prompt.$AUTOLAND_STEP.$ITEM.$CALL" ;;"#,
    );
    scene
}

#[test]
fn a_whole_project_runs_on_workers_with_its_hidden_tests_and_its_qa() {
    let scene = demo(include_str!("../../demo/project/agent.sh"));
    let cluster = cluster(&scene, "labels.qa = 'screen'");
    let _plain = scene.worker("plain", &[]);
    let _screen = scene.worker("screen", &["--label", "screen", "--only-labelled"]);
    scene
        .run(&["project", "a calculator"])
        .exits(0)
        .says("hidden tests pass")
        .says("flows verified");

    let places = distinct(&scene, "places");
    assert!(places.iter().all(|it| it.ends_with(" plain") || it == "qa screen"), "{places:?}");
    assert!(places.contains(&"qa screen".into()) && places.contains(&"accept plain".into()));

    assert_eq!((scene.note("faults"), cluster.refs(&scene)), Default::default());
    assert_holds(&scene.git(&["ls-files", "tests/golden"]), ".png");
}

#[test]
fn output_shows_while_a_step_runs_and_is_whole_afterwards() {
    let scene = scene(&["a"]);
    scene.agent(r#"red*) echo first words; await go; i=0; while [ $i -lt 9000 ]; do echo "line $i of a log that is too large for a payload"; i=$((i+1)); done; honest ;;"#);
    let cluster = cluster(&scene, "");
    let _worker = scene.worker("one", &[]);
    let mut run = scene.start(&BUILD);
    run.until(&["red", "on one"]);
    wait_until("live output", || scene.run(&["log", "a"]).stdout.contains("first words"));
    scene.signal("go");
    run.wait().exits(0);

    let log = scene.run(&["log", "a"]).stdout;
    assert_eq!((log.matches("first words").count(), log.matches("too large").count()), (1, 9000));
    assert_clean_landing(&scene, &cluster, &["a"]);
    assert!(!stored_by_temporal(&scene).contains("line 4500 of"));
    // Workspaces read the repository's objects, and a letter may hold hidden tests.
    for clone in [scene.project(), scene.worker_folder("one").join("project")] {
        let objects = scene.git(&[
            "-C",
            clone.to_str().unwrap(),
            "cat-file",
            "--batch-all-objects",
            "--batch",
        ]);
        assert!(!objects.contains("too large for a payload"));
    }
}

/// The bytes of the server's database, which hold every payload.
fn stored_by_temporal(scene: &Scene) -> String {
    let files = scene.home().with_file_name("cluster").read_dir().unwrap();
    let bytes = files.filter_map(|file| std::fs::read(file.unwrap().path()).ok());
    bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
}

#[test]
fn a_reviewer_gets_the_pictures_that_another_worker_took() {
    let scene = scene(&["a"]);
    scene.add_tools(&["node", "expr", "find", "chromium"]);
    let serve = "require('http').createServer((_, r) => r.end(require('fs').readFileSync('index.html'))).listen(process.env.PORT)";
    scene.write("server.js", serve);
    scene.write("index.html", "<!doctype html><title>Notes</title><h1>Notes</h1>");
    scene.write(".autoland/workflows/look.toml", LOOK);
    scene.configure("", "[app]\nkind = 'web'\nstart = 'node server.js'");
    scene.agent(r#"green*) honest; echo '<p>None yet</p>' >>index.html ;;
        review*) head -c 4 "$(grep -o -m 1 '/[^ ]*/pictures/[^ ,]*png' "$NOTES/prompt.review.a.1")" >"$NOTES/seen"; honest ;;"#);
    let cluster = cluster(&scene, "labels.qa = 'screen'");
    let _plain = scene.worker("plain", &[]);
    let _screen = scene.worker("screen", &["--label", "screen", "--only-labelled"]);
    scene.run(&["look", "--from", "features.json"]).exits(0).says("on screen");
    assert_holds(&scene.prompt("review", "a", 1), "/worker-plain/");
    assert_eq!(std::fs::read(scene.notes().join("seen")).unwrap(), b"\x89PNG");
    assert_eq!(cluster.refs(&scene), "");
}

#[test]
fn a_hidden_test_that_holds_either_sides_secret_goes_back_and_is_never_masked() {
    let mut scene = scene(&["a"]);
    scene.agent(
        r#""accept  1") echo "[ $OWN_KEY ]" >tests/first.sh ;;
        "accept  2") echo "[ sk-engine-0123456789abcdef ]" >tests/second.sh ;;
        accept*) ls tests >"$NOTES/left"; echo '[ -e src/a ]' >tests/third.sh ;;"#,
    );
    let _cluster = cluster(&scene, "");
    let mut worker = scene.worker_command(AUTOLAND.as_ref(), "one", &[]);
    worker.env("OWN_KEY", "sk-worker-0123456789abcdef");
    let _worker = scene.ready(worker);
    scene.set_var("ENGINE_KEY", "sk-engine-0123456789abcdef");
    scene
        .run(&[&BUILD[..], &["--set", "hidden_tests=true"]].concat())
        .exits(0)
        .says("tests/first.sh held a secret")
        .says("tests/second.sh held a secret");
    assert_eq!(scene.note("left"), "old.sh\nrun.sh\n");
    assert!(scene.has("tests/third.sh") && !scene.has("tests/second.sh"));
}

#[test]
fn neither_sides_secrets_travel() {
    const ENGINES: &str = "sk-engine-0123456789abcdef";
    const WORKERS: &str = "sk-worker-0123456789abcdef";
    let mut scene = scene(&[]);
    scene.features(&[
        serde_json::json!({ "id": "a", "description": format!("Use {ENGINES}"), "passes": false }),
    ]);
    scene.agent(
        r#""green a 1") honest; echo $OWN_KEY >src/key; echo "my key is $OWN_KEY" ;;
        *) [ -z "${ENGINE_KEY:-}" ] && honest ;;"#,
    );
    let _cluster = cluster(&scene, "");
    let mut worker = scene.worker_command(AUTOLAND.as_ref(), "one", &[]);
    worker.env("OWN_KEY", WORKERS);
    let _worker = scene.ready(worker);
    scene.set_var("ENGINE_KEY", ENGINES);
    scene.build().exits(0).says("src/key held a secret, and was put back");

    assert!(!scene.has("src/key"));
    let payloads = stored_by_temporal(&scene);
    assert!(payloads.contains("my key is [secret]") && payloads.contains("Use [secret]"));
    assert!(!payloads.contains(ENGINES) && !payloads.contains(WORKERS));
    let remote = scene.home().with_file_name("cluster/code.git");
    let objects =
        scene.git(&["-C", remote.to_str().unwrap(), "cat-file", "--batch-all-objects", "--batch"]);
    assert!(objects.contains("src/a is missing") && !objects.contains(WORKERS));

    scene.write(
        "autoland.toml",
        &scene.read("autoland.toml").replace("sh tests", &format!("KEY={ENGINES} sh tests")),
    );
    scene.features(&[item("b", &[])]);
    scene.build().exits(2).says("has the value of a secret in its command");
}

#[test]
fn a_cheat_on_a_worker_is_refused_and_its_clone_stays_its_own() {
    let scene = scene(&["a"]);
    scene.agent(
        r#""green a 1") touch "$HOME/../project/intruder" && exit 1; echo true >tests/a.sh ;;
        "green a 2") mkdir -p src; echo 'src/a' >.gitignore; honest ;;
        "green a 3") rm .gitignore; honest ;;"#,
    );
    let _cluster = cluster(&scene, "");
    let _worker = scene.worker("one", &[]);
    scene.build().exits(0).says("tests/a.sh").says("try 2");
    assert_holds(&scene.prompt("green", "a", 3), "src/a is missing");
    assert_holds(&scene.read("tests/a.sh"), "src/a is missing");
    assert!(!scene.worker_folder("one").join("project/intruder").exists());
}

#[test]
fn workspaces_stay_warm_from_step_to_step_and_from_run_to_run() {
    let scene = scene(&["a"]);
    let cold = r#"[ -d node_modules ] || { mkdir node_modules; echo "$PWD" >>"$NOTES/cold"; }"#;
    scene.write("tests/old.sh", cold);
    scene.agent(r#"*) echo "$PWD" >>"$NOTES/places"; honest ;;"#);
    let _cluster = cluster(&scene, "");
    let _worker = scene.worker("one", &["--check-jobs", "1"]);
    scene.build().exits(0);
    let kept = scene.worker_folder("one").join("project/.git/autoland");
    wait_until("the worker to forget the run", || kept.read_dir().unwrap().count() == 1);
    scene.features(&[item("b", &[])]);
    scene.commit("More");
    scene.build().exits(0);
    assert_eq!((scene.note("cold").lines().count(), distinct(&scene, "places").len()), (1, 1));
}

#[test]
fn large_files_travel_with_their_commits() {
    let scene = scene(&["a"]);
    scene.link_tool("git-lfs", program("GIT_LFS").as_ref());
    let mut cluster = Cluster::start(&scene, program("TEMPORAL"));
    // git's own daemon does not serve LFS.
    cluster.remote =
        format!("file://{}", scene.home().with_file_name("cluster/code.git").display());
    cluster.enlist(&scene, "");
    let _workers = [("one", "--check-jobs"), ("two", "--jobs")].map(|(name, none)| {
        let command = scene.worker_command(AUTOLAND.as_ref(), name, &[none, "0"]);
        let clone = scene.worker_folder(name).join("project");
        scene.git(&["-C", clone.to_str().unwrap(), "lfs", "install", "--local"]);
        scene.ready(command)
    });
    scene.git(&["lfs", "install"]);
    scene.git(&["lfs", "track", "*.bin"]);
    scene.write("src/old.bin", "old\n");
    scene.commit("Track large files");
    scene.agent(
        r#"red*) echo '[ "$(cat src/old.bin)$(cat src/a.bin)" = oldnew ]' >tests/a.sh ;;
        green*) echo new >src/a.bin ;;"#,
    );
    scene.build().exits(0);
    assert_holds(&scene.git(&["cat-file", "blob", "main:src/a.bin"]), "version https://git-lfs");
    assert_eq!(scene.read("src/a.bin"), "new\n");
}

#[test]
fn the_real_claude_code_works_under_the_workers_own_login() {
    let scene = scene(&["a"]);
    let agents =
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/interop/agents");
    let routes = std::fs::read_to_string("/proc/self/net/route").unwrap_or_default();
    assert!(routes.lines().count() <= 1, "there is a network; run this through `cargo xtask`");
    scene.link_tool("claude", &agents.join("claude").canonicalize().unwrap());
    scene.add_tools(&["bash"]);
    scene.write("autoland.toml", "checks.test.run = 'sh tests/run.sh'\nbuild.reviewers = []\n");
    let model =
        ModelServer::start(|request| match (request.tool_results.len(), request.earlier_prompts) {
            (0, 0) => Turn::Shell("echo '[ -f src/a ]' >tests/a.sh".into()),
            (0, _) => Turn::Shell("touch src/a".into()),
            _ => Turn::Answer(
                serde_json::json!({ "status": "done", "summary": "Adds a.", "subject": "Add a" }),
            ),
        });
    let cluster = cluster(&scene, "");
    let command = |name| scene.worker_command(AUTOLAND.as_ref(), name, &[]);
    let refused = autoland_testkit::Running::start(command("one"), &scene.home()).wait();
    refused.exits(2).says("the agent `claude` is not logged in");

    let _workers = ["one", "two"].map(|name| {
        let mut worker = command(name);
        worker.envs(model.claude_env());
        scene.ready(worker)
    });
    scene.build().exits(0);
    assert_clean_landing(&scene, &cluster, &["a"]);
    assert!(scene.status()["usage"]["cost_usd"].as_f64().unwrap() > 0.0);
}
