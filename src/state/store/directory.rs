//! A store in a directory.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use jiff::Timestamp;
use tempfile::NamedTempFile;

use super::{ListedFile, Store, StoreError, VersionTag};
use crate::state::Digest;
use crate::state::format::OBJECTS;

/// The file that is locked between comparing and renaming. The kernel frees the lock after a crash.
const SWAP_LOCK: &str = ".lock";

/// The prefix of a temporary file that is still being written.
pub const TEMP_PREFIX: &str = ".tmp";

pub struct Directory {
    root: PathBuf,
}

impl Directory {
    pub fn new(root: &Path) -> Result<Directory, StoreError> {
        if fs::metadata(root).is_ok_and(|found| !found.is_dir()) {
            return Err(StoreError::Unusable {
                place: root.display().to_string(),
                cause: "it is a file, and a state is a directory".into(),
            });
        }
        Ok(Directory { root: root.into() })
    }

    /// Runs `work` on the root and the key's path, on a thread that may block.
    async fn run<T: Send + 'static>(
        &self,
        action: &'static str,
        key: &str,
        work: impl FnOnce(&Path, &Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (root, path) = (self.root.clone(), self.root.join(key));
        let done = tokio::task::spawn_blocking(move || work(&root, &path)).await;
        let result = done.unwrap_or_else(|error| Err(io::Error::other(error)));
        result.map_err(|error| StoreError::Failed {
            action,
            place: self.root.join(key).display().to_string(),
            cause: error.to_string(),
            denied: matches!(
                error.kind(),
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem
            ),
        })
    }
}

#[async_trait]
impl Store for Directory {
    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.run("read", key, |_, path| unless_absent(fs::read(path)))
            .await
    }

    async fn get_tagged(&self, key: &str) -> Result<Option<(Vec<u8>, VersionTag)>, StoreError> {
        Ok(self.get(key).await?.map(|bytes| {
            let tag = tag_of(&bytes);
            (bytes, tag)
        }))
    }

    async fn put(&self, key: &str, bytes: Vec<u8>) -> Result<(), StoreError> {
        self.run("write", key, move |root, path| {
            publish(stage(&temp_folder(root), &bytes)?, path)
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
        self.run("write", key, move |root, path| {
            let staged = stage(&temp_folder(root), &bytes)?;
            let lock = (OpenOptions::new().append(true).create(true).mode(0o600))
                .open(root.join(SWAP_LOCK))?;
            lock.lock()?;
            if unless_absent(fs::read(path))?.as_deref().map(tag_of) != expected {
                return Ok(None);
            }
            publish(staged, path)?;
            Ok(Some(tag_of(&bytes)))
        })
        .await
    }

    async fn delete(&self, key: &str) -> Result<(), StoreError> {
        self.run("delete", key, |_, path| {
            unless_absent(fs::remove_file(path)).map(drop)
        })
        .await
    }

    async fn list(&self, folder: &str) -> Result<Vec<ListedFile>, StoreError> {
        self.run("list", folder, |_, path| {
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

/// Replaces a file, with mode 0600, so that a crash leaves the old content or the new.
pub fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    publish(stage(folder_of(path), bytes)?, path)
}

/// Temporary files go among the objects, where garbage collection finds those that a crash leaves.
fn temp_folder(root: &Path) -> PathBuf {
    root.join(OBJECTS)
}

/// Writes and syncs a temporary file in `folder`.
fn stage(folder: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    create_folder(folder)?;
    let mut staged = NamedTempFile::with_prefix_in(TEMP_PREFIX, folder)?;
    staged.as_file_mut().write_all(bytes)?;
    staged.as_file().sync_all()?;
    Ok(staged)
}

/// Renames a staged file into place, and syncs its folder.
fn publish(staged: NamedTempFile, path: &Path) -> io::Result<()> {
    create_folder(folder_of(path))?;
    staged.persist(path)?;
    File::open(folder_of(path))?.sync_all()
}

fn create_folder(folder: &Path) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    create_folder(folder_of(folder))?;
    (DirBuilder::new().recursive(true).mode(0o700)).create(folder)?;
    File::open(folder_of(folder))?.sync_all()
}

fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    parent.unwrap_or(Path::new("."))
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
