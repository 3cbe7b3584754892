//! Durations such as `1h30m` and `-1.5µs`, as 64-bit counts of nanoseconds.

use crate::stdlib::function::{CallResult, failure};

const SECOND: u64 = 1_000_000_000;
/// Later digits of a fraction are worth less than a nanosecond.
const MAX_FRACTION_DIGITS: usize = 18;

pub fn parse(s: &str) -> CallResult<i64> {
    let invalid = |cause| failure(format!("invalid duration {s:?}: {cause}"));
    let mut rest = s.strip_prefix(['+', '-']).unwrap_or(s);
    if rest == "0" {
        return Ok(0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total: i128 = 0;
    loop {
        let (whole, fraction, unit);
        (whole, rest) = take_while(rest, |c| c.is_ascii_digit());
        (fraction, rest) = take_while(rest.strip_prefix('.').unwrap_or(rest), |c| {
            c.is_ascii_digit()
        });
        (unit, rest) = take_while(rest, |c| !is_numeric(c));
        if whole.is_empty() && fraction.is_empty() {
            return Err(invalid("expected a number"));
        }
        let unit =
            nanoseconds_in(unit).ok_or_else(|| invalid("the units are h, m, s, ms, us and ns"))?;
        total += term(whole, fraction, unit.into()).ok_or_else(|| invalid("too long"))?;
        if rest.is_empty() {
            let signed = if s.starts_with('-') { -total } else { total };
            return signed.try_into().map_err(|_| invalid("too long"));
        }
    }
}

fn take_while(text: &str, wanted: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()))
}

fn nanoseconds_in(unit: &str) -> Option<u64> {
    match unit {
        "ns" => Some(1),
        "us" | "\u{b5}s" | "\u{3bc}s" => Some(1_000),
        "ms" => Some(1_000_000),
        "s" => Some(SECOND),
        "m" => Some(60 * SECOND),
        "h" => Some(3600 * SECOND),
        _ => None,
    }
}

fn term(whole: &str, fraction: &str, unit: i128) -> Option<i128> {
    let value = |digits| format!("0{digits}").parse::<u64>().ok().map(i128::from);
    let fraction = &fraction[..fraction.len().min(MAX_FRACTION_DIGITS)];
    let sum = value(whole)? * unit + value(fraction)? * unit / 10_i128.pow(fraction.len() as u32);
    (sum <= u64::MAX.into()).then_some(sum)
}

pub fn format(nanoseconds: i64) -> String {
    let sign = if nanoseconds < 0 { "-" } else { "" };
    let total = nanoseconds.unsigned_abs();
    let minutes = total / (60 * SECOND);
    let seconds = decimal(total % (60 * SECOND), 9);
    match total {
        1..1_000 => format!("{sign}{total}ns"),
        1_000..1_000_000 => format!("{sign}{}µs", decimal(total, 3)),
        1_000_000..SECOND => format!("{sign}{}ms", decimal(total, 6)),
        _ if minutes == 0 => format!("{sign}{seconds}s"),
        _ if minutes < 60 => format!("{sign}{minutes}m{seconds}s"),
        _ => format!("{sign}{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}

fn decimal(value: u64, places: usize) -> String {
    let unit = 10_u64.pow(places as u32);
    let text = format!("{}.{:0places$}", value / unit, value % unit);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}
