//! Unifies with a reference, by taking the conjuncts of its target.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Evaluator;
use super::closedness::{Enclosure, Role};
use super::fault::{Eval, Origin, Severity, Stop};
use super::flow::Input;
use super::order::{Anchor, Names, Route};
use super::taint::Taint;
use super::tasks::Basis;
use super::vertex::{Conjunct, Outcome, State, Term, VertexId};
use crate::ir::Expr;
use crate::{Kind, Presence};

/// The references that one vertex has followed.
#[derive(Default)]
pub struct Copies {
    sources: IndexSet<VertexId, FxBuildHasher>,
    /// Each target counts once in each enclosure.
    taken: FxHashSet<(VertexId, Enclosure)>,
    /// Repeated references, which wait until the vertex is grounded.
    pub repeats: Vec<(Conjunct, VertexId)>,
    /// It has a conjunct that no repeated reference brought.
    pub grounded: bool,
    /// The target of the first reference, past any vertices that merely repeat another.
    first: Option<VertexId>,
    pub names: Names,
}

impl Evaluator {
    pub(super) fn follow(&mut self, w: usize, via: Conjunct) -> Eval<Basis> {
        let (target, taint) = match via.term {
            Term::Expr(expr, env) => self.tracked(|ev| ev.resolve(expr, env)),
            Term::Copy(target) => (Ok(target), Taint::CLEAN),
            Term::Snapshot(source) => return self.add_snapshot(w, via, source),
            _ => return Ok(Basis::Nothing),
        };
        self.taints.absorb(taint);
        if let (Err(Stop::Unknown(_)), Term::Expr(expr, env)) = (&target, via.term) {
            self.note_input(w, Input::Unresolved(expr, env));
        }
        let target = target?;
        let taint = self.taints.union(&[via.taint, taint]);
        self.fix_conjuncts(target);
        let count = self.vertices[target].conjuncts.len();
        self.copy(w, Conjunct { taint, ..via }, target);
        Ok(Basis::Target(target, count))
    }

    pub(super) fn copy(&mut self, w: usize, mut via: Conjunct, target: VertexId) {
        let at = self.stack[w].vertex;
        let mut target = self.canonical(target);
        self.stack[w].taint(via.taint);
        if target == self.canonical(at) {
            return;
        }
        self.reclaim(target);
        let is_new = self.stack[w].copies.sources.insert(target);
        if self.may_be_leaf(target) {
            self.expand(target);
            if !self.holds_members(target) {
                target = self.readable(target);
            }
        }
        self.read_ghosts(target);
        if self.take_leaf(w, via, target) {
            return;
        }
        let traits = self.vertices[target].traits;
        self.vertices[at].traits.document |= self.is_absent(target);
        self.vertices[at].traits.entry |= traits.entry;
        if let Some(alias) = self.alias_for(via, target) {
            via.taint = self.taints.union(&[via.taint, self.vertices[target].taint]);
            target = alias;
            self.reclaim(target);
        }
        self.stack[w].copies.first.get_or_insert(target);
        if !is_new && self.loops(via.trail, target, at) || target == self.canonical(at) {
            return;
        }
        match self.repeats(via.trail, target, at) {
            true if self.is_invited(via, target, at) => self.copy_once(w, via, target, true),
            true => self.stack[w].copies.repeats.push((via, target)),
            false => self.copy_once(w, via, target, false),
        }
    }

    /// What a target merely repeats. One that closes it is skipped only if `via` closes it too.
    fn alias_for(&self, via: Conjunct, target: VertexId) -> Option<VertexId> {
        let own = &self.vertices[target];
        let alias = own.body.as_ref()?.alias?;
        let closes = |by: &Conjunct| by.expr().is_some_and(|e| self.code().passes_definition(e));
        (closes(&via) || !own.conjuncts.iter().any(closes)).then_some(alias)
    }

