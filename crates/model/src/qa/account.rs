//! What a tester says of its session. Only what the engine recorded bears it out.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::answer::{Fields, object};

/// The parts of the visual checklist that take eyes to see.
pub(super) const BY_EYE: [&str; 7] = [
    "text_not_truncated",
    "navigation_title_correct",
    "tab_bar_visible",
    "spacing_consistent",
    "safe_areas_respected",
    "accumulated_state_correct",
    "no_stale_data",
];

/// A tester's answer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    pub(super) summary: String,
    pub(super) findings: Vec<Complaint>,
    pub(super) pictures: Vec<Opinion>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Complaint {
    pub(super) flow: String,
    pub(super) problem: String,
    #[serde(default)]
    pub(super) expected: String,
    #[serde(default)]
    pub(super) checklist: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Opinion {
    pub(super) flow: String,
    pub(super) name: String,
    pub(super) verdict: Impression,
    #[serde(default)]
    pub(super) why: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Impression {
    Right,
    Wrong,
    Unsure,
}

impl Account {
    /// The JSON Schema.
    pub fn schema() -> Value {
        let text = || json!({ "type": "string" });
        let among = |words: &[&str]| json!({ "type": "string", "enum": words });
        let checklist = among(&[&["none"], &BY_EYE[..]].concat());
        let finding = json!({ "flow": text(), "problem": text(), "expected": text(), "checklist": checklist });
        let picture = json!({ "flow": text(), "name": text(), "verdict": among(&["right", "wrong", "unsure"]), "why": text() });
        object(json!({
            "summary": text(),
            "findings": { "type": "array", "items": object(finding) },
            "pictures": { "type": "array", "items": object(picture) },
        }))
    }

    /// Reads an answer. It must say what was found, if only nothing.
    pub fn read(answer: Option<&Value>) -> Result<Self, String> {
        let answer = answer
            .filter(|answer| answer.get("findings").is_some())
            .ok_or("it has no `findings`")?;
        Self::deserialize(answer).map_err(|error| error.to_string())
    }

    pub(crate) fn into_fields(self) -> Fields {
        json!(self).as_object().cloned().unwrap_or_default()
    }
}
