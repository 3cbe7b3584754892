//! Hashes the local files that a configuration names. A provider may read or write them, so a
//! resource may need a change when they do, even if its configuration is the same.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::engine::run::values;
use crate::model::Value;
use crate::state::Digest;

/// A longer string is not taken for a path.
const MAX_PATH_BYTES: usize = 4096;

pub struct LocalFiles {
    /// The root's directory, which is where providers run.
    directory: PathBuf,
    /// The repository that the root lies in, or else the root.
    repository: PathBuf,
    /// A cache by path, length and modification time, so that each file is read once.
    digests: RefCell<HashMap<(OsString, u64, SystemTime), Digest>>,
}

/// The files that one configuration names.
#[derive(Default)]
pub struct NamedFiles {
    /// For each attribute that names files, a digest of their content.
    pub files: BTreeMap<String, Digest>,
    /// An attribute that names a directory or an unreadable file, which cannot be hashed.
    pub unhashable: Option<String>,
}

impl LocalFiles {
    pub fn around(root: &Path) -> LocalFiles {
        let directory = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        let repository = (directory.ancestors()).find(|folder| folder.join(".git").exists());
        LocalFiles {
            repository: repository.unwrap_or(&directory).to_owned(),
            directory,
            digests: RefCell::default(),
        }
    }

    pub fn named_by(&self, configuration: &Value) -> NamedFiles {
        let mut named = NamedFiles::default();
        for (attribute, value) in configuration.as_map().into_iter().flatten() {
            let paths = values::strings(value).into_iter();
            let digests = paths
                .filter_map(|text| self.find(text))
                .map(|(path, found)| self.digest(path, &found));
            match digests.collect::<Option<Vec<_>>>() {
                None => named.unhashable = Some(attribute.to_string()),
                Some(digests) if digests.is_empty() => {}
                Some(digests) => {
                    let all: String = digests.iter().map(Digest::to_string).collect();
                    (named.files).insert(attribute.to_string(), Digest::of(all.as_bytes()));
                }
            }
        }
        named
    }

    /// The path that a string names and its metadata, if it exists. An absolute path counts only
    /// within the repository: `/` and `/etc/hosts` are far more often meant for another machine.
    pub fn find(&self, text: &str) -> Option<(PathBuf, Metadata)> {
        let text = text.strip_prefix("file://").unwrap_or(text);
        if text.is_empty() || text.len() > MAX_PATH_BYTES || text.contains('\n') {
            return None;
        }
        let mut path = self.directory.join(text);
        let found = path.metadata().ok()?;
        if Path::new(text).is_absolute() {
            path = (path.canonicalize().ok()).filter(|real| real.starts_with(&self.repository))?;
        }
        Some((path, found))
    }

    fn digest(&self, path: PathBuf, found: &Metadata) -> Option<Digest> {
        if !found.is_file() {
            return None;
        }
        let key = (path.into_os_string(), found.len(), found.modified().ok()?);
        if let Some(digest) = self.digests.borrow().get(&key) {
            return Some(*digest);
        }
        let digest = File::open(&key.0).and_then(Digest::of_stream).ok()?;
        self.digests.borrow_mut().insert(key, digest);
        Some(digest)
    }
}
