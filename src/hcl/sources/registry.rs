//! A client for the module registry protocol. A registry holds no packages: it lists versions, and
//! says where to download each.

use serde::Deserialize;

use super::ModuleSource;
use super::error::Cause;
use super::origin::{PackageAddress, RegistryAddress};
use crate::providers::download::{
    Constraint, Http, InstallProblem, RemoteApi, RequestError, Service, link, module_version,
};

const THE_MODULE: &str = "that module; check its source";

/// The API of one module on its registry.
pub struct Registry<'a>(RemoteApi<'a>);

/// Where to download one version of a module.
pub struct DownloadLocation {
    pub origin: PackageAddress,
    /// The module's directory in the package.
    pub directory: String,
    /// The host whose token the download needs.
    pub token_of: Option<String>,
}

#[derive(Deserialize)]
struct Listings {
    modules: Vec<Releases>,
}

#[derive(Deserialize)]
struct Releases {
    versions: Option<Vec<Release>>,
}

#[derive(Deserialize)]
struct Release {
    version: String,
}

#[derive(Default, Deserialize)]
struct Download {
    #[serde(default)]
    location: String,
    /// If this field is present, with either value, `location` is the plain URL of an archive.
    use_registry_credentials: Option<bool>,
}

impl<'a> Registry<'a> {
    pub async fn find(
        http: &'a Http<'a>,
        registry_address: &RegistryAddress,
    ) -> Result<Registry<'a>, Cause> {
        let mut api = RemoteApi::find(http, &registry_address.host, Service::Modules).await?;
        api.base = link(&api.base, &format!("{}/", registry_address.path))?;
        Ok(Registry(api))
    }

    /// The newest version that meets `constraint`, spelled as the registry spells it.
    pub async fn newest(&self, constraint: &Constraint) -> Result<String, Cause> {
        let (listings, _): (Listings, _) = self.0.get_json("versions", THE_MODULE).await?;
        // Any further entries describe the modules that this one calls.
        let releases = listings.modules.into_iter().next();
        let releases = releases.and_then(|it| it.versions).into_iter().flatten();
        let mut versions: Vec<_> = releases
            .filter_map(|release| Some((module_version(&release.version)?, release.version)))
            .collect();
        versions.sort();
        let allowed = versions.iter().rfind(|(it, _)| constraint.allows(it));
        let newest = versions.last().map(|(_, spelling)| spelling);
        let allowed = allowed.ok_or_else(|| Cause::NoVersion(constraint.unmet(newest)))?;
        Ok(allowed.1.clone())
    }

    pub async fn locate(&self, version: &str) -> Result<DownloadLocation, Cause> {
        let RemoteApi { http, host, base } = &self.0;
        let url = link(base, &format!("{version}/download"))?;
        let lacks = || self.0.not_found(&format!("version {version} of it"));
        let page = http.get_api(&url, host).await?.ok_or_else(lacks)?;
        let header = page.headers.get("x-terraform-get");
        let header = header.and_then(|value| value.to_str().ok());
        let download: Download = match page.json() {
            Err(_) if header.is_some() || page.body.is_empty() => Download::default(),
            parsed => parsed?,
        };
        let location = Some(&*download.location).filter(|it| !it.is_empty());
        let location = location
            .or(header)
            .ok_or_else(|| InstallProblem::request(&page.origin, RequestError::NoLocation))?;
        if let Some(needs_token) = download.use_registry_credentials {
            return Ok(DownloadLocation {
                origin: PackageAddress::Archive(link(&page.origin, location)?),
                directory: String::new(),
                token_of: needs_token.then(|| host.clone()),
            });
        }
        let is_relative = ["/", "./", "../"].iter().any(|it| location.starts_with(it));
        let source = match is_relative {
            true => ModuleSource::parse(link(&page.origin, location)?.as_str(), None),
            false => ModuleSource::parse(location, None),
        };
        let source = source.map_err(|error| Cause::Location(error.into()))?;
        let (package, directory) = source.remote()?;
        Ok(DownloadLocation {
            origin: package.origin.clone(),
            directory: directory.to_owned(),
            token_of: None,
        })
    }
}
