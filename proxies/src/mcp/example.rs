//! Makes up a value that fits a JSON Schema. Clients reject a made-up success that does not fit the tool's
//! `outputSchema`.

use serde_json::{Value, json};

/// A schema may refer to itself, so the walk is bounded in depth and in its total number of steps.
const MAX_DEPTH: usize = 32;
const MAX_STEPS: usize = 4096;

/// A value with the members that `schema` requires, and no others. Patterns, formats and lengths are ignored.
pub(super) fn example(schema: &Value) -> Value {
    Walk { root: schema, steps: 0 }.value(schema, 0)
}

struct Walk<'a> {
    root: &'a Value,
    steps: usize,
}

impl Walk<'_> {
    fn value(&mut self, schema: &Value, depth: usize) -> Value {
        self.steps += 1;
        if depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return Value::Null;
        }
        let first_of = |names: &[&str]| names.iter().find_map(|name| schema.pointer(name));
        if let Some(given) = first_of(&["/const", "/default", "/enum/0", "/minimum"]) {
            return given.clone();
        }
        let target = schema["$ref"].as_str().and_then(|target| self.root.pointer(target.strip_prefix('#')?));
        if let Some(other) = target.or_else(|| first_of(&["/anyOf/0", "/oneOf/0", "/allOf/0"])) {
            return self.value(other, depth + 1);
        }
        match first_of(&["/type/0", "/type"]).and_then(Value::as_str) {
            Some("string") => json!("ok"),
            Some("integer" | "number") => json!(1),
            Some("boolean") => json!(true),
            Some("array") => json!([]),
            Some("null") => Value::Null,
            _ => {
                let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
                required.map(|name| (name, self.value(&schema["properties"][name], depth + 1))).collect()
            }
        }
    }
}
