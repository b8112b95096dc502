//! Imports in Python.

use std::collections::HashSet;

use super::files::{Files, Language};
use super::tokens::Token::{Sign, Word};
use super::tokens::Tokens;
use super::{Import, Resolver};
use crate::tree::{ancestors, join};

pub(super) struct Python<'a> {
    files: &'a Files,
    /// The folders with Python files somewhere in them.
    packages: HashSet<&'a str>,
}

impl<'a> Python<'a> {
    pub(super) fn new(files: &'a Files) -> Self {
        let modules = files.named(|name| name.ends_with(".py"));
        Self { files, packages: modules.into_iter().flat_map(ancestors).collect() }
    }

    /// The folders that absolute imports in the file at `path` start from, nearest first.
    fn roots(&self, path: &str) -> Vec<String> {
        let marks = ["pyproject.toml", "setup.py", "manage.py", "requirements.txt"];
        let is_project = |folder: &&str| {
            folder.is_empty() || marks.iter().any(|mark| self.files.has_file(&join(folder, mark)))
        };
        ancestors(path).filter(is_project).flat_map(|it| [it.to_owned(), join(it, "src")]).collect()
    }

    /// The file or the package of the module `name` in `folder`.
    fn module(&self, folder: &str, name: &[&str]) -> Option<String> {
        let place = join(folder, &name.join("/"));
        let file = format!("{place}.py");
        if self.files.has_file(&file) {
            return Some(file);
        }
        self.packages.contains(&*place).then_some(place)
    }

    /// The places of `from … import …`, whose module is at `index`, and the index after it all.
    fn taken(
        &self,
        tokens: &Tokens,
        index: usize,
        path: &str,
        roots: &[String],
    ) -> (Vec<String>, usize) {
        let dots = tokens.from(index).iter().take_while(|token| **token == Sign(b'.')).count();
        let (name, after) = match tokens.from(index + dots) {
            [Word("import"), ..] => (Vec::new(), index + dots),
            _ => tokens.dotted(index + dots),
        };
        let [Word("import"), ..] = tokens.from(after) else { return (Vec::new(), after) };
        let (members, end) = names(tokens, after + 1);
        let module = match dots {
            0 => roots.iter().find_map(|root| self.module(root, &name)),
            _ => ancestors(path).nth(dots - 1).and_then(|folder| self.module(folder, &name)),
        };
        let Some(module) = module else { return (Vec::new(), end) };
        let place = |member: &Vec<&str>| self.module(&module, member).unwrap_or(module.clone());
        (members.iter().map(place).collect(), end)
    }
}

impl Resolver for Python<'_> {
    fn imports(&self, path: &str, text: &str) -> Vec<Import> {
        let (tokens, roots) = (Tokens::of(text, Language::Python), self.roots(path));
        let (mut found, mut index) = (Vec::new(), 0);
        while let Some(token) = tokens.list.get(index) {
            let (places, end) = match token {
                Word("from") => self.taken(&tokens, index + 1, path, &roots),
                Word("import") => {
                    let (modules, end) = names(&tokens, index + 1);
                    let place = |name: &Vec<_>| roots.iter().find_map(|it| self.module(it, name));
                    (modules.iter().filter_map(place).collect(), end)
                }
                _ => (Vec::new(), index + 1),
            };
            let import = |place| Import { span: tokens.span(index..end), place };
            found.extend(places.into_iter().map(import));
            index = end;
        }
        found
    }
}

/// The names listed from `index` on, without their aliases, and the index after them.
fn names<'a>(tokens: &Tokens<'a>, mut index: usize) -> (Vec<Vec<&'a str>>, usize) {
    let (mut names, mut in_brackets) = (Vec::new(), false);
    loop {
        match tokens.from(index) {
            [Word("as"), Word(_), ..] => index += 1,
            [Word(_), ..] => {
                let (name, after) = tokens.dotted(index);
                names.push(name);
                index = after - 1;
            }
            [Sign(b'*'), ..] => names.push(vec!["*"]),
            [Sign(b'('), ..] => in_brackets = true,
            [Sign(b')'), ..] => return (names, index + 1),
            [Sign(b','), ..] => {}
            [Sign(b'\n'), ..] if in_brackets => {}
            _ => return (names, index),
        }
        index += 1;
    }
}
