//! Pins a role chain in the readers file, so that a new machine trusts it.

use crate::state::keys::RoleChain;
use crate::state::{Digest, Error, ReadersFile};

/// What became of the `roles-genesis` line of the readers file.
pub enum PinOutcome {
    Unchanged,
    Added,
    /// The file could not be written. The state has the roles all the same.
    Missing {
        line: String,
        cause: Error,
    },
}

/// Adds the pin of `chain` unless the file has it, in place of the pin `replaced`.
pub fn pin(file: &ReadersFile, chain: &RoleChain, replaced: Option<Digest>) -> PinOutcome {
    let genesis = chain.genesis();
    if file.pins.contains(&genesis) {
        return PinOutcome::Unchanged;
    }
    match file.pin(genesis, replaced) {
        Ok(()) => PinOutcome::Added,
        Err(cause) => PinOutcome::Missing {
            line: ReadersFile::pin_line(genesis),
            cause,
        },
    }
}
