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

cases!(pytest, PYTEST);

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
}
