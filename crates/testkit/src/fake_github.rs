//! A GitHub on loopback, with one repository, `acme/calc`, which is a real bare one.

mod routes;
mod server;
mod shapes;
mod world;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};

use serde_json::Value;
use tempfile::TempDir;
use world::{Check, Protection, Review, World};
pub use world::{Comment, Topic};

/// The only token that it accepts.
pub const TOKEN: &str = "fake-forge-token-5d1c";

/// The token's user, who has write access.
pub const LOGIN: &str = "robot";

/// Something that goes wrong with one request.
#[derive(Clone, Debug)]
pub enum Fault {
    /// The request takes effect, and the connection closes with no reply.
    LostReply,
    /// The request takes effect, and the reply is a 502.
    BadGateway,
    /// The request has no effect, and gets this status, message and headers.
    Refusal(u16, String, Vec<(&'static str, String)>),
    /// The usual reply, with this header in place of its own.
    Header(&'static str, String),
}

/// A request and what it was answered.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub method: String,
    /// The path and the query.
    pub target: String,
    pub request: Value,
    pub status: u16,
    pub reply: Value,
}

/// The server. It stops when dropped.
pub struct FakeGitHub {
    address: SocketAddr,
    world: Arc<Mutex<World>>,
    server: Option<JoinHandle<()>>,
    _folder: TempDir,
}

impl FakeGitHub {
    /// Starts it with an empty repository, whose default branch is `main`.
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
        let address = listener.local_addr().unwrap();
        let world = World::new(folder.path().join("acme/calc.git"), format!("http://{address}"));
        let world = Arc::new(Mutex::new(world));
        let shared = Arc::clone(&world);
        let server = Some(thread::spawn(move || server::serve(&listener, &shared)));
        Self { address, world, server, _folder: folder }
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().expect("the fake has not panicked")
    }

    /// The value for `api` under `[forge]`.
    pub fn api_url(&self) -> String {
        self.world().url.clone()
    }

    /// The bare repository, which serves as the remote.
    pub fn repository(&self) -> PathBuf {
        self.world().repository.clone()
    }

    /// The variables that give a client the token for this host.
    pub fn env(&self) -> [(&'static str, &'static str); 2] {
        [("GH_ENTERPRISE_TOKEN", TOKEN), ("GH_HOST", "127.0.0.1")]
    }

    /// Makes the token an app's, as in Actions: it has no user, and writes as `login`.
    pub fn act_as_app(&self, login: &str) {
        self.world().login = login.into();
    }

    /// Adds a user whose `permission` is "admin", "write", "read" or "none".
    pub fn add_user(&self, login: &str, permission: &str) {
        self.world().users.insert(login.into(), permission.into());
    }

    /// Opens an issue, and returns its number.
    pub fn add_issue(&self, author: &str, title: &str, body: &str) -> u64 {
        self.world().open(author, title, body).number
    }

    /// Opens a pull request from `head` into `main`, and returns its number.
    pub fn add_pull(&self, author: &str, head: &str, body: &str) -> u64 {
        let mut world = self.world();
        let pull = world.open(author, head, body);
        (pull.head, pull.base) = (head.into(), "main".into());
        pull.number
    }

    /// Closes an issue or a pull request.
    pub fn close(&self, number: u64) {
        self.world().topic(number).expect("it exists").is_open = false;
    }

    pub fn add_comment(&self, number: u64, author: &str, body: &str) {
        self.world().comment(number, author, body).expect("it exists");
    }

    /// Reviews the head. `state` is "APPROVED", "CHANGES_REQUESTED", "COMMENTED" or "DISMISSED".
    pub fn add_review(&self, number: u64, author: &str, state: &str, body: &str) {
        let mut world = self.world();
        let pull = world.topic(number).expect("it exists").clone();
        let commit = world.head_of(&pull);
        let (author, state, body) = (author.into(), state.into(), body.into());
        world.reviews.push(Review { number, author, state, body, commit });
    }

    /// Sets a commit status to "pending", "success", "failure" or "error".
    pub fn set_status(&self, commit: &str, name: &str, state: &str) {
        self.set_check(commit, name, state, false);
    }

    /// Sets a check run to "queued", to "in_progress" or to a conclusion.
    pub fn set_check_run(&self, commit: &str, name: &str, state: &str) {
        self.set_check(commit, name, state, true);
    }

    fn set_check(&self, commit: &str, name: &str, state: &str, is_run: bool) {
        let checks = &mut self.world().checks;
        checks.retain(|old| (&*old.commit, &*old.name, old.is_run) != (commit, name, is_run));
        checks.push(Check {
            commit: commit.into(),
            name: name.into(),
            state: state.into(),
            is_run,
        });
    }

    /// Lets nothing be merged into `branch` without an approval and the required `checks`.
    pub fn protect(&self, branch: &str, checks: &[&str]) {
        self.add_protection(branch, checks, false);
    }

    /// The same with a ruleset, which the API shows in another place.
    pub fn protect_by_ruleset(&self, branch: &str, checks: &[&str]) {
        self.add_protection(branch, checks, true);
    }

    fn add_protection(&self, branch: &str, checks: &[&str], is_ruleset: bool) {
        let checks = checks.iter().map(|&name| name.into()).collect();
        self.world().protections.insert(branch.into(), Protection { checks, is_ruleset });
    }

    /// Queues a fault for the next request with this method that has none before it.
    pub fn fail_next(&self, method: &str, fault: Fault) {
        self.world().faults.push((method.into(), fault));
    }

    /// The issues, open or not, oldest first.
    pub fn issues(&self) -> Vec<Topic> {
        self.world().topics.iter().filter(|topic| !topic.is_pull()).cloned().collect()
    }

    /// The pull requests, open or not, oldest first.
    pub fn pulls(&self) -> Vec<Topic> {
        self.world().topics.iter().filter(|topic| topic.is_pull()).cloned().collect()
    }

    /// Every request so far.
    pub fn exchanges(&self) -> Vec<Exchange> {
        self.world().exchanges.clone()
    }
}

impl Drop for FakeGitHub {
    fn drop(&mut self) {
        if let Ok(mut world) = self.world.lock() {
            world.is_stopped = true;
        }
        // A connection wakes the server, which then sees that it is stopped.
        if let (Ok(_), Some(server)) = (TcpStream::connect(self.address), self.server.take()) {
            server.join().ok();
        }
    }
}
