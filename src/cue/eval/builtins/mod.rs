//! Calls builtin functions: checks the arguments, then runs a function of the library on their
//! data, or a native one on their vertices.

mod combining;
mod lists;
mod matching;
mod sorting;
mod validators;

use super::Evaluator;
use super::closedness::LayerRole;
use super::constraint::Predicate;
use super::env::EnvId;
use super::fault::{Eval, EvalStop, FaultDetail, Severity, all};
use super::operand::Operand;
use super::operators::bytes_of;
use super::vertex::{Conjunct, ConjunctTerm, VertexId, VertexOutcome};
use crate::ir::{Builtin, Expr, ExprId, IdRange, Native};
use crate::stdlib::CallError;
use crate::syntax::ast::BinaryOp;
use crate::{Data, Kind};

/// One use of a function.
#[derive(Clone, Copy)]
struct BuiltinCall<'a> {
    at: ExprId,
    arguments: &'a [Operand],
    /// It is used as a validator, which must fail as incomplete, not as a conflict, on a value that
    /// can still grow.
    is_validator: bool,
}

/// A value to unify with, and the argument that it came from.
#[derive(Clone, Copy)]
struct SchemaArgument {
    vertex: VertexId,
    written: ExprId,
}

impl Evaluator {
    /// The builtin that the callee of a call is, or refers to.
    pub(super) fn callee(&mut self, callee: ExprId, env: EnvId) -> Eval<Builtin> {
        if let Expr::Builtin(builtin) = self.code().expr(callee) {
            return Ok(self.code().builtins[builtin]);
        }
        let vertex = self.resolve(callee, env)?;
        let vertex = self.effective_vertex(vertex);
        if let VertexOutcome::Open(leaf) = &self.vertices[vertex].outcome
            && let [only] = leaf.checks.as_slice()
            && let Predicate::Function(builtin) | Predicate::Validator(builtin, _) = only.test
        {
            return Ok(builtin);
        }
        let operand = self.operand(vertex, callee.into())?;
        let (text, kind) = (self.code().text(callee), self.kind_of(&operand));
        Err(self.conflict(
            format!("cannot call non-function {text} (type {kind})"),
            callee,
        ))
    }

    /// Whether a call has a concrete result, rather than adding constraints to its vertex.
    pub(super) fn gives_value(&self, builtin: Builtin, arguments: usize) -> bool {
        let combines = matches!(
            builtin.native(),
            Some(Native::Close | Native::And | Native::Or)
        );
        !(combines && arguments == 1 || builtin.validates_with(arguments))
    }

    pub(super) fn call(
        &mut self,
        at: ExprId,
        builtin: Builtin,
        arguments: IdRange<ExprId>,
        env: EnvId,
    ) -> Eval<Operand> {
        let (given, min, max) = (
            arguments.len(),
            builtin.required_params(),
            builtin.params().len(),
        );
        if given < min || given > max {
            let (fault, wanted) = if given < min {
                ("not enough", min)
            } else {
                ("too many", max)
            };
            let message =
                format!("{fault} arguments in call to {builtin} (have {given}, want {wanted})");
            return Err(self.conflict(message, at));
        }
        if let Some(Native::MatchN | Native::MatchIf) = builtin.native() {
            let message = format!("{builtin} is a validator and cannot be called as a function");
            return Err(self.conflict(message, at));
        }
        if let (Some(Native::Error), &[message]) =
            (builtin.native(), &self.code().operands[arguments])
        {
            return Err(self.raise(at, message, env));
        }
        let result = self
            .arguments(builtin, arguments, 0, env)
            .and_then(|arguments| {
                let call = BuiltinCall {
                    at,
                    arguments: &arguments,
                    is_validator: false,
                };
                self.apply(builtin, call)
            });
        result.map_err(|stop| stop.with_result_kind(builtin.result()))
    }

    /// Evaluates arguments for the parameters from number `first` on.
    pub(super) fn arguments(
        &mut self,
        builtin: Builtin,
        arguments: IdRange<ExprId>,
        first: usize,
        env: EnvId,
    ) -> Eval<Vec<Operand>> {
        let params = builtin.params().iter().skip(first);
        all(arguments.zip(params).map(|(argument, &param)| {
            self.argument(builtin, self.code().operands[argument], param, env)
        }))
    }

    fn argument(&mut self, builtin: Builtin, id: ExprId, param: Kind, env: EnvId) -> Eval<Operand> {
        let operand = if builtin.native().is_some() && param == Kind::ANY {
            self.resolve(id, env).map(Operand::Vertex)
        } else {
            let value = match builtin.native().is_some() && param == Kind::LIST {
                true => self.eval_collection(id, env),
                false => self.eval(id, env),
            };
            self.require_kind(value, param, id)
        };
        // The kind of an unknown argument says nothing of the kind of the call.
        operand.map_err(|stop| stop.with_result_kind(Kind::ANY))
    }

