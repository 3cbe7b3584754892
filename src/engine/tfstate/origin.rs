//! Stores and reads back where an import came from: the tfstate's lineage, serial and provider
//! blocks. They are kept as text in the notes of the import's log entry.
//!
//! A second import needs them to tell a later version of that state from another state, and an
//! export needs them to write a successor that OpenTofu accepts.

use std::collections::HashMap;

use super::ConvertedState;
use super::names::ProviderBlock;
use crate::model::Address;
use crate::state::{LogEntry, TxnKind, TxnStatus};

const SERIAL: &str = "tfstate serial ";
const LINEAGE: &str = " of lineage ";
const WAS: &str = " was ";

/// One version of one OpenTofu state.
#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    pub lineage: String,
    pub serial: u64,
}

impl ConvertedState {
    pub(super) fn notes(&self) -> Vec<String> {
        let revision = (self.revision.iter())
            .map(|Revision { lineage, serial }| format!("{SERIAL}{serial}{LINEAGE}{lineage}"));
        let owners = self.owners.iter();
        let owners = owners.map(|(block, owner)| format!("{}{WAS}{block}", owner.address));
        revision.chain(owners).collect()
    }
}

fn notes_of(entry: &LogEntry) -> impl Iterator<Item = &String> {
    let is_import = entry.kind == TxnKind::Import && entry.status == TxnStatus::Applied;
    entry.notes.iter().filter(move |_| is_import)
}

/// The last import of a whole state, with its index in `log`, which has the newest entry first.
pub fn last_import(log: &[LogEntry]) -> Option<(usize, Revision)> {
    let revision = |note: &String| {
        let (serial, lineage) = note.strip_prefix(SERIAL)?.split_once(LINEAGE)?;
        let (lineage, serial) = (lineage.to_owned(), serial.parse().ok()?);
        Some(Revision { lineage, serial })
    };
    let mut entries = log.iter().enumerate();
    entries.find_map(|(place, entry)| Some((place, notes_of(entry).find_map(revision)?)))
}

/// The provider block that each instance stood for in the last import that named it.
pub fn provider_blocks(log: &[LogEntry]) -> HashMap<Address, ProviderBlock> {
    // A quoted key in the address or in the block may contain the separator, so try each
    // occurrence.
    let pair = |note: &String| {
        note.match_indices(WAS).find_map(|(at, _)| {
            let address = note[..at].parse().ok()?;
            Some((address, ProviderBlock::parse(&note[at + WAS.len()..])?))
        })
    };
    log.iter()
        .rev()
        .flat_map(notes_of)
        .filter_map(pair)
        .collect()
}
