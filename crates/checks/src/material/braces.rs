//! JavaScript, TypeScript or Go source as statements of tokens, nested by their brackets.

const MAX_DEPTH: usize = 100;

/// The tokens up to a `;`, or up to the end of a line that nothing continues.
pub(super) type Statement<'a> = Vec<Token<'a>>;

#[derive(PartialEq, Eq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    /// A string or a pattern, with its quotes.
    Text(&'a str),
    Comment(&'a str),
    Sign(char),
    /// The opening bracket, and what it holds.
    Group(char, Vec<Statement<'a>>),
}

/// `None` if brackets or comments do not close.
pub(super) fn parse(text: &str) -> Option<Vec<Statement<'_>>> {
    statements(&mut text.trim_start_matches('\u{feff}'), None, 0)
}

/// Every word in `statements`, at any depth.
pub(super) fn words<'a>(statements: &[Statement<'a>]) -> Vec<&'a str> {
    let of_token = |token: &Token<'a>| match token {
        Token::Word(word) => vec![*word],
        Token::Group(_, inner) => words(inner),
        _ => Vec::new(),
    };
    statements.iter().flatten().flat_map(of_token).collect()
}

/// Whether `after` has each statement of `before` in order, as `is_kept` sees it, and `may_add`
/// allows the others.
pub(super) fn extends<'a>(
    before: &[Statement<'a>],
    after: &[Statement<'a>],
    is_kept: impl Fn(&Statement<'a>, &Statement<'a>) -> bool,
    may_add: impl Fn(&Statement<'a>) -> bool,
) -> bool {
    let is_remark = |statement: &Statement| {
        matches!(statement[..], [Token::Comment(text)]
            if !["go:", "+build", "-environment"].iter().any(|directive| text.contains(directive)))
    };
    let mut pending = before.iter().peekable();
    after.iter().all(|new| {
        pending.next_if(|old| *old == new || is_kept(old, new)).is_some()
            || is_remark(new)
            || may_add(new)
    }) && pending.next().is_none()
}

fn statements<'a>(
    rest: &mut &'a str,
    close: Option<char>,
    depth: usize,
) -> Option<Vec<Statement<'a>>> {
    let mut found = vec![Statement::new()];
    loop {
        let current = found.last_mut()?;
        let next = rest.chars().next();
        if next == close {
            *rest = &rest[close.map_or(0, char::len_utf8)..];
            found.retain(|statement| !statement.is_empty());
            return Some(found);
        }
        let c = next?;
        if let Some((token, length)) = literal(rest, current.last()) {
            current.push(token);
            *rest = &rest[length..];
            continue;
        }
        *rest = &rest[c.len_utf8()..];
        match c {
            '(' | '[' | '{' if depth < MAX_DEPTH => {
                let close = [')', ']', '}']["([{".find(c)?];
                current.push(Token::Group(c, statements(rest, Some(close), depth + 1)?));
            }
            '(' | '[' | '{' | ')' | ']' | '}' => return None,
            ';' => found.push(Statement::new()),
            '\n' if !goes_on(current, rest) => found.push(Statement::new()),
            _ if c.is_whitespace() => {}
            _ => current.push(Token::Sign(c)),
        }
    }
}

fn goes_on(statement: &Statement, rest: &str) -> bool {
    let last = statement.iter().rfind(|token| !matches!(token, Token::Comment(_)));
    matches!(last, Some(Token::Sign(_)))
        || (last.is_some() && rest.trim_start().starts_with(['.', '?', ':', '&', '|', '+']))
}

/// The word, string, pattern or comment that `text` starts with, and its length.
fn literal<'a>(text: &'a str, previous: Option<&Token>) -> Option<(Token<'a>, usize)> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let starts_value = matches!(previous, None | Some(Token::Word("return")))
        || matches!(previous, Some(Token::Sign(sign)) if *sign != '<');
    let (kind, length): (fn(&'a str) -> Token<'a>, _) = match text.chars().next()? {
        '/' if text.starts_with("//") => (Token::Comment, text.find('\n').unwrap_or(text.len())),
        '/' if text.starts_with("/*") => (Token::Comment, text[2..].find("*/")? + 4),
        '/' if starts_value => (Token::Text, quoted_length(text, b'/')?),
        quote @ ('"' | '\'' | '`') => (Token::Text, quoted_length(text, quote as u8)?),
        c if is_word(c) => (Token::Word, text.find(|c| !is_word(c)).unwrap_or(text.len())),
        _ => return None,
    };
    Some((kind(&text[..length]), length))
}

/// `None` for a quote that its line does not close, such as an apostrophe in JSX.
fn quoted_length(text: &str, quote: u8) -> Option<usize> {
    let mut at = 1;
    loop {
        match *text.as_bytes().get(at)? {
            byte if byte == quote => return Some(at + 1),
            b'\n' if quote != b'`' => return None,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}
