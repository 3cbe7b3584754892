//! Keeps an unsealed state in a directory out of git, where its secrets would stay for ever.
//!
//! A state that git tracks already is left alone. Its head would go on being committed while its
//! new objects were not, and every other clone would have a broken state.

use std::io::{self, ErrorKind};
use std::path::Path;

use super::format::{Head, SealPhase};
use super::open::StateInner;
use super::store::{StoreError, unless_absent, write_durably};
use super::{Location, Result};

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

impl StateInner {
    /// Adds or removes the ignore rules to suit `head`. Call it before writing anything for that
    /// head.
    pub fn update_gitignore(&self, head: &Head) -> Result<()> {
        let Location::Local(directory) = &self.location else {
            return Ok(());
        };
        let is_sealed = (head.seal.as_ref()).is_some_and(|seal| seal.phase == SealPhase::Sealed);
        let is_tracked = || *(self.is_tracked).get_or_init(|| (self.opener.is_tracked)(directory));
        let path = directory.join(FILE);
        update(&path, !is_sealed && !is_tracked()).map_err(|error| {
            let failure = StoreError::Failed {
                action: "write",
                place: path.display().to_string(),
                cause: error.to_string(),
                denied: error.kind() == ErrorKind::PermissionDenied,
            };
            failure.into()
        })
    }
}

/// Adds or removes `RULES`, and keeps the rest of the file.
fn update(path: &Path, ignores: bool) -> io::Result<()> {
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
