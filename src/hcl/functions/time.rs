//! Functions of times, which are strings in the form of RFC 3339.

use std::sync::LazyLock;

use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp};
use pravo_cue::stdlib::go;
use regex::{Captures, Regex};

use super::Function;
use super::call::*;
use crate::hcl::value::{Error, Type, Value};

pub const FUNCTIONS: &[Function] = &[
    function("formatdate", &[STRING, STRING], format_date).returning(string),
    function("plantimestamp", &[], |call| {
        timestamp_or_unknown(call.context.planned_at())
    })
    .returning(string),
    function("timeadd", &[STRING, STRING], add)
        .returning(string)
        .nullable(),
    function("timecmp", &[STRING, STRING], compare).returning(number),
    function("timestamp", &[], |call| {
        timestamp_or_unknown(call.context.applied_at())
    })
    .returning(string),
];

#[derive(Clone, Copy)]
pub struct Time {
    local: DateTime,
    /// In minutes east of UTC.
    offset: i32,
}

impl Time {
    /// Builds a time from the capture groups of a match: year to second, the fraction, and the
    /// offset's sign, hours and minutes.
    pub fn of(parts: &Captures) -> Option<Time> {
        let part = |index| parts.get(index).map_or("0", |part| part.as_str());
        let small = |index| part(index).parse::<i8>().ok();
        let nanoseconds = format!("{:0<9.9}", part(7)).parse().ok()?;
        let date = jiff::civil::Date::new(part(1).parse().ok()?, small(2)?, small(3)?).ok()?;
        let time = jiff::civil::Time::new(small(4)?, small(5)?, small(6)?, nanoseconds).ok()?;
        let (hours, minutes) = (
            small(9).filter(|n| *n < 24)?,
            small(10).filter(|n| *n < 60)?,
        );
        let offset = i32::from(hours) * 60 + i32::from(minutes);
        Some(Time {
            local: date.to_datetime(time),
            offset: if part(8) == "-" { -offset } else { offset },
        })
    }

    fn zone(self, utc: Option<&str>, separator: &str) -> String {
        let (sign, minutes) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs());
        match utc {
            Some(name) if minutes == 0 => name.to_owned(),
            _ => format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60),
        }
    }

    /// The time in the form of RFC 3339, without fractions of a second.
    pub fn text(self) -> String {
        format!(
            "{}{}",
            self.local.strftime("%Y-%m-%dT%H:%M:%S"),
            self.zone(Some("Z"), ":")
        )
    }
}

fn argument(call: &Call, index: usize) -> CallResult<Time> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        let form = r"(?-u)^(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)(?:\.(\d+))?(?:Z|([-+])(\d\d):(\d\d))$";
        Regex::new(form).expect("a valid pattern")
    });
    let text = call.text(index);
    (FORM.captures(text).and_then(|parts| Time::of(&parts))).ok_or_else(|| {
        call.invalid_argument(
            index,
            format!("{text:?} is not a time such as \"2024-05-13T07:44:12Z\""),
        )
    })
}

fn timestamp_or_unknown(at: Option<Timestamp>) -> CallResult {
    match at {
        Some(at) => text(format!("{at:.0}")),
        None => Ok(Value::unknown(Type::String)),
    }
}

fn add(call: &mut Call) -> CallResult {
    let time = argument(call, 0)?;
    let duration =
        go::parse_duration(call.text(1)).map_err(|error| in_argument(error.into(), 1))?;
    match time.local.checked_add(SignedDuration::from_nanos(duration)) {
        Ok(local) if local.year() >= 0 => text(Time { local, ..time }.text()),
        _ => Err(Error::Limit("the year is not from 0 to 9999".into())),
    }
}

fn compare(call: &mut Call) -> CallResult {
    let (a, b) = (argument(call, 0)?, argument(call, 1)?);
    let between_zones = SignedDuration::from_mins((a.offset - b.offset).into());
    Ok(Value::int(
        a.local.duration_since(b.local).cmp(&between_zones) as i64,
    ))
}

/// `formatdate`. A run of one letter is a field. Text in single quotes is literal, and `''` is a
/// quote.
fn format_date(call: &mut Call) -> CallResult {
    let time = argument(call, 1)?;
    let (mut out, mut rest) = (String::new(), call.text(0));
    while let Some(first) = rest.chars().next() {
        if let Some(after) = rest.strip_prefix("''") {
            out.push('\'');
            rest = after;
        } else if first == '\'' {
            let mut parts = Vec::new();
            while let Some(inside) = rest.strip_prefix('\'') {
                let part;
                (part, rest) = (inside.split_once('\''))
                    .ok_or_else(|| call.invalid_argument(0, "a quote is not closed"))?;
                parts.push(part);
            }
            out.push_str(&parts.join("'"));
        } else {
            let run;
            (run, rest) = rest.split_at(rest.len() - rest.trim_start_matches(first).len());
            let written = if first.is_ascii_alphabetic() {
                field(run, time)
            } else {
                Some(run.to_owned())
            };
            out.push_str(&written.ok_or_else(|| {
                call.invalid_argument(0, format!("{run:?} is no field of a date"))
            })?);
        }
    }
    text(out)
}

fn field(name: &str, time: Time) -> Option<String> {
    let directive = match name {
        "Z" => return Some(time.zone(Some("Z"), ":")),
        "ZZZ" => return Some(time.zone(Some("UTC"), "")),
        "ZZZZ" => return Some(time.zone(None, "")),
        "ZZZZZ" => return Some(time.zone(None, ":")),
        "YY" => return Some(format!("{:02}", time.local.year() % 100)),
        "YYYY" => "%Y",
        "M" => "%-m",
        "MM" => "%m",
        "MMM" => "%b",
        "MMMM" => "%B",
        "D" => "%-d",
        "DD" => "%d",
        "EEE" => "%a",
        "EEEE" => "%A",
        "h" => "%-H",
        "hh" => "%H",
        "H" => "%-I",
        "HH" => "%I",
        "AA" => "%p",
        "aa" => "%P",
        "m" => "%-M",
        "mm" => "%M",
        "s" => "%-S",
        "ss" => "%S",
        _ => return None,
    };
    Some(time.local.strftime(directive).to_string())
}
