//! Source as a flat list of words, strings and signs, without its comments.
//!
//! The parsers in `material` give up on a file that they cannot follow, and forget positions.
//! Finding imports needs neither nesting nor a sound file, but does need to say where.

use std::ops::Range;

use super::files::Language;

/// How far to look for the end of a pattern.
const MAX_PATTERN: usize = 1000;
/// How deep templates are followed inside templates.
const MAX_NESTING: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    /// A string or a pattern, with its quotes.
    Text(&'a str),
    Sign(u8),
}

/// Tokens, and where each starts.
pub(super) struct Tokens<'a> {
    pub(super) list: Vec<Token<'a>>,
    starts: Vec<usize>,
}

impl<'a> Tokens<'a> {
    pub(super) fn of(text: &'a str, language: Language) -> Self {
        let mut tokens = Self { list: Vec::new(), starts: Vec::new() };
        let mut at = 0;
        while let Some(&byte) = text.as_bytes().get(at) {
            let rest = &text.as_bytes()[at..];
            let previous = tokens.list.last();
            let (token, length) = if byte == b'\n' && language == Language::Python {
                (Some(Token::Sign(byte)), 1)
            } else if byte.is_ascii_whitespace() {
                (None, 1)
            } else if let Some(length) = ignored(rest, language) {
                (None, length)
            } else if let Some(length) = literal(rest, language, previous) {
                (text.get(at..at + length).map(Token::Text), length)
            } else if is_word(byte) {
                let length = rest.iter().take_while(|byte| is_word(**byte)).count();
                (text.get(at..at + length).map(Token::Word), length)
            } else {
                (Some(Token::Sign(byte)), 1)
            };
            if let Some(token) = token {
                tokens.list.push(token);
                tokens.starts.push(at);
            }
            at += length;
        }
        tokens
    }

    /// The tokens from `index` on.
    pub(super) fn from(&self, index: usize) -> &[Token<'a>] {
        self.list.get(index..).unwrap_or_default()
    }

    /// Whether the token at `index` follows a dot, and so is a member and no keyword.
    pub(super) fn is_member(&self, index: usize) -> bool {
        matches!(self.list[..index], [.., before, Token::Sign(b'.')] if before != Token::Sign(b'.'))
    }

    /// Where the tokens at `indices` are in the text. There is at least one.
    pub(super) fn span(&self, indices: Range<usize>) -> Range<usize> {
        let last = indices.end.min(self.list.len()) - 1;
        let length = match self.list[last] {
            Token::Word(text) | Token::Text(text) => text.len(),
            Token::Sign(_) => 1,
        };
        self.starts[indices.start]..self.starts[last] + length
    }

    /// The words of a name such as `a.b.c` at `index`, and the index after it.
    pub(super) fn dotted(&self, mut index: usize) -> (Vec<&'a str>, usize) {
        let mut words = Vec::new();
        while let [Token::Word(word), rest @ ..] = self.from(index) {
            words.push(*word);
            index += 1;
            match rest {
                [Token::Sign(b'.'), Token::Word(_), ..] => index += 1,
                _ => break,
            }
        }
        (words, index)
    }
}

