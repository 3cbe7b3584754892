//! What a registry and a network mirror have in common.

use serde::de::DeserializeOwned;
use url::Url;

use super::Platform;
use super::error::Problem;
use super::fetch::{Http, link};

pub const THE_PROVIDER: &str = "that provider; check the import path";

/// A folder of JSON documents on a server.
pub struct Api<'a> {
    pub http: &'a Http<'a>,
    /// The host whose token goes with each request. Downloads never carry one.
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

impl Api<'_> {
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
