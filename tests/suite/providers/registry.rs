//! A provider registry on loopback that serves the test provider as `acme/test`.

use std::collections::{HashMap, VecDeque};
use std::io::{BufRead, BufReader, Cursor, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use pgp::composed::{
    DetachedSignature, KeyType, SecretKeyParamsBuilder, SignedSecretKey, SubkeyParamsBuilder,
};
use pgp::crypto::hash::HashAlgorithm;
use pgp::ser::Serialize;
use pgp::types::{Password, SigningKey};
use rand::SeedableRng;
use rand::rngs::StdRng;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;

use super::fixture::TEST_PROVIDER;
use crate::support::{Scratch, issue_certificate};

pub const PLATFORMS: [&str; 4] = ["linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64"];
pub const API: &str = "/v1/acme/test";
pub const MIRRORED: &str = "/registry.opentofu.org/acme/test";

pub struct Registry {
    pub url: String,
    site: Arc<Mutex<Site>>,
}

#[derive(Default)]
struct Site {
    files: HashMap<String, Vec<u8>>,
    /// Each request's path, then its headers.
    requests: Vec<String>,
    /// What the next requests for a path get, before it is served as usual.
    faults: HashMap<String, VecDeque<Fault>>,
}

#[derive(Clone)]
pub enum Fault {
    /// A status, and any headers on further lines.
    Status(String),
    /// The connection is closed without an answer.
    Dropped,
    /// The connection is closed halfway through the body.
    CutShort,
}

pub fn status(text: impl ToString) -> Fault {
    Fault::Status(text.to_string())
}

pub fn redirect(to: &str) -> Fault {
    status(format!("302 Found\r\nlocation: {to}"))
}

pub fn this_platform() -> String {
    let os = if cfg!(target_os = "macos") {
        "darwin"
    } else {
        "linux"
    };
    let arch = if cfg!(target_arch = "aarch64") {
        "arm64"
    } else {
        "amd64"
    };
    format!("{os}_{arch}")
}

pub fn zip_name(version: &str, platform: &str) -> String {
    format!("terraform-provider-test_{version}_{platform}.zip")
}

pub fn zip_path(version: &str) -> String {
    format!("/files/{}", zip_name(version, &this_platform()))
}

/// A package that runs the test provider, with one more file, or a directory if its name ends in `/`.
pub fn package(extra_name: &str, extra_content: &str) -> Vec<u8> {
    let script = format!("#!/bin/sh\nexec '{}'\n", TEST_PROVIDER.display());
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in [
        ("terraform-provider-test_v1", &*script),
        (extra_name, extra_content),
    ] {
        let options = SimpleFileOptions::default().unix_permissions(0o755);
        if name.ends_with('/') {
            zip.add_directory(name, options).unwrap();
        } else {
            zip.start_file(name, options).unwrap();
            zip.write_all(content.as_bytes()).unwrap();
        }
    }
    zip.finish().unwrap().into_inner()
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A key with one subkey, both for signing. The registry lists key 0.
pub fn key(number: u64) -> SignedSecretKey {
    let created = pgp::types::Timestamp::from_secs(1_700_000_000);
    let mut subkey = SubkeyParamsBuilder::default();
    subkey
        .key_type(KeyType::Ed25519Legacy)
        .can_sign(true)
        .created_at(created);
    let mut parameters = SecretKeyParamsBuilder::default();
    parameters
        .key_type(KeyType::Ed25519Legacy)
        .can_sign(true)
        .can_certify(true);
    parameters.primary_user_id("releases@example.com".into());
    parameters
        .created_at(created)
        .subkey(subkey.build().unwrap());
    parameters
        .build()
        .unwrap()
        .generate(StdRng::seed_from_u64(number))
        .unwrap()
}

pub fn signature(key_number: u64, content: &[u8]) -> Vec<u8> {
    signature_by(&key(key_number).primary_key, content)
}

pub fn signature_by(key: &impl SigningKey, content: &[u8]) -> Vec<u8> {
    let rng = StdRng::seed_from_u64(0);
    let hash = HashAlgorithm::Sha256;
    let signed = DetachedSignature::sign_binary_data(rng, key, &Password::empty(), hash, content);
    signed.unwrap().to_bytes().unwrap()
}

impl Registry {
    pub fn new() -> Registry {
        Registry::start(None)
    }

    /// Serves over TLS, with a certificate that the commands of `scratch` trust. That takes Linux:
    /// elsewhere the system's trust store cannot be replaced through the environment.
    pub fn trusted_by(scratch: &mut Scratch) -> Registry {
        let certificate = issue_certificate(scratch);
        scratch.set("SSL_CERT_FILE", scratch.path("tls.crt"));
        let key = PrivateKeyDer::from_pem_file(scratch.path("tls.key")).unwrap();
        #[expect(deprecated, reason = "the product uses ring too")]
        let tls = rustls::ServerConfig::builder().with_no_client_auth();
        let tls = tls.with_single_cert(vec![certificate], key).unwrap();
        Registry::start(Some(tls.into()))
    }

    fn start(tls: Option<Arc<rustls::ServerConfig>>) -> Registry {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let registry = Registry {
            url: format!("{scheme}://{}", listener.local_addr().unwrap()),
            site: Arc::default(),
        };
        let site = registry.site.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                match tls
                    .clone()
                    .map(|tls| rustls::ServerConnection::new(tls).unwrap())
                {
                    Some(tls) => respond(rustls::StreamOwned::new(tls, stream), &site),
                    None => respond(stream, &site),
                }
            }
        });
        registry.put("/.well-known/terraform.json", r#"{"providers.v1": "/v1/"}"#);
        registry.put(
            &format!("{API}/versions"),
            r#"{"versions": [], "warnings": null}"#,
        );
        registry
    }

    /// A root that imports `acme/test` and asks this registry for it.
    pub fn root(&self, constraint: &str) -> Scratch {
        let mut scratch = Scratch::new();
        scratch.set("PRAVO_PROVIDER_MIRROR", "");
        scratch.set(
            "PRAVO_REGISTRIES",
            format!("registry.opentofu.org={}", self.url),
        );
        declare(&scratch, constraint);
        scratch
    }

    pub fn publish(&self, version: &str) {
        self.publish_with(version, |platform| {
            package("BUILD", &format!("{version} {platform}"))
        });
    }

    pub fn publish_with(&self, version: &str, package: impl Fn(&str) -> Vec<u8>) {
        let armor = key(0)
            .to_public_key()
            .to_armored_string(None.into())
            .unwrap();
        let (mut sums, mut platforms) = (String::new(), Vec::new());
        for platform in PLATFORMS {
            let (file, zip) = (zip_name(version, platform), package(platform));
            let (os, arch) = platform.split_once('_').unwrap();
            let build = json!({
                "os": os,
                "arch": arch,
                "filename": file,
                "download_url": format!("/files/{file}"),
                "shasum": sha256(&zip),
                "shasums_url": format!("{}/files/{version}.sums", self.url),
                "shasums_signature_url": format!("/files/{version}.sig"),
                "signing_keys": {"gpg_public_keys": [{"ascii_armor": armor}]},
            });
            sums += &format!("{}  {file}\n", sha256(&zip));
            platforms.push(json!({"os": os, "arch": arch}));
            self.put(
                &format!("{API}/{version}/download/{os}/{arch}"),
                build.to_string(),
            );
            self.put(&format!("/files/{file}"), zip);
        }
        self.put(
            &format!("/files/{version}.sig"),
            signature(0, sums.as_bytes()),
        );
        self.put(&format!("/files/{version}.sums"), sums);
        self.list(json!({"version": version, "protocols": ["6.0"], "platforms": platforms}));
    }

    /// Serves a package as a network mirror does, and as the only version there.
    pub fn mirror(&self, version: &str, zip: Vec<u8>, hashes: &[&str]) {
        let archives = json!({"archives": {this_platform(): {"url": "a.zip", "hashes": hashes}}});
        let index = json!({"versions": {version: {}}});
        self.put(&format!("{MIRRORED}/index.json"), index.to_string());
        self.put(&format!("{MIRRORED}/{version}.json"), archives.to_string());
        self.put(&format!("{MIRRORED}/a.zip"), zip);
    }

    /// Sets what the next requests for `path` get.
    pub fn fail(&self, path: &str, faults: impl IntoIterator<Item = Fault>) {
        let mut site = self.site.lock().unwrap();
        site.faults
            .insert(path.into(), faults.into_iter().collect());
    }

    /// Adds an entry to the list of versions, and nothing else.
    pub fn list(&self, release: Value) {
        self.edit(&format!("{API}/versions"), |index| {
            index["versions"].as_array_mut().unwrap().push(release);
        });
    }

    /// Changes what the registry says of a version's package for this platform.
    pub fn edit_build(&self, version: &str, change: impl FnOnce(&mut Value)) {
        let platform = this_platform().replace('_', "/");
        self.edit(&format!("{API}/{version}/download/{platform}"), change);
    }

    fn edit(&self, path: &str, change: impl FnOnce(&mut Value)) {
        let mut document = serde_json::from_slice(&self.get(path)).unwrap();
        change(&mut document);
        self.put(path, document.to_string());
    }

    pub fn put(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.site
            .lock()
            .unwrap()
            .files
            .insert(path.into(), content.into());
    }

    pub fn get(&self, path: &str) -> Vec<u8> {
        self.site.lock().unwrap().files[path].clone()
    }

    /// The requests since this was last called.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.site.lock().unwrap().requests)
    }
}

