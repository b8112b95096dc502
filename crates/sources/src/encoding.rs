//! Bytes to text, and back to the same bytes.

use autoland_model::problem::Problem;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

const MAX_MEBIBYTES: usize = 32;

/// The text without its byte order mark, and the reason if it cannot be used.
pub(crate) fn decode(bytes: &[u8]) -> (String, Option<Problem>) {
    if bytes.len() > MAX_MEBIBYTES << 20 {
        let problem = Problem::new(format!("the file is larger than {MAX_MEBIBYTES} MiB"), None);
        return (String::new(), Some(problem.help("split it, or remove the finished items")));
    }
    let (text, encoding, malformed) = UTF_8.decode(bytes);
    let problem = malformed.then(|| {
        let span = text.find('\u{fffd}').map(|at| at..at + '\u{fffd}'.len_utf8());
        Problem::new(format!("the file is not valid {}", encoding.name()), span)
            .help("save it as UTF-8")
    });
    (text.into_owned(), problem)
}

/// Encodes `text` with the encoding and byte order mark of `original`.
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
