//! JSON Schemas for editors, which allow the short forms that the reader allows.

use schemars::generate::SchemaSettings;
use schemars::transform::transform_subschemas;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::read::SHORTHAND;

/// The schema of a document that is read as a `T`, as the text of a file.
pub fn schema<T: JsonSchema>() -> String {
    let schema =
        SchemaSettings::draft07().with_transform(match_the_reader).into_generator().into_root_schema_for::<T>();
    serde_json::to_string_pretty(&schema).expect("a schema is JSON") + "\n"
}

/// Changes a derived schema so that it allows what the reader allows, and no more.
fn match_the_reader(schema: &mut Schema) {
    transform_subschemas(&mut match_the_reader, schema);
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, value| keyword != "format" && (keyword != "default" || !value.is_null()));
    // An unknown key is an error, unless it starts with `x-`.
    if keywords.contains_key("properties") {
        keywords.entry("patternProperties").or_insert(json!({}))["^x-"] = json!({});
        keywords.insert("additionalProperties".into(), false.into());
    }
    // `refund` stands for `{tool: refund}`.
    if SHORTHAND.iter().any(|key| keywords.get("required") == Some(&json!([key]))) {
        keywords.insert("type".into(), json!(["object", "string"]));
    }
    // One value stands for a list of one.
    if let Some(item) = keywords.remove("items") {
        keywords.remove("type");
        let list: Value = json!({"type": "array", "items": item});
        keywords.insert("anyOf".into(), json!([list, item]));
    }
}
