//! Arithmetic, comparison, logic, interpolation and slices.

use std::sync::Arc;

use super::Evaluator;
use super::constraint::{compare, matches};
use super::env::EnvId;
use super::fault::{Eval, EvalStop, all, both};
use super::operand::Operand;
use crate::ir::{ExprId, IdRange};
use crate::number::{Number, NumberError};
use crate::stdlib::{Pattern, compile_regex};
use crate::syntax::ast::{BinaryOp, UnaryOp};
use crate::{Data, Kind};

impl Evaluator {
    pub(super) fn unary(
        &mut self,
        id: ExprId,
        op: UnaryOp,
        of: ExprId,
        env: EnvId,
    ) -> Eval<Operand> {
        let result = if op == UnaryOp::Not {
            Kind::BOOL
        } else {
            Kind::NUMBER
        };
        match (
            op,
            self.eval(of, env).map_err(|s| s.with_result_kind(result))?,
        ) {
            (UnaryOp::Not, Operand::Data(Data::Bool(value))) => Ok((!value).into()),
            (UnaryOp::Minus, Operand::Data(Data::Number(number))) => Ok(number.neg().into()),
            (UnaryOp::Plus, number @ Operand::Data(Data::Number(_))) => Ok(number),
            (_, other) => Err(self.wrong_kind(&other, result, id)),
        }
    }

    pub(super) fn binary(
        &mut self,
        id: ExprId,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        env: EnvId,
    ) -> Eval<Operand> {
        if let BinaryOp::And | BinaryOp::Or = op {
            return self.logic(op == BinaryOp::Or, left, right, env);
        }
        let result = if op.precedence() == BinaryOp::Equal.precedence() {
            Kind::BOOL
        } else {
            Kind::NUMBER | Kind::TEXT
        };
        let ids = (left, right);
        let (left, right) = (self.eval(left, env), self.eval(right, env));
        let decided = (self.decide_unknown(op, |order| order, (ids.0, env), &left, &right))
            .or_else(|| {
                self.decide_unknown(op, std::cmp::Ordering::reverse, (ids.1, env), &right, &left)
            });
        if let Some(answer) = decided {
            return Ok(answer.into());
        }
        let outcome =
            both(left, right).and_then(|(left, right)| self.operate(id, op, &left, &right));
        outcome.map_err(|stop| stop.with_result_kind(result))
    }

    /// `||` if `decisive` is true, and else `&&`. Plain CUE needs both operands. In a judgement,
    /// one that decides the result is enough.
    fn logic(&mut self, decisive: bool, left: ExprId, right: ExprId, env: EnvId) -> Eval<Operand> {
        let decides = |ev: &Self, operand: &Eval<bool>| {
            ev.judging.is_some() && operand.as_ref().is_ok_and(|value| *value == decisive)
        };
        let left = self.boolean(left, env);
        if decides(self, &left) {
            return Ok(decisive.into());
        }
        let right = self.boolean(right, env);
        if decides(self, &right) {
            return Ok(decisive.into());
        }
        // In a judgement an unknown operand may yet decide the result, whatever is wrong with the
        // other.
        let unknown = [&left, &right].into_iter().find_map(|side| match side {
            Err(stop @ EvalStop::Unknown(_)) if self.judging.is_some() => Some(stop.clone()),
            _ => None,
        });
        let operands = unknown.map_or_else(|| both(left, right), Err);
        let (left, right) = operands.map_err(|stop| stop.with_result_kind(Kind::BOOL))?;
        Ok((if decisive {
            left || right
        } else {
            left && right
        })
        .into())
    }

    pub(super) fn operate(
        &mut self,
        id: ExprId,
        op: BinaryOp,
        left: &Operand,
        right: &Operand,
    ) -> Eval<Operand> {
        let (left_kind, right_kind) = (self.kind_of(left), self.kind_of(right));
        let result = match (op, left, right) {
            (_, Operand::Data(left), Operand::Data(right)) => {
                self.operate_on_data(id, op, left, right)?
            }
            (BinaryOp::Equal | BinaryOp::NotEqual, ..) if left_kind != right_kind => {
                Some((op == BinaryOp::NotEqual).into())
            }
            (BinaryOp::Equal | BinaryOp::NotEqual, ..) => {
                let (left, right) = both(
                    self.concrete(left, id.into()),
                    self.concrete(right, id.into()),
                )?;
                compare(op, &left, &right).map(Data::Bool)
            }
            _ => None,
        };
        result.map(Operand::Data).ok_or_else(|| {
            let (left, right) = (self.show_operand(left), self.show_operand(right));
            let advice = match (op, left_kind == Kind::LIST || right_kind == Kind::LIST) {
                (BinaryOp::Add, true) => "; use list.Concat",
                (BinaryOp::Multiply, true) => "; use list.Repeat",
                _ => "",
            };
            let (symbol, kinds) = (op.symbol(), format!("{left_kind} and {right_kind}"));
            let message =
                format!("invalid operands {left} and {right} to '{symbol}' (type {kinds}){advice}");
            self.conflict(message, id)
        })
    }

