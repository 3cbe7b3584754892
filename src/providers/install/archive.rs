//! Unpacking the zip of a provider or a module.

use std::io::{self, BufReader, Read};
use std::path::{Component, Path};

use fs_err::os::unix::fs::OpenOptionsExt;
use zip::ZipArchive;

use super::error::Problem;

const LARGEST_GIB: u64 = 16;

/// Makes only folders and plain files, and only below `folder`. Returns the entries' names.
pub fn unpack(zip: &Path, folder: &Path) -> Result<Vec<String>, Problem> {
    let damaged = |cause: zip::result::ZipError| Problem::Archive(cause.to_string());
    let mut archive = ZipArchive::new(BufReader::new(fs_err::File::open(zip)?)).map_err(damaged)?;
    let mut allowance = LARGEST_GIB << 30;
    let mut names = Vec::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(damaged)?;
        let name = entry.name().map_err(damaged)?.into_owned();
        let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(&name).components().all(is_plain) || name.contains('\\') {
            return Err(Problem::Archive(format!(
                "{name:?} leads out of the package's folder"
            )));
        }
        if entry.is_symlink() {
            return Err(Problem::Archive(format!("{name:?} is a symbolic link")));
        }
        let path = folder.join(&name);
        names.push(name.clone());
        if entry.is_dir() {
            fs_err::create_dir_all(path)?;
            continue;
        }
        let size = entry.size();
        allowance = (allowance.checked_sub(size))
            .ok_or_else(|| Problem::Archive(format!("it holds more than {LARGEST_GIB} GiB")))?;
        // A zip made on Windows has no modes at all.
        let is_executable = name.starts_with("terraform-provider-")
            || entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0);
        fs_err::create_dir_all(path.parent().unwrap_or(folder))?;
        let mut options = fs_err::OpenOptions::new();
        options.mode(if is_executable { 0o755 } else { 0o644 });
        let mut file = options.write(true).create_new(true).open(path)?;
        // Reading one byte past the end makes the zip check its CRC.
        if io::copy(&mut entry.by_ref().take(size + 1), &mut file)? != size {
            return Err(Problem::Archive(format!(
                "{name:?} is not the size that it claims"
            )));
        }
        file.sync_all()?;
    }
    Ok(names)
}
