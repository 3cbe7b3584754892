//! The list of a package's files, by which every load checks them against the lock file.
//!
//! A module may write into its own directory, as one that builds a zip does. So the checksum
//! covers the files that were fetched, and any other file is refused only if it is configuration.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::error::Cause;
use crate::atomic_file::write_if_changed;
use crate::hcl::syntax::split_name;
use crate::providers::download::{hash_of_sums, sha256, stamp};

#[derive(Serialize, Deserialize)]
pub struct Manifest(BTreeMap<String, Entry>);

#[derive(Serialize, Deserialize)]
struct Entry {
    sum: String,
    /// The file's identity, size and times. While they are unchanged, the file need not be hashed
    /// again. A link has none.
    stamp: Option<String>,
}

impl Manifest {
    pub fn of(folder: &Path) -> io::Result<Manifest> {
        let entries = files(folder)?.into_iter().map(|(name, path)| {
            let (stamp, sum) = (stamp_of(&path)?, sum(&path)?);
            Ok((name, Entry { sum, stamp }))
        });
        entries.collect::<io::Result<_>>().map(Manifest)
    }

    pub fn hash(&self) -> io::Result<String> {
        hash_of_sums((self.0.iter()).map(|(name, entry)| (&**name, &*entry.sum)))
    }

    pub fn write_beside(&self, folder: &Path) -> io::Result<()> {
        write_if_changed(&path_for(folder), &serde_json::to_string(self)?).map(drop)
    }
}

/// Requires `folder` to hold the package with this checksum.
pub fn verify(folder: &Path, hash: &str) -> Result<(), Cause> {
    let bytes = fs_err::read(path_for(folder)).unwrap_or_default();
    let manifest = serde_json::from_slice::<Manifest>(&bytes).ok();
    let manifest = manifest.filter(|it| folder.is_dir() && it.hash().is_ok_and(|it| it == hash));
    let Manifest(mut expected) = manifest.ok_or(Cause::NotFetched)?;
    let altered =
        |path: &Path| Cause::Altered(path.strip_prefix(".").unwrap_or(path).display().to_string());
    for (name, path) in files(folder)? {
        let is_intact = match expected.remove(&name) {
            Some(entry) => {
                (entry.stamp.is_some() && entry.stamp == stamp_of(&path)?)
                    || entry.sum == sum(&path)?
            }
            None => split_name(&name).is_none(),
        };
        if !is_intact {
            return Err(altered(&path));
        }
    }
    (expected.keys().next()).map_or(Ok(()), |missing| Err(altered(&folder.join(missing))))
}

/// The path of the manifest of the package in `folder`.
pub fn path_for(folder: &Path) -> PathBuf {
    folder.with_extension("json")
}

/// Every file and link, with its name below `folder`.
pub fn files(folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if let (false, Ok(name)) = (
            entry.file_type().is_dir(),
            entry.path().strip_prefix(folder),
        ) {
            files.push((name.to_string_lossy().into_owned(), entry.path().to_owned()));
        }
    }
    Ok(files)
}

fn stamp_of(path: &Path) -> io::Result<Option<String>> {
    (!path.is_symlink()).then(|| stamp(path)).transpose()
}

/// The checksum of a file, or of a link's target path. A link is not followed, since it may dangle
/// or loop.
fn sum(path: &Path) -> io::Result<String> {
    if !path.is_symlink() {
        return sha256(path);
    }
    let target = Sha256::digest(fs_err::read_link(path)?.as_os_str().as_bytes());
    Ok(format!("link:{}", hex::encode(target)))
}
