//! Exact numbers.
//!
//! `0.1 + 0.2` is `0.3`, `1.10` keeps its zero, and `1 == 1.0` holds although one is an int and
//! the other a float. So a number is a decimal coefficient, an exponent and a kind. Ints are always
//! exact; arithmetic on floats rounds to [`PRECISION`] digits, halves away from zero.

mod arithmetic;
mod native;
mod parse;
mod print;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use bigdecimal::BigDecimal;
use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

use super::Kind;
pub use native::Native;

pub const PRECISION: u64 = 34;
pub const MAX_DIGITS: u64 = 10_000;
/// The bits of a coefficient of [`MAX_DIGITS`] digits.
pub const MAX_BITS: u64 = 33_220;
pub const MAX_EXPONENT: i64 = 100_000;

/// Equality, order and hash go by value alone. Compare [`Number::kind`] to tell `1` from `1.0`.
#[derive(Clone)]
pub struct Number(Repr);

#[derive(Clone)]
enum Repr {
    Small(i64),
    /// Never fits `Small`, and has exponent zero.
    Large(Arc<BigDecimal>),
    Float(Arc<BigDecimal>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    #[error("invalid number")]
    Syntax,
    #[error("division by zero")]
    DivisionByZero,
    #[error("operand is not an int")]
    NotInt,
    #[error("number has more than {MAX_DIGITS} digits")]
    Digits,
    #[error("exponent out of range (the limit is {MAX_EXPONENT})")]
    Exponent,
}

impl NumberError {
    /// Whether the number exists and is merely too large to hold.
    pub fn is_limit(self) -> bool {
        matches!(self, NumberError::Digits | NumberError::Exponent)
    }
}

impl Number {
    pub fn int(value: BigInt) -> Result<Number, NumberError> {
        match value.to_i64() {
            Some(small) => Ok(small.into()),
            None if value.bits() > MAX_BITS => Err(NumberError::Digits),
            None => Ok(Number(Repr::Large(Arc::new(value.into())))),
        }
    }

    /// Keeps every digit of `value`, trailing zeros included.
    pub fn float(value: BigDecimal) -> Result<Number, NumberError> {
        if value.as_bigint_and_scale().0.bits() > MAX_BITS {
            return Err(NumberError::Digits);
        }
        if leading_exponent(&value).saturating_abs() > MAX_EXPONENT {
            return Err(NumberError::Exponent);
        }
        Ok(Number(Repr::Float(Arc::new(value))))
    }

    pub fn kind(&self) -> Kind {
        if self.is_int() {
            Kind::INT
        } else {
            Kind::FLOAT
        }
    }

    pub fn is_int(&self) -> bool {
        !matches!(self.0, Repr::Float(_))
    }

    /// How many evaluator steps an operation on this number costs beyond one on a small int.
    pub fn steps(&self) -> usize {
        match &self.0 {
            Repr::Small(_) => 0,
            Repr::Large(value) | Repr::Float(value) => {
                let words = value.as_bigint_and_scale().0.bits() as usize / 64;
                2 + words + words * words / 256
            }
        }
    }

    pub fn is_zero(&self) -> bool {
        match &self.0 {
            Repr::Small(value) => *value == 0,
            Repr::Large(value) | Repr::Float(value) => value.is_zero(),
        }
    }

    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Repr::Small(value) => *value < 0,
            Repr::Large(value) | Repr::Float(value) => value.is_negative(),
        }
    }

    /// The value of an int that fits. A float has none, even `1.0`.
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Small(value) => Some(value),
            _ => None,
        }
    }

    /// The value of an int. A float has none, even `1.0`.
    pub fn to_bigint(&self) -> Option<BigInt> {
        self.is_int()
            .then(|| self.to_decimal().as_bigint_and_scale().0.into_owned())
    }

    pub fn to_decimal(&self) -> Cow<'_, BigDecimal> {
        match &self.0 {
            Repr::Small(value) => Cow::Owned((*value).into()),
            Repr::Large(value) | Repr::Float(value) => Cow::Borrowed(value),
        }
    }

    /// The same value as an int, if it has no fraction.
    pub fn to_whole(&self) -> Option<Number> {
        let Repr::Float(value) = &self.0 else {
            return Some(self.clone());
        };
        if value.is_zero() {
            return Some(0.into());
        }
        let fits = (0..MAX_DIGITS as i64).contains(&leading_exponent(value));
        (fits && value.is_integer())
            .then(|| Number::int(value.with_scale(0).into_bigint_and_scale().0).ok())?
    }
}

/// The power of ten of the first digit: 2 for `123`, -2 for `0.05`.
pub fn leading_exponent(value: &BigDecimal) -> i64 {
    (value.digits() as i64 - 1).saturating_sub(value.fractional_digit_count())
}

impl From<i64> for Number {
    fn from(value: i64) -> Number {
        Number(Repr::Small(value))
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Number) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Small(a), Repr::Small(b)) => a.cmp(b),
            _ => self.to_decimal().cmp(&other.to_decimal()),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Number) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Number) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.to_whole().and_then(|whole| whole.to_i64()) {
            Some(small) => small.hash(state),
            None => {
                let reduced = self.to_decimal().normalized();
                reduced.into_bigint_and_scale().hash(state);
            }
        }
    }
}
