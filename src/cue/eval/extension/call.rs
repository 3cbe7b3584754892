//! What a host's function can ask of the evaluator while it is being called.

use std::sync::Arc;

use super::host_path;
use crate::eval::Evaluator;
use crate::eval::fault::{Eval, Fault, Origin, Problem, Severity, Stop};
use crate::eval::flow::Input;
use crate::eval::vertex::{EnvId, Outcome};
use crate::ir::{Expr, ExprId, Run};
use crate::{Extension, HostValue, OriginId, Path, Position, Presence, Selector};

pub struct Call<'a> {
    ev: &'a mut Evaluator,
    extension: &'a dyn Extension,
    at: ExprId,
    arguments: Run<ExprId>,
    env: EnvId,
}

/// Why a call has no value.
#[derive(Clone)]
pub struct Failure(Cause);

#[derive(Clone)]
enum Cause {
    Argument {
        fault: Arc<Fault>,
        is_final: bool,
    },
    /// With the origin of the value that is at fault.
    Invalid(String, Option<OriginId>),
    Limit(String),
    Unavailable(String),
}

impl Failure {
    /// The message is shown as it is, so it must hold nothing sensitive.
    pub fn invalid(message: impl Into<String>) -> Failure {
        Failure(Cause::Invalid(message.into(), None))
    }

    /// As `invalid`, and the error also shows where a value was written.
    pub fn invalid_value(message: impl Into<String>, origin: Option<OriginId>) -> Failure {
        Failure(Cause::Invalid(message.into(), origin))
    }

    /// This abandons the evaluation.
    pub fn limit(message: impl Into<String>) -> Failure {
        Failure(Cause::Limit(message.into()))
    }

    /// The host cannot carry out the call for now, which says nothing of its result.
    pub fn unavailable(message: impl Into<String>) -> Failure {
        Failure(Cause::Unavailable(message.into()))
    }

    /// Whether the expression itself is at fault, as opposed to being cut short, not computable yet,
    /// or a reader of something else that failed. A function may fall back on another value only then.
    pub fn is_final(&self) -> bool {
        match self.0 {
            Cause::Argument { is_final, .. } => is_final,
            Cause::Invalid(..) => true,
            Cause::Limit(_) | Cause::Unavailable(_) => false,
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
        let result = self.calling(&*extension, (at, arguments), env, |call| {
            extension.call(function, call)
        });
        self.may_continue()?;
        result.map_err(|failure| match failure.0 {
            Cause::Argument { fault, .. } => fault.into(),
            Cause::Invalid(message, origin) => {
                let link = origin.and_then(|it| self.annotations.origins.get(it as usize));
                let written = link.and_then(|&link| self.written_at(link));
                let origins = [at].into_iter().chain(written).map(Origin::from);
                self.fault_of(self.focus, Severity::Conflict, message, origins)
                    .into()
            }
            Cause::Limit(message) => self.abandon(message),
            Cause::Unavailable(message) => self.stop(Severity::Incomplete, message, at),
        })
    }

    pub(super) fn calling<T>(
        &mut self,
        extension: &dyn Extension,
        (at, arguments): (ExprId, Run<ExprId>),
        env: EnvId,
        body: impl FnOnce(&mut Call) -> T,
    ) -> T {
        body(&mut Call {
            ev: self,
            extension,
            at,
            arguments,
            env,
        })
    }

    /// If it is the fault of reading a field that is not there: how that field is declared.
    fn lacked_field(&self, fault: &Fault) -> Option<Presence> {
        let Problem::Undefined { within, label } = fault.problem else {
            return None;
        };
        let within = &self.vertices[within];
        let is_final = matches!(fault.severity, Severity::Conflict | Severity::Incomplete)
            && !matches!(within.outcome, Outcome::Open(_));
        let presence = within.arc(label).map(|field| self.vertices[field].presence);
        is_final.then(|| presence.unwrap_or(Presence::Optional))
    }
}

impl Call<'_> {
    pub fn argument_count(&self) -> usize {
        self.arguments.len()
    }