    /// Follows the repeated references, if something else keeps the recursion finite.
    pub(super) fn follow_repeats(&mut self, w: usize) -> bool {
        let copies = &mut self.stack[w].copies;
        if !copies.grounded || copies.repeats.is_empty() {
            return false;
        }
        for (via, target) in std::mem::take(&mut copies.repeats) {
            self.copy_once(w, via, target, true);
        }
        true
    }

    fn copy_once(&mut self, w: usize, via: Conjunct, target: VertexId, repeats: bool) {
        let enclosure = self.enclosure_through(w, via, target);
        if self.stack[w].copies.taken.insert((target, enclosure)) {
            self.take_conjuncts_of(w, Conjunct { enclosure, ..via }, target, 0, repeats);
        } else if self.stack[w].disjunctions.has_decided() && !repeats {
            // It adds nothing to the value, but its defaults count for the arm that names it.
            for own in self.vertices[target].conjuncts.clone() {
                if let Some(Expr::Disjunction(_)) = own.expr().map(|expr| self.code().expr(expr)) {
                    self.add(
                        w,
                        Conjunct {
                            enclosure,
                            ..via.with(own.term)
                        },
                    );
                }
            }
        }
    }

    /// Takes the conjuncts that a target has gained since the first `taken` were copied.
    pub(super) fn copy_from(&mut self, w: usize, via: Conjunct, target: VertexId, taken: usize) {
        let enclosure = self.enclosure_through(w, via, target);
        self.take_conjuncts_of(w, Conjunct { enclosure, ..via }, target, taken, false);
    }

    fn enclosure_through(&mut self, w: usize, via: Conjunct, target: VertexId) -> Enclosure {
        if !via.expr().is_some_and(|e| self.code().passes_definition(e)) {
            return via.enclosure;
        }
        let depth = self.vertices[self.stack[w].vertex].depth;
        (self.enclosures).enter(via.enclosure, Role::Definition(target, depth))
    }

    fn take_conjuncts_of(
        &mut self,
        w: usize,
        mut via: Conjunct,
        target: VertexId,
        from: usize,
        repeats: bool,
    ) {
        if self.vertices[target].traits.secret {
            via.taint = self.taints.union(&[via.taint, Taint::SENSITIVE]);
        }
        let anchor = match repeats && via.invited.is_some() {
            true => Some(Anchor::Never),
            false => self.anchor_for(w, via, target, from == 0),
        };
        let mut departure = self.depart(via, target, self.stack[w].vertex, anchor);
        for own in self.vertices[target]
            .conjuncts
            .clone()
            .into_iter()
            .skip(from)
        {
            let own = self.invite(target, own);
            let (trail, cyclic) = self.arrive(&mut departure, own);
            let copied = Conjunct {
                term: own.term,
                enclosure: self.enclosures.moved(own.enclosure, via.enclosure),
                trail,
                taint: self.taints.union(&[via.taint, own.taint]),
                cyclic: cyclic || repeats,
                optional: false,
                required: false,
                invited: via.invited.max(own.invited),
                unpreferred: via.unpreferred,
            };
            if let Some(input) = self.flows.of_term(own.term) {
                self.note_input(w, input);
            }
            self.add(w, copied);
        }
    }

    /// Whether expanding the target might spare its conjuncts a second evaluation.
    fn may_be_leaf(&self, target: VertexId) -> bool {
        let own = &self.vertices[target];
        let has_fields = |conjunct: &Conjunct| match conjunct.term {
            Term::Expr(expr, _) => matches!(
                self.code().expr(expr),
                Expr::Struct(_)
                    | Expr::List { .. }
                    | Expr::Disjunction(_)
                    | Expr::Aliased(_)
                    | Expr::Deferred(_)
            ),
            Term::Data(data) => self.data[data].kind().within(Kind::COMPOSITE),
            _ => false,
        };
        own.state == State::Orphan
            || own.held.is_some() && !self.holds_members(target)
            || own.traits.disallowed
            || self.is_absent(target)
            || !own.conjuncts.iter().any(has_fields)
    }

