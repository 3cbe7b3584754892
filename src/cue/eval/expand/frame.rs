//! All that is known of a vertex while it is being expanded.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::eval::closedness::Groups;
use crate::eval::comprehension::ClauseTolerance;
use crate::eval::constraint::LeafConstraints;
use crate::eval::copy::FollowedReferences;
use crate::eval::disjunction::{Disjunctions, Replay};
use crate::eval::extension::HostValueState;
use crate::eval::fault::{Fault, Severity, Unknown, ValueOrigin};
use crate::eval::fields::Structure;
use crate::eval::order::Arrivals;
use crate::eval::revision::{Moment, Readers};
use crate::eval::taint::Taint;
use crate::eval::tasks::Tasks;
use crate::eval::vertex::{Conjunct, ConjunctTerm, VertexId};
use crate::ir::ExprId;

/// The state of one expansion. Each public field has a type with private fields, so only the module
/// that defines that type can change its contents.
pub struct WorkFrame {
    pub vertex: VertexId,
    pub started: Moment,
    pub structure: Structure,
    pub groups: Groups,
    pub tasks: Tasks,
    pub disjunctions: Disjunctions,
    pub copies: FollowedReferences,
    pub arrivals: Arrivals,
    pub readers: Readers,
    pub host_values: HostValueState,
    pub(super) leaf: LeafConstraints,
    /// How many of the vertex's conjuncts have been added so far.
    conjuncts_taken: usize,
    /// It has gained something since blocked tasks were last tried.
    progressed: bool,
    /// A struct of a judged document is among its conjuncts.
    has_document: bool,
    tolerance: ClauseTolerance,
    unknown: Option<Unknown>,
    /// The first unknown that came as data.
    unknown_term: Option<ConjunctTerm>,
    /// The origin of the first constraint that cannot be checked until the unknown is known.
    deferred_constraint: Option<ValueOrigin>,
    /// Its fatal faults: at most one conflict, but every `error()`.
    faults: Vec<Arc<Fault>>,
    has_conflict: bool,
    /// A fault that is not fatal, and that kept a pattern from being tried.
    incomplete: Option<Arc<Fault>>,
    taints: SmallVec<[Taint; 2]>,
    /// One of `taints` is sensitive.
    sensitive: bool,
}

impl WorkFrame {
    /// A frame that takes the arms of `replay`, and runs the tasks in `postponed` last.
    #[inline]
    pub(super) fn new(
        vertex: VertexId,
        started: Moment,
        replay: Replay,
        postponed: &[ExprId],
    ) -> WorkFrame {
        WorkFrame {
            vertex,
            started,
            structure: Structure::default(),
            groups: Groups::default(),
            tasks: Tasks::postponing(postponed),
            disjunctions: Disjunctions::following(replay),
            copies: FollowedReferences::default(),
            arrivals: Arrivals::default(),
            readers: Readers::default(),
            host_values: HostValueState::default(),
            leaf: LeafConstraints::default(),
            conjuncts_taken: 0,
            progressed: false,
            has_document: false,
            tolerance: ClauseTolerance::None,
            unknown: None,
            unknown_term: None,
            deferred_constraint: None,
            faults: Vec::new(),
            has_conflict: false,
            incomplete: None,
            taints: SmallVec::new(),
            sensitive: false,
        }
    }

    /// An estimate of its memory, including the native stack frames of its expansion.
    pub(super) fn bytes(&self) -> usize {
        const FRAMES: usize = 4 << 10;
        FRAMES + self.tasks.bytes() + self.disjunctions.bytes()
    }

    /// Its kind, atom and bounds so far. `Evaluator::constrain` adds to them.
    pub fn leaf(&self) -> &LeafConstraints {
        &self.leaf
    }

    pub fn has_literal(&self) -> bool {
        !self.structure.literals().is_empty()
    }

    /// Takes the first of the vertex's conjuncts that has not been added yet.
    pub(super) fn next_conjunct(&mut self, all: &[Conjunct]) -> Option<Conjunct> {
        let next = *all.get(self.conjuncts_taken)?;
        self.conjuncts_taken += 1;
        Some(next)
    }

    /// Leaves out those of the vertex's first `count` conjuncts that have not been added yet.
    pub fn skip_conjuncts(&mut self, count: usize) {
        self.conjuncts_taken = count;
    }

    /// Notes that it has gained something, so that blocked tasks are worth trying again.
    pub fn note_progress(&mut self) {
        self.progressed = true;
    }

    /// Whether it has gained anything since this was last asked.
    pub fn take_progress(&mut self) -> bool {
        std::mem::take(&mut self.progressed)
    }

    /// Notes a struct of a judged document, and says whether it is the first.
    pub fn note_document_struct(&mut self) -> bool {
        !std::mem::replace(&mut self.has_document, true)
    }

    pub fn tolerance(&self) -> ClauseTolerance {
        self.tolerance
    }

    /// Lets more faults of clauses pass, which may unblock a comprehension.
    pub fn tolerate(&mut self, tolerance: ClauseTolerance) {
        self.tolerance = tolerance;
    }

    pub fn unknown(&self) -> Option<Unknown> {
        self.unknown
    }

    /// Notes an unknown. If the vertex already has one from another source, the two must turn out
    /// equal, which is recorded as a deferred constraint.
    pub(super) fn note_unknown(&mut self, unknown: Unknown, origin: ValueOrigin) {
        self.host_values.add_shape();
        match self.unknown {
            Some(other) if other.source != unknown.source => self.defer_constraint(origin),
            _ => self.unknown = Some(unknown),
        }
    }

    /// Notes an unknown that came as data. All such unknowns have this vertex as their source, so
    /// they are told apart by their terms.
    pub(super) fn note_unknown_data(&mut self, data: Conjunct) {
        if *self.unknown_term.get_or_insert(data.term) != data.term {
            self.defer_constraint(data.origin());
        }
    }

    /// Notes a constraint that cannot be checked until the unknown is known. The first is kept.
    pub fn defer_constraint(&mut self, origin: ValueOrigin) {
        self.deferred_constraint.get_or_insert(origin);
    }

    pub(super) fn deferred_constraint(&self) -> Option<ValueOrigin> {
        self.deferred_constraint
    }

    pub fn taint(&mut self, taint: Taint) {
        if taint != Taint::CLEAN && self.taints.last() != Some(&taint) {
            self.sensitive |= taint.is_sensitive();
            self.taints.push(taint);
        }
    }

    pub fn taints(&self) -> &[Taint] {
        &self.taints
    }

    pub fn is_sensitive(&self) -> bool {
        self.sensitive
    }

    /// Records a fatal fault. Conflicts after the first are dropped.
    pub fn fail(&mut self, fault: Arc<Fault>) {
        if fault.severity == Severity::Raised || !self.has_conflict {
            self.has_conflict |= fault.severity != Severity::Raised;
            self.faults.push(fault);
        }
    }

    /// Records a fault that fails the vertex if it is fatal, and else leaves it incomplete.
    pub fn fail_or_block(&mut self, fault: Arc<Fault>) {
        match fault.is_fatal() {
            true => self.fail(fault),
            false => self.incomplete = Some(fault),
        }
    }

    pub fn has_conflict(&self) -> bool {
        self.has_conflict
    }

    pub(super) fn take_faults(&mut self) -> Vec<Arc<Fault>> {
        std::mem::take(&mut self.faults)
    }

    /// The faults that are not fatal: those of blocked tasks, then that of a pattern.
    pub(super) fn blockers(&self) -> impl Iterator<Item = &Arc<Fault>> {
        self.tasks.blockers().chain(&self.incomplete)
    }
}
