//! Packs and unpacks the zip of a module, and enforces cue's rules for what it may hold.

use std::collections::HashMap;
use std::io::{self, BufReader, Cursor, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pravo_cue::load::MODULE_FILE;
use regex::Regex;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipArchive, ZipWriter};

use crate::providers;
use crate::providers::download::InstallProblem;

/// The size limit of the zip, and of its files together.
pub const MAX_MODULE_MIB: u64 = 500;
/// The size limit of the module file, and of `LICENSE`.
pub const MAX_SPECIAL_FILE_MIB: u64 = 16;
const MAX_FILES: usize = 100_000;
const MAX_NAME_BYTES: usize = 1024;

#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error("it has more than {MAX_FILES} files")]
    TooManyFiles,
    #[error("a file's name is longer than {MAX_NAME_BYTES} bytes")]
    NameTooLong,
    #[error("{0:?} is not a name that a module's file may have")]
    BadName(String),
    #[error("{0:?}: cue.mod may only be a directory at the top")]
    NestedModule(String),
    #[error("the names {0:?} and {1:?} collide")]
    Collision(String, String),
    #[error("{0} is larger than the limit of {MAX_SPECIAL_FILE_MIB} MiB")]
    FileTooLarge(String),
    #[error("its content is larger than the limit of {MAX_MODULE_MIB} MiB")]
    ContentTooLarge,
    #[error("its zip is larger than the limit of {MAX_MODULE_MIB} MiB")]
    ZipTooLarge,
    #[error("it has no {MODULE_FILE}")]
    NoModuleFile,
    #[error("{0} changed while it was read")]
    Changed(String),
    #[error(transparent)]
    Unpack(Box<InstallProblem>),
    #[error(transparent)]
    Zip(#[from] ZipError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Unpacks a zip, writing nothing unless every name and size is allowed. The files are made
/// read-only, as cue's are.
pub fn unpack(zip: &Path, folder: &Path) -> Result<(), ArchiveError> {
    let mut archive = ZipArchive::new(BufReader::new(fs_err::File::open(zip)?))?;
    let mut entries = Vec::new();
    for index in 0..archive.len().min(MAX_FILES + 1) {
        let entry = archive.by_index_raw(index)?;
        entries.push((entry.name()?.into_owned(), entry.size()));
    }
    check(&entries)?;
    let names = providers::unpack(zip, folder).map_err(|it| ArchiveError::Unpack(it.into()))?;
    for name in names.iter().filter(|name| !name.ends_with('/')) {
        fs_err::set_permissions(folder.join(name), PermissionsExt::from_mode(0o444))?;
    }
    Ok(())
}

/// Zips files, each given by its name and its path. The same files always give the same bytes.
pub fn pack(files: &[(String, PathBuf)]) -> Result<Vec<u8>, ArchiveError> {
    let mut entries = Vec::new();
    for (name, path) in files {
        entries.push((name.clone(), fs_err::metadata(path)?.len()));
    }
    check(&entries)?;
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().last_modified_time(DateTime::default());
    for ((name, path), (_, size)) in files.iter().zip(entries) {
        zip.start_file(name, options)?;
        if io::copy(&mut fs_err::File::open(path)?.take(size + 1), &mut zip)? != size {
            return Err(ArchiveError::Changed(name.clone()));
        }
    }
    let bytes = zip.finish()?.into_inner();
    match bytes.len() as u64 > MAX_MODULE_MIB << 20 {
        true => Err(ArchiveError::ZipTooLarge),
        false => Ok(bytes),
    }
}

/// Checks a zip's entries, each a name and a size. The name of a directory ends in a slash.
fn check(entries: &[(String, u64)]) -> Result<(), ArchiveError> {
    if entries.len() > MAX_FILES {
        return Err(ArchiveError::TooManyFiles);
    }
    let (mut total, mut spellings) = (0u64, HashMap::new());
    for (name, size) in entries {
        if name.len() > MAX_NAME_BYTES {
            return Err(ArchiveError::NameTooLong);
        }
        let path = name.strip_suffix('/').unwrap_or(name);
        if !path.split('/').all(is_portable) {
            return Err(ArchiveError::BadName(name.clone()));
        }
        let is_marker = |step: &str| step.eq_ignore_ascii_case("cue.mod");
        let mut steps = path.split('/');
        if steps.next().is_some_and(is_marker) && !name.starts_with("cue.mod/")
            || steps.any(is_marker)
        {
            return Err(ArchiveError::NestedModule(name.clone()));
        }
        // Names that differ only in case collide on some file systems.
        let folders = path.match_indices('/').map(|(at, _)| &name[..=at]);
        for spelling in folders.chain([name.as_str()]) {
            let folded = spelling.trim_end_matches('/').to_lowercase();
            let first = *spellings.entry(folded).or_insert(spelling);
            if first != spelling {
                return Err(ArchiveError::Collision(first.into(), spelling.into()));
            }
        }
        if [MODULE_FILE, "LICENSE"].contains(&path) && *size > MAX_SPECIAL_FILE_MIB << 20 {
            return Err(ArchiveError::FileTooLarge(name.clone()));
        }
        total = total.saturating_add(*size);
    }
    if total > MAX_MODULE_MIB << 20 {
        return Err(ArchiveError::ContentTooLarge);
    }
    match entries.iter().any(|(name, _)| name == MODULE_FILE) {
        true => Ok(()),
        false => Err(ArchiveError::NoModuleFile),
    }
}

/// Whether one component of a path is valid, and means the same, on every operating system.
fn is_portable(step: &str) -> bool {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let allowed = r"^[\p{L}0-9 !#$%&()+,.=@\[\]^_{}~-]+$";
        let device = r"(?i)^(con|prn|aux|nul|com[1-9]|lpt[1-9])(\.|$)";
        [allowed, device].map(|pattern| Regex::new(pattern).expect("it is valid"))
    });
    let [allowed, device] = &*PATTERNS;
    allowed.is_match(step) && !step.ends_with('.') && !device.is_match(step)
}
