//! A project whose remote is a fake GitHub, and the people and the CI around it.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use autoland_testkit::fake_github::{FakeGitHub, Topic};
use autoland_testkit::{Ended, Scene};

pub(crate) struct Hub {
    pub(crate) scene: Scene,
    pub(crate) github: Arc<FakeGitHub>,
}

/// A backlog whose `rows` are each an id, an issue, a status, an owner and notes.
pub(crate) fn backlog(rows: &[&str]) -> String {
    let row = |row: &&str| {
        let [id, issue, status, owner, notes] =
            std::array::from_fn(|at| row.split('|').nth(at).unwrap_or(""));
        let status = if status.is_empty() { "ready" } else { status };
        format!("| {id} | {issue} | Add {id} | story | {status} | {owner} | {notes} |\r\n")
    };
    let head = "# Backlog\r\n\r\n## Items\r\n\r\n| ID | GH# | Title | Type | Status | Owner | Notes |\r\n|---|---|---|---|---|---|---|\r\n";
    head.to_owned() + &rows.iter().map(row).collect::<String>()
}

impl Hub {
    /// `watch` goes under `[watch]`. `owner` may write, `passer-by` may not, and `rabbit[bot]` is a bot.
    pub(crate) fn new(rows: &[&str], watch: &str) -> Self {
        let scene = crate::scene(&[]);
        if !rows.is_empty() {
            scene.write("BACKLOG.md", &backlog(rows));
        }
        Self::around(scene, watch)
    }

    pub(crate) fn around(mut scene: Scene, watch: &str) -> Self {
        let github = Arc::new(FakeGitHub::start());
        github.env().into_iter().for_each(|(name, value)| scene.set_var(name, value));
        let quiet = if watch.contains("quiet") { "" } else { "quiet = \"10ms\"" };
        let forge = format!(
            "[forge]\nkind = \"github\"\napi = \"{}\"\nbots = [\"rabbit[bot]\"]",
            github.api_url()
        );
        scene.configure("", &format!("{forge}\n[watch]\npoll = \"20ms\"\n{quiet}\n{watch}"));
        scene.git(&["remote", "add", "origin", github.repository().to_str().unwrap()]);
        scene.git(&["push", "--quiet", "origin", "main"]);
        github.add_user("owner", "write");
        github.add_user("passer-by", "read");
        Self { scene, github }
    }

    /// A shallow clone with a home of its own, as a CI job has. Its agent's calls count with the first's.
    pub(crate) fn fresh_clone(&self) -> Scene {
        let mut clone = Scene::bare(crate::AUTOLAND);
        self.github.env().into_iter().for_each(|(name, value)| clone.set_var(name, value));
        clone.set_var("NOTES", self.scene.notes());
        clone.git(&[
            "clone",
            "--quiet",
            "--depth=1",
            &format!("file://{}", self.github.repository().display()),
            ".",
        ]);
        clone
    }

    pub(crate) fn live(&self, flags: &[&str]) -> Ended {
        self.scene.run(&[&["backlog", "--live"], flags].concat())
    }

    /// What git prints in the forge's own repository.
    pub(crate) fn git(&self, args: &[&str]) -> String {
        self.scene.git(&[&["-C", self.github.repository().to_str().unwrap()], args].concat())
    }

    pub(crate) fn landed_on(&self, branch: &str) -> Vec<String> {
        self.scene.landed_in(self.github.repository(), branch)
    }

    /// A person commits `text` as `path` to `branch`, which starts from main if it is new.
    pub(crate) fn push(&self, branch: &str, path: &str, text: &str) {
        push(&self.github, branch, path, text);
    }

    pub(crate) fn topic(&self, number: u64) -> Topic {
        [self.github.issues(), self.github.pulls()]
            .concat()
            .into_iter()
            .find(|it| it.number == number)
            .unwrap()
    }

    /// All the comments on an issue or a pull request.
    pub(crate) fn said_on(&self, number: u64) -> String {
        self.topic(number).comments.iter().map(|it| format!("{}\n", it.body)).collect()
    }

    /// Calls `react` when the CI of a commit is first asked for, with how many were asked for before.
    pub(crate) fn on_each_head(
        &self,
        react: impl Fn(&FakeGitHub, &str, usize) + Send + Sync + 'static,
    ) {
        let (github, seen) = (Arc::downgrade(&self.github), Mutex::new(BTreeSet::new()));
        self.github.on_request(move |_, target| {
            let commit = target.split_once("/commits/").and_then(|(_, rest)| rest.split_once('/'));
            let (Some((commit, _)), Some(github)) = (commit, github.upgrade()) else { return };
            let mut seen = seen.lock().unwrap();
            let is_head = || github.pulls().iter().any(|pull| tip(&github, &pull.head) == commit);
            if !seen.contains(commit) && is_head() {
                react(&github, commit, seen.len());
                seen.insert(commit.to_owned());
            }
        });
    }
}

fn tip(github: &FakeGitHub, branch: &str) -> String {
    std::fs::read_to_string(github.repository().join("refs/heads").join(branch))
        .unwrap_or_default()
        .trim()
        .to_owned()
}

pub(crate) fn push(github: &FakeGitHub, branch: &str, path: &str, text: &str) {
    let desk = Scene::bare(crate::AUTOLAND);
    let start = if tip(github, branch).is_empty() { "main" } else { branch };
    desk.git(&["clone", "--quiet", "--branch", start, github.repository().to_str().unwrap(), "."]);
    desk.write(path, text);
    desk.commit(&format!("Write {path}"));
    desk.git(&["push", "--quiet", "origin", &format!("HEAD:refs/heads/{branch}")]);
}
