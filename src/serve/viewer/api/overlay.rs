//! How the changes of a plan lie on the records of the state.

use std::collections::BTreeMap;

use pravo_cue::Data;
use serde::{Deserialize, Serialize};

use crate::model::Address;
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
    mode: String,
    action: String,
    moves: bool,
    record: Option<Address>,
    dependencies: Vec<String>,
}

const NAMES: [&str; 3] = ["addr", "previous_addr", "type"];

/// The record of each change that has one, by the address that the plan gives.
pub fn links(workspace: &Workspace, Which { key }: Which) -> Result<BTreeMap<String, Address>> {
    let estate = workspace.estate()?;
    let changes = workspace.open(&estate, &key)?.document.outlines(&NAMES)?;
    let link = |change| Some((text(change, "addr"), record_of(change, &estate.snapshot)?));
    Ok(changes.iter().filter_map(link).collect())
}

pub fn changes(workspace: &Workspace, Which { key }: Which) -> Result<Vec<Planned>> {
    let estate = workspace.estate()?;
    let keys = [&NAMES[..], &["mode", "action", "dependencies"]].concat();
    let changes = workspace.open(&estate, &key)?.document.outlines(&keys)?;
    let planned = changes.iter().map(|change| {
        let needs = change.get("dependencies").and_then(Data::as_list);
        let needs = needs.unwrap_or_default().iter().filter_map(Data::as_str);
        let listed = text(change, "addr");
        Planned {
            addr: respelt(&listed),
            listed,
            type_name: text(change, "type"),
            mode: text(change, "mode"),
            action: text(change, "action"),
            moves: change.get("previous_addr").is_some(),
            record: record_of(change, &estate.snapshot),
            dependencies: needs.map(respelt).collect(),
        }
    });
    Ok(planned.collect())
}

fn text(change: &Data, key: &str) -> String {
    let text = change.get(key).and_then(Data::as_str);
    text.unwrap_or_default().to_owned()
}

fn respelt(text: &str) -> String {
    (text.parse::<Address>()).map_or_else(|_| text.to_owned(), |address| address.to_string())
}

/// A record that the plan moves is at its previous address until the plan is applied.
fn record_of(change: &Data, snapshot: &Snapshot) -> Option<Address> {
    let type_name = change.get("type")?.as_str()?;
    ["previous_addr", "addr"].into_iter().find_map(|key| {
        let record = snapshot.get(&change.get(key)?.as_str()?.parse().ok()?)?;
        (record.resource.facts.type_name == type_name).then(|| record.address.clone())
    })
}
