//! The work of `init`: resolves each source to a version, fetches it, and records it in the lock
//! file.
//!
//! New packages wait in a staging folder until all have come, so a failure changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use parking_lot::Mutex;
use serde::Serialize;

use super::address::{Package, find_subdirectory};
use super::error::{Cause, SourceError};
use super::manifest::{self, Manifest};
use super::origin::PackageAddress;
use super::registry::{DownloadLocation, Registry};
use super::store::{Store, module_in};
use super::{ModuleSource, git, tofu_root};
use crate::atomic_file::write_if_changed;
use crate::providers::download::{Http, SourcePin, Staging, unpack_any};
use crate::providers::{InstallError, Installer, LockFile, block_on};

pub struct Fetcher<'a> {
    root: PathBuf,
    installer: &'a Installer,
    upgrade: bool,
    /// The packages as the last `init` left them.
    store: Store,
    /// Keyed by address and constraints. Each slot's mutex is held while its package is being
    /// fetched.
    packages: Mutex<BTreeMap<(String, Option<String>), Slot>>,
}

/// A package, for the report of `init`.
#[derive(Serialize)]
pub struct Fetched {
    pub source: String,
    pub version: Option<String>,
    pub commit: Option<String>,
}

type Slot = Arc<Mutex<Option<AvailablePackage>>>;

/// A package whose files are on disk, either installed or staged.
struct AvailablePackage {
    package: Package,
    pin: SourcePin,
    folder: PathBuf,
    /// `None` if the folder is already in its final place.
    staged: Option<(Staging, Manifest)>,
}

