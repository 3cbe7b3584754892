//! What the judged document can hold, as far as it is known before there is one.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use pravo_cue::syntax::ast::{BinaryOp, Decl, DeclKind, Expr, ExprKind, LabelKind, Presence};
use pravo_cue::{Data, Kind, Source, syntax};
use serde::Deserialize;

use super::super::DEFINITIONS;
use crate::model::{ProviderSchema, Type};

#[derive(Clone)]
pub enum Shape {
    Any,
    Scalar(Kind),
    /// One of these strings.
    Names(Arc<[Arc<str>]>),
    List(Arc<Shape>),
    Map(Arc<Shape>),
    Struct(Arc<BTreeMap<Arc<str>, Member>>),
}

pub struct Member {
    pub shape: Shape,
    pub is_optional: bool,
}

/// Read from `#Plan`, so that the two cannot drift apart.
pub static PLAN: LazyLock<Shape> = LazyLock::new(|| {
    let file = syntax::parse(&Source::new("", DEFINITIONS)).unwrap_or_default();
    Shape::defined("#Plan", &file.decls)
});

impl Shape {
    fn defined(name: &str, definitions: &[Decl]) -> Shape {
        let value = definitions.iter().find_map(|decl| match &decl.kind {
            DeclKind::Field(field) if &**field.label.name()? == name => Some(&field.value),
            _ => None,
        });
        value.map_or(Shape::Any, |value| Shape::written(value, definitions))
    }

    fn written(expr: &Expr, definitions: &[Decl]) -> Shape {
        let inner = |expr| Shape::written(expr, definitions);
        match &expr.kind {
            ExprKind::Ident(name) => match &**name {
                "string" => Shape::Scalar(Kind::STRING),
                "bool" => Shape::Scalar(Kind::BOOL),
                "int" => Shape::Scalar(Kind::NUMBER),
                name => Shape::defined(name, definitions),
            },
            ExprKind::Number(_) => Shape::Scalar(Kind::NUMBER),
            ExprKind::Binary(first, rest) if rest[0].op == BinaryOp::Unify => inner(first),
            ExprKind::Binary(first, rest) => {
                let operands = std::iter::once(&**first).chain(rest.iter().map(|o| &o.operand));
                let names = operands.map(|operand| match &operand.kind {
                    ExprKind::String(text) => Some(text.value.clone()),
                    _ => None,
                });
                names
                    .collect::<Option<_>>()
                    .map_or(Shape::Any, Shape::Names)
            }
            ExprKind::List(block) => match block.decls.last().map(|decl| &decl.kind) {
                Some(DeclKind::Ellipsis(Some(element))) => Shape::List(inner(element).into()),
                _ => Shape::Any,
            },
            ExprKind::Struct(block) => {
                let mut members = BTreeMap::new();
                for decl in &block.decls {
                    let DeclKind::Field(field) = &decl.kind else {
                        continue;
                    };
                    let shape = inner(&field.value);
                    let LabelKind::Ident(name) = &field.label.kind else {
                        return Shape::Map(shape.into());
                    };
                    let is_optional = field.presence == Presence::Optional;
                    members.insert(name.clone(), Member { shape, is_optional });
                }
                Shape::Struct(members.into())
            }
            _ => Shape::Any,
        }
    }

    fn of_type(ty: &Type) -> Shape {
        match ty {
            Type::String => Shape::Scalar(Kind::STRING),
            Type::Number => Shape::Scalar(Kind::NUMBER),
            Type::Bool => Shape::Scalar(Kind::BOOL),
            Type::Dynamic => Shape::Any,
            Type::Tuple(_) => Shape::List(Shape::Any.into()),
            Type::List(element) | Type::Set(element) => Shape::List(Shape::of_type(element).into()),
            Type::Map(element) => Shape::Map(Shape::of_type(element).into()),
            Type::Object(fields) => {
                let member = |ty| Member {
                    shape: Shape::of_type(ty),
                    is_optional: false,
                };
                let members = fields.iter().map(|(name, ty)| (name.clone(), member(ty)));
                Shape::Struct(Arc::new(members.collect()))
            }
        }
    }

    fn member(&self, key: &str) -> Option<&Shape> {
        match self {
            Shape::Struct(members) => Some(&members.get(key)?.shape),
            _ => None,
        }
    }

    /// An unknown of the type that a struct's member has.
    pub fn unknown_at(&self, key: &str) -> Data {
        Data::Unknown(self.member(key).map_or(Kind::ANY, Shape::kind))
    }

