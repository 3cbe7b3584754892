//! Numbers rounded for `%f`, `%e` and `%g`. It is the binary float that is rounded, ties to even.

use std::num::NonZero;

use bigdecimal::{BigDecimal, RoundingMode};
use pravo_cue::number::{Number, leading_exponent};

use super::number::exact;

fn sign(number: &Number) -> &'static str {
    if number.is_negative() { "-" } else { "" }
}

fn magnitude(number: &Number, digits: usize) -> BigDecimal {
    let digits = NonZero::new(digits as u64).unwrap_or(NonZero::<u64>::MIN);
    let rounded = exact(number)
        .abs()
        .with_precision_round(digits, RoundingMode::HalfEven);
    rounded.normalized()
}

fn with_exponent(number: &Number, magnitude: &BigDecimal, places: usize) -> String {
    let digits = magnitude.as_bigint_and_scale().0.to_string();
    let (first, rest) = digits.split_at(1);
    let point = if rest.len().max(places) > 0 { "." } else { "" };
    let (sign, power) = (sign(number), leading_exponent(magnitude));
    format!("{sign}{first}{point}{rest:0<places$}e{power:+03}")
}

pub fn fixed(number: &Number, places: usize) -> String {
    let rounded = exact(number)
        .abs()
        .with_scale_round(places as i64, RoundingMode::HalfEven);
    let digits = format!(
        "{:0>1$}",
        rounded.as_bigint_and_scale().0.to_string(),
        places + 1
    );
    let (whole, fraction) = digits.split_at(digits.len() - places);
    let point = if places > 0 { "." } else { "" };
    format!("{}{whole}{point}{fraction}", sign(number))
}

pub fn scientific(number: &Number, places: usize) -> String {
    with_exponent(number, &magnitude(number, places + 1), places)
}

/// Plain unless it is very small or large, with no trailing zeros. `None` keeps all its digits.
pub fn general(number: &Number, digits: Option<usize>) -> String {
    let magnitude = match digits {
        Some(digits) => magnitude(number, digits),
        None => number.to_decimal().abs().normalized(),
    };
    let plain = -4..digits.map_or(6, |digits| digits.max(1) as i64);
    match plain.contains(&leading_exponent(&magnitude)) {
        true => format!("{}{}", sign(number), magnitude.to_plain_string()),
        false => with_exponent(number, &magnitude, 0),
    }
}
