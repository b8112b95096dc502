//! Agents' typed answers: the schemas that they are given, and the readers that hold them to it.
//!
//! The schemas require every field, because Codex accepts no other kind. The readers require only
//! what a decision rests on, so that a short script can be an agent.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::graph::{self, GraphFault, ItemSpec};
use crate::proposal;
use crate::qa::App;
use crate::text::{one_line, slug, trim_middle};
use crate::workflow::Type;

const MAX_PROSE: usize = 4000;
const MAX_FINDINGS: usize = 20;
const MAX_COMMANDS: usize = 200;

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

/// The JSON Schema for a `write` stage's answer: its own fields, and a summary.
pub fn fields_schema(fields: &[(String, Type)]) -> Value {
    schema_of(&[&[("summary".to_owned(), Type::Text)], fields].concat())
}

fn schema_of(fields: &[(String, Type)]) -> Value {
    let texts = || json!({ "type": "array", "items": { "type": "string" } });
    let item = object(json!({
        "id": { "type": "string" },
        "title": { "type": "string" },
        "description": { "type": "string" },
        "criteria": texts(),
        "depends_on": texts(),
        "files": texts(),
    }));
    let mut properties = json!({});
    for (name, kind) in fields {
        properties[name] = match kind {
            Type::Text | Type::Name => json!({ "type": "string" }),
            Type::Records(fields) => json!({ "type": "array", "items": schema_of(fields) }),
            Type::Number => json!({ "type": "number" }),
            Type::Boolean => json!({ "type": "boolean" }),
            Type::List => texts(),
            Type::Item => item.clone(),
            Type::Items | Type::OptionalItems => json!({ "type": "array", "items": item }),
            Type::Dependencies => {
                let needs =
                    json!({ "id": { "type": "string" }, "depends_on": texts(), "files": texts() });
                json!({ "type": "array", "items": object(needs) })
            }
            Type::Milestones => {
                let text = || json!({ "type": "string" });
                let feature = object(
                    json!({ "id": text(), "title": text(), "description": text(), "criteria": texts() }),
                );
                let features = json!({ "type": "array", "items": feature });
                let milestone = json!({ "id": text(), "title": text(), "description": text(), "criteria": texts(), "depends_on": texts(), "features": features });
                json!({ "type": "array", "items": object(milestone) })
            }
            Type::Commands => {
                let command = json!({ "command": { "type": "string" }, "expect": { "type": "string" }, "proves": texts() });
                json!({ "type": "array", "items": object(command) })
            }
            Type::App => {
                let mut app = json!({ "kind": { "type": "string", "enum": ["web", "terminal", "http", "ios", "other"] } });
                for key in ["install", "build", "start", "path", "scheme", "ui_tests"] {
                    app[key] = json!({ "type": "string" });
                }
                object(app)
            }
            Type::Choice(choices) => json!({ "type": "string", "enum": choices }),
        };
    }
    object(properties)
}

/// Reads a `write` stage's answer, or lists everything that is wrong with it.
pub fn read_fields(
    fields: &[(String, Type)],
    answer: Option<&Value>,
) -> Result<Map<String, Value>, Vec<String>> {
    let answer = answer.unwrap_or(&Value::Null);
    let mut output = conform_fields(fields, answer)?;
    output.entry("summary").or_insert_with(|| prose(answer, "summary").into());
    Ok(output)
}

fn conform_fields(
    fields: &[(String, Type)],
    answer: &Value,
) -> Result<Map<String, Value>, Vec<String>> {
    let mut output = Map::new();
    let mut errors = Vec::new();
    for (name, kind) in fields {
        match answer.get(name).map(|value| conform(kind, value)) {
            None => errors.push(format!("the answer has no `{name}`")),
            Some(Ok(value)) => drop(output.insert(name.clone(), value)),
            Some(Err(faults)) => errors.extend(faults.iter().map(|f| format!("`{name}`: {f}"))),
        }
    }
    if errors.is_empty() { Ok(output) } else { Err(errors) }
}

/// Holds `value` to `kind`, and returns it in its full form.
pub fn conform(kind: &Type, value: &Value) -> Result<Value, Vec<String>> {
    let fits = match kind {
        Type::Text => value.is_string(),
        Type::Number => value.is_number(),
        Type::Boolean => value.is_boolean(),
        Type::List => value.as_array().is_some_and(|all| all.iter().all(Value::is_string)),
        Type::Choice(choices) => choices.iter().any(|choice| value == choice),
        Type::Name => value.as_str().is_some_and(|name| !name.is_empty() && slug(name, 40) == name),
        Type::Records(fields) => match value.as_array() {
            Some(all) => {
                return all
                    .iter()
                    .map(|one| conform_fields(fields, one).map(Value::Object))
                    .collect();
            }
            None => false,
        },
        Type::Milestones => return conform_milestones(value),
        Type::Commands => return Ok(json!(read_commands(value).map_err(|fault| vec![fault])?)),
        Type::App => {
            let app = App::deserialize(value).map_err(|error| vec![error.to_string()])?;
            return app.fault().map_or_else(|| Ok(json!(app)), |fault| Err(vec![fault.into()]));
        }
        Type::Dependencies => return proposal::conform(value),
        Type::Item => match ItemSpec::deserialize(value) {
            Ok(item) => return Ok(item.in_full()),
            Err(_) => false,
        },
        Type::Items | Type::OptionalItems => {
            // Only a work file can call an item done, and only the engine a fix.
            let undone = |item| ItemSpec { done: false, is_fix: false, ..item }.in_full();
            return match read_items(value)?.into_iter().map(undone).collect::<Vec<_>>() {
                items if items.is_empty() && *kind == Type::Items => {
                    Err(vec!["it needs at least one item".into()])
                }
                items => Ok(Value::Array(items)),
            };
        }
    };
    if fits { Ok(value.clone()) } else { Err(vec![format!("it must be {kind}")]) }
}

