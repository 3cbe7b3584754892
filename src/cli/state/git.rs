//! The revision that the log names.

use std::path::Path;
use std::process::{Command, Stdio};

use super::open::{IDENTITY, PASSPHRASES};

const REVISION_DIGITS: usize = 12;

/// A label, so a root outside a repository, or a machine without git, simply has none.
pub fn revision(root: &Path) -> Option<String> {
    let root = root.canonicalize().ok()?;
    (root.ancestors()).find(|folder| folder.join(".git").exists())?;
    let mut git = Command::new("git");
    git.args([
        "describe",
        "--always",
        "--dirty",
        "--abbrev=40",
        "--exclude=*",
    ]);
    for variable in PASSPHRASES.into_iter().chain([IDENTITY]) {
        git.env_remove(variable);
    }
    let answer = git.current_dir(&root).stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8(answer.stdout).ok()?;
    let dirty = text.find('-').map_or("", |at| text[at..].trim_end());
    Some(format!("{}{dirty}", text.get(..REVISION_DIGITS)?))
}
