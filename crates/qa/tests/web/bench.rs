//! A checkout with a web app in it, and short ways to write flows.

use std::net::TcpListener;
use std::path::PathBuf;
use std::time::Duration;

use autoland_host::sandbox::Sandbox;
use autoland_model::qa::{Action, App, AppKind, Flow, Performed, Recording, Take};
use autoland_qa::{Programme, Session, Site, host, recording};
use tempfile::TempDir;

pub(crate) struct Bench {
    pub(crate) session: Session,
    pub(crate) site: Site,
    pub(crate) root: TempDir,
}

impl Bench {
    /// An app in the sandbox, whose first page has the body `index`.
    pub(crate) fn new(index: &str) -> Self {
        let root = TempDir::new().unwrap();
        let [checkout, scratch, private, folder] =
            ["checkout", "scratch", "private", "recording"].map(|name| root.path().join(name));
        for folder in [&checkout, &scratch, &private] {
            std::fs::create_dir(folder).unwrap();
        }
        std::fs::write(checkout.join("app.py"), include_str!("app.py")).unwrap();
        let writable = vec![checkout.clone(), scratch.clone(), "/dev/null".into()];
        let sandbox = Some(Sandbox { writable, ..Sandbox::default() });
        let site = Site { checkout, scratch, private, sandbox, port: free_port(), env: Vec::new() };
        let session = Session {
            app: App { kind: AppKind::Web, start: "exec python3 app.py".into(), ..App::default() },
            browser: Some(chromium()),
            patience: Duration::from_secs(20),
            folder,
            programme: Programme::Replay(Vec::new()),
        };
        Self { session, site, root }.with_page("index.html", index)
    }

    pub(crate) fn with_page(self, name: &str, body: &str) -> Self {
        let page = format!("<!doctype html><meta charset=utf-8>{body}");
        std::fs::write(self.site.checkout.join(name), page).unwrap();
        self
    }

    pub(crate) fn hold(&self, programme: Programme) -> Recording {
        host(&Session { programme, ..self.session.clone() }, &self.site).unwrap();
        recording(&self.session.folder).unwrap()
    }

    /// The takes of a replay that met no trouble, with the cold start first.
    pub(crate) fn replay(&self, flows: impl Into<Vec<Flow>>) -> Vec<Take> {
        let recording = self.hold(Programme::Replay(flows.into()));
        assert_eq!(recording.trouble, None);
        recording.takes
    }

    pub(crate) fn picture(&self, step: &Performed) -> Vec<u8> {
        std::fs::read(self.session.folder.join(step.picture.as_ref().unwrap())).unwrap()
    }
}

fn chromium() -> PathBuf {
    let names = ["chromium", "chromium-browser", "google-chrome"];
    names.iter().find_map(|name| which::which(name).ok()).expect("these tests need Chromium")
}

pub(crate) fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub(crate) fn faults(step: &Performed) -> Vec<String> {
    step.faults.iter().map(|fault| format!("{:?}: {}", fault.kind, fault.what)).collect()
}

/// Every action was done, and no step or view has a fault.
#[track_caller]
pub(crate) fn assert_clean(take: &Take) {
    for step in take.steps.iter().chain(&take.views) {
        assert_eq!((&step.miss, faults(step)), (&None, vec![]), "at: {}", step.action);
    }
    assert_eq!(take.steps.len(), take.flow.actions.len() + 1);
}

pub(crate) fn flow(name: &str, actions: impl Into<Vec<Action>>) -> Flow {
    Flow { name: name.into(), actions: actions.into(), ..Flow::default() }
}

pub(crate) fn open(path: &str) -> Action {
    Action::Open { path: path.into() }
}

pub(crate) fn click(target: &str) -> Action {
    Action::Click { target: target.into(), times: 1 }
}

pub(crate) fn fill(target: &str, text: &str) -> Action {
    Action::Type { target: target.into(), text: text.into() }
}

pub(crate) fn press(key: &str) -> Action {
    Action::Press { key: key.into(), times: 1 }
}

pub(crate) fn expect(text: &str) -> Action {
    Action::Expect { text: text.into(), absent: false }
}

pub(crate) fn expect_no(text: &str) -> Action {
    Action::Expect { text: text.into(), absent: true }
}

pub(crate) fn expect_in(target: &str, text: &str) -> Action {
    Action::ExpectIn { target: target.into(), text: text.into(), absent: false }
}

pub(crate) fn expect_not_in(target: &str, text: &str) -> Action {
    Action::ExpectIn { target: target.into(), text: text.into(), absent: true }
}

/// The miss of each take after the cold start, or nothing where there is none.
pub(crate) fn misses(takes: &[Take]) -> Vec<&str> {
    takes[1..].iter().map(|take| take.first_miss().map_or("", |(_, why)| why)).collect()
}
