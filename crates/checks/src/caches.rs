//! What a new workspace can take over from one that has been built in.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::KEPT;
use crate::tree::is_one_of;

/// What a build script writes only for the compiler or the linker to read.
const BUILD_INPUTS: &str = "rs expr o a h d ll rmeta rlib";

/// The paths in `workspace`, parents first, of the dependencies and their builds that work just as
/// well in another folder: Cargo's `target`, and a `node_modules` that npm made. Virtual
/// environments and pnpm's links name their own folder.
pub fn portable_caches(workspace: &Path) -> Vec<PathBuf> {
    let (mut walk, mut caches) = (WalkDir::new(workspace).min_depth(1).into_iter(), Vec::new());
    while let Some(Ok(entry)) = walk.next() {
        let name = format!("{}/", entry.file_name().to_string_lossy());
        if entry.file_type().is_dir() && (name == ".git/" || KEPT.contains(&&*name)) {
            walk.skip_current_dir();
            caches.push(entry.into_path());
        }
    }
    let is_npms = |cache: &Path| {
        // A member of a workspace has its own folder, and the lock is in the root's.
        let mut roots = cache.ancestors().skip(1).take_while(|it| it.starts_with(workspace));
        roots.any(|root| root.join("node_modules/.package-lock.json").is_file())
    };
    caches.retain(|cache| match cache.ends_with("node_modules") {
        true => is_npms(cache),
        false => cache.ends_with("target") && cache.join(".rustc_info.json").is_file(),
    });
    let entries = caches.iter().flat_map(|cache| {
        let is_cargos = cache.ends_with("target");
        WalkDir::new(cache).into_iter().filter_entry(move |entry| !is_bound(entry, is_cargos))
    });
    entries
        .flatten()
        .filter_map(|it| Some(it.path().strip_prefix(workspace).ok()?.into()))
        .collect()
}

/// Whether `entry` of a cache may be tied to its place. Left out, it is made again.
fn is_bound(entry: &DirEntry, is_cargos: bool) -> bool {
    let name = entry.file_name().to_string_lossy();
    match (is_cargos, entry.depth()) {
        (false, 1) => is_one_of(&name, ".cache .vite .vite-temp .vitest"),
        (true, 1 | 2) => is_one_of(&name, "incremental tmp"),
        // A crate can keep the path of a program or of data that its build script made.
        (true, 3 | 4) if entry.path().parent().is_some_and(|parent| parent.ends_with("build")) => {
            let made = WalkDir::new(entry.path().join("out")).into_iter().flatten();
            made.filter(|file| !file.file_type().is_dir()).any(|file| {
                !is_one_of(
                    &file.path().extension().unwrap_or_default().to_string_lossy(),
                    BUILD_INPUTS,
                )
            })
        }
        _ => false,
    }
}
