//! Agents' typed answers: the schemas that they are given, and the readers that hold them to it.
//!
//! The schemas require every field, because Codex accepts no other kind. The readers require only
//! what a decision rests on, so that a short script can be an agent.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::text::{one_line, trim_middle};

const MAX_PROSE: usize = 4000;
const MAX_FINDINGS: usize = 20;

/// What a builder says of its step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// It did what the step asked.
    Done,
    /// It needs something that only a person can give.
    Blocked,
    /// No test can show this item.
    NoTest,
    /// The code already does what the item asks.
    AlreadyDone,
    /// A frozen test is wrong.
    Dispute,
}

/// The answer to red, green or resolve.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkAnswer {
    /// What it claims.
    pub status: Status,
    /// What it did, or its reason.
    pub summary: String,
    /// The commit's subject, or nothing for the item's title.
    pub subject: String,
}

impl WorkAnswer {
    /// The JSON Schema.
    pub fn schema() -> Value {
        object(json!({
            "status": { "type": "string", "enum": ["done", "blocked", "no-test", "already-done", "dispute"] },
            "summary": { "type": "string" },
            "subject": { "type": "string", "description": "The commit's subject line, where one is asked for; else empty" },
        }))
    }

    /// Reads an answer. Giving none means `done`: the engine believes the checks, not the word.
    pub fn read(answer: Option<&Value>) -> Result<Self, String> {
        let Some(answer) = answer else {
            return Ok(Self {
                status: Status::Done,
                summary: String::new(),
                subject: String::new(),
            });
        };
        let status = answer.get("status").ok_or("it has no `status`")?;
        let status = Status::deserialize(status).map_err(|error| format!("`status`: {error}"))?;
        Ok(Self {
            status,
            summary: prose(answer, "summary"),
            subject: one_line(&prose(answer, "subject"), 200),
        })
    }
}

/// One thing that a reviewer found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// What is wrong, and where.
    pub problem: String,
    /// The criterion that it breaks, or how to reproduce it.
    pub basis: String,
    /// Whether it must be fixed before the work lands.
    pub blocking: bool,
    /// Whether the fix is in the tests, which only the red step may change.
    pub in_tests: bool,
}

/// A reviewer's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// Whether the work may go on.
    pub pass: bool,
    /// The reviewer's reason.
    pub summary: String,
    /// What it found, blocking or not.
    pub findings: Vec<Finding>,
}

impl Verdict {
    /// The JSON Schema.
    pub fn schema() -> Value {
        let finding = object(json!({
            "problem": { "type": "string", "description": "What is wrong, with file and line" },
            "basis": { "type": "string", "description": "The criterion it breaks, or how to reproduce it" },
            "blocking": { "type": "boolean" },
            "in_tests": { "type": "boolean", "description": "True if fixing it means changing or adding tests" },
        }));
        object(json!({
            "verdict": { "type": "string", "enum": ["pass", "fail"] },
            "summary": { "type": "string" },
            "findings": { "type": "array", "items": finding },
        }))
    }

    /// Reads an answer. A pass that lists a blocking finding is a fail.
    pub fn read(answer: Option<&Value>) -> Result<Self, String> {
        let answer = answer.ok_or("there was no answer")?;
        let says_pass = match answer.get("verdict").and_then(Value::as_str) {
            Some("pass") => true,
            Some("fail") => false,
            _ => return Err("`verdict` must be `pass` or `fail`".into()),
        };
        let mut findings: Vec<Finding> = match answer.get("findings") {
            None | Some(Value::Null) => Vec::new(),
            // To take `"blocking": "yes"` for no answer would let the finding pass.
            Some(Value::Array(all))
                if all
                    .iter()
                    .any(|one| !matches!(one["blocking"], Value::Null | Value::Bool(_))) =>
            {
                return Err("a finding's `blocking` must be true or false".into());
            }
            Some(Value::Array(all)) => all.iter().map(|one| finding(one, !says_pass)).collect(),
            Some(_) => return Err("`findings` must be a list".into()),
        };
        findings.sort_by_key(|finding| !finding.blocking);
        findings.truncate(MAX_FINDINGS);
        let pass = says_pass && !findings.iter().any(|finding| finding.blocking);
        Ok(Self { pass, summary: prose(answer, "summary"), findings })
    }

    /// The findings that must be fixed.
    pub fn blocking(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.blocking)
    }

    /// The reasons for a fail, as a Markdown list.
    pub fn objections(&self) -> String {
        let line = |finding: Finding| match finding.basis.as_str() {
            "" => format!("- {}", finding.problem),
            basis => format!("- {} ({basis})", finding.problem),
        };
        self.must_fix().into_iter().map(line).collect::<Vec<_>>().join("\n")
    }

    /// The blocking findings of a fail, or else its summary as one.
    pub(crate) fn must_fix(&self) -> Vec<Finding> {
        let reason =
            if self.summary.is_empty() { "The reviewer gave no reason." } else { &self.summary };
        match self.blocking().cloned().collect::<Vec<_>>() {
            none if none.is_empty() => vec![finding(&json!(reason), true)],
            findings => findings,
        }
    }
}

fn finding(value: &Value, blocks_by_default: bool) -> Finding {
    let flag = |name| value.get(name).and_then(Value::as_bool);
    let problem = match (value, prose(value, "problem")) {
        (Value::String(text), _) => trim_middle(text, MAX_PROSE),
        (_, problem) if problem.is_empty() => trim_middle(&value.to_string(), MAX_PROSE),
        (_, problem) => problem,
    };
    Finding {
        problem,
        basis: prose(value, "basis"),
        blocking: flag("blocking").unwrap_or(blocks_by_default),
        in_tests: flag("in_tests").unwrap_or(false),
    }
}

pub(crate) fn prose(answer: &Value, field: &str) -> String {
    trim_middle(answer.get(field).and_then(Value::as_str).unwrap_or("").trim(), MAX_PROSE)
}

pub(crate) fn object(properties: Value) -> Value {
    let required: Vec<&String> = properties.as_object().into_iter().flat_map(Map::keys).collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

/// Named values: a workflow's inputs, or a stage's output.
pub type Fields = Map<String, Value>;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_fails_closed() {
        assert!(Verdict::read(None).is_err());
        assert!(Verdict::read(Some(&json!({ "verdict": "PASS" }))).is_err());
        assert!(Verdict::read(Some(&json!({ "verdict": "pass", "findings": "none" }))).is_err());
        let vague = json!({ "verdict": "pass", "findings": [{ "blocking": "true" }] });
        assert!(Verdict::read(Some(&vague)).is_err());
        let torn = json!({ "verdict": "pass", "findings": [{ "problem": "x", "blocking": true }] });
        assert!(!Verdict::read(Some(&torn)).unwrap().pass);
    }

    #[test]
    fn findings_of_any_shape_keep_their_words() {
        let answer = json!({ "verdict": "fail", "findings": ["too slow", { "note": "leaks" }] });
        let objections = Verdict::read(Some(&answer)).unwrap().objections();
        assert_eq!(objections, "- too slow\n- {\"note\":\"leaks\"}");
    }
}
