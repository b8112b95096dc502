//! A GitHub on loopback, with one repository, `acme/calc`, which is a real bare one.

mod graphql;
mod logs;
mod merging;
mod routes;
mod server;
mod shapes;
mod world;
mod writes;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use serde_json::Value;
use tempfile::TempDir;
use world::{Check, Review, World};
pub use world::{Comment, Thread, Topic};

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
    /// The request has no effect, and gets this status, message and headers. With the status 200
    /// it is an error of GraphQL.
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
    world: Arc<Mutex<World>>,
    /// The API, and the host of logs.
    servers: Vec<(SocketAddr, JoinHandle<()>)>,
    _folder: TempDir,
}

impl FakeGitHub {
    /// Starts it with an empty repository, whose default branch is `main`.
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let listen = || TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
        let (api, logs) = (listen(), listen());
        let url = |listener: &TcpListener| format!("http://{}", listener.local_addr().unwrap());
        let world = World::new(folder.path().join("acme/calc.git"), url(&api), url(&logs));
        let world = Arc::new(Mutex::new(world));
        let serve = |listener: TcpListener, handler: server::Handler| {
            let (address, world) = (listener.local_addr().unwrap(), Arc::clone(&world));
            (address, thread::spawn(move || server::serve(&listener, &world, handler)))
        };
        let servers = vec![serve(api, server::api), serve(logs, logs::answer)];
        Self { world, servers, _folder: folder }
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
        let number = world.open(author, head, body).number;
        world.make_pull(number, head, "main").number
    }

    /// Closes an issue or a pull request.
    pub fn close(&self, number: u64) {
        self.world().close(number);
    }

    pub fn reopen(&self, number: u64) {
        self.world().topic(number).expect("it exists").is_open = true;
    }

    pub fn add_label(&self, number: u64, label: &str) {
        self.world().label(number, label).expect("it exists");
    }

    pub fn assign(&self, number: u64, login: &str) {
        self.world().topic(number).expect("it exists").assignees.push(login.into());
    }

    /// Begins a thread on a line of a pull request.
    pub fn add_line_comment(&self, number: u64, author: &str, path: &str, line: u64, body: &str) {
        let mut world = self.world();
        let comments = vec![world.new_comment(author, body)];
        world.threads.push(Thread {
            number,
            path: path.into(),
            line,
            comments,
            is_resolved: false,
        });
    }

    /// A pull request's threads, oldest first.
    pub fn threads(&self, number: u64) -> Vec<Thread> {
        self.world().threads.iter().filter(|thread| thread.number == number).cloned().collect()
    }

    pub fn add_comment(&self, number: u64, author: &str, body: &str) {
        self.world().comment(number, author, body).expect("it exists");
    }

    /// Reviews the head. `state` is "APPROVED", "CHANGES_REQUESTED", "COMMENTED" or "DISMISSED".
    pub fn add_review(&self, number: u64, author: &str, state: &str, body: &str) {
        let mut world = self.world();
        let pull = world.topic(number).expect("it exists").clone();
        let commit = world.head_of(&pull);
        world.topic(number).expect("it exists").requested.retain(|login| login != author);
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
        let mut world = self.world();
        let id = world.new_id();
        world.checks.retain(|old| (&*old.commit, &*old.name, old.is_run) != (commit, name, is_run));
        let (commit, name, state) = (commit.into(), name.into(), state.into());
        world.checks.push(Check { id, commit, name, state, is_run });
    }

    /// Gives a check run a log of Actions, which puts a time before each line. The log is on
    /// another port, and a request there with an `Authorization` header fails the test.
    pub fn set_log(&self, commit: &str, name: &str, text: &str) {
        self.world().logs.insert((commit.into(), name.into()), text.into());
    }

    /// Gives a check run a `text`, and an annotation that says `note` of line 1 of `sum.txt`.
    pub fn set_report(&self, commit: &str, name: &str, text: &str, note: &str) {
        self.world().reports.insert((commit.into(), name.into()), (text.into(), note.into()));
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
        self.require_checks(branch, checks);
        let mut world = self.world();
        let protection = world.protection(branch);
        (protection.wants_approval, protection.is_ruleset) = (true, is_ruleset);
    }

    /// Lets nothing be merged into `branch` without these checks.
    pub fn require_checks(&self, branch: &str, checks: &[&str]) {
        self.world().protection(branch).checks = checks.iter().map(|&name| name.into()).collect();
    }

    /// Lets nothing be merged into `branch` while it has a thread that is not resolved.
    pub fn require_resolved_threads(&self, branch: &str) {
        self.world().protection(branch).wants_resolved = true;
    }

    /// Lets the API merge into `branch` only by way of a queue.
    pub fn require_merge_queue(&self, branch: &str) {
        self.world().queued_branches.insert(branch.into());
    }

    /// Calls a pull request "blocked", and not "clean", when it is ready for a merge queue.
    pub fn call_queues_blocked(&self) {
        self.world().calls_queues_blocked = true;
    }

    /// Squashes what is in a merge queue, and drops what can no longer be merged.
    pub fn run_merge_queue(&self) {
        let mut world = self.world();
        for (number, head) in std::mem::take(&mut world.queue) {
            let pull = world.topic(number).expect("it exists").clone();
            if world.head_of(&pull) == head {
                world.merge(&pull, "squash", None).ok();
            }
        }
    }

    /// Squashes a pull request, as an administrator can whatever protects its base.
    pub fn merge_as_person(&self, number: u64) {
        let mut world = self.world();
        let pull = world.topic(number).expect("it exists").clone();
        world.land(&pull, "squash", None).expect("it can be merged");
    }

    /// Has `hook` called with each request's method and target, before the request is handled. It
    /// may call this type's methods, but not the API, which serves one request at a time.
    pub fn on_request(&self, hook: impl Fn(&str, &str) + Send + Sync + 'static) {
        self.world().hook = Some(Arc::new(hook));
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
        let has_leaked = {
            let mut world = self.world.lock().unwrap_or_else(PoisonError::into_inner);
            world.is_stopped = true;
            world.has_leaked
        };
        let mut has_panicked = false;
        for (address, server) in self.servers.drain(..) {
            // A connection wakes the server, which then sees that it is stopped.
            let is_awake = TcpStream::connect(address).is_ok();
            // A hook can be the last owner, and no thread can wait for itself.
            if (is_awake || server.is_finished()) && server.thread().id() != thread::current().id()
            {
                has_panicked |= server.join().is_err();
            }
        }
        if !thread::panicking() {
            assert!(!has_leaked, "the host of logs was sent an Authorization header");
            assert!(!has_panicked, "the fake GitHub or its hook panicked");
        }
    }
}
