//! GitHub and Gitea, whose APIs are alike for the most part.

mod gitea;
mod github;
mod wire;
mod writes;

use std::fmt::Display;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Result, ensure};
use autoland_model::ids::Oid;

use crate::address::escape;
use crate::http::Client;
use crate::site::Site;
use crate::{
    Ci, Clock, Comment, Forge, Issue, Kind, Merge, Merged, NewPull, Options, Pull, Reviews,
    Standing, State, marker,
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
        let all = self.read_reviews(number)?.into_iter().filter_map(wire::Review::submitted);
        Ok(Reviews { all: all.collect() })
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
            is_from_fork: pull.head.repo != pull.base.repo,
            pull: self.plain(pull),
        })
    }

    fn plain(&self, pull: wire::Pull) -> Pull {
        let draft_title = gitea::draft_title(&pull.title).filter(|_| self.kind == Kind::Gitea);
        Pull {
            number: pull.number,
            url: pull.html_url,
            is_draft: pull.draft || draft_title.is_some(),
            title: draft_title.unwrap_or(&pull.title).into(),
            body: marker::unmark(pull.text.body()),
            author: pull.text.author().into(),
            head: pull.head.branch,
            base: pull.base.branch,
        }
    }
}

impl Forge for Hosted {
    fn kind(&self) -> Kind {
        self.kind
    }

    fn issue(&self, number: u64) -> Result<Issue> {
        let path = self.path(format_args!("issues/{number}"));
        let issue: wire::Issue = self.client.persist(|| self.client.get(&path)?.json())?;
        ensure!(issue.pull_request.is_none(), "#{number} is a pull request, not an issue");
        Ok(issue.into())
    }

    fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let all = self.client.persist(|| self.read_comments(number))?;
        Ok(all.into_iter().map(Comment::from).collect())
    }

    fn may_direct(&self, login: &str) -> Result<bool> {
        self.client.persist(|| self.directs(login))
    }

    fn pull_from(&self, head: &str) -> Result<Option<Pull>> {
        let open = self.client.persist(|| self.open_pulls())?;
        Ok(open.into_iter().find(|pull| pull.head.branch == head).map(|pull| self.plain(pull)))
    }

    fn propose(&self, marker: &str, pull: &NewPull) -> Result<Pull> {
        Ok(self.plain(self.write(|| self.write_pull(marker, pull))?))
    }

    fn comment(&self, number: u64, marker: &str, body: &str) -> Result<Comment> {
        Ok(self.write(|| self.write_comment(number, marker, body))?.into())
    }

    fn file_issue(&self, marker: &str, title: &str, body: &str) -> Result<Issue> {
        Ok(self.write(|| self.write_issue(marker, title, body))?.into())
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

    fn reviews(&self, number: u64) -> Result<Reviews> {
        self.client.persist(|| self.submitted_reviews(number))
    }

    fn merge(&self, number: u64, merge: &Merge) -> Result<Merged> {
        self.write(|| self.write_merge(number, merge))
    }
}
