//! Applies bounds and validators, and says why one does not hold.

use super::Call;
use crate::eval::Evaluator;
use crate::eval::constraint::{Check, Test, compare, matches};
use crate::eval::fault::{Eval, Origin, Problem, Severity, Shown, Stop};
use crate::eval::operand::Operand;
use crate::eval::vertex::{Outcome, VertexId};
use crate::ir::{Builtin, Native};
use crate::syntax::ast::BinaryOp;
use crate::{Data, Kind, Presence};

impl Evaluator {
    pub(in crate::eval) fn enforce(
        &mut self,
        check: &Check,
        subject: &Operand,
        origin: Origin,
    ) -> Eval<()> {
        if let Operand::Data(atom) = subject {
            self.count_reading(atom);
        }
        let holds = match (&check.test, check.origin.expr) {
            (Test::Bound(BinaryOp::NotEqual, Data::Null), _) => true,
            (Test::Bound(op, limit), _) => {
                compare(*op, &self.concrete(subject, check.origin)?, limit) == Some(true)
            }
            (Test::Match(op, _, pattern), _) => {
                let text = self.concrete(subject, check.origin)?;
                self.count_search(pattern, &text)?;
                matches(*op, &text, pattern) == Some(true)
            }
            (Test::Validator(builtin, rest), Some(at)) => {
                self.require_shape(subject)?;
                let call = Call {
                    at,
                    arguments: &[std::slice::from_ref(subject), rest].concat(),
                    is_validator: true,
                };
                match self.apply(*builtin, call) {
                    Ok(verdict) => verdict != Operand::Data(Data::Bool(false)),
                    Err(stop) => {
                        return Err(self.unsatisfied(stop, *builtin, check, subject, origin));
                    }
                }
            }
            (Test::Validator(..) | Test::Function(_), _) => false,
        };
        if holds {
            return Ok(());
        }
        let problem = Problem::Violates(self.side_of(subject), check.clone());
        let origins = [check.origin, origin];
        Err(self
            .fault_of(self.focus, Severity::Conflict, problem, origins)
            .into())
    }

    fn side_of(&self, subject: &Operand) -> Shown {
        match subject {
            Operand::Data(atom) => Shown::Atom(atom.clone()),
            whole => Shown::Kind(self.kind_of(whole)),
        }
    }

    /// Nothing can be said of a whole while an unknown decides which members it has.
    fn require_shape(&self, subject: &Operand) -> Eval<()> {
        let Operand::Vertex(vertex) = subject else {
            return Ok(());
        };
        let shape = self.vertices[*vertex].extras().shape;
        shape.map_or(Ok(()), |unknown| Err(Stop::Unknown(unknown)))
    }

    /// Names the value and the validator before the reason that the validator itself gave.
    fn unsatisfied(
        &self,
        stop: Stop,
        validator: Builtin,
        check: &Check,
        subject: &Operand,
        origin: Origin,
    ) -> Stop {
        let Stop::Fault(fault) = &stop else {
            return stop;
        };
        let is_own = matches!(fault.severity, Severity::Conflict | Severity::Incomplete)
            && fault
                .origins
                .first()
                .is_some_and(|first| first.expr == check.origin.expr);
        if !is_own || !matches!(fault.problem, Problem::Text(_) | Problem::Missed { .. }) {
            return stop;
        }
        let reason = &self.message(fault);
        // A schema among the arguments could fill the screen.
        let name = match validator.params()[1..].contains(&Kind::ANY) {
            true => validator.to_string(),
            false => self.check_text(check, fault.sensitive),
        };
        let value = self.show_operand(subject);
        let reason = reason
            .strip_prefix(&format!("error in call to {validator}: "))
            .unwrap_or(reason);
        let message = format!("invalid value {value} (does not satisfy {name}): {reason}");
        let origins = [check.origin, origin]
            .into_iter()
            .chain(fault.origins[1..].iter().copied());
        let problem =
            Problem::Unsatisfied(message, self.side_of(subject), check.clone(), fault.clone());
        self.fault_of(self.focus, fault.severity, problem, origins)
            .into()
    }

    pub(super) fn check_size(&mut self, native: Native, call: Call) -> Eval<Operand> {
        let vertex = self.vertex_of(call.arguments[0].clone());
        let size = Data::from(self.count_members(vertex) as i64);
        let limit = self.concrete(&call.arguments[1], call.at.into())?;
        let is_minimum = matches!(native, Native::MinFields | Native::MinItems);
        let op = if is_minimum {
            BinaryOp::GreaterEqual
        } else {
            BinaryOp::LessEqual
        };
        let holds = compare(op, &size, &limit) == Some(true);
        if holds || !call.is_validator {
            return Ok(holds.into());
        }
        let severity = match is_minimum && self.can_grow(vertex) {
            true => Severity::Incomplete,
            false => Severity::Conflict,
        };
        let measure = match self.possible_kinds(vertex) {
            Kind::LIST => "length",
            _ => "number of fields",
        };
        Err(self.stop(
            severity,
            format!("its {measure} is {}", self.show(&size)),
            call.at,
        ))
    }

    fn can_grow(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        let is_declared =
            |&(_, child): &(_, VertexId)| self.vertices[child].presence != Presence::Regular;
        let has_room = own.body.as_ref().is_none_or(|body| {
            let has_patterns = !body.patterns.is_empty() && matches!(own.outcome, Outcome::Struct);
            !body.closed || body.extensible || has_patterns
        });
        !own.traits.document && (has_room || own.arcs().iter().any(is_declared))
    }
}
