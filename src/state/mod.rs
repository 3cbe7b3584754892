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
mod load;
mod location;
mod locks;
mod log;
mod memory;
mod open;
mod plans;
mod policies;
mod protect;
mod record;
mod refresh;
mod rescue;
mod snapshot;
mod stack;
mod store;
#[cfg(test)]
mod tests;
mod transaction;
mod transfer;
mod trust;

pub use edit::Unlock;
pub use error::{Class, Error, Result};
pub use format::{Kind, LoggedChange, Phase, Status};
pub use id::{Digest, Lineage, PlanId, TxnId, random_hex};
pub use keys::{AccessSearch, IdentityFile, Keychain, NewIdentity, ReadersFile};
pub use keys::{Member, ReaderKey, Recovery, Role, SigningKey, Split};
pub use location::{AssumeRole, Location, S3Location};
pub use locks::Lock;
pub use log::{LogEntry, Run, SignatureStatus, Word, last_change};
pub use open::{Need, Opener, State};
pub use plans::{Approval, ApprovalCount, Demand, Outline, SealedPlan, StoredPlan};
pub use policies::{PolicyEdit, PolicyVersion};
pub use protect::{Pin, Protection, RecoveryChange, Reseal, Resealing};
pub use record::{Facts, Lifecycle, Mark, Output, Outputs, Record, Resource};
pub use record::{Values, Verification, Version};
pub use refresh::Refresh;
pub use rescue::shell_word;
pub use snapshot::{Expectations, Snapshot, unsettled_warning};
pub use store::AwsEnvironment;
pub use transaction::{Begin, Change, Finish, Transaction, Write};
