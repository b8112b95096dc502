//! Write-back: a file is parsed once, and then any of its items can be marked done.

use std::sync::OnceLock;

use autoland_model::graph::ItemSpec;
use autoland_model::problem::{BadFile, Problem};
use autoland_model::text::one_line;
use autoland_model::work_list::Row;
use foldhash::HashMap;

use crate::listing::Listing;
use crate::span::Edit;
use crate::{Options, Purpose, Tag, encoding};

/// Each search for an item that has moved compares all those with its title.
const MOST_NAMESAKES: usize = 100;

/// A parsed work file. Items are named by their positions in it.
pub struct Marker {
    /// Enough of the file's first bytes to hold a byte order mark.
    start: Vec<u8>,
    name: String,
    text: String,
    listing: Listing,
    by_id: HashMap<String, Vec<usize>>,
    /// These two are made only if an id does not settle a search.
    by_title: OnceLock<HashMap<String, Vec<usize>>>,
    in_full: OnceLock<Vec<Row>>,
}

fn positions_by(rows: &[Row], key: fn(&ItemSpec) -> &String) -> HashMap<String, Vec<usize>> {
    let mut positions = HashMap::<_, Vec<_>>::default();
    for (at, row) in rows.iter().enumerate() {
        positions.entry(key(&row.item).clone()).or_default().push(at);
    }
    positions
}

impl Marker {
    /// Parses a work file. A fault that leaves its items in sight does not keep them from being marked.
    pub fn new(name: &str, bytes: &[u8]) -> Result<Self, BadFile> {
        let (text, problem) = encoding::decode(bytes);
        let bad = |problems| BadFile { path: name.to_owned(), text: text.to_string(), problems };
        let listing = match problem {
            Some(problem) => return Err(bad(vec![problem])),
            None => crate::list(name, &text, Options { tag: Tag::Every, purpose: Purpose::Mark }),
        };
        let mut listing =
            listing.ok_or_else(|| bad(vec![Problem::new("it lists no items", None)]))?;
        if listing.list.rows.is_empty() && !listing.problems.is_empty() {
            return Err(bad(listing.problems));
        }
        listing.learn_done_words(&text);
        Ok(Self {
            start: bytes.iter().copied().take(3).collect(),
            name: name.to_owned(),
            text: text.into_owned(),
            by_id: positions_by(&listing.list.rows, |item| &item.id),
            by_title: OnceLock::new(),
            in_full: OnceLock::new(),
            listing,
        })
    }

    /// The items, in outline and in file order.
    pub fn items(&self) -> impl Iterator<Item = &ItemSpec> {
        self.listing.list.rows.iter().map(|row| &row.item)
    }

    /// Where `item` is now, after whatever the user has done to the list.
    pub fn find(&self, item: &ItemSpec) -> Option<usize> {
        self.locate(item, true)
    }

    /// Whether the file calls `item` done. New work may repeat old work under an id of its own.
    pub fn is_done(&self, item: &ItemSpec) -> bool {
        self.locate(item, false).is_some_and(|at| self.listing.list.rows[at].item.done)
    }

    /// An id can be a position, or be given to other work, so the title must always agree.
    fn locate(&self, item: &ItemSpec, may_lose_id: bool) -> Option<usize> {
        let title = one_line(&item.title, usize::MAX);
        let found = |at: usize| &self.listing.list.rows[at].item;
        let is_in_part = |at: &usize| found(*at).part.is_empty() || found(*at).part == item.part;
        let with_id = || self.by_id.get(&item.id).into_iter().flatten().copied().filter(is_in_part);
        let likeness = |at: usize| {
            (found(at).heading == item.heading, self.in_full(at).has_same_details(item))
        };
        let is_plainly_it = |&at: &usize| {
            found(at).title == title
                && (!self.is_numbered(at)
                    || self.titled(&title).len() == 1
                    || likeness(at) == (true, true))
        };
        if let Some(at) = with_id().find(is_plainly_it) {
            return Some(at);
        }
        let is_id_reused = with_id().next().is_some();
        let may_be_it = |&at: &usize| {
            self.is_numbered(at) || (is_id_reused || may_lose_id) && likeness(at) == (true, true)
        };
        let namesakes = Some(self.titled(&title)).filter(|all| all.len() <= MOST_NAMESAKES)?;
        let mut candidates: Vec<usize> =
            namesakes.iter().copied().filter(is_in_part).filter(may_be_it).collect();
        if candidates.len() > 1 {
            let rank = |at: usize| (likeness(at), found(at).id == item.id);
            let best = candidates.iter().map(|&at| rank(at)).max()?;
            candidates.retain(|&at| rank(at) == best);
        }
        candidates.first().copied().filter(|_| candidates.len() == 1)
    }

    fn is_numbered(&self, at: usize) -> bool {
        self.listing.places[at].is_numbered
    }

    fn titled(&self, title: &str) -> &[usize] {
        let all =
            self.by_title.get_or_init(|| positions_by(&self.listing.list.rows, |item| &item.title));
        all.get(title).map_or(&[], Vec::as_slice)
    }

    /// The item at a position with its details, which [`Self::find`] may need.
    pub fn in_full(&self, at: usize) -> &ItemSpec {
        let rows = self.in_full.get_or_init(|| {
            let options = Options { tag: Tag::Every, purpose: Purpose::Build };
            crate::list(&self.name, &self.text, options).expect("it has been read once").list.rows
        });
        &rows[at].item
    }

    /// The file with the items at `positions` marked done, and every other byte as it was.
    pub fn marked(&self, positions: impl IntoIterator<Item = usize>) -> Vec<u8> {
        let open = positions.into_iter().filter(|&at| !self.listing.list.rows[at].item.done);
        let mut edits: Vec<&Edit> = open.flat_map(|at| &self.listing.places[at].mark).collect();
        edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
        // Items share the edit that adds a status column.
        edits.dedup();
        let (mut marked, mut copied) = (String::with_capacity(self.text.len() + 64), 0);
        for edit in edits {
            marked.extend([&self.text[copied..edit.span.start], &edit.text]);
            copied = edit.span.end;
        }
        marked.push_str(&self.text[copied..]);
        encoding::encode_like(&self.start, &marked)
    }
}
