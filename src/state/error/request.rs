//! Requests that cannot be carried out, although no rule forbids them.

use std::path::PathBuf;

use crate::model::Address;
use crate::state::format::ObjectFault;
use crate::state::keys::KeyFileFault;
use crate::state::{PlanId, TxnId};

/// An id, or the start of one, names nothing or more than one thing.
#[derive(Debug, thiserror::Error)]
pub enum LookupError {
    #[error("there is no stored plan {id}")]
    NoPlan { id: String },
    #[error("{id} could be any of {}", matches.join(", "))]
    SeveralPlans { id: String, matches: Vec<String> },
    #[error("there is no transaction {prefix}")]
    NoTransaction { prefix: String },
    #[error("{count} transactions begin with {prefix}; give more of the id")]
    SeveralTransactions { prefix: String, count: usize },
}

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("{0} is already in the state")]
    AddressTaken(Address),
    #[error("{0} changed meanwhile; try again")]
    ChangedMeanwhile(Address),
    #[error("{0} cannot be recorded: this run did not lock it")]
    OutsideLocks(Address),
    #[error("{name} is not locked")]
    NotLocked { name: String },
    #[error("the id {0} is taken; plan again")]
    PlanIdTaken(PlanId),
    #[error("{0} cannot be verified: it ran while the state was not sealed")]
    UnsignedTransaction(TxnId),

    #[error("{} {fault}", file.display())]
    BadRescueFile { file: PathBuf, fault: ObjectFault },
    #[error("{} is not sealed, and the state is; --force takes it anyway", file.display())]
    UnsealedRescueFile { file: PathBuf },
    #[error("{} is sealed, and the state no longer is", file.display())]
    SealedRescueFile { file: PathBuf },
    #[error("{0} has changed in the state since the file was written; --force overwrites it")]
    ChangedSinceRescue(Address),

    #[error("there is no state at {place}")]
    NoState { place: String },
    #[error("{destination} holds changes that the source lacks; --force overwrites it")]
    DestinationAhead { destination: String },
    #[error("{destination} holds another state; --force overwrites it")]
    DestinationUnrelated { destination: String },

    #[error("the state is not sealed; \"pravo protect init --encrypt\" seals it")]
    NotSealed,
    #[error(
        "the state is sealed already; \"pravo protect rewrap\" follows a change of its readers"
    )]
    SealedAlready,
    #[error(
        "{place} is a directory, whose locks hold on one machine only and which is not safe to \
         share through git or a synced folder; pass --allow-local to use it"
    )]
    SealingDirectory { place: String },
    #[error(
        "{} lists other readers than {name}; leave out --me to seal the state to them",
        file.display()
    )]
    OtherReaders { file: PathBuf, name: String },

    #[error("there is no identity {name} in {}", folder.display())]
    NoSuchIdentity { name: String, folder: PathBuf },
    #[error("{name:?} cannot be a name: {fault}")]
    BadName { name: String, fault: KeyFileFault },
    #[error(
        "{} already exists, and an identity is never overwritten; \"pravo id show\" prints its \
         line for the readers file",
        .0.display()
    )]
    IdentityExists(PathBuf),
    #[error("a passphrase needs at least {min_length} characters")]
    ShortPassphrase { min_length: usize },
}
