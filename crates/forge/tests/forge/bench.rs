//! A checkout with a forge, and the other people who use that forge.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use autoland_forge::*;
use autoland_model::ids::Oid;
use autoland_model::ledger::{Demands, judge};
use autoland_testkit::fake_github::FakeGitHub;
pub(crate) use autoland_testkit::gitea::{STRANGER, WRITER};
use tempfile::TempDir;

pub(crate) const BOT: &str = "review-bot";

/// What other people do, by whatever means their forge gives them.
pub(crate) trait People {
    fn open_issue(&self, author: &str, title: &str, body: &str) -> u64;
    fn close(&self, number: u64);
    fn assign(&self, number: u64, login: &str);
    /// Those who are asked for a review.
    fn asked(&self, number: u64) -> Vec<String>;
    fn milestone(&self, number: u64) -> String;
    fn say(&self, number: u64, author: &str, body: &str);
    fn review(&self, number: u64, author: &str, verdict: Verdict);
}

/// What only a server has.
pub(crate) trait Server: People {
    fn report(&self, commit: &Oid, name: &str, state: &str);
    /// Demands an approval and `check` for `main`.
    fn protect_main(&self, check: &str);
    /// Comments on line 1 of `sum.txt`.
    fn say_on_line(&self, number: u64, author: &str, body: &str);
    fn open_pull(&self, author: &str, head: &str, body: &str) -> u64;
}

/// Notes each wait, and skips it.
#[derive(Default)]
pub(crate) struct Stopwatch(Mutex<Vec<u64>>);

impl Stopwatch {
    pub(crate) const START: u64 = 1_000_000;

    pub(crate) fn waits(&self) -> Vec<u64> {
        self.0.lock().unwrap().clone()
    }
}

impl Clock for Stopwatch {
    fn now(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(Self::START + self.waits().iter().sum::<u64>())
    }

    fn sleep(&self, time: Duration) -> anyhow::Result<()> {
        self.0.lock().unwrap().push(time.as_secs());
        Ok(())
    }
}

pub(crate) fn environment(pairs: &[(&str, &str)]) -> BTreeMap<OsString, OsString> {
    pairs.iter().map(|(name, value)| (name.into(), value.into())).collect()
}

pub(crate) struct Bench<P> {
    pub(crate) people: P,
    pub(crate) forge: Box<dyn Forge>,
    pub(crate) checkout: TempDir,
    remote: Option<String>,
}

impl<P> Bench<P> {
    /// Makes `main`, with one commit.
    pub(crate) fn new(
        people: P,
        checkout: TempDir,
        remote: Option<String>,
        forge: Box<dyn Forge>,
    ) -> Self {
        let bench = Self { people, forge, checkout, remote };
        bench.git(&["init", "--initial-branch=main"]);
        bench.git(&["config", "user.name", "Test"]);
        bench.git(&["config", "user.email", "test@example.com"]);
        bench.git(&["config", "commit.gpgSign", "false"]);
        bench.git(&["commit", "--allow-empty", "-m", "Begin"]);
        bench.publish("main");
        bench
    }

    pub(crate) fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        git.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(self.checkout.path());
        let output = git.args(args).output().unwrap();
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().into()
    }

    fn publish(&self, branch: &str) {
        if let Some(remote) = &self.remote {
            self.git(&["push", remote, branch]);
        }
    }

    /// Commits `text` as `file` on `branch`, which starts at `main` if it is new, and pushes it.
    pub(crate) fn push(&self, branch: &str, file: &str, text: &str) -> Oid {
        match self.git(&["branch", "--list", branch]).is_empty() {
            true => self.git(&["switch", "--create", branch, "main"]),
            false => self.git(&["switch", branch]),
        };
        std::fs::write(self.checkout.path().join(file), text).unwrap();
        self.git(&["add", file]);
        self.git(&["commit", "-m", text]);
        self.publish(branch);
        Oid(self.git(&["rev-parse", "HEAD"]))
    }

    /// Where `main` is on the forge.
    pub(crate) fn tip(&self) -> Oid {
        let Some(remote) = &self.remote else { return Oid(self.git(&["rev-parse", "main"])) };
        self.git(&["fetch", remote, "main"]);
        Oid(self.git(&["rev-parse", "FETCH_HEAD"]))
    }

    pub(crate) fn has_branch(&self, branch: &str) -> bool {
        !self
            .git(&["ls-remote", "--heads", self.remote.as_deref().unwrap_or("."), branch])
            .is_empty()
    }

    pub(crate) fn tree(&self, commit: &Oid) -> Oid {
        Oid(self.git(&["rev-parse", &format!("{commit}^{{tree}}")]))
    }

    /// Pushes `branch` and proposes it. Returns the number and the head.
    pub(crate) fn proposed(&self, branch: &str) -> (u64, Oid) {
        let head = self.push(branch, "sum.txt", branch);
        (self.forge.propose(branch, &new_pull(branch)).unwrap().number, head)
    }

    pub(crate) fn merge_by(&self, method: Method, number: u64, head: &Oid) -> Merged {
        self.merge_saying(None, method, number, head)
    }

    pub(crate) fn merge_saying(
        &self,
        message: Option<&str>,
        method: Method,
        number: u64,
        head: &Oid,
    ) -> Merged {
        let demands = Demands { only_documents: true, ..Demands::default() };
        let (tested, _) = judge(&self.tree(head), &[], &demands).unwrap();
        self.forge.merge(number, &Merge { head, tested: &tested, method, message }).unwrap()
    }

    pub(crate) fn merge(&self, number: u64, head: &Oid) -> Merged {
        self.merge_by(Method::Squash, number, head)
    }

    /// Asks until the forge has caught up, since servers look at a push in the background.
    pub(crate) fn reaches(&self, number: u64, head: &Oid, mergeable: Mergeable) -> Standing {
        let (start, state) = (Instant::now(), State::Open(mergeable));
        loop {
            let standing = self.forge.standing(number).unwrap();
            if standing.head == *head && standing.state == state {
                return standing;
            }
            assert!(start.elapsed().as_secs() < 60, "{standing:?} is not {state:?} at {head}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

pub(crate) fn names(all: &[&str]) -> Vec<String> {
    all.iter().map(|&name| name.into()).collect()
}

pub(crate) fn new_issue(title: &str, body: &str) -> NewIssue {
    NewIssue { title: title.into(), body: body.into(), ..NewIssue::default() }
}

pub(crate) fn new_pull(head: &str) -> NewPull {
    let (title, body) = ("Add sums".into(), "It adds.".into());
    NewPull { head: head.into(), base: "main".into(), title, body, is_draft: false }
}

/// A new client of `fake`, with only these variables.
pub(crate) fn client_of(
    fake: &FakeGitHub,
    env: &[(&str, &str)],
    clock: Arc<Stopwatch>,
) -> anyhow::Result<Box<dyn Forge>> {
    let (remote, api) = (fake.repository(), fake.api_url());
    let options = Options {
        root: Path::new("/"),
        remote: remote.to_str(),
        kind: Some(Kind::GitHub),
        api: Some(&api),
        bots: &[BOT.into()],
        env: &environment(env),
    };
    connect(&options, clock)
}
