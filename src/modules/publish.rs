//! Packs a module as a version, and sends it to its registry.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use pravo_cue::load::{MODULE_FILE, ModuleVersion};
use walkdir::{DirEntry, WalkDir};

use super::error::{PublishError, Result};
use super::import_scan::PRAVO_DOMAIN;
use super::{MainModule, archive, git, registry};

const VERSION_CONTROL: [&str; 4] = [".bzr", ".git", ".hg", ".svn"];

/// A version of a module, ready to be sent.
pub struct Release {
    pub version: ModuleVersion,
    /// Where it is published, as `HOST/REPOSITORY:TAG`.
    pub reference: String,
    pub files: Vec<String>,
    /// The files and directories that were left out because they may hold secrets.
    pub withheld: BTreeSet<String>,
    pub(super) zip: Vec<u8>,
    pub(super) module_file: Vec<u8>,
    pub(super) annotations: BTreeMap<String, String>,
}

impl MainModule {
    /// Packs the module as `version`. Each file and directory for which `is_private` holds is left
    /// out.
    pub fn release(&self, version: &str, is_private: impl Fn(&Path) -> bool) -> Result<Release> {
        let version = ModuleVersion::new(self.file.path.as_deref().unwrap_or_default(), version)?;
        let major = self.file.major;
        if version.major() != major {
            let version = version.version();
            return Err(PublishError::WrongMajor { version, major }.into());
        }
        let reference = registry::reference_of(&version)?;
        let (candidates, annotations) = match self.file.source_kind() {
            Some("git") => git::committed(&self.directory).map(|it| (it.files, it.annotations))?,
            Some(_) => (files_below(&self.directory)?, BTreeMap::new()),
            None => return Err(PublishError::NoSourceKind.into()),
        };
        self.check_tidy()?;
        let (mut files, mut withheld) = (Vec::new(), BTreeSet::new());
        for (name, path) in candidates {
            if self.is_publishable(&name) && fs_err::symlink_metadata(&path)?.is_file() {
                let mut upwards = folders_of(&name).chain([name.as_str()]);
                match upwards.find(|it| is_private(&self.directory.join(it))) {
                    Some(private) => drop(withheld.insert(private.to_owned())),
                    None => files.push((name.clone(), path)),
                }
            }
        }
        files.sort();
        let zip = archive::pack(&files).map_err(PublishError::Archive)?;
        Ok(Release {
            version,
            reference,
            files: files.into_iter().map(|(name, _)| name).collect(),
            withheld,
            zip,
            module_file: fs_err::read(self.directory.join(MODULE_FILE))?,
            annotations,
        })
    }

    /// Whether a file is part of the published module. Nested modules are not, nor what cue leaves
    /// out, nor what each user's `init` generates.
    fn is_publishable(&self, name: &str) -> bool {
        let is_nested = |folder| self.directory.join(folder).join("cue.mod").exists();
        !folders_of(name).any(is_nested)
            && name != ".hg_archival.txt"
            && !name.starts_with("cue.mod/vendor/")
            && !name.starts_with(&format!("cue.mod/gen/{PRAVO_DOMAIN}/"))
    }
}

impl Release {
    /// Uploads the release. It refuses to replace a published version that has other content.
    pub fn publish(&self) -> Result<()> {
        registry::upload(self)
    }
}

/// `a` and `a/b` for `a/b/c`.
fn folders_of(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(at, _)| &name[..at])
}

fn files_below(top: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let is_content = |entry: &DirEntry| !VERSION_CONTROL.iter().any(|it| entry.file_name() == *it);
    let mut files = Vec::new();
    for entry in WalkDir::new(top)
        .min_depth(1)
        .into_iter()
        .filter_entry(is_content)
    {
        let path = entry?.into_path();
        let name = path.strip_prefix(top).unwrap_or(&path).to_string_lossy();
        files.push((name.into_owned(), path));
    }
    Ok(files)
}
