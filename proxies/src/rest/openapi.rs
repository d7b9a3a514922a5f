//! The operations of an OpenAPI 3 or Swagger 2 document.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::template::{Parameters, Template, segments};
use crate::relay::Addresses;

const METHODS: [&str; 9] = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

/// Finds the operation that a request is for.
#[derive(Debug, Clone, Default)]
pub struct OpenApi {
    /// The most literal first.
    routes: Arc<[Route]>,
}

#[derive(Debug)]
struct Route {
    method: &'static str,
    template: Template,
    operation: Option<String>,
}

/// Why a document could not be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum OpenApiError {
    /// It describes no operation.
    #[error("the document has no operations under `paths`; give an OpenAPI 3 or Swagger 2 description")]
    NoOperations,
    /// A path refers to something outside the document.
    #[error("the `$ref` of path {0} leads outside the document; bundle the description into one file")]
    UnresolvedPath(String),
}

impl OpenApi {
    /// Reads the operations of a parsed document.
    pub fn new(document: &Value) -> Result<Self, OpenApiError> {
        let mut routes = Vec::new();
        let paths = document["paths"].as_object().into_iter().flatten();
        for (path, item) in paths.filter(|(path, _)| path.starts_with('/')) {
            let item = match item["$ref"].as_str() {
                Some(reference) => reference.strip_prefix('#').and_then(|pointer| document.pointer(pointer)),
                None => Some(item),
            };
            let item = item.ok_or_else(|| OpenApiError::UnresolvedPath(path.clone()))?;
            for (method, operation) in METHODS.into_iter().filter_map(|method| Some((method, item.get(method)?))) {
                routes.extend(prefixes(document, item, operation).into_iter().map(|prefix| Route {
                    method,
                    template: Template::new(&format!("{prefix}{path}")),
                    operation: operation["operationId"].as_str().map(str::to_owned),
                }));
            }
        }
        routes.sort_by_cached_key(|route| route.template.vagueness());
        if routes.is_empty() { Err(OpenApiError::NoOperations) } else { Ok(Self { routes: routes.into() }) }
    }

    /// The `operationId`, if the operation has one, and the path's parameters.
    pub(super) fn find(&self, method: &str, path: &str) -> Option<(Option<&str>, Parameters<'_>)> {
        let mut routes = self.routes.iter().filter(|route| route.method.eq_ignore_ascii_case(method)).peekable();
        let path = routes.peek().map(|_| segments(path))?;
        routes.find_map(|route| Some((route.operation.as_deref(), route.template.capture(&path)?)))
    }
}

/// The paths that an operation is served under. The empty one is always among them, since a relay often stands
/// behind the gateway that the document describes.
fn prefixes(document: &Value, item: &Value, operation: &Value) -> BTreeSet<String> {
    let servers = [operation, item, document].into_iter().find_map(|level| level["servers"].as_array());
    let base_path = document["basePath"].as_str().map(str::to_owned);
    servers.into_iter().flatten().filter_map(server_path).chain(base_path).chain([String::new()]).collect()
}

fn server_path(server: &Value) -> Option<String> {
    let variables = server["variables"].as_object().into_iter().flatten();
    let url = variables.fold(server["url"].as_str()?.to_owned(), |url, (name, variable)| {
        url.replace(&format!("{{{name}}}"), variable["default"].as_str().unwrap_or_default())
    });
    Some(Addresses::local_part(&url).trim_end_matches('/').to_owned())
}
