//! JSON values that know where they are in the file.

use std::ops::Range;

use autoland_model::problem::Problem;
use serde::de::{Deserializer as _, MapAccess, Visitor};
use serde_json::value::RawValue;

const MAX_DEPTH: usize = 64;

/// Well-formed JSON, at the same offsets as the text that it came from.
pub(crate) struct Document(String);

impl Document {
    /// Parses `text`. Comments and trailing commas are reported and then read as spaces, so that
    /// they hide no other problem.
    pub(crate) fn parse(text: &str, problems: &mut Vec<Problem>) -> Option<Self> {
        let text = blank_out_extensions(text, problems)?;
        match serde_json::from_str::<&RawValue>(&text) {
            Ok(_) => Some(Self(text)),
            Err(error) => {
                problems.push(syntax_problem(&text, &error));
                None
            }
        }
    }

    pub(crate) fn root(&self) -> Node<'_> {
        Node { file: &self.0, raw: self.0.trim() }
    }
}

/// One value, parsed on demand.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    file: &'a str,
    /// The value as written: a slice of `file`.
    pub(crate) raw: &'a str,
}

/// A key and its value.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub(crate) key: Node<'a>,
    pub(crate) value: Node<'a>,
}

impl<'a> Node<'a> {
    pub(crate) fn span(self) -> Range<usize> {
        let start = self.raw.as_ptr().addr() - self.file.as_ptr().addr();
        start..start + self.raw.len()
    }

    /// The span to point at: only the bracket of a list or an object, which may fill pages.
    pub(crate) fn pointer(self) -> Range<usize> {
        let span = self.span();
        if self.raw.starts_with(['[', '{']) { span.start..span.start + 1 } else { span }
    }

    pub(crate) fn is_null(self) -> bool {
        self.raw == "null"
    }

    pub(crate) fn string(self) -> Option<String> {
        serde_json::from_str(self.raw).ok()
    }

    /// A string, or a number as it is written.
    pub(crate) fn scalar(self) -> Option<String> {
        let is_number = self.raw.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        if is_number { Some(self.raw.to_owned()) } else { self.string() }
    }

    pub(crate) fn elements(self) -> Option<Vec<Self>> {
        let elements: Vec<&RawValue> = serde_json::from_str(self.raw).ok()?;
        Some(elements.into_iter().map(|raw| self.child(raw)).collect())
    }

    /// An object's members in file order, repeated keys included.
    pub(crate) fn members(self) -> Option<Vec<Member<'a>>> {
        let pairs = serde_json::Deserializer::from_str(self.raw).deserialize_map(Pairs).ok()?;
        let member = |(key, value)| Member { key: self.child(key), value: self.child(value) };
        Some(pairs.into_iter().map(member).collect())
    }

    fn child(self, raw: &'a RawValue) -> Self {
        Self { file: self.file, raw: raw.get() }
    }
}

impl<'a> Member<'a> {
    /// The white space before the key.
    pub(crate) fn indent(self) -> &'a str {
        let before = &self.key.file[..self.key.span().start];
        &before[before.trim_end().len()..]
    }

    /// The colon with the white space around it.
    pub(crate) fn colon(self) -> &'a str {
        &self.key.file[self.key.span().end..self.value.span().start]
    }
}

struct Pairs;

impl<'de> Visitor<'de> for Pairs {
    type Value = Vec<(&'de RawValue, &'de RawValue)>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

/// Reports comments and trailing commas and replaces them with spaces. `None` if nested too deep.
fn blank_out_extensions(text: &str, problems: &mut Vec<Problem>) -> Option<String> {
    let mut bytes = text.as_bytes().to_vec();
    let (mut at, mut depth, mut comma) = (0, 0_usize, None);
    while let Some(&byte) = bytes.get(at) {
        let mut end = at + 1;
        match (byte, bytes.get(end)) {
            (b'/', Some(&second @ (b'/' | b'*'))) => {
                let rest = &text[at + 2..];
                let length = match second {
                    b'/' => rest.find(['\r', '\n']),
                    _ => rest.find("*/").map(|length| length + 2),
                };
                end = at + 2 + length.unwrap_or(rest.len());
                let problem = Problem::new("JSON does not allow comments", at..end);
                problems.push(problem.help("remove it, or move it into a key such as `notes`"));
                bytes[at..end].fill(b' ');
            }
            (b' ' | b'\t' | b'\r' | b'\n', _) => {}
            (b',', _) => comma = Some(at),
            (b']' | b'}', _) => {
                depth = depth.saturating_sub(1);
                if let Some(comma) = comma.take() {
                    let message = "JSON does not allow a trailing comma";
                    problems.push(Problem::new(message, comma..comma + 1).help("remove it"));
                    bytes[comma] = b' ';
                }
            }
            (b'[' | b'{', _) if depth == MAX_DEPTH => {
                let message = format!("the file is nested more than {MAX_DEPTH} levels deep");
                problems.push(Problem::new(message, at..end).help("flatten or remove this value"));
                return None;
            }
            (b'"', _) => {
                while bytes.get(end).is_some_and(|byte| !matches!(byte, b'"' | b'\n')) {
                    end += if bytes[end] == b'\\' { 2 } else { 1 };
                }
                (end, comma) = (end + 1, None);
            }
            _ => {
                depth += usize::from(matches!(byte, b'[' | b'{'));
                comma = None;
            }
        }
        at = end;
    }
    Some(String::from_utf8(bytes).expect("only whole characters were replaced"))
}

fn syntax_problem(text: &str, error: &serde_json::Error) -> Problem {
    if text.trim().is_empty() {
        return Problem::new("the file is empty", None).help(crate::feature_list::EXAMPLE);
    }
    let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let start = text.floor_char_boundary(offset.min(text.trim_end().len() - 1));
    let span = start..text.ceil_char_boundary(start + 1);
    let message = error.to_string();
    let reason = message.rsplit_once(" at line ").map_or(&*message, |(reason, _)| reason);
    let help = match &text[span.clone()] {
        _ if error.is_eof() => "the file ends too soon: close its quotes and brackets",
        _ if text.contains('\0') => "save the file as UTF-8",
        "'" | "“" | "”" | "‘" | "’" => "use straight double quotes",
        "`" => "remove the Markdown fence around the JSON",
        _ if start == text.len() - text.trim_start().len() => crate::feature_list::EXAMPLE,
        _ if reason.contains("escape") => r"write a backslash as `\\`",
        _ if reason.contains("control") => r"close the string, or write `\n` for a line break",
        _ if reason.starts_with("trailing") => "keep all the features in one list",
        "N" | "I" | "T" | "F" => "the only bare words in JSON are `true`, `false` and `null`",
        _ => "look for a missing comma, quote or bracket here or just before",
    };
    Problem::new(format!("the file is not valid JSON: {reason}"), span).help(help)
}
