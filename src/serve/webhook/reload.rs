//! Picks up edited rules and renewed certificates.
//!
//! Kubernetes updates a mounted volume by swapping a link above the files, which no watch on the
//! files would see. So their contents are compared, twice a second.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pravo_cue::load;
use rustls::ServerConfig;
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use super::{Settings, Shared, WebhookError};
use crate::policy::{CheckError, Policy, RuleError, Rulebook, rule_files};

const INTERVAL: Duration = Duration::from_millis(500);
const LARGEST_PEM_MIB: u64 = 1;

pub struct Reloader {
    settings: Settings,
    /// The names of the kinds in `resources`.
    watched: BTreeSet<String>,
    /// What the rules embed and import.
    consulted: BTreeSet<PathBuf>,
    has_failed: bool,
    rules: Watch,
    tls: Watch,
}

struct Watch {
    tried: u64,
    seen: u64,
}

impl Watch {
    fn new(fingerprint: u64) -> Watch {
        Watch {
            tried: fingerprint,
            seen: fingerprint,
        }
    }

    /// True once for each change, when it has come to rest: a half-saved edit may lack a rule.
    fn has_settled_at(&mut self, fingerprint: u64) -> bool {
        let is_still = std::mem::replace(&mut self.seen, fingerprint) == fingerprint;
        is_still && std::mem::replace(&mut self.tried, fingerprint) != fingerprint
    }
}

impl Reloader {
    /// Call it before the first load, so that no edit falls between the two.
    pub fn new(settings: Settings, watched: BTreeSet<String>) -> Reloader {
        Reloader {
            consulted: BTreeSet::new(),
            has_failed: false,
            rules: Watch::new(rules_fingerprint(&settings, &BTreeSet::new())),
            tls: Watch::new(tls_fingerprint(&settings)),
            settings,
            watched,
        }
    }

    fn rulebook(&self) -> Result<Rulebook, RuleError> {
        (self.settings.library).rulebook(&self.settings.rules, &self.settings.catalog)
    }

    pub fn policies(&mut self) -> Result<Arc<[Policy]>, WebhookError> {
        let loaded = loop {
            let Rulebook { rules, consulted } = self.rulebook().map_err(CheckError::from)?;
            if consulted == self.consulted {
                break rules;
            }
            // A file that was not watched may have been edited since it was read.
            self.rules = Watch::new(rules_fingerprint(&self.settings, &consulted));
            self.consulted = consulted;
        };
        let policies: Arc<[_]> = loaded.into_iter().map(|rule| rule.policy).collect();
        policies
            .iter()
            .try_for_each(|it| self.require_watches(it))?;
        Ok(policies)
    }

    /// A rule would take a kind that is not watched to have no objects, and pass.
    fn require_watches(&self, policy: &Policy) -> Result<(), WebhookError> {
        let name = policy.name.clone();
        let mut picked = policy.picked_kinds().into_iter();
        if policy.needs_resources() && self.watched.is_empty() {
            return Err(WebhookError::NoWatch(name));
        }
        match picked.find(|kind| !self.watched.contains(&**kind)) {
            Some(kind) => Err(WebhookError::Unwatched { policy: name, kind }),
            None => Ok(()),
        }
    }

    pub fn tls(&self) -> Result<TlsAcceptor, WebhookError> {
        let Settings {
            certificate, key, ..
        } = &self.settings;
        let unusable = |path: &Path, cause: &dyn ToString| WebhookError::Tls {
            path: path.display().to_string(),
            cause: cause.to_string(),
        };
        let read = |path: &Path| {
            let bytes =
                load::read_file(path, LARGEST_PEM_MIB).map_err(|cause| unusable(path, &cause))?;
            load::into_text(bytes).map_err(|cause| unusable(path, &cause))
        };
        let chain = CertificateDer::pem_slice_iter(read(certificate)?.as_bytes())
            .collect::<Result<Vec<_>, _>>()
            .map_err(|cause| unusable(certificate, &cause))?;
        if chain.is_empty() {
            return Err(unusable(certificate, &"it holds no PEM certificate"));
        }
        // The error would quote the file.
        let secret = PrivateKeyDer::from_pem_slice(read(key)?.as_bytes())
            .map_err(|_| unusable(key, &"it holds no PEM private key"))?;
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds anywhere"
        )]
        let config = ServerConfig::builder_with_provider(ring::default_provider().into());
        let config = config.with_safe_default_protocol_versions();
        let config =
            config.and_then(|config| config.with_no_client_auth().with_single_cert(chain, secret));
        Ok(Arc::new(config.map_err(|cause| unusable(key, &cause))?).into())
    }

    pub async fn watch(mut self, shared: Arc<Shared>) {
        loop {
            tokio::time::sleep(INTERVAL).await;
            tokio::task::block_in_place(|| self.poll(&shared));
        }
    }

    fn poll(&mut self, shared: &Shared) {
        let report = |what: &'static str, outcome: Result<(), String>| {
            shared.metrics.reloaded(what, outcome.is_ok());
            (shared.log)(&match outcome {
                Ok(()) => format!("reloaded the {what}"),
                Err(error) => format!("cannot reload the {what}; keeping the last good: {error}"),
            });
        };
        // Rules that do not load cannot say which missing file would mend them.
        if self.has_failed
            && let Ok(book) = self.rulebook()
        {
            self.consulted = book.consulted;
        }
        if (self.rules).has_settled_at(rules_fingerprint(&self.settings, &self.consulted)) {
            let outcome = self.policies().map(|new| shared.policies.set(new));
            self.has_failed = outcome.is_err();
            report("rules", outcome.map_err(|error| error.to_string()));
        }
        if self.tls.has_settled_at(tls_fingerprint(&self.settings)) {
            let outcome = self.tls().map(|new| shared.tls.set(new));
            report("certificate", outcome.map_err(|error| error.to_string()));
        }
    }
}

fn rules_fingerprint(settings: &Settings, consulted: &BTreeSet<PathBuf>) -> u64 {
    let rules = settings.rules.iter().flat_map(|path| rule_files(path).ok());
    let data = settings.library.data.iter().map(|(_, file)| file.clone());
    let rules: Vec<_> = rules.flatten().collect();
    // Imports are found from where a rule's directory really is, which a swapped link changes.
    let places = (rules.iter()).filter_map(|rule| rule.parent()?.join(".").canonicalize().ok());
    let mut hasher = DefaultHasher::new();
    Vec::from_iter(places).hash(&mut hasher);
    let files = rules
        .into_iter()
        .chain(data)
        .chain(consulted.iter().cloned());
    hasher.finish() ^ fingerprint(files)
}

fn tls_fingerprint(settings: &Settings) -> u64 {
    fingerprint([settings.certificate.clone(), settings.key.clone()])
}

fn fingerprint(files: impl IntoIterator<Item = PathBuf>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for file in files {
        let entries = std::fs::read_dir(&file).into_iter().flatten().flatten();
        let names = BTreeSet::from_iter(entries.map(|entry| entry.file_name()));
        (std::fs::read(&file).ok(), names, file).hash(&mut hasher);
    }
    hasher.finish()
}
