//! Builds the successor of a head.

use std::sync::Arc;

use serde::Serialize;

use crate::state::access::{Access, Operation};
use crate::state::error::Refusal;
use crate::state::format::{Head, Layer, ObjectKind, Seal};
use crate::state::keys::{Keyring, SignaturePurpose, Signed};
use crate::state::locks::LockTable;
use crate::state::policies::PolicyLayers;
use crate::state::{Digest, Member, ReaderKey, Recovery, Result, RunInfo, SealPhase, Snapshot};

/// The next head, and the new objects that it refers to. A draft does no I/O, so it can be thrown
/// away and made again on another base.
///
/// Invariant: its snapshot is what a reader would load from the finished head, and only a writer
/// can finish it.
pub struct HeadDraft<'a> {
    access: &'a Access,
    run: &'a RunInfo,
    base: &'a Snapshot,
    pub(super) next: Snapshot,
    objects: Vec<(Digest, Vec<u8>)>,
    abandoned: bool,
}

/// A finished draft: the signed head, and the objects to store before swapping it in.
pub struct SignedDraft {
    pub(super) next: Snapshot,
    pub(super) signed: Signed,
    pub objects: Vec<(Digest, Vec<u8>)>,
}

impl<'a> HeadDraft<'a> {
    pub(super) fn new(
        access: &'a Access,
        run: &'a RunInfo,
        base: &'a Snapshot,
    ) -> Result<HeadDraft<'a>> {
        // Without the keyring every record's values read as empty, and merging layers would store
        // them that way.
        if base.is_sealed() && base.codec.keyring.is_none() {
            return Err(Refusal::NoKey.into());
        }
        Ok(HeadDraft {
            access,
            run,
            base,
            next: base.clone(),
            objects: Vec::new(),
            abandoned: false,
        })
    }

    /// The keys and the role of the run that signs the draft.
    pub fn access(&self) -> &'a Access {
        self.access
    }

    pub fn run(&self) -> &'a RunInfo {
        self.run
    }

    /// The snapshot that the draft began on.
    pub fn base(&self) -> &'a Snapshot {
        self.base
    }

    /// The base, with the changes made so far.
    pub fn snapshot(&self) -> &Snapshot {
        &self.next
    }

    /// Makes `HeadStore::commit` return without writing anything.
    pub fn abandon(&mut self) {
        self.abandoned = true;
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.abandoned
    }

    /// For the fields that a snapshot holds in no other form: the log, and the seal's phase.
    pub fn head_mut(&mut self) -> &mut Head {
        Arc::make_mut(&mut self.next.head)
    }

    pub fn locks_mut(&mut self) -> &mut LockTable {
        &mut self.next.locks
    }

    /// Queues an object to be stored before the swap, and returns its id.
    pub fn add(&mut self, object: Vec<u8>) -> Digest {
        let id = Digest::of(&object);
        self.objects.push((id, object));
        id
    }

    pub fn sign(&self, statement: &impl Serialize, purpose: SignaturePurpose) -> Result<Signed> {
        self.access.sign(&self.next, statement, purpose)
    }

    pub fn set_policies(&mut self, policies: PolicyLayers) {
        self.head_mut().policies = policies.ids();
        self.next.policies = Arc::new(policies);
    }

    /// Encrypts `keyring` to these readers, and makes `key` the data key for new objects.
    pub fn put_seal(
        &mut self,
        keyring: Keyring,
        key: ReaderKey,
        readers: &[Member],
        recovery: Option<&Recovery>,
    ) -> Result<()> {
        let recipients = (readers.iter().map(|it| &it.reader)).chain(recovery.map(|it| &it.key));
        let mut object = self.next.codec.encode_clear(ObjectKind::Keyring, &())?;
        object.extend(keyring.wrap(recipients)?);
        let earlier = self.head_mut().seal.take();
        let seal = Seal {
            phase: (earlier.as_ref()).map_or(SealPhase::Migrating, |seal| seal.phase),
            readers: readers.into(),
            recovery: recovery.cloned(),
            key: key.clone(),
            keyring: self.add(object),
            roles: earlier.and_then(|seal| seal.roles),
        };
        self.head_mut().seal = Some(seal);
        (self.next.codec.key, self.next.codec.keyring) = (Some(key), Some(Arc::new(keyring)));
        Ok(())
    }

    /// Drops the seal and the roles. New objects are then neither encrypted nor signed.
    pub fn remove_seal(&mut self) {
        self.head_mut().seal = None;
        self.next.roles = None;
        self.next.codec = self.next.codec.without_keys();
    }

    /// Numbers and signs the new head.
    pub fn finish(mut self) -> Result<SignedDraft> {
        // Every other run would refuse the head of a key that may not write.
        self.access.require_role(&self.next, Operation::Write)?;
        let (packs, outputs) = (Layer::ids(&self.next.packs), Layer::ids(&self.next.outputs));
        let leases = self.next.locks.leases();
        let replaced = self.next.stored.take();
        if let Some(replaced) = &replaced
            && Head::is_archived(self.next.head.number)
        {
            self.add(replaced.signed.text.clone().into_bytes());
        }
        let head = self.head_mut();
        (head.packs, head.outputs, head.leases) = (packs, outputs, leases);
        head.advance(replaced.map(|replaced| replaced.id));
        Ok(SignedDraft {
            signed: self.sign(&*self.next.head, SignaturePurpose::Head)?,
            next: self.next,
            objects: self.objects,
        })
    }
}

impl SignedDraft {
    /// The bytes of `meta.json`.
    pub fn file(&self) -> Result<Vec<u8>> {
        self.next.head.file(&self.signed)
    }
}
