//! Writes a file so that a reader sees the old content or the new, never a part: the bytes go to a
//! temporary file, which is then renamed into place.

use std::fs::{DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use tempfile::NamedTempFile;

/// The prefix of a temporary file, by which those that a crash left behind can be found.
pub const TEMP_PREFIX: &str = ".tmp";

/// The mode of a file that only its owner may read.
pub const OWNER_ONLY: u32 = 0o600;

/// The mode of an ordinary file, before the umask.
pub const DEFAULT_MODE: u32 = 0o666;

/// A temporary file that is to take the place of another. It is deleted if it is dropped.
pub struct StagedFile(NamedTempFile);

impl StagedFile {
    /// `folder` must be on the file system of the final path. The umask applies to `mode`.
    pub fn new(folder: &Path, mode: u32) -> io::Result<StagedFile> {
        let mut builder = tempfile::Builder::new();
        (builder.prefix(TEMP_PREFIX)).permissions(Permissions::from_mode(mode));
        builder.tempfile_in(folder).map(StagedFile)
    }

    pub fn with_content(folder: &Path, bytes: &[u8], mode: u32) -> io::Result<StagedFile> {
        let mut file = StagedFile::new(folder, mode)?;
        file.write_all(bytes)?;
        Ok(file)
    }

    /// An empty, ordinary file in the folder of `path`, which is created if it is missing.
    pub fn beside(path: &Path) -> io::Result<StagedFile> {
        fs_err::create_dir_all(folder_of(path))?;
        StagedFile::new(folder_of(path), DEFAULT_MODE)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn as_file(&self) -> &File {
        self.0.as_file()
    }

    /// Waits until the content is on disk, so that a crash cannot leave the new name without it.
    pub fn synced(self) -> io::Result<StagedFile> {
        self.0.as_file().sync_all()?;
        Ok(self)
    }

    pub fn replace(self, path: &Path) -> io::Result<()> {
        self.replace_and_keep_open(path).map(drop)
    }

    pub fn replace_and_keep_open(self, path: &Path) -> io::Result<File> {
        Ok(self.0.persist(path)?)
    }

    /// Like `replace`, but fails if `path` exists.
    pub fn create_new(self, path: &Path) -> io::Result<()> {
        Ok(self.0.persist_noclobber(path).map(drop)?)
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.as_file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.as_file().flush()
    }
}

/// Leaves the file alone if it has this content, and otherwise replaces it. Returns whether it
/// changed.
pub fn write_if_changed(path: &Path, content: &str) -> io::Result<bool> {
    if std::fs::read(path).is_ok_and(|present| present == content.as_bytes()) {
        return Ok(false);
    }
    let replace = || {
        let mut staged = StagedFile::beside(path)?;
        staged.write_all(content.as_bytes())?;
        staged.replace(path)
    };
    replace().map(|()| true).map_err(|cause| {
        let message = format!("cannot write {}: {cause}", path.display());
        io::Error::new(cause.kind(), message)
    })
}

/// Replaces a file, for its owner only and with any missing folders, so that it survives a crash.
pub fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    publish_durably(stage_durably(folder_of(path), bytes)?, path)
}

/// The first half of [`write_durably`], for a caller that has something to check before the rename.
pub fn stage_durably(folder: &Path, bytes: &[u8]) -> io::Result<StagedFile> {
    create_folder(folder)?;
    StagedFile::with_content(folder, bytes, OWNER_ONLY)?.synced()
}

/// The second half of [`write_durably`].
pub fn publish_durably(staged: StagedFile, path: &Path) -> io::Result<()> {
    create_folder(folder_of(path))?;
    staged.replace(path)?;
    sync_folder(folder_of(path))
}

/// Waits until the names in a folder are on disk.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    parent.unwrap_or(Path::new("."))
}

fn create_folder(folder: &Path) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    create_folder(folder_of(folder))?;
    (DirBuilder::new().recursive(true).mode(0o700)).create(folder)?;
    sync_folder(folder_of(folder))
}
