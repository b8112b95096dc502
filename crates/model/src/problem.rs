//! Faults in a user's file, with the places to point at.

use std::ops::Range;

/// One fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// What is wrong, as a lower-case fragment.
    pub message: String,
    /// The bytes of the file's text that it is about.
    pub span: Option<Range<usize>>,
    /// How to fix it.
    pub help: Option<String>,
}

impl Problem {
    /// A fault at `span`.
    pub fn new(message: impl Into<String>, span: impl Into<Option<Range<usize>>>) -> Self {
        Self { message: message.into(), span: span.into(), help: None }
    }

    /// Adds the fix.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Adds the nearest of `known` as the fix for the unknown name `typed`, or else lists them.
    #[must_use]
    pub fn suggest<S: AsRef<str>>(self, typed: &str, known: impl IntoIterator<Item = S>) -> Self {
        match suggestion(typed, known) {
            Some(help) => self.help(help),
            None => self,
        }
    }
}

/// All the faults found in one file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {}", .problems.iter().map(|p| p.message.as_str()).collect::<Vec<_>>().join("; "))]
pub struct BadFile {
    /// The file's name as the user knows it.
    pub path: String,
    /// The decoded text that the spans point into.
    pub text: String,
    /// At least one.
    pub problems: Vec<Problem>,
}

/// The name in `known` that `typed` is most likely a slip for.
pub fn nearest<'a, S: AsRef<str>>(typed: &str, known: &'a [S]) -> Option<&'a str> {
    known
        .iter()
        .map(|name| (strsim::damerau_levenshtein(typed, name.as_ref()), name.as_ref()))
        .min_by_key(|(distance, _)| *distance)
        .filter(|(distance, _)| *distance <= (typed.len() / 3).max(1))
        .map(|(_, name)| name)
}

/// Words for someone who typed an unknown name: the nearest known one, or a short list.
pub fn suggestion<S: AsRef<str>>(
    typed: &str,
    known: impl IntoIterator<Item = S>,
) -> Option<String> {
    let known: Vec<S> = known.into_iter().collect();
    match nearest(typed, &known) {
        Some(name) => Some(format!("did you mean `{name}`?")),
        None if known.is_empty() || known.len() > 16 => None,
        None => {
            let names: Vec<String> = known.iter().map(|n| format!("`{}`", n.as_ref())).collect();
            Some(format!("use one of {}", names.join(", ")))
        }
    }
}

/// Rewords a TOML error, turning its list of expected keys into a suggestion.
pub(crate) fn from_toml(error: &toml::de::Error) -> Problem {
    let message = error.message().trim();
    let mut quoted = message.split('`').skip(1).step_by(2);
    let noun = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find(|(start, _)| message.starts_with(start));
    match (noun, quoted.next()) {
        (Some((_, noun)), Some(typed)) => {
            Problem::new(format!("unknown {noun} `{typed}`"), error.span()).suggest(typed, quoted)
        }
        _ if message.ends_with("map, expected a sequence") => {
            Problem::new("this must be a list", error.span())
                .help("a list of tables has double brackets, as in `[[stage]]`")
        }
        _ => {
            let plain = [
                ("f64", "a number"),
                ("u32", "a whole number"),
                ("usize", "a whole number"),
                ("u16", "a port's number"),
                ("a sequence", "a list"),
            ];
            let message = plain.iter().fold(message.to_owned(), |text, (rust, words)| {
                text.replace(&format!("expected {rust}"), &format!("expected {words}"))
            });
            Problem::new(message, error.span())
        }
    }
}
