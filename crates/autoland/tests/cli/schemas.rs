//! The JSON Schemas that editors get.

use autoland_testkit::Scene;
use serde_json::{Value, json};

use crate::AUTOLAND;

fn schema(scene: &Scene, file: &str) -> Value {
    serde_json::from_str(&scene.run(&["schema", file]).exits(0).stdout).unwrap()
}

#[test]
fn the_schema_of_the_settings_has_their_tables_and_refuses_other_keys() {
    let schema = schema(&Scene::bare(AUTOLAND), "config");
    let (top, tables) = (&schema["properties"], &schema["definitions"]);
    assert_eq!(top["agent"]["type"], json!(["string", "null"]), "a value's place is left out");
    assert_eq!(top["checks"]["additionalProperties"]["$ref"], "#/definitions/CheckTable");
    assert_eq!(tables["Count"]["minimum"], 1);
    assert_eq!(tables["Span"]["type"], "string");
    let all = tables.as_object().unwrap().values().chain([&schema]);
    for table in all.filter(|it| it.get("properties").is_some()) {
        assert_eq!(table["additionalProperties"], false, "{table}");
    }
}

#[test]
fn the_schema_of_a_workflow_offers_the_verbs_that_the_loader_takes() {
    let scene = Scene::bare(AUTOLAND);
    let schema = schema(&scene, "workflow");
    let stage = &schema["definitions"]["StageFile"];
    assert_eq!(stage["additionalProperties"], false);
    let verbs = stage["properties"]["do"]["enum"].as_array().unwrap();
    let verbs: Vec<_> = verbs.iter().map(|verb| verb.as_str().unwrap()).collect();
    scene.write(".autoland/workflows/mine.toml", "[[stage]]\nname = \"a\"\n");
    scene.run(&["workflows"]).exits(2).says(&format!("one of {}, or use", verbs.join(", ")));
}
