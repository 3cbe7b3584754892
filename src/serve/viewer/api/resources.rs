//! The records of the state, and its outputs.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Nothing;
use crate::model::{Address, Mode};
use crate::serve::viewer::rows::{Row, rows};
use crate::serve::viewer::{Result, ViewerError, Workspace};
use crate::state::{Mark, Record, Snapshot};

#[derive(Serialize)]
pub struct Listed {
    addr: Address,
    #[serde(rename = "type")]
    type_name: String,
    mode: Mode,
    provider: String,
    /// Whatever keeps a plan from taking the record at its word.
    marks: Vec<&'static str>,
    dependencies: Vec<Address>,
}

#[derive(Deserialize)]
pub struct Which {
    pub(super) addr: String,
}

/// Needs neither the root nor a value, so it waits for neither.
pub fn list(workspace: &Workspace, _: Nothing) -> Result<Vec<Listed>> {
    let snapshot = workspace.reload()?;
    let records = snapshot.records();
    Ok(records.map(|it| Listed::of(it, &snapshot)).collect())
}

pub fn one(workspace: &Workspace, Which { addr }: Which) -> Result<Value> {
    let estate = workspace.estate()?;
    let record = addr.parse().ok().and_then(|it| estate.snapshot.get(&it));
    let record = record.ok_or_else(|| ViewerError::missing("resource", &addr))?;
    let facts = &record.resource.facts;
    let attributes = || rows(None, Some(&estate.veil.cover_record(record)));
    Ok(json!({
        "resource": Listed::of(record, &estate.snapshot),
        "provider_source": facts.provider_source,
        "provider_version": facts.provider_version,
        "revision": record.version.revision,
        "created": record.created,
        "protected": facts.lifecycle.prevent_destroy,
        "has_schema": estate.types.get(facts.mode, &facts.type_name).is_some(),
        "attributes": workspace.has_values().then(attributes),
    }))
}

pub fn outputs(workspace: &Workspace, _: Nothing) -> Result<Vec<Row>> {
    let estate = workspace.estate()?;
    if estate.snapshot.outputs().is_empty() {
        return Ok(Vec::new());
    }
    Ok(rows(
        None,
        Some(&estate.veil.cover_outputs(&estate.snapshot)),
    ))
}

impl Listed {
    fn of(record: &Record, snapshot: &Snapshot) -> Listed {
        let facts = &record.resource.facts;
        let mark = facts.mark.map(|mark| match mark {
            Mark::Drifted => "drifted",
            Mark::Gone => "gone",
            Mark::Unfinished => "unfinished",
        });
        let tainted = facts.tainted.then_some("tainted");
        let unsettled = snapshot.is_unsettled(&record.address);
        let marks = [
            mark,
            tainted,
            facts.deposed.then_some("deposed"),
            unsettled.then_some("unsettled"),
        ];
        Listed {
            addr: record.address.clone(),
            type_name: facts.type_name.clone(),
            mode: facts.mode,
            provider: facts.provider_key.clone(),
            marks: marks.into_iter().flatten().collect(),
            dependencies: facts.dependencies.clone(),
        }
    }
}