/// What is between the quotes of a [`Token::Text`].
pub(super) fn unquoted(text: &str) -> &str {
    text.trim_matches(['"', '\'', '`'])
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The length of the comment or the escape that `rest` starts with.
fn ignored(rest: &[u8], language: Language) -> Option<usize> {
    let line = || rest.iter().take_while(|byte| **byte != b'\n').count();
    match (rest, language) {
        ([b'\\', b'\r', b'\n', ..], _) => Some(3),
        ([b'\\', b'\n' | b'\'' | b'"' | b'\\', ..], _) => Some(2),
        ([b'#', ..], Language::Python) => Some(line()),
        (_, Language::Python) => None,
        ([b'/', b'/', ..], _) => Some(line()),
        ([b'/', b'*', ..], _) => {
            let nests = matches!(language, Language::Rust | Language::Swift);
            let (mut at, mut depth) = (2, 1);
            while depth > 0 && at < rest.len() {
                (at, depth) = match rest[at..] {
                    [b'*', b'/', ..] => (at + 2, depth - 1),
                    [b'/', b'*', ..] if nests => (at + 2, depth + 1),
                    _ => (at + 1, depth),
                };
            }
            Some(at)
        }
        _ => None,
    }
}

/// The length of the string, character or pattern that `rest` starts with.
fn literal(rest: &[u8], language: Language, previous: Option<&Token>) -> Option<usize> {
    use Language::{Go, JavaScript, Jvm, Python, Rust, Swift};
    match (rest, language) {
        ([b'r', b'"' | b'#', ..] | [b'b' | b'c', b'r', b'"' | b'#', ..], Rust) => raw_string(rest),
        ([b'"', ..], Rust) => quoted(rest, 1, true),
        ([b'\'', b'\\', ..], Rust) => quoted(rest, 1, false),
        // Otherwise it is a lifetime.
        ([b'\'', first, ..], Rust) => {
            let width = first.leading_ones().max(1) as usize;
            (rest.get(1 + width) == Some(&b'\'')).then_some(width + 2)
        }
        ([b'"', b'"', b'"', ..], Python | Jvm | Swift) | ([b'\'', b'\'', b'\'', ..], Python) => {
            quoted(rest, 3, true)
        }
        ([b'"' | b'\'', ..], _) => quoted(rest, 1, false),
        ([b'`', inside @ ..], Go) => Some(inside.iter().position(|byte| *byte == b'`')? + 2),
        ([b'`', ..], JavaScript) => Some(template(rest, 0)),
        ([b'/', ..], JavaScript) => {
            let starts_value = match previous {
                Some(Token::Sign(sign)) => !b"<)]}".contains(sign),
                other => matches!(other, None | Some(Token::Word("return"))),
            };
            starts_value.then(|| pattern(rest))?
        }
        _ => None,
    }
}

/// `None` for a quote that its line does not close, such as an apostrophe in JSX.
fn quoted(rest: &[u8], width: usize, spans_lines: bool) -> Option<usize> {
    let mut at = width;
    while at < rest.len() {
        match rest[at] {
            byte if byte == rest[0] && rest[at..].starts_with(&rest[..width]) => {
                return Some(at + width);
            }
            b'\n' if !spans_lines => return None,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    spans_lines.then_some(rest.len())
}

fn raw_string(rest: &[u8]) -> Option<usize> {
    let prefix = rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let hashes = rest[prefix..].iter().take(255).take_while(|byte| **byte == b'#').count();
    let inside = rest[prefix + hashes..].strip_prefix(b"\"")?;
    let close = [&b"\""[..], &rest[prefix..prefix + hashes]].concat();
    let end = inside.windows(close.len()).position(|window| window == close);
    Some(end.map_or(rest.len(), |end| prefix + end + 2 * close.len()))
}

fn template(rest: &[u8], nesting: usize) -> usize {
    let (mut at, mut braces) = (1, 0);
    while at < rest.len() {
        match rest[at..] {
            [b'\\', ..] => at += 1,
            [b'`', ..] if braces == 0 || nesting == MAX_NESTING => return at + 1,
            [b'`', ..] => at += template(&rest[at..], nesting + 1) - 1,
            [b'$', b'{', ..] => (at, braces) = (at + 1, braces + 1),
            [b'{', ..] if braces > 0 => braces += 1,
            [b'}', ..] if braces > 0 => braces -= 1,
            _ => {}
        }
        at += 1;
    }
    rest.len()
}

fn pattern(rest: &[u8]) -> Option<usize> {
    let (mut at, mut in_class) = (1, false);
    while at < MAX_PATTERN {
        match rest.get(at)? {
            b'\n' => return None,
            b'/' if !in_class => return Some(at + 1),
            b'[' => in_class = true,
            b']' => in_class = false,
            b'\\' => at += 1,
            _ => {}
        }
        at += 1;
    }
    None
}
