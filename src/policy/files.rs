//! Finds the files that hold rules and inputs, and formats their paths for reports.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use pravo_cue::load;

/// Lists the files under `path`. It skips `cue.mod` and hidden names, such as `.git` and the extra
/// copies in a mounted ConfigMap.
pub fn files_under(path: &Path, extensions: Option<&[&str]>) -> std::io::Result<Vec<PathBuf>> {
    files_except(path, extensions, |path| {
        name_of(path).starts_with('.') || name_of(path) == "cue.mod"
    })
}

/// Returns `path` itself if it is a file, and otherwise the files under it at any depth, sorted.
pub fn files_except(
    path: &Path,
    extensions: Option<&[&str]>,
    is_left_out: impl Fn(&Path) -> bool,
) -> std::io::Result<Vec<PathBuf>> {
    if !std::fs::metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_listed = |path: &Path| {
        extensions.is_none_or(|all| all.iter().any(|one| load::has_extension(path, one)))
    };
    let is_wanted = |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_left_out(entry.path());
    // A dangling link, such as an editor's lock file, is an error only if it may have been meant as
    // one of the listed files.
    let is_ignorable = |link: &Path| {
        let is_other =
            name_of(link).starts_with('.') || link.extension().is_some() && !is_listed(link);
        is_left_out(link) || link.is_symlink() && !link.exists() && is_other
    };
    let walk = walkdir::WalkDir::new(path).follow_links(true);
    let mut files = Vec::new();
    for entry in walk.sort_by_file_name().into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_listed(entry.path()) => {
                files.push(entry.into_path());
            }
            Err(error) if !error.path().is_some_and(is_ignorable) => {
                return Err(error.into());
            }
            _ => {}
        }
    }
    Ok(files)
}

pub fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// Formats a path for reports, without a leading `./`.
pub fn display_path(path: &Path) -> String {
    let plain = path.strip_prefix(".").ok();
    let plain = plain.filter(|plain| !plain.as_os_str().is_empty());
    plain.unwrap_or(path).display().to_string()
}
