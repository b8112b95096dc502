//! Write-back: a file is parsed once, and then any of its items can be marked done.

use autoland_model::graph::ItemSpec;
use autoland_model::problem::{BadFile, Problem};
use autoland_model::text::one_line;
use foldhash::HashMap;

use crate::listing::{Edit, Listing};
use crate::{Options, Purpose, Tag, encoding};

/// A parsed work file. Items are named by their positions in it.
pub struct Marker {
    /// Enough of the file's first bytes to hold a byte order mark.
    start: Vec<u8>,
    text: String,
    listing: Listing,
    by_id: HashMap<String, Vec<usize>>,
    /// `None` for a title that several items have.
    by_title: HashMap<String, Option<usize>>,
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
        let (mut by_id, mut by_title) = (HashMap::<_, Vec<_>>::default(), HashMap::default());
        for (at, (row, place)) in listing.list.rows.iter().zip(&listing.places).enumerate() {
            by_id.entry(row.item.id.clone()).or_default().push(at);
            if place.is_numbered {
                by_title
                    .entry(row.item.title.clone())
                    .and_modify(|it| *it = None)
                    .or_insert(Some(at));
            }
        }
        let start = bytes.iter().copied().take(3).collect();
        Ok(Self { start, text: text.into_owned(), listing, by_id, by_title })
    }

    /// The items, in outline and in file order.
    pub fn items(&self) -> impl Iterator<Item = &ItemSpec> {
        self.listing.list.rows.iter().map(|row| &row.item)
    }

    /// Where `item` is now. An id can be a position, which shifts when the user edits the list, so
    /// the title must agree too, and it alone finds an item that has no id of its own.
    pub fn find(&self, item: &ItemSpec) -> Option<usize> {
        let is_same = |at: &usize| {
            let found = &self.listing.list.rows[*at].item;
            found.title == one_line(&item.title, usize::MAX)
                && (found.part.is_empty() || found.part == item.part)
        };
        let with_id = self.by_id.get(&item.id).into_iter().flatten().copied();
        with_id.chain(self.by_title.get(&item.title).copied().flatten()).find(is_same)
    }

    /// Whether the file calls `item` done.
    pub fn is_done(&self, item: &ItemSpec) -> bool {
        self.find(item).is_some_and(|at| self.listing.list.rows[at].item.done)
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
