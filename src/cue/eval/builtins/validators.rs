//! Applies bounds and validators, and says why one does not hold.

use super::BuiltinCall;
use crate::eval::Evaluator;
use crate::eval::constraint::{Predicate, ValueCheck, compare, matches};
use crate::eval::fault::{ConflictSide, Eval, EvalStop, FaultDetail, Severity, ValueOrigin};
use crate::eval::operand::Operand;
use crate::eval::vertex::{VertexId, VertexOutcome};
use crate::ir::{Builtin, Native};
use crate::syntax::ast::BinaryOp;
use crate::{Data, Kind, Presence};

impl Evaluator {
    /// Checks a value against one bound or validator. `origin` is that of the value.
    pub(in crate::eval) fn enforce(
        &mut self,
        check: &ValueCheck,
        subject: &Operand,
        origin: ValueOrigin,
    ) -> Eval<()> {
        if let Operand::Data(atom) = subject {
            self.count_reading(atom);
        }
        let holds = match (&check.test, check.origin.expr) {
            (Predicate::Bound(BinaryOp::NotEqual, Data::Null), _) => true,
            (Predicate::Bound(op, limit), _) => {
                compare(*op, &self.concrete(subject, check.origin)?, limit) == Some(true)
            }
            (Predicate::Match(op, _, pattern), _) => {
                let text = self.concrete(subject, check.origin)?;
                self.count_search(pattern, &text)?;
                matches(*op, &text, pattern) == Some(true)
            }
            (Predicate::Validator(builtin, rest), Some(at)) => {
                self.require_shape(subject)?;
                let call = BuiltinCall {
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
            (Predicate::Validator(..) | Predicate::Function(_), _) => false,
        };
        if holds {
            return Ok(());
        }
        let detail = FaultDetail::Violates(self.side_of(subject), check.clone());
        let origins = [check.origin, origin];
        Err(self
            .fault_of(self.focus(), Severity::Conflict, detail, origins)
            .into())
    }

    fn side_of(&self, subject: &Operand) -> ConflictSide {
        match subject {
            Operand::Data(atom) => ConflictSide::Atom(atom.clone()),
            whole => ConflictSide::Kind(self.kind_of(whole)),
        }
    }

    /// Stops with the unknown that decides which members a value has, if there is one. No validator
    /// can run until that is known.
    fn require_shape(&self, subject: &Operand) -> Eval<()> {
        let Operand::Vertex(vertex) = subject else {
            return Ok(());
        };
        let shape = self.vertices[*vertex].extras().unknown_shape;
        shape.map_or(Ok(()), |unknown| Err(EvalStop::Unknown(unknown)))
    }

    /// Rewrites a validator's own fault, so that its message names the value and the validator
    /// before the reason. Any other stop is returned unchanged.
    fn unsatisfied(
        &self,
        stop: EvalStop,
        validator: Builtin,
        check: &ValueCheck,
        subject: &Operand,
        origin: ValueOrigin,
    ) -> EvalStop {
        let EvalStop::Fault(fault) = &stop else {
            return stop;
        };
        let is_own = matches!(fault.severity, Severity::Conflict | Severity::Incomplete)
            && fault
                .origins
                .first()
                .is_some_and(|first| first.expr == check.origin.expr);
        if !is_own
            || !matches!(
                fault.detail,
                FaultDetail::Text(_)
                    | FaultDetail::CallFailed { .. }
                    | FaultDetail::SchemaMismatch { .. }
            )
        {
            return stop;
        }
        let reason = self.validator_reason(fault);
        // An argument that may be a schema can be very long, so such a validator is shown by name
        // only.
        let name = match validator.params()[1..].contains(&Kind::ANY) {
            true => validator.to_string(),
            false => self.check_text(check, fault.sensitive),
        };
        let value = self.show_operand(subject);

        let message = format!("invalid value {value} (does not satisfy {name}): {reason}");
        let origins = [check.origin, origin]
            .into_iter()
            .chain(fault.origins[1..].iter().copied());
        let detail =
            FaultDetail::Unsatisfied(message, self.side_of(subject), check.clone(), fault.clone());
        self.fault_of(self.focus(), fault.severity, detail, origins)
            .into()
    }

    pub(super) fn check_size(&mut self, native: Native, call: BuiltinCall) -> Eval<Operand> {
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

    /// Whether a struct or a list could still gain members.
    fn can_grow(&self, vertex: VertexId) -> bool {
        let own = &self.vertices[vertex];
        let is_declared =
            |&(_, child): &(_, VertexId)| self.vertices[child].presence != Presence::Regular;
        let has_room = own.body.as_ref().is_none_or(|body| {
            let has_patterns =
                !body.patterns.is_empty() && matches!(own.outcome, VertexOutcome::Struct);
            !body.closed || body.extensible || has_patterns
        });
        !own.flags.is_document_struct && (has_room || own.arcs().iter().any(is_declared))
    }
}
