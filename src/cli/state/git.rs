//! Asks git about a root: its revision, and whether certain files are committed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::open::{IDENTITY, PASSPHRASES};

const REVISION_DIGITS: usize = 12;

/// The abbreviated commit, with `-dirty` if there are local changes. It is only a label, so outside
/// a repository or without git it is simply `None`.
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

/// Whether a file may have come with a checkout. In a repository that git cannot read, every file
/// is assumed to have.
pub fn may_be_committed(directory: &Path, name: &Path) -> bool {
    let pattern = format!(":(icase){}", name.display());
    let listed = ask_git(directory, &["ls-files", "--", &pattern]);
    listed.map_or_else(|| repository(directory).is_some(), |it| !it.is_empty())
}

/// The directory's real path, if it is in a repository.
fn repository(directory: &Path) -> Option<PathBuf> {
    let directory = directory.canonicalize().ok()?;
    let is_inside = (directory.ancestors()).any(|folder| folder.join(".git").exists());
    is_inside.then_some(directory)
}

fn ask_git(directory: &Path, arguments: &[&str]) -> Option<String> {
    let directory = repository(directory)?;
    let mut git = Command::new("git");
    git.args(arguments).current_dir(&directory);
    for variable in PASSPHRASES.into_iter().chain([IDENTITY]) {
        git.env_remove(variable);
    }
    let output = git.stdin(Stdio::null()).output().ok()?;
    String::from_utf8(output.stdout)
        .ok()
        .filter(|_| output.status.success())
}
