//! Reads work files into items, and marks items done without disturbing the rest of the file.
//!
//! Each format is a module that turns text into a [`Listing`]. Decoding, the graph's faults and
//! write-back are the same for all of them.

mod encoding;
mod feature_list;
mod json;
mod listing;

use std::collections::HashSet;

use autoland_model::graph::ItemSpec;
use autoland_model::problem::{BadFile, Problem};

use crate::listing::Listing;

/// Reads the items of a work file, in file order. `name` is only for the error.
pub fn read(name: &str, bytes: &[u8]) -> Result<Vec<ItemSpec>, BadFile> {
    let (text, listing) = parse(bytes);
    match listing {
        Ok(listing) => Ok(listing.items),
        Err(problems) => Err(BadFile { path: name.to_owned(), text, problems }),
    }
}

/// Returns the file with the items `ids` marked done and every other byte as it was, or `None` if
/// [`read`] would refuse it. Ids that are absent or already done are left alone.
pub fn mark_done(bytes: &[u8], ids: &[&str]) -> Option<Vec<u8>> {
    let (text, listing) = parse(bytes);
    let listing = listing.ok()?;
    let ids: HashSet<&str> = ids.iter().copied().collect();
    let mut marked = String::with_capacity(text.len());
    let mut copied = 0;
    for (item, place) in listing.items.iter().zip(&listing.places) {
        if !item.done && ids.contains(item.id.as_str()) {
            marked.push_str(&text[copied..place.mark.span.start]);
            marked.push_str(&place.mark.text);
            copied = place.mark.span.end;
        }
    }
    marked.push_str(&text[copied..]);
    Some(encoding::encode_like(bytes, &marked))
}

fn parse(bytes: &[u8]) -> (String, Result<Listing, Vec<Problem>>) {
    match encoding::decode(bytes) {
        (text, Some(problem)) => (text, Err(vec![problem])),
        (text, None) => {
            let listing = feature_list::read(&text).checked();
            (text, listing)
        }
    }
}
