//! What is known of the start of an unknown string.
//!
//! ```cue
//! name: "logs-\(suffix.hex)"
//! if name != "" {bucket: …}    // true, whatever the suffix turns out to be
//! ```
//!
//! Nothing is kept for this. The inputs that `flow` notes lead back to the interpolation.

use super::Evaluator;
use super::fault::{Eval, Stop};
use super::flow::Input;
use super::operand::Operand;
use super::vertex::{EnvId, VertexId};
use crate::ir::{Expr, ExprId};
use crate::{Data, Kind};

/// How many references and interpolations are followed.
const MAX_STEPS: usize = 256;

impl Evaluator {
    /// Whether an expression, whose value is unknown, is sure to differ from another's.
    pub(super) fn cannot_equal(
        &mut self,
        id: ExprId,
        env: EnvId,
        own: &Eval<Operand>,
        other: &Eval<Operand>,
    ) -> bool {
        let (Err(Stop::Unknown(unknown)), Ok(Operand::Data(other)), None) =
            (own, other, &self.judging)
        else {
            return false;
        };
        match other {
            Data::Number(_) => !unknown.kind.overlaps(Kind::NUMBER),
            Data::String(text) if unknown.kind == Kind::STRING => {
                !text.starts_with(&self.prefix(Input::Computed(id, env), &mut { MAX_STEPS }))
            }
            other => !unknown.kind.overlaps(other.kind()),
        }
    }

    fn prefix(&mut self, input: Input, steps_left: &mut usize) -> String {
        let Some(left) = steps_left.checked_sub(1) else {
            return String::new();
        };
        *steps_left = left;
        let next = match input {
            Input::Leaf(vertex) => self.first_input(vertex),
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
                                    + &self.prefix(Input::Computed(part, env), steps_left);
                            }
                        }
                    }
                    return known;
                }
                expr if expr.is_reference() => self.resolve(id, env).ok().map(Input::Leaf),
                _ => None,
            },
            _ => None,
        };
        next.map_or_else(String::new, |next| self.prefix(next, steps_left))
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
