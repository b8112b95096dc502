//! Whether a change to a JavaScript or TypeScript test file only adds tests. In doubt, it does not.

use std::collections::HashSet;
use std::slice;

use super::braces::Token::{Comment, Group, Sign, Text, Word};
use super::braces::{self, Statement, Token, extends, words};
use crate::tree::is_one_of;

const DECLARATIONS: &str = "test it describe suite context specify";
/// Members that keep tests from running, or turn their results round.
const SWITCHES: &str = "only skip todo skipIf runIf fixme fail fails failing";
/// Members of `vi` and `jest` that act on the whole file, wherever they are written.
const HOISTED: &str = "mock unmock hoisted enableAutomock disableAutomock";

pub(super) fn only_adds(old: Option<&str>, new: &str) -> bool {
    let Some(old) = old else {
        // Under Mocha, one `.only` switches off every other file.
        return ![".only(", ".skip(", ".skipIf(", ".fixme("].iter().any(|it| new.contains(it));
    };
    let (Some(before), Some(after)) = (braces::parse(old), braces::parse(new)) else {
        return false;
    };
    adds_to(&before, &after, &words(&before).into_iter().collect())
}

fn adds_to(before: &[Statement], after: &[Statement], known: &HashSet<&str>) -> bool {
    let is_kept = |old: &Statement, new: &Statement| match (body(old), body(new)) {
        (Some((old_head, old)), Some((new_head, new))) => {
            old_head == new_head && adds_to(old, new, known)
        }
        _ => imports_more(old, new, known),
    };
    extends(before, after, is_kept, |new| is_harmless(new, known))
}

type Head<'a> = [&'a [Token<'a>]; 2];

/// For `describe("title", () => { ... })`, what comes before the braces and what is in them.
fn body<'a>(statement: &'a Statement) -> Option<(Head<'a>, &'a [Statement<'a>])> {
    let [callee @ .., Group('(', arguments)] = &statement[..] else { return None };
    let [arguments] = &arguments[..] else { return None };
    let [head @ .., Group('{', body)] = &arguments[..] else { return None };
    let is_group = callee.iter().any(|it| matches!(it, Word("describe" | "suite" | "context")));
    is_group.then_some(([callee, head], body))
}

/// Whether `new` is the import `old`, with more names in its braces.
fn imports_more(old: &Statement, new: &Statement, known: &HashSet<&str>) -> bool {
    let is_import = old[0] == Word("import") || old.contains(&Word("require"));
    let has_more = |(old, new): (&Token, &Token)| match (old, new) {
        (Group('{', old), Group('{', new)) => {
            let new = words(new);
            let kept = new.iter().filter(|name| known.contains(*name));
            let (mut kept, mut old) = (Vec::from_iter(kept.copied()), words(old));
            kept.sort_unstable();
            old.sort_unstable();
            kept == old && !new.contains(&"as")
        }
        _ => false,
    };
    is_import
        && old.len() == new.len()
        && old.iter().zip(new).all(|it| it.0 == it.1 || has_more(it))
}

fn is_harmless(statement: &Statement, known: &HashSet<&str>) -> bool {
    let binds_new_names = |tokens: &[Token]| {
        let names = tokens.iter().flat_map(|token| match token {
            Word(name) => vec![*name],
            Group(_, inner) => words(inner),
            _ => Vec::new(),
        });
        names.filter(|name| !is_one_of(name, "as type")).all(|name| !known.contains(name))
    };
    let code = match &statement[..] {
        [code @ .., Comment(_)] => code,
        code => code,
    };
    let is_inert = match code {
        [Word("import"), names @ .., Word("from"), Text(_)] => binds_new_names(names),
        [Word("const"), name, Sign('='), value @ ..] => {
            let calls = value.iter().any(|token| matches!(token, Group('(', _)));
            let is_function = value.windows(2).any(|pair| pair == [Sign('='), Sign('>')]);
            binds_new_names(slice::from_ref(name))
                && (!calls || is_function || matches!(value, [Word("require"), Group(..)]))
        }
        [Word("async"), Word("function"), name, ..] | [Word("function"), name, ..] => {
            binds_new_names(slice::from_ref(name))
        }
        [Word(callee), members @ .., Group('(', _)] if is_one_of(callee, DECLARATIONS) => {
            members.iter().all(|token| match token {
                Word(member) => is_one_of(member, "each for concurrent serial describe"),
                Sign(sign) => *sign == '.',
                _ => true,
            })
        }
        _ => false,
    };
    is_inert && !reaches_other_tests(code)
}

fn reaches_other_tests(tokens: &[Token]) -> bool {
    let is_reaching = |triple: &[Token]| match triple {
        [Word("vi" | "jest"), Sign('.'), Word(member)] => is_one_of(member, HOISTED),
        [Word(owner), Sign('.'), Word(member)] => {
            is_one_of(owner, DECLARATIONS) && is_one_of(member, SWITCHES)
        }
        [Word(option), Sign(':'), Word("true")] => is_one_of(option, SWITCHES),
        _ => false,
    };
    tokens.windows(3).any(is_reaching)
        || tokens.iter().any(|token| {
            matches!(token, Group(_, inner) if inner.iter().any(|it| reaches_other_tests(it)))
        })
}
