//! Finds the vertex that a reference leads to. Selecting a field does not evaluate its siblings.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Evaluator;
use super::env::EnvId;
use super::fault::{Eval, EvalStop, Fault, FaultDetail, Severity};
use super::operand::Operand;
use super::taint::Taint;
use super::vertex::{Conjunct, ConjunctTerm, VertexId, VertexOutcome, VertexState};
use crate::ir::{Expr, ExprId, Label, Target};
use crate::syntax::descend;
use crate::{Data, Kind, Presence};

/// The temporary vertex of each let, and of each other expression that is resolved but is not a
/// reference.
#[derive(Default)]
pub struct Temporaries(FxHashMap<(ExprId, EnvId), VertexId>);

impl Evaluator {
    /// The vertex of any expression: its target if it is a reference, else a temporary.
    pub(super) fn resolve(&mut self, id: ExprId, env: EnvId) -> Eval<VertexId> {
        self.step()?;
        match self.code().expr(id) {
            Expr::Reference { up, to } => self.resolve_name(id, to, self.envs.above(env, up), env),
            Expr::Package(package) => Ok(self.package_root(package).0),
            Expr::Select(base, label) => {
                let base = descend(|| self.resolve(base, env))?;
                self.select(base, label, id)
            }
            Expr::Index(base, index) => self.resolve_index(id, base, index, env),
            _ => Ok(self.temporary(id, env)),
        }
    }