    /// A finished value without fields or alternatives means the same wherever it is used.
    fn take_leaf(&mut self, w: usize, via: Conjunct, target: VertexId) -> bool {
        let own = &self.vertices[target];
        let is_settled = own.state == State::Done && own.arcs().is_empty() && !own.traits.chosen;
        let is_refused = own.traits.disallowed || self.is_absent(target);
        let (outcome, taint) = (own.outcome.clone(), own.taint);
        let through = |ev: &mut Self, origin: Origin| Origin {
            trail: ev.cite(None, via, target, ev.stack[w].vertex),
            ..origin
        };
        match outcome {
            Outcome::Failed(fault)
                if (is_settled || is_refused)
                    && fault.is_fatal()
                    && fault.severity != Severity::Structural =>
            {
                self.stack[w].fail(fault);
            }
            _ if !is_settled => return false,
            Outcome::Atom(atom, origin) => {
                self.stack[w].taint(taint);
                self.note_input(w, Input::Leaf(target));
                let origin = through(self, origin);
                self.constrain(w, via, |leaf, _| leaf.set(atom, origin));
                self.take_annotation(w, target);
            }
            Outcome::Open(other) => {
                self.stack[w].taint(taint);
                self.constrain(w, via, |leaf, _| leaf.merge(&other));
            }
            Outcome::Unknown(unknown, hinge) => {
                let work = &mut self.stack[w];
                work.hinge = work.hinge.or(hinge);
                self.add_unknown(w, via, unknown);
                self.take_annotation(w, target);
                self.read_pending(target);
                self.note_input(w, Input::Leaf(target));
            }
            _ => return false,
        }
        self.stack[w].taint(taint);
        true
    }

    /// Takes the data of a finished value, without its validators, closedness or patterns.
    fn add_snapshot(&mut self, w: usize, via: Conjunct, source: VertexId) -> Eval<Basis> {
        let source = self.chosen(source);
        self.taints.absorb(self.vertices[source].taint);
        let snapshot = |child| via.with(Term::Snapshot(child));
        self.expand_unheld(source);
        match self.outcome_as_read(source) {
            Outcome::Atom(atom, origin) => self.constrain(w, via, |leaf, _| leaf.set(atom, origin)),
            Outcome::Open(leaf) => self.narrow(w, via, leaf.kind),
            Outcome::Struct => {
                self.add_data_fields(w, via, &[]);
                let at = self.stack[w].vertex;
                let is_document = self.vertices[source].traits.document;
                self.vertices[at].traits.document = is_document;
                for (label, child) in self.members(source) {
                    let field = self.insert(
                        w,
                        label,
                        Presence::Regular,
                        snapshot(child),
                        Route::Declared,
                    );
                    self.vertices[field].traits.in_document |= is_document;
                }
            }
            Outcome::List => {
                let members = self.members(source).into_iter();
                self.add_list(w, via, members.map(|(_, e)| snapshot(e)).collect(), None);
            }
            Outcome::Unknown(unknown, _) => self.add_unknown(w, via, unknown),
            Outcome::Failed(fault) => return Err(fault.into()),
            Outcome::Choice(_) | Outcome::Pending => self.copy(w, via, source),
        }
        Ok(Basis::Nothing)
    }

    /// Keeps what the finished vertex has to remember of its references.
    pub(super) fn record_copies(&mut self, w: usize) {
        let work = &self.stack[w];
        if work.copies.sources.is_empty() {
            return;
        }
        let own = &self.vertices[work.vertex];
        // Skipping vertices that merely repeat another keeps a long chain of them linear.
        let repeats_another = match own.conjuncts.as_slice() {
            [only] if !only.cyclic && only.trail.is_none() && !own.traits.candidate => {
                let code = self.code();
                (only.expr())
                    .is_some_and(|e| code.expr(e).is_reference() && !code.braced.contains(&e))
            }
            _ => false,
        };
        let body = self.vertices[work.vertex].body_mut();
        body.sources = work.copies.sources.iter().copied().collect();
        body.spelled_by = work.copies.names.spelled_by;
        body.alias = work.copies.first.filter(|_| repeats_another);
    }
}
