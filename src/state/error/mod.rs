//! The errors of the state, and the classes by which callers react to them.
//!
//! A variant holds only data, and `Display` builds its message. Each class that has many causes has
//! an enum of its own.

mod conflict;
mod refusal;
mod request;
mod verification;

use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::format::{ObjectFault, ObjectKind};
use super::keys::KeyFileFault;
use super::rescue::Rescue;
use super::store::StoreError;
use super::{Digest, StaleReason};
use crate::model::Address;
pub use conflict::{Conflict, Occupant};
pub use refusal::{AccessMismatch, Refusal};
pub use request::{LookupError, RequestError};
pub use verification::{Rollback, TrustFault};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The category of an error, for callers that need not tell the variants apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorClass {
    Other,
    /// The state has changed since the plan was made.
    Stale,
    /// Another run holds a lock, or this run has lost its own.
    Locked,
    /// A role, an approval or another access rule forbids the action.
    Refused,
    /// An access file is malformed.
    Invalid,
    /// The state fails verification.
    Untrusted,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    File(#[from] io::Error),
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("cannot create {}: {cause}", path.display())]
    Uncreatable { path: PathBuf, cause: io::Error },
    #[error("cannot encode the state: {0}")]
    Encoding(#[from] serde_json::Error),
    #[error("cannot encrypt: {0}")]
    Encryption(#[from] age::EncryptError),
    #[error("cannot sign: {0}")]
    Signing(#[from] ssh_key::Error),
    #[error(transparent)]
    UnknownFormat(#[from] UnknownFormat),
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error(transparent)]
    Lookup(#[from] LookupError),
    #[error("{0} is not in the state")]
    NoRecord(Address),
    #[error("the identity {name} needs its passphrase: {cause}")]
    NoPassphrase { name: String, cause: io::Error },
    #[error("there are several identities ({}); choose one with --identity", .0.join(", "))]
    SeveralIdentities(Vec<String>),
    #[error("wrong passphrase for the identity {0}")]
    WrongPassphrase(String),
    /// `path` is `None` for an identity that was given in `PRAVO_IDENTITY`.
    #[error(
        "{} is not a usable identity: {fault}",
        path.as_ref().map_or("PRAVO_IDENTITY".into(), |path| path.to_string_lossy())
    )]
    BadIdentity {
        path: Option<PathBuf>,
        fault: KeyFileFault,
    },
    #[error("ssh-agent cannot sign for {name}: {cause}")]
    Agent { name: String, cause: io::Error },
    /// A swap failed for a whole batch of changes. All who waited for it share the cause.
    #[error("{cause}{}", prefixed("\n", rescue.as_ref()))]
    Unrecorded {
        cause: Arc<Error>,
        rescue: Option<Rescue>,
    },

    #[error("saved plan is stale; run \"pravo plan\" again:\n  - {}", joined(.0, "\n  - "))]
    Stale(Vec<StaleReason>),

    #[error(transparent)]
    Conflict(#[from] Conflict),

    #[error(transparent)]
    Refused(#[from] Refusal),

    #[error("{}{}: {fault}", path.display(), prefixed(":", *line))]
    BadAccessFile {
        path: PathBuf,
        line: Option<usize>,
        fault: KeyFileFault,
    },

    #[error("the state fails verification: {0}")]
    Untrusted(#[from] TrustFault),
    #[error("the state fails verification: rec/{object}, its {} object, {fault}", kind.name())]
    Damaged {
        object: Digest,
        kind: ObjectKind,
        fault: ObjectFault,
    },
    #[error(
        "the state fails verification: {0}. If it was restored or started afresh on purpose, run \
         \"pravo protect accept-rollback\""
    )]
    RolledBack(#[from] Rollback),
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the state has format {format} version {version}, which this release of pravo does not know; \
     nothing was changed"
)]
pub struct UnknownFormat {
    pub format: String,
    pub version: u64,
}

impl Error {
    pub fn class(&self) -> ErrorClass {
        match self {
            Error::Store(_)
            | Error::File(_)
            | Error::Unreadable { .. }
            | Error::Unwritable { .. }
            | Error::Uncreatable { .. }
            | Error::Encoding(_)
            | Error::Encryption(_)
            | Error::Signing(_)
            | Error::UnknownFormat(_)
            | Error::Request(_)
            | Error::Lookup(_)
            | Error::NoRecord(_)
            | Error::NoPassphrase { .. }
            | Error::SeveralIdentities(_)
            | Error::WrongPassphrase(_)
            | Error::BadIdentity { .. }
            | Error::Agent { .. } => ErrorClass::Other,
            Error::Unrecorded { cause, .. } => cause.class(),
            Error::Stale(_) => ErrorClass::Stale,
            Error::Conflict(_) => ErrorClass::Locked,
            Error::Refused(_) => ErrorClass::Refused,
            Error::BadAccessFile { .. } => ErrorClass::Invalid,
            Error::Untrusted(_) | Error::Damaged { .. } | Error::RolledBack(_) => {
                ErrorClass::Untrusted
            }
        }
    }
}

pub(super) fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(separator)
}

fn prefixed(prefix: &str, item: Option<impl Display>) -> String {
    item.map_or(String::new(), |item| format!("{prefix}{item}"))
}
