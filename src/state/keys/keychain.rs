//! Chooses which of a user's identities a run acts as.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

use super::public::check_name;
use super::{Identity, IdentityFile, Member, NewIdentity};
use crate::state::error::{Refusal, RequestError};
use crate::state::{Error, Result};

/// Asks for the passphrase of the identity with the given name.
pub type AskPassphrase = Arc<dyn Fn(&str) -> io::Result<SecretString> + Send + Sync>;

/// The user's identities, and the settings that choose among them.
pub struct Keychain {
    /// Holds one file for each name.
    pub directory: PathBuf,
    /// The identity named by `--identity`.
    pub name: Option<String>,
    /// The value of `PRAVO_IDENTITY`: a path, or the content of an identity file.
    pub given: Option<SecretString>,
    /// The user's name. Among several identities, the one with this name is preferred.
    pub user: String,
    /// The socket of ssh-agent.
    pub agent: Option<PathBuf>,
    ask_passphrase: AskPassphrase,
    unlocked: Mutex<Vec<Arc<Identity>>>,
}

impl Keychain {
    pub fn new(directory: PathBuf, user: String, ask_passphrase: AskPassphrase) -> Keychain {
        Keychain {
            directory,
            name: None,
            given: None,
            user,
            agent: None,
            ask_passphrase,
            unlocked: Mutex::default(),
        }
    }

    /// Picks, in this order: `name`, `given`, the only identity, the one named after the user, or
    /// the only one that is among `readers`.
    pub fn choose(&self, readers: &[Member]) -> Result<IdentityFile> {
        if let Some(name) = &self.name {
            return self.named(name);
        }
        if let Some(given) = &self.given {
            // A value that may hold a key is never treated as a path, which an error would quote.
            let given = given.expose_secret();
            return match given.contains('\n') || given.contains("AGE-SECRET-KEY") {
                true => IdentityFile::parse(given.trim_start_matches('\u{feff}'), None),
                false => IdentityFile::read(Path::new(given)),
            };
        }
        let names = self.names()?;
        match names.as_slice() {
            [] => {
                let folder = self.directory.clone();
                Err(Refusal::NoIdentity { folder }.into())
            }
            [only] => self.named(only),
            _ if names.contains(&self.user) => self.named(&self.user),
            _ => self.only_reader(&names, readers),
        }
    }

    /// Whether the user has no identity, and has named none.
    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.name.is_none() && self.given.is_none() && self.names()?.is_empty())
    }

    /// Makes the user's own identity, and keeps it unlocked for the rest of the run.
    pub fn create_own(&self, passphrase: SecretString) -> Result<()> {
        let path = self.directory.join(&self.user);
        let new = NewIdentity {
            name: self.user.clone(),
            agent_key: None,
            passphrase: Some(passphrase.clone()),
        };
        let identity = new.create(&path)?.unlock(|| Ok(passphrase), None)?;
        self.unlocked.lock().push(Arc::new(identity));
        Ok(())
    }

    /// The chosen identity, if it is one of `readers`. Its passphrase is asked for once.
    pub(in crate::state) fn unlock(&self, readers: &[Member]) -> Result<Arc<Identity>> {
        let mut unlocked = self.unlocked.lock();
        let file = self.choose(readers)?;
        let name = file.member.name.clone();
        if !is_among(&file.member, readers) {
            return Err(Refusal::NotReader { name }.into());
        }
        if let Some(known) = unlocked
            .iter()
            .find(|known| known.member.is_same_identity(&file.member))
        {
            return Ok(known.clone());
        }
        let passphrase =
            || (self.ask_passphrase)(&name).map_err(|cause| Error::NoPassphrase { name, cause });
        let identity = Arc::new(file.unlock(passphrase, self.agent.as_deref())?);
        unlocked.push(identity.clone());
        Ok(identity)
    }

    pub fn named(&self, name: &str) -> Result<IdentityFile> {
        let path = self.directory.join(name);
        if check_name(name).is_err() || !path.is_file() {
            let (name, folder) = (name.into(), self.directory.clone());
            return Err(RequestError::NoSuchIdentity { name, folder }.into());
        }
        IdentityFile::read(&path)
    }

    fn names(&self) -> Result<Vec<String>> {
        if !self.directory.exists() {
            return Ok(Vec::new());
        }
        let mut names = Vec::new();
        for entry in fs_err::read_dir(&self.directory)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if check_name(&name).is_ok() && self.directory.join(&name).is_file() {
                names.push(name);
            }
        }
        names.sort();
        Ok(names)
    }

    fn only_reader(&self, names: &[String], readers: &[Member]) -> Result<IdentityFile> {
        let files = names.iter().filter_map(|name| self.named(name).ok());
        let mut fitting = files.filter(|file| is_among(&file.member, readers));
        let names = names.to_vec();
        match (fitting.next(), fitting.next()) {
            (Some(only), None) => Ok(only),
            (None, _) if !readers.is_empty() => Err(Refusal::NoIdentityReads { names }.into()),
            _ => Err(Error::SeveralIdentities(names)),
        }
    }
}

/// Compares keys only: the readers file may name an identity differently than its own file does.
fn is_among(member: &Member, readers: &[Member]) -> bool {
    (readers.iter()).any(|other| other.signing == member.signing && other.reader == member.reader)
}
