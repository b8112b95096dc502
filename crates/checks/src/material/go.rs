//! Go's test files: whether a change only adds tests, and which tests they declare.

use std::collections::HashSet;

use super::braces::Token::{Comment, Group, Sign, Word};
use super::braces::{self, Statement, Token, extends, words};
use crate::tree::{self, is_one_of};

/// A file whose name ends in one of these is built for that platform alone.
const PLATFORMS: &str = "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd \
    plan9 solaris wasip1 windows 386 amd64 arm arm64 loong64 mips mipsle mips64 mips64le ppc64 \
    ppc64le riscv64 s390x wasm";

pub(super) fn only_adds(old: Option<&str>, new: &str) -> bool {
    let Some(old) = old else {
        // Go runs these for every test in the package.
        return !new
            .lines()
            .any(|it| it.starts_with("func TestMain(") || it.starts_with("func init("));
    };
    let (Some(before), Some(after)) = (braces::parse(old), braces::parse(new)) else {
        return false;
    };
    let known: HashSet<&str> = words(&before).into_iter().collect();
    let ((old_imports, before), (new_imports, after)) = (split(before), split(after));
    // An import for its side effects runs before every test.
    let is_plain = |import: &Statement| !matches!(import[0], Word("_") | Sign('.'));
    old_imports.iter().all(|import| new_imports.contains(import))
        && new_imports.iter().all(|import| old_imports.contains(import) || is_plain(import))
        && extends(&before, &after, |_, _| false, |new| is_harmless(new, &known))
}

/// The imports, one statement each, and the rest.
fn split(statements: Vec<Statement>) -> (Vec<Statement>, Vec<Statement>) {
    let (mut imports, mut rest) = (Vec::new(), Vec::new());
    for mut statement in statements {
        match &mut statement[..] {
            [Word("import"), Group('(', inner), ..] => imports.append(inner),
            [Word("import"), _, ..] => imports.push(statement.split_off(1)),
            _ => rest.push(statement),
        }
    }
    (imports, rest)
}

fn is_harmless(statement: &Statement, known: &HashSet<&str>) -> bool {
    let is_free = |name: &str| !known.contains(name) && !is_one_of(name, "init TestMain _");
    let has_no_call = |tokens: &[Token]| !tokens.iter().any(|token| matches!(token, Group('(', _)));
    let skips = words(std::slice::from_ref(statement))
        .iter()
        .any(|word| is_one_of(word, "Skip Skipf SkipNow"));
    !skips
        && match &statement[..] {
            [Word("func" | "type" | "const"), Word(name), ..] => is_free(name),
            [Word("var"), Word(name), value @ ..] => is_free(name) && has_no_call(value),
            // A method, of a type that is new too.
            [Word("func"), Group('(', receiver), ..] => {
                words(receiver).last().is_some_and(|it| is_free(it))
            }
            _ => false,
        }
}

/// Whether Go leaves the file out of some builds, or of all.
pub(crate) fn is_conditional(path: &str, text: &str) -> bool {
    let stem = tree::file_name(path).trim_end_matches(".go").trim_end_matches("_test");
    let is_constraint = |it: &Statement| matches!(it[0], Comment(text) if text.starts_with("//go:build") || text.starts_with("// +build"));
    stem.is_empty()
        || stem.starts_with(['_', '.'])
        || tree::folders(path).any(|name| name.starts_with('_'))
        || stem.rsplit_once('_').is_some_and(|(_, end)| is_one_of(end, PLATFORMS))
        || braces::parse(text).unwrap_or_default().iter().any(is_constraint)
}

pub(super) fn declared_tests(path: &str, text: &str) -> Vec<String> {
    if !path.ends_with("_test.go") || is_conditional(path, text) {
        return Vec::new();
    }
    let name = |statement: &Statement| {
        let [Word("func"), Word(name), Group('(', parameters), Group('{', body), ..] =
            &statement[..]
        else {
            return None;
        };
        let is_test =
            name.strip_prefix("Test").is_some_and(|it| !it.starts_with(char::is_lowercase))
                && words(parameters).last() == Some(&"T");
        (is_test && !words(body).iter().any(|word| word.starts_with("Skip")))
            .then(|| name.to_string())
    };
    braces::parse(text).unwrap_or_default().iter().filter_map(name).collect()
}
