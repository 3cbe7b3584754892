//! Expands one vertex: takes in its conjuncts, and runs what they leave to do.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Evaluator;
use super::closedness::{Enclosure, Layer};
use super::comprehension::Tolerance;
use super::constraint::{Clash, Leaf};
use super::copy::Copies;
use super::disjunction::{Arms, Disjunctions, Fork};
use super::extension::Typing;
use super::fault::{Fault, Origin, Problem, Severity, Unknown};
use super::fields::Length;
use super::order::{Arrivals, Turn};
use super::revision::Moment;
use super::taint::Taint;
use super::tasks::{Job, Tasks};
use super::vertex::{Conjunct, EnvId, Outcome, State, Term, VertexId};
use crate::ir::{Expr, ExprId, Id, Label};
use crate::syntax::descend;
use crate::{Data, Kind};

/// All that is known of a vertex while it is being expanded.
pub struct Work {
    pub vertex: VertexId,
    pub started: Moment,
    pub leaf: Leaf,
    /// The struct literals that it has met, whose declarations may depend on its disjunctions.
    pub literals: SmallVec<[(ExprId, EnvId); 2]>,
    /// It has met a struct of a judged document.
    pub has_document: bool,
    /// It is a struct unless something says otherwise.
    pub struct_by_default: bool,
    pub length: Option<Length>,
    pub unknown: Option<Unknown>,
    /// The first unknown that came as data. Any other is a different value, which it must equal.
    unknown_term: Option<Term>,
    /// The first thing that the unknown value is required to be.
    pub hinge: Option<Origin>,
    pub arrivals: Arrivals,
    pub groups: SmallVec<[Id<Layer>; 2]>,
    /// The enclosures of each `...`.
    pub open: SmallVec<[Enclosure; 2]>,
    pub tasks: Tasks,
    pub disjunctions: Disjunctions,
    pub copies: Copies,
    /// At most one conflict, but every `error()`.
    pub faults: Vec<Arc<Fault>>,
    has_conflict: bool,
    pub tolerance: Tolerance,
    /// Why a pattern could not be tried.
    pub incomplete: Option<Arc<Fault>>,
    pub taints: SmallVec<[Taint; 2]>,
    pub sensitive: bool,
    /// When each field was first looked at.
    pub observed: FxHashMap<Label, Moment>,
    /// A field changed after it was looked at.
    pub revised: bool,
    /// The moment from which results may be out of date, until they are revised.
    pub stale_since: Option<Moment>,
    /// Something asked for the value before there was one.
    pub awaited: bool,
    /// It has gained something since blocked tasks were last tried.
    pub progressed: bool,
    pub conjuncts_taken: usize,
    pub typing: Typing,
}

/// Why there is nothing more to run.
enum Halt {
    Finished,
    Fork(Fork),
    /// This task ran too early, so everything starts again.
    Restart(ExprId),
}

impl Work {
    fn new(vertex: VertexId, started: Moment, script: &[u32], postponed: &[ExprId]) -> Work {
        Work {
            vertex,
            started,
            leaf: Leaf::default(),
            literals: SmallVec::new(),
            has_document: false,
            struct_by_default: false,
            length: None,
            unknown: None,
            unknown_term: None,
            hinge: None,
            arrivals: Arrivals::default(),
            groups: SmallVec::new(),
            open: SmallVec::new(),
            tasks: Tasks::postponing(postponed),
            disjunctions: Disjunctions::following(script),
            copies: Copies::default(),
            faults: Vec::new(),
            has_conflict: false,
            tolerance: Tolerance::None,
            incomplete: None,
            taints: SmallVec::new(),
            sensitive: false,
            observed: FxHashMap::default(),
            revised: false,
            stale_since: None,
            awaited: false,
            progressed: false,
            conjuncts_taken: 0,
            typing: Typing::default(),
        }
    }

    pub fn has_literal(&self) -> bool {
        !self.literals.is_empty()
    }

    /// With its frames on the machine's stack.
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

    pub fn fail(&mut self, fault: Arc<Fault>) {
        if fault.severity == Severity::Raised || !self.has_conflict() {
            self.has_conflict |= fault.severity != Severity::Raised;
            self.faults.push(fault);
        }
    }

