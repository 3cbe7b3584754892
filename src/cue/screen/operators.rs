//! Evaluates an expression to the concrete value that an operator or a guard needs.

use std::fmt::Write;

use super::fact::BYTES_IN_A_STEP;
use super::node::{Env, Key, Mark, Node};
use super::references::not_concrete;
use super::{Fact, Faults, Stop, Sure, Walk, both, require};
use crate::eval::{arithmetic, compare};
use crate::ir::{Expr, ExprId, Target};
use crate::number::Number;
use crate::stdlib::compile_regex;
use crate::syntax::ast::{BinaryOp, UnaryOp};
use crate::{Data, Kind};

#[derive(Clone, Copy)]
pub enum Value<'a> {
    /// With nothing unknown in it.
    Fact(Fact<'a>),
    /// A struct or a list. An argument that may be of any kind is passed so too, unevaluated.
    Node(&'a Node<'a>),
}

impl Value<'_> {
    pub fn kind(self) -> Kind {
        match self {
            Value::Fact(fact) => fact.kind(),
            Value::Node(node) => node.concrete_kind().unwrap_or(Kind::ANY),
        }
    }
}

impl From<bool> for Value<'_> {
    fn from(value: bool) -> Self {
        Value::Fact(Fact::Bool(value))
    }
}

