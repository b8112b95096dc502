//! GitHub and Gitea, whose APIs are alike for the most part.

mod gitea;
mod github;
mod graph;
mod issues;
mod logs;
mod pulls;
mod remarks;
mod rules;
mod wire;
mod writes;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::Result;
use autoland_model::ids::Oid;

use crate::address::escape;
use crate::http::Client;
use crate::site::Site;
use crate::{
    Check, Ci, Clock, Comment, Forge, Issue, Kind, Merge, Merged, NewIssue, NewPull, Options, Pull,
    Remark, Reviews, Standing, State, Verdict, marker,
};

pub(crate) struct Hosted {
    kind: Kind,
    client: Client,
    repository: String,
    bots: Vec<String>,
    /// The token's user. An app's token, such as that of Actions, has none.
    login: OnceLock<Option<String>>,
    writing: Mutex<()>,
}

impl Hosted {
    pub(crate) fn new(site: Site, options: &Options, clock: Arc<dyn Clock>) -> Result<Self> {
        let client = Client::new(&site, options, clock)?;
        let Site { kind, repository, .. } = site;
        Ok(Self {
            kind,
            client,
            repository,
            bots: options.bots.to_vec(),
            login: OnceLock::new(),
            writing: Mutex::new(()),
        })
    }

    fn path(&self, rest: impl Display) -> String {
        format!("/repos/{}/{rest}", self.repository)
    }

    fn owner_and_name(&self) -> (&str, &str) {
        self.repository.split_once('/').expect("a repository has an owner")
    }

    /// One write at a time, or two threads could each find a marker missing.
    fn write<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        let _turn = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        self.client.persist(attempt)
    }

    fn is_self(&self, author: &str) -> Result<bool> {
        let login = match self.login.get() {
            Some(login) => login,
            None => {
                let reply = self.client.get("/user")?;
                let user = (reply.status != 403).then(|| reply.json::<wire::User>()).transpose()?;
                self.login.get_or_init(|| user.map(|user| user.login))
            }
        };
        Ok(match login {
            Some(login) => login.eq_ignore_ascii_case(author),
            // An app cannot ask for its own name, but no person's can end so.
            None => author.ends_with("[bot]"),
        })
    }

    fn directs(&self, login: &str) -> Result<bool> {
        if login.trim_matches('.').is_empty() {
            return Ok(false);
        }
        if self.bots.iter().any(|bot| bot.eq_ignore_ascii_case(login)) {
            return Ok(true);
        }
        let path = self.path(format_args!("collaborators/{}/permission", escape(login)));
        let reply = self.client.get(&path)?;
        if self.kind == Kind::Gitea && reply.status == 403 {
            return gitea::is_writer(self, login);
        }
        // GitHub gives "write" for the maintain role too, and "read" for triage.
        let access = reply.json_if_any::<wire::Permission>()?;
        Ok(access.is_some_and(|it| matches!(it.permission.as_str(), "write" | "admin" | "owner")))
    }

    fn read_comments(&self, number: u64) -> Result<Vec<wire::Comment>> {
        self.client.list(&self.path(format_args!("issues/{number}/comments")), None)
    }

    fn read_pull(&self, number: u64) -> Result<wire::Pull> {
        self.client.get(&self.path(format_args!("pulls/{number}")))?.json()
    }

    fn read_reviews(&self, number: u64) -> Result<Vec<wire::Review>> {
        self.client.list(&self.path(format_args!("pulls/{number}/reviews")), None)
    }

    fn submitted_reviews(&self, number: u64) -> Result<Reviews> {
        let all = self.read_reviews(number)?.into_iter().filter_map(|one| one.submitted());
        Ok(Reviews { all: all.collect() })
    }

    /// Those who may direct, and whose last word on a pull request is `verdict`.
    fn directors_who(&self, number: u64, verdict: Verdict) -> Result<Vec<String>> {
        let mut directors = Vec::new();
        for login in self.submitted_reviews(number)?.standing(verdict) {
            if self.directs(login)? {
                directors.push(login.to_owned());
            }
        }
        Ok(directors)
    }

    fn read_standing(&self, number: u64) -> Result<Standing> {
        let pull = self.read_pull(number)?;
        let (base_tip, mergeable) = match self.kind {
            Kind::GitHub => github::prospects(self, &pull)?,
            _ => gitea::prospects(self, &pull)?,
        };
        Ok(Standing {
            state: writes::ended(&pull)?.unwrap_or(State::Open(mergeable)),
            head: pull.head.sha.clone(),
            base_tip,
            is_from_fork: pull.is_from_fork(),
            pull: self.plain(pull),
        })
    }

    fn plain(&self, pull: wire::Pull) -> Pull {
        let draft_title = gitea::draft_title(&pull.title).filter(|_| self.kind == Kind::Gitea);
        Pull {
            number: pull.number,
            head: pull.head_branch().into(),
            url: pull.html_url,
            is_draft: pull.draft || draft_title.is_some(),
            title: draft_title.unwrap_or(&pull.title).into(),
            body: marker::unmark(pull.text.body()),
            is_marked: marker::holds_any(pull.text.body()),
            author: pull.text.author().into(),
            base: pull.base.branch,
        }
    }
}