    pub fn hold_up(&mut self, fault: Arc<Fault>) {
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

    /// Unless `may_branch`, it leaves the vertex fresh rather than try alternatives with fields.
    pub(super) fn expand_or_fork(&mut self, vertex: VertexId, may_branch: bool) {
        self.reclaim(vertex);
        let state = self.vertices[vertex].state;
        match state {
            State::Fresh if !self.expand_scalar(vertex) => {
                descend(|| self.evaluate(vertex, &[], may_branch));
            }
            State::Orphan => {
                let gone = "the field no longer exists";
                let fault = self.fault_of(vertex, Severity::Incomplete, gone, []);
                self.vertices[vertex].outcome = Outcome::Failed(fault);
            }
            _ => {}
        }
    }

    /// Expands a vertex, deciding its disjunctions as `script` says. A candidate that meets one
    /// more stops there and gives that fork; any other vertex tries the alternatives.
    pub(super) fn evaluate(
        &mut self,
        vertex: VertexId,
        script: &[u32],
        may_branch: bool,
    ) -> Option<Fork> {
        let outer_focus = std::mem::replace(&mut self.focus, vertex);
        let w = self.stack.len();
        let started = self.journal.now();
        self.vertices[vertex].state = State::Working(w as u16);
        let mut postponed = Vec::new();
        let ((outcome, fork), absorbed) = self.tracked(|ev| {
            loop {
                ev.stack
                    .push(Work::new(vertex, started, script, &postponed));
                ev.count_expansion();
                match ev.run(w) {
                    Halt::Finished => break (Some(ev.conclude(w, false)), None),
                    Halt::Fork(fork) if !script.is_empty() => {
                        break (Some(ev.conclude(w, true)), Some(fork));
                    }
                    Halt::Fork(fork) => break (ev.branch(w, fork, may_branch), None),
                    Halt::Restart(task) => {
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

    fn finish(&mut self, w: usize, outcome: Option<Outcome>, absorbed: Taint) {
        let Work {
            vertex,
            started,
            awaited,
            ..
        } = self.stack[w];
        let Some(outcome) = outcome else {
            self.revise(w, started, None);
            self.clear(vertex);
            self.vertices[vertex].state = State::Fresh;
            self.stack.pop();
            return;
        };
        // Those that waited can now do better, unless there is still nothing to give them.
        if awaited && !matches!(&outcome, Outcome::Failed(fault) if !fault.is_fatal()) {
            let spared = matches!(outcome, Outcome::Choice(_)).then_some(vertex);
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
        let outcome = self.judged(vertex, outcome);
        self.stack.pop();
        self.publish(vertex, outcome, taint);
    }

    pub(super) fn publish(&mut self, vertex: VertexId, outcome: Outcome, taint: Taint) {
        let own = &mut self.vertices[vertex];
        own.state = State::Done;
        own.outcome = self.abandoned.clone().map_or(outcome, Outcome::Failed);
        own.taint = taint;
        self.cells.add_reader(vertex, self.taints.reads(taint));
        match self.stack.is_empty() {
            true => self.journal.settle(),
            false => self.journal.record(vertex),
        }
    }

    /// Plain conjuncts come first, then disjunctions, then whatever may read the fields.
    fn run(&mut self, w: usize) -> Halt {
        self.begin(w);
        while self.abandoned.is_none() {
            if !self.stack[w].tasks.continues_family() {
                self.catch_up(w);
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
                Err(fork) => return Halt::Fork(fork),
            }
            if self.run_late_task(w)
                || self.follow_repeats(w)
                || self.apply_patterns(w)
                || self.retry_blocked(w)
                || self.tolerate_lacking(w)
            {
                continue;
            }
            match self.verify_tasks(w) {
                Ok(true) => {}
                Ok(false) => break,
                Err(task) => return Halt::Restart(task),
            }
        }
        Halt::Finished
    }

    fn begin(&mut self, w: usize) {
        let vertex = self.stack[w].vertex;
        if self.vertices[vertex].traits.secret {
            self.stack[w].taint(Taint::SENSITIVE);
        }
        let own = &self.vertices[vertex];
        if own.traits.disallowed {
            let origins = own.conjuncts.iter().map(|conjunct| conjunct.origin());
            let problem = Problem::NotAllowed(own.label);
            let fault = self.fault_of(vertex, Severity::Conflict, problem, origins);
            self.stack[w].fail(fault);
        }
        if matches!(self.held(vertex), Some(Data::Struct(_))) {
            self.stack[w].tolerance = Tolerance::Conflicts;
        }
        if self.is_absent(vertex) {
            self.vertices[vertex].traits.document = true;
        }
        self.begin_adapted(w);
    }

    /// A vertex can gain conjuncts while it is being expanded.
    pub(super) fn take_conjuncts(&mut self, w: usize) -> bool {
        let Work {
            vertex,
            conjuncts_taken: before,
            ..
        } = self.stack[w];
        while let Some(&next) = (self.vertices[vertex].conjuncts).get(self.stack[w].conjuncts_taken)
        {
            self.stack[w].conjuncts_taken += 1;
            let next = self.invite(vertex, next);
            self.in_turn(w, Turn::default(), |ev| ev.add(w, next));
        }
        self.stack[w].conjuncts_taken > before
    }

    /// Takes in what a conjunct says outright, and leaves a task for whatever needs evaluating.
    pub(super) fn add(&mut self, w: usize, conjunct: Conjunct) {
        if self.step().is_err() || self.is_adapted(w, conjunct.term) {
            return;
        }
        let work = &mut self.stack[w];
        work.taint(conjunct.taint);
        work.progressed = true;
        match conjunct.term {
            Term::Expr(expr, env) => descend(|| self.add_expression(w, conjunct, expr, env)),
            Term::Data(id) => match self.annotations.of_term(conjunct.term).cloned() {
                Some(value) => self.add_annotated(w, conjunct, self.data[id].clone(), value),
                None => self.add_data(w, conjunct, self.data[id].clone()),
            },
            Term::Elements(elements) => {
                let terms = self.elements[elements].iter().map(|&id| Term::Copy(id));
                let elements = terms.map(|term| conjunct.with(term)).collect();
                self.add_list(w, conjunct, elements, None);
            }
            Term::Copy(_) | Term::Snapshot(_) => self.schedule(w, Job::Reference, conjunct),
            Term::Ghost(..) => self.schedule(w, Job::Ghost, conjunct),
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
                self.add(w, conjunct.with(Term::Expr(inner, env)));
            }
            Expr::Conjunction(parts) => {
                for part in parts {
                    self.add(
                        w,
                        conjunct.with(Term::Expr(self.code().operands[part], env)),
                    );
                }
            }
            Expr::Disjunction(arms) => {
                self.put_off_disjunction(w, conjunct, Arms::Written(arms, env));
            }
            Expr::Interpolation(kind, _) => {
                self.narrow(w, conjunct, kind);
                self.schedule(w, Job::Compute, conjunct);
            }
            Expr::Call(..) if self.add_close(w, conjunct) => {}
            expr if expr.is_reference() => self.schedule(w, Job::Reference, conjunct),
            _ => self.schedule(w, Job::Compute, conjunct),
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
                    work.hinge.get_or_insert(conjunct.origin());
                }
                self.add_unknown(w, conjunct, Unknown { kind, source });
            }
            Data::Struct(fields) => self.add_data_fields(w, conjunct, &fields),
            Data::List(elements) => {
                let parent = self.parent_of_members(w, conjunct.term);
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
        work.typing.shapes += 1;
        match work.unknown {
            Some(other) if other.source != unknown.source => {
                work.hinge.get_or_insert(conjunct.origin());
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
        merge: impl FnOnce(&mut Leaf, Origin) -> Result<(), Box<Clash>>,
    ) {
        let work = &mut self.stack[w];
        work.copies.grounded |= !conjunct.cyclic;
        work.progressed = true;
        let before = work.leaf.checks.len();
        let merged = merge(&mut work.leaf, conjunct.origin());
        // Each new check was compared with all the others, both ways.
        let after = work.leaf.checks.len();
        self.count_glances(2 * after * after.saturating_sub(before));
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
