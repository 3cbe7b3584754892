//! Replaces a file atomically.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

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
    let mode = (old.as_ref()).map_or(Permissions::from_mode(0o666), |old| old.permissions());
    let mut temporary = tempfile::Builder::new()
        .permissions(mode)
        .tempfile_in(target.parent().unwrap_or(&target))?;
    temporary.write_all(text.as_bytes())?;
    if let Some(old) = old {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    temporary.persist(&target)?;
    Ok(())
}
