//! Whether the agent of an interactive conversation may stop. `docs/chat.md` has the rules.

mod features;
mod patience;
mod qa;
mod record;
#[cfg(test)]
mod tests;

pub use features::Features;
pub use patience::Patience;
pub use qa::{QaSeen, report_hold};
pub use record::{Outcomes, TestRecord};

/// One reason to go on working.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hold {
    /// One line, which stays the same for as long as nothing improves.
    pub headline: String,
    /// The evidence, and what to do.
    pub advice: String,
}

impl Hold {
    /// A hold with these words.
    pub fn new(headline: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { headline: headline.into(), advice: advice.into() }
    }
}

/// The answer to one attempt to stop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Nothing is left to do.
    Finished,
    /// The agent must go on, and gets these words.
    Block(String),
    /// The agent may stop although the work is not proved, and the user gets these words.
    LetGo(String),
}

impl Verdict {
    /// For a gate that cannot count its blocks. It blocks once, since it could never tell when to end.
    pub fn without_memory(cause: &str, follows_block: bool) -> Self {
        match follows_block {
            false => Self::Block(format!(
                "autoland's stop gate cannot work: {cause}\n\nPut that right, or tell the user."
            )),
            true => Self::LetGo(format!("autoland's stop gate checked nothing: {cause}")),
        }
    }
}
