//! The protocol of a module registry. It holds no packages, but says where each version is.

use serde::Deserialize;

use super::ModuleSource;
use super::error::Cause;
use super::origin::{Listing, Origin};
use crate::providers::download::{Api, Constraint, Http, Problem, Service, link, module_version};

const THE_MODULE: &str = "that module; check its source";

/// One module's folder on its registry.
pub struct Registry<'a>(Api<'a>);

/// Where a version is.
pub struct Location {
    pub origin: Origin,
    /// Of the module in the package.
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
    /// If it is there at all, the location is the plain address of an archive.
    use_registry_credentials: Option<bool>,
}

impl<'a> Registry<'a> {
    pub async fn find(http: &'a Http<'a>, listing: &Listing) -> Result<Registry<'a>, Cause> {
        let mut api = Api::find(http, &listing.host, Service::Modules).await?;
        api.base = link(&api.base, &format!("{}/", listing.path))?;
        Ok(Registry(api))
    }

    /// As the registry writes it.
    pub async fn newest(&self, constraint: &Constraint) -> Result<String, Cause> {
        let (listings, _): (Listings, _) = self.0.ask("versions", THE_MODULE).await?;
        // Any further entries describe the modules that this one calls.
        let releases = listings.modules.into_iter().next();
        let releases = releases.and_then(|it| it.versions).into_iter().flatten();
        let mut versions: Vec<_> = releases
            .filter_map(|release| Some((module_version(&release.version)?, release.version)))
            .collect();
        versions.sort();
        let allowed = versions.iter().rfind(|(it, _)| constraint.allows(it));
        let allowed = allowed.ok_or_else(|| Cause::NoVersion {
            wanted: String::from_iter(
                constraint
                    .text
                    .iter()
                    .map(|it| format!("that meets {it:?} ")),
            ),
            newest: String::from_iter(
                versions
                    .last()
                    .map(|(_, it)| format!("; the newest is {it}")),
            ),
        })?;
        Ok(allowed.1.clone())
    }

    pub async fn locate(&self, version: &str) -> Result<Location, Cause> {
        let Api { http, host, base } = &self.0;
        let url = link(base, &format!("{version}/download"))?;
        let lacks = || self.0.lacks(&format!("version {version} of it"));
        let page = http.page(&url, host).await?.ok_or_else(lacks)?;
        let header = page.headers.get("x-terraform-get");
        let header = header.and_then(|value| value.to_str().ok());
        let download: Download = match page.json() {
            Err(_) if header.is_some() || page.body.is_empty() => Download::default(),
            parsed => parsed?,
        };
        let location = Some(&*download.location).filter(|it| !it.is_empty());
        let location = location.or(header).ok_or_else(|| {
            Problem::request(&page.origin, "the answer does not say where the module is")
        })?;
        if let Some(needs_token) = download.use_registry_credentials {
            return Ok(Location {
                origin: Origin::Archive(link(&page.origin, location)?),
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
        Ok(Location {
            origin: package.origin.clone(),
            directory: directory.to_owned(),
            token_of: None,
        })
    }
}
