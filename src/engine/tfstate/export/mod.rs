//! Exports a pravo state as an OpenTofu state.

mod addresses;
mod layout;
mod values;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value as Json, json};

use super::origin::{self, Revision};
use super::{ResourceProblem, TfstateError};
use crate::model::{Address, AttrStep, ProviderSource, Schema, Type};
use crate::providers::{self, Package, tofu_locked};
use crate::state::{DeposedKey, Digest, Outputs, Record, Snapshot, State};
use addresses::{ProviderBlocks, ResourceName, flat_name, free_name, identifier};
use layout::{ExportLayout, PlacedRecord};

/// The `terraform_version` to write: OpenTofu's first release, whose format has all that is written
/// here.
const TERRAFORM_VERSION: &str = "1.6.0";

pub struct Export {
    /// The state's JSON, which holds every secret in the clear.
    pub text: String,
    pub records: usize,
    pub outputs: usize,
    /// The records and outputs whose addresses OpenTofu cannot express, each with its new address.
    pub renamed: Vec<(String, String)>,
    /// For each record that may have either of two addresses, the one that it got and the other.
    pub ambiguous: Vec<(String, String)>,
}

/// Builds the OpenTofu state. `package` is asked for a provider only if a record cannot be written
/// without its schema. `directory` may hold OpenTofu's lock file.
pub async fn export(
    state: &State,
    directory: &Path,
    package: impl Fn(&ProviderSource) -> Result<Package, providers::InstallError>,
) -> Result<Export, TfstateError> {
    let (snapshot, log) = (state.snapshot(), state.log().entries().await?);
    let records = with_sources(&snapshot)?;
    let blocks = ProviderBlocks::new(
        origin::provider_blocks(&log),
        tofu_locked(directory),
        records
            .iter()
            .map(|(it, source)| (source, &it.resource.facts)),
    );
    let mut layout = ExportLayout::of(&records, &blocks);

    let mut packages = HashMap::new();
    let mut resources = Vec::new();
    for (name, instances) in &layout.resources {
        let mut written = Vec::new();
        for placed in instances {
            let resource = &placed.record.resource;
            let mut schema = None;
            if !values::is_plain(resource) {
                if !packages.contains_key(placed.source) {
                    packages.insert(placed.source, package(placed.source)?.schemas()?);
                }
                let facts = &resource.facts;
                schema = Some(packages[placed.source].get(facts.mode, &facts.type_name)?);
            }
            written.push(instance(&layout, placed, schema.as_deref()));
        }
        resources.push(resource(name, instances, written));
    }
    let outputs = outputs(snapshot.outputs(), &mut layout.renamed);

    // Continue the imported state's lineage with the next serial. OpenTofu then accepts this state,
    // unless its own has changed since the import.
    let Revision { lineage, serial } = origin::last_import(&log).map_or_else(
        || Revision {
            lineage: snapshot
                .lineage()
                .map(ToString::to_string)
                .unwrap_or_default(),
            serial: log.len() as u64,
        },
        |(_, revision)| revision,
    );
    let counted = outputs.len();
    let document = json!({
        "version": 4,
        "terraform_version": TERRAFORM_VERSION,
        "serial": serial.saturating_add(1),
        "lineage": lineage,
        "outputs": outputs,
        "resources": resources,
    });
    Ok(Export {
        text: format!("{document:#}\n"),
        records: records.len(),
        outputs: counted,
        renamed: layout.renamed,
        ambiguous: layout.ambiguous,
    })
}

fn with_sources(snapshot: &Snapshot) -> Result<Vec<(&Record, ProviderSource)>, TfstateError> {
    let sources = snapshot.records().map(|record| {
        let source = record.resource.facts.provider_source.parse();
        let source = source.map_err(|_| TfstateError::Resource {
            resource: record.address.to_string(),
            cause: ResourceProblem::Provider,
        })?;
        Ok((&**record, source))
    });
    sources.collect()
}