    fn written(&self, index: usize) -> Result<ExprId, Failure> {
        let written = self.ev.code().operands[self.arguments].get(index);
        written
            .copied()
            .ok_or_else(|| Failure::invalid("not enough arguments in call"))
    }

    pub fn argument(&mut self, index: usize) -> Result<HostValue, Failure> {
        let written = self.written(index)?;
        let lifted = self.ev.lift_expression(self.extension, written, self.env);
        lifted.map_err(|stop| self.failure(stop))
    }

    /// For an argument that has failed: a value with unknowns in the places that did.
    pub fn approximate(&mut self, index: usize) -> Result<HostValue, Failure> {
        Ok(self
            .ev
            .approximate(self.extension, self.written(index)?, self.env))
    }

    fn failure(&self, stop: Stop) -> Failure {
        let Stop::Fault(fault) = stop else {
            return Failure::invalid("the argument is not known yet");
        };
        let is_wrong = matches!(fault.severity, Severity::Conflict | Severity::Raised);
        let is_final = (is_wrong
            || self
                .ev
                .lacked_field(&fault)
                .is_some_and(|it| it != Presence::Required))
            && self.ev.holds_origin(self.at, &fault);
        Failure(Cause::Argument { fault, is_final })
    }

    /// Whether an argument names a field that is not set.
    pub fn is_absent(&mut self, index: usize) -> Result<bool, Failure> {
        let (written, env) = (self.written(index)?, self.env);
        let (target, taint) = self.ev.tracked(|ev| ev.resolve(written, env));
        self.ev.taints.absorb(taint.reads_only());
        let is_absent = |fault: &Fault| {
            self.ev.lacked_field(fault).is_some() && self.ev.holds_origin(written, fault)
        };
        Ok(matches!(target, Err(Stop::Fault(fault)) if is_absent(&fault)))
    }

    /// Makes the result depend on every node that an argument holds or reads.
    pub fn read_nodes(&mut self, index: usize) -> Result<(), Failure> {
        let target = self.ev.resolve(self.written(index)?, self.env);
        let target = target.map_err(|stop| self.failure(stop))?;
        self.ev.read_deeply(target);
        Ok(())
    }

    /// Counts work against the evaluator's limit.
    pub fn count_steps(&mut self, steps: usize) -> Result<(), Failure> {
        self.ev
            .count_steps(steps)
            .map_err(|stop| self.failure(stop))
    }

    /// The result is computed again after [`Evaluator::host_changed`].
    pub fn watch_host(&mut self) {
        self.ev.touch_path(host_path());
    }

    /// Where generated code declares the fields of the struct in which the call is written.
    pub fn schema(&self) -> Option<Position> {
        self.ev.schema_of(self.ev.envs[self.env].scope)
    }

    pub fn position(&self) -> Position {
        self.ev.code().position(self.at)
    }

    /// What tells this call from others at its position: the path of its struct, and then the keys
    /// of the loops around it.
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
    pub fn computed(&mut self) -> Option<OriginId> {
        self.ev.new_origin(Input::Computed(self.at, self.env))
    }

    /// The origin of a value that is taken from the arguments, with no telling which.
    pub fn among(&mut self) -> Option<OriginId> {
        self.ev.new_origin(Input::Among(self.at, self.env))
    }

    /// The origin of some part of a value.
    pub fn part_of(&mut self, whole: OriginId) -> Option<OriginId> {
        let link = *self.ev.annotations.origins.get(whole as usize)?;
        self.ev.new_origin(Input::Member(link))
    }

    /// Whether a struct or a list is written out in an argument, and not taken from a field.
    pub fn is_written_in_place(&self, origin: OriginId) -> bool {
        let link = self.ev.annotations.origins.get(origin as usize);
        let Some(Input::Leaf(vertex)) = link.and_then(|&link| self.ev.flows.inputs(link).next())
        else {
            return false;
        };
        let own = &self.ev.vertices[vertex];
        let is_literal = |id| matches!(self.ev.code().expr(id), Expr::Struct(_));
        own.traits.temporary
            && own
                .conjuncts
                .iter()
                .filter_map(|it| it.expr())
                .any(is_literal)
    }
}
