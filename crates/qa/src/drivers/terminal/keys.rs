//! What a terminal sends for each key.

pub(super) const KNOWN: &str = "Enter, Tab, Escape, Space, Backspace, Delete, Insert, ArrowUp, \
    ArrowDown, ArrowLeft, ArrowRight, Home, End, PageUp, PageDown, F1 to F12, Shift+Tab, any one \
    character, and Control+ or Alt+ before a letter";

/// The bytes of `key`. A program may have asked for the `application` form of the cursor keys.
pub(super) fn bytes(key: &str, application: bool) -> Option<Vec<u8>> {
    if key.chars().count() == 1 {
        return Some(key.into());
    }
    let name = key.to_ascii_lowercase();
    if let Some((modifier, rest)) = name.split_once('+') {
        return match (modifier, rest.as_bytes()) {
            ("control" | "ctrl", b"space") => Some(vec![0]),
            ("control" | "ctrl", [letter @ (b'a'..=b'z' | b'@'..=b'_')]) => Some(vec![letter & 31]),
            ("shift", b"tab") => Some("\x1b[Z".into()),
            ("shift", [letter @ b'a'..=b'z']) => Some(vec![letter.to_ascii_uppercase()]),
            ("alt" | "meta", _) if !rest.contains('+') => {
                Some([vec![0x1b], bytes(rest, application)?].concat())
            }
            _ => None,
        };
    }
    let cursor = |letter: char| format!("\x1b{}{letter}", if application { 'O' } else { '[' });
    let numbered = |number: u8| format!("\x1b[{number}~");
    let text = match name.strip_prefix("arrow").unwrap_or(&name) {
        "enter" | "return" => "\r".into(),
        "tab" => "\t".into(),
        "escape" | "esc" => "\x1b".into(),
        "space" => " ".into(),
        "backspace" => "\x7f".into(),
        "up" => cursor('A'),
        "down" => cursor('B'),
        "right" => cursor('C'),
        "left" => cursor('D'),
        "home" => numbered(1),
        "end" => numbered(4),
        "insert" => numbered(2),
        "delete" => numbered(3),
        "pageup" => numbered(5),
        "pagedown" => numbered(6),
        name => match name.strip_prefix('f')?.parse::<u8>().ok()? {
            number @ 1..=4 => format!("\x1bO{}", char::from(b'O' + number)),
            number @ 5..=12 => numbered([15, 17, 18, 19, 20, 21, 23, 24][usize::from(number - 5)]),
            _ => return None,
        },
    };
    Some(text.into())
}
