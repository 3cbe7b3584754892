//! The protocol of a network mirror. It has checksums, and no signatures.

use std::collections::BTreeMap;

use semver::Version;
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;

use super::Platform;
use super::error::Problem;
use super::fetch::{Http, as_folder, authority, link};
use super::remote::{Api, Offer, THE_PROVIDER};
use crate::model::ProviderSource;

/// One provider's folder on a mirror.
pub struct Mirror<'a>(Api<'a>);

#[derive(Deserialize)]
struct Index {
    versions: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct Release {
    archives: BTreeMap<String, Archive>,
}

#[derive(Deserialize)]
struct Archive {
    url: String,
    hashes: Option<Vec<String>>,
}

impl<'a> Mirror<'a> {
    pub fn new(
        http: &'a Http<'a>,
        url: &Url,
        source: &ProviderSource,
    ) -> Result<Mirror<'a>, Problem> {
        Ok(Mirror(Api {
            http,
            host: authority(url).to_owned(),
            base: link(&as_folder(url.clone()), &format!("./{source}/"))?,
        }))
    }

    pub async fn versions(&self) -> Result<Vec<Version>, Problem> {
        let (index, _): (Index, _) = self.0.ask("index.json", THE_PROVIDER).await?;
        let names = index.versions.keys();
        Ok(names.flat_map(|version| version.parse()).collect())
    }

    pub async fn offer(&self, version: &Version, platform: &Platform) -> Result<Offer, Problem> {
        let what = format!("v{version} for {platform}");
        let (mut release, origin): (Release, _) =
            self.0.ask(&format!("{version}.json"), &what).await?;
        let archive = release.archives.remove(&platform.to_string());
        let archive = archive.ok_or_else(|| self.0.lacks(&what))?;
        Ok(Offer {
            file: what,
            url: link(&origin, &archive.url)?,
            hashes: archive.hashes.unwrap_or_default(),
            siblings: Vec::new(),
        })
    }
}
