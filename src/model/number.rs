//! Numbers as providers see them: exact, with no difference between `1` and `1.0`.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use bigdecimal::BigDecimal;
use num_traits::ToPrimitive;

/// Numbers are written out in full, so an exponent must not be able to fill memory.
const MAX_DIGITS: u64 = 4096;

/// Each number has one representation, so the derived equality is numeric.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    Int(i64),
    /// Normalised, and never a value that fits `Int`.
    Decimal(Arc<BigDecimal>),
}

#[derive(Debug, thiserror::Error)]
pub enum NumberError {
    #[error("not a decimal number")]
    Malformed,
    #[error("a number may have at most {MAX_DIGITS} digits")]
    TooLong,
}

impl Number {
    fn to_decimal(&self) -> BigDecimal {
        match self {
            Number::Int(int) => BigDecimal::from(*int),
            Number::Decimal(decimal) => BigDecimal::clone(decimal),
        }
    }
}

impl FromStr for Number {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Number, NumberError> {
        if let Ok(int) = text.parse() {
            return Ok(Number::Int(int));
        }
        if text.len() as u64 > 2 * MAX_DIGITS {
            return Err(NumberError::TooLong);
        }
        let decimal = BigDecimal::from_str(text).map_err(|_| NumberError::Malformed)?;
        // What counts is the number written out, because that is what has to be read back.
        let written = match decimal.fractional_digit_count() {
            zeros @ ..0 => decimal.digits().saturating_add(zeros.unsigned_abs()),
            fraction => decimal.digits().max(fraction.unsigned_abs()),
        };
        if written > MAX_DIGITS {
            return Err(NumberError::TooLong);
        }
        let int = decimal.is_integer().then(|| decimal.to_i64()).flatten();
        Ok(int.map_or_else(|| Number::Decimal(decimal.normalized().into()), Number::Int))
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Number) -> std::cmp::Ordering {
        match (self, other) {
            (Number::Int(a), Number::Int(b)) => a.cmp(b),
            _ => self.to_decimal().cmp(&other.to_decimal()),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Number) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

/// Plain decimal notation, with no exponent.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Number::Int(int) => write!(f, "{int}"),
            Number::Decimal(decimal) => decimal.write_plain_string(f),
        }
    }
}
