//! Parses and prints the ages after which a record is refreshed or verified again.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::model::duration;

const UNITS: [&str; 5] = ["ms", "s", "m", "h", "d"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    /// `"always"` is zero.
    Within(Duration),
    Never,
}

#[derive(Debug, thiserror::Error)]
#[error(r#"an age is "always", "never", or a whole number followed by ms, s, m, h or d"#)]
pub struct AgeError;

impl Default for Age {
    fn default() -> Age {
        Age::Within(Duration::ZERO)
    }
}

impl Age {
    /// Whether something that is `since` old has exceeded this age.
    pub fn is_exceeded_by(self, since: Duration) -> bool {
        matches!(self, Age::Within(age) if age.is_zero() || since > age)
    }
}

impl FromStr for Age {
    type Err = AgeError;

    fn from_str(text: &str) -> Result<Age, AgeError> {
        match text {
            "always" => return Ok(Age::default()),
            "never" => return Ok(Age::Never),
            _ => {}
        }
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
        if unit == text || !UNITS.contains(&unit) {
            return Err(AgeError);
        }
        // The syntax has been checked, so parsing fails only if the duration is too long to
        // represent. That is as good as never.
        Ok(duration::parse(text).map_or(Age::Never, Age::Within))
    }
}

impl fmt::Display for Age {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Age::Never => f.write_str("never"),
            Age::Within(Duration::ZERO) => f.write_str("always"),
            Age::Within(age) => f.write_str(&duration::format(*age)),
        }
    }
}
