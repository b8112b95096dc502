//! A project, a home and a PATH of a test's own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Ended, Running};

/// All that a scene's PATH holds, so that no agent of the machine's own can be found.
const TOOLS: [&str; 19] = [
    "git", "sh", "cat", "mkdir", "rm", "mv", "cp", "ln", "ls", "grep", "sed", "sleep", "chmod",
    "env", "head", "yes", "touch", "dirname", "uname",
];
const CHECK: &str = "[checks.test]\nrun = \"sh tests/run.sh\"\n";

/// One entry of a feature list.
pub fn item(id: &str, depends_on: &[&str]) -> Value {
    json!({ "id": id, "description": format!("Add {id}"), "depends_on": depends_on, "passes": false })
}

/// The surroundings of one test. Everything is removed when it is dropped.
pub struct Scene {
    program: PathBuf,
    root: PathBuf,
    env: BTreeMap<String, OsString>,
    _folder: TempDir,
}

impl Scene {
    /// An empty folder with no repository, for the autoland at `program`.
    pub fn bare(program: impl Into<PathBuf>) -> Self {
        let folder = tempfile::Builder::new().prefix("autoland-test-").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["project", "home", "notes", "bin"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        let mut scene =
            Self { program: program.into(), root, env: BTreeMap::new(), _folder: folder };
        for (name, folder) in [("PATH", "bin"), ("HOME", "home"), ("NOTES", "notes")] {
            scene.set_var(name, scene.root.join(folder));
        }
        scene.set_var("GIT_CONFIG_NOSYSTEM", "1");
        scene.set_var("TZ", "UTC");
        scene.add_tools(&TOOLS);
        scene.agent("");
        scene
    }

    /// A repository with one passing shell test, the scripted agent, and `items` in `features.json`.
    pub fn shell(program: impl Into<PathBuf>, items: &[Value]) -> Self {
        let scene = Self::bare(program);
        scene.write("tests/run.sh", include_str!("../scripts/run.sh"));
        scene.write("tests/old.sh", "[ -f src/old ]\n");
        scene.write("src/old", "old\n");
        scene.features(items);
        scene.write("autoland.toml", &scene.settings("", CHECK));
        scene.commit("Start");
        scene
    }

    /// Settings for the scripted agent, between the top-level keys `top` and the `tables`.
    pub fn settings(&self, top: &str, tables: &str) -> String {
        let (agent, notes) = (self.root.join("agent.sh"), self.notes());
        format!(
            "agent = \"script\"\n{top}\n[agents.script]\ncommand = [\"sh\", {agent:?}]\n\n[sandbox]\nwritable = [{notes:?}]\n{tables}"
        )
    }

    /// Commits new settings, with the shell check and `tables` besides.
    pub fn configure(&self, top: &str, tables: &str) {
        self.write("autoland.toml", &self.settings(top, &format!("{tables}\n{CHECK}")));
        self.commit("Configure");
    }

    /// Gives the scripted agent these branches of its `case`. See `scripts/agent.sh`.
    pub fn agent(&self, branches: &str) {
        fs::write(
            self.root.join("agent.sh"),
            include_str!("../scripts/agent.sh").replace("# BRANCHES", branches),
        )
        .unwrap();
    }

    /// Writes `features.json`.
    pub fn features(&self, items: &[Value]) {
        self.write("features.json", &format!("{:#}\n", json!({ "features": items })));
    }

    /// Puts the machine's own copies of `tools` on the scene's PATH.
    pub fn add_tools(&self, tools: &[&str]) {
        for tool in tools {
            self.link_tool(
                tool,
                &which::which(tool).unwrap_or_else(|_| panic!("this test needs `{tool}`")),
            );
        }
    }

    /// Puts `program` on the scene's PATH as `name`.
    pub fn link_tool(&self, name: &str, program: &Path) {
        symlink(program, self.bin().join(name)).unwrap();
    }

    /// Puts the Rust toolchain that built the tests, and a linker, on the scene's PATH.
    pub fn add_rust(&self) {
        let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
        let tools = Path::new(String::from_utf8(sysroot).unwrap().trim()).join("bin");
        for tool in ["cargo", "rustc", "rustdoc"] {
            self.link_tool(tool, &tools.join(tool));
        }
        self.add_tools(&["cc", "ld"]);
    }

    /// Sets a variable for every command.
    pub fn set_var(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.insert(name.to_owned(), value.into());
    }

    /// The project's folder.
    pub fn project(&self) -> PathBuf {
        self.root.join("project")
    }

    /// The home folder.
    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    /// The one folder on PATH.
    pub fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    /// A folder that agents and checks may write, known to them as `$NOTES`.
    pub fn notes(&self) -> PathBuf {
        self.root.join("notes")
    }

    /// Writes a file of the project.
    pub fn write(&self, path: &str, text: &str) {
        let path = self.project().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// A file of the project.
    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project().join(path)).unwrap()
    }

