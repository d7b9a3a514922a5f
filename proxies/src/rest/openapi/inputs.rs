//! Reads the types and styles of an operation's parameters and form fields from an OpenAPI description.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::OpenApiError;
use super::documents::{Documents, Node};
use crate::rest::fields::{Field, Fields, Shape, Style};

/// How far schemas are followed into each other. What lies deeper stays text.
const MAX_DEPTH: usize = 16;

/// The declared fields of a request, by the part of it that they are in.
#[derive(Debug, Default)]
pub(in crate::rest) struct Inputs {
    pub(in crate::rest) path: Fields,
    pub(in crate::rest) query: Fields,
    pub(in crate::rest) form: Fields,
}

/// Reads schemas into shapes. Each is read once, however many others refer to it.
#[derive(Default)]
pub(super) struct Schemas {
    shapes: HashMap<(Arc<Path>, String), Arc<Shape>>,
    pub(super) warnings: BTreeSet<String>,
}

impl Schemas {
    /// The fields of `operation`, which belongs to the path `item`.
    ///
    /// A reference that cannot be followed is a warning, and affects only the arguments that it would have described.
    pub(super) fn inputs(&mut self, documents: &mut Documents<'_>, item: &Node, operation: &Node) -> Inputs {
        let mut inputs = Inputs::default();
        // The operation's own parameters come last, and so replace those of its path.
        for parameter in [item, operation].into_iter().flat_map(|holder| holder.member("parameters").items()) {
            if let Err(error) = self.add_parameter(documents, parameter, &mut inputs) {
                self.warnings.insert(error.to_string());
                inputs.query.has_unknown = true;
            }
        }
        if let Err(error) = self.add_form(documents, operation, &mut inputs.form) {
            self.warnings.insert(error.to_string());
            inputs.form.has_unknown = true;
        }
        inputs
    }

    fn add_parameter(
        &mut self,
        documents: &mut Documents<'_>,
        parameter: Node,
        inputs: &mut Inputs,
    ) -> Result<(), OpenApiError> {
        let node = documents.resolve(parameter)?;
        let parameter = node.value();
        let (fields, usual_style) = match parameter["in"].as_str() {
            Some("path") => (&mut inputs.path, "simple"),
            Some("query") => (&mut inputs.query, "form"),
            Some("formData") => (&mut inputs.form, "form"),
            _ => return Ok(()),
        };
        let field = if node.member("content").names().any(|media_type| media_type.contains("json")) {
            Field { shape: Arc::new(Shape::Json), style: Style::Repeated }
        } else if parameter.get("schema").is_some() {
            Field { shape: self.shape(documents, node.member("schema"), 0)?, style: style(parameter, usual_style) }
        } else {
            // In Swagger 2 a parameter is its own schema.
            Field { shape: self.shape(documents, node.clone(), 0)?, style: collection_format(parameter) }
        };
        fields.declared.insert(parameter["name"].as_str().unwrap_or_default().to_owned(), field);
        Ok(())
    }

    fn add_form(
        &mut self,
        documents: &mut Documents<'_>,
        operation: &Node,
        form: &mut Fields,
    ) -> Result<(), OpenApiError> {
        let content = documents.resolve(operation.member("requestBody"))?.member("content");
        for media_type in content.names().filter(|media_type| media_type.contains("form")) {
            let media = content.member(media_type);
            let shape = self.shape(documents, media.member("schema"), 0)?;
            let Shape::Object { members, .. } = &*shape else { continue };
            for (name, shape) in members {
                let style = style(&media.value()["encoding"][name], "form");
                form.declared.insert(name.clone(), Field { shape: shape.clone(), style });
            }
        }
        Ok(())
    }

