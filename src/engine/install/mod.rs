//! Makes a root ready to plan: its modules, its providers, and their generated packages.
//!
//! A root cannot be evaluated until its providers' packages exist, but the versions that it
//! requires come from evaluating it. So a first guess is made from the syntax alone. Once the root
//! loads, its evaluated requirements are used, and if they differ the work is done once more.

mod hcl;
mod literals;
mod lookup;
mod module;
mod requirements;

use std::path::{Path, PathBuf};

use pravo_cue::load::{ModuleVersion, Tags, read_source};

use self::lookup::LookupError;
pub use self::lookup::Member;
pub use self::requirements::{ProviderRequirement, ProviderRequirements};
use super::root::RootError;
use crate::files::cue_files;
use crate::modules::{self, ModuleError};
use crate::providers::{self, Functions, InstallError, Installer, Package, in_parallel};

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(transparent)]
    Root(#[from] RootError),
    #[error(transparent)]
    Install(#[from] InstallError),
    #[error(transparent)]
    Module(ModuleError),
    #[error(transparent)]
    Source(#[from] crate::hcl::sources::SourceError),
    #[error(transparent)]
    Provider(#[from] providers::Error),
    /// The user named a provider or a type that does not exist.
    #[error(transparent)]
    Unknown(#[from] LookupError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// A provider of the root, under its local name.
#[derive(Clone)]
pub struct SelectedProvider {
    pub local_name: String,
    pub package: Package,
}

/// A provider's generated CUE package.
pub struct GeneratedPackage {
    pub provider: SelectedProvider,
    /// Relative to the module.
    pub directory: PathBuf,
    pub changed: bool,
    /// How many members the package has, in the order of `Mode::ALL`.
    pub counts: [usize; 4],
}

pub struct Initialised {
    pub created_module: bool,
    pub packages: Vec<GeneratedPackage>,
    /// Whether the root loads now.
    pub loads: bool,
}

/// Installs and looks up the modules and providers of the root in `directory`.
pub struct Setup<'a> {
    pub directory: &'a Path,
    pub tags: &'a Tags,
    pub installer: &'a Installer,
    pub functions: &'a Functions,
}

impl Setup<'_> {
    /// Creates a CUE module if the root embeds files, since it cannot even be read without one.
    /// Returns whether it created one.
    pub fn create_module_for_embedding(&self) -> Result<bool, SetupError> {
        let files = cue_files(self.directory)?;
        let mut sources = files.iter().flat_map(|file| read_source(file, ""));
        let embeds = sources.any(|source| source.text().contains("@extern("));
        Ok(embeds && module::find_or_create(self.directory)?.1)
    }

    /// Downloads and locks the modules. This comes first, since they may import providers.
    pub fn install_modules(&self, upgrade: bool) -> Result<Vec<ModuleVersion>, SetupError> {
        modules::install(self.directory, upgrade).map_err(|error| match error {
            ModuleError::Cue(errors) => RootError::Loading(errors).into(),
            other => SetupError::Module(other),
        })
    }

    pub fn requirements(&self) -> Result<ProviderRequirements, SetupError> {
        ProviderRequirements::of(self.directory, self.tags, self.functions)
    }

    /// Installs and locks the providers, and generates their packages.
    pub fn initialise(
        &self,
        first: ProviderRequirements,
        upgrade: bool,
    ) -> Result<Initialised, SetupError> {
        let selected = self.resolve(&first, upgrade)?;
        let (module, created_module) = module::find_or_create(self.directory)?;
        let mut packages = module::generate(&module, selected)?;
        self.write_translations(&module)?;
        if first.evaluated && packages.iter().all(|package| !package.changed) {
            return Ok(Initialised {
                created_module,
                packages,
                loads: true,
            });
        }
        let second = self.requirements()?;
        if second.evaluated && second.providers != first.providers {
            let before = packages;
            packages = module::generate(&module, self.resolve(&second, upgrade)?)?;
            for package in &mut packages {
                let mut earlier = before.iter().filter(|earlier| earlier.changed);
                package.changed |= earlier.any(|earlier| earlier.directory == package.directory);
            }
        }
        let loads = second.evaluated;
        Ok(Initialised {
            created_module,
            packages,
            loads,
        })
    }

    /// Writes the generated packages again, from the versions that are locked.
    pub fn regenerate(&self) -> Result<Vec<GeneratedPackage>, SetupError> {
        let selected = self.selected()?;
        let (module, _) = module::find_or_create(self.directory)?;
        self.write_translations(&module)?;
        module::generate(&module, selected)
    }

    /// The root's providers at their locked versions.
    pub fn selected(&self) -> Result<Vec<SelectedProvider>, SetupError> {
        let requirements = self.requirements()?;
        let selected = in_parallel(&requirements.providers, |requirement| {
            self.select(requirement)
        });
        Ok(selected.into_iter().collect::<Result<_, _>>()?)
    }

    fn resolve(
        &self,
        requirements: &ProviderRequirements,
        upgrade: bool,
    ) -> Result<Vec<SelectedProvider>, SetupError> {
        let released = requirements
            .providers
            .iter()
            .filter(|requirement| requirement.is_released());
        let released: Vec<_> = released
            .map(|requirement| (&requirement.source, requirement.version.as_deref()))
            .collect();
        let mut packages = self.installer.resolve(&released, upgrade)?.into_iter();
        let selected = requirements.providers.iter().map(|requirement| {
            match requirement.is_released().then(|| packages.next()).flatten() {
                Some(package) => Ok(requirement.fulfilled_by(package)),
                None => self.select(requirement),
            }
        });
        Ok(selected.collect::<Result<_, _>>()?)
    }

    fn select(&self, requirement: &ProviderRequirement) -> Result<SelectedProvider, InstallError> {
        let (version, path) = (requirement.version.as_deref(), requirement.path.as_deref());
        Ok(requirement.fulfilled_by(self.installer.select(&requirement.source, version, path)?))
    }
}
