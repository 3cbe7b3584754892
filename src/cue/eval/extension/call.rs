//! What a host's function can ask of the evaluator while it is being called.

use std::sync::Arc;

use super::host_path;
use crate::eval::Evaluator;
use crate::eval::env::EnvId;
use crate::eval::fault::{Eval, EvalStop, Fault, FaultDetail, Severity, ValueOrigin};
use crate::eval::flow::FlowInput;
use crate::eval::vertex::VertexOutcome;
use crate::ir::{Expr, ExprId, IdRange};
use crate::{Extension, HostValue, OriginId, Path, Position, Presence, Selector};

/// One call of a host's function, through which the function reads its arguments.
pub struct HostCall<'a> {
    ev: &'a mut Evaluator,
    extension: &'a dyn Extension,
    at: ExprId,
    arguments: IdRange<ExprId>,
    env: EnvId,
}

/// Why a call has no value.
#[derive(Clone)]
pub struct CallFailure(FailureCause);

#[derive(Clone)]
enum FailureCause {
    /// An argument failed. For `is_final`, see [`CallFailure::is_final`].
    Argument {
        fault: Arc<Fault>,
        is_final: bool,
    },
    /// The function rejects its arguments. It holds a message, and the origin of the value at
    /// fault.
    Invalid(String, Option<OriginId>),
    Limit(String),
    Unavailable(String),
}

impl CallFailure {
    /// The message is shown as it is, so it must hold nothing sensitive.
    pub fn invalid(message: impl Into<String>) -> CallFailure {
        CallFailure(FailureCause::Invalid(message.into(), None))
    }

    /// As `invalid`, and the error also shows where a value was written.
    pub fn invalid_value(message: impl Into<String>, origin: Option<OriginId>) -> CallFailure {
        CallFailure(FailureCause::Invalid(message.into(), origin))
    }

    /// A limit was reached, which abandons the evaluation.
    pub fn limit(message: impl Into<String>) -> CallFailure {
        CallFailure(FailureCause::Limit(message.into()))
    }

    /// The host cannot carry out the call for now, which says nothing of its result.
    pub fn unavailable(message: impl Into<String>) -> CallFailure {
        CallFailure(FailureCause::Unavailable(message.into()))
    }

    /// Whether the expression itself is at fault. It is not if it reached a limit, cannot be
    /// computed yet, or read something else that failed. A function may fall back on another value
    /// only if this holds.
    pub fn is_final(&self) -> bool {
        match self.0 {
            FailureCause::Argument { is_final, .. } => is_final,
            FailureCause::Invalid(..) => true,
            FailureCause::Limit(_) | FailureCause::Unavailable(_) => false,
        }
    }
}

impl Evaluator {
    pub(in crate::eval) fn call_host(&mut self, at: ExprId, env: EnvId) -> Eval<HostValue> {
        self.step()?;
        let (Expr::HostCall(function, arguments), Some(extension)) =
            (self.code().expr(at), self.code().extension.clone())
        else {
            return Err(self.conflict("this is no call of the host's", at));
        };
        let result = self.with_host_call(&*extension, (at, arguments), env, |call| {
            extension.call(function, call)
        });
        self.may_continue()?;
        result.map_err(|failure| match failure.0 {
            FailureCause::Argument { fault, .. } => fault.into(),
            FailureCause::Invalid(message, origin) => {
                let link = origin.and_then(|it| self.annotations.origin(it));
                let written = link.and_then(|link| self.written_at(link));
                let origins = [at].into_iter().chain(written).map(ValueOrigin::from);
                self.fault_of(self.focus(), Severity::Conflict, message, origins)
                    .into()
            }
            FailureCause::Limit(message) => self.abandon(message),
            FailureCause::Unavailable(message) => self.stop(Severity::Incomplete, message, at),
        })
    }

    pub(super) fn with_host_call<T>(
        &mut self,
        extension: &dyn Extension,
        (at, arguments): (ExprId, IdRange<ExprId>),
        env: EnvId,
        body: impl FnOnce(&mut HostCall) -> T,
    ) -> T {
        body(&mut HostCall {
            ev: self,
            extension,
            at,
            arguments,
            env,
        })
    }

    /// If the fault is a read of a field that is not set, how that field is declared. An undeclared
    /// field counts as optional.
    fn missing_field_presence(&self, fault: &Fault) -> Option<Presence> {
        let FaultDetail::Undefined { within, label } = fault.detail else {
            return None;
        };
        let within = &self.vertices[within];
        let is_final = matches!(fault.severity, Severity::Conflict | Severity::Incomplete)
            && !matches!(within.outcome, VertexOutcome::Open(_));
        let presence = within.arc(label).map(|field| self.vertices[field].presence);
        is_final.then(|| presence.unwrap_or(Presence::Optional))
    }
}

