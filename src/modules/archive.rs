//! Packs and unpacks the zip of a module, and enforces cue's rules for what it may hold.

use std::collections::HashMap;
use std::io::{self, BufReader, Cursor, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pravo_cue::load::MODULE_FILE;
use regex::Regex;
use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipArchive, ZipWriter};

use crate::providers;

/// The size limit of the zip, and of its files together.
pub const LARGEST_MIB: u64 = 500;
/// The size limit of the module file, and of `LICENSE`.
pub const LARGEST_SPECIAL_MIB: u64 = 16;
const MAX_FILES: usize = 100_000;
const LONGEST_NAME: usize = 1024;

/// Unpacks a zip, writing nothing unless every name and size is allowed. The files are made
/// read-only, as cue's are.
pub fn unpack(zip: &Path, folder: &Path) -> io::Result<()> {
    let mut archive = ZipArchive::new(BufReader::new(fs_err::File::open(zip)?))?;
    let mut entries = Vec::new();
    for index in 0..archive.len().min(MAX_FILES + 1) {
        let entry = archive.by_index_raw(index)?;
        entries.push((entry.name()?.into_owned(), entry.size()));
    }
    check(&entries).map_err(io::Error::other)?;
    let names = providers::unpack(zip, folder).map_err(|it| io::Error::other(it.to_string()))?;
    let mut files = names.iter().filter(|name| !name.ends_with('/'));
    files.try_for_each(|name| {
        fs_err::set_permissions(folder.join(name), PermissionsExt::from_mode(0o444))
    })
}

/// Zips files, each given by its name and its path. The same files always give the same bytes.
pub fn pack(files: &[(String, PathBuf)]) -> io::Result<Vec<u8>> {
    let mut entries = Vec::new();
    for (name, path) in files {
        entries.push((name.clone(), fs_err::metadata(path)?.len()));
    }
    check(&entries).map_err(io::Error::other)?;
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().last_modified_time(DateTime::default());
    for ((name, path), (_, size)) in files.iter().zip(entries) {
        zip.start_file(name, options)?;
        if io::copy(&mut fs_err::File::open(path)?.take(size + 1), &mut zip)? != size {
            return Err(io::Error::other(format!(
                "{name} changed while it was read"
            )));
        }
    }
    let bytes = zip.finish()?.into_inner();
    match bytes.len() as u64 > LARGEST_MIB << 20 {
        true => Err(io::Error::other(too_large("its zip", LARGEST_MIB))),
        false => Ok(bytes),
    }
}

/// Checks a zip's entries, each a name and a size. The name of a directory ends in a slash.
fn check(entries: &[(String, u64)]) -> Result<(), String> {
    if entries.len() > MAX_FILES {
        return Err(format!("it has more than {MAX_FILES} files"));
    }
    let (mut total, mut spellings) = (0u64, HashMap::new());
    for (name, size) in entries {
        if name.len() > LONGEST_NAME {
            return Err(format!("a file's name is longer than {LONGEST_NAME} bytes"));
        }
        let path = name.strip_suffix('/').unwrap_or(name);
        if !path.split('/').all(is_portable) {
            return Err(format!(
                "{name:?} is not a name that a module's file may have"
            ));
        }
        let is_marker = |step: &str| step.eq_ignore_ascii_case("cue.mod");
        let mut steps = path.split('/');
        if steps.next().is_some_and(is_marker) && !name.starts_with("cue.mod/")
            || steps.any(is_marker)
        {
            return Err(format!(
                "{name:?}: cue.mod may only be a directory at the top"
            ));
        }
        // Names that differ only in case collide on some file systems.
        let folders = path.match_indices('/').map(|(at, _)| &name[..=at]);
        for spelling in folders.chain([name.as_str()]) {
            let folded = spelling.trim_end_matches('/').to_lowercase();
            let first = *spellings.entry(folded).or_insert(spelling);
            if first != spelling {
                return Err(format!("the names {first:?} and {spelling:?} collide"));
            }
        }
        if [MODULE_FILE, "LICENSE"].contains(&path) && *size > LARGEST_SPECIAL_MIB << 20 {
            return Err(too_large(name, LARGEST_SPECIAL_MIB));
        }
        total = total.saturating_add(*size);
    }
    if total > LARGEST_MIB << 20 {
        return Err(too_large("its content", LARGEST_MIB));
    }
    match entries.iter().any(|(name, _)| name == MODULE_FILE) {
        true => Ok(()),
        false => Err(format!("it has no {MODULE_FILE}")),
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

pub fn too_large(what: &str, limit_mib: u64) -> String {
    format!("{what} is larger than the limit of {limit_mib} MiB")
}
