//! Evaluates an expression to the concrete value that an operator or a function needs.

use std::sync::Arc;

use super::Evaluator;
use super::audit::Strictness;
use super::constraint::{Predicate, ValueCheck};
use super::env::EnvId;
use super::fault::{Eval, EvalStop, Fault, FaultDetail, Severity, Unknown, ValueOrigin};
use super::flow::FlowInput;
use super::taint::Taint;
use super::vertex::{Conjunct, ConjunctTerm, VertexId, VertexOutcome};
use crate::ir::{Expr, ExprId, Target};
use crate::syntax::ast::BinaryOp;
use crate::syntax::descend;
use crate::{Data, Kind};

#[derive(Clone, PartialEq)]
pub enum Operand {
    /// Data with nothing unknown or sensitive in it. An unknown is reported as an `EvalStop`, and
    /// sensitivity as a taint.
    Data(Data),
    /// A struct or a list, whose members are not evaluated yet. A builtin's argument that may be of
    /// any kind is also passed as a vertex, and need not be concrete.
    Vertex(VertexId),
}

impl<T: Into<Data>> From<T> for Operand {
    fn from(data: T) -> Operand {
        Operand::Data(data.into())
    }
}

impl Evaluator {
    pub(super) fn eval(&mut self, id: ExprId, env: EnvId) -> Eval<Operand> {
        self.step()?;
        descend(|| match self.code().expr(id) {
            Expr::Constant(constant) => Ok(self.code().constants[constant].clone().into()),
            Expr::Bottom => Err(self.conflict("explicit error (_|_ literal) in source", id)),
            Expr::Reference {
                up,
                to: Target::Key,
            } => self.key(self.envs.above(env, up)),
            Expr::Unary(op, operand) => self.unary(id, op, operand, env),
            Expr::Binary(op, left, right) => self.binary(id, op, left, right, env),
            Expr::Interpolation(kind, parts) => self.interpolate(kind, parts, env),
            Expr::Slice(base, low, high) => self.slice(id, base, (low, high), env),
            Expr::Fails { operand, expected } => match self.fails(operand, env) {
                Ok(fails) => Ok((fails == expected).into()),
                Err(stop) => Err(stop.with_result_kind(Kind::BOOL)),
            },
            Expr::Call(callee, arguments) => match self.callee(callee, env)? {
                builtin if self.gives_value(builtin, arguments.len()) => {
                    self.call(id, builtin, arguments, env)
                }
                _ => self.eval_vertex(id, env),
            },
            _ => self.eval_vertex(id, env),
        })
    }

    fn eval_vertex(&mut self, id: ExprId, env: EnvId) -> Eval<Operand> {
        let vertex = self.resolve(id, env)?;
        self.operand(vertex, id.into())
    }

    pub(super) fn boolean(&mut self, id: ExprId, env: EnvId) -> Eval<bool> {
        match self.eval(id, env)? {
            Operand::Data(Data::Bool(value)) => Ok(value),
            other => Err(self.wrong_kind(&other, Kind::BOOL, id)),
        }
    }

    pub(super) fn wrong_kind(&self, operand: &Operand, wanted: Kind, at: ExprId) -> EvalStop {
        let (shown, kind) = (self.show_operand(operand), self.kind_of(operand));
        self.conflict(format!("cannot use {shown} (type {kind}) as {wanted}"), at)
    }

    /// The key that a `for` or a pattern has bound in `env`.
    fn key(&mut self, env: EnvId) -> Eval<Operand> {
        let bound = &self.envs[env];
        self.taints.absorb(Taint::sensitive_if(bound.secret));
        if bound.key == crate::ir::Label::SET_ELEMENT {
            return self.operand(bound.value, ValueOrigin::default());
        }
        match (bound.key.as_index(), self.program.labels.name(bound.key)) {
            (Some(position), _) => Ok((position as i64).into()),
            (_, Some(name)) => Ok(Data::String(name.clone()).into()),
            (None, None) => Err(EvalStop::Unknown(Unknown {
                kind: Kind::STRING | Kind::INT,
                source: bound.value,
            })),
        }
    }

    /// The concrete value of a vertex, with its default taken.
    pub(super) fn operand(&mut self, vertex: VertexId, at: ValueOrigin) -> Eval<Operand> {
        let chosen = self.effective_vertex(vertex);
        if let Some(frame) = self.vertices[chosen].frame_index() {
            return self.operand_in_progress(frame);
        }
        self.expand_rule_only_keys(chosen);
        self.read_blocked(chosen);
        let own = &self.vertices[chosen];
        self.taints.absorb(own.taint);
        match self.outcome_as_read(chosen) {
            VertexOutcome::Failed(fault) => Err(fault.into()),
            VertexOutcome::Unknown(unknown, _) => Err(EvalStop::Unknown(unknown)),
            VertexOutcome::Atom(atom, _) if !own.flags.provisional || chosen == vertex => {
                Ok(atom.into())
            }
            VertexOutcome::Struct | VertexOutcome::List if !own.flags.provisional => {
                match own
                    .extras()
                    .unknown_shape
                    .filter(|_| own.document_value.is_none())
                {
                    Some(unknown) => Err(EvalStop::Unknown(unknown).with_result_kind(Kind::STRUCT)),
                    None => Ok(Operand::Vertex(
                        self.whole_result(chosen)?.unwrap_or(chosen),
                    )),
                }
            }
            _ => Err(self.not_concrete(chosen, at).into()),
        }
    }

