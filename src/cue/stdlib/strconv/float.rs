//! Binary floats to and from text, in the styles of C's `printf`.

use std::fmt::{Display, LowerExp};

use num_traits::float::FloatCore;

use super::{invalid_syntax, out_of_range};
use crate::stdlib::CallError;
use crate::stdlib::function::{CallResult, failure};

const MAX_PRECISION: usize = 10_000;
/// The hexadecimal digits after the point that an `f64` has.
const HEX_DIGITS: usize = 13;

pub fn parse(s: &str, single: bool) -> CallResult<f64> {
    let text = without_underscores(s).ok_or_else(|| invalid_syntax(s))?;
    let value = match (parse_hex(&text), single) {
        (Some(value), true) => Ok(f64::from(value as f32)),
        (Some(value), false) => Ok(value),
        (None, true) => text.parse::<f32>().map(f64::from),
        (None, false) => text.parse(),
    };
    let value = value.map_err(|_| invalid_syntax(s))?;
    value
        .is_finite()
        .then_some(value)
        .ok_or_else(|| out_of_range(s))
}

fn without_underscores(s: &str) -> Option<String> {
    let text = s.to_ascii_lowercase();
    let radix = if text.contains("0x") { 16 } else { 10 };
    let between_digits = |(at, _)| {
        text[..at].ends_with(|c: char| c.is_digit(radix) || c == 'x')
            && text[at + 1..].starts_with(|c: char| c.is_digit(radix))
    };
    text.match_indices('_')
        .all(between_digits)
        .then(|| text.replace('_', ""))
}

fn parse_hex(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (mantissa, power) = unsigned.strip_prefix("0x")?.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = Some(format!("{whole}{fraction}")).filter(|digits| !digits.starts_with('+'))?;
    let coefficient = u128::from_str_radix(&digits, 16).ok()?;
    let power = power
        .parse::<i32>()
        .ok()?
        .saturating_sub(4 * fraction.len() as i32);
    let magnitude = libm::ldexp(coefficient as f64, power);
    Some(if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    })
}

/// A negative precision means the fewest digits that identify the value.
pub fn format(value: f64, style: char, precision: i64, bits: i64) -> CallResult<String> {
    let precision = usize::try_from(precision).ok();
    if precision > Some(MAX_PRECISION) {
        return Err(CallError::Limit(format!(
            "the precision is above {MAX_PRECISION}"
        )));
    }
    let magnitude = match bits {
        32 => format_magnitude(value.abs() as f32, style, precision),
        64 => format_magnitude(value.abs(), style, precision),
        _ => Err(failure("a float has 32 or 64 bits")),
    };
    Ok(if value < 0.0 { "-" } else { "" }.to_owned() + &magnitude?)
}

fn format_magnitude<F>(value: F, style: char, precision: Option<usize>) -> CallResult<String>
where
    F: FloatCore + Display + LowerExp + Into<f64>,
{
    if !value.is_finite() {
        return Err(failure("the value does not fit the float"));
    }
    let text = match (style, precision) {
        ('f', Some(precision)) => format!("{value:.precision$}"),
        ('f', None) => value.to_string(),
        ('e' | 'E', _) => {
            let (mantissa, power) = scientific(value, precision);
            format!("{mantissa}e{power:+03}")
        }
        ('g' | 'G', _) => general(value, precision),
        ('x' | 'X', _) => hexadecimal(value.into(), precision),
        ('b', _) => {
            // `integer_decode` doubles the mantissa of a subnormal number, which is undone here.
            let (mantissa, power, _) = value.integer_decode();
            let shift = i16::from(!value.is_normal());
            format!("{}p{:+}", mantissa >> shift, power + shift)
        }
        _ => return Err(failure(format!("unknown format {style:?}"))),
    };
    Ok(if style.is_uppercase() {
        text.to_uppercase()
    } else {
        text
    })
}

fn scientific(value: impl LowerExp, precision: Option<usize>) -> (String, i64) {
    let text = match precision {
        Some(precision) => format!("{value:.precision$e}"),
        None => format!("{value:e}"),
    };
    let (mantissa, power) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned(), power.parse().unwrap_or(0))
}

/// Scientific for large and small exponents, plain otherwise, with no trailing zeros.
fn general(value: impl LowerExp, precision: Option<usize>) -> String {
    let (mantissa, power) = scientific(value, precision.map(|digits| digits.max(1) - 1));
    let mantissa = match mantissa.contains('.') {
        true => mantissa.trim_end_matches('0').trim_end_matches('.'),
        false => &mantissa,
    };
    if power < -4 || power >= precision.map_or(6, |digits| digits.max(1) as i64) {
        return format!("{mantissa}e{power:+03}");
    }
    let digits = mantissa.replace('.', "");
    match usize::try_from(power).map(|power| power + 1) {
        Err(_) => format!("0.{}{digits}", "0".repeat((-power - 1) as usize)),
        Ok(whole) if whole >= digits.len() => format!("{digits:0<whole$}"),
        Ok(whole) => format!("{}.{}", &digits[..whole], &digits[whole..]),
    }
}

fn hexadecimal(value: f64, precision: Option<usize>) -> String {
    let kept = precision.unwrap_or(HEX_DIGITS).min(HEX_DIGITS);
    let mut power = if value == 0.0 { 0 } else { libm::ilogb(value) };
    let mut mantissa = libm::ldexp(value, 4 * kept as i32 - power).round_ties_even() as u64;
    if mantissa >> (4 * kept) > 1 {
        (mantissa, power) = (mantissa / 2, power + 1);
    }
    let digits = format!("{mantissa:0width$x}", width = kept + 1);
    let (first, fraction) = digits.split_at(1);
    let fraction = match precision {
        Some(width) => format!("{fraction:0<width$}"),
        None => fraction.trim_end_matches('0').to_owned(),
    };
    let point = if fraction.is_empty() { "" } else { "." };
    format!("0x{first}{point}{fraction}p{power:+03}")
}
