//! A remark's id, and the answer to one outside its thread.

use std::fmt::Display;

use crate::{Remark, marker};

const LONGEST_EXCERPT: usize = 80;

/// The kinds of remark, which a forge may number each by itself.
#[derive(Clone, Copy)]
pub(crate) enum Series {
    Comment,
    Review,
    Line,
}

impl Series {
    pub(crate) fn id(self, number: impl Display) -> String {
        let letter = match self {
            Self::Comment => 'c',
            Self::Review => 'r',
            Self::Line => 'l',
        };
        format!("{letter}{number}")
    }

    /// `text` is as the forge keeps it, with any marker.
    pub(crate) fn remark(self, number: u64, author: &str, text: &str) -> Remark {
        let (body, is_marked) = (marker::unmark(text), marker::holds_any(text));
        Remark { id: self.id(number), author: author.into(), body, place: None, is_marked }
    }
}

impl Remark {
    /// `body`, under a line that says whom and what it answers.
    pub(crate) fn answered(&self, body: &str) -> String {
        let place = self.place.as_ref().map(|place| format!(" on {}", inert(place)));
        let (author, excerpt) = (inert(&self.author), inert(&self.body));
        format!("> In answer to {author}{}: {excerpt}\n\n{body}", place.unwrap_or_default())
    }
}

/// The start of `text` as code, with no sign that could end that, mention someone or name an issue.
fn inert(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || ".,:;?'-_/()[]".contains(c);
    let text = text.replace("://", " ");
    let words: Vec<_> = text.split(|c| !is_plain(c)).filter(|word| !word.is_empty()).collect();
    match words.is_empty() {
        true => "…".into(),
        false => format!("`{}`", marker::shorten(&words.join(" "), LONGEST_EXCERPT)),
    }
}
