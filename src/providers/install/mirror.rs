//! The protocol of a network mirror. It has checksums, and no signatures.

use std::collections::BTreeMap;

use semver::Version;
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;

use super::Platform;
use super::error::InstallProblem;
use super::fetch::{Http, as_folder, authority, link};
use super::remote::{DownloadInfo, RemoteApi, THE_PROVIDER};
use crate::model::ProviderSource;

/// One provider's folder on a mirror.
pub struct Mirror<'a>(RemoteApi<'a>);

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
    ) -> Result<Mirror<'a>, InstallProblem> {
        Ok(Mirror(RemoteApi {
            http,
            host: authority(url).to_owned(),
            base: link(&as_folder(url.clone()), &format!("./{source}/"))?,
        }))
    }

    pub async fn versions(&self) -> Result<Vec<Version>, InstallProblem> {
        let (index, _): (Index, _) = self.0.get_json("index.json", THE_PROVIDER).await?;
        let names = index.versions.keys();
        Ok(names.flat_map(|version| version.parse()).collect())
    }

    pub async fn download_info(
        &self,
        version: &Version,
        platform: &Platform,
    ) -> Result<DownloadInfo, InstallProblem> {
        let what = format!("v{version} for {platform}");
        let (mut release, origin): (Release, _) =
            self.0.get_json(&format!("{version}.json"), &what).await?;
        let archive = release.archives.remove(&platform.to_string());
        let archive = archive.ok_or_else(|| self.0.not_found(&what))?;
        Ok(DownloadInfo {
            file: what,
            url: link(&origin, &archive.url)?,
            hashes: archive.hashes.unwrap_or_default(),
            platform_hashes: Vec::new(),
        })
    }
}