    /// Every key that an element of `changes` can have, with an unknown of its type.
    pub fn unknown_keys_of_change(&self) -> Vec<(&str, Data)> {
        let Some(Shape::List(change)) = self.member("changes") else {
            return Vec::new();
        };
        let Shape::Struct(members) = &**change else {
            return Vec::new();
        };
        let keys = members.keys();
        keys.map(|key| (&**key, change.unknown_at(key))).collect()
    }

    pub fn kind(&self) -> Kind {
        match self {
            Shape::Any => Kind::ANY,
            Shape::Scalar(kind) => *kind,
            Shape::Names(_) => Kind::STRING,
            Shape::List(_) => Kind::LIST,
            Shape::Map(_) | Shape::Struct(_) => Kind::STRUCT,
        }
    }
}

/// The types of the providers in use.
#[derive(Default)]
pub struct Catalog {
    /// A resource and a data source may share a name.
    types: HashMap<String, Vec<Attributes>>,
    /// `local`, for `local_file`.
    prefixes: HashSet<String>,
}

/// Few of a provider's types are ever looked at, so none is converted before that.
enum Attributes {
    Schema(Arc<crate::model::Schema>),
    Listed(ListedBlock),
}

impl Catalog {
    pub fn add_provider(&mut self, provider: &ProviderSchema) {
        let types = [
            &provider.resources,
            &provider.data_sources,
            &provider.ephemeral,
        ];
        for (name, schema) in types.into_iter().flatten() {
            self.add(name, Attributes::Schema(schema.clone()));
        }
        for name in provider.functions.keys() {
            self.types.entry(name.clone()).or_default();
        }
    }

    /// Adds the providers in the output of `tofu providers schema -json`.
    pub fn add_listing(&mut self, json: &str) -> Result<(), serde_json::Error> {
        let listing: Listing = serde_json::from_str(json)?;
        for provider in listing.provider_schemas.into_values() {
            let types = [
                provider.resource_schemas,
                provider.data_source_schemas,
                provider.ephemeral_resource_schemas,
            ];
            for (name, schema) in types.into_iter().flatten() {
                self.add(&name, Attributes::Listed(schema));
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str, attributes: Attributes) {
        self.prefixes.insert(prefix(name).to_owned());
        (self.types.entry(name.to_owned()).or_default()).push(attributes);
    }

    /// Whether a name looks like one of a provider in use, which has no such type.
    pub(super) fn lacks(&self, name: &str) -> bool {
        !self.types.contains_key(name) && self.prefixes.contains(prefix(name))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.types.keys().map(String::as_str)
    }

    pub(super) fn shapes(&self, name: &str) -> Vec<Shape> {
        let shape = |attributes: &Attributes| match attributes {
            Attributes::Schema(schema) => Shape::of_type(&schema.block.ty()),
            Attributes::Listed(block) => Shape::of_type(&block.ty()),
        };
        match self.types.get(name) {
            Some(all) if !all.is_empty() => all.iter().map(shape).collect(),
            _ => vec![Shape::Any],
        }
    }
}

fn prefix(name: &str) -> &str {
    name.split('_').next().unwrap_or(name)
}

#[derive(Deserialize)]
struct Listing {
    provider_schemas: BTreeMap<String, ListedProvider>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ListedProvider {
    resource_schemas: BTreeMap<String, ListedBlock>,
    data_source_schemas: BTreeMap<String, ListedBlock>,
    ephemeral_resource_schemas: BTreeMap<String, ListedBlock>,
}

/// A schema, a block, a block type, an attribute or a nested type: each has some of these keys.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ListedBlock {
    #[serde(rename = "type")]
    ty: Option<Type>,
    #[serde(alias = "nested_type")]
    block: Option<Box<ListedBlock>>,
    nesting_mode: String,
    attributes: BTreeMap<Arc<str>, ListedBlock>,
    block_types: BTreeMap<Arc<str>, ListedBlock>,
}

impl ListedBlock {
    fn ty(&self) -> Type {
        let one = match (&self.ty, &self.block) {
            (Some(ty), _) => ty.clone(),
            (_, Some(block)) => block.ty(),
            (None, None) => {
                let members = self.attributes.iter().chain(&self.block_types);
                Type::Object(members.map(|(name, m)| (name.clone(), m.ty())).collect())
            }
        };
        match self.nesting_mode.as_str() {
            "list" | "set" => Type::List(one.into()),
            "map" => Type::Map(one.into()),
            _ => one,
        }
    }
}
