//! Unpacks the archive of a provider or a module, refusing links, escaping paths and huge sizes.

use std::io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Component, Path};

use flate2::bufread::MultiGzDecoder;
use fs_err::os::unix::fs::OpenOptionsExt;
use tar::EntryType;
use zip::ZipArchive;
use zip::result::ZipError;

use super::error::InstallProblem;

/// The limit on an archive's unpacked size.
const MAX_UNPACKED_GIB: u64 = 16;

#[derive(Debug, thiserror::Error)]
pub enum UnpackError {
    #[error(transparent)]
    Zip(#[from] ZipError),
    #[error(transparent)]
    Stream(#[from] io::Error),
    #[error("it is neither a zip nor a tar.gz")]
    UnknownFormat,
    #[error("it holds more than {MAX_UNPACKED_GIB} GiB")]
    TooLarge,
    #[error("{0:?} is not a plain file or a folder")]
    SpecialFile(String),
    #[error("{0:?} is a symbolic link")]
    Link(String),
    #[error("{0:?} leads out of the package's folder")]
    OutsideFolder(String),
    #[error("{0:?} is not the size that it claims")]
    WrongSize(String),
    #[error("it holds no terraform-provider-{0}")]
    NoProvider(String),
}

/// The folder that an archive is unpacked into. Only folders and plain files are created, and only
/// inside it.
struct Destination<'a> {
    folder: &'a Path,
    /// How many more bytes may be written.
    remaining_bytes: u64,
}

enum Content<'a> {
    Folder,
    Link,
    File {
        size: u64,
        is_executable: bool,
        bytes: &'a mut dyn Read,
    },
}

/// Unpacks a zip, and returns the entries' names.
pub fn unpack(zip: &Path, folder: &Path) -> Result<Vec<String>, InstallProblem> {
    let mut archive = ZipArchive::new(BufReader::new(fs_err::File::open(zip)?)).map_err(damaged)?;
    let mut destination = Destination::new(folder);
    let mut names = Vec::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(damaged)?;
        let name = entry.name().map_err(damaged)?.into_owned();
        let content = match (entry.is_symlink(), entry.is_dir()) {
            (true, _) => Content::Link,
            (_, true) => Content::Folder,
            _ => Content::File {
                size: entry.size(),
                // A zip made on Windows has no modes at all.
                is_executable: name.starts_with("terraform-provider-")
                    || entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0),
                bytes: &mut entry,
            },
        };
        destination.add(&name, content)?;
        names.push(name);
    }
    Ok(names)
}

/// Unpacks a zip or a tar.gz, whichever its first bytes say that it is.
pub fn unpack_any(archive: &Path, folder: &Path) -> Result<(), InstallProblem> {
    let mut file = BufReader::new(fs_err::File::open(archive)?);
    match file.fill_buf()? {
        [b'P', b'K', ..] => unpack(archive, folder).map(drop),
        [0x1f, 0x8b, ..] => unpack_tar(MultiGzDecoder::new(file), folder),
        _ => Err(UnpackError::UnknownFormat.into()),
    }
}

fn unpack_tar(tar: impl Read, folder: &Path) -> Result<(), InstallProblem> {
    let mut archive = tar::Archive::new(tar.take(MAX_UNPACKED_GIB << 30));
    let mut destination = Destination::new(folder);
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let content = match entry.header().entry_type() {
            // `git archive` stores the commit's id in a global header.
            EntryType::XGlobalHeader => continue,
            EntryType::Directory => Content::Folder,
            EntryType::Symlink => Content::Link,
            EntryType::Regular => Content::File {
                size: entry.size(),
                is_executable: entry.header().mode().is_ok_and(|mode| mode & 0o111 != 0),
                bytes: &mut entry,
            },
            _ => return Err(UnpackError::SpecialFile(name).into()),
        };
        destination.add(&name, content)?;
    }
    // Read to the end, since a gzip's checksum comes last and is only checked then.
    let rest = io::copy(&mut archive.into_inner(), &mut io::sink());
    rest.map(drop).map_err(damaged)
}

impl Destination<'_> {
    fn new(folder: &Path) -> Destination<'_> {
        let remaining_bytes = MAX_UNPACKED_GIB << 30;
        Destination {
            folder,
            remaining_bytes,
        }
    }

    fn add(&mut self, name: &str, content: Content<'_>) -> Result<(), InstallProblem> {
        let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(name).components().all(is_plain) || name.contains('\\') {
            return Err(UnpackError::OutsideFolder(name.to_owned()).into());
        }
        let path = self.folder.join(name);
        let (size, is_executable, bytes) = match content {
            Content::Folder => return Ok(fs_err::create_dir_all(path)?),
            Content::Link => return Err(UnpackError::Link(name.to_owned()).into()),
            Content::File {
                size,
                is_executable,
                bytes,
            } => (size, is_executable, bytes),
        };
        self.remaining_bytes =
            (self.remaining_bytes.checked_sub(size)).ok_or(UnpackError::TooLarge)?;
        fs_err::create_dir_all(path.parent().unwrap_or(self.folder))?;
        let mut options = fs_err::OpenOptions::new();
        options.mode(if is_executable { 0o755 } else { 0o644 });
        let mut file = options.write(true).create_new(true).open(path)?;
        // Reading one byte past the end makes a zip check its CRC.
        let copied = io::copy(&mut bytes.take(size + 1), &mut file);
        let copied = copied.map_err(|cause| match cause.kind() {
            InvalidData | InvalidInput | UnexpectedEof => damaged(cause),
            _ => cause.into(),
        });
        if copied? != size {
            return Err(UnpackError::WrongSize(name.to_owned()).into());
        }
        Ok(file.sync_all()?)
    }
}

fn damaged(cause: impl Into<UnpackError>) -> InstallProblem {
    InstallProblem::Archive(cause.into())
}
