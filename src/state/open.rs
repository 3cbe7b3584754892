//! Opens a state, and defines `State`, the handle through which it is read and written.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tokio::sync::watch;

use super::keys::Identity;
use super::known_store::KnownStore;
use super::store::{self, Store, probe_conditions};
use super::trust::{HeadVerifier, TrustExemption};
use super::{AccessSearch, AwsEnvironment, Keychain, Location, Outputs};
use super::{Error, Result, Role, RunInfo, Snapshot};

/// All that opening a state takes from the command line and the environment.
#[derive(Clone)]
pub struct Opener {
    pub access: AccessSearch,
    pub keychain: Arc<Keychain>,
    /// `PRAVO_HOME`, which holds the files of each `KnownStore`.
    pub home: PathBuf,
    pub aws: AwsEnvironment,
    /// Whether a bucket is tested before the first write.
    pub probes: bool,
    pub run: RunInfo,
    /// The folders in which to save changes that the store did not accept, in order of preference.
    pub rescue_folders: Vec<PathBuf>,
    /// Whether git tracks the state in a directory.
    pub is_tracked: fn(&Path) -> bool,
}

/// How much access a command needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenMode {
    /// Reads only what needs no key. In a sealed state all values are then empty.
    Structure,
    /// Also decrypts the values.
    Values,
    /// Also requires the role of writer, and access files that agree with the state.
    Write,
}

/// What decrypts the keyring of data keys.
pub(super) enum KeySource {
    None,
    Identity,
    /// The files of recovery shares.
    Shares(Vec<PathBuf>),
}

/// A handle to an open state. Clones share one store, identity and current snapshot.
#[derive(Clone)]
pub struct State(pub(super) Arc<StateInner>);

pub(super) struct StateInner {
    pub store: Arc<dyn Store>,
    pub location: Location,
    pub opener: Opener,
    pub trust: HeadVerifier,
    pub key_source: KeySource,
    /// `None` turns off the detection of rollbacks.
    pub known_store: Option<KnownStore>,
    /// The identity that this run has unlocked, with its name in the readers file.
    pub identity: OnceLock<(Arc<Identity>, String)>,
    snapshot: watch::Sender<Snapshot>,
    /// Held while the head is read or swapped, so that a process does not race itself.
    pub head_lock: tokio::sync::Mutex<()>,
    /// The first thing that went wrong without stopping the run.
    pub warning: OnceLock<String>,
    /// Caches whether git tracks the state's directory.
    pub is_tracked: OnceLock<bool>,
    probed: tokio::sync::OnceCell<()>,
}

impl Opener {
    pub async fn open(&self, location: &Location, need: OpenMode) -> Result<State> {
        self.prepare(location, need)?.open_for(need).await
    }

    /// Opens a copy of a state without checking for rollbacks, since it may well be older than the
    /// last copy in that directory.
    pub async fn open_copy(&self, directory: &Path, need: OpenMode) -> Result<State> {
        let mut inner = self.prepare(&Location::Local(directory.into()), need)?;
        inner.known_store = None;
        inner.open_for(need).await
    }

    /// Opens a state for a command that updates it to match the readers file, so the two may
    /// disagree. If recovery shares are given, they are used instead of an identity.
    pub async fn open_to_protect(&self, location: &Location, shares: &[PathBuf]) -> Result<State> {
        let mut inner = self.prepare(location, OpenMode::Write)?;
        (inner.trust.exemption, inner.key_source) = match shares {
            [] => (TrustExemption::DepartedWriter, KeySource::Identity),
            _ => (TrustExemption::LostKeys, KeySource::Shares(shares.into())),
        };
        inner.open().await
    }

    /// The outputs of another root, except the sensitive ones. `None` if it has no outputs at all.
    pub async fn remote_outputs(&self, location: &Location) -> Result<Option<Outputs>> {
        let mut outputs = self.remote(location).await?.snapshot().outputs().clone();
        let has_outputs = !outputs.is_empty();
        outputs.retain(|_, output| !output.sensitive);
        Ok(has_outputs.then_some(outputs))
    }

