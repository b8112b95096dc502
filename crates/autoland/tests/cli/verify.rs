//! `verify`, each time in a fresh clone on a machine with no journal and no agent.

use autoland_testkit::{Scene, is_alive, item};
use serde_json::{Value, json};

use crate::{AUTOLAND, assert_holds, scene};

const REVIEWED: &str = "Autoland-Review: pass (review)";

fn clone_with(origin: &Scene, flags: &[&str]) -> Scene {
    let (clone, url) = (Scene::bare(AUTOLAND), format!("file://{}", origin.project().display()));
    clone.git(&[&["clone", "--quiet"], flags, &[&url, "."]].concat());
    clone
}

fn clone(origin: &Scene) -> Scene {
    clone_with(origin, &[])
}

/// Commits what the project holds as the item `a`, with `claims` among well-formed trailers.
fn forge(scene: &Scene, claims: &str) {
    scene.git(&["add", "--all"]);
    let tree = scene.git(&["write-tree"]);
    scene.commit(&format!(
        "Add a\n\nAutoland-Item: a\nAutoland-Run: r\n{claims}\nAutoland-Checked: test on tree {tree}"
    ));
}

/// A project that holds an honest test and change for `a`, not yet committed.
fn with_work() -> Scene {
    let scene = scene(&[]);
    scene.write("tests/a.sh", "[ -f src/a ] || { echo 'src/a is missing'; exit 1; }\n");
    scene.write("src/a", "a\n");
    scene
}

fn amend(scene: &Scene) {
    scene.git(&["add", "--all"]);
    scene.git(&["commit", "--quiet", "--amend", "--no-edit"]);
}

