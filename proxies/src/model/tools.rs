//! Brings the tool definitions of every API into MCP's shape, which is the one that the checks read.

use seamline_core::json::Json;

use super::api::{at, text};

const SCHEMA: [&str; 4] = ["parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema"];
/// The members by which an entry of a request's `tools` holds several.
const GROUPS: [&str; 3] = ["functionDeclarations", "function_declarations", "tools"];

/// Adds the definitions in `list` to `definitions`.
///
/// Of a hosted tool only the name is kept, since its entry may hold the address and the token of an MCP server.
pub(super) fn read(list: &Json, definitions: &mut Vec<Json>) {
    for entry in list.items() {
        if let Some(group) = GROUPS.iter().find_map(|name| at(entry, &[name])) {
            read(group, definitions);
            continue;
        }
        let tool = at(entry, &["function"]).or_else(|| at(entry, &["custom"])).unwrap_or(entry);
        // Gemini names a hosted tool by the only key of its entry.
        let name = text(tool, &["name"]).or_else(|| text(tool, &["type"]));
        let Some(name) = name.or_else(|| tool.members().next().map(|(key, _)| key)) else { continue };
        let mut definition = vec![("name", name.into())];
        definition.extend(at(tool, &["description"]).map(|description| ("description", description.clone())));
        definition
            .extend(SCHEMA.iter().find_map(|name| at(tool, &[name])).map(|schema| ("inputSchema", schema.clone())));
        definitions.push(Json::object(definition));
    }
}
