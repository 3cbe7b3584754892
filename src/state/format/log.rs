//! Transactions as they are stored: a lease while they run, an entry of the log afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::RecordAction;
use crate::model::Address;
use crate::state::keys::Signed;
use crate::state::{Digest, PlanId, TxnId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TxnKind {
    Plan,
    #[default]
    Apply,
    Destroy,
    Import,
    Edit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TxnStatus {
    Planned,
    #[default]
    Applied,
    Rejected,
    Failed,
    Running,
    Interrupted,
}

/// The start of a transaction, which is signed before anything runs.
#[derive(Clone, Serialize, Deserialize)]
pub struct TxnStart {
    pub id: TxnId,
    pub kind: TxnKind,
    /// The number of the head that it began on, which orders transactions whatever the clocks say.
    pub after_head: u64,
    /// The command line, with a placeholder for each flag's value, since a value may be a secret.
    pub command: String,
    pub user: String,
    pub host: String,
    pub started: Timestamp,
    /// The release of pravo that ran it.
    pub version: String,
    pub signer: Option<String>,
    pub actor: Option<String>,
    pub reason: Option<String>,
    pub git_revision: Option<String>,
    pub plan: Option<PlanId>,
    pub plan_digest: Option<Digest>,
    /// The policy versions that judge it, each as `NAME@SEQ:DIGEST`. `None` if it is not subject to
    /// policies.
    pub policies: Option<Vec<String>>,
    /// Whether its policies see previous addresses and imported values. Absent in older entries.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub judges_moves: bool,
    /// Whether its policies see the configuration of a deferred read. Absent in older entries.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub judges_deferred_reads: bool,
}

/// The finish of a transaction, which is signed when it ends.
#[derive(Serialize, Deserialize)]
pub struct TxnFinish {
    /// The digest of the signed start.
    pub start: Digest,
    pub status: TxnStatus,
    pub finished: Timestamp,
    pub summary: String,
    /// The changed records. Their diffs are stored in `TxnSecrets` instead.
    pub changes: Vec<LoggedChange>,
    /// `None` in format 1.
    pub policy_changes: Option<Vec<PolicyChange>>,
    pub approvers: Vec<String>,
    /// What the policies said without refusing: warnings, dry runs and waivers.
    pub notes: Vec<String>,
}

/// What a transaction did to one record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoggedChange {
    pub addr: Address,
    pub action: RecordAction,
    pub before_revision: Option<u64>,
    pub after_revision: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PolicyChange {
    pub name: String,
    pub action: PolicyAction,
    /// The version that the transaction wrote. A removal is a version too.
    pub version: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PolicyAction {
    Added,
    Changed,
    Removed,
}

/// The secret part of a lease or a log entry. No signature covers it, so it can be encrypted again
/// under a new key. The signed head authenticates it by its hash.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TxnSecrets {
    pub command: Option<String>,
    pub error: Option<String>,
    pub diffs: BTreeMap<Address, String>,
}

/// The clear part of a log entry.
#[derive(Serialize, Deserialize)]
pub struct StoredEntry {
    pub start: Signed,
    /// `None` for a transaction that was interrupted.
    pub finish: Option<Signed>,
    /// Without a finish: the changes that the records showed when the locks were reclaimed.
    pub observed: Vec<LoggedChange>,
    /// It ran while the state was not sealed, and so has no signatures.
    pub unsealed: bool,
}

/// A pointer to a log entry, with enough metadata to search the log without reading entries.
#[derive(Clone, Serialize, Deserialize)]
pub struct EntryRef {
    pub id: TxnId,
    pub object: Digest,
    /// The highest `after_head` of this entry and all before it, which lets a reader stop early.
    /// `None` in format 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_start: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_digest: Option<Digest>,
}

/// Entries that have moved out of the head.
#[derive(Serialize, Deserialize)]
pub struct LogPage {
    pub entries: Vec<EntryRef>,
    /// When the page was written.
    pub closed: Timestamp,
    pub older: Option<Digest>,
}

/// The small part of a transaction's locks, which is kept in the head and renewed periodically.
#[derive(Clone, Serialize, Deserialize)]
pub struct Lease {
    pub transaction: TxnId,
    pub pid: u32,
    /// Identifies the host, its boot and the pid namespace. `pid` means nothing outside them.
    pub pid_space: String,
    pub renewed: Timestamp,
    /// The digest of the object that holds the `LockSet`.
    #[serde(rename = "claim")]
    pub lock_set_id: Digest,
}

/// What a lease locks. This may be large, so it is a separate object that is written once.
#[derive(Serialize, Deserialize)]
pub struct LockSet {
    pub start: Signed,
    /// The exclusive locks, each with the record's revision when the lock was taken.
    pub writes: BTreeMap<Address, Option<u64>>,
    /// The shared locks, which keep out writers only.
    pub reads: BTreeSet<Address>,
    /// A shared lock on every address, whether or not it has a record.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reads_all: bool,
    /// The names of the policies that the transaction edits, which are locked exclusively.
    pub policies: BTreeSet<String>,
}

impl TxnKind {
    pub fn name(self) -> &'static str {
        match self {
            TxnKind::Plan => "plan",
            TxnKind::Apply => "apply",
            TxnKind::Destroy => "destroy",
            TxnKind::Import => "import",
            TxnKind::Edit => "edit",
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

impl fmt::Display for TxnStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            TxnStatus::Planned => "planned",
            TxnStatus::Applied => "applied",
            TxnStatus::Rejected => "rejected",
            TxnStatus::Failed => "failed",
            TxnStatus::Running => "running",
            TxnStatus::Interrupted => "interrupted",
        })
    }
}
