//! Finds a root's provider instances and their aliases, and the instance that each node belongs to.
//!
//! No field records these relations. `b: a` makes `b` an alias of the provider `a`, and a node
//! built from `a.#Resource.t` belongs to `a`. Both are found by asking the evaluator where a value
//! was copied from.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::Debug;
use std::path::PathBuf;

use pravo_cue::{Selector, Value};

use super::RootError;
use super::discovery::MarkedStruct;
use super::error::listed;
use super::kind::Marker;
use super::specification::Specification;
use crate::model::{Address, AttrPath, Mode, ProviderSource, SourceError};

/// One provider configuration that the root declares, like a `provider` block in Terraform.
#[derive(Clone, Debug)]
pub struct ProviderInstance {
    /// The local name, followed by the address if the source has several instances.
    pub key: String,
    pub local_name: String,
    pub address: Address,
    pub source: ProviderSource,
    pub version: Option<String>,
    pub path: Option<PathBuf>,
    /// The provider source that its `$from` names. It takes over that provider's records.
    pub from: Option<ProviderSource>,
    /// The instance that its `$from` names. It takes over that instance's records.
    pub from_instance: Option<Address>,
    pub dependencies: Vec<Address>,
}

pub struct ProviderInstances {
    pub instances: Vec<ProviderInstance>,
    /// Every provider struct, aliases too, with the index of its instance.
    structs: HashMap<Value, usize>,
}

/// A short name for each provider: its type, with the namespace and then the host added as far as
/// needed to make it unique.
pub fn local_names<'a>(
    sources: impl IntoIterator<Item = &'a ProviderSource>,
) -> BTreeMap<ProviderSource, String> {
    let sources: BTreeSet<_> = sources.into_iter().collect();
    let name = |source: &ProviderSource| {
        let same_type = || sources.iter().filter(|other| other.name() == source.name());
        let (namespace, name) = (source.namespace(), source.name());
        if same_type().count() == 1 {
            name.to_owned()
        } else if same_type()
            .filter(|other| other.namespace() == namespace)
            .count()
            == 1
        {
            format!("{namespace}_{name}")
        } else {
            source.short().replace(['/', '.', ':'], "_")
        }
    };
    sources
        .iter()
        .map(|&source| (source.clone(), name(source)))
        .collect()
}

impl ProviderInstances {
    pub fn of(
        specification: &mut Specification,
        marked: &[MarkedStruct],
    ) -> Result<ProviderInstances, RootError> {
        let declared: Vec<_> = marked
            .iter()
            .filter(|m| m.marker == Marker::Provider)
            .collect();
        let is_declared: HashSet<_> = declared.iter().map(|m| m.value).collect();
        let mut providers = ProviderInstances {
            instances: Vec::new(),
            structs: HashMap::new(),
        };
        let mut aliases = Vec::new();
        for provider in declared {
            let mut built_from = specification.cue.sources(provider.value);
            built_from.retain(|source| *source != provider.value && is_declared.contains(source));
            if built_from.is_empty() {
                providers
                    .structs
                    .insert(provider.value, providers.instances.len());
                providers.instances.push(specification.instance(provider)?);
            } else {
                aliases.push((provider, built_from));
            }
        }
        for (alias, built_from) in aliases {
            let index = providers.only_instance(specification, alias, built_from)?;
            let index = index.ok_or_else(|| {
                let message = format!("the provider {} is built from itself", alias.address);
                RootError::invalid(message, specification.position(alias.value))
            })?;
            let (name, original) = (
                alias.address.to_string(),
                &providers.instances[index].address,
            );
            specification.check_alias(alias.value, &name, original)?;
            providers.structs.insert(alias.value, index);
        }
        providers.name_instances();
        providers.unify_setting(specification, "$version", |instance| &mut instance.version)?;
        providers.unify_setting(specification, "$path", |instance| &mut instance.path)?;
        Ok(providers)
    }

    /// The instance through which a node was built.
    pub fn binding(
        &self,
        specification: &mut Specification,
        node: &MarkedStruct,
        mode: Mode,
    ) -> Result<&ProviderInstance, RootError> {
        let member = Selector::Special(mode.table().into());
        let mut through = Vec::new();
        let copies = specification.cue.copies(node.value);
        for copy in copies.into_iter().chain([node.value]) {
            let direct = owner(specification, copy, &member);
            if let Some(provider) = direct.filter(|owner| self.structs.contains_key(owner)) {
                through.push(provider);
                continue;
            }
            // The type was taken from a copy of a provider, or of its `#Resource` or similar table,
            // such as one in a `let` or a hidden field.
            let inherited = specification.cue.inherited_from(copy).into_iter();
            let owners: Vec<_> = inherited
                .filter_map(|from| owner(specification, from, &member))
                .collect();
            for provider in direct.into_iter().chain(owners) {
                if self.structs.contains_key(&provider) {
                    through.push(provider);
                } else {
                    self.check_undeclared_alias(specification, provider, node)?;
                }
            }
        }
        let index = self.only_instance(specification, node, through)?;
        index.map(|index| &self.instances[index]).ok_or_else(|| {
            let type_name = specification.text(node.value, "$type").unwrap_or_default();
            let message = format!(
                "{address} was not built through a provider. Declare a provider, for example $p: PACKAGE.#Provider in a regular field, and write {address}: $p.{member}.{type_name} & {{...}}",
                address = node.address
            );
            RootError::invalid(message, specification.position(node.value))
        })
    }

