//! What the viewer needs of the root's files. The evaluator is not kept.

use std::path::{Path, PathBuf};

use pravo_cue::load::Tags;

use super::memo::{Stamp, stamp};
use crate::engine::root::{Declaration, Root, RootError};
use crate::files::cue_files;
use crate::model::ProviderSource;
use crate::policy::Declared;
use crate::providers::Functions;

pub struct Outline {
    pub policies: Vec<(Declared, Option<Declaration>)>,
    /// The providers that come from `$path`.
    pub unreleased: Vec<(ProviderSource, PathBuf)>,
    pub sources: Sources,
}

/// The files that a root was loaded from, as they were then.
pub struct Sources {
    own_files: Vec<(PathBuf, Stamp)>,
    /// With the directories in which a new file would count.
    all_files: Vec<(PathBuf, Stamp)>,
}

impl Outline {
    pub fn load(
        directory: &Path,
        tags: &Tags,
        functions: &Functions,
    ) -> Result<Outline, RootError> {
        let sources = Sources::before_load(directory);
        let mut root = Root::load(directory, tags, functions)?;
        let policies = root.policies()?.into_iter().map(|policy| {
            let address = policy.name.parse().ok();
            let declaration = address.and_then(|address| root.declaration(&address));
            (policy, declaration)
        });
        let policies = policies.collect();
        let unreleased = (root.instances())
            .filter_map(|instance| Some((instance.source.clone(), instance.path.clone()?)));
        Ok(Outline {
            policies,
            unreleased: unreleased.collect(),
            sources: sources.and_those_of(&root),
        })
    }
}

impl Sources {
    /// So that an edit during the load is noticed afterwards.
    pub fn before_load(directory: &Path) -> Sources {
        Sources {
            own_files: own_files(directory),
            all_files: Vec::new(),
        }
    }

    pub fn and_those_of(self, root: &Root) -> Sources {
        let all_files = stamped(root.consulted().into_iter());
        Sources { all_files, ..self }
    }

    pub fn is_current(&self, directory: &Path) -> bool {
        self.own_files == own_files(directory)
            && (self.all_files.iter()).all(|(path, known)| stamp(path) == *known)
    }
}

fn own_files(directory: &Path) -> Vec<(PathBuf, Stamp)> {
    stamped(cue_files(directory).into_iter().flatten())
}

fn stamped(paths: impl Iterator<Item = PathBuf>) -> Vec<(PathBuf, Stamp)> {
    paths.map(|path| (path.clone(), stamp(&path))).collect()
}
