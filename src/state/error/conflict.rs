//! The errors that other runs cause, and that may be gone on a later try.

use std::fmt;

use super::Error;
use crate::state::locks::{Contested, HolderInfo};
use crate::state::{TxnId, TxnKind};

#[derive(Debug, thiserror::Error)]
pub enum Conflict {
    #[error("{} rejected: {contested} is locked by {holder}", kind.name())]
    Locked {
        kind: TxnKind,
        contested: Contested,
        holder: HolderInfo,
    },
    #[error("the state is in use by {0}; this command needs it idle")]
    Busy(Occupant),
    #[error("lock lost: transaction {0} no longer holds its locks, so it stopped")]
    LockLost(TxnId),
}

/// The other run or operation that keeps a state from being idle.
#[derive(Debug)]
pub enum Occupant {
    Holder(HolderInfo),
    /// The head changed between reading the whole log and writing it again.
    Writer,
    /// The keyring changed during a garbage collection.
    Rewrap,
    /// The keyring changed during this run's own change of it.
    OtherRewrap,
    /// A transaction has a lease at the destination of a copy.
    DestinationHolder {
        transaction: TxnId,
        destination: String,
    },
    /// The head at the destination changed during a copy.
    DestinationWriter {
        destination: String,
    },
}

impl From<Occupant> for Error {
    fn from(occupant: Occupant) -> Error {
        Conflict::Busy(occupant).into()
    }
}

impl fmt::Display for Occupant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Occupant::Holder(holder) => holder.fmt(f),
            Occupant::Writer => f.write_str("a run that wrote to it just now"),
            Occupant::Rewrap => f.write_str("a change of its readers"),
            Occupant::OtherRewrap => f.write_str("another change of its readers"),
            Occupant::DestinationHolder {
                transaction,
                destination,
            } => write!(f, "{transaction} at {destination}"),
            Occupant::DestinationWriter { destination } => {
                write!(f, "a run that just wrote to {destination}")
            }
        }
    }
}
