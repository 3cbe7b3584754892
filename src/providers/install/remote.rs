//! What registries and network mirrors have in common, and how a registry is found.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use url::Url;

use super::Platform;
use super::cli_config::host_name;
use super::error::InstallProblem;
use super::fetch::{Http, as_folder, authority, link};

pub const THE_PROVIDER: &str = "that provider; check the import path";

/// A folder of JSON documents on a server.
pub struct RemoteApi<'a> {
    pub http: &'a Http<'a>,
    /// The host whose token goes with each request.
    pub host: String,
    pub base: Url,
}

/// Where a server says that a package can be downloaded, and its published checksums.
pub struct DownloadInfo {
    pub file: String,
    pub url: Url,
    /// The download must have one of these, if there are any.
    pub hashes: Vec<String>,
    /// The signed checksums of the same version's packages, by platform.
    pub platform_hashes: Vec<(Platform, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Service {
    Providers,
    Modules,
}

impl Service {
    pub(super) const ALL: [Service; 2] = [Service::Providers, Service::Modules];

    /// Its name in a discovery document and in a `host` block.
    pub(super) fn id(self) -> &'static str {
        match self {
            Service::Providers => "providers.v1",
            Service::Modules => "modules.v1",
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Service::Providers => "a provider registry",
            Service::Modules => "a module registry",
        }
    }
}

impl<'a> RemoteApi<'a> {
    /// Finds the base URL of a service on the host `name`, from the settings or by service
    /// discovery.
    pub async fn find(
        http: &'a Http<'a>,
        name: &str,
        service: Service,
    ) -> Result<RemoteApi<'a>, InstallProblem> {
        let host =
            host_name(name).ok_or_else(|| InstallProblem::not_found(name, service.noun()))?;
        let settings = http.settings;
        let base = match (
            settings.registries.get(name),
            settings.config.services.get(&host),
        ) {
            (Some(address), _) => as_folder(address.clone()),
            (None, Some(services)) => {
                let base = services.get(&service).cloned().map(as_folder);
                let base = base.ok_or_else(|| {
                    let block = format!("the host block of {host}");
                    InstallProblem::not_found(block, &format!("a service {}", service.id()))
                })?;
                return Ok(RemoteApi { http, host, base });
            }
            (None, None) => {
                Url::parse(&format!("https://{host}/")).map_err(std::io::Error::other)?
            }
        };
        RemoteApi { http, host, base }.discover(service).await
    }

    /// Reads the host's discovery document to find a service's base URL.
    async fn discover(self, service: Service) -> Result<RemoteApi<'a>, InstallProblem> {
        let (services, origin): (BTreeMap<String, serde_json::Value>, _) = self
            .get_json(".well-known/terraform.json", service.noun())
            .await?;
        let address = services.get(service.id()).and_then(|it| it.as_str());
        let address = address.ok_or_else(|| self.not_found(service.noun()))?;
        let base = as_folder(link(&origin, address)?);
        // A host's own discovery document may send its token to another host. A document that was
        // reached by a redirect may not.
        let keeps_token = [&origin, &base]
            .map(Url::origin)
            .contains(&self.base.origin());
        let host = match keeps_token {
            true => self.host,
            false => authority(&base).to_owned(),
        };
        Ok(RemoteApi { host, base, ..self })
    }

    /// The document at `path`, which describes `what`, and the address that it came from.
    pub async fn get_json<T: DeserializeOwned>(
        &self,
        path: &str,
        what: &str,
    ) -> Result<(T, Url), InstallProblem> {
        let answer = self.http.json(&link(&self.base, path)?, &self.host).await?;
        answer.ok_or_else(|| self.not_found(what))
    }

    pub fn not_found(&self, what: &str) -> InstallProblem {
        InstallProblem::not_found(&self.host, what)
    }
}
