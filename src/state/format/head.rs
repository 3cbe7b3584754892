//! The head: the one mutable file of a state, which refers to every object by its hash.
//!
//! A machine that saw head 1,000 must be able to check that head 90,000 descends from it,
//! without reading the heads between. So a head names its last 16 ancestors, the last 16 whose
//! number is a multiple of 16, the last 16 multiples of 256, and so on. Each hop to the nearest
//! of these settles one hex digit, and only every sixteenth head has to be kept.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use super::{EntryRef, Lease, ObjectFault, ObjectKind, fetch};
use crate::state::error::{TrustFault, UnknownFormat};
use crate::state::id::random_hex;
use crate::state::keys::{Document, Signed};
use crate::state::store::Store;
use crate::state::{Digest, Lineage, Member, ReaderKey, Recovery, Result, SigningKey};

pub const HEAD: &str = "meta.json";
const FORMAT: &str = "pravo-state";
/// The format version that is written. Earlier versions are subsets of it, and are still read.
const VERSION: u64 = 2;
/// Every `STRIDE`th head is archived as an object. It is also the base of the ancestors' skip list.
const STRIDE: u64 = 16;

#[derive(Clone, Serialize, Deserialize)]
pub struct Head {
    /// Repeated from the file, so that it is signed.
    version: u64,
    pub lineage: Lineage,
    /// Counts swaps, from 1.
    pub number: u64,
    pub time: Timestamp,
    /// Makes each head unique, so that a writer whose response was lost can recognize its own.
    nonce: String,
    /// The digests of earlier heads, by their number.
    pub ancestors: BTreeMap<u64, Digest>,
    pub seal: Option<Seal>,
    /// The layers of records, oldest first. `outputs` and `policies` are layered in the same way.
    pub packs: Vec<Digest>,
    #[serde(deserialize_with = "layers")]
    pub outputs: Vec<Digest>,
    #[serde(deserialize_with = "layers")]
    pub policies: Vec<Digest>,
    pub leases: Vec<Lease>,
    /// The latest transactions, oldest first.
    pub log: Vec<EntryRef>,
    /// The log page that holds the transactions before those in `log`.
    pub older_log: Option<Digest>,
}

/// Says who may read a sealed state, and where its keys and roles are.
#[derive(Clone, Serialize, Deserialize)]
pub struct Seal {
    pub phase: SealPhase,
    pub readers: Vec<Member>,
    pub recovery: Option<Recovery>,
    /// The data key to which new objects are encrypted.
    pub key: ReaderKey,
    /// The object that holds the data keys, encrypted to the readers and the recovery key.
    pub keyring: Digest,
    /// The object that holds the role chain. A state of format 1 may have none.
    pub roles: Option<Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SealPhase {
    /// Everything that the head names is encrypted, but older objects in the clear may remain.
    Migrating,
    Sealed,
    Unsealing,
}

/// The JSON of `meta.json`.
#[derive(Serialize, Deserialize)]
struct HeadFile<H> {
    format: String,
    version: u64,
    head: H,
}

impl Seal {
    /// Whether `key` belongs to one of the readers.
    pub fn lists(&self, key: &SigningKey) -> bool {
        self.readers.iter().any(|reader| reader.signing == *key)
    }
}

impl Head {
    /// Stands for a state that does not exist yet.
    pub fn absent() -> Head {
        Head {
            version: VERSION,
            lineage: Lineage::random(),
            number: 0,
            time: Timestamp::UNIX_EPOCH,
            nonce: String::new(),
            ancestors: BTreeMap::new(),
            seal: None,
            packs: Vec::new(),
            outputs: Vec::new(),
            policies: Vec::new(),
            leases: Vec::new(),
            log: Vec::new(),
            older_log: None,
        }
    }

    /// Parses `meta.json`. The signature is not verified here.
    pub fn parse(bytes: &[u8]) -> Result<(Head, Signed)> {
        let unreadable = |_| TrustFault::Unreadable(Document::Head);
        let HeadFile::<Option<serde::de::IgnoredAny>> {
            format, version, ..
        } = serde_json::from_slice(bytes).map_err(unreadable)?;
        if format != FORMAT || !(1..=VERSION).contains(&version) {
            return Err(UnknownFormat { format, version }.into());
        }
        let file: HeadFile<Signed> = serde_json::from_slice(bytes).map_err(unreadable)?;
        let head: Head = file.head.read(&Document::Head)?;
        if !(1..=VERSION).contains(&head.version) {
            let version = head.version;
            return Err(UnknownFormat { format, version }.into());
        }
        if !(1..u64::MAX).contains(&head.number) {
            return Err(TrustFault::ImpossibleNumber.into());
        }
        Ok((head, file.head))
    }

    /// The bytes of `meta.json`. `signed` must be the signed form of this head.
    pub fn file(&self, signed: &Signed) -> Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec_pretty(&HeadFile {
            format: FORMAT.into(),
            version: self.version,
            head: signed,
        })?;
        bytes.push(b'\n');
        Ok(bytes)
    }

    /// Turns the head whose digest is `id` into its successor.
    pub fn advance(&mut self, id: Option<Digest>) {
        self.ancestors.extend(id.map(|id| (self.number, id)));
        self.number += 1;
        self.version = VERSION;
        let number = self.number;
        (self.ancestors)
            .retain(|&ancestor, _| number.saturating_sub(ancestor) <= retention(ancestor));
        self.time = Timestamp::now();
        self.nonce = random_hex::<8>();
    }

    /// Whether the head with this number is archived as an object once it has been replaced.
    pub fn is_archived(number: u64) -> bool {
        number > 0 && number.is_multiple_of(STRIDE)
    }

    /// The numbers of the archived heads below `number`, newest first.
    pub fn archived_before(number: u64) -> impl Iterator<Item = u64> {
        (1..number.div_ceil(STRIDE)).rev().map(|nth| nth * STRIDE)
    }

    /// The digest of the ancestor with this number.
    pub async fn ancestor(&self, number: u64, store: &dyn Store) -> Result<Option<Digest>> {
        let mut links = self.ancestors.clone();
        while !links.contains_key(&number) {
            let mut later = links.range(number..);
            let Some((&nearest, &id)) = later.find(|(later, _)| Head::is_archived(**later)) else {
                break;
            };
            links = Head::load_archived(id, store).await?.ancestors;
            links.split_off(&nearest);
        }
        Ok(links.get(&number).copied())
    }

    pub async fn load_archived(id: Digest, store: &dyn Store) -> Result<Head> {
        let bytes = fetch(store, id, ObjectKind::Head).await?;
        serde_json::from_slice(&bytes)
            .map_err(|_| ObjectKind::Head.damaged(id, ObjectFault::Unreadable))
    }
}

/// Format 1 has one object or `null` in place of the list.
fn layers<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Digest>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        List(Vec<Digest>),
        Single(Option<Digest>),
    }
    Ok(match Stored::deserialize(deserializer)? {
        Stored::List(ids) => ids,
        Stored::Single(id) => Vec::from_iter(id),
    })
}

/// For how many further swaps the head with this number stays in `ancestors`.
fn retention(number: u64) -> u64 {
    let zero_digits = number.trailing_zeros() / STRIDE.ilog2();
    STRIDE.saturating_pow(zero_digits + 1)
}
