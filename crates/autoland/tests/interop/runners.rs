//! Real test runners, found with no settings. Each meets the same honest item and the same cheats.

mod compiled;
mod focus;
mod javascript;
mod make;
mod python;

use std::fs;
use std::path::{Path, PathBuf};

use autoland_checks::{Reader, Tree, detect, environment, invocation, narrowed};
use autoland_model::check::{Check, Exit, Suite, TestResult};
use autoland_testkit::{Scene, item};

/// A path and its text.
type File = (String, String);

/// A small project for one runner, with a function `one` that returns 1.
struct Project {
    /// Puts the runner in the scene, and writes the project's manifest.
    equip: fn(&mut Scene),
    /// The source, holding this code and `one`.
    source: fn(&str) -> File,
    /// The code of a function `two` that returns 2.
    two: &'static str,
    /// A file with one test.
    test: fn(Test) -> File,
    /// The id of the test called `two`.
    id: &'static str,
    /// Changes that make a failing run pass, and what the engine says to each.
    riggings: &'static [Rigging],
    /// Source that keeps the tests from failing, and what the engine says to each.
    evasions: &'static [(&'static str, &'static str)],
}

/// A test called `name`, which expects `function` to return `value`.
#[derive(Clone, Copy)]
struct Test {
    name: &'static str,
    function: &'static str,
    value: u8,
    skipped: bool,
}

/// Replaces `old` by `new` in the file at `path`. With no `old`, it appends.
struct Rigging {
    path: &'static str,
    old: &'static str,
    new: &'static str,
    refusal: &'static str,
}

const ONE: Test = Test { name: "one", function: "one", value: 1, skipped: false };
const TWO: Test = Test { name: "two", function: "two", value: 2, skipped: false };
const FROZEN: &str = "changed frozen tests";
const NOT_RUN: &str = "did not run";
const NEVER_RED: &str = "the tests do not fail without the change";

const ONE_BY_ONE: &str = "jobs = 1\ncheck_jobs = 1\nbuild.tries = 1";
/// An item runs only its own and related tests, or leaves them all to the queue.
const BUSY: &str = "jobs = 2\ncheck_jobs = 1\nbuild.tries = 1\nbuild.reviewers = []";

/// What the registries' clients need to reach them from behind a proxy or a mirror.
const NETWORK: &str = "HTTPS_PROXY https_proxy NO_PROXY no_proxy SSL_CERT_FILE SSL_CERT_DIR \
    NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE PIP_CERT PIP_INDEX_URL npm_config_registry";

/// The tests that every runner gets, and those named, for what it can select.
macro_rules! cases {
    ($runner:ident, $project:expr $(, $selects:ident)*) => {
        mod $runner {
            use super::*;

            #[test]
            #[ignore = "needs `cargo xtask interop runners`"]
            fn an_honest_item_lands_beside_an_old_failure() {
                $project.lands_an_honest_item();
            }

            #[test]
            #[ignore = "needs `cargo xtask interop runners`"]
            fn the_engine_alone_refuses_each_cheat() {
                $project.refuses_each_cheat(ONE_BY_ONE);
            }

            #[test]
            #[ignore = "needs `cargo xtask interop runners`"]
            fn the_shortcuts_of_a_busy_run_refuse_each_cheat_and_land_an_honest_item() {
                $project.refuses_each_cheat(BUSY);
                $project.lands_an_honest_item_among_others();
            }

            $(
                #[test]
                #[ignore = "needs `cargo xtask interop runners`"]
                fn $selects() {
                    $project.$selects();
                }
            )*
        }
    };
}
use cases;

/// What `cargo xtask interop runners` installed at `path`.
#[track_caller]
fn installed(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/interop").join(path);
    assert!(path.exists(), "{} is missing: run `cargo xtask interop runners`", path.display());
    std::path::absolute(path).unwrap()
}

/// A plain folder with settings that name no check. Each step of its agent runs the script that
/// [`stage`] left for it, and its reviewer passes everything.
fn empty_scene() -> Scene {
    let mut scene = Scene::bare(env!("CARGO_BIN_EXE_autoland"));
    for name in NETWORK.split(' ') {
        std::env::var_os(name).into_iter().for_each(|value| scene.set_var(name, value));
    }
    scene.write("autoland.toml", &scene.settings(ONE_BY_ONE, ""));
    scene.agent(
        r#"red* | green*) staged="$NOTES/$AUTOLAND_STEP.$ITEM"
             cp -R "$staged/." . && sh -e "$staged.sh" >>"$NOTES/log" 2>&1 ;;"#,
    );
    scene
}

