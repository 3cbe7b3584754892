//! The providers that `tofu init` has put on the disk for one of its roots.

use std::path::{Path, PathBuf};

use pravo_cue::load::read_source;
use regex::Regex;
use semver::Version;

use super::{Installer, Package, Platform, disk, version};
use crate::model::ProviderSource;

pub const LOCK_FILE: &str = ".terraform.lock.hcl";

impl Installer {
    /// The version that OpenTofu has locked for this root. A migration must not change it.
    pub(super) fn tofu_version(&self, source: &ProviderSource) -> Option<Version> {
        let is_same = |it: &ProviderSource| {
            let has_host = [source.host(), ProviderSource::TERRAFORM_HOST].contains(&it.host());
            has_host && (it.namespace(), it.name()) == (source.namespace(), source.name())
        };
        let mut locked = locked(&self.root.join(LOCK_FILE))?.into_iter();
        locked
            .find(|(it, _)| is_same(it))
            .map(|(_, version)| version)
    }

    /// The packages in an OpenTofu root's lock file that are unpacked in `installed` or in a plugin
    /// cache. Downloads nothing and starts nothing.
    pub fn of_tofu_root(&self, root: &Path, installed: Option<PathBuf>) -> Vec<Package> {
        let (store, platform) = (self.store(), Platform::current());
        let folders = Vec::from_iter(installed.into_iter().chain(store.caches));
        let locked = locked(&root.join(LOCK_FILE)).unwrap_or_default();
        let packages = locked.iter().filter_map(|(source, version)| {
            let mut all = disk::cached(&folders, source).into_iter();
            let found = all.find(|found| found.is(version, &platform) && !found.is_zip)?;
            // `tofu init` links to its cache. Resolving the link lets all roots share one schema
            // cache.
            let folder = found.path.canonicalize().ok()?;
            let mut package = Package::unreleased(source, &folder, &store.settings.home).ok()?;
            package.version = version.to_string();
            Some(package)
        });
        packages.collect()
    }
}

/// The providers that the lock file of an OpenTofu root names.
pub fn tofu_locked(root: &Path) -> Vec<ProviderSource> {
    let locked = locked(&root.join(LOCK_FILE)).into_iter().flatten();
    locked.map(|(source, _)| source).collect()
}

fn locked(file: &Path) -> Option<Vec<(ProviderSource, Version)>> {
    let source = read_source(file, LOCK_FILE).ok()?;
    // `init` writes the file, always in this layout.
    let block = Regex::new(r#"(?m)^provider "([^"]+)" \{\s+version += "([^"]+)""#).ok()?;
    let providers = block.captures_iter(source.text());
    let providers = providers.filter_map(|it| Some((it[1].parse().ok()?, version::parse(&it[2])?)));
    Some(providers.collect())
}
