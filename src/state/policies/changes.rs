//! Works out which policies a transaction added, changed or removed.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{PolicyObject, PolicyVersion};
use crate::state::format::{ObjectCodec, ObjectKind, PolicyAction, PolicyChange};
use crate::state::keys::Document;
use crate::state::store::Store;
use crate::state::{Digest, Result, Snapshot, TxnId};

impl PolicyVersion {
    pub(in crate::state) fn change_from(&self, previous: Option<&PolicyVersion>) -> PolicyChange {
        PolicyChange {
            name: self.name.clone(),
            action: match previous {
                _ if self.is_removal() => PolicyAction::Removed,
                Some(previous) if !previous.is_removal() => PolicyAction::Changed,
                _ => PolicyAction::Added,
            },
            version: self.seq,
        }
    }
}

/// Reconstructs the policy changes of format 1 transactions, whose log entries do not list them.
///
/// In format 1 each policy object holds every policy, and was written in the swap that logged its
/// transaction. So the objects are compared backwards in step with the log, and no further.
pub struct PolicyBackfill {
    codec: ObjectCodec,
    /// The newest policy object that has not been compared with the one before it.
    next: Option<Digest>,
    /// The content of `next`, if it has been loaded already.
    prefetched: Option<PolicyObject>,
    /// The transaction that wrote the last object that was compared.
    reached: Option<TxnId>,
    /// The transactions that the log reader has reached so far.
    passed: HashSet<TxnId>,
    found: HashMap<TxnId, Vec<PolicyChange>>,
}

impl PolicyBackfill {
    pub fn new(snapshot: &Snapshot) -> PolicyBackfill {
        PolicyBackfill {
            codec: snapshot.codec().clone(),
            next: snapshot.head().policies.last().copied(),
            prefetched: None,
            reached: None,
            passed: HashSet::new(),
            found: HashMap::new(),
        }
    }

    pub fn mark_passed<'a>(&mut self, transactions: impl Iterator<Item = &'a TxnId>) {
        self.passed.extend(transactions.cloned());
    }

    /// The policy changes of one transaction, which must have been given to `mark_passed` first.
    pub async fn changes_by(&mut self, id: &TxnId, store: &dyn Store) -> Result<Vec<PolicyChange>> {
        while self
            .reached
            .as_ref()
            .is_none_or(|it| self.passed.contains(it))
            && let Some(next) = self.next
        {
            let object = match self.prefetched.take() {
                Some(object) => object,
                None => self.load(next, store).await?,
            };
            self.next = object.previous;
            if !object.layered {
                self.compare(&object, store).await?;
            }
        }
        Ok(self.found.remove(id).unwrap_or_default())
    }

    async fn compare(&mut self, object: &PolicyObject, store: &dyn Store) -> Result<()> {
        if let Some(previous) = object.previous {
            self.prefetched = Some(self.load(previous, store).await?);
        }
        let before = self.prefetched.as_ref().map(by_name).transpose()?;
        for (name, version) in by_name(object)? {
            let previous = before.as_ref().and_then(|before| before.get(&name));
            if previous != Some(&version) {
                let changes = self.found.entry(version.transaction.clone()).or_default();
                changes.push(version.change_from(previous));
                self.reached = Some(version.transaction);
            }
        }
        Ok(())
    }

    async fn load(&self, id: Digest, store: &dyn Store) -> Result<PolicyObject> {
        self.codec.load_clear(store, ObjectKind::Policies, id).await
    }
}

fn by_name(object: &PolicyObject) -> Result<BTreeMap<String, PolicyVersion>> {
    let versions = object.latest.iter().map(|signed| {
        let version: PolicyVersion = signed.read(&Document::PolicyVersion)?;
        Ok((version.name.clone(), version))
    });
    versions.collect()
}
