//! The names that a workflow's conditions and templates may read.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::{Map, Value};

use super::Workflow;
use crate::problem::Problem;

/// The inputs and each stage's output, with their fields.
pub struct Names(BTreeMap<String, Vec<String>>);

impl Names {
    /// The names that `workflow` declares.
    pub fn of(workflow: &Workflow) -> Self {
        let outputs = workflow.stages.iter().map(|stage| {
            (stage.variable(), stage.action.output_fields().into_iter().map(Into::into).collect())
        });
        let inputs = ("inputs".to_owned(), workflow.inputs.keys().cloned().collect());
        Self(outputs.chain([inputs]).collect())
    }

    /// What is wrong with reading the dotted name `path`. The names in `also` may have any fields.
    pub fn check(&self, path: &str, also: &[&str], span: Option<Range<usize>>) -> Option<Problem> {
        let mut parts = path.split('.');
        let head = parts.next()?;
        if also.contains(&head) {
            return None;
        }
        let Some(fields) = self.0.get(head) else {
            let known = self.0.keys().map(String::as_str).chain(also.iter().copied());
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
        Value::Object(self.0.iter().map(fill).collect())
    }
}
