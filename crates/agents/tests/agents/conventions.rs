use std::cell::RefCell;

use autoland_agents::{Conventions, conventions};

/// The conventions among `files`, and the paths that were asked for.
fn gather(files: &[(&str, &str)]) -> (Conventions, Vec<String>) {
    let asked = RefCell::new(Vec::new());
    let found = conventions(&|path| {
        asked.borrow_mut().push(path.to_owned());
        files.iter().find(|(name, _)| *name == path).map(|(_, text)| (*text).to_owned())
    });
    (found, asked.into_inner())
}

#[test]
fn blank_files_are_no_conventions() {
    let (found, _) = gather(&[("CLAUDE.md", "\n"), ("AGENTS.md", " ")]);
    assert_eq!((found.claude_md, found.agents_md), (None, None));
}

#[test]
fn imports_are_relative_to_their_file_and_come_once() {
    let (found, _) = gather(&[
        (".claude/CLAUDE.md", "See @../docs/style.md."),
        ("docs/style.md", "@./names.md and @../.claude/CLAUDE.md"),
        ("docs/names.md", "Short names."),
        ("AGENTS.md", "Use tabs.\n"),
    ]);
    assert_eq!(
        found.claude_md.unwrap(),
        "From .claude/CLAUDE.md:\n\nSee @../docs/style.md.\n\n\
         From docs/style.md:\n\n@./names.md and @../.claude/CLAUDE.md\n\n\
         From docs/names.md:\n\nShort names."
    );
    assert_eq!(found.agents_md.unwrap(), "Use tabs.");
}

#[test]
fn code_addresses_and_paths_outside_are_not_imports() {
    let text = "`a @span` me@mail @/absolute @~/home @../above\n```\n@block\n```\n@real";
    let (_, asked) = gather(&[("CLAUDE.md", text)]);
    assert_eq!(asked, ["CLAUDE.md", ".claude/CLAUDE.md", "real", "AGENTS.md", "GEMINI.md"]);
}

#[test]
fn depth_lookups_and_size_are_bounded() {
    let endless = conventions(&|path| (path != ".claude/CLAUDE.md").then(|| "@more/a".into()));
    assert_eq!(endless.claude_md.unwrap().matches("From ").count(), 6);

    let many: Vec<String> = (0..1000).map(|n| format!("@file{n}")).collect();
    assert_eq!(gather(&[("CLAUDE.md", &many.join(" "))]).1.len(), 102);

    let huge = gather(&[("AGENTS.md", &"€".repeat(100_000))]).0.agents_md.unwrap();
    assert!(huge.len() < 132_000 && huge.ends_with("left out ...]"));
}
