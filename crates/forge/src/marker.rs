//! The hidden line by which a write is found again.

use crate::address::escape;

const OPENING: &str = "<!-- autoland:";

/// GitHub refuses a body of more than 65,536 characters, and the marker must fit too.
const LONGEST_BODY: usize = 60_000;

/// GitHub takes 256 characters and Gitea 255, of which a draft's prefix needs some.
const LONGEST_TITLE: usize = 240;

fn line(marker: &str) -> String {
    // Two hyphens would end the HTML comment for some readers.
    format!("{OPENING} {} -->", escape(marker).replace("--", "-%2D"))
}

/// `body` with `marker`. It comes first, where no open code fence can bring it to light.
pub(crate) fn mark(marker: &str, body: &str) -> String {
    // A body can quote a stranger, whose markers must not become ours.
    let body = body.replace("\r\n", "\n").replace(OPENING, "&lt;!-- autoland:");
    format!("{}\n\n{}", line(marker), shorten(&body, LONGEST_BODY)).trim_end().to_owned()
}

/// `title` as every forge would store it.
pub(crate) fn fit_title(title: &str) -> String {
    shorten(&title.split_whitespace().collect::<Vec<_>>().join(" "), LONGEST_TITLE)
}

pub(crate) fn shorten(text: &str, longest: usize) -> String {
    text.char_indices().nth(longest).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// Whether `text` has `marker` on a line of its own. A quoted one does not count.
pub(crate) fn holds(text: &str, marker: &str) -> bool {
    let wanted = line(marker);
    text.lines().any(|line| line.trim_end() == wanted)
}

pub(crate) fn holds_any(text: &str) -> bool {
    text.lines().any(is_marker)
}

pub(crate) fn is_marker(line: &str) -> bool {
    line.starts_with(OPENING) && line.trim_end().ends_with("-->")
}

/// `text` as people see it.
pub(crate) fn unmark(text: &str) -> String {
    let lines: Vec<_> = text.lines().filter(|line| !is_marker(line)).collect();
    lines.join("\n").trim_start_matches('\n').trim_end().to_owned()
}
