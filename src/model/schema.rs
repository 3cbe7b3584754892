//! What a provider says about its configuration, its types and its functions.

use std::collections::BTreeMap;
use std::ops::Not;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::{AttrPath, Type, Value};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProviderSchema {
    /// The provider's own configuration.
    pub provider: Block,
    pub resources: BTreeMap<String, Arc<Schema>>,
    pub data_sources: BTreeMap<String, Arc<Schema>>,
    pub ephemeral: BTreeMap<String, Arc<Schema>>,
    pub functions: BTreeMap<String, Arc<Function>>,
}

/// One resource type, data source or ephemeral resource.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Schema {
    pub version: i64,
    pub block: Block,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
    #[serde(skip)]
    ty: OnceLock<Type>,
}

/// The attributes by which a provider recognises an object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub version: i64,
    pub attributes: BTreeMap<Arc<str>, Type>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Block {
    pub attributes: BTreeMap<Arc<str>, Attribute>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub blocks: BTreeMap<Arc<str>, NestedBlock>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(skip_serializing_if = "Not::not")]
    pub deprecated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attribute {
    pub shape: Shape,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub required: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub optional: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub computed: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub sensitive: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub write_only: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub deprecated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    Type(Type),
    /// A nested attribute of protocol 6, whose inner attributes have their own flags, such as
    /// `required`. Its `block` has only attributes, and no nested blocks.
    Nested(NestedBlock),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NestedBlock {
    pub nesting: Nesting,
    pub block: Block,
    pub min_items: usize,
    /// Zero for no limit.
    pub max_items: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Nesting {
    Single,
    /// Like `Single`, but never null.
    Group,
    List,
    Set,
    Map,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    pub parameters: Vec<Parameter>,
    pub variadic: Option<Parameter>,
    pub result: Type,
    pub description: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: Type,
    pub allow_null: bool,
    pub allow_unknown: bool,
}

impl Schema {
    pub fn new(version: i64, block: Block, identity: Option<Identity>) -> Schema {
        Schema {
            version,
            block,
            identity,
            ty: OnceLock::new(),
        }
    }

    /// The type of its block, built once: some have tens of thousands of parts.
    pub fn ty(&self) -> &Type {
        self.ty.get_or_init(|| self.block.ty())
    }
}

impl Block {
    /// The type of this block's values.
    pub fn ty(&self) -> Type {
        let attributes = (self.attributes.iter()).map(|(name, a)| (name.clone(), a.ty()));
        let blocks = self.blocks.iter().map(|(name, nested)| {
            // The elements of a list or map share one type, which dynamic attributes would break.
            let ty = match nested.ty() {
                ty @ (Type::List(_) | Type::Map(_)) if ty.has_dynamic() => Type::Dynamic,
                ty => ty,
            };
            (name.clone(), ty)
        });
        Type::Object(attributes.chain(blocks).collect())
    }

    /// The names of its attributes, then those of its blocks.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let names = self.attributes.keys().chain(self.blocks.keys());
        names.map(|name| &**name)
    }

    /// The nested block or nested attribute of this name.
    pub fn nested(&self, name: &str) -> Option<&NestedBlock> {
        (self.blocks.get(name)).or_else(|| self.attributes.get(name)?.nested())
    }

    /// Drops whatever a configuration may leave out.
    pub fn retain_required(&mut self) {
        self.attributes.retain(|_, attribute| attribute.required);
        self.blocks.retain(|_, nested| nested.min_items > 0);
        for attribute in self.attributes.values_mut() {
            if let Shape::Nested(nested) = &mut attribute.shape {
                nested.block.retain_required();
            }
        }
        for nested in self.blocks.values_mut() {
            nested.block.retain_required();
        }
    }

    /// The paths in `value` of the outermost attributes that `select` picks, null or not.
    pub fn paths_where(
        &self,
        value: &Value,
        select: &impl Fn(&Attribute) -> bool,
    ) -> Vec<AttrPath> {
        let mut found = Vec::new();
        self.collect_paths(value, &AttrPath::default(), select, &mut found);
        found
    }

    fn collect_paths(
        &self,
        value: &Value,
        at: &AttrPath,
        select: &impl Fn(&Attribute) -> bool,
        found: &mut Vec<AttrPath>,
    ) {
        for (name, field) in value.as_map().into_iter().flatten() {
            if self.attributes.get(name).is_some_and(select) {
                found.push(at.child(&**name));
            } else if matches!(field, Value::List(_) | Value::Map(_))
                && let Some(nested) = self.nested(name)
            {
                for (at, element) in nested.elements(field, at.child(&**name)) {
                    nested.block.collect_paths(element, &at, select, found);
                }
            }
        }
    }
}

impl Shape {
    pub fn ty(&self) -> Type {
        match self {
            Shape::Type(ty) => ty.clone(),
            Shape::Nested(nested) => nested.ty(),
        }
    }
}

impl Attribute {
    pub fn ty(&self) -> Type {
        self.shape.ty()
    }

    /// Whether only the provider may give it a value.
    pub fn is_read_only(&self) -> bool {
        !self.required && !self.optional
    }

    pub fn nested(&self) -> Option<&NestedBlock> {
        match &self.shape {
            Shape::Type(_) => None,
            Shape::Nested(nested) => Some(nested),
        }
    }
}

impl NestedBlock {
    pub fn ty(&self) -> Type {
        let element = self.block.ty();
        match self.nesting {
            Nesting::Single | Nesting::Group => element,
            Nesting::List => Type::List(element.into()),
            Nesting::Set => Type::Set(element.into()),
            Nesting::Map => Type::Map(element.into()),
        }
    }

    /// Whether a value of it is one object, not a collection of them.
    pub fn is_single(&self) -> bool {
        matches!(self.nesting, Nesting::Single | Nesting::Group)
    }

    /// Each object in `value`, with its path, given that `value` is at `at`.
    pub fn elements<'v>(&self, value: &'v Value, at: AttrPath) -> Vec<(AttrPath, &'v Value)> {
        if self.is_single() {
            return vec![(at, value)];
        }
        let children = value.children();
        children
            .map(|(step, child)| (at.child(step), child))
            .collect()
    }
}
