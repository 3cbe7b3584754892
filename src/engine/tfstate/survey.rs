//! Asking the providers what each object's configuration should set.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use pravo_cue::is_plain_label;

use super::TfstateError;
use super::arguments::{Arguments, IDENTIFIERS, Neighbours, Subject};
use super::estate::{Estate, Object};
use super::expressions::{Likeness, Origins};
use super::starter::{Starter, top_name};
use crate::engine::root::Instance;
use crate::engine::run::object_of;
use crate::model::{
    Address, AttrPath, Attribute, Mode, ProviderSource, Schema, Step, Value, is_sensitive,
};
use crate::providers::{self, Installer, Launch, Marked, Package, Provider, without_types};

/// A list is written out up to its last index.
const LARGEST_INDEX: usize = 1_000_000;

/// The providers of an estate, and how many of its objects they are asked about at once.
pub struct Providers {
    packages: BTreeMap<ProviderSource, Package>,
    parallelism: usize,
}

/// An object and what its configuration sets.
pub struct Declared<'a> {
    pub object: &'a Object,
    pub arguments: Marked,
    pub notes: Vec<String>,
    recorded: Value,
    schema: Arc<Schema>,
    /// The policy of a bucket, say, goes by the id of the bucket.
    has_own_id: bool,
}

/// The one that the root's `instances` use, or else the newest at hand.
pub fn package_for(
    source: &ProviderSource,
    installer: &Installer,
    instances: &[Arc<Instance>],
) -> Result<Package, providers::InstallError> {
    match instances.iter().find(|instance| instance.source == *source) {
        Some(it) => installer.select(source, it.version.as_deref(), it.path.as_deref()),
        None => installer.newest(source),
    }
}

impl Estate {
    pub fn providers(
        &self,
        installer: &Installer,
        instances: &[Arc<Instance>],
        parallelism: usize,
    ) -> Result<Providers, TfstateError> {
        let mut packages = BTreeMap::new();
        for source in self.sources() {
            packages.insert(source.clone(), package_for(source, installer, instances)?);
        }
        Ok(Providers {
            packages,
            parallelism,
        })
    }

    /// Where a starter declares its provider instances.
    pub fn instances(&self) -> Vec<Address> {
        self.owners.values().map(|it| it.address.clone()).collect()
    }

    /// A starter that is valid. Each provider is started for that, and none is configured.
    pub async fn draft(
        &self,
        package_name: &str,
        providers: &Providers,
        launch: &Launch,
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

    /// A starter that changes nothing, as far as any can. `configured` has each of [`Estate::instances`].
    pub async fn starter(
        &self,
        package_name: &str,
        providers: &Providers,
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
                let settled = settle(
                    object,
                    &providers.packages[&owner.source],
                    provider,
                    neighbours,
                );
                settled.await.map_err(|cause| TfstateError::Unplanned {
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
        for Object {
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

    /// A deposed object is not declared: the first apply finishes destroying it.
    fn declarable(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|it| !it.resource.facts.deposed)
    }
}

async fn draft<'a>(
    object: &'a Object,
    package: &Package,
    provider: &Provider,
    neighbours: &Neighbours<'_>,
) -> Result<Declared<'a>, TfstateError> {
    if let Some(cause) = object.address.steps().iter().find_map(why_undeclarable) {
        let resource = object.address.to_string();
        return Err(TfstateError::Resource { resource, cause });
    }
    let facts = &object.resource.facts;
    let schema = package.schemas()?.get(facts.mode, &facts.type_name)?;
    let recorded = recorded(object, &schema);
    let chosen = subject(object, provider, &schema, &recorded, neighbours)
        .draft()
        .await?;
    Ok(Declared::new(object, schema, recorded, neighbours, chosen))
}

async fn settle<'a>(
    object: &'a Object,
    package: &Package,
    provider: &Provider,
    neighbours: &Neighbours<'_>,
) -> Result<Declared<'a>, providers::Error> {
    let facts = &object.resource.facts;
    let schema = package.schemas()?.get(facts.mode, &facts.type_name)?;
    if facts.mode == Mode::Data {
        let recorded = recorded(object, &schema);
        let chosen = subject(object, provider, &schema, &recorded, neighbours)
            .by_reading()
            .await?;
        return Ok(Declared::new(object, schema, recorded, neighbours, chosen));
    }
    // The object is not read, so that the same state always gives the same file.
    let prior = provider
        .upgrade(&facts.type_name, &object_of(&object.resource))
        .await?
        .value;
    let recorded = Marked {
        value: prior.value.clone(),
        sensitive: prior.sensitive.clone(),
    };
    let subject = subject(object, provider, &schema, &recorded, neighbours);
    let chosen = subject.by_planning(&prior).await?;
    Ok(Declared::new(object, schema, recorded, neighbours, chosen))
}

