//! Matches the changes of a plan to the records of the state, so that the page can link them and
//! draw the plan over the resource graph.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::model::{Address, Mode};
use crate::policy::ChangeHeadline;
use crate::serve::viewer::{Result, Workspace};
use crate::state::Snapshot;

#[derive(Deserialize)]
pub struct OverlayQuery {
    key: String,
}

/// One change of a plan. Its addresses are spelt as the state spells them, whichever tool made the
/// plan.
#[derive(Serialize)]
pub struct OverlayChange {
    addr: String,
    /// The address as the plan spells it.
    listed: String,
    #[serde(rename = "type")]
    type_name: String,
    mode: Mode,
    action: &'static str,
    moves: bool,
    /// The address of the record that it changes, if there is one.
    record: Option<Address>,
    dependencies: Vec<String>,
}

/// The record of each change that has one, by the address that the plan gives.
pub fn links(
    workspace: &Workspace,
    OverlayQuery { key }: OverlayQuery,
) -> Result<BTreeMap<String, Address>> {
    let view = workspace.state_view()?;
    let opened = workspace.open(&view, &key)?;
    let changes = opened.document.headlines();
    let records = changes.iter().zip(records_of(&changes, &view.snapshot));
    let links = records.filter_map(|(change, record)| Some((change.addr.into(), record?)));
    Ok(links.collect())
}

pub fn changes(
    workspace: &Workspace,
    OverlayQuery { key }: OverlayQuery,
) -> Result<Vec<OverlayChange>> {
    let view = workspace.state_view()?;
    let opened = workspace.open(&view, &key)?;
    let changes = opened.document.headlines();
    let records = changes.iter().zip(records_of(&changes, &view.snapshot));
    let all = records.zip(opened.document.dependencies()?);
    let planned = all.map(|((change, record), needs)| OverlayChange {
        addr: normalise_address(change.addr),
        listed: change.addr.into(),
        type_name: change.type_name.into(),
        mode: change.mode,
        action: match change.only_imported {
            true => "import",
            false => change.action.as_str(),
        },
        moves: change.previous_addr.is_some(),
        record,
        dependencies: needs.iter().map(|need| normalise_address(need)).collect(),
    });
    Ok(planned.collect())
}

fn normalise_address(text: &str) -> String {
    (text.parse::<Address>()).map_or_else(|_| text.to_owned(), |address| address.to_string())
}

/// The record of each change, if it has one. Until a move has been applied, its record is at the
/// previous address, and does not belong to a new resource that the plan puts there.
fn records_of(changes: &[ChangeHeadline], snapshot: &Snapshot) -> Vec<Option<Address>> {
    let record = |change: &ChangeHeadline, addr: &str| {
        let record = snapshot.get(&addr.parse().ok()?)?;
        (record.resource.facts.type_name == change.type_name).then(|| record.address.clone())
    };
    let unmoved = |change: &ChangeHeadline| {
        record(change, change.previous_addr?).filter(|_| record(change, change.addr).is_none())
    };
    let vacated: HashSet<_> = changes.iter().filter_map(unmoved).collect();
    let own =
        |change: &ChangeHeadline| record(change, change.addr).filter(|at| !vacated.contains(at));
    let records = changes.iter().map(|it| unmoved(it).or_else(|| own(it)));
    records.collect()
}
