//! Powers and logarithms in decimal. They work with [`WORKING`] digits and round once, at the end,
//! so that `Pow(100, 1.5)` and `Log10(1000)` come out whole.

use std::sync::LazyLock;

use bigdecimal::BigDecimal;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, ToPrimitive, Zero};

use super::constants;
use crate::number::{MAX_EXPONENT, Number, NumberError, leading_exponent};
use crate::stdlib::function::{CallResult, failure};

const WORKING: i64 = 60;

static LN10: LazyLock<BigDecimal> =
    LazyLock::new(|| constants::LN10.parse().expect("a valid number"));
/// One, in the fixed point in which series are summed.
static UNIT: LazyLock<BigInt> = LazyLock::new(|| BigInt::from(10).pow(WORKING as u32));

pub fn exp(x: &Number) -> CallResult<Number> {
    Ok(Number::rounded(exponential(&x.to_decimal())?)?)
}

pub fn ln(x: &Number) -> CallResult<Number> {
    Ok(Number::rounded(logarithm(x)?)?)
}

pub fn log10(x: &Number) -> CallResult<Number> {
    Ok(Number::rounded(logarithm(x)? / &*LN10)?)
}

/// The cube root of `x`, which must not be negative.
pub fn cbrt(x: &Number) -> CallResult<Number> {
    if x.is_zero() {
        return Ok(0.into());
    }
    Ok(Number::rounded(exponential(&(logarithm(x)? / 3))?)?)
}

pub fn pow(x: &Number, y: &Number) -> CallResult<Number> {
    if x.is_zero() {
        if y.is_zero() || y.is_negative() {
            return Err(failure("zero has only positive powers"));
        }
        return Ok(0.into());
    }
    let whole = y.to_whole().and_then(|y| y.to_bigint());
    if let Some(power) = whole.as_ref().and_then(BigInt::to_i32) {
        let product = repeated_product(&x.to_decimal(), power.unsigned_abs());
        return Ok(Number::rounded(if power < 0 {
            reciprocal(&product)
        } else {
            product
        })?);
    }
    if x.is_negative() && whole.is_none() {
        return Err(failure("a negative number has only whole powers"));
    }
    let magnitude = exponential(&times(
        &logarithm(&super::with_sign(x, false))?,
        &y.to_decimal(),
    ))?;
    let negative = x.is_negative() && whole.is_some_and(|power| power.is_odd());
    Ok(super::with_sign(&Number::rounded(magnitude)?, negative))
}

/// Keeps trailing zeros, as `*` does in CUE.
fn times(a: &BigDecimal, b: &BigDecimal) -> BigDecimal {
    let ((a, a_scale), (b, b_scale)) = (a.as_bigint_and_scale(), b.as_bigint_and_scale());
    let product = BigDecimal::new(&*a * &*b, a_scale + b_scale);
    product.with_prec(product.digits().min(WORKING as u64))
}

fn reciprocal(x: &BigDecimal) -> BigDecimal {
    let (coefficient, scale) = x.as_bigint_and_scale();
    BigDecimal::new(UNIT.pow(2) / &*coefficient, 2 * WORKING - scale)
}

fn repeated_product(x: &BigDecimal, count: u32) -> BigDecimal {
    (0..u32::BITS - count.leading_zeros())
        .rev()
        .fold(BigDecimal::one(), |product, bit| {
            let square = times(&product, &product);
            if count >> bit & 1 == 1 {
                times(&square, x)
            } else {
                square
            }
        })
}

fn fixed(x: &BigDecimal) -> BigInt {
    if leading_exponent(x) < -WORKING {
        return BigInt::ZERO;
    }
    x.with_scale(WORKING).into_bigint_and_scale().0
}

/// With `x = tens * ln(10) + rest`, the series for `e^rest` gives the digits.
fn exponential(x: &BigDecimal) -> CallResult<BigDecimal> {
    if x.abs() > 3 * MAX_EXPONENT {
        return Err(NumberError::Exponent.into());
    }
    let (tens, rest) = fixed(x).div_mod_floor(&fixed(&LN10));
    let (mut sum, mut term, mut index) = (BigInt::ZERO, UNIT.clone(), 0);
    while !term.is_zero() {
        sum += &term;
        index += 1;
        term = term * &rest / &*UNIT / index;
    }
    let tens = tens.to_i64().ok_or(NumberError::Exponent)?;
    Ok(BigDecimal::new(sum, WORKING - tens))
}

/// With `x = m * 10^tens` and `m` near 1, `ln(m)` is `2z(1 + z²/3 + z⁴/5 + ...)` for
/// `z = (m-1)/(m+1)`. Only the bracket is in fixed point, so a tiny result keeps its digits.
fn logarithm(x: &Number) -> CallResult<BigDecimal> {
    if x.is_zero() || x.is_negative() {
        return Err(failure("only a positive number has a logarithm"));
    }
    let x = x.to_decimal();
    let tens = leading_exponent(&(&*x * 3));
    let (coefficient, scale) = x.as_bigint_and_scale();
    let m = BigDecimal::new(coefficient.into_owned(), scale + tens);
    let z: BigDecimal = (&m - 1) / (&m + 1);
    let z_squared = fixed(&z.square());
    let (mut sum, mut power, mut divisor) = (BigInt::ZERO, UNIT.clone(), 1);
    while !power.is_zero() {
        sum += &power / divisor;
        divisor += 2;
        power = power * &z_squared / &*UNIT;
    }
    Ok(times(&z, &BigDecimal::new(sum * 2, WORKING)) + &*LN10 * tens)
}
