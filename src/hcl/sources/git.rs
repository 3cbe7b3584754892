//! Checks out one commit by running `git`, so that the user's keys and credential helpers apply.

use std::path::Path;
use std::process::Command;

use percent_encoding::percent_decode_str;
use url::Url;
use walkdir::WalkDir;

use super::error::Cause;
use super::origin::Repository;
use crate::modules::run_git;

/// Unset for each command, since a git hook that runs pravo has them set for its own repository.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];
/// The files must be the same on every machine, since they have one checksum.
const SETTINGS: [&str; 4] = [
    "core.autocrlf=false",
    "core.eol=lf",
    "core.symlinks=true",
    "core.hooksPath=/dev/null",
];

/// Fills the empty `folder` with `commit`, or else with the ref in the address, and returns the
/// commit. No `.git` is left there, since its configuration would hold the address's credentials.
pub fn check_out(
    repository: &Repository,
    commit: Option<&str>,
    folder: &Path,
) -> Result<String, Cause> {
    let url = &repository.url;
    let run = |arguments: &[&str]| git(folder, arguments).map_err(|stderr| failure(&stderr, url));
    let wanted = commit.or(repository.reference.as_deref()).unwrap_or("HEAD");
    run(&["init", "--quiet", "--template="])?;
    run(&["remote", "add", "--", "origin", url.as_str()])?;
    let found = match run(&[
        "fetch",
        "--quiet",
        "--depth=1",
        "--no-tags",
        "origin",
        wanted,
    ]) {
        Ok(_) => run(&["rev-parse", "--verify", "FETCH_HEAD^{commit}"])?,
        // No server serves a commit by a short hash, and some serve none without its history.
        Err(_) => {
            run(&["fetch", "--quiet", "--tags", "origin"])?;
            if wanted == "HEAD" {
                run(&["remote", "set-head", "origin", "--auto"])?;
            }
            let mut names = [wanted.to_owned(), format!("origin/{wanted}")].into_iter();
            let resolve =
                |name| run(&["rev-parse", "--verify", &format!("{name}^{{commit}}")]).ok();
            (names.find_map(resolve)).ok_or_else(|| Cause::NoReference(wanted.to_owned()))?
        }
    };
    let found = found.trim();
    run(&["checkout", "--quiet", "--detach", found])?;
    if folder.join(".gitmodules").exists() {
        run(&["submodule", "--quiet", "update", "--init", "--recursive"])?;
    }
    remove_repositories(folder)?;
    Ok(found.to_owned())
}

/// The state of an existing clone, such as one that OpenTofu made.
pub struct Checkout {
    pub commit: String,
    /// The files of the commit, unless one of them has been edited.
    pub files: Option<Vec<String>>,
}

pub fn inspect(folder: &Path) -> Option<Checkout> {
    // Otherwise git would answer for a repository further up.
    folder.join(".git").join("HEAD").exists().then_some(())?;
    let commit = git(folder, &["rev-parse", "--verify", "HEAD"]).ok()?;
    let status = [
        "--no-optional-locks",
        "status",
        "--porcelain",
        "--untracked-files=no",
    ];
    let is_clean = git(folder, &status).is_ok_and(|changes| changes.is_empty());
    let files = git(folder, &["ls-files", "-z", "--recurse-submodules"]);
    let files = files.ok().filter(|_| is_clean);
    Some(Checkout {
        commit: commit.trim().to_owned(),
        files: files.map(|names| names.split_terminator('\0').map(Into::into).collect()),
    })
}

fn git(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let mut git = Command::new("git");
    for variable in REPOSITORY_VARIABLES {
        git.env_remove(variable);
    }
    let settings = SETTINGS.iter().flat_map(|setting| ["-c", setting]);
    run_git(git.args(settings).args(arguments).current_dir(folder))
}

/// The error for git's output, with the credentials of `url` masked: git sometimes quotes the URL.
fn failure(stderr: &str, url: &Url) -> Cause {
    let user = Some(url.username()).filter(|_| url.scheme() != "ssh");
    let mut secrets: Vec<_> = (url.password().into_iter().chain(user))
        .flat_map(|text| [text.into(), percent_decode_str(text).decode_utf8_lossy()])
        .filter(|text| !text.is_empty())
        .collect();
    secrets.sort_by_key(|text| std::cmp::Reverse(text.len()));
    let masked = (secrets.iter()).fold(stderr.to_owned(), |text, it| text.replace(&**it, "***"));
    Cause::Git(masked)
}

fn remove_repositories(folder: &Path) -> std::io::Result<()> {
    let mut entries = WalkDir::new(folder).into_iter();
    while let Some(entry) = entries.next().transpose()? {
        match (entry.file_name() == ".git", entry.file_type().is_dir()) {
            (true, true) => {
                entries.skip_current_dir();
                fs_err::remove_dir_all(entry.path())?;
            }
            (true, false) => fs_err::remove_file(entry.path())?,
            (false, _) => {}
        }
    }
    Ok(())
}
