//! What is known of an unknown: its kind, how a string starts, and the bounds that a host knows.
//!
//! ```cue
//! name: "logs-\(suffix.hex)"
//! if name != "" {bucket: …}    // true, whatever the suffix turns out to be
//! ```
//!
//! Nothing is kept for this. The inputs that `flow` notes lead back to the interpolation.

use std::cmp::Ordering;

use super::Evaluator;
use super::fault::{Eval, Stop};
use super::flow::Input;
use super::operand::Operand;
use super::vertex::{EnvId, VertexId};
use crate::ir::{Expr, ExprId};
use crate::syntax::ast::BinaryOp;
use crate::{Data, HostValue, Kind};

/// How many references and interpolations are followed.
const MAX_STEPS: usize = 256;

impl Evaluator {
    /// The result of `OWN op OTHER`, if `own` is unknown and it is sure all the same. `flip` turns
    /// the order round, for operands that were written the other way.
    pub(super) fn decide_unknown(
        &mut self,
        op: BinaryOp,
        flip: fn(Ordering) -> Ordering,
        (id, env): (ExprId, EnvId),
        own: &Eval<Operand>,
        other: &Eval<Operand>,
    ) -> Option<bool> {
        let (Err(Stop::Unknown(unknown)), Ok(Operand::Data(other)), None) =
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
                !text.starts_with(&self.prefix(Input::Computed(id, env)))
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

    pub(super) fn prefix(&mut self, input: Input) -> String {
        self.follow_prefix(input, &mut { MAX_STEPS })
    }

    fn follow_prefix(&mut self, input: Input, steps_left: &mut usize) -> String {
        let Some(left) = steps_left.checked_sub(1) else {
            return String::new();
        };
        *steps_left = left;
        let next = match input {
            Input::Leaf(vertex) => match self.annotation(vertex) {
                Some(value) => return value.prefix().to_owned(),
                None => self.first_input(vertex),
            },
            Input::Via(origin) => self.flows.inputs(origin).next(),
            Input::Computed(id, env) => match self.code().expr(id) {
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
                                    + &self.follow_prefix(Input::Computed(part, env), steps_left);
                            }
                        }
                    }
                    return known;
                }
                Expr::HostCall(..) => {
                    let value = self.host_operand(id, env);
                    return value.map_or_else(String::new, |it| it.prefix().to_owned());
                }
                expr if expr.is_reference() => self.resolve(id, env).ok().map(Input::Leaf),
                _ => None,
            },
            _ => None,
        };
        next.map_or_else(String::new, |next| self.follow_prefix(next, steps_left))
    }

    /// All that is unified in a string has the same value, so any of its inputs will do.
    fn first_input(&mut self, vertex: VertexId) -> Option<Input> {
        let vertex = self.current(vertex);
        let own = &self.vertices[vertex];
        let noted = own.inputs.and_then(|list| self.flows.inputs(list).next());
        let handed_down = || {
            own.conjuncts
                .iter()
                .find_map(|it| self.flows.of_term(it.term))
        };
        noted
            .or_else(handed_down)
            .filter(|_| !own.traits.chosen && own.extras().contenders.is_empty())
    }
}
