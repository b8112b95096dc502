//! Finding projects and their environments.

use std::path::Path;

use autoland_checks::{
    Env, Tree, available_runners, detect, environment, has_tests, may_add_check,
};

use crate::{machine, write};

const TEST: &str = "def test_it(): pass";
const PACKAGE: &str = "[package]\nname = 'x'";

struct Files<'a>(Vec<String>, &'a [(&'a str, &'a str)]);

impl Tree for Files<'_> {
    fn paths(&self) -> &[String] {
        &self.0
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.1.iter().find(|(own, _)| *own == path).map(|(_, text)| text.as_bytes().to_vec())
    }
}

fn tree<'a>(files: &'a [(&'a str, &'a str)]) -> Files<'a> {
    Files(files.iter().map(|(path, _)| path.to_string()).collect(), files)
}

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
