//! Reads the log of transactions for display, and checks its signatures.

mod follow;
mod read;
mod redact;
mod write;

use jiff::Timestamp;
use serde::Serialize;

use super::format::{
    EntryRef, LogPage, ObjectKind, PolicyChange, StoredEntry, TxnFinish, TxnSecrets, TxnStart,
};
use super::keys::{SignatureCheck, SignaturePurpose, Signed};
use super::locks::LeaseHolder;
use super::store::run_concurrently;
use super::{
    Digest, Error, LoggedChange, PlanId, Result, Snapshot, State, TxnId, TxnKind, TxnStatus,
};
pub use follow::last_change;
use read::{LogFilter, LogReader};
pub use write::{CommandWord, RunInfo};

/// A transaction as it is shown to users, assembled from its start, finish and secret part.
#[derive(Clone, Debug, Serialize)]
pub struct LogEntry {
    pub id: TxnId,
    pub kind: TxnKind,
    #[serde(skip)]
    after_head: u64,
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
    omits_policy_changes: bool,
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

/// The references to a log's entries, oldest first, and the pages that were read for them.
pub(super) struct LogIndex {
    pub entries: Vec<EntryRef>,
    pub pages: Vec<Digest>,
}

impl State {
    /// The whole log, newest first. A bad signature is reported in its entry, and is not an error.
    pub async fn log(&self) -> Result<Vec<LogEntry>> {
        self.read_log(None)?.collect().await
    }

    /// Like `log`, but yields the entries one at a time, and at most `limit` of them.
    pub fn read_log(&self, limit: Option<usize>) -> Result<LogReader> {
        LogReader::new(self, LogFilter::All, limit.unwrap_or(usize::MAX))
    }

    /// The only transaction whose id starts with `prefix`. Fails if its signatures are invalid.
    pub async fn transaction(&self, prefix: &str) -> Result<LogEntry> {
        let mut found = self.entries(LogFilter::IdPrefix(prefix.into())).await?;
        match (found.pop(), found.len()) {
            (Some(only), 0) => only.require_intact().map(|()| only),
            (None, _) => Err(Error::Impossible(format!(
                "there is no transaction {prefix}"
            ))),
            (_, others) => Err(Error::Impossible(format!(
                "{} transactions begin with {prefix}; give more of the id",
                others + 1
            ))),
        }
    }

    /// The transactions that applied, or are applying, this plan. Oldest first.
    pub async fn runs_of_plan(&self, digest: Digest, created: Timestamp) -> Result<Vec<LogEntry>> {
        let mut runs = self.entries(LogFilter::Plan(digest, created)).await?;
        runs.reverse();
        runs.iter().try_for_each(LogEntry::require_intact)?;
        Ok(runs)
    }

    async fn entries(&self, filter: LogFilter) -> Result<Vec<LogEntry>> {
        LogReader::new(self, filter, usize::MAX)?.collect().await
    }

    pub(super) async fn log_index(&self, snapshot: &Snapshot) -> Result<LogIndex> {
        let mut entries: Vec<_> = snapshot.head.log.iter().rev().cloned().collect();
        let mut pages = Vec::new();
        let mut older = snapshot.head.older_log;
        while let Some(id) = older {
            let page: LogPage = (snapshot
                .codec
                .load_clear(self.store(), ObjectKind::LogPage, id))
            .await?;
            pages.push(id);
            entries.extend(page.entries.into_iter().rev());
            older = page.older;
        }
        entries.reverse();
        Ok(LogIndex { entries, pages })
    }

    pub(super) async fn read_entries(
        &self,
        snapshot: &Snapshot,
        entries: &[EntryRef],
    ) -> Result<Vec<(StoredEntry, TxnSecrets)>> {
        run_concurrently(entries.iter().map(|entry| async move {
            let (entry, secrets) =
                (snapshot
                    .codec
                    .load(self.store(), ObjectKind::Transaction, entry.object))
                .await?;
            Ok((entry, secrets.unwrap_or_default()))
        }))
        .await
    }

    /// The entry for a transaction that still has a lease, and so is not in the log yet.
    fn lease_to_log_entry(&self, snapshot: &Snapshot, holder: &LeaseHolder) -> Result<LogEntry> {
        let entry = StoredEntry {
            start: holder.lock_set.start.clone(),
            finish: None,
            observed: holder.observed_changes(snapshot),
            unsealed: !snapshot.is_sealed(),
        };
        let mut shown = self.to_log_entry(snapshot, entry, holder.secrets.clone())?;
        if !holder.stale {
            shown.status = TxnStatus::Running;
        }
        Ok(shown)
    }

    fn to_log_entry(
        &self,
        snapshot: &Snapshot,
        entry: StoredEntry,
        mut secrets: TxnSecrets,
    ) -> Result<LogEntry> {
        let start: TxnStart = entry.start.read("the start of a transaction")?;
        let read = |finish: &Signed| finish.read(&format!("the finish of {}", start.id));
        let ending: Option<TxnFinish> = entry.finish.as_ref().map(read).transpose()?;
        let signature = self.check_signatures(snapshot, &entry, &start, ending.as_ref());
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
        if let Some(ending) = ending {
            (shown.status, shown.finished) = (ending.status, Some(ending.finished));
            (shown.summary, shown.changes) = (ending.summary, ending.changes);
            (shown.approvers, shown.notes) = (ending.approvers, ending.notes);
            shown.omits_policy_changes =
                ending.policy_changes.is_none() && ending.status == TxnStatus::Applied;
            shown.policy_changes = ending.policy_changes.unwrap_or_default();
        }
        for change in &mut shown.changes {
            change.diff = secrets.diffs.remove(&change.addr);
        }
        Ok(shown)
    }

    /// Checks that the start and the finish belong together and were signed by the same key.
    fn check_signatures(
        &self,
        snapshot: &Snapshot,
        entry: &StoredEntry,
        start: &TxnStart,
        ending: Option<&TxnFinish>,
    ) -> SignatureReport {
        let lineage = &snapshot.head.lineage;
        let starter = entry.start.signer(SignaturePurpose::Start, lineage);
        let is_whole = entry
            .finish
            .as_ref()
            .zip(ending)
            .is_none_or(|(finish, ending)| {
                ending.start == entry.start.digest()
                    && finish.signer(SignaturePurpose::Finish, lineage) == starter
            });
        let (status, member) = match starter {
            SignatureCheck::Unsigned if is_whole && entry.unsealed => {
                (SignatureStatus::Unsigned, None)
            }
            SignatureCheck::Key(key) if is_whole => match self.0.trust.member(snapshot, &key) {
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
}

impl LogEntry {
    /// Fails if the entry's signatures are invalid.
    pub fn require_intact(&self) -> Result<()> {
        match self.signature.status {
            SignatureStatus::Invalid => Err(Error::Untrusted(format!(
                "the transaction {} does not match its signatures",
                self.id
            ))),
            _ => Ok(()),
        }
    }
}