fn conform_milestones(value: &Value) -> Result<Value, Vec<String>> {
    let mut milestones = read_items(value)?;
    let bare = milestones.iter().filter(|milestone| milestone.features.is_empty());
    let mut faults: Vec<_> =
        bare.map(|milestone| format!("`{}` has no features", milestone.id)).collect();
    faults.extend(milestones.is_empty().then(|| "it needs at least one milestone".into()));
    faults.extend(
        graph::faults(milestones.iter().flat_map(|it| &it.features))
            .iter()
            .map(ToString::to_string),
    );
    for milestone in &mut milestones {
        milestone.done = false;
        for feature in &mut milestone.features {
            (feature.done, feature.title) = (false, one_line(&feature.title, 200));
        }
    }
    if faults.is_empty() {
        Ok(milestones.iter().map(ItemSpec::in_full).collect())
    } else {
        Err(faults)
    }
}

/// One line of a test plan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Command {
    /// A shell command that must exit with 0.
    pub command: String,
    /// Text that it must print, or nothing.
    pub expect: String,
    /// The ids of the features that it proves.
    pub proves: Vec<String>,
}

/// Reads a test plan.
pub fn read_commands(value: &Value) -> Result<Vec<Command>, String> {
    let commands = Vec::<Command>::deserialize(value).map_err(|error| {
        format!("it must be a list such as [{{\"command\": \"make check\"}}]: {error}")
    })?;
    match commands.iter().position(|it| it.command.trim().is_empty()) {
        Some(at) => Err(format!("entry {} has no `command`", at + 1)),
        None if !(1..=MAX_COMMANDS).contains(&commands.len()) => {
            Err(format!("it needs 1 to {MAX_COMMANDS} commands"))
        }
        None => Ok(commands),
    }
}

/// Reads a list of items that can be built. Plain texts become items that depend on nothing.
pub fn read_items(value: &Value) -> Result<Vec<ItemSpec>, Vec<String>> {
    read_items_beside(value, |_| false)
}

/// The same, for items that may also depend on any id that `is_known`.
pub(crate) fn read_items_beside(
    value: &Value,
    is_known: impl Fn(&str) -> bool,
) -> Result<Vec<ItemSpec>, Vec<String>> {
    let list = match value {
        Value::Array(list) => list,
        Value::Object(_) => std::slice::from_ref(value),
        _ => return Err(vec!["it must be a list of items".to_owned()]),
    };
    let read = |(at, value): (usize, &Value)| {
        let mut item = match value {
            Value::String(text) => {
                ItemSpec { id: (at + 1).to_string(), title: text.clone(), ..ItemSpec::default() }
            }
            _ => ItemSpec::deserialize(value).map_err(|e| vec![format!("item {}: {e}", at + 1)])?,
        };
        let whole = if item.title.is_empty() { &item.description } else { &item.title }.clone();
        item.title = one_line(&whole, 200);
        if item.description.is_empty() && item.title != whole {
            item.description = whole;
        }
        Ok(item)
    };
    let items = list.iter().enumerate().map(read).collect::<Result<Vec<_>, Vec<String>>>()?;
    let mut faults = graph::faults(&items);
    faults
        .retain(|fault| !matches!(fault, GraphFault::Unknown { missing, .. } if is_known(missing)));
    match faults.is_empty() {
        true => Ok(items),
        false => Err(faults.iter().take(50).map(ToString::to_string).collect()),
    }
}

/// Takes the ids of work that is `built` out of what a planner's `items` depend on.
pub fn drop_met_dependencies(items: &mut Value, built: &BTreeSet<String>) {
    let Some(items) = items.as_array_mut() else { return };
    let listed: Vec<Value> = items.iter().map(|item| item["id"].clone()).collect();
    for needs in items.iter_mut().filter_map(|item| item.get_mut("depends_on")?.as_array_mut()) {
        needs.retain(|id| listed.contains(id) || id.as_str().is_none_or(|id| !built.contains(id)));
    }
}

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

    #[test]
    fn a_plan_gets_all_its_faults_at_once() {
        let plan = json!({ "items": [
            { "id": "a", "title": "A", "depends_on": ["b"] },
            { "id": "b", "title": "B", "depends_on": ["a", "c"] },
        ] });
        assert_eq!(
            read_fields(&[("items".into(), Type::Items)], Some(&plan)).unwrap_err(),
            [
                "`items`: `b` depends on `c`, and no item has that id",
                "`items`: the dependencies form a cycle: a -> b -> a",
            ]
        );
    }

    #[test]
    fn a_planner_cannot_call_an_item_done() {
        let plan = conform(&Type::Items, &json!([{ "id": "a", "title": "A", "done": true }]));
        assert_eq!(plan.unwrap()[0]["done"], false);
    }
}
