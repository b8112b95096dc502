//! Dependencies that are written as text: a cell such as `B-1, B-3`, or "(depends on T012)".

use std::ops::Range;

use autoland_model::problem::Problem;
use autoland_model::work_list::Row;
use foldhash::{HashMap, HashSet};
use memchr::memchr2_iter;

use crate::field::is_blank;
use crate::span;

/// A milestone or a range names many items in a few bytes.
const MAX_DEPENDENCIES: usize = 1_000_000;
const LEAD_INS: [&str; 6] =
    ["deps:", "dependencies:", "depends on", "depends:", "dependent on", "blocked by"];
const DENIALS: [&str; 6] = ["not", "no", "longer", "never", "nothing", "isn't"];

pub(crate) enum Mention {
    /// Text that holds dependencies alone.
    List(Range<usize>),
    /// A list that may also hold what is no item.
    Needs(Range<usize>),
    /// Such a list of the items that depend on this one.
    Dependents(Range<usize>),
    /// Text that may name some, after words such as "depends on".
    Prose(Range<usize>),
}

/// Whether `text` is worth reading as [`Mention::Prose`], by a test that copies nothing.
pub(crate) fn may_name_some(text: &str) -> bool {
    let starts_at = |at: usize, lead_in: &str| {
        text.get(at..at + lead_in.len()).is_some_and(|it| it.eq_ignore_ascii_case(lead_in))
    };
    // Each has a `p` or a `k`, which are rare letters.
    let bytes = text.as_bytes();
    let mut rare = memchr2_iter(b'p', b'k', bytes).chain(memchr2_iter(b'P', b'K', bytes));
    rare.any(|at| at >= 2 && starts_at(at - 2, "dep") || at >= 4 && starts_at(at - 4, "blocked by"))
}

/// An id, known or not, and where it is named.
type Named = (String, Range<usize>);

/// Each row's dependencies. What looks like an id and is none is kept, to be reported as unknown.
pub(crate) fn resolve(
    file: &str,
    rows: &[Row],
    mentions: &[(usize, Mention)],
    problems: &mut Vec<Problem>,
) -> Result<HashMap<usize, Vec<Named>>, Problem> {
    let mut names = Names::of(file, rows);
    let (mut resolved, mut total) = (HashMap::<usize, Vec<Named>>::default(), 0);
    for (row, mention) in mentions {
        let (Mention::List(span)
        | Mention::Needs(span)
        | Mention::Dependents(span)
        | Mention::Prose(span)) = mention;
        match mention {
            Mention::Prose(_) => names.prose(&file[span.clone()], *row),
            _ => names.list(&file[span.clone()], matches!(mention, Mention::List(_))),
        }
        total += names.found.len();
        if total > MAX_DEPENDENCIES {
            let message = format!("there are more than {MAX_DEPENDENCIES} dependencies");
            return Err(Problem::new(message, span.clone()).help("split the file"));
        }
        let own = &rows[*row].item.id;
        for (id, span) in std::mem::take(&mut names.found) {
            if !matches!(mention, Mention::Dependents(_)) {
                resolved.entry(*row).or_default().push((id, span));
            } else if let Some(&dependent) = names.ids.get(&key(&id)) {
                resolved.entry(dependent).or_default().push((own.clone(), span));
            } else {
                let message = format!("`{own}` blocks `{id}`, and no item has that id");
                problems.push(Problem::new(message, span).help("add that item, or remove it here"));
            }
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

fn is_more_than_a_number(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit()) && word.contains(|c: char| !c.is_ascii_digit())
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

    /// `is_strict` says that each piece must name an item.
    fn list(&mut self, text: &'a str, is_strict: bool) {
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
                // The 3 in "Python 3" is no id.
                let is_meant = is_strict || word == piece || is_more_than_a_number(word);
                is_understood |= is_meant && self.name_or_unknown(word);
            }
            if !is_understood && is_strict {
                self.unknown(piece);
            }
        }
    }

    fn prose(&mut self, text: &'a str, row: usize) {
        let lower = text.to_ascii_lowercase();
        let mut lead_ins: Vec<_> = LEAD_INS.iter().flat_map(|it| lower.match_indices(it)).collect();
        lead_ins.sort_unstable();
        for (number, &(at, lead_in)) in lead_ins.iter().enumerate() {
            let from = number.checked_sub(1).map_or(0, |earlier| lead_ins[earlier].0);
            let end = lead_ins.get(number + 1).map_or(text.len(), |next| next.0);
            let Some(rest) = text.get(at + lead_in.len()..end) else { continue };
            if self.is_about(row, &text[from..at]) {
                self.ids_after(lead_in, rest);
            }
        }
    }

    /// "No longer depends on" and "B-4 depends on" say nothing of this row's dependencies.
    fn is_about(&self, row: usize, before: &str) -> bool {
        let word = before.trim_end_matches(' ').rsplit([' ', '\n', '"']).next().unwrap_or_default();
        let is_other = is_more_than_a_number(word)
            && self.ids.get(&key(word)).is_some_and(|&named| named != row);
        !is_other && !DENIALS.iter().any(|denial| denial.eq_ignore_ascii_case(word))
    }

    fn ids_after(&mut self, lead_in: &str, rest: &'a str) {
        // A backslash starts a line break in JSON.
        let clause = rest.split([')', ';', '\n', '|', '\\']).next().unwrap_or_default();
        let sentence = clause.split(". ").next().unwrap_or_default();
        for word in
            sentence.split([' ', ',']).map(bare).filter(|it| !["", "and", "&", "+"].contains(it))
        {
            // "Depends on 2 libraries" and "depends on storage" are only prose.
            let is_meant = lead_in == "deps:" || is_more_than_a_number(word);
            if !is_meant || is_blank(word) || !self.name_or_unknown(word) {
                break;
            }
        }
    }

    /// Adds what `word` names, or `word` itself if it only looks like an id.
    fn name_or_unknown(&mut self, word: &'a str) -> bool {
        let is_like_an_id =
            word.contains(|c: char| c.is_ascii_digit()) && self.shapes.contains(&shape(word));
        self.name(word) || is_like_an_id && self.unknown(word)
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
