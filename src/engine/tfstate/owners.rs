//! Which provider instance of a root stands for each provider block of an OpenTofu state.
//!
//! A migrated root has the block `aws.west` at `$aws_west`, an instance of `aws.by_region` at
//! `$aws_by_region.KEY`, and the block of a child module at `module.NAME.$aws`. There `aws` is the
//! module's local name for the provider, which a state does not record.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::ConvertedState;
use super::names::{ProviderBlock, at_default_host, underscored};
use crate::engine::root::{ProviderInstance, local_names};
use crate::model::{Address, AttrStep, ProviderSource};

/// Where a provider instance is declared, or would have to be.
#[derive(Clone)]
pub struct Owner {
    pub address: Address,
    pub source: ProviderSource,
    key: String,
    /// Whether records store `address`. If not, they belong to the provider's only instance in the
    /// root.
    is_fixed: bool,
}

/// How a root names an instance that it does not have yet.
#[derive(Clone, Copy, PartialEq)]
pub enum InstanceNaming {
    /// As `pravo migrate` does.
    Migrated,
    /// As one top-level field, as a starter does.
    Flat,
}

/// The address of an instance, in the parts that a migrated root gives it.
pub struct InstanceField {
    pub module: Vec<String>,
    /// The field's name without its `$`.
    pub name: String,
    pub key: Option<AttrStep>,
}

impl InstanceField {
    pub fn of(address: &Address) -> Option<InstanceField> {
        let (mut module, mut steps) = (Vec::new(), address.steps());
        while let [AttrStep::Key(word), AttrStep::Key(name), rest @ ..] = steps
            && &**word == "module"
        {
            module.push(name.to_string());
            steps = rest;
        }
        let ([AttrStep::Key(name)] | [AttrStep::Key(name), _]) = steps else {
            return None;
        };
        Some(InstanceField {
            module,
            name: name.strip_prefix('$')?.to_owned(),
            key: steps.get(1).cloned(),
        })
    }
}

/// Guesses the provider's local name in a module. It must be a prefix of all the `names` of its
/// instances, with `_` for `-`. The provider's type is preferred, if it is such a prefix.
pub fn local_name(source: &ProviderSource, names: &[&str], aliases: &[&str]) -> String {
    let names: Vec<_> = names.iter().map(|name| underscored(name)).collect();
    let begins_all = |local: &&str| {
        let mut rests = names.iter().map(|name| name.strip_prefix(local));
        rests.all(|rest| rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('_')))
    };
    let others = names.iter().flat_map(|name| {
        let unaliased = |alias: &&str| name.strip_suffix(&underscored(alias))?.strip_suffix('_');
        aliases.iter().filter_map(unaliased).chain([&**name])
    });
    let type_name = underscored(source.name());
    let local = Some(&*type_name).filter(begins_all);
    let local = local.or_else(|| others.filter(begins_all).min_by_key(|name| name.len()));
    local.unwrap_or(&type_name).to_owned()
}

impl ConvertedState {
    /// Assigns each record to the provider instance, among `instances`, that corresponds to its
    /// provider block.
    pub fn assign_owners(&mut self, instances: &[Arc<ProviderInstance>], naming: InstanceNaming) {
        let blocks: BTreeSet<_> = self.objects.iter().map(|it| it.provider.clone()).collect();
        let mut owners = BTreeMap::new();
        for block in &blocks {
            let found = declared_owner(block, &blocks, instances, naming);
            owners.extend(found.map(|owner| (block.clone(), owner)));
        }
        for block in &blocks {
            if !owners.contains_key(block) {
                let owner = flat_owner(block, &blocks, instances, &owners);
                owners.extend(owner.map(|owner| (block.clone(), owner)));
            }
        }
        for object in &mut self.objects {
            if let Some(owner) = owners.get(&object.provider) {
                let facts = &mut object.resource.facts;
                facts.provider_source = owner.source.to_string();
                facts.provider_key = owner.key.clone();
                facts.provider_address = owner.is_fixed.then(|| owner.address.clone());
            }
        }
        self.owners = owners;
    }
}

