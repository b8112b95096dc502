//! Decides which of a file's tables and boxes are items, and gives them their sections' context.

use autoland_model::text::some_of;
use foldhash::HashMap;

use super::blocks::{Block, Bullet};
use super::checklist::{self, Ticket};
use super::rows;
use super::sections::{self, Section, gist, is_aside};
use crate::listing::{Listing, Setting, add_paragraph};
use crate::span::dedented;
use crate::table::{self, Columns, Dialect, Line};

const WORK_WORDS: &[&str] = &["backlog", "todo", "to do", "tasks", "items", "implementation"];

struct Table {
    section: usize,
    columns: Columns,
    lines: Vec<Line>,
}

pub(super) fn read(file: &str, sections: &[Section]) -> Option<Listing> {
    let outline = Outline::of(sections);
    let mut listing = Listing::new("Markdown backlog");
    let mut left_out: Vec<&str> = Vec::new();
    let tables = outline.work_tables(file);
    for Table { section, columns, lines } in &tables {
        table::read(
            &mut listing,
            file,
            columns,
            lines,
            &outline.setting(*section),
            Dialect::Markdown,
        );
    }

    let ids = listing.list.rows.iter().enumerate().map(|(at, row)| (row.item.id.clone(), at));
    let ids: HashMap<String, usize> =
        ids.filter(|(id, _)| id.contains(char::is_alphabetic)).collect();
    let mut holds_table = vec![false; sections.len()];
    tables
        .iter()
        .flat_map(|table| &sections[table.section].path)
        .for_each(|&at| holds_table[at] = true);
    let detailed = |at: usize| ids.get(sections[at].label()).copied().filter(|_| !holds_table[at]);
    let mut tickets = Vec::new();
    for (at, section) in sections.iter().enumerate() {
        if let Some(row) = detailed(at) {
            let details = dedented(file[section.body.clone()].trim());
            add_paragraph(&mut listing.list.rows[row].item.description, &details);
        }
        if section.path.iter().all(|&outer| detailed(outer).is_none()) {
            let (work, has_asides) = boxes(file, section, outline.is_work(at));
            left_out.extend(has_asides.then_some(section.name.as_str()));
            tickets.extend(work.into_iter().map(|ticket| (at, ticket)));
        }
    }
    if tables.is_empty() && outline.is_mostly_prose(&tickets) {
        return None;
    }
    let passed_over = checklist::read(&mut listing, file, tickets, |at| outline.setting(at));
    if listing.places.is_empty() && tables.iter().all(|table| !table.columns.has_status()) {
        return None;
    }
    left_out.extend(passed_over.into_iter().map(|at| sections[at].name.as_str()));
    left_out.dedup();
    if !left_out.is_empty() {
        let note = format!("Some boxes are not read as items, under: {}.", some_of(left_out, 4));
        listing.list.notes.push(note);
    }
    describe(&mut listing, file, sections);
    Some(listing)
}

/// A section's boxes that are items, and whether it has others.
fn boxes<'a>(file: &str, section: &'a Section, is_work: bool) -> (Vec<Ticket<'a>>, bool) {
    let (mut work, mut asides, mut label) = (Vec::new(), Vec::new(), "");
    for block in &section.blocks {
        match block {
            Block::Paragraph(span) => label = file[span.clone()].lines().last().unwrap_or_default(),
            Block::List(bullets) => {
                let is_work = is_work && !is_aside(std::mem::take(&mut label));
                gather(file, bullets, None, is_work, &mut work, &mut asides);
            }
            _ => {}
        }
    }
    (work, !asides.is_empty())
}

fn gather<'a>(
    file: &str,
    bullets: &'a [Bullet],
    parent: Option<&'a Bullet>,
    is_work: bool,
    work: &mut Vec<Ticket<'a>>,
    asides: &mut Vec<Ticket<'a>>,
) {
    for bullet in bullets {
        match Ticket::of(file, bullet, parent) {
            Some(ticket) if is_work && !ticket.is_declaration(file) => work.push(ticket),
            Some(ticket) => asides.push(ticket),
            None => {
                let is_work = is_work && !is_aside(&file[bullet.lead(file)]);
                gather(file, &bullet.children, Some(bullet), is_work, work, asides);
            }
        }
    }
}

