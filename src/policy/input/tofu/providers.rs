//! The providers of a plan, by their full source names.

use std::collections::{BTreeMap, BTreeSet};

use pravo_cue::Data;

use super::address::InstanceAddress;
use super::configuration::Configuration;
use super::json::Entry;
use crate::policy::document::UNKNOWN;

/// Terraform 0.12 writes `aws`, `aws.east` or `provider.aws`, and knew only HashiCorp's names.
pub fn full_name(name: &str) -> String {
    if name.contains('/') {
        return name.to_owned();
    }
    match local_name(name) {
        "terraform" => "terraform.io/builtin/terraform".to_owned(),
        name => format!("registry.terraform.io/hashicorp/{name}"),
    }
}

/// The local name in a key: `aws` for `module.m:aws.east`.
fn local_name(key: &str) -> &str {
    let name = key.rsplit(':').next().unwrap_or(key);
    let name = name.strip_prefix("provider.").unwrap_or(name);
    name.split('.').next().unwrap_or(name)
}

/// The document's `providers`.
pub fn constraints<'a>(
    configuration: &Configuration,
    entries: impl Iterator<Item = &'a Entry<'a>> + Clone,
) -> Data {
    let mut used = BTreeSet::new();
    used.extend(entries.clone().filter_map(|it| it.provider()));
    let mut found = BTreeMap::from_iter(used.iter().map(|name| (full_name(name), Vec::new())));

    // Before Terraform 1.2 only an instance tells the source that a local name stands for.
    let mut sources = BTreeMap::<&str, BTreeSet<String>>::new();
    let declared = configuration.provider_config.iter();
    let is_named = !configuration.provider_config.is_empty()
        && declared.clone().all(|(_, it)| it.full_name.is_some());
    let blocks = configuration
        .all_modules()
        .flat_map(|it| it.resources.values());
    let keys = blocks.map(|block| block.provider_config_key.as_str());
    let implied = BTreeSet::from_iter(
        keys.filter(|key| !is_named && !key.is_empty())
            .map(local_name),
    );
    for entry in entries.filter(|_| !implied.is_empty()) {
        let block = configuration.resource(&InstanceAddress::parse(&entry.address));
        if let Some((block, source)) = block.zip(entry.provider()) {
            let name = local_name(&block.provider_config_key);
            sources.entry(name).or_default().insert(full_name(source));
        }
    }
    let has_short_names = !used.is_empty() && used.iter().all(|name| !name.contains('/'));
    let source_of = |name: &str| match sources.get(name) {
        Some(sources) if sources.len() == 1 => sources.first().cloned(),
        None if has_short_names => Some(full_name(name)),
        _ => None,
    };

    let declared = declared.map(|(key, provider)| {
        let name = provider.name.as_deref().unwrap_or(local_name(key));
        let source = provider.full_name.clone().or_else(|| source_of(name));
        (source, provider.version_constraint.as_deref())
    });
    let unused = implied.iter().filter(|name| !sources.contains_key(*name));
    for (source, constraint) in declared.chain(unused.map(|name| (source_of(name), None))) {
        let Some(source) = source else {
            return UNKNOWN;
        };
        found.entry(source).or_default().extend(constraint);
    }
    found
        .into_iter()
        .map(|(source, all)| (source, joined(&all).into()))
        .collect()
}

/// Joins version constraints as a lock file does: each once, by version and then from lower bounds
/// to upper ones.
fn joined(constraints: &[&str]) -> String {
    const OPERATORS: [&str; 8] = [">", ">=", "", "=", "~>", "<=", "<", "!="];
    let parts = constraints
        .iter()
        .flat_map(|all| all.split(','))
        .map(str::trim);
    let mut parts = Vec::from_iter(parts.filter(|part| !part.is_empty()));
    parts.sort_by_cached_key(|&part| {
        let version = part.trim_start_matches(|c: char| !c.is_ascii_digit());
        let operator = part[..part.len() - version.len()].trim();
        let (release, prerelease) = version.split_once('-').unwrap_or((version, "~"));
        let mut numbers = release.split('.').map(|it| it.parse::<u64>().ok());
        let numbers = [(); 3].map(|()| numbers.next().flatten());
        let rank = OPERATORS.iter().position(|known| *known == operator);
        (
            numbers.map(Option::unwrap_or_default),
            prerelease,
            rank,
            numbers[2].is_none(),
            part,
        )
    });
    parts.dedup();
    parts.join(", ")
}
