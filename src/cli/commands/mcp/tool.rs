//! A command as an MCP tool: its schema from clap's definition, and its command line from a call's arguments.

use std::any::TypeId;
use std::num::NonZeroUsize;

use clap::{Arg, ArgAction, Command};
use rmcp::model::JsonObject;
use seamline_catalog::document::suggest;
use serde_json::{Value, json};

/// Commands and flags that go on until they are interrupted. A call of one would never return, so none is offered.
const ENDLESS: [&str; 7] = ["proxy", "up", "suite", "example", "console", "mcp", "follow"];

/// One command, such as `log verify`, offered as the tool `log_verify`.
pub(super) struct Tool {
    /// The words that name the command.
    path: Vec<String>,
    about: String,
    args: Vec<Arg>,
}

impl Tool {
    /// A tool for each command below `parent`, which the words `path` name.
    pub(super) fn all(parent: &Command, path: &[String]) -> Vec<Self> {
        let tools = |command: &Command| {
            let path = [path, &[command.get_name().to_owned()]].concat();
            if command.has_subcommands() {
                return Self::all(command, &path);
            }
            let shared = parent.get_arguments().filter(|arg| arg.is_global_set());
            let args =
                command.get_arguments().chain(shared).filter(|arg| !ENDLESS.contains(&&*name(arg))).cloned().collect();
            vec![Self { path, about: command.get_about().map(ToString::to_string).unwrap_or_default(), args }]
        };
        parent.get_subcommands().filter(|command| !ENDLESS.contains(&command.get_name())).flat_map(tools).collect()
    }

    pub(super) fn name(&self) -> String {
        self.path.join("_")
    }

    pub(super) fn definition(&self) -> rmcp::model::Tool {
        let properties: JsonObject = self.args.iter().map(|arg| (name(arg), schema(arg))).collect();
        let required: Vec<_> = self.args.iter().filter(|arg| arg.is_required_set()).map(name).collect();
        let schema =
            json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
        rmcp::model::Tool::new(self.name(), self.about.clone(), rmcp::model::object(schema))
    }

    /// The command line for a call's arguments. Values are joined to their flags or come after `--`, so none can pass
    /// for a flag.
    pub(super) fn command_line(&self, given: &JsonObject) -> Result<Vec<String>, String> {
        let names: Vec<_> = self.args.iter().map(name).collect();
        if let Some(unknown) = given.keys().find(|key| !names.contains(key)) {
            return Err(format!("`{unknown}` is no argument; {}", suggest(unknown, names.iter().map(String::as_str))));
        }
        let mut flags = Vec::new();
        let mut positional = Vec::new();
        // A positional argument that was left out. A later one would be taken for it.
        let mut skipped = None;
        for (arg, name) in self.args.iter().zip(&names) {
            let values = match given.get(name).filter(|value| !value.is_null()) {
                None if offers_json(arg) => vec!["json".to_owned()],
                None => Vec::new(),
                Some(Value::Array(values)) if is_list(arg) => values.iter().map(word).collect::<Result<_, _>>()?,
                Some(value) => vec![word(value)?],
            };
            match (arg.get_long(), &values[..]) {
                (None, []) => skipped = Some(name),
                (None, _) if let Some(skipped) = skipped => {
                    return Err(format!("`{name}` needs `{skipped}`; give both"));
                }
                (None, _) => positional.extend(values),
                (Some(long), [value]) if !arg.get_action().takes_values() => {
                    let is_set: bool = value.parse().map_err(|_| format!("`{name}` is true or false"))?;
                    if is_set {
                        flags.push(format!("--{long}"));
                    }
                }
                (Some(long), _) => flags.extend(values.iter().map(|value| format!("--{long}={value}"))),
            }
        }
        Ok([self.path.clone(), flags, vec!["--".to_owned()], positional].concat())
    }
}

fn name(arg: &Arg) -> String {
    arg.get_long().unwrap_or(arg.get_id().as_str()).replace('-', "_")
}

fn schema(arg: &Arg) -> Value {
    let has_type = |types: &[TypeId]| types.iter().any(|id| arg.get_value_parser().type_id() == *id);
    let choices: Vec<_> = arg.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
    let whole = [TypeId::of::<u32>(), TypeId::of::<u64>(), TypeId::of::<usize>(), TypeId::of::<NonZeroUsize>()];
    let one = if !arg.get_action().takes_values() {
        json!({ "type": "boolean" })
    } else if has_type(&whole) {
        json!({ "type": "integer", "minimum": 0 })
    } else if has_type(&[TypeId::of::<f64>()]) {
        json!({ "type": "number" })
    } else if choices.is_empty() {
        json!({ "type": "string" })
    } else {
        json!({ "type": "string", "enum": choices })
    };
    let mut schema = if is_list(arg) { json!({ "type": "array", "items": one }) } else { one };
    schema["description"] = arg.get_help().map(ToString::to_string).unwrap_or_default().into();
    if let [default] = arg.get_default_values() {
        let default = if offers_json(arg) { "json".into() } else { default.to_string_lossy() };
        schema["default"] = match serde_json::from_str(&default) {
            Ok(value) if schema["type"] != "string" => value,
            _ => json!(default),
        };
    }
    schema
}

fn is_list(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::Append)
}

fn offers_json(arg: &Arg) -> bool {
    arg.get_long() == Some("format") && arg.get_possible_values().iter().any(|value| value.get_name() == "json")
}

fn word(value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(format!("{value} is not text, a number or a boolean")),
    }
}
