//! Checks out one commit of a module's repository.

use std::path::Path;

use percent_encoding::percent_decode_str;
use url::Url;
use walkdir::WalkDir;

use super::error::Cause;
use super::origin::Repository;
use crate::git::{GitError, run_isolated as git};

/// Fills the empty `folder` with `commit`, or else with the ref in the address, and returns the
/// commit. No `.git` is left there, since its configuration would hold the address's credentials.
pub fn check_out(
    repository: &Repository,
    commit: Option<&str>,
    folder: &Path,
) -> Result<String, Cause> {
    let url = &repository.url;
    let run = |arguments: &[&str]| {
        git(folder, arguments).map_err(|error| Cause::Git(without_credentials(error, url)))
    };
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
        // No server lets a commit be fetched by a short hash, and some refuse to fetch one without
        // its history.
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
    // Without this check, git would use an enclosing repository.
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

/// Masks the credentials of `url` in what git has said.
fn without_credentials(error: GitError, url: &Url) -> GitError {
    let GitError::Failed { stderr } = error else {
        return error;
    };
    let user = Some(url.username()).filter(|_| url.scheme() != "ssh");
    let mut secrets: Vec<_> = (url.password().into_iter().chain(user))
        .flat_map(|text| [text.into(), percent_decode_str(text).decode_utf8_lossy()])
        .filter(|text| !text.is_empty())
        .collect();
    secrets.sort_by_key(|text| std::cmp::Reverse(text.len()));
    let stderr = (secrets.iter()).fold(stderr, |text, it| text.replace(&**it, "***"));
    GitError::Failed { stderr }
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
