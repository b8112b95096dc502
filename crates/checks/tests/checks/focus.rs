//! Limiting a check to the tests of one change.

use std::ffi::OsString;
use std::path::Path;

use autoland_checks::{Env, Invocation, configured, focused, invocation};
use autoland_model::check::Check;

use crate::{check, tree, write};

type Project<'a> = &'a [(&'a str, &'a str)];

/// What becomes of `run` for the space-separated `tests` and `sources`, or else `whole`.
fn command(project: Project, run: &str, tests: &str, sources: &str) -> String {
    let [tests, sources] = [tests, sources].map(|it| Vec::from_iter(it.split_whitespace()));
    focused(&check(run), &tree(project), &tests, &sources).map_or("whole".into(), |it| it.run)
}

fn start(check: &Check, project: Project) -> Invocation {
    let workspace = tempfile::tempdir().unwrap();
    write(workspace.path(), project);
    invocation(check, workspace.path(), Path::new("/scratch"), &Env::new())
}

const RUST_TEST: &str = "#[test] fn a() {}";
const CARGO: Project = &[
    ("Cargo.toml", "[workspace]\nmembers = ['calc']\nexclude = ['tool']"),
    ("calc/Cargo.toml", "[package]\nname = 'calc'\n[[test]]\nname = 'off'\ntest = false"),
    ("calc/src/lib.rs", "pub mod sum;\nmod shown;\n#[cfg(test)]\nmod mocks;"),
    ("calc/src/mocks.rs", "pub fn mock() {}"),
    ("calc/src/shown.rs", "/// ```\n/// ```\n#[test] fn a() {}"),
    ("calc/src/stray.rs", RUST_TEST),
    ("calc/src/sum.rs", "#[cfg(test)]\nmod tests;"),
    ("calc/src/sum/tests.rs", RUST_TEST),
    ("calc/tests/api.rs", RUST_TEST),
    ("calc/tests/common/mod.rs", ""),
    ("calc/tests/it/main.rs", "mod sum;"),
    ("calc/tests/it/sum.rs", RUST_TEST),
    ("calc/tests/off.rs", RUST_TEST),
    ("tool/Cargo.toml", "[package]\nname = 'tool'"),
    ("tool/tests/tool.rs", RUST_TEST),
    ("web/a.test.js", ""),
];

#[test]
fn cargo_selects_targets_and_modules_within_the_whole_workspace() {
    let cases = [
        ("calc/tests/api.rs tool/tests/tool.rs web/a.test.js", "", "--test=api"),
        ("calc/src/sum/tests.rs", "", "--lib -- 'sum::tests::'"),
        ("calc/tests/it/sum.rs", "", "--test=it -- 'sum::'"),
        ("calc/tests/api.rs", "calc/src/sum.rs", "--lib --test=api --test=it"),
        ("calc/src/shown.rs", "", "-- 'shown::' src/shown.rs"),
    ];
    for (tests, sources, added) in cases {
        let run = "cargo test --workspace";
        assert_eq!(command(CARGO, run, tests, sources), format!("{run} {added}"));
    }
    assert_eq!(
        command(CARGO, "cargo nextest run --all", "calc/tests/api.rs calc/src/sum.rs", ""),
        "cargo nextest run --all --lib --test=api \
         -E 'binary_id(=calc) & test(/^sum::/) | binary_id(=calc::api)'"
    );
}

#[test]
fn cargo_runs_whole_where_a_selection_could_be_wrong() {
    let files = "calc/Cargo.toml calc/src/mocks.rs calc/src/stray.rs calc/tests/common/mod.rs \
        calc/tests/off.rs calc/tests/gone.rs";
    for file in files.split(' ') {
        let tests = format!("calc/tests/api.rs {file}");
        assert_eq!(command(CARGO, "cargo test --workspace", &tests, ""), "whole", "{file}");
    }
    for end in ["", "--all --lib", "--all --doc", "--all sum", "--all -- sum", "-p calc"] {
        let run = format!("cargo test {end}");
        assert_eq!(command(CARGO, &run, "calc/tests/api.rs", ""), "whole", "{run}");
    }
}

const PYTHON: Project = &[
    ("docs/test_docs.py", "def test_a(): pass"),
    ("tests/conftest.py", ""),
    ("tests/data.json", ""),
    ("tests/test_calc.py", "def test_a(): pass"),
    ("tests/test_tax.py", "def test_a(): pass"),
    ("tests/test_tax_rates.py", "def test_a(): pass"),
    ("tests/test_utils.py", "def helper(): pass"),
];

#[test]
fn pytest_leaves_the_other_files_out() {
    assert_eq!(
        command(PYTHON, "pytest -x", "tests/test_calc.py", "src/tax/__init__.py"),
        "pytest -x '--ignore-glob=d*' '--ignore-glob=tests/test_u*'"
    );
    for file in ["tests/conftest.py", "tests/data.json", "tests/test_utils.py", ""] {
        assert_eq!(command(PYTHON, "pytest", file, "other.py"), "whole", "{file}");
    }
    for run in ["cd tests && pytest", "pytest a; pytest b", "pytest --ignore=tests"] {
        assert_eq!(command(PYTHON, run, "tests/test_calc.py", ""), "whole", "{run}");
    }
}

