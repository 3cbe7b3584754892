//! Approximates an argument of a host's function that has failed, so that its type is still known.
//!
//! A host's conditional may take its type from both of its branches, even if the one that it does
//! not choose has no value. `["\(missing)", 1]` is then still a list of a string and a number.

use crate::eval::Evaluator;
use crate::eval::env::EnvId;
use crate::eval::fault::ValueOrigin;
use crate::eval::operand::Operand;
use crate::eval::vertex::{ConjunctTerm, VertexId, VertexOutcome};
use crate::ir::{Expr, ExprId};
use crate::syntax::ast::{BinaryOp, UnaryOp};
use crate::syntax::descend;
use crate::{Data, Extension, HostValue, HostValueParts, Kind};

impl Evaluator {
    /// Each part that fails is an unknown of the kind that its expression would have given.
    pub(super) fn approximate(
        &mut self,
        extension: &dyn Extension,
        id: ExprId,
        env: EnvId,
    ) -> HostValue {
        let kind = match self.code().expr(id) {
            Expr::HostCall(function, arguments) => {
                let approximate =
                    |call: &mut super::HostCall| extension.approximate(function, call);
                return descend(|| {
                    self.with_host_call(extension, (id, arguments), env, approximate)
                });
            }
            Expr::Struct(_) | Expr::List { .. } => {
                let literal = self.temporary(id, env);
                return self.approximate_members(extension, literal);
            }
            Expr::Select(base, _) | Expr::Index(base, _)
                if !self.code().expr(self.code().path_start(id)).is_reference() =>
            {
                let whole = descend(|| self.approximate(extension, base, env));
                return self
                    .member_of(&whole, id, env)
                    .unwrap_or_else(|| unknown(extension, Kind::ANY));
            }
            Expr::Interpolation(kind, _) => kind,
            Expr::Unary(UnaryOp::Not, _) => Kind::BOOL,
            Expr::Binary(op, ..) if op.precedence() <= BinaryOp::Equal.precedence() => Kind::BOOL,
            Expr::Unary(..) | Expr::Binary(..) => Kind::NUMBER,
            _ => Kind::ANY,
        };
        unknown(extension, kind)
    }

    /// What a selector or an index takes from a value.
    fn member_of(&mut self, whole: &HostValue, step: ExprId, env: EnvId) -> Option<HostValue> {
        match self.code().expr(step) {
            Expr::Select(_, label) => whole.field(self.program.labels.name(label)?),
            Expr::Index(_, key) => match self.eval(key, env).ok()? {
                Operand::Data(Data::String(name)) => whole.field(&name),
                Operand::Data(Data::Number(index)) => {
                    whole.element(index.to_i64()?.try_into().ok()?)
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn approximate_members(&mut self, extension: &dyn Extension, literal: VertexId) -> HostValue {
        let literal = self.current_vertex(literal);
        if !matches!(
            self.vertices[literal].outcome,
            VertexOutcome::Struct | VertexOutcome::List
        ) {
            return unknown(extension, Kind::ANY);
        }
        let members = self.members(literal);
        let values = members.iter().map(|&(_, member)| {
            let lifted = self.lift_vertex(extension, member, ValueOrigin::default());
            lifted.unwrap_or_else(|_| {
                match self.vertices[member].conjuncts.first().map(|it| it.term) {
                    Some(ConjunctTerm::Expr(id, env)) => {
                        descend(|| self.approximate(extension, id, env))
                    }
                    _ => unknown(extension, Kind::ANY),
                }
            })
        });
        let values = values.collect();
        extension.assemble(self.host_parts(literal, &members, values), false, None)
    }
}

fn unknown(extension: &dyn Extension, kind: Kind) -> HostValue {
    extension.assemble(
        HostValueParts::Scalar(Data::Unknown(kind | Kind::NULL)),
        false,
        None,
    )
}
