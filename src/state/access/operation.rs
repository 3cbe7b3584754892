//! The operations that need a role, and the role that each needs.

use std::fmt;

use crate::state::Role;

#[derive(Clone, Debug)]
pub enum Operation {
    StorePlan,
    /// Any swap of the head.
    Write,
    Refresh,
    Unlock,
    ApprovePlan,
    CollectPlans,
    CollectGarbage,
    Seal,
    Unseal,
    ChangeSealPhase,
    ChangeReaders,
    Recover,
    StoreRoles,
    RemovePolicy {
        name: String,
    },
    /// Copying a state over another, or over changes that it lacks.
    Overwrite {
        destination: String,
    },
}

impl Operation {
    pub fn min_role(&self) -> Role {
        match self {
            Operation::StorePlan => Role::Reader,
            Operation::Write
            | Operation::Refresh
            | Operation::Unlock
            | Operation::ApprovePlan
            | Operation::CollectPlans => Role::Writer,
            Operation::CollectGarbage
            | Operation::Seal
            | Operation::Unseal
            | Operation::ChangeSealPhase
            | Operation::ChangeReaders
            | Operation::Recover
            | Operation::StoreRoles
            | Operation::RemovePolicy { .. }
            | Operation::Overwrite { .. } => Role::Admin,
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Operation::StorePlan => "storing a plan",
            Operation::Write => "changing the state",
            Operation::Refresh => "refreshing",
            Operation::Unlock => "unlocking",
            Operation::ApprovePlan => "approving a plan",
            Operation::CollectPlans => "collecting plans",
            Operation::CollectGarbage => "collecting",
            Operation::Seal => "sealing the state",
            Operation::Unseal => "unsealing the state",
            Operation::ChangeSealPhase => "changing the seal",
            Operation::ChangeReaders => "changing the readers",
            Operation::Recover => "recovering the state",
            Operation::StoreRoles => "storing the roles",
            Operation::RemovePolicy { name } => return write!(f, "removing the policy {name}"),
            Operation::Overwrite { destination } => return write!(f, "overwriting {destination}"),
        })
    }
}
