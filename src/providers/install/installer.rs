//! Decides which package a root uses for a provider, and keeps the lock file true.

use std::collections::HashMap;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use semver::Version;
use sha2::{Digest, Sha256};

use super::error::Problem;
use super::lock::{Lock, Pin};
use super::obtain::{Store, obtain};
use super::package::schema_cache;
use super::route::Route;
use super::version::Constraint;
use super::{Http, InstallError, Origins, Package, Platform, Subject, disk, write_if_changed};
use crate::model::ProviderSource;
use crate::providers::plugin::lock as hold;

pub struct Installer {
    /// A provider that pravo has not locked takes the version that OpenTofu has.
    pub follows_tofu: bool,
    pub(super) root: PathBuf,
    origins: Origins,
    selected: Mutex<HashMap<Wish, Package>>,
    /// Held while the lock file is read, changed and written.
    editing: Mutex<()>,
}

type Wish = (ProviderSource, Option<String>, Option<PathBuf>);

impl Installer {
    pub fn new(root: &Path, origins: Origins) -> Installer {
        Installer {
            follows_tofu: false,
            root: root.to_owned(),
            origins,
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
        let wish = (
            source.clone(),
            constraint.map(Into::into),
            path.map(Into::into),
        );
        if let Some(package) = hold(&self.selected).get(&wish) {
            return Ok(package.clone());
        }
        let package = match path {
            Some(path) => {
                Package::unreleased(source, path, &self.origins.home).map_err(|p| p.of(source))?
            }
            None if source.is_built_in() => Package::built_in(&self.origins.home),
            None => self.locked(source, constraint)?,
        };
        Ok(hold(&self.selected).entry(wish).or_insert(package).clone())
    }

    fn locked(
        &self,
        source: &ProviderSource,
        constraint: Option<&str>,
    ) -> Result<Package, InstallError> {
        self.refuse_override(source).map_err(|p| p.of(source))?;
        let mut pin = self
            .pin(source)?
            .ok_or_else(|| Problem::NotLocked.of(source))?;
        let wanted = Constraint::parse(constraint).map_err(|p| p.of(source))?;
        if let Some(constraint) = wanted.text.clone().filter(|_| !wanted.allows(&pin.version)) {
            let locked = pin.version.to_string();
            return Err(Problem::LockedOut { locked, constraint }.of(source));
        }
        let before = pin.clone();
        let package = self.install(source, &mut pin).map_err(|p| p.of(source))?;
        if pin != before {
            self.edit_lock(false, [(source.clone(), pin)])?;
        }
        Ok(package)
    }

    /// The schemas that earlier commands have cached, of the providers at these paths and of the
    /// locked ones. Installs nothing and starts nothing.
    pub fn schema_caches(
        &self,
        unreleased: &[(ProviderSource, PathBuf)],
    ) -> Vec<(ProviderSource, PathBuf)> {
        let (home, here) = (&self.origins.home, Platform::current());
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
        Ok(chosen.map_err(|p| p.of(source))?.0)
    }

    /// Chooses and installs a version of each provider, all at once, and locks them if all
    /// succeed. A locked version is kept while it meets its constraint, unless `upgrade` is set.
    pub fn resolve(
        &self,
        wishes: &[(&ProviderSource, Option<&str>)],
        upgrade: bool,
    ) -> Result<Vec<Package>, InstallError> {
        let lock = match self.read_lock() {
            Err(_) if upgrade => Lock::default(),
            lock => lock?,
        };
        let chosen = in_parallel(wishes, |&(source, constraint)| {
            let chosen = self.choose(source, constraint, lock.providers.get(source), upgrade);
            chosen.map_err(|problem| problem.of(source))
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
            .ok_or_else(|| Problem::NotLocked.of(source))?;
        for platform in platforms {
            obtain(&self.store(), source, platform, &mut pin).map_err(|p| p.of(source))?;
        }
        let version = pin.version.to_string();
        self.edit_lock(false, [(source.clone(), pin)])?;
        Ok(version)
    }

    /// Makes the requests for a module, with the tokens and settings that providers have.
    pub fn http(&self, module: String) -> Result<Http<'_>, Problem> {
        if let Some(fault) = &self.origins.config.fault {
            return Err(fault.clone().into());
        }
        let (kind, name) = ("module", module);
        Http::new(&self.origins, Subject { kind, name })
    }

    /// Where `tofu init` keeps what it has fetched for this root.
    pub fn tofu_folder(&self) -> PathBuf {
        let chosen = self.origins.config.data_folder.as_deref();
        self.root.join(chosen.unwrap_or(Path::new(".terraform")))
    }

    /// Makes every later command in this root look in `folder` first.
    pub fn remember_plugin_dir(&self, folder: &Path) -> Result<(), InstallError> {
        let folder = fs_err::canonicalize(folder)?;
        write_if_changed(&self.plugin_dir_note()?, &folder.to_string_lossy())?;
        Ok(())
    }

    fn choose(
        &self,
        source: &ProviderSource,
        constraint: Option<&str>,
        locked: Option<&Pin>,
        upgrade: bool,
    ) -> Result<(Package, Pin), Problem> {
        self.refuse_override(source)?;
        let constraint = Constraint::parse(constraint)?;
        let mut pin = match locked.filter(|pin| !upgrade && constraint.allows(&pin.version)) {
            Some(pin) => pin.clone(),
            None if let Some(version) = self
                .tofu_version(source)
                .filter(|it| self.follows_tofu && constraint.allows(it)) =>
            {
                Pin::new(version)
            }
            None => Pin::new(self.newest_version(source, &constraint, upgrade)?),
        };
        pin.constraints = constraint.text;
        let package = self.install(source, &mut pin)?;
        // An upgrade that ends on the same package keeps what is known of other platforms.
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

    /// A plugin folder that has a match decides. So does a cache, but for an upgrade or a provider
    /// whose methods are mandated.
    fn newest_version(
        &self,
        source: &ProviderSource,
        constraint: &Constraint,
        upgrade: bool,
    ) -> Result<Version, Problem> {
        let (store, platform) = (self.store(), Platform::current());
        let newest_in = |folders: &[PathBuf]| {
            let packages = disk::cached(folders, source).into_iter();
            let built = packages.filter(|found| found.platform == platform);
            constraint.newest(built.map(|found| found.version))
        };
        if let Some(version) = newest_in(store.plugin_dir.as_slice()) {
            return Ok(version);
        }
        let route = Route::of(&self.origins, source)?;
        if !upgrade
            && !route.is_mandated
            && let Some(version) = newest_in(&store.caches)
        {
            return Ok(version);
        }
        let released = route.versions(&platform)?;
        constraint
            .newest(released.iter().cloned())
            .ok_or_else(|| Problem::NoVersion {
                wanted: (constraint.text.iter())
                    .map(|text| format!("that meets {text:?} "))
                    .collect(),
                newest: released
                    .iter()
                    .max()
                    .map(|newest| format!("; the newest is {newest}"))
                    .unwrap_or_default(),
                platform,
            })
    }

    /// OpenTofu would run the developer's build, so running a release would be a wrong result.
    fn refuse_override(&self, source: &ProviderSource) -> Result<(), Problem> {
        let installation = self.origins.config.installation.as_ref();
        match installation.and_then(|block| block.dev_overrides.get(source)) {
            Some(place) => Err(Problem::DevOverride(place.clone())),
            None => Ok(()),
        }
    }

    fn install(&self, source: &ProviderSource, pin: &mut Pin) -> Result<Package, Problem> {
        let store = self.store();
        obtain(&store, source, &Platform::current(), pin)?.install(&store, source, &pin.version)
    }

    pub(super) fn store(&self) -> Store<'_> {
        let own = self.origins.home.join("providers");
        let theirs = self.origins.config.plugin_caches.iter();
        Store {
            origins: &self.origins,
            plugin_dir: self.plugin_dir(),
            caches: [&own].into_iter().chain(theirs).cloned().collect(),
            own,
        }
    }

    fn plugin_dir(&self) -> Option<PathBuf> {
        let note = self.plugin_dir_note().and_then(fs_err::read_to_string);
        note.ok().map(PathBuf::from)
    }

    /// The folder is this machine's business, so it is not noted in the root.
    fn plugin_dir_note(&self) -> io::Result<PathBuf> {
        let root = Sha256::digest(fs_err::canonicalize(&self.root)?.as_os_str().as_bytes());
        Ok(self
            .origins
            .home
            .join("plugin-dirs")
            .join(hex::encode(root)))
    }

    fn pin(&self, source: &ProviderSource) -> Result<Option<Pin>, InstallError> {
        Ok(self.read_lock()?.providers.remove(source))
    }

    fn read_lock(&self) -> Result<Lock, InstallError> {
        Lock::read(&self.root).map_err(InstallError::Lock)
    }

    /// Other providers stay unless `afresh`: the state may hold objects of a provider that the
    /// root no longer mentions.
    fn edit_lock(
        &self,
        afresh: bool,
        pins: impl IntoIterator<Item = (ProviderSource, Pin)>,
    ) -> Result<(), InstallError> {
        let _editing = hold(&self.editing);
        let present = self.read_lock();
        let mut lock = match (afresh, &present) {
            (false, Ok(present)) => present.clone(),
            (false, Err(_)) => return present.map(drop),
            (true, present) => Lock {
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
