//! Imports in JavaScript and TypeScript.

use std::collections::HashMap;

use super::files::{Files, Language};
use super::tokens::Token::{Sign, Text, Word};
use super::tokens::{Tokens, unquoted};
use super::tsconfig::Aliases;
use super::{Import, Resolver};
use crate::material::paths::SCRIPTS;
use crate::tree::{ancestors, join, split};

pub(super) struct JavaScript<'a> {
    files: &'a Files,
    /// By the folder that they apply in.
    aliases: HashMap<&'a str, Aliases>,
    /// The folders of the project's own packages, by name.
    packages: HashMap<String, &'a str>,
}

impl<'a> JavaScript<'a> {
    pub(super) fn new(files: &'a Files) -> Self {
        let package = |path: &'a str| {
            let manifest: serde_json::Value = serde_json::from_str(&files.read(path)?).ok()?;
            Some((manifest["name"].as_str()?.to_owned(), split(path).0))
        };
        let packages = files.named(|name| name == "package.json").into_iter().filter_map(package);
        Self { files, aliases: Aliases::all(files), packages: packages.collect() }
    }

    fn resolve(&self, path: &str, specifier: &str) -> Option<String> {
        let specifier = specifier.split('?').next()?;
        if matches!(specifier.split('/').next(), Some("." | "..")) {
            let place = join(split(path).0, specifier);
            // What is not there may be generated, and belongs to its folder all the same.
            return self.existing(&place).or(Some(place));
        }
        let aliases = ancestors(path).find_map(|folder| self.aliases.get(folder));
        let mut places = aliases.map(|it| it.places(specifier)).unwrap_or_default();
        if let Some(rest) = specifier.strip_prefix("@/").or(specifier.strip_prefix("~/")) {
            let has_manifest = |folder: &&str| self.files.has_file(&join(folder, "package.json"));
            let package = ancestors(path).find(has_manifest).unwrap_or_default();
            places.extend([join(&join(package, "src"), rest), join(package, rest)]);
        }
        places.iter().find_map(|place| self.existing(place)).or_else(|| self.in_package(specifier))
    }

    fn in_package(&self, specifier: &str) -> Option<String> {
        let parts = if specifier.starts_with('@') { 2 } else { 1 };
        let end = specifier.match_indices('/').nth(parts - 1).map_or(specifier.len(), |it| it.0);
        let (folder, rest) = (self.packages.get(&specifier[..end])?, &specifier[end..]);
        let places = [join(folder, rest), join(&join(folder, "src"), rest)];
        places.iter().find_map(|place| self.existing(place)).or(Some((*folder).to_owned()))
    }

    /// The file or folder that `place` stands for. A file wins over a folder of the same name.
    fn existing(&self, place: &str) -> Option<String> {
        // TypeScript is imported under the name that it is compiled to.
        let stem = [".js", ".jsx", ".mjs", ".cjs"].iter().find_map(|it| place.strip_suffix(it));
        let stem = stem.unwrap_or(place);
        let mut scripts = SCRIPTS.split(' ').map(|extension| format!("{stem}.{extension}"));
        let script = scripts.find(|path| self.files.has_file(path));
        let is_there = self.files.has_file(place) || self.files.has_folder(place);
        script.or_else(|| is_there.then(|| place.to_owned()))
    }
}

impl Resolver for JavaScript<'_> {
    fn imports(&self, path: &str, text: &str) -> Vec<Import> {
        let tokens = Tokens::of(text, Language::JavaScript);
        let mut found = Vec::new();
        // The `import` or `export` that a `from` would belong to.
        let mut opening = None;
        for index in 0..tokens.list.len() {
            let (indices, specifier) = match (tokens.from(index), opening) {
                _ if tokens.is_member(index) => continue,
                ([Word("import"), Text(name), ..], _) => (index..index + 2, name),
                (
                    [Word("import" | "require"), Sign(b'('), Text(name), Sign(b')' | b','), ..],
                    _,
                ) => (index..index + 4, name),
                ([Word("from"), Text(name), ..], Some(opening)) => (opening..index + 2, name),
                ([Word("import" | "export"), ..], _) => {
                    opening = Some(index);
                    continue;
                }
                ([Word(_) | Sign(b'{' | b'}' | b',' | b'*' | b'$'), ..], _) => continue,
                _ => {
                    opening = None;
                    continue;
                }
            };
            opening = None;
            let place = self.resolve(path, unquoted(specifier));
            found.extend(place.map(|place| Import { span: tokens.span(indices), place }));
        }
        found
    }
}
