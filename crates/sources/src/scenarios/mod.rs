//! Gherkin: each scenario or outline is an item, and the tag `@done` marks it.

mod misspelt;
mod parse;
mod parts;

use std::ops::Range;

use autoland_model::text::trim_middle;
use autoland_model::work_list::Row;

use self::parts::{Heading, Scenario};
use crate::listing::{Listing, Place, add_paragraph, name, titled};
use crate::span::{Edit, dedented};
use crate::status::Meaning;

/// Each scenario gets a copy of its feature's and its rule's opening, backgrounds included.
const LONGEST_OPENING: usize = 4000;

/// `is_named_so` says that the file's name calls it Gherkin. Otherwise it needs a scenario, since
/// an issue may well start with "Feature:" too.
pub(crate) fn read(stem: &str, file: &str, is_named_so: bool) -> Option<Listing> {
    let feature = match parse::parse(file) {
        Ok(feature) if feature.scenarios.is_empty() && !is_named_so => return None,
        Ok(feature) => feature,
        Err(fault) => {
            return (is_named_so || fault.is_gherkin).then(|| Listing::refused(fault.problem));
        }
    };
    let mut listing = Listing::new("Gherkin");
    let opening = |heading: &Heading| {
        trim_middle(&dedented(file[heading.span.clone()].trim()), LONGEST_OPENING)
    };
    let (top, rules) =
        (opening(&feature.heading), feature.rules.iter().map(opening).collect::<Vec<_>>());
    for (number, scenario) in (1..).zip(&feature.scenarios) {
        let rule = scenario.rule.map(|at| &feature.rules[at]);
        let headings = [Some(&feature.heading), rule].into_iter().flatten();
        let tags = headings.clone().flat_map(|heading| &heading.tags).chain(&scenario.heading.tags);
        let mut row = row(file, scenario);
        row.item.id = format!("{}-{number}", stem.replace(char::is_whitespace, "-"));
        for opening in [Some(&top), scenario.rule.map(|at| &rules[at])].into_iter().flatten() {
            add_paragraph(&mut row.item.description, opening);
        }
        let steps =
            headings.clone().flat_map(|it| file[it.background.clone()].lines().map(str::trim));
        row.background = steps.filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");
        row.item.heading = rule.map(|rule| name(&rule.name)).unwrap_or_default();
        row.groups =
            [stem.to_owned()].into_iter().chain(headings.map(|it| name(&it.name))).collect();
        row.groups.extend(tags.clone().map(|tag| format!("@{tag}")));
        let start = scenario.heading.span.start;
        let place = Place {
            id: start..start,
            is_numbered: true,
            mark: vec![Edit::insert(start, format!("@done{}", line_break_before(file, start)))],
            ..Place::default()
        };
        let meanings: Vec<Meaning> = tags.filter_map(|tag| meaning(tag)).collect();
        let meaning = meanings.iter().find(|it| **it == Meaning::Done).or(meanings.first());
        listing.push(row, place, meaning.copied().unwrap_or_default(), None);
    }
    Some(listing)
}

fn row(file: &str, scenario: &Scenario) -> Row {
    let text = |span: &Range<usize>| {
        // Comments at its end are about what comes next.
        let mut text = file[span.clone()].trim_end();
        while let Some((before, last)) = text.rsplit_once('\n')
            && last.trim_start().starts_with('#')
        {
            text = before.trim_end();
        }
        dedented(text)
    };
    let steps: Vec<String> = scenario.steps.iter().map(text).collect();
    let heading = text(&scenario.heading.span);
    let title = Some(&scenario.heading.name).filter(|name| !name.is_empty()).or(steps.last());
    let mut item =
        titled(title.unwrap_or(&heading), heading.split_once('\n').map_or("", |(_, it)| it));
    // The steps make sense only together.
    let whole = steps.into_iter().chain(scenario.examples.iter().map(text)).collect::<Vec<_>>();
    item.criteria.extend(Some(whole.join("\n")).filter(|whole| !whole.is_empty()));
    Row { item, ..Row::default() }
}

fn meaning(tag: &str) -> Option<Meaning> {
    Some(match tag.to_lowercase().as_str() {
        "done" => Meaning::Done,
        "skip" | "ignore" | "deferred" => Meaning::Held("deferred"),
        "cancelled" | "canceled" | "wontfix" => Meaning::Held("cancelled"),
        "manual" => Meaning::Held("manual"),
        _ => return None,
    })
}

/// The line ending before the line that holds `at`, and that line's indentation.
fn line_break_before(file: &str, at: usize) -> &str {
    let line = file[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1);
    let indent = file[line..at].len() - file[line..at].trim_start().len();
    let ending = if file[..line].ends_with("\r\n") { 2 } else { 1 };
    &file[line.saturating_sub(ending)..line + indent]
}
