//! The other names that a `tsconfig.json` gives to a project's folders.

use std::collections::HashMap;

use serde_json::Value;

use super::files::{Files, Language};
use super::tokens::{Token, Tokens};
use crate::tree::{is_one_of, join, split};

const NAMES: &str = "tsconfig.json tsconfig.app.json tsconfig.base.json jsconfig.json";
/// How many files are read for one folder, since `extends` may run in a circle.
const MAX_FILES: usize = 16;

#[derive(Default)]
pub(super) struct Aliases {
    base_url: Option<String>,
    /// `paths`, and the folder of the file that set them.
    paths: Option<(serde_json::Map<String, Value>, String)>,
}

impl Aliases {
    /// Those of each folder that has any.
    pub(super) fn all(files: &Files) -> HashMap<&str, Self> {
        let mut all = HashMap::<_, Self>::new();
        for path in files.named(|name| is_one_of(name, NAMES)).into_iter().rev() {
            all.entry(split(path).0).or_default().fill_from(path, files);
        }
        all.retain(|_, aliases| aliases.base_url.is_some() || aliases.paths.is_some());
        all
    }

    /// Takes what is not set yet from the file at `path`, and from those that it extends.
    fn fill_from(&mut self, path: &str, files: &Files) {
        let mut pending = vec![path.to_owned()];
        for _ in 0..MAX_FILES {
            let Some(path) = pending.pop() else { return };
            let text = files.read(&path).or_else(|| files.read(&format!("{path}.json")));
            let Some(config) = text.as_deref().and_then(parse) else { continue };
            let (folder, options) = (split(&path).0, &config["compilerOptions"]);
            let base_url = options["baseUrl"].as_str().map(|url| join(folder, url));
            let paths = options["paths"].as_object().map(|it| (it.clone(), folder.to_owned()));
            self.base_url = self.base_url.take().or(base_url);
            self.paths = self.paths.take().or(paths);
            pending.extend(strings(&config["extends"]).map(|parent| join(folder, parent)));
        }
    }

    /// Where `specifier` may lead, best first.
    pub(super) fn places(&self, specifier: &str) -> Vec<String> {
        let mut places = Vec::new();
        if let Some((paths, folder)) = &self.paths {
            let base = self.base_url.as_ref().unwrap_or(folder);
            let matches = paths.iter().filter_map(|(pattern, targets)| {
                let starred = match pattern.split_once('*') {
                    Some((start, end)) => specifier.strip_prefix(start)?.strip_suffix(end)?,
                    None => (pattern == specifier).then_some("")?,
                };
                Some((starred, targets))
            });
            if let Some((starred, targets)) = matches.min_by_key(|(starred, _)| starred.len()) {
                places.extend(strings(targets).map(|it| join(base, &it.replace('*', starred))));
            }
        }
        places.extend(self.base_url.iter().map(|base| join(base, specifier)));
        places
    }
}

/// One string, or those of a list.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    values.iter().filter_map(Value::as_str)
}

/// Reads JSON that may have comments, and a comma after a last entry.
fn parse(text: &str) -> Option<Value> {
    let tokens = Tokens::of(text, Language::JavaScript);
    let mut json = String::new();
    for index in 0..tokens.list.len() {
        match tokens.from(index) {
            [Token::Sign(b','), Token::Sign(b'}' | b']'), ..] => {}
            _ => json += &text[tokens.span(index..index + 1)],
        }
    }
    serde_json::from_str(&json).ok()
}
