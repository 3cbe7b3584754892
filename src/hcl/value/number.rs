//! HCL's numbers. OpenTofu computes with binary floats, and writes the shortest decimal that rounds
//! to the float. So a number is kept as that decimal, and is a float only during an operation.
//! There is no infinity here, and no negative zero.
//!
//! A float that is read from text has 512 bits, a count has 64, and a power has 53. A result has
//! as many as the wider operand, so `1 / 3` has more digits than `length("a") / length("abc")`.

use std::cmp::Ordering;

use bigdecimal::{BigDecimal, RoundingMode};
use num_bigint::BigInt;
use pravo_cue::number::{MAX_DIGITS, Number, NumberError};

use super::float::Float;
use super::{Content, Error, Value};

const FULL: u16 = 512;
/// A decimal of up to this many bits is already the shortest one that rounds to its float.
const EXACT_BITS: u64 = 500;

/// The number of bits in the mantissa of a number's float.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Precision(u16);

impl Precision {
    const COUNT: Precision = Precision(64);
    const DOUBLE: Precision = Precision(53);
}

impl Default for Precision {
    fn default() -> Precision {
        Precision(FULL)
    }
}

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
        _ => to_shortest_number(&Float::of(&decimal, FULL)),
    };
    result.unwrap_or(number)
}

fn to_shortest_number(float: &Float) -> Result<Number, Error> {
    from_decimal(float.shortest_decimal()?)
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
    to_shortest_number(&Float::of(&BigDecimal::new(signed, scale), FULL).shifted(exponent))
}

/// A number with its precision.
#[derive(Clone)]
pub struct Real {
    /// A whole number of less than full precision is kept exactly, since that is what a provider is
    /// sent.
    pub number: Number,
    pub precision: Precision,
}

impl From<Real> for Value {
    fn from(real: Real) -> Value {
        let mut value = Value::from(Content::Number(real.number));
        value.marks.precision = real.precision;
        value
    }
}

impl Real {
    pub fn count(value: i64) -> Real {
        let (number, precision) = (value.into(), Precision::COUNT);
        Real { number, precision }
    }

    /// An integer with the precision of a count, or more if it needs more.
    pub fn from_int(whole: BigInt) -> Result<Real, Error> {
        let precision = Precision(whole.bits().min(FULL.into()) as u16).max(Precision::COUNT);
        let number = Number::int(whole)?;
        Ok(Real { number, precision })
    }

    pub fn from_f64(value: f64) -> Result<Real, Error> {
        let exact = BigDecimal::try_from(value)
            .map_err(|_| Error::invalid("the result is not a finite number"))?;
        Real::rounded(&exact, Precision::DOUBLE)
    }

    fn rounded(value: &BigDecimal, precision: Precision) -> Result<Real, Error> {
        Real::of(&Float::of(value, precision.0), precision)
    }

    fn of(float: &Float, precision: Precision) -> Result<Real, Error> {
        let mut number = to_shortest_number(float)?;
        if precision.0 < FULL && number.is_int() {
            number = from_decimal(float.exact())?;
        }
        Ok(Real { number, precision })
    }

    fn float(&self) -> Float {
        Float::of(&self.number.to_decimal(), self.precision.0)
    }

    pub fn to_f64(&self) -> Result<f64, Error> {
        let float = self.number.to_string().parse::<f64>().ok();
        (float.filter(|float| float.is_finite()))
            .ok_or_else(|| Error::invalid("the number is too large for a float of 64 bits"))
    }

    /// The exact value of the float, which has more digits than the shortest decimal unless it is a
    /// sum of a few powers of two. It decides how `0.15` is rounded to one place.
    pub fn exact(&self) -> BigDecimal {
        self.number
            .to_i64()
            .map_or_else(|| self.float().exact(), BigDecimal::from)
    }

