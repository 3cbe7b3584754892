//! Loads a state: reads the head, verifies it, then fetches the objects that are not yet in memory.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::de::IgnoredAny;

use super::format::{HEAD, Head, Layer, OBJECTS, ObjectKind, Pack, Seal, decode_outputs, fetch};
use super::keys::{Keyring, RoleChain, SignaturePurpose, combine_shares};
use super::known_store::{KnownStore, TrustedHead};
use super::locks::LeaseHolder;
use super::open::KeySource;
use super::policies::PolicyLayers;
use super::snapshot::StoredHead;
use super::store::VersionTag;
use super::trust::check_descent;
use super::{Digest, Error, Outputs, Result, Snapshot, State};

impl State {
    /// Reads the current head from the store, and makes it this run's snapshot.
    pub async fn reload(&self) -> Result<Snapshot> {
        let _head_lock = self.0.head_lock.lock().await;
        self.reload_locked().await
    }

    /// Like `reload`, for a caller that already holds `head_lock`.
    pub(super) async fn reload_locked(&self) -> Result<Snapshot> {
        let known = self.snapshot();
        // The trusted head is read before the store. In the other order, another run could record a
        // newer head in between, and the one just read would look like a rollback.
        let seen = match (&known.stored, &self.0.known_store) {
            (None, Some(known_store)) => known_store.trusted_head()?,
            _ => self.0.trust.trusted_head(&known),
        };
        // A writer may replace the head, and delete its objects, while they are being read. So an
        // error counts only if the head is still the same afterwards.
        let mut last_fault: Option<(Option<VersionTag>, Error)> = None;
        loop {
            let found = self.store().get_tagged(HEAD).await?;
            let tag = found.as_ref().map(|(_, tag)| tag.clone());
            if let Some((_, fault)) = last_fault.take_if(|(faulty, _)| *faulty == tag) {
                return Err(fault);
            }
            let read = match found {
                None => self.check_absence(&known, seen.is_some()).await,
                Some((_, tag)) if known.tag() == Some(&tag) => Ok(known.clone()),
                Some((bytes, tag)) => self.read(&bytes, tag, &known, seen.as_ref()).await,
            };
            match read {
                Ok(mut snapshot) => {
                    snapshot
                        .holders
                        .iter_mut()
                        .for_each(LeaseHolder::update_staleness);
                    self.set_snapshot(&snapshot);
                    return Ok(snapshot);
                }
                Err(fault @ (Error::Damaged { .. } | Error::RolledBack(_))) => {
                    last_fault = Some((tag, fault));
                }
                Err(other) => return Err(other),
            }
        }
    }

    /// Accepts a missing head as a new state, unless there is evidence that a state was here.
    async fn check_absence(&self, known: &Snapshot, remembered: bool) -> Result<Snapshot> {
        if remembered || known.stored.is_some() {
            return Err(Error::RolledBack(format!(
                "{HEAD} is missing, and this machine knew a state at {}",
                self.location()
            )));
        }
        let accepted = self
            .0
            .known_store
            .as_ref()
            .is_some_and(KnownStore::accepts_headless);
        if !accepted && self.has_objects().await? {
            return Err(Error::RolledBack(format!(
                "{} holds objects but no {HEAD}",
                self.location()
            )));
        }
        Ok(known.clone())
    }

    pub(super) async fn has_objects(&self) -> Result<bool> {
        let listed = self.store().list(OBJECTS).await?;
        Ok((listed.iter()).any(|object| object.name.parse::<Digest>().is_ok()))
    }

    async fn read(
        &self,
        bytes: &[u8],
        tag: VersionTag,
        known: &Snapshot,
        seen: Option<&TrustedHead>,
    ) -> Result<Snapshot> {
        let mut next = self.read_head(bytes, tag, known, seen).await?;
        if let Some(seal) = &next.head.seal {
            let earlier = known.head.seal.as_ref().map(|seal| seal.keyring);
            if earlier != Some(seal.keyring) {
                next.codec.keyring = self.read_keyring(&next, seal).await?;
            }
        }
        let (packs, outputs, policies, holders) = tokio::try_join!(
            self.read_packs(&next, known),
            self.read_outputs(&next, known),
            PolicyLayers::load(self.store(), &next, known),
            LeaseHolder::load_all(self.store(), &next, known),
        )?;
        (next.outputs, next.policies, next.holders) = (outputs, policies, holders);
        replace_packs(&mut next, packs);
        Ok(next)
    }