impl<'a> Fetcher<'a> {
    /// With `upgrade`, neither the lock file nor OpenTofu's copies decide a version.
    pub fn new(
        root: &Path,
        installer: &'a Installer,
        upgrade: bool,
    ) -> Result<Fetcher<'a>, SourceError> {
        Ok(Fetcher {
            root: root.to_owned(),
            installer,
            upgrade,
            store: Store::of(root, read_lock(root, upgrade)?),
            packages: Mutex::default(),
        })
    }

    /// Fetches a module if need be, and returns its directory, which is valid until
    /// [`Fetcher::finish`].
    pub fn get(&self, source: &ModuleSource) -> Result<PathBuf, SourceError> {
        let get = || {
            let (package, directory) = source.remote()?;
            let key = (package.origin.to_string(), package.constraints.clone());
            let slot = self.packages.lock().entry(key).or_default().clone();
            let mut slot = slot.lock();
            let obtained = match &mut *slot {
                Some(obtained) => obtained,
                none => none.insert(self.obtain(package)?),
            };
            module_in(&obtained.folder, &obtained.pin, directory)
        };
        get().map_err(|cause: Cause| cause.of(source))
    }

    /// Moves the staged packages into place and writes the lock file. A package that was not asked
    /// for stays until an upgrade, since the root may need it under other tags, unless another
    /// version replaces it.
    pub fn finish(self) -> Result<Vec<Fetched>, SourceError> {
        let slots = std::mem::take(&mut *self.packages.lock()).into_values();
        let mut all: Vec<_> = slots.filter_map(|slot| slot.lock().take()).collect();
        // A package keeps its folder, since its path may be among the values in the state.
        let old_name = |it: &AvailablePackage| self.store.pin(&it.package).map(|(name, _)| name);
        all.sort_by_key(|it| old_name(it).is_none());
        let (mut pins, mut fetched) = (BTreeMap::new(), Vec::new());
        for obtained in all {
            let name = match old_name(&obtained) {
                Some(name) => name.to_owned(),
                None => free_name(&obtained.package.name(), &pins),
            };
            let SourcePin {
                source,
                version,
                commit,
                ..
            } = obtained.pin.clone();
            fetched.push(Fetched {
                source,
                version,
                commit,
            });
            if let Some((_, manifest)) = &obtained.staged {
                let place = self.store.folder.join(&name);
                remove(&place)?;
                fs_err::rename(&obtained.folder, &place)?;
                manifest.write_beside(&place)?;
            }
            pins.insert(name, obtained.pin);
        }
        for (name, pin) in self.store.pins.iter().filter(|_| !self.upgrade) {
            pins.entry(name.clone()).or_insert_with(|| pin.clone());
        }
        let mut lock = read_lock(&self.root, self.upgrade)?;
        if lock.sources != pins {
            lock.sources = pins.clone();
            lock.write(&self.root)?;
        }
        self.remove_all_but(&pins)?;
        Ok(fetched)
    }

    fn obtain(&self, package: &Package) -> Result<AvailablePackage, Cause> {
        let present = self.store.pin(package).and_then(|(name, pin)| {
            Some(AvailablePackage {
                package: package.clone(),
                pin: pin.clone(),
                folder: self.store.verified_folder(name, pin).ok()?,
                staged: None,
            })
        });
        match present {
            Some(present) if !self.upgrade => Ok(present),
            present => {
                let new = self.stage(package)?;
                // If the package is unchanged, keep its folder, with any files that the module
                // wrote there.
                Ok(present.filter(|it| it.pin == new.pin).unwrap_or(new))
            }
        }
    }

    fn stage(&self, package: &Package) -> Result<AvailablePackage, Cause> {
        let source = package.origin.to_string();
        // A changed constraint keeps the locked version, as long as it allows that version.
        let exact = self.store.pin(package).map(|(_, pin)| pin);
        let mut compatible =
            (self.store.pins.values()).filter(|it| it.source == source && package.allows(it));
        let locked = exact
            .or_else(|| compatible.next())
            .filter(|_| !self.upgrade);

        let staging = Staging::beside(&self.store.folder)?;
        write_if_changed(&self.store.folder.join(".gitignore"), "*\n")?;
        let folder = staging.path().join("package");
        let mut pin = locked.cloned().unwrap_or_default();
        if !self.copy_from_tofu(package, locked, &mut pin, &folder)? {
            remove(&folder)?;
            fs_err::create_dir(&folder)?;
            self.download(package, &mut pin, &folder)?;
        }
        let manifest = Manifest::of(&folder)?;
        let hash = manifest.hash()?;
        if locked.is_some_and(|locked| locked.hash != hash) {
            return Err(Cause::Mismatch(hash));
        }
        // A registry's package is pinned by version, not by the commit that holds its files.
        pin.commit = pin.commit.filter(|_| pin.version.is_none());
        (pin.source, pin.constraints, pin.hash) = (source, package.constraints.clone(), hash);
        Ok(AvailablePackage {
            package: package.clone(),
            pin,
            folder,
            staged: Some((staging, manifest)),
        })
    }

    /// Copies the package from OpenTofu's data folder, and returns whether it could. If nothing is
    /// locked, `pin` gets OpenTofu's version even when the files could not be copied.
    fn copy_from_tofu(
        &self,
        package: &Package,
        locked: Option<&SourcePin>,
        pin: &mut SourcePin,
        folder: &Path,
    ) -> Result<bool, Cause> {
        if self.upgrade {
            return Ok(false);
        }
        let suits = |theirs: &SourcePin| match locked {
            Some(locked) => locked.version == theirs.version,
            None => package.allows(theirs),
        };
        let found = tofu_root::find(&self.root, &self.installer.tofu_folder(), package, suits);
        if let Some(locked) = locked {
            let has_files =
                matches!(found, Ok(Some(copy)) if copy.copy_to(folder).unwrap_or(false));
            return Ok(has_files && Manifest::of(folder)?.hash()? == locked.hash);
        }
        let Some(copy) = found? else {
            return Ok(false);
        };
        pin.clone_from(&copy.pin);
        Ok(copy.copy_to(folder)?)
    }

    /// Fetches the version or the commit of `pin`, or else the newest, and completes `pin`.
    fn download(&self, package: &Package, pin: &mut SourcePin, folder: &Path) -> Result<(), Cause> {
        let http = || self.installer.http(package.origin.to_string());
        let location = match &package.origin {
            PackageAddress::Registry(registry_address) => block_on(async {
                let http = http()?;
                let registry = Registry::find(&http, registry_address).await?;
                let version = match pin.version.take() {
                    Some(version) => version,
                    None => registry.newest(&package.constraint()?).await?,
                };
                registry.locate(pin.version.insert(version)).await
            })??,
            origin => DownloadLocation {
                origin: origin.clone(),
                directory: String::new(),
                token_of: None,
            },
        };
        match &location.origin {
            PackageAddress::Git(repository) => {
                pin.commit = Some(git::check_out(repository, pin.commit.as_deref(), folder)?);
            }
            PackageAddress::Archive(url) => {
                let (http, archive): (Http<'_>, _) = (http()?, folder.with_file_name("archive"));
                block_on(http.download(url, &archive, None, location.token_of.as_deref()))??;
                unpack_any(&archive, folder)?;
            }
            PackageAddress::Registry(_) => return Err(Cause::InAnotherRegistry),
        }
        let module = find_subdirectory(folder, &location.directory)?;
        let directory = module
            .strip_prefix(folder)
            .unwrap_or(&module)
            .to_string_lossy();
        pin.directory = Some(directory.into_owned()).filter(|it| !it.is_empty());
        Ok(())
    }

    fn remove_all_but(&self, pins: &BTreeMap<String, SourcePin>) -> io::Result<()> {
        let places = pins.keys().map(|name| self.store.folder.join(name));
        let kept: BTreeSet<_> = places
            .flat_map(|it| [manifest::path_for(&it), it])
            .collect();
        for entry in fs_err::read_dir(&self.store.folder).into_iter().flatten() {
            let entry = entry?;
            // Another run may be staging its packages.
            if !entry.file_name().to_string_lossy().starts_with('.')
                && !kept.contains(&entry.path())
            {
                remove(&entry.path())?;
            }
        }
        Ok(())
    }
}

/// Reads the lock file. During an upgrade a damaged one is ignored, and later replaced.
fn read_lock(root: &Path, upgrade: bool) -> Result<LockFile, InstallError> {
    match LockFile::read(root) {
        Err(_) if upgrade => Ok(LockFile::default()),
        lock => lock.map_err(InstallError::Lock),
    }
}

fn free_name(base: &str, taken: &BTreeMap<String, SourcePin>) -> String {
    let mut names = std::iter::once(base.to_owned()).chain((2..).map(|n| format!("{base}_{n}")));
    (names.find(|name| !taken.contains_key(name))).unwrap_or_default()
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs_err::remove_dir_all(path),
        Ok(_) => fs_err::remove_file(path),
        Err(_) => Ok(()),
    }
}

impl fmt::Display for Fetched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.version, &self.commit) {
            (Some(version), _) => write!(f, "{} v{}", self.source, version.trim_start_matches('v')),
            (None, Some(commit)) => write!(f, "{} at {commit:.12}", self.source),
            (None, None) => f.write_str(&self.source),
        }
    }
}
