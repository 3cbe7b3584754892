//! Finds the objects that a head reaches, to check them, copy them or delete the others.

use std::collections::HashSet;

use serde::de::IgnoredAny;

use super::format::{Head, ObjectKind, fetch};
use super::log::LogIndex;
use super::policies::PolicyHistory;
use super::store::{ListedFile, Store, run_concurrently};
use super::{Digest, Error, ReaderKey, Result, Snapshot, TrustFault};

/// Every object that the head refers to, directly or indirectly.
pub async fn objects(store: &dyn Store, snapshot: &Snapshot) -> Result<Vec<(Digest, ObjectKind)>> {
    let (head, seal) = (snapshot.head(), snapshot.seal());
    let log = LogIndex::load(store, snapshot).await?;
    let policies = PolicyHistory::load(store, snapshot).await?.objects;
    let heads = archived_heads(store, head).await?;
    let keyring = Vec::from_iter(seal.map(|it| it.keyring));
    let roles = Vec::from_iter(seal.and_then(|it| it.roles));
    let leases = head.leases.iter().map(|it| it.lock_set_id).collect();
    let transactions = log.entries.iter().map(|it| it.object).collect();
    let groups = [
        (ObjectKind::Keyring, keyring),
        (ObjectKind::Roles, roles),
        (ObjectKind::Records, head.packs.clone()),
        (ObjectKind::Outputs, head.outputs.clone()),
        (ObjectKind::Policies, policies),
        (ObjectKind::Lease, leases),
        (ObjectKind::Transaction, transactions),
        (ObjectKind::LogPage, log.pages),
        (ObjectKind::Head, heads),
    ];
    let labelled = |(kind, ids): (_, Vec<_>)| ids.into_iter().map(move |id| (id, kind));
    Ok(groups.into_iter().flat_map(labelled).collect())
}

/// Those of `listed` that the head does not reach.
pub async fn unreferenced(
    store: &dyn Store,
    snapshot: &Snapshot,
    mut listed: Vec<ListedFile>,
) -> Result<Vec<ListedFile>> {
    let reached = objects(store, snapshot).await?;
    let names: HashSet<_> = reached.iter().map(|(id, _)| id.to_string()).collect();
    listed.retain(|object| !names.contains(&object.name));
    Ok(listed)
}

/// Reads and checks every object that the head reaches. Returns the data keys that they use.
pub async fn check(store: &dyn Store, snapshot: &Snapshot) -> Result<Vec<ReaderKey>> {
    let reached = objects(store, snapshot).await?;
    let keys = run_concurrently(reached.into_iter().map(|(id, kind)| async move {
        let bytes = fetch(store, id, kind).await?;
        if kind == ObjectKind::Head {
            return Ok(None);
        }
        let object = snapshot.codec().parse::<IgnoredAny>(kind, &bytes);
        Ok::<_, Error>(object.map_err(|fault| kind.damaged(id, fault))?.key)
    }));
    Ok(keys.await?.into_iter().flatten().collect())
}

/// All archived heads. None may be deleted, since any could be needed to prove descent from the
/// head that some machine saw last.
pub async fn archived_heads(store: &dyn Store, head: &Head) -> Result<Vec<Digest>> {
    let mut links = head.ancestors.clone();
    let mut kept: Vec<Digest> = Vec::new();
    for number in Head::archived_before(head.number) {
        if let (None, Some(&later)) = (links.get(&number), kept.last()) {
            links = Head::load_archived(later, store).await?.ancestors;
        }
        let link = links.get(&number);
        kept.push(*link.ok_or(TrustFault::MissingAncestor(number))?);
    }
    Ok(kept)
}
