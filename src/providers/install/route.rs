//! Which installation methods a provider may come by, and what they have.

use std::path::PathBuf;

use semver::Version;

use super::cli_config::Method;
use super::disk::{self, Found};
use super::error::Problem;
use super::fetch::Http;
use super::mirror::Mirror;
use super::registry::Registry;
use super::remote::{Offer, THE_PROVIDER};
use super::{Origins, Platform};
use crate::model::ProviderSource;
use crate::providers::block_on;

pub struct Route<'a> {
    origins: &'a Origins,
    source: &'a ProviderSource,
    methods: Vec<Method>,
    /// Whether the user has said where this provider comes from. A cache may hold packages from
    /// anywhere, so it then has no say in the version, and serves only under a known checksum.
    pub is_mandated: bool,
}

/// Where a method has a package.
pub enum Located<'a> {
    Disk(Found),
    Remote {
        http: Http<'a>,
        offer: Offer,
        retries: Option<u32>,
    },
}

impl<'a> Route<'a> {
    pub fn of(origins: &'a Origins, source: &'a ProviderSource) -> Result<Route<'a>, Problem> {
        let config = &origins.config;
        if let Some(fault) = &config.fault {
            return Err(fault.clone().into());
        }
        let mut methods = Vec::new();
        if let Some(installation) = &config.installation {
            methods = installation.methods(source);
            if methods.is_empty() {
                return Err(Problem::NoMethod(installation.place.clone()));
            }
        } else {
            // A provider that lies in one of these, for any platform, is never downloaded.
            for folder in config.implied_mirrors.iter().filter(|path| path.is_dir()) {
                if !disk::mirrored(folder, source)?.is_empty() {
                    methods.push(Method::FilesystemMirror(folder.clone()));
                }
            }
        }
        let (is_mandated, download_retries) = (!methods.is_empty(), None);
        if !is_mandated {
            methods.push(match origins.mirror.clone() {
                Some(url) => Method::NetworkMirror {
                    url,
                    download_retries,
                },
                None => Method::Direct { download_retries },
            });
        }
        Ok(Route {
            origins,
            source,
            methods,
            is_mandated,
        })
    }

    pub fn filesystem_mirrors(&self) -> impl Iterator<Item = &PathBuf> {
        self.methods.iter().filter_map(|method| match method {
            Method::FilesystemMirror(folder) => Some(folder),
            _ => None,
        })
    }

    /// The versions of all methods together.
    pub fn versions(&self, platform: &Platform) -> Result<Vec<Version>, Problem> {
        let (mut versions, mut absences) = (Vec::new(), Vec::new());
        for method in &self.methods {
            match block_on(self.versions_by(method, platform))? {
                Ok(more) => versions.extend(more),
                Err(Problem::NotFound(more)) => absences.extend(more),
                Err(problem) => return Err(problem),
            }
        }
        match versions.is_empty() && !absences.is_empty() {
            true => Err(Problem::NotFound(absences)),
            false => Ok(versions),
        }
    }

    /// Asks the methods in turn. The next is asked only if one says that it has no such package,
    /// never because it has failed.
    pub async fn locate(
        &self,
        version: &Version,
        platform: &Platform,
    ) -> Result<Located<'a>, Problem> {
        let mut absences = Vec::new();
        for method in &self.methods {
            match self.locate_by(method, version, platform).await {
                Err(Problem::NotFound(more)) => absences.extend(more),
                outcome => return outcome,
            }
        }
        Err(Problem::NotFound(absences))
    }

    async fn versions_by(
        &self,
        method: &Method,
        platform: &Platform,
    ) -> Result<Vec<Version>, Problem> {
        match method {
            Method::Direct { .. } => {
                let http = self.http()?;
                let registry = Registry::find(&http, self.source).await?;
                registry.versions(platform).await
            }
            Method::NetworkMirror { url, .. } => {
                let http = self.http()?;
                Mirror::new(&http, url, self.source)?.versions().await
            }
            Method::FilesystemMirror(folder) => {
                let packages = disk::mirrored(folder, self.source)?;
                if packages.is_empty() {
                    return Err(Problem::not_found(folder.display(), THE_PROVIDER));
                }
                let built = packages
                    .into_iter()
                    .filter(|found| found.platform == *platform);
                Ok(built.map(|found| found.version).collect())
            }
            Method::OciMirror(place) => Err(Problem::OciMirror(place.clone())),
        }
    }

    async fn locate_by(
        &self,
        method: &Method,
        version: &Version,
        platform: &Platform,
    ) -> Result<Located<'a>, Problem> {
        let (offer, http, retries) = match method {
            Method::Direct { download_retries } => {
                let http = self.http()?;
                let registry = Registry::find(&http, self.source).await?;
                let offer = registry.offer(version, platform).await?;
                (offer, http, *download_retries)
            }
            Method::NetworkMirror {
                url,
                download_retries,
            } => {
                let http = self.http()?;
                let mirror = Mirror::new(&http, url, self.source)?;
                let offer = mirror.offer(version, platform).await?;
                (offer, http, *download_retries)
            }
            Method::FilesystemMirror(folder) => {
                let mut packages = disk::mirrored(folder, self.source)?.into_iter();
                let found = packages.find(|found| found.is(version, platform));
                return found.map(Located::Disk).ok_or_else(|| {
                    Problem::not_found(folder.display(), &format!("v{version} for {platform}"))
                });
            }
            Method::OciMirror(place) => return Err(Problem::OciMirror(place.clone())),
        };
        Ok(Located::Remote {
            http,
            offer,
            retries,
        })
    }

    fn http(&self) -> Result<Http<'a>, Problem> {
        let (kind, name) = ("provider", self.source.short());
        Http::new(self.origins, super::Subject { kind, name })
    }
}
