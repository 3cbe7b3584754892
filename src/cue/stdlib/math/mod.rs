//! `math`. The functions that take a `Number` are decimal, with 34 digits. Those that take an
//! `f64` are binary in cue too; `libm` makes their last digit the same on every machine.

pub mod bits;
mod constants;
mod decimal;

use bigdecimal::RoundingMode;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};

use super::CallError;
use super::function::{CallResult, failure, functions};
use crate::number::{Number, NumberError};

pub use constants::CONSTANTS;

/// A Bessel function takes time linear in its order.
const MAX_ORDER: i32 = 100_000;

functions! {
    Floor(x: &Number) -> BigInt = round(x, RoundingMode::Floor);
    Ceil(x: &Number) -> BigInt = round(x, RoundingMode::Ceiling);
    Trunc(x: &Number) -> BigInt = round(x, RoundingMode::Down);
    Round(x: &Number) -> BigInt = round(x, RoundingMode::HalfUp);
    RoundToEven(x: &Number) -> BigInt = round(x, RoundingMode::HalfEven);

    Abs(x: &Number) -> Number = with_sign(x, false);
    Copysign(x: &Number, sign: &Number) -> Number = with_sign(x, sign.is_negative());
    Signbit(x: &Number) -> bool = x.is_negative();
    Dim(x: &Number, y: &Number) -> Number = x.sub(y)?.max(0.into());
    MultipleOf(x: &Number, y: &Number) -> bool = is_multiple(x, y)?;
    Jacobi(x: BigInt, y: BigInt) -> i64 = jacobi(x, y)?;

    #[Series] Cbrt(x: &Number) -> Number =
        with_sign(&decimal::cbrt(&with_sign(x, false))?, x.is_negative());
    #[Series] Exp(x: &Number) -> Number = decimal::exp(x)?;
    #[Series] Exp2(x: &Number) -> Number = decimal::pow(&2.into(), x)?;
    #[Series] Log(x: &Number) -> Number = decimal::ln(x)?;
    #[Series] Log2(x: &Number) -> Number = decimal::ln(x)?.div(&decimal::ln(&2.into())?)?;
    #[Series] Log10(x: &Number) -> Number = decimal::log10(x)?;
    #[Series] Pow(x: &Number, y: &Number) -> Number = decimal::pow(x, y)?;
    Pow10(n: i64) -> Number = Number::parse_literal(&format!("1e{n}"))?;

    Sqrt(x: f64) -> f64 = x.sqrt();
    Hypot(x: f64, y: f64) -> f64 = libm::hypot(x, y);
    Mod(x: f64, y: f64) -> f64 = x % y;
    Remainder(x: f64, y: f64) -> f64 = libm::remainder(x, y);
    Expm1(x: f64) -> f64 = libm::expm1(x);
    Log1p(x: f64) -> f64 = libm::log1p(x);
    Ldexp(x: f64, power: i64) -> f64 = libm::ldexp(x, power.clamp(-9999, 9999) as i32);
    Ilogb(x: f64) -> i64 = libm::ilogb(x).into();
    Logb(x: f64) -> f64 = if x == 0.0 { f64::NEG_INFINITY } else { libm::ilogb(x).into() };

    Sin(x: f64) -> f64 = libm::sin(x);
    Cos(x: f64) -> f64 = libm::cos(x);
    Tan(x: f64) -> f64 = libm::tan(x);
    Asin(x: f64) -> f64 = libm::asin(x);
    Acos(x: f64) -> f64 = libm::acos(x);
    Atan(x: f64) -> f64 = libm::atan(x);
    Atan2(y: f64, x: f64) -> f64 = libm::atan2(y, x);
    Sinh(x: f64) -> f64 = libm::sinh(x);
    Cosh(x: f64) -> f64 = libm::cosh(x);
    Tanh(x: f64) -> f64 = libm::tanh(x);
    Asinh(x: f64) -> f64 = libm::asinh(x);
    Acosh(x: f64) -> f64 = if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    Atanh(x: f64) -> f64 = libm::atanh(x);

    Gamma(x: f64) -> f64 = libm::tgamma(x);
    Erf(x: f64) -> f64 = libm::erf(x);
    Erfc(x: f64) -> f64 = libm::erfc(x);
    Erfinv(x: f64) -> f64 = inverse_erf(x);
    Erfcinv(x: f64) -> f64 = inverse_erf(1.0 - x);
    J0(x: f64) -> f64 = libm::j0(x);
    J1(x: f64) -> f64 = libm::j1(x);
    #[Recurrence] Jn(n: i64, x: f64) -> f64 = libm::jn(order(n)?, x);
    Y0(x: f64) -> f64 = libm::y0(x);
    Y1(x: f64) -> f64 = libm::y1(x);
    #[Recurrence] Yn(n: i64, x: f64) -> f64 = libm::yn(order(n)?, x);
}

fn round(x: &Number, mode: RoundingMode) -> BigInt {
    let rounded = x.to_decimal().with_scale_round(0, mode);
    rounded.into_bigint_and_scale().0
}

fn with_sign(x: &Number, negative: bool) -> Number {
    if x.is_negative() == negative {
        x.clone()
    } else {
        x.neg()
    }
}

fn is_multiple(x: &Number, y: &Number) -> CallResult<bool> {
    if y.is_zero() {
        return Err(NumberError::DivisionByZero.into());
    }
    Ok((&*x.to_decimal() % &*y.to_decimal()).is_zero())
}

/// The Jacobi symbol, by quadratic reciprocity.
fn jacobi(x: BigInt, y: BigInt) -> CallResult<i64> {
    if y.is_even() {
        return Err(failure(format!("the second argument must be odd, not {y}")));
    }
    let mut negated = x.is_negative() && y.is_negative();
    let (mut top, mut bottom) = (x.mod_floor(&y.abs()), y.abs());
    while let Some(twos) = top.trailing_zeros() {
        top >>= twos;
        negated ^= twos.is_odd() && bottom.bit(1) != bottom.bit(2);
        negated ^= top.bit(1) && bottom.bit(1);
        (top, bottom) = (bottom % &top, top);
    }
    Ok(i64::from(bottom.is_one()) * if negated { -1 } else { 1 })
}

/// Inverts `erf` by bisection on the bits, since positive floats are ordered as their bits are.
fn inverse_erf(y: f64) -> f64 {
    let target = y.abs();
    if target >= 1.0 {
        return f64::NAN;
    }
    // Near 1, `erf` is flat and only its complement tells neighbours apart.
    let excess = |bits| match f64::from_bits(bits) {
        x if target < 0.5 => libm::erf(x) - target,
        x => 1.0 - target - libm::erfc(x),
    };
    let (mut low, mut high) = (0, 6_f64.to_bits());
    while low < high {
        let middle = low.midpoint(high);
        if excess(middle) < 0.0 {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    f64::from_bits(low).copysign(y)
}

fn order(n: i64) -> CallResult<i32> {
    let order = i32::try_from(n)
        .ok()
        .filter(|n| (-MAX_ORDER..=MAX_ORDER).contains(n));
    order.ok_or_else(|| CallError::Limit(format!("the order is above {MAX_ORDER}")))
}
