//! What a change to a Rust file touches, where tests and source can share the file.

use std::cmp::Ordering;
use std::collections::HashSet;

use autoland_model::check::Touch;

use super::rust_parse::Unreadable;
use super::rust_sides::{Entry, Kind, Sides};
use crate::tree::is_one_of;

/// syn recurses once for each operator in a chain, and generated code has long chains. Only the
/// pages that are used take memory.
const STACK_BYTES: usize = 512 << 20;

const EVERYTHING: Touch =
    Touch { tests: true, alters_tests: true, source: true, harness: false, document: false };

pub(super) fn touch(old: Option<&str>, new: Option<&str>) -> Touch {
    with_room(|| compare(old.unwrap_or_default(), new.unwrap_or_default(), false))
        .unwrap_or(EVERYTHING)
}

/// As [`touch`], for a file that is test material as a whole.
pub(super) fn touch_test_file(old: Option<&str>, new: Option<&str>) -> Touch {
    let touch = with_room(|| compare(old.unwrap_or_default(), new.unwrap_or_default(), true))
        .unwrap_or(EVERYTHING);
    // Here `source` can only mean a syntax error, which leaves the change in doubt.
    let alters_tests = touch.alters_tests || touch.source;
    Touch { tests: touch.tests || alters_tests || old.is_none(), alters_tests, ..Touch::default() }
}

pub(super) fn with_room<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread.ok().and_then(|thread| thread.join().ok())
    })
}

fn compare(old: &str, new: &str, is_test_file: bool) -> Touch {
    let keeps_tests = match (Sides::new(old, is_test_file), Sides::new(new, is_test_file)) {
        (Ok(before), Ok(after)) => return compare_sides(&before, &after),
        (Err(Unreadable::TooDeep), _) | (_, Err(Unreadable::TooDeep)) => {
            !old.contains("test") && !new.contains("test")
        }
        // A file that does not compile can pass no check, so the compiler is left to explain it,
        // unless the tests have plainly changed as well.
        (Ok(sides), Err(_)) => has_same_marks(old, new) && still_spells(&sides.tests, new),
        (Err(_), Ok(sides)) => has_same_marks(old, new) && still_spells(&sides.tests, old),
        (Err(_), Err(_)) => has_same_marks(old, new),
    };
    if keeps_tests { Touch { source: true, ..Touch::default() } } else { EVERYTHING }
}

fn has_same_marks(old: &str, new: &str) -> bool {
    ["test]", "#[ignore"].iter().all(|mark| old.matches(mark).count() == new.matches(mark).count())
}

/// Whether each test's words are in `text` in order, up to its imports, which are sorted last.
fn still_spells(entries: &[Entry], text: &str) -> bool {
    entries.iter().filter(|entry| entry.kind == Kind::Test).all(|entry| {
        let mut words =
            entry.words.iter().take_while(|word| *word != "use").filter(|word| *word != ",");
        words.try_fold(text, |rest, word| Some(rest.split_once(word.as_str())?.1)).is_some()
    })
}

fn compare_sides(before: &Sides, after: &Sides) -> Touch {
    let (removed_tests, added_tests) = difference(&before.tests, &after.tests);
    let (removed_source, added_source) = difference(&before.source, &after.source);
    // Tests in a new file run only once a `mod` line names it, so the red step may add one.
    let changes_source =
        !removed_source.is_empty() || added_source.iter().any(|it| it.kind != Kind::BareModule);
    // In a file with no code of its own, imports serve the tests.
    let only_serves_tests = |sides: &Sides| {
        sides.source.iter().all(|entry| entry.kind == Kind::Import)
            && (sides.source.is_empty() || !sides.tests.is_empty())
    };
    let is_all_tests = only_serves_tests(before) && only_serves_tests(after);
    let mut added = added_tests.clone();
    added.extend(added_source.iter().filter(|_| is_all_tests));
    let alters_tests = !removed_tests.is_empty()
        || (is_all_tests && !removed_source.is_empty() && !added_tests.is_empty())
        || (!added_tests.is_empty() && !added.iter().all(|it| is_harmless(it, before, &added)));
    Touch {
        tests: alters_tests || !added_tests.is_empty(),
        alters_tests,
        source: changes_source && (!is_all_tests || added_tests.is_empty()),
        ..Touch::default()
    }
}

/// What only `before` has and what only `after` has. Both are sorted.
fn difference<'a>(before: &'a [Entry], after: &'a [Entry]) -> (Vec<&'a Entry>, Vec<&'a Entry>) {
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    let (mut before, mut after) = (before.iter().peekable(), after.iter().peekable());
    while let (Some(old), Some(new)) = (before.peek(), after.peek()) {
        match old.cmp(new) {
            Ordering::Less => removed.extend(before.next()),
            Ordering::Greater => added.extend(after.next()),
            Ordering::Equal => drop((before.next(), after.next())),
        }
    }
    removed.extend(before);
    added.extend(after);
    (removed, added)
}

/// Whether a new item on the test side leaves the meaning of the existing code as it was. An item
/// in a test module outranks the product's item of that name from `use super::*`.
fn is_harmless(entry: &Entry, before: &Sides, added: &[&Entry]) -> bool {
    let mut attributes = entry.words.iter().take_while(|word| !is_one_of(word, "fn {"));
    if attributes.any(|word| is_one_of(word, "ignore ctor macro_use global_allocator")) {
        return false;
    }
    let is_member = before
        .source
        .iter()
        .any(|it| it.kind == Kind::Impl && entry.scope.last() == Some(&it.name));
    let existing = before.tests.iter().chain(&before.source);
    let mut in_reach = existing.filter(|old| is_member || old.scope.starts_with(&entry.scope));
    match entry.kind {
        Kind::Test => true,
        // A method on an existing type outranks a trait's, wherever it is declared.
        Kind::Impl => {
            let declared: HashSet<&str> =
                added.iter().filter(|it| it.kind == Kind::Named).map(|it| &*it.name).collect();
            declared.contains(&*entry.name)
        }
        Kind::Opaque => in_reach.next().is_none(),
        _ if entry.name == "*" => in_reach.next().is_none(),
        _ => !in_reach.any(|old| old.words.contains(&entry.name)),
    }
}
