//! `pravo state list` and `show`, which print the state's records.

use pravo_cue::format::quote;
use pravo_cue::is_plain_label;
use serde_json::json;

use super::{OpenMode, StateFlags, print_list};
use crate::cli::{CommandResult, Context, Exit, aligned};
use crate::model::{Address, AttrPath, SENSITIVE, Value};
use crate::state::{Error, Record};

pub async fn list(target: &StateFlags, context: &Context) -> CommandResult {
    let snapshot = target.open(OpenMode::Structure, context).await?.snapshot();
    let addresses: Vec<_> = snapshot.records().map(|it| &it.address).collect();
    print_list(&addresses, |address| address.to_string(), context);
    Ok(Exit::Success)
}

pub async fn show(address: Address, target: &StateFlags, context: &Context) -> CommandResult {
    let snapshot = target.open(OpenMode::Values, context).await?.snapshot();
    let record = snapshot.get(&address).ok_or(Error::NoRecord(address))?;
    let (facts, values) = (&record.resource.facts, &record.resource.values);
    let mut hidden = Vec::new();
    let withholds = context.withholds_unless_requested(context.json());
    if withholds {
        target.find_secrets(&snapshot, context)?;
        hidden.clone_from(&values.sensitive);
        (context.secrets()).mark_copies(&[&values.attributes], &mut hidden);
    }
    if context.json() {
        let mut document = document(record);
        document["attributes"] = json!(values.attributes.redacted(&hidden));
        if withholds {
            // The identity repeats attributes, and no schema says whether those are sensitive.
            document["identity"] = json!(null);
        }
        context.out_json(&document);
        return Ok(Exit::Success);
    }
    context.out(format!(
        "// {} (provider {} v{} as {}, schema version {}, revision {})",
        record.address,
        facts.provider_source,
        facts.provider_version,
        facts.provider_key,
        facts.schema_version,
        record.version.revision
    ));
    if facts.tainted {
        context.out("// tainted: its creation failed, and the next apply replaces it");
    }
    let cue = as_cue(&values.attributes, &AttrPath::default(), &hidden, "");
    context.out(cue);
    Ok(Exit::Success)
}

fn document(record: &Record) -> serde_json::Value {
    let (facts, values) = (&record.resource.facts, &record.resource.values);
    json!({
        "addr": record.address,
        "mode": facts.mode,
        "type": facts.type_name,
        "name": record.address.name(),
        "provider": facts.provider_source,
        "provider_key": facts.provider_key,
        "provider_version": facts.provider_version,
        "schema_version": facts.schema_version,
        "revision": record.version.revision,
        "generation": record.version.generation,
        "tainted": facts.tainted,
        "deposed": facts.deposed,
        "mark": facts.mark,
        "attributes": values.attributes,
        "sensitive": values.sensitive,
        "identity": values.identity,
        "dependencies": facts.dependencies,
        "lifecycle": facts.lifecycle,
        "created": record.created,
        "updated": record.updated,
        "read": facts.read_at,
        "verified": values.verified.as_ref().map(|verified| verified.at),
        "txn": record.transaction,
    })
}

fn as_cue(value: &Value, path: &AttrPath, sensitive: &[AttrPath], indent: &str) -> String {
    if !value.is_null() && sensitive.contains(path) {
        return SENSITIVE.into();
    }
    let inner = format!("{indent}\t");
    let mut children =
        (value.children()).map(|(step, child)| as_cue(child, &path.child(step), sensitive, &inner));
    match value {
        Value::String(text) => quote(text),
        Value::List(items) if !items.is_empty() => {
            let lines: String = children.map(|item| format!("{inner}{item},\n")).collect();
            format!("[\n{lines}{indent}]")
        }
        Value::Map(fields) if !fields.is_empty() => {
            let label = |key: &str| match is_plain_label(key) {
                true => format!("{key}:"),
                false => format!("{}:", quote(key)),
            };
            let labels = aligned(fields.keys().map(|key| label(key)));
            let lines: String = (labels.iter().zip(&mut children))
                .map(|(label, field)| format!("{inner}{label} {field}\n"))
                .collect();
            format!("{{\n{lines}{indent}}}")
        }
        scalar => json!(scalar).to_string(),
    }
}
