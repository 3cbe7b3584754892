//! The progress events that a run sends to its caller.

use std::time::Duration;

use crate::model::Address;

/// A kind of provider call that takes long enough for its progress to be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ProviderCall {
    Refresh,
    Import,
    Read,
    Open,
    Call,
    Create,
    Update,
    /// Creates the new object of a replacement.
    Replace,
    Destroy,
    /// Destroys the old object of a `create_before_destroy` replacement.
    DestroyPrevious,
}

pub enum Event {
    Started {
        address: Address,
        work: ProviderCall,
        id: Option<String>,
    },
    /// The call succeeded. If it changed an object, the record is already durable.
    Finished {
        address: Address,
        work: ProviderCall,
        id: Option<String>,
        elapsed: Duration,
    },
    Failed {
        address: Address,
        work: ProviderCall,
        elapsed: Duration,
    },
    /// The apply holds its locks.
    Locked {
        transaction: String,
    },
    /// The state changed while the apply waited for its locks.
    PlanningAgain,
    Warning(String),
}
