//! Picks up edited rules and renewed certificates.
//!
//! Kubernetes updates a mounted volume by swapping a link above the files, which no watch on the
//! files would see. So their contents are compared, twice a second.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pravo_cue::load;
use rustls::ServerConfig;
use rustls::crypto::ring;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use super::{WebhookError, WebhookSettings, WebhookState};
use crate::policy::{CheckError, Policy, RuleError, RuleSet, rule_files};

const INTERVAL: Duration = Duration::from_millis(500);
const MAX_PEM_MIB: u64 = 1;

#[derive(Clone, Copy)]
pub enum Reloadable {
    Rules,
    Certificate,
}

impl Reloadable {
    /// Its name in the log and in the metrics.
    pub fn noun(self) -> &'static str {
        match self {
            Reloadable::Rules => "rules",
            Reloadable::Certificate => "certificate",
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error(transparent)]
    Pem(#[from] pem::Error),
    #[error("it holds no PEM certificate")]
    NoCertificate,
    #[error("it holds no PEM private key")]
    NoKey,
    #[error(transparent)]
    Refused(#[from] rustls::Error),
}

pub struct Reloader {
    settings: WebhookSettings,
    /// The names of the kinds in `resources`.
    watched: BTreeSet<String>,
    /// The files and directories that the rules embed and import.
    consulted: BTreeSet<PathBuf>,
    /// Whether the last reload of the rules failed.
    has_failed: bool,
    rules: ChangeDetector,
    tls: ChangeDetector,
}

/// Debounces changes to the fingerprint of a set of files.
struct ChangeDetector {
    /// The fingerprint at the last attempt to load.
    tried: u64,
    /// The fingerprint at the last poll.
    seen: u64,
}

impl ChangeDetector {
    fn new(fingerprint: u64) -> ChangeDetector {
        ChangeDetector {
            tried: fingerprint,
            seen: fingerprint,
        }
    }

    /// True once for each change, when two polls in a row agree: a half-saved edit may lack a rule.
    fn has_settled_at(&mut self, fingerprint: u64) -> bool {
        let is_still = std::mem::replace(&mut self.seen, fingerprint) == fingerprint;
        is_still && std::mem::replace(&mut self.tried, fingerprint) != fingerprint
    }
}

impl Reloader {
    /// Takes the first fingerprints. Call it before the first load, so that no edit is missed in
    /// between.
    pub fn new(settings: WebhookSettings, watched: BTreeSet<String>) -> Reloader {
        Reloader {
            consulted: BTreeSet::new(),
            has_failed: false,
            rules: ChangeDetector::new(rules_fingerprint(&settings, &BTreeSet::new())),
            tls: ChangeDetector::new(tls_fingerprint(&settings)),
            settings,
            watched,
        }
    }

    fn load_rule_set(&self) -> Result<RuleSet, RuleError> {
        (self.settings.rule_loader).load_rule_set(&self.settings.rules, &self.settings.catalog)
    }

    /// Loads the rules, and checks that every kind which they read is watched.
    pub fn policies(&mut self) -> Result<Arc<[Policy]>, WebhookError> {
        let loaded = loop {
            let RuleSet { rules, consulted } = self.load_rule_set().map_err(CheckError::from)?;
            if consulted == self.consulted {
                break rules;
            }
            // The rules read a file that was not fingerprinted, and it may have been edited since.
            // So fingerprint it and load again.
            self.rules = ChangeDetector::new(rules_fingerprint(&self.settings, &consulted));
            self.consulted = consulted;
        };
        let policies: Arc<[_]> = loaded.into_iter().map(|rule| rule.policy).collect();
        policies
            .iter()
            .try_for_each(|it| self.require_watches(it))?;
        Ok(policies)
    }

    /// Refuses a rule that reads a kind which is not watched: it would see no such objects, and
    /// pass.
    fn require_watches(&self, policy: &Policy) -> Result<(), WebhookError> {
        let name = policy.name.clone();
        let mut picked = policy.kubernetes_kinds_in_resources().into_iter();
        if policy.needs_resources() && self.watched.is_empty() {
            return Err(WebhookError::NoWatch(name));
        }
        match picked.find(|kind| !self.watched.contains(&**kind)) {
            Some(kind) => Err(WebhookError::Unwatched { policy: name, kind }),
            None => Ok(()),
        }
    }

    pub fn tls(&self) -> Result<TlsAcceptor, WebhookError> {
        let WebhookSettings {
            certificate, key, ..
        } = &self.settings;
        let unusable = |path: &Path, cause| WebhookError::Tls {
            path: path.to_owned(),
            cause,
        };
        let chain = read_chain(certificate).map_err(|cause| unusable(certificate, cause))?;
        let secret = read_key(key).map_err(|cause| unusable(key, cause))?;
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds anywhere"
        )]
        let config = ServerConfig::builder_with_provider(ring::default_provider().into());
        let config = config.with_safe_default_protocol_versions();
        let config =
            config.and_then(|config| config.with_no_client_auth().with_single_cert(chain, secret));
        Ok(Arc::new(config.map_err(|cause| unusable(key, cause.into()))?).into())
    }