#[test]
fn unittest_is_limited_only_when_it_discovers() {
    let command = |run| command(PYTHON, run, "tests/test_calc.py", "");
    assert!(command("python -m unittest discover -s tests").ends_with(": tests/test_calc.py"));
    assert_eq!(command("python -m unittest tests.test_tax"), "whole");
}

const JAVASCRIPT: Project = &[
    ("package.json", r#"{"scripts": {"test": "tsc && node --test test/*.js", "test:a": "jest"}}"#),
    ("e2e/shop.test.js", "test('a', f)"),
    ("test/calc.test.js", "test('a', f)"),
    ("test/hooks.js", "before(f)"),
    ("test/tax.test.js", "it.each([])('a', f)"),
];

#[test]
fn javascript_runners_get_filters_that_cannot_add_a_file() {
    let cases = [
        ("vitest run", "vitest run test/calc.test.js test/tax.test.js"),
        ("npm run test:a", r"npm run test:a -- '(test/calc\.test\.js|test/tax\.test\.js)'"),
        ("playwright test", r"playwright test '(test/calc\.test\.js|test/tax\.test\.js)'"),
        ("mocha", "mocha --ignore=e2e/shop.test.js"),
        ("vitest run src", "whole"),
        ("jest --shard=1/2", "whole"),
        ("npm run test:a -- src", "whole"),
        ("ava", "whole"),
    ];
    for (run, expected) in cases {
        assert_eq!(command(JAVASCRIPT, run, "test/calc.test.js", "src/tax.ts"), expected);
    }
    assert_eq!(command(JAVASCRIPT, "jest", "test/hooks.js", ""), "whole");
}

#[test]
fn node_gets_only_files_that_its_own_globs_match() {
    let limited = |file| focused(&check("npm test"), &tree(JAVASCRIPT), &[file], &[]);
    let script = start(&limited("test/calc.test.js").unwrap(), JAVASCRIPT).script;
    assert!(script.contains(r#".0"  test/calc.test.js'"#), "{script}");
    assert!(!script.contains("test/*.js"), "{script}");
    assert_eq!(limited("e2e/shop.test.js"), None);
}

#[test]
fn go_selects_functions_for_tests_and_packages_for_source() {
    let project = &[
        ("calc/calc.go", "package calc"),
        ("calc/calc_test.go", "func TestA(t *testing.T) {}\nfunc help() {}\nfunc ExampleB() {}"),
        ("calc/suite_test.go", "func (s *Suite) TestC() {}"),
        ("slow/slow_test.go", "//go:build slow\n\nfunc TestD(t *testing.T) {}"),
    ];
    let command = |run, tests, sources| command(project, run, tests, sources);
    let (all, test) = ("go test ./... -v", "calc/calc_test.go");
    assert_eq!(command(all, test, ""), "go test ./calc -run '^(TestA|ExampleB)$' -v");
    assert_eq!(command(all, test, "calc/calc.go"), "go test ./calc -v");
    assert_eq!(command(all, "calc/suite_test.go", ""), "go test ./calc -v");
    assert_eq!(command(all, "slow/slow_test.go", ""), "whole");
    assert_eq!(command("go test ./slow", test, ""), "whole");
    assert_eq!(command("go test -run X ./...", test, ""), "whole");
}

#[test]
fn maven_and_gradle_select_files_that_hold_one_class() {
    let project = &[
        ("a/src/test/java/p/SumTest.java", "package p;\npublic class SumTest { @Test }"),
        ("a/src/test/java/p/TwoTest.java", "class TwoTest { @Test }\nclass MoreTest { @Test }"),
        ("b/pom.xml", "surefire <excludes>"),
        ("b/src/test/java/TaxTest.java", "class TaxTest { @Test }"),
    ];
    let maven = command(project, "mvn test", "", "a/src/main/java/p/Sum.java");
    assert!(maven.starts_with("mvn test -Dtest=p.SumTest -"), "{maven}");
    assert_eq!(command(project, "mvn test", project[1].0, ""), "whole");
    assert_eq!(command(project, "mvn test", project[3].0, ""), "whole");
    assert_eq!(command(project, "mvn test -Dtest=X", project[0].0, ""), "whole");
    assert!(command(project, "gradle test", project[3].0, "").contains("TaxTest"));
    assert_eq!(command(project, "gradle test --tests X", project[3].0, ""), "whole");
}

#[test]
fn a_command_of_the_users_gets_the_files_in_a_variable() {
    let files = "api/tests/a.sh,api/tests/b.sh,web/tests/c.sh,api/tests/all.sh,api/tests/lib.sh,\
        api/tests/a b.sh,api/-x_test.sh,api/tests/$(x).sh,api/tests/*.sh,api/tests/input.txt";
    let files = Vec::from_iter(files.split(','));
    let project = Vec::from_iter(files.iter().map(|path| (*path, "")));
    let whole = configured("test", "./tests/all.sh $AUTOLAND_TESTS", "api", None);
    let variable = |check: &Check| -> OsString {
        start(check, &[]).env.into_iter().find(|(name, _)| name == "AUTOLAND_TESTS").unwrap().1
    };
    let limited = focused(&whole, &tree(&project), &files[..3], &[]).unwrap();
    assert_eq!(variable(&limited), "tests/a.sh\ntests/b.sh");
    assert_eq!(variable(&whole), "");
    for file in &files[2..] {
        assert_eq!(focused(&whole, &tree(&project), &[file], &[]), None, "{file}");
    }
    assert_eq!(command(&project, "./test.sh", files[0], ""), "whole");
}
