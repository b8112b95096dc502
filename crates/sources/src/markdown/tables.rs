//! Decides which of a file's tables list work.

use foldhash::HashSet;

use super::blocks::Block;
use super::outline::Outline;
use super::rows;
use crate::mentions::shape;
use crate::table::{Columns, Line};

const OVERVIEWS: &[&str] = &["milestones", "later milestones", "summary", "overview"];

pub(super) struct Table {
    pub(super) section: usize,
    pub(super) columns: Columns,
    header: Line,
    pub(super) lines: Vec<Line>,
}

impl Table {
    fn ids(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter_map(|line| self.columns.id_in(line))
    }
}

/// A table is work if it has titles and statuses. One without statuses needs a heading that gives
/// one, or must carry on from such a table, or needs ids and a heading that calls it work.
pub(super) fn of_work(file: &str, outline: &Outline<'_>) -> Vec<Table> {
    let mut tables = titled(file, outline);
    tables.iter_mut().for_each(|it| it.columns.seek_status(&it.header, &it.lines));
    let has_prose =
        outline.sections.iter().any(|section| section.paragraphs(file).next().is_some());
    let is_example = |table: &Table| {
        table.columns.could_be_data()
            && !outline.is_called_work(table.section)
            && outline.setting(table.section).meaning.is_none()
    };
    if has_prose && !outline.is_called_list && tables.iter().all(is_example) {
        return Vec::new();
    }
    let is_overview = |table: &Table| OVERVIEWS.contains(&&*outline.gists[table.section]);
    if tables.iter().any(|table| table.columns.has_status() && !is_overview(table)) {
        tables.retain(|table| !is_overview(table));
    }
    let with_status = || tables.iter().filter(|table| table.columns.has_status());
    let ids: HashSet<String> = with_status().flat_map(Table::ids).map(str::to_owned).collect();
    let shapes: HashSet<String> = ids.iter().map(|id| shape(id)).collect();
    let title_names: HashSet<String> =
        with_status().map(|it| it.columns.title_name().to_owned()).collect();
    let any_has_status = !title_names.is_empty();
    tables.retain(|table| {
        let Table { section, columns, .. } = table;
        let is_given = outline.setting(*section).meaning.is_some();
        let has_more_ids = columns.has_id()
            && table.ids().all(|id| !ids.contains(id) && shapes.contains(&shape(id)));
        let carries_on =
            title_names.contains(columns.title_name()) && (columns.doubt.is_some() || has_more_ids);
        columns.has_status()
            || carries_on
            || is_given && (columns.has_id() || !any_has_status)
            || (columns.has_id() || columns.doubt.is_some())
                && columns.names_title()
                && !any_has_status
                && outline.is_called_work(*section)
    });
    tables
}

fn titled(file: &str, outline: &Outline<'_>) -> Vec<Table> {
    let mut tables: Vec<Table> = Vec::new();
    for section in (0..outline.sections.len()).filter(|&at| outline.is_work(at)) {
        let mut may_go_on = false;
        for block in &outline.sections[section].blocks {
            let Block::Table(spans) = block else { continue };
            let mut lines = rows::split(file, spans, None);
            let has_rule = spans.get(1).is_some_and(|line| rows::is_rule(&file[line.clone()]));
            match (lines.first().and_then(Columns::of), tables.last_mut()) {
                (Some(columns), _) if has_rule || columns.has_status() => {
                    tables.push(Table { section, columns, header: lines.remove(0), lines });
                    may_go_on = true;
                }
                (_, Some(table)) if may_go_on && !has_rule => {
                    table.lines.extend(rows::split(file, spans, Some(table.columns.width())));
                }
                _ => may_go_on = false,
            }
        }
    }
    tables
}
