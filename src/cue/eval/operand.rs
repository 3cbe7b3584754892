//! Evaluates an expression to the concrete value that an operator or a function needs.

use std::sync::Arc;

use super::Evaluator;
use super::audit::Demand;
use super::constraint::{Check, Test};
use super::fault::{Eval, Fault, Origin, Problem, Severity, Stop, Unknown};
use super::flow::Input;
use super::taint::Taint;
use super::vertex::{Conjunct, EnvId, Outcome, Term, VertexId};
use crate::ir::{Expr, ExprId, Target};
use crate::syntax::ast::BinaryOp;
use crate::syntax::descend;
use crate::{Data, Kind};

#[derive(Clone, PartialEq)]
pub enum Operand {
    /// With nothing unknown or sensitive in it: those travel as a `Stop` and as a taint.
    Data(Data),
    /// A struct or a list, whose members are not evaluated yet. An argument that may be of any
    /// kind is passed so too, and need not be concrete.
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
            } => self.key(self.env_above(env, up)),
            Expr::Unary(op, operand) => self.unary(id, op, operand, env),
            Expr::Binary(op, left, right) => self.binary(id, op, left, right, env),
            Expr::Interpolation(kind, parts) => self.interpolate(kind, parts, env),
            Expr::Slice(base, low, high) => self.slice(id, base, (low, high), env),
            Expr::Fails { operand, expected } => match self.fails(operand, env) {
                Ok(fails) => Ok((fails == expected).into()),
                Err(stop) => Err(stop.yielding(Kind::BOOL)),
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

    pub(super) fn wrong_kind(&self, operand: &Operand, wanted: Kind, at: ExprId) -> Stop {
        let (shown, kind) = (self.show_operand(operand), self.kind_of(operand));
        self.conflict(format!("cannot use {shown} (type {kind}) as {wanted}"), at)
    }

    fn key(&mut self, env: EnvId) -> Eval<Operand> {
        let bound = &self.envs[env];
        self.taints.absorb(Taint::sensitive_if(bound.secret));
        if bound.key == crate::ir::Label::ITSELF {
            return self.operand(bound.value, Origin::default());
        }
        match (bound.key.as_index(), self.program.labels.name(bound.key)) {
            (Some(position), _) => Ok((position as i64).into()),
            (_, Some(name)) => Ok(Data::String(name.clone()).into()),
            (None, None) => Err(Stop::Unknown(Unknown {
                kind: Kind::STRING | Kind::INT,
                source: bound.value,
            })),
        }
    }

    /// The concrete value of a vertex, with its default taken.
    pub(super) fn operand(&mut self, vertex: VertexId, at: Origin) -> Eval<Operand> {
        let chosen = self.chosen(vertex);
        if let Some(w) = self.vertices[chosen].work() {
            return self.operand_in_progress(w);
        }
        self.expand_unheld(chosen);
        self.read_pending(chosen);
        let own = &self.vertices[chosen];
        self.taints.absorb(own.taint);
        match self.outcome_as_read(chosen) {
            Outcome::Failed(fault) => Err(fault.into()),
            Outcome::Unknown(unknown, _) => Err(Stop::Unknown(unknown)),
            Outcome::Atom(atom, _) if !own.traits.provisional || chosen == vertex => {
                Ok(atom.into())
            }
            Outcome::Struct | Outcome::List if !own.traits.provisional => {
                match own.extras().shape.filter(|_| own.held.is_none()) {
                    Some(unknown) => Err(Stop::Unknown(unknown).yielding(Kind::STRUCT)),
                    None => Ok(Operand::Vertex(
                        self.whole_result(chosen)?.unwrap_or(chosen),
                    )),
                }
            }
            _ => Err(self.not_concrete(chosen, at).into()),
        }
    }

    /// An atom is final as soon as it is there. Fields can still be added, so that is observed.
    fn operand_in_progress(&mut self, w: usize) -> Eval<Operand> {
        self.feed_all(w);
        let vertex = self.stack[w].vertex;
        if let Some((atom, _)) = self.stack[w].leaf.atom.clone() {
            let taint = self.taints.union(&self.stack[w].taints);
            self.taints.absorb(taint);
            return Ok(atom.into());
        }
        let work = &self.stack[w];
        let has_members = work.length.is_some()
            || work.struct_by_default && work.leaf.kind.overlaps(Kind::STRUCT);
        if !has_members || work.unknown.is_some() {
            return Err(self.wait_for(vertex).into());
        }
        self.apply_patterns(w);
        self.observe(w, crate::ir::Label::NONE);
        self.expand_unheld(vertex);
        Ok(Operand::Vertex(vertex))
    }

    pub(super) fn not_concrete(&self, operand: VertexId, at: Origin) -> Arc<Fault> {
        let severity = match self.vertices[operand].traits.provisional {
            true => Severity::Undetermined,
            false => Severity::Incomplete,
        };
        self.fault_of(self.focus, severity, Problem::NotConcrete { operand }, [at])
    }

    pub(super) fn kind_of(&self, operand: &Operand) -> Kind {
        match operand {
            Operand::Data(data) => data.kind(),
            Operand::Vertex(vertex) => self.possible_kinds(*vertex),
        }
    }

    pub(super) fn possible_kinds(&self, vertex: VertexId) -> Kind {
        let own = &self.vertices[vertex];
        match &own.outcome {
            _ if let Some(data @ (Data::Struct(_) | Data::List(_))) = self.held(vertex) => {
                data.kind()
            }
            Outcome::Atom(atom, _) => atom.kind(),
            Outcome::Open(leaf) => leaf.kind,
            Outcome::Struct => Kind::STRUCT,
            Outcome::List => Kind::LIST,
            Outcome::Unknown(unknown, _) => unknown.kind,
            Outcome::Choice(choice) => (choice.alternatives.iter())
                .fold(Kind::NONE, |kinds, &one| kinds | self.possible_kinds(one)),
            Outcome::Failed(_) => own.kind_so_far,
            Outcome::Pending => match own.work().map(|w| &self.stack[w]) {
                Some(work) if work.length.is_some() => Kind::LIST,
                Some(work) if work.struct_by_default => Kind::STRUCT,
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

    pub(super) fn vertex_of_data(&mut self, input: Option<Input>, data: Data) -> VertexId {
        let term = self.data_from(input, data);
        let vertex = self.scratch([term]);
        self.vertices[vertex].conjuncts[0].taint = Taint::sensitive_if(self.taints.in_sensitive());
        self.expand(vertex);
        vertex
    }

    /// Adds a conjunct that has to be evaluated first.
    pub(super) fn compute(&mut self, w: usize, conjunct: Conjunct) -> Eval<()> {
        let Term::Expr(id, env) = conjunct.term else {
            // The only data that is left to a task is a null that stands for no value.
            return self.leave_unset(w, conjunct);
        };
        let test = match self.code().expr(id) {
            Expr::HostCall(..) => return self.add_host_result(w, conjunct, id, env),
            Expr::Bound(op, limit) => self.bound(op, limit, env)?,
            Expr::Builtin(builtin) => match self.code().builtins[builtin] {
                builtin if builtin.validates_with(0) => Test::Validator(builtin, Arc::new([])),
                builtin => Test::Function(builtin),
            },
            Expr::Call(callee, arguments) => match self.callee(callee, env)? {
                builtin if builtin.validates_with(arguments.len()) => {
                    Test::Validator(builtin, self.arguments(builtin, arguments, 1, env)?.into())
                }
                builtin if !self.gives_value(builtin, arguments.len()) => {
                    return self.combine(w, conjunct, builtin, arguments);
                }
                _ => return self.add_result(w, conjunct, id, env),
            },
            _ => return self.add_result(w, conjunct, id, env),
        };
        self.constrain(w, conjunct, |leaf, origin| {
            leaf.require(Check { test, origin })
        });
        Ok(())
    }

    fn add_result(&mut self, w: usize, of: Conjunct, id: ExprId, env: EnvId) -> Eval<()> {
        let (result, taint) = self.tracked(|ev| ev.eval(id, env));
        self.stack[w].taint(taint);
        let taint = self.taints.union(&[of.taint, taint]);
        if let Ok(Operand::Data(_)) | Err(Stop::Unknown(_)) = result {
            self.note_input(w, Input::Computed(id, env));
        }
        match result? {
            Operand::Data(data) => self.add_data(w, Conjunct { taint, ..of }, data),
            Operand::Vertex(vertex) => self.copy(w, Conjunct { taint, ..of }, vertex),
        }
        Ok(())
    }

    pub(super) fn bound(&mut self, op: BinaryOp, limit: ExprId, env: EnvId) -> Eval<Test> {
        let operand = self.eval(limit, env).map_err(|s| s.yielding(Kind::ANY))?;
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
            Kind::TEXT => Test::Match(op, data.clone(), self.pattern(&data, limit)?),
            _ => Test::Bound(op, data),
        })
    }

    /// `operand == _|_`: whether it is an error, is missing, or is only a type.
    fn fails(&mut self, operand: ExprId, env: EnvId) -> Eval<bool> {
        let stop = match self.resolve_soundly(operand, env) {
            Ok(vertex) => match self.soundness(vertex, operand) {
                Ok(()) => return Ok(false),
                Err(stop) => stop,
            },
            Err(stop) => stop,
        };
        let Stop::Fault(fault) = &stop else {
            return Err(stop);
        };
        match fault.severity {
            Severity::Limit | Severity::Undetermined => Err(stop),
            _ if self.awaited_work(fault).is_some() => Err(stop),
            _ => self.may_continue().map(|()| true),
        }
    }

    /// A conflict anywhere in a struct that is written in place spoils what is selected from it.
    fn resolve_soundly(&mut self, id: ExprId, env: EnvId) -> Eval<VertexId> {
        let start = self.code().path_start(id);
        if start != id && !self.code().expr(start).is_reference() {
            let whole = self.resolve(start, env)?;
            self.examine(whole, Demand::Sound)
                .fatal
                .map_or(Ok(()), Err)?;
        }
        self.resolve(id, env)
    }

    fn soundness(&mut self, vertex: VertexId, at: ExprId) -> Eval<()> {
        let vertex = self.chosen(vertex);
        let own = &self.vertices[vertex];
        let is_choice = !own.traits.provisional && matches!(own.outcome, Outcome::Choice(_));
        if is_choice || self.holds_members(vertex) {
            return Ok(());
        }
        let has_fields = matches!(own.outcome, Outcome::Struct | Outcome::List);
        if !has_fields || own.traits.provisional {
            return self.operand(vertex, at.into()).map(drop);
        }
        if self.is_unheld(vertex) {
            self.expand_unheld(vertex);
            let absent = || self.stop(Severity::Lacking, Problem::Absent, at);
            return self.has_default(vertex).then_some(()).ok_or_else(absent);
        }
        // That a struct exists says nothing of the secrets in it, unless one of them is the fault.
        let (health, read) = self.tracked(|ev| ev.examine(vertex, Demand::Complete));
        let lacking = (health.incomplete).filter(|fault| fault.severity == Severity::Lacking);
        let fault = health.fatal.or(lacking);
        let is_secret = fault.as_ref().is_some_and(|fault| fault.sensitive);
        (self.taints).absorb(if is_secret { read } else { read.reads_only() });
        match (fault, health.undecided) {
            (Some(fault), _) => Err(fault.into()),
            (None, Some(unknown)) => Err(Stop::Unknown(unknown)),
            (None, None) => Ok(()),
        }
    }
}
