//! Finding projects and their environments.

use std::path::Path;

use autoland_checks::{Env, available_runners, detect, environment, has_tests, may_add_check};

use crate::{machine, tree, write};

const TEST: &str = "def test_it(): pass";
const PACKAGE: &str = "[package]\nname = 'x'";

fn names(files: &[(&str, &str)]) -> Vec<String> {
    let checks = detect(&tree(files), Path::new("absent"), &Env::new());
    checks.into_iter().map(|check| check.name).collect()
}

#[test]
fn members_fixtures_and_vendored_crates_are_not_projects() {
    let files = [
        ("Cargo.toml", "[workspace]\nmembers = ['crates/*']\nexclude = ['./tools']"),
        ("crates/a/Cargo.toml", PACKAGE),
        ("tools/x/Cargo.toml", PACKAGE),
        ("own/Cargo.toml", "[workspace]"),
        ("vendor/y/Cargo.toml", "[workspace]"),
        ("tests/sample/Cargo.toml", "[workspace]"),
        ("fuzz/Cargo.toml", "[package.metadata]\ncargo-fuzz = true\n[workspace]"),
    ];
    assert_eq!(names(&files), ["cargo", "cargo:own", "cargo:tools/x"]);
}

#[test]
fn pytest_needs_tests_or_its_configuration() {
    let bare =
        [("pyproject.toml", "[project]"), ("test_link.py", "ping()"), ("vendor/test_a.py", TEST)];
    assert!(names(&bare).is_empty());
    assert_eq!(names(&[("pyproject.toml", "[tool.pytest.ini_options]")]), ["pytest"]);
    assert_eq!(names(&[("tests/pytest.ini", ""), ("tests/test_a.py", TEST)]), ["pytest"]);
    let member = [
        ("pyproject.toml", "[tool.uv.workspace]"),
        ("a/pyproject.toml", ""),
        ("a/test_a.py", TEST),
    ];
    assert_eq!(names(&member), ["pytest"]);
}

#[test]
fn a_nested_python_project_is_run_once() {
    let files = [("test_a.py", TEST), ("my api/setup.py", ""), ("my api/tests/test_b.py", TEST)];
    let checks = detect(&tree(&files), Path::new("absent"), &Env::new());
    let found: Vec<_> = checks.iter().map(|check| (&*check.name, &*check.run)).collect();
    let root = ("pytest", "python3 -m pytest --ignore='my api'");
    assert_eq!(found, [root, ("pytest:my api", "python3 -m pytest")]);
}

#[test]
fn prefers_the_projects_own_python() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    let manifest = "[project.optional-dependencies]\ntest = ['pytest>=8']";
    let files = [("test_a.py", TEST), ("uv.lock", ""), ("pyproject.toml", manifest)];
    let run = |env: &Env| detect(&tree(&files), root, env).remove(0).run;
    assert!(available_runners(root, &machine(root, &["python3"])).is_empty());

    let env = machine(root, &["pytest"]);
    assert_eq!(available_runners(root, &env).len(), 1);
    assert_eq!(run(&env), "pytest");
    write(root, &[(".venv/lib/python3.12/site-packages/pytest/__init__.py", "")]);
    assert!(run(&env).contains("/.venv/bin/python"));
    assert_eq!(
        run(&machine(root, &["uv"])),
        "uv run --frozen --exact --extra test python -m pytest"
    );
}

#[test]
fn an_editable_install_is_outranked_by_the_workspace() {
    let (checkout, workspace) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (checkout, workspace) = (checkout.path(), workspace.path());
    let link = checkout.join("lib").display().to_string();
    let packages = checkout.join(".venv/lib/python3.12/site-packages");
    write(&packages, &[("pytest/__init__.py", ""), ("calc.pth", &link)]);
    write(checkout, &[(".git/HEAD", "")]);
    write(workspace, &[("lib/calc.py", ""), ("src/__init__.py", "")]);
    let checks = detect(&tree(&[("test_a.py", TEST)]), checkout, &Env::new());
    let variables = environment(&checks, workspace, &Env::new());
    let (_, path) = variables.iter().find(|(name, _)| name == "PYTHONPATH").unwrap();
    let path: Vec<_> = std::env::split_paths(path).collect();
    assert_eq!(
        path,
        [workspace.to_owned(), workspace.join("lib"), workspace.join(".venv/packages")]
    );
}

#[test]
fn knows_which_paths_matter() {
    assert_eq!(["x/Cargo.toml", "tests/test_a.py", "tox.ini"].map(may_add_check), [true; 3]);
    assert_eq!(["src/lib.rs", "calc.py", "vendor/x/Cargo.toml"].map(may_add_check), [false; 3]);
    let has = |path| has_tests(&tree(&[(path, "")]));
    assert_eq!(["a_test.go", "src/a.test.ts", "spec/a_spec.rb"].map(has), [true; 3]);
    let others = ["tests/.gitkeep", "tests/__init__.py", "node_modules/a/a.test.js", "main.go"];
    assert_eq!(others.map(has), [false; 4]);
}

