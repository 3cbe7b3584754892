//! Converts the OpenAPI schemas of Kubernetes and its CustomResourceDefinitions to shapes.

use std::collections::HashMap;
use std::sync::Arc;

use pravo_cue::syntax::descend;
use pravo_cue::{Data, Kind};

use crate::policy::rule::shape::{Member, Shape};

/// Converts each definition once.
#[derive(Default)]
pub struct OpenApiConverter<'a> {
    definitions: HashMap<&'a str, &'a Data>,
    shapes: HashMap<&'a str, Shape>,
}

const NUMBER_OR_STRING: Shape = Shape::Scalar(Kind::NUMBER.or(Kind::STRING));

impl<'a> OpenApiConverter<'a> {
    pub fn new(definitions: &'a [(Arc<str>, Data)]) -> OpenApiConverter<'a> {
        OpenApiConverter {
            definitions: (definitions.iter().map(|(name, it)| (&**name, it))).collect(),
            shapes: HashMap::new(),
        }
    }

    /// The shape of a named definition. Where it contains itself, the inner use allows anything.
    pub fn defined(&mut self, name: &'a str) -> Shape {
        if let Some(known) = self.shapes.get(name) {
            return known.clone();
        }
        self.shapes.insert(name, Shape::Any);
        let shape = match self.definitions.get(name).copied() {
            // Version 2 calls it a string, though a manifest may say `cpu: 1`.
            _ if name.ends_with(".resource.Quantity") => NUMBER_OR_STRING,
            Some(schema) => descend(|| self.shape(schema)),
            None => Shape::Any,
        };
        self.shapes.insert(name, shape.clone());
        shape
    }

    /// Converts a schema. A part that is not understood allows anything.
    pub fn shape(&mut self, schema: &'a Data) -> Shape {
        let text = |key| schema.get(key).and_then(Data::as_str);
        let list = |key| schema.get(key).and_then(Data::as_list);
        let is_set = |key| schema.get(key) == Some(&true.into());
        if let Some(reference) = text("$ref") {
            return self.defined(reference.rsplit('/').next().unwrap_or(reference));
        }
        if is_set("x-kubernetes-int-or-string") || text("format") == Some("int-or-string") {
            return NUMBER_OR_STRING;
        }
        if is_set("x-kubernetes-preserve-unknown-fields")
            || is_set("x-kubernetes-embedded-resource")
        {
            return Shape::Any;
        }
        match (text("type"), list("allOf"), list("oneOf")) {
            (Some("string"), ..) => match list("enum") {
                Some(all) => {
                    Shape::Enum(all.iter().flat_map(Data::as_str).map(Into::into).collect())
                }
                None => Shape::Scalar(Kind::STRING),
            },
            (Some("integer" | "number"), ..) => Shape::Scalar(Kind::NUMBER),
            (Some("boolean"), ..) => Shape::Scalar(Kind::BOOL),
            (Some("array"), ..) => {
                let items = schema.get("items");
                Shape::List(items.map_or(Shape::Any, |it| self.shape(it)).into())
            }
            (None, Some([only]), _) => self.shape(only),
            (None, _, Some(choices)) if !choices.is_empty() => {
                let kinds = choices.iter().map(|choice| self.shape(choice).kind());
                match kinds.reduce(Kind::or) {
                    Some(kind) if !kind.overlaps(Kind::COMPOSITE) => Shape::Scalar(kind),
                    _ => Shape::Any,
                }
            }
            _ => self.object(schema),
        }
    }

    fn object(&mut self, schema: &'a Data) -> Shape {
        let properties = schema.get("properties").and_then(Data::as_struct);
        let others = schema.get("additionalProperties");
        match (properties, others.filter(|it| **it != false.into())) {
            (Some(properties), None) => {
                let members = properties.iter().map(|(name, schema)| {
                    let (shape, is_optional) = (self.shape(schema), true);
                    (name.clone(), Member { shape, is_optional })
                });
                Shape::Struct(Arc::new(members.collect()))
            }
            (None, Some(others)) => Shape::Map(self.shape(others).into()),
            _ => Shape::Any,
        }
    }
}
