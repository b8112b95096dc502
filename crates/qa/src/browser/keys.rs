//! Keys by their names, as the events that a keyboard sends.

use serde_json::{Value, json};

const ALT: u8 = 1;
const CONTROL: u8 = 2;
const META: u8 = 4;
const SHIFT: u8 = 8;

/// The DOM's name for a key, its legacy code, and what else it is called.
const NAMED: &[(&str, u32, &str)] = &[
    ("Backspace", 8, ""),
    ("Tab", 9, ""),
    ("Enter", 13, "Return"),
    ("Escape", 27, "Esc"),
    ("PageUp", 33, ""),
    ("PageDown", 34, ""),
    ("End", 35, ""),
    ("Home", 36, ""),
    ("ArrowLeft", 37, "Left"),
    ("ArrowUp", 38, "Up"),
    ("ArrowRight", 39, "Right"),
    ("ArrowDown", 40, "Down"),
    ("Insert", 45, ""),
    ("Delete", 46, "Del"),
];
/// The other keys of a US keyboard: what they type without and with Shift, and both their codes.
const SIGNS: &[(char, char, &str, u32)] = &[
    (' ', ' ', "Space", 32),
    (';', ':', "Semicolon", 186),
    ('=', '+', "Equal", 187),
    (',', '<', "Comma", 188),
    ('-', '_', "Minus", 189),
    ('.', '>', "Period", 190),
    ('/', '?', "Slash", 191),
    ('`', '~', "Backquote", 192),
    ('[', '{', "BracketLeft", 219),
    ('\\', '|', "Backslash", 220),
    (']', '}', "BracketRight", 221),
    ('\'', '"', "Quote", 222),
];

/// A key, with the modifiers that are held.
#[derive(Default)]
pub(super) struct Key {
    name: String,
    code: String,
    legacy_code: u32,
    text: String,
    modifiers: u8,
}

impl Key {
    /// Reads a name such as `Enter` or `Control+s`.
    pub(super) fn parse(chord: &str) -> Option<Self> {
        let (mut rest, mut modifiers) = (chord, 0);
        while let Some((held, after)) = rest.split_once('+').filter(|(held, _)| !held.is_empty()) {
            modifiers |= match held.to_lowercase().as_str() {
                "alt" | "option" => ALT,
                "control" | "ctrl" => CONTROL,
                "meta" | "cmd" | "command" => META,
                "shift" => SHIFT,
                _ => return None,
            };
            rest = after;
        }
        let mut key = match rest.parse::<char>() {
            Ok(letter) if modifiers & SHIFT != 0 => Self::typing(letter.to_ascii_uppercase()),
            // Control+S is the usual way to write it, and means no Shift.
            Ok(letter) if modifiers != 0 => Self::typing(letter.to_ascii_lowercase()),
            Ok(letter) => Self::typing(letter),
            Err(_) if rest.eq_ignore_ascii_case("space") => Self::typing(' '),
            Err(_) => Self::named(rest)?,
        };
        key.modifiers |= modifiers;
        if modifiers & !SHIFT != 0 {
            key.text.clear();
        }
        Some(key)
    }

    fn named(wanted: &str) -> Option<Self> {
        let is = |name: &str| !name.is_empty() && name.eq_ignore_ascii_case(wanted);
        let functions = (1..=12).map(|n| (format!("F{n}"), 111 + n, ""));
        let named = NAMED.iter().map(|(name, code, other)| ((*name).to_owned(), *code, *other));
        let (name, legacy_code, _) = named.chain(functions).find(|key| is(&key.0) || is(key.2))?;
        let text = if name == "Enter" { "\r" } else { "" }.to_owned();
        Some(Self { code: name.clone(), name, legacy_code, text, modifiers: 0 })
    }

    /// The key that types `letter`.
    pub(super) fn typing(letter: char) -> Self {
        let upper = letter.to_ascii_uppercase();
        let sign = SIGNS.iter().find(|sign| sign.0 == letter || sign.1 == letter);
        let (code, legacy_code) = match (letter, sign) {
            ('\n', _) => return Self::named("Enter").unwrap_or_default(),
            ('a'..='z' | 'A'..='Z', _) => (format!("Key{upper}"), upper.into()),
            ('0'..='9', _) => (format!("Digit{letter}"), letter.into()),
            (_, Some(sign)) => (sign.2.to_owned(), sign.3),
            (_, None) => (String::new(), 0),
        };
        let modifiers = if letter.is_ascii_uppercase() { SHIFT } else { 0 };
        Self { name: letter.into(), code, legacy_code, text: letter.into(), modifiers }
    }

    /// The parameters of `Input.dispatchKeyEvent` for its way down and up.
    pub(super) fn events(&self) -> [Value; 2] {
        let event = |kind: &str, text: &str, commands: &[&str]| {
            json!({
                "type": kind,
                "key": self.name,
                "code": self.code,
                "windowsVirtualKeyCode": self.legacy_code,
                "modifiers": self.modifiers,
                "text": text,
                "commands": commands,
            })
        };
        let down = if self.text.is_empty() { "rawKeyDown" } else { "keyDown" };
        [event(down, &self.text, self.command().as_slice()), event("keyUp", "", &[])]
    }

    /// What a shortcut does in a field. On macOS the menu bar does these, and there is none.
    fn command(&self) -> Option<&'static str> {
        match (self.modifiers & !SHIFT, self.name.as_str()) {
            (CONTROL | META, "a") => Some("selectAll"),
            (CONTROL | META, "c") => Some("copy"),
            (CONTROL | META, "v") => Some("paste"),
            (CONTROL | META, "x") => Some("cut"),
            (CONTROL | META, "z") => Some("undo"),
            (CONTROL | META, "Z") => Some("redo"),
            _ => None,
        }
    }
}
