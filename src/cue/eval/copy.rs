//! Unifies with a reference, by taking the conjuncts of its target.

use super::Evaluator;
use super::closedness::{Enclosure, LayerRole};
use super::fault::{Eval, EvalStop, Severity, ValueOrigin};
use super::flow::FlowInput;
use super::order::{AliasChain, Anchor, FieldRoute};
use super::small_map::SmallSet;
use super::taint::Taint;
use super::tasks::TaskInputs;
use super::vertex::{Conjunct, ConjunctTerm, Conjuncts, VertexId, VertexOutcome, VertexState};
use crate::ir::{Decl, Expr};
use crate::{Kind, Presence};

/// The references that one vertex has followed.
#[derive(Default)]
pub struct FollowedReferences {
    sources: SmallSet<VertexId>,
    /// The targets that have been copied. Each is copied only once for each enclosure.
    taken: SmallSet<(VertexId, Enclosure)>,
    /// Repeated references (see `cycle`) with their targets. They wait until `has_acyclic_conjunct`
    /// holds.
    repeats: Vec<(Conjunct, VertexId)>,
    /// The vertex has a conjunct that no repeated reference brought.
    has_acyclic_conjunct: bool,
    /// The target of the first reference, past any vertices that are only aliases of another.
    first: Option<VertexId>,
    pub alias_chain: AliasChain,
}

impl FollowedReferences {
    /// Notes a conjunct that constrains the value itself, as opposed to a reference to other
    /// conjuncts.
    pub fn note_content(&mut self, conjunct: Conjunct) {
        self.has_acyclic_conjunct |= !conjunct.cyclic;
    }

    pub fn has_one_source(&self) -> bool {
        self.sources.entries().len() == 1
    }

    /// The first repeated reference that is still waiting.
    pub fn first_repeat(&self) -> Option<Conjunct> {
        self.repeats.first().map(|&(via, _)| via)
    }
}

impl Evaluator {
    /// Resolves the reference `via`, and unifies the vertex with its target.
    pub(super) fn follow(&mut self, frame: usize, via: Conjunct) -> Eval<TaskInputs> {
        let (target, taint) = match via.term {
            ConjunctTerm::Expr(expr, env) => self.tracked(|ev| ev.resolve(expr, env)),
            ConjunctTerm::Copy(target) => (Ok(target), Taint::CLEAN),
            ConjunctTerm::Snapshot(source) => return self.add_snapshot(frame, via, source),
            _ => return Ok(TaskInputs::Nothing),
        };
        self.taints.absorb(taint);
        if let (Err(EvalStop::Unknown(_)), ConjunctTerm::Expr(expr, env)) = (&target, via.term) {
            self.note_input(frame, FlowInput::Unresolved(expr, env));
        }
        let target = target?;
        let taint = self.taints.union(&[via.taint, taint]);
        self.freeze_conjunct_order(target);
        let count = self.vertices[target].conjuncts.len();
        self.copy(frame, Conjunct { taint, ..via }, target);
        Ok(TaskInputs::Target(target, count))
    }

    /// Unifies the vertex with `target`, which the reference `via` leads to.
    pub(super) fn copy(&mut self, frame: usize, mut via: Conjunct, target: VertexId) {
        let at = self.stack[frame].vertex;
        let mut target = self.vertices.canonical(target);
        self.stack[frame].taint(via.taint);
        if target == self.vertices.canonical(at) {
            return;
        }
        self.redeclare_if_orphan(target);
        let is_new = self.stack[frame].copies.sources.insert(target);
        if self.may_be_leaf(target) {
            self.expand(target);
            if !self.has_document_members(target) {
                target = self.readable(target);
            }
        }
        self.read_placeholders(target);
        if self.take_leaf(frame, via, target) {
            return;
        }
        if self.is_absent_from_document(target) {
            self.vertices.mark_document_struct(at);
        }
        if self.vertices[target].flags.entry {
            self.vertices.mark_entry(at);
        }
        if let Some(alias) = self.alias_for(via, target) {
            via.taint = self.taints.union(&[via.taint, self.vertices[target].taint]);
            target = alias;
            self.redeclare_if_orphan(target);
        }
        self.stack[frame].copies.first.get_or_insert(target);
        if let Some(start) = self.skip_chain(frame, via, target) {
            target = start;
            self.redeclare_if_orphan(target);
        }
        if !is_new && self.trails.loops(via.trail, target, at)
            || target == self.vertices.canonical(at)
        {
            return;
        }
        match self.repeats(via.trail, target, at) {
            true if self.is_permitted_repeat(via, target, at) => {
                self.copy_once(frame, via, target, true)
            }
            true => self.stack[frame].copies.repeats.push((via, target)),
            false => self.copy_once(frame, via, target, false),
        }
    }

