//! A folder of Gherkin files as one list.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use autoland_model::graph::Turn;
use autoland_model::work_list::WorkList;
use autoland_sources::{MAX_BYTES, Options, Reading, natural_order};
use walkdir::{DirEntry, WalkDir};

use super::{bytes_of, is_gherkin};
use crate::Refusal;

const MOST_ENTRIES: usize = 100_000;

/// The scenarios of each file in `folder`, whose name is `path`, in the files' natural order.
pub(super) fn read(folder: &Path, path: &str) -> Result<WorkList> {
    let too_large = || Refusal::error(format!("{path} holds too much"), "name a folder within it");
    let is_own = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || !name.starts_with('.') && !["node_modules", "target", "vendor"].contains(&&*name)
    };
    let mut parts = Vec::new();
    for (number, entry) in WalkDir::new(folder).into_iter().filter_entry(is_own).enumerate() {
        let entry =
            entry.map_err(|error| Refusal::error(format!("cannot read {path}: {error}"), ""))?;
        if number == MOST_ENTRIES {
            return Err(too_large());
        }
        if entry.file_type().is_file() && is_gherkin(entry.path()) {
            parts.push(entry.path().strip_prefix(folder)?.to_string_lossy().into_owned());
        }
    }
    if parts.is_empty() {
        let message = format!("{path} is a folder with no `.feature` files");
        return Err(Refusal::error(message, "name the work file itself"));
    }
    parts.sort_by(|one, other| natural_order(one, other).then(one.cmp(other)));
    let mut all = WorkList { format: "Gherkin", is_ordered: true, ..WorkList::default() };
    let (mut size, mut ids) = (0, HashSet::new());
    for part in parts {
        let bytes = bytes_of(&folder.join(&part))?;
        size += bytes.len();
        if size > MAX_BYTES {
            return Err(too_large());
        }
        let reading =
            autoland_sources::read(&format!("{path}/{part}"), &bytes, Options::default())?;
        let Reading::List(list) = reading else { continue };
        let is_name_taken = list.rows.iter().any(|row| ids.contains(&row.item.id));
        for mut row in list.rows {
            if is_name_taken {
                let folders = part.rsplit_once('/').map_or("top", |(folders, _)| folders);
                row.item.id = format!("{}:{}", folders.replace('/', ":"), row.item.id);
            }
            ids.insert(row.item.id.clone());
            row.item.part.clone_from(&part);
            row.item.turn = Some(Turn { lane: 0, place: all.rows.len() });
            all.rows.push(row);
        }
    }
    Ok(all)
}
