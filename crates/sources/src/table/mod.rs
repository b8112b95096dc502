//! Rows under a header, whether from Markdown or from CSV.

mod columns;

use std::borrow::Borrow;
use std::ops::Range;

use autoland_model::problem::Problem;
use autoland_model::work_list::Row;
pub(crate) use columns::Columns;

use crate::field::{self, Field, Name, is_blank};
use crate::listing::{Listing, Place, Setting, add_paragraph, name, titled};
use crate::mentions::{Mention, shape};
use crate::span::Edit;
use crate::status::{Meaning, Status};
use crate::title;

/// In a wider table, such as a tracker's export, columns with unknown names are mostly noise.
const MOST_COLUMNS_TO_PASS_ON: usize = 12;
pub(crate) const MAX_COLUMNS: usize = 2000;

pub(crate) struct Cell {
    /// Without quotes or markup.
    pub(crate) text: String,
    pub(crate) span: Range<usize>,
}

pub(crate) struct Line {
    pub(crate) cells: Vec<Cell>,
    /// Where further cells would go, and what is written before, between and after them.
    pub(crate) end: usize,
    pub(crate) opening: &'static str,
    pub(crate) between: &'static str,
    pub(crate) closing: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Markdown,
    Csv,
}

/// Adds the items in `lines`.
pub(crate) fn read(
    listing: &mut Listing,
    file: &str,
    columns: &Columns,
    lines: impl IntoIterator<Item = impl Borrow<Line>>,
    setting: &Setting,
    dialect: Dialect,
) {
    if columns.width() > MAX_COLUMNS {
        let problem = Problem::new(format!("the table has more than {MAX_COLUMNS} columns"), None);
        return listing.problems.push(problem.help("remove those that are not needed"));
    }
    listing.problems.extend(columns.doubt.clone());
    listing.list.is_ordered &= columns.best(Field::Dependencies).is_none();
    let (id, status) = (columns.best(Field::Id), columns.status());
    let mut table = Table { file, columns, id, status, dialect, setting: setting.clone() };
    let first = listing.places.len();
    for line in lines {
        let line = line.borrow();
        let filled: Vec<_> =
            line.cells.iter().enumerate().filter(|(_, it)| !it.text.is_empty()).collect();
        let is_header = || line.cells.iter().map(|cell| &cell.text).eq(&columns.names);
        match filled[..] {
            [] => {}
            [(0, total), ..]
                if Name::of(&total.text).is_among(&["total", "totals"])
                    && line
                        .cells
                        .get(columns.title)
                        .is_none_or(|it| columns.title == 0 || it.text.is_empty()) => {}
            // One cell that is neither a title nor an id heads the rows below it.
            [(at, only)]
                if at != columns.title
                    && (only.text.contains(' ') || shape(&only.text) == only.text) =>
            {
                table.setting.groups.truncate(setting.groups.len());
                table.setting.groups.push(name(&only.text));
            }
            [.., (at, extra)] if at >= columns.width() && dialect == Dialect::Csv => {
                let problem =
                    Problem::new("this row has more cells than the header", extra.span.clone());
                listing
                    .problems
                    .push(problem.help("put quotes around a cell that holds the separator"));
            }
            _ if is_header() => {}
            _ => table.add(listing, line),
        }
    }
    order_by_id(&mut listing.list.rows[first..]);
}

/// Ids of one family, such as `M0-2` and `M0-10`, give the order. Mixed ones leave it to the file.
fn order_by_id(rows: &mut [Row]) {
    let family =
        |row: &Row| row.item.id.split(|c: char| c.is_ascii_digit()).next().map(str::to_owned);
    let first = rows.first().and_then(family);
    if rows.iter().all(|row| shape(&row.item.id) != row.item.id && family(row) == first) {
        let mut sorted: Vec<&mut Row> = rows.iter_mut().collect();
        sorted.sort_by(|one, other| field::natural_order(&one.item.id, &other.item.id));
        (0..).zip(sorted).for_each(|(position, row)| row.precedence.by_id = position);
    }
}

