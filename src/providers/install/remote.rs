//! What registries and network mirrors have in common, and how a registry is found.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use url::Url;

use super::Platform;
use super::cli_config::host_name;
use super::error::Problem;
use super::fetch::{Http, as_folder, authority, link};

pub const THE_PROVIDER: &str = "that provider; check the import path";

/// A folder of JSON documents on a server.
pub struct Api<'a> {
    pub http: &'a Http<'a>,
    /// The host whose token goes with each request.
    pub host: String,
    pub base: Url,
}

/// What a server says of one package.
pub struct Offer {
    pub file: String,
    pub url: Url,
    /// The download must have one of these, if there are any.
    pub hashes: Vec<String>,
    /// The signed checksums of the same version's other packages.
    pub siblings: Vec<(Platform, String)>,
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

impl<'a> Api<'a> {
    /// The folder at which the host called `name` offers a service.
    pub async fn find(
        http: &'a Http<'a>,
        name: &str,
        service: Service,
    ) -> Result<Api<'a>, Problem> {
        let host = host_name(name).ok_or_else(|| Problem::not_found(name, service.noun()))?;
        let origins = http.origins;
        let base = match (
            origins.registries.get(name),
            origins.config.services.get(&host),
        ) {
            (Some(address), _) => as_folder(address.clone()),
            (None, Some(services)) => {
                let base = services.get(&service).cloned().map(as_folder);
                let base = base.ok_or_else(|| {
                    let block = format!("the host block of {host}");
                    Problem::not_found(block, &format!("a service {}", service.id()))
                })?;
                return Ok(Api { http, host, base });
            }
            (None, None) => {
                Url::parse(&format!("https://{host}/")).map_err(std::io::Error::other)?
            }
        };
        Api { http, host, base }.discover(service).await
    }

    /// Asks this site where a service is.
    async fn discover(self, service: Service) -> Result<Api<'a>, Problem> {
        let (services, origin): (BTreeMap<String, serde_json::Value>, _) = self
            .ask(".well-known/terraform.json", service.noun())
            .await?;
        let address = services.get(service.id()).and_then(|it| it.as_str());
        let address = address.ok_or_else(|| self.lacks(service.noun()))?;
        let base = as_folder(link(&origin, address)?);
        // A host may name another as the place for its token. One that it redirects to may not.
        let keeps_token = [&origin, &base]
            .map(Url::origin)
            .contains(&self.base.origin());
        let host = match keeps_token {
            true => self.host,
            false => authority(&base).to_owned(),
        };
        Ok(Api { host, base, ..self })
    }

    /// The document at `path`, which describes `what`, and the address that it came from.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        path: &str,
        what: &str,
    ) -> Result<(T, Url), Problem> {
        let answer = self.http.json(&link(&self.base, path)?, &self.host).await?;
        answer.ok_or_else(|| self.lacks(what))
    }

    pub fn lacks(&self, what: &str) -> Problem {
        Problem::not_found(&self.host, what)
    }
}
