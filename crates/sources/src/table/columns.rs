//! What each column of a table holds, by its header.

use std::borrow::Borrow;

use autoland_model::problem::Problem;

use super::{Cell, Line};
use crate::field::{Field, Name, is_blank};
use crate::listing::name;
use crate::status::{self, Meaning};

/// The fit of a status column that was found by its cells.
const INFERRED: u8 = u8::MAX;

pub(crate) struct Columns {
    pub(super) names: Vec<String>,
    /// Each column's field, and how well its name fits.
    fields: Vec<Option<(Field, u8)>>,
    pub(super) title: usize,
    /// Where a new status column would be named.
    pub(super) end: usize,
    /// A column that holds statuses, and cannot be told to hold the items' own.
    pub(crate) doubt: Option<Problem>,
}

/// How many of a column's cells are filled, read as a status, and say done.
#[derive(Clone, Copy, Default)]
struct Tally {
    filled: usize,
    statuses: usize,
    done: usize,
}

impl Tally {
    /// Yes and no may answer any question, so they do not count.
    fn add(&mut self, text: &str) {
        let is_answer =
            Name::of(text).is_among(&["yes", "no", "y", "n", "x", "true", "false", "na", "tbd"]);
        let words = text.trim_start_matches(|c: char| !c.is_alphanumeric());
        let phrase = status::phrase(words).filter(|(meaning, length)| {
            !is_answer
                && (*meaning == Meaning::Done
                    || !words[*length..].trim_start().starts_with(char::is_alphanumeric))
        });
        self.filled += usize::from(!is_blank(text));
        self.statuses += usize::from(phrase.is_some());
        self.done += usize::from(
            matches!(phrase, Some((Meaning::Done, _))) || text == "100%" || text == "✅",
        );
    }
}

fn suggests_status(header: &str) -> bool {
    let mut words = header.split(|c: char| !c.is_alphanumeric());
    words.any(|word| Name::of(word).is_among(&["status", "state", "progress", "stage", "column"]))
}

fn field(header: &Cell) -> Option<(Field, u8)> {
    // Jira wraps the names of a project's own fields.
    let name = header.text.trim_start_matches("Custom field");
    Name::of(name).field().or_else(|| Name::of(name.split_once('(')?.0).field())
}

impl Columns {
    /// How many of the line's cells are known names of columns. "Done" and "Todo" alone are more
    /// likely a row's statuses.
    pub(crate) fn known_in(line: &Line) -> usize {
        let known = || line.cells.iter().filter(|cell| field(cell).is_some());
        if known().all(|cell| status::phrase(&cell.text).is_some()) { 0 } else { known().count() }
    }

    /// `None` unless the header has a column that says what to build.
    pub(crate) fn of(header: &Line) -> Option<Self> {
        let names: Vec<String> = header.cells.iter().map(|cell| name(&cell.text)).collect();
        let mut columns = Self {
            fields: header.cells.iter().map(field).collect(),
            names,
            title: 0,
            end: header.end,
            doubt: None,
        };
        // Beside a title, a column called "Task" or "Issue" holds the ids.
        if columns.best(Field::Id).is_none()
            && columns
                .fields
                .first()
                .is_some_and(|first| matches!(first, Some((Field::Title, 2..))))
            && columns
                .best(Field::Title)
                .is_some_and(|at| Name::of(&columns.names[at]).is_among(&["title"]))
            && Name::of(&columns.names[0]).is_among(&["task", "issue", "item"])
        {
            columns.fields[0] = Some((Field::Id, 0));
        }
        let is_legend = columns.width() == 2 && columns.best(Field::Status) == Some(0);
        let described = columns.best(Field::Description).filter(|_| !is_legend);
        let unnamed = || columns.fields.iter().position(Option::is_none);
        let unnamed = unnamed().filter(|_| columns.has_id());
        columns.title = columns.best(Field::Title).or(described).or(unnamed)?;
        Some(columns)
    }

    /// Where no header is known for statuses, looks for them in the cells. Passing over such a
    /// column would have finished rows built again.
    pub(crate) fn seek_status(
        &mut self,
        header: &Line,
        lines: impl IntoIterator<Item = impl Borrow<Line>>,
    ) {
        if self.has_status() || self.best(Field::DoneAt).is_some() {
            return;
        }
        let is_unknown = |at: usize| self.fields[at].is_none() && at != self.title;
        let mut tallies = vec![Tally::default(); self.width()];
        for line in lines {
            let cells = tallies.iter_mut().zip(&line.borrow().cells).enumerate();
            cells
                .filter(|(at, _)| is_unknown(*at))
                .for_each(|(_, (tally, cell))| tally.add(&cell.text));
        }
        let holds_statuses = |at: &usize| {
            let Tally { filled, statuses, done } = tallies[*at];
            statuses * 2 > filled || done > 0 && suggests_status(&self.names[*at])
        };
        match (0..self.width()).filter(holds_statuses).collect::<Vec<_>>()[..] {
            [] => {}
            [at] if suggests_status(&self.names[at]) => {
                self.fields[at] = Some((Field::Status, INFERRED))
            }
            [at, ..] => {
                let message = format!(
                    "the column `{}` holds statuses, and no column is called `Status`",
                    self.names[at]
                );
                let help =
                    "give that name to the column that says whether an item is done, or add one";
                self.doubt = Some(Problem::new(message, header.cells[at].span.clone()).help(help));
            }
        }
    }

    /// Whether the header could as well be that of sample data, such as `Name | Status`.
    pub(crate) fn could_be_data(&self) -> bool {
        let of_work = [Field::Dependencies, Field::Priority, Field::Criteria, Field::Owner];
        let is_name = Name::of(self.title_name()).is_among(&["name"]) && !self.has_id();
        let is_inferred = self.fields.contains(&Some((Field::Status, INFERRED)));
        (is_name || !self.names_title() || is_inferred && !self.has_id())
            && of_work.into_iter().all(|field| self.best(field).is_none())
    }

    pub(crate) fn title_name(&self) -> &str {
        &self.names[self.title]
    }

    /// The id in `line`, if the table has ids.
    pub(crate) fn id_in<'l>(&self, line: &'l Line) -> Option<&'l str> {
        Some(&line.cells.get(self.best(Field::Id)?)?.text)
    }

    pub(crate) fn width(&self) -> usize {
        self.names.len()
    }

    /// Whether the header names the column of titles, which is otherwise the first unknown one.
    pub(crate) fn names_title(&self) -> bool {
        self.field(self.title).is_some()
    }

    pub(crate) fn has_id(&self) -> bool {
        self.best(Field::Id).is_some()
    }

    pub(crate) fn has_status(&self) -> bool {
        self.status().is_some()
    }

    pub(super) fn status(&self) -> Option<usize> {
        self.best(Field::Status).or(self.best(Field::Done))
    }

    pub(super) fn field(&self, at: usize) -> Option<Field> {
        self.fields[at].map(|(field, _)| field)
    }

    pub(super) fn best(&self, field: Field) -> Option<usize> {
        let columns = self.fields.iter().enumerate().filter_map(|(at, it)| Some((at, (*it)?)));
        columns
            .filter(|(_, (it, _))| *it == field)
            .min_by_key(|(_, (_, fit))| *fit)
            .map(|(at, _)| at)
    }
}
