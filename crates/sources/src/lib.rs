//! Reads work files into items, and marks items done without disturbing the rest of the file.
//!
//! Each format is a module that turns text into a [`Listing`]. Decoding, the words for fields and
//! statuses, the graph's faults and write-back are the same for all of them.

mod conflict;
mod encoding;
mod feature_list;
mod field;
mod json;
mod listing;
mod markdown;
mod marker;
mod mentions;
mod remark;
mod scenarios;
mod span;
mod spreadsheet;
mod status;
pub mod story;
mod table;
mod title;

use autoland_model::problem::{BadFile, Problem};
use autoland_model::work_list::WorkList;
pub use encoding::MAX_BYTES;
pub use feature_list::with_features;
pub use field::natural_order;
pub use markdown::{Milestone, add_project, add_roadmap, is_paused, milestones, phase_and_focus};
pub use marker::Marker;

use crate::listing::Listing;

/// A goal goes into a prompt whole.
const LONGEST_GOAL: usize = 256 << 10;

/// What a file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reading {
    /// Items, in a known format.
    List(WorkList),
    /// Any other text, to be planned.
    Goal(String),
}

/// Which of the tags in Taskmaster's file to read.
#[derive(Clone, Copy, Debug, Default)]
pub enum Tag<'a> {
    /// `master`, or else the first that has tasks.
    #[default]
    Usual,
    /// This one, if it has tasks, and otherwise the usual one.
    Current(&'a str),
    /// This one, or it is an error.
    Named(&'a str),
    /// All of them, whose ids may then repeat.
    Every,
}

/// What the caller needs of a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// The tag, if the file has tags.
    pub tag: Tag<'a>,
    /// What the items are for.
    pub purpose: Purpose,
}

/// A reader may save time by leaving out what the purpose does not need.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// All of each item.
    #[default]
    Build,
    /// No descriptions, criteria or files.
    Outline,
    /// The outline, and the edits that mark items done.
    Mark,
}

/// Reads a file by its shape. Its `name` tells a broken file of a known format from a goal.
pub fn read(name: &str, bytes: &[u8], options: Options<'_>) -> Result<Reading, BadFile> {
    let (text, problem) = encoding::decode(bytes);
    let reading = match problem {
        Some(problem) => Err(vec![problem]),
        None => match list(name, &text, options) {
            Some(listing) => listing.checked(&text).map(Reading::List),
            None => goal(&text).map_err(|problem| vec![problem]),
        },
    };
    reading.map_err(|problems| BadFile { path: name.to_owned(), text: text.into(), problems })
}

fn list(name: &str, text: &str, options: Options<'_>) -> Option<Listing> {
    let listing = list_by_format(name, text, options);
    // Markers break JSON, so a sound feature list is spared the search.
    let is_sound_json =
        json::is_meant(text) && listing.as_ref().is_some_and(|it| it.problems.is_empty());
    if is_sound_json { listing } else { conflict::find(text).map(Listing::refused).or(listing) }
}

fn list_by_format(name: &str, text: &str, options: Options<'_>) -> Option<Listing> {
    let file = name.rsplit('/').next().unwrap_or(name);
    let (stem, extension) = file.rsplit_once('.').unwrap_or((file, ""));
    let is_named =
        |extensions: &[&str]| extensions.iter().any(|it| it.eq_ignore_ascii_case(extension));
    let by_shape = || {
        let json = json::is_meant(text).then(|| feature_list::read(text, options));
        json.or_else(|| scenarios::read(stem, text, false))
            .or_else(|| spreadsheet::read(text, false))
            .or_else(|| markdown::read(stem, text))
    };
    // A cell of a CSV file may hold a checklist, so its name goes first, if it has a header.
    let as_csv = is_named(&["csv", "tsv"]).then(|| spreadsheet::read(text, true)).flatten();
    let mut listing = match as_csv {
        Some(listing) if !listing.places.is_empty() => listing,
        as_csv => by_shape()
            .or(as_csv)
            .or_else(|| is_named(&["json"]).then(|| feature_list::read(text, options)))
            .or_else(|| is_named(&["feature"]).then(|| scenarios::read(stem, text, true))?)?,
    };
    listing.number_the_rest();
    Some(listing)
}

fn goal(text: &str) -> Result<Reading, Problem> {
    if text.len() > LONGEST_GOAL {
        let message = format!("it lists no items, and is over {} KiB", LONGEST_GOAL >> 10);
        return Err(Problem::new(message, None).help("that is too long for a goal: shorten it"));
    }
    Ok(Reading::Goal(text.trim().replace("\r\n", "\n")))
}
