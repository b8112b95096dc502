//! What the rules mean, and what can be wrong with them.

use std::collections::{HashMap, HashSet};
use std::{fmt, iter};

use autoland_model::problem::nearest;

use super::Rules;
use super::files::Files;
use crate::tree::{ancestors, join, split};

/// Each key of `rules` that has something wrong with it, and what that is.
pub fn problems(rules: &Rules) -> Vec<(String, String)> {
    let layers: Vec<String> = rules.keys().map(|key| tidy(key)).collect();
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    for ((key, allowed), layer) in rules.iter().zip(&layers) {
        let own = malformed(key)
            .or_else(|| (!seen.insert(layer)).then(|| format!("`{key}` is declared twice")));
        let others = allowed.iter().filter_map(|it| malformed(it).or_else(|| unknown(it, &layers)));
        found.extend(own.into_iter().chain(others).map(|problem| (key.clone(), problem)));
    }
    found
}

fn malformed(folder: &str) -> Option<String> {
    let tidy = tidy(folder);
    if folder.trim().is_empty() {
        Some("a folder's name is empty".into())
    } else if folder.starts_with(['/', '~']) || tidy.split('/').next() == Some("..") {
        Some(format!("`{folder}` is outside the repository"))
    } else if each_in(&tidy).unwrap_or(&tidy).contains('*') {
        Some(format!("`{folder}` has a misplaced `*`, which can only be the whole last part"))
    } else {
        None
    }
}

fn unknown(folder: &str, layers: &[String]) -> Option<String> {
    let tidy = tidy(folder);
    if layers.iter().any(|layer| covers(layer, &tidy) || covers(&tidy, layer)) {
        return None;
    }
    let by_name = layers.iter().find(|it| split(it).1 == tidy || each_in(it) == Some(&tidy));
    Some(match by_name.map(String::as_str).or_else(|| nearest(&tidy, layers)) {
        Some(layer) => format!("`{folder}` is not a layer; did you mean `{layer}`?"),
        None => format!("`{folder}` is not a layer; a folder in no layer may always be imported"),
    })
}

/// `folder` without `./` or a last `/`. The root is empty.
fn tidy(folder: &str) -> String {
    join("", folder)
}

/// The folder whose subfolders `pattern` stands for, if it ends in `*`.
fn each_in(pattern: &str) -> Option<&str> {
    let (parent, name) = split(pattern);
    (name == "*").then_some(parent)
}

fn covers(pattern: &str, folder: &str) -> bool {
    pattern == folder || (!folder.is_empty() && each_in(pattern) == Some(split(folder).0))
}

/// The rules, ready for looking up.
#[derive(Default)]
pub(super) struct Layers {
    named: HashMap<String, Vec<String>>,
    /// Those that end in `*`, by the folder before it.
    within: HashMap<String, Vec<String>>,
}

pub(super) struct Layer<'a> {
    folder: &'a str,
    allowed: &'a [String],
}

impl Layers {
    pub(super) fn new(rules: &Rules) -> Self {
        let mut layers = Self::default();
        for (key, allowed) in rules {
            let (key, allowed) = (tidy(key), allowed.iter().map(|it| tidy(it)).collect());
            match each_in(&key) {
                Some(parent) => layers.within.insert(parent.to_owned(), allowed),
                None => layers.named.insert(key, allowed),
            };
        }
        layers
    }

    /// Whether a rule spells out `folder`, or something in it.
    pub(super) fn names(&self, folder: &str) -> bool {
        let mut keys = self.named.keys().chain(self.within.keys());
        keys.any(|key| key == folder || ancestors(key).any(|it| it == folder))
    }

    /// The layer that holds the file or folder at `place`.
    pub(super) fn of<'a>(&'a self, place: &'a str, files: &Files) -> Option<Layer<'a>> {
        if place.split('/').next() == Some("..") {
            return None;
        }
        iter::once(place).chain(ancestors(place)).find_map(|folder| {
            let as_subfolder = || {
                let allowed = self.within.get(split(folder).0)?;
                files.has_folder(folder).then_some(allowed)
            };
            Some(Layer { folder, allowed: self.named.get(folder).or_else(as_subfolder)? })
        })
    }
}

impl Layer<'_> {
    pub(super) fn may_import(&self, other: &Layer) -> bool {
        self.folder == other.folder || self.allowed.iter().any(|it| covers(it, other.folder))
    }
}

impl fmt::Display for Layer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.folder.is_empty() { "." } else { self.folder })
    }
}
