//! The errors of the state, and the classes by which callers react to them.

use std::io;
use std::path::PathBuf;

use super::store::StoreError;
use super::{Digest, Role, TxnId};
use crate::model::Address;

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
    #[error("cannot encode the state: {0}")]
    Encoding(#[from] serde_json::Error),
    #[error("cannot encrypt: {0}")]
    Encryption(#[from] age::EncryptError),
    #[error("cannot sign: {0}")]
    Signing(#[from] ssh_key::Error),
    #[error(
        "the state has format {format} version {version}, which this release of pravo does not \
         know; nothing was changed"
    )]
    UnknownFormat { format: String, version: u64 },
    /// The request cannot be carried out on this state, for the reason given.
    #[error("{0}")]
    Impossible(String),
    #[error("{0} is not in the state")]
    NoRecord(Address),
    #[error("the identity {name} needs its passphrase: {cause}")]
    NoPassphrase { name: String, cause: io::Error },
    #[error("there are several identities ({0}); choose one with --identity")]
    SeveralIdentities(String),
    #[error("wrong passphrase for the identity {0}")]
    WrongPassphrase(String),
    #[error("{place} is not a usable identity: {cause}")]
    BadIdentity { place: String, cause: String },
    #[error("ssh-agent cannot sign for {name}: {cause}")]
    Agent { name: String, cause: io::Error },
    /// A swap failed for a whole batch of changes. `Error` is not `Clone`, so each waiting caller
    /// gets the class and the message of the original error.
    #[error("{message}")]
    Unrecorded { class: ErrorClass, message: String },

    #[error("saved plan is stale; run \"pravo plan\" again:\n  - {}", .0.join("\n  - "))]
    Stale(Vec<String>),

    #[error("{activity} rejected: {name} is locked by {holder}")]
    Locked {
        activity: &'static str,
        name: String,
        holder: String,
    },
    #[error("the state is in use by {0}; this command needs it idle")]
    Busy(String),
    #[error("lock lost: transaction {0} no longer holds its locks, so it stopped")]
    LockLost(TxnId),

    /// An access rule forbids the action, for the reason given.
    #[error("{0}")]
    Refused(String),
    #[error(
        "{0} is not a reader of this state. An admin adds its line (\"pravo id show\") to \
         readers.txt and runs \"pravo protect rewrap\""
    )]
    NotReader(String),
    #[error("{name} is {}, and {action} takes {}", has.with_article(), needs.or_higher())]
    RoleTooLow {
        name: String,
        has: Role,
        needs: Role,
        action: String,
    },

    #[error("{}{}: {cause}", path.display(), line.map_or(String::new(), |line| format!(":{line}")))]
    BadAccessFile {
        path: PathBuf,
        line: Option<usize>,
        cause: String,
    },

    #[error("the state fails verification: {0}")]
    Untrusted(String),
    #[error("the state fails verification: rec/{object}, its {kind} object, {fault}")]
    Damaged {
        object: Digest,
        kind: &'static str,
        fault: &'static str,
    },
    #[error(
        "the state fails verification: {0}. If it was restored or started afresh on purpose, run \
         \"pravo protect accept-rollback\""
    )]
    RolledBack(String),
}

impl Error {
    pub fn class(&self) -> ErrorClass {
        match self {
            Error::Store(_)
            | Error::File(_)
            | Error::Encoding(_)
            | Error::Encryption(_)
            | Error::Signing(_)
            | Error::UnknownFormat { .. }
            | Error::Impossible(_)
            | Error::NoRecord(_)
            | Error::NoPassphrase { .. }
            | Error::SeveralIdentities(_)
            | Error::WrongPassphrase(_)
            | Error::BadIdentity { .. }
            | Error::Agent { .. } => ErrorClass::Other,
            Error::Unrecorded { class, .. } => *class,
            Error::Stale(_) => ErrorClass::Stale,
            Error::Locked { .. } | Error::Busy(_) | Error::LockLost(_) => ErrorClass::Locked,
            Error::Refused(_) | Error::NotReader(_) | Error::RoleTooLow { .. } => {
                ErrorClass::Refused
            }
            Error::BadAccessFile { .. } => ErrorClass::Invalid,
            Error::Untrusted(_) | Error::Damaged { .. } | Error::RolledBack(_) => {
                ErrorClass::Untrusted
            }
        }
    }
}