    /// Applies a binary operator to data. `None` if it does not apply to these kinds.
    fn operate_on_data(
        &mut self,
        id: ExprId,
        op: BinaryOp,
        left: &Data,
        right: &Data,
    ) -> Eval<Option<Data>> {
        use Data::{Bytes, Number as Num, String as Text};
        self.count_reading(left);
        Ok(match (op, left, right) {
            (BinaryOp::Match | BinaryOp::NotMatch, Text(_) | Bytes(_), Text(_) | Bytes(_)) => {
                let pattern = self.pattern(right, id)?;
                self.count_search(&pattern, left)?;
                matches(op, left, &pattern).map(Data::Bool)
            }
            (BinaryOp::Add, Text(left), Text(right)) => {
                self.count_bytes(left.len() + right.len())?;
                Some([&**left, right].concat().into())
            }
            (BinaryOp::Add, Bytes(left), Bytes(right)) => {
                self.count_bytes(left.len() + right.len())?;
                Some(Bytes([&**left, right].concat().into()))
            }
            (BinaryOp::Multiply, text @ (Text(_) | Bytes(_)), Num(count))
            | (BinaryOp::Multiply, Num(count), text @ (Text(_) | Bytes(_)))
                if count.is_int() =>
            {
                Some(self.repeat_text(id, text, count)?)
            }
            (_, Num(left), Num(right)) if op.precedence() > BinaryOp::Equal.precedence() => {
                self.count_steps(right.steps())?;
                match arithmetic(op, left, right).transpose() {
                    Ok(result) => result.map(Num),
                    Err(error) if error.is_limit() => return Err(self.abandon(error.to_string())),
                    Err(error) => {
                        return Err(self.conflict(format!("failed arithmetic: {error}"), id));
                    }
                }
            }
            _ => compare(op, left, right).map(Data::Bool),
        })
    }

    fn repeat_text(&mut self, id: ExprId, text: &Data, count: &Number) -> Eval<Data> {
        if count.is_negative() {
            return Err(self.conflict("cannot repeat text a negative number of times", id));
        }
        let count = count.to_i64().map_or(usize::MAX, |count| count as usize);
        self.count_bytes(bytes_of(text).len().saturating_mul(count))?;
        Ok(match text {
            Data::String(text) => text.repeat(count).into(),
            bytes => Data::Bytes(bytes_of(bytes).repeat(count).into()),
        })
    }

    pub(super) fn pattern(&mut self, source: &Data, at: ExprId) -> Eval<Arc<Pattern>> {
        let pattern = compile_regex(&String::from_utf8_lossy(bytes_of(source)))
            .map_err(|error| self.call_failed("invalid regular expression", error, at))?;
        self.count_pattern(&pattern);
        Ok(pattern)
    }

    pub(super) fn interpolate(
        &mut self,
        kind: Kind,
        parts: IdRange<ExprId>,
        env: EnvId,
    ) -> Eval<Operand> {
        let parts = all(parts.map(|part| self.text_of(self.code().operands[part], env)));
        let parts = parts.map_err(|stop| stop.with_result_kind(kind))?;
        let size = parts.iter().map(|part| bytes_of(part).len()).sum();
        self.count_bytes(size)?;
        if kind != Kind::STRING {
            let bytes = parts.iter().flat_map(bytes_of).copied();
            return Ok(Data::Bytes(bytes.collect()).into());
        }
        let mut text = String::with_capacity(size);
        for part in &parts {
            match part.as_str() {
                Some(part) => text.push_str(part),
                None => push_lossy(&mut text, bytes_of(part)),
            }
        }
        Ok(text.into())
    }

