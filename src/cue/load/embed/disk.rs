//! Finds and reads embedded files, and only those of the package's own module.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::super::file::{MAX_FILE_MIB, name_from};
use super::super::{find_module, load_error, read_file};
use crate::stdlib::matches_glob;
use crate::{Class, Diagnostic};

/// A cycle of symbolic links would let `*/*/*/…` match a vast number of names.
const MAX_MATCHES: usize = 100_000;

/// The directory of a CUE file that embeds.
pub struct EmbedDirectory {
    path: PathBuf,
    /// An embedded file must be under this directory once links are resolved.
    boundary: PathBuf,
    /// Messages name files relative to this directory.
    base: PathBuf,
}

/// What has been embedded so far.
#[derive(Default)]
pub struct EmbeddedFiles {
    /// Each file is read once, so that all readers see the same bytes.
    pub files: BTreeMap<PathBuf, Arc<[u8]>>,
    /// The directories that globs looked in, or would have if they existed.
    pub searched: BTreeSet<PathBuf>,
}

impl EmbedDirectory {
    /// A package under `cue.mod` is not the module's own, so it may embed only from within
    /// `cue.mod`. A package in no module may embed only from within its directory.
    pub fn new(path: PathBuf, base: &Path) -> Result<EmbedDirectory, Diagnostic> {
        let real = fs_err::canonicalize(&path).map_err(|error| load_error(error.to_string()))?;
        let boundary = match find_module(&real) {
            Some(module) if real.starts_with(module.join("cue.mod")) => module.join("cue.mod"),
            Some(module) => module,
            None => real,
        };
        let base = base.to_owned();
        Ok(EmbedDirectory {
            path,
            boundary,
            base,
        })
    }

    pub fn has_directory(&self, name: &str) -> bool {
        self.path.join(name).is_dir()
    }

    /// The file that a name leads to, if it may be embedded.
    fn resolve(&self, name: &Path) -> io::Result<PathBuf> {
        let path = self.path.join(name);
        let real = path.canonicalize()?;
        let leaves_module = |file: &Path, top: &Path| {
            let mut between = file.ancestors().skip(1).take_while(|up| *up != top);
            between.any(|directory| directory.join("cue.mod").exists())
        };
        let fault = if !real.starts_with(&self.boundary) {
            "a link leads out of the module"
        } else if !real.is_file() {
            "it is not a regular file"
        } else if leaves_module(&path, &self.path) || leaves_module(&real, &self.boundary) {
            "it is in a different module"
        } else {
            return Ok(real);
        };
        Err(io::Error::other(fault))
    }
}

impl EmbeddedFiles {
    /// The bytes of a file, and what messages call it.
    pub fn read(
        &mut self,
        folder: &EmbedDirectory,
        name: &Path,
    ) -> Result<(Arc<[u8]>, String), Diagnostic> {
        let path = folder.path.join(name);
        let shown = name_from(&folder.base, &path);
        let unreadable = |cause| load_error(format!("cannot read {shown}: {cause}"));
        let real = folder.resolve(name).map_err(unreadable)?;
        if let Some(bytes) = self.files.get(&path) {
            return Ok((bytes.clone(), shown));
        }
        let bytes: Arc<[u8]> = read_file(&real, MAX_FILE_MIB).map_err(unreadable)?.into();
        self.files.insert(path, bytes.clone());
        Ok((bytes, shown))
    }

    /// The files and directories that match a pattern, sorted within each directory. A name that
    /// starts with a dot matches only a part of the pattern that also starts with one.
    pub fn glob(
        &mut self,
        folder: &EmbedDirectory,
        pattern: &str,
    ) -> Result<Vec<String>, Diagnostic> {
        let mut found = vec![PathBuf::new()];
        for step in pattern.split('/') {
            for parent in std::mem::take(&mut found) {
                for name in self.list(folder, &parent)? {
                    let text = name.to_string_lossy();
                    let is_hidden = text.starts_with('.') && !step.starts_with('.');
                    let matches =
                        matches_glob(step, &text).map_err(|it| load_error(it.to_string()))?;
                    found.extend((matches && !is_hidden).then(|| parent.join(name)));
                }
                if found.len() > MAX_MATCHES {
                    let message = format!("{pattern:?} matches more than {MAX_MATCHES} names");
                    return Err(Diagnostic::new(Class::Limit, message));
                }
            }
        }
        let as_text = |path: PathBuf| {
            let text = path.to_str().map(str::to_owned);
            text.ok_or_else(|| load_error(format!("the name {} is not UTF-8", path.display())))
        };
        found.into_iter().map(as_text).collect()
    }

    /// A directory that cannot be read is an error, since its files would silently be missing.
    fn list(&mut self, folder: &EmbedDirectory, name: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        let directory = folder.path.join(name);
        let names: io::Result<Vec<PathBuf>> = std::fs::read_dir(&directory)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name().into())).collect());
        let mut names = match names {
            Ok(names) => names,
            Err(cause) if cause.kind() == ErrorKind::NotADirectory => return Ok(Vec::new()),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
            Err(cause) => {
                let shown = name_from(&folder.base, &directory);
                return Err(load_error(format!("cannot read {shown}: {cause}")));
            }
        };
        self.searched.insert(directory);
        names.sort();
        Ok(names)
    }
}