    pub async fn watch(mut self, shared: Arc<WebhookState>) {
        loop {
            tokio::time::sleep(INTERVAL).await;
            tokio::task::block_in_place(|| self.poll(&shared));
        }
    }

    fn poll(&mut self, shared: &WebhookState) {
        let report = |what: Reloadable, outcome: Result<(), WebhookError>| {
            shared.metrics.count_reload(what, outcome.is_ok());
            let what = what.noun();
            (shared.log)(&match outcome {
                Ok(()) => format!("reloaded the {what}"),
                Err(error) => format!("cannot reload the {what}; keeping the last good: {error}"),
            });
        };
        // A failed load does not tell which missing file would fix it. So keep trying, and add the
        // files of the first load that works to the fingerprint.
        if self.has_failed
            && let Ok(rule_set) = self.load_rule_set()
        {
            self.consulted = rule_set.consulted;
        }
        if (self.rules).has_settled_at(rules_fingerprint(&self.settings, &self.consulted)) {
            let outcome = self.policies().map(|new| shared.policies.set(new));
            self.has_failed = outcome.is_err();
            report(Reloadable::Rules, outcome);
        }
        if self.tls.has_settled_at(tls_fingerprint(&self.settings)) {
            let outcome = self.tls().map(|new| shared.tls.set(new));
            report(Reloadable::Certificate, outcome);
        }
    }
}

fn read_chain(path: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let text = read_pem(path)?;
    let chain = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>()?;
    match chain.is_empty() {
        true => Err(TlsError::NoCertificate),
        false => Ok(chain),
    }
}

fn read_key(path: &Path) -> Result<PrivateKeyDer<'static>, TlsError> {
    // The parser's error would quote the file.
    PrivateKeyDer::from_pem_slice(read_pem(path)?.as_bytes()).map_err(|_| TlsError::NoKey)
}

fn read_pem(path: &Path) -> io::Result<String> {
    load::into_text(load::read_file(path, MAX_PEM_MIB)?).map_err(io::Error::other)
}

fn rules_fingerprint(settings: &WebhookSettings, consulted: &BTreeSet<PathBuf>) -> u64 {
    let rules = settings.rules.iter().flat_map(|path| rule_files(path).ok());
    let data = settings
        .rule_loader
        .data
        .iter()
        .map(|(_, file)| file.clone());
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

fn tls_fingerprint(settings: &WebhookSettings) -> u64 {
    fingerprint([settings.certificate.clone(), settings.key.clone()])
}

/// Hashes the content of each file, and the names in each directory.
fn fingerprint(files: impl IntoIterator<Item = PathBuf>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for file in files {
        let entries = std::fs::read_dir(&file).into_iter().flatten().flatten();
        let names = BTreeSet::from_iter(entries.map(|entry| entry.file_name()));
        (std::fs::read(&file).ok(), names, file).hash(&mut hasher);
    }
    hasher.finish()
}
