//! Python source as a tree of statements, by indentation.

/// A statement, with what is indented under it.
#[derive(PartialEq, Eq)]
pub(super) struct Block {
    pub(super) decorators: Vec<Line>,
    pub(super) line: Line,
    pub(super) body: Vec<Block>,
}

/// One logical line, without comments.
#[derive(PartialEq, Eq)]
pub(super) struct Line {
    /// The code on one line, with `""` for each string.
    pub(super) code: String,
    pub(super) strings: Vec<String>,
}

/// Python's own limit is the same.
const MAX_DEPTH: usize = 100;

/// `None` if quotes, brackets or indentation do not work out.
pub(super) fn parse(text: &str) -> Option<Vec<Block>> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = logical_lines(&text)?.into_iter().peekable();
    let blocks = blocks(&mut lines, 0, 0)?;
    lines.next().is_none().then_some(blocks)
}

type Lines = std::iter::Peekable<std::vec::IntoIter<(usize, Line)>>;

fn blocks(lines: &mut Lines, indent: usize, depth: usize) -> Option<Vec<Block>> {
    let (mut found, mut decorators) = (Vec::new(), Vec::new());
    while let Some((_, line)) = lines.next_if(|(own, _)| *own == indent) {
        if line.code.starts_with('@') {
            decorators.push(line);
            continue;
        }
        let body = match lines.peek() {
            Some(&(inner, _)) if inner > indent && depth < MAX_DEPTH => {
                blocks(lines, inner, depth + 1)?
            }
            _ => Vec::new(),
        };
        found.push(Block { decorators: std::mem::take(&mut decorators), line, body });
    }
    decorators.is_empty().then_some(found)
}

fn logical_lines(text: &str) -> Option<Vec<(usize, Line)>> {
    let (mut lines, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let indent = rest.len() - rest.trim_start_matches([' ', '\t']).len();
        let (mut code, mut strings, mut brackets) = (String::new(), Vec::new(), 0_usize);
        while let Some(c) = rest.chars().next() {
            let mut length = c.len_utf8();
            match c {
                '#' => length = rest.find('\n').unwrap_or(rest.len()),
                '\'' | '"' => {
                    length = string_length(rest)?;
                    strings.push(rest[..length].to_owned());
                    code.push_str("\"\"");
                }
                '\\' if rest.starts_with("\\\n") => length = 2,
                // A form feed resets Python's count of the indentation.
                '\x0c' => return None,
                '(' | '[' | '{' => {
                    brackets += 1;
                    code.push(c);
                }
                ')' | ']' | '}' => {
                    brackets = brackets.checked_sub(1)?;
                    code.truncate(code.trim_end().len());
                    code.push(c);
                }
                _ if !c.is_whitespace() => code.push(c),
                _ if code.ends_with([' ', '(', '[', '{']) => {}
                _ => code.push(' '),
            }
            rest = &rest[length..];
            if c == '\n' && brackets == 0 {
                break;
            }
        }
        if brackets > 0 {
            return None;
        } else if !code.trim().is_empty() {
            lines.push((indent, Line { code: code.trim().to_owned(), strings }));
        }
    }
    Some(lines)
}

/// The length of the string literal that `text` starts with.
fn string_length(text: &str) -> Option<usize> {
    let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| text.starts_with(quote))?;
    let mut at = quote.len();
    loop {
        match text.as_bytes().get(at..)? {
            rest if rest.starts_with(quote.as_bytes()) => return Some(at + quote.len()),
            [b'\n', ..] if quote.len() == 1 => return None,
            [b'\\', ..] => at += 2,
            _ => at += 1,
        }
    }
}