    /// Verifies a new head, and returns `known` with that head and its roles. The layers are not
    /// loaded.
    pub(super) async fn read_head(
        &self,
        bytes: &[u8],
        tag: VersionTag,
        known: &Snapshot,
        seen: Option<&TrustedHead>,
    ) -> Result<Snapshot> {
        let trust = &self.0.trust;
        let (head, signed) = Head::parse(bytes).map_err(|error| match error {
            Error::UnknownFormat { .. } if seen.is_some() || trust.file.is_some() => {
                Error::Untrusted(error.to_string())
            }
            other => other,
        })?;
        let (head, id) = (Arc::new(head), signed.digest());
        let mut next = known.clone();
        next.head = head.clone();
        let signer = signed.require_signer(SignaturePurpose::Head, &head.lineage, HEAD);
        let has_signature = signed.signature.is_some();
        next.stored = Some(Arc::new(StoredHead { id, signed, tag }));
        next.codec.lineage = head.lineage.clone();
        next.codec.key = head.seal.as_ref().map(|seal| seal.key.clone());
        let signer = match &head.seal {
            Some(seal) => {
                let signer = signer?;
                next.roles = self.read_roles(&next, seal, known).await?;
                trust.check_signer(&next, seal, &signer, seen)?;
                Some(signer)
            }
            None if has_signature => {
                return Err(Error::Untrusted(format!("{HEAD} has lost its seal")));
            }
            None => None,
        };
        if let Some(seen) = seen {
            check_descent(&head, id, seen, self.store()).await?;
        }
        if let Some(signer) = signer {
            trust.check_roles(&next, &signer, seen)?;
        }
        Ok(next)
    }

    async fn read_roles(
        &self,
        next: &Snapshot,
        seal: &Seal,
        known: &Snapshot,
    ) -> Result<Option<Arc<RoleChain>>> {
        let Some(id) = seal.roles else {
            return Ok(None);
        };
        if known.head.seal.as_ref().and_then(|seal| seal.roles) == Some(id) {
            return Ok(known.roles.clone());
        }
        let links = (next.codec.load_clear(self.store(), ObjectKind::Roles, id)).await?;
        Ok(Some(RoleChain::verify(links, &next.head.lineage)?.into()))
    }

    async fn read_keyring(&self, next: &Snapshot, seal: &Seal) -> Result<Option<Arc<Keyring>>> {
        let secret = match (&self.0.key_source, &seal.recovery) {
            (KeySource::None, _) => return Ok(None),
            (KeySource::Identity, _) => self.unlock_identity(&seal.readers)?.reader.clone(),
            (KeySource::Shares(files), Some(recovery)) => combine_shares(files, recovery)?,
            (KeySource::Shares(_), None) => {
                return Err(Error::Refused("the state has no recovery key".into()));
            }
        };
        let damaged = |fault| ObjectKind::Keyring.damaged(seal.keyring, fault);
        let bytes = fetch(self.store(), seal.keyring, ObjectKind::Keyring).await?;
        let object =
            (next.codec.parse::<IgnoredAny>(ObjectKind::Keyring, &bytes)).map_err(damaged)?;
        let keyring = Keyring::unwrap(object.rest, &secret)
            .filter(|keyring| keyring.secret(&seal.key).is_some())
            .ok_or_else(|| damaged("does not yield the data key"))?;
        Ok(Some(Arc::new(keyring)))
    }

    async fn read_packs(&self, next: &Snapshot, known: &Snapshot) -> Result<Vec<Layer<Pack>>> {
        let (kind, ids) = (ObjectKind::Records, &next.head.packs);
        let decode = |id, bytes: &[u8], below: &[_]| Pack::decode(&next.codec, id, bytes, below);
        Layer::load_all(self.store(), kind, ids, &known.packs, decode).await
    }

    async fn read_outputs(&self, next: &Snapshot, known: &Snapshot) -> Result<Vec<Layer<Outputs>>> {
        let (kind, ids) = (ObjectKind::Outputs, &next.head.outputs);
        let decode = |id, bytes: &[u8], below: &[_]| decode_outputs(&next.codec, id, bytes, below);
        Layer::load_all(self.store(), kind, ids, &known.outputs, decode).await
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
