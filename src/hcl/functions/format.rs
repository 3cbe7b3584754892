//! `format` and `formatlist`.

use std::sync::LazyLock;

use num_bigint::BigInt;
use num_traits::Signed;
use pravo_cue::number::{MAX_DIGITS, NumberError};
use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;

use super::Function;
use super::call::*;
use super::json;
use crate::hcl::value::{Content, Error, Real, Type, Value, convert, notation};

const OPERAND: Parameter = ANY.or_null().or_unknown();

pub const FUNCTIONS: &[Function] = &[
    function("format", &[STRING], |call| {
        format(call.text(0), &call.arguments[1..])
    })
    .variadic(OPERAND)
    .returning(string),
    function("formatlist", &[STRING], format_list)
        .variadic(OPERAND)
        .returning(strings),
];

/// `formatlist`. The nth string takes the nth element of each sequence, and every other argument
/// whole.
fn format_list(call: &mut Call) -> CallResult {
    let operands = &call.arguments[1..];
    let has_unknown_length = |value: &Value| {
        !value.is_null()
            && value.length().is_none()
            && (value.is_untyped() || CollectionKind::of(value).is_sequence())
    };
    let mut lengths = operands
        .iter()
        .filter(|v| v.elements().is_some())
        .flat_map(Value::length);
    let rows = lengths.next().unwrap_or(1);
    if let Some(other) = lengths.find(|length| *length != rows) {
        return Err(Error::Invalid(format!(
            "one list has {rows} elements, and another has {other}"
        )));
    }
    if operands.iter().any(has_unknown_length) {
        return Ok(Value::unknown(strings()));
    }
    let mut bytes = 0;
    let results = (0..rows).map(|row| {
        let pick = |value: &Value| value.elements().map_or(value, |all| &all[row]).clone();
        let result = format(call.text(0), &operands.iter().map(pick).collect::<Vec<_>>())?;
        bytes += result.as_str().map_or(0, str::len);
        check_bytes(bytes).map(|()| result)
    });
    Ok(Value::list(
        Type::String,
        results.collect::<CallResult<Vec<_>>>()?,
    ))
}

fn format(template: &str, operands: &[Value]) -> CallResult {
    static VERB: LazyLock<Regex> = LazyLock::new(|| {
        let verb = r"^%([-+ #0]*)([1-9][0-9]*)?(?:\.([0-9]*))?(?:\[([1-9][0-9]*)\])?([A-Za-z])";
        Regex::new(verb).expect("a valid pattern")
    });
    if !operands.iter().all(Value::is_wholly_known) {
        return Ok(Value::starting_with(
            template.split('%').next().unwrap_or_default(),
        ));
    }
    let (mut out, mut rest) = (String::new(), template);
    let (mut last, mut highest) = (0, 0);
    while let Some(at) = rest.find('%') {
        out.push_str(&rest[..at]);
        if let Some(after) = rest[at..].strip_prefix("%%") {
            out.push('%');
            rest = after;
            continue;
        }
        let offset = template.len() - rest.len() + at;
        let parts = (VERB.captures(&rest[at..]))
            .ok_or_else(|| Error::Invalid(format!("the % at offset {offset} begins no verb")))?;
        let size = |group| {
            let digits = parts.get(group)?.as_str();
            Some(
                digits
                    .parse()
                    .unwrap_or(if digits.is_empty() { 0 } else { usize::MAX }),
            )
        };
        let verb = Verb {
            flags: &parts[1],
            width: size(2).unwrap_or(0),
            precision: size(3),
            letter: &parts[5],
        };
        last = size(4).unwrap_or(last + 1);
        highest = highest.max(last);
        let written = match operands.get(last - 1) {
            Some(operand) => verb.write(operand),
            None => Err(Error::invalid("there is no argument for it")),
        };
        out.push_str(&written.map_err(|error| error.within(&parts[0]))?);
        check_bytes(out.len())?;
        rest = &rest[at + parts[0].len()..];
    }
    if highest < operands.len() {
        let given = operands.len();
        return Err(Error::Invalid(format!(
            "the format uses {highest} of the {given} values"
        )));
    }
    text(out + rest)
}

struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    letter: &'a str,
}

impl Verb<'_> {
    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn write(&self, operand: &Value) -> CallResult<String> {
        check_bytes(self.width)?;
        match self.letter {
            "v" => Ok(self.padded(match &operand.content {
                Content::String(text) if !self.has('#') => text.to_string(),
                _ if let Some(real) = operand.as_real().filter(|_| !self.has('#')) => {
                    notation::general(&real, None)
                }
                _ => json::encode(operand)?,
            })),
            _ if operand.is_null() => Err(Error::invalid("the value is null")),
            "t" => Ok((convert(operand, &Type::Bool)?.as_bool() == Some(true)).to_string()),
            "s" | "q" => {
                let value = convert(operand, &Type::String)?;
                let kept = self.precision.filter(|kept| *kept > 0);
                let whole = value.as_str().unwrap_or_default();
                let text = kept.map_or(whole.to_owned(), |n| {
                    whole.graphemes(true).take(n).collect()
                });
                Ok(self.padded(if self.letter == "q" {
                    json::quoted(&text)
                } else {
                    text
                }))
            }
            "b" | "d" | "o" | "x" | "X" | "e" | "E" | "f" | "g" | "G" => self.number(operand),
            _ => Err(Error::invalid("there is no such verb")),
        }
    }

    fn padded(&self, text: String) -> String {
        if self.width == 0 {
            return text;
        }
        let missing = self.width.saturating_sub(text.graphemes(true).count());
        let padding = if self.has('0') { "0" } else { " " }.repeat(missing);
        if self.has('-') {
            text + &padding
        } else {
            padding + &text
        }
    }

    fn number(&self, operand: &Value) -> CallResult<String> {
        if self.precision > Some(MAX_DIGITS as usize) {
            return Err(NumberError::Digits.into());
        }
        let value = convert(operand, &Type::Number)?;
        let value = value.as_real().unwrap_or(Real::count(0));
        let places = self.precision.unwrap_or(6);
        let (text, has_zeros) = match self.letter {
            "f" => (notation::fixed(&value, places), self.has('0')),
            "e" | "E" => (notation::scientific(&value, places), self.has('0')),
            "g" | "G" => (notation::general(&value, self.precision), self.has('0')),
            _ if !value.number.is_int() => {
                return Err(Error::invalid("a whole number is required"));
            }
            _ if value.number.is_zero() && self.precision == Some(0) => return Ok(String::new()),
            _ => {
                let whole = value.exact().with_scale(0).into_bigint_and_scale().0;
                return Ok(self.integer(&whole));
            }
        };
        let digits = text.trim_start_matches('-');
        Ok(self.signed(value.number.is_negative(), "", digits, has_zeros))
    }

    fn integer(&self, value: &BigInt) -> String {
        let (radix, prefix) = match self.letter {
            "b" => (2, "0b"),
            "o" => (8, "0"),
            "d" => (10, ""),
            _ => (16, "0x"),
        };
        let digits = value.magnitude().to_str_radix(radix);
        let digits = format!("{digits:0>0$}", self.precision.unwrap_or(0));
        let has_zeros = self.has('0') && !self.has('-') && self.precision.is_none();
        let prefix = if self.has('#') { prefix } else { "" };
        self.signed(value.is_negative(), prefix, &digits, has_zeros)
    }

    fn signed(&self, is_negative: bool, prefix: &str, digits: &str, has_zeros: bool) -> String {
        let sign = match (is_negative, self.has('+'), self.has(' ')) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        };
        let missing = self
            .width
            .saturating_sub(sign.len() + prefix.len() + digits.len());
        let text = match (has_zeros, self.has('-')) {
            (true, _) => [sign, prefix, &"0".repeat(missing), digits].concat(),
            (_, true) => [sign, prefix, digits, &" ".repeat(missing)].concat(),
            _ => [&" ".repeat(missing), sign, prefix, digits].concat(),
        };
        match self.letter {
            "X" | "E" | "G" => text.to_uppercase(),
            _ => text,
        }
    }
}
