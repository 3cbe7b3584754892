//! Bounds, validators and calls. The library's functions are the evaluator's own.

use smallvec::SmallVec;

use super::node::Env;
use super::operators::Value;
use super::{Fact, Faults, Stop, Sure, Walk, require};
use crate::ir::{Builtin, Expr, ExprId, Native};
use crate::stdlib::{CallError, Function, compile_regex};
use crate::syntax::ast::BinaryOp;
use crate::{Data, Kind};

#[derive(Clone, Copy)]
pub enum Check<'a> {
    /// A comparison or a match, with this atom as its right side.
    Bound(BinaryOp, Fact<'a>),
    /// Where it is written, and the arguments after the first.
    Validator(Builtin, ExprId, &'a [Value<'a>]),
}

type Arguments<'a> = SmallVec<[Value<'a>; 3]>;

impl Check<'_> {
    /// The kinds of value that it can hold for.
    pub fn kind(self) -> Kind {
        match self {
            Check::Bound(BinaryOp::NotEqual, Fact::Null) => Kind::ANY.without(Kind::NULL),
            Check::Bound(_, Fact::Int(_) | Fact::Number(_)) => Kind::NUMBER,
            Check::Bound(_, limit) => limit.kind(),
            Check::Validator(builtin, ..) => builtin.params().first().map_or(Kind::ANY, |k| *k),
        }
    }

    pub fn is_limit(self) -> bool {
        use BinaryOp::{Greater, GreaterEqual, Less, LessEqual};
        matches!(
            self,
            Check::Bound(Less | LessEqual | Greater | GreaterEqual, _)
        )
    }
}

