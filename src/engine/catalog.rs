//! Adds providers' schemas to the catalog against which the names in policy rules are checked.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::model::Mode;
use crate::policy::{Catalog, Policy, provider_prefix};
use crate::providers::{self, Installer, Schemas};

/// Adds every type of a provider. A type's schema is decoded only if a rule names it.
pub fn add_schemas(catalog: &mut Catalog, schemas: &Arc<Schemas>) {
    for mode in [Mode::Managed, Mode::Data, Mode::Ephemeral, Mode::Call] {
        for name in schemas.names(mode) {
            let (schemas, own) = (schemas.clone(), name.to_owned());
            let schema = move || (mode != Mode::Call).then(|| schemas.get(mode, &own).ok())?;
            catalog.add_type(name, move || Some(schema()?.block.ty()));
        }
    }
}

/// Finds the provider schemas for checking OpenTofu plans, using the providers that `tofu init` has
/// installed.
pub struct TofuSchemas {
    /// The providers whose types the rules name, except those whose schemas the user has supplied.
    wanted: HashSet<String>,
    searched: HashSet<PathBuf>,
    added: HashSet<String>,
}

impl TofuSchemas {
    pub fn new(policies: &[Policy], given: &Catalog) -> TofuSchemas {
        let types = policies.iter().flat_map(Policy::types);
        let types = types.filter(|name| !given.has_provider_of(name));
        TofuSchemas {
            wanted: types.map(|name| provider_prefix(name).to_owned()).collect(),
            searched: HashSet::new(),
            added: HashSet::new(),
        }
    }

    /// Whether to search `root` for schemas. It is searched only once, and only if some are wanted
    /// and it has an OpenTofu lock file.
    pub fn should_search(&mut self, root: &Path) -> bool {
        let has_lock = || root.join(providers::TOFU_LOCK_FILE).is_file();
        !self.wanted.is_empty() && self.searched.insert(root.to_owned()) && has_lock()
    }

    /// Adds the schemas of the wanted providers in an OpenTofu root. Unless they are cached, a
    /// provider is started, but not configured. Returns the errors of those that could not be
    /// asked.
    pub fn add(
        &mut self,
        catalog: &mut Catalog,
        installer: &Installer,
        root: &Path,
        installed: Option<PathBuf>,
    ) -> Vec<providers::Error> {
        let mut packages = installer.of_tofu_root(root, installed);
        // Match on the part before a hyphen, since `google-beta` has the same types as `google`.
        packages.retain(|package| {
            let family = package.source.name().split('-').next();
            family.is_some_and(|family| self.wanted.contains(family))
                && (self.added).insert(format!("{} {}", package.source, package.version))
        });
        let asked = providers::in_parallel(&packages, |package| package.schemas());
        let added = asked
            .into_iter()
            .map(|schemas| schemas.map(|it| add_schemas(catalog, &it)));
        added.filter_map(Result::err).collect()
    }
}
