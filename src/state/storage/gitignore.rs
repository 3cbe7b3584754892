//! Keeps an unsealed state in a directory out of git, where its secrets would stay for ever.
//!
//! A state that git tracks already is left alone. Its head would go on being committed while its
//! new objects were not, and every other clone would have a broken state.

use std::io;
use std::path::Path;

use crate::atomic_file::write_durably;
use crate::state::store::{StoreError, StoreOperation, unless_absent};

const FILE: &str = ".gitignore";
/// The rules name each file, rather than `*`, because the directory may hold other files too.
const RULES: &str = "\
# pravo: this state is not sealed, so it holds secrets in the clear.
/meta.json
/rec/
/plans/
/policy/
/outputs.json
/gc.json
/.lock
";
const IGNORE_ITSELF: &str = "/.gitignore\n";

/// Adds or removes the rules in the `.gitignore` of `directory`, and keeps the rest of the file.
pub fn update(directory: &Path, ignores: bool) -> Result<(), StoreError> {
    let path = directory.join(FILE);
    edit(&path, ignores).map_err(|error| StoreError::of_file(StoreOperation::Write, &path, &error))
}

fn edit(path: &Path, ignores: bool) -> io::Result<()> {
    let text = unless_absent(std::fs::read_to_string(path))?.unwrap_or_default();
    let updated = match (ignores, text.contains(RULES)) {
        (true, false) if text.is_empty() => [RULES, IGNORE_ITSELF].concat(),
        (true, false) => [&text, "\n", RULES].concat(),
        (false, true) if text == [RULES, IGNORE_ITSELF].concat() => {
            return std::fs::remove_file(path);
        }
        (false, true) => text.replace(RULES, ""),
        _ => return Ok(()),
    };
    write_durably(path, updated.as_bytes())
}