impl<'a> Walk<'a> {
    pub(super) fn bound(
        &mut self,
        op: BinaryOp,
        limit: ExprId,
        env: &'a Env<'a>,
    ) -> Sure<Check<'a>> {
        let Value::Fact(limit) = self.eval(limit, env)? else {
            return Err(Stop::Unsure);
        };
        let is_valid = match (op, limit) {
            (BinaryOp::Match | BinaryOp::NotMatch, Fact::Text(pattern)) => {
                compile_regex(pattern).is_ok()
            }
            (BinaryOp::Match | BinaryOp::NotMatch, _) => false,
            (BinaryOp::Equal | BinaryOp::NotEqual, _) => limit.is_atom(),
            _ => limit.kind().within(Kind::NUMBER | Kind::STRING),
        };
        require(is_valid, Stop::Unsure).map(|()| Check::Bound(op, limit))
    }

    /// The subject is of the check's kind, and its members have been audited.
    pub(super) fn enforce(&mut self, check: Check<'a>, subject: Value<'a>) -> Sure<()> {
        let result = match check {
            Check::Bound(BinaryOp::NotEqual, Fact::Null) => return Ok(()),
            Check::Bound(op, limit) => self.operate(op, subject, Value::Fact(limit))?,
            Check::Validator(builtin, at, rest) => {
                let subject = self.subject(builtin, subject)?;
                let arguments: Arguments =
                    [subject].into_iter().chain(rest.iter().copied()).collect();
                self.apply(builtin, at, &arguments, None)?
            }
        };
        require(
            !matches!(result, Value::Fact(Fact::Bool(false))),
            Stop::Conflict,
        )
    }

    /// Collecting the subject would enforce this validator again, so it is gathered here.
    fn subject(&mut self, validator: Builtin, subject: Value<'a>) -> Sure<Value<'a>> {
        use Native::{Contains, MaxFields, MaxItems, MinFields, MinItems, UniqueItems};
        let Value::Node(node) = subject else {
            return Ok(subject);
        };
        match validator.native() {
            Some(MinItems | MaxItems | MinFields | MaxFields) => return Ok(subject),
            Some(Contains | UniqueItems) => {}
            // Every struct among facts is taken for a document's.
            Some(_) => require(node.data.get().is_some(), Stop::Unsure)?,
            None => self.require_order(node)?,
        }
        self.gather(node).map(Value::Fact).map_err(|_| Stop::Unsure)
    }

    pub(super) fn callee(&self, callee: ExprId) -> Sure<Builtin> {
        match self.code.expr(callee) {
            Expr::Builtin(builtin) => Ok(self.code.builtins[builtin]),
            _ => Err(Stop::Unsure),
        }
    }

    /// `None` if the call makes a constraint rather than a value.
    pub(super) fn call(
        &mut self,
        at: ExprId,
        builtin: Builtin,
        arguments: &[ExprId],
        env: &'a Env<'a>,
    ) -> Option<Sure<Value<'a>>> {
        let counts = builtin.required_params()..=builtin.params().len();
        Some(match (builtin.native(), arguments) {
            (Some(Native::Close | Native::And | Native::Or), [_]) => return None,
            _ if builtin.validates_with(arguments.len()) => return None,
            _ if !counts.contains(&arguments.len()) => Err(Stop::Unsure),
            (Some(Native::MatchN | Native::MatchIf | Native::ListMatchN), _) => Err(Stop::Unsure),
            // Whatever is wrong with its message, it is a conflict.
            (Some(Native::Error), &[message]) => match self.eval(message, env) {
                Err(Stop::Unsure) => Err(Stop::Unsure),
                _ => Err(Stop::Conflict),
            },
            _ => (self.arguments(builtin, arguments, 0, env))
                .and_then(|arguments| self.apply(builtin, at, &arguments, Some(env))),
        })
    }

    /// Evaluates arguments for the parameters from number `first` on.
    pub(super) fn arguments(
        &mut self,
        builtin: Builtin,
        arguments: &[ExprId],
        first: usize,
        env: &'a Env<'a>,
    ) -> Sure<Arguments<'a>> {
        let (mut values, mut faults) = (Arguments::new(), Faults::default());
        for (&argument, &param) in arguments.iter().zip(&builtin.params()[first..]) {
            let is_lazy = builtin.native().is_some() && param == Kind::ANY;
            let value = match self.code.expr(argument) {
                Expr::Constant(_) if is_lazy => self.eval(argument, env),
                _ if is_lazy => self.resolve(argument, env).map(Value::Node),
                _ => self.eval(argument, env).and_then(|value| {
                    require(value.kind().within(param), Stop::Conflict).map(|()| value)
                }),
            };
            values.extend(faults.note(value)?);
        }
        faults.result().map(|()| values)
    }

    /// A validator has no `env`, as it makes no value.
    fn apply(
        &mut self,
        builtin: Builtin,
        at: ExprId,
        arguments: &[Value<'a>],
        env: Option<&'a Env<'a>>,
    ) -> Sure<Value<'a>> {
        let native = match builtin {
            Builtin::Library(function, _) => return self.apply_library(function, arguments),
            Builtin::Native(function) => function.native,
        };
        match (native, arguments, env) {
            (Native::Len, &[of], _) => self.length(of),
            (Native::Contains, &[list, wanted], _) => self.contains(list, wanted).map(Value::from),
            (Native::UniqueItems, &[list], _) => self.are_unique(list).map(Value::from),
            (Native::MinItems | Native::MinFields, &[of, least], _) => {
                let length = self.length(of)?;
                self.operate(BinaryOp::GreaterEqual, length, least)
            }
            (Native::MaxItems | Native::MaxFields, &[of, most], _) => {
                let length = self.length(of)?;
                self.operate(BinaryOp::LessEqual, length, most)
            }
            (Native::Div, &[left, right], _) => self.operate(BinaryOp::IntDivide, left, right),
            (Native::Mod, &[left, right], _) => self.operate(BinaryOp::Modulo, left, right),
            (Native::Quo, &[left, right], _) => self.operate(BinaryOp::Quotient, left, right),
            (Native::Rem, &[left, right], _) => self.operate(BinaryOp::Remainder, left, right),
            (Native::Concat, &[lists], Some(env)) => self.concat(lists, env),
            (Native::FlattenN, &[list, Value::Fact(Fact::Int(depth))], Some(env)) => {
                let mut flat = Vec::new();
                self.flatten(list, depth as u64, &mut flat)?;
                self.list_of(&flat, env)
            }
            (_, &[Value::Fact(subject), ref rest @ ..], None) => self
                .match_schemas(native, at, subject, rest)
                .map(Value::from),
            _ => Err(Stop::Unsure),
        }
    }

    fn apply_library(&mut self, function: &Function, arguments: &[Value<'a>]) -> Sure<Value<'a>> {
        let (mut data, mut faults) = (SmallVec::<[Data; 3]>::new(), Faults::default());
        for &argument in arguments {
            let Some(fact) = faults.note(self.collect(argument))? else {
                continue;
            };
            if let Value::Node(node) = argument {
                self.require_order(node)?;
            }
            self.spend(fact.weight().unwrap_or(0))?;
            data.push(fact.to_data());
        }
        faults.result()?;
        self.spend(function.steps(&data))?;
        let result = (function.call)(&data).map_err(|error| match error {
            CallError::Failed(_) => Stop::Conflict,
            CallError::Limit(_) => Stop::Unsure,
        })?;
        let result = self.store.keep(result);
        self.spend(result.weight().ok_or(Stop::Unsure)?)?;
        Ok(Value::Fact(result))
    }

    fn length(&mut self, of: Value<'a>) -> Sure<Value<'a>> {
        let length = match of {
            Value::Fact(Fact::Text(text)) => text.len(),
            Value::Fact(Fact::Bytes(bytes)) => bytes.len(),
            _ => self.members(of, false)?.len(),
        };
        Ok(Value::Fact(Fact::Int(length as i64)))
    }
}
