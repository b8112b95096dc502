//! What a file says around its items, which the agent gets with each of them.

use autoland_model::work_list::{LONGEST_CONTEXT, WorkList};

use super::checklist::{self, Ticket, text_around};
use super::outline::Outline;
use super::sections::Section;
use crate::listing::add_paragraph;
use crate::span::dedented;
use crate::status::Meaning;

/// Each section's text without its items. `tickets` are in file order, each with its section.
pub(super) fn prose(
    file: &str,
    sections: &[Section],
    tickets: &[(usize, Ticket<'_>)],
) -> Vec<String> {
    let mut tickets = tickets.iter().peekable();
    let of_section = |(at, section): (usize, &Section)| {
        let own = std::iter::from_fn(|| tickets.next_if(|(within, _)| *within == at));
        text_around(file, section.own(), own.map(|(_, ticket)| ticket))
    };
    sections.iter().enumerate().map(of_section).collect()
}

/// Whether the boxes are part of a request, such as a pasted issue, and not a list of work. With
/// one ticked they are being kept as a list, so no mark can turn a list into a goal.
pub(super) fn is_request(
    file: &str,
    outline: &Outline<'_>,
    tickets: &[(usize, Ticket<'_>)],
    prose: &[String],
) -> bool {
    let words: usize = prose.iter().map(String::len).sum();
    let in_boxes: usize =
        tickets.iter().filter_map(|(_, it)| it.as_step(file)).map(|it| it.len()).sum();
    let is_called_work = tickets.iter().any(|(at, _)| outline.is_called_work(*at));
    !outline.is_called_list
        && !checklist::has_ids(file, tickets)
        && tickets.iter().all(|(_, ticket)| ticket.status.meaning != Meaning::Done)
        && words > in_boxes
        && (!is_called_work || words > LONGEST_CONTEXT)
}

/// In a checklist, a box says little alone: it gets all the `prose` but that of other boxes' sections.
pub(super) fn describe_checklist(
    list: &mut WorkList,
    sections: &[Section],
    prose: &[String],
    with_items: impl Iterator<Item = usize>,
) {
    let mut is_group = vec![false; sections.len()];
    with_items
        .flat_map(|at| &sections[at].path)
        .for_each(|&at| is_group[at] = !sections[at].is_title);
    for ((section, prose), is_group) in sections.iter().zip(prose).zip(is_group) {
        if is_group || section.is_title || !prose.is_empty() {
            add(list, section, prose, is_group);
        }
    }
}

/// The file's and each section's own paragraphs become the context of their items.
pub(super) fn describe(list: &mut WorkList, file: &str, sections: &[Section]) {
    for section in sections {
        let paragraphs: Vec<String> = section.paragraphs(file).map(dedented).collect();
        add(list, section, &paragraphs.join("\n\n"), !section.is_title && !section.name.is_empty());
    }
}

fn add(list: &mut WorkList, section: &Section, prose: &str, is_group: bool) {
    let mut text = section.name.clone();
    add_paragraph(&mut text, prose);
    if is_group {
        // Of two sections with one name, neither's words can be told to be an item's own.
        let known = list.groups.entry(section.name.clone());
        known.and_modify(|text| text.clone_from(&section.name)).or_insert(text);
    } else {
        add_paragraph(&mut list.about, &text);
    }
}
