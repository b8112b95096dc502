//! Decides which of a file's tables, headings and boxes are items.

use autoland_model::text::some_of;
use foldhash::HashMap;

use super::blocks::{Block, Bullet};
use super::checklist::{self, Ticket};
use super::outline::Outline;
use super::sections::{Section, is_aside};
use super::tables::{self, Table};
use super::{context, stories, strays};
use crate::listing::{Listing, add_paragraph};
use crate::span::dedented;
use crate::table::{self, Dialect};

pub(super) fn read(stem: &str, file: &str, sections: &[Section]) -> Option<Listing> {
    let outline = Outline::of(stem, sections);
    let mut listing = Listing::new("Markdown backlog");
    let mut left_out: Vec<&str> = Vec::new();
    let mut tables = tables::of_work(file, &outline);
    let mut stories = stories::find(file, &outline);
    // Beside a table of statuses, headings only add to its rows.
    if tables
        .iter()
        .any(|it| it.columns.has_status() && !stories::includes(&stories, &sections[it.section]))
    {
        stories.clear();
    }
    tables.retain(|_| stories.is_empty());
    for Table { section, columns, lines, .. } in &tables {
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
    stories.iter().for_each(|&at| stories::read(&mut listing, file, &outline, at));
    let mut holds_table = vec![false; sections.len()];
    tables
        .iter()
        .flat_map(|table| &sections[table.section].path)
        .for_each(|&at| holds_table[at] = true);
    let detailed = |at: usize| ids.get(sections[at].label()).copied().filter(|_| !holds_table[at]);
    let (mut tickets, mut strays) = (Vec::new(), Vec::new());
    for (at, section) in sections.iter().enumerate() {
        if let Some(row) = detailed(at) {
            let details = dedented(file[section.body.clone()].trim());
            add_paragraph(&mut listing.list.rows[row].item.description, &details);
        }
        if !stories::includes(&stories, section)
            && section.path.iter().all(|&outer| detailed(outer).is_none())
        {
            if outline.is_work(at) {
                strays.extend(strays::unread(file, section));
            }
            let (work, has_asides) = boxes(file, section, outline.is_work(at));
            left_out.extend(has_asides.then_some(section.name.as_str()));
            tickets.extend(work.into_iter().map(|ticket| (at, ticket)));
        }
    }
    let prose = listing.places.is_empty().then(|| context::prose(file, sections, &tickets));
    let is_goal = |prose: &Vec<String>| {
        outline.is_mostly_prose(&tickets) || context::is_request(file, &outline, &tickets, prose)
    };
    if tables.is_empty() && prose.as_ref().is_some_and(is_goal) {
        return None;
    }
    let with_boxes: Vec<usize> = tickets.iter().map(|(at, _)| *at).collect();
    let passed_over = checklist::read(&mut listing, file, tickets, |at| outline.setting(at));
    if listing.places.is_empty() && tables.iter().all(|table| !table.columns.has_status()) {
        return None;
    }
    listing.problems.append(&mut strays);
    left_out.extend(passed_over.into_iter().map(|at| sections[at].name.as_str()));
    left_out.dedup();
    if !left_out.is_empty() {
        let note = format!("Some boxes are not read as items, under: {}.", some_of(left_out, 4));
        listing.list.notes.push(note);
    }
    match prose.filter(|_| listing.list.format == checklist::FORMAT) {
        Some(prose) => {
            context::describe_checklist(&mut listing.list, sections, &prose, with_boxes.into_iter())
        }
        None => context::describe(&mut listing.list, file, sections),
    }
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