    /// Checks a copy of a provider in a `let`, a hidden field or a definition. Discovery does not
    /// see such a copy, but the rules for aliases apply to it too.
    fn check_undeclared_alias(
        &self,
        specification: &mut Specification,
        alias: Value,
        node: &MarkedStruct,
    ) -> Result<(), RootError> {
        let mut copies = specification.cue.copies(alias);
        copies.extend(specification.cue.inherited_from(alias));
        let Some(&index) = copies.iter().find_map(|copy| self.structs.get(copy)) else {
            return Ok(());
        };
        let name = format!("the provider of {}", node.address);
        specification.check_alias(alias, &name, &self.instances[index].address)
    }

    fn only_instance(
        &self,
        specification: &mut Specification,
        built: &MarkedStruct,
        structs: Vec<Value>,
    ) -> Result<Option<usize>, RootError> {
        let indices: BTreeSet<_> = structs.iter().filter_map(|s| self.structs.get(s)).collect();
        if indices.len() > 1 {
            let names = listed(indices.iter().map(|&&index| &self.instances[index].address));
            let message = format!(
                "{} is built from more than one provider: {names}",
                built.address
            );
            return Err(RootError::invalid(
                message,
                specification.position(built.value),
            ));
        }
        Ok(indices.first().map(|&&index| index))
    }

    fn name_instances(&mut self) {
        let local_names = local_names(self.instances.iter().map(|instance| &instance.source));
        let mut counts = HashMap::<ProviderSource, usize>::new();
        for instance in &self.instances {
            *counts.entry(instance.source.clone()).or_default() += 1;
        }
        for instance in &mut self.instances {
            instance.local_name = local_names[&instance.source].clone();
            instance.key = match counts[&instance.source] {
                1 => instance.local_name.clone(),
                _ => format!("{}.{}", instance.local_name, instance.address),
            };
        }
    }

    /// Gives all instances of a provider the `$version` or `$path` that one of them sets, and fails
    /// if they disagree. A provider has only one binary.
    fn unify_setting<T: Clone + Debug + Eq>(
        &mut self,
        specification: &mut Specification,
        name: &str,
        setting: fn(&mut ProviderInstance) -> &mut Option<T>,
    ) -> Result<(), RootError> {
        let mut agreed = HashMap::new();
        for instance in &mut self.instances {
            let Some(own) = setting(instance).clone() else {
                continue;
            };
            let first = agreed.entry(instance.source.clone()).or_insert(own.clone());
            if own != *first {
                let (address, source) = (&instance.address, instance.source.short());
                let message = format!(
                    "{address}: {name} {own:?} conflicts with {first:?} on another {source} provider; one version of a provider is used"
                );
                let at = specification.position_within(address, &AttrPath(vec![name.into()]));
                return Err(RootError::invalid(message, at));
            }
        }
        for instance in &mut self.instances {
            *setting(instance) = agreed.get(&instance.source).cloned();
        }
        Ok(())
    }
}

/// The struct that has `member` in its `table`, such as `#Resource`.
fn owner(specification: &mut Specification, member: Value, table: &Selector) -> Option<Value> {
    let cue = &mut specification.cue;
    let parent = cue.parent(member)?;
    let owner = cue.parent(parent)?;
    (cue.get(owner, table) == Some(parent)).then_some(owner)
}

impl Specification {
    fn instance(&mut self, provider: &MarkedStruct) -> Result<ProviderInstance, RootError> {
        let MarkedStruct { address, value, .. } = provider;
        let at = self.position(*value);
        let source = |name: &str, text: String| {
            text.parse().map_err(|error: SourceError| {
                RootError::invalid(format!("{address}.{name}: {error}"), at.clone())
            })
        };
        // `$from` names either a provider source or an instance. A single word is valid as both, so
        // both readings are kept.
        let former = self.text(*value, "$from");
        let from_instance = former.as_ref().and_then(|text| text.parse().ok());
        let from = former.map(|text| source("$from", text));
        let from = from.filter(|source| source.is_ok() || from_instance.is_none());
        Ok(ProviderInstance {
            key: String::new(),
            local_name: String::new(),
            address: address.clone(),
            source: source("$source", self.text(*value, "$source").unwrap_or_default())?,
            version: self.text(*value, "$version"),
            path: self
                .text(*value, "$path")
                .map(|path| self.directory.join(path)),
            from: from.transpose()?,
            from_instance,
            dependencies: self.reads(*value),
        })
    }

    /// Fails if an alias sets anything that its provider does not. They share a process, so the
    /// setting would be lost.
    fn check_alias(
        &mut self,
        copy: Value,
        alias: &str,
        original: &Address,
    ) -> Result<(), RootError> {
        let provider = self.at(original)?;
        for (name, value) in self.members(copy) {
            let Ok(own) = self.cue.export(value) else {
                continue;
            };
            let shared = self
                .field(provider, &name)
                .map(|field| self.cue.export(field));
            let ending = match shared {
                Some(Ok(shared)) if shared == own => continue,
                Some(Ok(_)) => "which gives it another value",
                _ => "which does not set it",
            };
            let message = format!(
                "{alias} sets {name}, but {alias} is another name for the provider {original}, {ending}. Set it on {original}, or build {alias} from #Provider to make it a provider of its own"
            );
            return Err(RootError::invalid(message, self.position(value)));
        }
        Ok(())
    }
}
