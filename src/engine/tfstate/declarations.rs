//! Builds the declarations of a starter, asking providers what each object's configuration should
//! set.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use pravo_cue::is_plain_label;

use super::arguments::{ArgumentChooser, Arguments, IDENTIFIERS, Neighbours};
use super::converted::{ConvertedObject, ConvertedState};
use super::expressions::{GeneratedKind, GeneratedStrings};
use super::starter::{Starter, top_name};
use super::{ResourceProblem, TfstateError};
use crate::engine::root::ProviderInstance;
use crate::engine::run::object_of;
use crate::model::{
    Address, AttrPath, AttrStep, Attribute, Mode, ProviderSource, Schema, Value, is_sensitive,
};
use crate::providers::{
    self, Installer, LaunchOptions, MarkedValue, Package, Provider, without_types,
};

/// The largest index to accept, since a list is written out up to its last index.
const MAX_INDEX: usize = 1_000_000;

/// The provider packages that a converted state needs, and how many objects to ask them about at
/// once.
pub struct ProviderPackages {
    packages: BTreeMap<ProviderSource, Package>,
    parallelism: usize,
}

/// An object and what its configuration sets.
pub struct DeclaredObject<'a> {
    pub object: &'a ConvertedObject,
    pub arguments: MarkedValue,
    pub notes: Vec<String>,
    pub recorded: Value,
    schema: Arc<Schema>,
    /// False if its id is that of a dependency, as a bucket policy has the id of its bucket.
    has_own_id: bool,
}

/// The package of a provider: the one that the root's `instances` use, or else the newest at hand.
pub fn package_for(
    source: &ProviderSource,
    installer: &Installer,
    instances: &[Arc<ProviderInstance>],
) -> Result<Package, providers::InstallError> {
    match instances.iter().find(|instance| instance.source == *source) {
        Some(it) => installer.select(source, it.version.as_deref(), it.path.as_deref()),
        None => installer.newest(source),
    }
}

impl ConvertedState {
    pub fn providers(
        &self,
        installer: &Installer,
        instances: &[Arc<ProviderInstance>],
        parallelism: usize,
    ) -> Result<ProviderPackages, TfstateError> {
        let mut packages = BTreeMap::new();
        for source in self.sources() {
            packages.insert(source.clone(), package_for(source, installer, instances)?);
        }
        Ok(ProviderPackages {
            packages,
            parallelism,
        })
    }

    /// Where a starter declares its provider instances.
    pub fn instances(&self) -> Vec<Address> {
        self.owners.values().map(|it| it.address.clone()).collect()
    }

    /// A starter that passes validation, but that no plan has checked. Providers are started for
    /// this, but not configured.
    pub async fn draft(
        &self,
        package_name: &str,
        providers: &ProviderPackages,
        launch: &LaunchOptions,
    ) -> Result<Starter, TfstateError> {
        let (mut declared, neighbours) = (Vec::new(), self.neighbours());
        for (source, package) in &providers.packages {
            let provider = Provider::start(package, launch).await?;
            let objects = self
                .declarable()
                .filter(|it| self.owners[&it.provider].source == *source);
            let drafts = stream::iter(objects)
                .map(|object| draft(object, package, &provider, &neighbours[&object.address]));
            let drafts: Result<Vec<_>, _> =
                drafts.buffered(providers.parallelism).try_collect().await;
            provider.shutdown().await;
            declared.extend(drafts?);
        }
        self.write(package_name, &declared, true)
    }

    /// A starter whose plan changes nothing, as far as possible. `configured` has a provider for
    /// each of [`ConvertedState::instances`].
    pub async fn starter(
        &self,
        package_name: &str,
        providers: &ProviderPackages,
        configured: &HashMap<Address, Provider>,
    ) -> Result<Starter, TfstateError> {
        let neighbours = self.neighbours();
        let declared = stream::iter(self.declarable()).map(|object| {
            let owner = &self.owners[&object.provider];
            let neighbours = &neighbours[&object.address];
            let provider = configured.get(&owner.address);
            async move {
                let provider =
                    provider.ok_or_else(|| TfstateError::Outside(owner.address.clone()))?;
                let declared = declare_checked(
                    object,
                    &providers.packages[&owner.source],
                    provider,
                    neighbours,
                );
                declared.await.map_err(|cause| TfstateError::Unplanned {
                    address: object.address.clone(),
                    cause: Box::new(cause),
                })
            }
        });
        let declared: Vec<_> = declared
            .buffered(providers.parallelism)
            .try_collect()
            .await?;
        self.write(package_name, &declared, false)
    }

    fn neighbours(&self) -> HashMap<&Address, Neighbours<'_>> {
        let attributes = self
            .declarable()
            .map(|it| (&it.address, &it.resource.values.attributes));
        let attributes: HashMap<_, _> = attributes.collect();
        let mut all = HashMap::<_, Neighbours>::new();
        for ConvertedObject {
            address, resource, ..
        } in self.declarable()
        {
            let needs = &resource.facts.dependencies;
            let dependencies = needs.iter().filter_map(|need| attributes.get(need));
            all.entry(address)
                .or_default()
                .dependencies
                .extend(dependencies);
            for need in needs
                .iter()
                .filter(|_| resource.facts.mode == Mode::Managed)
            {
                all.entry(need)
                    .or_default()
                    .dependents
                    .push(&resource.values.attributes);
            }
        }
        all
    }

    /// The objects to declare. Deposed ones are left out, since the first apply destroys them.
    fn declarable(&self) -> impl Iterator<Item = &ConvertedObject> {
        self.objects.iter().filter(|it| !it.resource.facts.deposed)
    }
}

