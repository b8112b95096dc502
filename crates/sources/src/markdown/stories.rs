//! A backlog whose items are headings, each with a `Status:` line or with boxes for its criteria.

use std::collections::BTreeMap;
use std::ops::Range;

use autoland_model::work_list::Row;

use super::blocks::{Block, Bullet, plain};
use super::checklist::{Ticket, leading_id, text_around};
use super::outline::Outline;
use super::sections::{Section, is_aside};
use crate::field::{self, Field, Name};
use crate::listing::{Listing, Place, titled};
use crate::mentions::Mention;
use crate::span::{self, Edit};
use crate::status::{Meaning, Status};
use crate::title;

/// The positions of the sections that are items: those at the depth where most look like one.
pub(super) fn find(file: &str, outline: &Outline<'_>) -> Vec<usize> {
    let sections = outline.sections;
    let mut by_depth = BTreeMap::<usize, Vec<usize>>::new();
    for at in (1..sections.len()).filter(|&at| !sections[at].is_title && outline.is_work(at)) {
        by_depth.entry(sections[at].path.len()).or_default().push(at);
    }
    let has_id = |at: &usize| has_story_id(&sections[*at]);
    let has_status =
        |at: usize| fields(file, &sections[at]).any(|(field, _)| field == Field::Status);
    let is_plainly_one = |at: &usize| {
        // Under "Phase 1", or with ids of their own, the boxes are the items.
        let own = boxes(file, &sections[*at..=*at]);
        let lists_items = own.iter().filter(|it| it.id(file).is_some()).count() * 2 > own.len();
        let has_criteria =
            || !own.is_empty() || within(sections, *at).get(1).is_some_and(|it| is_aside(&it.name));
        match has_id(at) {
            true => !lists_items && (has_status(*at) || outline.is_called_list && has_criteria()),
            false => outline.is_called_list && own.is_empty() && has_status(*at),
        }
    };
    let stories = |mut peers: Vec<usize>| {
        let plain: Vec<usize> = peers.iter().copied().filter(is_plainly_one).collect();
        if plain.iter().any(has_id) {
            peers.retain(|at| has_id(at) || has_status(*at));
        }
        let is_usual = plain.len() > 1 && plain.len() * 2 > peers.len();
        peers.retain(|at| is_usual && (has_id(at) || has_status(*at)));
        peers
    };
    let all: Vec<usize> = by_depth.values().flatten().copied().collect();
    let found = by_depth.into_values().map(stories).max_by_key(Vec::len).unwrap_or_default();
    // A few in one corner of a document would leave the rest of it unbuilt.
    let is_other =
        |at: &&usize| within(sections, **at).len() == 1 && !includes(&found, &sections[**at]);
    if all.iter().filter(is_other).count() > found.len() * 2 { Vec::new() } else { found }
}

/// Whether `section` is one of `stories`, or part of one.
pub(super) fn includes(stories: &[usize], section: &Section) -> bool {
    section.path.iter().any(|outer| stories.binary_search(outer).is_ok())
}

/// `B0.1` and `US-3` name stories. `M1`, `2.1` and `V1.2` more often name groups of work.
fn has_story_id(section: &Section) -> bool {
    let id = section.label();
    leading_id(&format!("{id} ")).is_some()
        && id.starts_with(|c: char| c.is_ascii_uppercase() && c != 'V')
        && id.contains(['.', '-'])
}

/// The section at `at`, and its subsections.
fn within(sections: &[Section], at: usize) -> &[Section] {
    let length = sections[at..].iter().take_while(|section| section.path.contains(&at)).count();
    &sections[at..at + length]
}

fn boxes<'a>(file: &str, sections: &'a [Section]) -> Vec<Ticket<'a>> {
    let lists =
        sections.iter().flat_map(|section| &section.blocks).filter_map(|block| match block {
            Block::List(bullets) => Some(bullets),
            _ => None,
        });
    let tickets = |bullet: &'a Bullet| match Ticket::of(file, bullet, None) {
        Some(ticket) => vec![ticket],
        None => bullet.children.iter().filter_map(|it| Ticket::of(file, it, None)).collect(),
    };
    lists.flatten().flat_map(tickets).collect()
}