    /// The shortest decimal that rounds to this number's float.
    pub fn shortest_decimal(&self) -> Number {
        match self.precision.0 == FULL || !self.number.is_int() || self.small().is_some() {
            true => self.number.clone(),
            false => to_shortest_number(&self.float()).unwrap_or_else(|_| self.number.clone()),
        }
    }

    pub fn text(&self) -> String {
        number_text(&self.shortest_decimal())
    }

    /// The number as an `i64`, if it is whole and small enough that its precision holds it exactly.
    fn small(&self) -> Option<i64> {
        self.number
            .to_i64()
            .filter(|value| fits(*value, self.precision))
    }

    /// Compares the floats. Two of different precision may have the same shortest decimal, and so
    /// be equal under `==`, while one is less here.
    pub fn order(&self, other: &Real) -> Ordering {
        match self.precision == other.precision {
            true => self.number.cmp(&other.number),
            false => self.exact().cmp(&other.exact()),
        }
    }

    pub fn negate(&self) -> Real {
        let (number, precision) = (self.number.neg(), self.precision);
        Real { number, precision }
    }

    pub fn whole(&self, mode: RoundingMode) -> Result<Real, Error> {
        match self.number.is_int() {
            true => Ok(self.clone()),
            false => Real::rounded(&self.exact().with_scale_round(0, mode), self.precision),
        }
    }

    pub fn add(&self, other: &Real) -> Result<Real, Error> {
        self.operate(other, i64::checked_add, Float::add)
    }

    pub fn subtract(&self, other: &Real) -> Result<Real, Error> {
        self.add(&other.negate())
    }

    /// A product takes as many bits as it needs, up to the full number.
    pub fn multiply(&self, other: &Real) -> Result<Real, Error> {
        if let Some(product) = self.on_small_ints(other, i64::checked_mul) {
            return Ok(product);
        }
        let product = self.float().multiply(&other.float(), FULL);
        let precision =
            (self.precision.max(other.precision)).max(Precision(product.needed_precision()));
        Real::of(&product.with_precision(precision.0), precision)
    }

    pub fn divide(&self, other: &Real) -> Result<Real, Error> {
        if other.number.is_zero() {
            return Err(NumberError::DivisionByZero.into());
        }
        let whole = |a: i64, b| a.checked_div(b).filter(|quotient| quotient * b == a);
        self.operate(other, whole, Float::divide)
    }

    /// The remainder, with this number's sign and precision. It is this number if the divisor is
    /// zero.
    pub fn modulo(&self, other: &Real) -> Result<Real, Error> {
        let precision = self.precision;
        if other.number.is_zero() {
            return Ok(self.clone());
        }
        if let Some(rest) = self.on_small_ints(other, i64::checked_rem) {
            return Ok(Real { precision, ..rest });
        }
        let times = self
            .divide(other)?
            .exact()
            .with_scale_round(0, RoundingMode::Down);
        let taken = other
            .float()
            .multiply(&Float::of(&-times, precision.0), precision.0);
        Real::of(&self.float().add(&taken, precision.0), precision)
    }

    /// The fast path on `i64`s, if the operands and the result all fit their precision.
    fn on_small_ints(&self, other: &Real, operation: fn(i64, i64) -> Option<i64>) -> Option<Real> {
        let precision = self.precision.max(other.precision);
        let result = operation(self.small()?, other.small()?).filter(|it| fits(*it, precision));
        result.map(|result| Real {
            number: result.into(),
            precision,
        })
    }

    fn operate(
        &self,
        other: &Real,
        small: fn(i64, i64) -> Option<i64>,
        large: fn(&Float, &Float, u16) -> Float,
    ) -> Result<Real, Error> {
        let precision = self.precision.max(other.precision);
        match self.on_small_ints(other, small) {
            Some(result) => Ok(result),
            None => Real::of(
                &large(&self.float(), &other.float(), precision.0),
                precision,
            ),
        }
    }
}

fn fits(value: i64, precision: Precision) -> bool {
    i64::BITS - value.unsigned_abs().leading_zeros() <= precision.0.into()
}
