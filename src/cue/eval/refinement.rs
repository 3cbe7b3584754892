//! Decides comparisons from what is known of an unknown: its kind, how a string starts, and the
//! bounds that a host knows.
//!
//! ```cue
//! name: "logs-\(suffix.hex)"
//! if name != "" {bucket: …}    // true, whatever the suffix turns out to be
//! ```
//!
//! The known prefix is not stored. It is found by following the inputs that `flow` records back to
//! the interpolation.

use std::cmp::Ordering;

use super::Evaluator;
use super::env::EnvId;
use super::fault::{Eval, EvalStop};
use super::flow::FlowInput;
use super::operand::Operand;
use super::vertex::VertexId;
use crate::ir::{Expr, ExprId};
use crate::syntax::ast::BinaryOp;
use crate::{Data, HostValue, Kind};

/// How many references and interpolations are followed.
const MAX_STEPS: usize = 256;

impl Evaluator {
    /// The result of `own op other`, if `own` is unknown and the result is certain all the same.
    /// `flip` reverses the ordering if the operands were written the other way round.
    pub(super) fn decide_unknown(
        &mut self,
        op: BinaryOp,
        flip: fn(Ordering) -> Ordering,
        (id, env): (ExprId, EnvId),
        own: &Eval<Operand>,
        other: &Eval<Operand>,
    ) -> Option<bool> {
        let (Err(EvalStop::Unknown(unknown)), Ok(Operand::Data(other)), None) =
            (own, other, &self.judging)
        else {
            return None;
        };
        let test = match op {
            BinaryOp::Equal => Ordering::is_eq,
            BinaryOp::NotEqual => Ordering::is_ne,
            BinaryOp::Less => Ordering::is_lt,
            BinaryOp::LessEqual => Ordering::is_le,
            BinaryOp::Greater => Ordering::is_gt,
            BinaryOp::GreaterEqual => Ordering::is_ge,
            _ => return None,
        };
        let differs = match other {
            Data::Number(number) if unknown.kind.overlaps(Kind::NUMBER) => {
                return (self.host_operand(id, env)?).compare(number, &|order| test(flip(order)));
            }
            Data::String(text) if unknown.kind == Kind::STRING => {
                !text.starts_with(&self.prefix(FlowInput::Computed(id, env)))
            }
            other => !unknown.kind.overlaps(other.kind()),
        };
        (differs && matches!(op, BinaryOp::Equal | BinaryOp::NotEqual))
            .then_some(op == BinaryOp::NotEqual)
    }

    fn host_operand(&mut self, id: ExprId, env: EnvId) -> Option<HostValue> {
        match self.code().expr(id) {
            Expr::HostCall(..) => self.call_host(id, env).ok(),
            expr if expr.is_reference() => {
                let vertex = self.resolve(id, env).ok()?;
                self.annotation(vertex)
            }
            _ => None,
        }
    }

    /// The text that an unknown string is sure to start with.
    pub(super) fn prefix(&mut self, input: FlowInput) -> String {
        self.follow_prefix(input, &mut { MAX_STEPS })
    }

    fn follow_prefix(&mut self, input: FlowInput, steps_left: &mut usize) -> String {
        let Some(left) = steps_left.checked_sub(1) else {
            return String::new();
        };
        *steps_left = left;
        let next = match input {
            FlowInput::Leaf(vertex) => match self.annotation(vertex) {
                Some(value) => return value.prefix().to_owned(),
                None => self.first_input(vertex),
            },
            FlowInput::Via(origin) => self.flows.inputs(origin).next(),
            FlowInput::Computed(id, env) => match self.code().expr(id) {
                Expr::Interpolation(Kind::STRING, parts) => {
                    let mut known = String::new();
                    for part in parts
                        .map(|part| self.code().operands[part])
                        .collect::<Vec<_>>()
                    {
                        match self.text_of(part, env) {
                            Ok(Data::String(text)) => known.push_str(&text),
                            _ => {
                                return known
                                    + &self
                                        .follow_prefix(FlowInput::Computed(part, env), steps_left);
                            }
                        }
                    }
                    return known;
                }
                Expr::HostCall(..) => {
                    let value = self.host_operand(id, env);
                    return value.map_or_else(String::new, |it| it.prefix().to_owned());
                }
                expr if expr.is_reference() => self.resolve(id, env).ok().map(FlowInput::Leaf),
                _ => None,
            },
            _ => None,
        };
        next.map_or_else(String::new, |next| self.follow_prefix(next, steps_left))
    }

    /// One input of a string. All conjuncts of a string have the same value, so any will do, unless
    /// a disjunction is involved.
    fn first_input(&mut self, vertex: VertexId) -> Option<FlowInput> {
        let vertex = self.current_vertex(vertex);
        let own = &self.vertices[vertex];
        let noted = own.inputs.and_then(|list| self.flows.inputs(list).next());
        let handed_down = || {
            own.conjuncts
                .iter()
                .find_map(|it| self.flows.of_term(it.term))
        };
        noted.or_else(handed_down).filter(|_| {
            !own.flags.from_disjunction && own.extras().undecided_alternatives.is_empty()
        })
    }
}
