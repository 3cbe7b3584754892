//! `time`. A time is a string, and nothing here reads a clock or a zone database.

pub(super) mod duration;
mod layout;
mod parse;

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};

use super::Constants;
use super::function::{CallResult, Fields, failure, functions};
use super::size::{MAX_PATTERN_MIB, at_most_mib};

const RFC3339_NANO: &str = "2006-01-02T15:04:05.999999999Z07:00";

macro_rules! constants {
    ($($name:ident = $value:expr,)*) => { &[$((stringify!($name), || $value.into())),*] };
}

pub const CONSTANTS: Constants = constants! {
    Nanosecond = 1, Microsecond = 1_000, Millisecond = 1_000_000,
    Second = 1_000_000_000, Minute = 60_000_000_000, Hour = 3_600_000_000_000,

    January = 1, February = 2, March = 3, April = 4, May = 5, June = 6, July = 7, August = 8,
    September = 9, October = 10, November = 11, December = 12,

    Sunday = 0, Monday = 1, Tuesday = 2, Wednesday = 3, Thursday = 4, Friday = 5, Saturday = 6,

    ANSIC = "Mon Jan _2 15:04:05 2006",
    UnixDate = "Mon Jan _2 15:04:05 MST 2006",
    RubyDate = "Mon Jan 02 15:04:05 -0700 2006",
    RFC822 = "02 Jan 06 15:04 MST",
    RFC822Z = "02 Jan 06 15:04 -0700",
    RFC850 = "Monday, 02-Jan-06 15:04:05 MST",
    RFC1123 = "Mon, 02 Jan 2006 15:04:05 MST",
    RFC1123Z = "Mon, 02 Jan 2006 15:04:05 -0700",
    RFC3339 = "2006-01-02T15:04:05Z07:00",
    RFC3339Nano = RFC3339_NANO,
    RFC3339Date = "2006-01-02",
    Kitchen = "3:04PM",
    Kitchen24 = "15:04",
};

functions! {
    Time(s: &str) -> bool = parse(RFC3339_NANO, s).map(|_| true)?;
    Format(s: &str, layout: &str) -> bool = parse(layout, s).map(|_| true)?;
    FormatString(layout: &str, s: &str) -> String = layout::format(layout, parse(RFC3339_NANO, s)?);
    Parse(layout: &str, s: &str) -> String = in_utc(parse(layout, s)?)?;
    Unix(seconds: i64, nanoseconds: i64) -> String = from_unix(seconds, nanoseconds)?;
    Split(s: &str) -> Fields = split(parse(RFC3339_NANO, s)?.local);

    Duration(s: &str) -> bool = duration::parse(s).map(|_| true)?;
    ParseDuration(s: &str) -> i64 = duration::parse(s)?;
    FormatDuration(nanoseconds: i64) -> String = duration::format(nanoseconds);
}

#[derive(Clone, Copy)]
struct Time {
    local: DateTime,
    /// In seconds east of UTC.
    offset: i32,
}

fn parse(layout: &str, s: &str) -> CallResult<Time> {
    let time = parse::parse(at_most_mib(MAX_PATTERN_MIB, layout)?, s);
    time.ok_or_else(|| failure(format!("invalid time {s:?} for the layout {layout:?}")))
}

fn in_utc(time: Time) -> CallResult<String> {
    format_after(
        time.local,
        &[SignedDuration::from_secs((-time.offset).into())],
    )
}

fn from_unix(seconds: i64, nanoseconds: i64) -> CallResult<String> {
    let epoch = civil::date(1970, 1, 1).at(0, 0, 0, 0);
    let elapsed = [
        SignedDuration::from_secs(seconds),
        SignedDuration::from_nanos(nanoseconds),
    ];
    format_after(epoch, &elapsed)
}

fn format_after(start: DateTime, steps: &[SignedDuration]) -> CallResult<String> {
    let end = steps
        .iter()
        .try_fold(start, |time, &step| time.checked_add(step));
    let local = end.map_err(|_| failure("the year is not between -9999 and 9999"))?;
    Ok(layout::format(RFC3339_NANO, Time { local, offset: 0 }))
}

fn split(time: DateTime) -> Fields {
    let parts: [(&str, i64); 7] = [
        ("year", time.year().into()),
        ("month", time.month().into()),
        ("day", time.day().into()),
        ("hour", time.hour().into()),
        ("minute", time.minute().into()),
        ("second", time.second().into()),
        ("nanosecond", time.subsec_nanosecond().into()),
    ];
    Fields::from_iter(parts.map(|(name, value)| (name, value.into())))
}
