//! Reads the output of `tofu providers schema -json` into a catalog.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::Catalog;
use crate::model::Type;

impl Catalog {
    pub(in crate::policy) fn add_listing(&mut self, json: &str) -> serde_json::Result<()> {
        let listing: ProviderSchemas = serde_json::from_str(json)?;
        for provider in listing.provider_schemas.into_values() {
            let types = [
                provider.resource_schemas,
                provider.data_source_schemas,
                provider.ephemeral_resource_schemas,
            ];
            for (name, schema) in types.into_iter().flatten() {
                self.add_type(&name, move || Some(schema.ty()));
            }
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct ProviderSchemas {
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
