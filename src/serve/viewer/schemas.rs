//! The providers' schemas, as far as earlier commands have cached them.

use std::path::PathBuf;
use std::sync::Arc;

use super::Result;
use super::memo::Memo;
use crate::engine::catalog::add_schemas;
use crate::model::{Mode, ProviderSource, Schema};
use crate::policy::Catalog;
use crate::providers::Schemas;

pub type SchemaCachePaths = Vec<(ProviderSource, PathBuf)>;

/// The resource and data source types of the providers whose schemas are cached.
pub struct KnownTypes {
    providers: Vec<Arc<Schemas>>,
    catalog: Memo<(), Catalog>,
}

impl KnownTypes {
    /// A damaged cache counts as none: its types are unknown, and so their values are withheld.
    pub fn open(caches: &SchemaCachePaths) -> KnownTypes {
        let opened = (caches.iter()).map(|(source, cache)| Schemas::cached(&source.short(), cache));
        KnownTypes {
            providers: opened.flatten().map(Arc::new).collect(),
            catalog: Memo::default(),
        }
    }

    pub fn get(&self, mode: Mode, name: &str) -> Option<Arc<Schema>> {
        let has_it = |provider: &&Arc<Schemas>| provider.has(mode, name);
        self.providers.iter().find(has_it)?.get(mode, name).ok()
    }

    pub fn names(&self, mode: Mode) -> impl Iterator<Item = &str> {
        (self.providers.iter()).flat_map(move |provider| provider.names(mode))
    }

    pub fn catalog(&self) -> Result<Arc<Catalog>> {
        self.catalog.get((), || {
            let mut catalog = Catalog::default();
            for provider in &self.providers {
                add_schemas(&mut catalog, provider);
            }
            Ok(catalog)
        })
    }
}
