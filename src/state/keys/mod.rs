//! Who may read and who may sign: identities, the readers file, roles and recovery shares.

#![expect(
    deprecated,
    reason = "the format's reader keys are X25519, which every stock age opens"
)]

mod agent;
mod fault;
mod identity;
mod keychain;
mod keyring;
mod public;
mod readers;
mod recovery;
mod roles;
mod signed;
mod text;

pub(super) use fault::{KeyFileFault, ShareFault};
pub(super) use identity::Identity;
pub use identity::{IdentityFile, NewIdentity};
pub use keychain::Keychain;
pub(super) use keyring::{
    Keyring, ReaderSecret, decrypt, decrypt_armored, encrypt, encrypt_armored,
};
pub(super) use public::names_not_in;
pub use public::{Member, ReaderKey, Role, SigningKey};
pub use readers::{AccessSearch, ReadersFile};
pub use recovery::{Recovery, ShareSplit};
pub(super) use recovery::{combine_shares, write_shares};
pub(super) use roles::{RoleChain, role_among};
pub(super) use signed::{Document, SignatureCheck, SignaturePurpose, Signed};