/// Each check as `name = command`, on a machine that has `programs`.
fn commands(files: &[(&str, &str)], programs: &[&str]) -> Vec<String> {
    let root = tempfile::tempdir().unwrap();
    let checks = detect(&tree(files), root.path(), &machine(root.path(), programs));
    checks.into_iter().map(|check| format!("{} = {}", check.name, check.run)).collect()
}

#[test]
fn a_package_gets_its_runner_and_the_scripts_that_only_look() {
    let manifest = r#"{"scripts": {"test": "npm run unit", "unit": "cross-env A=1 c8 jest",
        "e2e": "playwright test", "build": "tsc --watch", "lint": "pnpm fix", "fix": "eslint --fix",
        "typecheck": "tsc"}}"#;
    let files = [("package.json", manifest), ("pnpm-lock.yaml", ""), ("playwright.config.ts", "")];
    let expected =
        ["jest = pnpm test", "playwright = pnpm run e2e", "js-typecheck = pnpm run typecheck"];
    assert_eq!(commands(&files, &[]), expected);

    let only = |manifest| commands(&[("package.json", manifest)], &[]);
    assert_eq!(only(r#"{"scripts": {"test": "uvu"}}"#), ["js-test = npm test"]);
    assert_eq!(only(r#"{"scripts": {"test": "npm test && npm t"}}"#), ["js-test = npm test"]);
    assert_eq!(only(r#"{"devDependencies": {"vitest": "4"}}"#), ["vitest = npx vitest"]);
    assert!(
        only(r#"{"scripts": {"test": "echo Error: no test specified", "build": "x"}}"#).is_empty()
    );
    assert_eq!(
        commands(&[("a.test.js", "require('node:test')")], &[]),
        ["node-test = node --test"]
    );
}

#[test]
fn a_workspaces_tests_run_once() {
    let found = |script: &str| {
        let root = format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
        let member = ("apps/a/package.json", r#"{"scripts": {"test": "vitest"}}"#);
        commands(
            &[("package.json", &root), ("pnpm-workspace.yaml", "packages:\n  - 'apps/*'"), member],
            &[],
        )
    };
    assert_eq!(found("turbo test"), ["vitest:apps/a = pnpm test"]);
    assert_eq!(found("vitest"), ["vitest = pnpm test"]);
}

#[test]
fn unittest_is_for_machines_without_pytest() {
    let files = [("tests/test_a.py", "import unittest")];
    assert_eq!(commands(&files, &[]), ["unittest = python3 -m unittest discover -s tests"]);
    assert_eq!(commands(&files, &["pytest"]), ["pytest = pytest"]);
}

#[test]
fn optional_tools_count_only_if_chosen_and_installed() {
    let tools = ["cargo-nextest", "cargo-clippy", "cargo-fmt"];
    let plain = ["cargo = cargo test --workspace --no-fail-fast"];
    let files = [
        ("Cargo.toml", PACKAGE),
        (".config/nextest.toml", ""),
        (".github/workflows/ci.yml", "run: cargo clippy -- -D warnings\n# cargo fmt"),
    ];
    assert_eq!(commands(&files[..1], &tools), plain);
    assert_eq!(commands(&files, &[]), plain);
    let clippy = "clippy = cargo clippy --workspace --all-targets --keep-going -- -D warnings";
    assert_eq!(commands(&files, &tools), ["nextest = cargo nextest run --workspace", clippy]);
}

#[test]
fn finds_projects_side_by_side_and_make_only_alone() {
    let makefile = ("Makefile", "test := 1\ncheck test: all\n\t@./run.sh\n");
    let scheme = "App.xcodeproj/xcshareddata/xcschemes/My App.xcscheme";
    let files = [
        makefile,
        ("api/go.mod", ""),
        ("api/cmd/main.go", ""),
        ("jvm/pom.xml", ""),
        ("jvm/mvnw", ""),
        ("jvm/core/pom.xml", ""),
        ("kt/settings.gradle.kts", ""),
        ("kt/app/build.gradle.kts", ""),
        ("kt/app/src/test/A.kt", ""),
        ("kit/Package.swift", ".testTarget(name: \"A\")"),
        ("App.xcodeproj/project.pbxproj", "SDKROOT = macosx;"),
        (scheme, "<TestableReference"),
    ];
    let expected = [
        "go:api = go test ./...",
        "maven:jvm = ./mvnw test",
        "gradle:kt = gradle test",
        "swift:kit = swift test",
        "xcodebuild = xcodebuild test -project App.xcodeproj -scheme 'My App' -destination platform=macOS",
        "go-vet:api = go vet ./...",
    ];
    assert_eq!(commands(&files, &["xcodebuild"]), expected);
    assert_eq!(commands(&[makefile], &[]), ["make = make test"]);
    assert!(commands(&[("Makefile", "test := 1\n.PHONY: test\n")], &[]).is_empty());
}
