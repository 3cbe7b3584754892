//! Runs the user's `git`, so that their keys and credential helpers apply.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::providers::hide_variables;

/// A git hook that runs pravo has these set for its own repository.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];
/// With these, a checkout has the same files on every machine.
const NEUTRAL_SETTINGS: [&str; 4] = [
    "core.autocrlf=false",
    "core.eol=lf",
    "core.symlinks=true",
    "core.hooksPath=/dev/null",
];

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("cannot run git: {0}")]
    Spawn(io::Error),
    #[error("a name is not UTF-8")]
    NotUtf8,
    /// git may quote the URL of a remote, with any credentials in it.
    #[error("{stderr}")]
    Failed { stderr: String },
}

/// Runs git in the user's own repository, as they would, and returns its stdout.
pub fn run(directory: &Path, arguments: &[&str]) -> Result<String, GitError> {
    output(Command::new("git"), directory, arguments)
}

/// Like [`run`], for a clone whose files must not depend on who runs pravo, or from where.
pub fn run_isolated(directory: &Path, arguments: &[&str]) -> Result<String, GitError> {
    let mut git = Command::new("git");
    for variable in REPOSITORY_VARIABLES {
        git.env_remove(variable);
    }
    git.args(NEUTRAL_SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    output(git, directory, arguments)
}

fn output(mut git: Command, directory: &Path, arguments: &[&str]) -> Result<String, GitError> {
    hide_variables(&mut git);
    git.args(arguments).current_dir(directory);
    let output = git.stdin(Stdio::null()).output().map_err(GitError::Spawn)?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        return Err(GitError::Failed { stderr });
    }
    String::from_utf8(output.stdout).map_err(|_| GitError::NotUtf8)
}