impl<'a> Walk<'a> {
    #[inline]
    pub(super) fn eval(&mut self, id: ExprId, env: &'a Env<'a>) -> Sure<Value<'a>> {
        match self.code.expr(id) {
            Expr::Constant(id) => Ok(Value::Fact(self.store.borrow(&self.code.constants[id]))),
            expr => match self.atom_named(expr, env) {
                Some(atom) => self.spend(1).map(|()| Value::Fact(atom)),
                None => self.nested(|walk| walk.compute(id, expr, env)),
            },
        }
    }

    fn compute(&mut self, id: ExprId, expr: Expr, env: &'a Env<'a>) -> Sure<Value<'a>> {
        match expr {
            Expr::Bottom => return Err(Stop::Conflict),
            Expr::Reference {
                up,
                to: Target::Key,
            } => {
                return match env.above(up).bound {
                    Some((Key::Field(name), _)) => Ok(Value::Fact(Fact::Text(name))),
                    Some((Key::Index(at), _)) => Ok(Value::Fact(Fact::Int(at as i64))),
                    _ => Err(Stop::Unsure),
                };
            }
            Expr::Unary(op, operand) => return self.unary(op, operand, env),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                return (self.logic(op == BinaryOp::Or, left, right, env)).map(Value::from);
            }
            Expr::Binary(op, left, right) => {
                let (left, right) = both(self.eval(left, env), self.eval(right, env))?;
                return self.operate(op, left, right);
            }
            Expr::Interpolation(Kind::STRING, parts) => {
                return self.interpolate(&self.code.operands[parts], env);
            }
            Expr::Interpolation(..) => return Err(Stop::Unsure),
            Expr::Slice(list, low, high) => return self.slice(list, low, high, env),
            Expr::Fails { operand, expected } => {
                return Ok((self.fails(operand, env)? == expected).into());
            }
            Expr::Call(callee, arguments) => {
                let (builtin, arguments) = (self.callee(callee)?, &self.code.operands[arguments]);
                if let Some(result) = self.call(id, builtin, arguments, env) {
                    return result;
                }
            }
            Expr::List { .. } => {
                if let Some(list) = self.constant_list(id)? {
                    return Ok(Value::Fact(list));
                }
            }
            _ => {}
        }
        let node = self.resolve(id, env)?;
        self.operand(node)
    }

    #[inline]
    pub(super) fn operand(&mut self, node: &'a Node<'a>) -> Sure<Value<'a>> {
        let node = self.value_of(node)?;
        match node.data.get() {
            Some(atom) if atom.is_atom() => Ok(Value::Fact(atom)),
            _ if node.concrete_kind().is_some() => Ok(Value::Node(node)),
            _ => Err(not_concrete(node)),
        }
    }

    pub(super) fn node_of(&self, value: Value<'a>) -> &'a Node<'a> {
        match value {
            Value::Fact(fact) => self.node(None, Key::None, Some(fact)),
            Value::Node(node) => node,
        }
    }

    pub(super) fn boolean(&mut self, id: ExprId, env: &'a Env<'a>) -> Sure<bool> {
        match self.eval(id, env)? {
            Value::Fact(Fact::Bool(value)) => Ok(value),
            _ => Err(Stop::Conflict),
        }
    }

    pub(super) fn list(&mut self, id: ExprId, env: &'a Env<'a>) -> Sure<Value<'a>> {
        let list = self.eval(id, env)?;
        require(list.kind() == Kind::LIST, Stop::Conflict).map(|()| list)
    }

    fn unary(&mut self, op: UnaryOp, operand: ExprId, env: &'a Env<'a>) -> Sure<Value<'a>> {
        let Value::Fact(operand) = self.eval(operand, env)? else {
            return Err(Stop::Conflict);
        };
        match (op, operand.to_data()) {
            (UnaryOp::Not, Data::Bool(value)) => Ok((!value).into()),
            (UnaryOp::Minus, Data::Number(number)) => {
                Ok(Value::Fact(self.store.keep(number.neg().into())))
            }
            (UnaryOp::Plus, Data::Number(_)) => Ok(Value::Fact(operand)),
            _ => Err(Stop::Conflict),
        }
    }

    /// One operand that is `decisive` is the result, whatever is wrong with the other.
    fn logic(
        &mut self,
        decisive: bool,
        left: ExprId,
        right: ExprId,
        env: &'a Env<'a>,
    ) -> Sure<bool> {
        let mut faults = Faults::default();
        for operand in [left, right] {
            if faults.note(self.boolean(operand, env))? == Some(decisive) {
                return Ok(decisive);
            }
        }
        faults.result().map(|()| !decisive)
    }

    pub(super) fn operate(
        &mut self,
        op: BinaryOp,
        left: Value<'a>,
        right: Value<'a>,
    ) -> Sure<Value<'a>> {
        let is_equality = matches!(op, BinaryOp::Equal | BinaryOp::NotEqual);
        let (left, right) = match (left, right) {
            (Value::Fact(left), Value::Fact(right)) => (left, right),
            _ if !is_equality => return Err(Stop::Conflict),
            _ if left.kind() != right.kind() => return Ok((op == BinaryOp::NotEqual).into()),
            _ => {
                let (left, right) = both(self.collect(left), self.collect(right))?;
                self.spend(left.weight().unwrap_or(0))?;
                (left, right)
            }
        };
        match (op, left, right) {
            _ if is_equality => Ok((left.equals(right) == (op == BinaryOp::Equal)).into()),
            (_, Fact::Bytes(_), _) | (_, _, Fact::Bytes(_)) => Err(Stop::Unsure),
            (BinaryOp::Match | BinaryOp::NotMatch, Fact::Text(text), Fact::Text(pattern)) => {
                let pattern = compile_regex(pattern).map_err(|_| Stop::Unsure)?;
                self.spend(pattern.steps_to_search(text.len()))?;
                Ok((pattern.is_match(text) == (op == BinaryOp::Match)).into())
            }
            (BinaryOp::Add, Fact::Text(left), Fact::Text(right)) => {
                self.made(&[left, right].concat())
            }
            (BinaryOp::Multiply, Fact::Text(_), _) | (BinaryOp::Multiply, _, Fact::Text(_)) => {
                Err(Stop::Unsure)
            }
            _ => self.calculate(op, &left.to_data(), &right.to_data()),
        }
    }

    fn calculate(&mut self, op: BinaryOp, left: &Data, right: &Data) -> Sure<Value<'a>> {
        let steps = |operand: &Data| operand.as_number().map_or(0, Number::steps);
        self.spend(steps(left) + steps(right))?;
        if let (Data::Number(left), Data::Number(right)) = (left, right)
            && let Some(result) = arithmetic(op, left, right)
        {
            let result = result.map_err(|_| Stop::Unsure)?;
            return Ok(Value::Fact(self.store.keep(result.into())));
        }
        (compare(op, left, right).map(Value::from)).ok_or(Stop::Conflict)
    }

    fn made(&mut self, text: &str) -> Sure<Value<'a>> {
        self.spend(text.len() / BYTES_IN_A_STEP)?;
        Ok(Value::Fact(Fact::Text(self.store.text(text))))
    }

    fn interpolate(&mut self, parts: &[ExprId], env: &'a Env<'a>) -> Sure<Value<'a>> {
        let (mut text, mut faults) = (String::new(), Faults::default());
        for &part in parts {
            let written = match faults.note(self.eval(part, env))? {
                Some(Value::Fact(Fact::Text(part))) => text.write_str(part),
                Some(Value::Fact(Fact::Bytes(part))) => {
                    text.write_str(str::from_utf8(part).map_err(|_| Stop::Unsure)?)
                }
                Some(Value::Fact(Fact::Bool(value))) => write!(text, "{value}"),
                Some(Value::Fact(Fact::Int(value))) => write!(text, "{value}"),
                Some(Value::Fact(Fact::Number(number))) => write!(text, "{number}"),
                Some(_) => Err(std::fmt::Error),
                None => Ok(()),
            };
            faults.note(written.map_err(|_| Stop::Conflict))?;
            require(text.len() / BYTES_IN_A_STEP < self.steps_left, Stop::Unsure)?;
        }
        faults.result().and_then(|()| self.made(&text))
    }

    /// `operand == _|_`.
    fn fails(&mut self, operand: ExprId, env: &'a Env<'a>) -> Sure<bool> {
        let start = self.code.path_start(operand);
        let is_shared = self.code.expr(start).is_reference();
        require(is_shared || start == operand, Stop::Unsure)?;
        let value = self.resolve(operand, env).and_then(|node| {
            if !is_shared {
                node.mark(Mark::Audited);
            }
            Ok((node, self.operand(node)?))
        });
        match value {
            Ok((_, Value::Fact(_))) => Ok(false),
            Ok((node, Value::Node(_))) => self.is_sound(node, is_shared).map(|is_sound| !is_sound),
            Err(Stop::Conflict | Stop::Missing) => Ok(true),
            Err(stop) => Err(stop),
        }
    }
}
