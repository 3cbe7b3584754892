//! Decides which package a root uses for a provider, and keeps the lock file up to date.

use std::collections::HashMap;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use semver::Version;
use sha2::{Digest, Sha256};

use super::error::InstallProblem;
use super::lock::{LockFile, ProviderPin};
use super::obtain::{PackageFolders, obtain};
use super::package::schema_cache;
use super::route::InstallRoute;
use super::version::Constraint;
use super::{
    DownloadKind, DownloadTarget, Http, InstallError, InstallSettings, Package, Platform, disk,
};
use crate::atomic_file::write_if_changed;
use crate::model::ProviderSource;

pub struct Installer {
    /// Whether a provider that pravo has not locked takes the version in OpenTofu's lock file.
    pub follows_tofu: bool,
    pub(super) root: PathBuf,
    settings: InstallSettings,
    selected: Mutex<HashMap<ProviderRequirement, Package>>,
    /// Held while the lock file is read, changed and written.
    editing: Mutex<()>,
}

/// A provider, its `$version` and its `$path`.
type ProviderRequirement = (ProviderSource, Option<String>, Option<PathBuf>);

impl Installer {
    pub fn new(root: &Path, settings: InstallSettings) -> Installer {
        Installer {
            follows_tofu: false,
            root: root.to_owned(),
            settings,
            selected: Mutex::default(),
            editing: Mutex::default(),
        }
    }

    /// The package that a command runs: the one at `path`, or else the locked one, which is
    /// checked against the lock and installed if it is missing. Starts no process.
    pub fn select(
        &self,
        source: &ProviderSource,
        constraint: Option<&str>,
        path: Option<&Path>,
    ) -> Result<Package, InstallError> {
        let requirement = (
            source.clone(),
            constraint.map(Into::into),
            path.map(Into::into),
        );
        if let Some(package) = self.selected.lock().get(&requirement) {
            return Ok(package.clone());
        }
        let package = match path {
            Some(path) => Package::unreleased(source, path, &self.settings.home)
                .map_err(|p| p.for_provider(source))?,
            None if source.is_built_in() => Package::built_in(&self.settings.home),
            None => self.locked(source, constraint)?,
        };
        Ok(self
            .selected
            .lock()
            .entry(requirement)
            .or_insert(package)
            .clone())
    }

    fn locked(
        &self,
        source: &ProviderSource,
        constraint: Option<&str>,
    ) -> Result<Package, InstallError> {
        self.refuse_override(source)
            .map_err(|p| p.for_provider(source))?;
        let mut pin = self
            .pin(source)?
            .ok_or_else(|| InstallProblem::NotLocked.for_provider(source))?;
        let wanted = Constraint::parse(constraint).map_err(|p| p.for_provider(source))?;
        if let Some(constraint) = wanted.text.clone().filter(|_| !wanted.allows(&pin.version)) {
            let locked = pin.version.to_string();
            return Err(
                InstallProblem::LockConflictsWithConstraint { locked, constraint }
                    .for_provider(source),
            );
        }
        let before = pin.clone();
        let package = self
            .install(source, &mut pin)
            .map_err(|p| p.for_provider(source))?;
        if pin != before {
            self.edit_lock(false, [(source.clone(), pin)])?;
        }
        Ok(package)
    }

    /// The schema cache files that exist for the built-in provider, the `unreleased` ones and the
    /// locked ones. Installs nothing and starts nothing.
    pub fn schema_caches(
        &self,
        unreleased: &[(ProviderSource, PathBuf)],
    ) -> Vec<(ProviderSource, PathBuf)> {
        let (home, here) = (&self.settings.home, Platform::current());
        let built_in = Package::built_in(home);
        let mut caches = vec![(built_in.source, built_in.schema_cache)];
        for (source, path) in unreleased {
            let package = Package::unreleased(source, path, home).ok();
            caches.extend(package.map(|package| (package.source, package.schema_cache)));
        }
        for (source, pin) in self.read_lock().unwrap_or_default().providers {
            let hashes = pin.hashes.get(&here).into_iter().flatten();
            caches.extend(hashes.map(|hash| (source.clone(), schema_cache(&source, hash, home))));
        }
        caches.retain(|(_, cache)| cache.is_file());
        caches
    }

    pub fn locked_version(&self, source: &ProviderSource) -> Result<Option<String>, InstallError> {
        Ok(self.pin(source)?.map(|pin| pin.version.to_string()))
    }

