//! Downloading a provider from its registry or from a network mirror, and proving it genuine.

use std::collections::BTreeMap;
use std::io::Write;

use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey};
use pgp::packet::SignatureType;
use secrecy::SecretString;
use semver::Version;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use url::Url;

use super::error::Problem;
use super::fetch::{Http, as_folder, link};
use super::hash::OF_ZIP;
use super::{Download, Origins, Platform};
use crate::model::ProviderSource;

/// The place that serves one provider.
pub struct Remote<'a> {
    origins: &'a Origins,
    source: &'a ProviderSource,
    http: Http,
    /// The host that is asked, whose token goes on API calls and never on downloads.
    host: String,
    /// The provider's own folder there.
    base: Url,
}

/// What the remote says of one package.
pub struct Offer {
    pub file: String,
    url: Url,
    /// The download must have one of these, if there are any.
    pub hashes: Vec<String>,
    /// The signed checksums of the same version's other packages.
    pub siblings: Vec<(Platform, String)>,
}

#[derive(Deserialize)]
struct Services {
    #[serde(rename = "providers.v1")]
    providers: Option<String>,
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
struct Build {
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

#[derive(Deserialize)]
struct MirrorIndex {
    versions: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct MirrorRelease {
    archives: BTreeMap<String, MirrorArchive>,
}

#[derive(Deserialize)]
struct MirrorArchive {
    url: String,
    hashes: Option<Vec<String>>,
}

impl<'a> Remote<'a> {
    pub async fn find(
        origins: &'a Origins,
        source: &'a ProviderSource,
    ) -> Result<Remote<'a>, Problem> {
        let http = Http::new()?;
        if let Some(mirror) = &origins.mirror {
            let base = link(&as_folder(mirror.clone()), &format!("./{source}/"))?;
            let name = mirror.host_str().unwrap_or_default();
            // A token belongs to a host and its port, but few shells can name such a variable.
            let host = (mirror.port().map(|port| format!("{name}:{port}")))
                .filter(|host| origins.tokens.contains_key(host))
                .unwrap_or_else(|| name.to_owned());
            return Ok(Remote {
                origins,
                source,
                http,
                host,
                base,
            });
        }
        let host = source.host().to_owned();
        let base = match origins.registries.get(&host) {
            Some(address) => as_folder(address.clone()),
            None => Url::parse(&format!("https://{host}/")).map_err(std::io::Error::other)?,
        };
        let mut remote = Remote {
            origins,
            source,
            http,
            host,
            base,
        };
        let what = "a provider registry";
        let (services, origin): (Services, _) =
            remote.ask(".well-known/terraform.json", what).await?;
        let providers = services.providers.ok_or_else(|| remote.lacks(what))?;
        let provider = format!("{}/{}/", source.namespace(), source.name());
        remote.base = link(&as_folder(link(&origin, &providers)?), &provider)?;
        Ok(remote)
    }

    /// The versions that pravo could run on `platform`.
    pub async fn versions(&self, platform: &Platform) -> Result<Vec<Version>, Problem> {
        let what = "that provider; check the import path";
        if self.origins.mirror.is_some() {
            let (index, _): (MirrorIndex, _) = self.ask("index.json", what).await?;
            return Ok(index
                .versions
                .keys()
                .flat_map(|version| version.parse())
                .collect());
        }
        let (releases, _): (Releases, _) = self.ask("versions", what).await?;
        for warning in releases.warnings.iter().flatten() {
            self.origins.report(self.source, Download::Warning(warning));
        }
        let usable = releases
            .versions
            .iter()
            .filter(|release| release.runs_on(platform));
        Ok(usable.flat_map(|release| release.version.parse()).collect())
    }

    pub async fn offer(&self, version: &Version, platform: &Platform) -> Result<Offer, Problem> {
        let what = format!("v{version} for {platform}");
        if self.origins.mirror.is_none() {
            let path = format!("{version}/download/{}/{}", platform.os, platform.arch);
            let (build, origin): (Build, _) = self.ask(&path, &what).await?;
            if !build.runs_on(platform) {
                return Err(self.lacks(&format!("{what} with plugin protocol 5 or 6")));
            }
            return self.signed_offer(build, &origin, version).await;
        }
        let (mut release, origin): (MirrorRelease, _) =
            self.ask(&format!("{version}.json"), &what).await?;
        let archive = release.archives.remove(&platform.to_string());
        let archive = archive.ok_or_else(|| self.lacks(&what))?;
        Ok(Offer {
            file: what,
            url: link(&origin, &archive.url)?,
            hashes: archive.hashes.unwrap_or_default(),
            siblings: Vec::new(),
        })
    }