    /// Reads a vertex that is still being expanded. An atom is final as soon as it is there. A
    /// struct or a list may still gain members, so the read is noted for `revision`.
    fn operand_in_progress(&mut self, frame: usize) -> Eval<Operand> {
        self.run_tasks_for_value(frame);
        let vertex = self.stack[frame].vertex;
        if let Some((atom, _)) = self.stack[frame].leaf().atom.clone() {
            let taint = self.taints.union(self.stack[frame].taints());
            self.taints.absorb(taint);
            return Ok(atom.into());
        }
        let work = &self.stack[frame];
        let has_members = work.structure.length().is_some()
            || work.structure.is_struct_by_default() && work.leaf().kind.overlaps(Kind::STRUCT);
        if !has_members || work.unknown().is_some() {
            return Err(self.wait_for(vertex).into());
        }
        self.apply_patterns(frame);
        self.observe(frame, crate::ir::Label::NONE);
        self.expand_rule_only_keys(vertex);
        Ok(Operand::Vertex(vertex))
    }

    pub(super) fn not_concrete(&self, operand: VertexId, at: ValueOrigin) -> Arc<Fault> {
        let severity = match self.vertices[operand].flags.provisional {
            true => Severity::Undetermined,
            false => Severity::Incomplete,
        };
        self.fault_of(
            self.focus(),
            severity,
            FaultDetail::NotConcrete { operand },
            [at],
        )
    }

    pub(super) fn kind_of(&self, operand: &Operand) -> Kind {
        match operand {
            Operand::Data(data) => data.kind(),
            Operand::Vertex(vertex) => self.possible_kinds(*vertex),
        }
    }

    /// The kinds that a vertex has or may still have, as far as it is expanded.
    pub(super) fn possible_kinds(&self, vertex: VertexId) -> Kind {
        let own = &self.vertices[vertex];
        match &own.outcome {
            _ if let Some(data @ (Data::Struct(_) | Data::List(_))) =
                self.document_value(vertex) =>
            {
                data.kind()
            }
            VertexOutcome::Atom(atom, _) => atom.kind(),
            VertexOutcome::Open(leaf) => leaf.kind,
            VertexOutcome::Struct => Kind::STRUCT,
            VertexOutcome::List => Kind::LIST,
            VertexOutcome::Unknown(unknown, _) => unknown.kind,
            VertexOutcome::Choice(choice) => (choice.alternatives.iter())
                .fold(Kind::NONE, |kinds, &one| kinds | self.possible_kinds(one)),
            VertexOutcome::Failed(_) => own.kind_so_far,
            VertexOutcome::Pending => match own.frame_index().map(|frame| &self.stack[frame]) {
                Some(work) if work.structure.length().is_some() => Kind::LIST,
                Some(work) if work.structure.is_struct_by_default() => Kind::STRUCT,
                _ => Kind::ANY,
            },
        }
    }

    /// An expanded vertex that holds the operand.
    pub(super) fn vertex_of(&mut self, operand: Operand) -> VertexId {
        match operand {
            Operand::Vertex(vertex) => {
                self.expand(vertex);
                vertex
            }
            Operand::Data(data) => self.vertex_of_data(None, data),
        }
    }

    pub(super) fn vertex_of_data(&mut self, input: Option<FlowInput>, data: Data) -> VertexId {
        let term = self.data_from(input, data);
        let taint = Taint::sensitive_if(self.taints.has_absorbed_sensitive());
        let vertex = self.new_temporary(
            self.focus(),
            [Conjunct {
                taint,
                ..Conjunct::new(term)
            }],
        );
        self.expand(vertex);
        vertex
    }

    /// Adds a conjunct that has to be evaluated first.
    pub(super) fn compute(&mut self, frame: usize, conjunct: Conjunct) -> Eval<()> {
        let ConjunctTerm::Expr(id, env) = conjunct.term else {
            // The only data that becomes a task is a null that means "not set" (see
            // `extension::unset`).
            return self.leave_unset(frame, conjunct);
        };
        let test = match self.code().expr(id) {
            Expr::HostCall(..) => return self.add_host_result(frame, conjunct, id, env),
            Expr::Bound(op, limit) => self.bound(op, limit, env)?,
            Expr::Builtin(builtin) => match self.code().builtins[builtin] {
                builtin if builtin.validates_with(0) => Predicate::Validator(builtin, Arc::new([])),
                builtin => Predicate::Function(builtin),
            },
            Expr::Call(callee, arguments) => match self.callee(callee, env)? {
                builtin if builtin.validates_with(arguments.len()) => Predicate::Validator(
                    builtin,
                    self.arguments(builtin, arguments, 1, env)?.into(),
                ),
                builtin if !self.gives_value(builtin, arguments.len()) => {
                    return self.combine(frame, conjunct, builtin, arguments);
                }
                _ => return self.add_result(frame, conjunct, id, env),
            },
            _ => return self.add_result(frame, conjunct, id, env),
        };
        self.constrain(frame, conjunct, |leaf, origin| {
            leaf.require(ValueCheck { test, origin })
        });
        Ok(())
    }

