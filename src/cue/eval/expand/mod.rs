//! Expands one vertex: adds its conjuncts, runs the tasks that they queue, and publishes the
//! outcome.

mod conclude;
mod frame;
mod stack;

use std::sync::Arc;

pub use stack::Stack;

use super::Evaluator;
use super::comprehension::ClauseTolerance;
use super::constraint::{LeafConflict, LeafConstraints};
use super::disjunction::{Arms, Fork, Forks, Replay};
use super::env::EnvId;
use super::fault::{Fault, FaultDetail, Severity, Unknown, ValueOrigin};
use super::order::Turn;
use super::taint::Taint;
use super::tasks::TaskKind;
use super::vertex::{Conjunct, ConjunctTerm, VertexId, VertexOutcome, VertexState};
use crate::ir::{Expr, ExprId, Label};
use crate::syntax::descend;
use crate::{Data, Kind};
use frame::WorkFrame;

/// Why there is nothing more to run.
enum RunResult {
    Finished,
    /// The arms of a disjunction have to be tried.
    Fork(Fork),
    /// This task ran too early, so everything starts again.
    Restart(ExprId),
}

impl Evaluator {
    /// Afterwards the vertex is done, unless it is already being expanded further up the stack.
    pub(super) fn expand(&mut self, vertex: VertexId) {
        self.expand_or_fork(vertex, true);
    }

    /// As `expand`. But unless `may_branch`, a vertex that would have to try alternatives with
    /// fields is left fresh.
    pub(super) fn expand_or_fork(&mut self, vertex: VertexId, may_branch: bool) {
        self.redeclare_if_orphan(vertex);
        let state = self.vertices[vertex].state;
        match state {
            VertexState::Fresh if !self.expand_scalar(vertex) => {
                descend(|| self.evaluate(vertex, Replay::default(), may_branch));
            }
            VertexState::Orphan => {
                let gone = "the field no longer exists";
                let fault = self.fault_of(vertex, Severity::Incomplete, gone, []);
                self.vertices.fail_orphan(vertex, fault);
            }
            _ => {}
        }
    }

    /// Expands a vertex. A candidate takes the arms that `replay` lists, stops where it would have
    /// to try several, and gives the forks that it met. Any other vertex tries the alternatives.
    pub(super) fn evaluate(&mut self, vertex: VertexId, replay: Replay, may_branch: bool) -> Forks {
        self.focused(vertex, |ev| {
            let frame = ev.stack.len();
            ev.vertices.begin(vertex, frame);
            ev.stack
                .push(WorkFrame::new(vertex, ev.journal.now(), replay, &[]));
            let ((outcome, fork), absorbed) =
                ev.tracked(|ev| ev.run_to_outcome(frame, replay, may_branch));
            let result = ev.finish(frame, outcome, absorbed);
            let forks = ev.stack[frame].disjunctions.take_forks(fork);
            ev.stack.pop();
            match result {
                Some((outcome, taint)) => ev.publish(vertex, outcome, taint),
                None => ev.vertices.suspend(vertex),
            }
            forks
        })
    }

    /// Runs the vertex, and starts it again whenever a task turns out to have run too early.
    fn run_to_outcome(
        &mut self,
        frame: usize,
        replay: Replay,
        may_branch: bool,
    ) -> (Option<VertexOutcome>, Option<Fork>) {
        let mut postponed = Vec::new();
        loop {
            self.count_expansion();
            match self.run(frame) {
                RunResult::Finished => return (Some(self.conclude(frame, false)), None),
                RunResult::Fork(fork) if !replay.script.is_empty() => {
                    return (Some(self.conclude(frame, true)), Some(fork));
                }
                RunResult::Fork(fork) => return (self.branch(frame, fork, may_branch), None),
                RunResult::Restart(task) => {
                    let WorkFrame {
                        vertex, started, ..
                    } = self.stack[frame];
                    self.revise(frame, started, None);
                    self.clear(vertex);
                    postponed.push(task);
                    self.stack[frame] = WorkFrame::new(vertex, started, replay, &postponed);
                }
            }
        }
    }

    /// Moves what must outlive the frame into its vertex, and gives the outcome and the taint to
    /// publish. Without an outcome the vertex is cleared instead.
    fn finish(
        &mut self,
        frame: usize,
        outcome: Option<VertexOutcome>,
        absorbed: Taint,
    ) -> Option<(VertexOutcome, Taint)> {
        let WorkFrame {
            vertex, started, ..
        } = self.stack[frame];
        let Some(outcome) = outcome else {
            self.revise(frame, started, None);
            self.clear(vertex);
            return None;
        };
        // Results that waited for this vertex are computed again, unless it is still incomplete.
        let is_incomplete = matches!(&outcome, VertexOutcome::Failed(fault) if !fault.is_fatal());
        if self.stack[frame].readers.is_awaited() && !is_incomplete {
            let spared = matches!(outcome, VertexOutcome::Choice(_)).then_some(vertex);
            self.revise(frame, started, spared);
        }
        self.record_copies(frame);
        self.keep_annotation(frame);
        let work = &mut self.stack[frame];
        work.taint(absorbed);
        let taint = self.taints.union(work.taints());
        self.vertices.store_kind_and_literals(
            vertex,
            work.leaf.kind,
            work.structure.take_literals(),
        );
        Some((self.fail_if_absent(vertex, outcome), taint))
    }

