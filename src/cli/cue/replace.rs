//! Replaces a file atomically.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::atomic_file::{DEFAULT_MODE, StagedFile, folder_of};
use crate::cli::Failure;

/// Writes a temporary file and renames it over `path`, so that a full disk or a crash does not cost
/// the user the old text.
pub fn replace(path: &Path, text: &str) -> Result<(), Failure> {
    swap_in(path, text)
        .map_err(|cause| Failure::error(format!("cannot write {}: {cause}", path.display())))
}

fn swap_in(path: &Path, text: &str) -> io::Result<()> {
    let old = match std::fs::metadata(path) {
        // A device or a pipe has no old text, and must stay what it is.
        Ok(old) if !old.is_file() => return std::fs::write(path, text),
        Ok(old) if old.permissions().readonly() => return Err(io::Error::other("it is read-only")),
        old => old.ok(),
    };
    let target = std::fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let mode = (old.as_ref()).map_or(DEFAULT_MODE, |old| old.permissions().mode());
    let staged = StagedFile::with_content(folder_of(&target), text.as_bytes(), mode)?;
    if let Some(old) = old {
        staged.as_file().set_permissions(old.permissions())?;
    }
    staged.replace(&target)
}
