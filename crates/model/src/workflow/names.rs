//! The names that a workflow's conditions and templates may read.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::{Map, Value};

use super::Workflow;
use crate::fields::Type;
use crate::graph::ItemSpec;
use crate::problem::Problem;

/// The functions through which prompts, records, checks and `inspect` read the project.
pub const PROJECT: [&str; 5] = ["changed_since", "file", "files_like", "milestones_in", "spec_in"];

/// The name under which [`crate::run::Run::facts`] are read.
pub const JOURNAL: &str = "journal";

/// The inputs and each stage's output, with their fields.
pub struct Names {
    fields: BTreeMap<String, Vec<String>>,
    /// Whether `inputs.items` is a list of items, which are stored without their empty fields.
    has_items: bool,
}

impl Names {
    /// The names that `workflow` declares.
    pub fn of(workflow: &Workflow) -> Self {
        let outputs = workflow.stages.iter().map(|stage| {
            (stage.variable(), stage.action.output_fields().into_iter().map(Into::into).collect())
        });
        let inputs = ("inputs".to_owned(), workflow.inputs.keys().cloned().collect());
        let kind = workflow.inputs.get("items").map(|input| &input.kind);
        let has_items = matches!(kind, Some(Type::Items | Type::OptionalItems));
        Self { fields: outputs.chain([inputs]).collect(), has_items }
    }

    /// What is wrong with reading the dotted name `path`. The names in `also` may have any fields.
    pub fn check(&self, path: &str, also: &[&str], span: Option<Range<usize>>) -> Option<Problem> {
        let mut parts = path.split('.');
        let head = parts.next()?;
        if also.contains(&head) {
            return None;
        }
        if head == JOURNAL {
            let field = parts.next().filter(|field| !FACTS.contains(field))?;
            return Some(
                Problem::new(format!("`{head}` has no `{field}`"), span).suggest(field, FACTS),
            );
        }
        let Some(fields) = self.fields.get(head) else {
            let known = self.fields.keys().map(String::as_str).chain(also.iter().copied());
            return Some(Problem::new(format!("unknown name `{head}`"), span).suggest(head, known));
        };
        let field = parts.next().filter(|field| !fields.iter().any(|known| known == field))?;
        Some(Problem::new(format!("`{head}` has no `{field}`"), span).suggest(field, fields))
    }

    /// Every name with its value, or none where it has not been set.
    pub fn scope<'a>(&self, values: impl Fn(&str) -> Option<&'a Map<String, Value>>) -> Value {
        let fill = |(name, fields): (&String, &Vec<String>)| {
            let value = |field: &String| values(name).and_then(|set| set.get(field)).cloned();
            let fields = fields.iter().map(|field| (field.clone(), value(field).into()));
            (name.clone(), Value::Object(fields.collect()))
        };
        let mut scope = Value::Object(self.fields.iter().map(fill).collect());
        let items = scope.pointer_mut("/inputs/items").filter(|_| self.has_items);
        let empty = ItemSpec::default().in_full();
        for item in items
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .filter_map(Value::as_object_mut)
        {
            for (field, value) in empty.as_object().into_iter().flatten() {
                item.entry(field).or_insert_with(|| value.clone());
            }
        }
        scope
    }
}

/// The fields of `journal`. `docs/workflows.md` describes each.
const FACTS: [&str; 22] = [
    "run",
    "branch",
    "trunk",
    "goal",
    "issue",
    "work_file",
    "commits_work_file",
    "app",
    "items",
    "stages",
    "elements",
    "questions",
    "started_at",
    "now",
    "minutes",
    "calls",
    "cost",
    "has_blind_budget",
    "seconds",
    "parts",
    "notes",
    "deploys",
];
