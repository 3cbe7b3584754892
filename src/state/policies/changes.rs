//! What a transaction did to the policies.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{PolicyVersion, StoredRegister};
use crate::state::format::{ObjectKind, PolicyAction, PolicyChange, Vault};
use crate::state::{Digest, Result, Snapshot, State, TxnId};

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

/// The policy changes of transactions of format 1, whose entries do not list them.
///
/// There each register holds every policy, and was written in the swap that logged its
/// transaction. So the registers are read backwards in step with the log, and no further.
pub struct Backfill {
    vault: Vault,
    /// The newest register that has not been compared with the one before it.
    next: Option<Digest>,
    /// That register, once it has been read.
    ahead: Option<StoredRegister>,
    /// The writer of the last register that was compared.
    reached: Option<TxnId>,
    /// The transactions that the reader of the log has come to.
    passed: HashSet<TxnId>,
    found: HashMap<TxnId, Vec<PolicyChange>>,
}

impl Backfill {
    pub fn new(snapshot: &Snapshot) -> Backfill {
        Backfill {
            vault: snapshot.vault.clone(),
            next: snapshot.head.policies.last().copied(),
            ahead: None,
            reached: None,
            passed: HashSet::new(),
            found: HashMap::new(),
        }
    }

    pub fn pass<'a>(&mut self, transactions: impl Iterator<Item = &'a TxnId>) {
        self.passed.extend(transactions.cloned());
    }

    /// The transaction must have been passed.
    pub async fn changes_by(&mut self, id: &TxnId, state: &State) -> Result<Vec<PolicyChange>> {
        while self
            .reached
            .as_ref()
            .is_none_or(|it| self.passed.contains(it))
            && let Some(next) = self.next
        {
            let register = match self.ahead.take() {
                Some(register) => register,
                None => self.load(next, state).await?,
            };
            self.next = register.previous;
            if !register.layered {
                self.compare(&register, state).await?;
            }
        }
        Ok(self.found.remove(id).unwrap_or_default())
    }

    async fn compare(&mut self, register: &StoredRegister, state: &State) -> Result<()> {
        if let Some(previous) = register.previous {
            self.ahead = Some(self.load(previous, state).await?);
        }
        let before = self.ahead.as_ref().map(by_name).transpose()?;
        for (name, version) in by_name(register)? {
            let previous = before.as_ref().and_then(|before| before.get(&name));
            if previous != Some(&version) {
                let changes = self.found.entry(version.transaction.clone()).or_default();
                changes.push(version.change_from(previous));
                self.reached = Some(version.transaction);
            }
        }
        Ok(())
    }

    async fn load(&self, id: Digest, state: &State) -> Result<StoredRegister> {
        (self
            .vault
            .load_clear(state.store(), ObjectKind::Policies, id))
        .await
    }
}

fn by_name(register: &StoredRegister) -> Result<BTreeMap<String, PolicyVersion>> {
    let versions = register.latest.iter().map(|signed| {
        let version: PolicyVersion = signed.read("a policy version")?;
        Ok((version.name.clone(), version))
    });
    versions.collect()
}
