//! Rebuilds the path of a REST call from the template that a relay stored, since a template holds nothing to mask.

use seamline_core::json::Json;

/// `template` with each `{name}` taken from `args`, and each `{}` from the next part of the path in `tool`.
pub(super) fn filled(template: &str, tool: &str, args: Option<&Json>) -> String {
    let mut parts_of_tool = tool.split('/').skip(1);
    let mut pieces = template.split('{');
    let mut route = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, after) = piece.split_once('}').unwrap_or((piece, ""));
        let value = match name {
            "" => parts_of_tool.next().map(str::to_owned),
            _ => args.and_then(|args| args.get(name)).map(Json::to_text),
        };
        match value {
            Some(value) => route.push_str(&value.replace('%', "%25").replace('/', "%2F")),
            None => route.extend(["{", name, "}"]),
        }
        route.push_str(after);
    }
    route
}
