//! The lines of a Markdown table, as cells.

use std::ops::Range;

use super::blocks::plain;
use crate::span::trimmed;
use crate::table::{Cell, Line};

pub(super) fn is_rule(line: &str) -> bool {
    line.contains('-') && line.chars().all(|c| "|-: \t".contains(c))
}

/// The header and the rows, without the rule between them.
pub(super) fn split(file: &str, lines: &[Range<usize>], width: Option<usize>) -> Vec<Line> {
    let mut rows: Vec<Line> = Vec::new();
    for line in lines.iter().filter(|line| !is_rule(&file[(*line).clone()])) {
        let mut spans = cells(file, line.clone(), false);
        // A bare pipe in code splits the cell on GitHub too, but its author did not mean it to.
        if width
            .or(rows.first().map(|header| header.cells.len()))
            .is_some_and(|it| spans.len() > it)
        {
            spans = cells(file, line.clone(), true);
        }
        let cell = |span: Range<usize>| Cell { text: plain(&file[span.clone()]), span };
        let is_closed = spans.last().is_some_and(|last| last.end < line.end);
        let (cells, end) = (spans.into_iter().map(cell).collect(), line.end);
        rows.push(Line {
            cells,
            end,
            opening: if is_closed { " " } else { " | " },
            between: "| ",
            closing: if is_closed { " |" } else { "" },
        });
    }
    rows
}

fn cells(file: &str, line: Range<usize>, respects_code: bool) -> Vec<Range<usize>> {
    let (mut cells, mut start) = (Vec::new(), line.start);
    let (mut is_escaped, mut is_code) = (false, false);
    for (at, byte) in line.clone().zip(file[line.clone()].bytes()) {
        if byte == b'|' && !is_escaped && !is_code {
            cells.extend((at > line.start).then_some(start..at));
            start = at + 1;
        }
        is_code ^= respects_code && byte == b'`';
        is_escaped = byte == b'\\';
    }
    cells.extend((start < line.end).then_some(start..line.end));
    let content = |cell: Range<usize>| match trimmed(file, cell.clone()) {
        // What is written into an empty cell should not touch the pipe before it.
        empty if empty.is_empty() => {
            let at = cell.start + usize::from(file[cell].starts_with(' '));
            at..at
        }
        content => content,
    };
    cells.into_iter().map(content).collect()
}
