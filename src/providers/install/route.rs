//! Chooses the installation methods for a provider, and asks them for versions and packages.

use std::path::PathBuf;

use semver::Version;

use super::cli_config::InstallMethod;
use super::disk::{self, LocalPackage};
use super::error::InstallProblem;
use super::fetch::Http;
use super::mirror::Mirror;
use super::registry::Registry;
use super::remote::{DownloadInfo, THE_PROVIDER};
use super::{InstallSettings, Platform};
use crate::model::ProviderSource;
use crate::providers::block_on;

/// The installation methods that apply to one provider, in order.
pub struct InstallRoute<'a> {
    settings: &'a InstallSettings,
    source: &'a ProviderSource,
    methods: Vec<InstallMethod>,
    /// Whether the user has configured where this provider comes from. A cache may hold packages
    /// from any origin. So in that case a cache never decides the version, and is used only if the
    /// checksum is known.
    pub is_configured: bool,
}

/// Where a method has a package.
pub enum PackageLocation<'a> {
    Disk(LocalPackage),
    Remote {
        http: Http<'a>,
        download: DownloadInfo,
        retries: Option<u32>,
    },
}

impl<'a> InstallRoute<'a> {
    pub fn of(
        settings: &'a InstallSettings,
        source: &'a ProviderSource,
    ) -> Result<InstallRoute<'a>, InstallProblem> {
        let config = &settings.config;
        if let Some(fault) = &config.load_error {
            return Err(fault.clone().into());
        }
        let mut methods = Vec::new();
        if let Some(installation) = &config.installation {
            methods = installation.methods(source);
            if methods.is_empty() {
                return Err(InstallProblem::NoMethod(installation.place.clone()));
            }
        } else {
            // A provider that lies in one of these, for any platform, is never downloaded.
            for folder in config.implied_mirrors.iter().filter(|path| path.is_dir()) {
                if !disk::mirrored(folder, source)?.is_empty() {
                    methods.push(InstallMethod::FilesystemMirror(folder.clone()));
                }
            }
        }
        let (is_configured, download_retries) = (!methods.is_empty(), None);
        if !is_configured {
            methods.push(match settings.mirror.clone() {
                Some(url) => InstallMethod::NetworkMirror {
                    url,
                    download_retries,
                },
                None => InstallMethod::Direct { download_retries },
            });
        }
        Ok(InstallRoute {
            settings,
            source,
            methods,
            is_configured,
        })
    }

    pub fn filesystem_mirrors(&self) -> impl Iterator<Item = &PathBuf> {
        self.methods.iter().filter_map(|method| match method {
            InstallMethod::FilesystemMirror(folder) => Some(folder),
            _ => None,
        })
    }

    /// The versions of all methods together.
    pub fn versions(&self, platform: &Platform) -> Result<Vec<Version>, InstallProblem> {
        let (mut versions, mut absences) = (Vec::new(), Vec::new());
        for method in &self.methods {
            match block_on(self.versions_by(method, platform))? {
                Ok(more) => versions.extend(more),
                Err(InstallProblem::NotFound(more)) => absences.extend(more),
                Err(problem) => return Err(problem),
            }
        }
        match versions.is_empty() && !absences.is_empty() {
            true => Err(InstallProblem::NotFound(absences)),
            false => Ok(versions),
        }
    }

    /// Asks the methods in turn. The next is asked only if one says that it has no such package,
    /// never because it has failed.
    pub async fn locate(
        &self,
        version: &Version,
        platform: &Platform,
    ) -> Result<PackageLocation<'a>, InstallProblem> {
        let mut absences = Vec::new();
        for method in &self.methods {
            match self.locate_by(method, version, platform).await {
                Err(InstallProblem::NotFound(more)) => absences.extend(more),
                outcome => return outcome,
            }
        }
        Err(InstallProblem::NotFound(absences))
    }

    async fn versions_by(
        &self,
        method: &InstallMethod,
        platform: &Platform,
    ) -> Result<Vec<Version>, InstallProblem> {
        match method {
            InstallMethod::Direct { .. } => {
                let http = self.http()?;
                let registry = Registry::find(&http, self.source).await?;
                registry.versions(platform).await
            }
            InstallMethod::NetworkMirror { url, .. } => {
                let http = self.http()?;
                Mirror::new(&http, url, self.source)?.versions().await
            }
            InstallMethod::FilesystemMirror(folder) => {
                let packages = disk::mirrored(folder, self.source)?;
                if packages.is_empty() {
                    return Err(InstallProblem::not_found(folder.display(), THE_PROVIDER));
                }
                let built = packages
                    .into_iter()
                    .filter(|found| found.platform == *platform);
                Ok(built.map(|found| found.version).collect())
            }
            InstallMethod::OciMirror(place) => Err(InstallProblem::OciMirror(place.clone())),
        }
    }

    async fn locate_by(
        &self,
        method: &InstallMethod,
        version: &Version,
        platform: &Platform,
    ) -> Result<PackageLocation<'a>, InstallProblem> {
        let (download, http, retries) = match method {
            InstallMethod::Direct { download_retries } => {
                let http = self.http()?;
                let registry = Registry::find(&http, self.source).await?;
                let download = registry.download_info(version, platform).await?;
                (download, http, *download_retries)
            }
            InstallMethod::NetworkMirror {
                url,
                download_retries,
            } => {
                let http = self.http()?;
                let mirror = Mirror::new(&http, url, self.source)?;
                let download = mirror.download_info(version, platform).await?;
                (download, http, *download_retries)
            }
            InstallMethod::FilesystemMirror(folder) => {
                let mut packages = disk::mirrored(folder, self.source)?.into_iter();
                let found = packages.find(|found| found.is(version, platform));
                return found.map(PackageLocation::Disk).ok_or_else(|| {
                    InstallProblem::not_found(
                        folder.display(),
                        &format!("v{version} for {platform}"),
                    )
                });
            }
            InstallMethod::OciMirror(place) => {
                return Err(InstallProblem::OciMirror(place.clone()));
            }
        };
        Ok(PackageLocation::Remote {
            http,
            download,
            retries,
        })
    }

    fn http(&self) -> Result<Http<'a>, InstallProblem> {
        let (kind, name) = (super::DownloadKind::Provider, self.source.short());
        Http::new(self.settings, super::DownloadTarget { kind, name })
    }
}
