//! Evaluates one candidate.
//!
//! ```cue
//! x: {os: "linux", init: "systemd"} | {os: "bsd"}
//! x: {disk: "ssd", trim: true} | {disk: "hdd"}
//! x: {os: "linux", disk: "ssd"}
//! ```
//!
//! A candidate unifies all the conjuncts of its vertex, so making a new one for each of `n`
//! disjunctions would take quadratic time. A candidate therefore *runs ahead*: it goes on through
//! each disjunction that leaves it only one arm. When the search reaches those forks, it reuses the
//! candidate and evaluates nothing. If a candidate that ran ahead fails, its arms are tried again
//! one at a time, because the errors and the defaults both depend on which arm was the first to
//! fail.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::eval::Evaluator;
use crate::eval::audit::{AuditSummary, Strictness};
use crate::eval::disjunction::{ArmScript, Forks, Replay};
use crate::eval::fault::Fault;
use crate::eval::vertex::{Vertex, VertexFlags, VertexId};

/// A candidate that has been evaluated, and has no conflict so far.
pub struct Trial {
    pub vertex: VertexId,
    pub audit: AuditSummary,
    /// The forks that it has met and the search has not come to yet.
    pub forks: Forks,
    /// The trials that continue its script may run ahead.
    may_run_ahead: bool,
}

/// The faults of the trials that were allowed to run ahead, by the full script that each took.
/// These scripts are not tried again. Otherwise the cost of a failure deep in a recursive schema
/// would double at each level.
pub type KnownFailures = FxHashMap<ArmScript, Arc<Fault>>;

impl Trial {
    /// The vertex itself, which has stopped at a fork.
    pub fn start(vertex: VertexId, forks: Forks, may_run_ahead: bool) -> Trial {
        Trial {
            vertex,
            audit: AuditSummary::default(),
            forks,
            may_run_ahead,
        }
    }

    /// The same candidate after a fork that it has passed already.
    pub fn follow(&mut self) -> Trial {
        Trial {
            vertex: self.vertex,
            audit: self.audit.clone(),
            forks: std::mem::take(&mut self.forks),
            may_run_ahead: self.may_run_ahead,
        }
    }

    fn unless_fatal(self) -> Result<Trial, Arc<Fault>> {
        self.audit.fatal.clone().map_or(Ok(self), Err)
    }
}

impl Evaluator {
    /// Tries a script that has one arm more than that of `parent`.
    pub(super) fn try_next_arm(
        &mut self,
        frame: usize,
        parent: &Trial,
        script: &[u32],
        known: &mut KnownFailures,
    ) -> Result<Trial, Arc<Fault>> {
        if parent.may_run_ahead {
            let runs_ahead = true;
            let trial = self.run_trial(frame, Replay { script, runs_ahead })?;
            let Some(fault) = trial.audit.fatal.clone() else {
                return Ok(trial);
            };
            let whole = script.iter().copied().chain(trial.forks.passed_arms());
            known.insert(whole.collect(), fault);
        }
        match known.get(script) {
            Some(fault) => Err(fault.clone()),
            None => self.try_script(frame, script),
        }
    }

    /// Tries exactly the arms of a script.
    pub(super) fn try_script(&mut self, frame: usize, script: &[u32]) -> Result<Trial, Arc<Fault>> {
        let runs_ahead = false;
        self.run_trial(frame, Replay { script, runs_ahead })?
            .unless_fatal()
    }

    /// Evaluates and audits a new candidate. It fails only if a limit had been reached before.
    fn run_trial(&mut self, frame: usize, replay: Replay) -> Result<Trial, Arc<Fault>> {
        // Once a limit is reached, no new trial starts. The rest of a round can cost several times
        // as much as all the work before it.
        if let Some(limit) = self.budget.abandoned() {
            return Err(limit.clone());
        }
        let base = self.stack[frame].vertex;
        let vertex = self.new_candidate(base);
        let (work, started) = (&mut self.stack[frame], self.journal.now());
        work.disjunctions
            .begin_trial(vertex, super::search::BYTES_PER_CANDIDATE);
        work.readers.take_awaited();
        let forks = self.evaluate(vertex, replay, true);
        let (audit, read) = self.tracked(|ev| ev.audit(vertex, Strictness::Complete));
        // Results that were computed from this candidate do not hold for the next.
        if self.stack[frame].readers.take_awaited() {
            self.revise(frame, started, Some(base));
        }
        let is_secret = audit.fatal.as_ref().is_some_and(|fault| fault.sensitive);
        let work = &mut self.stack[frame];
        work.taint(self.vertices[vertex].taint);
        work.taint(if is_secret { read } else { read.reads_only() });
        Ok(Trial {
            vertex,
            audit,
            forks,
            may_run_ahead: replay.runs_ahead,
        })
    }

    /// A trial copy of `base`, with its conjuncts and at its depth.
    fn new_candidate(&mut self, base: VertexId) -> VertexId {
        let own = &self.vertices[base];
        self.budget.count_candidate(own.conjuncts.len());
        self.add_vertex(Vertex {
            parent: Some(base),
            depth: own.depth,
            flags: VertexFlags {
                candidate: true,
                has_orphans: false,
                is_document_struct: own.flags.is_document_struct
                    && !self.is_absent_from_document(base),
                ..own.flags
            },
            conjuncts: SmallVec::from_slice(&own.conjuncts),
            document_value: own.document_value,
            ..Vertex::root()
        })
    }
}
