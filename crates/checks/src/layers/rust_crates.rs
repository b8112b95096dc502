//! A project's Rust packages, and the names by which they know each other.

use std::collections::HashMap;

use toml::Value;

use super::files::Files;
use crate::tree::{ancestors, join, lookup, split};

/// For each package's folder, the source folders of the project's crates that it can name.
pub(super) struct Crates<'a>(HashMap<&'a str, HashMap<String, String>>);

impl<'a> Crates<'a> {
    pub(super) fn new(files: &'a Files) -> Self {
        let read = |path| Some((split(path).0, toml::from_str::<Value>(&files.read(path)?).ok()?));
        let manifests: Vec<_> =
            files.named(|name| name == "Cargo.toml").into_iter().filter_map(read).collect();
        let name = |manifest, table| lookup(manifest, &[table, "name"]).and_then(Value::as_str);
        // Each package's name in code, and its source folder.
        let libraries: HashMap<&str, (&str, String)> = (manifests.iter())
            .filter_map(|(folder, manifest)| {
                let package = name(manifest, "package")?;
                Some((package, (name(manifest, "lib").unwrap_or(package), join(folder, "src"))))
            })
            .collect();

        // Only its dependencies count, since a sibling may share its name with any module.
        let known = |manifest| {
            let own = name(manifest, "package").map(|package| (package, None));
            let named = dependencies(manifest).chain(own).filter_map(|(key, renamed)| {
                let (name, source) = libraries.get(renamed.unwrap_or(key))?;
                Some((renamed.map_or(*name, |_| key).replace('-', "_"), source.clone()))
            });
            named.collect()
        };
        Self(manifests.iter().map(|(folder, manifest)| (*folder, known(manifest))).collect())
    }

    /// The folder that `crate::` stands for in the file at `path`.
    pub(super) fn root(&self, path: &str) -> String {
        let package = ancestors(path).find(|folder| self.0.contains_key(folder));
        let source = join(package.unwrap_or_default(), "src");
        let programs = join(&source, "bin");
        let is_root = |it: &&str| **it == source || **it == programs || split(it).0 == programs;
        ancestors(path).find(is_root).unwrap_or(split(path).0).to_owned()
    }

    /// The source folders of the crates that the file at `path` can name.
    pub(super) fn known_to(&self, path: &str) -> Option<&HashMap<String, String>> {
        ancestors(path).find_map(|folder| self.0.get(folder))
    }
}

/// Each dependency's key, and its package if that has another name.
fn dependencies(manifest: &Value) -> impl Iterator<Item = (&str, Option<&str>)> {
    let targets = manifest.get("target").and_then(Value::as_table).into_iter().flatten();
    let owners = targets.map(|(_, target)| target).chain([manifest]);
    let tables = owners.filter_map(|owner| owner.get("dependencies")?.as_table());
    tables.flatten().map(|(key, it)| (key.as_str(), it.get("package").and_then(Value::as_str)))
}
