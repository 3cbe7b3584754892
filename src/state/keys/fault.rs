//! What can be wrong with the text files that hold keys. No message quotes the text, which may be a
//! secret.

use std::io;

use super::public::MAX_NAME_LENGTH;
use super::readers::MAX_READERS;
use super::recovery::MAX_SHARES;

/// A fault in an identity file or an access file, or in one field of such a file.
#[derive(Debug, thiserror::Error)]
pub enum KeyFileFault {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("it is a link out of its directory")]
    LinkLeavesFolder,
    #[error("it is not a file")]
    NotAFile,

    #[error("expected NAME ssh-ed25519 BASE64 age1KEY, as \"pravo id show\" prints it")]
    BadMemberLine,
    #[error(
        "a name has up to {} ASCII letters, digits, dots, dashes and underscores, and starts with \
         a letter or digit",
        MAX_NAME_LENGTH
    )]
    BadName,
    #[error("the name {0} is reserved")]
    ReservedName(&'static str),
    #[error("the signing key is not an ssh-ed25519 public key")]
    BadSigningKey,
    #[error("the reader key is not an age1 public key")]
    BadReaderKey,

    #[error("only role:reader, role:writer or role:admin may follow the keys")]
    BadRole,
    #[error("expected roles-genesis and 64 hex digits")]
    BadPin,
    #[error("an earlier line has the same name")]
    RepeatedName,
    #[error("an earlier line has the same key")]
    RepeatedKey,
    #[error("it lists no reader")]
    NoReaders,
    #[error("a state has at most {} readers", MAX_READERS)]
    TooManyReaders,

    #[error("expected one line, age1KEY K/N")]
    BadRecoveryLine,
    #[error("expected K/N, such as 3/5, with 2 <= K <= N <= {}", MAX_SHARES)]
    BadSplit,

    #[error("it does not begin as those from \"pravo id new\" do")]
    NotAnIdentity,
    #[error("it does not say how it signs")]
    NoSigningMethod,
    #[error("its secret keys are damaged")]
    DamagedSecrets,
}

/// A fault in the file of a recovery share. The message follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum ShareFault {
    #[error("is not a recovery share")]
    NotAShare,
    #[error("is damaged: its checksum does not match")]
    Damaged,
    #[error("is a share of another recovery key")]
    OtherKey,
}