    /// Resolves a name that `env` binds. `inner` is the environment in which the reference is
    /// written.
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
            Target::Key if bound.key == Label::SET_ELEMENT => {
                self.resolve_name(id, Target::Value, env, inner)
            }
            Target::Key => Ok(self.temporary(id, inner)),
        }
    }

    /// Whether a let is only another name for a value, with no work or closedness of its own.
    fn is_plain_path(&self, mut id: ExprId) -> bool {
        let closes = self.code().goes_through_definition(id);
        while let Expr::Select(base, _) = self.code().expr(id) {
            id = base;
        }
        let start = self.code().expr(id);
        !closes && start.is_reference() && !matches!(start, Expr::Index(..))
    }

    /// The vertex for an expression that is not a field. Its value depends only on its environment,
    /// so one temporary serves every copy of the conjunct that needs it.
    pub(super) fn temporary(&mut self, id: ExprId, env: EnvId) -> VertexId {
        if let Some(&known) = self.temporaries.0.get(&(id, env)) {
            return known;
        }
        let around = self.envs[env];
        let conjunct = Conjunct {
            trail: around.trail,
            cyclic: around.cyclic,
            ..Conjunct::new(ConjunctTerm::Expr(id, env))
        };
        let vertex = self.new_temporary(around.scope, [conjunct]);
        self.temporaries.0.insert((id, env), vertex);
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
        if let (Ok(base), Err(EvalStop::Unknown(_))) = (&base, &key) {
            // The index may turn out to select any member, so all of them are read.
            self.read_deeply(*base);
        }
        let (base, key) =
            super::fault::both(base, key).map_err(|s| s.with_result_kind(Kind::ANY))?;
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

    /// Expands a vertex and gives it, or the candidate that is being tried in its place.
    pub(super) fn current_vertex(&mut self, vertex: VertexId) -> VertexId {
        self.expand(vertex);
        let Some(work) = self.vertices[vertex]
            .frame_index()
            .map(|frame| &mut self.stack[frame])
        else {
            return vertex;
        };
        let Some(candidate) = work.disjunctions.candidate() else {
            return vertex;
        };
        work.readers.note_waiting();
        candidate
    }

    /// Expands a vertex and gives the one that a reader sees: its default or only alternative, and
    /// in a judgement the document's own value.
    pub(super) fn effective_vertex(&mut self, vertex: VertexId) -> VertexId {
        let taken = self.past_document_alias(vertex);
        self.readable(taken)
    }

    /// As `past_default`, and also follows an alias of a value of a judged document.
    fn past_document_alias(&mut self, vertex: VertexId) -> VertexId {
        let vertex = self.past_default(vertex);
        let Some(named) = self.aliased_document_value(vertex) else {
            return vertex;
        };
        self.taints.absorb(self.vertices[vertex].taint);
        self.past_default(named)
    }

    /// As `current_vertex`, and also takes a disjunction's only alternative or only default.
    fn past_default(&mut self, vertex: VertexId) -> VertexId {
        let vertex = self.current_vertex(vertex);
        let own = &self.vertices[vertex];
        match &own.outcome {
            VertexOutcome::Choice(choice) => {
                self.taints.absorb(own.taint);
                let taken = choice.taken();
                taken.map_or(vertex, |taken| self.current_vertex(taken))
            }
            _ => vertex,
        }
    }

    fn select(&mut self, base: VertexId, label: Label, at: ExprId) -> Eval<VertexId> {
        let taken = self.past_document_alias(base);
        // A stand-in (see `document_reads`) has none of the rule's hidden fields, so selecting one
        // that is missing reports the container's own failure.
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
            VertexOutcome::Failed(fault) if fault.is_fatal() => EvalStop::Fault(fault.clone()),
            VertexOutcome::Unknown(unknown, _)
                if (label.is_data() || own.arc(label).is_none())
                    && (self.judging.is_some() || unknown.kind.overlaps(Kind::COMPOSITE)) =>
            {
                EvalStop::Unknown(*unknown).with_result_kind(Kind::ANY)
            }
            VertexOutcome::Choice(_) => self.not_concrete(container, at.into()).into(),
            _ => {
                return match self.read_result(container, label)? {
                    Some(result) => Ok(result),
                    None => self.field(container, label, at),
                };
            }
        };
        self.taints.absorb(self.vertices[container].taint);
        self.read_blocked(container);
        Err(stop)
    }

    /// The child with this label, even if it is only optional. If the parent is in progress, the
    /// tasks and patterns that may add to the child are run first.
    pub(super) fn find(&mut self, parent: VertexId, label: Label) -> Option<VertexId> {
        self.expand(parent);
        let Some(frame) = self.vertices[parent].frame_index() else {
            return self.vertices[parent].arc(label);
        };
        self.run_tasks_for_field(frame, label);
        let child = self.vertices[parent].arc(label);
        if child.is_some_and(|child| self.apply_patterns_to(frame, child)) {
            self.revise_stale(frame);
        }
        if let Some(fresh) = child.filter(|&child| self.vertices[child].state == VertexState::Fresh)
        {
            self.arrange_before_read(frame, fresh);
        }
        self.observe(frame, label);
        child
    }

    pub(super) fn is_present(&self, field: VertexId) -> bool {
        self.vertices[field].presence == Presence::Regular
    }

    fn field(&mut self, within: VertexId, label: Label, at: ExprId) -> Eval<VertexId> {
        match self.find(within, label) {
            Some(child) if self.is_present(child) && !self.is_omitted_from_entry(child) => {
                Ok(child)
            }
            _ if self.is_about_to_declare(within, label) => Err(self.wait_for(within).into()),
            declared => {
                self.taints.absorb(self.vertices[within].taint);
                if self.vertices[within].extras().unknown_shape.is_some() {
                    self.read_blocked_fields(within);
                }
                Err(self.missing_field(within, label, declared.is_some(), at))
            }
        }
    }

    fn has_computed_key(&self, at: ExprId) -> bool {
        let code = self.code();
        matches!(code.expr(at), Expr::Index(_, key) if !matches!(code.expr(key), Expr::Constant(_)))
    }

    pub(super) fn is_in_definition(&self, vertex: VertexId) -> bool {
        !self.vertices[vertex].flags.temporary
            && self
                .vertices
                .ancestors(vertex)
                .any(|above| self.vertices[above].label.is_definition())
    }

    /// Why a field or an element cannot be read. The severity says whether it could still appear.
    fn missing_field(
        &self,
        within: VertexId,
        label: Label,
        is_declared: bool,
        at: ExprId,
    ) -> EvalStop {
        let own = &self.vertices[within];
        let body = own.body.as_deref();
        let wanted = match label.as_index() {
            Some(_) => Kind::LIST,
            None => Kind::STRUCT,
        };
        let is_in_document = label.is_data() && self.has_document_members(within);
        let outcome = match is_in_document {
            true => self.outcome_as_read(within),
            false => own.outcome.clone(),
        };
        let found = match &outcome {
            VertexOutcome::Failed(fault) if !is_declared => return fault.clone().into(),
            VertexOutcome::Atom(atom, _) => atom.kind(),
            VertexOutcome::Open(leaf) => leaf.kind,
            VertexOutcome::Struct => Kind::STRUCT,
            VertexOutcome::List => Kind::LIST,
            _ => Kind::ANY,
        };
        if !found.overlaps(wanted) && !is_declared {
            let text = self.code().text(at);
            let message = format!("invalid operand of {text} (found {found}, want {wanted})");
            return self.conflict(message, at);
        }
        if let Some(unknown) = own.extras().unknown_shape.filter(|_| !is_in_document) {
            return EvalStop::Unknown(unknown).with_result_kind(Kind::ANY);
        }
        let is_closed = matches!(outcome, VertexOutcome::Struct | VertexOutcome::List)
            && body.is_some_and(|body| {
                let is_definition = wanted == Kind::STRUCT
                    && (self.code().goes_through_definition(at) || self.is_in_definition(within));
                let has_room =
                    body.extensible || !body.patterns.is_empty() && wanted == Kind::STRUCT;
                (body.closed || is_definition) && !has_room
            });
        let severity = if own.flags.provisional {
            Severity::Undetermined
        } else if is_closed && label.is_data() && !is_declared {
            Severity::Conflict
        } else if own.flags.is_document_struct
            || self.judging.is_some() && self.has_computed_key(at)
        {
            Severity::MissingInDocument
        } else {
            Severity::Incomplete
        };
        self.stop(severity, FaultDetail::Undefined { within, label }, at)
    }

    /// The stack index of the vertex that a fault waits for, if that is still in progress.
    pub(super) fn awaited_frame(&self, fault: &Fault) -> Option<usize> {
        match fault.severity {
            Severity::Waiting(vertex) => self.vertices[vertex].frame_index(),
            _ => None,
        }
    }

    /// The fault of needing a value that is still being computed.
    pub(super) fn wait_for(&mut self, vertex: VertexId) -> Arc<Fault> {
        if let Some(frame) = self.vertices[vertex].frame_index() {
            self.stack[frame].readers.note_waiting();
        }
        let conjuncts = self.vertices[vertex].conjuncts.iter();
        let origins = conjuncts.map(|conjunct| conjunct.origin()).take(1);
        let message = "the value depends on itself";
        self.fault_of(self.focus(), Severity::Waiting(vertex), message, origins)
    }
}
