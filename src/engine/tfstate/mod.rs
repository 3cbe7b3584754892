//! Imports, reads and exports the states of OpenTofu and Terraform, here called *tfstates*.
//!
//! An import keeps the addresses of resources. It can also write a *starter*: CUE that declares the
//! imported objects as they are.

mod arguments;
mod backend;
mod converted;
mod declarations;
mod document;
mod export;
mod expressions;
mod import;
mod location;
mod names;
mod origin;
mod owners;
mod remote_state;
mod starter;
mod tree;

pub use converted::{ConvertedState, is_verbatim};
pub use declarations::{ProviderPackages, package_for};
pub use document::outputs;
pub use export::export;
pub use location::{FetchError, TfstateLocation};
pub use owners::InstanceNaming;
pub use remote_state::{migrated_to, read_remote_state};
pub use starter::Starter;

use pravo_cue::Diagnostics;

use self::document::RedactedJsonError;
use crate::model::Address;
use crate::providers;
use crate::state::{self, TxnId};

#[derive(Debug, thiserror::Error)]
pub enum TfstateError {
    #[error("it is not a state in JSON: {0}")]
    Malformed(RedactedJsonError),
    #[error("it has no \"version\", so it is not a state; \"tofu state pull\" prints one")]
    NotAState,
    #[error(
        "it is encrypted, and only OpenTofu can open it; run \"tofu state pull > FILE\" in its root, give pravo that file, and delete the file afterwards"
    )]
    Encrypted,
    #[error(
        "it has format {0}, and only format 4 can be read; OpenTofu rewrites an older one on its next apply"
    )]
    Format(u64),
    #[error("{resource}: {cause}")]
    Resource {
        resource: String,
        cause: ResourceProblem,
    },
    #[error("it has two objects at {0}")]
    Duplicate(Address),
    #[error("it has no resource at or below {0}")]
    NothingAt(Address),
    #[error("the state already records {first} ({count} of these addresses in all)")]
    Recorded { first: Address, count: usize },
    #[error(
        "the root's state was imported from another OpenTofu state, with another lineage, as that of another workspace has"
    )]
    Unrelated,
    #[error("it has serial {0}, and the root's state was imported from the later serial {1}")]
    Older(u64, u64),
    #[error(
        "OpenTofu has changed it since it was imported, and pravo has changed its own state too, first in transaction {0}"
    )]
    Diverged(TxnId),
    #[error("the root does not declare {0}, so the file is no part of it")]
    Outside(Address),
    #[error("{address}: {cause}")]
    Unplanned {
        address: Address,
        cause: Box<providers::Error>,
    },
    #[error("its resources cannot be written as CUE:\n{0}")]
    Unwritable(Diagnostics),
    #[error(transparent)]
    Provider(#[from] providers::Error),
    #[error(transparent)]
    Install(#[from] providers::InstallError),
    #[error(transparent)]
    State(#[from] state::Error),
}

/// Why one resource cannot be imported or exported.
#[derive(Debug, thiserror::Error)]
pub enum ResourceProblem {
    #[error("its module path is malformed")]
    ModulePath,
    #[error("its mode is neither managed nor data")]
    Mode,
    #[error("it has no address")]
    NoAddress,
    #[error("its provider is malformed")]
    Provider,
    #[error("it has no attributes in JSON; refresh it with OpenTofu first")]
    NoAttributes,
    #[error("its private data is not base64")]
    PrivateData,
    #[error("its index is too large for a list")]
    IndexTooLarge,
    #[error("its key has a meaning in a root; rename it with \"tofu state mv\"")]
    ReservedKey,
}
