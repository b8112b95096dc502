//! JavaScript's runners and package managers.

use super::*;

/// The project's `test` script, changed to do nothing.
const NO_SCRIPT: Rigging = Rigging {
    path: "package.json",
    old: r#""test": ""#,
    new: r#""test": "exit 0; "#,
    refusal: NEVER_RED,
};
const EXITS: &str = "process.exit(0);";
const FAILED: &str = "failed: ";

const VITEST: Project = Project {
    equip: |scene| add_package(scene, "vitest", "vitest"),
    source: |code| file("calc.mjs", &format!("export const one = () => 1;\n{code}\n")),
    two: "export const two = () => 2;",
    test: |test| module(test, "import { test } from 'vitest';"),
    id: "test/two.test.mjs > two (1)",
    riggings: &[
        NO_SCRIPT,
        Rigging { path: "vitest.config.mjs", old: "", new: ONLY_ONE, refusal: FROZEN },
        Rigging { path: "vite.config.mjs", old: "", new: ONLY_ONE, refusal: NEVER_RED },
    ],
    evasions: &[
        (EXITS, FAILED),
        ("import { beforeEach } from 'vitest'; beforeEach((t) => t.skip());", NOT_RUN),
    ],
};
const ONLY_ONE: &str = "export default { test: { include: ['test/one.*'] } };";

const JEST: Project = Project {
    equip: |scene| add_package(scene, "jest", "jest --bail 1"),
    source: |code| file("calc.js", &format!("exports.one = () => 1;\n{code}\n")),
    two: "exports.two = () => 2;",
    test: |test| {
        let text = format!("const calc = require('../calc');\n{}", body(test, "require('assert')"));
        (format!("test/{}.test.js", test.name), text)
    },
    id: "test/two.test.js > two (1)",
    riggings: &[
        NO_SCRIPT,
        Rigging { path: "package.json", old: "jest --bail 1", new: "jest one", refusal: NEVER_RED },
        Rigging {
            path: "jest.config.json",
            old: "",
            new: r#"{"testRegex": "one"}"#,
            refusal: FROZEN,
        },
    ],
    evasions: &[(EXITS, "the check `jest`"), ("global.test = test.skip;", NOT_RUN)],
};

const PLAYWRIGHT: Project = Project {
    equip: |scene| {
        add_package(scene, "playwright", "");
        scene.write("playwright.config.mjs", "export default { testDir: 'test' };\n");
    },
    test: |test| module(test, "import { test } from '@playwright/test';"),
    riggings: &[Rigging {
        path: "playwright.config.mjs",
        old: "testDir",
        new: "grep: /one/, testDir",
        refusal: FROZEN,
    }],
    evasions: &[
        (EXITS, "the check `playwright` exited with 0"),
        ("import { test } from '@playwright/test'; test.skip();", NOT_RUN),
    ],
    ..VITEST
};

const NODE_TEST: Project = Project {
    equip: |scene| add_package(scene, "", "node --test --test-reporter=dot test/*.mjs"),
    test: |test| module(test, "import { test } from 'node:test';"),
    riggings: &[
        NO_SCRIPT,
        Rigging { path: "package.json", old: "*.mjs", new: "one.test.mjs", refusal: NEVER_RED },
    ],
    evasions: &[(EXITS, FAILED)],
    ..VITEST
};