    /// A package for a provider that the root need not declare: the locked one, else the newest
    /// on the disk, else the newest release. It is not added to the lock.
    pub fn newest(&self, source: &ProviderSource) -> Result<Package, InstallError> {
        if source.is_built_in() || self.pin(source)?.is_some() {
            return self.select(source, None, None);
        }
        let chosen = self.choose(source, None, None, false);
        Ok(chosen.map_err(|p| p.for_provider(source))?.0)
    }

    /// Chooses and installs a version of each provider, all at once, and locks them if all
    /// succeed. A locked version is kept while it meets its constraint, unless `upgrade` is set.
    pub fn resolve(
        &self,
        requirements: &[(&ProviderSource, Option<&str>)],
        upgrade: bool,
    ) -> Result<Vec<Package>, InstallError> {
        let lock = match self.read_lock() {
            Err(_) if upgrade => LockFile::default(),
            lock => lock?,
        };
        let chosen = in_parallel(requirements, |&(source, constraint)| {
            let chosen = self.choose(source, constraint, lock.providers.get(source), upgrade);
            chosen.map_err(|problem| problem.for_provider(source))
        });
        let (packages, pins): (Vec<_>, Vec<_>) = chosen.into_iter().collect::<Result<_, _>>()?;
        let sources = packages.iter().map(|package| package.source.clone());
        self.edit_lock(upgrade, sources.zip(pins))?;
        Ok(packages)
    }

    /// Adds the checksums of other platforms' packages to the lock, and returns the locked
    /// version. Installs nothing.
    pub fn lock_platforms(
        &self,
        source: &ProviderSource,
        platforms: &[Platform],
    ) -> Result<String, InstallError> {
        let mut pin = self
            .pin(source)?
            .ok_or_else(|| InstallProblem::NotLocked.for_provider(source))?;
        for platform in platforms {
            obtain(&self.store(), source, platform, &mut pin)
                .map_err(|p| p.for_provider(source))?;
        }
        let version = pin.version.to_string();
        self.edit_lock(false, [(source.clone(), pin)])?;
        Ok(version)
    }