struct Table<'a> {
    file: &'a str,
    columns: &'a Columns,
    id: Option<usize>,
    status: Option<usize>,
    dialect: Dialect,
    setting: Setting,
}

impl Table<'_> {
    fn add(&self, listing: &mut Listing, line: &Line) {
        let cells = self.aligned(line);
        let cell = |at: Option<usize>| cells.get(at?).copied().flatten();
        let title = cell(Some(self.columns.title));
        let sign = title.and_then(|title| Status::leading(self.file, title.span.clone()));
        let mut row = self.row(listing, &cells, sign.as_ref());
        let id = cell(self.id).filter(|id| id.text.contains(char::is_alphanumeric));
        row.item.id = id.map_or("", |id| id.text.trim_matches('`')).to_owned();
        let id_span = id.or(line.cells.first()).map(|cell| cell.span.clone()).unwrap_or_default();
        let mut place = Place { id: id_span, is_numbered: id.is_none(), ..Place::default() };

        let status = match cell(self.status).map(|cell| self.read_status(cell)) {
            Some(Ok(status)) => Some(status),
            Some(Err(problem)) => {
                listing.problems.push(problem);
                None
            }
            None if self.status.is_none() && sign.is_some() => sign.clone(),
            None => {
                self.add_status(listing, line, title, &mut place);
                None
            }
        };
        let is_dated = |at: usize| {
            self.columns.field(at) == Some(Field::DoneAt)
                && cells[at].is_some_and(|it| !is_blank(&it.text))
        };
        let written = title.map_or("", |title| &self.file[title.span.clone()]);
        let own = status.iter().chain(&sign).find(|it| !it.is_empty()).map(|it| it.meaning);
        let meaning = match (own, self.setting.meaning) {
            (Some(Meaning::Done), _) => Meaning::Done,
            (_, Some(held @ Meaning::Held(_))) => held,
            (Some(own), _) => title::meaning_beside(own, written),
            (None, _) if (0..cells.len()).any(is_dated) => Meaning::Done,
            (None, Some(Meaning::Done)) => Meaning::Done,
            (None, by_section) => title::meaning(written).or(by_section).unwrap_or_default(),
        };
        listing.push(row, place, meaning, status);
    }

    fn read_status(&self, cell: &Cell) -> Result<Status, Problem> {
        let is_flag = self.status.and_then(|at| self.columns.field(at)) == Some(Field::Done);
        Status::read(self.file, cell.span.clone(), is_flag)
    }

    /// The line's cells by column. A Markdown row that is short of a cell before its status would
    /// otherwise lose that status, and be built again.
    fn aligned<'l>(&self, line: &'l Line) -> Vec<Option<&'l Cell>> {
        let mut cells: Vec<_> = line.cells.iter().map(Some).take(self.columns.width()).collect();
        let is_status = |at: usize| {
            line.cells
                .get(at)
                .is_some_and(|cell| self.read_status(cell).is_ok_and(|it| !it.is_empty()))
        };
        if let (Some(status @ 1..), Dialect::Markdown) = (self.status, self.dialect)
            && cells.len() < self.columns.width()
            && status - 1 > self.columns.title
            && !is_status(status)
            && is_status(status - 1)
        {
            cells.insert(status - 1, None);
        }
        cells
    }

    /// Prepares the mark of a row that has no status cell.
    fn add_status(
        &self,
        listing: &mut Listing,
        line: &Line,
        title: Option<&Cell>,
        place: &mut Place,
    ) {
        let column = match (self.status, self.dialect) {
            (Some(column), _) => column,
            (None, Dialect::Markdown) => {
                return place.mark.extend(title.map(|title| Edit::insert(title.span.start, "✅ ")));
            }
            (None, Dialect::Csv) => {
                place.mark.push(Edit::insert(self.columns.end, format!("{}Status", line.opening)));
                self.columns.width()
            }
        };
        let before =
            line.opening.to_owned() + &line.between.repeat(column.saturating_sub(line.cells.len()));
        listing.expect_word(line.end, before, line.closing);
    }

    fn row(&self, listing: &mut Listing, cells: &[Option<&Cell>], sign: Option<&Status>) -> Row {
        let title = cells.get(self.columns.title).copied().flatten();
        let heading = title.map_or("", |title| &title.text);
        let sign = sign
            .zip(title)
            .map(|(sign, title)| self.file[title.span.start..sign.end()].trim_start_matches('*'));
        let heading =
            heading.strip_prefix(sign.unwrap_or_default()).unwrap_or(heading).trim_start();
        let mut row = Row { item: titled(heading, ""), ..Row::default() };
        self.setting.apply(&mut row);
        for (at, cell) in cells.iter().enumerate().filter_map(|(at, cell)| Some((at, (*cell)?))) {
            let (text, header) = (cell.text.as_str(), &self.columns.names[at]);
            let source = &self.file[cell.span.clone()];
            // A link's address often leads to the item's own page.
            let has_link = self.dialect == Dialect::Markdown && source.contains("](");
            let labelled = || format!("{header}: {}", if has_link { source } else { text });
            row.item.issue = row.item.issue.or(field::issue_number(header, text));
            let description = &mut row.item.description;
            match self.columns.field(at) {
                _ if is_blank(text) => {}
                _ if at == self.columns.title || Some(at) == self.id => {
                    add_paragraph(description, &has_link.then(labelled).unwrap_or_default());
                }
                Some(Field::Description) => {
                    add_paragraph(description, if has_link { source } else { text });
                    listing.mention(Mention::Prose(cell.span.clone()));
                }
                Some(Field::Details | Field::Title) => {
                    add_paragraph(description, &labelled());
                    listing.mention(Mention::Prose(cell.span.clone()));
                }
                Some(Field::Status) => listing.mention(Mention::Prose(cell.span.clone())),
                Some(Field::Criteria) => row.item.criteria.extend(entries(text, &['\n'])),
                Some(Field::Subtasks) => row.item.steps.extend(entries(text, &['\n'])),
                Some(Field::Files) => {
                    row.item.files.extend(entries(&text.replace('`', ""), &['\n', ',', ';']))
                }
                Some(Field::Dependencies) => listing.mention(Mention::List(cell.span.clone())),
                Some(Field::Needs) => {
                    add_paragraph(description, &labelled());
                    listing.mention(Mention::Needs(cell.span.clone()));
                }
                Some(Field::Dependents) => listing.mention(Mention::Dependents(cell.span.clone())),
                Some(Field::Owner) => row.hold = row.hold.take().or(field::hold_for_owner(text)),
                Some(Field::Hold) if Name::of(text).is_among(&["yes", "true", "y", "x", "1"]) => {
                    row.hold = Some(header.to_lowercase())
                }
                Some(Field::Kind) if Name::of(text).is_among(&["epic"]) => {
                    row.hold = Some("an epic".into())
                }
                Some(Field::Priority) => row.precedence.priority = field::priority(text),
                Some(Field::Group) => row.groups.push(text.to_owned()),
                None if self.columns.width() <= MOST_COLUMNS_TO_PASS_ON => {
                    add_paragraph(description, &labelled())
                }
                _ => {}
            }
        }
        row
    }
}

/// The parts of a cell that holds several, without their bullets.
fn entries(text: &str, separators: &[char]) -> Vec<String> {
    let parts = text.split(separators).map(str::trim);
    let parts = parts
        .map(|part| ["- ", "* ", "• "].iter().find_map(|it| part.strip_prefix(it)).unwrap_or(part));
    parts.filter(|part| !part.is_empty()).map(str::to_owned).collect()
}