    /// The state of another root, checked against that root's readers file.
    pub async fn remote(&self, location: &Location) -> Result<State> {
        let mut inner = self.prepare(location, OpenMode::Values)?;
        let ours = inner.trust.file.take();
        let keys = ours.into_iter().flat_map(|file| file.members);
        inner.trust.local_root_keys = keys.map(|member| member.signing).collect();
        if let Location::Local(path) = location {
            inner.trust.file = AccessSearch::From(path.join("..")).find()?;
        }
        let must_be_sealed = inner.trust.file.is_some();
        let state = inner.open().await?;
        let snapshot = state.snapshot();
        if must_be_sealed && !snapshot.is_sealed() && !snapshot.outputs.is_empty() {
            let fault = "it has a readers file and is not sealed";
            return Err(Error::Untrusted(fault.into()));
        }
        Ok(state)
    }

    /// Finds the access files and sets up the store, without reading the state yet.
    pub(super) fn prepare(&self, location: &Location, need: OpenMode) -> Result<StateInner> {
        let warning = OnceLock::new();
        let file = match self.access.find() {
            Err(invalid) if need != OpenMode::Write => {
                warning.get_or_init(|| invalid.to_string());
                None
            }
            found => found?,
        };
        Ok(StateInner {
            store: store::connect(location, &self.aws)?,
            location: location.clone(),
            opener: self.clone(),
            trust: HeadVerifier {
                file,
                ..HeadVerifier::default()
            },
            key_source: match need {
                OpenMode::Structure => KeySource::None,
                OpenMode::Values | OpenMode::Write => KeySource::Identity,
            },
            known_store: Some(KnownStore::of(location, self)),
            identity: OnceLock::new(),
            snapshot: watch::Sender::new(Snapshot::absent()),
            head_lock: tokio::sync::Mutex::default(),
            warning,
            is_tracked: OnceLock::new(),
            probed: tokio::sync::OnceCell::new(),
        })
    }
}

impl StateInner {
    pub async fn open(self) -> Result<State> {
        let state = State(Arc::new(self));
        state.reload().await?;
        Ok(state)
    }

    pub async fn open_for(self, need: OpenMode) -> Result<State> {
        let state = self.open().await?;
        if need == OpenMode::Write {
            state.require_access(&state.snapshot(), Role::Writer, "changing the state")?;
        }
        Ok(state)
    }

    /// Tests a bucket's conditional writes before the first write, unless it passed recently.
    pub async fn ensure_probed(&self) -> Result<()> {
        let known_store = KnownStore::of(&self.location, &self.opener);
        let check = async || match self.location {
            Location::S3(_) if self.opener.probes && !known_store.is_probed() => self.probe().await,
            _ => Ok(()),
        };
        self.probed.get_or_try_init(check).await.copied()
    }

    pub async fn probe(&self) -> Result<()> {
        let result = probe_conditions(&*self.store, &self.location.to_string()).await;
        KnownStore::of(&self.location, &self.opener).note_probe(result.is_ok());
        Ok(result?)
    }
}

impl State {
    /// The newest snapshot that this process has read or written.
    pub fn snapshot(&self) -> Snapshot {
        self.0.snapshot.borrow().clone()
    }

    pub fn location(&self) -> &Location {
        &self.0.location
    }

    pub fn run(&self) -> &RunInfo {
        &self.0.opener.run
    }

    /// The name of the identity in use. An unsealed state uses none.
    pub fn signer(&self) -> Option<&str> {
        self.0.identity.get().map(|(_, name)| name.as_str())
    }

    /// False for a sealed state that was opened without a key.
    pub fn has_values(&self) -> bool {
        !self.snapshot().is_sealed() || self.signer().is_some()
    }

    pub(super) fn store(&self) -> &dyn Store {
        &*self.0.store
    }

    /// Makes a verified snapshot the current one, and remembers its head against rollbacks.
    pub(super) fn set_snapshot(&self, snapshot: &Snapshot) {
        self.0.snapshot.send_replace(snapshot.clone());
        if let (Some(known_store), Some(seen)) =
            (&self.0.known_store, self.0.trust.trusted_head(snapshot))
            && let Err(error) = known_store.remember(&seen)
        {
            let warning = || format!("this machine will not notice a rollback: {error}");
            self.0.warning.get_or_init(warning);
        }
    }
}
