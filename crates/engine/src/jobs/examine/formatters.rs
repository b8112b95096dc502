//! Keeps a project's formatters off the files that the engine writes.

use autoland_model::check::Check;

/// Those that judge Markdown or JSON, each with the file that lists its exceptions.
const FORMATTERS: [(&str, &str); 2] =
    [("prettier", ".prettierignore"), ("markdownlint", ".markdownlintignore")];

/// The lists of exceptions for the formatters that `checks` run.
pub(super) fn ignore_files(checks: &[Check]) -> Vec<&'static str> {
    let at_top = || checks.iter().filter(|check| check.dir.is_empty());
    let commands = || at_top().flat_map(|check| check.leads_to.iter().chain([&check.run]));
    let is_run = |program: &str| commands().any(|command| command.contains(program));
    FORMATTERS.iter().filter(|(program, _)| is_run(program)).map(|(_, file)| *file).collect()
}

/// `list` with those of `globs` that it lacks, if it lacks any.
pub(super) fn ignoring(list: Vec<u8>, globs: &[String]) -> Option<Vec<u8>> {
    let text = String::from_utf8_lossy(&list);
    let lines = globs.iter().map(|glob| format!("/{glob}"));
    let new: Vec<String> = lines.filter(|new| text.lines().all(|line| line != new)).collect();
    let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    (!new.is_empty()).then(|| [&list, format!("{gap}{}\n", new.join("\n")).as_bytes()].concat())
}
