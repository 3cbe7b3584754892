//! Opening a state.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tokio::sync::watch;

use super::keys::Identity;
use super::memory::Memory;
use super::store::{self, Store, probe_conditions};
use super::trust::{Leniency, Trust};
use super::{AccessSearch, AwsEnvironment, Keychain, Location, Outputs};
use super::{Error, Result, Role, Run, Snapshot};

/// All that opening a state takes from the command line and the environment.
#[derive(Clone)]
pub struct Opener {
    pub access: AccessSearch,
    pub keychain: Arc<Keychain>,
    /// Where this machine keeps its memory of stores.
    pub home: PathBuf,
    pub aws: AwsEnvironment,
    /// Whether a bucket is tested before the first write.
    pub probes: bool,
    pub run: Run,
    /// Where changes are kept that the store would not take, in order of preference.
    pub rescue_folders: Vec<PathBuf>,
    /// Whether git tracks the state in a directory.
    pub is_tracked: fn(&Path) -> bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// What is readable without a key. In a sealed state all values are empty.
    Structure,
    Values,
    Write,
}

/// What opens the data keys.
pub(super) enum Key {
    None,
    Identity,
    Shares(Vec<PathBuf>),
}

#[derive(Clone)]
pub struct State(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub store: Arc<dyn Store>,
    pub location: Location,
    pub opener: Opener,
    pub trust: Trust,
    pub key: Key,
    /// `None` where rollbacks are not watched for.
    pub memory: Option<Memory>,
    /// With its name in the readers file.
    pub me: OnceLock<(Arc<Identity>, String)>,
    snapshot: watch::Sender<Snapshot>,
    /// Held while the head is read or swapped, so that a process does not race itself.
    pub turn: tokio::sync::Mutex<()>,
    /// The first thing that went wrong without stopping the run.
    pub warning: OnceLock<String>,
    pub is_tracked: OnceLock<bool>,
    probed: tokio::sync::OnceCell<()>,
}

impl Opener {
    pub async fn open(&self, location: &Location, need: Need) -> Result<State> {
        self.prepare(location, need)?.open_for(need).await
    }

    /// Opens a copy, which may well be older than the last one at that place.
    pub async fn open_copy(&self, directory: &Path, need: Need) -> Result<State> {
        let mut shared = self.prepare(&Location::Local(directory.into()), need)?;
        shared.memory = None;
        shared.open_for(need).await
    }

    /// Opens a state that is to be brought into step with the readers file, with recovery
    /// shares if any are given.
    pub async fn open_to_protect(&self, location: &Location, shares: &[PathBuf]) -> Result<State> {
        let mut shared = self.prepare(location, Need::Write)?;
        (shared.trust.leniency, shared.key) = match shares {
            [] => (Leniency::Departing, Key::Identity),
            _ => (Leniency::LostKeys, Key::Shares(shares.into())),
        };
        shared.open().await
    }

    /// The outputs of another root, but for the sensitive ones. `None` if it has no state.
    pub async fn remote_outputs(&self, location: &Location) -> Result<Option<Outputs>> {
        let mut outputs = self.remote(location).await?.snapshot().outputs().clone();
        let has_outputs = !outputs.is_empty();
        outputs.retain(|_, output| !output.sensitive);
        Ok(has_outputs.then_some(outputs))
    }

    /// The state of another root, checked against that root's readers file.
    pub async fn remote(&self, location: &Location) -> Result<State> {
        let mut shared = self.prepare(location, Need::Values)?;
        let ours = shared.trust.file.take();
        let keys = ours.into_iter().flat_map(|file| file.members);
        shared.trust.neighbours = keys.map(|member| member.signing).collect();
        if let Location::Local(path) = location {
            shared.trust.file = AccessSearch::From(path.join("..")).find()?;
        }
        let must_be_sealed = shared.trust.file.is_some();
        let state = shared.open().await?;
        let snapshot = state.snapshot();
        if must_be_sealed && !snapshot.is_sealed() && !snapshot.outputs.is_empty() {
            let fault = "it has a readers file and is not sealed";
            return Err(Error::Untrusted(fault.into()));
        }
        Ok(state)
    }

    pub(super) fn prepare(&self, location: &Location, need: Need) -> Result<Shared> {
        let warning = OnceLock::new();
        let file = match self.access.find() {
            Err(invalid) if need != Need::Write => {
                warning.get_or_init(|| invalid.to_string());
                None
            }
            found => found?,
        };
        Ok(Shared {
            store: store::connect(location, &self.aws)?,
            location: location.clone(),
            opener: self.clone(),
            trust: Trust {
                file,
                ..Trust::default()
            },
            key: match need {
                Need::Structure => Key::None,
                Need::Values | Need::Write => Key::Identity,
            },
            memory: Some(Memory::of(location, self)),
            me: OnceLock::new(),
            snapshot: watch::Sender::new(Snapshot::absent()),
            turn: tokio::sync::Mutex::default(),
            warning,
            is_tracked: OnceLock::new(),
            probed: tokio::sync::OnceCell::new(),
        })
    }
}

impl Shared {
    pub async fn open(self) -> Result<State> {
        let state = State(Arc::new(self));
        state.reload().await?;
        Ok(state)
    }

    pub async fn open_for(self, need: Need) -> Result<State> {
        let state = self.open().await?;
        if need == Need::Write {
            state.require(&state.snapshot(), Role::Writer, "changing the state")?;
        }
        Ok(state)
    }

    /// Has the store tested, unless it has passed lately.
    pub async fn ready_to_write(&self) -> Result<()> {
        let memory = Memory::of(&self.location, &self.opener);
        let check = async || match self.location {
            Location::S3(_) if self.opener.probes && !memory.is_probed() => self.probe().await,
            _ => Ok(()),
        };
        self.probed.get_or_try_init(check).await.copied()
    }

    pub async fn probe(&self) -> Result<()> {
        let result = probe_conditions(&*self.store, &self.location.to_string()).await;
        Memory::of(&self.location, &self.opener).note_probe(result.is_ok());
        Ok(result?)
    }
}

impl State {
    /// The newest that this process has seen, its own writes included.
    pub fn snapshot(&self) -> Snapshot {
        self.0.snapshot.borrow().clone()
    }

    pub fn location(&self) -> &Location {
        &self.0.location
    }

    pub fn run(&self) -> &Run {
        &self.0.opener.run
    }

    /// The name of the identity in use. An unsealed state uses none.
    pub fn signer(&self) -> Option<&str> {
        self.0.me.get().map(|(_, name)| name.as_str())
    }

    /// False for a sealed state that was opened without a key.
    pub fn has_values(&self) -> bool {
        !self.snapshot().is_sealed() || self.signer().is_some()
    }

    pub(super) fn store(&self) -> &dyn Store {
        &*self.0.store
    }

    /// Takes a snapshot that is trusted as the newest.
    pub(super) fn adopt(&self, snapshot: &Snapshot) {
        self.0.snapshot.send_replace(snapshot.clone());
        if let (Some(memory), Some(seen)) = (&self.0.memory, self.0.trust.seen(snapshot))
            && let Err(error) = memory.remember(&seen)
        {
            let warning = || format!("this machine will not notice a rollback: {error}");
            self.0.warning.get_or_init(warning);
        }
    }
}
