//! The state: what exists, who may change it, and what was done to it.
//!
//! One small file, the head, names everything else by hash, and every change is a swap of that
//! file for its successor. Start at `format` for the bytes, `load` for reading and `commit` for
//! writing. Nothing here knows CUE or providers.

mod authority;
mod commit;
mod copies;
mod edit;
mod error;
mod format;
mod gitignore;
mod id;
mod keys;
mod known_store;
mod layering;
mod load;
mod location;
mod locks;
mod log;
mod open;
mod plans;
mod policies;
mod protect;
mod record;
mod refresh;
mod rescue;
mod snapshot;
mod store;
#[cfg(test)]
mod tests;
mod transaction;
mod transfer;
mod trust;

pub use edit::UnlockRequest;
pub use error::{Error, ErrorClass, Result};
pub use format::{LoggedChange, SealPhase, TxnKind, TxnStatus};
pub use id::{Digest, Lineage, PlanId, TxnId, random_hex};
pub use keys::{AccessSearch, IdentityFile, Keychain, NewIdentity, ReadersFile};
pub use keys::{Member, ReaderKey, Recovery, Role, ShareSplit, SigningKey};
pub use location::{AssumeRole, Location, S3Location};
pub use locks::Lock;
pub use log::{CommandWord, LogEntry, RunInfo, SignatureStatus, last_change};
pub use open::{OpenMode, Opener, State};
pub use plans::{
    Approval, ApprovalCount, ApprovalRequirement, PlanOutline, SealedPlan, StoredPlan,
};
pub use policies::{PolicyEdit, PolicyVersion};
pub use protect::{PinOutcome, ProtectionStatus, RecoveryChange, ResealPlan, ResealRequest};
pub use record::{Facts, Lifecycle, Output, Outputs, Record, RefreshMark, Resource};
pub use record::{RecordVersion, Values, Verification};
pub use refresh::Refresh;
pub use rescue::shell_quote;
pub use snapshot::{Expectations, Snapshot, unsettled_warning};
pub use store::AwsEnvironment;
pub use transaction::{BeginRequest, FinishRequest, RecordChange, RecordWrite, Transaction};
