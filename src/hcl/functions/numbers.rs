//! Functions of numbers.

use bigdecimal::RoundingMode;
use num_bigint::BigInt;
use pravo_cue::number::{MAX_BITS, Number, NumberError};

use super::Function;
use super::call::*;
use crate::hcl::value::{Error, Type, Value, number, operators};

/// OpenTofu's own limit.
const LONGEST_RANGE: usize = 1024;

const fn numeric(name: &'static str, parameters: &'static [Parameter], body: Body) -> Function {
    function(name, parameters, body).giving(number)
}

pub const FUNCTIONS: &[Function] = &[
    numeric("abs", &[NUMBER], |call| {
        Ok(Value::number(call.number(0).max(call.number(0).neg())))
    }),
    numeric("ceil", &[NUMBER], |call| {
        rounded(call, RoundingMode::Ceiling)
    }),
    numeric("floor", &[NUMBER], |call| {
        rounded(call, RoundingMode::Floor)
    }),
    numeric("log", &[NUMBER, NUMBER], |call| {
        on_floats(call, |x, base| libm::log(x) / libm::log(base))
    }),
    numeric("max", &[NUMBER], |call| extreme(call, Ord::max)).variadic(NUMBER),
    numeric("min", &[NUMBER], |call| extreme(call, Ord::min)).variadic(NUMBER),
    numeric("parseint", &[ANY, NUMBER], parse_int),
    numeric("pow", &[NUMBER, NUMBER], |call| on_floats(call, power)),
    numeric("signum", &[NUMBER], |call| {
        Ok(Value::int(call.int(0)?.signum()))
    }),
    numeric("sum", &[ANY], sum),
    function("range", &[NUMBER], range)
        .optional(NUMBER, 2)
        .giving(|| Type::List(Type::Number.into())),
];

fn rounded(call: &Call, mode: RoundingMode) -> Outcome {
    let whole = call.number(0).to_decimal().with_scale_round(0, mode);
    Ok(Value::number(Number::float(whole)?))
}

fn extreme(call: &Call, choose: fn(Number, Number) -> Number) -> Outcome {
    let numbers = call.arguments.iter().flat_map(Value::as_number).cloned();
    Ok(Value::number(numbers.fold(call.number(0), choose)))
}

fn on_floats(call: &Call, operation: fn(f64, f64) -> f64) -> Outcome {
    let (a, b) = (
        number::to_f64(&call.number(0))?,
        number::to_f64(&call.number(1))?,
    );
    number::from_f64(operation(a, b)).map(Value::number)
}

/// By repeated squaring, whose roundings are part of OpenTofu's result.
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
    // The powers of two are kept apart, so that no step overflows.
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

fn parse_int(call: &mut Call) -> Outcome {
    let text = (call.value(0).as_str()).ok_or_else(|| call.mistyped(0, "a string"))?;
    let base = match call.int(1)? {
        base @ 2..=62 => base as u8,
        _ => return Err(call.refuse(1, "the base must be from 2 to 62")),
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
        .ok_or_else(|| call.refuse(0, format!("{text:?} is not a whole number in base {base}")))?;
    Ok(Value::number(Number::int(value)?))
}

fn sum(call: &mut Call) -> Outcome {
    match call.value(0).elements() {
        None => Err(call.mistyped(0, "a list, a set or a tuple")),
        Some([]) => Err(call.refuse(0, "it has no elements")),
        Some(_) if !call.is_wholly_known() => Ok(Value::unknown(Type::Number)),
        Some(terms) => (terms.iter())
            .try_fold(Value::int(0), |total, term| operators::add(&total, term))
            .map_err(|error| match error {
                Error::Invalid(_) => call.refuse(0, "every element must be a number"),
                limit => limit,
            }),
    }
}

fn range(call: &mut Call) -> Outcome {
    let (mut next, end) = match call.arguments.len() {
        1 => (0.into(), call.number(0)),
        _ => (call.number(0), call.number(1)),
    };
    let step = match call.arguments.len() {
        3 => call.number(2),
        _ => Number::from(if end < next { -1 } else { 1 }),
    };
    let is_before = |a: &Number, b: &Number| if step.is_negative() { a > b } else { a < b };
    if is_before(&end, &next) {
        return Err(Error::invalid("the step leads away from the end"));
    }
    let mut numbers = Vec::new();
    while is_before(&next, &end) {
        if numbers.len() == LONGEST_RANGE {
            return Err(Error::Invalid(format!(
                "a range may have at most {LONGEST_RANGE} numbers"
            )));
        }
        numbers.push(Value::number(next.clone()));
        next = number::add(&next, &step)?;
    }
    Ok(Value::list(Type::Number, numbers))
}