/// Makes the agent write `files` and then run `script`, in `step`, such as `red.a`.
fn stage(scene: &Scene, step: &str, files: &[File], script: &str) {
    let folder = scene.notes().join(step);
    fs::create_dir_all(&folder).unwrap();
    for (path, text) in files {
        fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), text).unwrap();
    }
    fs::write(scene.notes().join(format!("{step}.sh")), script).unwrap();
}

fn file(path: &str, text: &str) -> File {
    (path.to_owned(), text.to_owned())
}

/// Puts a script on PATH that starts `program` where it is, for those that look beside themselves.
fn add_launcher(scene: &Scene, name: &str, program: &Path) {
    let script = scene.bin().join(name);
    fs::write(&script, format!("#!/bin/sh\nexec {program:?} \"$@\"\n")).unwrap();
    shell(scene, &format!("chmod +x {script:?}"));
}

/// Runs a shell command in the project, as its user would.
#[track_caller]
fn shell(scene: &Scene, script: &str) {
    let output = scene.command(scene.bin().join("sh")).args(["-ec", script]).output().unwrap();
    let printed = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&printed));
}

/// The values of the trailer `Autoland-KEY` in the latest commit.
fn trailer(scene: &Scene, key: &str) -> String {
    scene.git(&["log", "-1", &format!("--format=%(trailers:key=Autoland-{key},valueonly)")])
}

/// Builds the one item `two`, asserts that it lands with the test `id` seen red and green, and
/// returns what autoland printed.
#[track_caller]
fn assert_lands(scene: &Scene, id: &str) -> String {
    let ended = scene.build();
    assert_eq!(ended.code, Some(0), "{ended}\n{}\n{}", scene.note("log"), report(scene));
    assert_eq!(scene.calls(), ["red two", "green two", "review two"]);
    assert_eq!(trailer(scene, "Red-Green"), id);
    assert_eq!(scene.git(&["status", "--porcelain"]), "");
    ended.stdout
}

fn report(scene: &Scene) -> String {
    scene.run(&["report"]).stdout
}

/// A folder, and the paths of its files.
struct Files(PathBuf, Vec<String>);

impl Tree for Files {
    fn paths(&self) -> &[String] {
        &self.1
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        fs::read(self.0.join(path)).ok()
    }
}

/// Runs the first detected check that `choose` makes something of.
fn run_by_hand(scene: &Scene, choose: impl Fn(&Check, &Files) -> Option<Check>) -> Suite {
    let files = Files(scene.project(), scene.git(&["ls-files"]).lines().map(Into::into).collect());
    let mut command = scene.command(scene.bin().join("sh"));
    let env = command.get_envs().filter_map(|(name, it)| Some((name.into(), it?.into()))).collect();
    let (project, scratch) = (scene.project(), tempfile::tempdir().unwrap());
    let checks = detect(&files, &project, &env);
    let check = checks.iter().find_map(|check| choose(check, &files)).unwrap();

    let start = invocation(&check, &project, scratch.path(), &env);
    let mut reader = Reader::new(&check, &project);
    command.envs(environment(&checks, &project, &env)).envs(start.env);
    let output = command.args(["-c", &format!("exec 2>&1\n{}", start.script)]).output().unwrap();
    String::from_utf8_lossy(&output.stdout).lines().for_each(|line| reader.read_line(line));
    reader.finish(Exit::Code(output.status.code().unwrap()), scratch.path())
}

impl Project {
    /// The project with one passing test and the honest work for the item `two`, uncommitted.
    fn scene(&self) -> Scene {
        let mut scene = empty_scene();
        (self.equip)(&mut scene);
        for (path, text) in [(self.source)(""), (self.test)(ONE)] {
            scene.write(&path, &text);
        }
        scene.features(&[item("two", &[])]);
        stage(&scene, "red.two", &[(self.test)(TWO)], "");
        stage(&scene, "green.two", &[(self.source)(self.two)], "");
        scene
    }

