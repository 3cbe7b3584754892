//! The types that exist and their attributes, against which the names in a rule are checked.
//!
//! Schemas say all of a type: those of providers, and those of Kubernetes' kinds. Where there is
//! none, `samples` has what the inputs show.

mod kubernetes;
mod listing;
mod openapi;
mod samples;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

pub(super) use kubernetes::Kinds;
pub(super) use samples::Samples;

use super::shape::Shape;
use crate::model::Type;

/// By default it has Kubernetes' built-in kinds.
#[derive(Default)]
pub struct Catalog {
    /// A resource and a data source may share a name.
    types: HashMap<String, Vec<LazyShape>>,
    /// `local`, for `local_file`.
    prefixes: HashSet<String>,
    pub(in crate::policy) kinds: Kinds,
    pub(in crate::policy) samples: Samples,
}

/// Few of a provider's types are ever looked at, so none is read before that.
type LazyShape = LazyLock<Shape, Box<dyn FnOnce() -> Shape + Send>>;

impl Catalog {
    /// With no names at all, for rules whose inputs are still to be read, or are plain data.
    pub fn empty() -> Catalog {
        Catalog {
            kinds: Kinds::none(),
            ..Catalog::default()
        }
    }

    /// For rules that will meet objects of any kind, as those of the webhook do.
    pub fn for_cluster() -> Catalog {
        Catalog {
            kinds: Kinds::all_met(),
            ..Catalog::default()
        }
    }

    /// Adds a provider's type. If its `attributes` cannot be had, it may have any.
    pub fn add_type(
        &mut self,
        name: &str,
        attributes: impl FnOnce() -> Option<Type> + Send + 'static,
    ) {
        self.prefixes.insert(prefix(name).to_owned());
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
        self.prefixes.contains(prefix(name))
    }

    pub(super) fn provider_types(&self) -> impl Iterator<Item = &str> {
        self.types.keys().map(String::as_str)
    }

    /// What the schemas of a type allow, if it has any. See [`Kinds::shapes`] for `apis`.
    pub(super) fn shapes(&self, name: &str, apis: &[Arc<str>]) -> Option<Vec<Shape>> {
        match self.types.get(name).filter(|all| !all.is_empty()) {
            Some(all) => Some(all.iter().map(|shape| Shape::clone(shape)).collect()),
            None => self.kinds.shapes(name, apis),
        }
    }
}

/// The name of the provider that a type belongs to.
pub fn prefix(name: &str) -> &str {
    name.split('_').next().unwrap_or(name)
}