fn instance(
    layout: &ExportLayout,
    placed: &PlacedRecord,
    schema: Option<&Schema>,
) -> Map<String, Json> {
    let resource = &placed.record.resource;
    let (facts, values) = (&resource.facts, &resource.values);
    let (attributes, sensitive) = values::attributes(resource, schema);
    let keyless = |address| Some(layout.names.get(address)?.0.keyless());
    let mut dependencies: BTreeSet<_> = facts.dependencies.iter().filter_map(keyless).collect();
    // One instance may read another of its own resource, which OpenTofu would take for a cycle.
    dependencies.remove(&keyless(&placed.record.address).unwrap_or_default());
    let flag = |is_set: bool| is_set.then_some(true);
    without_nulls(json!({
        "index_key": placed.key,
        "status": facts.tainted.then_some("tainted"),
        "deposed": facts.deposed.then(|| deposed_key(&placed.record.address)),
        "schema_version": facts.schema_version,
        "attributes": attributes,
        "sensitive_attributes": sensitive,
        "private": (!values.private.is_empty()).then(|| BASE64_STANDARD.encode(&values.private)),
        "identity": values.identity,
        "identity_schema_version": values.identity.as_ref().map(|_| values.identity_version),
        "dependencies": (!dependencies.is_empty()).then_some(dependencies),
        "create_before_destroy": flag(facts.lifecycle.create_before_destroy),
        "skip_destroy": flag(facts.lifecycle.skip_destroy),
    }))
}

/// The key of a deposed object, which OpenTofu requires to have eight characters. pravo's own keys
/// do. If the record was renamed and has no such key, one is derived from its name.
fn deposed_key(address: &Address) -> String {
    match DeposedKey::of(address) {
        Some(DeposedKey(key)) if key.len() == 8 => key.to_owned(),
        _ => format!("{:.8}", Digest::of(address.name().as_bytes())),
    }
}

/// A resource's JSON. The provider is named on each instance if it has `for_each` keys, else on the
/// resource.
fn resource(
    name: &ResourceName,
    placed: &[PlacedRecord],
    mut instances: Vec<Map<String, Json>>,
) -> Json {
    let has_keys = placed.iter().any(|it| it.provider.key.is_some());
    for (instance, placed) in instances.iter_mut().zip(placed).filter(|_| has_keys) {
        instance.insert("provider".into(), placed.provider.to_string().into());
    }
    Json::Object(without_nulls(json!({
        "module": Some(name.module_path()).filter(|path| !path.is_empty()),
        "mode": if name.is_data { "data" } else { "managed" },
        "type": name.type_name,
        "name": name.name,
        "provider": placed.first().filter(|_| !has_keys).map(|it| it.provider.to_string()),
        "instances": instances,
    })))
}

/// The outputs' JSON, by name. Null ones are left out, as OpenTofu records none.
fn outputs(recorded: &Outputs, renamed: &mut Vec<(String, String)>) -> BTreeMap<String, Json> {
    let named = recorded
        .iter()
        .filter(|(_, output)| !output.value.is_null());
    let named = named.map(|(name, output)| {
        let address = name.parse::<Address>();
        let steps =
            address.map_or_else(|_| vec![AttrStep::from(&**name)], |it| it.steps().to_vec());
        let own = steps
            .first()
            .filter(|_| steps.len() == 1)
            .and_then(identifier);
        (own.ok_or_else(|| flat_name(&steps)), name, output)
    });
    let mut named: Vec<_> = named.collect();
    named.sort_by_key(|(own, ..)| own.is_err());
    let mut written = BTreeMap::new();
    for (own, name, output) in named {
        let (Ok(wanted) | Err(wanted)) = &own;
        let free = free_name(wanted, |name| !written.contains_key(name));
        if own.as_ref() != Ok(&free) {
            renamed.push((name.clone(), format!("output.{free}")));
        }
        let former = output.declared_type.as_deref().map(serde_json::from_str);
        let former = former.and_then(Result::ok).unwrap_or(Type::Dynamic);
        let output = without_nulls(json!({
            "value": output.value,
            "type": values::type_like(&output.value, &former),
            "sensitive": output.sensitive.then_some(true),
        }));
        written.insert(free, Json::Object(output));
    }
    written
}

fn without_nulls(object: Json) -> Map<String, Json> {
    let Json::Object(mut fields) = object else {
        return Map::new();
    };
    fields.retain(|_, value| !value.is_null());
    fields
}
