//! A Markdown file as a flat run of blocks that know where they are.

use std::ops::Range;

use autoland_model::problem::Problem;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::span::{lines, trimmed};

const MAX_DEPTH: usize = 64;

pub(super) enum Block {
    /// The span holds its words alone.
    Heading {
        level: usize,
        words: Range<usize>,
    },
    Paragraph(Range<usize>),
    /// Its lines, the header first.
    Table(Vec<Range<usize>>),
    List(Vec<Bullet>),
    Fenced(Range<usize>),
    /// It runs up to the next blank line, or to the end of its comment.
    Html(Range<usize>),
}

pub(super) struct Bullet {
    /// From after its marker to its end, its children included.
    pub(super) span: Range<usize>,
    pub(super) children: Vec<Bullet>,
}

impl Bullet {
    /// Its text up to its first child.
    pub(super) fn lead(&self, file: &str) -> Range<usize> {
        let before_child = |child: &Self| file[..child.span.start].rfind(['\n', '\r']);
        let end = self.children.first().and_then(before_child).unwrap_or(self.span.end);
        trimmed(file, self.span.start..end.max(self.span.start))
    }
}

/// Each block with its whole span. Quotations and indented code are left out.
pub(super) fn parse(file: &str) -> Result<Vec<(Block, Range<usize>)>, Problem> {
    let options = Options::ENABLE_TABLES;
    let (mut blocks, mut open, mut quotes) = (Vec::new(), Vec::<Bullet>::new(), 0);
    for (event, span) in Parser::new_ext(file, options).into_offset_iter() {
        let block = match event {
            Event::Start(Tag::BlockQuote(_)) => {
                quotes += 1;
                continue;
            }
            Event::End(TagEnd::BlockQuote(_)) => {
                quotes -= 1;
                continue;
            }
            _ if quotes > 0 => continue,
            Event::Start(Tag::Item) if open.len() == MAX_DEPTH => {
                let message = format!("lists are nested more than {MAX_DEPTH} levels deep");
                return Err(Problem::new(message, span.start..span.start).help("flatten them"));
            }
            Event::Start(Tag::Item) => {
                let marked = file[span.clone()]
                    .trim_start()
                    .trim_start_matches(|c: char| c.is_ascii_digit());
                let rest = marked.strip_prefix(['-', '*', '+', '.', ')']).unwrap_or(marked);
                let span = trimmed(file, span.end - rest.len()..span.end);
                open.push(Bullet { span, children: Vec::new() });
                continue;
            }
            Event::End(TagEnd::Item) => {
                match (open.pop(), open.last_mut(), blocks.last_mut()) {
                    (bullet, Some(parent), _) => parent.children.extend(bullet),
                    (bullet, None, Some((Block::List(list), _))) => list.extend(bullet),
                    _ => {}
                }
                continue;
            }
            _ if !open.is_empty() => continue,
            Event::Start(Tag::List(_)) => Block::List(Vec::new()),
            Event::Start(Tag::Heading { level, .. }) => {
                let line = lines(file, span.clone()).next().unwrap_or(span.clone());
                let words = file[line.clone()].trim_start_matches('#');
                Block::Heading {
                    level: level as usize,
                    words: trimmed(file, line.end - words.len()..line.end),
                }
            }
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                Block::Fenced(trimmed(file, span.clone()))
            }
            Event::Start(Tag::HtmlBlock) => Block::Html(trimmed(file, span.clone())),
            Event::Start(Tag::Table(_)) => Block::Table(lines(file, span.clone()).collect()),
            Event::Start(Tag::Paragraph) => {
                // Rows after a blank line, or under a faulty rule, are still rows to their author.
                let is_row = |line: &Range<usize>| file[line.clone()].starts_with('|');
                let rows: Vec<_> = lines(file, span.clone()).filter(is_row).collect();
                if rows.is_empty() {
                    Block::Paragraph(trimmed(file, span.clone()))
                } else {
                    Block::Table(rows)
                }
            }
            _ => continue,
        };
        blocks.push((block, span));
    }
    Ok(blocks)
}

/// `text` without bold, links and escapes. Single stars and underscores stay unless they wrap
/// all of it, since they are more often part of `*.py` or `__init__.py`.
pub(super) fn plain(text: &str) -> String {
    if !text.contains(['*', '_', '[', '~', '<', '\\', '&']) {
        return text.to_owned();
    }
    // The space that does not break keeps a leading `#` or `1.` from starting a block.
    let inline = format!("\u{a0}{}", text.replace(['\r', '\n'], " "));
    let mut plain = String::new();
    for (event, span) in Parser::new_ext(&inline, Options::ENABLE_STRIKETHROUGH).into_offset_iter()
    {
        let (source, is_whole) = (&inline[span.clone()], span.len() == text.len());
        match event {
            Event::Text(text) => plain.push_str(&text),
            Event::InlineHtml(tag) if tag.starts_with("<br") => plain.push('\n'),
            Event::InlineHtml(tag) if tag.starts_with("<!--") => {}
            Event::InlineHtml(_) => plain.push_str(source),
            Event::Code(_) => plain.push_str(&source.replace(r"\|", "|")),
            _ if is_whole => {}
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => {
                plain.push_str(&source[..1])
            }
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if source.starts_with('_') => {
                plain.push_str("__");
            }
            _ => {}
        }
    }
    plain.trim().to_owned()
}
