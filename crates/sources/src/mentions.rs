//! Dependencies that are written as text: a cell such as `B-1, B-3`, or "(depends on T012)".

use std::ops::Range;

use autoland_model::problem::Problem;
use autoland_model::work_list::Row;
use foldhash::{HashMap, HashSet};

use crate::field::is_blank;
use crate::span;

/// A milestone or a range names many items in a few bytes.
const MAX_DEPENDENCIES: usize = 1_000_000;
const LEAD_INS: [&str; 5] = ["deps:", "dependencies:", "depends on", "depends:", "blocked by"];

pub(crate) enum Mention {
    /// Text that holds dependencies alone.
    List(Range<usize>),
    /// Text that may name some, after words such as "depends on".
    Prose(Range<usize>),
}

/// An id, known or not, and where it is named.
type Named = (String, Range<usize>);

/// Each row's dependencies. What looks like an id and is none is kept, to be reported as unknown.
pub(crate) fn resolve(
    file: &str,
    rows: &[Row],
    mentions: &[(usize, Mention)],
) -> Result<HashMap<usize, Vec<Named>>, Problem> {
    let mut names = Names::of(file, rows);
    let (mut resolved, mut total) = (HashMap::<usize, Vec<Named>>::default(), 0);
    for (row, mention) in mentions {
        match mention {
            Mention::List(span) => names.list(&file[span.clone()]),
            Mention::Prose(span) => names.prose(&file[span.clone()]),
        }
        total += names.found.len();
        if total > MAX_DEPENDENCIES {
            let (Mention::List(span) | Mention::Prose(span)) = mention;
            let message = format!("there are more than {MAX_DEPENDENCIES} dependencies");
            return Err(Problem::new(message, span.clone()).help("split the file"));
        }
        if !names.found.is_empty() {
            resolved.entry(*row).or_default().append(&mut names.found);
        }
    }
    Ok(resolved)
}

struct Names<'a> {
    file: &'a str,
    rows: &'a [Row],
    /// These three are by [`key`].
    ids: HashMap<String, usize>,
    titles: HashMap<String, usize>,
    groups: HashMap<String, Vec<usize>>,
    shapes: HashSet<String>,
    /// A milestone's cell serves all its features, and is at fault only once.
    reported: HashSet<Range<usize>>,
    found: Vec<Named>,
}

/// A spreadsheet may save the id 12 as `12.0`.
fn key(name: &str) -> String {
    name.strip_suffix(".0").unwrap_or(name).trim_start_matches('#').to_lowercase()
}

/// An id without its digits.
pub(crate) fn shape(id: &str) -> String {
    id.chars().filter(|c| !c.is_ascii_digit()).collect()
}

fn bare(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "*`[]\"'.:~_".contains(c))
}

impl<'a> Names<'a> {
    fn of(file: &'a str, rows: &'a [Row]) -> Self {
        let all = || rows.iter().enumerate();
        let mut groups = HashMap::<String, Vec<usize>>::default();
        for (at, row) in all() {
            for group in &row.groups {
                let label = group.split([':', '—']).next().unwrap_or_default().trim();
                groups.entry(key(label)).or_default().push(at);
            }
        }
        Self {
            file,
            rows,
            ids: all().rev().map(|(at, row)| (key(&row.item.id), at)).collect(),
            titles: all().rev().map(|(at, row)| (key(&row.item.title), at)).collect(),
            groups,
            shapes: all().map(|(_, row)| shape(&row.item.id)).collect(),
            reported: HashSet::default(),
            found: Vec::new(),
        }
    }

    fn list(&mut self, text: &'a str) {
        // What is in round brackets is a remark, or a link's address.
        let outside = text.split(')').filter_map(|part| part.split('(').next());
        let pieces =
            outside.flat_map(|part| part.split([',', ';', '\n'])).flat_map(|it| it.split("<br>"));
        for piece in pieces.map(bare).filter(|piece| !is_blank(piece)) {
            let by_title = self.titles.get(&key(piece)).copied();
            if self.name(piece) || by_title.is_some_and(|at| self.add(at..=at, piece)) {
                continue;
            }
            let mut is_understood = false;
            for word in piece.split([' ', '+', '&', '/', '|']).map(bare).filter(|it| !it.is_empty())
            {
                is_understood |= self.name(word) || self.is_like_an_id(word) && self.unknown(word);
            }
            if !is_understood {
                self.unknown(piece);
            }
        }
    }

    fn prose(&mut self, text: &'a str) {
        let lower = text.to_ascii_lowercase();
        let Some((lead_in, at)) = LEAD_INS.iter().find_map(|it| Some((*it, lower.find(it)?)))
        else {
            return;
        };
        let rest =
            text[at + lead_in.len()..].split([')', ';', '\n', '|']).next().unwrap_or_default();
        for word in
            rest.split([' ', ',']).map(bare).filter(|it| !["", "and", "&", "+"].contains(it))
        {
            // "Depends on 2 libraries" and "depends on storage" are only prose.
            let is_meant = lead_in == "deps:"
                || word.contains(|c: char| c.is_ascii_digit())
                    && word.contains(|c: char| !c.is_ascii_digit());
            let is_id = is_meant
                && !is_blank(word)
                && (self.name(word) || self.is_like_an_id(word) && self.unknown(word));
            if !is_id {
                break;
            }
        }
    }

    fn is_like_an_id(&self, word: &str) -> bool {
        word.contains(|c: char| c.is_ascii_digit()) && self.shapes.contains(&shape(word))
    }

    /// Adds the item, the group or the range of items called `name`, if there is one.
    fn name(&mut self, name: &'a str) -> bool {
        if let Some(&at) = self.ids.get(&key(name)) {
            return self.add(at..=at, name);
        }
        if let Some(members) = self.groups.get(&key(name)).cloned() {
            return self.add(members, name);
        }
        let position = |id: &str| self.ids.get(&key(id.trim())).copied();
        let mut dashes =
            ["-", "–", "..", "→"].into_iter().flat_map(|dash| name.match_indices(dash).take(4));
        let range = dashes.find_map(|(at, dash)| {
            Some(position(&name[..at])?..=position(&name[at + dash.len()..])?)
        });
        range.is_some_and(|range| !range.is_empty() && self.add(range, name))
    }

    fn add(&mut self, positions: impl IntoIterator<Item = usize>, name: &'a str) -> bool {
        let room = (MAX_DEPENDENCIES + 1).saturating_sub(self.found.len());
        let named = |at: usize| (self.rows[at].item.id.clone(), span::of(self.file, name));
        self.found.extend(positions.into_iter().take(room).map(named));
        true
    }

    fn unknown(&mut self, name: &'a str) -> bool {
        let span = span::of(self.file, name);
        if self.reported.insert(span.clone()) {
            self.found.push((name.to_owned(), span));
        }
        true
    }
}
