//! Assembles a stored transaction for display, and checks its signatures.

use jiff::Timestamp;
use serde::Serialize;

use crate::state::access::Trust;
use crate::state::format::{PolicyChange, StoredEntry, TxnFinish, TxnSecrets, TxnStart};
use crate::state::keys::{Document, SignatureCheck, SignaturePurpose, Signed};
use crate::state::locks::LeaseHolder;
use crate::state::{Digest, LoggedChange, PlanId, Result, Snapshot, TrustFault};
use crate::state::{TxnId, TxnKind, TxnStatus};

/// A transaction as it is shown to users, assembled from its start, finish and secret part.
#[derive(Clone, Debug, Serialize)]
pub struct LogEntry {
    pub id: TxnId,
    pub kind: TxnKind,
    #[serde(skip)]
    pub(super) after_head: u64,
    pub status: TxnStatus,
    pub command: String,
    pub user: String,
    pub host: String,
    pub started: Timestamp,
    pub finished: Option<Timestamp>,
    pub summary: String,
    pub version: String,
    pub changes: Vec<LoggedChange>,
    pub policy_changes: Vec<PolicyChange>,
    /// True for an applied entry of format 1, which does not list the policies that it changed.
    #[serde(skip)]
    pub(super) omits_policy_changes: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git_revision: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<PlanId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_digest: Option<Digest>,
    /// False for a transaction that no policy would judge, whatever was in force.
    #[serde(skip)]
    pub judged: bool,
    /// Whether its policies were shown previous addresses and imported values.
    #[serde(skip)]
    pub judges_moves: bool,
    /// Whether its policies were shown the configuration of a deferred read.
    #[serde(skip)]
    pub judges_deferred_reads: bool,
    pub policies: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    pub signature: SignatureReport,
}

#[derive(Clone, Debug, Serialize)]
pub struct SignatureReport {
    pub status: SignatureStatus,
    /// The key's name in the readers file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signer: Option<String>,
    /// The name that the transaction gives, where the file does not confirm it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SignatureStatus {
    Verified,
    KeyNotInFile,
    Unsigned,
    Invalid,
}

impl LogEntry {
    /// Fails if the entry's signatures are invalid.
    pub fn require_intact(&self) -> Result<()> {
        match self.signature.status {
            SignatureStatus::Invalid => Err(TrustFault::BadTransaction(self.id.clone()).into()),
            _ => Ok(()),
        }
    }

    /// The entry for a transaction that still has a lease, and so is not in the log yet.
    pub(super) fn of_lease(
        trust: &Trust,
        snapshot: &Snapshot,
        holder: &LeaseHolder,
    ) -> Result<LogEntry> {
        // In a sealed state, a lease without a signature is invalid.
        let entry = StoredEntry {
            unsealed: !snapshot.is_sealed(),
            ..holder.unfinished_entry(snapshot)
        };
        let mut shown = LogEntry::of_stored(trust, snapshot, entry, holder.secrets().clone())?;
        if !holder.is_stale() {
            shown.status = TxnStatus::Running;
        }
        Ok(shown)
    }

    pub(super) fn of_stored(
        trust: &Trust,
        snapshot: &Snapshot,
        entry: StoredEntry,
        mut secrets: TxnSecrets,
    ) -> Result<LogEntry> {
        let start: TxnStart = entry.start.read(&Document::TxnStart)?;
        let read = |finish: &Signed| finish.read(&Document::TxnFinish(start.id.clone()));
        let txn_finish: Option<TxnFinish> = entry.finish.as_ref().map(read).transpose()?;
        let signature = check_signatures(trust, snapshot, &entry, &start, txn_finish.as_ref());
        let mut shown = LogEntry {
            id: start.id,
            kind: start.kind,
            after_head: start.after_head,
            status: TxnStatus::Interrupted,
            command: secrets.command.unwrap_or(start.command),
            user: start.user,
            host: start.host,
            started: start.started,
            finished: None,
            summary: String::new(),
            version: start.version,
            changes: entry.observed,
            policy_changes: Vec::new(),
            omits_policy_changes: false,
            error: secrets.error,
            actor: start.actor,
            reason: start.reason,
            git_revision: start.git_revision,
            plan: start.plan,
            plan_digest: start.plan_digest,
            judged: start.policies.is_some(),
            judges_moves: start.judges_moves,
            judges_deferred_reads: start.judges_deferred_reads,
            policies: start.policies.unwrap_or_default(),
            approvers: Vec::new(),
            notes: Vec::new(),
            signature,
        };
        if let Some(txn_finish) = txn_finish {
            (shown.status, shown.finished) = (txn_finish.status, Some(txn_finish.finished));
            (shown.summary, shown.changes) = (txn_finish.summary, txn_finish.changes);
            (shown.approvers, shown.notes) = (txn_finish.approvers, txn_finish.notes);
            shown.omits_policy_changes =
                txn_finish.policy_changes.is_none() && txn_finish.status == TxnStatus::Applied;
            shown.policy_changes = txn_finish.policy_changes.unwrap_or_default();
        }
        for change in &mut shown.changes {
            change.diff = secrets.diffs.remove(&change.addr);
        }
        Ok(shown)
    }
}

/// Checks that the start and the finish belong together and were signed by the same key.
fn check_signatures(
    trust: &Trust,
    snapshot: &Snapshot,
    entry: &StoredEntry,
    start: &TxnStart,
    txn_finish: Option<&TxnFinish>,
) -> SignatureReport {
    let lineage = &snapshot.head().lineage;
    let starter = entry.start.signer(SignaturePurpose::Start, lineage);
    let is_whole = entry
        .finish
        .as_ref()
        .zip(txn_finish)
        .is_none_or(|(finish, txn_finish)| {
            txn_finish.start == entry.start.digest()
                && finish.signer(SignaturePurpose::Finish, lineage) == starter
        });
    let (status, member) = match starter {
        SignatureCheck::Unsigned if is_whole && entry.unsealed => (SignatureStatus::Unsigned, None),
        SignatureCheck::Key(key) if is_whole => match trust.member(snapshot, &key) {
            None => (SignatureStatus::KeyNotInFile, None),
            member => (SignatureStatus::Verified, member),
        },
        _ => (SignatureStatus::Invalid, None),
    };
    SignatureReport {
        status,
        claimed: start.signer.clone().filter(|_| member.is_none()),
        signer: member.map(|member| member.name),
    }
}
