//! Getting hold of one version of a provider, and refusing it unless it is the pinned one.
//!
//! An archive is unpacked in a staging folder and checked there. Only a package that has passed
//! every check is renamed into place, so a failure at any step installs nothing.

use std::path::{Path, PathBuf};

use semver::Version;

use super::disk::{self, Found};
use super::error::Problem;
use super::hash::{self, OF_FILES};
use super::lock::Pin;
use super::package::executable_in;
use super::remote::Offer;
use super::route::{Located, Route};
use super::staging::Staging;
use super::{Origins, Package, Platform, archive};
use crate::model::ProviderSource;
use crate::providers::block_on;

pub struct Store<'a> {
    pub origins: &'a Origins,
    /// Where packages are installed.
    pub own: PathBuf,
    /// The folder given to `--plugin-dir`, which comes before all else.
    pub plugin_dir: Option<PathBuf>,
    /// Where earlier downloads lie, in order: `own`, then OpenTofu's.
    pub caches: Vec<PathBuf>,
}

/// An unpacked package.
pub struct Obtained {
    folder: PathBuf,
    files_hash: String,
    zip_hash: Option<String>,
    /// Holds `folder` until the package is installed.
    staging: Option<Staging>,
}

/// Finds or downloads the version that `pin` names, and adds its hashes to `pin`.
pub fn obtain(
    store: &Store<'_>,
    source: &ProviderSource,
    platform: &Platform,
    pin: &mut Pin,
) -> Result<Obtained, Problem> {
    let route = Route::of(store.origins, source);
    let mut mismatch = None;
    for found in at_hand(store, route.as_ref().ok(), source, platform, pin) {
        let origin = found.path.to_string_lossy();
        match Obtained::from_disk(store, &found)?.admit(pin, platform, &origin) {
            Err(refusal) => mismatch = mismatch.or(Some(refusal)),
            admitted => return admitted,
        }
    }
    // A cache may hold another build of the version. That matters only if there is no right one.
    let fetched = route.and_then(|route| block_on(fetch(store, &route, source, platform, pin))?);
    fetched.map_err(|problem| mismatch.unwrap_or(problem))
}

/// The packages that may be used without asking the installation methods.
fn at_hand(
    store: &Store<'_>,
    route: Option<&Route<'_>>,
    source: &ProviderSource,
    platform: &Platform,
    pin: &Pin,
) -> Vec<Found> {
    let is_pinned = !pin.accepts(platform, []);
    let mut found = disk::cached(store.plugin_dir.as_slice(), source);
    if is_pinned || route.is_some_and(|route| !route.is_mandated) {
        found.extend(disk::cached(&store.caches, source));
    }
    // A mirror's unpacked package is never installed. Once it is locked it needs no network either.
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
    store: &Store<'_>,
    route: &Route<'_>,
    source: &ProviderSource,
    platform: &Platform,
    pin: &mut Pin,
) -> Result<Obtained, Problem> {
    let (http, offer, retries) = match route.locate(&pin.version, platform).await? {
        Located::Remote {
            http,
            offer,
            retries,
        } => (http, offer, retries),
        Located::Disk(found) => {
            let origin = found.path.to_string_lossy();
            return Obtained::from_disk(store, &found)?.admit(pin, platform, &origin);
        }
    };
    let cached = disk::cached(&store.caches, source).into_iter();
    let earlier = cached
        .filter(|found| found.is(&pin.version, platform) && !found.is_zip)
        .flat_map(|found| Obtained::from_disk(store, &found))
        .filter_map(|cached| cached.if_offered(&offer, &store.origins.home))
        .find(|cached| pin.accepts(platform, cached.hashes()));
    let obtained = match earlier {
        Some(earlier) => earlier,
        None => {
            let staging = Staging::beside(&store.own)?;
            let zip = staging.path().join("download.zip");
            http.download(&offer.url, &zip, retries, None).await?;
            Obtained::from_download(staging, &zip, &offer)?
        }
    };
    let obtained = obtained.admit(pin, platform, &format!("the download of {}", offer.file))?;
    for (platform, hash) in offer.siblings {
        // A platform that is pinned already must not gain a second package by hearsay.
        if pin.accepts(&platform, []) {
            pin.add(&platform, [hash]);
        }
    }
    Ok(obtained)
}

