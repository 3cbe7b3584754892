//! Input paths that all the `cue` commands accept: files, `-` for stdin, and `DIR/...` for a tree.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use pravo_cue::load::{read_source, read_stream};
use pravo_cue::{Diagnostic, Source};
use walkdir::WalkDir;

use crate::cli::Failure;

pub const STDIN: &str = "-";

/// Reads a file, or standard input for `-`.
pub fn read_input(path: &Path) -> Result<Arc<Source>, Diagnostic> {
    match path == Path::new(STDIN) {
        true => read_stream(std::io::stdin(), STDIN),
        false => read_source(path, &display_name(path)),
    }
}

/// The name that messages give a file: `./a.cue` for `a.cue`.
fn display_name(path: &Path) -> String {
    match path.components().next() {
        Some(Component::Normal(_)) => format!("./{}", path.display()),
        _ => path.display().to_string(),
    }
}

/// The directories that `DIR/...` stands for, if the argument has that form. As in cue, other
/// modules, `cue.mod`, `testdata` and names that start with `.` or `_` are skipped.
pub fn directories_under(argument: &str) -> Result<Option<Vec<PathBuf>>, Failure> {
    let Some(top) = argument.strip_suffix("/...") else {
        return Ok(None);
    };
    let walk = WalkDir::new(top)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            let is_hidden = matches!(&*name, "cue.mod" | "testdata")
                || name.starts_with(['.', '_'])
                || entry.path().join("cue.mod").exists();
            entry.depth() == 0 || entry.file_type().is_dir() && !is_hidden
        });
    let directories = walk.map(|entry| entry.map(walkdir::DirEntry::into_path));
    directories
        .collect::<Result<_, _>>()
        .map(Some)
        .map_err(Failure::error)
}
