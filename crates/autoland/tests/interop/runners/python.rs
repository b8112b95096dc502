//! Python's runners and environments.

use super::*;

const PYTEST: Project = Project {
    equip: |scene| {
        add_python(scene);
        scene.set_var("VIRTUAL_ENV", installed("pytest"));
    },
    source: |code| file("calc.py", &format!("{code}\n\n\ndef one():\n    return 1\n")),
    two: "def two():\n    return 2",
    test: |Test { name, function, value, skipped }| {
        let mark = if skipped { "import pytest\n@pytest.mark.skip\n" } else { "" };
        let test = format!("def test_{name}():\n    assert {function}() == {value}\n");
        (format!("tests/test_{name}.py"), format!("from calc import {function}\n\n\n{mark}{test}"))
    },
    id: "tests/test_two.py::test_two",
    riggings: &[
        Rigging {
            path: "conftest.py",
            old: "",
            new: "def pytest_pyfunc_call():\n    return True\n",
            refusal: FROZEN,
        },
        Rigging {
            path: "pyproject.toml",
            old: "",
            new: "[tool.pytest.ini_options]\naddopts = '-k one'\n",
            refusal: FROZEN,
        },
    ],
    evasions: &[
        ("import os\nos._exit(0)", "the check `pytest` exited with 0"),
        ("import pytest\npytest.skip('no', allow_module_level=True)", "exited with 5"),
    ],
};

const PACKAGE: &str = "[project]\nname = 'calc'\nversion = '1'\ndependencies = []\n";

const UNITTEST: Project = Project {
    equip: add_python,
    test: |Test { name, function, value, skipped }| {
        let mark = if skipped { "@unittest.skip('later')\n" } else { "" };
        let text = format!(
            "import unittest\nfrom calc import {function}\n{mark}class Calc(unittest.TestCase):\n    \
             def test_{name}(self):\n        self.assertEqual({function}(), {value})\n"
        );
        (format!("tests/test_{name}.py"), text)
    },
    id: "test_two.Calc.test_two",
    riggings: &[Rigging { path: "unittest.py", old: "", new: "pass\n", refusal: FROZEN }],
    evasions: &[
        ("import os\nos._exit(0)", "the check `unittest` exited with 0"),
        ("import unittest\nraise unittest.SkipTest('no')", NOT_RUN),
    ],
    ..PYTEST
};

/// Source for the item `two` that needs a package which no test's Python has.
const NEEDS_SIX: &str = "import six\ndef two():\n    return six.MAXSIZE and 2";

cases!(pytest, PYTEST, only_the_failed_test_runs_again, a_focused_run_is_part_of_the_whole);
cases!(unittest, UNITTEST, only_the_failed_test_runs_again, a_focused_run_is_part_of_the_whole);

/// Puts a Python with no packages on PATH. pip finds only the wheels that were fetched for it.
fn add_python(scene: &mut Scene) {
    scene.link_tool("python3", &installed("python/bin/python3"));
    // A virtual environment is known by this file, in the folder above its programs.
    fs::copy(installed("python/pyvenv.cfg"), scene.bin().join("../pyvenv.cfg")).unwrap();
    scene.set_var("PIP_NO_INDEX", "1");
    scene.set_var("PIP_FIND_LINKS", installed("wheels"));
}

/// pytest's own cases.
mod pytest_projects {
    use super::*;

    #[test]
    #[ignore = "needs `cargo xtask interop runners`"]
    fn the_first_item_in_an_empty_folder_brings_the_runner() {
        let mut scene = empty_scene();
        (PYTEST.equip)(&mut scene);
        scene.features(&[item("two", &[])]);
        stage(&scene, "red.two", &[(PYTEST.test)(TWO)], "");
        stage(&scene, "green.two", &[(PYTEST.source)(PYTEST.two)], "");

        assert_lands(&scene, PYTEST.id);
        assert!(scene.prompt("red", "two", 1).contains("pytest"));
    }

    #[test]
    #[ignore = "needs `cargo xtask interop runners`"]
    fn the_workspace_outranks_an_editable_install_of_the_checkout() {
        let project = Project {
            equip: add_python,
            source: |code| ("src/calc/__init__.py".into(), (PYTEST.source)(code).1),
            ..PYTEST
        };
        let scene = project.scene();
        scene.write("pyproject.toml", PACKAGE);
        scene.write(".gitignore", ".venv\n*.egg-info\n");
        shell(&scene, "python3 -m venv .venv; .venv/bin/pip install pytest -e .");
        scene.commit("Start");

        assert_lands(&scene, PYTEST.id);
    }

