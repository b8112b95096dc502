//! What the fake GitHub knows, and its rules for merging.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;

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

pub(super) struct Review {
    pub(super) number: u64,
    pub(super) author: String,
    pub(super) state: String,
    pub(super) body: String,
    pub(super) commit: String,
}

pub(super) struct Check {
    pub(super) commit: String,
    pub(super) name: String,
    pub(super) state: String,
    pub(super) is_run: bool,
}

pub(super) struct Protection {
    pub(super) checks: Vec<String>,
    pub(super) is_ruleset: bool,
}

#[derive(Default)]
pub(super) struct World {
    pub(super) repository: PathBuf,
    pub(super) url: String,
    pub(super) login: String,
    pub(super) users: BTreeMap<String, String>,
    pub(super) topics: Vec<Topic>,
    pub(super) reviews: Vec<Review>,
    pub(super) checks: Vec<Check>,
    pub(super) protections: BTreeMap<String, Protection>,
    pub(super) faults: Vec<(String, Fault)>,
    pub(super) exchanges: Vec<Exchange>,
    pub(super) is_stopped: bool,
    /// The pairs of a tip and a head that someone has asked about.
    asked: BTreeSet<(String, String)>,
    /// The tree that each such pair merges to, unless it conflicts.
    trials: BTreeMap<(String, String), Option<String>>,
}

impl World {
    pub(super) fn new(repository: PathBuf, url: String) -> Self {
        std::fs::create_dir_all(&repository).unwrap();
        let users = [(LOGIN.into(), "write".into())].into();
        let world = Self { repository, url, login: LOGIN.into(), users, ..Self::default() };
        world.git(&["init", "--bare", "--initial-branch=main"]).expect("git makes a repository");
        world
    }

    fn git(&self, args: &[&str]) -> Option<String> {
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
        merged.or_else(|| self.tip(&pull.head)).unwrap_or_default()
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
        let id = 1000 + self.topics.iter().map(|topic| topic.comments.len() as u64).sum::<u64>();
        let comment = Comment { id, author: author.into(), body: body.into() };
        self.topic(number)?.comments.push(comment.clone());
        Some(comment)
    }

    fn sides(&self, pull: &Topic) -> (String, String) {
        (self.tip(&pull.base).unwrap_or_default(), self.head_of(pull))
    }

    fn trial(&mut self, sides: &(String, String)) -> Option<String> {
        if !self.trials.contains_key(sides) {
            let tree = self.git(&["merge-tree", "--write-tree", &sides.0, &sides.1]);
            self.trials.insert(sides.clone(), tree);
        }
        self.trials[sides].clone()
    }

    /// GitHub works this out in the background, so the first to ask after a push is not told.
    pub(super) fn mergeable_state(&mut self, pull: &Topic) -> &'static str {
        let sides = self.sides(pull);
        if !pull.is_open || self.asked.insert(sides.clone()) {
            "unknown"
        } else if self.trial(&sides).is_none() {
            "dirty"
        } else if self.objection(pull).is_some() {
            "blocked"
        } else {
            "clean"
        }
    }

    fn objection(&self, pull: &Topic) -> Option<String> {
        let (protection, head) = (self.protections.get(&pull.base)?, self.head_of(pull));
        let has_passed = |name: &String| {
            let mut checks = self.checks.iter().filter(|it| it.commit == head && it.name == *name);
            checks.any(|check| matches!(&*check.state, "success" | "neutral" | "skipped"))
        };
        if let Some(name) = protection.checks.iter().find(|name| !has_passed(name)) {
            return Some(format!("The required check {name} has not passed"));
        }
        let can_write =
            |login| matches!(self.users.get(login).map(|it| &**it), Some("write" | "admin"));
        let verdicts = self.reviews.iter().filter(|review| {
            review.number == pull.number && review.state != "COMMENTED" && can_write(&review.author)
        });
        let last: BTreeMap<_, _> = verdicts.map(|it| (&it.author, it.state.as_str())).collect();
        let stands = |state| last.values().any(|last| *last == state);
        (!stands("APPROVED") || stands("CHANGES_REQUESTED"))
            .then(|| "An approval is required".into())
    }

    /// The new tip, or why there is none. A rebase is given one commit, as a squash is.
    pub(super) fn merge(&mut self, pull: &Topic, method: &str) -> Result<String, String> {
        let sides = self.sides(pull);
        let tree = self.trial(&sides).filter(|_| pull.is_open && !pull.is_draft);
        let tree = tree.ok_or("Pull Request is not mergeable")?;
        self.objection(pull).map_or(Ok(()), Err)?;
        let ((tip, head), message) = (sides, format!("{} (#{})", pull.title, pull.number));
        let mut args = vec!["commit-tree", &tree, "-m", &message, "-p", &tip];
        if method == "merge" {
            args.extend(["-p", &head]);
        }
        let commit = self.git(&args).expect("git makes the commit");
        let base = format!("refs/heads/{}", pull.base);
        self.git(&["update-ref", &base, &commit, &tip]).ok_or("The base moved; try again")?;
        let pull = self.topic(pull.number).expect("it exists");
        (pull.is_open, pull.merged) = (false, Some((head, commit.clone())));
        Ok(commit)
    }
}
