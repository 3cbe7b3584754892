//! Expands one vertex: adds its conjuncts, runs the tasks that they queue, and publishes the
//! outcome.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Evaluator;
use super::closedness::{Enclosure, EnclosureLayer};
use super::comprehension::ClauseTolerance;
use super::constraint::{Clash, LeafConstraints};
use super::copy::FollowedReferences;
use super::disjunction::{Arms, Disjunctions, Fork};
use super::extension::HostValueState;
use super::fault::{Fault, FaultDetail, Severity, Unknown, ValueOrigin};
use super::fields::ListLength;
use super::order::{Arrivals, Turn};
use super::revision::Moment;
use super::taint::Taint;
use super::tasks::{TaskKind, Tasks};
use super::vertex::{Conjunct, ConjunctTerm, EnvId, VertexId, VertexOutcome, VertexState};
use crate::ir::{Expr, ExprId, Id, Label};
use crate::syntax::descend;
use crate::{Data, Kind};

/// All that is known of a vertex while it is being expanded.
pub struct WorkFrame {
    pub vertex: VertexId,
    pub started: Moment,
    pub leaf: LeafConstraints,
    /// The struct literals that it has met, whose declarations may depend on its disjunctions.
    pub literals: SmallVec<[(ExprId, EnvId); 2]>,
    /// A struct of a judged document is among its conjuncts.
    pub has_document: bool,
    /// It has a literal or data that makes it a struct, unless another conjunct gives it another
    /// kind.
    pub struct_by_default: bool,
    pub length: Option<ListLength>,
    pub unknown: Option<Unknown>,
    /// The first unknown that came as data. A second one is a different value that must equal it,
    /// which is a deferred constraint.
    unknown_term: Option<ConjunctTerm>,
    /// The origin of the first constraint that cannot be checked until the unknown is known.
    pub deferred_constraint: Option<ValueOrigin>,
    pub arrivals: Arrivals,
    /// The groups that close it (see `closedness`).
    pub groups: SmallVec<[Id<EnclosureLayer>; 2]>,
    /// The enclosures of each `...`.
    pub open: SmallVec<[Enclosure; 2]>,
    pub tasks: Tasks,
    pub disjunctions: Disjunctions,
    pub copies: FollowedReferences,
    /// Its fatal faults: at most one conflict, but every `error()`.
    pub faults: Vec<Arc<Fault>>,
    has_conflict: bool,
    pub tolerance: ClauseTolerance,
    /// A fault that is not fatal, and that kept a pattern from being tried.
    pub incomplete: Option<Arc<Fault>>,
    pub taints: SmallVec<[Taint; 2]>,
    pub sensitive: bool,
    /// When each field was first read.
    pub observed: FxHashMap<Label, Moment>,
    /// A field changed after it was read, so the finished tasks must be verified.
    pub needs_verifying: bool,
    /// The moment from which results may be out of date, until they are revised.
    pub stale_since: Option<Moment>,
    /// Something asked for the value before there was one.
    pub awaited: bool,
    /// It has gained something since blocked tasks were last tried.
    pub progressed: bool,
    /// How many of the vertex's conjuncts have been added so far.
    pub conjuncts_taken: usize,
    pub host_values: HostValueState,
}

/// Why there is nothing more to run.
enum RunResult {
    Finished,
    /// The arms of a disjunction have to be tried.
    Fork(Fork),
    /// This task ran too early, so everything starts again.
    Restart(ExprId),
}

impl WorkFrame {
    /// A frame that takes the arms in `script`, and runs the tasks in `postponed` last.
    fn new(vertex: VertexId, started: Moment, script: &[u32], postponed: &[ExprId]) -> WorkFrame {
        WorkFrame {
            vertex,
            started,
            leaf: LeafConstraints::default(),
            literals: SmallVec::new(),
            has_document: false,
            struct_by_default: false,
            length: None,
            unknown: None,
            unknown_term: None,
            deferred_constraint: None,
            arrivals: Arrivals::default(),
            groups: SmallVec::new(),
            open: SmallVec::new(),
            tasks: Tasks::postponing(postponed),
            disjunctions: Disjunctions::following(script),
            copies: FollowedReferences::default(),
            faults: Vec::new(),
            has_conflict: false,
            tolerance: ClauseTolerance::None,
            incomplete: None,
            taints: SmallVec::new(),
            sensitive: false,
            observed: FxHashMap::default(),
            needs_verifying: false,
            stale_since: None,
            awaited: false,
            progressed: false,
            conjuncts_taken: 0,
            host_values: HostValueState::default(),
        }
    }

