//! What all the drivers say.

use autoland_model::qa::{Action, Fault, FaultKind};
use autoland_model::text::{one_line, printable, trim_middle};

use crate::Site;
use crate::phrase::{has_phrase, squeezed};

/// How many bytes of what an app shows a tester reads after each action.
const SHOWN: usize = 3000;
/// How many bytes of a log are kept.
const LOGGED: usize = 16_000;

/// `text`, made fit for a tester to read.
pub(super) fn brief(text: &str) -> String {
    trim_middle(&printable(text), SHOWN)
}

/// The end of `log`.
pub(super) fn log_end(log: &str) -> &str {
    &log[log.ceil_char_boundary(log.len().saturating_sub(LOGGED))..]
}

/// The miss of an action that `kind` of app has no use for.
pub(super) fn unsuited(action: &Action, kind: &str, actions: &str) -> String {
    format!("cannot {} in {kind}; the actions are {actions}", one_line(&action.to_string(), 80))
}

/// The miss of expecting `text`, or its absence, in `shown`.
pub(super) fn unmet(shown: &str, text: &str, absent: bool) -> Option<String> {
    let (shown, text) = (squeezed(shown), squeezed(text));
    if text.is_empty() {
        return Some("there is no text to expect".into());
    }
    match (has_phrase(&shown, &text), absent) {
        (true, false) | (false, true) => None,
        (true, true) => Some(format!("{:?} is shown", one_line(&text, 100))),
        (false, false) if shown.is_empty() => Some("nothing is shown".into()),
        (false, false) => {
            let instead = one_line(&trim_middle(&shown, 300), 400);
            Some(format!("{:?} is not in: {instead}", one_line(&text, 100)))
        }
    }
}

/// A crash that `what` describes, less all that differs from run to run.
pub(super) fn crash(what: &str, site: &Site) -> Fault {
    let mut what = what.to_owned();
    let places = [(&site.data(), "$APP_DATA"), (&site.checkout, "."), (&site.scratch, "…")];
    for (place, name) in places {
        // The real path first: on macOS it ends with the other.
        for path in place.canonicalize().iter().chain([place]) {
            what = what.replace(&*path.to_string_lossy(), name);
        }
    }
    let words: Vec<String> = what.split_whitespace().map(steady_word).collect();
    Fault { kind: FaultKind::Crash, what: one_line(&words.join(" "), 200) }
}

/// Masks temporary files, and numbers that may be ports, ids, times or addresses.
fn steady_word(word: &str) -> String {
    let temporary = ["/tmp/", "/var/folders/", "…/"].iter().filter_map(|it| word.find(it)).min();
    if let Some(at) = temporary {
        return format!("{}…", &word[..at]);
    }
    let is_sign = |c: char| !c.is_ascii_alphanumeric();
    let mask = |piece: &str| {
        let run = piece.trim_end_matches(is_sign);
        let is_number = run.contains(|c: char| c.is_ascii_digit())
            && run.chars().all(|c| c.is_ascii_hexdigit() || "xT".contains(c));
        if is_number { format!("#{}", &piece[run.len()..]) } else { piece.to_owned() }
    };
    word.split_inclusive(is_sign).map(mask).collect()
}
