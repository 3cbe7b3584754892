//! Encrypts and decrypts with age, and holds the data keys.
//!
//! This is envelope encryption: values are encrypted to a data key, and only the keyring of data
//! keys is encrypted to the readers. So adding a reader rewrites one small object, and opening a
//! state costs one public-key operation for each object, however many records that holds.

use std::io::{Read, Write};

use age::secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};

use super::ReaderKey;
use crate::state::Result;

/// An age X25519 identity.
#[derive(Clone)]
pub struct ReaderSecret(age::x25519::Identity);

/// The data keys, oldest first. As text it is an identity file for stock `age`.
#[derive(Clone, Default)]
pub struct Keyring(Vec<(ReaderKey, ReaderSecret)>);

impl ReaderSecret {
    pub fn generate() -> ReaderSecret {
        ReaderSecret(age::x25519::Identity::generate())
    }

    pub(super) fn parse(line: &str) -> Option<ReaderSecret> {
        line.parse().ok().map(ReaderSecret)
    }

    pub fn public(&self) -> ReaderKey {
        ReaderKey(self.0.to_public())
    }

    pub(super) fn reveal(&self) -> SecretString {
        self.0.to_string()
    }
}

impl Keyring {
    /// Adds a key and returns its public half.
    pub fn generate(&mut self) -> ReaderKey {
        let secret = ReaderSecret::generate();
        let key = secret.public();
        self.0.push((key.clone(), secret));
        key
    }

    pub fn secret(&self, wanted: &ReaderKey) -> Option<&ReaderSecret> {
        let found = self.0.iter().find(|(key, _)| key == wanted);
        found.map(|(_, secret)| secret)
    }

    /// Drops the keys that are not `used`, and counts them.
    pub fn retain(&mut self, used: &[ReaderKey]) -> usize {
        let before = self.0.len();
        self.0.retain(|(key, _)| used.contains(key));
        before - self.0.len()
    }

    /// Encrypts the keyring to `readers`.
    pub fn wrap<'a>(&self, readers: impl Iterator<Item = &'a ReaderKey>) -> Result<Vec<u8>> {
        let mut text = Zeroizing::new(String::new());
        for (_, secret) in &self.0 {
            text.extend([secret.reveal().expose_secret(), "\n"]);
        }
        encrypt(readers, text.as_bytes())
    }

    /// Decrypts the result of `wrap`. `None` if it is not for this reader, or is damaged.
    pub fn unwrap(wrapped: &[u8], reader: &ReaderSecret) -> Option<Keyring> {
        let text = Zeroizing::new(decrypt(reader, wrapped)?);
        let secrets = str::from_utf8(&text).ok()?.lines().map(ReaderSecret::parse);
        let keys = secrets.map(|secret| secret.map(|secret| (secret.public(), secret)));
        keys.collect::<Option<_>>().map(Keyring)
    }
}

pub fn encrypt<'a>(to: impl IntoIterator<Item = &'a ReaderKey>, plain: &[u8]) -> Result<Vec<u8>> {
    let recipients = to.into_iter().map(|key| &key.0 as &dyn age::Recipient);
    let mut writer = age::Encryptor::with_recipients(recipients)?.wrap_output(Vec::new())?;
    writer.write_all(plain)?;
    Ok(writer.finish()?)
}

/// `None` if the file is not for this key, or was altered.
pub fn decrypt(secret: &ReaderSecret, file: &[u8]) -> Option<Vec<u8>> {
    let identities = std::iter::once(&secret.0 as &dyn age::Identity);
    let decryptor = age::Decryptor::new_buffered(file).ok()?;
    let mut plain = Vec::with_capacity(file.len());
    let mut reader = decryptor.decrypt(identities).ok()?;
    reader.read_to_end(&mut plain).ok()?;
    Some(plain)
}

pub fn encrypt_armored(to: &ReaderKey, plain: &[u8]) -> Result<String> {
    Ok(age::encrypt_and_armor(&to.0, plain)?)
}

pub fn decrypt_armored(secret: &ReaderSecret, file: &str) -> Option<Vec<u8>> {
    age::decrypt(&secret.0, file.as_bytes()).ok()
}
