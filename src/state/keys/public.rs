//! Public keys, and the people and jobs that hold them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use ssh_key::public::KeyData;
use ssh_key::{HashAlg, PublicKey};

use super::KeyFileFault;

pub(super) const MAX_NAME_LENGTH: usize = 64;

/// An Ed25519 key that checks signatures.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SigningKey(PublicKey);

/// An age X25519 recipient.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ReaderKey(pub(super) age::x25519::Recipient);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Reader,
    Writer,
    Admin,
}

/// A line of the readers file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub signing: SigningKey,
    pub reader: ReaderKey,
    pub role: Role,
}

impl SigningKey {
    pub(super) fn new(data: KeyData) -> SigningKey {
        SigningKey(data.into())
    }

    pub(super) fn ssh(&self) -> &PublicKey {
        &self.0
    }

    pub fn fingerprint(&self) -> String {
        self.0.fingerprint(HashAlg::Sha256).to_string()
    }
}

impl FromStr for SigningKey {
    type Err = KeyFileFault;

    fn from_str(text: &str) -> Result<SigningKey, Self::Err> {
        let key = PublicKey::from_openssh(text.trim()).ok();
        let data = key.map(KeyData::from).filter(KeyData::is_ed25519);
        (data.map(SigningKey::new)).ok_or(KeyFileFault::BadSigningKey)
    }
}

impl fmt::Display for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.to_openssh().map_err(|_| fmt::Error)?)
    }
}

impl FromStr for ReaderKey {
    type Err = KeyFileFault;

    fn from_str(text: &str) -> Result<ReaderKey, Self::Err> {
        (text.parse().map(ReaderKey)).map_err(|_| KeyFileFault::BadReaderKey)
    }
}

impl fmt::Display for ReaderKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

macro_rules! stored_as_text {
    ($($key:ident),*) => {$(
        impl TryFrom<String> for $key {
            type Error = KeyFileFault;

            fn try_from(text: String) -> Result<$key, Self::Error> {
                text.parse()
            }
        }

        impl From<$key> for String {
            fn from(key: $key) -> String {
                key.to_string()
            }
        }
    )*};
}
stored_as_text!(SigningKey, ReaderKey);

impl Role {
    pub fn with_article(self) -> &'static str {
        match self {
            Role::Reader => "a reader",
            Role::Writer => "a writer",
            Role::Admin => "an admin",
        }
    }

    pub fn or_higher(self) -> &'static str {
        match self {
            Role::Writer => "a writer or an admin",
            other => other.with_article(),
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Role::Reader => "reader",
            Role::Writer => "writer",
            Role::Admin => "admin",
        })
    }
}

impl Member {
    /// Parses a member from a line's first four fields. The role defaults to admin.
    pub(super) fn from_fields(fields: &[&str]) -> Result<Member, KeyFileFault> {
        let [name, algorithm, signing, reader] = fields else {
            return Err(KeyFileFault::BadMemberLine);
        };
        check_name(name)?;
        Ok(Member {
            name: (*name).into(),
            signing: format!("{algorithm} {signing}").parse()?,
            reader: reader.parse()?,
            role: Role::Admin,
        })
    }

    /// Its line in the readers file, without a role.
    pub fn line(&self) -> String {
        format!("{} {} {}", self.name, self.signing, self.reader)
    }

    /// Whether the two have the same name and keys. Roles are not compared.
    pub fn is_same_identity(&self, other: &Member) -> bool {
        (&self.name, &self.signing, &self.reader) == (&other.name, &other.signing, &other.reader)
    }
}

/// The names of those in `these` who are not in `those`.
pub fn names_not_in(these: &[Member], those: &[Member]) -> Vec<String> {
    let is_absent = |this: &&Member| !those.iter().any(|that| that.is_same_identity(this));
    let absent = these.iter().filter(is_absent);
    absent.map(|member| member.name.clone()).collect()
}

pub(super) fn check_name(name: &str) -> Result<(), KeyFileFault> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
    if !name.starts_with(|c: char| c.is_ascii_alphanumeric())
        || !name.chars().all(is_part)
        || name.len() > MAX_NAME_LENGTH
    {
        return Err(KeyFileFault::BadName);
    }
    match name.to_ascii_lowercase().as_str() {
        "recovery" => Err(KeyFileFault::ReservedName("recovery")),
        "roles-genesis" => Err(KeyFileFault::ReservedName("roles-genesis")),
        _ => Ok(()),
    }
}
