//! How the changes of a plan lie on the records of the state.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::model::{Address, Mode};
use crate::policy::Headline;
use crate::serve::viewer::{Result, Workspace};
use crate::state::Snapshot;

#[derive(Deserialize)]
pub struct Which {
    key: String,
}

/// Its addresses are spelt as the state spells them, whichever tool made the plan.
#[derive(Serialize)]
pub struct Planned {
    addr: String,
    /// The address as the plan spells it.
    listed: String,
    #[serde(rename = "type")]
    type_name: String,
    mode: Mode,
    action: &'static str,
    moves: bool,
    record: Option<Address>,
    dependencies: Vec<String>,
}

/// The record of each change that has one, by the address that the plan gives.
pub fn links(workspace: &Workspace, Which { key }: Which) -> Result<BTreeMap<String, Address>> {
    let estate = workspace.estate()?;
    let opened = workspace.open(&estate, &key)?;
    let changes = opened.document.headlines();
    let records = changes.iter().zip(records_of(&changes, &estate.snapshot));
    let links = records.filter_map(|(change, record)| Some((change.addr.into(), record?)));
    Ok(links.collect())
}

pub fn changes(workspace: &Workspace, Which { key }: Which) -> Result<Vec<Planned>> {
    let estate = workspace.estate()?;
    let opened = workspace.open(&estate, &key)?;
    let changes = opened.document.headlines();
    let records = changes.iter().zip(records_of(&changes, &estate.snapshot));
    let all = records.zip(opened.document.dependencies()?);
    let planned = all.map(|((change, record), needs)| Planned {
        addr: respelt(change.addr),
        listed: change.addr.into(),
        type_name: change.type_name.into(),
        mode: change.mode,
        action: change.action,
        moves: change.previous_addr.is_some(),
        record,
        dependencies: needs.iter().map(|need| respelt(need)).collect(),
    });
    Ok(planned.collect())
}

fn respelt(text: &str) -> String {
    (text.parse::<Address>()).map_or_else(|_| text.to_owned(), |address| address.to_string())
}

/// Until a move has been applied, its record is at the previous address, and is not that of a new
/// resource which the plan puts there.
fn records_of(changes: &[Headline], snapshot: &Snapshot) -> Vec<Option<Address>> {
    let record = |change: &Headline, addr: &str| {
        let record = snapshot.get(&addr.parse().ok()?)?;
        (record.resource.facts.type_name == change.type_name).then(|| record.address.clone())
    };
    let unmoved = |change: &Headline| {
        record(change, change.previous_addr?).filter(|_| record(change, change.addr).is_none())
    };
    let vacated: HashSet<_> = changes.iter().filter_map(unmoved).collect();
    let own = |change: &Headline| record(change, change.addr).filter(|at| !vacated.contains(at));
    let records = changes.iter().map(|it| unmoved(it).or_else(|| own(it)));
    records.collect()
}
