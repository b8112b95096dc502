//! Imports in Go.

use std::collections::HashMap;
use std::iter;

use super::files::{Files, Language};
use super::tokens::Token::{Sign, Text, Word};
use super::tokens::{Tokens, unquoted};
use super::{Import, Resolver};
use crate::tree::{ancestors, join, split};

/// The folders of the project's modules, by module path.
pub(super) struct Go<'a>(HashMap<String, &'a str>);

impl<'a> Go<'a> {
    pub(super) fn new(files: &'a Files) -> Self {
        let module = |path: &'a str| {
            let text = files.read(path)?;
            let rest = text.lines().find_map(|line| line.trim().strip_prefix("module"))?;
            Some((unquoted(rest.split_whitespace().next()?).to_owned(), split(path).0))
        };
        Self(files.named(|name| name == "go.mod").into_iter().filter_map(module).collect())
    }

    fn resolve(&self, package: &str) -> Option<String> {
        let mut modules = iter::once(package).chain(ancestors(package));
        modules.find_map(|module| Some(join(self.0.get(module)?, &package[module.len()..])))
    }
}

impl Resolver for Go<'_> {
    fn imports(&self, _: &str, text: &str) -> Vec<Import> {
        let tokens = Tokens::of(text, Language::Go);
        let mut found = Vec::new();
        let (mut opening, mut in_group) = (None, false);
        for (index, token) in tokens.list.iter().enumerate() {
            match (token, opening) {
                (Word("import"), _) => (opening, in_group) = (Some(index), false),
                (Sign(b'('), Some(_)) => in_group = true,
                (Sign(b')'), _) => opening = None,
                (Text(package), Some(start)) => {
                    let span = tokens.span(if in_group { index } else { start }..index + 1);
                    found.extend(
                        self.resolve(unquoted(package)).map(|place| Import { span, place }),
                    );
                    opening = opening.filter(|_| in_group);
                }
                _ => {}
            }
        }
        found
    }
}
