//! A plan with milestones: `### M1 — title` sections whose bullets are features such as `F1.2`,
//! and an overview table that says which milestone depends on which.

use std::ops::Range;

use autoland_model::graph::Turn;
use autoland_model::problem::Problem;
use autoland_model::work_list::Row;
use foldhash::HashMap;

use super::blocks::{Block, Bullet, plain};
use super::rows;
use super::sections::Section;
use crate::field::{Field, Name};
use crate::listing::{Listing, Place, add_paragraph, titled};
use crate::mentions::Mention;
use crate::span::{self, Edit, dedented, trimmed};
use crate::status::{Meaning, Status};
use crate::title;

/// What the overview says of one milestone.
#[derive(Default)]
struct Overview {
    dependencies: Option<Range<usize>>,
    status: Option<Range<usize>>,
}

struct Feature<'a> {
    bullet: &'a Bullet,
    /// The box or sign before its id, or else after it.
    status: Option<Status>,
    id: Range<usize>,
    /// What follows those.
    text: Range<usize>,
}

impl<'a> Feature<'a> {
    fn new(file: &str, bullet: &'a Bullet, before: Option<Status>, id: Range<usize>) -> Self {
        let rest = span::of(file, without_lead(&file[id.end..bullet.span.end]));
        let after = Status::leading(file, rest.clone()).filter(|_| before.is_none());
        let text = trimmed(file, after.as_ref().map_or(rest.start, Status::end)..rest.end);
        Self { bullet, status: before.or(after), id, text }
    }

    fn meaning(&self, file: &str) -> Meaning {
        let text = &file[self.text.clone()];
        let words = split_acceptance(text).0;
        let parts = [text, words, words.split(" — ").next().unwrap_or_default()];
        let said = parts.into_iter().find(|part| title::meaning(part).is_some());
        meaning(self.status.as_ref(), said.unwrap_or_default())
    }
}

fn meaning(status: Option<&Status>, title: &str) -> Meaning {
    match status {
        Some(status) => title::meaning_beside(status.meaning, title),
        None => title::meaning(title).unwrap_or_default(),
    }
}

fn split_acceptance(text: &str) -> (&str, &str) {
    text.split_at(text.to_ascii_lowercase().find("acceptance:").unwrap_or(text.len()))
}

pub(super) fn read(file: &str, sections: &[Section]) -> Option<Listing> {
    let mut features: Vec<Vec<Feature>> = sections.iter().map(|_| Vec::new()).collect();
    for section in sections {
        let Some(&milestone) =
            section.path.iter().find(|&&at| milestone_id(&sections[at]).is_some())
        else {
            continue;
        };
        for block in &section.blocks {
            if let Block::List(bullets) = block {
                gather(file, bullets, &mut features[milestone]);
            }
        }
    }
    features.iter().flatten().next()?;
    let overview = overview(file, sections);
    let mut listing = Listing::new("milestone plan");
    listing.list.is_ordered = overview.values().all(|row| row.dependencies.is_none());
    listing.list.about =
        sections.iter().find(|it| it.is_title).map(|it| it.name.clone()).unwrap_or_default();
    for (at, section) in sections.iter().enumerate() {
        let is_outermost =
            section.path.iter().find(|&&at| milestone_id(&sections[at]).is_some()) == Some(&at);
        if let Some(id) = milestone_id(section).filter(|_| is_outermost) {
            let said = overview.get(id);
            milestone(
                &mut listing,
                file,
                (at, section),
                &features[at],
                said.unwrap_or(&Overview::default()),
            );
        }
    }
    Some(listing)
}

