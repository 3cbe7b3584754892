//! Transactions as they are stored: a lease while they run, an entry of the log afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::Address;
use crate::state::keys::Signed;
use crate::state::{Digest, PlanId, TxnId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Plan,
    #[default]
    Apply,
    Destroy,
    Import,
    Edit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Planned,
    #[default]
    Applied,
    Rejected,
    Failed,
    Running,
    Interrupted,
}

/// What is signed before anything runs.
#[derive(Clone, Serialize, Deserialize)]
pub struct Beginning {
    pub id: TxnId,
    pub kind: Kind,
    /// The number of the head that it began on, which orders transactions whatever the clocks say.
    pub after_head: u64,
    /// With a token in place of each flag's value.
    pub command: String,
    pub user: String,
    pub host: String,
    pub started: Timestamp,
    pub version: String,
    pub signer: Option<String>,
    pub actor: Option<String>,
    pub reason: Option<String>,
    pub git_revision: Option<String>,
    pub plan: Option<PlanId>,
    pub plan_digest: Option<Digest>,
    /// The versions that judge it, unless it is not judged.
    pub policies: Option<Vec<String>>,
    /// They are shown previous addresses and imported values. Early transactions lack this.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub judges_moves: bool,
    /// They are shown the configuration of a deferred read. Early transactions lack this too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub judges_deferred_reads: bool,
}

/// What is signed at the end.
#[derive(Serialize, Deserialize)]
pub struct Ending {
    /// The digest of the signed beginning.
    pub start: Digest,
    pub status: Status,
    pub finished: Timestamp,
    pub summary: String,
    /// Without their diffs.
    pub changes: Vec<LoggedChange>,
    /// `None` in format 1.
    pub policy_changes: Option<Vec<PolicyChange>>,
    pub approvers: Vec<String>,
    /// What the policies said without refusing: warnings, dry runs and waivers.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoggedChange {
    pub addr: Address,
    pub action: String,
    pub before_revision: Option<u64>,
    pub after_revision: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PolicyChange {
    pub name: String,
    pub action: PolicyAction,
    /// The one that the transaction wrote. A removal is a version too.
    pub version: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PolicyAction {
    Added,
    Changed,
    Removed,
}

/// The secret part of a lease or an entry. No signature covers it, so that it can be encrypted
/// anew; the head vouches for it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SecretPart {
    pub command: Option<String>,
    pub error: Option<String>,
    pub diffs: BTreeMap<Address, String>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub start: Signed,
    pub finish: Option<Signed>,
    /// Without a finish: what the records showed when the transaction's locks were reclaimed.
    pub observed: Vec<LoggedChange>,
    /// It ran while the state was not sealed, and so has no signatures.
    pub unsealed: bool,
}

/// Enough to find an entry without reading the others.
#[derive(Clone, Serialize, Deserialize)]
pub struct EntryRef {
    pub id: TxnId,
    pub object: Digest,
    /// Neither this entry nor one before it began on a later head. `None` in format 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_start: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_digest: Option<Digest>,
}

/// Entries that have moved out of the head.
#[derive(Serialize, Deserialize)]
pub struct LogPage {
    pub entries: Vec<EntryRef>,
    pub closed: Timestamp,
    pub older: Option<Digest>,
}

/// The part of a lock that is in the head, and is renewed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Lease {
    pub transaction: TxnId,
    pub pid: u32,
    /// Equal only where the same pid means the same process.
    pub pid_space: String,
    pub renewed: Timestamp,
    pub claim: Digest,
}

/// What a lease holds. It may be large, so it is an object and is written once.
#[derive(Serialize, Deserialize)]
pub struct Claim {
    pub start: Signed,
    /// Each with its revision when the lock was taken.
    pub writes: BTreeMap<Address, Option<u64>>,
    pub reads: BTreeSet<Address>,
    /// Every address counts as read, whether or not it has a record.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reads_all: bool,
    pub policies: BTreeSet<String>,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Kind::Plan => "plan",
            Kind::Apply => "apply",
            Kind::Destroy => "destroy",
            Kind::Import => "import",
            Kind::Edit => "edit",
        }
    }
}

impl PolicyAction {
    pub fn name(self) -> &'static str {
        match self {
            PolicyAction::Added => "added",
            PolicyAction::Changed => "changed",
            PolicyAction::Removed => "removed",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Status::Planned => "planned",
            Status::Applied => "applied",
            Status::Rejected => "rejected",
            Status::Failed => "failed",
            Status::Running => "running",
            Status::Interrupted => "interrupted",
        })
    }
}