    pub async fn download(&self, offer: &Offer, file: &mut impl Write) -> Result<(), Problem> {
        let progress = |bytes, total| {
            self.origins
                .report(self.source, Download::Advanced { bytes, total })
        };
        let outcome = self.http.download(&offer.url, file, progress).await;
        self.origins.report(self.source, Download::Ended);
        outcome
    }

    /// Requires the package's checksum to be on a list that one of the provider's keys signed.
    async fn signed_offer(
        &self,
        build: Build,
        origin: &Url,
        version: &Version,
    ) -> Result<Offer, Problem> {
        let untrusted = |cause: &str| Problem::Untrusted {
            file: build.filename.clone(),
            cause: cause.to_owned(),
        };
        let list = self.http.bytes(&link(origin, &build.shasums_url)?).await?;
        let keys = build
            .signing_keys
            .and_then(|keys| keys.gpg_public_keys)
            .unwrap_or_default();
        match &build.shasums_signature_url {
            Some(signature) if !keys.is_empty() => {
                let signature = self.http.bytes(&link(origin, signature)?).await?;
                if !keys.iter().any(|key| key.signed(&list, &signature)) {
                    return Err(untrusted(
                        "the signature of its checksums does not verify with the provider's keys",
                    ));
                }
            }
            // That registry has providers whose authors never sent it a key.
            _ if keys.is_empty() && self.host == ProviderSource::DEFAULT_HOST => {
                let warning =
                    "the registry has no signing key for it, so only its checksum is checked";
                self.origins.report(self.source, Download::Warning(warning));
            }
            _ => {
                return Err(untrusted(
                    "the registry gives no signature or no signing key",
                ));
            }
        }

        let list = String::from_utf8_lossy(&list);
        let sums: BTreeMap<&str, String> = (list.lines())
            .filter_map(|line| line.split_once(' '))
            .map(|(sum, file)| (file.trim_start_matches([' ', '*']), zip_hash(sum)))
            .collect();
        if sums.get(build.filename.as_str()) != Some(&zip_hash(&build.shasum)) {
            return Err(untrusted("its checksum is not the one on the signed list"));
        }
        let sibling = |(file, hash): (&str, String)| {
            let (_, platform) = file
                .strip_suffix(".zip")?
                .rsplit_once(&format!("_{version}_"))?;
            Some((platform.parse().ok()?, hash))
        };
        Ok(Offer {
            url: link(origin, &build.download_url)?,
            hashes: vec![zip_hash(&build.shasum)],
            siblings: sums.into_iter().filter_map(sibling).collect(),
            file: build.filename,
        })
    }

    async fn ask<T: DeserializeOwned>(&self, path: &str, what: &str) -> Result<(T, Url), Problem> {
        let token: Option<&SecretString> = self.origins.tokens.get(&self.host);
        let answer = self.http.json(&link(&self.base, path)?, token).await?;
        answer.ok_or_else(|| self.lacks(what))
    }

    fn lacks(&self, what: &str) -> Problem {
        Problem::NotFound {
            host: self.host.clone(),
            what: what.to_owned(),
        }
    }
}

impl Release {
    fn runs_on(&self, platform: &Platform) -> bool {
        is_spoken(self.protocols.as_deref())
            && (self.platforms.as_ref()).is_none_or(|platforms| platforms.contains(platform))
    }
}

impl Build {
    /// The list of versions only hints at this. A package's own entry has the last word.
    fn runs_on(&self, platform: &Platform) -> bool {
        is_spoken(self.protocols.as_deref())
            && self.os.as_ref().is_none_or(|os| *os == platform.os)
            && self.arch.as_ref().is_none_or(|arch| *arch == platform.arch)
    }
}

/// A registry that leaves the list out is not saying no.
fn is_spoken(protocols: Option<&[String]>) -> bool {
    let protocols = protocols.unwrap_or_default();
    let is_ours = |protocol: &String| matches!(protocol.split('.').next(), Some("5" | "6"));
    protocols.is_empty() || protocols.iter().any(is_ours)
}

impl Key {
    /// Expiry is not checked: a release stays good after the key that signed it has lapsed.
    fn signed(&self, content: &[u8], signature: &[u8]) -> bool {
        let (Ok((key, _)), Ok(signature)) = (
            SignedPublicKey::from_string(&self.ascii_armor),
            DetachedSignature::from_bytes(signature),
        ) else {
            return false;
        };
        let covers_content = matches!(
            signature.signature.typ(),
            Some(SignatureType::Binary | SignatureType::Text)
        );
        let mut subkeys = key.public_subkeys.iter();
        covers_content
            && (signature.verify(&key, content).is_ok()
                || subkeys.any(|subkey| {
                    subkey.verify_bindings(&key.primary_key).is_ok()
                        && signature.verify(subkey, content).is_ok()
                }))
    }
}

fn zip_hash(sha256: &str) -> String {
    format!("{OF_ZIP}{}", sha256.to_ascii_lowercase())
}