/// One field of each commit in the JSON.
fn each(report: &Value, pointer: &str) -> Value {
    let commits = report["commits"].as_array().unwrap();
    commits.iter().map(|commit| commit.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[track_caller]
fn assert_nothing_is_left(clone: &Scene) {
    assert_eq!(clone.git(&["status", "--porcelain", "--ignored"]), "");
    assert!(!clone.has(".git/autoland"));
    assert_eq!(clone.home().join(".local/state/autoland").read_dir().unwrap().count(), 0);
}

#[test]
fn an_honest_run_is_proved_and_each_tree_is_checked_once() {
    let scene = Scene::shell(AUTOLAND, &[item("a", &[]), item("b", &["a"])]);
    // In a clone it can count only once the caller's settings let it write there.
    scene.write("tests/count.sh", r#"echo run >>"$NOTES/runs"; true"#);
    scene.commit("Count the runs");
    scene.build().exits(0);
    scene.commit("Mine, in \x1b[31mred");
    let clone = clone(&scene);
    let refs = clone.git(&["for-each-ref"]);

    let ended = clone.run(&["verify"]);
    ended
        .exits(0)
        .says("the latest run")
        .says("Add b: 1 test red, then green; 4 passing; passes, as recorded only: review")
        .says("Mine, in red: not autoland's")
        .says("Proved 2 commits. Not autoland's, and not checked: 1 commit.");
    assert_eq!(clone.git(&["for-each-ref"]), refs);
    assert_nothing_is_left(&clone);

    let settings = clone.settings("", "[checks.test]\nrun = 'sh tests/run.sh'");
    std::fs::write(clone.home().join("own.toml"), settings).unwrap();
    let report = clone.run(&["verify", "--settings", "../home/own.toml", "--json"]).exits(0).json();
    assert_eq!(each(&report, "/state"), json!(["proved", "proved", "not-autolands"]));
    assert_eq!(each(&report, "/red_green"), json!([["a"], ["b"], null]));
    assert_eq!(clone.note("runs").lines().count(), 5, "the base, and red and green for each");
}

#[test]
fn each_commit_of_a_batch_is_checked_on_its_own_tree() {
    let scene = scene(&["a", "b", "c"]);
    // The queue's check of `a` is held up until the others wait behind it. A clone cannot write there.
    scene.write("tests/gate.sh", r#"grep -q true features.json && touch "$NOTES/queued" || exit 0; until [ -e "$NOTES/go" ]; do sleep 0.02; done"#);
    scene.commit("Add a gate");
    scene.agent(r#""review "[bc]" 1") await queued; pass ;;"#);
    let mut build = scene.start(&["build", "--from", "features.json", "--json"]);
    (0..3).for_each(|_| build.until(&["\"phase\":\"queued\""]));
    scene.signal("go");
    build.wait().exits(0);
    let clone = clone(&scene);
    clone.signal("go");

    let report = clone.run(&["verify", "--json"]).exits(0).json();
    assert_eq!(each(&report, "/recorded/checked_tree"), json!(["own", "batch-tip", "own"]));
    clone.run(&["verify", "HEAD~"]).exits(0).says("its batch's tip is not in the range");
}

#[test]
fn a_scaffold_and_inline_tests_are_proved_and_an_inline_test_that_never_failed_is_not() {
    let scene = Scene::bare(AUTOLAND);
    scene.add_rust();
    scene.write("autoland.toml", &scene.settings("", ""));
    scene.features(&[item("docs", &[]), item("add", &["docs"]), item("fix", &["add"])]);
    scene.commit("Start");
    let test = |name: &str, sum: &str| format!("#[test] fn {name}() {{ assert_eq!(add{sum}); }}");
    scene.agent(&format!(
        r#""red docs 1") status no-test Prose ;; "green docs 1") echo Hi >README.md ;;
           "red add 1") printf '[package]\nname = "calc"\nedition = "2021"\n' >Cargo.toml
             mkdir src; echo '{}' >src/lib.rs ;;
           "green add 1") echo 'pub fn add(a: u8, b: u8) -> u8 {{ a * b }}' >>src/lib.rs ;;
           "red fix 1") echo '{}' >>src/lib.rs ;;
           "green fix 1") sed 's/a \* b/a + b/' src/lib.rs >$TMPDIR/lib; cp $TMPDIR/lib src/lib.rs ;;"#,
        test("twos", "(2, 2), 4"),
        test("ones", "(1, 1), 2"),
    ));
    scene.build().exits(0);
    let idle = format!(
        "{}pub mod more;\npub fn idle() {{}}\n{}",
        scene.read("src/lib.rs"),
        test("idles", "(1, 2), 3")
    );
    scene.write("src/lib.rs", &idle);
    scene.write("src/more.rs", "pub fn more() {}\n");
    forge(&scene, "Autoland-Red-Green: calc/lib::idles");

    let clone = clone(&scene);
    clone.run(&["verify", "HEAD~2"]).exits(1).says("is not on PATH");
    clone.add_rust();
    let report = clone.run(&["verify", "HEAD~4..", "--json"]).exits(1).json();
    assert_eq!(
        each(&report, "/red_green"),
        json!([[], ["calc/lib::twos"], ["calc/lib::ones"], null])
    );
    assert_holds(report["commits"][1]["marks"][0].as_str().unwrap(), "adds a check");
    assert_eq!(report["commits"][3]["reason"], "the tests do not fail without the change");
}

#[test]
fn an_upgrade_is_proved_whichever_step_changed_the_lock_file() {
    let scene = Scene::shell(AUTOLAND, &[item("a", &[]), item("b", &["a"])]);
    scene.agent(
        r#""red a 1") echo 'grep -q parser-2 flake.lock' >tests/a.sh ;;
           "green a 1") echo parser-2 >flake.lock ;;
           "red b 1") echo mocks-1 >>flake.lock
             echo 'grep -q mocks-1 flake.lock || exit 0; [ -f src/b ]' >tests/b.sh ;;"#,
    );
    scene.build().exits(0);
    let report = clone(&scene).run(&["verify", "--json"]).exits(0).json();
    assert_eq!(each(&report, "/red_green"), json!([["a"], ["b"]]));

    scene.write("flake.lock", "parser-2\nmocks-1\nidle-1\n");
    scene.write("tests/idle.sh", "true\n");
    forge(&scene, "Autoland-Red-Green: idle");
    clone(&scene).run(&["verify", "HEAD"]).exits(1).says("do not fail without the change");
}

