//! A CSV file from a spreadsheet or a tracker.

use std::cmp::Reverse;

use autoland_model::problem::Problem;
use csv_core::{ReadFieldResult, ReaderBuilder};

use crate::listing::{Listing, Setting};
use crate::span::trimmed;
use crate::table::{self, Cell, Columns, Dialect, Line, MAX_COLUMNS};

const SEPARATORS: [&str; 4] = [",", ";", "\t", "|"];
/// The header may stand under so many lines of titles.
const LATEST_HEADER: usize = 20;

/// `is_named_so` says that the file's name calls it CSV. Otherwise its shape must leave no doubt.
pub(crate) fn read(file: &str, is_named_so: bool) -> Option<Listing> {
    // With pipes and no such name, it is a Markdown table.
    let separators = SEPARATORS.into_iter().filter(|separator| is_named_so || *separator != "|");
    let tops: Vec<(&str, Vec<Line>)> =
        separators.map(|it| (it, Lines::new(file, it).take(LATEST_HEADER + 1).collect())).collect();
    let lines = tops
        .iter()
        .flat_map(|(separator, top)| (0..top.len()).map(move |at| (*separator, at, &top[at..])));
    let likeliest = lines.min_by_key(|(_, at, rest)| (Reverse(Columns::known_in(&rest[0])), *at));
    let header = likeliest.and_then(|(separator, at, rest)| {
        let (columns, known) = (Columns::of(&rest[0])?, Columns::known_in(&rest[0]));
        let is_plain = known >= 2
            && (known * 2 > columns.width() || known > 4)
            && rest[1..].iter().any(|line| line.cells.len() == columns.width());
        let is_work = columns.names_title() || columns.has_status();
        (is_work && (is_named_so || is_plain)).then_some((separator, at, &rest[0], columns))
    });
    let Some((separator, at, header, mut columns)) = header else {
        let problem = Problem::new("no row names a column of titles", None);
        let help = "add a header such as `ID,Title,Status`";
        return is_named_so.then(|| Listing::refused(problem.help(help)));
    };
    columns.seek_status(header, Lines::new(file, separator).skip(at + 1));
    let mut listing = Listing::new("CSV");
    let mut reader = Lines::new(file, separator);
    let lines = reader.by_ref().skip(at + 1);
    table::read(&mut listing, file, &columns, lines, &Setting::default(), Dialect::Csv);
    listing.problems.append(&mut reader.problems);
    Some(listing)
}

/// The file's records. It takes `csv`'s core to learn where each cell is.
struct Lines<'a> {
    file: &'a str,
    separator: &'static str,
    parser: csv_core::Reader,
    at: usize,
    problems: Vec<Problem>,
}

impl<'a> Lines<'a> {
    fn new(file: &'a str, separator: &'static str) -> Self {
        let parser = ReaderBuilder::new().delimiter(separator.as_bytes()[0]).build();
        Self { file, separator, parser, at: 0, problems: Vec::new() }
    }

    /// The next cell, where its source ends, and whether its record ends with it.
    fn cell(&mut self) -> Option<(Cell, usize, bool)> {
        let (start, mut text, mut buffer) = (self.at, Vec::new(), [0; 256]);
        let (is_last, has_terminator) = loop {
            let (result, read, written) =
                self.parser.read_field(&self.file.as_bytes()[self.at..], &mut buffer);
            self.at += read;
            text.extend(&buffer[..written]);
            match result {
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
                ReadFieldResult::Field { record_end } => break (record_end, read > 0),
                ReadFieldResult::End => return None,
            }
        };
        let end = self.at - usize::from(has_terminator);
        let mut span = trimmed(self.file, start..end);
        let source = &self.file[span.clone()];
        let mut text = String::from_utf8_lossy(&text).trim().replace("\r\n", "\n");
        if source.is_empty() {
            span = end..end;
        } else if source.len() > 1 && source.starts_with('"') && source.ends_with('"') {
            span = trimmed(self.file, span.start + 1..span.end - 1);
            // After a space, the parser takes the quotes for text.
            if text == source {
                self.file[span.clone()].clone_into(&mut text);
            }
        } else if source.starts_with('"') && source.contains('\n') {
            let problem = Problem::new("this quote is not closed", span.start..span.start + 1);
            self.problems.push(problem.help("close it, or write a quote inside a cell as two"));
        }
        Some((Cell { text, span }, end, is_last))
    }
}

impl Iterator for Lines<'_> {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        let mut cells = Vec::new();
        loop {
            let (cell, end, is_last) = self.cell()?;
            cells.extend((cells.len() <= MAX_COLUMNS).then_some(cell));
            if is_last {
                return Some(Line {
                    cells,
                    end,
                    opening: self.separator,
                    between: self.separator,
                    closing: "",
                });
            }
        }
    }
}
