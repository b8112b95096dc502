//! Where the parts of a feature file are.

use std::ops::Range;

#[derive(Default)]
pub(super) struct Feature {
    pub(super) heading: Heading,
    pub(super) rules: Vec<Heading>,
    pub(super) scenarios: Vec<Scenario>,
}

#[derive(Default)]
pub(super) struct Heading {
    pub(super) name: String,
    pub(super) tags: Vec<String>,
    /// Its line, its description and its background.
    pub(super) span: Range<usize>,
    /// Its background's steps.
    pub(super) background: Range<usize>,
}

pub(super) struct Scenario {
    pub(super) heading: Heading,
    pub(super) rule: Option<usize>,
    pub(super) steps: Vec<Range<usize>>,
    pub(super) examples: Option<Range<usize>>,
}
