//! The types of a workflow's inputs and answers: their schemas, and the readers that hold values to them.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::answer::{object, prose};
use crate::commands::read_commands;
use crate::graph::{self, GraphFault, ItemSpec};
use crate::proposal;
use crate::qa::App;
use crate::text::{one_line, slug};

/// The type of an input, or of a field in an answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Type {
    /// A string.
    Text,
    /// A number.
    Number,
    /// True or false.
    Boolean,
    /// A list of strings.
    List,
    /// One item of a work graph.
    Item,
    /// A work graph with no faults, and at least one item.
    Items,
    /// The same, or none at all.
    OptionalItems,
    /// For some items, by their ids, what each depends on.
    Dependencies,
    /// A work graph in which each item has a work graph of `features`.
    Milestones,
    /// Shell commands, each with the ids that it proves and what it must print.
    Commands,
    /// How to start an app. The run goes by the latest, unless the settings say.
    App,
    /// Small letters, digits and hyphens, fit for a path.
    Name,
    /// A list of objects with these fields.
    Records(Vec<(String, Type)>),
    /// One of these strings.
    Choice(Vec<String>),
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text => f.write_str("text"),
            Self::Number => f.write_str("a number"),
            Self::Boolean => f.write_str("true or false"),
            Self::List => f.write_str("a list of texts"),
            Self::Item => f.write_str("an item"),
            Self::Items => f.write_str("a list of items"),
            Self::OptionalItems => f.write_str("a list of items, which may be empty"),
            Self::Dependencies => f.write_str("a list of `id`, `depends_on` and `files`"),
            Self::Milestones => f.write_str("a list of milestones"),
            Self::Commands => f.write_str("a list of `command`, `expect` and `proves`"),
            Self::Name => f.write_str("a name of up to 40 small letters, digits and hyphens"),
            Self::Records(fields) => write!(
                f,
                "a list of {}",
                fields.iter().map(|(name, _)| format!("`{name}`")).collect::<Vec<_>>().join(", ")
            ),
            Self::App => f.write_str("how to start the app"),
            Self::Choice(choices) => write!(f, "one of {}", choices.join(", ")),
        }
    }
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

/// Reads a list of items that can be built. Plain texts become items that depend on nothing.
pub fn read_items(value: &Value) -> Result<Vec<ItemSpec>, Vec<String>> {
    read_items_beside(value, |_, _| false)
}

/// The same, but an item may also depend on an id outside the list, if that pair `is_known`.
pub(crate) fn read_items_beside(
    value: &Value,
    is_known: impl Fn(&str, &str) -> bool,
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
    faults.retain(
        |fault| !matches!(fault, GraphFault::Unknown { id, missing, .. } if is_known(id, missing)),
    );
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
