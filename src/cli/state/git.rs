//! What git knows of a root and its state.

use std::path::Path;
use std::process::{Command, Stdio};

use super::open::{IDENTITY, PASSPHRASES};

const REVISION_DIGITS: usize = 12;

/// A label, so a root outside a repository, or a machine without git, simply has none.
pub fn revision(root: &Path) -> Option<String> {
    let describe = [
        "describe",
        "--always",
        "--dirty",
        "--abbrev=40",
        "--exclude=*",
    ];
    let text = ask_git(root, &describe)?;
    let dirty = text.find('-').map_or("", |at| text[at..].trim_end());
    Some(format!("{}{dirty}", text.get(..REVISION_DIGITS)?))
}

pub fn tracks_state(directory: &Path) -> bool {
    ask_git(directory, &["ls-files", "meta.json"]).is_some_and(|listed| !listed.is_empty())
}

fn ask_git(directory: &Path, arguments: &[&str]) -> Option<String> {
    let directory = directory.canonicalize().ok()?;
    (directory.ancestors()).find(|folder| folder.join(".git").exists())?;
    let mut git = Command::new("git");
    git.args(arguments).current_dir(&directory);
    for variable in PASSPHRASES.into_iter().chain([IDENTITY]) {
        git.env_remove(variable);
    }
    String::from_utf8(git.stdin(Stdio::null()).output().ok()?.stdout).ok()
}
