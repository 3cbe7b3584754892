//! Ints of any size, in bases from 2 to 62.

use num_bigint::{BigInt, Sign};
use num_traits::Signed;

use super::{invalid_syntax, out_of_range};
use crate::number::{MAX_BITS, NumberError};
use crate::stdlib::function::{CallResult, failure};

const DIGITS: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Parses an int that must fit in `bits` bits. If `bits` is zero, it may have any size.
pub fn parse_signed(s: &str, base: i64, bits: i64) -> CallResult<BigInt> {
    let value = parse(s, base)?;
    let needed = 1 + if value.is_negative() {
        (!&value).bits()
    } else {
        value.bits()
    };
    (bits == 0 || needed as i64 <= bits)
        .then_some(value)
        .ok_or_else(|| out_of_range(s))
}

pub fn parse_unsigned(s: &str, base: i64, bits: i64) -> CallResult<BigInt> {
    let value = parse(s, base)?;
    let fits = !value.is_negative() && (bits == 0 || value.bits() as i64 <= bits);
    fits.then_some(value).ok_or_else(|| out_of_range(s))
}

/// Base zero takes the base from a prefix, and allows underscores.
pub fn parse(s: &str, base: i64) -> CallResult<BigInt> {
    let sign = if s.starts_with('-') {
        Sign::Minus
    } else {
        Sign::Plus
    };
    let unsigned = s.strip_prefix(['+', '-']).unwrap_or(s);
    let (radix, text) = match base {
        0 => prefixed(unsigned).ok_or_else(|| invalid_syntax(s))?,
        _ => (radix(base)?, unsigned.to_owned()),
    };
    if text.trim_start_matches('0').len() as u64 > MAX_BITS {
        return Err(NumberError::Digits.into());
    }
    let value_of = |digit: u8| {
        let digit = if radix <= 36 {
            digit.to_ascii_lowercase()
        } else {
            digit
        };
        DIGITS
            .iter()
            .position(|&known| known == digit)
            .map(|value| value as u8)
    };
    let digits: Option<Vec<u8>> = text.bytes().map(value_of).collect();
    digits
        .filter(|digits| !digits.is_empty())
        .and_then(|digits| BigInt::from_radix_be(sign, &digits, radix))
        .ok_or_else(|| invalid_syntax(s))
}

fn prefixed(text: &str) -> Option<(u32, String)> {
    if text.split('_').any(str::is_empty) {
        return None;
    }
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'o' | b'O', ..] => (8, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    Some((radix, digits.replace('_', "")))
}

pub fn format(value: &BigInt, base: i64) -> CallResult<String> {
    let (sign, digits) = value.to_radix_be(radix(base)?);
    let digits = digits
        .into_iter()
        .map(|digit| char::from(DIGITS[usize::from(digit)]));
    Ok((sign == Sign::Minus)
        .then_some('-')
        .into_iter()
        .chain(digits)
        .collect())
}

fn radix(base: i64) -> CallResult<u32> {
    match base {
        2..=62 => Ok(base as u32),
        _ => Err(failure(format!("invalid base {base}"))),
    }
}
