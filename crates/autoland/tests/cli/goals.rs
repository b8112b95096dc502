//! Goals, and projects that have nothing yet.

use autoland_testkit::Scene;

use crate::{AUTOLAND, assert_holds, scene};

fn plan(items: &str) -> String {
    format!("answer '{{\"items\": [{items}]}}'")
}

#[test]
fn a_small_goal_is_one_item_and_four_calls() {
    let scene = scene(&[]);
    scene.agent(&format!("plan*) {} ;;", plan(r#"{"id": "csv", "title": "Add CSV export"}"#)));
    scene.run(&["build", "add CSV export"]).exits(0);

    assert_eq!(scene.calls(), ["plan", "red csv", "green csv", "review csv"]);
    assert_holds(&scene.prompt("plan", "", 1), "# Goal\n\nadd CSV export");
    assert_eq!(scene.git(&["log", "--format=%s"]), "Add CSV export\nStart");
    assert_eq!(scene.git(&["show", "--format=", "--name-only"]), "src/csv\ntests/csv.sh");
    scene.run(&["build", "add CSV export"]).exits(0).says("finished already");
    assert_eq!(scene.calls().len(), 4);
}

#[test]
fn a_plan_with_a_cycle_or_an_unknown_dependency_goes_back_with_the_errors() {
    let scene = scene(&[]);
    let bad = r#"{"id": "a", "title": "A", "depends_on": ["b"]}, {"id": "b", "title": "B", "depends_on": ["a", "z"]}"#;
    let good = r#"{"id": "a", "title": "A", "depends_on": ["b"]}, {"id": "b", "title": "B"}"#;
    scene.agent(&format!("\"plan  1\") {} ;; plan*) {} ;;", plan(bad), plan(good)));
    scene.run(&["build", "do both"]).exits(0);

    let second = scene.prompt("plan", "", 2);
    assert_holds(&second, "the dependencies form a cycle: a -> b -> a");
    assert_holds(&second, "`b` depends on `z`, and no item has that id");
    assert_eq!(scene.landed_on("main"), ["b", "a"]);
}

#[test]
fn a_planner_that_never_answers_ends_the_run() {
    let scene = scene(&[]);
    scene.agent("plan*) ;;");
    scene.run(&["build", "anything"]).exits(1).says("the answer has no `items`").says("--fresh");
    assert_eq!(scene.calls(), ["plan"; 3]);
}

const MANIFEST: &str =
    r#"printf '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n' >Cargo.toml"#;

fn inline_test(function: &str, call: &str) -> String {
    format!(
        r"printf '#[cfg(test)]\nmod {function}_tests {{\n    #[test]\n    fn {function}s() {{ assert_eq!(super::{call}, 6); }}\n}}\n' >>src/lib.rs"
    )
}

#[test]
fn in_a_plain_empty_folder_the_first_item_brings_the_runner() {
    let scene = Scene::bare(AUTOLAND);
    scene.add_rust();
    scene.write("autoland.toml", &scene.settings("", "[build]\nreviewers = []"));
    scene.write(".env", "SECRET=1\n");
    scene.agent(&format!(
        r#"plan*) {} ;;
           "red add 1") {MANIFEST}; mkdir src; {} ;;
           "green add 1") echo 'pub fn add(a: i32, b: i32) -> i32 {{ a + b }}' >>src/lib.rs; cargo test -q ;;
           "red mul 1") {} ;;
           "green mul 1") sed 's/mul(2, 3)/add(3, 3)/' src/lib.rs >$TMPDIR/lib; cp $TMPDIR/lib src/lib.rs ;;
           "green mul 2") echo 'pub fn mul(a: i32, b: i32) -> i32 {{ a * b }}' >>src/lib.rs ;;"#,
        plan(r#"{"id": "add", "title": "Add"}, {"id": "mul", "title": "Multiply"}"#),
        inline_test("add", "add(2, 4)"),
        inline_test("mul", "mul(2, 3)"),
    ));
    scene
        .run(&["build", "a calculator"])
        .exits(0)
        .says("autoland makes one")
        .says("changed frozen tests: src/lib.rs");

    assert_eq!(
        scene.calls(),
        ["plan", "red add", "green add", "review add", "red mul", "green mul", "green mul"]
    );
    assert_holds(&scene.prompt("review", "add", 1), "adds a check: cargo test");
    assert_holds(
        &scene.git(&["log", "-1", "--format=%B"]),
        "Autoland-Red-Green: calc/lib::mul_tests::muls",
    );
    assert_eq!(scene.git(&["ls-files"]), "Cargo.lock\nCargo.toml\nautoland.toml\nsrc/lib.rs");
    assert_eq!(scene.git(&["status", "--porcelain"]), "?? .env");
}