fn is_same_provider(one: &ProviderSource, other: &ProviderSource) -> bool {
    at_default_host(one) == at_default_host(other)
}

/// The source by which the root knows a block's provider.
fn source_in_root(block: &ProviderBlock, instances: &[Arc<ProviderInstance>]) -> ProviderSource {
    let sources = || instances.iter().map(|instance| &instance.source);
    let found = sources().find(|source| **source == block.source);
    let found = found.or_else(|| sources().find(|source| is_same_provider(source, &block.source)));
    found.map_or_else(|| at_default_host(&block.source), Clone::clone)
}

/// The instance that the root declares for a block. If a migrated root lacks it, the records still
/// get the address that it would have, since any other instance may reach another account.
fn declared_owner(
    block: &ProviderBlock,
    blocks: &BTreeSet<ProviderBlock>,
    instances: &[Arc<ProviderInstance>],
    naming: InstanceNaming,
) -> Option<Owner> {
    let source = source_in_root(block, instances);
    let serving = instances.iter().filter(|it| it.source == source);
    let fields = serving.filter_map(|it| Some((it, InstanceField::of(&it.address)?)));
    let fields: Vec<_> = fields.filter(|(_, it)| it.module == block.module).collect();
    let names: Vec<_> = fields.iter().map(|(_, field)| &*field.name).collect();
    let siblings = (blocks.iter())
        .filter(|it| it.module == block.module && is_same_provider(&it.source, &source));
    let aliases: Vec<_> = siblings.filter_map(|it| it.alias.as_deref()).collect();
    let local = local_name(&source, &names, &aliases);
    let name = match &block.alias {
        Some(alias) => format!("{local}_{alias}"),
        None => local.clone(),
    };
    let keyed = || fields.iter().filter(|(_, field)| field.key == block.key);
    let exact = keyed().find(|(_, field)| field.name == name);
    let found =
        exact.or_else(|| keyed().find(|(_, it)| underscored(&it.name) == underscored(&name)));
    let (address, key) = match found {
        Some((instance, _)) => (instance.address.clone(), instance.key.clone()),
        None if naming == InstanceNaming::Migrated => {
            let calls = block.module.iter().flat_map(|name| ["module", name]);
            let field = format!("${}", underscored(&name));
            let steps = calls.chain([&*field]).map(AttrStep::from);
            let address = Address::new(steps.chain(block.key.clone()))?;
            let key = format!("{local}.{address}");
            (address, key)
        }
        None => return None,
    };
    Some(Owner {
        address,
        source,
        key,
        is_fixed: true,
    })
}

/// Makes up a top-level instance for a block, at an address that is not `taken`.
fn flat_owner(
    block: &ProviderBlock,
    blocks: &BTreeSet<ProviderBlock>,
    instances: &[Arc<ProviderInstance>],
    taken: &BTreeMap<ProviderBlock, Owner>,
) -> Option<Owner> {
    let sources: Vec<_> = blocks
        .iter()
        .map(|it| source_in_root(it, instances))
        .collect();
    let source = source_in_root(block, instances);
    let local = local_names(&sources).remove(&source)?;
    let key = block.key.iter().map(|key| match key {
        AttrStep::Key(key) => key.to_string(),
        AttrStep::Index(index) => index.to_string(),
    });
    let named = [&local]
        .into_iter()
        .chain(&block.module)
        .chain(&block.alias);
    let words: Vec<_> = named.cloned().chain(key).collect();
    let mut field = format!("${}", underscored(&words.join("_")));
    while taken
        .values()
        .any(|it| it.address.steps() == [AttrStep::from(&*field)])
    {
        field.push('_');
    }
    let is_alone = sources.iter().filter(|other| **other == source).count() == 1;
    let address = Address::new([AttrStep::from(&*field)])?;
    Some(Owner {
        key: match is_alone {
            true => local,
            false => format!("{local}.{address}"),
        },
        address,
        source,
        is_fixed: !is_alone,
    })
}
