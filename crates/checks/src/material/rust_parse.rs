//! Rust text to syntax, keeping what it can of a broken file, and syntax to comparable text.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

const MAX_DEPTH: usize = 128;

/// Why a file has no syntax tree at all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unreadable {
    /// Its brackets, quotes or comments do not close, so the compiler refuses it too.
    Unbalanced,
    /// It may well compile.
    TooDeep,
}

/// The items that parse, and the tokens of those that do not.
pub(super) fn parse(text: &str) -> Result<(syn::File, Vec<TokenStream>), Unreadable> {
    let text = text.trim_start_matches('\u{feff}');
    let has_shebang = text.starts_with("#!/");
    let text = if has_shebang { &text[text.find('\n').unwrap_or(text.len())..] } else { text };
    let tokens: TokenStream = text.parse().map_err(|_| Unreadable::Unbalanced)?;
    if is_deeper_than(&tokens, MAX_DEPTH) {
        return Err(Unreadable::TooDeep);
    }
    let mut broken = Vec::new();
    let file = syn::parse2(tokens.clone()).or_else(|_| syn::parse2(salvage(tokens, &mut broken)));
    Ok((file.map_err(|_| Unreadable::TooDeep)?, broken))
}

fn is_deeper_than(tokens: &TokenStream, levels: usize) -> bool {
    tokens.clone().into_iter().any(|token| match token {
        TokenTree::Group(group) => levels == 0 || is_deeper_than(&group.stream(), levels - 1),
        _ => false,
    })
}

/// Returns the items among `tokens` that parse, and moves the others to `broken`.
fn salvage(tokens: TokenStream, broken: &mut Vec<TokenStream>) -> TokenStream {
    let mut kept = TokenStream::new();
    for mut item in rough_items(tokens) {
        if let [.., TokenTree::Ident(keyword), _, TokenTree::Group(body)] = &mut item[..]
            && keyword == "mod"
        {
            *body = Group::new(body.delimiter(), salvage(body.stream(), broken));
        }
        let item: TokenStream = item.into_iter().collect();
        let parses = match kept.is_empty() || item.to_string().starts_with("# !") {
            true => {
                syn::parse2::<syn::File>(kept.clone().into_iter().chain(item.clone()).collect())
                    .is_ok()
            }
            false => syn::parse2::<syn::Item>(item.clone()).is_ok(),
        };
        if parses { kept.extend(item) } else { broken.push(item) }
    }
    kept
}

/// Cuts after each `;`, body and inner attribute, and before an attribute that follows code.
fn rough_items(tokens: TokenStream) -> Vec<Vec<TokenTree>> {
    let is = |token: &TokenTree, c| matches!(token, TokenTree::Punct(it) if it.as_char() == c);
    let (mut items, mut item, mut has_code) = (Vec::new(), Vec::new(), false);
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        has_code |= matches!(token, TokenTree::Ident(_) | TokenTree::Literal(_));
        let is_body = matches!(&token, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace);
        let ends = is(&token, ';')
            || matches!(&item[..], [hash, bang] if is(hash, '#') && is(bang, '!'))
            || tokens.peek().is_none_or(|next| {
                (has_code && is(next, '#')) || (is_body && matches!(next, TokenTree::Ident(_)))
            });
        item.push(token);
        if ends {
            items.push(std::mem::take(&mut item));
            has_code = false;
        }
    }
    items
}

/// The tokens as words, without doc comments and without what rustfmt may add or take away.
pub(super) fn words(tokens: TokenStream) -> Vec<String> {
    let mut words = Vec::new();
    push_words(tokens, &mut words);
    words
}

fn push_words(tokens: TokenStream, words: &mut Vec<String>) {
    for token in tokens {
        let TokenTree::Group(group) = token else {
            let word = token.to_string();
            if word == ">" {
                words.pop_if(|last| last == ",");
            }
            words.push(word);
            continue;
        };
        let inner: Vec<TokenTree> = group.stream().into_iter().collect();
        let follows = |marks: &[&str]| words.iter().rev().take(marks.len()).eq(marks.iter().rev());
        let is_doc = matches!(&inner[..], [TokenTree::Ident(name), _, TokenTree::Literal(_)] if name == "doc");
        let is_expression =
            !inner.iter().any(|token| matches!(token, TokenTree::Punct(it) if it.as_char() == ';'));
        let (open, close) = match group.delimiter() {
            Delimiter::Bracket if is_doc && (follows(&["#"]) || follows(&["#", "!"])) => {
                words.pop_if(|last| last == "!");
                words.pop();
                continue;
            }
            // rustfmt puts braces around a closure's or an arm's body when it grows long.
            Delimiter::Brace if is_expression && (follows(&["|"]) || follows(&["=", ">"])) => {
                push_words(group.stream(), words);
                continue;
            }
            Delimiter::Brace | Delimiter::None => ("{", "}"),
            Delimiter::Bracket => ("[", "]"),
            Delimiter::Parenthesis => ("(", ")"),
        };
        words.push(open.into());
        push_words(group.stream(), words);
        words.pop_if(|last| last == ",");
        words.push(close.into());
    }
}
