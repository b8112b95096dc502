//! What each column of a table holds, by its header.

use super::{Cell, Line};
use crate::field::{Field, Name};
use crate::listing::name;

pub(crate) struct Columns {
    pub(super) names: Vec<String>,
    /// Each column's field, and how well its name fits.
    fields: Vec<Option<(Field, u8)>>,
    pub(super) title: usize,
    /// Where a new status column would be named.
    pub(super) end: usize,
}

fn field(header: &Cell) -> Option<(Field, u8)> {
    // Jira wraps the names of a project's own fields.
    let name = header.text.trim_start_matches("Custom field");
    Name::of(name).field().or_else(|| Name::of(name.split_once('(')?.0).field())
}

impl Columns {
    /// How many of the line's cells are known names of columns.
    pub(crate) fn known_in(line: &Line) -> usize {
        line.cells.iter().filter_map(field).count()
    }

    /// `None` unless the header has a column that says what to build.
    pub(crate) fn of(header: &Line) -> Option<Self> {
        let names: Vec<String> = header.cells.iter().map(|cell| name(&cell.text)).collect();
        let mut columns = Self {
            fields: header.cells.iter().map(field).collect(),
            names,
            title: 0,
            end: header.end,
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
