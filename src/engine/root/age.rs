//! Parses and prints the ages after which a record is refreshed or verified again.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

/// The units of an age, each with its length in milliseconds, longest first.
const UNITS: [(&str, u64); 5] = [
    ("d", 86_400_000),
    ("h", 3_600_000),
    ("m", 60_000),
    ("s", 1000),
    ("ms", 1),
];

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
        let (count, unit) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit()).ok_or(AgeError)?);
        let (_, length) = UNITS
            .iter()
            .find(|(name, _)| *name == unit)
            .ok_or(AgeError)?;
        let count: u64 = count.parse().map_err(|_| AgeError)?;
        let milliseconds = count.saturating_mul(*length);
        Ok(Age::Within(Duration::from_millis(milliseconds)))
    }
}

impl fmt::Display for Age {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let milliseconds = match self {
            Age::Never => return f.write_str("never"),
            Age::Within(Duration::ZERO) => return f.write_str("always"),
            Age::Within(age) => age.as_millis(),
        };
        let mut units = UNITS
            .iter()
            .map(|&(name, length)| (name, u128::from(length)));
        let fitting = units.find(|(_, length)| milliseconds % length == 0);
        let (name, length) = fitting.unwrap_or(("ms", 1));
        write!(f, "{}{name}", milliseconds / length)
    }
}
