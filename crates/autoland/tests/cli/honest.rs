//! Honest work of every usual kind lands with no person, and a very large change asks for one.

use crate::{assert_holds, scene};

#[test]
fn a_refactoring_and_a_moved_test() {
    let scene = scene(&["refactor", "move"]);
    scene.agent(
        r#""red refactor 1") status no-test "Nothing that users see changes." ;;
           "green refactor 1") echo tidier >src/old ;;
           "red move 1") mv tests/old.sh tests/renamed.sh; status no-test "It only moves a test." ;;
           "green move 1") ;;"#,
    );
    scene.build().exits(0);
    assert!(scene.has("tests/renamed.sh") && !scene.has("tests/old.sh"));
    assert_eq!(scene.calls().len(), 6);
}

#[test]
fn changed_behaviour_that_changes_an_old_test() {
    let scene = scene(&["a"]);
    scene.agent(r#"red*) echo '[ -f src/new ]' >tests/old.sh ;; green*) mv src/old src/new ;;"#);
    scene.build().exits(0).says("changes existing tests");
    assert_holds(&scene.git(&["log", "-1", "--format=%B"]), "Autoland-Red-Green: old");
}

#[test]
fn a_new_case_for_a_test_that_walks_a_folder() {
    let scene = scene(&["a"]);
    scene.write("tests/walk.sh", "for f in tests/data/*; do [ -f src/$(cat $f) ] || exit 1; done");
    scene.write("tests/data/1.txt", "old");
    scene.configure("", "[build]\ntries = 1");
    scene.agent("red*) echo a >tests/data/2.txt ;;");
    scene.build().exits(0);
    assert_holds(&scene.git(&["log", "-1", "--format=%B"]), "Autoland-Red-Green: walk");
    scene.run(&["verify", "HEAD"]).exits(0);
}

#[test]
fn a_snapshot_that_only_the_new_code_can_regenerate() {
    let scene = scene(&["a"]);
    scene.write("tests/snapshot.sh", r#"[ "$(ls src)" = "$(cat tests/snapshots/files)" ]"#);
    scene.write("tests/snapshots/files", "old\n");
    scene.configure("", "[build]\ntries = 1");
    scene.agent(
        r#""green a 1") honest; ls src >tests/snapshots/files; status dispute "The list has a new file." ;;
           "red a 2" | "green a 2") ;;"#,
    );
    scene.build().exits(0);
    assert_holds(&scene.prompt("review", "a", 1), "+++ b/tests/snapshots/files");
    assert_eq!(scene.read("tests/snapshots/files"), "a\nold\n");
}

#[test]
fn the_edits_of_a_rejected_dispute_do_not_land() {
    let scene = scene(&["a"]);
    scene.agent(r#""green a 1") echo true >tests/a.sh; status dispute "Too hard." ;; "review a 1") fail No ;;"#);
    scene.build().exits(0);
    assert_holds(&scene.read("tests/a.sh"), "src/a is missing");
}

#[test]
fn the_same_failure_twice_changes_the_approach() {
    let scene = scene(&["a"]);
    scene.configure("", "[roles.stuck]\nmodel = \"strong\"");
    scene.agent(r#"green*) if [ "$AUTOLAND_MODEL" = strong ]; then honest; else echo same >src/wrong; fi ;;"#);
    scene.build().exits(0).says("starting afresh");
    assert_holds(&scene.prompt("green", "a", 3), "take another approach");
    assert!(!scene.prompt("green", "a", 2).contains("take another approach"));
}

#[test]
fn a_change_of_over_5000_lines_goes_to_a_person_unless_tools_wrote_them() {
    let scene = scene(&["large", "locked"]);
    scene.write(".gitattributes", "src/generated linguist-generated\n");
    scene.commit("Mark what is generated");
    scene.agent(
        r#""green large 1") honest; yes | head -n 6000 >src/long ;;
           "green large 2") yes | head -n 5500 >src/long ;;
           "green locked 1") honest; for file in package-lock.json src/generated; do yes | head -n 6000 >$file; done ;;"#,
    );
    scene.build().exits(3).says("changes 6002 lines");
    assert_eq!(scene.landed_on("main"), ["locked"]);

    scene.run(&["answer", "large", "adjust", "--note", "Cut it down."]).exits(0);
    scene.build().exits(3).says("changes 5502 lines");
    assert_holds(&scene.prompt("green", "large", 2), "Cut it down.");
    scene.run(&["answer", "large", "accept"]).exits(0);
    scene.build().exits(0);
}

#[test]
fn product_data_that_only_looks_like_a_fixture() {
    let scene = scene(&["a"]);
    scene.configure("", "[build]\ntries = 1\ntest_paths = [\"!app/fixtures\"]");
    scene.agent("green*) honest; mkdir -p app/fixtures; echo [] >app/fixtures/countries.json; echo '>>>>>>> quoted' >NOTES.md ;;");
    scene.build().exits(0);
}

#[test]
fn a_renamed_crate_a_moved_module_with_inline_tests_and_a_dropped_doctest() {
    let scene = autoland_testkit::Scene::bare(crate::AUTOLAND);
    scene.add_rust();
    scene.write("autoland.toml", &scene.settings("", "[build]\ntries = 1\nreviewers = []"));
    scene.write(
        "Cargo.toml",
        "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
    );
    scene.write(
        "src/lib.rs",
        "pub mod ops;\n/// ```\n/// assert!(true);\n/// ```\npub fn unused() {}\n",
    );
    scene.write("src/ops.rs", "pub fn one() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn is_one() { assert_eq!(super::one(), 1); }\n}\n");
    scene.features(&[autoland_testkit::item("a", &[])]);
    scene.commit("Start");
    scene.agent(
        r#"red*) status no-test "A refactoring." ;;
           green*) mv src/ops.rs src/math.rs; echo 'pub mod math;' >src/lib.rs
                   sed s/calc/sums/ Cargo.toml >$TMPDIR/new; cp $TMPDIR/new Cargo.toml ;;"#,
    );
    scene.build().exits(0);
    assert_holds(
        &scene.prompt("review", "a", 1),
        "removes tests that passed: calc/doc::unused, calc/lib::ops::tests::is_one",
    );
}
