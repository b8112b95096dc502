//! Boxes to tick: plain checklists, and spec-kit's, with their ids, `[P]` and `[US1]`.

use std::ops::Range;

use autoland_model::graph::Turn;
use autoland_model::work_list::Row;
use foldhash::{HashMap, HashSet};

use super::blocks::{Bullet, plain};
use crate::listing::{Listing, Place, Setting, add_paragraph, titled};
use crate::mentions::Mention;
use crate::span::{dedented, trimmed};
use crate::status::{self, Meaning, Status};
use crate::title;

pub(super) const FORMAT: &str = "checklist";
const STANDARDS: &[&str] =
    &["UTF", "SHA", "MD", "ISO", "RFC", "AES", "RSA", "TLS", "HTTP", "HTML", "CRC", "PEP"];

/// A bullet that starts with a box.
pub(super) struct Ticket<'a> {
    bullet: &'a Bullet,
    /// The plain bullet that it is under.
    parent: Option<&'a Bullet>,
    pub(super) status: Status,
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

    /// Its text as a step or a criterion of the item that it is under.
    pub(super) fn as_step(&self, file: &str) -> Option<String> {
        status::step(&dedented(&file[self.lead.start..self.bullet.span.end]), self.status.meaning)
    }

    /// The first word if it could be an id, and what follows.
    pub(super) fn id<'f>(&self, file: &'f str) -> Option<(&'f str, &'f str)> {
        leading_id(&file[self.lead.clone()])
    }
}

/// The text in `span` without the lines of `tickets`, which lie in it and are in file order.
pub(super) fn text_around<'t>(
    file: &str,
    span: Range<usize>,
    tickets: impl IntoIterator<Item = &'t Ticket<'t>>,
) -> String {
    let (mut text, mut from) = (String::new(), span.start);
    for Ticket { bullet, .. } in tickets {
        let before = &file[from..bullet.span.start];
        add_paragraph(
            &mut text,
            &dedented(before[..before.rfind(['\n', '\r']).unwrap_or(0)].trim()),
        );
        from = bullet.span.end;
    }
    add_paragraph(&mut text, &dedented(file[from..span.end].trim()));
    text
}

/// The first word of `text` if it is like `T001`, `**B-12**` or `2.1`, and what follows. A
/// standard or a number that a sentence goes on from, as in "UTF-8 support", is no id.
pub(super) fn leading_id(text: &str) -> Option<(&str, &str)> {
    let (word, rest) = text.split_once(char::is_whitespace)?;
    let id = word.trim_matches(['*', '`', '[', ']', ':', '.']);
    let number = id.trim_start_matches(|c: char| c.is_ascii_uppercase() || "-_#".contains(c));
    let is_number = number.starts_with(|c: char| c.is_ascii_digit())
        && number.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
    let is_word = STANDARDS.contains(&family(id).trim_end_matches('-'))
        || family(id).is_empty() && !id.contains('.') && rest.starts_with(char::is_lowercase);
    (is_number && (id != word || !is_word)).then_some((id, rest))
}

fn family(id: &str) -> &str {
    id.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default()
}

/// Whether most boxes start with an id. "S3 uploads" has none, unless others are of its family.
pub(super) fn has_ids(file: &str, tickets: &[(usize, Ticket<'_>)]) -> bool {
    let ids: Vec<_> = tickets.iter().filter_map(|(_, ticket)| ticket.id(file)).collect();
    let mut families = HashMap::<&str, usize>::default();
    ids.iter().for_each(|(id, _)| *families.entry(family(id)).or_default() += 1);
    let is_sure = |(id, rest): &&(&str, &str)| {
        families[family(id)] > 1 || id.contains('-') || !rest.starts_with(char::is_lowercase)
    };
    let mut seen = HashSet::default();
    let restarts = ids.iter().any(|(id, _)| family(id).is_empty() && !seen.insert(id));
    ids.len() > 1 && ids.iter().filter(is_sure).count() * 2 > tickets.len() && !restarts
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
    let ids = tickets.iter().filter_map(|(_, ticket)| ticket.id(file));
    let is_spec_kit = ids.filter(|(id, _)| is_spec_kits(id)).count() * 2 > tickets.len();
    let has_ids = is_spec_kit || has_ids(file, &tickets);
    if is_spec_kit {
        *listing = Listing::new("spec-kit tasks");
    } else if listing.places.is_empty() {
        listing.list.format = FORMAT;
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
            Some(step) => item.steps.extend(step.as_step(file)),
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