impl HostCall<'_> {
    pub fn argument_count(&self) -> usize {
        self.arguments.len()
    }

    fn written(&self, index: usize) -> Result<ExprId, CallFailure> {
        let written = self.ev.code().operands[self.arguments].get(index);
        written
            .copied()
            .ok_or_else(|| CallFailure::invalid("not enough arguments in call"))
    }

    pub fn argument(&mut self, index: usize) -> Result<HostValue, CallFailure> {
        let written = self.written(index)?;
        let lifted = self.ev.lift_expression(self.extension, written, self.env);
        lifted.map_err(|stop| self.failure(stop))
    }

    /// For an argument that has failed: a value with unknowns in the places that did.
    pub fn approximate(&mut self, index: usize) -> Result<HostValue, CallFailure> {
        Ok(self
            .ev
            .approximate(self.extension, self.written(index)?, self.env))
    }

    fn failure(&self, stop: EvalStop) -> CallFailure {
        let EvalStop::Fault(fault) = stop else {
            return CallFailure::invalid("the argument is not known yet");
        };
        let is_wrong = matches!(fault.severity, Severity::Conflict | Severity::Raised);
        let is_final = (is_wrong
            || self
                .ev
                .missing_field_presence(&fault)
                .is_some_and(|it| it != Presence::Required))
            && self.ev.contains_origin(self.at, &fault);
        CallFailure(FailureCause::Argument { fault, is_final })
    }

    /// Whether an argument names a field that is not set.
    pub fn is_absent(&mut self, index: usize) -> Result<bool, CallFailure> {
        let (written, env) = (self.written(index)?, self.env);
        let (target, taint) = self.ev.tracked(|ev| ev.resolve(written, env));
        self.ev.taints.absorb(taint.reads_only());
        let is_absent = |fault: &Fault| {
            self.ev.missing_field_presence(fault).is_some()
                && self.ev.contains_origin(written, fault)
        };
        Ok(matches!(target, Err(EvalStop::Fault(fault)) if is_absent(&fault)))
    }

    /// Makes the result depend on every node that an argument holds or reads.
    pub fn read_nodes(&mut self, index: usize) -> Result<(), CallFailure> {
        let target = self.ev.resolve(self.written(index)?, self.env);
        let target = target.map_err(|stop| self.failure(stop))?;
        self.ev.read_deeply(target);
        Ok(())
    }

    /// Counts work against the evaluator's limit.
    pub fn count_steps(&mut self, steps: usize) -> Result<(), CallFailure> {
        self.ev
            .count_steps(steps)
            .map_err(|stop| self.failure(stop))
    }

    /// Makes the result depend on the host's state, so that [`Evaluator::host_changed`] resets it.
    pub fn watch_host(&mut self) {
        self.ev.record_path_read(host_path());
    }

    /// Where generated code declares the fields of the struct in which the call is written.
    pub fn schema(&self) -> Option<Position> {
        self.ev.schema_of(self.ev.envs[self.env].scope)
    }

    pub fn position(&self) -> Position {
        self.ev.code().position(self.at)
    }

    /// A path that tells this call from others at the same source position: the path of its struct,
    /// and then the keys of the loops around it.
    pub fn site(&self) -> Path {
        let (ev, labels) = (&*self.ev, &self.ev.program.labels);
        let mut site = ev.path_of(ev.envs[self.env].scope);
        for env in std::iter::successors(Some(self.env), |&env| ev.envs[env].parent) {
            let bound = ev.vertices[ev.envs[env].value].label;
            site.0.extend::<Option<Selector>>(labels.selector(bound));
        }
        site
    }

    /// The origin of a value that is made from all the arguments.
    pub fn computed_origin(&mut self) -> Option<OriginId> {
        self.ev.new_origin(FlowInput::Computed(self.at, self.env))
    }

    /// The origin of a value that is taken from one of the arguments, when it is not known which.
    pub fn some_argument_origin(&mut self) -> Option<OriginId> {
        self.ev
            .new_origin(FlowInput::SomeArgument(self.at, self.env))
    }

    /// The origin of some part of a value.
    pub fn part_of(&mut self, whole: OriginId) -> Option<OriginId> {
        let link = self.ev.annotations.origin(whole)?;
        self.ev.new_origin(FlowInput::Member(link))
    }

    /// Whether a struct or a list is written out in an argument, and not taken from a field.
    pub fn is_written_in_place(&self, origin: OriginId) -> bool {
        let link = self.ev.annotations.origin(origin);
        let Some(FlowInput::Leaf(vertex)) = link.and_then(|link| self.ev.flows.inputs(link).next())
        else {
            return false;
        };
        let own = &self.ev.vertices[vertex];
        let is_literal = |id| matches!(self.ev.code().expr(id), Expr::Struct(_));
        own.flags.temporary
            && own
                .conjuncts
                .iter()
                .filter_map(|it| it.expr())
                .any(is_literal)
    }
}
