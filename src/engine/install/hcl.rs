//! Fetches the HCL modules that a root imports, and writes their translations out for reading.

use std::io;
use std::path::Path;

use pravo_cue::Diagnostics;

use super::requirements::reached_files;
use super::{Setup, SetupError, module};
use crate::atomic_file::write_if_changed;
use crate::engine::root::RootError;
use crate::files::cue_files;
use crate::hcl::migration::formatted;
use crate::hcl::sources::{Fetched, Fetcher};
use crate::hcl::{Locate, Packages};
use crate::modules::{self, UnlockedVersions};

const HEADING: &str =
    "// Translated from HCL by pravo, for reading. A plan translates the module anew.\n\n";

impl Setup<'_> {
    /// Runs `work` with a function that fetches modules. Set `is_complete` if `work` fetches every
    /// module of the root. Only then are the modules written to the lock file and returned.
    pub fn with_fetcher<T>(
        &self,
        upgrade: bool,
        is_complete: bool,
        work: impl FnOnce(Locate) -> Result<T, SetupError>,
    ) -> Result<(T, Vec<Fetched>), SetupError> {
        let fetcher = Fetcher::new(self.directory, self.installer, upgrade)?;
        let result = work(Box::new(|source| fetcher.get(source)))?;
        Ok((
            result,
            if is_complete {
                fetcher.finish()?
            } else {
                Vec::new()
            },
        ))
    }

    /// Downloads and locks the HCL modules. This comes before installing providers, since a module
    /// may require some.
    pub fn install_hcl_modules(&self, upgrade: bool) -> Result<Vec<Fetched>, SetupError> {
        if cue_files(self.directory)?.is_empty() {
            return Ok(Vec::new());
        }
        let fetched = self.with_fetcher(upgrade, true, |locate| {
            let loader = modules::loader(self.directory, self.tags, UnlockedVersions::Refuse);
            let mut packages =
                Packages::new(loader.map_err(RootError::Loading)?, self.directory, locate);
            Ok(reached_files(&mut packages).map(drop)?)
        });
        Ok(fetched?.1)
    }

    pub(super) fn write_translations(&self, module: &Path) -> Result<(), SetupError> {
        if cue_files(self.directory)?.is_empty() {
            return Ok(());
        }
        let loader = modules::loader(self.directory, self.tags, UnlockedVersions::Refuse);
        let mut packages = Packages::installed(loader.map_err(RootError::Loading)?, self.directory);
        reached_files(&mut packages)?;
        for (path, files) in packages.translations() {
            let directory = module.join(module::GENERATED).join(path);
            let texts = files
                .iter()
                .map(|it| Ok((directory.join(it.name()), formatted(it)?)));
            let texts = texts
                .collect::<Result<Vec<_>, Diagnostics>>()
                .map_err(RootError::Loading)?;
            for (file, text) in &texts {
                write_if_changed(file, &format!("{HEADING}{text}"))?;
            }
            let mut stale = cue_files(&directory)?
                .into_iter()
                .filter(|it| texts.iter().all(|(file, _)| file != it));
            stale.try_for_each::<_, io::Result<()>>(fs_err::remove_file)?;
        }
        Ok(())
    }
}
