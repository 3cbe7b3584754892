//! Runs steps concurrently, each after its prerequisites.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::hash::Hash;
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Interrupt, Result, RunError};

/// A permit to call a provider, which bounds parallelism. A step drops it early once it only waits
/// for the state, so that its write can be batched with the next step's.
pub type Slot = OwnedSemaphorePermit;

/// How many steps may be in flight for each slot. If the store stalls, this bounds the changes that
/// have been made but not yet recorded.
const STEPS_PER_SLOT: usize = 4;

/// Tracks which steps may start, by their indices. Of those, the one listed first goes first.
struct ReadyQueue {
    /// For each step, the number of its prerequisites that have not completed.
    unmet: Vec<usize>,
    /// For each step, the steps that wait for it.
    followers: Vec<Vec<usize>>,
    ready: BinaryHeap<Reverse<usize>>,
}

impl ReadyQueue {
    fn new<S: Eq + Hash>(steps: &[(S, Vec<S>)]) -> ReadyQueue {
        let places: HashMap<&S, usize> = steps.iter().map(|(step, _)| step).zip(0..).collect();
        let mut followers = vec![Vec::new(); steps.len()];
        for (place, (_, prerequisites)) in steps.iter().enumerate() {
            for &earlier in prerequisites.iter().filter_map(|step| places.get(step)) {
                followers[earlier].push(place);
            }
        }
        let unmet: Vec<_> = steps.iter().map(|(_, before)| before.len()).collect();
        let ready = (0..steps.len()).filter(|&place| unmet[place] == 0);
        ReadyQueue {
            ready: ready.map(Reverse).collect(),
            unmet,
            followers,
        }
    }

    fn complete(&mut self, place: usize) {
        for &follower in &self.followers[place] {
            self.unmet[follower] -= 1;
            if self.unmet[follower] == 0 {
                self.ready.push(Reverse(follower));
            }
        }
    }
}

/// Starts the steps of a run. Once one has failed or the run is interrupted, it starts no other.
pub struct Scheduler {
    parallelism: usize,
    interrupt: Interrupt,
    /// Set when a step fails.
    halted: Cell<bool>,
}

impl Scheduler {
    pub(super) fn new(parallelism: usize, interrupt: Interrupt) -> Scheduler {
        Scheduler {
            parallelism,
            interrupt,
            halted: Cell::new(false),
        }
    }

    pub(super) fn halt(&self) {
        self.halted.set(true);
    }

    /// Fails if the run was interrupted or a step has failed, after which nothing new may start.
    pub(super) fn require_running(&self) -> Result<()> {
        if self.interrupt.is_raised() {
            Err(RunError::Interrupted)
        } else if self.halted.get() {
            Err(RunError::Halted)
        } else {
            Ok(())
        }
    }

    /// Runs each step after those listed beside it. A step whose prerequisite is not among the
    /// steps does not run. After a failure or an interrupt nothing new starts, and what is in
    /// flight is awaited.
    pub(super) async fn walk<S: Eq + Hash>(
        &self,
        steps: &[(S, Vec<S>)],
        run: impl AsyncFn(&S, Slot) -> Result<()>,
    ) -> Result<()> {
        let slots = Arc::new(Semaphore::new(self.parallelism));
        let mut queue = ReadyQueue::new(steps);
        let mut running = FuturesUnordered::new();
        let mut errors = Vec::new();
        let run = &run;
        loop {
            let has_room = running.len() < self.parallelism * STEPS_PER_SLOT;
            let may_start = has_room && !queue.ready.is_empty() && self.require_running().is_ok();
            tokio::select! {
                biased;
                Some((place, result)) = running.next() => match result {
                    Ok(()) => queue.complete(place),
                    Err(error) => {
                        self.halt();
                        errors.push(error);
                    }
                },
                Ok(slot) = slots.clone().acquire_owned(), if may_start => {
                    if self.require_running().is_ok() && let Some(Reverse(place)) = queue.ready.pop() {
                        running.push(async move { (place, run(&steps[place].0, slot).await) });
                    }
                }
                else => break,
            }
        }
        if !queue.ready.is_empty() {
            errors.extend(self.require_running().err());
        }
        RunError::gather(errors)
    }

    /// Runs independent steps concurrently.
    pub(super) async fn run_each<S: Eq + Hash>(
        &self,
        steps: impl IntoIterator<Item = S>,
        run: impl AsyncFn(&S) -> Result<()>,
    ) -> Result<()> {
        let steps: Vec<_> = steps.into_iter().map(|step| (step, Vec::new())).collect();
        self.walk(&steps, async |step, _slot| run(step).await).await
    }

    pub fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }
}
