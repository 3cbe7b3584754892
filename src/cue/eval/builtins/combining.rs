//! `close`, `and`, `or` and `error`, which make constraints rather than values.

use super::Schema;
use crate::Kind;
use crate::eval::Evaluator;
use crate::eval::closedness::Role;
use crate::eval::disjunction::Arms;
use crate::eval::explain::{REDACTED, UNKNOWN};
use crate::eval::fault::{Eval, Severity, Stop};
use crate::eval::flow::Input;
use crate::eval::operators::bytes_of;
use crate::eval::order::Timing;
use crate::eval::vertex::{Conjunct, EnvId, Term};
use crate::ir::{Builtin, Expr, ExprId, Native, Run};

impl Evaluator {
    /// Adds a conjunct at once if it is a plain call of `close`, and says whether it was.
    pub(in crate::eval) fn add_close(&mut self, w: usize, call: Conjunct) -> bool {
        let code = self.code();
        if let Term::Expr(id, env) = call.term
            && let Expr::Call(callee, arguments) = code.expr(id)
            && let (Expr::Builtin(builtin), &[argument]) =
                (code.expr(callee), &code.operands[arguments])
            && code.builtins[builtin].native() == Some(Native::Close)
        {
            self.add_closed(w, call, argument, env);
            return true;
        }
        false
    }

    fn add_closed(&mut self, w: usize, call: Conjunct, argument: ExprId, env: EnvId) {
        let role = Role::Close(argument, self.vertices[self.stack[w].vertex].depth);
        let closed = Conjunct {
            enclosure: self.enclosures.enter(call.enclosure, role),
            ..call.with(Term::Expr(argument, env))
        };
        // As a type it says nothing of where a recursion ends.
        self.narrow(
            w,
            Conjunct {
                cyclic: true,
                ..call
            },
            Kind::STRUCT,
        );
        let turn = self.stack[w].arrivals.enqueue(Timing::AtOnce);
        self.in_turn(w, turn, |ev| ev.add(w, closed));
    }

    pub(in crate::eval) fn combine(
        &mut self,
        w: usize,
        call: Conjunct,
        builtin: Builtin,
        arguments: Run<ExprId>,
    ) -> Eval<()> {
        let (Term::Expr(at, env), &[argument]) = (call.term, &self.code().operands[arguments])
        else {
            return Ok(());
        };
        if builtin.native() == Some(Native::Close) {
            self.add_closed(w, call, argument, env);
            return Ok(());
        }
        let (list, taint) = self.tracked(|ev| ev.arguments(builtin, arguments, 0, env));
        self.taints.absorb(taint);
        let call = Conjunct {
            taint: self.taints.union(&[call.taint, taint]),
            ..call
        };
        if let Err(Stop::Unknown(_)) = list {
            self.note_input(w, Input::Blocked);
        }
        let list = list.map_err(|stop| stop.yielding(Kind::ANY))?;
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
                self.put_off_disjunction(w, call, arms);
            }
            _ => {
                for vertex in elements {
                    let schema = Schema {
                        vertex,
                        written: argument,
                    };
                    let part = self.schema_conjunct(call, schema, self.stack[w].vertex);
                    self.add(w, part);
                }
            }
        }
        Ok(())
    }

    /// The message is written even where a part of it has no value, or must not be shown.
    pub(super) fn raise(&mut self, at: ExprId, message: ExprId, env: EnvId) -> Stop {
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
                Err(Stop::Unknown(_)) => text += UNKNOWN,
                Err(Stop::Fault(_)) => text += self.code().text(part),
            }
        }
        self.stop(Severity::Raised, text, at)
    }
}
