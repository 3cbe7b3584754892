//! *Lifts* a value: converts it to one of the host's. Each unknown or sensitive part is marked at
//! its own position.

use std::sync::Arc;

use crate::eval::env::EnvId;
use crate::eval::fault::{Eval, EvalStop, FaultDetail, Severity, ValueOrigin, all};
use crate::eval::flow::FlowInput;
use crate::eval::operand::Operand;
use crate::eval::vertex::{Members, VertexId, VertexState};
use crate::eval::{Evaluator, Value};
use crate::ir::{Expr, ExprId, Label, Target};
use crate::syntax::descend;
use crate::{Data, Diagnostics, Extension, HostValue, HostValueParts, Kind};

impl Evaluator {
    /// The host's value of a concrete value.
    pub fn lift(&mut self, value: Value) -> Result<Option<HostValue>, Diagnostics> {
        let Some(extension) = self.code().extension.clone() else {
            return Ok(None);
        };
        let lift = |ev: &mut Self| ev.lift_vertex(&*extension, value.0, ValueOrigin::default());
        match self.tracked(lift).0 {
            Ok(lifted) => Ok(Some(lifted)),
            Err(EvalStop::Fault(fault)) => Err(Diagnostics(self.explain_each(&fault, value.0))),
            Err(EvalStop::Unknown(_)) => Ok(None),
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
            } => self.envs[self.envs.above(env, up)].key != Label::SET_ELEMENT,
            _ => false,
        };
        let (operand, taint) = self.tracked(|ev| match is_scalar {
            true => ev.eval(id, env),
            false => ev.resolve(id, env).map(Operand::Vertex),
        });
        self.taints.absorb(taint.reads_only());
        let (parts, input) = match operand {
            Ok(Operand::Data(data)) => (HostValueParts::Scalar(data), FlowInput::Computed(id, env)),
            Ok(Operand::Vertex(vertex)) => {
                let value = self.lift_vertex(extension, vertex, id.into())?;
                return Ok(match taint.is_sensitive() {
                    true => extension.assemble(HostValueParts::Whole(value), true, None),
                    false => value,
                });
            }
            Err(EvalStop::Unknown(unknown)) => {
                let input = if is_scalar {
                    FlowInput::Computed
                } else {
                    FlowInput::Unresolved
                };
                (
                    self.unknown_parts(unknown.kind, FlowInput::Computed(id, env)),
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
        at: ValueOrigin,
    ) -> Eval<HostValue> {
        self.step()?;
        if let Some((value, reads)) = self.annotations.lifted(vertex) {
            self.taints.absorb(reads);
            return Ok(value);
        }
        let (lifted, reads) =
            self.tracked(|ev| descend(|| ev.lift_uncached(extension, vertex, at)));
        self.taints.absorb(reads);
        let (value, is_assembled) = lifted?;
        // A loop may read the same collection in every round.
        if is_assembled && self.vertices[vertex].state == VertexState::Done {
            self.annotations
                .remember_lifted(vertex, value.clone(), reads);
            self.cells.add_host_reader(vertex, self.taints.reads(reads));
        }
        Ok(value)
    }

    /// Lifts a vertex, and says whether the value was assembled from members, which is worth
    /// caching.
    fn lift_uncached(
        &mut self,
        extension: &dyn Extension,
        vertex: VertexId,
        at: ValueOrigin,
    ) -> Eval<(HostValue, bool)> {
        let ((operand, chosen), taint) =
            self.tracked(|ev| (ev.operand(vertex, at), ev.effective_vertex(vertex)));
        self.taints.absorb(taint.reads_only());
        let holder = match operand {
            Ok(Operand::Vertex(whole)) => whole,
            _ => chosen,
        };
        let parts = match (operand, self.annotation(holder)) {
            (Err(EvalStop::Fault(fault)), _) => return Err(fault.into()),
            (_, Some(value)) => HostValueParts::Whole(value),
            (Ok(Operand::Data(data)), None) => HostValueParts::Scalar(data),
            (Err(EvalStop::Unknown(unknown)), None) => {
                self.unknown_parts(unknown.kind, FlowInput::Leaf(holder))
            }
            (Ok(Operand::Vertex(whole)), None) => self.lift_members(extension, whole, at)?,
        };
        let is_assembled = matches!(parts, HostValueParts::List(_) | HostValueParts::Struct(_));
        let is_sensitive = taint.is_sensitive() || self.vertices[holder].taint.is_sensitive();
        let origin = match &parts {
            HostValueParts::Whole(value) if value.origin().is_some() => None,
            _ => self.new_origin(FlowInput::Leaf(vertex)),
        };
        Ok((
            extension.assemble(parts, is_sensitive, origin),
            is_assembled,
        ))
    }

    fn unknown_parts(&mut self, kind: Kind, input: FlowInput) -> HostValueParts {
        match kind == Kind::STRING {
            true => HostValueParts::Prefix(self.prefix(input)),
            false => HostValueParts::Scalar(Data::Unknown(kind)),
        }
    }

    fn lift_members(
        &mut self,
        extension: &dyn Extension,
        whole: VertexId,
        at: ValueOrigin,
    ) -> Eval<HostValueParts> {
        if let Some((_, unmet)) = self.missing_required_field(whole) {
            return Err(self
                .fault_of(unmet, Severity::Incomplete, FaultDetail::Required, [at])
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
    ) -> HostValueParts {
        if self.possible_kinds(whole) == Kind::LIST {
            return HostValueParts::List(values);
        }
        let name = |&(label, _): &(_, _)| self.program.labels.name(label).cloned();
        let names = members
            .iter()
            .map(name)
            .map(Option::<Arc<str>>::unwrap_or_default);
        HostValueParts::Struct(names.zip(values).collect())
    }
}
