//! Changes files and folders whole or not at all, also those that steps have had their hands on.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

/// Makes the folder `to`, whole or not at all, from the `paths` of `from`, parents first. Times are
/// kept, since build tools go by them, and links stay links.
pub fn copy(from: &Path, paths: &[PathBuf], to: &Path) -> Result<()> {
    let draft = to.with_extension("new");
    remove(&draft)?;
    let copied = copy_into(from, paths, &draft).and_then(|()| Ok(fs::rename(&draft, to)?));
    remove(&draft).and(copied)
}

fn copy_into(from: &Path, paths: &[PathBuf], to: &Path) -> Result<()> {
    for (source, target) in paths.iter().map(|path| (from.join(path), to.join(path))) {
        let meta = fs::symlink_metadata(&source)?;
        if meta.is_dir() {
            fs::create_dir_all(target)?;
        } else if meta.is_symlink() {
            fs::os::unix::fs::symlink(fs::read_link(source)?, target)?;
        } else if meta.is_file() {
            fs::copy(source, &target)?;
            fs::File::open(target)?.file().set_modified(meta.modified()?)?;
        }
    }
    Ok(())
}

/// Writes the file `path` whole or not at all, through any link, and with the mode that it had.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = real.parent().expect("a file is in a folder");
    fs::create_dir_all(folder)?;
    let usual = PermissionsExt::from_mode(0o666);
    let mut draft = tempfile::Builder::new().permissions(usual).tempfile_in(folder)?;
    draft.write_all(content)?;
    if let Ok(old) = real.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    Ok(draft.persist(real).map(drop)?)
}

/// Removes a file, a link or a whole folder, if it is there, even one that was made read-only.
pub fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Ok(meta) if meta.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            make_accessible(path)?;
            Ok(fs::remove_dir_all(path)?)
        }),
        _ => Ok(fs::remove_file(path)?),
    }
}

pub(crate) fn make_accessible(top: &Path) -> Result<()> {
    let mut pending = vec![top.to_owned()];
    while let Some(path) = pending.pop() {
        let meta = fs::symlink_metadata(&path)?;
        let (mode, wanted) = (meta.permissions().mode(), if meta.is_dir() { 0o700 } else { 0o400 });
        if !meta.is_symlink() && mode & wanted != wanted {
            fs::set_permissions(&path, PermissionsExt::from_mode(mode | wanted))?;
        }
        if meta.is_dir() {
            pending.extend(fs::read_dir(&path)?.flatten().map(|entry| entry.path()));
        }
    }
    Ok(())
}

/// The bytes that are free on the disk that holds `path`.
pub fn free_space(path: &Path) -> Result<u64> {
    let disk = rustix::fs::statvfs(path)?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}
