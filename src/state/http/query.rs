//! The question that a catalog asks of an HTTP resource: a path, or a JSONPath query where a path is not enough.

use seamline_core::json::{Json, Path};
use serde_json_path::{JsonPath, PathElement};

use crate::Error;

/// Says which values of a document a probe answers with.
pub(super) enum Query {
    /// A path, which means what it means everywhere else.
    Path(Path),
    /// A query of RFC 9535 that needs more than paths have: a filter, a slice, a union or `..`.
    JsonPath(JsonPath),
}

impl Query {
    pub(super) fn parse(text: &str) -> Result<Self, Error> {
        // JSONPath has escapes, and allows spaces between segments. A path would take either for a part of a name.
        let needs_jsonpath = text.contains(|c: char| c == '\\' || c.is_ascii_whitespace());
        match (text.parse::<Path>(), JsonPath::parse(text)) {
            (Ok(_), Ok(query)) if needs_jsonpath => Ok(Self::JsonPath(query)),
            (Ok(path), _) => Ok(Self::Path(path)),
            (Err(_), Ok(query)) => Ok(Self::JsonPath(query)),
            (Err(remedy), Err(error)) => Err(Error::Probe(format!("this is no JSONPath: {error}; {remedy}"))),
        }
    }

    /// The values of `document` that the query leads to.
    pub(super) fn select<'a>(&self, document: &'a Json) -> Result<Vec<&'a Json>, Error> {
        let query = match self {
            Self::Path(path) => return Ok(path.select(document)),
            Self::JsonPath(query) => query,
        };
        // The library's values round long numbers, so it only finds the places, and they are read from `document`.
        let rounded = serde_json::from_str(&document.to_string()).map_err(|error| Error::Probe(error.to_string()))?;
        let mut values = Vec::new();
        for place in query.query_located(&rounded).locations() {
            let found = place.iter().try_fold(document, |value, step| match step {
                PathElement::Name(name) => value.get(name),
                PathElement::Index(at) => value.items().get(*at),
            });
            values.push(found.unwrap_or(&Json::Null));
        }
        Ok(values)
    }
}