    /// The conjunct that unifies `into` with a schema. A value is closed by a reference that goes
    /// through a definition, so the argument as it was written is needed as well as its vertex.
    fn schema_conjunct(
        &mut self,
        of: Conjunct,
        schema: SchemaArgument,
        into: VertexId,
    ) -> Conjunct {
        let mut copy = of.with(ConjunctTerm::Copy(schema.vertex));
        if self.code().goes_through_definition(schema.written) {
            let role = LayerRole::Definition(schema.vertex, self.vertices[into].depth);
            copy.enclosure = self.enclosures.enter(of.enclosure, role);
        }
        copy
    }

    /// Fails unless an operand is of the wanted kind. A value that is not concrete yet is already a
    /// conflict if it can never be of that kind.
    fn require_kind(&self, operand: Eval<Operand>, wanted: Kind, at: ExprId) -> Eval<Operand> {
        match &operand {
            Ok(value) if !self.kind_of(value).within(wanted) => {
                Err(self.wrong_kind(value, wanted, at))
            }
            Err(EvalStop::Fault(fault))
                if let FaultDetail::NotConcrete { operand: open } = fault.detail
                    && fault.severity == Severity::Incomplete
                    && fault.origins.iter().all(|origin| origin.expr == Some(at))
                    && !self.possible_kinds(open).overlaps(wanted) =>
            {
                Err(self.wrong_kind(&Operand::Vertex(open), wanted, at))
            }
            _ => operand,
        }
    }

    fn apply(&mut self, builtin: Builtin, call: BuiltinCall) -> Eval<Operand> {
        let function = match builtin {
            Builtin::Native(function) => return self.apply_native(function.native, call),
            Builtin::Library(function, _) => function,
        };
        let data = all(call
            .arguments
            .iter()
            .map(|a| self.concrete(a, call.at.into())))?;
        data.iter()
            .for_each(|argument| self.count_reading(argument));
        if let Some(pattern) = function.pattern(&data) {
            self.count_pattern(&pattern);
        }
        self.count_steps(function.steps(&data))?;
        let result = (function.call)(&data).map_err(|error| match error {
            CallError::Failed(cause) if !self.must_redact(self.focus()) => {
                let function = builtin;
                self.conflict(FaultDetail::CallFailed { function, cause }, call.at)
            }
            error => self.call_failed(&format!("error in call to {builtin}"), error, call.at),
        })?;
        self.count_bytes(crate::stdlib::footprint(&result))?;
        self.count_elements(result.as_list().map_or(0, <[Data]>::len))?;
        Ok(result.into())
    }

    pub(super) fn call_failed(&mut self, what: &str, error: CallError, at: ExprId) -> EvalStop {
        match error {
            CallError::Limit(cause) => self.abandon(format!("{what}: {cause}")),
            // The cause may quote the arguments.
            CallError::Failed(_) if self.must_redact(self.focus()) => {
                self.conflict(format!("{what}, with a sensitive value"), at)
            }
            CallError::Failed(cause) => self.conflict(format!("{what}: {cause}"), at),
        }
    }

    fn apply_native(&mut self, native: Native, call: BuiltinCall) -> Eval<Operand> {
        let division = match native {
            Native::Div => BinaryOp::IntDivide,
            Native::Mod => BinaryOp::Modulo,
            Native::Quo => BinaryOp::Quotient,
            Native::Rem => BinaryOp::Remainder,
            Native::Len => return self.length(&call.arguments[0]),
            Native::MinFields | Native::MaxFields | Native::MinItems | Native::MaxItems => {
                return self.check_size(native, call);
            }
            Native::MatchN => return self.match_n(call),
            Native::MatchIf => return self.match_if(call),
            Native::ListMatchN => return self.list_match_n(call),
            Native::ValidateJson | Native::ValidateYaml | Native::ValidateYamlPartial => {
                return self.validate_text(native, call);
            }
            _ => return self.apply_list_function(native, call),
        };
        self.operate(call.at, division, &call.arguments[0], &call.arguments[1])
    }

    fn length(&mut self, of: &Operand) -> Eval<Operand> {
        let length = match of {
            Operand::Vertex(vertex) => self.count_members(*vertex),
            Operand::Data(Data::List(elements)) => elements.len(),
            Operand::Data(Data::Struct(fields)) => fields.len(),
            Operand::Data(text) => bytes_of(text).len(),
        };
        Ok((length as i64).into())
    }

    /// The number of members. A list's is read from its last index, since a loop may ask for it in
    /// every round.
    pub(super) fn count_members(&mut self, vertex: VertexId) -> usize {
        let arcs = self.vertices[vertex].arcs();
        if let Some(last) = arcs.last().and_then(|(label, _)| label.as_index()) {
            return last + 1;
        }
        self.count_scanned(arcs.len());
        self.members(vertex).len()
    }

    pub(super) fn elements_of(&mut self, list: Operand) -> Vec<VertexId> {
        let vertex = self.vertex_of(list);
        self.count_scanned(self.vertices[vertex].arcs().len());
        self.members(vertex).into_iter().map(|(_, e)| e).collect()
    }

    pub(super) fn list_of(&mut self, elements: Vec<VertexId>) -> Eval<Operand> {
        self.count_elements(elements.len())?;
        let elements = ConjunctTerm::Elements(self.elements.extend(elements));
        let list = self.temporary_of_terms([elements]);
        self.expand(list);
        Ok(Operand::Vertex(list))
    }
}