    /// The vertex that `target` is only an alias of. An alias that goes through a definition closes
    /// the value, so it is skipped only if `via` goes through one too.
    fn alias_for(&self, via: Conjunct, target: VertexId) -> Option<VertexId> {
        let own = &self.vertices[target];
        let alias = own.body.as_ref()?.alias?;
        let closes = |by: &Conjunct| {
            by.expr()
                .is_some_and(|e| self.code().goes_through_definition(e))
        };
        (closes(&via) || !own.conjuncts.iter().any(closes)).then_some(alias)
    }

    /// Follows the repeated references if the vertex has an acyclic conjunct, which keeps the
    /// recursion finite. Says whether it followed any.
    pub(super) fn follow_repeats(&mut self, frame: usize) -> bool {
        let copies = &mut self.stack[frame].copies;
        if !copies.has_acyclic_conjunct || copies.repeats.is_empty() {
            return false;
        }
        for (via, target) in std::mem::take(&mut copies.repeats) {
            self.copy_once(frame, via, target, true);
        }
        true
    }

    fn copy_once(&mut self, frame: usize, via: Conjunct, target: VertexId, repeats: bool) {
        let enclosure = self.enclosure_through(frame, via, target);
        if self.stack[frame].copies.taken.insert((target, enclosure)) {
            self.take_conjuncts_of(frame, Conjunct { enclosure, ..via }, target, 0, repeats);
        } else if self.stack[frame].disjunctions.has_decided() && !repeats {
            // A second copy adds nothing to the value, but the target's defaults must count for the
            // arm that refers to it.
            for own in self.vertices[target].conjuncts.clone() {
                if let Some(Expr::Disjunction(_)) = own.expr().map(|expr| self.code().expr(expr)) {
                    self.add(
                        frame,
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
    pub(super) fn copy_from(
        &mut self,
        frame: usize,
        via: Conjunct,
        target: VertexId,
        taken: usize,
    ) {
        let enclosure = self.enclosure_through(frame, via, target);
        self.take_conjuncts_of(frame, Conjunct { enclosure, ..via }, target, taken, false);
    }

    /// The enclosure for what `via` copies. A path through a definition starts a new group.
    fn enclosure_through(&mut self, frame: usize, via: Conjunct, target: VertexId) -> Enclosure {
        if !via
            .expr()
            .is_some_and(|e| self.code().goes_through_definition(e))
        {
            return via.enclosure;
        }
        let depth = self.vertices[self.stack[frame].vertex].depth;
        (self.enclosures).enter(via.enclosure, LayerRole::Definition(target, depth))
    }

    fn take_conjuncts_of(
        &mut self,
        frame: usize,
        mut via: Conjunct,
        target: VertexId,
        from: usize,
        repeats: bool,
    ) {
        if self.vertices[target].flags.secret {
            via.taint = self.taints.union(&[via.taint, Taint::SENSITIVE]);
        }
        let anchor = match repeats && via.repeatable_until.is_some() {
            true => Some(Anchor::Never),
            false => self.anchor_for(frame, via, target, from == 0),
        };
        let mut rebase = self.begin_rebase(via, target, self.stack[frame].vertex, anchor);
        let conjuncts = self.vertices[target].conjuncts.get(from..);
        for own in Conjuncts::from_slice(conjuncts.unwrap_or_default()) {
            let own = self.permit_recursion(target, own);
            let (trail, cyclic) = self.rebase_trail(&mut rebase, own);
            let copied = Conjunct {
                term: own.term,
                enclosure: self.enclosures.rebased(own.enclosure, via.enclosure),
                trail,
                taint: self.taints.union(&[via.taint, own.taint]),
                cyclic: cyclic || repeats,
                optional: false,
                required: false,
                repeatable_until: via.repeatable_until.max(own.repeatable_until),
                ignores_defaults: via.ignores_defaults,
            };
            if let Some(input) = self.flows.of_term(own.term) {
                self.note_input(frame, input);
            }
            self.add(frame, copied);
        }
    }

    /// Whether the target may be a leaf. If so it is worth expanding, because its outcome can be
    /// used in place of evaluating its conjuncts again.
    fn may_be_leaf(&self, target: VertexId) -> bool {
        let (own, code) = (&self.vertices[target], self.code());
        let declares_field = |operand| match code.expr(operand) {
            Expr::Struct(literal) => {
                (code.decls[literal.decls].iter()).any(|decl| matches!(decl, Decl::Field(..)))
            }
            _ => false,
        };
        let has_fields = |conjunct: &Conjunct| match conjunct.term {
            ConjunctTerm::Expr(expr, _) => match code.expr(expr) {
                Expr::Struct(_)
                | Expr::List { .. }
                | Expr::Disjunction(_)
                | Expr::Aliased(_)
                | Expr::Deferred(_) => true,
                _ => code.conjoined(expr).any(declares_field),
            },
            ConjunctTerm::Data(data) => self.data[data].kind().within(Kind::COMPOSITE),
            _ => false,
        };
        own.state == VertexState::Orphan
            || own.document_value.is_some() && !self.has_document_members(target)
            || own.flags.disallowed
            || self.is_absent_from_document(target)
            || !own.conjuncts.iter().any(has_fields)
    }

    /// Unifies with the outcome of a finished target that has no fields or alternatives, and says
    /// whether it did. Such a value means the same wherever it is used, so its conjuncts need no
    /// copying.
    fn take_leaf(&mut self, frame: usize, via: Conjunct, target: VertexId) -> bool {
        let own = &self.vertices[target];
        let is_settled =
            own.state == VertexState::Done && own.arcs().is_empty() && !own.flags.from_disjunction;
        let is_refused = own.flags.disallowed || self.is_absent_from_document(target);
        let (outcome, taint) = (own.outcome.clone(), own.taint);
        let through = |ev: &mut Self, origin: ValueOrigin| ValueOrigin {
            trail: ev.trails.extend(None, via, target, ev.stack[frame].vertex),
            ..origin
        };
        match outcome {
            VertexOutcome::Failed(fault)
                if (is_settled || is_refused)
                    && fault.is_fatal()
                    && fault.severity != Severity::Structural =>
            {
                self.stack[frame].fail(fault);
            }
            _ if !is_settled => return false,
            VertexOutcome::Atom(atom, origin) => {
                self.stack[frame].taint(taint);
                self.note_input(frame, FlowInput::Leaf(target));
                let origin = through(self, origin);
                self.constrain(frame, via, |leaf, _| leaf.set(atom, origin));
                self.take_annotation(frame, target);
            }
            VertexOutcome::Open(other) => {
                self.stack[frame].taint(taint);
                self.constrain(frame, via, |leaf, _| leaf.merge(&other));
            }
            VertexOutcome::Unknown(unknown, deferred) => {
                if let Some(deferred) = deferred {
                    self.stack[frame].defer_constraint(deferred);
                }
                self.add_unknown(frame, via, unknown);
                self.take_annotation(frame, target);
                self.read_blocked(target);
                self.note_input(frame, FlowInput::Leaf(target));
            }
            _ => return false,
        }
        self.stack[frame].taint(taint);
        true
    }

    /// Takes the data of a finished value, without its validators, closedness or patterns.
    fn add_snapshot(&mut self, frame: usize, via: Conjunct, source: VertexId) -> Eval<TaskInputs> {
        let source = self.effective_vertex(source);
        self.taints.absorb(self.vertices[source].taint);
        let snapshot = |child| via.with(ConjunctTerm::Snapshot(child));
        self.expand_rule_only_keys(source);
        match self.outcome_as_read(source) {
            VertexOutcome::Atom(atom, origin) => {
                self.constrain(frame, via, |leaf, _| leaf.set(atom, origin))
            }
            VertexOutcome::Open(leaf) => self.narrow(frame, via, leaf.kind),
            VertexOutcome::Struct => {
                self.add_data_fields(frame, via, &[]);
                let at = self.stack[frame].vertex;
                let is_document = self.vertices.mirror_document_struct(at, source);
                for (label, child) in self.members(source) {
                    let field = self.insert(
                        frame,
                        label,
                        Presence::Regular,
                        snapshot(child),
                        FieldRoute::Declared,
                    );
                    if is_document {
                        self.vertices.mark_in_document(field);
                    }
                }
            }
            VertexOutcome::List => {
                let members = self.members(source).into_iter();
                self.add_list(
                    frame,
                    via,
                    members.map(|(_, e)| snapshot(e)).collect(),
                    None,
                );
            }
            VertexOutcome::Unknown(unknown, _) => self.add_unknown(frame, via, unknown),
            VertexOutcome::Failed(fault) => return Err(fault.into()),
            VertexOutcome::Choice(_) | VertexOutcome::Pending => self.copy(frame, via, source),
        }
        Ok(TaskInputs::Nothing)
    }

    /// Stores in the finished vertex which targets it copied, and whether it is only an alias.
    pub(super) fn record_copies(&mut self, frame: usize) {
        let work = &self.stack[frame];
        let Some(&(first_target, ())) = work.copies.sources.entries().first() else {
            return;
        };
        self.record_chain(work.vertex, first_target);
        let work = &self.stack[frame];
        let own = &self.vertices[work.vertex];
        // Recording aliases lets references skip them, which keeps a long chain of them linear.
        let is_alias = match own.conjuncts.as_slice() {
            [only] if !only.cyclic && only.trail.is_none() && !own.flags.candidate => {
                let code = self.code();
                (only.expr())
                    .is_some_and(|e| code.expr(e).is_reference() && !code.braced.contains(&e))
            }
            _ => false,
        };
        let copies = &work.copies;
        let (sources, alias) = (
            copies.sources.entries().iter().map(|&(source, ())| source),
            copies.first.filter(|_| is_alias),
        );
        self.vertices.record_sources(
            work.vertex,
            sources,
            alias,
            copies.alias_chain.order_source(),
        );
    }
}
