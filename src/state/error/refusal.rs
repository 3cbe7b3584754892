//! The access rules that can forbid an action.

use std::path::PathBuf;

use super::joined;
use crate::model::Address;
use crate::state::access::Operation;
use crate::state::keys::ShareFault;
use crate::state::locks::HolderInfo;
use crate::state::{ApprovalRequirement, PlanId, Role, SealPhase, unsettled_warning};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "there is no identity in {}; make one with \"pravo id new\", or set PRAVO_IDENTITY",
        folder.display()
    )]
    NoIdentity { folder: PathBuf },
    #[error("none of your identities ({}) is a reader of this state", names.join(", "))]
    NoIdentityReads { names: Vec<String> },
    #[error(
        "{name} is not a reader of this state. An admin adds its line (\"pravo id show\") to \
         readers.txt and runs \"pravo protect rewrap\""
    )]
    NotReader { name: String },
    #[error("{name} is not in {}; add the line that \"pravo id show\" prints", file.display())]
    NotInFile { name: String, file: PathBuf },
    #[error("the state is sealed, and this command opened it without a key")]
    NoKey,
    #[error(
        "{name} is {}, and {operation} takes {}",
        has.with_article(),
        operation.min_role().or_higher()
    )]
    RoleTooLow {
        name: String,
        has: Role,
        operation: Operation,
    },
    #[error(transparent)]
    Mismatch(#[from] AccessMismatch),
    #[error("{} names no admin", file.display())]
    NoAdmin { file: PathBuf },

    #[error("the state has no recovery key")]
    NoRecoveryKey,
    #[error(
        "the state has a recovery key, and {} is missing. Put it back, make a new key with \
         --recovery K/N, or run \"pravo protect rewrap --remove-recovery\"",
        file.display()
    )]
    RecoveryFileMissing { file: PathBuf },
    #[error("{} {fault}", file.display())]
    BadShare { file: PathBuf, fault: ShareFault },
    #[error("too few shares: it takes {needed} different ones, and {given} were given")]
    TooFewShares { needed: u8, given: usize },
    #[error("the shares do not add up to the recovery key")]
    WrongShares,

    #[error("{name} is locked by {holder}, which seems to be running; --force unlocks it anyway")]
    HolderRunning { name: String, holder: HolderInfo },
    /// Creating at these addresses could make a second object.
    #[error("{}", joined(.0.iter().map(unsettled_warning), "\n"))]
    Unsettled(Vec<Address>),
    #[error(
        "the root declares policies, and a policy version is signed: the state must be sealed \
         (pravo protect init --encrypt)"
    )]
    PolicyNeedsSeal,
    #[error("an approval is signed: the state must be sealed (pravo protect init --encrypt)")]
    ApprovalNeedsSeal,
    #[error(
        "the plan {plan} needs {requirement} and has {counted}.{}",
        if requirement.allow_self { "" } else { " The key that stored the plan does not count." }
    )]
    TooFewApprovals {
        plan: PlanId,
        requirement: ApprovalRequirement,
        counted: usize,
    },
    #[error(
        "the plan needs {0}, and approvals belong to a stored plan: make it with plan --store, \
         have it approved with \"pravo plan approve\" and apply it by its id"
    )]
    PlanNotStored(ApprovalRequirement),
}

/// How the access files and the state's seal disagree. It stops every write.
#[derive(Debug, thiserror::Error)]
pub enum AccessMismatch {
    #[error(
        "there is no readers file {}; it lists who may read and sign a sealed state, one line from \
         \"pravo id show\" for each (\"pravo protect init --encrypt --me\" lists only you)",
        expected.display()
    )]
    NoFile { expected: PathBuf },
    #[error(
        "{} lists readers, but the state is not sealed; seal it with \"pravo protect init \
         --encrypt\", or remove the file",
        file.display()
    )]
    NotSealed { file: PathBuf },
    /// Sealing or unsealing stopped in this phase.
    #[error(
        "\"pravo protect {}\" has not finished; if it was interrupted, run it again",
        if *.0 == SealPhase::Unsealing { "unseal" } else { "init --encrypt" }
    )]
    Unfinished(SealPhase),
    #[error(
        "{} differs from the state's readers ({}); {}",
        file.display(),
        reader_changes(added, removed),
        REWRAP
    )]
    Readers {
        file: PathBuf,
        added: Vec<String>,
        removed: Vec<String>,
    },
    #[error("{} disagrees with the state's recovery key; {}", file.display(), REWRAP)]
    RecoveryKey { file: PathBuf },
}

const REWRAP: &str = "update your copy of it, or have an admin run \"pravo protect rewrap\"";

impl From<AccessMismatch> for super::Error {
    fn from(mismatch: AccessMismatch) -> super::Error {
        Refusal::Mismatch(mismatch).into()
    }
}

fn reader_changes(added: &[String], removed: &[String]) -> String {
    let added = added.iter().map(|name| format!("{name} added"));
    let removed = removed.iter().map(|name| format!("{name} removed"));
    joined(added.chain(removed), ", ")
}
