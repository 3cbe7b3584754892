//! Finds or downloads one version of a provider, and refuses it unless it matches the lock file.
//!
//! An archive is unpacked in a staging folder and checked there. Only a package that has passed
//! every check is renamed into place, so a failure at any step installs nothing.

use std::path::{Path, PathBuf};

use semver::Version;

use super::archive::UnpackError;
use super::disk::{self, LocalPackage};
use super::error::{InstallProblem, TrustError};
use super::hash::{self, OF_FILES};
use super::lock::ProviderPin;
use super::package::executable_in;
use super::remote::DownloadInfo;
use super::route::{InstallRoute, PackageLocation};
use super::staging::Staging;
use super::{InstallSettings, Package, Platform, archive};
use crate::model::ProviderSource;
use crate::providers::block_on;

pub struct PackageFolders<'a> {
    pub settings: &'a InstallSettings,
    /// Where packages are installed.
    pub own: PathBuf,
    /// The folder given to `--plugin-dir`, which is searched first.
    pub plugin_dir: Option<PathBuf>,
    /// Where earlier downloads lie, in order: `own`, then OpenTofu's.
    pub caches: Vec<PathBuf>,
}

/// An unpacked package.
pub struct UnpackedPackage {
    folder: PathBuf,
    files_hash: String,
    zip_hash: Option<String>,
    /// The staging folder that contains `folder`. `None` for a package that was found unpacked.
    staging: Option<Staging>,
}

/// Finds or downloads the version that `pin` names, and adds its hashes to `pin`.
pub fn obtain(
    store: &PackageFolders<'_>,
    source: &ProviderSource,
    platform: &Platform,
    pin: &mut ProviderPin,
) -> Result<UnpackedPackage, InstallProblem> {
    let route = InstallRoute::of(store.settings, source);
    let mut mismatch = None;
    for found in local_candidates(store, route.as_ref().ok(), source, platform, pin) {
        let origin = found.path.to_string_lossy();
        match UnpackedPackage::from_disk(store, &found)?.check_against_pin(pin, platform, &origin) {
            Err(refusal) => mismatch = mismatch.or(Some(refusal)),
            admitted => return admitted,
        }
    }
    // A local package that does not match may be another build of this version. Report the mismatch
    // only if the right one cannot be fetched either.
    let fetched = route.and_then(|route| block_on(fetch(store, &route, source, platform, pin))?);
    fetched.map_err(|problem| mismatch.unwrap_or(problem))
}

/// The packages that may be used without asking the installation methods.
fn local_candidates(
    store: &PackageFolders<'_>,
    route: Option<&InstallRoute<'_>>,
    source: &ProviderSource,
    platform: &Platform,
    pin: &ProviderPin,
) -> Vec<LocalPackage> {
    let is_pinned = !pin.accepts(platform, []);
    let mut found = disk::cached(store.plugin_dir.as_slice(), source);
    if is_pinned || route.is_some_and(|route| !route.is_configured) {
        found.extend(disk::cached(&store.caches, source));
    }
    // A mirror's unpacked package is used in place, so it is in no cache. Look for it here, so that
    // a locked one is found without the network.
    if let Some(route) = route.filter(|_| is_pinned) {
        let mirrors = route.filesystem_mirrors();
        found.extend(
            mirrors
                .flat_map(|mirror| disk::mirrored(mirror, source))
                .flatten(),
        );
    }
    let mut pinned = pin.hashes.get(platform).into_iter().flatten();
    let folders_can_match = !is_pinned || pinned.any(|hash| hash.starts_with(OF_FILES));
    found.retain(|found| found.is(&pin.version, platform) && (found.is_zip || folders_can_match));
    found
}

async fn fetch(
    store: &PackageFolders<'_>,
    route: &InstallRoute<'_>,
    source: &ProviderSource,
    platform: &Platform,
    pin: &mut ProviderPin,
) -> Result<UnpackedPackage, InstallProblem> {
    let (http, download, retries) = match route.locate(&pin.version, platform).await? {
        PackageLocation::Remote {
            http,
            download,
            retries,
        } => (http, download, retries),
        PackageLocation::Disk(found) => {
            let origin = found.path.to_string_lossy();
            return UnpackedPackage::from_disk(store, &found)?
                .check_against_pin(pin, platform, &origin);
        }
    };
    let cached = disk::cached(&store.caches, source).into_iter();
    let earlier = cached
        .filter(|found| found.is(&pin.version, platform) && !found.is_zip)
        .flat_map(|found| UnpackedPackage::from_disk(store, &found))
        .filter_map(|cached| cached.if_same_as_download(&download, &store.settings.home))
        .find(|cached| pin.accepts(platform, cached.hashes()));
    let obtained = match earlier {
        Some(earlier) => earlier,
        None => {
            let staging = Staging::beside(&store.own)?;
            let zip = staging.path().join("download.zip");
            http.download(&download.url, &zip, retries, None).await?;
            UnpackedPackage::from_download(staging, &zip, &download)?
        }
    };
    let obtained =
        obtained.check_against_pin(pin, platform, &format!("the download of {}", download.file))?;
    for (platform, hash) in download.platform_hashes {
        // Add a hash from the signed list only to a platform that has none yet, since the packages
        // on the list were not checked against the lock.
        if pin.accepts(&platform, []) {
            pin.add(&platform, [hash]);
        }
    }
    Ok(obtained)
}

