//! The run's work file: reading the user's copy, and marking items done in it or in a tree.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use autoland_host::git::{Entry, Merge, Repo};
use autoland_model::graph::ItemSpec;
use autoland_model::ids::Oid;

use crate::project::read_bytes;

/// Above the readers' own limit, so that theirs is the error that users see.
const LARGEST: u64 = 100 << 20;

/// The items in the user's copy. `path` is from `root`, or absolute.
pub(crate) fn read(root: &Path, path: &str) -> Result<Vec<ItemSpec>> {
    Ok(autoland_sources::read(path, &read_bytes(&root.join(path), LARGEST)?)?)
}

/// The file as `tree` has it.
fn in_tree(repo: &Repo, tree: &Oid, path: &str) -> Result<Option<(Entry, Vec<u8>)>> {
    let entry = if Path::new(path).is_absolute() { None } else { repo.entry(tree, path)? };
    entry.map(|entry| repo.blobs()?.read(&entry).map(|bytes| (entry, bytes))).transpose()
}

/// Whether landings can mark the file in their commits without committing anything of the user's.
pub(crate) fn is_committed(repo: &Repo, base: &Oid, path: &str) -> Result<bool> {
    Ok(!Path::new(path).is_absolute()
        && repo.entry(base, path)?.is_some()
        && repo.uncommitted(Some(path))?.is_empty())
}

/// Takes as done whatever the file in `commit` calls done: the branch may not be the user's own.
pub(crate) fn adopt_done(
    repo: &Repo,
    commit: &Oid,
    path: &str,
    items: &mut [ItemSpec],
) -> Result<()> {
    let theirs = in_tree(repo, commit, path)?
        .and_then(|(_, bytes)| autoland_sources::read(path, &bytes).ok());
    let done = done_among(&theirs.unwrap_or_default());
    for item in items {
        item.done |= done.contains(&identity(item));
    }
    Ok(())
}

/// An id can be a position, which another item takes when the user edits the list.
fn identity(item: &ItemSpec) -> (String, String) {
    (item.id.clone(), autoland_model::text::one_line(&item.title, 200))
}

fn done_among(items: &[ItemSpec]) -> HashSet<(String, String)> {
    items.iter().filter(|item| item.done).map(identity).collect()
}

fn marked(path: &str, bytes: &[u8], landed: &[ItemSpec]) -> Result<Vec<u8>> {
    let landed: HashSet<_> = landed.iter().map(identity).collect();
    let items = autoland_sources::read(path, bytes)?;
    let ids: Vec<&str> = items
        .iter()
        .filter(|item| landed.contains(&identity(item)))
        .map(|item| &*item.id)
        .collect();
    autoland_sources::mark_done(bytes, &ids)
        .with_context(|| format!("cannot mark items done in {path}"))
}

/// `tree`, with `item` marked done. Where the tree's copy cannot take it, delivery marks the user's.
pub(crate) fn mark_in_tree(repo: &Repo, tree: Oid, path: &str, item: &ItemSpec) -> Result<Oid> {
    let Some((entry, bytes)) = in_tree(repo, &tree, path)? else { return Ok(tree) };
    let Ok(marked) = marked(path, &bytes, std::slice::from_ref(item)) else { return Ok(tree) };
    repo.edit_tree(&tree, &[(path.as_bytes(), Some(Entry { oid: repo.store(marked)?, ..entry }))])
}

/// Whether the file at `path` is a work file in which `new` only marks items of `old` done.
pub(crate) fn is_write_back(path: &str, old: &[u8], new: &[u8]) -> bool {
    let Ok(mut items) = autoland_sources::read(path, new) else { return false };
    items.retain(|item| item.done);
    marked(path, old, &items).is_ok_and(|marked| marked == new)
}

/// Marks `landed` done in the user's copy, whole or not at all. A file that has gone is left gone.
pub(crate) fn mark_users_copy(root: &Path, path: &str, landed: &[ItemSpec]) -> Result<()> {
    let Ok(file) = root.join(path).canonicalize() else { return Ok(()) };
    let bytes = read_bytes(&file, LARGEST)?;
    let marked = marked(path, &bytes, landed)?;
    if marked != bytes {
        let mut copy =
            tempfile::NamedTempFile::new_in(file.parent().expect("a file is in a folder"))?;
        copy.write_all(&marked)?;
        copy.as_file().set_permissions(file.metadata()?.permissions())?;
        copy.as_file().sync_all()?;
        copy.persist(&file)?;
    }
    Ok(())
}

/// Merges the user's `head` with what has `landed`. Their edit to a line beside a mark is no
/// conflict: their copy of the work file gets the marks.
pub(crate) fn merge_with_user(repo: &Repo, head: &Oid, landed: &Oid) -> Result<Merge> {
    let mut merge = repo.merge(head, landed)?;
    let (Some(base), [path]) = (repo.merge_base(head, landed)?, &merge.conflicts[..]) else {
        return Ok(merge);
    };
    let [old, new, theirs] = [&base, landed, head].map(|commit| in_tree(repo, commit, path));
    if let (Some((_, old)), Some((_, new)), Some((entry, theirs))) = (old?, new?, theirs?)
        && is_write_back(path, &old, &new)
    {
        let were_done = done_among(&autoland_sources::read(path, &old)?);
        let mut done = autoland_sources::read(path, &new)?;
        done.retain(|item| item.done && !were_done.contains(&identity(item)));
        if let Ok(marked) = marked(path, &theirs, &done) {
            let entry = Some(Entry { oid: repo.store(marked)?, ..entry });
            merge = Merge {
                tree: repo.edit_tree(&merge.tree, &[(path.as_bytes(), entry)])?,
                conflicts: Vec::new(),
            };
        }
    }
    Ok(merge)
}
