//! Items that Markdown does not see, though their author meant them. Each is an error, since it
//! would otherwise never be built.

use autoland_model::problem::Problem;

use super::blocks::{Block, Bullet};
use super::rows::is_rule;
use super::sections::Section;
use crate::span;
use crate::status::{self, Status};

/// Fences and comments that are left open over items. `is_list` says that the file has others.
pub(super) fn swallowed(file: &str, sections: &[Section], is_list: bool) -> Vec<Problem> {
    let is_item = |line: &str| {
        bulleted_box(line).is_some()
            || is_list && ["|", "##", "- "].iter().any(|it| line.starts_with(it))
    };
    let problem = |block: &Block| {
        let (text, kind) = match block {
            Block::Fenced(span) if !is_closed(&file[span.clone()], is_list) => {
                (&file[span.clone()], "fence")
            }
            Block::Html(span) if is_open_comment(&file[span.clone()]) => {
                (&file[span.clone()], "comment")
            }
            _ => return None,
        };
        let mut lines = text.lines().map(str::trim);
        let opening = span::of(file, lines.next()?);
        let message = format!("this {kind} is not closed, and hides the items after it");
        lines.any(is_item).then(|| Problem::new(message, opening).help("close it"))
    };
    sections.iter().flat_map(|section| &section.blocks).filter_map(problem).collect()
}

/// A fence that is left open may end with the next one, whose opening is then inside it. A goal
/// loses nothing by that, and may well quote Markdown so.
fn is_closed(fenced: &str, is_list: bool) -> bool {
    let fence = &fenced[..fenced.len() - fenced.trim_start_matches(['`', '~']).len()];
    let mut lines = fenced.split_once('\n').unwrap_or_default().1.lines();
    lines.next_back().is_some_and(|last| last.trim_start().starts_with(fence))
        && !(is_list && lines.any(|line| line.starts_with(fence)))
}

fn is_open_comment(html: &str) -> bool {
    html.starts_with("<!--") && !html.contains("-->")
}

/// The boxes and tables in a section of work that are not read as such.
pub(super) fn unread(file: &str, section: &Section) -> Vec<Problem> {
    let mut problems = Vec::new();
    for block in &section.blocks {
        match block {
            Block::Paragraph(span) => problems.extend(unlisted(file, file[span.clone()].lines())),
            Block::List(bullets) => {
                for bullet in bullets {
                    problems.extend(unknown_box(file, bullet));
                    problems.extend(unlisted(file, file[bullet.span.clone()].lines().skip(1)));
                }
            }
            Block::Html(span) if !file[span.clone()].starts_with("<pre") => {
                let shown = file[span.clone()].split("<!--").next().unwrap_or_default();
                let is_item = |line: &&str| {
                    bulleted_box(line).is_some() || line.starts_with('|') && is_rule(line)
                };
                problems.extend(shown.lines().map(str::trim).find(is_item).map(|line| {
                    Problem::new("this is read as part of the HTML above it", span::of(file, line))
                        .help("put a blank line after the HTML")
                }));
            }
            _ => {}
        }
    }
    problems
}

/// Lines at the margin such as `-[ ] a` and `[ ] a`. Indented ones are part of an item's text.
fn unlisted<'a>(
    file: &'a str,
    lines: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = Problem> {
    lines.filter_map(|line| {
        let (_, text) = leading_box(line.strip_prefix(['-', '*', '+']).unwrap_or(line))?;
        let is_legend = text.starts_with(['=', '-', ':', '—'])
            || text.contains("[x]")
            || status::phrase(text).is_some_and(|(_, length)| length == text.len());
        let problem = Problem::new("this box is not in a list", span::of(file, line));
        (!is_legend).then(|| problem.help("start the line with `- [ ] `"))
    })
}

fn unknown_box(file: &str, bullet: &Bullet) -> Option<Problem> {
    let (sign, _) = leading_box(&file[bullet.lead(file)])?;
    let problem = Problem::new(format!("unknown status `{sign}`"), span::of(file, sign));
    let is_known = Status::leading(file, bullet.span.clone()).is_some();
    (!is_known).then(|| problem.help("write `[ ]`, `[x]`, or `[-]` to leave it out"))
}

fn bulleted_box(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start_matches(|c: char| c.is_ascii_digit());
    leading_box(line.strip_prefix(['-', '*', '+', '.', ')'])?.trim_start())
}

/// A box, known or not, and the text after it. `[P]` and `[1]` are labels.
fn leading_box(text: &str) -> Option<(&str, &str)> {
    let (inside, rest) = text.strip_prefix('[')?.split_once("] ")?;
    let sign = inside.trim();
    let is_box = ["", "x", "X", "o"].contains(&sign)
        || sign.chars().count() == 1 && !sign.contains(char::is_alphanumeric);
    is_box.then(|| (&text[..inside.len() + 2], rest.trim()))
}
