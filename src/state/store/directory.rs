//! A store in a directory.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use jiff::Timestamp;

use super::error::StoreDefect;
use super::{ListedFile, Store, StoreError, StoreOperation, VersionTag};
use crate::atomic_file::{OWNER_ONLY, publish_durably, stage_durably};
use crate::state::Digest;
use crate::state::format::OBJECTS;

/// The file that is locked between comparing and renaming. The kernel frees the lock after a crash.
const SWAP_LOCK: &str = ".lock";

pub struct Directory {
    root: PathBuf,
}

impl Directory {
    pub fn new(root: &Path) -> Result<Directory, StoreError> {
        if fs::metadata(root).is_ok_and(|found| !found.is_dir()) {
            return Err(StoreDefect::NotADirectory.at(root.display()));
        }
        Ok(Directory { root: root.into() })
    }

    /// Runs `work` on the root and the key's path, on a thread that may block.
    async fn run<T: Send + 'static>(
        &self,
        operation: StoreOperation,
        key: &str,
        work: impl FnOnce(&Path, &Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (root, path) = (self.root.clone(), self.root.join(key));
        let done = tokio::task::spawn_blocking(move || work(&root, &path)).await;
        let result = done.unwrap_or_else(|error| Err(io::Error::other(error)));
        result.map_err(|error| StoreError::of_file(operation, &self.root.join(key), &error))
    }
}

#[async_trait]
impl Store for Directory {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.run(StoreOperation::Read, key, |_, path| {
            unless_absent(fs::read(path))
        })
        .await
    }

    async fn get_tagged(&self, key: &str) -> Result<Option<(Vec<u8>, VersionTag)>, StoreError> {
        Ok(self.get(key).await?.map(|bytes| {
            let tag = tag_of(&bytes);
            (bytes, tag)
        }))
    }

    async fn put(&self, key: &str, bytes: Vec<u8>) -> Result<(), StoreError> {
        self.run(StoreOperation::Write, key, move |root, path| {
            publish_durably(stage_durably(&temp_folder(root), &bytes)?, path)
        })
        .await
    }

    async fn put_if(
        &self,
        key: &str,
        bytes: Vec<u8>,
        expected: Option<&VersionTag>,
    ) -> Result<Option<VersionTag>, StoreError> {
        let expected = expected.cloned();
        self.run(StoreOperation::Write, key, move |root, path| {
            let staged = stage_durably(&temp_folder(root), &bytes)?;
            let lock = (OpenOptions::new()
                .append(true)
                .create(true)
                .mode(OWNER_ONLY))
            .open(root.join(SWAP_LOCK))?;
            lock.lock()?;
            if unless_absent(fs::read(path))?.as_deref().map(tag_of) != expected {
                return Ok(None);
            }
            publish_durably(staged, path)?;
            Ok(Some(tag_of(&bytes)))
        })
        .await
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        self.run(StoreOperation::Delete, key, |_, path| {
            unless_absent(fs::remove_file(path)).map(drop)
        })
        .await
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>, StoreError> {
        self.run(StoreOperation::List, folder, |_, path| {
            let mut listed = Vec::new();
            for entry in unless_absent(fs::read_dir(path))?.into_iter().flatten() {
                let entry = entry?;
                if let Some(found) = unless_absent(entry.metadata())?
                    && found.is_file()
                {
                    listed.push(ListedFile {
                        name: entry.file_name().to_string_lossy().into(),
                        modified: Timestamp::try_from(found.modified()?).unwrap_or_default(),
                    });
                }
            }
            Ok(listed)
        })
        .await
    }
}

/// Temporary files go among the objects, where garbage collection finds those that a crash leaves.
fn temp_folder(root: &Path) -> PathBuf {
    root.join(OBJECTS)
}

fn tag_of(bytes: &[u8]) -> VersionTag {
    VersionTag(Digest::of(bytes).to_string())
}

pub fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