    /// The string or bytes that a part of an interpolation contributes.
    pub(super) fn text_of(&mut self, part: ExprId, env: EnvId) -> Eval<Data> {
        match self.eval(part, env)? {
            Operand::Data(text @ (Data::String(_) | Data::Bytes(_))) => Ok(text),
            Operand::Data(Data::Bool(value)) => Ok(value.to_string().into()),
            Operand::Data(Data::Number(number))
                if number
                    .to_i64()
                    .is_some_and(|it| it.unsigned_abs() < 1 << 53)
                    && number.is_int() =>
            {
                Ok(number.to_string().into())
            }
            Operand::Data(Data::Number(number)) => Ok((self
                .host_text(part, env)
                .unwrap_or_else(|| number.to_string()))
            .into()),
            other => Err(self.wrong_kind(&other, Kind::BOOL | Kind::NUMBER | Kind::TEXT, part)),
        }
    }

    pub(super) fn slice(
        &mut self,
        id: ExprId,
        base: ExprId,
        (low, high): (Option<ExprId>, Option<ExprId>),
        env: EnvId,
    ) -> Eval<Operand> {
        let base = self.eval_collection(base, env);
        let limits = both(self.slice_limit(low, env), self.slice_limit(high, env));
        let (base, (low, high)) =
            both(base, limits).map_err(|stop| stop.with_result_kind(Kind::ANY))?;
        let range = |ev: &Self, length: usize| match (low.unwrap_or(0), high.unwrap_or(length)) {
            (low, high) if low <= high && high <= length => Ok(low..high),
            _ => Err(ev.conflict("slice bounds out of range", id)),
        };
        match base {
            Operand::Data(Data::Bytes(bytes)) => {
                Ok(Data::Bytes(bytes[range(self, bytes.len())?].into()).into())
            }
            list if self.kind_of(&list) == Kind::LIST => {
                let elements = self.elements_of(list);
                self.list_of(elements[range(self, elements.len())?].to_vec())
            }
            other => Err(self.wrong_kind(&other, Kind::LIST | Kind::BYTES, id)),
        }
    }

    fn slice_limit(&mut self, limit: Option<ExprId>, env: EnvId) -> Eval<Option<usize>> {
        let Some(limit) = limit else {
            return Ok(None);
        };
        let operand = self.eval(limit, env)?;
        self.count_of(&operand, limit).map(Some)
    }

    /// An operand as a length or a position, which must be a non-negative int.
    pub(super) fn count_of(&self, operand: &Operand, at: ExprId) -> Eval<usize> {
        match operand {
            Operand::Data(Data::Number(number)) if number.is_int() && !number.is_negative() => {
                Ok(number.to_i64().map_or(usize::MAX, |count| count as usize))
            }
            other => {
                let shown = self.show_operand(other);
                Err(self.conflict(format!("{shown} is not a non-negative int"), at))
            }
        }
    }
}

/// Applies an arithmetic operator. `None` for another operator, or for integer division of other
/// numbers.
pub fn arithmetic(
    op: BinaryOp,
    left: &Number,
    right: &Number,
) -> Option<Result<Number, NumberError>> {
    let are_ints = left.is_int() && right.is_int();
    Some(match op {
        BinaryOp::Add => left.add(right),
        BinaryOp::Subtract => left.sub(right),
        BinaryOp::Multiply => left.mul(right),
        BinaryOp::Divide => left.div(right),
        BinaryOp::IntDivide if are_ints => left.int_div(right),
        BinaryOp::Modulo if are_ints => left.modulo(right),
        BinaryOp::Quotient if are_ints => left.quo(right),
        BinaryOp::Remainder if are_ints => left.rem(right),
        _ => return None,
    })
}

/// Appends bytes as text. Each run of invalid UTF-8 becomes one replacement character.
fn push_lossy(text: &mut String, bytes: &[u8]) {
    for (index, chunk) in bytes.utf8_chunks().enumerate() {
        text.push_str(chunk.valid());
        if !chunk.invalid().is_empty() && (index == 0 || !chunk.valid().is_empty()) {
            text.push(char::REPLACEMENT_CHARACTER);
        }
    }
}

/// The content of a string or of bytes.
pub fn bytes_of(text: &Data) -> &[u8] {
    match text {
        Data::String(text) => text.as_bytes(),
        Data::Bytes(bytes) => bytes,
        _ => &[],
    }
}
