//! The recording on disk: one line of JSON for each thing that happened, and the pictures.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use autoland_model::qa::{Fault, Flow, Performed, Recording, Take, Trouble};
use serde::{Deserialize, Serialize};

const FILE: &str = "recording.jsonl";

/// One line of the file. Those that are part of a take belong to the latest.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Entry {
    /// A session has started the app, so any earlier trouble is over.
    Started { device: String },
    /// A session cannot go on.
    Trouble(Trouble),
    /// A take begins.
    Take(Flow),
    /// The start, or an action that the take's flow has already.
    Step(Performed),
    /// An action that the take's flow gains.
    NewStep(Performed),
    /// More faults for the latest step.
    Faults(Vec<Fault>),
    /// The last screen in another view.
    View(Performed),
}

/// Adds to the recording in a folder.
pub(crate) struct Recorder {
    folder: PathBuf,
    file: fs_err::File,
}

impl Recorder {
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        fs_err::create_dir_all(folder)?;
        let file = fs_err::OpenOptions::new().create(true).append(true).open(folder.join(FILE))?;
        // A torn line would spoil the one that is written after it.
        file.set_len(whole_lines(folder)?.len() as u64)?;
        Ok(Self { folder: std::path::absolute(folder)?, file })
    }

    pub(crate) fn add(&mut self, entry: &Entry) -> Result<()> {
        let mut line = serde_json::to_vec(entry)?;
        line.push(b'\n');
        Ok(self.file.write_all(&line)?)
    }

    /// The absolute path of the picture `name`.
    pub(crate) fn path_of(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Stores `png` as `name`, whole or not at all.
    pub(crate) fn keep_picture(&self, name: &str, png: &[u8]) -> Result<()> {
        let draft = self.folder.join("picture.part");
        fs_err::write(&draft, png)?;
        Ok(fs_err::rename(draft, self.path_of(name))?)
    }
}

/// What the sessions in `folder` have recorded.
pub fn recording(folder: &Path) -> Result<Recording> {
    let mut recording = Recording::default();
    for (index, line) in whole_lines(folder)?.split_inclusive(|byte| *byte == b'\n').enumerate() {
        let damaged =
            || format!("line {} of {} is damaged", index + 1, folder.join(FILE).display());
        let entry = serde_json::from_slice(line).with_context(damaged)?;
        apply(&mut recording, entry).with_context(damaged)?;
    }
    Ok(recording)
}

/// `None` if the entry adds to a take or a step that is not there.
fn apply(recording: &mut Recording, entry: Entry) -> Option<()> {
    match entry {
        Entry::Started { device } => {
            recording.trouble = None;
            if !device.is_empty() {
                recording.device = device;
            }
        }
        Entry::Trouble(trouble) => recording.trouble = Some(trouble),
        Entry::Take(flow) => recording.takes.push(Take { flow, ..Take::default() }),
        Entry::Step(step) => recording.takes.last_mut()?.steps.push(step),
        Entry::NewStep(step) => {
            let take = recording.takes.last_mut()?;
            take.flow.actions.push(step.action.clone());
            take.steps.push(step);
        }
        Entry::Faults(faults) => {
            let known = &mut recording.takes.last_mut()?.steps.last_mut()?.faults;
            for fault in faults {
                if !known.contains(&fault) {
                    known.push(fault);
                }
            }
        }
        Entry::View(view) => recording.takes.last_mut()?.views.push(view),
    }
    Some(())
}

/// The file without a last line that a kill has torn.
fn whole_lines(folder: &Path) -> Result<Vec<u8>> {
    let mut bytes = match fs_err::read(folder.join(FILE)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read?,
    };
    bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    Ok(bytes)
}
