//! Words a fault so that it reads the same in every run and on every commit.

use std::sync::LazyLock;

use autoland_model::qa::{Fault, FaultKind};
use autoland_model::text::one_line;
use regex::Regex;

/// What varies, and what stands in for it.
const VARYING: &[(&str, &str)] = &[
    (r"\b(?:https?|wss?)://(?:localhost|127\.0\.0\.1):[0-9]+", ""),
    (r"\b(localhost|127\.0\.0\.1):[0-9]+", "$1"),
    (r"(/[^\s?]*)\?[^\s'\x22)]+", "$1"),
    (
        r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.]+Z?|\b[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?",
        "<time>",
    ),
    (r"(\.[a-z]+|/):[0-9]+(?::[0-9]+)?", "$1"),
    (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{12,}\b", "<id>"),
    (r"(/(?:assets|static)/\S*[-.])[0-9A-Za-z_]{8}\.(js|css)\b", "$1<id>.$2"),
    (r"\b[0-9]+(?:\.[0-9]+)? ?(ms|px)\b", "<n>$1"),
];

static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let compile = |pattern| Regex::new(pattern).expect("the patterns are constants");
    VARYING.iter().map(|(pattern, stand_in)| (compile(pattern), *stand_in)).collect()
});

/// A fault of the first line of `what`. The rest is a stack, which moves with every edit.
pub(super) fn fault(kind: FaultKind, what: &str) -> Fault {
    let line = one_line(what.lines().next().unwrap_or_default(), 2000);
    let steady = PATTERNS
        .iter()
        .fold(line, |line, (pattern, stand_in)| pattern.replace_all(&line, *stand_in).into_owned());
    Fault { kind, what: one_line(&steady, 200) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_varies_between_runs_is_left_out() {
        for (raw, steady) in [
            ("bad at http://localhost:4312/app.js?t=17:10:5\n  at f", "bad at /app.js"),
            ("bad at http://localhost:4312/app.js:10:5", "bad at /app.js"),
            ("GET /n/0b9e6f0c-1c1e-4c43-9d1a-3f6f1f0a9c11 gave 500", "GET /n/<id> gave 500"),
            ("GET /assets/index-B3xK9aQz.js gave 404", "GET /assets/index-<id>.js gave 404"),
            ("2026-05-01T10:00:03.120Z took 31 ms", "<time> took <n>ms"),
        ] {
            assert_eq!(fault(FaultKind::ConsoleError, raw).what, steady);
        }
    }
}
