//! What this machine remembers about a store, in files under `PRAVO_HOME`, to detect rollbacks.
//!
//! Yesterday's copy of a sealed state is as well signed as today's. Only something kept outside
//! the store can tell that it has been put back.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::error::Rollback;
use super::{Digest, Lineage, Location, Opener, Result, SigningKey};
use crate::atomic_file::{OWNER_ONLY, StagedFile};

const PROBE_VALIDITY: Duration = Duration::from_secs(30 * 24 * 60 * 60);

const TRUSTED_HEAD: &str = "json";
const HEADLESS: &str = "headless";
const PROBED: &str = "probed";

/// The newest sealed head that was trusted at a location.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct TrustedHead {
    pub lineage: Lineage,
    pub number: u64,
    pub head: Digest,
    /// The digests of the role chain's links.
    pub roles: Vec<Digest>,
    /// The keys that could sign the next head.
    pub writers: Vec<SigningKey>,
}

/// The local files about one location: its last trusted head, whether a missing head has been
/// accepted, and when the store last passed its probe.
pub struct KnownStore {
    /// The path that those files share. They differ only in their extension.
    stem: PathBuf,
}

impl KnownStore {
    pub fn of(location: &Location, opener: &Opener) -> KnownStore {
        let place = match location {
            Location::Local(path) => stable_path(path).display().to_string(),
            Location::S3(s3) => {
                let endpoint = opener.aws.endpoint(s3).unwrap_or_default();
                format!("{location} {}", endpoint.trim_end_matches('/'))
            }
        };
        let name = Digest::of(place.as_bytes()).to_string();
        KnownStore {
            stem: opener.home.join("states").join(name),
        }
    }

    pub fn trusted_head(&self) -> Result<Option<TrustedHead>> {
        let path = self.stem.with_extension(TRUSTED_HEAD);
        match fs_err::read(&path) {
            Ok(bytes) => match serde_json::from_slice(&bytes) {
                Ok(trusted) => Ok(Some(trusted)),
                Err(_) => Err(Rollback::UnreadableMemory(path).into()),
            },
            Err(error) if is_absence(&error) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Stores `seen` as the trusted head, unless another run on this machine has stored a newer
    /// one.
    pub fn remember(&self, seen: &TrustedHead) -> io::Result<()> {
        // Without the lock, a slower run could put an older head over a newer one.
        let folder = self.stem.with_file_name("");
        fs_err::create_dir_all(&folder)?;
        let lock = fs_err::File::open(folder)?;
        lock.file().lock()?;
        if let Ok(Some(known)) = self.trusted_head()
            && (known == *seen || (known.lineage == seen.lineage && known.number > seen.number))
        {
            return Ok(());
        }
        self.write(TRUSTED_HEAD, &serde_json::to_vec(seen)?)
    }

    pub fn forget(&self) -> io::Result<()> {
        for fact in [TRUSTED_HEAD, HEADLESS] {
            match fs_err::remove_file(self.stem.with_extension(fact)) {
                Err(error) if !is_absence(&error) => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// Lets a new state be created in a store that has objects but has lost its head.
    pub fn accept_headless(&self) -> io::Result<()> {
        self.write(HEADLESS, b"")
    }

    pub fn accepts_headless(&self) -> bool {
        self.stem.with_extension(HEADLESS).exists()
    }

    /// Whether the store has recently passed the test of conditional writes.
    pub fn is_probed(&self) -> bool {
        let passed = (self.stem.with_extension(PROBED).metadata()).and_then(|file| file.modified());
        passed.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < PROBE_VALIDITY))
    }

    pub fn note_probe(&self, passed: bool) {
        // At worst the store is probed again.
        let _ = match passed {
            true => self.write(PROBED, b""),
            false => fs_err::remove_file(self.stem.with_extension(PROBED)),
        };
    }

    fn write(&self, fact: &str, bytes: &[u8]) -> io::Result<()> {
        let folder = self.stem.with_file_name("");
        fs_err::create_dir_all(&folder)?;
        StagedFile::with_content(&folder, bytes, OWNER_ONLY)?
            .replace(&self.stem.with_extension(fact))
    }
}

fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Resolves a path except for its last component, so that the result is the same whether the
/// directory exists, is gone, or has been replaced by a link.
fn stable_path(path: &Path) -> PathBuf {
    let whole = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let resolved = whole.ancestors().skip(1).find_map(|above| {
        let below = whole.strip_prefix(above).ok()?;
        Some(above.canonicalize().ok()?.join(below))
    });
    resolved.unwrap_or(whole).components().collect()
}
