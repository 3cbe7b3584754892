//! The two checksums of a package: `zh:` of its zip, and `h1:` of the files in it.

use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use super::write_if_changed;

pub const OF_FILES: &str = "h1:";
pub const OF_ZIP: &str = "zh:";

pub fn of_zip(zip: &Path) -> io::Result<String> {
    Ok(format!("{OF_ZIP}{}", sha256(zip)?))
}

pub fn of_folder(folder: &Path) -> io::Result<String> {
    of_listing(files(folder)?)
}

/// The `h1:` that OpenTofu computes for a zip that is unpacked in `folder`. It differs from the
/// folder's if the zip has entries for directories, which count as empty files, or names like `./a`.
pub fn of_entries(folder: &Path, names: &[String]) -> io::Result<String> {
    let entries = names.iter().map(|name| (name.clone(), folder.join(name)));
    of_listing(entries.collect())
}

fn of_listing(mut entries: Vec<(String, PathBuf)>) -> io::Result<String> {
    entries.sort();
    let sums = entries.into_iter().map(|(name, path)| {
        let sum = match name.ends_with('/') {
            true => hex::encode(Sha256::digest(b"")),
            false => sha256(&path)?,
        };
        Ok((name, sum))
    });
    let sums = sums.collect::<io::Result<Vec<_>>>()?;
    of_sums(sums.iter().map(|(name, sum)| (&**name, &**sum)))
}

/// The `h1:` of files with these names and checksums, which are sorted by name.
pub fn of_sums<'a>(sums: impl IntoIterator<Item = (&'a str, &'a str)>) -> io::Result<String> {
    let mut listing = Sha256::new();
    for (name, sum) in sums {
        // Such a name could pass for several lines of the listing.
        if name.contains('\n') {
            return Err(io::Error::other(format!(
                "the name {name:?} has a line break"
            )));
        }
        listing.update(format!("{sum}  {name}\n"));
    }
    Ok(format!(
        "{OF_FILES}{}",
        BASE64_STANDARD.encode(listing.finalize())
    ))
}

/// Like [`of_folder`], but reads the files only if one has changed since it last did.
/// A provider can be over a gigabyte, and every plan checks it against the lock.
pub fn remembered(folder: &Path, home: &Path) -> io::Result<String> {
    let note = note(folder, home)?;
    match fs_err::read_to_string(&note) {
        Ok(hash) if hash.starts_with(OF_FILES) => Ok(hash),
        _ => {
            let hash = of_folder(folder)?;
            // A home that cannot be written costs time, not the run.
            let _ = write_if_changed(&note, &hash);
            Ok(hash)
        }
    }
}

/// Spares the first plan after a download from reading the package again.
pub fn remember(folder: &Path, hash: &str, home: &Path) -> io::Result<()> {
    write_if_changed(&note(folder, home)?, hash).map(drop)
}

/// Notes which files a zip held, so that it need not be downloaded again to learn that.
pub fn remember_zip(zip_hash: &str, files_hash: &str, home: &Path) -> io::Result<()> {
    write_if_changed(&zip_note(zip_hash, home), files_hash).map(drop)
}

pub fn zip_held(zip_hash: &str, files_hash: &str, home: &Path) -> bool {
    fs_err::read_to_string(zip_note(zip_hash, home)).is_ok_and(|noted| noted == files_hash)
}

fn zip_note(zip_hash: &str, home: &Path) -> PathBuf {
    home.join("hashes")
        .join(hex::encode(Sha256::digest(zip_hash)))
}

fn note(folder: &Path, home: &Path) -> io::Result<PathBuf> {
    let mut stamps = Sha256::new();
    for (name, path) in files(folder)? {
        stamps.update(format!("{name}\0{}\0", stamp(&path)?));
    }
    Ok(home.join("hashes").join(hex::encode(stamps.finalize())))
}

/// Changes whenever the file's content does. A program can set the modification time back, but
/// not the change time.
pub fn stamp(file: &Path) -> io::Result<String> {
    let found = fs_err::metadata(file)?;
    let changed = (
        found.ctime(),
        found.ctime_nsec(),
        found.mtime(),
        found.mtime_nsec(),
    );
    Ok(format!(
        "{} {} {} {changed:?}",
        found.dev(),
        found.ino(),
        found.len()
    ))
}

/// Each file's name below `folder` and its path, sorted by name.
fn files(folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).follow_links(true) {
        let entry = entry?;
        if let (true, Ok(name)) = (
            entry.file_type().is_file(),
            entry.path().strip_prefix(folder),
        ) {
            files.push((name.to_string_lossy().into_owned(), entry.path().to_owned()));
        }
    }
    files.sort();
    Ok(files)
}

pub fn sha256(path: &Path) -> io::Result<String> {
    let mut file = fs_err::File::open(path)?;
    let (mut digest, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(digest.finalize())),
            read => digest.update(&buffer[..read]),
        }
    }
}
