//! Reads the small text files that hold keys, which people copy, mail and edit by hand.

use std::io::{self, Read};
use std::path::Path;

use age::secrecy::zeroize::Zeroizing;

const MAX_FILE_BYTES: usize = 64 << 10;

/// Errors do not name the file, so the caller must.
pub fn read(path: &Path) -> io::Result<Zeroizing<String>> {
    // The full capacity is reserved, so that no reallocation leaves a copy of a secret behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_FILE_BYTES + 2));
    (std::fs::File::open(path)?.take(MAX_FILE_BYTES as u64 + 1)).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than 64 KiB"));
    }
    let text = Zeroizing::new(encoding_rs::UTF_8.decode(&bytes).0.into_owned());
    // Programs disagree on whether a bare carriage return ends a comment, so a reviewer could miss
    // a key that follows one.
    if text.lines().any(|line| line.trim_end().contains('\r')) {
        return Err(io::Error::other(
            "a line ends in a bare carriage return; save it with LF or CRLF line ends",
        ));
    }
    Ok(text)
}