    /// Marks a vertex done, and registers it so that a revision or a filled-in result can reset it.
    pub(super) fn publish(&mut self, vertex: VertexId, outcome: VertexOutcome, taint: Taint) {
        let outcome = self
            .budget
            .abandoned()
            .cloned()
            .map_or(outcome, VertexOutcome::Failed);
        self.vertices.publish(vertex, outcome, taint);
        self.cells.add_reader(vertex, self.taints.reads(taint));
        match self.stack.is_empty() {
            true => self.journal.commit(),
            false => self.journal.record(vertex),
        }
    }

    /// Runs the vertex until nothing is left to do. Plain conjuncts come first, then disjunctions,
    /// then the tasks that may read its fields.
    fn run(&mut self, frame: usize) -> RunResult {
        self.begin(frame);
        while self.budget.abandoned().is_none() {
            if !self.stack[frame].tasks.continues_loop() {
                self.revise_stale(frame);
            }
            if self.take_conjuncts(frame) {
                continue;
            }
            if self.run_early_task(frame) {
                continue;
            }
            if self.stack[frame].has_conflict() {
                break;
            }
            if !self.stack[frame].has_literal() && self.run_late_task(frame) {
                continue;
            }
            match self.decide_disjunction(frame) {
                Ok(true) => continue,
                Ok(false) => {}
                Err(fork) => return RunResult::Fork(fork),
            }
            if self.run_late_task(frame)
                || self.follow_repeats(frame)
                || self.apply_patterns(frame)
                || self.retry_blocked(frame)
                || self.tolerate_missing_keys(frame)
            {
                continue;
            }
            match self.verify_tasks(frame) {
                Ok(true) => {}
                Ok(false) => break,
                Err(task) => return RunResult::Restart(task),
            }
        }
        RunResult::Finished
    }

    /// Applies what is known before any conjunct: sensitivity, closedness and what a judged
    /// document has here.
    fn begin(&mut self, frame: usize) {
        let vertex = self.stack[frame].vertex;
        if self.vertices[vertex].flags.secret {
            self.stack[frame].taint(Taint::SENSITIVE);
        }
        let own = &self.vertices[vertex];
        if own.flags.disallowed {
            let origins = own.conjuncts.iter().map(|conjunct| conjunct.origin());
            let detail = FaultDetail::NotAllowed(own.label);
            let fault = self.fault_of(vertex, Severity::Conflict, detail, origins);
            self.stack[frame].fail(fault);
        }
        if matches!(self.document_value(vertex), Some(Data::Struct(_))) {
            self.stack[frame].tolerate(ClauseTolerance::Conflicts);
        }
        if self.is_absent_from_document(vertex) {
            self.vertices.mark_document_struct(vertex);
        }
        self.run_adapter_first(frame);
    }

    /// Adds the conjuncts that have not been added yet, and says whether there were any. A vertex
    /// can gain conjuncts while it is being expanded.
    pub(super) fn take_conjuncts(&mut self, frame: usize) -> bool {
        let (vertex, mut took_any) = (self.stack[frame].vertex, false);
        while let Some(next) = self.stack[frame].next_conjunct(&self.vertices[vertex].conjuncts) {
            let next = self.permit_recursion(vertex, next);
            self.in_turn(frame, Turn::default(), |ev| ev.add(frame, next));
            took_any = true;
        }
        took_any
    }

    /// Applies the literal parts of a conjunct at once, and queues a task for whatever needs
    /// evaluating.
    pub(super) fn add(&mut self, frame: usize, conjunct: Conjunct) {
        if self.step().is_err() || self.is_adapter_term(frame, conjunct.term) {
            return;
        }
        let work = &mut self.stack[frame];
        work.taint(conjunct.taint);
        work.note_progress();
        match conjunct.term {
            ConjunctTerm::Expr(expr, env) => {
                descend(|| self.add_expression(frame, conjunct, expr, env))
            }
            ConjunctTerm::Data(id) => match self.annotations.of_term(conjunct.term).cloned() {
                Some(value) => self.add_annotated(frame, conjunct, self.data[id].clone(), value),
                None => self.add_data(frame, conjunct, self.data[id].clone()),
            },
            ConjunctTerm::Elements(elements) => {
                let terms = self.elements[elements]
                    .iter()
                    .map(|&id| ConjunctTerm::Copy(id));
                let elements = terms.map(|term| conjunct.with(term)).collect();
                self.add_list(frame, conjunct, elements, None);
            }
            ConjunctTerm::Copy(_) | ConjunctTerm::Snapshot(_) => {
                self.schedule(frame, TaskKind::Reference, conjunct)
            }
            ConjunctTerm::Placeholder(..) => self.schedule(frame, TaskKind::Placeholder, conjunct),
        }
    }

