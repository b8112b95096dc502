//! `ROADMAP.md` and `PROJECT.md` beside a backlog. They give context, and no items.

use autoland_model::text::one_line;
use autoland_model::work_list::WorkList;

use super::blocks::{Block, plain};
use super::sections::{Section, gist};
use super::{rows, sections_of};
use crate::field::{Field, Name};
use crate::listing::add_paragraph;

/// Puts each item into the milestone that its id starts with, as `M1-2` does with `M1`.
pub fn add_roadmap(list: &mut WorkList, roadmap: &str) {
    let sections = sections_of(roadmap).unwrap_or_default();
    let sections = sections.iter().filter(|section| gist(&section.name) == "milestones");
    let mut milestones = foldhash::HashSet::default();
    for block in sections.flat_map(|section| &section.blocks) {
        let Block::Table(spans) = block else { continue };
        let lines = rows::split(roadmap, spans, None);
        let Some((header, lines)) = lines.split_first() else { continue };
        for line in lines {
            let Some(id) = line.cells.first().map(|cell| &cell.text) else { continue };
            let is_status =
                |name: &str| Name::of(name).field().is_some_and(|(it, _)| it == Field::Status);
            let cells = header.cells.iter().zip(&line.cells).skip(1);
            let said = cells.filter(|(name, cell)| !is_status(&name.text) && !cell.text.is_empty());
            let said: Vec<_> =
                said.map(|(name, cell)| format!("{}: {}", name.text, cell.text)).collect();
            list.groups.insert(id.clone(), format!("Milestone {id}. {}", said.join("; ")));
            milestones.insert(id.clone());
        }
    }
    for row in &mut list.rows {
        let id = &row.item.id;
        let starts = id.rmatch_indices(['-', '.']).map(|(at, _)| &id[..at]);
        let milestone = [id.as_str()].into_iter().chain(starts).find(|it| milestones.contains(*it));
        row.groups.extend(
            milestone.filter(|it| !row.groups.iter().any(|group| group == it)).map(str::to_owned),
        );
    }
}

/// Adds the project's phase and focus to what the list says of the project.
pub fn add_project(list: &mut WorkList, project: &str) {
    let sections = sections_of(project).unwrap_or_default();
    let wanted = [("phase", ["phase", "phase"]), ("focus", ["focus", "now"])];
    for (name, labels) in wanted {
        if let Some(text) = stated(project, &sections, name, labels) {
            add_paragraph(
                &mut list.about,
                &format!("The project's {name}: {}", one_line(&text, 600)),
            );
        }
    }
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
