//! Checks which folders import which, against rules that the user declares.

mod files;
mod go;
mod javascript;
mod jvm;
mod python;
mod rules;
mod rust;
mod rust_crates;
mod shell;
mod swift;
mod tokens;
mod tsconfig;

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::Path;

use autoland_model::text::one_line;

use self::files::{Files, Language};
use self::rules::Layers;
pub use self::rules::problems;

/// Each layer's folder, and the other layers that it may import.
///
/// A last `*` makes each subfolder a layer of its own. The most specific folder wins. Tests, and
/// files in no layer, are free.
pub type Rules = BTreeMap<String, Vec<String>>;

/// An import that the rules forbid.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Violation {
    /// The importing file, from the root.
    pub path: String,
    /// Where the statement starts, from 1.
    pub line: usize,
    /// The file's layer.
    pub layer: String,
    /// The layer that it may not import.
    pub imports: String,
    /// The statement, on one line.
    pub statement: String,
}

/// A statement, and one file or folder of the project that it leads to.
struct Import {
    span: Range<usize>,
    place: String,
}

/// Finds the imports of one language.
trait Resolver {
    /// Those in `text`, the content of the file at `path`, in order.
    fn imports(&self, path: &str, text: &str) -> Vec<Import>;
}

/// Every import beneath `folder` that `rules` forbid, by path and line.
pub fn violations(folder: &Path, rules: &Rules) -> io::Result<Vec<Violation>> {
    if rules.is_empty() {
        return Ok(Vec::new());
    }
    let layers = Layers::new(rules);
    let files = Files::walk(folder, |path| layers.names(path))?;
    let mut resolvers = BTreeMap::new();
    let mut found = Vec::new();
    for path in files.sources() {
        // `domain.rs` is the head of the module in `domain/`.
        let place = path.strip_suffix(".rs").unwrap_or(path);
        let Some(layer) = layers.of(place, &files) else { continue };
        let Some((language, text)) = files.code(path) else { continue };
        let resolver = resolvers.entry(language).or_insert_with(|| resolver(language, &files));

        let (mut counted, mut line) = (0, 1);
        for Import { span, place } in resolver.imports(path, &text) {
            let Some(other) = layers.of(&place, &files).filter(|it| !layer.may_import(it)) else {
                continue;
            };
            line += text[counted..span.start].matches('\n').count();
            counted = span.start;
            let end = text.floor_char_boundary(span.end.min(span.start + 1000));
            found.push(Violation {
                path: path.to_owned(),
                line,
                layer: layer.to_string(),
                imports: other.to_string(),
                statement: one_line(&text[span.start..end], 160),
            });
        }
    }
    found.sort();
    found.dedup_by(|a, b| (&a.path, a.line, &a.imports) == (&b.path, b.line, &b.imports));
    Ok(found)
}

fn resolver(language: Language, files: &Files) -> Box<dyn Resolver + '_> {
    match language {
        Language::Go => Box::new(go::Go::new(files)),
        Language::JavaScript => Box::new(javascript::JavaScript::new(files)),
        Language::Jvm => Box::new(jvm::Jvm::new(files)),
        Language::Python => Box::new(python::Python::new(files)),
        Language::Rust => Box::new(rust::Rust::new(files)),
        Language::Shell => Box::new(shell::Shell(files)),
        Language::Swift => Box::new(swift::Swift::new(files)),
    }
}
