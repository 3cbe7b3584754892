//! Which provider instance of a root stands for each provider block of an OpenTofu state.
//!
//! A migrated root has the block `aws.west` at `$aws_west`, an instance of `aws.by_region` at
//! `$aws_by_region.KEY`, and the block of a child module at `module.NAME.$aws`. There `aws` is the
//! module's local name for the provider, which a state does not record.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Estate;
use super::names::{ProviderBlock, at_default_host, underscored};
use crate::engine::root::{Instance, local_names};
use crate::model::{Address, ProviderSource, Step};

/// Where a provider instance is declared, or would have to be.
#[derive(Clone)]
pub struct Owner {
    pub address: Address,
    pub source: ProviderSource,
    key: String,
    /// If not, the records go to whichever instance of the provider is the root's only one.
    is_fixed: bool,
}

/// How a root names an instance that it does not have yet.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// As `pravo migrate` does.
    Migrated,
    /// In one field at the top, as a starter does.
    Flat,
}

/// The address of an instance, in the parts that a migrated root gives it.
pub struct Field {
    pub module: Vec<String>,
    /// Without its `$`.
    pub name: String,
    pub key: Option<Step>,
}

impl Field {
    pub fn of(address: &Address) -> Option<Field> {
        let (mut module, mut steps) = (Vec::new(), address.steps());
        while let [Step::Key(word), Step::Key(name), rest @ ..] = steps
            && &**word == "module"
        {
            module.push(name.to_string());
            steps = rest;
        }
        let ([Step::Key(name)] | [Step::Key(name), _]) = steps else {
            return None;
        };
        Some(Field {
            module,
            name: name.strip_prefix('$')?.to_owned(),
            key: steps.get(1).cloned(),
        })
    }
}

/// The local name that begins all of these names of one provider's fields, with `_` for `-`. It is
/// the provider's type unless the names rule that out.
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

impl Estate {
    /// Gives each record to the one of `instances` that stands for its provider block.
    pub fn assign_owners(&mut self, instances: &[Arc<Instance>], layout: Layout) {
        let blocks: BTreeSet<_> = self.objects.iter().map(|it| it.provider.clone()).collect();
        let mut owners = BTreeMap::new();
        for block in &blocks {
            let found = declared_owner(block, &blocks, instances, layout);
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
fn source_in_root(block: &ProviderBlock, instances: &[Arc<Instance>]) -> ProviderSource {
    let sources = || instances.iter().map(|instance| &instance.source);
    let found = sources().find(|source| **source == block.source);
    let found = found.or_else(|| sources().find(|source| is_same_provider(source, &block.source)));
    found.map_or_else(|| at_default_host(&block.source), Clone::clone)
}

/// A migrated root that lacks the instance has dropped the block. Its records must then wait for
/// that very instance: any other may reach another account.
fn declared_owner(
    block: &ProviderBlock,
    blocks: &BTreeSet<ProviderBlock>,
    instances: &[Arc<Instance>],
    layout: Layout,
) -> Option<Owner> {
    let source = source_in_root(block, instances);
    let serving = instances.iter().filter(|it| it.source == source);
    let fields = serving.filter_map(|it| Some((it, Field::of(&it.address)?)));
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
        None if layout == Layout::Migrated => {
            let calls = block.module.iter().flat_map(|name| ["module", name]);
            let field = format!("${}", underscored(&name));
            let steps = calls.chain([&*field]).map(Step::from);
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

fn flat_owner(
    block: &ProviderBlock,
    blocks: &BTreeSet<ProviderBlock>,
    instances: &[Arc<Instance>],
    taken: &BTreeMap<ProviderBlock, Owner>,
) -> Option<Owner> {
    let sources: Vec<_> = blocks
        .iter()
        .map(|it| source_in_root(it, instances))
        .collect();
    let source = source_in_root(block, instances);
    let local = local_names(&sources).remove(&source)?;
    let key = block.key.iter().map(|key| match key {
        Step::Key(key) => key.to_string(),
        Step::Index(index) => index.to_string(),
    });
    let named = [&local]
        .into_iter()
        .chain(&block.module)
        .chain(&block.alias);
    let words: Vec<_> = named.cloned().chain(key).collect();
    let mut field = format!("${}", underscored(&words.join("_")));
    while taken
        .values()
        .any(|it| it.address.steps() == [Step::from(&*field)])
    {
        field.push('_');
    }
    let is_alone = sources.iter().filter(|other| **other == source).count() == 1;
    let address = Address::new([Step::from(&*field)])?;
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
