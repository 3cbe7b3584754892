//! Converts an OpenTofu state to pravo's records.

use std::collections::{BTreeMap, HashMap, HashSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::document::{self, Document};
use super::names::{self, ProviderBlock};
use super::origin::Revision;
use super::owners::Owner;
use super::{ResourceProblem, TfstateError};
use crate::engine::root::Root;
use crate::model::{Address, AttrStep, DynamicEncoding, Mode, ProviderSource, References};
use crate::state::{DeposedKey, Facts, Lifecycle, Outputs, Resource, Values};

/// The provider version of an imported record. A tfstate does not say which version wrote it.
const UNKNOWN_VERSION: &str = "?";

/// Whether a record's values are still as the tfstate had them, untouched by any provider.
pub fn is_verbatim(facts: &Facts) -> bool {
    facts.provider_version == UNKNOWN_VERSION && facts.read_at.is_none()
}

/// The objects and outputs of a tfstate, as pravo records them.
pub struct ConvertedState {
    pub objects: Vec<ConvertedObject>,
    pub outputs: Outputs,
    /// The instance for each provider block. Empty until [`ConvertedState::assign_owners`], which
    /// must be called before the records are used.
    pub(super) owners: BTreeMap<ProviderBlock, Owner>,
    /// The tfstate's lineage and serial. `None` if it has no lineage, or only a part of it is kept.
    pub(super) revision: Option<Revision>,
}

pub struct ConvertedObject {
    pub address: Address,
    /// The address without the key of a `count` or `for_each`.
    pub group: Address,
    pub provider: ProviderBlock,
    pub resource: Resource,
}

/// An object whose dependencies are still OpenTofu's resource names. `name` is its own such name.
struct Unlinked {
    object: ConvertedObject,
    name: String,
    dependencies: Vec<String>,
}

impl ConvertedState {
    pub fn parse(text: &str) -> Result<ConvertedState, TfstateError> {
        let document = Document::parse(text)?;
        let mut unlinked = Vec::new();
        for resource in &document.resources {
            for instance in &resource.instances {
                unlinked.push(Unlinked::new(resource, instance)?);
            }
        }
        let objects = link(unlinked);
        refuse_duplicates(&objects)?;
        let outputs = document.outputs.into_iter();
        let outputs = outputs.map(|(name, output)| (name, output.into()));
        let (lineage, serial) = (document.lineage, document.serial);
        Ok(ConvertedState {
            objects,
            outputs: outputs.collect(),
            owners: BTreeMap::new(),
            revision: (!lineage.is_empty()).then_some(Revision { lineage, serial }),
        })
    }

    /// Copies each node's `$lifecycle` to its record. A tfstate has no `prevent_destroy`, and the
    /// root's must protect a record from its import on.
    pub fn take_lifecycles(&mut self, root: &Root) {
        for object in &mut self.objects {
            let Some(node) = root.node(&object.address) else {
                continue;
            };
            let (declared, recorded) = (
                node.lifecycle.recorded(),
                &mut object.resource.facts.lifecycle,
            );
            *recorded = Lifecycle {
                create_before_destroy: recorded.create_before_destroy
                    || declared.create_before_destroy,
                skip_destroy: recorded.skip_destroy || declared.skip_destroy,
                ..declared
            };
        }
    }

    /// Keeps only the objects at or below these addresses. Outputs are dropped, since they belong
    /// to the state as a whole.
    pub fn keep_only(&mut self, prefixes: &[Address]) -> Result<(), TfstateError> {
        for prefix in prefixes {
            if !self
                .objects
                .iter()
                .any(|object| object.address.starts_with(prefix))
            {
                return Err(TfstateError::NothingAt(prefix.clone()));
            }
        }
        let is_kept = |address: &Address| prefixes.iter().any(|prefix| address.starts_with(prefix));
        self.objects.retain(|object| is_kept(&object.address));
        for object in &mut self.objects {
            object.resource.facts.dependencies.retain(is_kept);
        }
        let used: HashSet<_> = self.objects.iter().map(|object| &object.provider).collect();
        self.owners.retain(|block, _| used.contains(block));
        self.revision = None;
        self.outputs.clear();
        Ok(())
    }
}

impl Unlinked {
    fn new(
        resource: &document::Resource,
        instance: &document::Instance,
    ) -> Result<Unlinked, TfstateError> {
        let document::Resource {
            module,
            mode,
            type_name,
            name,
            ..
        } = resource;
        let refuse = |cause| {
            let separator = if module.is_empty() { "" } else { "." };
            let resource = format!("{module}{separator}{type_name}.{name}");
            TfstateError::Resource { resource, cause }
        };
        let (mut steps, keyless) =
            names::module(module).ok_or_else(|| refuse(ResourceProblem::ModulePath))?;
        let labels: &[&str] = match mode {
            Mode::Managed => &[type_name, name],
            Mode::Data => &["data", type_name, name],
            Mode::Ephemeral | Mode::Call => {
                return Err(refuse(ResourceProblem::Mode));
            }
        };
        steps.extend(labels.iter().copied().map(AttrStep::from));
        let group = Address::new(steps).ok_or_else(|| refuse(ResourceProblem::NoAddress))?;
        let deposed = instance
            .deposed
            .as_ref()
            .map(|id| AttrStep::from(DeposedKey(id)));
        let below = instance.index_key.iter().cloned().chain(deposed);
        let provider = instance
            .provider
            .as_deref()
            .or(resource.provider.as_deref());
        let provider = provider
            .and_then(ProviderBlock::parse)
            .ok_or_else(|| refuse(ResourceProblem::Provider))?;
        let attributes = instance
            .attributes
            .clone()
            .filter(|value| value.as_map().is_some());
        let values = Values {
            attributes: attributes.ok_or_else(|| refuse(ResourceProblem::NoAttributes))?,
            sensitive: instance.sensitive_paths(),
            imported_sensitive: instance.sensitive_paths(),
            types: DynamicEncoding::Wrapped,
            private: BASE64_STANDARD
                .decode(&instance.private)
                .map_err(|_| refuse(ResourceProblem::PrivateData))?,
            identity: instance.identity.clone(),
            identity_version: instance.identity_schema_version,
            ..Values::default()
        };
        Ok(Unlinked {
            object: ConvertedObject {
                address: below.fold(group.clone(), |address, step| address.child(step)),
                group,
                resource: Resource {
                    facts: facts(resource, instance, &provider.source),
                    values,
                },
                provider,
            },
            name: keyless + &labels.join("."),
            dependencies: instance.dependencies.clone(),
        })
    }
}

/// The facts of an imported record. With no time of last read and no digest, the first plan
/// refreshes and plans it.
fn facts(
    resource: &document::Resource,
    instance: &document::Instance,
    source: &ProviderSource,
) -> Facts {
    Facts {
        mode: resource.mode,
        type_name: resource.type_name.clone(),
        provider_source: source.to_string(),
        provider_key: String::new(),
        provider_address: None,
        provider_claimant: None,
        claimants: Vec::new(),
        provider_version: UNKNOWN_VERSION.to_owned(),
        schema_version: instance.schema_version,
        tainted: instance.status.as_deref() == Some("tainted"),
        deposed: instance.deposed.is_some(),
        dependencies: Vec::new(),
        references: References::Unknown,
        lifecycle: Lifecycle {
            create_before_destroy: instance.create_before_destroy,
            skip_destroy: instance.skip_destroy,
            ..Lifecycle::default()
        },
        mark: None,
        read_at: None,
    }
}

/// Resolves OpenTofu's dependency names to addresses. A dependency on a resource becomes one on
/// each of its instances.
fn link(unlinked: Vec<Unlinked>) -> Vec<ConvertedObject> {
    let mut instances = HashMap::<String, Vec<Address>>::new();
    for Unlinked { object, name, .. } in &unlinked {
        if !object.resource.facts.deposed {
            instances
                .entry(name.clone())
                .or_default()
                .push(object.address.clone());
        }
    }
    let link = |Unlinked {
                    mut object,
                    name,
                    dependencies,
                }| {
        let others = dependencies.iter().filter(|&other| *other != name);
        let addresses = &mut object.resource.facts.dependencies;
        addresses.extend(
            others
                .filter_map(|other| instances.get(other))
                .flatten()
                .cloned(),
        );
        addresses.sort();
        addresses.dedup();
        object
    };
    unlinked.into_iter().map(link).collect()
}

fn refuse_duplicates(objects: &[ConvertedObject]) -> Result<(), TfstateError> {
    let mut seen = HashSet::new();
    let repeated = objects.iter().find(|it| !seen.insert(&it.address));
    repeated.map_or(Ok(()), |it| {
        Err(TfstateError::Duplicate(it.address.clone()))
    })
}
