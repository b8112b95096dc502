//! Whether an app's text has what a tester expects. Every driver decides that here.

use std::sync::LazyLock;

use regex::Regex;

/// The scripts in which a word may end with no space after it. Korean joins particles to words.
static UNSPACED: LazyLock<Regex> = LazyLock::new(|| {
    let scripts = "Han Hiragana Katakana Bopomofo Hangul Thai Lao Khmer Myanmar Tibetan";
    let classes: String = scripts.split(' ').map(|name| format!(r"\p{{{name}}}")).collect();
    Regex::new(&format!("[ー{classes}]")).expect("the pattern is valid")
});
/// An escape in JSON ends with a letter or a digit that is no part of the next word.
static ESCAPE_AT_END: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\\([nrt]|u00[0-3][[:xdigit:]])$").expect("the pattern is valid"));

/// Whether `phrase` is in `text`, without beginning or ending inside a word or a number.
/// All white space counts as the same.
pub(crate) fn has_phrase(text: &str, phrase: &str) -> bool {
    let (text, phrase) = (squeezed(text), squeezed(phrase));
    // Not `match_indices`, which skips a match that overlaps a rejected one.
    text.char_indices().any(|(at, _)| {
        text[at..].starts_with(&phrase)
            && is_boundary(&text, at)
            && is_boundary(&text, at + phrase.len())
    })
}

/// `text` with one space for each run of white space.
pub(crate) fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn is_boundary(text: &str, at: usize) -> bool {
    let (before, after) = text.split_at(at);
    let joins = |c: char| c.is_alphanumeric() && !UNSPACED.is_match(c.encode_utf8(&mut [0; 4]));
    let splits_word = before.ends_with(joins) && after.starts_with(joins);
    let is_decimal = |whole: &str, fraction: &str| {
        whole.ends_with(char::is_numeric) && fraction.starts_with(char::is_numeric)
    };
    let splits_number = before.strip_suffix('.').is_some_and(|whole| is_decimal(whole, after))
        || after.strip_prefix('.').is_some_and(|fraction| is_decimal(before, fraction));
    !splits_number && (!splits_word || ESCAPE_AT_END.is_match(before))
}
