//! The resource types and attributes that providers have.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde::Deserialize;

use super::shape::Shape;
use crate::model::{ProviderSchema, Type};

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