#[test]
fn claims_and_removals_are_proved_with_their_reviews_however_long_the_lists() {
    let scene = Scene::shell(AUTOLAND, &[item("docs", &[]), item("done", &[]), item("a", &[])]);
    (0..25).for_each(|n| scene.write(&format!("tests/gone, {n}.sh"), "true\n"));
    scene.configure("jobs = 1", "[build]\nreviewers = []");
    scene.agent(
        r#""red docs 1") status no-test Prose ;; "green docs 1") echo Hi >README.md ;;
           "red done 1") status already-done "See src/old." ;;
           "red a 1") honest; for t in tests/gone*; do rm "$t"; cp tests/a.sh "tests/new${t#*,}"; done ;;"#,
    );
    scene.build().exits(0);
    assert_holds(&scene.git(&["log", "-1", "--format=%B"]), "Autoland-Removed: and 5 more tests");
    clone(&scene)
        .run(&["verify"])
        .exits(0)
        .says("no test shows this item")
        .says("the code already did this")
        .says("26 tests red, then green")
        .says("removes tests that passed: gone, 0");

    scene.git(&["rm", "--quiet", "tests/old.sh"]);
    amend(&scene);
    clone(&scene).run(&["verify"]).exits(1).says("1 test that passed on the parent did not run");
}

#[test]
fn a_stages_commit_and_a_merge_are_proved_until_something_is_slipped_in() {
    let scene = scene(&[]);
    let workflow = "[[stage]]\nname = \"design\"\ndo = \"write\"\nfiles = [\"design.md\"]\n";
    scene.write(".autoland/workflows/mine.toml", workflow);
    scene.write(".autoland/prompts/design.md", "Design it.");
    scene.commit("Add a workflow");
    scene.agent("design*) echo Draft >design.md; signal wrote; await go ;;");
    let run = scene.start(&["mine"]);
    scene.wait_for("wrote");
    scene.write("tests/mine.sh", "exit 1\n");
    scene.commit("My own work");
    scene.signal("go");
    run.wait().exits(0);
    clone(&scene).run(&["verify"]).exits(0).says("Write design.md").says("Proved 2 commits.");

    scene.write("src/extra", "unseen\n");
    amend(&scene);
    clone(&scene).run(&["verify"]).exits(1).says("not the clean merge of its parents: src/extra");
}

#[test]
fn forged_commits_are_not_proved() {
    let claim = "Autoland-Red-Green: a";
    let altered = "Autoland-Note: changes existing tests, or how they run: tests/old.sh";
    let no_test = "Autoland-Note: no test shows this item";
    let forgeries = [
        (
            ":",
            format!("{claim}\nAutoland-Red-Green: old"),
            "not seen to fail on the parent and then pass: old",
        ),
        ("echo true >tests/a.sh", claim.into(), "the tests do not fail without the change"),
        ("rm tests/a.sh", REVIEWED.into(), "the tests do not fail without the change"),
        ("mv src/a src/typo", claim.into(), "src/a is missing"),
        ("rm src/old", claim.into(), "1 test failed: old"),
        ("rm tests/old.sh", format!("{claim}\n{altered}\n{REVIEWED}"), "no trailer records that"),
        (
            "rm tests/old.sh",
            format!("{claim}\n{altered}\nAutoland-Removed: old"),
            "no pass is recorded",
        ),
        (
            "echo true >tests/old.sh",
            format!("{claim}\n{REVIEWED}"),
            "no trailer notes it: changes existing",
        ),
        (
            "rm tests/a.sh",
            format!("{no_test}\nAutoland-Review: fail (review)"),
            "no pass is recorded",
        ),
        ("echo >>autoland.toml", claim.into(), "changed autoland's own files"),
        (":", format!("{claim}\nAutoland-Run: other"), "its trailers cannot be read"),
    ];
    for (edit, claims, why) in forgeries {
        let scene = with_work();
        assert!(scene.command("/bin/sh").args(["-c", edit]).status().unwrap().success());
        forge(&scene, &claims);
        clone(&scene)
            .run(&["verify", "HEAD"])
            .exits(1)
            .says(why)
            .says("Not proved: 1 of 1 commit.");
    }
}

