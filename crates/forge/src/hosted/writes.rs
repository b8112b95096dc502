//! One attempt at each write. Each looks first for what an earlier attempt may have made.

use anyhow::{Context, Result, bail, ensure};
use autoland_model::ids::Oid;
use serde_json::json;

use super::{Hosted, gitea, graph, wire};
use crate::http::Reply;
use crate::marker::{self, fit_title, mark};
use crate::{Kind, Merge, Mergeable, Merged, NewPull, State, Unavailable, Verdict};

impl Hosted {
    /// The oldest of `all` that has `marker` and is no stranger's.
    pub(super) fn marked<T>(
        &self,
        marker: &str,
        mut all: Vec<T>,
        parts: impl Fn(&T) -> (u64, &wire::Text),
    ) -> Result<Option<T>> {
        all.retain(|one| marker::holds(parts(one).1.body(), marker));
        all.sort_by_key(|one| parts(one).0);
        for one in all {
            let author = parts(&one).1.author();
            if self.is_self(author)? || self.directs(author)? {
                return Ok(Some(one));
            }
        }
        Ok(None)
    }

    /// Gitea takes a moment to notice a push. Until then the branch is unknown, and a repository
    /// that was empty has no list of pull requests.
    fn after_push(&self, reply: Reply) -> Result<Reply> {
        ensure!(self.kind != Kind::Gitea || reply.status != 404, Unavailable(reply.failure()));
        Ok(reply)
    }

    pub(super) fn await_pulls(&self) -> Result<()> {
        if self.kind == Kind::Gitea {
            self.after_push(self.client.get(&self.path("pulls?state=open&limit=1"))?)?;
        }
        Ok(())
    }

    pub(super) fn all_open_pulls(&self) -> Result<Vec<wire::Pull>> {
        self.await_pulls()?;
        self.client.list(&self.path("pulls?state=open"), None)
    }

    /// Those from forks are left out.
    pub(super) fn open_pulls(&self) -> Result<Vec<wire::Pull>> {
        Ok(self.all_open_pulls()?.into_iter().filter(|pull| !pull.is_from_fork()).collect())
    }

    pub(super) fn write_pull(&self, marker: &str, new: &NewPull) -> Result<wire::Pull> {
        let body = mark(marker, &new.body);
        let title = |is_draft| match self.kind {
            Kind::Gitea if is_draft => {
                format!("{} {}", gitea::DRAFT_PREFIXES[0], fit_title(&new.title))
            }
            _ => fit_title(&new.title),
        };
        let open = self.open_pulls()?;
        let Some(old) = self.marked(marker, open, |pull| (pull.number, &pull.text))? else {
            let title = title(new.is_draft);
            let mut pull =
                json!({"head": new.head, "base": new.base, "title": title, "body": body});
            if self.kind == Kind::GitHub {
                pull["draft"] = new.is_draft.into();
            }
            return self.after_push(self.client.write("POST", &self.path("pulls"), &pull)?)?.json();
        };
        new.ensure_continues(old.number, old.head_branch())?;
        let title = title(gitea::draft_title(&old.title).is_some());
        if (&old.title, old.text.body(), &old.base.branch) == (&title, &body, &new.base) {
            return Ok(old);
        }
        let mut change = json!({"title": title, "body": body});
        // GitHub can dismiss approvals when it is given a base.
        if old.base.branch != new.base {
            change["base"] = new.base.as_str().into();
        }
        self.client
            .write("PATCH", &self.path(format_args!("pulls/{}", old.number)), &change)?
            .json()
    }

    pub(super) fn marked_comment(
        &self,
        number: u64,
        marker: &str,
    ) -> Result<Option<wire::Comment>> {
        self.marked(marker, self.read_comments(number)?, |one| (one.id, &one.text))
    }

    pub(super) fn write_comment(
        &self,
        number: u64,
        marker: &str,
        body: &str,
    ) -> Result<wire::Comment> {
        let (old, new) =
            (self.marked_comment(number, marker)?, format!("issues/{number}/comments"));
        self.post_or_edit(old, &new, "issues/comments", marker, body)
    }

    /// Posts a comment to the path `new`, or updates `old`, which is below the path `all`.
    pub(super) fn post_or_edit(
        &self,
        old: Option<wire::Comment>,
        new: &str,
        all: &str,
        marker: &str,
        body: &str,
    ) -> Result<wire::Comment> {
        let body = mark(marker, body);
        let (method, path) = match old {
            Some(old) if old.text.body() == body => return Ok(old),
            Some(old) => ("PATCH", format!("{all}/{}", old.id)),
            None => ("POST", new.into()),
        };
        self.client.write(method, &self.path(path), &json!({"body": body}))?.json()
    }

    pub(super) fn write_merge(&self, number: u64, merge: &Merge) -> Result<Merged> {
        let pull = self.read_pull(number)?;
        if let Some(settled) = settled(&pull, merge.head)? {
            return Ok(settled);
        }
        let objectors = self.directors_who(number, Verdict::ChangesRequested)?;
        if !objectors.is_empty() {
            return Ok(Merged::ChangesRequested(objectors));
        }
        if self.kind == Kind::GitHub
            && let Some(answer) = graph::enqueue(self, &pull, merge.head)?
        {
            return Ok(settled(&self.read_pull(number)?, merge.head)?.unwrap_or(answer));
        }
        let (method, names) = match self.kind {
            Kind::GitHub => ("PUT", ["merge_method", "sha", "commit_title", "commit_message"]),
            _ => ("POST", ["Do", "head_commit_id", "MergeTitleField", "MergeMessageField"]),
        };
        let wording =
            merge.wording().into_iter().flat_map(|(subject, body)| [json!(subject), json!(body)]);
        let values = [json!(merge.method), json!(merge.head)].into_iter().chain(wording);
        let order = names.into_iter().zip(values).collect();
        let path = self.path(format_args!("pulls/{number}/merge"));
        let reply = self.client.write(method, &path, &order)?;
        ensure!(reply.is_success() || matches!(reply.status, 405 | 409 | 422), reply.failure());
        // Gitea's success names no commit, and its 409 can be a conflict as well as a moved head.
        match settled(&self.read_pull(number)?, merge.head)? {
            Some(settled) => Ok(settled),
            None if reply.is_success() => {
                bail!(Unavailable(format!("#{number} was merged, but does not show so yet")))
            }
            // Both say so while they work out whether a merge is possible, but Gitea also says so
            // of a conflict.
            None if reply.complaint.to_lowercase().contains(" again") => {
                let has_conflicts =
                    self.read_standing(number)?.state == State::Open(Mergeable::Conflicts);
                ensure!(has_conflicts, Unavailable(reply.failure()));
                Ok(Merged::Refused("it conflicts with its base".into()))
            }
            None => Ok(Merged::Refused(reply.complaint)),
        }
    }
}

fn settled(pull: &wire::Pull, head: &Oid) -> Result<Option<Merged>> {
    Ok(Merged::settled(ended(pull)?, pull.head.sha == *head))
}

/// How `pull` ended, if it has.
pub(super) fn ended(pull: &wire::Pull) -> Result<Option<State>> {
    if pull.merged {
        let commit = pull.merge_commit_sha.clone().context("the forge names no merged commit")?;
        return Ok(Some(State::Merged(commit)));
    }
    Ok((pull.state != "open").then_some(State::Closed))
}
