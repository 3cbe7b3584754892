//! The recovery key: a reader key that is never stored whole, but only as Shamir shares.
//!
//! ```text
//! pravo-recovery-share 1 age1KEY K/N SHARE CHECKSUM
//! ```

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use age::secrecy::zeroize::Zeroizing;
use blahaj::{Share, Sharks};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};

use super::{KeyFileFault, ReaderKey, ReaderSecret, ShareFault};
use crate::atomic_file::write_durably;
use crate::state::error::Refusal;
use crate::state::id::random_hex;
use crate::state::{Digest, Error, Result};

const MARKER: &str = "pravo-recovery-share";
const VERSION: &str = "1";
pub(super) const MAX_SHARES: u8 = 20;

/// Any `needed` of `shares` shares give the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShareSplit {
    pub needed: u8,
    pub shares: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recovery {
    pub key: ReaderKey,
    pub split: ShareSplit,
}

impl FromStr for ShareSplit {
    type Err = KeyFileFault;

    fn from_str(text: &str) -> Result<ShareSplit, Self::Err> {
        let numbers = text.split_once('/');
        match numbers.map(|(needed, shares)| (needed.parse(), shares.parse())) {
            Some((Ok(needed @ 2..), Ok(shares @ ..=MAX_SHARES))) if needed <= shares => {
                Ok(ShareSplit { needed, shares })
            }
            _ => Err(KeyFileFault::BadSplit),
        }
    }
}

impl fmt::Display for ShareSplit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.needed, self.shares)
    }
}

/// Makes a recovery key and writes its shares to `folder`.
pub fn write_shares(split: ShareSplit, folder: &Path) -> Result<(Recovery, Vec<PathBuf>)> {
    let secret = ReaderSecret::generate();
    let key = secret.public();
    let write = |name: &str, text: &str| {
        let path = folder.join(name);
        match write_durably(&path, text.as_bytes()) {
            Ok(()) => Ok(path),
            Err(cause) => Err(Error::Unwritable { path, cause }),
        }
    };
    write(".gitignore", "*\n")?;
    set_aside_shares(folder)?;
    let shares = Sharks(split.needed)
        .dealer(secret.reveal().expose_secret().as_bytes())
        .take(split.shares.into())
        .collect::<Vec<_>>();
    let files = (1..).zip(shares).map(|(number, share)| {
        let share = hex::encode(Vec::from(&share));
        let line = format!("{MARKER} {VERSION} {key} {split} {share}");
        let text = format!(
            "# Share {number} of {shares}. Any {needed} open the state with \"pravo protect \
             recover\". Keep them apart.\n{line} {checksum}\n",
            shares = split.shares,
            needed = split.needed,
            checksum = Digest::of(line.as_bytes()).short(),
        );
        write(&format!("share-{number}-of-{}.txt", split.shares), &text)
    });
    let files = files.collect::<Result<_>>()?;
    Ok((Recovery { key, split }, files))
}

/// Moves earlier shares to a subfolder instead of overwriting them. They may be the only way into
/// this state until it has the new key, or into another state that uses the old one.
fn set_aside_shares(folder: &Path) -> Result<()> {
    let aside = folder.join(format!("replaced-{}", random_hex::<4>()));
    for entry in fs_err::read_dir(folder)? {
        let name = entry?.file_name();
        if name.to_string_lossy().starts_with("share-") {
            fs_err::create_dir_all(&aside)?;
            fs_err::rename(folder.join(&name), aside.join(&name))?;
        }
    }
    Ok(())
}

pub fn combine_shares(files: &[PathBuf], recovery: &Recovery) -> Result<ReaderSecret> {
    // The first byte is the share's number; a copy counts once.
    let mut shares = BTreeMap::new();
    for file in files {
        let bytes = read_share(file, recovery)?;
        if let Ok(share) = Share::try_from(bytes.as_slice()) {
            shares.insert(bytes[0], share);
        }
    }
    let ShareSplit { needed, .. } = recovery.split;
    if shares.len() < needed.into() {
        let given = shares.len();
        return Err(Refusal::TooFewShares { needed, given }.into());
    }
    let text = Zeroizing::new(Sharks(needed).recover(shares.values()).unwrap_or_default());
    (str::from_utf8(&text).ok().and_then(ReaderSecret::parse))
        .filter(|secret| secret.public() == recovery.key)
        .ok_or_else(|| Refusal::WrongShares.into())
}

fn read_share(file: &Path, recovery: &Recovery) -> Result<Zeroizing<Vec<u8>>> {
    let bad = |fault| {
        Error::from(Refusal::BadShare {
            file: file.into(),
            fault,
        })
    };
    let text = super::text::read(file).map_err(|cause| Error::Unreadable {
        path: file.into(),
        cause,
    })?;
    // A share that went through mail or paper may have been wrapped onto several lines.
    let lines = text.lines().filter(|line| !line.trim().starts_with('#'));
    let fields: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    let [MARKER, VERSION, key, split, share @ .., checksum] = fields.as_slice() else {
        return Err(bad(ShareFault::NotAShare));
    };
    let share = share.concat();
    let line = format!("{MARKER} {VERSION} {key} {split} {share}");
    let damaged = || bad(ShareFault::Damaged);
    if Digest::of(line.as_bytes()).short() != *checksum {
        return Err(damaged());
    }
    if *key != recovery.key.to_string() {
        return Err(bad(ShareFault::OtherKey));
    }
    (hex::decode(share).map(Zeroizing::new)).map_err(|_| damaged())
}
