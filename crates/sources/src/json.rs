//! JSON values that know where they are in the file.

use std::borrow::Cow;
use std::ops::Range;

use autoland_model::problem::Problem;
use serde::de::{Deserializer as _, MapAccess, Visitor};
use serde_json::value::RawValue;

/// The help for a file that has the wrong shape.
pub(crate) const EXAMPLE: &str =
    r#"a feature list looks like `[{"id": "a", "description": "...", "passes": false}]`"#;

const MAX_DEPTH: usize = 64;

/// Whether `text` starts as a JSON list or object does, perhaps after a comment or a fence.
pub(crate) fn is_meant(text: &str) -> bool {
    let is_preamble = |line: &&str| {
        line.trim().is_empty()
            || ["//", "/*", "```json"].iter().any(|it| line.trim().starts_with(it))
    };
    let preamble: usize = text.split_inclusive('\n').take_while(is_preamble).map(str::len).sum();
    let mut marks = text[preamble..].split_whitespace().flat_map(str::chars);
    match (marks.next(), marks.next()) {
        (Some('{'), second) => second != Some('{'),
        // A title such as `[Bug] ...` starts a pasted issue, and `[ ] ...` a checklist.
        (Some('['), Some(']')) => marks.next().is_none(),
        (Some('['), second) => second.is_none_or(|second| "{[\"/".contains(second)),
        _ => false,
    }
}

/// Well-formed JSON, at the same offsets as the text that it came from.
pub(crate) struct Document<'a>(Cow<'a, str>);

/// The parts of a list or an object.
pub(crate) enum Parts<'a> {
    List(Vec<Node<'a>>),
    Object(Vec<Member<'a>>),
}

impl<'a> Document<'a> {
    /// Comments and trailing commas are reported and then read as spaces, so that they hide no
    /// other problem.
    pub(crate) fn new(text: &'a str, problems: &mut Vec<Problem>) -> Option<Self> {
        blank_out_extensions(text, problems).map(Self)
    }

    /// The outermost value. Taking it apart checks the syntax of the whole text.
    pub(crate) fn root(&self) -> Result<(Node<'_>, Parts<'_>), Problem> {
        let root = Node { file: &self.0, raw: &self.0 };
        let parts = match self.0.trim_start().starts_with('[') {
            true => root.try_elements().map(Parts::List),
            false => root.try_members().map(Parts::Object),
        };
        let parts = parts.map_err(|error| {
            // The parser says more of a fault when it is not also told which type to expect.
            let plain = serde_json::from_str::<&RawValue>(&self.0).err();
            syntax_problem(&self.0, &plain.unwrap_or(error))
        })?;
        Ok((Node { raw: self.0.trim(), ..root }, parts))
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
        self.span_of(self.raw)
    }

    pub(crate) fn span_of(self, part: &'a str) -> Range<usize> {
        crate::span::of(self.file, part)
    }

    /// The span to point at: only the bracket of a list or an object, which may fill pages.
    pub(crate) fn pointer(self) -> Range<usize> {
        let span = self.span();
        if self.raw.starts_with(['[', '{']) { span.start..span.start + 1 } else { span }
    }

    pub(crate) fn is_null(self) -> bool {
        self.raw == "null"
    }

    pub(crate) fn string(self) -> Option<Cow<'a, str>> {
        let inside = self.raw.strip_prefix('"')?.strip_suffix('"')?;
        match inside.contains('\\') {
            true => serde_json::from_str(self.raw).ok().map(Cow::Owned),
            false => Some(inside.into()),
        }
    }

    /// A string, or a number as it is written.
    pub(crate) fn scalar(self) -> Option<Cow<'a, str>> {
        let is_number = self.raw.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        if is_number { Some(self.raw.into()) } else { self.string() }
    }

    pub(crate) fn elements(self) -> Option<Vec<Self>> {
        self.raw.starts_with('[').then(|| self.try_elements().ok())?
    }

    /// An object's members in file order, repeated keys included.
    pub(crate) fn members(self) -> Option<Vec<Member<'a>>> {
        self.raw.starts_with('{').then(|| self.try_members().ok())?
    }

    pub(crate) fn parts(self) -> Option<Parts<'a>> {
        self.elements().map(Parts::List).or_else(|| self.members().map(Parts::Object))
    }

    fn try_elements(self) -> serde_json::Result<Vec<Self>> {
        let elements: Vec<&RawValue> = serde_json::from_str(self.raw)?;
        Ok(elements.into_iter().map(|raw| self.child(raw)).collect())
    }

    fn try_members(self) -> serde_json::Result<Vec<Member<'a>>> {
        let mut parser = serde_json::Deserializer::from_str(self.raw);
        let members = parser.deserialize_map(MembersOf(self))?;
        parser.end().map(|()| members)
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