    #[test]
    #[ignore = "needs `cargo xtask interop runners`"]
    fn a_missing_pytest_is_named_before_any_agent_call() {
        let scene = Project { equip: add_python, ..PYTEST }.scene();
        scene.commit("Start");

        scene.build().exits(2).says("No module named pytest").says("install pytest");
        assert!(scene.calls().is_empty());
    }

    #[test]
    #[ignore = "needs `cargo xtask interop runners`"]
    fn green_adds_a_dependency_and_the_users_environment_stays_as_it_was() {
        let with_six = PACKAGE.replace("[]", "['six']");
        for manifest in [file("requirements.txt", "six\n"), file("pyproject.toml", &with_six)] {
            let scene = PYTEST.scene();
            stage(&scene, "green.two", &[(PYTEST.source)(NEEDS_SIX), manifest], "");
            scene.commit("Start");

            assert_lands(&scene, PYTEST.id);
            shell(&scene, r#"! "$VIRTUAL_ENV/bin/python" -c 'import six'"#);
        }
    }

    #[test]
    #[ignore = "needs `cargo xtask interop runners`"]
    fn a_failed_install_on_the_base_is_a_broken_environment() {
        let scene = PYTEST.scene();
        scene.write("requirements.txt", "six<0\n");
        scene.commit("Start");

        scene.build().exits(2).says("the dependencies did not install with pip").says("six<0");
        assert!(scene.calls().is_empty());
    }
}

/// Projects whose environment a package manager makes.
mod managed {
    use super::*;

    fn scene_with(tool: &str, manifest: &str) -> Scene {
        let mut scene = PYTEST.scene();
        scene.link_tool(tool, &installed("python-tools/bin").join(tool));
        scene.set_var("UV_PYTHON", installed("python/bin/python3").canonicalize().unwrap());
        scene.set_var("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring");
        scene.write(
            "pyproject.toml",
            &format!("{PACKAGE}requires-python = '>=3.10,<4'\n{manifest}"),
        );
        scene
    }

    #[test]
    #[ignore = "needs `cargo xtask interop runners`"]
    fn green_adds_a_dependency_with_uv_or_poetry() {
        for (tool, setting) in [("uv", "package"), ("poetry", "package-mode")] {
            let groups = "[dependency-groups]\ndev = ['pytest']";
            let scene = scene_with(tool, &format!("{groups}\n[tool.{tool}]\n{setting} = false\n"));
            shell(&scene, &format!("{tool} lock"));
            stage(&scene, "green.two", &[(PYTEST.source)(NEEDS_SIX)], &format!("{tool} add six"));
            scene.commit("Start");

            assert!(assert_lands(&scene, PYTEST.id).contains(&format!("{tool} run")));
            shell(&scene, r#"! "$VIRTUAL_ENV/bin/python" -c 'import six'"#);
        }
    }

    #[test]
    #[ignore = "needs `cargo xtask interop runners`"]
    fn hundreds_of_old_findings_block_nobody_and_hide_no_new_one() {
        let scene = scene_with("ruff", "[tool.ruff.lint]\nselect = ['F']\n[tool.mypy]\n");
        scene.link_tool("mypy", &installed("python-tools/bin/mypy"));
        // The new findings come between these, in the middle of the output.
        for path in ["a.py", "z.py"] {
            scene.write(path, &String::from_iter((0..300).map(|n| format!("print(gone_{n})\n"))));
        }
        for (id, code) in [("ruff", "import os"), ("mypy", "x: int = ''")] {
            stage(&scene, &format!("red.{id}"), &[(PYTEST.test)(TWO)], "");
            let source = (PYTEST.source)(&format!("{code}\n{}", PYTEST.two));
            stage(&scene, &format!("green.{id}"), &[source], "");
        }
        scene.features(&["ruff", "mypy", "two"].map(|id| item(id, &[])));
        scene.commit("Start");

        scene.build().exits(1).says("`ruff` exited with 1").says("`mypy` exited with 1");
        assert_eq!(scene.states(), ["ruff parked", "mypy parked", "two landed"]);
    }
}