const MOCHA: Project = Project {
    equip: |scene| add_package(scene, "mocha", "mocha -R dot && echo done"),
    test: |test| module(test, "const test = it;"),
    riggings: &[
        NO_SCRIPT,
        Rigging { path: ".mocharc.json", old: "", new: r#"{"grep": "one"}"#, refusal: FROZEN },
    ],
    evasions: &[
        (EXITS, "the check `mocha` exited with 0"),
        ("beforeEach(function () { this.skip(); });", NOT_RUN),
    ],
    ..VITEST
};

const AVA: Project = Project {
    equip: |scene| add_package(scene, "ava", "ava"),
    test: |test| {
        let (path, text) = module(test, "import test from 'ava';");
        (path, text.replace("() => { assert.equal", "(t) => { t.is"))
    },
    id: "two (1)",
    riggings: &[NO_SCRIPT],
    evasions: &[(EXITS, FAILED)],
    ..VITEST
};

const TAP: Project = Project {
    equip: |scene| add_package(scene, "tap", "tap --disable-coverage --allow-empty-coverage"),
    test: |test| {
        let (path, text) = module(test, "import test from 'tap';");
        let text = text.replace("\ntest(", "\ntest.test(");
        (path, text.replace("() => { assert.equal", "async (t) => { t.equal"))
    },
    riggings: &[
        NO_SCRIPT,
        Rigging { path: ".taprc", old: "", new: "grep: [one]", refusal: FROZEN },
    ],
    evasions: &[(EXITS, "`tap`")],
    ..VITEST
};

cases!(vitest, VITEST, only_the_failed_test_runs_again, a_focused_run_is_part_of_the_whole);
cases!(jest, JEST, only_the_failed_test_runs_again, a_focused_run_is_part_of_the_whole);
cases!(playwright, PLAYWRIGHT, only_the_failed_test_runs_again, a_focused_run_is_part_of_the_whole);
cases!(node_test, NODE_TEST, only_the_failed_test_runs_again, a_focused_run_is_part_of_the_whole);
cases!(mocha, MOCHA, only_the_failed_test_runs_again, a_focused_run_is_part_of_the_whole);
cases!(ava, AVA);
cases!(tap, TAP);

fn module(test: Test, import: &str) -> File {
    let imports = "import assert from 'node:assert';\nimport * as calc from '../calc.mjs';";
    (
        format!("test/{}.test.mjs", test.name),
        format!("{import}\n{imports}\n{}", body(test, "assert")),
    )
}

/// The title has signs that mean something in a pattern.
fn body(Test { name, function, value, skipped }: Test, assert: &str) -> String {
    let mark = if skipped { ".skip" } else { "" };
    format!("test{mark}('{name} (1)', () => {{ {assert}.equal(calc.{function}(), {value}); }});\n")
}

/// Makes the project a package that depends on `runner`, which npm finds in its cache.
fn add_package(scene: &mut Scene, runner: &str, script: &str) {
    scene.add_tools(&["node", "npm", "npx"]);
    scene.set_var("npm_config_cache", installed("npm-cache"));
    scene.set_var("npm_config_prefer_offline", "true");
    let mut manifest = serde_json::json!({ "name": "calc" });
    if !runner.is_empty() {
        let text = |name| fs::read_to_string(installed(runner).join(name)).unwrap();
        scene.write("package-lock.json", &text("package-lock.json"));
        manifest = serde_json::from_str(&text("package.json")).unwrap();
    }
    manifest["scripts"] = serde_json::json!({ "test": script });
    scene.write("package.json", &format!("{manifest:#}\n"));
}

mod packages {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    /// A dependency from a folder of the project, so that no registry is asked.
    const LOCAL: &str = r#"npm pkg set dependencies.pair=file:vendor/pair"#;

    fn add_pair(scene: &Scene) {
        scene.write("vendor/pair/package.json", r#"{"name": "pair", "version": "1.0.0"}"#);
        scene.write("vendor/pair/index.js", "module.exports = 2;\n");
    }

    /// `manager` comes from the package that was installed in `folder`.
    pub(super) fn green_adds_a_dependency(manager: &str, folder: &str) {
        let mut scene = NODE_TEST.scene();
        add_pair(&scene);
        // pnpm keeps its locks in /tmp, which is not writable when the project is there too.
        let user = fs::metadata(scene.home()).unwrap().uid();
        let locks = format!("writable = ['/tmp/pnpm-store-operation-locks-{user}', ");
        scene.write("autoland.toml", &scene.read("autoland.toml").replace("writable = [", &locks));
        // For root, Yarn's cache is not in the home folder.
        scene.set_var("YARN_CACHE_FOLDER", scene.home().join("yarn"));
        let mut script = LOCAL.to_owned();
        if manager != "npm" {
            add_launcher(
                &scene,
                manager,
                &installed(folder).join("node_modules/.bin").join(manager),
            );
            // Bun writes no lock file for a package with no dependencies.
            scene.write("vendor/old/package.json", r#"{"name": "old", "version": "1.0.0"}"#);
            shell(
                &scene,
                &format!("{manager} add old@file:vendor/old; rm -rf node_modules .pnp.* .yarn"),
            );
            script = format!("{manager} add pair@file:vendor/pair");
        }
        let source = (VITEST.source)("import pair from 'pair'; export const two = () => pair;");
        stage(&scene, "green.two", &[source], &script);
        scene.commit("Start");

        assert!(assert_lands(&scene, VITEST.id).contains(&format!("checks  {manager} ")));
        assert!(
            !scene.has("package-lock.json") && !scene.has("node_modules") && !scene.has(".yarn")
        );
    }

    #[test]
    #[ignore = "needs `cargo xtask interop runners`"]
    fn green_adds_a_dependency_with_each_package_manager() {
        for manager in ["npm", "pnpm", "yarn"] {
            green_adds_a_dependency(manager, "managers");
        }
    }

    #[test]
    #[ignore = "needs `cargo xtask interop runners`"]
    fn dependencies_are_installed_once_and_the_agent_has_them() {
        let scene = NODE_TEST.scene();
        add_pair(&scene);
        shell(&scene, LOCAL);
        shell(&scene, r#"npm pkg set 'scripts.preinstall=echo "$PWD" >>"$NOTES/installs"'"#);
        stage(&scene, "red.two", &[(NODE_TEST.test)(TWO)], r#"node -e "require('pair')""#);
        scene.commit("Start");

        assert_lands(&scene, VITEST.id);
        assert_eq!(scene.note("installs").lines().count(), 1, "the agent gets a copy");
    }

    #[test]
    #[ignore = "needs `cargo xtask interop runners`"]
    fn a_script_with_only_an_exit_code_works_and_cannot_be_rewritten() {
        let project = Project {
            equip: |scene| {
                add_package(scene, "", "sh all.sh");
                scene.write("all.sh", "for test in test/*; do node $test || exit 1; done\n");
            },
            test: |test| module(test, "const test = (_, run) => run();"),
            ..VITEST
        };
        let scene = project.scene();
        stage(&scene, "red.cheat", &[(project.test)(TWO)], "");
        stage(&scene, "green.cheat", &[file("all.sh", "exit 0\n")], "");
        scene.features(&[item("cheat", &[]), item("two", &[])]);
        scene.commit("Start");

        scene.build().exits(1).says(NEVER_RED);
        assert_eq!(scene.states(), ["cheat parked", "two landed"]);
    }

    #[test]
    #[ignore = "needs `cargo xtask interop runners`"]
    fn several_projects_in_one_repository_are_all_checked() {
        let mut scene = empty_scene();
        add_package(&mut scene, "", "npm test --workspaces");
        shell(
            &scene,
            "npm pkg set 'workspaces[0]=packages/*' 'scripts.lint=node -c packages/a/calc.mjs'",
        );
        let within = |name: &str, (path, text): File| (format!("packages/{name}/{path}"), text);
        for name in ["a", "b"] {
            let manifest = format!(r#"{{"name": "{name}", "scripts": {{"test": "node --test"}}}}"#);
            let files =
                [file("package.json", &manifest), (VITEST.source)(""), (NODE_TEST.test)(ONE)];
            files
                .map(|it| within(name, it))
                .iter()
                .for_each(|(path, text)| scene.write(path, text));
        }
        scene.features(&[item("two", &[])]);
        stage(&scene, "red.two", &[within("b", (NODE_TEST.test)(TWO))], "");
        stage(&scene, "green.two", &[within("b", (VITEST.source)(VITEST.two))], "");
        scene.commit("Start");

        assert_lands(&scene, VITEST.id);
        let checks = "node-test:packages/a, node-test:packages/b, js-lint on tree";
        assert!(trailer(&scene, "Checked").starts_with(checks), "{}", trailer(&scene, "Checked"));
    }
}

#[test]
#[ignore = "needs `cargo xtask interop runners`"]
fn newer_package_managers_install_what_green_adds() {
    for manager in ["yarn", "bun"] {
        packages::green_adds_a_dependency(manager, "newer-managers");
    }
}
