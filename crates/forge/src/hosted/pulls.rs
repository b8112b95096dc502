//! Finding a pull request, and what is done to one between its opening and its merge.

use anyhow::{Result, ensure};
use autoland_model::ids::Oid;
use serde_json::json;

use super::{Hosted, gitea, github, graph, wire};
use crate::address::escape;
use crate::{Kind, names};

impl Hosted {
    pub(super) fn last_pull(&self, head: &str) -> Result<Option<wire::Pull>> {
        self.await_pulls()?;
        // Gitea has no such filter. Both give the newest first.
        let filter = match self.kind {
            Kind::GitHub => format!("&head={}:{}", self.owner_and_name().0, escape(head)),
            _ => String::new(),
        };
        let is_it = |pull: &wire::Pull| !pull.is_from_fork() && pull.head_branch() == head;
        let path = self.path(format_args!("pulls?state=all{filter}"));
        let all = self.client.list_until(&path, None, is_it)?;
        Ok(all.into_iter().filter(is_it).max_by_key(|pull| pull.number))
    }

    pub(super) fn write_ready(&self, number: u64) -> Result<()> {
        let pull = self.read_pull(number)?;
        match (self.kind, gitea::draft_title(&pull.title)) {
            (Kind::GitHub, _) if pull.draft => graph::mark_ready(self, &pull),
            (Kind::Gitea, Some(title)) => {
                let path = self.path(format_args!("pulls/{number}"));
                self.client.write("PATCH", &path, &json!({"title": title}))?.done()
            }
            _ => {
                ensure!(
                    !pull.draft,
                    "#{number} is a draft by a prefix of the server's own; take that out of its title"
                );
                Ok(())
            }
        }
    }

    pub(super) fn write_requests(&self, number: u64, logins: &[String]) -> Result<()> {
        let asked = match self.kind {
            Kind::GitHub => github::asked(self, number)?,
            _ => gitea::asked(self, number)?,
        };
        // Only the owner's teams can review, so a team goes by the part from its slash on.
        let short = |login: &String| login[login.find('/').unwrap_or(0)..].to_owned();
        let logins: Vec<_> = logins.iter().map(short).collect();
        let wanted = names::to_ask(&logins, self.read_pull(number)?.text.author(), &asked);
        if wanted.is_empty() {
            return Ok(());
        }
        let people: Vec<_> = wanted.iter().filter(|name| !name.starts_with('/')).collect();
        let teams: Vec<_> = wanted.iter().filter_map(|name| name.strip_prefix('/')).collect();
        let path = self.path(format_args!("pulls/{number}/requested_reviewers"));
        self.client
            .write("POST", &path, &json!({"reviewers": people, "team_reviewers": teams}))?
            .done()
    }

    pub(super) fn remove_branch(&self, branch: &str, head: &Oid) -> Result<()> {
        match self.kind {
            _ if self.all_open_pulls()?.iter().any(|pull| pull.base.branch == branch) => Ok(()),
            Kind::GitHub => graph::delete_branch(self, branch, head),
            _ => gitea::delete_branch(self, branch, head),
        }
    }
}
