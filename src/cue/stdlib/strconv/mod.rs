//! `strconv`.

pub(super) mod float;
mod integer;
pub(super) mod quote;

use num_bigint::BigInt;

use super::function::{CallResult, failure, functions};
use super::{CallError, Constants};
use crate::number::{Number, NumberError};

pub const CONSTANTS: Constants = &[("IntSize", || 64.into())];

functions! {
    ParseBool(s: &str) -> bool = parse_bool(s)?;
    FormatBool(value: bool) -> String = value.to_string();

    Atoi(s: &str) -> BigInt = integer::parse(s, 10)?;
    ParseInt(s: &str, base: i64, bits: i64) -> BigInt = integer::parse_signed(s, base, bits)?;
    ParseUint(s: &str, base: i64, bits: i64) -> BigInt = integer::parse_unsigned(s, base, bits)?;
    FormatInt(value: BigInt, base: i64) -> String = integer::format(&value, base)?;
    FormatUint(value: BigInt, base: i64) -> String = integer::format(&value, base)?;

    ParseNumber(s: &str) -> Number = parse_number(s)?;
    ParseFloat(s: &str, bits: i64) -> f64 = float::parse(s, bits == 32)?;
    FormatFloat(value: f64, style: u8, precision: i64, bits: i64) -> String =
        float::format(value, style.into(), precision, bits)?;

    IsPrint(rune: i64) -> bool = quote::rune(rune).is_some_and(quote::is_print);
    IsGraphic(rune: i64) -> bool = quote::rune(rune).is_some_and(quote::is_graphic);
    Quote(s: &str) -> String = quote::string(s, quote::is_print);
    QuoteToASCII(s: &str) -> String = quote::string(s, quote::is_ascii);
    QuoteToGraphic(s: &str) -> String = quote::string(s, quote::is_graphic);
    QuoteRune(rune: i64) -> String = quote::character(rune, quote::is_print);
    QuoteRuneToASCII(rune: i64) -> String = quote::character(rune, quote::is_ascii);
    QuoteRuneToGraphic(rune: i64) -> String = quote::character(rune, quote::is_graphic);
    Unquote(s: &str) -> String = quote::unquote(s)?;
}

fn invalid_syntax(s: &str) -> CallError {
    failure(format!("parsing {s:?}: invalid syntax"))
}

fn out_of_range(s: &str) -> CallError {
    failure(format!("parsing {s:?}: value out of range"))
}

fn parse_bool(s: &str) -> CallResult<bool> {
    match s {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err(invalid_syntax(s)),
    }
}

fn parse_number(s: &str) -> CallResult<Number> {
    Number::parse_literal(s).map_err(|error| match error {
        NumberError::Syntax => invalid_syntax(s),
        _ => error.into(),
    })
}
