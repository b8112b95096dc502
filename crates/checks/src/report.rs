//! A file that a check wrote, and that may be anything.

use std::io::Read;
use std::path::Path;

const MAX_MEBIBYTES: u64 = 64;

/// The text at `path`, `None` if there is none, or why it cannot be used, as a fragment.
pub(crate) fn read(path: &Path) -> Result<Option<String>, String> {
    match fs_err::symlink_metadata(path) {
        Err(_) => return Ok(None),
        // Opening a named pipe would wait for ever.
        Ok(metadata) if !metadata.is_file() => return Err("it is not a plain file".into()),
        Ok(_) => {}
    }
    let mut bytes = Vec::new();
    fs_err::File::open(path)
        .and_then(|file| file.take((MAX_MEBIBYTES << 20) + 1).read_to_end(&mut bytes))
        .map_err(|error| error.to_string())?;
    if bytes.len() as u64 > MAX_MEBIBYTES << 20 {
        return Err(format!("it is larger than {MAX_MEBIBYTES} MiB"));
    }
    Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
}
