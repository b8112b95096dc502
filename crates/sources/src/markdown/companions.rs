//! `ROADMAP.md` and `PROJECT.md` beside a backlog. They give context, and no items.

use autoland_model::text::one_line;
use autoland_model::work_list::WorkList;

use super::blocks::{Block, plain};
use super::sections::{Section, gist};
use super::{rows, sections_of};
use crate::field::{Field, Name};
use crate::listing::add_paragraph;

/// One row of a roadmap.
pub struct Milestone {
    /// Its first cell.
    pub id: String,
    /// Its other cells with their headers, but for the status.
    pub cells: Vec<(String, String)>,
    /// As written.
    pub status: String,
}

/// The rows of the tables under the heading "Milestones".
pub fn milestones(roadmap: &str) -> Vec<Milestone> {
    let sections = sections_of(roadmap).unwrap_or_default();
    let sections = sections.iter().filter(|section| gist(&section.name) == "milestones");
    let mut milestones = Vec::new();
    for block in sections.flat_map(|section| &section.blocks) {
        let Block::Table(spans) = block else { continue };
        let lines = rows::split(roadmap, spans, None);
        let Some((header, lines)) = lines.split_first() else { continue };
        for line in lines {
            let Some(id) = line.cells.first().map(|cell| cell.text.clone()) else { continue };
            let cells = header
                .cells
                .iter()
                .zip(&line.cells)
                .skip(1)
                .filter(|(_, cell)| !cell.text.is_empty());
            let (mut status, cells): (Vec<_>, _) =
                cells.map(|(name, cell)| (name.text.clone(), cell.text.clone())).partition(
                    |(name, _)| Name::of(name).field().is_some_and(|(it, _)| it == Field::Status),
                );
            milestones.push(Milestone { id, cells, status: status.pop().unwrap_or_default().1 });
        }
    }
    milestones
}

/// Puts each item into the milestone that its id starts with, as `M1-2` does with `M1`.
pub fn add_roadmap(list: &mut WorkList, roadmap: &str) {
    let mut ids = foldhash::HashSet::default();
    for Milestone { id, cells, .. } in milestones(roadmap) {
        let said: Vec<_> = cells.iter().map(|(name, text)| format!("{name}: {text}")).collect();
        list.groups.insert(id.clone(), format!("Milestone {id}. {}", said.join("; ")));
        ids.insert(id);
    }
    for row in &mut list.rows {
        let id = &row.item.id;
        let starts = id.rmatch_indices(['-', '.']).map(|(at, _)| &id[..at]);
        let milestone = [id.as_str()].into_iter().chain(starts).find(|it| ids.contains(*it));
        row.groups.extend(
            milestone.filter(|it| !row.groups.iter().any(|group| group == it)).map(str::to_owned),
        );
    }
}

/// The project's phase and its focus, where it states them.
pub fn phase_and_focus(project: &str) -> [Option<String>; 2] {
    let sections = sections_of(project).unwrap_or_default();
    let wanted = [("phase", ["phase", "phase"]), ("focus", ["focus", "now"])];
    wanted.map(|(name, labels)| {
        stated(project, &sections, name, labels).map(|text| one_line(&text, 600))
    })
}

/// Adds those to what the list says of the project.
pub fn add_project(list: &mut WorkList, project: &str) {
    for (name, text) in ["phase", "focus"].into_iter().zip(phase_and_focus(project)) {
        add_paragraph(
            &mut list.about,
            &text.map(|text| format!("The project's {name}: {text}")).unwrap_or_default(),
        );
    }
}

/// Whether a line says `LOOP PAUSED`, with at most a label before it and a reason after it. A
/// sentence or a code block that explains the phrase does not.
pub fn is_paused(project: &str) -> bool {
    let mut is_code = false;
    project.split(['\n', '\r']).any(|line| {
        is_code ^= ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        let words = line
            .replace(['*', '_'], "")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .to_lowercase();
        let Some((before, after)) = words.split_once("loop paused").filter(|_| !is_code) else {
            return false;
        };
        let label = before.trim_matches(|c: char| !c.is_alphabetic());
        let is_label = label.is_empty()
            || Name::of(label).is_among(&["status", "state", "loop", "now", "phase"]);
        let is_quoted = before.ends_with(['`', '"', '“']) && after.contains(char::is_alphabetic);
        let reason = after.trim_start();
        let is_reason = !reason.starts_with(char::is_alphabetic)
            || ["until ", "for ", "by ", "while ", "since ", "because ", "on "]
                .iter()
                .any(|it| reason.starts_with(it));
        is_label
            && is_reason
            && !is_quoted
            && !["[ ]", "~~", "<!--"].iter().any(|off| before.contains(off))
    })
}

/// A labelled bullet under the phase's heading, or else the first line under the heading `name`.
fn stated(file: &str, sections: &[Section], name: &str, labels: [&str; 2]) -> Option<String> {
    let under = |name: &str| {
        sections.iter().find(|it| gist(&it.name).trim_start_matches("current ") == name)
    };
    let lines = |section: &Section| {
        let lines = file[section.body.clone()].lines();
        lines
            .map(|line| plain(line.trim().trim_start_matches("- ")))
            .filter(|line| !line.is_empty())
    };
    let labelled = |line: String| {
        let (label, text) = line.split_once(':')?;
        Name::of(label).is_among(&labels).then(|| text.trim().to_owned())
    };
    under("phase")
        .and_then(|it| lines(it).find_map(labelled))
        .or_else(|| lines(under(name)?).next())
}