impl UnpackedPackage {
    fn from_disk(
        store: &PackageFolders<'_>,
        found: &LocalPackage,
    ) -> Result<UnpackedPackage, InstallProblem> {
        if found.is_zip {
            return Ok(UnpackedPackage::unpack(Staging::beside(&store.own)?, &found.path)?.0);
        }
        Ok(UnpackedPackage {
            files_hash: hash::of_folder_cached(&found.path, &store.settings.home)?,
            folder: found.path.clone(),
            zip_hash: None,
            staging: None,
        })
    }

    fn from_download(
        staging: Staging,
        zip: &Path,
        download: &DownloadInfo,
    ) -> Result<UnpackedPackage, InstallProblem> {
        let corrupt = || InstallProblem::Untrusted {
            file: download.file.clone(),
            cause: TrustError::NotPublished,
        };
        let published = &download.hashes;
        // A zip is verified before it is unpacked, unless no hash is published or one is an `h1:`.
        let needs_unpacking =
            published.is_empty() || published.iter().any(|hash| hash.starts_with(OF_FILES));
        if !needs_unpacking && !published.contains(&hash::of_zip(zip)?) {
            return Err(corrupt());
        }
        let (obtained, entries) = UnpackedPackage::unpack(staging, zip)?;
        let is_genuine = published.is_empty()
            || obtained.hashes().any(|hash| published.contains(hash))
            || published.contains(&hash::of_entries(&obtained.folder, &entries)?);
        is_genuine.then_some(obtained).ok_or_else(corrupt)
    }

    /// Also returns the names of the zip's entries.
    fn unpack(
        staging: Staging,
        zip: &Path,
    ) -> Result<(UnpackedPackage, Vec<String>), InstallProblem> {
        let folder = staging.path().join("package");
        fs_err::create_dir(&folder)?;
        let entries = archive::unpack(zip, &folder)?;
        let obtained = UnpackedPackage {
            files_hash: hash::of_folder(&folder)?,
            zip_hash: Some(hash::of_zip(zip)?),
            folder,
            staging: Some(staging),
        };
        Ok((obtained, entries))
    }

    /// Returns this cached package if its hashes show that the download would give the same one.
    fn if_same_as_download(
        mut self,
        download: &DownloadInfo,
        home: &Path,
    ) -> Option<UnpackedPackage> {
        let held_it = |zip_hash: &&String| hash::zip_has_contents(zip_hash, &self.files_hash, home);
        self.zip_hash = download.hashes.iter().find(held_it).cloned();
        let is_offered = self.hashes().any(|hash| download.hashes.contains(hash));
        is_offered.then_some(self)
    }

    fn hashes(&self) -> impl Iterator<Item = &String> {
        [&self.files_hash].into_iter().chain(&self.zip_hash)
    }

    /// Fails unless `pin` accepts this package, and adds the package's hashes to `pin`.
    fn check_against_pin(
        self,
        pin: &mut ProviderPin,
        platform: &Platform,
        origin: &str,
    ) -> Result<UnpackedPackage, InstallProblem> {
        if !pin.accepts(platform, self.hashes()) {
            return Err(InstallProblem::Mismatch {
                origin: origin.to_owned(),
                version: pin.version.to_string(),
                platform: platform.clone(),
                found: self.files_hash,
            });
        }
        pin.add(platform, self.hashes().cloned());
        Ok(self)
    }

    /// Moves a staged package into place. A package that was found unpacked is used where it is.
    pub fn install(
        self,
        store: &PackageFolders<'_>,
        source: &ProviderSource,
        version: &Version,
    ) -> Result<Package, InstallProblem> {
        let (home, mut folder) = (&store.settings.home, self.folder);
        if let Some(staging) = self.staging {
            executable_in(&folder, source)
                .map_err(|_| UnpackError::NoProvider(source.name().to_owned()))?;
            let target = disk::folder(&store.own, source, version, &Platform::current());
            let is_there =
                || hash::of_folder_cached(&target, home).is_ok_and(|hash| hash == self.files_hash);
            if !is_there() {
                fs_err::create_dir_all(target.parent().unwrap_or(&store.own))?;
                // Anything already at the target is moved aside, and deleted with the staging
                // folder.
                let _ = fs_err::rename(&target, staging.path().join("replaced"));
                match fs_err::rename(&folder, &target) {
                    Ok(()) => hash::cache_folder_hash(&target, &self.files_hash, home)?,
                    // Another run was installing the same package.
                    Err(_) if is_there() => {}
                    Err(error) => return Err(error.into()),
                }
            }
            if let Some(zip_hash) = &self.zip_hash {
                hash::cache_zip_contents(zip_hash, &self.files_hash, home)?;
            }
            folder = target;
        }
        Package::new(
            source,
            version.to_string(),
            &executable_in(&folder, source)?,
            &self.files_hash,
            home,
        )
    }
}
