//! Configured commands, and what the machine lacks for them.

use std::path::Path;

use autoland_checks::{Env, broken_environment, configured, invocation, missing_tool, narrowed};
use autoland_model::check::{CheckKind, Exit, Runner, Suite};

use crate::{check, machine};

#[test]
fn recognises_runners_only_where_they_are_run() {
    let cases = [
        ("cd core && RUST_LOG=1 cargo +nightly test -p x", Runner::Cargo),
        ("uv run --with pytest pytest -x", Runner::Pytest),
        ("timeout 60 .venv/bin/python -W error -m pytest 2>&1 | tail", Runner::Pytest),
        ("coverage run -m pytest", Runner::Pytest),
        ("uv run --with pytest python run.py", Runner::Other),
        ("pip install pytest; echo 'cargo test' # pytest", Runner::Other),
        ("docker compose run app pytest", Runner::Other),
        ("cargo test | tail", Runner::Other),
        ("cargo test --no-run", Runner::Other),
    ];
    for (run, runner) in cases {
        assert_eq!(check(run).runner, runner, "{run}");
    }
}

#[test]
fn a_check_is_a_lint_only_when_it_plainly_says_so() {
    let kind = |(name, run)| configured(name, run, "", None).kind;
    let lints = [
        ("lint", "./x"),
        ("a", "ruff check tests"),
        ("a", "cd x && npm run build"),
        ("a", "cargo check"),
    ];
    assert_eq!(lints.map(kind), [CheckKind::Lint; 4]);
    let tests = [
        ("a", "make check"),
        ("build", "cargo test"),
        ("a", "make build test"),
        ("format-tests", "./x"),
    ];
    assert_eq!(tests.map(kind), [CheckKind::Test; 4]);
}

#[test]
fn pytest_flags_go_after_the_users_own() {
    let check = check("pytest -x --junitxml=$AUTOLAND_JUNIT -- 'a b' && echo done");
    assert_eq!(check.by_hand, "pytest -x -- 'a b' && echo done");
    let script =
        invocation(&check, Path::new("/absent"), Path::new("/scratch"), &Env::new()).script;
    assert!(script.starts_with("pytest -x --junitxml=$AUTOLAND_JUNIT --maxfail=0 --continue-on"));
    assert!(script.ends_with(r#" --junitxml="$AUTOLAND_JUNIT" -- 'a b' && echo done"#));
}

#[test]
fn names_a_missing_program_only_when_certain() {
    let root = tempfile::tempdir().unwrap();
    let env = machine(root.path(), &["make"]);
    let missing = |run| missing_tool(&check(run), root.path(), &env);
    let cargo = missing("cd x && A=1 cargo test").unwrap();
    assert_eq!(cargo.what, "the check `test` runs `cargo`, which is not on PATH");
    assert!(cargo.fix.contains("rustup"));
    for run in ["make && tool", "./run.sh", ". env && tool", "PATH=x tool", "$CC x", "a || b", ""] {
        assert_eq!(missing(run), None, "{run}");
    }
}

#[test]
fn tells_a_broken_machine_from_a_broken_project() {
    let is_broken = |(code, output): (i32, &str)| {
        let suite = Suite { exit: Exit::Code(code), tests: None, output: output.into() };
        broken_environment(&check("make test"), &suite).is_some()
    };
    let machines = [
        (127, "sh: 1: jest: not found"),
        (1, "/usr/bin/python3: No module named pytest"),
        (1, "error: toolchain '1.50.0-x86_64-unknown-linux-gnu' is not installed"),
        (101, "error: linker `cc` not found"),
        (101, "error: failed to get `serde` as a dependency of package `calc v0.1.0`"),
    ];
    assert_eq!(machines.map(is_broken), [true; 5]);
    let projects = [
        (101, "error[E0425]: cannot find function\n3 | f(\"error: linker `cc` not found\")"),
        (2, "E   ModuleNotFoundError: No module named 'calc'"),
        (2, "calc: error: unrecognized arguments: --csv"),
        (5, "no tests ran"),
    ];
    assert_eq!(projects.map(is_broken), [false; 4]);
}

#[test]
fn narrows_a_check_to_single_tests_only() {
    let run = |run, failed: &[&str]| narrowed(&check(run), failed).map(|check| check.run);
    let failed = ["a.py::T::test_a[x::y]", "b.py::test_b"];
    assert_eq!(run("pytest -- a.py", &failed).unwrap(), "pytest -k 'test_a or test_b' -- a.py");
    assert_eq!(run("cargo test", &["calc/lib::t::a"]).unwrap(), "cargo test -- --exact 't::a'");
    assert_eq!(run("pytest", &["a.py"]), None);
    assert_eq!(run("pytest", &["a.py::test_a"; 51]), None);
    assert_eq!(run("cargo test", &["calc/doc::add"]), None);
    assert_eq!(run("./test.sh", &["a::b"]), None);
}
