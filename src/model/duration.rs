//! Durations as people write them, such as `90s`, `1h30m` or `7d`. A day is 24 hours.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo, SpanRound, Unit};

#[derive(Debug, thiserror::Error)]
#[error("expected a duration such as 90s, 1h30m or 7d")]
pub struct DurationError;

pub fn parse(text: &str) -> Result<Duration, DurationError> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let span = text.parse::<Span>();
    let signed = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    signed.and_then(Duration::try_from).or(Err(DurationError))
}

pub fn format(duration: Duration) -> String {
    let in_days = SpanRound::new().largest(Unit::Day).days_are_24_hours();
    let span = Span::try_from(duration).and_then(|span| span.round(in_days));
    span.map_or_else(|_| format!("{duration:?}"), |span| format!("{span:#}"))
}