    fn add_expression(&mut self, frame: usize, conjunct: Conjunct, id: ExprId, env: EnvId) {
        match self.compiled(id) {
            Expr::Type(kind) => self.constrain(frame, conjunct, |leaf, at| leaf.narrow(kind, at)),
            Expr::Constant(constant) => {
                self.add_data(frame, conjunct, self.code().constants[constant].clone());
            }
            Expr::Struct(literal) => self.add_struct(frame, conjunct, literal, (id, env), false),
            Expr::List { .. } => self.add_list_literal(frame, conjunct),
            Expr::Aliased(inner) => {
                let env = self.bind(env, self.stack[frame].vertex, Label::NONE);
                self.add(frame, conjunct.with(ConjunctTerm::Expr(inner, env)));
            }
            Expr::Conjunction(parts) => {
                for part in parts {
                    self.add(
                        frame,
                        conjunct.with(ConjunctTerm::Expr(self.code().operands[part], env)),
                    );
                }
            }
            Expr::Disjunction(arms) => {
                self.defer_disjunction(frame, conjunct, Arms::Written(arms, env));
            }
            Expr::Interpolation(kind, _) => {
                self.narrow(frame, conjunct, kind);
                self.schedule(frame, TaskKind::Compute, conjunct);
            }
            Expr::Call(..) if self.add_close(frame, conjunct) => {}
            expr if expr.is_reference() => self.schedule(frame, TaskKind::Reference, conjunct),
            _ => self.schedule(frame, TaskKind::Compute, conjunct),
        }
    }

    pub(super) fn add_data(&mut self, frame: usize, conjunct: Conjunct, data: Data) {
        match data {
            Data::Sensitive(inner) => {
                let taint = self.taints.union(&[conjunct.taint, Taint::SENSITIVE]);
                self.stack[frame].taint(taint);
                self.add_data(frame, Conjunct { taint, ..conjunct }, Data::clone(&inner));
            }
            Data::Unknown(kind) => {
                let work = &mut self.stack[frame];
                let source = work.vertex;
                work.note_unknown_data(conjunct);
                self.add_unknown(frame, conjunct, Unknown { kind, source });
            }
            Data::Struct(fields) => self.add_data_fields(frame, conjunct, &fields),
            Data::List(elements) => {
                let parent = self.member_source(frame, conjunct.term);
                let terms = (elements.iter().enumerate())
                    .map(|(at, it)| self.member_term(&parent, Label::index(at), it.clone()));
                let elements = terms.map(|term| conjunct.with(term)).collect();
                self.add_list(frame, conjunct, elements, None);
            }
            atom => self.constrain(frame, conjunct, |leaf, origin| leaf.set(atom, origin)),
        }
    }

    pub(super) fn add_unknown(&mut self, frame: usize, conjunct: Conjunct, unknown: Unknown) {
        self.stack[frame].note_unknown(unknown, conjunct.origin());
        self.constrain(frame, conjunct, |leaf, at| leaf.narrow(unknown.kind, at));
    }

    /// Merges a constraint from `conjunct` into the kind, atom and bounds of the vertex, and
    /// records any conflict.
    pub(super) fn constrain(
        &mut self,
        frame: usize,
        conjunct: Conjunct,
        merge: impl FnOnce(&mut LeafConstraints, ValueOrigin) -> Result<(), Box<LeafConflict>>,
    ) {
        let work = &mut self.stack[frame];
        work.copies.note_content(conjunct);
        work.note_progress();
        let before = work.leaf.checks.len();
        let merged = merge(&mut work.leaf, conjunct.origin());
        // Each new check was copied, and compared both ways with those that were there.
        let added = work.leaf.checks.len().saturating_sub(before);
        self.count_scanned(added * (1 + 2 * before));
        if let Err(leaf_conflict) = merged {
            let fault = self.leaf_conflict(frame, *leaf_conflict);
            self.stack[frame].fail(fault);
        }
    }

    pub(super) fn narrow(&mut self, frame: usize, conjunct: Conjunct, kind: Kind) {
        self.constrain(frame, conjunct, |leaf, origin| leaf.narrow(kind, origin));
    }

    pub(super) fn leaf_conflict(
        &self,
        frame: usize,
        LeafConflict(detail, origins): LeafConflict,
    ) -> Arc<Fault> {
        self.fault_of(
            self.stack[frame].vertex,
            Severity::Conflict,
            detail,
            origins,
        )
    }
}
