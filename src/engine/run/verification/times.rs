//! Finds future times in an object, such as an expiry date. A provider may plan a change when one
//! passes, although nothing else has changed.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::fmt::rfc2822;
use jiff::tz::TimeZone;

use crate::model::{AttrStep, Number, Value};

/// A number counts as a time only if its attribute's name contains one of these. Otherwise any
/// large size or id would look like one.
const NAMES_OF_TIMES: [&str; 9] = [
    "expir", "until", "after", "valid", "renew", "rotat", "time", "date", "unix",
];

/// A Unix time at least this large is taken to be in milliseconds. In seconds it would be thousands
/// of years away.
const MIN_MILLISECONDS: i64 = 100_000_000_000;

/// The first attribute of an object that holds a time after `moment`.
pub fn later_than(object: &Value, moment: Timestamp) -> Option<&str> {
    let mut attributes = object.as_map()?.iter();
    let (name, _) = attributes.find(|(name, value)| holds_later(name, value, moment))?;
    Some(name)
}

fn holds_later(name: &str, value: &Value, moment: Timestamp) -> bool {
    let is_later_count = |count: i64| {
        let seconds = count / if count < MIN_MILLISECONDS { 1 } else { 1000 };
        let is_time = |name: String| NAMES_OF_TIMES.iter().any(|part| name.contains(part));
        seconds > moment.as_second() && is_time(name.to_lowercase())
    };
    match value {
        Value::Number(Number::Int(count)) => is_later_count(*count),
        Value::String(text) => match text.parse() {
            Ok(count) => is_later_count(count),
            Err(_) => in_utc(text).is_some_and(|time| time > TimeZone::UTC.to_datetime(moment)),
        },
        _ => value.children().any(|(step, child)| match &step {
            AttrStep::Key(key) => holds_later(key, child, moment),
            AttrStep::Index(_) => holds_later(name, child, moment),
        }),
    }
}

/// Parses a time. One with no zone is taken as UTC, and a bare date as the end of that day.
fn in_utc(text: &str) -> Option<DateTime> {
    let exact = |time: Timestamp| TimeZone::UTC.to_datetime(time);
    if text.get(3..5) == Some(", ") {
        return Some(exact(rfc2822::parse(text).ok()?.timestamp()));
    }
    let day = text.get(..10).filter(|day| day.get(4..5) == Some("-"))?;
    let day: Date = day.parse().ok()?;
    (text.parse().ok().map(exact))
        .or_else(|| text.get(..19)?.parse().ok())
        .or(Some(day.at(23, 59, 59, 0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_found_in_the_forms_that_providers_use() {
        let moment = "2030-06-01T12:00:00Z".parse().unwrap();
        let is_found = |name: &str, json: &str| {
            let value = Value::from_json(&serde_json::from_str(json).unwrap()).unwrap();
            later_than(&Value::map([(name, value)]), moment).is_some()
        };
        for later in [
            r#""2030-06-01T12:00:01Z""#,
            r#""2030-06-01T05:00:00.5-07:00""#,
            r#""2030-06-01 12:00:01 +0000 UTC""#,
            r#""2030-06-01""#,
            r#""9999-12-31T23:59:59Z""#,
            r#""Sun, 02 Jun 2030 00:00:00 GMT""#,
            r#"[{"expiresAt": 1906545601}]"#,
            r#"{"not_after": "1906545601000"}"#,
        ] {
            assert!(is_found("a", later), "{later}");
        }
        for other in [
            r#""2030-06-01T12:00:00Z""#,
            r#""2030-06-01T13:00:00+02:00""#,
            r#""2012-10-17""#,
            r#""1234-56-78""#,
            r#"{"expires": 1906545600}"#,
            "2147483648",
        ] {
            assert!(!is_found("size", other), "{other}");
        }
    }
}