/// The file's and each section's own paragraphs become the context of their items.
fn describe(listing: &mut Listing, file: &str, sections: &[Section]) {
    for section in sections.iter().filter(|section| !section.name.is_empty()) {
        let mut text = section.name.clone();
        section
            .paragraphs(file)
            .for_each(|paragraph| add_paragraph(&mut text, &dedented(paragraph)));
        if section.is_title {
            listing.list.about = text;
        } else {
            // Of two sections with one name, neither's words can be told to be an item's own.
            let known = listing.list.groups.entry(section.name.clone());
            known.and_modify(|text| text.clone_from(&section.name)).or_insert(text);
        }
    }
}

struct Outline<'a> {
    sections: &'a [Section],
    gists: Vec<String>,
    /// Whether the title calls the file a PRD, whose requirements are for a planner.
    is_prd: bool,
}

impl<'a> Outline<'a> {
    fn of(sections: &'a [Section]) -> Self {
        let gists: Vec<String> = sections.iter().map(|section| gist(&section.name)).collect();
        let is_prd = gists.get(1).is_some_and(|title| {
            title.split(' ').any(|word| word == "prd") || title.contains("product requirements")
        });
        Self { sections, gists, is_prd }
    }

    fn headings(&self, at: usize) -> impl DoubleEndedIterator<Item = &'a Section> {
        self.sections[at].path.iter().map(|&outer| &self.sections[outer]).filter(|it| !it.is_title)
    }

    fn is_called_work(&self, at: usize) -> bool {
        let mut gists = self.sections[at].path.iter().map(|&outer| &self.gists[outer]);
        gists.any(|gist| WORK_WORDS.iter().any(|word| gist.contains(word)))
    }

    fn is_work(&self, at: usize) -> bool {
        !self.headings(at).any(|heading| is_aside(&heading.name))
            && (!self.is_prd || self.is_called_work(at))
    }

    /// A long document with boxes in a few corners is no checklist, unless it calls them its tasks.
    fn is_mostly_prose(&self, tickets: &[(usize, Ticket<'_>)]) -> bool {
        let mut with_boxes: Vec<usize> = tickets.iter().map(|(section, _)| *section).collect();
        with_boxes.dedup();
        let is_called_tasks = |at: &usize| {
            self.headings(*at)
                .any(|heading| ["tasks", "todo", "to do"].contains(&&*gist(&heading.name)))
        };
        let filled = self.sections.iter().filter(|section| !section.blocks.is_empty()).count();
        filled > 10
            && with_boxes.len() * 5 < filled
            && !with_boxes.iter().any(is_called_tasks)
            && !self.gists[1].starts_with("tasks")
    }

    fn setting(&self, at: usize) -> Setting {
        Setting {
            section: u32::try_from(at).unwrap_or(u32::MAX),
            groups: self.headings(at).map(|heading| heading.name.clone()).collect(),
            meaning: self.headings(at).rev().find_map(|heading| sections::meaning(&heading.name)),
        }
    }

    /// A table is work if it has titles and statuses. One without statuses needs a heading that
    /// gives one, or else ids, a heading that calls it work, and no better table in the file.
    fn work_tables(&self, file: &str) -> Vec<Table> {
        let mut tables = self.titled_tables(file);
        let is_overview = |table: &Table| {
            ["milestones", "later milestones", "summary", "overview"]
                .contains(&&*self.gists[table.section])
        };
        if tables.iter().any(|table| table.columns.has_status() && !is_overview(table)) {
            tables.retain(|table| !is_overview(table));
        }
        let any_has_status = tables.iter().any(|table| table.columns.has_status());
        tables.retain(|Table { section, columns, .. }| {
            let is_given = self.setting(*section).meaning.is_some();
            columns.has_status()
                || is_given && (columns.has_id() || !any_has_status)
                || columns.has_id()
                    && columns.names_title()
                    && !any_has_status
                    && self.is_called_work(*section)
        });
        tables
    }

    fn titled_tables(&self, file: &str) -> Vec<Table> {
        let mut tables: Vec<Table> = Vec::new();
        for (section, blocks) in self
            .sections
            .iter()
            .map(|it| &it.blocks)
            .enumerate()
            .filter(|(at, _)| self.is_work(*at))
        {
            let mut may_go_on = false;
            for block in blocks {
                let Block::Table(spans) = block else { continue };
                let mut lines = rows::split(file, spans, None);
                let has_rule = spans.get(1).is_some_and(|line| rows::is_rule(&file[line.clone()]));
                match (lines.first().and_then(Columns::of), tables.last_mut()) {
                    (Some(columns), _) if has_rule || columns.has_status() => {
                        tables.push(Table { section, columns, lines: lines.split_off(1) });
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
}