impl Forge for Hosted {
    fn kind(&self) -> Kind {
        self.kind
    }

    fn issue(&self, number: u64) -> Result<Issue> {
        Ok(self.client.persist(|| self.read_issue(number))?.into())
    }

    fn open_issues(&self) -> Result<Vec<Issue>> {
        Ok(self.client.persist(|| self.read_open_issues())?.into_iter().map(Issue::from).collect())
    }

    fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let all = self.client.persist(|| self.read_comments(number))?;
        Ok(all.into_iter().map(Comment::from).collect())
    }

    fn own_comment(&self, number: u64, marker: &str) -> Result<Option<Comment>> {
        Ok(self.client.persist(|| self.marked_comment(number, marker))?.map(Comment::from))
    }

    fn may_direct(&self, login: &str) -> Result<bool> {
        self.client.persist(|| self.directs(login))
    }

    fn pull_from(&self, head: &str) -> Result<Option<Pull>> {
        let open = self.client.persist(|| self.open_pulls())?;
        Ok(open.into_iter().find(|pull| pull.head_branch() == head).map(|pull| self.plain(pull)))
    }

    fn last_pull_from(&self, head: &str) -> Result<Option<Pull>> {
        Ok(self.client.persist(|| self.last_pull(head))?.map(|pull| self.plain(pull)))
    }

    fn propose(&self, marker: &str, pull: &NewPull) -> Result<Pull> {
        Ok(self.plain(self.write(|| self.write_pull(marker, pull))?))
    }

    fn comment(&self, number: u64, marker: &str, body: &str) -> Result<Comment> {
        Ok(self.write(|| self.write_comment(number, marker, body))?.into())
    }

    fn file_issue(&self, marker: &str, issue: &NewIssue) -> Result<Issue> {
        Ok(self.write(|| self.write_issue(marker, issue))?.into())
    }

    fn label(&self, number: u64, labels: &[String]) -> Result<()> {
        self.write(|| self.write_labels(number, labels))
    }

    fn unlabel(&self, number: u64, label: &str) -> Result<()> {
        self.write(|| self.remove_label(number, label))
    }

    fn close_issue(&self, number: u64) -> Result<()> {
        self.write(|| self.write_closed(number))
    }

    fn standing(&self, number: u64) -> Result<Standing> {
        self.client.persist(|| self.read_standing(number))
    }

    fn ci(&self, commit: &Oid) -> Result<Ci> {
        self.client.persist(|| match self.kind {
            Kind::GitHub => github::ci(self, commit),
            _ => gitea::ci(self, commit),
        })
    }

    fn ci_log(&self, check: &Check) -> Result<String> {
        self.client.persist(|| logs::read(self, check))
    }

    fn reviews(&self, number: u64) -> Result<Reviews> {
        self.client.persist(|| self.submitted_reviews(number))
    }

    fn remarks(&self, number: u64) -> Result<Vec<Remark>> {
        self.client.persist(|| self.read_remarks(number))
    }

    fn resolved_remarks(&self, number: u64) -> Result<BTreeSet<String>> {
        self.client.persist(|| self.read_resolved(number))
    }

    fn reply(&self, number: u64, to: &Remark, marker: &str, body: &str) -> Result<()> {
        self.write(|| self.write_reply(number, to, marker, body))
    }

    fn resolve(&self, number: u64, remark: &str) -> Result<()> {
        match self.kind {
            Kind::GitHub => self.write(|| graph::resolve(self, number, remark)),
            // Gitea's API cannot.
            _ => Ok(()),
        }
    }

    fn mark_ready(&self, number: u64) -> Result<()> {
        self.write(|| self.write_ready(number))
    }

    fn request_reviews(&self, number: u64, logins: &[String]) -> Result<()> {
        self.write(|| self.write_requests(number, logins))
    }

    fn delete_branch(&self, branch: &str, head: &Oid) -> Result<()> {
        self.write(|| self.remove_branch(branch, head))
    }

    fn merge(&self, number: u64, merge: &Merge) -> Result<Merged> {
        self.write(|| self.write_merge(number, merge))
    }
}
