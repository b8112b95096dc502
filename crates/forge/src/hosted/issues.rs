//! Issues, with their labels and milestones. Each write is one attempt, as in `writes`.

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Hosted, wire};
use crate::address::escape;
use crate::marker::{fit_title, mark};
use crate::{Kind, NewIssue, Unavailable, names};

/// Gitea makes no label without a colour.
const GREY: &str = "ededed";

impl Hosted {
    /// An issue, or a pull request seen as one.
    fn read_topic(&self, number: u64) -> Result<wire::Issue> {
        let reply = self.client.get(&self.path(format_args!("issues/{number}")))?;
        ensure!(!matches!(reply.status, 404 | 410), crate::NoIssue(reply.failure()));
        reply.json()
    }

    pub(super) fn read_issue(&self, number: u64) -> Result<wire::Issue> {
        let issue = self.read_topic(number)?;
        ensure!(
            issue.pull_request.is_none(),
            crate::NoIssue(format!("#{number} is a pull request, not an issue"))
        );
        Ok(issue)
    }

    /// Not a search, whose index lags behind a write.
    pub(super) fn read_open_issues(&self) -> Result<Vec<wire::Issue>> {
        let mut open: Vec<wire::Issue> = self.client.list(&self.path("issues?state=open"), None)?;
        open.retain(|issue| issue.pull_request.is_none());
        open.sort_by_key(|issue| issue.number);
        // One that is opened meanwhile pushes another onto the next page.
        open.dedup_by_key(|issue| issue.number);
        Ok(open)
    }

    pub(super) fn write_issue(&self, marker: &str, new: &NewIssue) -> Result<wire::Issue> {
        let (title, body) = (fit_title(&new.title), mark(marker, &new.body));
        let old = self.marked(marker, self.read_open_issues()?, |one| (one.number, &one.text))?;
        let mut fields = json!({"title": title, "body": body});
        let present = old.as_ref().and_then(|old| old.milestone.as_ref());
        let wanted = new.milestone.as_deref().map(fit_title).filter(|wanted| {
            !wanted.is_empty() && present.is_none_or(|it| !names::is_same(&it.title, wanted))
        });
        if let Some(title) = &wanted {
            fields["milestone"] = self.milestone(title)?.into();
        }
        let Some(mut old) = old else {
            fields["labels"] = self.labels(&new.labels, &[])?.into();
            return self.client.write("POST", &self.path("issues"), &fields)?.json();
        };
        self.add_labels(&mut old, &new.labels)?;
        if old.title == title && old.text.body() == body && wanted.is_none() {
            return Ok(old);
        }
        self.client
            .write("PATCH", &self.path(format_args!("issues/{}", old.number)), &fields)?
            .json()
    }

    pub(super) fn write_labels(&self, number: u64, labels: &[String]) -> Result<()> {
        self.add_labels(&mut self.read_topic(number)?, labels)
    }

    fn add_labels(&self, issue: &mut wire::Issue, labels: &[String]) -> Result<()> {
        let labels = self.labels(labels, &issue.label_names())?;
        if !labels.is_empty() {
            let path = self.path(format_args!("issues/{}/labels", issue.number));
            issue.labels = self.client.write("POST", &path, &json!({"labels": labels}))?.json()?;
        }
        Ok(())
    }

    pub(super) fn remove_label(&self, number: u64, name: &str) -> Result<()> {
        for label in self.read_topic(number)?.labels {
            if names::is_same(&label.name, name.trim()) {
                let key = self.key(label);
                let key = key.as_str().map_or_else(|| key.to_string(), escape);
                let path = self.path(format_args!("issues/{number}/labels/{key}"));
                let reply = self.client.write("DELETE", &path, &Value::Null)?;
                ensure!(reply.is_success() || reply.status == 404, reply.failure());
            }
        }
        Ok(())
    }

    pub(super) fn write_closed(&self, number: u64) -> Result<()> {
        if self.read_issue(number)?.state != "open" {
            return Ok(());
        }
        let path = self.path(format_args!("issues/{number}"));
        self.client.write("PATCH", &path, &json!({"state": "closed"}))?.done()
    }

    /// What the forge knows a label by.
    fn key(&self, label: wire::Label) -> Value {
        if self.kind == Kind::GitHub { label.name.into() } else { label.id.into() }
    }

    /// The keys of the `wanted` labels that are not `present`. It makes those that do not exist.
    fn labels(&self, wanted: &[String], present: &[String]) -> Result<Vec<Value>> {
        let missing = names::missing(wanted.iter().map(String::as_str), present);
        if missing.is_empty() {
            return Ok(Vec::new());
        }
        let path = self.path("labels");
        let mut known: Vec<wire::Label> = self.client.list(&path, None)?;
        let keys = missing.into_iter().map(|name| {
            let label = match known.iter().position(|label| names::is_same(&label.name, name)) {
                Some(place) => known.swap_remove(place),
                None => self.make(&path, &json!({"name": name, "color": GREY}))?,
            };
            Ok(self.key(label))
        });
        keys.collect()
    }

    /// What the forge knows the milestone by. It makes one that does not exist.
    fn milestone(&self, title: &str) -> Result<u64> {
        let path = self.path("milestones");
        let all: Vec<wire::Milestone> = self.client.list(&format!("{path}?state=all"), None)?;
        let found = all.into_iter().find(|milestone| names::is_same(&milestone.title, title));
        let milestone = found.map_or_else(|| self.make(&path, &json!({"title": title})), Ok)?;
        Ok(milestone.number.unwrap_or(milestone.id))
    }

    /// If another client has just made the same, the next attempt finds that.
    fn make<T: DeserializeOwned>(&self, path: &str, fields: &Value) -> Result<T> {
        let reply = self.client.write("POST", path, fields)?;
        ensure!(!reply.complaint.contains("already_exists"), Unavailable(reply.failure()));
        reply.json()
    }
}
