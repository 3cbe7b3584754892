//! `close`, `and`, `or` and `error`, which make constraints rather than values.

use super::SchemaArgument;
use crate::Kind;
use crate::eval::Evaluator;
use crate::eval::closedness::LayerRole;
use crate::eval::disjunction::Arms;
use crate::eval::env::EnvId;
use crate::eval::explain::{REDACTED, UNKNOWN};
use crate::eval::fault::{Eval, EvalStop, Severity};
use crate::eval::flow::FlowInput;
use crate::eval::operators::bytes_of;
use crate::eval::order::TurnTiming;
use crate::eval::vertex::{Conjunct, ConjunctTerm};
use crate::ir::{Builtin, Expr, ExprId, IdRange, Native};

impl Evaluator {
    /// Adds a conjunct at once if it is a plain call of `close`, and says whether it was.
    pub(in crate::eval) fn add_close(&mut self, frame: usize, call: Conjunct) -> bool {
        let code = self.code();
        if let ConjunctTerm::Expr(id, env) = call.term
            && let Expr::Call(callee, arguments) = code.expr(id)
            && let (Expr::Builtin(builtin), &[argument]) =
                (code.expr(callee), &code.operands[arguments])
            && code.builtins[builtin].native() == Some(Native::Close)
        {
            self.add_closed(frame, call, argument, env);
            return true;
        }
        false
    }

    fn add_closed(&mut self, frame: usize, call: Conjunct, argument: ExprId, env: EnvId) {
        let role = LayerRole::Close(argument, self.vertices[self.stack[frame].vertex].depth);
        let closed = Conjunct {
            enclosure: self.enclosures.enter(call.enclosure, role),
            ..call.with(ConjunctTerm::Expr(argument, env))
        };
        // Narrowing the kind is no evidence that a recursion ends, so the conjunct is passed as
        // cyclic.
        self.narrow(
            frame,
            Conjunct {
                cyclic: true,
                ..call
            },
            Kind::STRUCT,
        );
        let turn = self.stack[frame].arrivals.enqueue(TurnTiming::AtOnce);
        self.in_turn(frame, turn, |ev| ev.add(frame, closed));
    }

    /// Adds a call of `close`, `and` or `or` to the vertex.
    pub(in crate::eval) fn combine(
        &mut self,
        frame: usize,
        call: Conjunct,
        builtin: Builtin,
        arguments: IdRange<ExprId>,
    ) -> Eval<()> {
        let (ConjunctTerm::Expr(at, env), &[argument]) =
            (call.term, &self.code().operands[arguments])
        else {
            return Ok(());
        };
        if builtin.native() == Some(Native::Close) {
            self.add_closed(frame, call, argument, env);
            return Ok(());
        }
        let (list, taint) = self.tracked(|ev| ev.arguments(builtin, arguments, 0, env));
        self.taints.absorb(taint);
        let call = Conjunct {
            taint: self.taints.union(&[call.taint, taint]),
            ..call
        };
        if let Err(EvalStop::Unknown(_)) = list {
            self.note_input(frame, FlowInput::Blocked);
        }
        let list = list.map_err(|stop| stop.with_result_kind(Kind::ANY))?;
        let elements: Vec<_> = list
            .into_iter()
            .flat_map(|list| self.elements_of(list))
            .collect();
        match builtin.native() {
            Some(Native::Or) if elements.is_empty() => {
                return Err(self.stop(Severity::Incomplete, "empty list in call to or", at));
            }
            Some(Native::Or) => {
                let arms = Arms::Computed(self.elements.extend(elements));
                self.defer_disjunction(frame, call, arms);
            }
            _ => {
                for vertex in elements {
                    let schema = SchemaArgument {
                        vertex,
                        written: argument,
                    };
                    let part = self.schema_conjunct(call, schema, self.stack[frame].vertex);
                    self.add(frame, part);
                }
            }
        }
        Ok(())
    }

    /// The fault of `error(message)`. A part of the message that is sensitive, unknown or faulty is
    /// replaced by other text.
    pub(super) fn raise(&mut self, at: ExprId, message: ExprId, env: EnvId) -> EvalStop {
        let parts = match self.code().expr(message) {
            Expr::Interpolation(_, parts) => self.code().operands[parts].to_vec(),
            _ => vec![message],
        };
        let mut text = String::new();
        for part in parts {
            let (value, taint) = self.tracked(|ev| ev.text_of(part, env));
            self.taints.absorb(taint.reads_only());
            match value {
                _ if taint.is_sensitive() => text += REDACTED,
                Ok(value) => text += &String::from_utf8_lossy(bytes_of(&value)),
                Err(EvalStop::Unknown(_)) => text += UNKNOWN,
                Err(EvalStop::Fault(_)) => text += self.code().text(part),
            }
        }
        self.stop(Severity::Raised, text, at)
    }
}
