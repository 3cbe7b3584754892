//! Serves the records of the state, and its outputs.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::NoQuery;
use crate::model::{Address, Mode};
use crate::serve::viewer::rows::{Row, rows};
use crate::serve::viewer::{Result, ViewerError, Workspace};
use crate::state::{Record, RefreshMark, Snapshot};

#[derive(Serialize)]
pub struct ResourceSummary {
    addr: Address,
    #[serde(rename = "type")]
    type_name: String,
    mode: Mode,
    provider: String,
    /// The flags, such as `drifted` or `tainted`, that keep a plan from trusting the record.
    marks: Vec<&'static str>,
    dependencies: Vec<Address>,
}

#[derive(Deserialize)]
pub struct ResourceQuery {
    pub(super) addr: String,
}

/// Lists the records. This needs neither the root nor the records' values, so it waits for neither.
pub fn list(workspace: &Workspace, _: NoQuery) -> Result<Vec<ResourceSummary>> {
    let snapshot = workspace.reload()?;
    let records = snapshot.records();
    Ok(records
        .map(|it| ResourceSummary::of(it, &snapshot))
        .collect())
}

pub fn one(workspace: &Workspace, ResourceQuery { addr }: ResourceQuery) -> Result<Value> {
    let view = workspace.state_view()?;
    let record = addr.parse().ok().and_then(|it| view.snapshot.get(&it));
    let record = record.ok_or_else(|| ViewerError::missing("resource", &addr))?;
    let facts = &record.resource.facts;
    let attributes = || rows(None, Some(&view.redactor.redact_record(record)));
    Ok(json!({
        "resource": ResourceSummary::of(record, &view.snapshot),
        "provider_source": facts.provider_source,
        "provider_version": facts.provider_version,
        "revision": record.version.revision,
        "created": record.created,
        "protected": facts.lifecycle.prevent_destroy,
        "has_schema": view.types.get(facts.mode, &facts.type_name).is_some(),
        "attributes": workspace.has_values().then(attributes),
    }))
}

pub fn outputs(workspace: &Workspace, _: NoQuery) -> Result<Vec<Row>> {
    let view = workspace.state_view()?;
    if view.snapshot.outputs().is_empty() {
        return Ok(Vec::new());
    }
    Ok(rows(
        None,
        Some(&view.redactor.redact_outputs(&view.snapshot)),
    ))
}

impl ResourceSummary {
    fn of(record: &Record, snapshot: &Snapshot) -> ResourceSummary {
        let facts = &record.resource.facts;
        let mark = facts.mark.map(|mark| match mark {
            RefreshMark::Drifted => "drifted",
            RefreshMark::Gone => "gone",
            RefreshMark::Unfinished => "unfinished",
        });
        let tainted = facts.tainted.then_some("tainted");
        let unsettled = snapshot.is_unsettled(&record.address);
        let marks = [
            mark,
            tainted,
            facts.deposed.then_some("deposed"),
            unsettled.then_some("unsettled"),
        ];
        ResourceSummary {
            addr: record.address.clone(),
            type_name: facts.type_name.clone(),
            mode: facts.mode,
            provider: facts.provider_key.clone(),
            marks: marks.into_iter().flatten().collect(),
            dependencies: facts.dependencies.clone(),
        }
    }
}
