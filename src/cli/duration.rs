//! Parses durations on the command line, such as that of `--lock-timeout`.

use std::time::Duration;

#[derive(Clone, Default, clap::Args)]
pub struct LockTimeout {
    /// Wait this long for another run's lock, such as 90s or 5m
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    lock_timeout: Option<Duration>,
}

impl LockTimeout {
    pub fn duration(&self) -> Duration {
        self.lock_timeout.unwrap_or_default()
    }
}

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let whole_days = jiff::SpanRelativeTo::days_are_24_hours();
    let signed = (text.parse::<jiff::Span>()).and_then(|span| span.to_duration(whole_days));
    (signed.and_then(Duration::try_from))
        .map_err(|_| "expected a duration such as 90s, 1h30m or 7d".into())
}
