//! Runs Apple's tools.

use std::time::Duration;

use anyhow::Result;
use autoland_model::text::shell_word;

use crate::Site;
use crate::drivers::handover::Handover;
use crate::drivers::wording::brief;
use crate::server::run_to_end;

/// A first build, or a first boot, takes minutes.
const LIMIT: Duration = Duration::from_secs(20 * 60);

/// How a tool ended.
pub(super) struct Outcome {
    pub(super) succeeded: bool,
    pub(super) output: String,
    /// The end of its standard error.
    pub(super) errors: String,
}

impl Outcome {
    /// What it said, in short: a compiler's errors if there are any.
    pub(super) fn complaint(&self) -> String {
        let all = format!("{}\n{}", self.output, self.errors);
        let errors: Vec<_> = all.lines().filter(|line| line.contains("error:")).collect();
        if errors.is_empty() { brief(all.trim()) } else { brief(&errors.join("\n")) }
    }
}

pub(super) fn xcrun(site: &Site, arguments: &[&str], env: &[(&str, &str)]) -> Result<Outcome> {
    // Only the end of a command's output is kept, and lists and reports are needed whole.
    let file = Handover::fresh(site, "xcrun-output");
    let words: Vec<_> = arguments.iter().map(|word| shell_word(word)).collect();
    let script = format!("exec xcrun {} >{}", words.join(" "), shell_word(&file.path()));
    let (code, errors) = run_to_end(site, &script, env, LIMIT)?;
    Ok(Outcome { succeeded: code == Some(0), output: file.text(), errors })
}
