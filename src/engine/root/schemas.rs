//! The schemas of the types that a root uses, found without starting a provider.
//!
//! A generated package holds all that a check needs, and each type is read from it on first use. A
//! package that an older pravo wrote lacks some of it, so the cached schema is used instead.

use std::collections::HashMap;
use std::sync::Arc;

use pravo_cue::{Selector, Value, syntax};

use super::Root;
use super::kind::Marker;
use super::specification::Specification;
use crate::model::{Mode, ProviderSource, Schema};
use crate::providers::{self, Installer, Schemas};

#[derive(Default)]
pub struct KnownSchemas {
    found: HashMap<TypeName, Option<Arc<Schema>>>,
    /// The cached schemas of the providers whose packages are in an older format.
    cached: HashMap<ProviderSource, Schemas>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct TypeName {
    source: ProviderSource,
    /// `None` for the provider's own configuration.
    member: Option<(Mode, String)>,
}

impl Root {
    /// Opens the cached schemas of the providers whose packages are in an earlier format.
    /// Returns those that have none, and so cannot be checked in full.
    pub fn use_cached_schemas(&mut self, installer: &Installer) -> Vec<ProviderSource> {
        let packages = self
            .specification
            .imports
            .packages
            .loader
            .generated_sources();
        let outdated = packages.filter(|package| !providers::is_current(package.text()));
        let mut outdated: Vec<_> = outdated
            .filter_map(|package| Some(providers::generated_from(package.text())?.0))
            .collect();
        if outdated.is_empty() {
            return outdated;
        }
        let unreleased: Vec<_> = self
            .instances()
            .filter_map(|instance| Some((instance.source.clone(), instance.path.clone()?)))
            .collect();
        let caches = installer.schema_caches(&unreleased);
        let known = &mut self.specification.schemas;
        known.found.clear();
        for source in &outdated {
            let mut own = caches.iter().filter(|(of, _)| of == source);
            let schemas = own.find_map(|(_, cache)| Schemas::cached(&source.short(), cache).ok());
            known.cached.extend(schemas.map(|s| (source.clone(), s)));
        }
        // Do not report a provider that is neither locked nor at a path, since `init` cannot have
        // generated its package.
        let is_installed = |source: &ProviderSource| {
            unreleased.iter().any(|(of, _)| of == source)
                || matches!(installer.locked_version(source), Ok(Some(_)))
        };
        outdated.retain(|source| !known.cached.contains_key(source) && is_installed(source));
        outdated
    }
}

impl Specification {
    /// The CUE definition of a node's type, or of a provider, in the generated package.
    pub fn declared_type(&mut self, node: Value) -> Option<Value> {
        let name = self.type_name(node)?;
        self.declared(&name)
    }

    /// The schema of a node or a provider. A function has none.
    pub fn schema(&mut self, node: Value) -> Option<Arc<Schema>> {
        let name = self.type_name(node)?;
        if let Some(known) = self.schemas.found.get(&name) {
            return known.clone();
        }
        let schema = match (&name.member, self.schemas.cached.get(&name.source)) {
            (Some((Mode::Call, _)), _) => None,
            (Some((mode, name)), Some(cached)) => cached.get(*mode, name).ok(),
            (None, Some(cached)) => Some(Schema::new(0, cached.provider().clone(), None).into()),
            (_, None) => self.recovered(&name),
        };
        self.schemas.found.insert(name, schema.clone());
        schema
    }

    fn type_name(&mut self, node: Value) -> Option<TypeName> {
        let source = self.text(node, "$source")?.parse().ok()?;
        let member = match self.marker(node)? {
            Marker::ProviderNode(mode) => Some((mode, self.text(node, "$type")?)),
            Marker::Provider => None,
            _ => return None,
        };
        Some(TypeName { source, member })
    }

    fn declared(&mut self, name: &TypeName) -> Option<Value> {
        let cue = &mut self.cue;
        let package = cue.package(&name.source.import_path())?;
        let provider = cue.get(package, &Selector::Special("#Provider".into()))?;
        let Some((mode, name)) = &name.member else {
            return Some(provider);
        };
        let table = cue.get(provider, &Selector::Special(mode.table().into()))?;
        cue.get(table, &Selector::Field(name.as_str().into()))
    }

    /// Rebuilds a type's schema from its text in the generated package.
    fn recovered(&mut self, name: &TypeName) -> Option<Arc<Schema>> {
        let declared = self.declared(name)?;
        let mut bodies = self.cue.positions(declared).into_iter();
        let at = bodies.find(|at| providers::is_current(at.source.text()))?;
        let block = providers::recover(&syntax::parse_range(&at.source, at.span).ok()?)?;
        Some(Schema::new(0, block, None).into())
    }
}
