//! What a run tells its watcher while it works.

use std::time::{Duration, Instant};

use super::Runner;
use crate::model::Address;

/// One call to a provider that a person would wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Work {
    Refresh,
    Import,
    Read,
    Open,
    Call,
    Create,
    Update,
    /// The new object of a replacement.
    Replace,
    Destroy,
    /// The old object of a replacement that created first.
    DestroyPrevious,
}

pub enum Event {
    Started {
        address: Address,
        work: Work,
        id: Option<String>,
    },
    /// For a change, its record is durable by now.
    Finished {
        address: Address,
        work: Work,
        id: Option<String>,
        elapsed: Duration,
    },
    Failed {
        address: Address,
        work: Work,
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

/// Work that has been announced. Dropping it unfinished announces its failure.
pub(super) struct Underway<'a> {
    runner: &'a Runner,
    address: Address,
    work: Work,
    since: Instant,
    finished: bool,
}

impl Runner {
    pub(super) fn start(&self, address: &Address, work: Work, id: Option<String>) -> Underway<'_> {
        self.tell(Event::Started {
            address: address.clone(),
            work,
            id,
        });
        Underway {
            runner: self,
            address: address.clone(),
            work,
            since: Instant::now(),
            finished: false,
        }
    }
}

impl Underway<'_> {
    pub fn finish(mut self, id: Option<String>) {
        self.finished = true;
        self.runner.tell(Event::Finished {
            address: self.address.clone(),
            work: self.work,
            id,
            elapsed: self.since.elapsed(),
        });
    }
}

impl Drop for Underway<'_> {
    fn drop(&mut self) {
        if !self.finished {
            self.runner.tell(Event::Failed {
                address: self.address.clone(),
                work: self.work,
                elapsed: self.since.elapsed(),
            });
        }
    }
}
