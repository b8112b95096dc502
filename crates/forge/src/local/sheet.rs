//! The Markdown file of one issue or pull request: optional front matter, a title, a body, and
//! then comments and reviews under headings such as `## Comment by NAME`.

use std::ops::Range;

use super::{fences, list};
use crate::{Verdict, marker, names};

const HEADINGS: [(&str, Option<Verdict>); 3] = [
    ("comment by ", None),
    ("approved by ", Some(Verdict::Approved)),
    ("changes requested by ", Some(Verdict::ChangesRequested)),
];

/// It keeps the lines that it read, so that saving loses nothing that a person wrote.
#[derive(Default)]
pub(super) struct Sheet {
    front: Vec<String>,
    text: String,
    pub(super) notes: Vec<Note>,
}

/// A comment, or with a verdict a review.
pub(super) struct Note {
    heading: String,
    pub(super) author: String,
    pub(super) verdict: Option<Verdict>,
    pub(super) text: String,
}

impl Note {
    pub(super) fn comment(author: &str) -> Self {
        let heading = format!("## Comment by {author}");
        Self { heading, author: author.into(), verdict: None, text: String::new() }
    }

    fn opened_by(line: &str) -> Option<Self> {
        let words = line.strip_prefix("##")?.trim_start_matches('#').trim();
        HEADINGS.iter().find_map(|(start, verdict)| {
            let (found, name) = words.split_at_checked(start.len())?;
            let author = name.trim().trim_start_matches('@').trim_end_matches(':').to_owned();
            let note =
                Self { heading: line.into(), author, verdict: *verdict, text: String::new() };
            found.eq_ignore_ascii_case(start).then_some(note)
        })
    }

    pub(super) fn body(&self) -> String {
        shown(&self.text)
    }
}

impl Sheet {
    pub(super) fn parse(text: &str) -> Self {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let lines: Vec<_> = text.lines().skip_while(|line| line.trim().is_empty()).collect();
        let (front, rest) = split_front(&lines).unwrap_or((&[], &lines));
        let mut sheet =
            Self { front: front.iter().map(|&line| line.into()).collect(), ..Self::default() };
        let fenced = fences::fenced(rest, |line| Note::opened_by(line).is_some());
        for (line, is_fenced) in rest.iter().zip(fenced) {
            if let Some(note) = Note::opened_by(line).filter(|_| !is_fenced) {
                sheet.notes.push(note);
            } else {
                let text = sheet.notes.last_mut().map_or(&mut sheet.text, |note| &mut note.text);
                text.extend([line, "\n"]);
            }
        }
        sheet
    }

    pub(super) fn render(&self) -> String {
        let front =
            (!self.front.is_empty()).then(|| format!("---\n{}\n---", self.front.join("\n")));
        let notes = self.notes.iter().flat_map(|note| [&note.heading, &note.text]);
        let parts =
            front.iter().chain([&self.text]).chain(notes).map(|part| part.trim_matches('\n'));
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
    }

    pub(super) fn field(&self, name: &str) -> Option<&str> {
        let value = self.front.iter().find_map(|line| value_in(line, name))?;
        Some(list::unquoted(value)).filter(|value| !value.is_empty())
    }

    /// The field's own line, and those below it that hold its items.
    fn lines_of(&self, name: &str) -> Option<Range<usize>> {
        let start = self.front.iter().position(|line| value_in(line, name).is_some())?;
        let below = self.front[start + 1..].iter();
        Some(start..start + 1 + below.take_while(|line| line.trim_start().starts_with('-')).count())
    }

    pub(super) fn list(&self, name: &str) -> Vec<String> {
        let lines = self.lines_of(name).and_then(|lines| self.front[lines].split_first());
        let items =
            lines.and_then(|(first, below)| Some(list::read(value_in(first, name)?, below)));
        items.unwrap_or_default()
    }

    /// Adds to the list `name` those of `items` that it lacks.
    pub(super) fn add<'a>(&mut self, name: &str, items: impl IntoIterator<Item = &'a str>) {
        let mut all = self.list(name);
        let missing = names::missing(items, &all);
        if !missing.is_empty() {
            all.extend(missing.into_iter().map(Into::into));
            self.set(name, &list::write(&all));
        }
    }

    pub(super) fn remove(&mut self, name: &str, item: &str) {
        let (gone, kept): (Vec<_>, _) =
            self.list(name).into_iter().partition(|it| names::is_same(it, item.trim()));
        if !gone.is_empty() {
            self.set(name, &list::write(&kept));
        }
    }

    /// Whether the field `name` begins with one of `words`, whatever remark follows.
    pub(super) fn says(&self, name: &str, words: &[&str]) -> bool {
        let first = self.field(name).and_then(|value| value.split_whitespace().next());
        first.is_some_and(|first| words.iter().any(|word| word.eq_ignore_ascii_case(first)))
    }

    pub(super) fn set(&mut self, name: &str, value: &str) {
        let lines = self.lines_of(name).unwrap_or(self.front.len()..self.front.len());
        self.front.splice(lines, [format!("{name}: {}", value.replace(['\n', '\r'], " "))]);
    }

    pub(super) fn is_open(&self) -> bool {
        !["state", "status"].iter().any(|name| self.says(name, &["closed", "done", "merged"]))
    }

    pub(super) fn holds(&self, marker: &str) -> bool {
        marker::holds(&self.text, marker)
    }

    /// The title is the front matter's, or else the first line.
    pub(super) fn title_and_body(&self) -> (String, String) {
        let text = shown(&self.text);
        if let Some(title) = self.field("title") {
            return (title.into(), text);
        }
        let text = text.trim_start();
        let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
        let (second, after) = rest.split_once('\n').unwrap_or((rest, ""));
        let is_underline = !second.is_empty() && second.trim().chars().all(|c| "=-".contains(c));
        // `#12 is back` is no heading, and keeps its sign.
        let heading = first.trim_start_matches('#').strip_prefix([' ', '\t']);
        let body = if is_underline { after } else { rest };
        (heading.unwrap_or(first).trim().into(), body.trim_start_matches('\n').into())
    }

    pub(super) fn rewrite(&mut self, marker: &str, title: &str, body: &str) {
        self.front.retain(|line| value_in(line, "title").is_none());
        self.text = format!("# {}\n\n{}", marker::fit_title(title), stored(marker, body));
    }
}

/// `body` with its marker, and with a backslash before each line that would open a note.
pub(super) fn stored(marker: &str, body: &str) -> String {
    let text = marker::mark(marker, &body.replace("\r\n", "\n").replace('\r', "\n"));
    let guard = |line| if Note::opened_by(line).is_some() { "\\" } else { "" };
    text.lines().flat_map(|line| [guard(line), line, "\n"]).collect()
}

fn shown(text: &str) -> String {
    let lines = text.lines().map(|line| {
        line.strip_prefix('\\').filter(|rest| Note::opened_by(rest).is_some()).unwrap_or(line)
    });
    marker::unmark(&lines.collect::<Vec<_>>().join("\n"))
}

fn value_in<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let (key, value) = line.split_once(':')?;
    key.trim_end().eq_ignore_ascii_case(name).then(|| value.trim())
}

fn split_front<'a>(lines: &'a [&'a str]) -> Option<(&'a [&'a str], &'a [&'a str])> {
    let is_rule = |line: &&str| line.trim_end() == "---";
    let (_, rest) = lines.split_first().filter(|(first, _)| is_rule(first))?;
    let end = rest.iter().position(is_rule)?;
    Some((&rest[..end], &rest[end + 1..]))
}
