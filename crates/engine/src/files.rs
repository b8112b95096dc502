//! Reads the user's files, within limits.

use std::path::Path;

use anyhow::Result;

use crate::Refusal;

/// The folder of the user's own workflows and prompts.
pub(crate) const OWN_FOLDER: &str = ".autoland";

/// The size of the largest settings, workflow or prompt file.
const LARGEST_TEXT: u64 = 1 << 20;

/// The bytes of one of the user's files, if there are at most `limit`.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let unreadable = |error: std::io::Error| {
        Refusal::error(format!("cannot read {}: {error}", path.display()), "")
    };
    let meta = path.metadata().map_err(unreadable)?;
    if !meta.is_file() {
        return Err(Refusal::error(format!("{} is not a file", path.display()), ""));
    }
    if meta.len() > limit {
        return Err(Refusal::error(
            format!("{} is larger than the limit of {} MB", path.display(), limit >> 20),
            "",
        ));
    }
    std::fs::read(path).map_err(unreadable)
}

/// One of the user's text files.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    match encoding_rs::UTF_8.decode(&read_bytes(path, LARGEST_TEXT)?) {
        (text, _, false) => Ok(text.into_owned()),
        _ => {
            Err(Refusal::error(format!("{} is not UTF-8 text", path.display()), "save it as UTF-8"))
        }
    }
}
