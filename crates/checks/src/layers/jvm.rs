//! Imports in Java and Kotlin.

use std::collections::{BTreeSet, HashMap};

use super::files::{Files, Language};
use super::tokens::Token::{Sign, Word};
use super::tokens::Tokens;
use super::{Import, Resolver};
use crate::tree::{join, split};

pub(super) struct Jvm<'a> {
    files: &'a Files,
    /// The folders whose files declare each package. In Kotlin they need not match its name.
    packages: HashMap<String, BTreeSet<&'a str>>,
}

impl<'a> Jvm<'a> {
    pub(super) fn new(files: &'a Files) -> Self {
        let mut packages = HashMap::<_, BTreeSet<_>>::new();
        for path in files.named(|name| name.ends_with(".java") || name.ends_with(".kt")) {
            let text = files.read(path).unwrap_or_default();
            let tokens = Tokens::of(&text, Language::Jvm);
            if let Some(index) = tokens.list.iter().position(|token| *token == Word("package")) {
                let name = tokens.dotted(index + 1).0.join(".");
                packages.entry(name).or_default().insert(split(path).0);
            }
        }
        Self { files, packages }
    }

    /// The folder that `name` is in. With `whole`, all of it may be the package.
    fn resolve(&self, name: &[&str], whole: bool) -> Option<String> {
        let class = name.iter().position(|word| word.starts_with(char::is_uppercase));
        let length = class.or_else(|| name.len().checked_sub(usize::from(!whole)))?;
        let folders = self.packages.get(&name[..length].join("."))?;
        let defines = |folder: &&&str| {
            let file =
                |extension| Some(join(folder, &format!("{}.{extension}", name.get(length)?)));
            ["java", "kt"].into_iter().filter_map(file).any(|path| self.files.has_file(&path))
        };
        // A guess among several folders could blame the wrong layer.
        let only = folders.first().filter(|_| folders.len() == 1);
        only.or_else(|| folders.iter().find(defines)).map(|folder| (*folder).to_owned())
    }
}

impl Resolver for Jvm<'_> {
    fn imports(&self, _: &str, text: &str) -> Vec<Import> {
        let tokens = Tokens::of(text, Language::Jvm);
        let import = |index: usize| {
            let (name, end) = match tokens.from(index) {
                _ if tokens.is_member(index) => return None,
                [Word("import"), Word("static"), ..] => tokens.dotted(index + 2),
                [Word("import"), ..] => tokens.dotted(index + 1),
                _ => return None,
            };
            let whole = tokens.from(end).starts_with(&[Sign(b'.'), Sign(b'*')]);
            let place = self.resolve(&name, whole)?;
            Some(Import { span: tokens.span(index..end + if whole { 2 } else { 0 }), place })
        };
        (0..tokens.list.len()).filter_map(import).collect()
    }
}
