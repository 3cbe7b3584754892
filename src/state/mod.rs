//! The state: what exists, who may change it, and what was done to it.
//!
//! One small file, the head, names everything else by hash, and every change is a swap of that
//! file for its successor. Start at `parts` for how a `State` is put together, `format` for the
//! bytes, and `heads` for reading and writing them. Nothing here knows CUE or providers.

mod access;
mod audit;
mod copies;
mod deposed;
mod editor;
mod error;
mod expectations;
mod format;
mod gc;
mod heads;
mod id;
mod keys;
mod known_store;
mod location;
mod locks;
mod log;
mod open;
mod parts;
mod plans;
mod policies;
mod reachable;
mod record;
mod refresh;
mod rescue;
mod sealer;
mod storage;
mod store;
#[cfg(test)]
mod tests;
mod transaction;
mod transfer;

pub use audit::{Protection, ProtectionStatus};
pub use deposed::DeposedKey;
pub use error::{Error, ErrorClass, Result, TrustFault};
pub use expectations::{Expectations, StaleReason};
pub use format::{LoggedChange, RecordAction, SealPhase, TxnKind, TxnStatus};
pub use heads::{Snapshot, unsettled_warning};
pub use id::{Digest, Lineage, PlanId, TxnId, random_hex, whole_seconds};
pub use keys::{AccessSearch, IdentityFile, Keychain, NewIdentity, ReadersFile};
pub use keys::{Member, ReaderKey, Recovery, Role, ShareSplit, SigningKey};
pub use location::{AssumeRole, Location, S3Location};
pub use locks::{Lock, UnlockRequest};
pub use log::{CommandWord, LogEntry, RunInfo, SignatureStatus, last_change};
pub use open::{OpenMode, Opener};
pub use parts::State;
pub use plans::{
    Approval, ApprovalCount, ApprovalRequirement, PlanOutline, SealedPlan, StoredPlan,
};
pub use policies::{PolicyEdit, PolicyVersion};
pub use record::{Facts, Lifecycle, Output, Outputs, Record, RefreshMark, Resource};
pub use record::{RecordVersion, Values, Verification};
pub use refresh::Refresh;
pub use rescue::shell_quote;
pub use sealer::{PinOutcome, RecoveryChange, ResealPlan, ResealRequest};
pub use store::AwsEnvironment;
pub use transaction::{BeginRequest, FinishRequest, RecordChange, RecordWrite, Transaction};
