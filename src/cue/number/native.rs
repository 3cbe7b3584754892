//! Numbers as cue hands them to an encoder or a template.

use super::Number;

/// A number as a 64-bit machine value, where it fits one.
pub enum Native {
    Int(i64),
    /// The nearest binary float.
    Float(f64),
    /// The text of a number that is out of the range of both.
    OutOfRange(String),
}

impl Number {
    pub fn to_native(&self) -> Native {
        if self.is_int() {
            let beyond = || Native::OutOfRange(self.to_string());
            return self.to_i64().map_or_else(beyond, Native::Int);
        }
        match self.to_string().parse::<f64>() {
            Ok(float) if float.is_finite() && (float != 0.0 || self.is_zero()) => {
                Native::Float(float)
            }
            _ => {
                let shortest = self.to_decimal().normalized().to_scientific_notation();
                Native::OutOfRange(shortest.replace('e', "e+").replace("+-", "-"))
            }
        }
    }
}
