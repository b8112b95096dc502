//! What a flow has downloaded. Only a file's name and the start of its text are kept.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use autoland_model::text::{one_line, printable};
use serde_json::Value;
use tempfile::TempDir;

use super::text;

/// In bytes: where a download is stopped, how much of it is kept, and how much a tester is told.
const LARGEST_FILE: f64 = 10e6;
const LONGEST_KEPT: u64 = 64_000;
const LONGEST_TOLD: usize = 500;
/// How many may be under way, and how many of the latest are kept.
const MOST_FILES: usize = 10;

pub(super) struct Download {
    pub(super) name: String,
    /// `None` if it is no text.
    pub(super) start: Option<String>,
}

pub(super) struct Downloads {
    /// Chromium names each file here by its id, so the app has no say in the path.
    folder: TempDir,
    /// The name for each id.
    under_way: HashMap<String, String>,
    kept: Vec<Download>,
}

impl Downloads {
    pub(super) fn new(private: &Path) -> Result<Self> {
        let folder = TempDir::with_prefix_in("downloads-", private)?;
        Ok(Self { folder, under_way: HashMap::new(), kept: Vec::new() })
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(super) fn kept(&self) -> &[Download] {
        &self.kept
    }

    pub(super) fn is_busy(&self) -> bool {
        !self.under_way.is_empty()
    }

    /// Takes in an event of the browser, and returns the id of a download that must be stopped.
    pub(super) fn note(&mut self, method: &str, params: &Value) -> Option<String> {
        let id = text(&params["guid"]);
        match (method, text(&params["state"])) {
            ("Browser.downloadWillBegin", _) if self.under_way.len() < MOST_FILES => {
                self.under_way.insert(id.into(), one_line(text(&params["suggestedFilename"]), 200));
            }
            ("Browser.downloadWillBegin", _) => return Some(id.into()),
            ("Browser.downloadProgress", "completed") => self.keep(id),
            ("Browser.downloadProgress", "canceled") => drop(self.under_way.remove(id)),
            ("Browser.downloadProgress", _) if params["receivedBytes"].as_f64()? > LARGEST_FILE => {
                self.keep(id);
                return Some(id.into());
            }
            _ => {}
        }
        None
    }

    /// Keeps what has come of those under way, and returns their ids, for them to be stopped.
    pub(super) fn cut_short(&mut self) -> Vec<String> {
        let ids: Vec<_> = self.under_way.keys().cloned().collect();
        ids.iter().for_each(|id| self.keep(id));
        ids
    }

    pub(super) fn forget(&mut self) {
        self.under_way.clear();
        self.kept.clear();
        for file in fs_err::read_dir(self.folder()).into_iter().flatten().flatten() {
            // Chromium removes an unfinished file itself, and may be first.
            let _ = fs_err::remove_file(file.path());
        }
    }

    fn keep(&mut self, id: &str) {
        let whole = self.folder().join(id);
        let paths = [whole.with_extension("crdownload"), whole];
        let bytes = paths.iter().find_map(|path| start_of(path).ok());
        let _ = fs_err::remove_file(&paths[1]);
        let Some((name, bytes)) = self.under_way.remove(id).zip(bytes) else { return };
        let start = (!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned());
        self.kept.retain(|earlier| earlier.name != name);
        if self.kept.len() == MOST_FILES {
            self.kept.remove(0);
        }
        self.kept.push(Download { name, start });
    }
}

impl Download {
    /// Its name and its first lines, for a tester.
    pub(super) fn describe(&self) -> String {
        let Self { name, start } = self;
        let Some(start) = start else { return format!("Download {name:?}, which is no text.") };
        let told = &start[..start.floor_char_boundary(LONGEST_TOLD)];
        let more = if told.len() < start.len() { "…" } else { "" };
        format!("Download {name:?}:\n  {}{more}", printable(told).trim_end().replace('\n', "\n  "))
    }
}

fn start_of(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs_err::File::open(path)?.take(LONGEST_KEPT).read_to_end(&mut bytes)?;
    Ok(bytes)
}
