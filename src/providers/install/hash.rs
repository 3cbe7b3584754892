//! Computes and caches a package's two checksums: `zh:` of its zip, and `h1:` of the files in it.

use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use crate::atomic_file::write_if_changed;

pub const OF_FILES: &str = "h1:";
pub const OF_ZIP: &str = "zh:";

pub fn of_zip(zip: &Path) -> io::Result<String> {
    Ok(format!("{OF_ZIP}{}", sha256(zip)?))
}

pub fn of_folder(folder: &Path) -> io::Result<String> {
    of_listing(files(folder)?)
}

/// The `h1:` that OpenTofu computes for a zip that is unpacked in `folder`. It differs from the
/// folder's if the zip has entries for directories, which count as empty files, or names like
/// `./a`.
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
        // A name with a line break could forge further lines of the listing.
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

/// Like [`of_folder`], but cached under `home` until a file's metadata changes. A provider can be
/// over a gigabyte, and every plan checks it against the lock.
pub fn of_folder_cached(folder: &Path, home: &Path) -> io::Result<String> {
    let cache_file = folder_cache_file(folder, home)?;
    match fs_err::read_to_string(&cache_file) {
        Ok(hash) if hash.starts_with(OF_FILES) => Ok(hash),
        _ => {
            let hash = of_folder(folder)?;
            // If the cache cannot be written, the next run only has to hash again.
            let _ = write_if_changed(&cache_file, &hash);
            Ok(hash)
        }
    }
}

/// Caches a folder's hash, so that the first plan after a download need not read the package again.
pub fn cache_folder_hash(folder: &Path, hash: &str, home: &Path) -> io::Result<()> {
    write_if_changed(&folder_cache_file(folder, home)?, hash).map(drop)
}

/// Caches the `h1:` that belongs to a `zh:`, so that the zip need not be downloaded to learn it.
pub fn cache_zip_contents(zip_hash: &str, files_hash: &str, home: &Path) -> io::Result<()> {
    write_if_changed(&zip_cache_file(zip_hash, home), files_hash).map(drop)
}

pub fn zip_has_contents(zip_hash: &str, files_hash: &str, home: &Path) -> bool {
    fs_err::read_to_string(zip_cache_file(zip_hash, home)).is_ok_and(|cached| cached == files_hash)
}

fn zip_cache_file(zip_hash: &str, home: &Path) -> PathBuf {
    home.join("hashes")
        .join(hex::encode(Sha256::digest(zip_hash)))
}

/// The file that caches a folder's hash. Its name depends on the names and stamps of all the files.
fn folder_cache_file(folder: &Path, home: &Path) -> io::Result<PathBuf> {
    let mut stamps = Sha256::new();
    for (name, path) in files(folder)? {
        stamps.update(format!("{name}\0{}\0", stamp(&path)?));
    }
    Ok(home.join("hashes").join(hex::encode(stamps.finalize())))
}

/// A fingerprint of a file's metadata that changes whenever its content does. It includes the
/// ctime, which a program cannot set back as it can the mtime.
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
