//! Boxes to tick: plain checklists, and spec-kit's, with their ids, `[P]` and `[US1]`.

use std::ops::Range;

use autoland_model::graph::Turn;
use autoland_model::work_list::Row;
use foldhash::HashSet;

use super::blocks::{Bullet, plain};
use crate::listing::{Listing, Place, Setting, add_paragraph, titled};
use crate::mentions::Mention;
use crate::span::{dedented, trimmed};
use crate::status::{self, Meaning, Status};
use crate::title;

/// A bullet that starts with a box.
pub(super) struct Ticket<'a> {
    bullet: &'a Bullet,
    /// The plain bullet that it is under.
    parent: Option<&'a Bullet>,
    status: Status,
    /// What follows the box, up to its first child.
    lead: Range<usize>,
}

impl<'a> Ticket<'a> {
    pub(super) fn of(file: &str, bullet: &'a Bullet, parent: Option<&'a Bullet>) -> Option<Self> {
        let whole = bullet.lead(file);
        let status = Status::leading(file, whole.clone())
            .filter(|_| file[whole.clone()].starts_with('['))?;
        let lead = trimmed(file, status.end()..whole.end);
        (!lead.is_empty()).then_some(Self { bullet, parent, status, lead })
    }

    /// Whether it is like an issue form's "I have searched for duplicates".
    pub(super) fn is_declaration(&self, file: &str) -> bool {
        ["I ", "I'", "I’"].iter().any(|start| file[self.lead.clone()].starts_with(start))
    }

    /// The first word if it could be an id, such as `T001`, `**B-12**` or `2.1`, and what follows.
    fn id<'f>(&self, file: &'f str) -> Option<(&'f str, &'f str)> {
        let (word, rest) = file[self.lead.clone()].split_once(char::is_whitespace)?;
        let id = word.trim_matches(['*', '`', '[', ']', ':', '.']);
        let number = id.trim_start_matches(|c: char| c.is_ascii_uppercase() || "-_#".contains(c));
        let is_number = number.starts_with(|c: char| c.is_ascii_digit())
            && number.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
        is_number.then_some((id, rest))
    }
}

fn is_spec_kits(id: &str) -> bool {
    id.strip_prefix('T')
        .is_some_and(|number| number.bytes().take_while(u8::is_ascii_digit).count() > 2)
}

/// Adds `tickets`, each with the position of its section. Returns the sections of those it passed over.
pub(super) fn read(
    listing: &mut Listing,
    file: &str,
    tickets: Vec<(usize, Ticket<'_>)>,
    setting: impl Fn(usize) -> Setting,
) -> Vec<usize> {
    let ids: Vec<&str> =
        tickets.iter().filter_map(|(_, ticket)| Some(ticket.id(file)?.0)).collect();
    let is_spec_kit = ids.iter().filter(|id| is_spec_kits(id)).count() * 2 > tickets.len();
    // "S3 uploads" starts no id unless most of the list does so, nor a number that starts again.
    let mut seen = HashSet::default();
    let restarts =
        ids.iter().any(|id| id.starts_with(|c: char| c.is_ascii_digit()) && !seen.insert(id));
    let has_ids = is_spec_kit || ids.len() > 1 && ids.len() * 2 > tickets.len() && !restarts;
    if is_spec_kit {
        *listing = Listing::new("spec-kit tasks");
    } else if listing.places.is_empty() {
        listing.list.format = "checklist";
    }
    let (mut passed_over, mut turn, mut parallel_in) = (Vec::new(), 0, None);
    for (section, ticket) in tickets {
        let id = ticket.id(file).filter(|_| has_ids);
        if is_spec_kit && id.is_none() {
            passed_over.push(section);
            continue;
        }
        let (labels, text) = labels(id.map_or(&file[ticket.lead.clone()], |(_, rest)| rest));
        let mut row = row(file, &ticket, text, id.is_some());
        row.item.id = id.map_or("", |(id, _)| id).to_owned();
        let setting = setting(section);
        setting.apply(&mut row);
        row.groups
            .extend(labels.iter().filter(|label| **label != "P").map(|label| (*label).to_owned()));
        if is_spec_kit {
            let is_parallel = labels.contains(&"P").then_some(section);
            turn += usize::from(is_parallel.is_none() || is_parallel != parallel_in);
            parallel_in = is_parallel;
            row.item.turn = Some(Turn { lane: 0, place: turn });
            row.item.files = paths(text);
        }
        // An empty box under "Done" is still empty.
        let by_section = setting
            .meaning
            .filter(|it| *it != Meaning::Done && ticket.status.meaning == Meaning::Open);
        let start = ticket.lead.start;
        let id_span = start..start + file[ticket.lead.clone()].find(' ').unwrap_or(0);
        let place = Place { id: id_span, is_numbered: id.is_none(), ..Place::default() };
        listing.mention(Mention::Prose(ticket.lead.start..ticket.bullet.span.end));
        let meaning = title::meaning_beside(by_section.unwrap_or(ticket.status.meaning), text);
        listing.push(row, place, meaning, Some(ticket.status));
    }
    passed_over
}

/// The leading `[P]` and `[US1]`, and the text after them.
fn labels(mut text: &str) -> (Vec<&str>, &str) {
    let mut labels = Vec::new();
    while let Some((label, rest)) =
        text.trim_start().strip_prefix('[').and_then(|it| it.split_once(']'))
        && (label == "P" || label.starts_with("US") && label.len() < 8)
    {
        labels.push(label);
        text = rest;
    }
    (labels, text.trim_start_matches([' ', '-', '–', '—', ':']))
}

fn row(file: &str, ticket: &Ticket<'_>, text: &str, follows_id: bool) -> Row {
    let text = dedented(text);
    let (first, more) = text.split_once("\n\n").unwrap_or((&text, ""));
    // Bold that opened before the id closes here.
    let is_unbalanced = follows_id && first.matches("**").count() % 2 == 1;
    let heading = plain(&first.replacen("**", "", usize::from(is_unbalanced)));
    let mut item = titled(&heading, more);
    if first.contains("](") {
        add_paragraph(&mut item.description, first);
    }
    if let Some(parent) = ticket.parent {
        let parent = autoland_model::text::one_line(&file[parent.lead(file)], 300);
        add_paragraph(&mut item.description, &format!("It is listed under: {parent}"));
    }
    let mut notes = Vec::new();
    for child in &ticket.bullet.children {
        match Ticket::of(file, child, None) {
            Some(step) => {
                let text = dedented(&file[step.lead.start..child.span.end]);
                item.steps.extend(status::step(&text, step.status.meaning));
            }
            None => notes.push(format!("- {}", dedented(&file[child.span.clone()]))),
        }
    }
    add_paragraph(&mut item.description, &notes.join("\n"));
    let after_children =
        ticket.bullet.children.last().map(|last| last.span.end..ticket.bullet.span.end);
    add_paragraph(
        &mut item.description,
        &dedented(file[after_children.unwrap_or_default()].trim()),
    );
    Row { item, ..Row::default() }
}

/// spec-kit has each task name its files in its text.
fn paths(text: &str) -> Vec<String> {
    let words = text.split(|c: char| c.is_whitespace() || c == '`');
    let words =
        words.map(|word| word.trim_start_matches('(').trim_end_matches([',', '.', ':', ';', ')']));
    let is_path = |word: &&str| {
        let name = word.rsplit_once('/').map(|(_, name)| name);
        !word.contains("://") && name.is_some_and(|name| name.contains('.'))
    };
    words.filter(is_path).map(str::to_owned).collect()
}