fn milestone(
    listing: &mut Listing,
    file: &str,
    (position, section): (usize, &Section),
    features: &[Feature],
    overview: &Overview,
) {
    let id = milestone_id(section).unwrap_or_default();
    let mut about = format!("Milestone {}", section.name);
    for paragraph in section.paragraphs(file) {
        let lines = paragraph.lines().filter(|line| !Name::of(line).is_among(&["features"]));
        add_paragraph(&mut about, &lines.collect::<Vec<_>>().join("\n"));
    }
    listing.list.groups.insert(id.to_owned(), about);
    let by_heading = Status::leading(file, section.words.clone());
    let by_table = overview.status.clone().map(|span| Status::read(file, span, false)).transpose();
    let by_table = by_table.unwrap_or_else(|problem: Problem| {
        listing.problems.push(problem);
        None
    });
    let by_heading_words = meaning(by_heading.as_ref(), &file[section.words.clone()]);
    let mut meanings = by_table.iter().map(|status| status.meaning).chain([by_heading_words]);
    let of_milestone = meanings.find(|it| matches!(it, Meaning::Done | Meaning::Held(_)));
    let lane = if listing.list.is_ordered { 0 } else { position };
    let mut add = |mut row: Row,
                   mut place: Place,
                   status: Option<Status>,
                   own: Meaning,
                   sign: (usize, &str)| {
        row.item.turn = Some(Turn { lane, place: listing.places.len() });
        row.groups = vec![id.to_owned()];
        place.mark.extend(status.is_none().then(|| Edit::insert(sign.0, sign.1)));
        let own = Some(own).filter(|it| *it != Meaning::Open);
        overview.dependencies.iter().for_each(|span| listing.mention(Mention::List(span.clone())));
        listing.push(row, place, own.or(of_milestone).unwrap_or_default(), status);
    };
    for feature in features {
        let place = Place { id: feature.id.clone(), ..Place::default() };
        add(
            row(file, feature),
            place,
            feature.status.clone(),
            feature.meaning(file),
            (feature.bullet.span.start, "[x] "),
        );
    }
    // A milestone that has not been split into features yet is one item.
    if features.is_empty() {
        let title = section.name.split_once(id).map_or("", |(_, rest)| rest);
        let mut item = titled(without_lead(title), &dedented(file[section.body.clone()].trim()));
        item.id = id.to_owned();
        let place = Place { id: section.words.clone(), ..Place::default() };
        add(
            Row { item, ..Row::default() },
            place,
            by_heading,
            by_heading_words,
            (section.words.start, "✅ "),
        );
    }
}

fn milestone_id(section: &Section) -> Option<&str> {
    Some(section.label()).filter(|label| is_numbered(label, 'M'))
}

fn is_numbered(word: &str, letter: char) -> bool {
    word.strip_prefix(letter).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn gather<'a>(file: &str, bullets: &'a [Bullet], features: &mut Vec<Feature<'a>>) {
    for bullet in bullets {
        let status = Status::leading(file, bullet.span.clone());
        let text = &file[status.as_ref().map_or(bullet.span.start, Status::end)..bullet.span.end];
        let text = text.trim_start_matches([' ', '*']);
        let word =
            text.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').next().unwrap_or_default();
        let (word, start) = (word.trim_end_matches('.'), bullet.span.end - text.len());
        match is_numbered(word, 'F') && word.contains('.') {
            true => features.push(Feature::new(file, bullet, status, start..start + word.len())),
            false => gather(file, &bullet.children, features),
        }
    }
}

/// A feature reads `F1.2: title — description; acceptance: criterion`.
fn row(file: &str, feature: &Feature) -> Row {
    let text = dedented(&file[feature.text.clone()]);
    let (words, acceptance) = split_acceptance(&text);
    let words = without_lead(words).trim_end_matches([' ', ';', '\n', '-', '*']);
    let (title, description) =
        words.split_once(" — ").or(words.split_once('\n')).unwrap_or((words, ""));
    let mut item = titled(&plain(title).replace("**", ""), description.trim());
    item.id = file[feature.id.clone()].to_owned();
    item.criteria.extend(acceptance.split_once(':').map(|(_, it)| without_lead(it).to_owned()));
    Row { item, ..Row::default() }
}

fn without_lead(text: &str) -> &str {
    text.trim_start_matches([' ', ':', '.', '*', '-', '–', '—', '\n'])
}

fn overview(file: &str, sections: &[Section]) -> HashMap<String, Overview> {
    let mut found = HashMap::default();
    for block in sections.iter().flat_map(|section| &section.blocks) {
        let Block::Table(spans) = block else { continue };
        let lines = rows::split(file, spans, None);
        let column = |field: Field| {
            let mut names = lines.first()?.cells.iter().map(|cell| Name::of(&cell.text).field());
            names.position(|found| found.is_some_and(|(it, _)| it == field))
        };
        let (dependencies, status) = (column(Field::Dependencies), column(Field::Status));
        for line in lines.iter().skip(1).filter(|_| dependencies.or(status).is_some()) {
            let span = |at: Option<usize>| Some(line.cells.get(at?)?.span.clone());
            let id = line.cells.first().and_then(|cell| cell.text.split([' ', ':']).next());
            if let Some(id) = id.filter(|id| is_numbered(id, 'M')) {
                let said: &mut Overview = found.entry(id.to_owned()).or_default();
                said.dependencies = said.dependencies.take().or(span(dependencies));
                said.status = said.status.take().or(span(status));
            }
        }
    }
    found
}
