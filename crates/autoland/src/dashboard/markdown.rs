//! Markdown as a tree of a few plain elements. HTML, links and images stay text.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::{Value, json};

/// Deeper parts join the element around them.
const DEEPEST: usize = 20;

/// A list of nodes, each a text or a list of an element's name and its nodes.
pub(super) fn tree(text: &str) -> Value {
    let (mut open, mut addresses, mut too_deep) = (vec![Vec::<Value>::new()], Vec::new(), 0);
    for event in Parser::new_ext(text, Options::ENABLE_TABLES) {
        let node = match event {
            Event::Start(_) if open.len() > DEEPEST => {
                too_deep += 1;
                continue;
            }
            Event::End(_) if too_deep > 0 => {
                too_deep -= 1;
                continue;
            }
            Event::Start(tag) => {
                open.push(vec![element(&tag).into()]);
                if let Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } = tag {
                    addresses.push(dest_url);
                }
                continue;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => json!([
                "span",
                open.pop(),
                format!(" ({})", addresses.pop().as_deref().unwrap_or_default())
            ]),
            Event::End(_) => open.pop().expect("each end has its start").into(),
            Event::Code(code) => json!(["code", *code]),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => json!(*text),
            Event::Rule => json!(["hr"]),
            Event::HardBreak => json!(["br"]),
            _ => json!(" "),
        };
        open.last_mut().expect("the top stays open").push(node);
    }
    open.swap_remove(0).into()
}

fn element(tag: &Tag) -> &'static str {
    match tag {
        Tag::Paragraph => "p",
        Tag::Heading { level, .. } => ["h3", "h4", "h5"][(*level as usize - 1).min(2)],
        Tag::BlockQuote(_) => "blockquote",
        Tag::CodeBlock(_) | Tag::HtmlBlock => "pre",
        Tag::List(None) => "ul",
        Tag::List(Some(_)) => "ol",
        Tag::Item => "li",
        Tag::Table(_) => "table",
        Tag::TableHead | Tag::TableRow => "tr",
        Tag::TableCell => "td",
        Tag::Emphasis => "em",
        Tag::Strong => "strong",
        _ => "span",
    }
}
