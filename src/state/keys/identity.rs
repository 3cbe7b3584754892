//! Creates, reads and unlocks identity files.
//!
//! ```text
//! # pravo identity 1
//! # kim ssh-ed25519 BASE64 age1KEY
//! # signs with: this file            (or: ssh-agent)
//! # secret signing key: HEX          (not with an agent)
//! AGE-SECRET-KEY-1...
//! ```
//!
//! Stock `age -i` takes that as it is. With a passphrase, all below the third line is one
//! armored age file.

use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use age::secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};
use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, PrivateKey, SshSig};

use super::public::check_name;
use super::{KeyFileFault, Member, ReaderSecret, Role, SigningKey, agent, text};
use crate::atomic_file::{OWNER_ONLY, StagedFile, sync_folder};
use crate::state::error::RequestError;
use crate::state::id::random_bytes;
use crate::state::{Error, Result};

const FIRST_LINE: &str = "# pravo identity 1";
const SIGNS_WITH_FILE: &str = "# signs with: this file";
const SIGNS_WITH_AGENT: &str = "# signs with: ssh-agent";
const SEED: &str = "# secret signing key: ";
const ARMOR: &str = "-----BEGIN AGE";

const MIN_PASSPHRASE_LENGTH: usize = 8;
/// The scrypt cost, fixed at stock age's. A cost calibrated at run time would be weak if the
/// machine happened to be busy.
const WORK_FACTOR: u8 = 18;
const MAX_WORK_FACTOR: u8 = 22;

/// The public part of an identity, and its secrets as they are stored.
pub struct IdentityFile {
    pub member: Member,
    /// `None` if the file's content was given directly, in `PRAVO_IDENTITY`.
    pub path: Option<PathBuf>,
    pub signs_with_agent: bool,
    secrets: SecretString,
}

pub struct NewIdentity {
    pub name: String,
    /// Sign with this key, through ssh-agent.
    pub agent_key: Option<SigningKey>,
    pub passphrase: Option<SecretString>,
}

/// An identity that is ready to decrypt and to sign.
pub struct Identity {
    pub member: Member,
    pub reader: ReaderSecret,
    backend: SigningBackend,
}

/// What makes an identity's signatures.
enum SigningBackend {
    PrivateKey(Box<PrivateKey>),
    /// ssh-agent, with the path of its socket if that is known.
    Agent(Option<PathBuf>),
}

impl NewIdentity {
    /// Checks that the name is valid and the path is free, so that a caller can fail before it asks
    /// for a passphrase.
    pub fn check_name_and_path(name: &str, path: &Path) -> Result<()> {
        check_name(name).map_err(|fault| RequestError::BadName {
            name: name.into(),
            fault,
        })?;
        if path.symlink_metadata().is_ok() {
            return Err(RequestError::IdentityExists(path.into()).into());
        }
        Ok(())
    }

    pub fn create(self, path: &Path) -> Result<IdentityFile> {
        NewIdentity::check_name_and_path(&self.name, path)?;
        let reader = ReaderSecret::generate();
        let mut secrets = Zeroizing::new(String::new());
        let signs_with_agent = self.agent_key.is_some();
        let signing = self.agent_key.unwrap_or_else(|| {
            let seed = Zeroizing::new(random_bytes());
            secrets.extend([SEED, &Zeroizing::new(hex::encode(*seed)), "\n"]);
            SigningKey::new(Ed25519Keypair::from_seed(&seed).public.into())
        });
        secrets.extend([reader.reveal().expose_secret(), "\n"]);
        let file = IdentityFile {
            member: Member {
                name: self.name,
                signing,
                reader: reader.public(),
                role: Role::Admin,
            },
            path: Some(path.into()),
            signs_with_agent,
            secrets: match self.passphrase {
                Some(passphrase) => encrypt_with_passphrase(&secrets, passphrase)?.into(),
                None => secrets.as_str().into(),
            },
        };
        file.write(path)?;
        Ok(file)
    }
}

fn encrypt_with_passphrase(secrets: &str, passphrase: SecretString) -> Result<String> {
    if passphrase.expose_secret().chars().count() < MIN_PASSPHRASE_LENGTH {
        let min_length = MIN_PASSPHRASE_LENGTH;
        return Err(RequestError::ShortPassphrase { min_length }.into());
    }
    let mut recipient = age::scrypt::Recipient::new(passphrase);
    recipient.set_work_factor(WORK_FACTOR);

    Ok(age::encrypt_and_armor(&recipient, secrets.as_bytes())?)
}

impl IdentityFile {
    pub fn read(path: &Path) -> Result<IdentityFile> {
        let text = text::read(path).map_err(|cause| bad_identity(Some(path), cause.into()))?;
        IdentityFile::parse(&text, Some(path))
    }

