//! Reads a value as one of the host's. What is unknown or sensitive in it is marked where it is.

use std::sync::Arc;

use crate::eval::fault::{Eval, Origin, Problem, Severity, Stop, all};
use crate::eval::flow::Input;
use crate::eval::operand::Operand;
use crate::eval::vertex::{EnvId, Members, State, VertexId};
use crate::eval::{Evaluator, Value};
use crate::ir::{Expr, ExprId, Label, Target};
use crate::syntax::descend;
use crate::{Data, Diagnostics, Extension, HostValue, Kind, Parts};

impl Evaluator {
    /// The host's value of a concrete value.
    pub fn lift(&mut self, value: Value) -> Result<Option<HostValue>, Diagnostics> {
        let Some(extension) = self.code().extension.clone() else {
            return Ok(None);
        };
        let lift = |ev: &mut Self| ev.lift_vertex(&*extension, value.0, Origin::default());
        match self.tracked(lift).0 {
            Ok(lifted) => Ok(Some(lifted)),
            Err(Stop::Fault(fault)) => Err(Diagnostics(self.explain_each(&fault, value.0))),
            Err(Stop::Unknown(_)) => Ok(None),
        }
    }

    pub(super) fn lift_expression(
        &mut self,
        extension: &dyn Extension,
        id: ExprId,
        env: EnvId,
    ) -> Eval<HostValue> {
        let is_scalar = match self.code().expr(id) {
            Expr::HostCall(..) => return descend(|| self.call_host(id, env)),
            Expr::Constant(constant) => !self.code().constants[constant]
                .kind()
                .within(Kind::COMPOSITE),
            Expr::Unary(..) | Expr::Binary(..) | Expr::Interpolation(..) => true,
            Expr::Reference {
                up,
                to: Target::Key,
            } => self.envs[self.env_above(env, up)].key != Label::ITSELF,
            _ => false,
        };
        let (operand, taint) = self.tracked(|ev| match is_scalar {
            true => ev.eval(id, env),
            false => ev.resolve(id, env).map(Operand::Vertex),
        });
        self.taints.absorb(taint.reads_only());
        let (parts, input) = match operand {
            Ok(Operand::Data(data)) => (Parts::Scalar(data), Input::Computed(id, env)),
            Ok(Operand::Vertex(vertex)) => {
                let value = self.lift_vertex(extension, vertex, id.into())?;
                return Ok(match taint.is_sensitive() {
                    true => extension.assemble(Parts::Whole(value), true, None),
                    false => value,
                });
            }
            Err(Stop::Unknown(unknown)) => {
                let input = if is_scalar {
                    Input::Computed
                } else {
                    Input::Unresolved
                };
                (
                    self.unknown_parts(unknown.kind, Input::Computed(id, env)),
                    input(id, env),
                )
            }
            Err(fault) => return Err(fault),
        };
        Ok(extension.assemble(parts, taint.is_sensitive(), self.new_origin(input)))
    }

    pub(super) fn lift_vertex(
        &mut self,
        extension: &dyn Extension,
        vertex: VertexId,
        at: Origin,
    ) -> Eval<HostValue> {
        self.step()?;
        if let Some((value, reads)) = self.annotations.lifted.get(&vertex).cloned() {
            self.taints.absorb(reads);
            return Ok(value);
        }
        let (lifted, reads) = self.tracked(|ev| descend(|| ev.lift_anew(extension, vertex, at)));
        self.taints.absorb(reads);
        let (value, is_assembled) = lifted?;
        // A loop may read the same collection in every round.
        if is_assembled && self.vertices[vertex].state == State::Done {
            self.annotations
                .lifted
                .insert(vertex, (value.clone(), reads));
            self.cells.add_lifter(vertex, self.taints.reads(reads));
        }
        Ok(value)
    }

    /// Also says whether the value was put together from members.
    fn lift_anew(
        &mut self,
        extension: &dyn Extension,
        vertex: VertexId,
        at: Origin,
    ) -> Eval<(HostValue, bool)> {
        let ((operand, chosen), taint) =
            self.tracked(|ev| (ev.operand(vertex, at), ev.chosen(vertex)));
        self.taints.absorb(taint.reads_only());
        let holder = match operand {
            Ok(Operand::Vertex(whole)) => whole,
            _ => chosen,
        };
        let parts = match (operand, self.annotation(holder)) {
            (Err(Stop::Fault(fault)), _) => return Err(fault.into()),
            (_, Some(value)) => Parts::Whole(value),
            (Ok(Operand::Data(data)), None) => Parts::Scalar(data),
            (Err(Stop::Unknown(unknown)), None) => {
                self.unknown_parts(unknown.kind, Input::Leaf(holder))
            }
            (Ok(Operand::Vertex(whole)), None) => self.lift_members(extension, whole, at)?,
        };
        let is_assembled = matches!(parts, Parts::List(_) | Parts::Struct(_));
        let is_sensitive = taint.is_sensitive() || self.vertices[holder].taint.is_sensitive();
        let origin = match &parts {
            Parts::Whole(value) if value.origin().is_some() => None,
            _ => self.new_origin(Input::Leaf(vertex)),
        };
        Ok((
            extension.assemble(parts, is_sensitive, origin),
            is_assembled,
        ))
    }

    fn unknown_parts(&mut self, kind: Kind, input: Input) -> Parts {
        match kind == Kind::STRING {
            true => Parts::Prefix(self.prefix(input)),
            false => Parts::Scalar(Data::Unknown(kind)),
        }
    }

    fn lift_members(
        &mut self,
        extension: &dyn Extension,
        whole: VertexId,
        at: Origin,
    ) -> Eval<Parts> {
        if let Some((_, unmet)) = self.unmet_field(whole) {
            return Err(self
                .fault_of(unmet, Severity::Incomplete, Problem::Required, [at])
                .into());
        }
        let members = self.members(whole);
        let values = all((members.iter()).map(|&(_, it)| self.lift_vertex(extension, it, at)))?;
        self.validate(whole)?;
        Ok(self.host_parts(whole, &members, values))
    }

    pub(super) fn host_parts(
        &self,
        whole: VertexId,
        members: &Members,
        values: Vec<HostValue>,
    ) -> Parts {
        if self.possible_kinds(whole) == Kind::LIST {
            return Parts::List(values);
        }
        let name = |&(label, _): &(_, _)| self.program.labels.name(label).cloned();
        let names = members
            .iter()
            .map(name)
            .map(Option::<Arc<str>>::unwrap_or_default);
        Parts::Struct(names.zip(values).collect())
    }
}
