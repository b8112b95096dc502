//! What may follow a word for "done" and leave it done: a date, a version, or a reference.

use crate::field::Name;

const JOINERS: &[&str] = &["in", "on", "at", "via", "as", "of", "see", "and", "since"];
/// Words that make the number after them a reference.
const COUNTED: &[&str] =
    &["pr", "prs", "mr", "issue", "commit", "version", "release", "build", "sprint"];
const MONTHS: &str =
    "january february march april may june july august september october november december";

/// Whether `remark` cannot change the meaning. `says_done` knows the words and signs for "done".
pub(crate) fn is_harmless(remark: &str, says_done: impl Fn(&str) -> bool) -> bool {
    // A link's address says nothing.
    let mut parts = remark.split("](");
    let first = parts.next();
    let texts =
        first.into_iter().chain(parts.map(|it| it.split_once(')').map_or(it, |(_, rest)| rest)));
    let words: Vec<&str> = texts
        .flat_map(|text| text.split(|c: char| c.is_whitespace() || "()[],;*`–—·".contains(c)))
        .map(|word| word.trim_matches(['.', ':', '-', '_']))
        .filter(|word| !word.is_empty())
        .collect();
    words.iter().enumerate().all(|(at, word)| {
        let before = at.checked_sub(1).map_or("", |at| words[at]);
        let after = words.get(at + 1).copied().unwrap_or_default();
        if is_number(word) && !is_hash(word) {
            return is_among(before, COUNTED)
                || is_month(before)
                || is_month(after)
                || is_year(word);
        }
        // "Fixed by #12" has happened, and "complete by May" has not.
        if word.eq_ignore_ascii_case("by") {
            let is_dated = is_date_or_version(before);
            return is_dated || is_reference(after) || is_among(after, &["pr", "mr", "commit"]);
        }
        is_among(word, JOINERS)
            || is_among(word, COUNTED)
            || is_month(word) && after.starts_with(|c: char| c.is_ascii_digit())
            || is_month(word) && is_number(before)
            || is_reference(word)
            || is_date_or_version(word)
            || before.eq_ignore_ascii_case("by") && word.starts_with(char::is_uppercase)
            || *word == "100%"
            || says_done(word)
    })
}

fn is_among(word: &str, words: &[&str]) -> bool {
    word.bytes().all(|byte| byte.is_ascii_alphabetic()) && Name::of(word).is_among(words)
}

fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_year(word: &str) -> bool {
    word.len() == 4 && word.starts_with("20") && is_number(word)
}

fn is_month(word: &str) -> bool {
    word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(&word.to_lowercase()))
}

fn is_hash(word: &str) -> bool {
    word.len() >= 7
        && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && word.contains(|c: char| c.is_ascii_digit())
}

/// `#12`, `PR#12`, `GH-12`, `@kim`, a commit or an address.
fn is_reference(word: &str) -> bool {
    let is_numbered = word.rsplit_once(['#', '!', '-']).is_some_and(|(kind, number)| {
        is_number(number) && kind.bytes().all(|byte| byte.is_ascii_uppercase())
    });
    let is_name_or_address = ["@", "https://", "http://"].iter().any(|it| word.starts_with(it));
    is_numbered || is_name_or_address || is_hash(word)
}

/// Two numbers, as in `3/5`, may be a score, unless one is a year.
fn is_date_or_version(word: &str) -> bool {
    let (numbers, is_called_version) =
        word.strip_prefix(['v', 'V']).map_or((word, false), |it| (it, true));
    let parts: Vec<&str> = numbers.split(['.', '-', '/', ':']).collect();
    parts.iter().all(|part| is_number(part))
        && (is_called_version
            || parts.len() > 2
            || parts.len() == 2 && numbers.contains(['.', ':'])
            || parts.iter().any(|part| is_year(part)))
}
