//! Finds the nodes that the result of an operator, a function or an unresolved reference comes
//! from.

use super::{SourceNodes, Tracer};
use crate::eval::env::EnvId;
use crate::eval::fault::EvalStop;
use crate::eval::vertex::VertexId;
use crate::ir::{Expr, ExprId, IdRange, Label, Native, Target};
use crate::syntax::descend;

impl Tracer<'_> {
    pub(super) fn computed(&mut self, id: ExprId, env: EnvId) -> SourceNodes {
        match self.ev.code().expr(id) {
            // A loop's key, or the label that a pattern matched.
            Expr::Reference { up, .. } => self.key(self.ev.envs.above(env, up)),
            Expr::Unary(_, operand) => self.operand(operand, env),
            Expr::Binary(_, left, right) => self.operand(left, env).and(self.operand(right, env)),
            Expr::Interpolation(_, parts) | Expr::HostCall(_, parts) => self.operands(parts, env),
            Expr::Fails { operand, .. } => self.shape_sources(operand, env),
            Expr::Slice(base, ..) => self.operand(base, env).part(),
            Expr::Call(callee, arguments) => {
                let first = self.ev.code().operands[arguments].first().copied();
                match self.native(callee, env).zip(first) {
                    Some((Native::Len, of)) => self.shape_sources(of, env),
                    Some((Native::Take | Native::Drop | Native::Slice, list)) => {
                        self.operand(list, env).part()
                    }
                    Some((Native::Sort | Native::Repeat | Native::FlattenN, list)) => {
                        self.operand(list, env)
                    }
                    _ => self.operands(arguments, env),
                }
            }
            _ => SourceNodes::default(),
        }
    }

    fn native(&mut self, callee: ExprId, env: EnvId) -> Option<Native> {
        self.ev.callee(callee, env).ok()?.native()
    }

    fn key(&mut self, env: EnvId) -> SourceNodes {
        let bound = self.ev.envs[env];
        if bound.key.as_index().is_some() {
            return SourceNodes::default();
        }
        if bound.key == Label::SET_ELEMENT {
            return self.all_sources(bound.value);
        }
        self.ev.redeclare_if_orphan(bound.value);
        (self.dynamic_label(bound.value)).and(self.inherited_sources(bound.value))
    }

    fn operands(&mut self, ids: IdRange<ExprId>, env: EnvId) -> SourceNodes {
        ids.fold(SourceNodes::default(), |nodes, id| {
            nodes.and(self.operand(self.ev.code().operands[id], env))
        })
    }

    pub(super) fn operand(&mut self, id: ExprId, env: EnvId) -> SourceNodes {
        // These give data, which need not be computed again to tell where it comes from.
        let gives_data = match self.ev.code().expr(id) {
            Expr::Constant(_) => return SourceNodes::default(),
            Expr::Unary(..) | Expr::Binary(..) | Expr::Interpolation(..) => true,
            Expr::Reference { to, .. } => matches!(to, Target::Key),
            Expr::Call(callee, _) => self.native(callee, env).is_none(),
            _ => false,
        };
        descend(|| match gives_data {
            true => self.computed(id, env),
            false => self.at_target(id, env, |tracer, target| match target {
                Some(target) => tracer.all_sources(target),
                None => SourceNodes::any(),
            }),
        })
    }

    /// The nodes behind the length of a value, or whether it exists. Its members affect neither.
    fn shape_sources(&mut self, id: ExprId, env: EnvId) -> SourceNodes {
        self.at_target(id, env, |tracer, target| {
            match (target, tracer.ev.code().expr(id)) {
                (Some(target), _) => {
                    let target = tracer.ev.effective_vertex(target);
                    let nodes = tracer.inherited_sources(target).and(tracer.inputs(target));
                    nodes.and(tracer.undecided(target))
                }
                (None, Expr::Select(base, _) | Expr::Index(base, _)) => {
                    descend(|| tracer.shape_sources(base, env))
                }
                (None, _) => SourceNodes::default(),
            }
        })
    }

    /// Calls `trace_target` with the vertex that an expression leads to, or with `None` if the
    /// expression fails.
    fn at_target(
        &mut self,
        id: ExprId,
        env: EnvId,
        trace_target: impl FnOnce(&mut Tracer, Option<VertexId>) -> SourceNodes,
    ) -> SourceNodes {
        // Whether a reference reads a node's result depends on where it is made from.
        let trace = &mut *self.trace;
        self.ev.focused(self.ev.envs[env].scope, |ev| {
            let mut tracer = Tracer { ev, trace };
            match tracer.ev.resolve(id, env) {
                Err(EvalStop::Unknown(_)) => tracer.unresolved(id, env),
                target => trace_target(&mut tracer, target.ok()),
            }
        })
    }

    /// The nodes behind a reference whose target depends on an unknown.
    pub(super) fn unresolved(&mut self, id: ExprId, env: EnvId) -> SourceNodes {
        match self.ev.code().expr(id) {
            Expr::Select(base, _) | Expr::Index(base, _) => self.operand(base, env).part(),
            Expr::Reference {
                up,
                to: Target::Let(value),
            } => self.operand(value, self.ev.envs.above(env, up)),
            _ => SourceNodes::any(),
        }
    }
}
