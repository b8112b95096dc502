//! A sheet, seen as an issue or as a pull request.

use anyhow::{Context, Result};

use super::SELF;
use super::sheet::Note;
use super::shelf::Filed;
use crate::remark::Series;
use crate::{Comment, Issue, Pull, Remark, Review, Reviews, marker};

/// The author of a file that names none.
const UNNAMED: &str = "local";

impl Filed {
    pub(super) fn issue(&self) -> Issue {
        let (title, body) = self.sheet.title_and_body();
        let author = self.sheet.field("author").unwrap_or(UNNAMED).into();
        let (url, is_open) = (self.path.display().to_string(), self.sheet.is_open());
        let labels = self.sheet.list("labels");
        let is_assigned =
            ["assignee", "assignees", "owner"].iter().any(|it| !self.sheet.list(it).is_empty());
        Issue { number: self.number, title, body, author, url, is_open, labels, is_assigned }
    }

    pub(super) fn pull(&self) -> Result<Pull> {
        let Issue { number, title, body, author, url, .. } = self.issue();
        let branch = |name| {
            let branch = self.sheet.field(name).map(str::to_owned);
            branch.with_context(|| format!("{url} has no `{name}` in its front matter"))
        };
        let (head, base) = (branch("head")?, branch("base")?);
        let is_draft = self.sheet.says("draft", &["true", "yes"]);
        let is_marked = author == super::SELF;
        Ok(Pull { number, url, title, body, author, head, base, is_draft, is_marked })
    }

    pub(super) fn reviews(&self) -> Reviews {
        let review = |note: &Note| {
            let (author, body) = (note.author.clone(), note.body());
            Some(Review { author, verdict: note.verdict?, body, commit: None })
        };
        Reviews { all: self.sheet.notes.iter().filter_map(review).collect() }
    }

    pub(super) fn remarks(&self) -> Vec<Remark> {
        let all = (1..).zip(&self.sheet.notes).map(|(id, note)| {
            let series = if note.verdict.is_some() { Series::Review } else { Series::Comment };
            (note, Remark { body: note.body(), ..series.remark(id, &note.author, &note.text) })
        });
        let (comments, reviews): (Vec<_>, Vec<_>) =
            all.partition(|(note, _)| note.verdict.is_none());
        let reviews = reviews.into_iter().filter(|(_, remark)| !remark.body.is_empty());
        comments.into_iter().chain(reviews).map(|(_, remark)| remark).collect()
    }

    /// The place of autoland's comment with this marker.
    pub(super) fn own_note(&self, marker: &str) -> Option<usize> {
        let is_ours = |note: &Note| note.author == SELF && marker::holds(&note.text, marker);
        self.sheet.notes.iter().position(is_ours)
    }
}

/// A comment's id is its place in the file.
pub(super) fn comment_at(place: usize, note: &Note) -> Comment {
    let (author, is_marked) = (note.author.clone(), marker::holds_any(&note.text));
    Comment { id: place as u64 + 1, author, body: note.body(), is_marked }
}
