//! Bytes to text, and back to the same bytes.

use std::borrow::Cow;

use autoland_model::problem::Problem;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// The size of the largest work file, or of all the files in a folder.
pub const MAX_BYTES: usize = 32 << 20;

/// The text without its byte order mark, and the reason if it cannot be used.
pub(crate) fn decode(bytes: &[u8]) -> (Cow<'_, str>, Option<Problem>) {
    if bytes.len() > MAX_BYTES {
        let problem =
            Problem::new(format!("the file is larger than {} MiB", MAX_BYTES >> 20), None);
        return ("".into(), Some(problem.help("split it, or remove the finished items")));
    }
    let (text, encoding, malformed) = UTF_8.decode(bytes);
    let problem = if text.contains('\0') {
        let help = "save it as UTF-8 text, or a spreadsheet as CSV UTF-8";
        Some(Problem::new("the file is not text", None).help(help))
    } else if malformed {
        let span = text.find('\u{fffd}').map(|at| at..at + '\u{fffd}'.len_utf8());
        let message = format!("the file is not valid {}", encoding.name());
        Some(Problem::new(message, span).help("save it as UTF-8"))
    } else {
        let help = "list the work in it, or describe a goal";
        text.trim().is_empty().then(|| Problem::new("the file is empty", None).help(help))
    };
    (text, problem)
}

/// Encodes `text` with the encoding and byte order mark of the file that starts with `original`.
pub(crate) fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark) = Encoding::for_bom(original).unwrap_or((UTF_8, 0));
    let mut bytes = original[..mark].to_vec();
    // encoding_rs has no encoder for UTF-16.
    if encoding == UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        bytes.extend(text.as_bytes());
    }
    bytes
}
