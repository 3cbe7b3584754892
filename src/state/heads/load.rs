//! Loads a new head: verifies it, then fetches the objects that are not yet in memory.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::de::IgnoredAny;

use super::snapshot::StoredHead;
use crate::state::access::{Access, check_descent};
use crate::state::format::{Head, Layer, ObjectFault, ObjectKind, Pack, Seal};
use crate::state::format::{decode_outputs, fetch};
use crate::state::keys::{Document, Keyring, RoleChain, SignaturePurpose};
use crate::state::known_store::TrustedHead;
use crate::state::store::{Store, VersionTag};
use crate::state::{Error, Outputs, Result, Snapshot, TrustFault};

/// Turns the bytes of a head into a snapshot. No key is unlocked and no layer is read for a head
/// that has not passed verification.
pub struct HeadReader<'a> {
    store: &'a dyn Store,
    access: &'a Access,
    /// The snapshot whose objects need not be read again.
    known: &'a Snapshot,
    /// The head from which the new one must descend.
    seen: Option<&'a TrustedHead>,
}

impl<'a> HeadReader<'a> {
    pub fn new(
        store: &'a dyn Store,
        access: &'a Access,
        known: &'a Snapshot,
        seen: Option<&'a TrustedHead>,
    ) -> HeadReader<'a> {
        HeadReader {
            store,
            access,
            known,
            seen,
        }
    }

    pub(super) async fn load(&self, bytes: &[u8], tag: VersionTag) -> Result<Snapshot> {
        let (mut next, known) = (self.verify(bytes, tag).await?, self.known);
        if let Some(seal) = next.seal()
            && known.seal().map(|earlier| earlier.keyring) != Some(seal.keyring)
        {
            next.codec.keyring = self.read_keyring(&next, seal).await?;
        }
        let (head, codec) = (&*next.head, &next.codec);
        let (packs, outputs, policies, locks) = tokio::try_join!(
            self.read_packs(&next),
            self.read_outputs(&next),
            known.policies.reload(self.store, codec, &head.policies),
            known.locks.reload(self.store, codec, &head.leases),
        )?;
        (next.outputs, next.policies, next.locks) = (outputs, policies, locks);
        replace_packs(&mut next, packs);
        Ok(next)
    }

    /// Verifies a new head, and returns the known snapshot with that head and its roles. The layers
    /// are not loaded.
    pub async fn verify(&self, bytes: &[u8], tag: VersionTag) -> Result<Snapshot> {
        let (trust, seen) = (self.access.trust(), self.seen);
        let (head, signed) = Head::parse(bytes).map_err(|error| match error {
            Error::UnknownFormat(unknown) if seen.is_some() || trust.file().is_some() => {
                TrustFault::UnknownFormat(unknown).into()
            }
            other => other,
        })?;
        let (head, id) = (Arc::new(head), signed.digest());
        let mut next = self.known.clone();
        next.head = head.clone();
        let signer = signed.require_signer(SignaturePurpose::Head, &head.lineage, &Document::Head);
        let has_signature = signed.signature.is_some();
        next.stored = Some(Arc::new(StoredHead { id, signed, tag }));
        next.codec.lineage = head.lineage.clone();
        next.codec.key = head.seal.as_ref().map(|seal| seal.key.clone());
        let signer = match &head.seal {
            Some(seal) => {
                let signer = signer?;
                next.roles = self.read_roles(&next, seal).await?;
                trust.check_signer(&next, seal, &signer, seen)?;
                Some(signer)
            }
            None if has_signature => return Err(TrustFault::SealLost.into()),
            None => None,
        };
        if let Some(seen) = seen {
            check_descent(&head, id, seen, self.store).await?;
        }
        if let Some(signer) = signer {
            trust.check_roles(&next, &signer, seen)?;
        }
        Ok(next)
    }

    async fn read_roles(&self, next: &Snapshot, seal: &Seal) -> Result<Option<Arc<RoleChain>>> {
        let Some(id) = seal.roles else {
            return Ok(None);
        };
        if self.known.seal().and_then(|seal| seal.roles) == Some(id) {
            return Ok(self.known.roles.clone());
        }
        let links = (next.codec.load_clear(self.store, ObjectKind::Roles, id)).await?;
        Ok(Some(RoleChain::verify(links, &next.head.lineage)?.into()))
    }

    async fn read_keyring(&self, next: &Snapshot, seal: &Seal) -> Result<Option<Arc<Keyring>>> {
        let Some(secret) = self.access.reader_secret(seal)? else {
            return Ok(None);
        };
        let damaged = |fault| ObjectKind::Keyring.damaged(seal.keyring, fault);
        let bytes = fetch(self.store, seal.keyring, ObjectKind::Keyring).await?;
        let object =
            (next.codec.parse::<IgnoredAny>(ObjectKind::Keyring, &bytes)).map_err(damaged)?;
        let keyring = Keyring::unwrap(object.rest, &secret)
            .filter(|keyring| keyring.secret(&seal.key).is_some())
            .ok_or_else(|| damaged(ObjectFault::NoDataKey))?;
        Ok(Some(Arc::new(keyring)))
    }

    async fn read_packs(&self, next: &Snapshot) -> Result<Vec<Layer<Pack>>> {
        let (kind, ids) = (ObjectKind::Records, &next.head.packs);
        let decode = |id, bytes: &[u8], below: &[_]| Pack::decode(&next.codec, id, bytes, below);
        Layer::load_all(self.store, kind, ids, &self.known.packs, decode).await
    }

    async fn read_outputs(&self, next: &Snapshot) -> Result<Vec<Layer<Outputs>>> {
        let (kind, ids) = (ObjectKind::Outputs, &next.head.outputs);
        let decode = |id, bytes: &[u8], below: &[_]| decode_outputs(&next.codec, id, bytes, below);
        Layer::load_all(self.store, kind, ids, &self.known.outputs, decode).await
    }
}

/// Replaces the packs, and recomputes only the slots that an added or removed pack mentions.
fn replace_packs(snapshot: &mut Snapshot, packs: Vec<Layer<Pack>>) {
    let old = std::mem::replace(&mut snapshot.packs, packs.clone());
    let common = Layer::common_prefix_len(&old, &Layer::ids(&packs));
    let differing = old[common..].iter().chain(&packs[common..]);
    let touched: BTreeSet<_> = differing.flat_map(|pack| pack.content.0.keys()).collect();
    for address in touched {
        let newest = Pack::find(&packs, address);
        snapshot.set_slot(address.clone(), newest.cloned().unwrap_or_default());
    }
}
