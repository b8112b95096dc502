//! Shortening and tidying text that people and agents will read.

use std::time::{Duration, UNIX_EPOCH};

use crate::ids::Millis;

/// Keeps about `limit` bytes of `text`: the first third and the end, where failures are summed up.
pub fn trim_middle(text: &str, limit: usize) -> String {
    let text = text.trim_end();
    if text.len() <= limit {
        return text.to_owned();
    }
    let head = &text[..text.floor_char_boundary(limit / 3)];
    let tail = &text[text.ceil_char_boundary(text.len() - limit * 2 / 3)..];
    let head = head.rsplit_once('\n').map_or(head, |(lines, _)| lines);
    let tail = tail.split_once('\n').map_or(tail, |(_, lines)| lines);
    let left_out = text.len() - head.len() - tail.len();
    format!("{head}\n[... {left_out} bytes left out ...]\n{tail}")
}

/// Makes `text` one line of at most `limit` characters, with no control characters.
pub fn one_line(text: &str, limit: usize) -> String {
    // Most text is one plain line already, and a work file has tens of thousands of titles.
    let is_plain = text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'));
    if is_plain && !text.contains("  ") {
        return match text.trim() {
            line if line.len() <= limit => line.to_owned(),
            line => [line[..limit.saturating_sub(1)].trim_end(), "…"].concat(),
        };
    }
    let text = without_colours(text);
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if line.chars().count() <= limit {
        return line;
    }
    let kept: String = line.chars().take(limit.saturating_sub(1)).collect();
    format!("{}…", kept.trim_end())
}

/// Breaks `text` at its spaces into lines of `width`, the later ones with an `indent`.
pub fn wrap(text: &str, width: usize, indent: &str) -> Vec<String> {
    // Other crates switch on textwrap's finer ways, which would also break inside a path.
    let options = textwrap::Options::new(width)
        .subsequent_indent(indent)
        .break_words(false)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit);
    textwrap::wrap(text, options).into_iter().map(Into::into).collect()
}

/// Drops the control characters that could steer a terminal, keeping lines and tabs.
pub fn printable(text: &str) -> String {
    without_colours(text).chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t')).collect()
}

/// Without this, the rest of each colour code would show once its escape character is dropped.
fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\u{1b}[");
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| {
        let code = piece.trim_start_matches(|c: char| c.is_ascii_digit() || ";?".contains(c));
        code.strip_prefix(|c: char| c.is_ascii_alphabetic()).unwrap_or(code)
    });
    std::iter::once(first).chain(rest).collect()
}

/// Outside text as one line in which nothing is Markdown.
pub fn plain(text: &str) -> String {
    let chars: Vec<char> = one_line(text, 2000).chars().collect();
    let is_in_word = |at: usize| {
        at > 0
            && chars[at - 1].is_alphanumeric()
            && chars.get(at + 1).is_some_and(|c| c.is_alphanumeric())
    };
    let escape = |(at, c): (usize, &char)| match "\\`*[]<>|&~".contains(*c)
        || (*c == '_' && !is_in_word(at))
    {
        true => format!("\\{c}"),
        false => c.to_string(),
    };
    chars.iter().enumerate().map(escape).collect()
}

/// As [`plain`], and a forge finds nobody to notify and nothing to close in it.
pub fn inert(text: &str) -> String {
    plain(text).replace('@', "@\u{200b}").replace('#', "#\u{200b}").replace("://", ":\u{200b}//")
}

/// "1 item", "2 items", "2 tries".
pub fn count(n: usize, noun: &str) -> String {
    match (n, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{n} {stem}ies"),
        (_, None) => format!("{n} {noun}s"),
    }
}

/// The first `limit` of `names` joined by commas, and how many more there are.
pub fn some_of<S: AsRef<str>>(names: impl IntoIterator<Item = S>, limit: usize) -> String {
    let mut names = names.into_iter();
    let shown: Vec<String> = names.by_ref().take(limit).map(|n| n.as_ref().to_owned()).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A short name made of `text`'s letters and digits, safe in a ref or a path.
pub fn slug(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    if slug.len() > limit {
        slug.truncate(slug[..=limit].rfind('-').unwrap_or(limit));
    }
    slug
}

/// A [`slug`] of up to 40 characters. If it leaves words out, a hash keeps two texts from sharing it.
pub fn name(text: &str) -> String {
    let whole = slug(text, text.len());
    if whole.len() <= 40 && text.chars().all(|c| c.is_ascii() || !c.is_alphanumeric()) {
        return whole;
    }
    let hash = short_hash(&one_line(&text.to_lowercase(), usize::MAX));
    format!("{}-{hash}", slug(text, 31)).trim_start_matches('-').to_owned()
}

/// Eight hex digits that tell texts apart: FNV-1a, which is the same in every version.
pub(crate) fn short_hash(text: &str) -> String {
    let hash = text
        .bytes()
        .fold(0x811c_9dc5_u32, |h, byte| (h ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{hash:08x}")
}

/// `word` as a shell would need it, in a command for the user to copy.
pub fn shell_word(word: &str) -> String {
    shlex::try_quote(&printable(word)).map(Into::into).unwrap_or_default()
}

/// A time as RFC 3339 has it, in UTC.
pub fn timestamp(at: Millis) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(at.unsigned_abs()))
        .to_string()
}
