//! Writes a file that the user named, atomically and with the right permissions.

use std::fmt::Display;
use std::path::PathBuf;

use crate::atomic_file::{DEFAULT_MODE, OWNER_ONLY, StagedFile, folder_of};
use crate::cli::Failure;

pub struct NewFile {
    pub path: PathBuf,
    pub text: String,
    /// Only its owner may read it.
    pub is_secret: bool,
}

impl NewFile {
    /// Fails if the path is unsuitable, so that a command can find out before it changes anything.
    pub fn check(&self, overwrite: bool) -> Result<(), Failure> {
        let folder = self
            .path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty());
        let cause = if self.path.is_dir() {
            "it is a directory"
        } else if self.path.exists() && !self.path.is_file() {
            "it is not a regular file"
        } else if self.path.exists() && !overwrite {
            "it exists; name another file, or pass --force"
        } else if folder.is_some_and(|folder| !folder.is_dir()) {
            "its directory does not exist"
        } else {
            return Ok(());
        };
        Err(self.failure(cause))
    }

    /// Writes the file atomically. A file that it replaces does not pass on its permissions.
    pub fn write(&self) -> Result<(), Failure> {
        let mode = if self.is_secret {
            OWNER_ONLY
        } else {
            DEFAULT_MODE
        };
        StagedFile::with_content(folder_of(&self.path), self.text.as_bytes(), mode)
            .and_then(|staged| staged.replace(&self.path))
            .map_err(|error| self.failure(error))
    }

    fn failure(&self, cause: impl Display) -> Failure {
        Failure::error(format!("cannot write {}: {cause}", self.path.display()))
    }
}
