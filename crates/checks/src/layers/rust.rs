//! Imports in Rust: `use`, and paths written out in code.
//!
//! A module's place is its path without `.rs` or `/mod.rs`.

use std::collections::HashMap;

use super::files::{Files, Language};
use super::rust_crates::Crates;
use super::tokens::Token::{self, Sign, Word};
use super::tokens::Tokens;
use super::{Import, Resolver};
use crate::tree::{join, split};

/// How deep modules within a file are followed.
const MAX_NESTING: usize = 64;

pub(super) struct Rust<'a> {
    files: &'a Files,
    crates: Crates<'a>,
}

/// What the first word of a path can mean at some point in a file.
struct Scope<'a> {
    root: String,
    crates: Option<&'a HashMap<String, String>>,
    module: String,
}

/// How far a path has been followed.
#[derive(Clone)]
enum Reached {
    Nothing,
    Module(String),
    /// Something that is defined in this module.
    Item(String),
    Elsewhere,
}

impl<'a> Rust<'a> {
    pub(super) fn new(files: &'a Files) -> Self {
        Self { files, crates: Crates::new(files) }
    }

    fn step(&self, reached: Reached, word: &str, scope: &Scope) -> Reached {
        let child = |module: &str| {
            let place = join(module, word);
            let has = |ending| self.files.has_file(&format!("{place}{ending}"));
            (has(".rs") || has("/mod.rs") || self.files.has_folder(&place)).then_some(place)
        };
        match (reached, word) {
            (Reached::Nothing, "crate") => Reached::Module(scope.root.clone()),
            (Reached::Nothing, "self") => Reached::Module(scope.module.clone()),
            (Reached::Nothing, "super") => Reached::Module(split(&scope.module).0.to_owned()),
            (Reached::Nothing, _) => child(&scope.module)
                .or_else(|| scope.crates?.get(word).cloned())
                .map_or(Reached::Elsewhere, Reached::Module),
            (Reached::Module(module), "super") => Reached::Module(split(&module).0.to_owned()),
            (Reached::Module(module), _) => {
                child(&module).map_or(Reached::Item(module), Reached::Module)
            }
            (ended, _) => ended,
        }
    }

    /// The places of the path or the tree of paths at `index`, and the index after it.
    fn follow(&self, tokens: &Tokens, mut index: usize, scope: &Scope) -> (Vec<String>, usize) {
        let (mut places, mut groups, mut reached) = (Vec::new(), Vec::new(), Reached::Nothing);
        loop {
            let is_leaf = match tokens.from(index) {
                [Word("as"), Word(_), ..] if !groups.is_empty() => {
                    index += 1;
                    false
                }
                [Word(word), rest @ ..] => {
                    reached = self.step(reached, word, scope);
                    !rest.starts_with(&[Sign(b':'), Sign(b':')])
                }
                [Sign(b':'), ..] => false,
                [Sign(b'*' | b'<'), ..] => true,
                [Sign(b'{'), ..] => {
                    groups.push(reached.clone());
                    false
                }
                [Sign(b','), ..] if !groups.is_empty() => false,
                [Sign(b'}'), ..] if groups.pop().is_some() => {
                    if groups.is_empty() {
                        return (places, index + 1);
                    }
                    reached = groups.last().cloned().unwrap_or(Reached::Nothing);
                    false
                }
                _ => return (places, index),
            };
            index += 1;
            if is_leaf {
                if let Reached::Module(place) | Reached::Item(place) = reached {
                    places.push(place);
                }
                let Some(group) = groups.last() else { return (places, index) };
                reached = group.clone();
            }
        }
    }
}

impl Resolver for Rust<'_> {
    fn imports(&self, path: &str, text: &str) -> Vec<Import> {
        let tokens = Tokens::of(text, Language::Rust);
        let module = match split(path) {
            (folder, "mod.rs" | "lib.rs" | "main.rs") => folder,
            _ => path.trim_end_matches(".rs"),
        };
        let (root, crates) = (self.crates.root(path), self.crates.known_to(path));
        let mut scope = Scope { root, crates, module: module.to_owned() };
        // How many braces were open at the start of each module that is open within the file.
        let mut modules = Vec::new();
        let (mut found, mut index, mut braces) = (Vec::new(), 0, 0);
        while index < tokens.list.len() {
            let (mut places, mut end) = (Vec::new(), index + 1);
            match tokens.from(index) {
                [Sign(b'#'), Sign(b'!'), rest @ ..] if marks_test(rest) && braces == 0 => break,
                [Sign(b'#'), rest @ ..] if marks_test(rest) => end += item_length(rest),
                // This says who may see an item, and imports nothing.
                [Word("pub"), Sign(b'('), Word("in"), ..] => {
                    end = self.follow(&tokens, index + 3, &scope).1;
                }
                [Word("mod"), Word(name), Sign(b'{'), ..] if modules.len() < MAX_NESTING => {
                    modules.push(braces);
                    scope.module = join(&scope.module, name);
                }
                [Sign(b'{'), ..] => braces += 1,
                [Sign(b'}'), ..] => {
                    braces -= 1;
                    if modules.pop_if(|open| *open == braces).is_some() {
                        scope.module = split(&scope.module).0.to_owned();
                    }
                }
                [Word("use"), ..] => (places, end) = self.follow(&tokens, index + 1, &scope),
                [Word(_), Sign(b':'), Sign(b':'), ..] => {
                    (places, end) = self.follow(&tokens, index, &scope);
                }
                _ => {}
            }
            let import = |place| Import { span: tokens.span(index..end), place };
            found.extend(places.into_iter().map(import));
            index = end;
        }
        found
    }
}

/// Whether `tokens` start with the brackets of an attribute that keeps an item for tests.
fn marks_test(tokens: &[Token]) -> bool {
    let [Sign(b'['), attribute @ ..] = tokens else { return false };
    matches!(
        attribute,
        [Word("test"), Sign(b']'), ..]
            | [Word("cfg"), Sign(b'('), Word("test"), ..]
            | [Word("cfg"), Sign(b'('), Word("all"), Sign(b'('), Word("test"), ..]
    )
}

/// How many of `tokens` the item at their start takes up, or the rest of its block for a field.
fn item_length(tokens: &[Token]) -> usize {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate() {
        match (token, depth) {
            (Sign(b'}' | b')' | b']'), 0) => return index,
            (Sign(b';'), 0) | (Sign(b'}'), 1) => return index + 1,
            (Sign(b'{' | b'(' | b'['), _) => depth += 1,
            (Sign(b'}' | b')' | b']'), _) => depth -= 1,
            _ => {}
        }
    }
    tokens.len()
}
