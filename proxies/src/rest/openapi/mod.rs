//! Reads an OpenAPI 3 or Swagger 2 description, and finds the operation that a request is for.

mod documents;
mod inputs;
mod servers;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use self::documents::Documents;
pub(super) use self::inputs::Inputs;
use self::inputs::Schemas;
use super::template::{Parameters, Template};
use crate::path::segments;

const METHODS: [&str; 9] = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

/// The operations of a description. Two are equal if they were read from equal files.
#[derive(Debug, Clone, Default)]
pub struct OpenApi(Arc<Description>);

#[derive(Debug, Default)]
struct Description {
    /// The most literal route comes first, so that `/orders/new` is tried before `/orders/{id}`.
    routes: Vec<Route>,
    files: Vec<(PathBuf, Arc<Value>)>,
    warnings: BTreeSet<String>,
}

/// A method and a path that lead to an operation. An operation has one for each prefix that its servers have.
#[derive(Debug)]
pub(super) struct Route {
    method: &'static str,
    template: Template,
    /// `METHOD /path` as the description has it, and with the server's prefix if there is one.
    pub(super) names: Vec<String>,
    pub(super) operation: Arc<Operation>,
}

/// One operation of the description.
#[derive(Debug)]
pub(super) struct Operation {
    /// Its `operationId`.
    pub(super) id: Option<String>,
    pub(super) inputs: Inputs,
}

/// Why a description could not be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum OpenApiError {
    /// It describes no operation.
    #[error("the document has no operations under `paths`; give an OpenAPI 3 or Swagger 2 description")]
    NoOperations,
    /// A `$ref` leads nowhere.
    #[error("the `$ref` to {reference} in {} cannot be followed: {why}", file.display())]
    Reference {
        /// The `$ref`, as it is written.
        reference: String,
        /// The file that it stands in.
        file: PathBuf,
        /// The cause, and the remedy.
        why: String,
    },
}

impl OpenApi {
    /// Reads the operations of `document`, which came from `file`. `load` parses the files that it refers to.
    pub fn read(
        file: &Path,
        document: Value,
        load: &mut dyn FnMut(&Path) -> Result<Value, String>,
    ) -> Result<Self, OpenApiError> {
        let (mut documents, root) = Documents::new(file, document, load);
        let mut routes = Vec::new();
        let mut schemas = Schemas::default();
        let paths = documents.resolve(root.member("paths"))?;
        for path in paths.names().filter(|path| path.starts_with('/')) {
            let written = paths.member(path);
            let item = documents.resolve(written.clone())?;
            for method in METHODS {
                // A path may have operations of its own beside its `$ref`.
                let Some(holder) = [&written, &item].into_iter().find(|holder| holder.value().get(method).is_some())
                else {
                    continue;
                };
                let node = documents.resolve(holder.member(method))?;
                let id = node.value()["operationId"].as_str().map(str::to_owned);
                let operation = Arc::new(Operation { id, inputs: schemas.inputs(&mut documents, &item, &node) });
                for prefix in servers::prefixes(root.value(), item.value(), node.value()) {
                    let template = Template::new(&format!("{prefix}{path}"));
                    let mut names =
                        ["", &prefix].map(|prefix| format!("{} {prefix}{path}", method.to_uppercase())).to_vec();
                    names.dedup();
                    routes.push(Route { method, template, names, operation: operation.clone() });
                }
            }
        }
        if routes.is_empty() {
            return Err(OpenApiError::NoOperations);
        }
        routes.sort_by_cached_key(|route| route.template.vagueness());
        Ok(Self(Arc::new(Description { routes, files: documents.into_files(), warnings: schemas.warnings })))
    }

    /// A message for each `$ref` of a parameter that could not be followed. A request that may use such a parameter is
    /// recorded with incomplete arguments.
    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        self.0.warnings.iter()
    }

    /// The first route that fits the request, and the values of its path's parameters.
    pub(super) fn find(&self, method: &str, path: &str) -> Option<(&Route, Parameters<'_>)> {
        let mut routes = self.0.routes.iter().filter(|route| route.method.eq_ignore_ascii_case(method)).peekable();
        // Without a description there are no routes, and splitting the path would be wasted work.
        routes.peek()?;
        let path = segments(path);
        routes.find_map(|route| Some((route, route.template.capture(&path)?)))
    }
}

impl PartialEq for OpenApi {
    fn eq(&self, other: &Self) -> bool {
        self.0.files == other.0.files
    }
}
