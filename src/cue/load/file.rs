//! Finding and reading files.

use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::parallel::for_chunks_in_parallel;
use crate::{Class, Diagnostic, Source};

pub(super) const MAX_FILE_MIB: u64 = 256;
const PART_BYTES: usize = 4 << 20;

#[derive(Debug, thiserror::Error)]
#[error("the text is not valid {encoding}; save it as UTF-8")]
pub struct NotText {
    encoding: &'static str,
}

/// Reads UTF-8, or the encoding that a byte order mark names.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, encoding, true) => Err(NotText {
            encoding: encoding.name(),
        }),
    }
}

/// [`decode`], with no copy made of a text that is UTF-8 already.
pub fn into_text(bytes: Vec<u8>) -> Result<String, NotText> {
    match String::from_utf8(bytes) {
        Ok(text) if !text.starts_with('\u{feff}') => Ok(text),
        Ok(text) => decode(text.as_bytes()),
        Err(other) => decode(other.as_bytes()),
    }
}

/// Reads the file at `path`, which messages will call `name`.
pub fn read_source(path: &Path, name: &str) -> Result<Arc<Source>, Diagnostic> {
    named(read_file(path, MAX_FILE_MIB), name)
}

/// Reads a stream to its end.
pub fn read_stream(stream: impl Read, name: &str) -> Result<Arc<Source>, Diagnostic> {
    named(read_bytes(stream, 0, MAX_FILE_MIB), name)
}

fn named(bytes: io::Result<Vec<u8>>, name: &str) -> Result<Arc<Source>, Diagnostic> {
    let text = bytes.and_then(|bytes| into_text(bytes).map_err(io::Error::other));
    let refuse = |cause| Diagnostic::new(Class::Source, format!("cannot read {name}: {cause}"));
    Ok(Source::new(name, text.map_err(refuse)?))
}

/// Reads a file, unless it is larger than the limit. An error does not include the file's name.
pub fn read_file(path: &Path, limit_mib: u64) -> io::Result<Vec<u8>> {
    let file = std::fs::File::open(path)?;
    match file.metadata()?.len() {
        size if (2 * PART_BYTES as u64..=limit_mib << 20).contains(&size) => {
            read_in_parts(&file, size as usize)
        }
        size => read_bytes(&file, size, limit_mib),
    }
}

/// Reads a large file on all cores. Most of the time is spent by the kernel zeroing the buffer's
/// pages, which the cores can do in parallel.
fn read_in_parts(file: &std::fs::File, size: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; size];
    let outcomes = for_chunks_in_parallel(&mut bytes, PART_BYTES, |offset, part, (): &mut ()| {
        file.read_exact_at(part, offset as u64)
    });
    outcomes.into_iter().collect::<io::Result<()>>()?;
    Ok(bytes)
}

/// Reads a stream of at most `limit_mib`. `size` is its expected length, or 0 if that is not known,
/// as for a pipe.
pub fn read_bytes(stream: impl Read, size: u64, limit_mib: u64) -> io::Result<Vec<u8>> {
    let limit = limit_mib << 20;
    if size <= limit {
        // One buffer that doubled as it filled would need several times the memory of its content.
        let (mut parts, mut stream, mut expected) = (Vec::new(), stream.take(limit + 1), size);
        loop {
            let (mut part, room) = (Vec::new(), (expected + 1).max(PART_BYTES as u64));
            part.try_reserve_exact(expected as usize + 1)?;
            let length = stream.by_ref().take(room).read_to_end(&mut part)?;
            parts.push(part);
            if (length as u64) < room {
                break;
            }
            expected = PART_BYTES as u64 - 1;
        }
        if stream.limit() > 0 {
            return Ok(<[_; 1]>::try_from(parts).map_or_else(|all| all.concat(), |[only]| only));
        }
    }
    let cause = format!("it is larger than the limit of {limit_mib} MiB");
    Err(io::Error::other(cause))
}

/// The key by which cue sorts the files that are named to it: the shallowest first, then by name.
pub fn file_order(source: &Source) -> (usize, String) {
    let name = source.name().trim_start_matches("./");
    (name.matches('/').count(), name.to_owned())
}

/// Whether a path has this extension. Case is ignored, since some editors and file systems change
/// it.
pub fn has_extension(path: impl AsRef<Path>, wanted: &str) -> bool {
    let extension = path.as_ref().extension();
    extension.is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// `path` relative to `base`, as messages show it: `./main.cue`, or `../cue.mod/module.cue`.
pub(super) fn name_from(base: &Path, path: &Path) -> String {
    let mut upwards = base.ancestors().enumerate();
    match upwards.find_map(|(up, shared)| Some((up, path.strip_prefix(shared).ok()?))) {
        Some((0, below)) => format!("./{}", below.display()),
        Some((up, below)) => format!("{}{}", "../".repeat(up), below.display()),
        None => path.display().to_string(),
    }
}

/// The CUE files of a directory, sorted by name. Names that start with `.` or `_` are left out.
pub fn cue_files(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs_err::read_dir(directory)? {
        let entry = entry?;
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let left_out = name.starts_with(['.', '_']);
        if has_extension(&*name, "cue") && !left_out && !entry.path().is_dir() {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}
