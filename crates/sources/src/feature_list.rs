//! Feature lists: a JSON array of features, bare or under the key `features`.

use std::collections::HashMap;
use std::ops::Range;

use autoland_model::graph::ItemSpec;
use autoland_model::problem::Problem;
use autoland_model::text::one_line;

use crate::json::{Document, Member, Node};
use crate::listing::{Edit, Listing, Place};

pub(crate) const EXAMPLE: &str =
    r#"a feature list looks like `[{"id": "a", "description": "...", "passes": false}]`"#;

const TITLE_LENGTH: usize = 72;

pub(crate) fn read(text: &str) -> Listing {
    let mut listing = Listing::default();
    let Some(document) = Document::parse(text, &mut listing.problems) else { return listing };
    let root = document.root();
    let list = match root.members() {
        Some(members) => Fields::new(&members, &mut listing.problems).get("features"),
        None => Some(root),
    };
    let Some(features) = list.and_then(Node::elements) else {
        let problem = Problem::new("there is no list of features", list.unwrap_or(root).pointer());
        listing.problems.push(problem.help(format!("{EXAMPLE}, bare or under the key `features`")));
        return listing;
    };
    let marks_are_strings = features.iter().find_map(|feature| {
        Some(Fields::new(&feature.members()?, &mut Vec::new()).get("passes")?.string().is_some())
    });
    let done_word = if marks_are_strings == Some(true) { r#""true""# } else { "true" };
    for (position, feature) in features.into_iter().enumerate() {
        let Some(members) = feature.members() else {
            let problem = Problem::new("a feature must be an object", feature.pointer());
            listing.problems.push(problem.help(EXAMPLE));
            continue;
        };
        let mut fields = Fields::new(&members, &mut listing.problems);
        let (id, id_span) = fields.id().unwrap_or(((position + 1).to_string(), feature.pointer()));
        let (title, description) = fields.title_and_description();
        let (depends_on, dependencies) = fields.dependencies();
        let (done, mark) =
            fields.passes().unwrap_or_else(|| (false, insertion(feature, &members, done_word)));
        let criteria = fields.criteria();
        let files = fields.names("files").into_iter().map(|(file, _)| file).collect();
        listing.items.push(ItemSpec { id, title, description, criteria, depends_on, files, done });
        listing.places.push(Place { id: id_span, dependencies, mark });
    }
    listing
}

/// Adds `passes` after the last key, spaced as that key is.
fn insertion(feature: Node<'_>, members: &[Member<'_>], done_word: &str) -> Edit {
    let Some(last) = members.last() else {
        let end = feature.pointer().end;
        return Edit { span: end..end, text: format!(r#""passes": {done_word}"#) };
    };
    let colon = last.colon();
    // An only key on the brace's line does not show what follows a comma, but its colon does.
    let indent = match last.indent() {
        "" if members.len() == 1 && colon.ends_with(' ') => " ",
        indent => indent,
    };
    let end = last.value.span().end;
    Edit { span: end..end, text: format!(r#",{indent}"passes"{colon}{done_word}"#) }
}

/// An object's members, found by keys in any letter case and with or without `_`.
struct Fields<'a, 'p> {
    members: Vec<(String, Member<'a>)>,
    problems: &'p mut Vec<Problem>,
}

impl<'a, 'p> Fields<'a, 'p> {
    fn new(members: &[Member<'a>], problems: &'p mut Vec<Problem>) -> Self {
        let named = |member: &Member<'a>| {
            let key = member.key.string().unwrap_or_default();
            // A leading `_` marks a key that describes the file, such as `_schema`.
            let key = if key.starts_with('_') { key } else { key.replace(['_', '-', ' '], "") };
            (key.to_ascii_lowercase(), *member)
        };
        Self { members: members.iter().map(named).collect(), problems }
    }

    fn get(&mut self, key: &str) -> Option<Node<'a>> {
        let mut found = self.members.iter().filter(|(name, _)| name == key);
        let (_, first) = found.next()?;
        for (_, again) in found {
            let message = format!("the key {} is given twice", again.key.raw);
            self.problems.push(Problem::new(message, again.key.span()).help("keep one of them"));
        }
        Some(first.value)
    }

    fn present(&mut self, key: &str) -> Option<Node<'a>> {
        self.get(key).filter(|value| !value.is_null())
    }

    fn scalar(&mut self, value: Node<'a>) -> Option<String> {
        let text = value.scalar().map(|text| text.trim().to_owned());
        if text.is_none() {
            let help = match value.raw.starts_with('"') {
                true => r"a `\u` escape in it is half of a pair: complete or remove it",
                false => "write it in double quotes",
            };
            self.problems.push(Problem::new("expected text here", value.pointer()).help(help));
        }
        text
    }

    /// The elements of a list. A single value is a list of one.
    fn list(&mut self, key: &str) -> Vec<Node<'a>> {
        let value = self.present(key);
        value.map(|value| value.elements().unwrap_or_else(|| vec![value])).unwrap_or_default()
    }

    fn names(&mut self, key: &str) -> Vec<(String, Range<usize>)> {
        let values = self.list(key).into_iter();
        let names = values.filter_map(|value| Some((self.scalar(value)?, value.span())));
        names.filter(|(name, _)| !name.is_empty()).collect()
    }

    fn text(&mut self, key: &str) -> String {
        self.names(key).into_iter().map(|(line, _)| line).collect::<Vec<_>>().join("\n")
    }

    fn id(&mut self) -> Option<(String, Range<usize>)> {
        let value = self.present("id")?;
        Some((self.scalar(value)?, value.span()))
    }

    fn title_and_description(&mut self) -> (String, String) {
        let description = self.text("description");
        let heading = [self.text("title"), self.text("name")].into_iter().find(|t| !t.is_empty());
        let title = one_line(heading.as_ref().unwrap_or(&description), TITLE_LENGTH);
        let whole = [heading.unwrap_or_default(), description].into_iter();
        let rest: Vec<String> = whole.filter(|text| !text.is_empty() && *text != title).collect();
        (title, rest.join("\n\n"))
    }

    fn criteria(&mut self) -> Vec<String> {
        let keys = ["acceptancecriteria", "criteria", "teststeps", "steps"];
        let steps = keys.into_iter().flat_map(|key| self.list(key)).filter(|step| !step.is_null());
        // A step with keys of its own, such as `action` and `expected`, reads well enough as JSON.
        let text = |step: Node<'_>| step.scalar().unwrap_or_else(|| one_line(step.raw, usize::MAX));
        steps.map(|step| text(step).trim().to_owned()).filter(|step| !step.is_empty()).collect()
    }

    fn dependencies(&mut self) -> (Vec<String>, HashMap<String, Range<usize>>) {
        let (mut ids, mut spans) = (Vec::new(), HashMap::new());
        for (id, span) in ["dependson", "dependencies"].into_iter().flat_map(|key| self.names(key))
        {
            spans.entry(id).or_insert_with_key(|id| {
                ids.push(id.clone());
                span
            });
        }
        (ids, spans)
    }

    /// Whether the feature is done, and the edit that says so. `None` without the key.
    fn passes(&mut self) -> Option<(bool, Edit)> {
        let value = self.get("passes")?;
        let string = value.string();
        let word = string.as_deref().unwrap_or(value.raw).trim().to_ascii_lowercase();
        let done = word.parse().unwrap_or_else(|_| {
            let message = format!("`passes` is {}, not true or false", one_line(value.raw, 40));
            let help = "write `false` to have it built, or `true` if it is done";
            self.problems.push(Problem::new(message, value.pointer()).help(help));
            false
        });
        let text = match string.as_deref() {
            None => "true",
            Some("False") => r#""True""#,
            Some("FALSE") => r#""TRUE""#,
            Some(_) => r#""true""#,
        };
        Some((done, Edit { span: value.span(), text: text.to_owned() }))
    }
}