impl Obtained {
    fn from_disk(store: &Store<'_>, found: &Found) -> Result<Obtained, Problem> {
        if found.is_zip {
            return Ok(Obtained::unpack(Staging::beside(&store.own)?, &found.path)?.0);
        }
        Ok(Obtained {
            files_hash: hash::remembered(&found.path, &store.origins.home)?,
            folder: found.path.clone(),
            zip_hash: None,
            staging: None,
        })
    }

    fn from_download(staging: Staging, zip: &Path, offer: &Offer) -> Result<Obtained, Problem> {
        let corrupt = || Problem::Untrusted {
            file: offer.file.clone(),
            cause: "its checksum is not the published one".into(),
        };
        let published = &offer.hashes;
        // A zip is opened unchecked only for a mirror that publishes no checksum of the zip itself.
        let needs_unpacking =
            published.is_empty() || published.iter().any(|hash| hash.starts_with(OF_FILES));
        if !needs_unpacking && !published.contains(&hash::of_zip(zip)?) {
            return Err(corrupt());
        }
        let (obtained, entries) = Obtained::unpack(staging, zip)?;
        let is_genuine = published.is_empty()
            || obtained.hashes().any(|hash| published.contains(hash))
            || published.contains(&hash::of_entries(&obtained.folder, &entries)?);
        is_genuine.then_some(obtained).ok_or_else(corrupt)
    }

    /// Also returns the names of the zip's entries.
    fn unpack(staging: Staging, zip: &Path) -> Result<(Obtained, Vec<String>), Problem> {
        let folder = staging.path().join("package");
        fs_err::create_dir(&folder)?;
        let entries = archive::unpack(zip, &folder)?;
        let obtained = Obtained {
            files_hash: hash::of_folder(&folder)?,
            zip_hash: Some(hash::of_zip(zip)?),
            folder,
            staging: Some(staging),
        };
        Ok((obtained, entries))
    }

    /// This cached package, if it is what downloading the offer would give.
    fn if_offered(mut self, offer: &Offer, home: &Path) -> Option<Obtained> {
        let held_it = |zip_hash: &&String| hash::zip_held(zip_hash, &self.files_hash, home);
        self.zip_hash = offer.hashes.iter().find(held_it).cloned();
        let is_offered = self.hashes().any(|hash| offer.hashes.contains(hash));
        is_offered.then_some(self)
    }

    fn hashes(&self) -> impl Iterator<Item = &String> {
        [&self.files_hash].into_iter().chain(&self.zip_hash)
    }

    fn admit(self, pin: &mut Pin, platform: &Platform, origin: &str) -> Result<Obtained, Problem> {
        if !pin.accepts(platform, self.hashes()) {
            return Err(Problem::Mismatch {
                origin: origin.to_owned(),
                version: pin.version.to_string(),
                platform: platform.clone(),
                found: self.files_hash,
            });
        }
        pin.add(platform, self.hashes().cloned());
        Ok(self)
    }

    /// A package that was found unpacked is used where it lies.
    pub fn install(
        self,
        store: &Store<'_>,
        source: &ProviderSource,
        version: &Version,
    ) -> Result<Package, Problem> {
        let (home, mut folder) = (&store.origins.home, self.folder);
        if let Some(staging) = self.staging {
            executable_in(&folder, source).map_err(|_| {
                Problem::Archive(format!("it holds no terraform-provider-{}", source.name()))
            })?;
            let target = disk::folder(&store.own, source, version, &Platform::current());
            let is_there =
                || hash::remembered(&target, home).is_ok_and(|hash| hash == self.files_hash);
            if !is_there() {
                fs_err::create_dir_all(target.parent().unwrap_or(&store.own))?;
                // Whatever else lies there goes with the staging folder.
                let _ = fs_err::rename(&target, staging.path().join("replaced"));
                match fs_err::rename(&folder, &target) {
                    Ok(()) => hash::remember(&target, &self.files_hash, home)?,
                    // Another run was installing the same package.
                    Err(_) if is_there() => {}
                    Err(error) => return Err(error.into()),
                }
            }
            if let Some(zip_hash) = &self.zip_hash {
                hash::remember_zip(zip_hash, &self.files_hash, home)?;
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
