//! Writes the records of a converted tfstate into a pravo state.

use std::collections::BTreeSet;
use std::time::Duration;

use super::origin::{self, Revision};
use super::{ConvertedState, TfstateError};
use crate::model::Address;
use crate::state::{
    BeginRequest, Expectations, FinishRequest, LogEntry, RecordChange, Snapshot, State, TxnKind,
};
use crate::state::{RecordAction, RecordWrite, TxnId, TxnStatus};

impl ConvertedState {
    /// Fails if the state already has a record at one of the imported addresses.
    pub fn require_unrecorded(&self, snapshot: &Snapshot) -> Result<(), TfstateError> {
        self.require_only(snapshot, &BTreeSet::new())
    }

    /// Records every object in one transaction, replacing any record that `snapshot` has at the
    /// same address.
    pub async fn import(
        &self,
        state: &State,
        snapshot: &Snapshot,
        lock_timeout: Duration,
    ) -> Result<TxnId, TfstateError> {
        self.record(state, snapshot, None, lock_timeout).await
    }

    /// An import that may be repeated. It replaces an earlier import of the same OpenTofu state, as
    /// long as pravo has changed nothing since. Returns `None` if there is nothing new to import.
    pub async fn import_again(
        &self,
        state: &State,
        lock_timeout: Duration,
    ) -> Result<Option<TxnId>, TfstateError> {
        let (snapshot, log) = (state.snapshot(), state.log().entries().await?);
        let Some((place, imported)) = origin::last_import(&log) else {
            if self.is_already_in(&snapshot) {
                return Ok(None);
            }
            self.require_unrecorded(&snapshot)?;
            return self.import(state, &snapshot, lock_timeout).await.map(Some);
        };
        let is_related = |ours: &&Revision| ours.lineage == imported.lineage;
        let Some(ours) = self.revision.as_ref().filter(is_related) else {
            return Err(TfstateError::Unrelated);
        };
        if ours.serial < imported.serial {
            return Err(TfstateError::Older(ours.serial, imported.serial));
        }
        let change = log[..place].iter().rev().find(|it| is_change(it));
        if ours.serial == imported.serial && (change.is_some() || self.is_already_in(&snapshot)) {
            return Ok(None);
        }
        if let Some(change) = change {
            return Err(TfstateError::Diverged(change.id.clone()));
        }
        let earlier = log[place]
            .changes
            .iter()
            .filter(|it| it.action == RecordAction::Import);
        let earlier = earlier.map(|change| change.addr.clone()).collect();
        self.require_only(&snapshot, &earlier)?;
        let replaced = self.record(state, &snapshot, Some(earlier), lock_timeout);
        replaced.await.map(Some)
    }

    /// Whether the state already has exactly these records and outputs.
    fn is_already_in(&self, snapshot: &Snapshot) -> bool {
        let mut outputs = self.outputs.iter();
        (self.objects.iter()).all(|it| snapshot.resource(&it.address) == Some(&it.resource))
            && outputs.all(|(name, output)| snapshot.outputs().get(name) == Some(output))
    }

    /// Fails if it would overwrite a record that is not `replaceable`.
    fn require_only(
        &self,
        snapshot: &Snapshot,
        replaceable: &BTreeSet<Address>,
    ) -> Result<(), TfstateError> {
        let addresses = self.objects.iter().map(|object| &object.address);
        let mut recorded =
            addresses.filter(|at| snapshot.get(at).is_some() && !replaceable.contains(at));
        recorded.next().map_or(Ok(()), |first| {
            let (first, count) = (first.clone(), 1 + recorded.count());
            Err(TfstateError::Recorded { first, count })
        })
    }

    /// Writes the records in one transaction. `earlier` holds the addresses of an import that this
    /// one replaces; records and outputs that OpenTofu no longer has are then forgotten.
    async fn record(
        &self,
        state: &State,
        snapshot: &Snapshot,
        earlier: Option<BTreeSet<Address>>,
        lock_timeout: Duration,
    ) -> Result<TxnId, TfstateError> {
        let former_outputs = snapshot.outputs().keys().filter(|_| earlier.is_some());
        let former_outputs = former_outputs.map(|name| (name.clone(), None));
        let outputs = self.outputs.iter();
        let outputs = outputs.map(|(name, it)| (name.clone(), Some(it.clone())));
        let success = FinishRequest {
            summary: format!("{} imported from a tfstate", self.objects.len()),
            notes: self.notes(),
            outputs: former_outputs.chain(outputs).collect(),
            ..FinishRequest::default()
        };

        let change = |address: &Address, action, write| RecordChange {
            address: address.clone(),
            action,
            write,
            diff: None,
        };
        let mut gone = earlier.unwrap_or_default();
        let mut changes = Vec::new();
        for object in &self.objects {
            gone.remove(&object.address);
            let write = RecordWrite::Put(object.resource.clone());
            changes.push(change(&object.address, RecordAction::Import, write));
        }
        changes.extend(
            gone.iter()
                .map(|at| change(at, RecordAction::Forget, RecordWrite::Remove)),
        );

        let addresses = || changes.iter().map(|change| change.address.clone());
        let versions = addresses().map(|address| {
            let version = snapshot.get(&address).map(|record| record.version.clone());
            (address, version)
        });
        let begin = BeginRequest {
            kind: TxnKind::Import,
            writes: addresses().collect(),
            expect: Expectations {
                records: versions.collect(),
                ..Expectations::default()
            },
            lock_timeout,
            ..BeginRequest::default()
        };
        let transaction = state.transactions().begin(begin).await?;
        Ok(transaction.conclude(Ok(changes), success).await?)
    }
}

/// Whether a transaction may have changed something that OpenTofu's state does not have. A `Plan`
/// transaction does not count, since it records only what it read, and the next plan reads that
/// again.
fn is_change(entry: &LogEntry) -> bool {
    match entry.kind {
        _ if entry.status == TxnStatus::Rejected => false,
        TxnKind::Plan => false,
        TxnKind::Apply | TxnKind::Destroy => true,
        TxnKind::Import | TxnKind::Edit => entry.finished.is_none() || !entry.changes.is_empty(),
    }
}