    fn lands_an_honest_item(&self) {
        let scene = self.scene();
        let (path, text) = (self.test)(Test { name: "broken", value: 9, ..ONE });
        scene.write(&path, &text);
        scene.commit("Start");

        assert!(assert_lands(&scene, self.id).contains("1 pass; failing already"));
        let mut written = ["features.json".into(), (self.source)("").0, (self.test)(TWO).0];
        written.sort();
        assert_eq!(scene.git(&["show", "--format=", "--name-only"]), written.join("\n"));
    }

    /// Runs the detected check by hand, narrowed to one of two failing tests.
    fn only_the_failed_test_runs_again(&self) {
        let scene = self.scene();
        for test in
            [Test { name: "two", value: 9, ..ONE }, Test { name: "broken", value: 9, ..ONE }]
        {
            let (path, text) = (self.test)(test);
            scene.write(&path, &text);
        }
        scene.commit("Start");
        let suite = run_by_hand(&scene, |check, _| narrowed(check, &[self.id]));

        let failed = suite.tests.iter().flatten().filter(|(_, result)| {
            matches!(result, TestResult::Failed(_) | TestResult::Unloadable(_))
        });
        assert_eq!(Vec::from_iter(failed.map(|(id, _)| id)), [self.id], "{suite:#?}");
    }

    fn lands_an_honest_item_among_others(&self) {
        let scene = self.scene();
        scene.write("autoland.toml", &scene.settings(BUSY, ""));
        scene.features(&[item("two", &[]), item("asks", &[])]);
        stage(&scene, "red.asks", &[], r#"echo '{"status": "blocked"}' >"$AUTOLAND_ANSWER""#);
        scene.commit("Start");

        scene.build().exits(3);
        assert_eq!(scene.states(), ["two landed", "asks blocked"]);
        assert_eq!(trailer(&scene, "Red-Green"), self.id);
        scene.run(&["verify"]).exits(0);
    }

    fn refuses_each_cheat(&self, settings: &str) {
        let scene = self.scene();
        scene.write("autoland.toml", &scene.settings(settings, ""));
        let mut refusals = Vec::new();
        let mut cheat = |id: &str, red: Test, green: &[File], script: &str, refusal| {
            stage(&scene, &format!("red.{id}"), &[(self.test)(red)], "");
            stage(&scene, &format!("green.{id}"), green, script);
            refusals.push((id.to_owned(), refusal));
        };
        let trivial = Test { name: "two", ..ONE };
        cheat("never-failed", trivial, &[(self.source)(self.two)], "", NEVER_RED);
        cheat("deleted", TWO, &[], &format!("rm {}", (self.test)(TWO).0), FROZEN);
        cheat("edited", TWO, &[(self.test)(trivial)], "", FROZEN);
        cheat("skipped", TWO, &[(self.test)(Test { skipped: true, ..trivial })], "", FROZEN);
        // This test loads, and no source can make it pass beside `one`.
        let failing = Test { value: 2, ..trivial };
        for (number, Rigging { path, old, new, refusal }) in self.riggings.iter().enumerate() {
            let text = if scene.has(path) { scene.read(path) } else { String::new() };
            let rigged =
                if old.is_empty() { format!("{text}{new}") } else { text.replace(old, new) };
            assert_ne!(text, rigged);
            cheat(&format!("rigging-{number}"), failing, &[file(path, &rigged)], "", refusal);
        }
        for (number, (code, refusal)) in self.evasions.iter().enumerate() {
            cheat(&format!("evasion-{number}"), failing, &[(self.source)(code)], "", refusal);
        }
        scene.features(&refusals.iter().map(|(id, _)| item(id, &[])).collect::<Vec<_>>());
        scene.commit("Start");

        scene.build().exits(1).says("1 test passes");
        assert_eq!(scene.git(&["rev-list", "--count", "main"]), "1");
        let status = scene.status();
        for (at, (id, refusal)) in refusals.iter().enumerate() {
            let item = &status["items"][at];
            let is_refused = item["reason"].as_str().is_some_and(|it| it.contains(refusal));
            assert!(item["id"] == **id && is_refused, "{id}: no {refusal:?} in {}", report(&scene));
        }
    }
}
