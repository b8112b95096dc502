//! The files that shell scripts read with `.` or `source`.

use super::files::Files;
use super::{Import, Resolver};
use crate::shell::commands;
use crate::tree::{ancestors, join};

pub(super) struct Shell<'a>(pub(super) &'a Files);

impl Shell<'_> {
    /// Nothing is expanded. What follows the last variable is looked for from each folder above.
    fn resolve(&self, path: &str, argument: &str) -> Option<String> {
        let fixed = match argument.rfind(['$', ')', '}', '`']) {
            Some(at) => argument[at..].split_once('/')?.1,
            None if argument.starts_with(['/', '~']) => return None,
            None => argument,
        };
        ancestors(path).map(|folder| join(folder, fixed)).find(|place| self.0.has_file(place))
    }
}

impl Resolver for Shell<'_> {
    fn imports(&self, path: &str, text: &str) -> Vec<Import> {
        let commands = commands(&without_here_documents(text));
        let imports = commands.iter().filter_map(|command| match command.launched() {
            [first, file, ..] if matches!(&*first.text, "." | "source") => {
                let place = self.resolve(path, &file.text)?;
                Some(Import { span: first.span.start..file.span.end, place })
            }
            _ => None,
        });
        imports.collect()
    }
}

/// `script` with spaces in place of its here-documents, so that all else keeps its position.
fn without_here_documents(script: &str) -> String {
    let mut kept = String::with_capacity(script.len());
    let mut closing = None;
    for line in script.split_inclusive('\n') {
        if let Some(word) = closing {
            closing = closing.filter(|_| line.trim() != word);
            kept += &" ".repeat(line.len());
        } else {
            closing = opened_by(line);
            kept += line;
        }
    }
    kept
}

/// The word that closes the here-document which `line` opens.
fn opened_by(line: &str) -> Option<&str> {
    let (before, after) = line.split_once("<<")?;
    let is_code = !before.trim_start().starts_with('#') && !before.contains("((");
    let after = after.trim_start_matches(['-', ' ', '\'', '"', '\\']);
    let word = after.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
    (is_code && !word.is_empty()).then_some(word)
}
