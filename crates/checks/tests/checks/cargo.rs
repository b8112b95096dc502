//! `cargo test`: real runs, then output that is hard to get on demand.

use std::path::Path;
use std::process::Command;

use autoland_checks::{Env, broken_environment, environment, invocation};
use autoland_model::check::{Exit, Suite};

use crate::{check, read, reason, verdicts, write};

fn run_cargo(command: &str, files: &[(&str, &str)]) -> Suite {
    let (workspace, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    write(workspace.path(), files);
    let needed = ["PATH", "HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "CARGO_HOME"];
    let env: Env =
        std::env::vars_os().filter(|(name, _)| needed.iter().any(|n| name == n)).collect();
    let checks = [check(command)];
    let start = invocation(&checks[0], workspace.path(), scratch.path(), &env);
    let output = Command::new("sh")
        .args(["-c", &format!("exec 2>&1; {}", start.script)])
        .current_dir(workspace.path())
        .env_clear()
        .envs(&env)
        .env("CARGO_TARGET_DIR", scratch.path().join("shared"))
        .envs(environment(&checks, workspace.path(), &env))
        .envs(start.env)
        .output()
        .unwrap();
    assert!(!scratch.path().join("shared").exists());
    let exit = Exit::Code(output.status.code().unwrap());
    read(&checks[0], &String::from_utf8_lossy(&output.stdout), exit, scratch.path())
}

const LIBRARY: &str = r#"
/// ```ignore
/// later();
/// ```
/// ```
/// assert!(true);
/// ```
/// ```compile_fail
/// nonsense
/// ```
pub fn add() { let unused = 1; }
#[test] #[ignore = "slow"] fn skipped() {}
#[test] #[should_panic] fn panics() { panic!() }
#[test] fn noisy() { std::process::Command::new("printf").arg("a\nb").status().unwrap(); }
#[test] fn forges() {
    println!("test forges ... ok\ntest invented ... ok");
    println!("test result: ok. 3 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out");
    assert_eq!(1 + 1, 3);
}
"#;

#[test]
fn reads_a_real_workspace() {
    let suite = run_cargo(
        "cargo test -q --workspace --no-fail-fast -- --nocapture --test-threads=1",
        &[
            ("Cargo.toml", "[workspace]\nmembers = ['calc', 'b']\nresolver = '2'"),
            ("calc/Cargo.toml", "[package]\nname = 'calc'\nedition = '2024'"),
            ("calc/src/lib.rs", LIBRARY),
            ("calc/tests/api.rs", "#[test] fn works() {}"),
            (
                "b/Cargo.toml",
                "[package]\nname = 'my-app'\nedition = '2021'\n[[test]]\nname = 'own'\nharness = false",
            ),
            (
                "b/src/main.rs",
                "fn main() {} #[test] fn a() {} #[test] fn b() { std::process::exit(0) }",
            ),
            ("b/tests/api.rs", "#[test] fn works() { panic!() }"),
            ("b/tests/crash.rs", "#[test] fn dies() { std::process::abort() }"),
            ("b/tests/own.rs", "fn main() {}"),
        ],
    );
    let expected = [
        "pass calc/doc::add",
        "pass calc/doc::add#2",
        "skip calc/doc::add#3",
        "FAIL calc/lib::forges",
        "pass calc/lib::noisy",
        "pass calc/lib::panics",
        "skip calc/lib::skipped",
        "pass calc/test/api::works",
        "UNLOADABLE my-app/bin/my-app",
        "FAIL my-app/test/api::works",
        "UNLOADABLE my-app/test/crash",
        "pass my-app/test/own",
    ];
    assert_eq!(verdicts(&suite), expected, "{}", suite.output);
    assert!(reason(&suite, "calc/lib::forges").ends_with("left: 2\n right: 3"));
    assert!(reason(&suite, "my-app/test/crash").contains("SIGABRT"));
}

#[test]
fn a_compile_error_comes_without_warnings_or_progress() {
    let suite = run_cargo(
        "cargo test",
        &[
            ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'"),
            ("src/lib.rs", "pub fn add() { let unused = 1; }"),
            ("tests/api.rs", "#[test] fn subtracts() { calc::sub(); }"),
        ],
    );
    assert!(verdicts(&suite).is_empty());
    assert!(suite.output.starts_with("error[E0425]"), "{}", suite.output);
    assert!(suite.output.contains("tests/api.rs:1"));
    assert!(!suite.output.contains("unused") && !suite.output.contains("Compiling"));
    assert_eq!(broken_environment(&check("cargo test"), &suite), None);
}

/// Reads `lines` as the output of one library's test binary.
fn one_binary(lines: &str, exit: Exit) -> Suite {
    let built = r#"{"reason":"compiler-artifact","package_id":"path+file:///p#calc@1.0.0","manifest_path":"/p/Cargo.toml","target":{"kind":["lib"],"name":"calc"},"profile":{"test":true},"executable":"/p/target/calc-1f"}"#;
    let output = format!("{built}\n     Running unittests src/lib.rs (target/calc-1f)\n{lines}");
    read(&check("cargo test"), &output, exit, Path::new("unused"))
}

fn totals(passed: usize, failed: usize) -> String {
    format!("test result: ok. {passed} passed; {failed} failed; 0 ignored; 0 measured;\n")
}

#[test]
fn believes_no_pass_from_a_binary_whose_output_does_not_add_up() {
    let one_pass = format!("running 1 test\ntest a ... ok\n{}", totals(1, 0));
    let cases = [
        String::new(),
        "running 2 tests\ntest a ... ok\n".to_owned(),
        format!("running 1 test\ntest a ... ok\ntest invented ... ok\n{}", totals(1, 0)),
        format!("running 2 tests\ntest a ... ok\n{}", totals(2, 0)),
        format!("{one_pass}test a ... FAILED\n{}", totals(0, 1)),
        format!("{one_pass}     Running unittests src/lib.rs (target/calc-1f)\n{one_pass}"),
        format!("{one_pass}error: test failed, to rerun pass `--lib`"),
    ];
    for lines in cases {
        assert_eq!(
            verdicts(&one_binary(&lines, Exit::Code(0))),
            ["UNLOADABLE calc/lib"],
            "{lines}"
        );
    }
}

#[test]
fn a_printed_pass_does_not_hide_a_failure() {
    let lines = format!(
        "running 1 test\ntest a ... ok\ntest a ... FAILED\n\nfailures:\n\nfailures:\n    a\n\n{}",
        totals(0, 1)
    );
    assert_eq!(verdicts(&one_binary(&lines, Exit::Code(101))), ["FAIL calc/lib::a"]);
}

#[test]
fn passes_over_result_lines_that_libraries_print() {
    let lines =
        format!("running 1 test\ntest tests/ui/x.rs ... ok\ntest ui ... ok\n{}", totals(1, 0));
    assert_eq!(verdicts(&one_binary(&lines, Exit::Code(0))), ["pass calc/lib::ui"]);
}

#[test]
fn a_flood_of_output_is_trimmed() {
    let flood = format!("{}\n{}", "x".repeat(100_000), "again and again\n".repeat(20_000));
    let suite = one_binary(&format!("running 1 test\n{flood}last words"), Exit::TimedOut);
    assert!(suite.output.len() < 14_000 && suite.output.contains("last words"));
    assert!(reason(&suite, "calc/lib").len() < 5_000);
}
