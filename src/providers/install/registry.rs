//! The provider registry protocol, including the check of a package's signed checksum.

use std::collections::BTreeMap;

use semver::Version;
use serde::Deserialize;
use url::Url;

use super::error::{InstallProblem, TrustError};
use super::fetch::{Http, link};
use super::hash::OF_ZIP;
use super::remote::{DownloadInfo, RemoteApi, Service, THE_PROVIDER};
use super::{DownloadEvent, Platform, signature};
use crate::model::ProviderSource;

/// One provider's folder on its registry.
pub struct Registry<'a> {
    api: RemoteApi<'a>,
    /// Whether a provider without signing keys is accepted. The default registry has some whose
    /// authors never sent it a key.
    may_lack_keys: bool,
}

#[derive(Deserialize)]
struct Releases {
    versions: Vec<Release>,
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Release {
    version: String,
    protocols: Option<Vec<String>>,
    platforms: Option<Vec<Platform>>,
}

#[derive(Deserialize)]
struct PackageMetadata {
    protocols: Option<Vec<String>>,
    os: Option<String>,
    arch: Option<String>,
    filename: String,
    download_url: String,
    shasum: String,
    shasums_url: String,
    shasums_signature_url: Option<String>,
    signing_keys: Option<Keys>,
}

#[derive(Deserialize)]
struct Keys {
    gpg_public_keys: Option<Vec<Key>>,
}

#[derive(Deserialize)]
struct Key {
    ascii_armor: String,
}

impl<'a> Registry<'a> {
    pub async fn find(
        http: &'a Http<'a>,
        source: &ProviderSource,
    ) -> Result<Registry<'a>, InstallProblem> {
        let mut api = RemoteApi::find(http, source.host(), Service::Providers).await?;
        let provider = format!("{}/{}/", source.namespace(), source.name());
        api.base = link(&api.base, &provider)?;
        Ok(Registry {
            api,
            may_lack_keys: source.host() == ProviderSource::DEFAULT_HOST,
        })
    }

    /// The versions that pravo could run on `platform`.
    pub async fn versions(&self, platform: &Platform) -> Result<Vec<Version>, InstallProblem> {
        let (releases, _): (Releases, _) = self.api.get_json("versions", THE_PROVIDER).await?;
        for warning in releases.warnings.iter().flatten() {
            self.api.http.report(DownloadEvent::Warning(warning));
        }
        let usable = releases
            .versions
            .iter()
            .filter(|release| release.runs_on(platform));
        Ok(usable.flat_map(|release| release.version.parse()).collect())
    }

    pub async fn download_info(
        &self,
        version: &Version,
        platform: &Platform,
    ) -> Result<DownloadInfo, InstallProblem> {
        let what = format!("v{version} for {platform}");
        let path = format!("{version}/download/{}/{}", platform.os, platform.arch);
        let (build, origin): (PackageMetadata, _) = self.api.get_json(&path, &what).await?;
        if !build.runs_on(platform) {
            return Err(self
                .api
                .not_found(&format!("{what} with plugin protocol 5 or 6")));
        }
        self.verified_download(build, &origin, version).await
    }

    /// Requires the package's checksum to be on a list that one of the provider's keys signed.
    async fn verified_download(
        &self,
        build: PackageMetadata,
        origin: &Url,
        version: &Version,
    ) -> Result<DownloadInfo, InstallProblem> {
        let untrusted = |cause| InstallProblem::Untrusted {
            file: build.filename.clone(),
            cause,
        };
        let http = self.api.http;
        let list = http.bytes(&link(origin, &build.shasums_url)?).await?;
        let keys = build
            .signing_keys
            .and_then(|keys| keys.gpg_public_keys)
            .unwrap_or_default();
        match &build.shasums_signature_url {
            Some(signatures) if !keys.is_empty() => {
                let signatures = http.bytes(&link(origin, signatures)?).await?;
                let armors = keys.iter().map(|key| key.ascii_armor.as_str());
                signature::verify(&list, &signatures, armors)
                    .map_err(|cause| untrusted(TrustError::Signature(cause)))?;
            }
            _ if keys.is_empty() && self.may_lack_keys => {
                let warning =
                    "the registry has no signing key for it, so only its checksum is checked";
                http.report(DownloadEvent::Warning(warning));
            }
            _ => return Err(untrusted(TrustError::Unsigned)),
        }

        let list = String::from_utf8_lossy(&list);
        let sums: BTreeMap<&str, String> = (list.lines())
            .filter_map(|line| line.split_once(' '))
            .map(|(sum, file)| (file.trim_start_matches([' ', '*']), zip_hash(sum)))
            .collect();
        if sums.get(build.filename.as_str()) != Some(&zip_hash(&build.shasum)) {
            return Err(untrusted(TrustError::NotOnSignedList));
        }
        let sibling = |(file, hash): (&str, String)| {
            let (_, platform) = file
                .strip_suffix(".zip")?
                .rsplit_once(&format!("_{version}_"))?;
            Some((platform.parse().ok()?, hash))
        };
        Ok(DownloadInfo {
            url: link(origin, &build.download_url)?,
            hashes: vec![zip_hash(&build.shasum)],
            platform_hashes: sums.into_iter().filter_map(sibling).collect(),
            file: build.filename,
        })
    }
}

impl Release {
    fn runs_on(&self, platform: &Platform) -> bool {
        supports_protocol(self.protocols.as_deref())
            && (self.platforms.as_ref()).is_none_or(|platforms| platforms.contains(platform))
    }
}

impl PackageMetadata {
    /// Whether the package can run on `platform`. This is checked again here, because the
    /// registry's list of versions is only a hint.
    fn runs_on(&self, platform: &Platform) -> bool {
        supports_protocol(self.protocols.as_deref())
            && self.os.as_ref().is_none_or(|os| *os == platform.os)
            && self.arch.as_ref().is_none_or(|arch| *arch == platform.arch)
    }
}

/// Whether the list includes plugin protocol 5 or 6. A missing or empty list counts as yes.
fn supports_protocol(protocols: Option<&[String]>) -> bool {
    let protocols = protocols.unwrap_or_default();
    let is_ours = |protocol: &String| matches!(protocol.split('.').next(), Some("5" | "6"));
    protocols.is_empty() || protocols.iter().any(is_ours)
}

fn zip_hash(sha256: &str) -> String {
    format!("{OF_ZIP}{}", sha256.to_ascii_lowercase())
}