    pub(super) fn parse(text: &str, path: Option<&Path>) -> Result<IdentityFile> {
        let bad = |fault| bad_identity(path, fault);
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        if lines.next() != Some(FIRST_LINE) {
            return Err(bad(KeyFileFault::NotAnIdentity));
        }
        let fields: Vec<_> = (lines.next().unwrap_or("").split_whitespace().skip(1)).collect();
        let member = Member::from_fields(&fields).map_err(bad)?;
        let signs_with_agent = match lines.next() {
            Some(SIGNS_WITH_FILE) => false,
            Some(SIGNS_WITH_AGENT) => true,
            _ => return Err(bad(KeyFileFault::NoSigningMethod)),
        };
        Ok(IdentityFile {
            member,
            path: path.map(Into::into),
            signs_with_agent,
            secrets: String::from_iter(lines.flat_map(|line| [line, "\n"])).into(),
        })
    }

    fn write(&self, path: &Path) -> Result<()> {
        let folder = Path::new(".").join(path.parent().unwrap_or(path));
        (std::fs::DirBuilder::new().recursive(true).mode(0o700))
            .create(&folder)
            .map_err(|cause| Error::Uncreatable {
                path: folder.clone(),
                cause,
            })?;
        let signs_with = match self.signs_with_agent {
            true => SIGNS_WITH_AGENT,
            false => SIGNS_WITH_FILE,
        };
        let mut file = StagedFile::new(&folder, OWNER_ONLY)?;
        writeln!(file, "{FIRST_LINE}\n# {}\n{signs_with}", self.member.line())?;
        file.write_all(self.secrets.expose_secret().as_bytes())?;
        file.synced()?.create_new(path)?;
        sync_folder(&folder).map_err(|cause| Error::Unwritable {
            path: folder,
            cause,
        })
    }

    pub fn has_passphrase(&self) -> bool {
        self.secrets.expose_secret().starts_with(ARMOR)
    }

    pub(super) fn unlock(
        self,
        passphrase: impl FnOnce() -> Result<SecretString>,
        agent: Option<&Path>,
    ) -> Result<Identity> {
        let damaged = || bad_identity(self.path.as_deref(), KeyFileFault::DamagedSecrets);
        let mut secrets = Zeroizing::new(self.secrets.expose_secret().as_bytes().to_vec());
        if self.has_passphrase() {
            let mut key = age::scrypt::Identity::new(passphrase()?);
            key.set_max_work_factor(MAX_WORK_FACTOR);
            secrets = match age::decrypt(&key, &secrets) {
                Ok(plain) => Zeroizing::new(plain),
                Err(age::DecryptError::DecryptionFailed | age::DecryptError::NoMatchingKeys) => {
                    return Err(Error::WrongPassphrase(self.member.name));
                }
                Err(_) => return Err(damaged()),
            };
        }
        let text = str::from_utf8(&secrets).map_err(|_| damaged())?;
        let reader = (text.lines().find_map(ReaderSecret::parse))
            .filter(|secret| secret.public() == self.member.reader)
            .ok_or_else(damaged)?;
        let backend = match self.signs_with_agent {
            true => SigningBackend::Agent(agent.map(Into::into)),
            false => SigningBackend::PrivateKey(
                parse_private_key(text, &self.member.signing).ok_or_else(damaged)?,
            ),
        };
        Ok(Identity {
            member: self.member,
            reader,
            backend,
        })
    }
}

/// The signing key in `secrets`, if it matches the public key `expected`.
fn parse_private_key(secrets: &str, expected: &SigningKey) -> Option<Box<PrivateKey>> {
    let digits = secrets.lines().find_map(|line| line.strip_prefix(SEED))?;
    let mut seed = Zeroizing::new([0; 32]);
    hex::decode_to_slice(digits, &mut *seed).ok()?;
    let key = PrivateKey::from(Ed25519Keypair::from_seed(&seed));
    (key.public_key().key_data() == expected.ssh().key_data()).then(|| Box::new(key))
}

fn bad_identity(path: Option<&Path>, fault: KeyFileFault) -> Error {
    let path = path.map(Into::into);
    Error::BadIdentity { path, fault }
}

impl Identity {
    pub(super) fn sign(&self, namespace: &str, message: &[u8]) -> Result<SshSig> {
        const HASH: HashAlg = HashAlg::Sha512;
        let socket = match &self.backend {
            SigningBackend::PrivateKey(key) => return Ok(key.sign(namespace, HASH, message)?),
            SigningBackend::Agent(socket) => socket.as_deref(),
        };
        let key = &self.member.signing;
        let data = SshSig::signed_data(namespace, HASH, message)?;
        let raw = agent::sign(socket, key, &data).map_err(|cause| Error::Agent {
            name: self.member.name.clone(),
            cause,
        })?;
        let signature = SshSig::new(key.ssh().key_data().clone(), namespace, HASH, raw)?;
        // A head with a bad signature would lock everyone out.
        key.ssh().verify(namespace, message, &signature)?;
        Ok(signature)
    }
}
