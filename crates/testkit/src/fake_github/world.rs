//! What the fake GitHub knows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use super::{Exchange, Fault, LOGIN};

/// An issue or a pull request. Bodies are as they were sent, with any marker.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topic {
    pub number: u64,
    pub author: String,
    pub title: String,
    pub body: String,
    pub is_open: bool,
    pub comments: Vec<Comment>,
    pub labels: Vec<String>,
    pub milestone: Option<String>,
    pub assignees: Vec<String>,
    /// Those who are asked for a review and have not given it. A team is `acme/NAME`.
    pub requested: Vec<String>,
    /// A branch. It is empty for an issue, as is `base`.
    pub head: String,
    pub base: String,
    pub is_draft: bool,
    /// The head that was merged, and the commit that it became.
    pub merged: Option<(String, String)>,
}

impl Topic {
    pub(super) fn is_pull(&self) -> bool {
        !self.head.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
}

/// A comment on a line of a pull request, and the answers to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Thread {
    pub(super) number: u64,
    pub path: String,
    pub line: u64,
    pub comments: Vec<Comment>,
    pub is_resolved: bool,
}

pub(super) struct Review {
    pub(super) number: u64,
    pub(super) author: String,
    pub(super) state: String,
    pub(super) body: String,
    pub(super) commit: String,
}

pub(super) struct Check {
    pub(super) id: u64,
    pub(super) commit: String,
    pub(super) name: String,
    pub(super) state: String,
    pub(super) is_run: bool,
}

impl Check {
    pub(super) fn key(&self) -> (String, String) {
        (self.commit.clone(), self.name.clone())
    }
}

#[derive(Default)]
pub(super) struct Protection {
    pub(super) checks: Vec<String>,
    pub(super) wants_approval: bool,
    pub(super) wants_resolved: bool,
    pub(super) is_ruleset: bool,
}

type Hook = Arc<dyn Fn(&str, &str) + Send + Sync>;

#[derive(Default)]
pub(super) struct World {
    pub(super) repository: PathBuf,
    pub(super) url: String,
    pub(super) logs_url: String,
    pub(super) login: String,
    pub(super) users: BTreeMap<String, String>,
    pub(super) topics: Vec<Topic>,
    pub(super) reviews: Vec<Review>,
    pub(super) checks: Vec<Check>,
    pub(super) protections: BTreeMap<String, Protection>,
    pub(super) labels: Vec<String>,
    pub(super) milestones: Vec<String>,
    pub(super) threads: Vec<Thread>,
    /// By commit and name, as are the reports.
    pub(super) logs: BTreeMap<(String, String), String>,
    pub(super) reports: BTreeMap<(String, String), (String, String)>,
    pub(super) queued_branches: BTreeSet<String>,
    pub(super) calls_queues_blocked: bool,
    /// Pull requests, each with the head that it had. A push takes one out.
    pub(super) queue: Vec<(u64, String)>,
    pub(super) hook: Option<Hook>,
    pub(super) has_leaked: bool,
    pub(super) faults: Vec<(String, Fault)>,
    pub(super) exchanges: Vec<Exchange>,
    pub(super) is_stopped: bool,
    ids: u64,
    /// Where each pull request's head was last seen while it was open.
    heads: BTreeMap<u64, String>,
    /// The pairs of a tip and a head that someone has asked about.
    pub(super) asked: BTreeSet<(String, String)>,
    /// The tree that each such pair merges to, unless it conflicts.
    pub(super) trials: BTreeMap<(String, String), Option<String>>,
}

impl World {
    pub(super) fn new(repository: PathBuf, url: String, logs_url: String) -> Self {
        std::fs::create_dir_all(&repository).unwrap();
        let users = [(LOGIN.into(), "write".into())].into();
        let world =
            Self { repository, url, logs_url, login: LOGIN.into(), users, ..Self::default() };
        world.git(&["init", "--bare", "--initial-branch=main"]).expect("git makes a repository");
        world
    }