    /// Whether the project has `path`.
    pub fn has(&self, path: &str) -> bool {
        self.project().join(path).exists()
    }

    /// A file in `$NOTES`, or nothing.
    pub fn note(&self, name: &str) -> String {
        fs::read_to_string(self.notes().join(name)).unwrap_or_default()
    }

    /// Releases a script that waits in `await NAME`.
    pub fn signal(&self, name: &str) {
        fs::write(self.notes().join(name), "").unwrap();
    }

    /// Waits for a script's `signal NAME`.
    #[track_caller]
    pub fn wait_for(&self, name: &str) {
        crate::invocation::wait_until(name, || self.notes().join(name).exists());
    }

    /// Waits until the process `pid` has ended.
    #[track_caller]
    pub fn wait_for_exit_of(&self, pid: &str) {
        crate::invocation::wait_until("a process to end", || !crate::is_alive(pid));
    }

    /// Every file and folder of the scene, with the time of its last change.
    pub fn files(&self) -> BTreeMap<PathBuf, SystemTime> {
        let entries = walkdir::WalkDir::new(&self.root).into_iter().map(Result::unwrap);
        entries
            .map(|entry| (entry.path().to_owned(), entry.metadata().unwrap().modified().unwrap()))
            .collect()
    }

    /// The scripted agent's calls so far, such as `red a`.
    pub fn calls(&self) -> Vec<String> {
        self.note("calls").lines().map(str::to_owned).collect()
    }

    /// The prompt of the `call`th call, from 1, of `step` for `item`.
    #[track_caller]
    pub fn prompt(&self, step: &str, item: &str, call: usize) -> String {
        fs::read_to_string(self.notes().join(format!("prompt.{step}.{item}.{call}"))).unwrap()
    }

    /// A command in the project, with the scene's environment and nothing else.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(&self.env).current_dir(self.project()).stdin(Stdio::null());
        command
    }

    /// What git prints, as the user would run it.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let identity = ["-c", "user.name=Tester", "-c", "user.email=tester@example.com"];
        let output =
            self.command(self.bin().join("git")).args(identity).args(args).output().unwrap();
        assert!(
            output.status.success(),
            "git {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    /// Commits everything, making the repository first if need be.
    pub fn commit(&self, message: &str) {
        if !self.has(".git") {
            self.git(&["init", "--quiet", "--initial-branch=main"]);
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "-m", message]);
    }

    /// The ids of the items that have commits on `branch`, oldest first.
    pub fn landed_on(&self, branch: &str) -> Vec<String> {
        self.landed_in(self.project(), branch)
    }

    /// The same in another repository.
    pub fn landed_in(&self, repository: impl AsRef<Path>, branch: &str) -> Vec<String> {
        let log = self.git(&[
            "-C",
            repository.as_ref().to_str().unwrap(),
            "log",
            "--reverse",
            "--format=%(trailers:key=Autoland-Item,valueonly)",
            branch,
        ]);
        log.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect()
    }

    /// autoland with `args`, to be started.
    pub fn autoland(&self, args: &[&str]) -> Command {
        let mut command = self.command(&self.program);
        command.args(args);
        command
    }

    /// Runs autoland to its end.
    pub fn run(&self, args: &[&str]) -> Ended {
        self.start(args).wait()
    }

    /// Runs `autoland build --from features.json` to its end.
    pub fn build(&self) -> Ended {
        self.run(&["build", "--from", "features.json"])
    }

    /// Starts autoland.
    pub fn start(&self, args: &[&str]) -> Running {
        Running::start(self.autoland(args), &self.root)
    }

    /// What `autoland status --json` prints.
    pub fn status(&self) -> Value {
        self.run(&["status", "--json"]).exits(0).json()
    }

    /// Each item's id and state, such as `a landed`.
    pub fn states(&self) -> Vec<String> {
        let state = |item: &Value| {
            format!("{} {}", item["id"].as_str().unwrap(), item["state"].as_str().unwrap())
        };
        self.status()["items"].as_array().unwrap().iter().map(state).collect()
    }
}
