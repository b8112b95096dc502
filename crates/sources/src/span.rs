//! Spans of a file's text, and edits to them.

use std::ops::Range;

/// Where `part`, which is a slice of `file`, lies in it.
pub(crate) fn of(file: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - file.as_ptr().addr();
    start..start + part.len()
}

pub(crate) fn trimmed(file: &str, span: Range<usize>) -> Range<usize> {
    of(file, file[span].trim_end().trim_start())
}

/// The lines in `span` that are not blank, trimmed.
pub(crate) fn lines(file: &str, span: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let lines = file[span].split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    lines.map(|line| of(file, line))
}

/// `text`, which starts in mid-line, with `\n` between its lines and the later ones moved left.
pub(crate) fn dedented(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let later = || text.lines().skip(1).map(str::trim_end);
    let shared = later().filter(|line| !line.is_empty()).map(indent).min().unwrap_or(0);
    let first = text.lines().take(1).map(str::trim_end);
    first.chain(later().map(|line| line.get(shared..).unwrap_or(""))).collect::<Vec<_>>().join("\n")
}

/// Text to put in place of a span, which is empty for an insertion.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Edit {
    pub(crate) span: Range<usize>,
    pub(crate) text: String,
}

impl Edit {
    pub(crate) fn new(span: Range<usize>, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    pub(crate) fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::new(at..at, text)
    }
}
