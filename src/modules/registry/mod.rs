//! Modules in an OCI registry, as cue keeps them: a tag for each version, whose manifest has two
//! layers, the zip and a copy of the module file.

mod error;
mod login;
mod routes;
mod session;

use std::io::{self, Write};
use std::sync::OnceLock;

use oci_client::RegistryOperation::{Pull, Push};
use oci_client::client::TagResponse;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest};
use pravo_cue::load::ModuleVersion;
use reqwest::header::{HeaderMap, LINK};
use sha2::{Digest, Sha256};

pub use self::error::{RegistryError, RoutesError};
use self::routes::{Repository, Routes};
use self::session::Session;
use super::Release;
use super::archive::{MAX_MODULE_MIB, MAX_SPECIAL_FILE_MIB};
use super::environment::Environment;
use super::error::{ModuleError, PublishError, Result};
use crate::providers::block_on;

const MODULE_TYPE: &str = "application/vnd.cue.module.v1+json";
const MODULE_FILE_TYPE: &str = "application/vnd.cue.modulefile.v1";
const MAX_DOCUMENT_MIB: u64 = 4;
const MAX_TAG_PAGES: usize = 100;

#[derive(Clone, Copy)]
pub enum Layer {
    Zip,
    ModuleFile,
}

/// The published versions of a module's path, of every major version.
pub fn versions(path: &str) -> Result<Vec<ModuleVersion>> {
    let Some(location) = locate(path)? else {
        return Ok(Vec::new());
    };
    let version =
        |tag: &String| ModuleVersion::new(path, tag.strip_prefix(&location.tag_prefix)?).ok();
    Ok(block_on(tags(&location))??
        .iter()
        .filter_map(version)
        .collect())
}

/// Streams one layer of a version into `sink`, and verifies its digest. On an error, `sink` may
/// hold a part of the layer, or other content.
pub fn download(
    module: &ModuleVersion,
    layer: Layer,
    sink: &mut (impl Write + Send),
) -> Result<()> {
    let (location, tag) = locate_version(module)?;
    let not_found = || ModuleError::NotFound {
        module: module.to_string(),
        place: format!("{}/{}", location.host, location.repository),
    };
    block_on(async {
        let session = Session::open(&location, Pull)
            .await?
            .ok_or_else(not_found)?;
        let [zip, module_file] = layers(&session, &tag).await?.ok_or_else(not_found)?;
        let (digest, limit_mib) = match layer {
            Layer::Zip => (zip, MAX_MODULE_MIB),
            Layer::ModuleFile => (module_file, MAX_SPECIAL_FILE_MIB),
        };
        let mut hashing = HashingWriter(Sha256::new(), sink);
        let url = session.url(&format!("blobs/{digest}"))?;
        (session.get(url, limit_mib, &mut hashing).await?).ok_or_else(not_found)?;
        match digest_of(hashing.0) == digest {
            true => Ok(()),
            false => Err(location.error(RegistryError::WrongDigest {
                tag: tag.clone(),
                digest,
            })),
        }
    })?
}

pub fn upload(release: &Release) -> Result<()> {
    let (location, tag) = locate_version(&release.version)?;
    let parts = [
        (MODULE_TYPE, b"{}".as_slice()),
        ("application/zip", &release.zip),
        (MODULE_FILE_TYPE, &release.module_file),
    ];
    let descriptors = parts.map(|(media_type, bytes)| OciDescriptor {
        media_type: media_type.to_owned(),
        digest: digest_of(Sha256::new_with_prefix(bytes)),
        size: bytes.len() as i64,
        ..OciDescriptor::default()
    });
    let blobs = descriptors.iter().zip(parts);
    let blobs = blobs
        .map(|(it, (_, bytes))| (it.digest.clone(), bytes.to_vec()))
        .collect();
    let [config, zip, module_file] = descriptors;
    let digests = [zip.digest.clone(), module_file.digest.clone()];
    let manifest = OciImageManifest {
        media_type: Some(OCI_IMAGE_MEDIA_TYPE.to_owned()),
        config,
        layers: vec![zip, module_file],
        annotations: Some(release.annotations.clone()).filter(|it| !it.is_empty()),
        ..OciImageManifest::default()
    };
    block_on(async {
        let session = Session::open(&location, Push).await?;
        let session = session.ok_or_else(|| location.error(RegistryError::Denied))?;
        match layers(&session, &tag).await? {
            None => session.put(blobs, manifest, &tag).await,
            Some(present) if present == digests => Ok(()),
            // Replacing it would break everyone who has its hash in a lock file.
            Some(_) => Err(PublishError::AlreadyPublished(release.version.clone()).into()),
        }
    })?
}

