//! Imports in Swift, where a module is taken to be the folder of its name.

use std::collections::HashMap;

use super::files::{Files, Language};
use super::tokens::Token::Word;
use super::tokens::Tokens;
use super::{Import, Resolver};
use crate::tree::{ancestors, file_name, is_one_of, split};

/// Apple's modules whose names an app may well give to a plain folder.
const APPLE: &str = "Accessibility Accounts Charts Combine Contacts CoreData Foundation Intents \
    Messages Network Observation Photos Security Social Speech SwiftData SwiftUI System UIKit Vision";
const KINDS: &str = "class enum func let protocol struct typealias var";

/// Folders by name.
pub(super) struct Swift<'a>(HashMap<&'a str, &'a str>);

impl<'a> Swift<'a> {
    pub(super) fn new(files: &'a Files) -> Self {
        let sources = files.named(|name| name.ends_with(".swift"));
        let is_target = |folder: &str| file_name(split(folder).0) == "Sources";
        // Of two with one name, a package's target wins, and then the one nearer the root.
        let rank = |folder: &str| (!is_target(folder), folder.matches('/').count());
        let mut modules = HashMap::new();
        for folder in sources.into_iter().flat_map(ancestors) {
            if is_target(folder) || !is_one_of(file_name(folder), APPLE) {
                let best = modules.entry(file_name(folder)).or_insert(folder);
                *best = std::cmp::min_by_key(*best, folder, |it| rank(it));
            }
        }
        Self(modules)
    }
}

impl Resolver for Swift<'_> {
    fn imports(&self, _: &str, text: &str) -> Vec<Import> {
        let tokens = Tokens::of(text, Language::Swift);
        let import = |index: usize| {
            let (name, end) = match tokens.from(index) {
                _ if tokens.is_member(index) => return None,
                [Word("import"), Word(it), ..] if is_one_of(it, KINDS) => tokens.dotted(index + 2),
                [Word("import"), ..] => tokens.dotted(index + 1),
                _ => return None,
            };
            let place = (*self.0.get(name.first()?)?).to_owned();
            Some(Import { span: tokens.span(index..end), place })
        };
        (0..tokens.list.len()).filter_map(import).collect()
    }
}
