//! Reads every version that the policies have had, and checks which of them judged a transaction.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{PolicyObject, PolicyVersion, SignedVersion};
use crate::state::error::RequestError;
use crate::state::format::ObjectKind;
use crate::state::heads::HeadStore;
use crate::state::log::Log;
use crate::state::store::Store;
use crate::state::{Digest, LogEntry, Result, SignatureStatus, Snapshot, TrustFault};

/// Allows for clock skew. A version whose time is this close to a transaction's start may have been
/// written before or after it.
const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_mins(10);

/// The history of the policies.
///
/// Invariant: every version that it yields matches its signature and the digest of its text.
pub struct PolicyStore {
    store: Arc<dyn Store>,
    heads: Arc<HeadStore>,
    log: Arc<Log>,
}

pub struct PolicyHistory {
    /// Every version, sorted by name and number.
    pub versions: Vec<SignedVersion>,
    pub objects: Vec<Digest>,
}

impl PolicyHistory {
    pub async fn load(store: &dyn Store, snapshot: &Snapshot) -> Result<PolicyHistory> {
        let codec = snapshot.codec();
        let mut distinct = BTreeMap::new();
        let mut objects = Vec::new();
        let mut older = snapshot.head().policies.last().copied();
        while let Some(id) = older {
            let stored: PolicyObject = codec.load_clear(store, ObjectKind::Policies, id).await?;
            distinct.extend(stored.latest.into_iter().map(|it| (it.digest(), it)));
            objects.push(id);
            older = stored.previous;
        }
        let versions = (distinct.into_values()).map(|it| SignedVersion::verify(it, codec));
        let mut versions = versions.collect::<Result<Vec<_>>>()?;
        versions.sort_by_key(|signed| (signed.version.name.clone(), signed.version.seq));
        Ok(PolicyHistory { versions, objects })
    }
}

impl PolicyStore {
    pub(in crate::state) fn new(
        store: &Arc<dyn Store>,
        heads: &Arc<HeadStore>,
        log: &Arc<Log>,
    ) -> PolicyStore {
        PolicyStore {
            store: store.clone(),
            heads: heads.clone(),
            log: log.clone(),
        }
    }

    /// Every version there has been, by name and number.
    pub async fn history(&self) -> Result<Vec<PolicyVersion>> {
        let history = PolicyHistory::load(&*self.store, &self.heads.snapshot()).await?;
        Ok(history.versions.into_iter().map(|it| it.version).collect())
    }

    /// Checks a transaction's signatures and receipts. Returns the versions that judged it.
    pub async fn verify_transaction(&self, prefix: &str) -> Result<(LogEntry, Vec<PolicyVersion>)> {
        let entry = self.log.find(prefix).await?;
        if entry.signature.status == SignatureStatus::Unsigned {
            return Err(RequestError::UnsignedTransaction(entry.id).into());
        }
        let history = self.history().await?;
        let find = |receipt: &String| {
            let found = history.iter().find(|version| version.receipt() == *receipt);
            found.cloned().ok_or_else(|| TrustFault::UnknownReceipt {
                transaction: entry.id.clone(),
                receipt: receipt.clone(),
            })
        };
        let judged_by: Vec<_> = entry.policies.iter().map(find).collect::<Result<_, _>>()?;
        if entry.judged
            && let Some(version) = omitted(&history, &judged_by, entry.started)
        {
            let fault = TrustFault::PolicyOmitted {
                transaction: entry.id,
                name: version.name.clone(),
                seq: version.seq,
            };
            return Err(fault.into());
        }
        Ok((entry, judged_by))
    }
}

/// Finds a version that was certainly in force at `started`, but is not among `judged_by`. A policy is
/// accepted if any version that may have been current then is a removal or is among `judged_by`.
fn omitted<'a>(
    history: &'a [PolicyVersion],
    judged_by: &[PolicyVersion],
    started: Timestamp,
) -> Option<&'a PolicyVersion> {
    let age = |version: &PolicyVersion| started.duration_since(version.time);
    history
        .chunk_by(|a, b| a.name == b.name)
        .find_map(|versions| {
            let settled = versions
                .iter()
                .rposition(|version| age(version) >= CLOCK_TOLERANCE)?;
            let possible =
                (versions[settled..].iter()).take_while(|version| age(version) > -CLOCK_TOLERANCE);
            let mut explanations = possible.filter(|it| it.is_removal() || judged_by.contains(it));
            explanations.next().is_none().then_some(&versions[settled])
        })
}
