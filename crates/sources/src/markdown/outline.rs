//! What a file's name and headings say of its sections: whether they hold work, and in what state.

use super::checklist::Ticket;
use super::sections::{self, Section, gist, is_aside};
use crate::listing::Setting;

const WORK_WORDS: &[&str] = &["backlog", "todo", "to do", "tasks", "items", "implementation"];
/// These call a whole file a list of work too.
const LIST_WORDS: &[&str] = &[
    "checklist",
    "plan",
    "roadmap",
    "features",
    "stories",
    "work",
    "sprint",
    "progress",
    "status",
];

pub(super) struct Outline<'a> {
    pub(super) sections: &'a [Section],
    pub(super) gists: Vec<String>,
    /// Whether the title calls the file a PRD, whose requirements are for a planner.
    is_prd: bool,
    /// Whether its name or its title calls it a list of work.
    pub(super) is_called_list: bool,
}

impl<'a> Outline<'a> {
    pub(super) fn of(stem: &str, sections: &'a [Section]) -> Self {
        let gists: Vec<String> = sections.iter().map(|section| gist(&section.name)).collect();
        let is_prd = gists.get(1).is_some_and(|title| {
            title.split(' ').any(|word| word == "prd") || title.contains("product requirements")
        });
        let title = gists.get(1).filter(|_| sections[1].is_title);
        let is_called_list = title.into_iter().chain([&gist(stem)]).any(|name| {
            WORK_WORDS.iter().any(|word| name.contains(word))
                || name.split(' ').any(|word| LIST_WORDS.contains(&word))
        });
        Self { sections, gists, is_prd, is_called_list }
    }

    fn headings(&self, at: usize) -> impl DoubleEndedIterator<Item = &'a Section> {
        self.sections[at].path.iter().map(|&outer| &self.sections[outer]).filter(|it| !it.is_title)
    }

    pub(super) fn is_called_work(&self, at: usize) -> bool {
        let mut gists = self.sections[at].path.iter().map(|&outer| &self.gists[outer]);
        gists.any(|gist| WORK_WORDS.iter().any(|word| gist.contains(word)))
    }

    pub(super) fn is_work(&self, at: usize) -> bool {
        !self.headings(at).any(|heading| is_aside(&heading.name))
            && (!self.is_prd || self.is_called_work(at))
    }

    /// A long document with boxes in a few corners is no checklist, unless it calls them its tasks.
    pub(super) fn is_mostly_prose(&self, tickets: &[(usize, Ticket<'_>)]) -> bool {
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

    pub(super) fn setting(&self, at: usize) -> Setting {
        Setting {
            section: u32::try_from(at).unwrap_or(u32::MAX),
            groups: self.headings(at).map(|heading| heading.name.clone()).collect(),
            meaning: self.headings(at).rev().find_map(|heading| sections::meaning(&heading.name)),
        }
    }
}
