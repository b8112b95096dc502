//! Review comments, and how an agent sorts them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::answer::{object, prose};
use crate::text::some_of;

/// What someone who may direct an agent has said on a pull request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    pub id: String,
    pub author: String,
    pub body: String,
    /// The file and the line, for a comment on one.
    pub place: Option<String>,
}

/// What a remark calls for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sorting {
    Fix,
    Answer,
    OutOfScope,
    /// It is not to be merged, and no change would settle that.
    Hold,
    /// Praise, or a summary. A reply would only wake its bot again.
    None,
}

/// A sorted remark.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    pub to: Remark,
    pub sorting: Sorting,
    /// The agent's words.
    pub text: String,
    /// Whether its fix needs a test added or changed.
    pub in_tests: bool,
}

impl Reply {
    /// The JSON Schema of the agent's answer.
    pub fn schema() -> Value {
        let comment = object(json!({
            "id": { "type": "string" },
            "action": { "type": "string", "enum": ["fix", "answer", "out-of-scope", "hold", "none"] },
            "reply": { "type": "string" },
            "in_tests": { "type": "boolean" },
        }));
        object(json!({ "comments": { "type": "array", "items": comment } }))
    }

    /// Reads an answer, which must sort each of `remarks`.
    pub fn read(remarks: &[Remark], answer: Option<&Value>) -> Result<Vec<Self>, String> {
        let all =
            answer.and_then(|it| it["comments"].as_array()).ok_or("it has no list `comments`")?;
        let read = |remark: &Remark| {
            let id = &remark.id;
            let said =
                all.iter().find(|it| it["id"] == **id).ok_or(format!("it leaves out `{id}`"))?;
            let sorting = Sorting::deserialize(&said["action"])
                .map_err(|error| format!("`{id}`: {error}"))?;
            match prose(said, "reply") {
                text if text.is_empty()
                    && matches!(sorting, Sorting::Answer | Sorting::OutOfScope) =>
                {
                    Err(format!("`{id}` needs a `reply`"))
                }
                text => Ok(Self {
                    to: remark.clone(),
                    sorting,
                    text,
                    in_tests: said["in_tests"] == true,
                }),
            }
        };
        remarks.iter().map(read).collect()
    }
}

/// "2 to fix, 1 to answer".
pub(super) fn tally(replies: &[Reply]) -> String {
    let kinds = [
        (Sorting::Fix, "to fix"),
        (Sorting::Answer, "to answer"),
        (Sorting::OutOfScope, "out of scope"),
        (Sorting::Hold, "against merging"),
        (Sorting::None, "to pass over"),
    ];
    let counted =
        kinds.map(|(kind, words)| (replies.iter().filter(|it| it.sorting == kind).count(), words));
    some_of(
        counted.iter().filter(|(n, _)| *n > 0).map(|(n, words)| format!("{n} {words}")),
        kinds.len(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_remark_is_sorted_and_what_is_not_fixed_gets_words() {
        let remarks =
            [Remark { id: "c1".into(), author: "a".into(), body: "Why?".into(), place: None }];
        let read = |comment: Value| Reply::read(&remarks, Some(&json!({ "comments": [comment] })));
        assert_eq!(Reply::read(&remarks, None).unwrap_err(), "it has no list `comments`");
        assert_eq!(read(json!({ "id": "c2", "action": "fix" })).unwrap_err(), "it leaves out `c1`");
        assert_eq!(
            read(json!({ "id": "c1", "action": "answer" })).unwrap_err(),
            "`c1` needs a `reply`"
        );
        assert_eq!(tally(&read(json!({ "id": "c1", "action": "fix" })).unwrap()), "1 to fix");
    }
}
