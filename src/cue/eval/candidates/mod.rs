//! Finds the alternatives of a vertex that survive.
//!
//! Each is tried in a *candidate*: a vertex with the same conjuncts and a *script* of the arms to
//! take (`trial`). Disjunctions are decided one at a time, and the candidates are pruned and
//! deduplicated after each (`search`), so the cost depends on how many candidates survive, and not
//! on the product of the numbers of arms.

mod search;
mod trial;

use std::sync::Arc;

use smallvec::SmallVec;

use super::Evaluator;
use super::audit::AuditSummary;
use super::defaults::{DefaultStatus, default_statuses};
use super::disjunction::{Fork, MAX_LISTED};
use super::fault::{ArmFailures, Fault, Severity, Unknown};
use super::vertex::{Conjunct, VertexId, VertexOutcome};
use crate::Kind;
use search::Candidate;
use trial::Trial;

/// The alternatives of a vertex that survived.
pub struct Choice {
    /// The defaults come first.
    pub alternatives: SmallVec<[VertexId; 4]>,
    /// How many of the alternatives are defaults.
    pub defaults: usize,
    /// The audit of the first alternative, which is the one that is taken if any is.
    pub audit: AuditSummary,
}

impl Choice {
    /// The only default, or the only alternative.
    pub fn taken(&self) -> Option<VertexId> {
        (self.defaults == 1 || self.alternatives.len() == 1).then(|| self.alternatives[0])
    }
}

impl Evaluator {
    /// Tries the alternatives of a fork. It gives `None` if they may have fields and `may_branch`
    /// is false.
    pub(super) fn branch(
        &mut self,
        frame: usize,
        fork: Fork,
        may_branch: bool,
    ) -> Option<VertexOutcome> {
        let work = &self.stack[frame];
        let (vertex, started) = (work.vertex, work.started);
        if let Some(fault) = fork.no_arm_fault {
            return Some(VertexOutcome::Failed(fault));
        }
        if work.leaf().kind.overlaps(Kind::COMPOSITE) {
            if self.vertices[vertex].flags.provisional {
                let undecided = "a disjunction is not decided";
                let fault = self.fault_of(vertex, Severity::Undetermined, undecided, []);
                self.clear(vertex);
                return Some(VertexOutcome::Failed(fault));
            }
            if !may_branch {
                return None;
            }
        }
        if work.readers.is_awaited() || work.readers.has_read_fields() {
            self.revise(frame, started, None);
        }
        self.clear(vertex);
        self.vertices.mark_from_disjunction(vertex);
        let found = self.search(frame, fork);
        self.stack[frame].disjunctions.end_trials();
        Some(match found {
            Ok(survivors) => self.choose(frame, survivors),
            Err(failures) => VertexOutcome::Failed(self.no_alternative(vertex, failures)),
        })
    }

    fn no_alternative(&self, vertex: VertexId, mut failures: Vec<Arc<Fault>>) -> Arc<Fault> {
        failures.sort_by_cached_key(|fault| self.arm_mismatch_rank(vertex, fault));
        let arm_failures = ArmFailures {
            unlisted: failures.len().saturating_sub(MAX_LISTED),
            causes: failures.into_iter().take(MAX_LISTED).collect(),
            unmatched_atom: None,
        };
        self.empty_disjunction(vertex, arm_failures)
    }

    /// Turns the survivors, of which there is at least one, into an outcome. It is an unknown if
    /// the choice among them depends on one, a failure if they are all incomplete and none can be
    /// taken, and otherwise a choice.
    fn choose(&mut self, frame: usize, survivors: Vec<Candidate>) -> VertexOutcome {
        if let Some(fault) = self.awaited_by_alternative(frame, &survivors) {
            return VertexOutcome::Failed(fault);
        }
        let vertex = self.stack[frame].vertex;
        let mut survivors = defaults_first(survivors);
        if self.vertices[vertex].flags.is_document_struct && !self.is_absent_from_document(vertex) {
            self.keep_deciding_alternative(&mut survivors);
        }
        let is_default = |(_, status): &&(Trial, _)| *status == DefaultStatus::Default;
        let choice = Choice {
            alternatives: survivors.iter().map(|(trial, _)| trial.vertex).collect(),
            defaults: survivors.iter().filter(is_default).count(),
            audit: survivors[0].0.audit.clone(),
        };
        let unknown_of = |(trial, _): &(Trial, _)| match self.vertices[trial.vertex].outcome {
            VertexOutcome::Unknown(unknown, _) => Some(unknown),
            _ => trial.audit.undecided,
        };
        let selectable = match choice.defaults {
            1 => &survivors[..1],
            _ => &survivors[..],
        };
        if let (Some(unknown), true) = (selectable.iter().find_map(unknown_of), survivors.len() > 1)
        {
            let kind = self.stack[frame].leaf().kind;
            let deferred = self.stack[frame].disjunctions.pending().next();
            let deferred = deferred
                .filter(|_| self.judging.is_some())
                .map(Conjunct::origin);
            self.vertices.extras_mut(vertex).undecided_alternatives =
                choice.alternatives.into_vec();
            return VertexOutcome::Unknown(Unknown { kind, ..unknown }, deferred);
        }
        match (&choice.audit.incomplete, choice.taken()) {
            (Some(fault), None) => VertexOutcome::Failed(fault.clone()),
            _ => VertexOutcome::Choice(Arc::new(choice)),
        }
    }

    /// The fault of an alternative that waits for a vertex further out. Until that is done, it is
    /// not known which alternatives are valid.
    fn awaited_by_alternative(&self, frame: usize, survivors: &[Candidate]) -> Option<Arc<Fault>> {
        if survivors.len() < 2 || self.stack[frame].tasks.blockers().next().is_some() {
            return None;
        }
        survivors.iter().find_map(|Candidate { trial, .. }| {
            let unchecked = self.vertices[trial.vertex].extras().pending_check.as_ref();
            let fault = unchecked.or(trial.audit.incomplete.as_ref())?;
            let is_further_out = self.awaited_frame(fault).is_some_and(|other| other < frame);
            is_further_out.then(|| fault.clone())
        })
    }

    /// In a judged document, keeps only the first alternative that surely holds, if there is one. A
    /// rule adds no data, so one is enough to pass.
    fn keep_deciding_alternative(&self, survivors: &mut Vec<(Trial, DefaultStatus)>) {
        let decides = |(trial, _): &(Trial, DefaultStatus)| {
            self.vertices[trial.vertex].flags.is_document_struct
                && trial.audit.undecided.is_none()
                && trial.audit.incomplete.is_none()
        };
        if let Some(deciding) = survivors.iter().position(decides) {
            survivors.swap(0, deciding);
            survivors.truncate(1);
        }
    }
}

/// The survivors with their statuses, and the defaults first. Incomplete ones are dropped if a
/// complete one survives.
fn defaults_first(mut survivors: Vec<Candidate>) -> Vec<(Trial, DefaultStatus)> {
    let is_complete = |candidate: &Candidate| candidate.trial.audit.incomplete.is_none();
    if survivors.iter().any(is_complete) {
        survivors.retain(is_complete);
    }
    let statuses = default_statuses(survivors.iter().map(|one| &one.default_history));
    let mut ranked = Vec::from_iter(survivors.into_iter().map(|one| one.trial).zip(statuses));
    ranked.sort_by_key(|(_, status)| *status != DefaultStatus::Default);
    ranked
}
