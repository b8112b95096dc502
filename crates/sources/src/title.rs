//! A status that is written into an item's title: `~~Fax~~`, `Print ✅`, `Print — DONE`.

use crate::field::Name;
use crate::status::{self, Meaning};

const STRUCK_OUT: Meaning = Meaning::Held("struck out");
/// Other statuses count only in capitals, since "List orders (shipped)" is work to do.
const PLAIN_WORDS: &[&str] = &["done", "dropped", "cancelled", "canceled", "deferred", "wontdo"];

/// Whether the title's first line, as it stands in the file, calls the item done or holds it.
pub(crate) fn meaning(title: &str) -> Option<Meaning> {
    let line = title.lines().next()?.trim_end_matches([' ', ';', '.', '*', '\u{fe0f}']);
    let by_end = ends_with_tick(line).then_some(Meaning::Done).or_else(|| last_words(line));
    by_end.or(is_struck_out(line).then_some(STRUCK_OUT))
}

/// The same beside a box or a status that says `own`. Where they disagree, nothing is guessed.
pub(crate) fn meaning_beside(own: Meaning, title: &str) -> Meaning {
    match (own, meaning(title)) {
        (Meaning::Done | Meaning::Held(_), _) | (_, None) => own,
        (_, Some(Meaning::Done)) => Meaning::Held("its title says done"),
        (_, Some(held)) => held,
    }
}

fn ends_with_tick(line: &str) -> bool {
    let last_word = line.strip_suffix(['✅', '✔', '✓']).and_then(|it| it.split_whitespace().last());
    // "Show a ✅" is about the sign.
    let leads_to_it = ["a", "the", "as", "with", "show", "shows", "green", "or", "and"];
    last_word.is_some_and(|word| !Name::of(word).is_among(&leads_to_it))
}

fn last_words(line: &str) -> Option<Meaning> {
    let starts = [" — ", " – ", " - ", " (", " [", " ✅ "];
    let mut ends = starts.into_iter().filter_map(|start| Some(line.rsplit_once(start)?.1));
    ends.find_map(|end| {
        let end = end.trim_start_matches(['*', '✅', ' ']);
        let (meaning, length) = status::phrase(end)?;
        let (words, rest) = end.split_at(length);
        let is_loud = length > 4 && !words.contains(char::is_lowercase);
        let is_final = match meaning {
            Meaning::Done => true,
            Meaning::Held(_) => !rest.trim_start().starts_with(char::is_alphanumeric),
            _ => false,
        };
        (is_final && (is_loud || Name::of(words).is_among(PLAIN_WORDS))).then_some(meaning)
    })
}

/// "~~Fax~~ Mail it" is a correction, and still work.
fn is_struck_out(line: &str) -> bool {
    let struck = line.trim_start_matches('*').strip_prefix("~~").and_then(|it| it.split_once("~~"));
    struck.map(|(_, rest)| rest.trim_start()).is_some_and(|rest| {
        !rest.starts_with(char::is_alphanumeric)
            || matches!(status::phrase(rest), Some((Meaning::Done | Meaning::Held(_), _)))
    })
}
