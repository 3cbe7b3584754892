//! Lists the files to publish of a module whose `source` is git, and runs git.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::error::{ModuleError, Result};
use crate::providers::hide_variables;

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
    // A module in a folder of a repository goes out under the repository's licence.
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
        let cause = format!("git has changes that are not committed ({})", change.trim());
        return Err(ModuleError::Unpublishable(cause));
    }
    let names = git(directory, &["ls-files", "-z", "--", within])?;
    let names = names.split_terminator('\0');
    Ok(names
        .map(|it| (it.to_owned(), directory.join(it)))
        .collect())
}

fn git(directory: &Path, arguments: &[&str]) -> Result<String> {
    run_git(Command::new("git").args(arguments).current_dir(directory)).map_err(|cause| {
        ModuleError::Unpublishable(format!("git {}: {cause}", arguments.join(" ")))
    })
}

/// Runs git, and returns its stdout, or its stderr as the error.
pub fn run_git(git: &mut Command) -> std::result::Result<String, String> {
    hide_variables(git.stdin(Stdio::null()));
    let output = git
        .output()
        .map_err(|cause| format!("cannot run git: {cause}"))?;
    match output.status.success() {
        true => String::from_utf8(output.stdout).map_err(|_| "a name is not UTF-8".into()),
        false => Err(String::from_utf8_lossy(&output.stderr).trim().to_owned()),
    }
}