/// The OCI reference of a version: `HOST/REPOSITORY:TAG`.
pub fn reference_of(module: &ModuleVersion) -> Result<String> {
    let (location, tag) = locate_version(module)?;
    Ok(format!("{}/{}:{tag}", location.host, location.repository))
}

/// Finds a module's repository. `CUE_REGISTRY` is parsed on first use, so a bad value fails only a
/// command that needs a registry.
fn locate(path: &str) -> Result<Option<Repository>> {
    static ROUTES: OnceLock<std::result::Result<Routes, RoutesError>> = OnceLock::new();
    let setting = Environment::current().variable("CUE_REGISTRY");
    match ROUTES.get_or_init(|| Routes::parse(setting.unwrap_or_default())) {
        Ok(routes) => Ok(routes.locate(path)),
        Err(cause) => Err(ModuleError::Configuration(cause)),
    }
}

fn locate_version(module: &ModuleVersion) -> Result<(Repository, String)> {
    let location = locate(module.path())?;
    let location = location.ok_or_else(|| ModuleError::NoRegistry(module.to_string()))?;
    let tag = format!("{}{}", location.tag_prefix, module.version());
    Ok((location, tag))
}

async fn tags(location: &Repository) -> Result<Vec<String>> {
    let mut tags = Vec::new();
    let Some(session) = Session::open(location, Pull).await? else {
        return Ok(tags);
    };
    let mut url = session.url("tags/list?n=1000")?;
    for _ in 0..MAX_TAG_PAGES {
        let mut body = Vec::new();
        let Some(headers) = session
            .get(url.clone(), MAX_DOCUMENT_MIB, &mut body)
            .await?
        else {
            return Ok(tags);
        };
        let page = serde_json::from_slice::<TagResponse>(&body);
        tags.extend(
            page.map_err(|_| location.error(RegistryError::MalformedTags))?
                .tags,
        );
        match next_page(&headers).and_then(|next| url.join(next).ok()) {
            Some(next) => url = next,
            None => return Ok(tags),
        }
    }
    Err(location.error(RegistryError::TooManyTags))
}

/// The URL in a header `Link: <URL>; rel="next"`.
fn next_page(headers: &HeaderMap) -> Option<&str> {
    let links = headers.get_all(LINK).into_iter().flat_map(|it| it.to_str());
    let mut links = links
        .flat_map(|it| it.split('<'))
        .filter_map(|it| it.split_once('>'));
    Some(links.find(|(_, relation)| relation.contains("next"))?.0)
}

/// The digests of a version's zip and of its module file, or `None` if it has no tag.
async fn layers(session: &Session<'_>, tag: &str) -> Result<Option<[String; 2]>> {
    let (url, mut body) = (session.url(&format!("manifests/{tag}"))?, Vec::new());
    if session
        .get(url, MAX_DOCUMENT_MIB, &mut body)
        .await?
        .is_none()
    {
        return Ok(None);
    }
    // A digest becomes part of a URL, so its form is checked.
    let is_digest = |layer: &OciDescriptor| {
        let digits = layer.digest.strip_prefix("sha256:");
        digits.is_some_and(|it| it.len() == 64 && hex::decode(it).is_ok())
    };
    let manifest = serde_json::from_slice::<OciImageManifest>(&body).ok();
    let manifest = manifest.filter(|it| it.config.media_type == MODULE_TYPE);
    match manifest.as_ref().map(|it| &it.layers[..]) {
        Some([zip, file]) if is_digest(zip) && is_digest(file) => {
            Ok(Some([zip.digest.clone(), file.digest.clone()]))
        }
        _ => Err(session.location.error(RegistryError::NotAModule {
            tag: tag.to_owned(),
        })),
    }
}

fn digest_of(hasher: Sha256) -> String {
    format!("sha256:{}", hex::encode(hasher.finalize()))
}

struct HashingWriter<W>(Sha256, W);

impl<W: Write> Write for HashingWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.1.write(bytes)?;
        self.0.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
    }
}
