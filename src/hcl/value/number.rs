//! OpenTofu computes with binary floats of 512 bits, and writes the shortest decimal that names
//! the float. So a number is kept as that decimal, and is a float only during an operation.
//! There is no infinity here, and no negative zero.

use bigdecimal::BigDecimal;
use num_bigint::{BigInt, BigUint};
use num_traits::{One, Pow, Signed, Zero};
use pravo_cue::number::{MAX_DIGITS, Number, NumberError};

use super::Error;

const PRECISION: u64 = 512;
/// A decimal of up to this many bits is the shortest name of its own float.
const EXACT_BITS: u64 = 500;

/// As HCL writes a number into a string: in full, with no exponent.
pub fn number_text(number: &Number) -> String {
    match number.to_i64() {
        Some(small) => small.to_string(),
        None => number.to_decimal().to_plain_string(),
    }
}

pub(super) fn normalized(number: Number) -> Number {
    if number.to_i64().is_some() {
        return number;
    }
    let decimal = number.to_decimal().normalized();
    let result = match decimal.as_bigint_and_scale().0.bits() {
        ..=EXACT_BITS => from_decimal(decimal),
        _ => Float::of(&number).to_number(),
    };
    result.unwrap_or(number)
}

fn from_decimal(decimal: BigDecimal) -> Result<Number, Error> {
    let number = Number::float(decimal.normalized())?;
    match decimal.is_integer() {
        true => Ok(number.to_whole().ok_or(NumberError::Digits)?),
        false => Ok(number),
    }
}

/// Reads a string as `tonumber` does. The exponent is of ten after `e`, and of two after `p`.
pub fn parse(text: &str) -> Result<Number, Error> {
    if let Ok(small) = text.parse::<i64>() {
        return Ok(small.into());
    }
    let invalid = || Error::invalid("a number is required");
    let (mantissa, exponent) = text.split_once(['e', 'E', 'p', 'P']).unwrap_or((text, "0"));
    let unsigned = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = [whole, fraction].concat();
    let exponent = i64::from(exponent.parse::<i32>().map_err(|_| invalid())?);
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(invalid());
    }
    if digits.len() as u64 > MAX_DIGITS || exponent.unsigned_abs() > MAX_DIGITS {
        return Err(NumberError::Digits.into());
    }
    let magnitude: BigInt = digits.parse().map_err(|_| invalid())?;
    let signed = magnitude * if text.starts_with('-') { -1 } else { 1 };
    let scale = fraction.len() as i64;
    if !text.contains(['p', 'P']) {
        return from_decimal(BigDecimal::new(signed, scale - exponent)).map(normalized);
    }
    let mut float = Float::of(&Number::float(BigDecimal::new(signed, scale))?);
    float.exponent += exponent;
    float.to_number()
}

/// The shortest decimal that names a float of 64 bits.
pub fn from_f64(value: f64) -> Result<Number, Error> {
    match value {
        _ if !value.is_finite() => Err(Error::invalid("the result is not a finite number")),
        _ if value.fract() == 0.0 && value.abs() < i64::MAX as f64 => Ok((value as i64).into()),
        _ => parse(&format!("{value:e}")),
    }
}

pub fn to_f64(number: &Number) -> Result<f64, Error> {
    let float = number.to_string().parse::<f64>().ok();
    (float.filter(|float| float.is_finite()))
        .ok_or_else(|| Error::invalid("the number is too large for a float of 64 bits"))
}

/// The value of its float, which has more digits than its name unless it is a sum of a few powers
/// of two. It decides how `0.15` is rounded to one place.
pub fn exact(number: &Number) -> BigDecimal {
    match number.to_i64() {
        Some(small) => small.into(),
        None => {
            let Float { mantissa, exponent } = Float::of(number);
            times_power_of_two(mantissa, exponent)
        }
    }
}

pub fn add(a: &Number, b: &Number) -> Result<Number, Error> {
    operate(a, b, i64::checked_add, Float::add)
}

pub fn subtract(a: &Number, b: &Number) -> Result<Number, Error> {
    add(a, &b.neg())
}

pub fn multiply(a: &Number, b: &Number) -> Result<Number, Error> {
    operate(a, b, i64::checked_mul, Float::multiply)
}

pub fn divide(a: &Number, b: &Number) -> Result<Number, Error> {
    if b.is_zero() {
        return Err(NumberError::DivisionByZero.into());
    }
    let whole = |a: i64, b| a.checked_div(b).filter(|quotient| quotient * b == a);
    operate(a, b, whole, Float::divide)
}

/// It has the sign of `a`, and is `a` when `b` is zero.
pub fn modulo(a: &Number, b: &Number) -> Result<Number, Error> {
    if b.is_zero() {
        return Ok(a.clone());
    }
    operate(a, b, i64::checked_rem, |a, b| {
        let Float { mantissa, exponent } = a.divide(b);
        let times = match exponent {
            0.. => -mantissa << exponent,
            _ => -mantissa / (BigInt::one() << -exponent),
        };
        a.add(&b.multiply(&Float::nearest(times, &BigUint::one(), 0)))
    })
}

