//! Lists the files to publish of a module whose `source` is git.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::error::{PublishError, Result};

const LICENSE: &str = "LICENSE";

pub struct Commit {
    /// Each file's name in the module, and its path.
    pub files: Vec<(String, PathBuf)>,
    /// What cue records of the commit in a manifest.
    pub annotations: BTreeMap<String, String>,
}

/// The module's files as of the last commit. Uncommitted changes are an error.
pub fn committed(module: &Path) -> Result<Commit> {
    let top = git(module, &["rev-parse", "--show-toplevel"])?;
    let top = Path::new(top.trim_end_matches('\n'));
    let mut files = tracked(module, ".")?;
    // A module in a subfolder of a repository is published with the repository's licence, unless it
    // has its own.
    if !files.iter().any(|(name, _)| name == LICENSE) {
        files.extend(tracked(top, LICENSE)?);
    }
    let last = ["log", "-1", "--no-show-signature", "--format=%H %cI"];
    let last = git(module, &last)?;
    let (commit, time) = last.trim_end().split_once(' ').unwrap_or_default();
    let time = (time.parse::<jiff::Timestamp>()).map_or(time.to_owned(), |it| it.to_string());
    let facts = [("type", "git"), ("commit", commit), ("commit-time", &time)];
    let facts = facts.map(|(name, fact)| (format!("org.cuelang.vcs-{name}"), fact.to_owned()));
    Ok(Commit {
        files,
        annotations: facts.into(),
    })
}

fn tracked(directory: &Path, within: &str) -> Result<Vec<(String, PathBuf)>> {
    let changes = git(directory, &["status", "--porcelain", "--", within])?;
    if let Some(change) = changes.lines().next() {
        return Err(PublishError::Uncommitted(change.trim().to_owned()).into());
    }
    let names = git(directory, &["ls-files", "-z", "--", within])?;
    let names = names.split_terminator('\0');
    Ok(names
        .map(|it| (it.to_owned(), directory.join(it)))
        .collect())
}

fn git(directory: &Path, arguments: &[&str]) -> Result<String> {
    crate::git::run(directory, arguments).map_err(|cause| {
        let arguments = arguments.join(" ");
        PublishError::Git { arguments, cause }.into()
    })
}
