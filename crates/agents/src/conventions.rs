//! The project's instructions for agents.
//!
//! Agents are kept from reading these files in the workspace, where an earlier agent could have
//! rewritten them, and are handed the text instead.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

const MAX_IMPORT_DEPTH: usize = 5;
/// Bounds the calls of `read`, since every `@word` in the prose might be a file.
const MAX_LOOKUPS: usize = 100;
const MAX_BYTES: usize = 128 << 10;

/// The project's instruction files, as they were at the run's start.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conventions {
    /// `CLAUDE.md` and `.claude/CLAUDE.md`, followed by the files that they import.
    pub claude_md: Option<String>,
    /// `AGENTS.md`.
    pub agents_md: Option<String>,
    /// `GEMINI.md`, followed by the files that it imports.
    pub gemini_md: Option<String>,
}

impl Conventions {
    /// Claude Code's own file, or else the other.
    pub(crate) fn for_claude(&self) -> Option<String> {
        self.claude_md.as_deref().or(self.agents_md.as_deref()).map(introduce)
    }

    /// Codex's own file, or else the other.
    pub(crate) fn for_codex(&self) -> Option<String> {
        self.agents_md.as_deref().or(self.claude_md.as_deref()).map(introduce)
    }

    /// The file that is meant for any agent, or else one that is meant for some.
    pub(crate) fn for_acp(&self) -> Option<String> {
        let files = [&self.agents_md, &self.gemini_md, &self.claude_md];
        files.into_iter().find_map(Option::as_deref).map(introduce)
    }
}

fn introduce(text: &str) -> String {
    format!(
        "Follow this project's conventions:\n\n\
         <project-conventions>\n{text}\n</project-conventions>\n"
    )
}

/// Gathers the conventions. `read` gives a file by its path from the repository's root, and is
/// never asked for one outside.
pub fn conventions(read: &dyn Fn(&str) -> Option<String>) -> Conventions {
    Conventions {
        claude_md: bounded(&with_imports(&["CLAUDE.md", ".claude/CLAUDE.md"], read)),
        agents_md: read("AGENTS.md").and_then(|text| bounded(&text)),
        gemini_md: bounded(&with_imports(&["GEMINI.md"], read)),
    }
}

fn bounded(text: &str) -> Option<String> {
    match text.trim() {
        "" => None,
        text if text.len() <= MAX_BYTES => Some(text.to_owned()),
        text => {
            let kept = &text[..text.floor_char_boundary(MAX_BYTES)];
            Some(format!("{kept}\n[... the rest is left out ...]"))
        }
    }
}

/// The files `roots` and all that they import, nearest first, each once and under its name.
fn with_imports(roots: &[&str], read: &dyn Fn(&str) -> Option<String>) -> String {
    let mut waiting: VecDeque<_> = roots.iter().map(|&root| (root.to_owned(), 0)).collect();
    let mut tried = BTreeSet::new();
    let mut joined = String::new();
    while tried.len() < MAX_LOOKUPS
        && joined.len() <= MAX_BYTES
        && let Some((path, depth)) = waiting.pop_front()
    {
        if !tried.insert(path.clone()) {
            continue;
        }
        let Some(text) = read(&path).filter(|text| !text.trim().is_empty()) else { continue };
        joined += &format!("From {path}:\n\n{}\n\n", text.trim());
        if depth < MAX_IMPORT_DEPTH {
            let imported = imports(&text).filter_map(|import| resolve(&path, import));
            waiting.extend(imported.map(|import| (import, depth + 1)));
        }
    }
    joined
}

/// The paths that `text` names as `@path`, outside code blocks and code spans.
fn imports(text: &str) -> impl Iterator<Item = &str> {
    let mut in_block = false;
    let prose = text.lines().filter(move |line| {
        let is_fence = ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        in_block ^= is_fence;
        !in_block && !is_fence
    });
    prose
        .flat_map(|line| line.split('`').step_by(2))
        .flat_map(str::split_whitespace)
        .filter_map(|word| word.strip_prefix('@'))
        .map(|path| path.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']))
        .filter(|path| !path.is_empty())
}

/// The path from the root of what the file `importer` calls `import`, unless that is outside.
fn resolve(importer: &str, import: &str) -> Option<String> {
    if import.starts_with(['/', '~']) {
        return None;
    }
    let mut parts: Vec<&str> = importer.split('/').collect();
    parts.pop();
    for part in import.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            name => parts.push(name),
        }
    }
    (!parts.is_empty()).then(|| parts.join("/"))
}
