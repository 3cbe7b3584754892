//! Finds the vertex that a reference leads to. Selecting a field never finishes its siblings.

use std::sync::Arc;

use super::Evaluator;
use super::fault::{Eval, Fault, Problem, Severity, Stop};
use super::operand::Operand;
use super::taint::Taint;
use super::vertex::{Conjunct, EnvId, Outcome, State, Term, VertexId};
use crate::ir::{Expr, ExprId, Label, Target};
use crate::syntax::descend;
use crate::{Data, Kind, Presence};

impl Evaluator {
    /// The vertex of any expression: its target if it is a reference, else a temporary.
    pub(super) fn resolve(&mut self, id: ExprId, env: EnvId) -> Eval<VertexId> {
        self.step()?;
        match self.code().expr(id) {
            Expr::Reference { up, to } => self.resolve_name(id, to, self.env_above(env, up), env),
            Expr::Package(package) => Ok(self.package_root(package).0),
            Expr::Select(base, label) => {
                let base = descend(|| self.resolve(base, env))?;
                self.select(base, label, id)
            }
            Expr::Index(base, index) => self.resolve_index(id, base, index, env),
            _ => Ok(self.temporary(id, env)),
        }
    }

    fn resolve_name(&mut self, id: ExprId, to: Target, env: EnvId, inner: EnvId) -> Eval<VertexId> {
        let bound = self.envs[env];
        match to {
            Target::Field(label) => self.field(bound.scope, label, id),
            Target::DynamicField(label) => {
                let label = self.dynamic_label(label, env)?;
                self.field(bound.scope, label, id)
            }
            Target::MatchedField | Target::Value => {
                self.taints.absorb(Taint::sensitive_if(bound.secret));
                Ok(bound.value)
            }
            Target::Let(value) if self.is_plain_path(value) => descend(|| self.resolve(value, env)),
            Target::Let(value) => Ok(self.temporary(value, env)),
            Target::Key if bound.key == Label::ITSELF => {
                self.resolve_name(id, Target::Value, env, inner)
            }
            Target::Key => Ok(self.temporary(id, inner)),
        }
    }

    /// Whether a let is only another name for a value, with no work or closedness of its own.
    fn is_plain_path(&self, mut id: ExprId) -> bool {
        let closes = self.code().passes_definition(id);
        while let Expr::Select(base, _) = self.code().expr(id) {
            id = base;
        }
        let start = self.code().expr(id);
        !closes && start.is_reference() && !matches!(start, Expr::Index(..))
    }

    /// Evaluation is lexical, so one temporary serves every copy of the conjunct that needs it.
    pub(super) fn temporary(&mut self, id: ExprId, env: EnvId) -> VertexId {
        if let Some(&known) = self.temporaries.get(&(id, env)) {
            return known;
        }
        let around = self.envs[env];
        let vertex = self.new_vertex(around.scope, Label::NONE);
        self.vertices[vertex].conjuncts.push(Conjunct {
            trail: around.trail,
            cyclic: around.cyclic,
            ..Conjunct::new(Term::Expr(id, env))
        });
        self.temporaries.insert((id, env), vertex);
        vertex
    }

    fn resolve_index(
        &mut self,
        id: ExprId,
        base: ExprId,
        key: ExprId,
        env: EnvId,
    ) -> Eval<VertexId> {
        let base = descend(|| self.resolve(base, env));
        let key = self.eval(key, env);
        if let (Ok(base), Err(Stop::Unknown(_))) = (&base, &key) {
            // Any member may turn out to be the one.
            self.read_deeply(*base);
        }
        let (base, key) = super::fault::both(base, key).map_err(|s| s.yielding(Kind::ANY))?;
        let label = match &key {
            Operand::Data(Data::String(name)) => self.program.labels.regular(name),
            Operand::Data(data @ Data::Number(number)) if number.is_int() => {
                if number.is_negative() {
                    let index = self.show(data);
                    let message = format!("invalid index {index} (index must be non-negative)");
                    return Err(self.conflict(message, id));
                }
                Label::index(number.to_i64().map_or(usize::MAX, |at| at as usize))
            }
            other => {
                let kind = self.kind_of(other);
                return Err(self.conflict(format!("invalid index (found {kind})"), id));
            }
        };
        self.select(base, label, id)
    }

