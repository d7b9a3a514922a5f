//! A plain value for a JSON Schema, as clients reject a success that does not fit the tool's `outputSchema`.

use serde_json::{Value, json};

/// Schemas may refer to themselves, so the walk is bounded in depth and in all.
const DEEPEST: usize = 32;
const MOST_STEPS: usize = 4096;

/// Has what is required and no more. Patterns, formats and lengths are not heeded.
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
        if depth > DEEPEST || self.steps > MOST_STEPS {
            return Value::Null;
        }
        let first = |names: &[&str]| names.iter().find_map(|name| schema.pointer(name));
        if let Some(given) = first(&["/const", "/default", "/enum/0", "/minimum"]) {
            return given.clone();
        }
        let target = schema["$ref"].as_str().and_then(|target| self.root.pointer(target.strip_prefix('#')?));
        if let Some(other) = target.or_else(|| first(&["/anyOf/0", "/oneOf/0", "/allOf/0"])) {
            return self.value(other, depth + 1);
        }
        match first(&["/type/0", "/type"]).and_then(Value::as_str) {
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
