//! Marks items done, in a tree or in the user's copy.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use autoland_host::folders::replace;
use autoland_host::git::{Entry, Merge, Repo};
use autoland_model::graph::ItemSpec;
use autoland_model::ids::Oid;
use autoland_model::work_list::WorkList;
use autoland_sources::Marker;

use super::{bytes_of, includes, is_gherkin};

/// The file that holds `item`.
fn file_of(path: &str, item: &ItemSpec) -> String {
    match (is_gherkin(&item.part), path) {
        (true, ".") => item.part.clone(),
        (true, folder) => format!("{folder}/{}", item.part),
        (false, file) => file.to_owned(),
    }
}

fn entry_in(repo: &Repo, tree: &Oid, path: &str) -> Result<Option<Entry>> {
    let entry = if Path::new(path).is_absolute() { None } else { repo.entry(tree, path)? };
    Ok(entry.filter(Entry::is_file))
}

/// The file as `tree` has it.
fn in_tree(repo: &Repo, tree: &Oid, path: &str) -> Result<Option<(Entry, Vec<u8>)>> {
    let entry = entry_in(repo, tree, path)?;
    entry.map(|entry| repo.read(&entry).map(|bytes| (entry, bytes))).transpose()
}

/// Whether landings can mark the file in their commits without committing anything of the user's.
pub(crate) fn is_committed(repo: &Repo, base: &Oid, path: &str) -> Result<bool> {
    Ok(!Path::new(path).is_absolute()
        && repo.entry(base, path)?.is_some()
        && !repo.uncommitted(Some(path))?.iter().any(|changed| includes(path, changed)))
}

/// Takes as done whatever the file in `commit` calls done: the branch may not be the user's own.
pub(crate) fn adopt_done(repo: &Repo, commit: &Oid, path: &str, list: &mut WorkList) -> Result<()> {
    let mut parsed = BTreeMap::new();
    for item in list.rows.iter_mut().map(|row| &mut row.item) {
        let file = file_of(path, item);
        if !parsed.contains_key(&file) {
            let theirs = in_tree(repo, commit, &file)?;
            parsed.insert(
                file.clone(),
                theirs.and_then(|(_, bytes)| Marker::new(&file, &bytes).ok()),
            );
        }
        item.done |= parsed[&file].as_ref().is_some_and(|theirs| theirs.is_done(item));
    }
    Ok(())
}

fn marked<'a>(marker: &Marker, items: impl IntoIterator<Item = &'a ItemSpec>) -> Vec<u8> {
    marker.marked(items.into_iter().filter_map(|item| marker.find(item)))
}

/// Marks items in one tree after another. It parses the file again only when a tree holds a
/// version that it has neither read nor written.
#[derive(Default)]
pub(crate) struct TreeMarker(Option<Parsed>);

struct Parsed {
    file: String,
    marker: Marker,
    /// The blob that was parsed, and then each that one more of `marks` made of it.
    blobs: Vec<Oid>,
    marks: Vec<usize>,
}

impl TreeMarker {
    /// `tree`, with `item` marked done. Where the tree's copy cannot take it, delivery marks the user's.
    pub(crate) fn mark(
        &mut self,
        repo: &Repo,
        tree: Oid,
        path: &str,
        item: &ItemSpec,
    ) -> Result<Oid> {
        let file = file_of(path, item);
        let Some(entry) = entry_in(repo, &tree, &file)? else { return Ok(tree) };
        let Some(parsed) = self.rewind_to(repo, &file, &entry)? else { return Ok(tree) };
        let Some(position) = parsed.marker.find(item) else { return Ok(tree) };
        let oid =
            repo.store(parsed.marker.marked(parsed.marks.iter().copied().chain([position])))?;
        parsed.marks.push(position);
        parsed.blobs.push(oid.clone());
        repo.edit_tree(&tree, &[(file.as_bytes(), Some(Entry { oid, ..entry }))])
    }

    /// A batch that fails its checks leaves the next one to start from an earlier version.
    fn rewind_to(&mut self, repo: &Repo, file: &str, entry: &Entry) -> Result<Option<&mut Parsed>> {
        let known = self.0.take().filter(|parsed| parsed.file == file).and_then(|mut parsed| {
            let marks = parsed.blobs.iter().rposition(|blob| *blob == entry.oid)?;
            parsed.blobs.truncate(marks + 1);
            parsed.marks.truncate(marks);
            Some(parsed)
        });
        self.0 = match known {
            Some(parsed) => Some(parsed),
            None => Marker::new(file, &repo.read(entry)?).ok().map(|marker| Parsed {
                file: file.to_owned(),
                marker,
                blobs: vec![entry.oid.clone()],
                marks: Vec::new(),
            }),
        };
        Ok(self.0.as_mut())
    }
}

/// The work file `old`, and the positions of the items that `new` marks done, if they differ in
/// nothing else.
fn newly_done(path: &str, old: &[u8], new: &[u8]) -> Option<(Marker, Vec<usize>)> {
    let (before, after) = (Marker::new(path, old).ok()?, Marker::new(path, new).ok()?);
    let pairs = before.items().zip(after.items()).enumerate();
    let done: Vec<_> =
        pairs.filter(|(_, (old, new))| new.done && !old.done).map(|(at, _)| at).collect();
    (before.marked(done.iter().copied()) == new).then_some((before, done))
}

/// Whether the file at `path` is a work file in which `new` only marks items of `old` done.
pub(crate) fn is_write_back(path: &str, old: &[u8], new: &[u8]) -> bool {
    newly_done(path, old, new).is_some()
}

/// Marks `landed` done in the user's copy, each file whole or not at all. A file that has gone is
/// left gone.
pub(crate) fn mark_users_copy(root: &Path, path: &str, landed: &[ItemSpec]) -> Result<()> {
    let mut by_file = BTreeMap::<String, Vec<&ItemSpec>>::new();
    landed.iter().for_each(|item| by_file.entry(file_of(path, item)).or_default().push(item));
    for (name, items) in by_file {
        let Ok(file) = root.join(&name).canonicalize() else { continue };
        let bytes = bytes_of(&file)?;
        let marked = marked(&Marker::new(&name, &bytes)?, items);
        if marked != bytes {
            replace(&file, &marked)?;
        }
    }
    Ok(())
}

/// Merges the user's `head` with what has `landed`. Their edit to a line beside a mark is no
/// conflict: their copy of the work file gets the marks.
pub(crate) fn merge_with_user(repo: &Repo, head: &Oid, landed: &Oid) -> Result<Merge> {
    let merge = repo.merge(head, landed)?;
    if merge.conflicts.is_empty() {
        return Ok(merge);
    }
    let Some(base) = repo.merge_base(head, landed)? else { return Ok(merge) };
    let mut edits = Vec::new();
    for path in &merge.conflicts {
        let [old, new, theirs] = [&base, landed, head].map(|commit| in_tree(repo, commit, path));
        if let (Some((_, old)), Some((_, new)), Some((entry, theirs))) = (old?, new?, theirs?)
            && let Some((ours, done)) = newly_done(path, &old, &new)
            && let Ok(theirs) = Marker::new(path, &theirs)
        {
            let oid = repo.store(marked(&theirs, done.into_iter().map(|at| ours.in_full(at))))?;
            edits.push((path.as_bytes(), Some(Entry { oid, ..entry })));
        } else {
            return Ok(merge);
        }
    }
    Ok(Merge { tree: repo.edit_tree(&merge.tree, &edits)?, conflicts: Vec::new() })
}
