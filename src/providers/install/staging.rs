//! The folder in which a package waits until it has passed every check.
//!
//! A run that is killed cannot remove its staging folder, which may hold a gigabyte. So every run
//! that stages holds a shared lock on the parent folder, and a run that can lock it exclusively
//! first removes the leftovers.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::TempDir;

const PREFIX: &str = ".staging-";

/// A staging folder, which is removed when this is dropped.
pub struct Staging {
    folder: TempDir,
    _shared_lock: File,
}

impl Staging {
    /// Creates the folder among the installed packages, so that installing is one rename.
    pub fn beside(packages: &Path) -> io::Result<Staging> {
        fs_err::create_dir_all(packages)?;
        let lock = fs_err::File::open(packages)?.into_file();
        if lock.try_lock().is_ok() {
            remove_leftovers(packages);
        }
        // On a file system without locks this fails, but then nobody gets the exclusive lock
        // either.
        let _ = lock.lock_shared();
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(packages);
        Ok(Staging {
            folder: folder?,
            _shared_lock: lock,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn remove_leftovers(packages: &Path) {
    for entry in fs_err::read_dir(packages).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX) {
            // A leftover that cannot be removed only wastes space, so it must not stop this
            // download.
            let _ = fs_err::remove_dir_all(entry.path());
        }
    }
}
