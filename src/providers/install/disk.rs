//! Finds provider packages on the disk, in folders laid out as `HOST/NAMESPACE/TYPE`.

use std::io;
use std::path::{Path, PathBuf};

use semver::Version;

use super::package::executable_in;
use super::{Platform, version};
use crate::model::ProviderSource;

pub struct LocalPackage {
    pub version: Version,
    pub platform: Platform,
    /// A folder `VERSION/OS_ARCH`, or a file `terraform-provider-TYPE_VERSION_OS_ARCH.zip`.
    pub path: PathBuf,
    pub is_zip: bool,
}

impl LocalPackage {
    pub fn is(&self, version: &Version, platform: &Platform) -> bool {
        self.version == *version && self.platform == *platform
    }
}

/// Where a package lies unpacked below `base`.
pub fn folder(
    base: &Path,
    source: &ProviderSource,
    version: &Version,
    platform: &Platform,
) -> PathBuf {
    base.join(format!("{source}/{version}/{platform}"))
}

/// The usable packages in these caches, in their order. A cache may be missing or half written.
pub fn cached(caches: &[PathBuf], source: &ProviderSource) -> Vec<LocalPackage> {
    let twin =
        (source.host() == ProviderSource::DEFAULT_HOST).then_some(ProviderSource::TERRAFORM_HOST);
    let hosts = [Some(source.host()), twin].into_iter().flatten();
    let listings = (caches.iter())
        .flat_map(|cache| hosts.clone().flat_map(|host| packages(cache, host, source)));
    listings
        .flatten()
        .filter(|found| found.is_zip || executable_in(&found.path, source).is_ok())
        .collect()
}

/// The packages in a filesystem mirror. A mirror that cannot be read is an error. Treating it as
/// empty would send the search on to the next installation method.
pub fn mirrored(mirror: &Path, source: &ProviderSource) -> io::Result<Vec<LocalPackage>> {
    packages(mirror, source.host(), source)
}

fn packages(base: &Path, host: &str, source: &ProviderSource) -> io::Result<Vec<LocalPackage>> {
    // Ignore case, since people name a mirror's folders as the provider's authors spell them, like
    // `DataDog`.
    let mut folders = vec![base.to_owned()];
    for part in [host, source.namespace(), source.name()] {
        let inside = entries(&folders)?.into_iter();
        let named = inside.filter(|(name, path)| name.eq_ignore_ascii_case(part) && path.is_dir());
        folders = named.map(|(_, path)| path).collect();
    }
    let mut found = Vec::new();
    for (name, path) in entries(&folders)? {
        match version::parse(&name) {
            Some(version) if path.is_dir() => {
                found.extend(entries(&[path])?.into_iter().filter_map(|(name, path)| {
                    Some(LocalPackage {
                        version: version.clone(),
                        platform: name.parse().ok().filter(|_| path.is_dir())?,
                        path,
                        is_zip: false,
                    })
                }));
            }
            _ => found.extend(zip(&name, path, source)),
        }
    }
    Ok(found)
}

fn zip(name: &str, path: PathBuf, source: &ProviderSource) -> Option<LocalPackage> {
    let prefix = format!("terraform-provider-{}_", source.name());
    let (start, rest) = name.strip_suffix(".zip")?.split_at_checked(prefix.len())?;
    let (version, platform) = rest.split_once('_')?;
    start.eq_ignore_ascii_case(&prefix).then_some(LocalPackage {
        version: version::parse(version)?,
        platform: platform.parse().ok()?,
        path,
        is_zip: true,
    })
}

/// The names and paths of all that is in these folders, sorted.
fn entries(folders: &[PathBuf]) -> io::Result<Vec<(String, PathBuf)>> {
    let mut all = Vec::new();
    for folder in folders {
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            all.push((name, entry.path()));
        }
    }
    all.sort();
    Ok(all)
}
