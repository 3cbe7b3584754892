//! Formats numbers for `%f`, `%e` and `%g`. The binary float is rounded, not the decimal, with ties
//! to even.

use std::num::NonZero;

use bigdecimal::{BigDecimal, RoundingMode};
use pravo_cue::number::leading_exponent;

use super::Real;

fn sign(real: &Real) -> &'static str {
    if real.number.is_negative() { "-" } else { "" }
}

fn magnitude(real: &Real, digits: usize) -> BigDecimal {
    let digits = NonZero::new(digits as u64).unwrap_or(NonZero::<u64>::MIN);
    let rounded = real
        .exact()
        .abs()
        .with_precision_round(digits, RoundingMode::HalfEven);
    rounded.normalized()
}

fn with_exponent(real: &Real, magnitude: &BigDecimal, places: usize) -> String {
    let digits = magnitude.as_bigint_and_scale().0.to_string();
    let (first, rest) = digits.split_at(1);
    let point = if rest.len().max(places) > 0 { "." } else { "" };
    let (sign, power) = (sign(real), leading_exponent(magnitude));
    format!("{sign}{first}{point}{rest:0<places$}e{power:+03}")
}

pub fn fixed(real: &Real, places: usize) -> String {
    let rounded = real
        .exact()
        .abs()
        .with_scale_round(places as i64, RoundingMode::HalfEven);
    let digits = format!(
        "{:0>1$}",
        rounded.as_bigint_and_scale().0.to_string(),
        places + 1
    );
    let (whole, fraction) = digits.split_at(digits.len() - places);
    let point = if places > 0 { "." } else { "" };
    format!("{}{whole}{point}{fraction}", sign(real))
}

pub fn scientific(real: &Real, places: usize) -> String {
    with_exponent(real, &magnitude(real, places + 1), places)
}

/// `%g`: plain unless the number is very small or large, with no trailing zeros. `None` keeps all
/// its digits.
pub fn general(real: &Real, digits: Option<usize>) -> String {
    let magnitude = match digits {
        Some(digits) => magnitude(real, digits),
        None => real.shortest_decimal().to_decimal().abs().normalized(),
    };
    let plain = -4..digits.map_or(6, |digits| digits.max(1) as i64);
    match plain.contains(&leading_exponent(&magnitude)) {
        true => format!("{}{}", sign(real), magnitude.to_plain_string()),
        false => with_exponent(real, &magnitude, 0),
    }
}