    pub fn has_literal(&self) -> bool {
        !self.literals.is_empty()
    }

    /// An estimate of its memory, including the native stack frames of its expansion.
    pub fn bytes(&self) -> usize {
        const FRAMES: usize = 4 << 10;
        FRAMES + self.tasks.bytes() + self.disjunctions.bytes
    }

    pub fn taint(&mut self, taint: Taint) {
        if taint != Taint::CLEAN && self.taints.last() != Some(&taint) {
            self.sensitive |= taint.is_sensitive();
            self.taints.push(taint);
        }
    }

    /// Records a fatal fault. Conflicts after the first are dropped.
    pub fn fail(&mut self, fault: Arc<Fault>) {
        if fault.severity == Severity::Raised || !self.has_conflict() {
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
}

impl Evaluator {
    /// Afterwards the vertex is done, unless it is already being expanded further up the stack.
    pub(super) fn expand(&mut self, vertex: VertexId) {
        self.expand_or_fork(vertex, true);
    }

    /// As `expand`. But unless `may_branch`, a vertex that would have to try alternatives with
    /// fields is left fresh.
    pub(super) fn expand_or_fork(&mut self, vertex: VertexId, may_branch: bool) {
        self.reclaim(vertex);
        let state = self.vertices[vertex].state;
        match state {
            VertexState::Fresh if !self.expand_scalar(vertex) => {
                descend(|| self.evaluate(vertex, &[], may_branch));
            }
            VertexState::Orphan => {
                let gone = "the field no longer exists";
                let fault = self.fault_of(vertex, Severity::Incomplete, gone, []);
                self.vertices[vertex].outcome = VertexOutcome::Failed(fault);
            }
            _ => {}
        }
    }

    /// Expands a vertex, taking the arms of its disjunctions that `script` lists. A candidate that
    /// meets a further disjunction stops there and returns it as a fork. Any other vertex tries the
    /// alternatives.
    pub(super) fn evaluate(
        &mut self,
        vertex: VertexId,
        script: &[u32],
        may_branch: bool,
    ) -> Option<Fork> {
        let outer_focus = std::mem::replace(&mut self.focus, vertex);
        let w = self.stack.len();
        let started = self.journal.now();
        self.vertices[vertex].state = VertexState::Working(w as u16);
        let mut postponed = Vec::new();
        let ((outcome, fork), absorbed) = self.tracked(|ev| {
            loop {
                ev.stack
                    .push(WorkFrame::new(vertex, started, script, &postponed));
                ev.count_expansion();
                match ev.run(w) {
                    RunResult::Finished => break (Some(ev.conclude(w, false)), None),
                    RunResult::Fork(fork) if !script.is_empty() => {
                        break (Some(ev.conclude(w, true)), Some(fork));
                    }
                    RunResult::Fork(fork) => break (ev.branch(w, fork, may_branch), None),
                    RunResult::Restart(task) => {
                        ev.revise(w, started, None);
                        ev.clear(vertex);
                        ev.stack.pop();
                        postponed.push(task);
                    }
                }
            }
        });
        self.finish(w, outcome, absorbed);
        self.focus = outer_focus;
        fork
    }

    /// Pops the vertex off the stack and publishes its outcome. Without an outcome it becomes fresh
    /// again.
    fn finish(&mut self, w: usize, outcome: Option<VertexOutcome>, absorbed: Taint) {
        let WorkFrame {
            vertex,
            started,
            awaited,
            ..
        } = self.stack[w];
        let Some(outcome) = outcome else {
            self.revise(w, started, None);
            self.clear(vertex);
            self.vertices[vertex].state = VertexState::Fresh;
            self.stack.pop();
            return;
        };
        // Results that waited for this vertex are computed again, unless it is still incomplete.
        if awaited && !matches!(&outcome, VertexOutcome::Failed(fault) if !fault.is_fatal()) {
            let spared = matches!(outcome, VertexOutcome::Choice(_)).then_some(vertex);
            self.revise(w, started, spared);
        }
        self.stack[w].taint(absorbed);
        let taint = self.taints.union(&self.stack[w].taints);
        self.vertices[vertex].kind_so_far = self.stack[w].leaf.kind;
        self.record_copies(w);
        self.keep_annotation(w);
        if let Some(body) = &mut self.vertices[vertex].body {
            body.literals = std::mem::take(&mut self.stack[w].literals);
        }
        let outcome = self.fail_if_absent(vertex, outcome);
        self.stack.pop();
        self.publish(vertex, outcome, taint);
    }

    /// Marks a vertex done, and registers it so that a revision or a filled-in result can reset it.
    pub(super) fn publish(&mut self, vertex: VertexId, outcome: VertexOutcome, taint: Taint) {
        let own = &mut self.vertices[vertex];
        own.state = VertexState::Done;
        own.outcome = self
            .abandoned
            .clone()
            .map_or(outcome, VertexOutcome::Failed);
        own.taint = taint;
        self.cells.add_reader(vertex, self.taints.reads(taint));
        match self.stack.is_empty() {
            true => self.journal.commit(),
            false => self.journal.record(vertex),
        }
    }

    /// Runs the vertex until nothing is left to do. Plain conjuncts come first, then disjunctions,
    /// then the tasks that may read its fields.
    fn run(&mut self, w: usize) -> RunResult {
        self.begin(w);
        while self.abandoned.is_none() {
            if !self.stack[w].tasks.continues_family() {
                self.revise_stale(w);
            }
            if self.take_conjuncts(w) {
                continue;
            }
            if self.run_early_task(w) {
                continue;
            }
            if self.stack[w].has_conflict() {
                break;
            }
            if !self.stack[w].has_literal() && self.run_late_task(w) {
                continue;
            }
            match self.decide_disjunction(w) {
                Ok(true) => continue,
                Ok(false) => {}
                Err(fork) => return RunResult::Fork(fork),
            }
            if self.run_late_task(w)
                || self.follow_repeats(w)
                || self.apply_patterns(w)
                || self.retry_blocked(w)
                || self.tolerate_missing_keys(w)
            {
                continue;
            }
            match self.verify_tasks(w) {
                Ok(true) => {}
                Ok(false) => break,
                Err(task) => return RunResult::Restart(task),
            }
        }
        RunResult::Finished
    }

    /// Applies what is known before any conjunct: sensitivity, closedness and what a judged
    /// document has here.
    fn begin(&mut self, w: usize) {
        let vertex = self.stack[w].vertex;
        if self.vertices[vertex].flags.secret {
            self.stack[w].taint(Taint::SENSITIVE);
        }
        let own = &self.vertices[vertex];
        if own.flags.disallowed {
            let origins = own.conjuncts.iter().map(|conjunct| conjunct.origin());
            let problem = FaultDetail::NotAllowed(own.label);
            let fault = self.fault_of(vertex, Severity::Conflict, problem, origins);
            self.stack[w].fail(fault);
        }
        if matches!(self.document_value(vertex), Some(Data::Struct(_))) {
            self.stack[w].tolerance = ClauseTolerance::Conflicts;
        }
        if self.is_absent_from_document(vertex) {
            self.vertices[vertex].flags.is_document_struct = true;
        }
        self.begin_adapted(w);
    }

    /// Adds the conjuncts that have not been added yet, and says whether there were any. A vertex
    /// can gain conjuncts while it is being expanded.
    pub(super) fn take_conjuncts(&mut self, w: usize) -> bool {
        let WorkFrame {
            vertex,
            conjuncts_taken: before,
            ..
        } = self.stack[w];
        while let Some(&next) = (self.vertices[vertex].conjuncts).get(self.stack[w].conjuncts_taken)
        {
            self.stack[w].conjuncts_taken += 1;
            let next = self.permit_recursion(vertex, next);
            self.in_turn(w, Turn::default(), |ev| ev.add(w, next));
        }
        self.stack[w].conjuncts_taken > before
    }

    /// Applies the literal parts of a conjunct at once, and queues a task for whatever needs
    /// evaluating.
    pub(super) fn add(&mut self, w: usize, conjunct: Conjunct) {
        if self.step().is_err() || self.is_adapted(w, conjunct.term) {
            return;
        }
        let work = &mut self.stack[w];
        work.taint(conjunct.taint);
        work.progressed = true;
        match conjunct.term {
            ConjunctTerm::Expr(expr, env) => {
                descend(|| self.add_expression(w, conjunct, expr, env))
            }
            ConjunctTerm::Data(id) => match self.annotations.of_term(conjunct.term).cloned() {
                Some(value) => self.add_annotated(w, conjunct, self.data[id].clone(), value),
                None => self.add_data(w, conjunct, self.data[id].clone()),
            },
            ConjunctTerm::Elements(elements) => {
                let terms = self.elements[elements]
                    .iter()
                    .map(|&id| ConjunctTerm::Copy(id));
                let elements = terms.map(|term| conjunct.with(term)).collect();
                self.add_list(w, conjunct, elements, None);
            }
            ConjunctTerm::Copy(_) | ConjunctTerm::Snapshot(_) => {
                self.schedule(w, TaskKind::Reference, conjunct)
            }
            ConjunctTerm::Placeholder(..) => self.schedule(w, TaskKind::Placeholder, conjunct),
        }
    }

    fn add_expression(&mut self, w: usize, conjunct: Conjunct, id: ExprId, env: EnvId) {
        match self.compiled(id) {
            Expr::Type(kind) => self.constrain(w, conjunct, |leaf, at| leaf.narrow(kind, at)),
            Expr::Constant(constant) => {
                self.add_data(w, conjunct, self.code().constants[constant].clone());
            }
            Expr::Struct(literal) => self.add_struct(w, conjunct, literal, (id, env), false),
            Expr::List { .. } => self.add_list_literal(w, conjunct),
            Expr::Aliased(inner) => {
                let env = self.bind(env, self.stack[w].vertex, Label::NONE);
                self.add(w, conjunct.with(ConjunctTerm::Expr(inner, env)));
            }
            Expr::Conjunction(parts) => {
                for part in parts {
                    self.add(
                        w,
                        conjunct.with(ConjunctTerm::Expr(self.code().operands[part], env)),
                    );
                }
            }
            Expr::Disjunction(arms) => {
                self.defer_disjunction(w, conjunct, Arms::Written(arms, env));
            }
            Expr::Interpolation(kind, _) => {
                self.narrow(w, conjunct, kind);
                self.schedule(w, TaskKind::Compute, conjunct);
            }
            Expr::Call(..) if self.add_close(w, conjunct) => {}
            expr if expr.is_reference() => self.schedule(w, TaskKind::Reference, conjunct),
            _ => self.schedule(w, TaskKind::Compute, conjunct),
        }
    }

    pub(super) fn add_data(&mut self, w: usize, conjunct: Conjunct, data: Data) {
        match data {
            Data::Sensitive(inner) => {
                let taint = self.taints.union(&[conjunct.taint, Taint::SENSITIVE]);
                self.stack[w].taint(taint);
                self.add_data(w, Conjunct { taint, ..conjunct }, Data::clone(&inner));
            }
            Data::Unknown(kind) => {
                let work = &mut self.stack[w];
                let source = work.vertex;
                if *work.unknown_term.get_or_insert(conjunct.term) != conjunct.term {
                    work.deferred_constraint.get_or_insert(conjunct.origin());
                }
                self.add_unknown(w, conjunct, Unknown { kind, source });
            }
            Data::Struct(fields) => self.add_data_fields(w, conjunct, &fields),
            Data::List(elements) => {
                let parent = self.member_source(w, conjunct.term);
                let terms = (elements.iter().enumerate())
                    .map(|(at, it)| self.member_term(&parent, Label::index(at), it.clone()));
                let elements = terms.map(|term| conjunct.with(term)).collect();
                self.add_list(w, conjunct, elements, None);
            }
            atom => self.constrain(w, conjunct, |leaf, origin| leaf.set(atom, origin)),
        }
    }

    pub(super) fn add_unknown(&mut self, w: usize, conjunct: Conjunct, unknown: Unknown) {
        let work = &mut self.stack[w];
        work.host_values.shapes += 1;
        match work.unknown {
            Some(other) if other.source != unknown.source => {
                work.deferred_constraint.get_or_insert(conjunct.origin());
            }
            _ => work.unknown = Some(unknown),
        }
        self.constrain(w, conjunct, |leaf, at| leaf.narrow(unknown.kind, at));
    }

    /// Merges something that `conjunct` says into the leaf.
    pub(super) fn constrain(
        &mut self,
        w: usize,
        conjunct: Conjunct,
        merge: impl FnOnce(&mut LeafConstraints, ValueOrigin) -> Result<(), Box<Clash>>,
    ) {
        let work = &mut self.stack[w];
        work.copies.has_acyclic_conjunct |= !conjunct.cyclic;
        work.progressed = true;
        let before = work.leaf.checks.len();
        let merged = merge(&mut work.leaf, conjunct.origin());
        // Each new check was compared with all the others, both ways.
        let after = work.leaf.checks.len();
        self.count_scanned(2 * after * after.saturating_sub(before));
        if let Err(clash) = merged {
            let fault = self.clash(w, *clash);
            self.stack[w].fail(fault);
        }
    }

    pub(super) fn narrow(&mut self, w: usize, conjunct: Conjunct, kind: Kind) {
        self.constrain(w, conjunct, |leaf, origin| leaf.narrow(kind, origin));
    }

    pub(super) fn clash(&self, w: usize, Clash(problem, origins): Clash) -> Arc<Fault> {
        self.fault_of(self.stack[w].vertex, Severity::Conflict, problem, origins)
    }
}
