//! Follows the `$ref`s of an OpenAPI description, within a file and between files.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::OpenApiError;

/// The longest chain of references that is followed. A longer one is taken for a circle.
const MAX_HOPS: usize = 32;

/// The files of a description. A file is loaded when a reference first leads to it.
pub(super) struct Documents<'a> {
    files: BTreeMap<PathBuf, Arc<Value>>,
    load: &'a mut dyn FnMut(&Path) -> Result<Value, String>,
}

/// A value in one of the files, known by its file and its JSON Pointer.
#[derive(Clone)]
pub(super) struct Node {
    file: Arc<Path>,
    document: Arc<Value>,
    pointer: String,
}

impl<'a> Documents<'a> {
    /// Starts with the main `document`, which came from `file`. Also gives the root node of that document.
    pub(super) fn new(
        file: &Path,
        document: Value,
        load: &'a mut dyn FnMut(&Path) -> Result<Value, String>,
    ) -> (Self, Node) {
        let file = normalised(file);
        let document = Arc::new(document);
        let root = Node { file: file.as_path().into(), document: document.clone(), pointer: String::new() };
        (Self { files: [(file, document)].into(), load }, root)
    }

    /// Where `node` leads if it is a reference, and otherwise itself.
    pub(super) fn resolve(&mut self, mut node: Node) -> Result<Node, OpenApiError> {
        let mut hops = 0;
        while let Some(reference) = node.value()["$ref"].as_str() {
            hops += 1;
            let target =
                if hops > MAX_HOPS { Err("it leads in a circle".into()) } else { self.follow(&node, reference) };
            let refuse =
                |why| OpenApiError::Reference { reference: reference.into(), file: node.file.to_path_buf(), why };
            node = target.map_err(refuse)?;
        }
        Ok(node)
    }

    pub(super) fn into_files(self) -> Vec<(PathBuf, Arc<Value>)> {
        self.files.into_iter().collect()
    }

    fn follow(&mut self, from: &Node, reference: &str) -> Result<Node, String> {
        let (path, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        if path.contains("://") {
            return Err("no URL is fetched; save the file beside the description, and refer to it by its path".into());
        }
        // A reference is a URI, so both of its parts may be percent-encoded.
        let [path, pointer] = [path, pointer].map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
        let folder = from.file.parent().unwrap_or(Path::new(""));
        let file = if path.is_empty() { from.file.to_path_buf() } else { normalised(&folder.join(path)) };
        let document = match self.files.get(&file) {
            Some(document) => document.clone(),
            None => Arc::new((self.load)(&file)?),
        };
        self.files.insert(file.clone(), document.clone());
        if document.pointer(&pointer).is_none() {
            return Err("there is nothing at that place; correct it".into());
        }
        Ok(Node { file: file.into(), document, pointer })
    }
}

impl Node {
    /// The value of this node, or null if it does not exist.
    pub(super) fn value(&self) -> &Value {
        self.document.pointer(&self.pointer).unwrap_or(&Value::Null)
    }

    pub(super) fn member(&self, name: &str) -> Self {
        let pointer = format!("{}/{}", self.pointer, name.replace('~', "~0").replace('/', "~1"));
        Self { file: self.file.clone(), document: self.document.clone(), pointer }
    }

    /// The names of this object's members. Anything but an object has none.
    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.value().as_object().into_iter().flat_map(|members| members.keys())
    }

    pub(super) fn items(&self) -> Vec<Self> {
        let count = self.value().as_array().map_or(0, Vec::len);
        (0..count).map(|index| self.member(&index.to_string())).collect()
    }

    /// The file and pointer, which identify this node.
    pub(super) fn address(&self) -> (Arc<Path>, String) {
        (self.file.clone(), self.pointer.clone())
    }
}

/// `path` with each `..` applied, so that a file has one name however it is reached.
fn normalised(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            _ => normal.push(part),
        }
    }
    normal
}
