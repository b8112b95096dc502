//! A folder of numbered sheets.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::sheet::Sheet;

pub(super) struct Shelf(pub(super) PathBuf);

/// A sheet, and where it is kept.
pub(super) struct Filed {
    pub(super) number: u64,
    pub(super) path: PathBuf,
    pub(super) sheet: Sheet,
}

impl Shelf {
    fn files(&self) -> Result<BTreeMap<u64, Vec<PathBuf>>> {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        let entries = match fs_err::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(files),
            entries => entries?,
        };
        for entry in entries {
            let entry = entry?;
            if let Some(number) = number_in(&entry.file_name().to_string_lossy()) {
                files.entry(number).or_default().push(entry.path());
            }
        }
        Ok(files)
    }

    pub(super) fn highest(&self) -> Result<u64> {
        Ok(self.files()?.into_keys().next_back().unwrap_or(0))
    }

    pub(super) fn path_for(&self, number: u64) -> PathBuf {
        self.0.join(format!("{number}.md"))
    }

    pub(super) fn get(&self, number: u64) -> Result<Option<Filed>> {
        match &self.files()?.remove(&number).unwrap_or_default()[..] {
            [] => Ok(None),
            [path] => Filed::read(number, path.clone()).map(Some),
            [one, other, ..] => {
                bail!("both {} and {} are #{number}", one.display(), other.display())
            }
        }
    }

    pub(super) fn all(&self) -> Result<Vec<Filed>> {
        let files = self.files()?.into_iter();
        files
            .flat_map(|(n, paths)| paths.into_iter().map(move |path| Filed::read(n, path)))
            .collect()
    }
}

/// People also save `007.md`, `7-slow-start.md`, and, with Notepad, `7.md.txt`.
fn number_in(name: &str) -> Option<u64> {
    let name = name.to_lowercase();
    let stem = [".md", ".markdown", ".md.txt"].iter().find_map(|end| name.strip_suffix(end))?;
    stem.split(['-', '_', ' ']).next()?.parse().ok()
}

impl Filed {
    fn read(number: u64, path: PathBuf) -> Result<Self> {
        let bytes = fs_err::read(&path)?;
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
        anyhow::ensure!(!is_garbled, "{} is not UTF-8 text; save it as that", path.display());
        Ok(Self { number, sheet: Sheet::parse(&text), path })
    }

    /// Replaces the file in one step, so that a kill leaves the old text or the new.
    pub(super) fn save(&self) -> Result<()> {
        let draft = self.path.with_file_name(".saving");
        fs_err::create_dir_all(self.path.parent().expect("it is on a shelf"))?;
        let mut file = fs_err::File::create(&draft)?;
        file.write_all(self.sheet.render().as_bytes())?;
        file.sync_all()?;
        Ok(fs_err::rename(draft, &self.path)?)
    }
}
