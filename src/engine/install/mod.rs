//! Makes a root ready to plan: its modules, its providers, and their generated packages.
//!
//! A root cannot be evaluated until its providers' packages exist, and which versions it wants is
//! a result of evaluating it. So the first guess comes from the syntax alone. Once the root loads,
//! the evaluated wishes take over, and if they differ the work is done once more.

mod hcl;
mod literals;
mod lookup;
mod module;
mod wishes;

use std::path::{Path, PathBuf};

use pravo_cue::load::{ModuleVersion, Tags, read_source};

pub use self::lookup::Member;
pub use self::wishes::{Wish, Wishes};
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
    #[error("{0}")]
    Unknown(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// A provider of the root, under its local name.
#[derive(Clone)]
pub struct Selected {
    pub local_name: String,
    pub package: Package,
}

pub struct Generated {
    pub provider: Selected,
    /// Relative to the module.
    pub directory: PathBuf,
    pub changed: bool,
    /// How many members the package has, in the order of `Mode::ALL`.
    pub counts: [usize; 4],
}

pub struct Initialised {
    pub created_module: bool,
    pub packages: Vec<Generated>,
    /// Whether the root loads now.
    pub loads: bool,
}

pub struct Setup<'a> {
    pub directory: &'a Path,
    pub tags: &'a Tags,
    pub installer: &'a Installer,
    pub functions: &'a Functions,
}

impl Setup<'_> {
    /// A root that embeds files cannot even be read without a module, so it gets one first. Says
    /// whether it had none.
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

    pub fn wishes(&self) -> Result<Wishes, SetupError> {
        Wishes::of(self.directory, self.tags, self.functions)
    }

    /// Installs and locks the providers, and generates their packages.
    pub fn initialise(&self, first: Wishes, upgrade: bool) -> Result<Initialised, SetupError> {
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
        let second = self.wishes()?;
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
    pub fn regenerate(&self) -> Result<Vec<Generated>, SetupError> {
        let selected = self.selected()?;
        let (module, _) = module::find_or_create(self.directory)?;
        self.write_translations(&module)?;
        module::generate(&module, selected)
    }

    /// The root's providers at their locked versions.
    pub fn selected(&self) -> Result<Vec<Selected>, SetupError> {
        let wishes = self.wishes()?;
        let selected = in_parallel(&wishes.providers, |wish| self.select(wish));
        Ok(selected.into_iter().collect::<Result<_, _>>()?)
    }

    fn resolve(&self, wishes: &Wishes, upgrade: bool) -> Result<Vec<Selected>, SetupError> {
        let released = wishes.providers.iter().filter(|wish| wish.is_released());
        let released: Vec<_> = released
            .map(|wish| (&wish.source, wish.version.as_deref()))
            .collect();
        let mut packages = self.installer.resolve(&released, upgrade)?.into_iter();
        let selected = wishes.providers.iter().map(|wish| {
            match wish.is_released().then(|| packages.next()).flatten() {
                Some(package) => Ok(wish.fulfilled_by(package)),
                None => self.select(wish),
            }
        });
        Ok(selected.collect::<Result<_, _>>()?)
    }

    fn select(&self, wish: &Wish) -> Result<Selected, InstallError> {
        let (version, path) = (wish.version.as_deref(), wish.path.as_deref());
        Ok(wish.fulfilled_by(self.installer.select(&wish.source, version, path)?))
    }
}
