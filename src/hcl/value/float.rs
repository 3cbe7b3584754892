//! Binary floats of any precision.

use bigdecimal::BigDecimal;
use num_bigint::{BigInt, BigUint};
use num_traits::{One, Pow, Signed, Zero};
use pravo_cue::number::{MAX_DIGITS, NumberError};

fn times_power_of_two(value: BigInt, exponent: i64) -> BigDecimal {
    match exponent {
        0.. => (value << exponent).into(),
        _ => BigDecimal::new(value * BigInt::from(5).pow(-exponent as u64), -exponent),
    }
}

/// `mantissa * 2^exponent`, where the mantissa is zero or has exactly its precision in bits.
pub struct Float {
    mantissa: BigInt,
    exponent: i64,
}

impl Float {
    pub fn of(decimal: &BigDecimal, precision: u16) -> Float {
        let (digits, scale) = decimal.as_bigint_and_scale();
        let fives = BigUint::from(5_u8).pow(scale.unsigned_abs());
        match scale {
            0.. => Float::nearest(digits.into_owned(), &fives, -scale, precision),
            _ => Float::rounded(&*digits * BigInt::from(fives), -scale, precision),
        }
    }

    fn rounded(mantissa: BigInt, exponent: i64, precision: u16) -> Float {
        Float::nearest(mantissa, &BigUint::one(), exponent, precision)
    }

    /// The float nearest to `numerator / denominator * 2^exponent`. A tie goes to the even one.
    fn nearest(numerator: BigInt, denominator: &BigUint, exponent: i64, precision: u16) -> Float {
        let precision = u64::from(precision);
        let (sign, magnitude) = numerator.into_parts();
        if magnitude.is_zero() {
            let (mantissa, exponent) = (BigInt::zero(), 0);
            return Float { mantissa, exponent };
        }
        let raised = (precision + 2 + denominator.bits()).saturating_sub(magnitude.bits());
        let magnitude = magnitude << raised;
        let quotient = &magnitude / denominator;
        let mut dropped = quotient.bits() - precision;
        let is_tie =
            quotient.trailing_zeros() == Some(dropped - 1) && &quotient * denominator == magnitude;
        let mut kept = &quotient >> dropped;
        if quotient.bit(dropped - 1) && (!is_tie || kept.bit(0)) {
            kept += 1_u8;
        }
        if kept.bits() > precision {
            (kept, dropped) = (kept >> 1, dropped + 1);
        }
        Float {
            mantissa: BigInt::from_biguint(sign, kept),
            exponent: exponent + dropped as i64 - raised as i64,
        }
    }

    pub fn add(&self, other: &Float, precision: u16) -> Float {
        let exponent = self.exponent.min(other.exponent);
        let aligned = |float: &Float| &float.mantissa << (float.exponent - exponent);
        Float::rounded(aligned(self) + aligned(other), exponent, precision)
    }

    pub fn multiply(&self, other: &Float, precision: u16) -> Float {
        let product = &self.mantissa * &other.mantissa;
        Float::rounded(product, self.exponent + other.exponent, precision)
    }

    /// The divisor must not be zero.
    pub fn divide(&self, other: &Float, precision: u16) -> Float {
        let signed = &self.mantissa * other.mantissa.signum();
        let exponent = self.exponent - other.exponent;
        Float::nearest(signed, other.mantissa.magnitude(), exponent, precision)
    }

    pub fn with_precision(self, precision: u16) -> Float {
        Float::rounded(self.mantissa, self.exponent, precision)
    }

    /// The lowest precision that represents this float exactly.
    pub fn needed_precision(&self) -> u16 {
        (self.mantissa.bits() - self.mantissa.trailing_zeros().unwrap_or(0)) as u16
    }

    pub fn shifted(mut self, bits: i64) -> Float {
        self.exponent += bits;
        self
    }

    pub fn exact(&self) -> BigDecimal {
        times_power_of_two(self.mantissa.clone(), self.exponent)
    }

    /// The shortest decimal that rounds to this float. It ends at the first digit in which the
    /// midpoints to the two neighbouring floats differ.
    pub fn shortest_decimal(&self) -> Result<BigDecimal, NumberError> {
        if self.mantissa.is_zero() {
            return Ok(0.into());
        }
        if self.exponent.unsigned_abs() > 4 * MAX_DIGITS {
            return Err(NumberError::Digits);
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
        Ok(BigDecimal::new(signed, scale - dropped as i64).normalized())
    }
}
