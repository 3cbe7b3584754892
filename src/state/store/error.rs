//! Why a store could not be read or written. A `place` is a path or a URL.

use std::fmt;
use std::io::{self, ErrorKind};
use std::path::Path;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot {operation} {place}: {cause}")]
    Failed {
        operation: StoreOperation,
        place: String,
        /// What the system or the server said, with nothing of the request's credentials.
        cause: String,
        /// Whether the cause is a lack of permission.
        denied: bool,
    },
    #[error("cannot write {place}: the store reports a conflict, but has not changed")]
    SpuriousConflict { place: String },
    #[error("cannot write {place}: other runs keep replacing it first")]
    Contended { place: String },
    #[error("cannot use {place} for the state: {defect}")]
    Unusable { place: String, defect: StoreDefect },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreOperation {
    /// Converting a key to a path in the store.
    Name,
    Read,
    Write,
    Delete,
    List,
}

/// Why a store cannot hold a state, however often it is tried.
#[derive(Debug, thiserror::Error)]
pub enum StoreDefect {
    #[error("it is a file, and a state is a directory")]
    NotADirectory,
    #[error("the bucket does not exist")]
    NoBucket,
    #[error("the server sends no ETag")]
    NoEtag,
    #[error("{0}")]
    BadPrefix(object_store::path::Error),
    /// The text of an `AwsError`, which the S3 client exposes only by reference.
    #[error("{0}")]
    Login(String),
    #[error("{0}, so two applies could overwrite each other")]
    Probe(ProbeFailure),
}

/// The guarantee of conditional writes that a store failed to keep.
#[derive(Debug, thiserror::Error)]
pub enum ProbeFailure {
    #[error("it drops a write whose condition holds")]
    DropsWrite,
    #[error("it ignores If-None-Match: *")]
    IgnoresIfNoneMatch,
    #[error("it ignores If-Match")]
    IgnoresIfMatch,
    #[error("it ignores If-Match on a missing key")]
    IgnoresIfMatchOnMissingKey,
    #[error("a listing does not show a new key at once")]
    StaleListing,
    #[error("{winners} of {racers} racing writes won, and only one may")]
    SeveralWinners { winners: usize, racers: u8 },
}

impl StoreError {
    pub(in crate::state) fn of_file(
        operation: StoreOperation,
        path: &Path,
        error: &io::Error,
    ) -> StoreError {
        StoreError::Failed {
            operation,
            place: path.display().to_string(),
            cause: error.to_string(),
            denied: matches!(
                error.kind(),
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem
            ),
        }
    }
}

impl StoreDefect {
    pub(super) fn at(self, place: impl ToString) -> StoreError {
        StoreError::Unusable {
            place: place.to_string(),
            defect: self,
        }
    }
}

impl fmt::Display for StoreOperation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            StoreOperation::Name => "name",
            StoreOperation::Read => "read",
            StoreOperation::Write => "write",
            StoreOperation::Delete => "delete",
            StoreOperation::List => "list",
        })
    }
}
