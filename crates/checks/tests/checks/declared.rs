//! The tests that a file declares, and whether a check is sure to run them.

use autoland_checks::{declared_tests, runs_tests_in};

use crate::{check, tree};

fn declared(path: &str, text: &str) -> String {
    declared_tests(path, text.as_bytes()).join(" ")
}

#[test]
fn only_tests_that_always_run_are_declared() {
    let rust =
        "#[cfg(test)] mod tests { #[test] fn a() {} #[tokio::test] async fn b() {} fn helper() {}
        #[test] #[ignore] fn c() {} #[cfg(unix)] #[test] fn d() {} #[rstest] fn e() {} }
        #[cfg(all(test, feature = \"x\"))] mod more { #[test] fn f() {} }";
    assert_eq!(declared("src/lib.rs", rust), "a b");
    assert_eq!(declared("tests/a.rs", "#![cfg(windows)] #[test] fn a() {}"), "");

    let python = "def test_a(): pass\n@pytest.mark.slow\ndef test_b(): pass\nclass TestC:\n  def test_c(self): pass\n\
        class Mixin:\n  def test_d(self): pass\nif x:\n  def test_e(): pass\n";
    assert_eq!(declared("test_a.py", python), "test_a test_c");
    assert_eq!(declared("test_a.py", &format!("pytest.importorskip('x')\n{python}")), "");
    assert_eq!(declared("helpers.py", python), "");

    let go = "package a\nfunc TestA(t *testing.T) {}\nfunc TestB(t *testing.T) { t.Skip() }\n\
        func TestMain(m *testing.M) {}\nfunc Testing(t *testing.T) {}\n";
    assert_eq!(declared("a_test.go", go), "TestA");
    assert_eq!(declared("a_windows_test.go", go), "");
    assert_eq!(declared("a_test.go", &format!("//go:build slow\n{go}")), "");
}

#[test]
fn a_rust_file_must_be_reached_without_a_condition() {
    let files = [
        ("Cargo.toml", "[package]"),
        ("src/lib.rs", "mod a; #[cfg(feature = \"b\")] mod b;"),
        ("src/a/mod.rs", "#[cfg(test)] mod tests;"),
        ("src/b.rs", "mod tests;"),
        ("tool/Cargo.toml", "[package]"),
    ];
    let runs = |path| runs_tests_in(&check("cargo test --workspace"), &tree(&files), path);
    assert_eq!(["src/lib.rs", "src/a/tests.rs", "tests/api.rs"].map(runs), [true; 3]);
    let unsure =
        ["src/b/tests.rs", "src/loose.rs", "tests/ui/a.rs", "benches/a.rs", "tool/src/lib.rs"];
    assert_eq!(unsure.map(runs), [false; 5]);
}
