//! The types that exist and their attributes, against which the names in a rule are checked.
//!
//! A type is described completely by its schema, from a provider or from Kubernetes. For a type
//! with no schema, `samples` has the values that the inputs show.

mod kubernetes;
mod listing;
mod openapi;
mod samples;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

pub(super) use kubernetes::KindCatalog;
pub(super) use samples::Samples;

use super::shape::Shape;
use crate::model::Type;

/// The known resource types and Kubernetes kinds. The default has only the built-in kinds.
#[derive(Default)]
pub struct Catalog {
    /// A resource and a data source may share a name.
    types: HashMap<String, Vec<LazyShape>>,
    /// The prefixes of the types that have schemas: `local` for `local_file`.
    prefixes: HashSet<String>,
    pub(in crate::policy) kinds: KindCatalog,
    pub(in crate::policy) samples: Samples,
}

/// A type's schema is converted on first use, since rules name few of a provider's types.
type LazyShape = LazyLock<Shape, Box<dyn FnOnce() -> Shape + Send>>;

impl Catalog {
    /// A catalog with no names at all, for rules whose inputs are still to be read or are plain
    /// data.
    pub fn empty() -> Catalog {
        Catalog {
            kinds: KindCatalog::none(),
            ..Catalog::default()
        }
    }

    /// A catalog for rules that may meet objects of any built-in kind, as in the webhook.
    pub fn for_cluster() -> Catalog {
        Catalog {
            kinds: KindCatalog::all_seen(),
            ..Catalog::default()
        }
    }

    /// Adds a provider's type. If `attributes` gives `None`, the type may have any attributes.
    pub fn add_type(
        &mut self,
        name: &str,
        attributes: impl FnOnce() -> Option<Type> + Send + 'static,
    ) {
        self.prefixes.insert(provider_prefix(name).to_owned());
        let shape = || attributes().as_ref().map_or(Shape::Any, Shape::of_type);
        (self.types.entry(name.to_owned()).or_default()).push(LazyLock::new(Box::new(shape)));
    }

    pub(super) fn is_empty(&self) -> bool {
        let mut names = self.provider_types().chain(self.samples.names());
        !self.kinds.is_in_use() && names.next().is_none()
    }

    /// Whether a schema or an input has this type.
    pub(super) fn has(&self, name: &str) -> bool {
        self.types.contains_key(name) || self.samples.has(name) || self.kinds.has(name)
    }

    /// Whether there are schemas of the provider that a type would belong to.
    pub fn has_provider_of(&self, name: &str) -> bool {
        self.prefixes.contains(provider_prefix(name))
    }

    pub(super) fn provider_types(&self) -> impl Iterator<Item = &str> {
        self.types.keys().map(String::as_str)
    }

    /// What the schemas of a type allow, if it has any. See [`KindCatalog::shapes`] for `apis`.
    pub(super) fn shapes(&self, name: &str, apis: &[Arc<str>]) -> Option<Vec<Shape>> {
        match self.types.get(name).filter(|all| !all.is_empty()) {
            Some(all) => Some(all.iter().map(|shape| Shape::clone(shape)).collect()),
            None => self.kinds.shapes(name, apis),
        }
    }
}

/// The name of the provider that a type belongs to.
pub fn provider_prefix(name: &str) -> &str {
    name.split('_').next().unwrap_or(name)
}
