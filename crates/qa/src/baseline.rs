//! Puts the checkout and the app's data back as they were after the build.
//!
//! This runs outside the sandbox on what an app has left behind, so it never follows a link.

use std::collections::BTreeMap;
use std::fs::{Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use autoland_host::folders::remove;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::Site;

/// Names that hold no state of the app's own, and would be slow to copy or to make again.
const CACHES: &[&str] = &[
    ".angular",
    ".build",
    ".cache",
    ".dart_tool",
    ".git",
    ".gradle",
    ".mypy_cache",
    ".next",
    ".nuxt",
    ".parcel-cache",
    ".svelte-kit",
    ".tox",
    ".turbo",
    ".venv",
    ".vite",
    ".yarn",
    "DerivedData",
    "Pods",
    "__pycache__",
    "_build",
    "node_modules",
    "target",
];
/// Files that mark a folder of any name as such a one.
const CACHE_MARKS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg"];

/// The checkout as it was built.
pub(crate) struct Baseline {
    checkout: PathBuf,
    data: PathBuf,
    /// A folder sorts before what is in it.
    originals: BTreeMap<PathBuf, Original>,
    _copies: TempDir,
}

enum Original {
    Folder,
    Link {
        target: PathBuf,
    },
    File {
        copy: PathBuf,
        metadata: Metadata,
    },
    /// A cache, a socket or a pipe.
    LeftAlone,
}

impl Baseline {
    pub(crate) fn take(site: &Site) -> Result<Self> {
        let checkout = fs_err::canonicalize(&site.checkout)?;
        let copies = TempDir::with_prefix_in("baseline-", &site.private)?;
        let own = [fs_err::canonicalize(&site.private)?, fs_err::canonicalize(&site.scratch)?];
        let mut originals = BTreeMap::new();
        let mut walk = WalkDir::new(&checkout).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry?;
            let (path, kind) = (entry.path(), entry.file_type());
            let original = if kind.is_symlink() {
                Original::Link { target: fs_err::read_link(path)? }
            } else if kind.is_file() {
                let copy = copies.path().join(originals.len().to_string());
                fs_err::copy(path, &copy)?;
                Original::File { copy, metadata: fs_err::symlink_metadata(path)? }
            } else if !kind.is_dir() {
                Original::LeftAlone
            } else if is_cache(path) || own.iter().any(|own| own == path) {
                walk.skip_current_dir();
                Original::LeftAlone
            } else {
                Original::Folder
            };
            originals.insert(entry.into_path(), original);
        }
        Ok(Self { checkout, data: site.data(), originals, _copies: copies })
    }

    /// Undoes what the app has written. It must have been stopped.
    pub(crate) fn restore(&mut self) -> Result<()> {
        remove(&self.data)?;
        fs_err::create_dir_all(&self.data)?;
        self.remove_changes(&self.checkout)?;
        for (path, original) in &mut self.originals {
            if path.symlink_metadata().is_err() {
                original.put_back(path)?;
            }
        }
        Ok(())
    }

    /// Removes all that is new or changed below `folder`.
    fn remove_changes(&self, folder: &Path) -> Result<()> {
        for entry in fs_err::read_dir(folder)? {
            let path = entry?.path();
            let now = fs_err::symlink_metadata(&path)?;
            let stays = match self.originals.get(&path) {
                Some(Original::Folder) if now.is_dir() => {
                    open_up(&path, &now)?;
                    self.remove_changes(&path)?;
                    true
                }
                Some(Original::Folder) => false,
                Some(Original::Link { target }) => path.read_link().is_ok_and(|to| to == *target),
                Some(Original::File { metadata, .. }) => stamp(metadata) == stamp(&now),
                Some(Original::LeftAlone) => true,
                None => now.is_dir() && is_cache(&path),
            };
            if !stays {
                remove(&path)?;
            }
        }
        Ok(())
    }
}

impl Original {
    fn put_back(&mut self, path: &Path) -> io::Result<()> {
        match self {
            Self::Folder => fs_err::create_dir(path),
            Self::Link { target } => fs_err::os::unix::fs::symlink(target, path),
            Self::File { copy, metadata } => {
                let mut file =
                    fs_err::OpenOptions::new().write(true).create_new(true).open(path)?;
                io::copy(&mut fs_err::File::open(&*copy)?, &mut file)?;
                file.set_permissions(metadata.permissions())?;
                // A newer time would make the app's tools build again.
                file.file().set_modified(metadata.modified()?)?;
                *metadata = file.metadata()?;
                Ok(())
            }
            Self::LeftAlone => Ok(()),
        }
    }
}

fn is_cache(folder: &Path) -> bool {
    CACHES.iter().any(|name| folder.ends_with(name))
        || CACHE_MARKS.iter().any(|mark| folder.join(mark).symlink_metadata().is_ok())
}

/// What changes whenever a file does. No program can set the time of the last change.
fn stamp(file: &Metadata) -> (u64, u64, u32, i64, i64) {
    (file.ino(), file.len(), file.mode(), file.ctime(), file.ctime_nsec())
}

/// Lets the owner list and change a folder.
fn open_up(folder: &Path, metadata: &Metadata) -> io::Result<()> {
    match metadata.mode() {
        mode if mode & 0o700 == 0o700 => Ok(()),
        mode => fs_err::set_permissions(folder, Permissions::from_mode(mode | 0o700)),
    }
}