#[test]
fn a_first_item_that_writes_its_code_with_its_tests_is_told_before_green_is_paid_for() {
    let scene = Scene::bare(AUTOLAND);
    scene.add_tools(&["node", "npm"]);
    scene.write("autoland.toml", &scene.settings("", ""));
    scene.features(&[autoland_testkit::item("a", &[])]);
    scene.commit("Start");
    scene.agent(
        r#""red a 1") echo '{"scripts": {"test": "node --test"}}' >package.json; echo 'exports.a = 1' >a.js
        echo 'require("node:test")("a", () => require("assert").equal(require("./a").a, 1))' >a.test.js ;;
        "red a 2") rm a.js ;;
        green*) echo 'exports.a = 1' >a.js ;;"#,
    );

    scene.build().exits(0).says("the tests do not fail without the change");
    assert_eq!(scene.calls(), ["red a", "red a", "green a", "review a"]);
    assert_holds(&scene.prompt("red", "a", 2), "take it out");
}

#[test]
fn with_no_checks_only_documents_and_a_scaffold_can_land() {
    let scene = Scene::bare(AUTOLAND);
    scene.add_rust();
    scene.write("autoland.toml", &scene.settings("", ""));
    scene.features(&["docs", "code"].map(|id| autoland_testkit::item(id, &[])));
    scene.commit("Start");
    scene.agent(r#"red*) status no-test Trust ;; "green docs 1") echo Hi >README.md ;; green*) echo 'print(1)' >app.py ;;"#);
    scene.build().exits(1).says("no test runner");
    assert_eq!(scene.states(), ["docs landed", "code parked"]);
}

#[test]
fn a_missing_toolchain_is_named_before_any_agent_is_called() {
    let scene = Scene::bare(AUTOLAND);
    scene.write("autoland.toml", &scene.settings("", ""));
    scene.write("Cargo.toml", "[package]\nname = \"calc\"\nversion = \"0.1.0\"\n");
    scene.write("src/lib.rs", "");
    scene.run(&["build", "anything"]).exits(2).says("cargo");
    assert!(!scene.has(".git"), "a refused start leaves nothing behind");

    scene.write(
        "autoland.toml",
        &scene.settings("", "[checks.test]\nrun = \"cd src && no-such-runner --all\""),
    );
    scene.run(&["build", "anything"]).exits(2).says("no-such-runner");
    assert_eq!(scene.calls(), [""; 0]);
}

#[test]
fn a_check_with_only_an_exit_code_works_and_the_report_says_what_it_could_not_prove() {
    let scene = scene(&["a"]);
    let check = "[checks.test]\nrun = 'for t in tests/[a-o]*.sh; do sh $t || exit 1; done'";
    scene.write("autoland.toml", &scene.settings("", check));
    scene.agent(r#""red a 1") echo true >tests/a.sh ;; "green a 1") echo >src/other ;;"#);
    scene.build().exits(0).says("the tests do not fail without the change");
    assert_eq!(scene.calls(), ["red a", "red a", "green a", "review a", "green a", "review a"]);
    scene.run(&["report"]).exits(0).says("gives only an exit code");
}