    /// An HTTP client for fetching a module, with the same tokens and settings as for providers.
    pub fn http(&self, module: String) -> Result<Http<'_>, InstallProblem> {
        if let Some(fault) = &self.settings.config.load_error {
            return Err(fault.clone().into());
        }
        let (kind, name) = (DownloadKind::Module, module);
        Http::new(&self.settings, DownloadTarget { kind, name })
    }

    /// Where `tofu init` keeps what it has fetched for this root.
    pub fn tofu_folder(&self) -> PathBuf {
        let chosen = self.settings.config.data_folder.as_deref();
        self.root.join(chosen.unwrap_or(Path::new(".terraform")))
    }

    /// Makes every later command in this root look in `folder` first.
    pub fn remember_plugin_dir(&self, folder: &Path) -> Result<(), InstallError> {
        let folder = fs_err::canonicalize(folder)?;
        write_if_changed(&self.plugin_dir_file()?, &folder.to_string_lossy())?;
        Ok(())
    }

    fn choose(
        &self,
        source: &ProviderSource,
        constraint: Option<&str>,
        locked: Option<&ProviderPin>,
        upgrade: bool,
    ) -> Result<(Package, ProviderPin), InstallProblem> {
        self.refuse_override(source)?;
        let constraint = Constraint::parse(constraint)?;
        let mut pin = match locked.filter(|pin| !upgrade && constraint.allows(&pin.version)) {
            Some(pin) => pin.clone(),
            None if let Some(version) = self
                .tofu_version(source)
                .filter(|it| self.follows_tofu && constraint.allows(it)) =>
            {
                ProviderPin::new(version)
            }
            None => ProviderPin::new(self.newest_version(source, &constraint, upgrade)?),
        };
        pin.constraints = constraint.text;
        let package = self.install(source, &mut pin)?;
        // An upgrade that ends on the same package keeps the checksums that are locked for other
        // platforms.
        let here = Platform::current();
        if let Some(old) = locked.filter(|old| old.version == pin.version)
            && old.accepts(&here, pin.hashes.get(&here).into_iter().flatten())
        {
            for (platform, hashes) in &old.hashes {
                pin.add(platform, hashes.iter().cloned());
            }
        }
        Ok((package, pin))
    }

    /// The newest version that meets `constraint`. A match in the plugin folder wins. Next comes a
    /// match in a cache, unless this is an upgrade or the provider's methods are configured.
    /// Otherwise the installation methods are asked.
    fn newest_version(
        &self,
        source: &ProviderSource,
        constraint: &Constraint,
        upgrade: bool,
    ) -> Result<Version, InstallProblem> {
        let (store, platform) = (self.store(), Platform::current());
        let newest_in = |folders: &[PathBuf]| {
            let packages = disk::cached(folders, source).into_iter();
            let built = packages.filter(|found| found.platform == platform);
            constraint.newest(built.map(|found| found.version))
        };
        if let Some(version) = newest_in(store.plugin_dir.as_slice()) {
            return Ok(version);
        }
        let route = InstallRoute::of(&self.settings, source)?;
        if !upgrade
            && !route.is_configured
            && let Some(version) = newest_in(&store.caches)
        {
            return Ok(version);
        }
        let released = route.versions(&platform)?;
        constraint
            .newest(released.iter().cloned())
            .ok_or_else(|| InstallProblem::NoVersion {
                unmet: constraint.unmet(released.iter().max()),
                platform,
            })
    }

    /// Fails for a provider in `dev_overrides`. OpenTofu would run the developer's build, so
    /// running a release instead would give a wrong result.
    fn refuse_override(&self, source: &ProviderSource) -> Result<(), InstallProblem> {
        let installation = self.settings.config.installation.as_ref();
        match installation.and_then(|block| block.dev_overrides.get(source)) {
            Some(place) => Err(InstallProblem::DevOverride(place.clone())),
            None => Ok(()),
        }
    }

    fn install(
        &self,
        source: &ProviderSource,
        pin: &mut ProviderPin,
    ) -> Result<Package, InstallProblem> {
        let store = self.store();
        obtain(&store, source, &Platform::current(), pin)?.install(&store, source, &pin.version)
    }

    pub(super) fn store(&self) -> PackageFolders<'_> {
        let own = self.settings.home.join("providers");
        let theirs = self.settings.config.plugin_caches.iter();
        PackageFolders {
            settings: &self.settings,
            plugin_dir: self.plugin_dir(),
            caches: [&own].into_iter().chain(theirs).cloned().collect(),
            own,
        }
    }

    fn plugin_dir(&self) -> Option<PathBuf> {
        let remembered = self.plugin_dir_file().and_then(fs_err::read_to_string);
        remembered.ok().map(PathBuf::from)
    }

    /// The file that remembers this root's `--plugin-dir`. The setting is specific to this machine,
    /// so it is kept under the home folder and not in the root.
    fn plugin_dir_file(&self) -> io::Result<PathBuf> {
        let root = Sha256::digest(fs_err::canonicalize(&self.root)?.as_os_str().as_bytes());
        Ok(self
            .settings
            .home
            .join("plugin-dirs")
            .join(hex::encode(root)))
    }

    fn pin(&self, source: &ProviderSource) -> Result<Option<ProviderPin>, InstallError> {
        Ok(self.read_lock()?.providers.remove(source))
    }

    fn read_lock(&self) -> Result<LockFile, InstallError> {
        LockFile::read(&self.root).map_err(InstallError::Lock)
    }

    /// Writes `pins` to the lock file. Other providers stay unless `afresh` is set, because the
    /// state may hold objects of a provider that the root no longer mentions.
    fn edit_lock(
        &self,
        afresh: bool,
        pins: impl IntoIterator<Item = (ProviderSource, ProviderPin)>,
    ) -> Result<(), InstallError> {
        let _editing = self.editing.lock();
        let present = self.read_lock();
        let mut lock = match (afresh, &present) {
            (false, Ok(present)) => present.clone(),
            (false, Err(_)) => return present.map(drop),
            (true, present) => LockFile {
                providers: Default::default(),
                ..present.as_ref().cloned().unwrap_or_default()
            },
        };
        lock.providers.extend(pins);
        if present.ok().as_ref() != Some(&lock) {
            lock.write(&self.root)?;
        }
        Ok(())
    }
}

/// Applies `work` to every item, each on a thread of its own.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    std::thread::scope(|scope| {
        let workers: Vec<_> = items
            .iter()
            .map(|item| scope.spawn(|| work(item)))
            .collect();
        let results = workers.into_iter().map(|worker| worker.join());
        results
            .map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