    /// The expanded vertex, or the candidate that is being tried in its place.
    pub(super) fn current(&mut self, vertex: VertexId) -> VertexId {
        self.expand(vertex);
        let Some(work) = self.vertices[vertex].work().map(|w| &mut self.stack[w]) else {
            return vertex;
        };
        work.awaited |= work.disjunctions.candidate.is_some();
        work.disjunctions.candidate.unwrap_or(vertex)
    }

    /// What a reader of a vertex looks at.
    pub(super) fn chosen(&mut self, vertex: VertexId) -> VertexId {
        let taken = self.taken(vertex);
        self.readable(taken)
    }

    /// As `decided`, and past a mere name for a value of a judged document.
    fn taken(&mut self, vertex: VertexId) -> VertexId {
        let vertex = self.decided(vertex);
        let Some(named) = self.named_by(vertex) else {
            return vertex;
        };
        self.taints.absorb(self.vertices[vertex].taint);
        self.decided(named)
    }

    /// As `current`, and past a disjunction that has one alternative or one default.
    fn decided(&mut self, vertex: VertexId) -> VertexId {
        let vertex = self.current(vertex);
        let own = &self.vertices[vertex];
        match &own.outcome {
            Outcome::Choice(choice) => {
                self.taints.absorb(own.taint);
                let taken = choice.taken();
                taken.map_or(vertex, |taken| self.current(taken))
            }
            _ => vertex,
        }
    }

    fn select(&mut self, base: VertexId, label: Label, at: ExprId) -> Eval<VertexId> {
        let taken = self.taken(base);
        // A stand-in has none of the rule's hidden fields, so to want one is to meet the failure.
        let is_read = label.is_data() || self.vertices[taken].arc(label).is_some();
        let container = if label.is_data() {
            self.readable(taken)
        } else {
            taken
        };
        let own = &self.vertices[container];
        let outcome = match is_read {
            true => self.outcome_as_read(container),
            false => own.outcome.clone(),
        };
        let stop = match &outcome {
            Outcome::Failed(fault) if fault.is_fatal() => Stop::Fault(fault.clone()),
            Outcome::Unknown(unknown, _)
                if (label.is_data() || own.arc(label).is_none())
                    && (self.judging.is_some() || unknown.kind.overlaps(Kind::COMPOSITE)) =>
            {
                Stop::Unknown(*unknown).yielding(Kind::ANY)
            }
            Outcome::Choice(_) => self.not_concrete(container, at.into()).into(),
            _ => {
                return match self.read_result(container, label)? {
                    Some(result) => Ok(result),
                    None => self.field(container, label, at),
                };
            }
        };
        self.taints.absorb(self.vertices[container].taint);
        self.read_pending(container);
        Err(stop)
    }

    /// The child with this label, whatever its presence, once it has the conjuncts it can get.
    pub(super) fn find(&mut self, parent: VertexId, label: Label) -> Option<VertexId> {
        self.expand(parent);
        let Some(w) = self.vertices[parent].work() else {
            return self.vertices[parent].arc(label);
        };
        self.feed(w, label);
        let child = self.vertices[parent].arc(label);
        if child.is_some_and(|child| self.apply_patterns_to(w, child)) {
            self.catch_up(w);
        }
        if let Some(fresh) = child.filter(|&child| self.vertices[child].state == State::Fresh) {
            self.arrange_for_a_look(w, fresh);
        }
        self.observe(w, label);
        child
    }

