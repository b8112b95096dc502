//! The headings of a Markdown file, and what they say of the items under them.

use std::ops::Range;

use super::blocks::{Block, plain};
use crate::listing::name;
use crate::status::{self, Meaning};

/// Headings whose boxes and tables are about the work, and are not the work.
const ASIDES: &[&str] = &[
    "acceptance",
    "legend",
    "status legend",
    "status key",
    "key",
    "format",
    "template",
    "open questions",
    "questions",
    "risks",
    "decisions",
    "changelog",
    "change log",
    "revision history",
    "approvals",
    "sign off",
    "success metrics",
    "test plan",
    "non goals",
];
const ASIDE_PHRASES: &[&str] =
    &["acceptance criteria", "success criteria", "exit criteria", "definition of", "done when"];

/// What lies between one heading and the next.
#[derive(Default)]
pub(super) struct Section {
    /// Its heading, as plain text.
    pub(super) name: String,
    /// The heading's words in the file.
    pub(super) words: Range<usize>,
    /// The positions of the sections around it, the outermost first, and its own.
    pub(super) path: Vec<usize>,
    /// Whether its heading names the whole file.
    pub(super) is_title: bool,
    /// From after its heading to the end of its last subsection.
    pub(super) body: Range<usize>,
    /// Where its first subsection or the next section starts.
    own_end: usize,
    pub(super) blocks: Vec<Block>,
}

/// The first section is what comes before any heading.
pub(super) fn split(file: &str, blocks: Vec<(Block, Range<usize>)>) -> Vec<Section> {
    let is_top = |(block, _): &&(Block, _)| matches!(block, Block::Heading { level: 1, .. });
    let has_title = blocks.iter().filter(is_top).count() == 1;
    let mut sections = vec![Section { own_end: file.len(), ..Section::default() }];
    let mut open: Vec<(usize, usize)> = Vec::new();
    for (block, span) in blocks {
        let Block::Heading { level, words } = block else {
            sections.last_mut().expect("there is a first").blocks.push(block);
            continue;
        };
        sections.last_mut().expect("there is a first").own_end = span.start;
        while let Some((_, ended)) = open.pop_if(|(outer, _)| *outer >= level) {
            sections[ended].body.end = span.start;
        }
        open.push((level, sections.len()));
        sections.push(Section {
            name: name(&plain(&file[words.clone()])),
            words,
            path: open.iter().map(|(_, at)| *at).collect(),
            is_title: has_title && level == 1,
            body: span.end..file.len(),
            own_end: file.len(),
            blocks: Vec::new(),
        });
    }
    sections
}

impl Section {
    /// Its prose, without the labels of lists.
    pub(super) fn paragraphs<'a>(&self, file: &'a str) -> impl Iterator<Item = &'a str> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Paragraph(span) => Some(&file[span.clone()]).filter(|text| !is_label(text)),
            _ => None,
        })
    }

    /// What lies between its heading and the next.
    pub(super) fn own(&self) -> Range<usize> {
        self.body.start..self.own_end
    }

    /// The heading's first word, which may be an id.
    pub(super) fn label(&self) -> &str {
        let words = self.name.split([' ', ':', '[', ']', '`']);
        let mut words = words.filter(|word| word.contains(char::is_alphanumeric));
        words.next().unwrap_or_default().trim_end_matches('.')
    }
}

fn is_label(paragraph: &str) -> bool {
    !paragraph.contains('\n') && paragraph.trim_end_matches('*').ends_with(':')
}

/// A heading's words in lower case, without its numbering, signs and remark in brackets.
pub(super) fn gist(heading: &str) -> String {
    let before_remark = heading.split('(').next().unwrap_or_default().to_lowercase();
    let words = before_remark.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

pub(super) fn is_aside(heading: &str) -> bool {
    let gist = gist(heading);
    ASIDES.contains(&gist.as_str()) || ASIDE_PHRASES.iter().any(|phrase| gist.starts_with(phrase))
}

/// The status that a heading such as "Done" or "Deferred items" gives to what is under it.
pub(super) fn meaning(heading: &str) -> Option<Meaning> {
    let gist = gist(heading);
    let adverbs = ["recently ", "already ", "verified "];
    let gist = adverbs.iter().find_map(|adverb| gist.strip_prefix(adverb)).unwrap_or(&gist);
    let nouns = [" items", " tasks", " work", " features", " stories"];
    let gist = nouns.iter().find_map(|noun| gist.strip_suffix(noun)).unwrap_or(gist);
    let (meaning, length) = status::phrase(gist)?;
    // "Testing" and "Review" more often name a kind of work than a status.
    (length == gist.len() && meaning != status::IN_REVIEW).then_some(meaning)
}
