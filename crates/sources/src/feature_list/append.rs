//! Adds features to a list, and leaves every other byte as it was.

use autoland_model::graph::ItemSpec;
use serde_json::{Value, json};

use super::LISTS;
use crate::field::Name;
use crate::json::{Document, Node, Parts};

const EMPTY: &str = "{\n  \"features\": []\n}\n";

/// The feature list `text` with those `items` whose ids it lacks. An empty text is an empty list.
/// `None` if there is nothing to add, or no one flat list to add it to.
pub fn with_features(text: &str, items: &[ItemSpec]) -> Option<String> {
    let text = if text.trim().is_empty() { EMPTY } else { text };
    let document = Document::new(text, &mut Vec::new())?;
    let list = match document.root().ok()? {
        (root, Parts::List(_)) => root,
        (_, Parts::Object(members)) => {
            members.iter().find(|it| Name::of(it.key.raw).is_among(LISTS))?.value
        }
    };
    let elements = list.elements()?;
    let id_of = |element: &Node| {
        let id =
            element.members()?.into_iter().find(|it| Name::of(it.key.raw).is_among(&["id"]))?;
        Some(id.value.scalar()?.into_owned())
    };
    let listed: Vec<String> = elements.iter().filter_map(id_of).collect();
    let new: Vec<&ItemSpec> = items.iter().filter(|item| !listed.contains(&item.id)).collect();

    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (outer, last) = (margin(text, list.span().start), elements.last().map(|last| last.span()));
    let inner = last
        .as_ref()
        .map(|last| margin(text, last.start))
        .filter(|inner| inner.len() > outer.len());
    let next_line = format!("{newline}{}", inner.map_or(format!("{outer}  "), str::to_owned));
    let entries = new.iter().map(|item| format!("\n{:#}", entry(item)).replace('\n', &next_line));
    let entries = entries.collect::<Vec<_>>().join(",");
    (!new.is_empty()).then(|| match last {
        Some(last) => format!("{},{entries}{}", &text[..last.end], &text[last.end..]),
        None => format!(
            "{}[{entries}{newline}{outer}]{}",
            &text[..list.span().start],
            &text[list.span().end..]
        ),
    })
}

/// The white space that begins the line of the byte `at`.
fn margin(text: &str, at: usize) -> &str {
    let line = &text[text[..at].rfind('\n').map_or(0, |end| end + 1)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn entry(ItemSpec { id, title, description, criteria, depends_on, files, .. }: &ItemSpec) -> Value {
    json!({
        "id": id, "description": title, "details": description, "depends_on": depends_on,
        "passes": false, "test_steps": criteria, "files": files,
    })
}