pub fn declare(scratch: &Scratch, constraint: &str) {
    let provider = format!("$t: test.#Provider & {{$version: \"{constraint}\"}}");
    let object = "a: $t.#Resource.test_object & {name: \"a\"}";
    let import = "import \"pravo.dev/providers/acme/test\"";
    scratch.write(
        "main.cue",
        format!("package main\n{import}\n{provider}\n{object}\n"),
    );
}

fn respond(mut stream: impl Read + Write, site: &Mutex<Site>) {
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
    let head = lines
        .take_while(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join("\n");
    let request = head.trim_start_matches("GET ");
    let mut site = site.lock().unwrap();
    site.requests.push(request.to_owned());
    let path = request.split(' ').next().unwrap();
    let fault = site.faults.get_mut(path).and_then(VecDeque::pop_front);
    let (status, mut body) = match (&fault, site.files.get(path)) {
        (Some(Fault::Dropped), _) => return,
        (Some(Fault::Status(status)), _) => (&**status, &[][..]),
        (_, Some(body)) => ("200 OK", &body[..]),
        (_, None) => ("404 Not Found", &[][..]),
    };
    let length = body.len();
    if let Some(Fault::CutShort) = fault {
        body = &body[..length / 2];
    }
    let head = format!(
        "HTTP/1.1 {status}\r\ncontent-type: application/json\r\n\
         content-length: {length}\r\nconnection: close\r\n\r\n"
    );
    // The client may have hung up.
    stream
        .write_all(&[head.as_bytes(), body].concat())
        .and_then(|()| stream.flush())
        .ok();
}
