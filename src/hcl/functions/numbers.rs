//! Functions of numbers.

use std::cmp::Ordering;

use bigdecimal::RoundingMode;
use num_bigint::BigInt;
use pravo_cue::number::{MAX_BITS, NumberError};

use super::Function;
use super::call::*;
use crate::hcl::value::{Error, Real, Type, Value, operators};

/// OpenTofu's own limit.
const MAX_RANGE_LENGTH: usize = 1024;

const fn numeric(name: &'static str, parameters: &'static [Parameter], body: Body) -> Function {
    function(name, parameters, body).returning(number)
}

pub const FUNCTIONS: &[Function] = &[
    numeric("abs", &[NUMBER], absolute),
    numeric("ceil", &[NUMBER], |call| {
        Ok(call.real(0).whole(RoundingMode::Ceiling)?.into())
    }),
    numeric("floor", &[NUMBER], |call| {
        Ok(call.real(0).whole(RoundingMode::Floor)?.into())
    }),
    numeric("log", &[NUMBER, NUMBER], |call| {
        on_floats(call, |x, base| libm::log(x) / libm::log(base))
    }),
    numeric("max", &[NUMBER], |call| extreme(call, Ordering::Greater)).variadic(NUMBER),
    numeric("min", &[NUMBER], |call| extreme(call, Ordering::Less)).variadic(NUMBER),
    numeric("parseint", &[ANY, NUMBER], parse_int),
    numeric("pow", &[NUMBER, NUMBER], |call| on_floats(call, power)),
    numeric("signum", &[NUMBER], |call| {
        Ok(Value::int(call.int(0)?.signum()))
    }),
    numeric("sum", &[ANY], sum),
    function("range", &[NUMBER], range)
        .optional(NUMBER, 2)
        .returning(|| Type::List(Type::Number.into())),
];

fn absolute(call: &mut Call) -> CallResult {
    let real = call.real(0);
    Ok(if real.number.is_negative() {
        real.negate()
    } else {
        real
    }
    .into())
}

fn extreme(call: &Call, wanted: Ordering) -> CallResult {
    let better = |best: Real, next: Real| {
        if next.order(&best) == wanted {
            next
        } else {
            best
        }
    };
    Ok(call
        .arguments
        .iter()
        .flat_map(Value::as_real)
        .fold(call.real(0), better)
        .into())
}

fn on_floats(call: &Call, operation: fn(f64, f64) -> f64) -> CallResult {
    let result = operation(call.real(0).to_f64()?, call.real(1).to_f64()?);
    Real::from_f64(result).map(Value::from)
}

/// Raises by repeated squaring, since OpenTofu's result depends on how each step rounds.
fn power(base: f64, exponent: f64) -> f64 {
    let (mut whole, mut fraction) = (exponent.abs().trunc(), exponent.abs().fract());
    if base == 0.0 || whole > f64::from(i32::MAX) {
        return libm::pow(base, exponent);
    }
    if fraction > 0.5 {
        (whole, fraction) = (whole + 1.0, fraction - 1.0);
    }
    let mut result = match fraction {
        0.0 => 1.0,
        0.5 if whole == 0.0 => base.sqrt(),
        _ => libm::exp(fraction * libm::log(base)),
    };
    // The binary exponent is tracked separately from the mantissa, so that no step overflows.
    let (mut square, twos) = libm::frexp(base);
    let (mut square_twos, mut result_twos) = (i64::from(twos), 0);
    let whole = whole as u32;
    for bit in 0..u32::BITS - whole.leading_zeros() {
        if whole >> bit & 1 == 1 {
            (result, result_twos) = (result * square, result_twos + square_twos);
        }
        let (next, twos) = libm::frexp(square * square);
        (square, square_twos) = (next, 2 * square_twos + i64::from(twos));
    }
    let twos = result_twos.clamp(-10_000, 10_000) as i32;
    match exponent < 0.0 {
        true => libm::ldexp(1.0 / result, -twos),
        false => libm::ldexp(result, twos),
    }
}

fn parse_int(call: &mut Call) -> CallResult {
    let text = (call.value(0).as_str()).ok_or_else(|| call.wrong_type(0, "a string"))?;
    let base = match call.int(1)? {
        base @ 2..=62 => base as u8,
        _ => return Err(call.invalid_argument(1, "the base must be from 2 to 62")),
    };
    let digit = |byte: u8| match byte {
        b'0'..=b'9' => Some(byte - b'0'),
        b'a'..=b'z' => Some(byte - b'a' + 10),
        b'A'..=b'Z' => Some(byte - b'A' + if base > 36 { 36 } else { 10 }),
        _ => None,
    };
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    if digits.len() as u64 > MAX_BITS {
        return Err(NumberError::Digits.into());
    }
    let sign = match text.starts_with('-') {
        true => num_bigint::Sign::Minus,
        false => num_bigint::Sign::Plus,
    };
    let digits: Option<Vec<u8>> = digits.bytes().map(digit).collect();
    let value = (digits.filter(|digits| !digits.is_empty()))
        .and_then(|digits| BigInt::from_radix_be(sign, &digits, base.into()))
        .ok_or_else(|| {
            call.invalid_argument(0, format!("{text:?} is not a whole number in base {base}"))
        })?;
    Real::from_int(value).map(Value::from)
}

/// A zero of the lowest precision, so that adding it never raises the precision of a result.
fn zero() -> CallResult<Real> {
    Real::from_f64(0.0)
}

fn sum(call: &mut Call) -> CallResult {
    match call.value(0).elements() {
        None => Err(call.wrong_type(0, "a list, a set or a tuple")),
        Some([]) => Err(call.invalid_argument(0, "it has no elements")),
        Some(_) if !call.is_wholly_known() => Ok(Value::unknown(Type::Number)),
        Some(terms) => (terms.iter())
            .try_fold(zero()?.into(), |total, term| operators::add(&total, term))
            .map_err(|error| match error {
                Error::Invalid(_) => call.invalid_argument(0, "every element must be a number"),
                limit => limit,
            }),
    }
}

fn range(call: &mut Call) -> CallResult {
    let (mut next, end) = match call.arguments.len() {
        1 => (zero()?, call.real(0)),
        _ => (call.real(0), call.real(1)),
    };
    let step = match call.arguments.len() {
        3 => call.real(2),
        _ => Real::count(if end.number < next.number { -1 } else { 1 }),
    };
    let is_before = |a: &Real, b: &Real| match step.number.is_negative() {
        true => a.number > b.number,
        false => a.number < b.number,
    };
    if is_before(&end, &next) {
        return Err(Error::invalid("the step leads away from the end"));
    }
    let mut numbers = Vec::new();
    while is_before(&next, &end) {
        if numbers.len() == MAX_RANGE_LENGTH {
            return Err(Error::Invalid(format!(
                "a range may have at most {MAX_RANGE_LENGTH} numbers"
            )));
        }
        numbers.push(next.clone().into());
        next = next.add(&step)?;
    }
    Ok(Value::list(Type::Number, numbers))
}
