//! The progress events that a run sends to its caller.

use std::time::{Duration, Instant};

use super::Runner;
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

/// A call whose start has been reported. Dropping it without `finish` reports its failure.
pub(super) struct CallInProgress<'a> {
    runner: &'a Runner,
    address: Address,
    work: ProviderCall,
    since: Instant,
    finished: bool,
}

impl Runner {
    pub(super) fn start_call(
        &self,
        address: &Address,
        work: ProviderCall,
        id: Option<String>,
    ) -> CallInProgress<'_> {
        self.emit(Event::Started {
            address: address.clone(),
            work,
            id,
        });
        CallInProgress {
            runner: self,
            address: address.clone(),
            work,
            since: Instant::now(),
            finished: false,
        }
    }
}

impl CallInProgress<'_> {
    pub fn finish(mut self, id: Option<String>) {
        self.finished = true;
        self.runner.emit(Event::Finished {
            address: self.address.clone(),
            work: self.work,
            id,
            elapsed: self.since.elapsed(),
        });
    }
}

impl Drop for CallInProgress<'_> {
    fn drop(&mut self) {
        if !self.finished {
            self.runner.emit(Event::Failed {
                address: self.address.clone(),
                work: self.work,
                elapsed: self.since.elapsed(),
            });
        }
    }
}
