//! What is said on a pull request, and the answers to it.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Hosted, graph, wire};
use crate::remark::Series;
use crate::{Kind, Remark, Verdict};

#[derive(Deserialize)]
struct LineComment {
    id: u64,
    pull_request_review_id: Option<u64>,
    path: String,
    /// GitHub's alone, as are the next two.
    in_reply_to_id: Option<u64>,
    line: Option<u64>,
    original_line: Option<u64>,
    /// On Gitea these two are a line of the new file and of the old, or else 0.
    position: Option<u64>,
    original_position: Option<u64>,
    /// Gitea's alone, and only on the comment that begins a thread.
    resolver: Option<IgnoredAny>,
    #[serde(flatten)]
    text: wire::Text,
}

impl LineComment {
    fn place(&self, kind: Kind) -> String {
        let lines = match kind {
            Kind::GitHub => [self.line, self.original_line],
            _ => [self.position, self.original_position],
        };
        let line = lines.into_iter().flatten().find(|line| *line > 0);
        line.map_or(self.path.clone(), |line| format!("{}:{line}", self.path))
    }

    /// The comment that begins its thread on GitHub, which alone can be answered.
    fn root(&self) -> u64 {
        self.in_reply_to_id.unwrap_or(self.id)
    }
}

impl Hosted {
    /// Oldest first, less those of a review that is not sent yet.
    fn line_comments(&self, number: u64, reviews: &[wire::Review]) -> Result<Vec<LineComment>> {
        let list =
            |rest: &str| self.client.list(&self.path(format_args!("pulls/{number}/{rest}")), None);
        let mut all: Vec<LineComment> = Vec::new();
        if self.kind == Kind::GitHub {
            all = list("comments")?;
        }
        for review in reviews.iter().filter(|review| review.comments_count > 0) {
            all.extend(list(&format!("reviews/{}/comments", review.id))?);
        }
        for unsent in reviews.iter().filter(|review| review.state == "PENDING") {
            all.retain(|comment| comment.pull_request_review_id != Some(unsent.id));
        }
        all.sort_by_key(|comment| comment.id);
        Ok(all)
    }

    pub(super) fn read_remarks(&self, number: u64) -> Result<Vec<Remark>> {
        let (reviews, comments) = (self.read_reviews(number)?, self.read_comments(number)?);
        let comments = comments.iter().map(|it| it.text.remark(Series::Comment, it.id));
        let stands = |review: &&wire::Review| {
            review.submitted().is_some_and(|review| review.verdict != Verdict::Dismissed)
        };
        let bodies = reviews.iter().filter(stands).map(|it| it.text.remark(Series::Review, it.id));
        let lines = self.line_comments(number, &reviews)?.into_iter().map(|it| Remark {
            place: Some(it.place(self.kind)),
            ..it.text.remark(Series::Line, it.id)
        });
        Ok(comments.chain(bodies.filter(|it| !it.body.is_empty())).chain(lines).collect())
    }

    pub(super) fn read_resolved(&self, number: u64) -> Result<BTreeSet<String>> {
        if self.kind == Kind::GitHub {
            let threads = graph::threads(self, number)?;
            return Ok(threads
                .iter()
                .filter(|it| it.is_resolved)
                .flat_map(|it| it.remarks())
                .collect());
        }
        // Gitea files an answer under the review and the line of what it answers.
        let thread = |it: &LineComment| (it.pull_request_review_id, it.place(self.kind));
        let all = self.line_comments(number, &self.read_reviews(number)?)?;
        let resolved: Vec<_> = all.iter().filter(|it| it.resolver.is_some()).map(thread).collect();
        let all = all.iter().filter(|it| resolved.contains(&thread(it)));
        Ok(all.map(|it| Series::Line.id(it.id)).collect())
    }

    pub(super) fn write_reply(
        &self,
        number: u64,
        to: &Remark,
        marker: &str,
        body: &str,
    ) -> Result<()> {
        // Gitea's API cannot add to a thread.
        let is_in_thread = self.kind == Kind::GitHub && to.place.is_some();
        let mut all = if is_in_thread { self.line_comments(number, &[])? } else { Vec::new() };
        let Some(root) =
            all.iter().find(|it| Series::Line.id(it.id) == to.id).map(LineComment::root)
        else {
            return self.write_comment(number, marker, &to.answered(body)).map(drop);
        };
        all.retain(|comment| comment.root() == root);
        let old = self.marked(marker, all, |one| (one.id, &one.text))?;
        let old = old.map(|old| wire::Comment { id: old.id, text: old.text });
        let new = format!("pulls/{number}/comments/{root}/replies");
        self.post_or_edit(old, &new, "pulls/comments", marker, body).map(drop)
    }
}
