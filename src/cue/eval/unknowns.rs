//! Tells the host what is already certain about a value that depends on an unknown.
//!
//! ```cue
//! a: [if site.big {"x"}, words.gold] // of unknown length, but sure to hold `words.gold`
//! b: site.hex                        // a value
//! c: !=site.hex                      // as unknown as `b`, and never more than a constraint
//! ```

use rustc_hash::FxHashSet;

use super::vertex::{ConjunctTerm, VertexId, VertexOutcome};
use super::{Evaluator, Value};
use crate::ir::{Builtin, Expr, Native};
use crate::syntax::ast::BinaryOp;

/// Whether a call is concrete only if all of its arguments are.
fn needs_all(builtin: Builtin) -> bool {
    matches!(
        builtin.native(),
        None | Some(Native::Concat | Native::FlattenN)
    )
}

impl Evaluator {
    /// The bodies that an unknown keeps from applying to a value, evaluated as if they had applied.
    pub fn waiting_bodies(&mut self, value: Value) -> Vec<Value> {
        let (vertex, _) = self.tracked(|ev| ev.effective_vertex(value.0));
        let mut owners = vec![vertex];
        if let VertexOutcome::Unknown(..) = self.vertices[vertex].outcome {
            let copies = self.copies(value).into_iter().map(|copy| copy.0);
            owners.extend(copies.filter(|&copy| self.is_unknown_leaf(copy)));
        }
        let bodies = owners.into_iter().flat_map(|owner| self.speculate(owner));
        bodies.map(Value).collect()
    }

    /// The values that must be concrete for an unknown value to become concrete, whatever the
    /// unknown turns out to be. They are the members that it is sure to have, and the operands that
    /// it is computed from.
    pub fn certain_parts(&mut self, value: Value) -> Vec<Value> {
        let (vertex, _) = self.tracked(|ev| ev.effective_vertex(value.0));
        let mut parts = self.speculate_where(vertex, |blocked| blocked.is_certain);
        if let VertexOutcome::Struct = self.vertices[vertex].outcome {
            parts.extend(self.members(vertex).into_iter().map(|(_, member)| member));
        } else {
            let operands = |ev: &mut Self| ev.focused(vertex, |ev| ev.needed_operands(vertex));
            parts.extend(self.tracked(operands).0);
        }
        parts.into_iter().map(Value).collect()
    }

    /// Whether this is an unknown without fields. A reference takes its outcome, and copies neither
    /// its conjuncts nor its blocked bodies.
    fn is_unknown_leaf(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        matches!(own.outcome, VertexOutcome::Unknown(..)) && own.arcs().is_empty()
    }

    fn needed_operands(&mut self, vertex: VertexId) -> Vec<VertexId> {
        let mut found = Vec::new();
        for conjunct in self.flat_conjuncts(vertex).into_iter().rev() {
            let ConjunctTerm::Expr(id, env) = conjunct.term else {
                continue;
            };
            let mut operands = match self.code().expr(id) {
                Expr::Interpolation(_, parts) => self.code().operands[parts].to_vec(),
                Expr::Binary(BinaryOp::Add, left, right) => vec![left, right],
                Expr::Call(callee, arguments) if self.callee(callee, env).is_ok_and(needs_all) => {
                    self.code().operands[arguments].to_vec()
                }
                expr if expr.is_reference() => {
                    // Any other target is copied, so it may be incomplete by itself and be
                    // completed here.
                    let target = self.resolve(id, env).ok();
                    found.extend(target.filter(|&target| self.is_unknown_leaf(target)));
                    continue;
                }
                _ => continue,
            };
            operands.retain(|&operand| self.code().constant(operand).is_none());
            let operands = operands.into_iter();
            found.extend(operands.filter_map(|operand| self.resolve(operand, env).ok()));
        }
        found
    }

    /// Whether it is made of types, bounds, validators and alternatives alone. What a waiting
    /// comprehension would add does not count.
    pub fn is_only_constrained(&mut self, value: Value) -> bool {
        let answer = |ev: &mut Self| ev.focused(value.0, |ev| ev.has_only_constraints(value.0));
        self.tracked(answer).0
    }

    fn has_only_constraints(&mut self, vertex: VertexId) -> bool {
        let mut seen = FxHashSet::default();
        let mut terms = vec![ConjunctTerm::Copy(vertex)];
        while let Some(term) = terms.pop() {
            let (id, env) = match term {
                ConjunctTerm::Expr(id, env) => (id, env),
                ConjunctTerm::Copy(target) if seen.insert(target) => {
                    self.redeclare_if_orphan(target);
                    terms.extend(self.flat_conjuncts(target).iter().map(|c| c.term));
                    continue;
                }
                ConjunctTerm::Copy(_) | ConjunctTerm::Placeholder(..) => continue,
                ConjunctTerm::Data(_) | ConjunctTerm::Snapshot(_) | ConjunctTerm::Elements(_) => {
                    return false;
                }
            };
            match self.code().expr(id) {
                Expr::Type(_) | Expr::Bound(..) | Expr::Builtin(_) | Expr::Disjunction(_) => {}

                Expr::Call(callee, arguments) => match self.callee(callee, env) {
                    Ok(builtin) if !self.gives_value(builtin, arguments.len()) => {}
                    _ => return false,
                },
                expr if expr.is_reference() => match self.resolve(id, env) {
                    Ok(target) => terms.push(ConjunctTerm::Copy(target)),
                    Err(_) => return false,
                },
                _ => return false,
            }
        }
        true
    }
}