/// Lines such as `**Status:** done`, each as its field and the span of its value.
fn fields<'a>(file: &'a str, section: &'a Section) -> impl Iterator<Item = (Field, Range<usize>)> {
    let texts = section.blocks.iter().flat_map(|block| match block {
        Block::Paragraph(span) => vec![span.clone()],
        Block::List(bullets) => bullets.iter().map(|bullet| bullet.lead(file)).collect(),
        _ => Vec::new(),
    });
    texts.flat_map(|span| file[span].split(['\n', '\r', '|', '·'])).filter_map(|line| {
        let (key, value) = line.split_once(':').filter(|(key, _)| !key.contains('['))?;
        let value = value.trim_start_matches('*').trim();
        let is_all_bold = key.matches("**").count() == 1 && !line[key.len() + 1..].starts_with('*');
        let value = if is_all_bold { value.trim_end_matches('*') } else { value };
        Some((Name::of(key).field()?.0, span::of(file, value)))
    })
}

/// Adds the story whose section is at `at`.
pub(super) fn read(listing: &mut Listing, file: &str, outline: &Outline<'_>, at: usize) {
    let section = &outline.sections[at];
    let sign = Status::leading(file, section.words.clone());
    let written = &file[sign.as_ref().map_or(section.words.start, Status::end)..section.words.end];
    let heading = plain(written.trim());
    let id = leading_id(&heading).filter(|(id, _)| id.contains(char::is_alphabetic));
    let title =
        id.map_or(&*heading, |(_, rest)| rest.trim_start_matches([' ', '-', '–', '—', ':']));
    let boxes = boxes(file, within(outline.sections, at));
    let description = text_around(file, section.body.clone(), &boxes);
    let mut row = Row { item: titled(title, &description), ..Row::default() };
    row.item.id = id.map_or("", |(id, _)| id).to_owned();
    row.item.criteria = boxes.iter().filter_map(|it| it.as_step(file)).collect();
    let setting = outline.setting(section.path.iter().rev().nth(1).copied().unwrap_or_default());
    setting.apply(&mut row);

    let mut status = None;
    for (field, span) in fields(file, section) {
        let value = &file[span.clone()];
        match field {
            Field::Status if status.is_none() => {
                status =
                    Status::read(file, span, false).map_err(|it| listing.problems.push(it)).ok();
            }
            Field::Dependencies | Field::Needs => listing.mention(Mention::Needs(span)),
            Field::Dependents => listing.mention(Mention::Dependents(span)),
            Field::Owner => row.hold = field::hold_for_owner(value),
            Field::Priority => row.precedence.priority = field::priority(value),
            _ => {}
        }
    }
    let mut place =
        Place { id: section.words.clone(), is_numbered: id.is_none(), ..Place::default() };
    let stated = status.or(sign);
    let is_settled =
        |it: &Ticket<'_>| matches!(it.status.meaning, Meaning::Done | Meaning::Held(_));
    let own = match &stated {
        Some(stated) => title::meaning_beside(stated.meaning, written),
        None if boxes.is_empty() => {
            place.mark.push(Edit::insert(section.words.start, "✅ "));
            title::meaning(written).or(setting.meaning).unwrap_or_default()
        }
        None if boxes.iter().all(is_settled) => {
            let is_any_done = boxes.iter().any(|it| it.status.meaning == Meaning::Done);
            if is_any_done { Meaning::Done } else { boxes[0].status.meaning }
        }
        None => {
            boxes
                .iter()
                .filter(|it| !is_settled(it))
                .for_each(|it| listing.also_mark(it.status.clone()));
            title::meaning_beside(Meaning::Open, written)
        }
    };
    let by_section = setting.meaning.filter(|it| *it != Meaning::Done && own == Meaning::Open);
    listing.push(row, place, by_section.unwrap_or(own), stated);
}
