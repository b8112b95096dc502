//! The parts of their replies that GitHub and Gitea have in common.

use autoland_model::ids::Oid;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::remark::Series;
use crate::{Remark, Source, Verdict, marker};

#[derive(Deserialize)]
pub(super) struct User {
    pub(super) login: String,
}

/// What issues, pull requests, comments and reviews all have.
#[derive(Deserialize)]
pub(super) struct Text {
    body: Option<String>,
    user: Option<User>,
}

impl Text {
    pub(super) fn body(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }

    /// Empty for a deleted account.
    pub(super) fn author(&self) -> &str {
        self.user.as_ref().map_or("", |user| &user.login)
    }

    pub(super) fn remark(&self, series: Series, id: u64) -> Remark {
        series.remark(id, self.author(), self.body())
    }
}

#[derive(Deserialize)]
pub(super) struct Issue {
    pub(super) number: u64,
    pub(super) title: String,
    html_url: String,
    pub(super) state: String,
    pub(super) pull_request: Option<IgnoredAny>,
    pub(super) labels: Vec<Label>,
    pub(super) milestone: Option<Milestone>,
    assignees: Option<Vec<IgnoredAny>>,
    #[serde(flatten)]
    pub(super) text: Text,
}

impl Issue {
    pub(super) fn label_names(&self) -> Vec<String> {
        self.labels.iter().map(|label| label.name.clone()).collect()
    }
}

#[derive(Deserialize)]
pub(super) struct Label {
    pub(super) id: u64,
    pub(super) name: String,
}

#[derive(Deserialize)]
pub(super) struct Milestone {
    pub(super) id: u64,
    /// GitHub's alone, which goes by this and not by the id.
    pub(super) number: Option<u64>,
    pub(super) title: String,
}

impl From<Issue> for crate::Issue {
    fn from(issue: Issue) -> Self {
        Self {
            number: issue.number,
            labels: issue.label_names(),
            is_assigned: issue.assignees.is_some_and(|all| !all.is_empty()),
            title: issue.title,
            body: marker::unmark(issue.text.body()),
            author: issue.text.author().into(),
            url: issue.html_url,
            is_open: issue.state == "open",
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Comment {
    pub(super) id: u64,
    #[serde(flatten)]
    pub(super) text: Text,
}

impl From<Comment> for crate::Comment {
    fn from(Comment { id, text }: Comment) -> Self {
        let (body, is_marked) = (marker::unmark(text.body()), marker::holds_any(text.body()));
        Self { id, author: text.author().into(), body, is_marked }
    }
}

#[derive(Deserialize)]
pub(super) struct Pull {
    pub(super) number: u64,
    pub(super) title: String,
    pub(super) html_url: String,
    pub(super) state: String,
    pub(super) head: Side,
    pub(super) base: Side,
    #[serde(default)]
    pub(super) draft: bool,
    #[serde(default)]
    pub(super) merged: bool,
    /// Until the merge, GitHub names its trial merge here.
    pub(super) merge_commit_sha: Option<Oid>,
    pub(super) mergeable: Option<bool>,
    /// GitHub's alone.
    pub(super) mergeable_state: Option<String>,
    /// GitHub's alone: its name in GraphQL.
    pub(super) node_id: Option<String>,
    /// Gitea's alone.
    pub(super) merge_base: Option<Oid>,
    #[serde(flatten)]
    pub(super) text: Text,
}

impl Pull {
    /// Gitea names a ref of its own once the branch is deleted.
    pub(super) fn head_branch(&self) -> &str {
        let is_gone = self.head.branch == format!("refs/pull/{}/head", self.number);
        self.head.label.as_ref().filter(|_| is_gone).unwrap_or(&self.head.branch)
    }

    pub(super) fn is_from_fork(&self) -> bool {
        self.head.repo != self.base.repo
    }
}

#[derive(Deserialize)]
pub(super) struct Side {
    #[serde(rename = "ref")]
    pub(super) branch: String,
    label: Option<String>,
    pub(super) sha: Oid,
    pub(super) repo: Option<Repository>,
}

#[derive(Deserialize, PartialEq)]
pub(super) struct Repository {
    id: u64,
}

#[derive(Deserialize)]
pub(super) struct Review {
    pub(super) id: u64,
    pub(super) state: String,
    commit_id: Option<Oid>,
    /// Gitea's alone.
    #[serde(default)]
    dismissed: bool,
    /// Gitea's alone: whether it counts towards a branch's protection.
    #[serde(default)]
    pub(super) official: bool,
    /// Gitea's alone.
    #[serde(default)]
    pub(super) comments_count: usize,
    /// Gitea's alone: the team that a request is for.
    pub(super) team: Option<Team>,
    #[serde(flatten)]
    pub(super) text: Text,
}

#[derive(Deserialize)]
pub(super) struct Team {
    pub(super) name: String,
}

impl Review {
    /// `None` for an unsent review, and for Gitea's record of a request for one.
    pub(super) fn submitted(&self) -> Option<crate::Review> {
        let verdict = match self.state.as_str() {
            "COMMENTED" | "COMMENT" => Verdict::Commented,
            "PENDING" | "REQUEST_REVIEW" => return None,
            state if self.dismissed || state == "DISMISSED" => Verdict::Dismissed,
            "APPROVED" => Verdict::Approved,
            "CHANGES_REQUESTED" | "REQUEST_CHANGES" => Verdict::ChangesRequested,
            _ => return None,
        };
        let (author, body) = (self.text.author().into(), self.text.body().into());
        let commit = self.commit_id.clone().filter(|commit| !commit.0.is_empty());
        Some(crate::Review { author, verdict, body, commit })
    }
}

/// A commit status.
#[derive(Deserialize)]
pub(super) struct Status {
    pub(super) id: u64,
    pub(super) context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl Status {
    pub(super) fn on(self, commit: &Oid) -> crate::Check {
        let outcome = match self.state.as_str() {
            "success" => crate::Outcome::Passed,
            "pending" => crate::Outcome::Pending,
            "skipped" => crate::Outcome::Skipped,
            _ => crate::Outcome::Failed,
        };
        let url = self.target_url.filter(|url| !url.is_empty());
        let (summary, source) =
            (self.description.unwrap_or_default(), Source::Status(commit.clone()));
        crate::Check { name: self.context, outcome, summary, url, source }
    }
}

#[derive(Deserialize)]
pub(super) struct Permission {
    pub(super) permission: String,
}
