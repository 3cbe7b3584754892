//! The ways in which a state fails verification. Each message continues "the state fails
//! verification: ", and a `key` is a fingerprint.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{UnknownFormat, joined};
use crate::state::format::{HEAD, ObjectFault};
use crate::state::keys::Document;
use crate::state::{Digest, ReadersFile, TxnId};

/// The store's content lacks a valid signature from someone who may write.
#[derive(Debug, thiserror::Error)]
pub enum TrustFault {
    #[error("{0} is unreadable")]
    Unreadable(Document),
    #[error("{0} is not signed")]
    Unsigned(Document),
    #[error("{0} does not match its signature")]
    BadSignature(Document),
    #[error("{0} {1}")]
    Damaged(Document, ObjectFault),
    #[error("{document} is signed by {key}, which is not in the readers file")]
    UnknownSigner { document: Document, key: String },

    /// Where a sealed state is expected, an unknown format may be a way around its checks.
    #[error(transparent)]
    UnknownFormat(UnknownFormat),
    #[error("{} has an impossible number", HEAD)]
    ImpossibleNumber,
    #[error("{} has lost its seal", HEAD)]
    SealLost,
    #[error("no head names head number {0}")]
    MissingAncestor(u64),
    #[error("it has a readers file and is not sealed")]
    UnsealedBesideReadersFile,
    #[error("it has a readers file, and is a file whose name does not end in .tfstate")]
    FileBesideReadersFile,

    #[error("its head is signed by {name}, who is only a reader")]
    HeadByReader { name: String },
    #[error(
        "its head is signed by {name}, who is no longer in the readers file. An admin completes \
         the removal with \"pravo protect rewrap\""
    )]
    HeadByFormerWriter { name: String },
    #[error(
        "its head is signed by {key}, which calls itself {name} and is not in the readers file. If \
         {name} has just joined, update the file. If {name} has just left, put the line back, run \
         \"pravo protect status\", take it out and run \"pravo protect rewrap\""
    )]
    HeadByUnlistedReader { key: String, name: String },
    #[error("its head is signed by {key}, which is not in the readers file")]
    HeadByUnknownKey { key: String },

    #[error("the role chain is empty")]
    EmptyRoleChain,
    #[error("{0} is out of place")]
    OutOfPlace(Document),
    #[error("no admin signed {0}")]
    NotByAdmin(Document),
    #[error(
        "its roles are signed by {}, and by no admin of the readers file. If that was an admin \
         until now, another runs \"pravo protect roles\" on a machine that has used the state, or \
         adds \"{}\" to the file",
        joined(signers, ", "),
        ReadersFile::pin_line(*genesis)
    )]
    UntrustedRoles {
        signers: BTreeSet<String>,
        genesis: Digest,
    },
    #[error(
        "it has no roles, and the readers file has a roles-genesis. If that line is another \
         state's, an admin stores this one's with \"pravo protect roles\""
    )]
    PinnedRolesMissing,

    #[error("the transaction {0} does not match its signatures")]
    BadTransaction(TxnId),
    #[error("the policy {name}@{seq} does not match its signature")]
    BadPolicy { name: String, seq: u64 },
    #[error("{transaction} was judged by {receipt}, which the state does not hold")]
    UnknownReceipt { transaction: TxnId, receipt: String },
    #[error("{transaction} was not judged by {name}@{seq}, which was in force")]
    PolicyOmitted {
        transaction: TxnId,
        name: String,
        seq: u64,
    },

    #[error("{0} is not the plan that its name says")]
    MisnamedPlan(Document),
    #[error("{0} is of another plan")]
    ForeignApproval(Document),
}

/// The store's content may be validly signed, but does not descend from what this machine has seen.
#[derive(Debug, thiserror::Error)]
pub enum Rollback {
    #[error("{} is missing, and this machine knew a state at {place}", HEAD)]
    HeadMissing { place: String },
    #[error("{place} holds objects but no {}", HEAD)]
    ObjectsWithoutHead { place: String },
    #[error("{}, this machine's memory of it, is unreadable", .0.display())]
    UnreadableMemory(PathBuf),
    #[error("it is another state than the one this machine knew here")]
    OtherLineage,
    #[error("it is not sealed, and this machine knew it sealed")]
    Unsealed,
    #[error("it was rolled back: its head is number {found}, and this machine has seen {seen}")]
    OlderHead { found: u64, seen: u64 },
    #[error("its head does not descend from number {seen}, which this machine has seen")]
    Forked { seen: u64 },
    #[error(
        "its head is signed by {key}, which is new to this machine, and there is no readers file \
         to vouch for it"
    )]
    NewSigner { key: String },
    #[error("version {version} of its roles, which this machine has seen, is gone")]
    RolesGone { version: usize },
}