    fn add_result(&mut self, frame: usize, of: Conjunct, id: ExprId, env: EnvId) -> Eval<()> {
        let (result, taint) = self.tracked(|ev| ev.eval(id, env));
        self.stack[frame].taint(taint);
        let taint = self.taints.union(&[of.taint, taint]);
        if let Ok(Operand::Data(_)) | Err(EvalStop::Unknown(_)) = result {
            self.note_input(frame, FlowInput::Computed(id, env));
        }
        match result? {
            Operand::Data(data) => self.add_data(frame, Conjunct { taint, ..of }, data),
            Operand::Vertex(vertex) => self.copy(frame, Conjunct { taint, ..of }, vertex),
        }
        Ok(())
    }

    pub(super) fn bound(&mut self, op: BinaryOp, limit: ExprId, env: EnvId) -> Eval<Predicate> {
        let operand = self
            .eval(limit, env)
            .map_err(|s| s.with_result_kind(Kind::ANY))?;
        let wanted = match op {
            BinaryOp::Equal | BinaryOp::NotEqual => Kind::ANY,
            BinaryOp::Match | BinaryOp::NotMatch => Kind::TEXT,
            _ => Kind::NUMBER | Kind::TEXT,
        };
        if !self.kind_of(&operand).within(wanted) {
            return Err(self.wrong_kind(&operand, wanted, limit));
        }
        let data = self.concrete(&operand, limit.into())?;
        Ok(match wanted {
            Kind::TEXT => Predicate::Match(op, data.clone(), self.pattern(&data, limit)?),
            _ => Predicate::Bound(op, data),
        })
    }

    /// `operand == _|_`: whether it is an error, is missing, or is only a type.
    fn fails(&mut self, operand: ExprId, env: EnvId) -> Eval<bool> {
        let stop = match self.resolve_checking_base(operand, env) {
            Ok(vertex) => match self.require_not_bottom(vertex, operand) {
                Ok(()) => return Ok(false),
                Err(stop) => stop,
            },
            Err(stop) => stop,
        };
        let EvalStop::Fault(fault) = &stop else {
            return Err(stop);
        };
        match fault.severity {
            Severity::Limit | Severity::Undetermined => Err(stop),
            _ if self.awaited_frame(fault).is_some() => Err(stop),
            _ => self.may_continue().map(|()| true),
        }
    }

    /// As `resolve`, but selecting from a struct that is written in place fails if there is a
    /// conflict anywhere in that struct.
    fn resolve_checking_base(&mut self, id: ExprId, env: EnvId) -> Eval<VertexId> {
        let start = self.code().path_start(id);
        if start != id && !self.code().expr(start).is_reference() {
            let whole = self.resolve(start, env)?;
            self.audit(whole, Strictness::ConflictFree)
                .fatal
                .map_or(Ok(()), Err)?;
        }
        self.resolve(id, env)
    }

    /// Succeeds if `vertex != _|_`, and else says why not.
    fn require_not_bottom(&mut self, vertex: VertexId, at: ExprId) -> Eval<()> {
        let vertex = self.effective_vertex(vertex);
        let own = &self.vertices[vertex];
        let is_choice = !own.flags.provisional && matches!(own.outcome, VertexOutcome::Choice(_));
        if is_choice || self.has_document_members(vertex) {
            return Ok(());
        }
        let has_fields = matches!(own.outcome, VertexOutcome::Struct | VertexOutcome::List);
        if !has_fields || own.flags.provisional {
            return self.operand(vertex, at.into()).map(drop);
        }
        if self.is_rule_only_key(vertex) {
            self.expand_rule_only_keys(vertex);
            let absent = || self.stop(Severity::MissingInDocument, FaultDetail::Absent, at);
            return self.has_default(vertex).then_some(()).ok_or_else(absent);
        }
        // That a struct exists reveals none of its secrets, so the result is sensitive only if a
        // sensitive fault decides it.
        let (summary, read) = self.tracked(|ev| ev.audit(vertex, Strictness::Complete));
        let lacking =
            (summary.incomplete).filter(|fault| fault.severity == Severity::MissingInDocument);
        let fault = summary.fatal.or(lacking);
        let is_secret = fault.as_ref().is_some_and(|fault| fault.sensitive);
        (self.taints).absorb(if is_secret { read } else { read.reads_only() });
        match (fault, summary.undecided) {
            (Some(fault), _) => Err(fault.into()),
            (None, Some(unknown)) => Err(EvalStop::Unknown(unknown)),
            (None, None) => Ok(()),
        }
    }
}
