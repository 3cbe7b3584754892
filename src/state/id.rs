//! Identifiers. Each kind has its own type, so that they cannot be mixed up.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};
use std::str::FromStr;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest as _, Sha256};

/// A SHA-256 hash.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Digest {
        Digest(Sha256::digest(bytes).into())
    }

    /// Hashes everything that `source` yields, which need not fit in memory.
    pub fn of_stream(source: impl Read) -> io::Result<Digest> {
        let (mut source, mut hash) = (BufReader::new(source), Sha256::new());
        while let chunk @ [_, ..] = source.fill_buf()? {
            hash.update(chunk);
            let length = chunk.len();
            source.consume(length);
        }
        Ok(Digest(hash.finalize().into()))
    }

    /// The 12 digits that people are shown.
    pub fn short(&self) -> String {
        hex::encode(&self.0[..6])
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Digest, Self::Err> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text, &mut bytes)?;
        Ok(Digest(bytes))
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Digest, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map_err(de::Error::custom)
    }
}

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

text_id! {
    /// A state's random id, which stays the same wherever the state is copied.
    Lineage
}
text_id! {
    /// A transaction: its start time and six random digits.
    TxnId
}
text_id! {
    /// A stored plan: `plan-` and the start of its digest.
    PlanId
}

impl Lineage {
    pub(super) fn random() -> Lineage {
        Lineage(random_hex::<16>().into())
    }
}

impl TxnId {
    pub(super) fn starting(at: Timestamp) -> TxnId {
        TxnId(format!("{}-{}", at.strftime("%Y%m%dT%H%M%SZ"), random_hex::<3>()).into())
    }
}

impl PlanId {
    pub(super) fn of(digest: &Digest) -> PlanId {
        PlanId(format!("plan-{}", hex::encode(&digest.0[..4])).into())
    }

    pub(super) fn is_valid(text: &str) -> bool {
        let digits = text.strip_prefix("plan-");
        digits.is_some_and(|digits| hex::decode_to_slice(digits, &mut [0; 4]).is_ok())
    }
}

pub(super) fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

pub fn random_hex<const BYTES: usize>() -> String {
    hex::encode(random_bytes::<BYTES>())
}

/// The current time, in whole seconds.
pub(super) fn now() -> Timestamp {
    whole_seconds(Timestamp::now())
}

pub fn whole_seconds(precise: Timestamp) -> Timestamp {
    Timestamp::from_second(precise.as_second()).unwrap_or(precise)
}