struct MembersOf<'a>(Node<'a>);

impl<'a> Visitor<'a> for MembersOf<'a> {
    type Value = Vec<Member<'a>>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list or an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::with_capacity(10);
        while let Some((key, value)) = map.next_entry()? {
            members.push(Member { key: self.0.child(key), value: self.0.child(value) });
        }
        Ok(members)
    }
}

/// Reports comments and trailing commas and replaces them with spaces. `None` if nested too deep.
fn blank_out_extensions<'a>(text: &'a str, problems: &mut Vec<Problem>) -> Option<Cow<'a, str>> {
    let (bytes, mut blanked) = (text.as_bytes(), Cow::Borrowed(text));
    let mut blank = |span: Range<usize>| {
        blanked.to_mut().replace_range(span.clone(), &" ".repeat(span.len()));
    };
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
                blank(at..end);
            }
            (b' ' | b'\t' | b'\r' | b'\n', _) => {
                end += bytes[end..].iter().take_while(|byte| **byte == b' ').count();
            }
            (b',', _) => comma = Some(at),
            (b']' | b'}', _) => {
                depth = depth.saturating_sub(1);
                if let Some(comma) = comma.take() {
                    let message = "JSON does not allow a trailing comma";
                    problems.push(Problem::new(message, comma..comma + 1).help("remove it"));
                    blank(comma..comma + 1);
                }
            }
            (b'[' | b'{', _) if depth == MAX_DEPTH => {
                let message = format!("the file is nested more than {MAX_DEPTH} levels deep");
                problems.push(Problem::new(message, at..end).help("flatten or remove this value"));
                return None;
            }
            (b'"', _) => (end, comma) = (end_of_string(bytes, end), None),
            _ => {
                depth += usize::from(matches!(byte, b'[' | b'{'));
                comma = None;
            }
        }
        at = end;
    }
    Some(blanked)
}

/// A string that is left open ends with its line, so that the rest is not read inside out.
fn end_of_string(bytes: &[u8], mut at: usize) -> usize {
    while let Some(length) = bytes.get(at..).and_then(|it| memchr::memchr3(b'"', b'\n', b'\\', it))
    {
        if bytes[at + length] != b'\\' {
            return at + length + 1;
        }
        at += length + 2;
    }
    bytes.len()
}

fn syntax_problem(text: &str, error: &serde_json::Error) -> Problem {
    if text.trim().is_empty() {
        return Problem::new("the file is empty", None).help(EXAMPLE);
    }
    let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
    let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
    let start = text.floor_char_boundary(offset.min(text.trim_end().len() - 1));
    let span = start..text.ceil_char_boundary(start + 1);
    let message = error.to_string();
    let reason = message.rsplit_once(" at line ").map_or(&*message, |(reason, _)| reason);
    let help = match &text[span.clone()] {
        _ if error.is_eof() => "the file ends too soon: close its quotes and brackets",
        "'" | "“" | "”" | "‘" | "’" => "use straight double quotes",
        "`" => "remove the Markdown fence around the JSON",
        _ if start == text.len() - text.trim_start().len() => EXAMPLE,
        _ if reason.contains("escape") => r"write a backslash as `\\`",
        _ if reason.contains("control") => r"close the string, or write `\n` for a line break",
        _ if reason.starts_with("trailing") => "keep all the features in one list",
        "N" | "I" | "T" | "F" => "the only bare words in JSON are `true`, `false` and `null`",
        _ => "look for a missing comma, quote or bracket here or just before",
    };
    Problem::new(format!("the file is not valid JSON: {reason}"), span).help(help)
}