    /// The shape of `schema`, from the cache if it has been read before.
    fn shape(&mut self, documents: &mut Documents<'_>, schema: Node, depth: usize) -> Result<Arc<Shape>, OpenApiError> {
        let schema = documents.resolve(schema)?;
        if depth > MAX_DEPTH || !schema.value().is_object() {
            return Ok(Arc::default());
        }
        if let Some(known) = self.shapes.get(&schema.address()) {
            return Ok(known.clone());
        }
        // A schema that contains itself finds this placeholder, which ends the recursion.
        self.shapes.insert(schema.address(), Arc::default());
        let shape = self.read_shape(documents, &schema, depth + 1);
        match &shape {
            Ok(shape) => self.shapes.insert(schema.address(), shape.clone()),
            Err(_) => self.shapes.remove(&schema.address()),
        };
        shape
    }

    fn read_shape(
        &mut self,
        documents: &mut Documents<'_>,
        schema: &Node,
        depth: usize,
    ) -> Result<Arc<Shape>, OpenApiError> {
        let value = schema.value();
        let mut shapes = Vec::new();
        if has_type(value, "array") || value.get("items").is_some() {
            shapes.push(Arc::new(Shape::List(self.shape(documents, schema.member("items"), depth)?)));
        } else if has_type(value, "object") || value.get("properties").is_some() {
            let properties = schema.member("properties");
            let mut members = BTreeMap::new();
            for name in properties.names() {
                members.insert(name.clone(), self.shape(documents, properties.member(name), depth)?);
            }
            let others = self.shape(documents, schema.member("additionalProperties"), depth)?;
            shapes.push(Arc::new(Shape::Object { members, others }));
        } else if has_type(value, "string") {
            return Ok(Arc::default());
        } else if has_type(value, "integer") || has_type(value, "number") {
            return Ok(Arc::new(Shape::Number));
        } else if has_type(value, "boolean") {
            return Ok(Arc::new(Shape::Boolean));
        }

        let mut takes_any_text = false;
        for part in ["allOf", "anyOf", "oneOf"].iter().flat_map(|keyword| schema.member(keyword).items()) {
            let part = documents.resolve(part)?;
            takes_any_text |= has_type(part.value(), "string") && part.value().get("enum").is_none();
            shapes.push(self.shape(documents, part, depth)?);
        }
        // If any text is allowed too, `007` may be meant as text, and must not become a number.
        shapes.retain(|shape| match **shape {
            Shape::Text => false,
            Shape::Number | Shape::Boolean => !takes_any_text,
            _ => true,
        });
        Ok(shapes.into_iter().reduce(merged).unwrap_or_default())
    }
}

/// One shape for a schema that combines two. Two objects pool their members. A list wins over a number or a boolean,
/// since it can hold a single value too. Otherwise the first wins.
fn merged(first: Arc<Shape>, second: Arc<Shape>) -> Arc<Shape> {
    match (&*first, &*second) {
        (Shape::Object { members, others }, Shape::Object { members: more, .. }) => {
            let members = more.clone().into_iter().chain(members.clone()).collect();
            Arc::new(Shape::Object { members, others: others.clone() })
        }
        (Shape::Number | Shape::Boolean, Shape::List(_)) => second,
        _ => first,
    }
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || schema["type"].as_array().is_some_and(|types| types.iter().any(|one| one == name))
}

/// The style of an OpenAPI 3 parameter. `usual` is the default for the part of the request that it is in.
fn style(parameter: &Value, usual: &str) -> Style {
    let name = parameter["style"].as_str().unwrap_or(usual);
    let explode = parameter["explode"].as_bool().unwrap_or(name == "form");
    match name {
        "simple" => Style::Joined(','),
        "label" => Style::Label { explode },
        "matrix" => Style::Matrix,
        "form" if !explode => Style::Joined(','),
        "spaceDelimited" if !explode => Style::Joined(' '),
        "pipeDelimited" if !explode => Style::Joined('|'),
        "deepObject" => Style::Brackets,
        _ => Style::Repeated,
    }
}

/// The style of a Swagger 2 parameter.
fn collection_format(parameter: &Value) -> Style {
    match parameter["collectionFormat"].as_str() {
        Some("multi") => Style::Repeated,
        Some("ssv") => Style::Joined(' '),
        Some("tsv") => Style::Joined('\t'),
        Some("pipes") => Style::Joined('|'),
        _ => Style::Joined(','),
    }
}