async fn draft<'a>(
    object: &'a ConvertedObject,
    package: &Package,
    provider: &Provider,
    neighbours: &Neighbours<'_>,
) -> Result<DeclaredObject<'a>, TfstateError> {
    if let Some(cause) = object.address.steps().iter().find_map(why_undeclarable) {
        let resource = object.address.to_string();
        return Err(TfstateError::Resource { resource, cause });
    }
    let facts = &object.resource.facts;
    let schema = package.schemas()?.get(facts.mode, &facts.type_name)?;
    let recorded = recorded(object, &schema);
    let chosen = chooser(object, provider, &schema, &recorded, neighbours)
        .draft()
        .await?;
    Ok(DeclaredObject::new(
        object, schema, recorded, neighbours, chosen,
    ))
}

/// Chooses an object's arguments with a configured provider, by planning or reading.
async fn declare_checked<'a>(
    object: &'a ConvertedObject,
    package: &Package,
    provider: &Provider,
    neighbours: &Neighbours<'_>,
) -> Result<DeclaredObject<'a>, providers::Error> {
    let facts = &object.resource.facts;
    let schema = package.schemas()?.get(facts.mode, &facts.type_name)?;
    if facts.mode == Mode::Data {
        let recorded = recorded(object, &schema);
        let chosen = chooser(object, provider, &schema, &recorded, neighbours)
            .by_reading()
            .await?;
        return Ok(DeclaredObject::new(
            object, schema, recorded, neighbours, chosen,
        ));
    }
    // The object is not read, so that the same state always gives the same file.
    let prior = provider
        .upgrade(&facts.type_name, &object_of(&object.resource))
        .await?
        .value;
    let recorded = MarkedValue {
        value: prior.value.clone(),
        sensitive: prior.sensitive.clone(),
    };
    let chooser = chooser(object, provider, &schema, &recorded, neighbours);
    let chosen = chooser.by_planning(&prior).await?;
    Ok(DeclaredObject::new(
        object, schema, recorded, neighbours, chosen,
    ))
}

fn chooser<'a>(
    object: &'a ConvertedObject,
    provider: &'a Provider,
    schema: &'a Schema,
    recorded: &'a MarkedValue,
    neighbours: &'a Neighbours<'a>,
) -> ArgumentChooser<'a> {
    ArgumentChooser {
        provider,
        mode: object.resource.facts.mode,
        type_name: &object.resource.facts.type_name,
        block: &schema.block,
        recorded,
        neighbours,
    }
}

impl<'a> DeclaredObject<'a> {
    fn new(
        object: &'a ConvertedObject,
        schema: Arc<Schema>,
        recorded: MarkedValue,
        neighbours: &Neighbours,
        chosen: Arguments,
    ) -> Self {
        let id = recorded.value.get("id");
        let has_own_id = id.is_none_or(|id| neighbours.with_id(id).next().is_none());
        DeclaredObject {
            object,
            arguments: MarkedValue {
                value: chosen.value,
                sensitive: recorded.sensitive,
            },
            notes: chosen.notes,
            recorded: recorded.value,
            schema,
            has_own_id,
        }
    }

    /// Adds the strings that the provider generated for this object, so that dependents can refer
    /// to them.
    pub fn add_origins(&self, origins: &mut GeneratedStrings) {
        let address = &self.object.address;
        if !top_name(address).is_some_and(|name| is_plain_label(name)) {
            return;
        }
        let attributes = self.schema.block.attributes.iter();
        for (name, attribute) in attributes.filter(|(_, attribute)| attribute.computed) {
            let Some(Value::String(text)) = self.recorded.get(name) else {
                continue;
            };
            let path = AttrPath(vec![AttrStep::Key(name.clone())]);
            let kind = match () {
                _ if attribute.sensitive && !attribute.optional => GeneratedKind::Secret,
                _ if &**name == "id" && !self.has_own_id => continue,
                _ if IDENTIFIERS.contains(&&**name) => GeneratedKind::Identifier,
                _ if is_sensitive(&path, &self.arguments.sensitive) => continue,
                _ if self.arguments.value.holds(&path) => continue,
                _ if attribute.deprecated || !is_generated(name, attribute, text) => continue,
                _ => GeneratedKind::Other,
            };
            origins.add(address, name, text, kind);
        }
    }
}

/// Whether a computed string is distinctive enough that another object with the same string
/// probably took it from here. An attribute that is also optional often copies what a dependent
/// sets, so it counts only if it is a name or a time.
fn is_generated(name: &str, attribute: &Attribute, text: &str) -> bool {
    let is_token = text.contains(|c: char| c.is_ascii_digit()) && !text.contains([' ', '"', '\n']);
    is_token && (!attribute.optional || name == "name" || text.parse::<jiff::Timestamp>().is_ok())
}

/// An object's recorded values and sensitive paths. The schema's are added, as older states omit
/// them.
fn recorded(object: &ConvertedObject, schema: &Schema) -> MarkedValue {
    let values = &object.resource.values;
    let value = without_types(&values.attributes, schema.ty());
    let mut sensitive = schema.block.paths_where(&value, &|it| it.sensitive);
    sensitive.extend(values.sensitive.iter().cloned());
    MarkedValue { value, sensitive }
}

fn why_undeclarable(step: &AttrStep) -> Option<ResourceProblem> {
    match step {
        AttrStep::Index(index) if *index > MAX_INDEX => Some(ResourceProblem::IndexTooLarge),
        AttrStep::Key(key) if matches!(&**key, "$kind" | "$from") => {
            Some(ResourceProblem::ReservedKey)
        }
        _ => None,
    }
}