fn subject<'a>(
    object: &'a Object,
    provider: &'a Provider,
    schema: &'a Schema,
    recorded: &'a Marked,
    neighbours: &'a Neighbours<'a>,
) -> Subject<'a> {
    Subject {
        provider,
        mode: object.resource.facts.mode,
        type_name: &object.resource.facts.type_name,
        block: &schema.block,
        recorded,
        neighbours,
    }
}

impl<'a> Declared<'a> {
    fn new(
        object: &'a Object,
        schema: Arc<Schema>,
        recorded: Marked,
        neighbours: &Neighbours,
        chosen: Arguments,
    ) -> Self {
        let id = recorded.value.get("id");
        let has_own_id = id.is_none_or(|id| neighbours.with_id(id).next().is_none());
        Declared {
            object,
            arguments: Marked {
                value: chosen.value,
                sensitive: recorded.sensitive,
            },
            notes: chosen.notes,
            recorded: recorded.value,
            schema,
            has_own_id,
        }
    }

    /// Offers the texts that the provider made to the objects that depend on this one.
    pub fn add_origins(&self, origins: &mut Origins) {
        let address = &self.object.address;
        if !top_name(address).is_some_and(|name| is_plain_label(name)) {
            return;
        }
        let attributes = self.schema.block.attributes.iter();
        for (name, attribute) in attributes.filter(|(_, attribute)| attribute.computed) {
            let Some(Value::String(text)) = self.recorded.get(name) else {
                continue;
            };
            let path = AttrPath(vec![Step::Key(name.clone())]);
            let likeness = match () {
                _ if attribute.sensitive && !attribute.optional => Likeness::Secret,
                _ if &**name == "id" && !self.has_own_id => continue,
                _ if IDENTIFIERS.contains(&&**name) => Likeness::Identifier,
                _ if is_sensitive(&path, &self.arguments.sensitive) => continue,
                _ if self.arguments.value.holds(&path) => continue,
                _ if attribute.deprecated || !is_made_up(name, attribute, text) => continue,
                _ => Likeness::Other,
            };
            origins.add(address, name, text, likeness);
        }
    }
}

/// Whether a computed text is unlikely to be anywhere else unless it was taken from here. What may
/// also be set is often a copy of what a dependent sets, so of those only a name or a time counts.
fn is_made_up(name: &str, attribute: &Attribute, text: &str) -> bool {
    let is_token = text.contains(|c: char| c.is_ascii_digit()) && !text.contains([' ', '"', '\n']);
    is_token && (!attribute.optional || name == "name" || text.parse::<jiff::Timestamp>().is_ok())
}

/// Older states do not list what the schema marks sensitive.
fn recorded(object: &Object, schema: &Schema) -> Marked {
    let values = &object.resource.values;
    let value = without_types(&values.attributes, schema.ty());
    let mut sensitive = schema.block.paths_where(&value, &|it| it.sensitive);
    sensitive.extend(values.sensitive.iter().cloned());
    Marked { value, sensitive }
}

fn why_undeclarable(step: &Step) -> Option<&'static str> {
    match step {
        Step::Index(index) if *index > LARGEST_INDEX => Some("its index is too large for a list"),
        Step::Key(key) if matches!(&**key, "$kind" | "$from") => {
            Some("its key has a meaning in a root; rename it with \"tofu state mv\"")
        }
        _ => None,
    }
}
