//! Finds the inputs in directories that also hold other files.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{Input, InputError, ReadOptions, unreadable};
use crate::policy::files::{display_path, files_except, name_of};

/// The directories that tools keep for themselves. Names that start with `..` are skipped too,
/// since a mounted ConfigMap has copies in `..data` and the like.
const TOOL_DIRECTORIES: [&str; 3] = [".git", ".terraform", "cue.mod"];

pub struct InputSearch<'a> {
    ignored: GlobSet,
    /// The patterns that start with a slash, without it.
    anchored: GlobSet,
    options: &'a ReadOptions,
}

pub struct CandidateFile {
    pub path: PathBuf,
    /// The user gave this very file, not a directory that has it.
    pub is_named: bool,
}

impl CandidateFile {
    /// Divides files into batches that are small enough to be in memory together. A large file is a
    /// batch by itself.
    pub fn batches(files: &[CandidateFile]) -> impl Iterator<Item = &[CandidateFile]> {
        const MAX_FILES: u64 = 1024;
        const MAX_BYTES: u64 = 4 << 20;
        // A file that cannot be read is reported when its turn comes.
        let size = |file: &CandidateFile| file.path.metadata().map_or(0, |it| it.len());
        let mut rest = files;
        std::iter::from_fn(move || {
            let totals = rest.iter().scan(0, |total, file| {
                *total += size(file).max(MAX_BYTES / MAX_FILES);
                Some(*total)
            });
            let count = totals.take_while(|&total| total <= MAX_BYTES).count();
            rest.split_off(..count.max(1))
        })
    }
}

impl<'a> InputSearch<'a> {
    /// As in `.gitignore`, a pattern with no slash but at its end matches a name at any depth,
    /// and one that starts with a slash is anchored at the searched directory. That one may be an
    /// absolute path too.
    pub fn new(
        ignored: &[String],
        options: &'a ReadOptions,
    ) -> Result<InputSearch<'a>, InputError> {
        let anchored = ignored.iter().filter(|pattern| pattern.starts_with('/'));
        Ok(InputSearch {
            ignored: glob_set(ignored.iter(), "./")?,
            anchored: glob_set(anchored, "/")?,
            options,
        })
    }

    /// The file itself, or those in a directory that may be inputs.
    pub fn find(&self, root: &Path) -> Result<Vec<CandidateFile>, InputError> {
        // A pattern may start from the working directory, or from the one that is searched.
        let is_ignored = |path: &Path| {
            let inner = path.strip_prefix(root).unwrap_or(path);
            self.anchored.is_match(inner)
                || self.ignored.is_match(inner)
                || self.ignored.is_match(display_path(path))
        };
        let is_left_out = |path: &Path| {
            let name = name_of(path);
            TOOL_DIRECTORIES.contains(&&*name) || name.starts_with("..") || is_ignored(path)
        };
        let all = ["json", "yaml", "yml", "toml"];
        let extensions = if self.options.as_data {
            &all[..]
        } else {
            &all[..3]
        };
        let files = files_except(root, Some(extensions), is_left_out);
        let mut files = files.map_err(|cause| unreadable(&display_path(root), cause))?;
        if files.is_empty() {
            let extensions = extensions.iter().map(|it| format!(".{it}"));
            let why = format!("it has no {} file", Vec::from_iter(extensions).join(", "));
            return Err(InputError::NoInput(display_path(root), why));
        }
        files.retain(|path| path != root || !self.ignored.is_match(display_path(path)));
        let candidate = |path: PathBuf| CandidateFile {
            is_named: path == root,
            path,
        };
        Ok(files.into_iter().map(candidate).collect())
    }

    /// Returns `None` for a file that was found in a directory and turns out not to be an input.
    pub fn read(&self, file: &CandidateFile) -> Result<Option<Input>, InputError> {
        match Input::from_file(&file.path, self.options) {
            Err(InputError::NotAnInput { .. }) if !file.is_named => Ok(None),
            Err(InputError::Syntax(error)) if !file.is_named => {
                Err(InputError::DiscoveredSyntax(error))
            }
            other => other.map(Some),
        }
    }
}

/// Matches each pattern without its `prefix`, and everything below what it names.
fn glob_set<'a>(
    patterns: impl Iterator<Item = &'a String>,
    prefix: &str,
) -> Result<GlobSet, InputError> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let plain = pattern.trim_start_matches(prefix).trim_end_matches('/');
        let depth = if pattern.trim_end_matches('/').contains('/') {
            ""
        } else {
            "**/"
        };
        for inside in ["", "/**"] {
            let glob = format!("{depth}{plain}{inside}");
            let glob = GlobBuilder::new(&glob).literal_separator(true).build();
            set.add(glob.map_err(|cause| InputError::Pattern(pattern.clone(), cause))?);
        }
    }
    (set.build()).map_err(|cause| InputError::Pattern(String::new(), cause))
}
