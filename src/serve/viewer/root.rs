//! Extracts what the viewer needs from the root, so that the evaluator need not be kept.

use std::path::{Path, PathBuf};

use pravo_cue::load::Tags;

use super::memo::{FileStamp, stamp};
use crate::engine::root::{Declaration, Root, RootError};
use crate::files::cue_files;
use crate::model::ProviderSource;
use crate::policy::DeclaredPolicy;
use crate::providers::Functions;

pub struct RootOutline {
    pub policies: Vec<(DeclaredPolicy, Option<Declaration>)>,
    /// The providers that come from a local `$path`, and not from a registry.
    pub local_providers: Vec<(ProviderSource, PathBuf)>,
    pub sources: SourceStamps,
}

/// The files that a root was loaded from, with their stamps at that time, to detect edits.
pub struct SourceStamps {
    /// The CUE files in the root's own directory.
    own_files: Vec<(PathBuf, FileStamp)>,
    /// Every file that the load read, and the directories in which a new file would change the
    /// root.
    all_files: Vec<(PathBuf, FileStamp)>,
}

impl RootOutline {
    pub fn load(
        directory: &Path,
        tags: &Tags,
        functions: &Functions,
    ) -> Result<RootOutline, RootError> {
        let sources = SourceStamps::before_load(directory);
        let mut root = Root::load(directory, tags, functions)?;
        let policies = root.policies()?.into_iter().map(|policy| {
            let address = policy.name.parse().ok();
            let declaration = address.and_then(|address| root.declaration(&address));
            (policy, declaration)
        });
        let policies = policies.collect();
        let unreleased = (root.instances())
            .filter_map(|instance| Some((instance.source.clone(), instance.path.clone()?)));
        Ok(RootOutline {
            policies,
            local_providers: unreleased.collect(),
            sources: sources.with_loaded_files(&root),
        })
    }
}

impl SourceStamps {
    /// Stamps the root's own files. Call it before loading, so that an edit during the load is
    /// noticed.
    pub fn before_load(directory: &Path) -> SourceStamps {
        SourceStamps {
            own_files: own_files(directory),
            all_files: Vec::new(),
        }
    }

    pub fn with_loaded_files(self, root: &Root) -> SourceStamps {
        let all_files = stamped(root.consulted_paths().into_iter());
        SourceStamps { all_files, ..self }
    }

    pub fn is_current(&self, directory: &Path) -> bool {
        self.own_files == own_files(directory)
            && (self.all_files.iter()).all(|(path, known)| stamp(path) == *known)
    }
}

fn own_files(directory: &Path) -> Vec<(PathBuf, FileStamp)> {
    stamped(cue_files(directory).into_iter().flatten())
}

fn stamped(paths: impl Iterator<Item = PathBuf>) -> Vec<(PathBuf, FileStamp)> {
    paths.map(|path| (path.clone(), stamp(&path))).collect()
}
