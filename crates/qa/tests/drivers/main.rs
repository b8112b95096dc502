//! The apps that need no browser, used through whole sessions.

mod http;
mod ios;
mod other;
mod terminal;

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use autoland_host::sandbox::Sandbox;
use autoland_model::qa::{Action, App, AppKind, Flow, Performed, Recording, Take};
use autoland_qa::{Programme, Session, Site, host, recording};
use tempfile::TempDir;

/// The interpreter itself, since a version manager's stand-in needs more on its PATH.
static PYTHON: LazyLock<PathBuf> = LazyLock::new(|| {
    let asked = Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
    String::from_utf8(asked.expect("these tests need python3").stdout).unwrap().trim().into()
});

/// A checkout, with only `python3` and a few small tools on its PATH.
struct Bench {
    root: TempDir,
    app: App,
    sandboxed: bool,
}

impl Bench {
    fn new(kind: AppKind, start: &str, files: &[(&str, &str)]) -> Self {
        let app = App { kind, start: start.into(), ..App::default() };
        let bench = Self { root: TempDir::new().unwrap(), app, sandboxed: false };
        for folder in ["checkout", "scratch", "private", "bin", "home/.cargo"] {
            fs_err::create_dir_all(bench.path(folder)).unwrap();
        }
        let tools = ["sh", "cat", "cp", "ln", "sleep"].map(|it| (it, which::which(it).unwrap()));
        for (name, tool) in tools.into_iter().chain([("python3", PYTHON.clone())]) {
            std::os::unix::fs::symlink(tool, bench.path("bin").join(name)).unwrap();
        }
        files.iter().for_each(|(path, text)| bench.write(&format!("checkout/{path}"), text));
        bench
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.path(path);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(&path, text).unwrap();
        fs_err::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Replays `flows`. The first take is the cold start.
    fn replay(&self, flows: &[&[Action]]) -> Recording {
        let flow = |(index, actions): (usize, &&[Action])| Flow {
            name: format!("flow-{index}"),
            actions: actions.to_vec(),
            ..Flow::default()
        };
        let _ = fs_err::remove_dir_all(self.path("recording"));
        let session = Session {
            app: self.app.clone(),
            browser: None,
            patience: Duration::from_secs(20),
            folder: self.path("recording"),
            programme: Programme::Replay(flows.iter().enumerate().map(flow).collect()),
        };
        let writable = vec![self.path("checkout"), self.path("scratch"), "/dev/null".into()];
        let env = [("PATH", self.path("bin")), ("HOME", self.path("home"))];
        let site = Site {
            checkout: self.path("checkout"),
            scratch: self.path("scratch"),
            private: self.path("private"),
            sandbox: self.sandboxed.then(|| Sandbox { writable, ..Sandbox::default() }),
            port: TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port(),
            env: env.map(|(name, path)| (name.to_owned(), path.into())).into(),
        };
        host(&session, &site).unwrap();
        recording(&session.folder).unwrap()
    }

    /// The steps of one flow after its start, none of which may miss.
    fn pass(&self, actions: &[Action]) -> Vec<Performed> {
        let recording = self.replay(&[actions]);
        assert_eq!(recording.trouble, None);
        assert_eq!(miss(&recording.takes[1]), None, "{:#?}", recording.takes[1].steps);
        recording.takes[1].steps[1..].to_vec()
    }

    fn picture(&self, step: &Performed) -> Vec<u8> {
        fs_err::read(self.path("recording").join(step.picture.as_ref().unwrap())).unwrap()
    }
}

fn miss(take: &Take) -> Option<&str> {
    take.steps.iter().find_map(|step| step.miss.as_deref())
}

/// The miss of each take after the cold start, or nothing where there is none.
fn misses(recording: &Recording) -> Vec<&str> {
    recording.takes[1..].iter().map(|take| miss(take).unwrap_or_default()).collect()
}

fn faults(steps: &[Performed]) -> Vec<&str> {
    steps.iter().flat_map(|step| &step.faults).map(|fault| fault.what.as_str()).collect()
}

fn expect(text: &str) -> Action {
    Action::Expect { text: text.into(), absent: false }
}

fn expect_no(text: &str) -> Action {
    Action::Expect { text: text.into(), absent: true }
}

fn click(target: &str) -> Action {
    Action::Click { target: target.into(), times: 1 }
}

fn screenshot() -> Action {
    Action::Screenshot { name: "end".into(), expected: String::new(), log: String::new() }
}
