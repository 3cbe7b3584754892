//! Opens a state, with as much access and as much trust as a command needs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::access::{Access, KeySource, Operation, Trust, TrustExemption};
use super::format::{HEAD, has_objects};
use super::known_store::KnownStore;
use super::storage::Storage;
use super::store::{self, Store};
use super::{AccessSearch, AwsEnvironment, Keychain, Location, Outputs, ReadersFile};
use super::{Error, Result, RunInfo, SigningKey, Snapshot, State, TrustFault};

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

/// The choices in which the ways of opening a state differ. They are fixed once it is built.
pub(super) struct StateBuilder {
    opener: Opener,
    location: Location,
    pub store: Arc<dyn Store>,
    pub file: Option<ReadersFile>,
    /// Why there is no `file`, if one exists and is malformed.
    file_error: Option<Error>,
    local_root_keys: Vec<SigningKey>,
    exemption: TrustExemption,
    key_source: KeySource,
    pub detects_rollbacks: bool,
}

impl Opener {
    pub async fn open(&self, location: &Location, mode: OpenMode) -> Result<State> {
        self.builder(location, mode)?.open_for(mode).await
    }

    /// Opens a copy of a state without checking for rollbacks, since it may well be older than the
    /// last copy in that directory.
    pub async fn open_copy(&self, directory: &Path, mode: OpenMode) -> Result<State> {
        let mut builder = self.builder(&Location::Local(directory.into()), mode)?;
        builder.detects_rollbacks = false;
        builder.open_for(mode).await
    }

    /// Opens a state for a command that updates it to match the readers file, so the two may
    /// disagree. If recovery shares are given, they are used instead of an identity.
    pub async fn open_to_protect(&self, location: &Location, shares: &[PathBuf]) -> Result<State> {
        let mut builder = self.builder(location, OpenMode::Write)?;
        (builder.exemption, builder.key_source) = match shares {
            [] => (TrustExemption::DepartedWriter, KeySource::Identity),
            _ => (TrustExemption::LostKeys, KeySource::Shares(shares.into())),
        };
        builder.open().await
    }

    /// The outputs of another root, except the sensitive ones. `None` if it has no outputs at all.
    pub async fn remote_outputs(&self, location: &Location) -> Result<Option<Outputs>> {
        let snapshot = self.remote(location).await?.snapshot();
        let mut outputs = snapshot.outputs().clone();
        let has_outputs = !outputs.is_empty();
        outputs.retain(|_, output| !output.sensitive);
        Ok(has_outputs.then_some(outputs))
    }

    /// The state of another root, checked against that root's readers file.
    pub async fn remote(&self, location: &Location) -> Result<State> {
        let mut builder = self.builder(location, OpenMode::Values)?;
        let ours = builder.file.take();
        let members = ours.into_iter().flat_map(|file| file.members);
        builder.local_root_keys = members.map(|member| member.signing).collect();
        if let Location::Local(path) = location {
            builder.file = AccessSearch::From(path.join("..")).find()?;
        }
        let must_be_sealed = builder.file.is_some();
        let state = builder.open().await?;
        let snapshot = state.snapshot();
        if must_be_sealed && !snapshot.is_sealed() && !snapshot.head().outputs.is_empty() {
            return Err(TrustFault::UnsealedBesideReadersFile.into());
        }
        Ok(state)
    }

    /// Tests the store's conditional writes, even if they passed recently.
    pub async fn probe(&self, location: &Location) -> Result<()> {
        Storage::connect(location, self)?.probe().await
    }

    /// Makes this machine trust the head that the store holds now. Its signatures must still be
    /// valid.
    pub async fn accept_rollback(&self, location: &Location) -> Result<Snapshot> {
        let known_store = KnownStore::of(location, self);
        let mut builder = self.builder(location, OpenMode::Structure)?;
        builder.detects_rollbacks = false;
        let state = builder.build();
        let store = state.storage().store();
        if store.get(HEAD).await?.is_some() {
            state.heads().reload().await?;
        }
        let snapshot = state.snapshot();
        known_store.forget()?;
        if let Some(seen) = state.access().trust().trusted_head(&snapshot) {
            known_store.remember(&seen)?;
        } else if !snapshot.exists() && has_objects(&**store).await? {
            known_store.accept_headless()?;
        }
        Ok(snapshot)
    }

    /// Finds the access files and sets up the store, without reading the state yet.
    pub(super) fn builder(&self, location: &Location, mode: OpenMode) -> Result<StateBuilder> {
        let (file, file_error) = match self.access.find() {
            Err(malformed) if mode != OpenMode::Write => (None, Some(malformed)),
            found => (found?, None),
        };
        Ok(StateBuilder {
            opener: self.clone(),
            location: location.clone(),
            store: store::connect(location, &self.aws)?,
            file,
            file_error,
            local_root_keys: Vec::new(),
            exemption: TrustExemption::None,
            key_source: match mode {
                OpenMode::Structure => KeySource::None,
                OpenMode::Values | OpenMode::Write => KeySource::Identity,
            },
            detects_rollbacks: true,
        })
    }
}

impl StateBuilder {
    /// A state whose head has not been read yet.
    pub fn build(self) -> State {
        let (opener, location) = (&self.opener, &self.location);
        let trust = Trust::new(self.file, self.local_root_keys, self.exemption);
        let state = State::new(
            opener,
            Storage::new(self.store, location, opener),
            Access::new(trust, self.key_source, opener),
            (self.detects_rollbacks).then(|| KnownStore::of(location, opener)),
        );
        if let Some(error) = self.file_error {
            state.heads().warn(error);
        }
        state
    }

    pub async fn open(self) -> Result<State> {
        let state = self.build();
        state.heads().reload().await?;
        Ok(state)
    }

    async fn open_for(self, mode: OpenMode) -> Result<State> {
        let state = self.open().await?;
        if mode == OpenMode::Write {
            (state.access()).authorize(&state.snapshot(), Operation::Write)?;
        }
        Ok(state)
    }
}
