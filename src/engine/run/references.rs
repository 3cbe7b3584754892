//! Infers the references of records that lack them: those written by an older pravo, and those
//! imported from a tfstate.
//!
//! A plan adds references to each record that it finds unchanged. For the others, the root is
//! evaluated with the recorded values filled in. The root may have been edited since a record was
//! written, so it is trusted only where it still has the record's dependencies and values.

use std::collections::BTreeMap;
use std::path::Path;

use pravo_cue::load::Tags;

use super::evaluated_node::recorded_dependencies;
use crate::engine::root::{NodeKind, Root, Variables};
use crate::model::{Address, References, Secrets, Targets, Value};
use crate::providers::Functions;
use crate::state::{Record, Resource, Snapshot};

/// Infers references, where possible, for the `wanted` records that lack them. A root that does not
/// load gives none; other commands report its errors.
pub fn infer_references(
    directory: &Path,
    tags: &Tags,
    functions: &Functions,
    variables: &Variables,
    snapshot: &Snapshot,
    wanted: impl Fn(&Address) -> bool,
) -> BTreeMap<Address, References> {
    let lacks = |record: &Record| record.resource.facts.references.is_unknown();
    let lacking = snapshot.records();
    let lacking = Vec::from_iter(lacking.filter(|it| lacks(it) && wanted(&it.address)));
    let root =
        (!lacking.is_empty()).then(|| as_recorded(directory, tags, functions, variables, snapshot));
    let Some(mut root) = root.flatten() else {
        return BTreeMap::new();
    };
    let inferred = lacking
        .into_iter()
        .filter_map(|record| Some((record.address.clone(), infer(&mut root, record)?)));
    inferred.collect()
}

/// Loads the root and fills it with the values of all records.
fn as_recorded(
    directory: &Path,
    tags: &Tags,
    functions: &Functions,
    variables: &Variables,
    snapshot: &Snapshot,
) -> Option<Root> {
    let mut root = Root::load(directory, tags, functions).ok()?;
    // A variable that is not set stays unknown.
    drop(root.read_variables(variables, &Secrets::default()));
    for record in snapshot.records() {
        let values = &record.resource.values;
        root.fill(&record.address, &values.attributes, &values.sensitive);
    }
    root.discover().ok()?;
    Some(root)
}

fn infer(root: &mut Root, record: &Record) -> Option<References> {
    let Resource { facts, values } = &record.resource;
    let node = root.node(&record.address)?.clone();
    let is_same_kind = matches!(&node.kind, NodeKind::Provided { mode, type_name, .. }
        if *mode == facts.mode && *type_name == facts.type_name);
    if !is_same_kind || recorded_dependencies(root, &node) != facts.dependencies {
        return None;
    }
    let declared = root.references(&node);
    if declared.is_unknown() || node.dependencies.is_empty() {
        return Some(declared);
    }
    let written = root.configuration(&node.address).ok()?.value;
    let attributes = written.as_map()?.iter().map(|(name, written)| {
        let recorded = values.attributes.get(name).unwrap_or(&Value::Null);
        let targets = match is_part_of(written, recorded) {
            true => declared.get(name).cloned().unwrap_or_default(),
            false => Targets::UNKNOWN,
        };
        (name.clone(), targets)
    });
    Some(attributes.collect())
}

/// Whether `recorded` contains every value that the configuration `written` sets. They need not be
/// equal, since a provider adds attributes and may reorder the elements of a set.
fn is_part_of(written: &Value, recorded: &Value) -> bool {
    match (written, recorded) {
        (Value::Null, _) => true,
        (Value::Map(written), Value::Map(_)) => (written.iter())
            .all(|(key, it)| is_part_of(it, recorded.get(key).unwrap_or(&Value::Null))),
        (Value::List(written), Value::List(recorded)) => {
            let is_there = |(at, element)| {
                let mut candidates = recorded[at..].iter().chain(&recorded[..at]);
                candidates.any(|candidate| is_part_of(element, candidate))
            };
            written.len() == recorded.len() && written.iter().enumerate().all(is_there)
        }
        _ => written == recorded,
    }
}