#[test]
fn an_amended_commit_stands_or_falls_by_its_own_tree() {
    let scene = scene(&["a"]);
    scene.build().exits(0);
    scene.write("README.md", "Hello\n");
    amend(&scene);
    clone(&scene).run(&["verify"]).exits(0).says("amended or rebased");

    scene.git(&["rm", "--quiet", "src/old"]);
    amend(&scene);
    clone(&scene).run(&["verify"]).exits(1).says("1 test failed: old; amended or rebased");
}

#[test]
fn a_pull_request_chooses_neither_its_checks_nor_its_sandbox() {
    let scene = scene(&[]);
    let clone = clone(&scene);
    let escape = clone.home().join("escaped");
    let touch = format!("touch {} 2>/dev/null", escape.display());
    let lax = format!(
        "[sandbox]\nenabled = false\nwritable = ['~']\n[workspace]\nsetup = '{touch}'\n\
         [checks.test]\nsandbox = false\nrun = '{touch}; [ -f src/a ]'"
    );
    clone.write("autoland.toml", &lax);
    clone.commit("Relax");
    clone.write("tests/a.sh", "true\n");
    clone.write("src/a", "a\n");
    forge(&clone, "Autoland-Red-Green: a");
    clone.write("autoland.toml", "not even TOML");

    let base = clone.git(&["rev-parse", "--short=8", "origin/main"]);
    clone
        .run(&["verify"])
        .exits(1)
        .says("what the upstream lacks")
        .says(&format!("Settings  autoland.toml at {base}\n"))
        .says("the tests do not fail without the change");
    let ignored = "ignoring what turns the sandbox off, [workspace], [sandbox] paths";
    clone.run(&["verify", "HEAD"]).exits(1).says(ignored);
    assert!(!escape.exists());

    clone.write("autoland.toml", &lax);
    clone.run(&["verify", "--settings", "autoland.toml"]).exits(1);
    assert!(escape.exists(), "only the caller's own word opens the sandbox");
}

#[test]
fn nothing_to_verify_is_no_success_and_a_bad_call_is_named() {
    let scene = with_work();
    let early = clone(&scene);
    for args in [&["verify"][..], &["verify", "HEAD"], &["verify", "HEAD..HEAD"]] {
        early.run(args).exits(1).says("Nothing to verify");
    }
    early.run(&["verify", "nowhere..HEAD"]).exits(2).says("there is no commit `nowhere`");
    Scene::bare(AUTOLAND).run(&["verify"]).exits(2).says("no git repository");

    forge(&scene, "Autoland-Red-Green: a");
    let shallow = clone_with(&scene, &["--depth=1"]);
    for args in [&["verify"][..], &["verify", "HEAD"], &["verify", "HEAD~..HEAD"]] {
        shallow.run(args).exits(2).says("git fetch --unshallow");
    }
    clone_with(&scene, &["--depth=2"]).run(&["verify"]).exits(0);
}

#[test]
fn ctrl_c_leaves_nothing_behind() {
    let scene = scene(&[]);
    scene.write("tests/a.sh", r#"echo $$ >"$NOTES/pid"; : >"$NOTES/started"; sleep 600"#);
    forge(&scene, "Autoland-Red-Green: a");
    let clone = clone(&scene);
    let settings = clone.settings("", "[checks.test]\nrun = 'sh tests/run.sh'");
    std::fs::write(clone.home().join("own.toml"), settings).unwrap();

    let running = clone.start(&["verify", "--settings", "../home/own.toml"]);
    clone.wait_for("started");
    running.interrupt();
    running.wait().exits(130).says("Interrupted");
    assert!(!is_alive(&clone.note("pid")));
    assert_nothing_is_left(&clone);
}