    pub(super) fn is_present(&self, field: VertexId) -> bool {
        self.vertices[field].presence == Presence::Regular
    }

    fn field(&mut self, within: VertexId, label: Label, at: ExprId) -> Eval<VertexId> {
        match self.find(within, label) {
            Some(child) if self.is_present(child) && !self.is_lacked(child) => Ok(child),
            _ if self.is_about_to_declare(within, label) => Err(self.wait_for(within).into()),
            declared => {
                self.taints.absorb(self.vertices[within].taint);
                if self.vertices[within].extras().shape.is_some() {
                    self.read_pending_fields(within);
                }
                Err(self.missing(within, label, declared.is_some(), at))
            }
        }
    }

    fn has_computed_key(&self, at: ExprId) -> bool {
        let code = self.code();
        matches!(code.expr(at), Expr::Index(_, key) if !matches!(code.expr(key), Expr::Constant(_)))
    }

    pub(super) fn is_in_definition(&self, vertex: VertexId) -> bool {
        !self.vertices[vertex].traits.temporary
            && self
                .lineage(vertex)
                .any(|above| self.vertices[above].label.is_definition())
    }

    fn missing(&self, within: VertexId, label: Label, is_declared: bool, at: ExprId) -> Stop {
        let own = &self.vertices[within];
        let body = own.body.as_deref();
        let wanted = match label.as_index() {
            Some(_) => Kind::LIST,
            None => Kind::STRUCT,
        };
        let is_held = label.is_data() && self.holds_members(within);
        let outcome = match is_held {
            true => self.outcome_as_read(within),
            false => own.outcome.clone(),
        };
        let found = match &outcome {
            Outcome::Failed(fault) if !is_declared => return fault.clone().into(),
            Outcome::Atom(atom, _) => atom.kind(),
            Outcome::Open(leaf) => leaf.kind,
            Outcome::Struct => Kind::STRUCT,
            Outcome::List => Kind::LIST,
            _ => Kind::ANY,
        };
        if !found.overlaps(wanted) && !is_declared {
            let text = self.code().text(at);
            let message = format!("invalid operand of {text} (found {found}, want {wanted})");
            return self.conflict(message, at);
        }
        if let Some(unknown) = own.extras().shape.filter(|_| !is_held) {
            return Stop::Unknown(unknown).yielding(Kind::ANY);
        }
        let is_closed = matches!(outcome, Outcome::Struct | Outcome::List)
            && body.is_some_and(|body| {
                let is_definition = wanted == Kind::STRUCT
                    && (self.code().passes_definition(at) || self.is_in_definition(within));
                let has_room =
                    body.extensible || !body.patterns.is_empty() && wanted == Kind::STRUCT;
                (body.closed || is_definition) && !has_room
            });
        let severity = if own.traits.provisional {
            Severity::Undetermined
        } else if is_closed && label.is_data() && !is_declared {
            Severity::Conflict
        } else if own.traits.document || self.judging.is_some() && self.has_computed_key(at) {
            Severity::Lacking
        } else {
            Severity::Incomplete
        };
        self.stop(severity, Problem::Undefined { within, label }, at)
    }

    /// The place on the stack of the vertex that a fault waits for, if that is still in progress.
    pub(super) fn awaited_work(&self, fault: &Fault) -> Option<usize> {
        match fault.severity {
            Severity::Waiting(vertex) => self.vertices[vertex].work(),
            _ => None,
        }
    }

    /// The fault of needing a value that is still being computed.
    pub(super) fn wait_for(&mut self, vertex: VertexId) -> Arc<Fault> {
        if let Some(w) = self.vertices[vertex].work() {
            self.stack[w].awaited = true;
        }
        let conjuncts = self.vertices[vertex].conjuncts.iter();
        let origins = conjuncts.map(|conjunct| conjunct.origin()).take(1);
        let message = "the value depends on itself";
        self.fault_of(self.focus, Severity::Waiting(vertex), message, origins)
    }
}
