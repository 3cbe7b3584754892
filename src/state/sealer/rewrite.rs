//! The steps that sealing, resealing and unsealing share: writing the keyring, encoding every
//! object again, and deleting the old ones.

use crate::state::error::Occupant;
use crate::state::format::{StoredEntry, TxnSecrets, delete_objects};
use crate::state::heads::HeadDraft;
use crate::state::log::{self, LogIndex};
use crate::state::store::{ListedFile, Store};
use crate::state::{Digest, Member, Recovery, Result, Snapshot, locks, reachable};

/// The whole log, read in advance because a draft cannot read from the store.
pub struct WholeLog {
    /// The head that it was read from. The rewrite fails if the head has changed since.
    head: Option<Digest>,
    entries: Vec<(StoredEntry, TxnSecrets)>,
}

impl WholeLog {
    pub async fn load(store: &dyn Store, snapshot: &Snapshot) -> Result<WholeLog> {
        let index = LogIndex::load(store, snapshot).await?;
        Ok(WholeLog {
            head: snapshot.id(),
            entries: log::read_entries(store, snapshot, &index.entries).await?,
        })
    }
}

/// Encrypts the keyring to `readers` and `recovery`, after adding a new data key if one is needed.
pub fn rewrap(
    draft: &mut HeadDraft,
    readers: &[Member],
    recovery: Option<&Recovery>,
    new_data_key: bool,
) -> Result<()> {
    let codec = draft.snapshot().codec();
    let mut keyring = codec.keyring.as_deref().cloned().unwrap_or_default();
    let kept = codec.key.clone().filter(|_| !new_data_key);
    let key = kept.unwrap_or_else(|| keyring.generate());
    draft.put_seal(keyring, key, readers, recovery)
}

/// Encodes every object that has a secret part again, with the draft's current keys.
pub fn rewrite_all(draft: &mut HeadDraft, whole_log: &WholeLog) -> Result<()> {
    draft.snapshot().locks().require_idle()?;
    if draft.snapshot().id() != whole_log.head {
        return Err(Occupant::Writer.into());
    }
    draft.rewrite_layers()?;
    log::replace_all(draft, &whole_log.entries)?;
    locks::reclaim(draft, |_| true).map(drop)
}

/// Deletes those of `listed` that the head does not reach. They must have been listed before the
/// last swap, or while writers were blocked: a newer object may be a running writer's next pack.
pub async fn sweep(store: &dyn Store, snapshot: &Snapshot, listed: Vec<ListedFile>) -> Result<()> {
    let garbage = reachable::unreferenced(store, snapshot, listed).await?;
    delete_objects(store, &garbage).await
}
