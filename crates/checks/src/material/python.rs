//! Whether a change to a Python test file only adds tests. In doubt, it does not.

use std::collections::HashSet;

use super::python_blocks::{self, Block, Line};
use crate::tree::{self, is_one_of};

/// Decorators that affect nothing but the function under them.
const DECORATORS: &str = "pytest.mark. mark. pytest.fixture fixture patch mock.patch \
    unittest.mock.patch given example settings staticmethod classmethod property dataclass \
    dataclasses.dataclass contextmanager contextlib.contextmanager";
/// Parts of a decorator or an import that keep tests from running, or reach other tests.
const FAR_REACHING: &str = "skip skipif skipIf skipUnless xfail expectedFailure autouse";
/// Names that pytest or unittest calls or reads of its own accord, in lower case.
const HOOK_PREFIXES: &str =
    "setup teardown asyncsetup asyncteardown pytest_ pytestmark load_tests __";
/// Calls that a new module may make as it is imported, since they only compute a value.
const PURE_CALLS: &str = "Path resolve absolute joinpath with_name dirname abspath join str compile \
    dict list set tuple range frozenset Decimal date datetime dedent param";

pub(super) fn only_adds(path: &str, old: Option<&str>, new: &str) -> bool {
    let (Some(before), Some(after)) =
        (python_blocks::parse(old.unwrap_or_default()), python_blocks::parse(new))
    else {
        return false;
    };
    if old.is_some() {
        let mut known = HashSet::new();
        collect_names(&before, &mut known);
        return extends(&before, &after, &known, false);
    }
    // pytest puts a test's folder first on the import path, so any other module there can stand in
    // for the product's.
    let name = tree::file_name(path);
    let is_tests = name.starts_with("test_") || name.ends_with("_test.py");
    let is_marker = name == "__init__.py" && after.is_empty();
    is_marker || (is_tests && after.iter().all(suits_new_module))
}

/// Whether `after` is `before` with harmless statements put in.
fn extends(before: &[Block], after: &[Block], known: &HashSet<&str>, in_class: bool) -> bool {
    let (old_imports, new_imports) = (imports(before), imports(after));
    let mut added_imports = new_imports.iter().filter(|import| !old_imports.contains(import));
    let keeps_imports =
        old_imports.iter().eq(new_imports.iter().filter(|it| old_imports.contains(it)))
            && added_imports.all(|(_, name)| !in_class && !is_hook(name) && !known.contains(name));

    let siblings: HashSet<&str> = before.iter().filter_map(defined_name).collect();
    let mut pending = before.iter().filter(|block| imported(block).is_none()).peekable();
    let mut statements = after.iter().filter(|block| imported(block).is_none());
    let keeps_the_rest = statements.all(|block| {
        let is_same_head =
            |old: &&Block| old.line == block.line && old.decorators == block.decorators;
        if let Some(old) = pending.next_if(is_same_head) {
            return old.body == block.body
                || (is_class(old) && extends(&old.body, &block.body, known, true));
        }
        defined_name(block).is_some_and(|name| {
            let is_test = name.starts_with("test") || name.starts_with("Test");
            // A method with any other name may override one that the class inherits.
            let is_free = (is_test && in_class && !siblings.contains(name))
                || (!known.contains(name) && (!in_class || name.starts_with('_')));
            is_free && !is_hook(name) && is_inert_definition(block)
        })
    });
    keeps_imports && keeps_the_rest && pending.next().is_none()
}

fn suits_new_module(block: &Block) -> bool {
    let code = &block.line.code;
    if let Some(name) = defined_name(block) {
        return !is_hook(name) && is_inert_definition(block);
    }
    let is_main_guard = code == r#"if __name__ == "":"#
        && block.line.strings[0].trim_matches(['"', '\'']) == "__main__";
    imported(block).is_some() || is_main_guard || is_constant(block)
}

/// Whether defining it runs nothing that could reach another test.
fn is_inert_definition(block: &Block) -> bool {
    let is_usual = |decorator: &Line| {
        DECORATORS.split(' ').any(|known| decorator.code[1..].starts_with(known))
            && !words(&decorator.code).any(|word| is_one_of(word, FAR_REACHING))
            // A fixture can be given the name of one that existing tests use.
            && !(decorator.code.contains("fixture") && words(&decorator.code).any(|w| w == "name"))
    };
    let is_member = |it: &Block| match defined_name(it) {
        Some(_) => is_inert_definition(it),
        None => is_constant(it),
    };
    let parameters = block.line.code.split_once('(').map_or("", |(_, rest)| rest);
    block.decorators.iter().all(is_usual)
        && calls_are_pure(parameters)
        && (!is_class(block) || block.body.iter().all(is_member))
}

/// A docstring, `pass`, or a plain name given a value.
fn is_constant(block: &Block) -> bool {
    let code = &block.line.code;
    let target = code.split(['=', ':']).next().unwrap_or_default().trim();
    let binds_name =
        words(target).eq([target]) && !is_hook(target) && code.matches(" = ").count() < 2;
    block.body.is_empty()
        && !code.contains(';')
        && (is_one_of(code, r#""" r"" ..."#) || (binds_name && calls_are_pure(code)))
}

fn calls_are_pure(code: &str) -> bool {
    code.match_indices('(').all(|(at, _)| {
        let callee = code[..at].trim_end().rsplit(|c| !is_word(c)).next().unwrap_or_default();
        callee.is_empty() || is_one_of(callee, PURE_CALLS)
    })
}

fn is_hook(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name == "*" || HOOK_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix))
}

pub(super) fn is_class(block: &Block) -> bool {
    block.line.code.starts_with("class ")
}

pub(super) fn defined_name(block: &Block) -> Option<&str> {
    let code = &block.line.code;
    let keywords = ["def ", "async def ", "class "];
    words(keywords.iter().find_map(|keyword| code.strip_prefix(keyword))?).next()
}

/// What an import statement fetches, and the name that it gives each.
fn imported(block: &Block) -> Option<Vec<(String, &str)>> {
    let code = Some(&block.line.code).filter(|code| !code.contains(';'))?;
    let (module, names) = match code.strip_prefix("from ") {
        Some(rest) => rest.split_once(" import")?,
        None => ("", code.strip_prefix("import ")?),
    };
    let names = names.split(',').map(|name| name.trim_matches([' ', '(', ')']));
    let entries = names.filter(|name| !name.is_empty()).map(|name| {
        let bound = name.rsplit(' ').next().and_then(|last| last.split('.').next());
        (format!("{module} {name}"), bound.unwrap_or(name))
    });
    Some(entries.collect())
}

fn imports(blocks: &[Block]) -> Vec<(String, &str)> {
    blocks.iter().filter_map(imported).flatten().collect()
}

/// Every name that the blocks define or use, apart from attributes.
fn collect_names<'a>(blocks: &'a [Block], names: &mut HashSet<&'a str>) {
    for block in blocks {
        for line in block.decorators.iter().chain([&block.line]) {
            let code = match line.code.strip_prefix("from ") {
                Some(rest) => rest.split_once(" import").map_or(rest, |(_, names)| names),
                None => &line.code,
            };
            let chains = code.split(|c| !is_word(c) && c != '.');
            names.extend(chains.filter_map(|chain| chain.split('.').find(|name| *name != "self")));
            // Fixtures are also asked for by name, in a string.
            names.extend(line.strings.iter().map(|string| string.trim_matches(['"', '\''])));
        }
        collect_names(&block.body, names);
    }
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c| !is_word(c)).filter(|word| !word.is_empty())
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
