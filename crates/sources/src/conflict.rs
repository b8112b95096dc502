//! A merge that was left half done, so that both versions of an item are in the file.

use autoland_model::problem::Problem;
use memchr::memmem;

use crate::span;

const OPENING: &str = "<<<<<<<";

/// The first conflict. One in a Markdown fence is only quoted.
pub(crate) fn find(file: &str) -> Option<Problem> {
    memmem::find(file.as_bytes(), OPENING.as_bytes())?;
    let mut is_fenced = false;
    let mut lines = file.split(['\n', '\r']);
    let opening = lines.find(|line| {
        is_fenced ^= line.trim_start().starts_with("```");
        !is_fenced && line.starts_with(OPENING)
    })?;
    lines.find(|line| line.starts_with(">>>>>>>"))?;
    let problem = Problem::new("the file has a merge conflict", span::of(file, opening));
    Some(problem.help("keep one side, and remove the markers"))
}
