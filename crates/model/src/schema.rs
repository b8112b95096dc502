//! JSON Schemas of the files that users write, derived from the types that read those files.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::config::Config;
use crate::workflow::WorkflowFile;

/// That of `autoland.toml`.
pub fn config() -> Value {
    of::<Config>("autoland.toml")
}

/// That of a workflow's file.
pub fn workflow() -> Value {
    of::<WorkflowFile>("autoland workflow")
}

fn of<T: JsonSchema>(title: &str) -> Value {
    // TOML editors know draft 7 best.
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(tidy));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.insert("title".into(), title.into());
    schema.to_value()
}

fn tidy(schema: &mut Schema) {
    // Most defaults are resolved after reading, so those of the types would mislead.
    schema.remove("default");
    // TOML has no null, and with it as a choice a mistake is reported as "not null".
    if let Some([some, none]) = schema.get("anyOf").and_then(Value::as_array).map(Vec::as_slice)
        && none["type"] == "null"
    {
        schema.insert("allOf".into(), json!([some]));
        schema.remove("anyOf");
    }
}
