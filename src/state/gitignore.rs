//! Keeps an unsealed state in a directory out of git, where its secrets would stay for ever.
//!
//! A state that git tracks already is left alone. Its head would go on being committed while its
//! new objects were not, and every other clone would have a broken state.

use std::io::{self, ErrorKind};
use std::path::Path;

use super::format::{Head, Phase};
use super::open::Shared;
use super::store::{StoreError, unless_absent, write_durably};
use super::{Location, Result};

const FILE: &str = ".gitignore";
/// By name, since a state may share its directory.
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
const ITSELF: &str = "/.gitignore\n";

impl Shared {
    /// Call before anything is written for this head.
    pub fn update_gitignore(&self, head: &Head) -> Result<()> {
        let Location::Local(directory) = &self.location else {
            return Ok(());
        };
        let is_sealed = (head.seal.as_ref()).is_some_and(|seal| seal.phase == Phase::Sealed);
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

/// Whatever else the file holds stays.
fn update(path: &Path, ignores: bool) -> io::Result<()> {
    let text = unless_absent(std::fs::read_to_string(path))?.unwrap_or_default();
    let updated = match (ignores, text.contains(RULES)) {
        (true, false) if text.is_empty() => [RULES, ITSELF].concat(),
        (true, false) => [&text, "\n", RULES].concat(),
        (false, true) if text == [RULES, ITSELF].concat() => return std::fs::remove_file(path),
        (false, true) => text.replace(RULES, ""),
        _ => return Ok(()),
    };
    write_durably(path, updated.as_bytes())
}
