//! An id can be a position in a list, so an edit between sessions can give it to other work.

use std::collections::{HashMap, HashSet};

use crate::graph::ItemSpec;

/// Gives each of `items` the id that it had among `known`, where its title says which it is. A new
/// item whose id is taken by that gets `ID~2`.
pub fn keep_ids(known: &[ItemSpec], items: &mut [ItemSpec]) {
    let (then, now) = (by_title(known), by_title(items));
    let pairs = now.iter().filter_map(|(title, now)| Some(((*now)?, (*then.get(title)?)?)));
    let mut ids: HashMap<String, String> =
        pairs.map(|(now, then)| (now.to_owned(), then.to_owned())).collect();
    let kept: HashSet<String> = ids.values().cloned().collect();
    let taken: HashSet<&str> = known.iter().chain(&*items).map(|item| &*item.id).collect();
    for item in items.iter().filter(|item| kept.contains(&item.id)) {
        let mut free =
            (2..).map(|n| format!("{}~{n}", item.id)).filter(|id| !taken.contains(&**id));
        ids.entry(item.id.clone()).or_insert_with(|| free.next().expect("numbers do not run out"));
    }
    for id in items.iter_mut().flat_map(|item| item.depends_on.iter_mut().chain([&mut item.id])) {
        if let Some(new) = ids.get(id) {
            id.clone_from(new);
        }
    }
}

/// Each title's id, unless several items share it.
fn by_title(items: &[ItemSpec]) -> HashMap<&str, Option<&str>> {
    let mut ids = HashMap::new();
    for item in items {
        ids.entry(&*item.title).and_modify(|id| *id = None).or_insert(Some(&*item.id));
    }
    ids
}