fn operate(
    a: &Number,
    b: &Number,
    small: fn(i64, i64) -> Option<i64>,
    large: fn(&Float, &Float) -> Float,
) -> Result<Number, Error> {
    match a.to_i64().zip(b.to_i64()).and_then(|(a, b)| small(a, b)) {
        Some(result) => Ok(result.into()),
        None => large(&Float::of(a), &Float::of(b)).to_number(),
    }
}

fn times_power_of_two(value: BigInt, exponent: i64) -> BigDecimal {
    match exponent {
        0.. => (value << exponent).into(),
        _ => BigDecimal::new(value * BigInt::from(5).pow(-exponent as u64), -exponent),
    }
}

/// `mantissa * 2^exponent`, where the mantissa is zero or has exactly [`PRECISION`] bits.
struct Float {
    mantissa: BigInt,
    exponent: i64,
}

impl Float {
    fn of(number: &Number) -> Float {
        let decimal = number.to_decimal();
        let (digits, scale) = decimal.as_bigint_and_scale();
        let fives = BigUint::from(5_u8).pow(scale.unsigned_abs());
        match scale {
            0.. => Float::nearest(digits.into_owned(), &fives, -scale),
            _ => Float::nearest(&*digits * BigInt::from(fives), &BigUint::one(), -scale),
        }
    }

    /// The float nearest to `numerator / denominator * 2^exponent`. A tie goes to the even one.
    fn nearest(numerator: BigInt, denominator: &BigUint, exponent: i64) -> Float {
        let (sign, magnitude) = numerator.into_parts();
        if magnitude.is_zero() {
            let (mantissa, exponent) = (BigInt::zero(), 0);
            return Float { mantissa, exponent };
        }
        let raised = (PRECISION + 2 + denominator.bits()).saturating_sub(magnitude.bits());
        let magnitude = magnitude << raised;
        let quotient = &magnitude / denominator;
        let mut dropped = quotient.bits() - PRECISION;
        let is_tie =
            quotient.trailing_zeros() == Some(dropped - 1) && &quotient * denominator == magnitude;
        let mut kept = &quotient >> dropped;
        if quotient.bit(dropped - 1) && (!is_tie || kept.bit(0)) {
            kept += 1_u8;
        }
        if kept.bits() > PRECISION {
            (kept, dropped) = (kept >> 1, dropped + 1);
        }
        Float {
            mantissa: BigInt::from_biguint(sign, kept),
            exponent: exponent + dropped as i64 - raised as i64,
        }
    }

    fn add(&self, other: &Float) -> Float {
        let exponent = self.exponent.min(other.exponent);
        let aligned = |float: &Float| &float.mantissa << (float.exponent - exponent);
        Float::nearest(aligned(self) + aligned(other), &BigUint::one(), exponent)
    }

    fn multiply(&self, other: &Float) -> Float {
        let product = &self.mantissa * &other.mantissa;
        Float::nearest(product, &BigUint::one(), self.exponent + other.exponent)
    }

    fn divide(&self, other: &Float) -> Float {
        let signed = &self.mantissa * other.mantissa.signum();
        let exponent = self.exponent - other.exponent;
        Float::nearest(signed, other.mantissa.magnitude(), exponent)
    }

    /// The decimal ends at the first digit in which the midpoints to the two neighbours differ.
    fn to_number(&self) -> Result<Number, Error> {
        if self.mantissa.is_zero() {
            return Ok(0.into());
        }
        if self.exponent.unsigned_abs() > 4 * MAX_DIGITS {
            return Err(NumberError::Digits.into());
        }
        let (half, scale) = times_power_of_two(1.into(), self.exponent - 1).into_bigint_and_scale();
        let value: BigInt = self.mantissa.abs() * 2 * &half;
        let upper = (&value + &half).to_string();
        let padded = |value: &BigInt| format!("{value:0>width$}", width = upper.len());
        let (lower, middle) = (padded(&(&value - &half)), padded(&value));
        let common = lower.bytes().zip(upper.bytes()).take_while(|(a, b)| a == b);
        let kept = common.count() + 1;
        let dropped = (upper.len() - kept) as u64;
        let unit = BigInt::from(10).pow(dropped);
        let (mut digits, rest) = (&value / &unit, &value % &unit);
        let may_go_down = lower[..kept] != middle[..kept];
        let may_go_up = upper[..kept] != middle[..kept];
        if !may_go_down || (may_go_up && (rest * 2, digits.bit(0)) > (unit, false)) {
            digits += 1;
        }
        let signed = digits * self.mantissa.signum();
        from_decimal(BigDecimal::new(signed, scale - dropped as i64))
    }
}
