//! The Markdown formats: a plan with milestones, spec-kit's tasks, tables, stories and checklists.

mod backlog;
mod blocks;
mod checklist;
mod companions;
mod context;
mod outline;
mod plan;
mod rows;
mod sections;
mod stories;
mod strays;
mod tables;

pub use companions::{Milestone, add_project, add_roadmap, is_paused, milestones, phase_and_focus};

use self::sections::Section;
use crate::listing::Listing;

/// `None` if the text lists no work.
pub(crate) fn read(stem: &str, file: &str) -> Option<Listing> {
    let sections = match sections_of(file) {
        Ok(sections) => sections,
        Err(problem) => return Some(Listing::refused(problem)),
    };
    let mut listing = plan::read(file, &sections).or_else(|| backlog::read(stem, file, &sections));
    for problem in strays::swallowed(file, &sections, listing.is_some()) {
        listing.get_or_insert_default().problems.push(problem);
    }
    listing
}

fn sections_of(file: &str) -> Result<Vec<Section>, autoland_model::problem::Problem> {
    blocks::parse(file).map(|blocks| sections::split(file, blocks))
}
