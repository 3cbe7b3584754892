//! The operators. They work on coefficients, because how many trailing zeros a result has is
//! visible in CUE and is not something that `BigDecimal`'s operators promise.

use std::num::NonZeroU64;
use std::sync::Arc;

use bigdecimal::{BigDecimal, RoundingMode};
use num_bigint::BigInt;
use num_traits::{Euclid, Zero};

use super::{Number, NumberError, PRECISION, Repr, leading_exponent};

type NumberResult = Result<Number, NumberError>;

impl Number {
    pub fn neg(&self) -> Number {
        let negated = || Arc::new(-&*self.to_decimal());
        match &self.0 {
            Repr::Small(i64::MIN) => Number(Repr::Large(negated())),
            Repr::Small(value) => (-value).into(),
            Repr::Large(value) if **value == -BigDecimal::from(i64::MIN) => i64::MIN.into(),
            Repr::Large(_) => Number(Repr::Large(negated())),
            Repr::Float(_) => Number(Repr::Float(negated())),
        }
    }

    pub fn add(&self, other: &Number) -> NumberResult {
        if self.is_int() && other.is_int() {
            return self.on_ints(other, i64::checked_add, |a, b| a + b);
        }
        let (a, b) = (self.to_decimal(), other.to_decimal());
        let (a, b) = (clamp_addend(&a, &b), clamp_addend(&b, &a));
        let scale = a.fractional_digit_count().max(b.fractional_digit_count());
        let aligned = |value: BigDecimal| value.with_scale(scale).into_bigint_and_scale().0;
        Number::rounded(BigDecimal::new(aligned(a) + aligned(b), scale))
    }

    pub fn sub(&self, other: &Number) -> NumberResult {
        self.add(&other.neg())
    }

    pub fn mul(&self, other: &Number) -> NumberResult {
        if self.is_int() && other.is_int() {
            return self.on_ints(other, i64::checked_mul, |a, b| a * b);
        }
        let (a, b) = (self.to_decimal(), other.to_decimal());
        let ((a, a_scale), (b, b_scale)) = (a.as_bigint_and_scale(), b.as_bigint_and_scale());
        Number::rounded(BigDecimal::new(&*a * &*b, a_scale + b_scale))
    }

    /// `/`, whose result is always a float.
    pub fn div(&self, other: &Number) -> NumberResult {
        if other.is_zero() {
            return Err(NumberError::DivisionByZero);
        }
        let (a, b) = (self.to_decimal(), other.to_decimal());
        let scale = a.fractional_digit_count() - b.fractional_digit_count();
        if a.is_zero() {
            return Number::trimmed(BigDecimal::new(BigInt::ZERO, scale));
        }
        let extra = (PRECISION + 1 + b.digits()).saturating_sub(a.digits());
        let dividend = &*a.as_bigint_and_scale().0 * BigInt::from(10).pow(extra as u32);
        let quotient = dividend / &*b.as_bigint_and_scale().0;
        Number::trimmed(BigDecimal::new(quotient, scale + extra as i64))
    }

    /// `div`: Euclidean division.
    pub fn int_div(&self, other: &Number) -> NumberResult {
        self.on_ints(other.divisor()?, i64::checked_div_euclid, |a, b| {
            a.div_euclid(&b)
        })
    }

    /// `mod`: never negative.
    pub fn modulo(&self, other: &Number) -> NumberResult {
        self.on_ints(other.divisor()?, i64::checked_rem_euclid, |a, b| {
            a.rem_euclid(&b)
        })
    }

    /// `quo`: truncated division.
    pub fn quo(&self, other: &Number) -> NumberResult {
        self.on_ints(other.divisor()?, i64::checked_div, |a, b| a / b)
    }

    /// `rem`: has the sign of `self`.
    pub fn rem(&self, other: &Number) -> NumberResult {
        self.on_ints(other.divisor()?, i64::checked_rem, |a, b| a % b)
    }

    /// A float of at most [`PRECISION`] digits.
    pub fn rounded(value: BigDecimal) -> NumberResult {
        Number::float(round(value))
    }

    /// Like [`Number::rounded`], but drops trailing zeros, except the one that shows that there
    /// was a fraction: `2.000` becomes `2.0`.
    pub fn trimmed(value: BigDecimal) -> NumberResult {
        let value = round(value);
        let reduced = value.normalized();
        let scale = reduced.fractional_digit_count();
        if value.fractional_digit_count() > 0 && scale <= 0 {
            return Number::float(reduced.with_scale(scale + 1));
        }
        Number::float(reduced)
    }

    fn divisor(&self) -> Result<&Number, NumberError> {
        if self.is_zero() {
            return Err(NumberError::DivisionByZero);
        }
        Ok(self)
    }

    fn on_ints(
        &self,
        other: &Number,
        small: fn(i64, i64) -> Option<i64>,
        large: fn(BigInt, BigInt) -> BigInt,
    ) -> NumberResult {
        if let (Repr::Small(a), Repr::Small(b)) = (&self.0, &other.0)
            && let Some(result) = small(*a, *b)
        {
            return Ok(result.into());
        }
        let operands = self.to_bigint().zip(other.to_bigint());
        let (a, b) = operands.ok_or(NumberError::NotInt)?;
        Number::int(large(a, b))
    }
}

fn round(mut value: BigDecimal) -> BigDecimal {
    const DIGITS: NonZeroU64 = NonZeroU64::new(PRECISION).unwrap();
    // A second pass drops the zero that a carry out of the first digit adds.
    while value.digits() > PRECISION {
        value = value.with_precision_round(DIGITS, RoundingMode::HalfUp);
    }
    value
}

/// `1e99999 + 1` must not write out 100,000 digits. An addend that lies wholly below the digits
/// that survive rounding is replaced by a nearer one that rounds the same way.
fn clamp_addend(addend: &BigDecimal, other: &BigDecimal) -> BigDecimal {
    let last_digit = -other.fractional_digit_count();
    let floor = last_digit.min(leading_exponent(other) - PRECISION as i64) - 2;
    if other.is_zero() || leading_exponent(addend) >= floor {
        return addend.clone();
    }
    BigDecimal::new(BigInt::from_biguint(addend.sign(), 1_u8.into()), -floor)
}
