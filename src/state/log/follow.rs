//! Follows one resource back through the log, across its moves.

use super::LogEntry;
use crate::model::Address;
use crate::state::{LoggedChange, RecordAction};

impl LogEntry {
    /// The old and new address of each move. A move is logged as two adjacent changes, the source
    /// and then the destination, both with the record's earlier revision. A later write to either
    /// address in the same transaction replaces only the action.
    pub fn moves(&self) -> impl Iterator<Item = (&Address, &Address)> {
        let pairs = self.changes.iter().zip(self.changes.iter().skip(1));
        let moves = pairs.filter(|(from, to)| {
            let was_left = match from.after_revision {
                None => from.action == RecordAction::Move,
                Some(_) => from.action == RecordAction::Create && to.action == RecordAction::Move,
            };
            was_left && from.before_revision.is_some() && from.before_revision == to.before_revision
        });
        moves.map(|(from, to)| (&from.addr, &to.addr))
    }
}

/// The last real change to the object that is now at `address`. `log` has the newest entry first.
/// If the log does not show where a move came from, the move itself is returned.
pub fn last_change<'a>(
    log: &'a [LogEntry],
    mut address: &'a Address,
) -> Option<(&'a LogEntry, &'a LoggedChange)> {
    for entry in log {
        let Some(change) = entry.changes.iter().find(|it| it.addr == *address) else {
            continue;
        };
        if !change.action.is_bookkeeping() {
            return Some((entry, change));
        }
        match entry.moves().find(|(_, to)| *to == address) {
            Some((from, _)) => address = from,
            None if change.action == RecordAction::Move => return Some((entry, change)),
            None => {}
        }
    }
    None
}