    pub(super) fn git(&self, args: &[&str]) -> Option<String> {
        let mut git = Command::new(which::which("git").expect("git is installed"));
        git.current_dir(&self.repository).env_clear().env("GIT_CONFIG_NOSYSTEM", "1");
        git.args(["-c", "user.name=GitHub", "-c", "user.email=forge@example.com"]);
        let output = git.args(args).output().expect("git starts");
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    pub(super) fn tip(&self, branch: &str) -> Option<String> {
        // Polling asks for this so often that a process each time would slow the tests down.
        let loose = std::fs::read_to_string(self.repository.join("refs/heads").join(branch));
        let packed = || self.git(&["rev-parse", "--verify", &format!("refs/heads/{branch}")]);
        loose.ok().map(|id| id.trim().to_owned()).or_else(packed)
    }

    pub(super) fn head_of(&self, pull: &Topic) -> String {
        let merged = pull.merged.as_ref().map(|(head, _)| head.clone());
        let live = || pull.is_open.then(|| self.tip(&pull.head)).flatten();
        merged.or_else(live).or_else(|| self.heads.get(&pull.number).cloned()).unwrap_or_default()
    }

    pub(super) fn note_head(&mut self, pull: &Topic) {
        if pull.is_pull() {
            self.heads.insert(pull.number, self.head_of(pull));
        }
    }

    pub(super) fn make_pull(&mut self, number: u64, head: &str, base: &str) -> &mut Topic {
        self.heads.extend(self.tip(head).map(|tip| (number, tip)));
        let pull = self.topic(number).expect("it exists");
        (pull.head, pull.base) = (head.into(), base.into());
        pull
    }

    pub(super) fn close(&mut self, number: u64) {
        let topic = self.topic(number).expect("it exists").clone();
        self.note_head(&topic);
        self.topic(number).expect("it exists").is_open = false;
    }

    /// It closes the pull requests from the branch and into it.
    pub(super) fn delete_branch(&mut self, branch: &str, tip: &str) -> Option<()> {
        let is_kept = branch == "main" || self.protections.contains_key(branch);
        self.tip(branch).filter(|now| now == tip && !is_kept)?;
        let pulls = self.topics.iter().filter(|it| it.head == branch || it.base == branch);
        for number in pulls.map(|pull| pull.number).collect::<Vec<_>>() {
            self.close(number);
        }
        self.git(&["update-ref", "-d", &format!("refs/heads/{branch}"), tip]).map(drop)
    }

    pub(super) fn protection(&mut self, branch: &str) -> &mut Protection {
        self.protections.entry(branch.into()).or_default()
    }

    pub(super) fn check_run(&self, id: &str) -> Option<&Check> {
        self.checks.iter().find(|check| check.is_run && check.id.to_string() == id)
    }

    pub(super) fn label(&mut self, number: u64, label: &str) -> Option<()> {
        let add = |all: &mut Vec<String>| {
            if !all.iter().any(|known| known.eq_ignore_ascii_case(label)) {
                all.push(label.into());
            }
        };
        add(&mut self.labels);
        self.topic(number).map(|topic| add(&mut topic.labels))
    }

    pub(super) fn new_id(&mut self) -> u64 {
        self.ids += 1;
        999 + self.ids
    }

    pub(super) fn new_comment(&mut self, author: &str, body: &str) -> Comment {
        Comment { id: self.new_id(), author: author.into(), body: body.into() }
    }

    pub(super) fn has_commits(&self, head: &str, base: &str) -> bool {
        self.git(&["merge-base", "--is-ancestor", head, base]).is_none()
    }

    pub(super) fn open(&mut self, author: &str, title: &str, body: &str) -> &mut Topic {
        let number = self.topics.len() as u64 + 1;
        let (author, title, body) = (author.into(), title.into(), body.into());
        self.topics.push(Topic { number, author, title, body, is_open: true, ..Topic::default() });
        self.topics.last_mut().expect("it was just added")
    }

    pub(super) fn topic(&mut self, number: u64) -> Option<&mut Topic> {
        self.topics.iter_mut().find(|topic| topic.number == number)
    }

    pub(super) fn comment(&mut self, number: u64, author: &str, body: &str) -> Option<Comment> {
        let comment = self.new_comment(author, body);
        self.topic(number)?.comments.push(comment.clone());
        Some(comment)
    }
}
