//! Formats one value for one directive of `printf`, as Go does.

use num_bigint::BigInt;
use num_traits::{Signed, Zero};

use super::StepCounter;
use super::value::Value;
use crate::stdlib::function::{CallResult, failure};
use crate::stdlib::size::check_bytes;
use crate::stdlib::strconv::{float, quote};
use crate::syntax::descend;

pub const NO_VALUE: &str = "<no value>";

/// One directive of a format, such as `%-8.2f`.
#[derive(Clone, Copy, Default)]
pub struct Directive {
    pub verb: char,
    pub left: bool,
    pub plus: bool,
    pub space: bool,
    pub sharp: bool,
    pub zero: bool,
    pub width: usize,
    pub precision: Option<usize>,
}

/// An output buffer that counts its steps and limits its size.
pub struct Printer<'w> {
    pub text: String,
    pub(super) work: &'w mut StepCounter,
}

impl<'w> Printer<'w> {
    pub(super) fn new(work: &'w mut StepCounter) -> Printer<'w> {
        let text = String::new();
        Printer { text, work }
    }

    pub fn write(&mut self, text: &str) -> CallResult<()> {
        self.work.spend_on_text(text.len())?;
        check_bytes(self.text.len() + text.len())?;
        self.text.push_str(text);
        Ok(())
    }

    pub fn plain(&mut self, value: &Value) -> CallResult<()> {
        let directive = Directive {
            verb: 'v',
            ..Directive::default()
        };
        self.value(value, directive)
    }

    /// Unless they are `all_spaced`, a space goes only between two values that are not strings.
    pub fn print(&mut self, values: &[Value], all_spaced: bool) -> CallResult<()> {
        let is_string = |value: &Value| matches!(value, Value::String(_));
        for (index, value) in values.iter().enumerate() {
            if index > 0 && (all_spaced || !is_string(value) && !is_string(&values[index - 1])) {
                self.write(" ")?;
            }
            self.plain(value)?;
        }
        Ok(())
    }

    pub fn value(&mut self, value: &Value, directive: Directive) -> CallResult<()> {
        let as_source = directive.sharp && directive.verb == 'v';
        let text = match (value, directive.verb) {
            (Value::Missing | Value::Null, 'v' | 'T') => Some(pad("<nil>", directive)),
            (_, 'T') => string(
                value.type_name().as_bytes(),
                Directive {
                    verb: 's',
                    ..directive
                },
            ),
            (_, 'p' | 'w') => None,
            (Value::Bool(value), 'v' | 't') => Some(pad(&value.to_string(), directive)),
            (Value::Int(int, "uint8"), _) if as_source => integer(
                &(*int).into(),
                Directive {
                    verb: 'x',
                    ..directive
                },
            ),
            (Value::Int(int, _), 'c' | 'q' | 'U') => Some(character(*int, directive)),
            (Value::Int(int, _), _) => integer(&(*int).into(), directive),
            (Value::Float(float), _) => real(*float, directive)?,
            (Value::Big(big), verb) => Some(
                match (big.0.to_bigint(), verb) {
                    (Some(int), 's') => integer(
                        &int,
                        Directive {
                            verb: 'd',
                            ..directive
                        },
                    ),
                    (Some(int), _) => integer(&int, directive),
                    (None, 'v' | 'g') if directive.precision.is_none() => {
                        Some(pad(&big.1, directive))
                    }
                    (None, _) => None,
                }
                .ok_or_else(|| failure(format!("cannot print {} with %{verb}", value.kind())))?,
            ),
            (Value::String(text), _) => string(text.as_bytes(), directive),
            (Value::Bytes(bytes), 's' | 'q' | 'x' | 'X') => string(bytes, directive),
            (Value::Bytes(bytes), _) => {
                let members = bytes.iter().map(|byte| (None, Value::byte(*byte)));
                return self.members(if as_source { "[]byte" } else { "" }, members, directive);
            }
            (Value::List(list), _) => {
                let members = list.iter().map(|element| (None, element.clone()));
                return self.members(
                    if as_source { value.type_name() } else { "" },
                    members,
                    directive,
                );
            }
            (Value::Map(map), _) => {
                let members = (map.iter())
                    .map(|(name, value)| (Some(Value::String(name.clone())), value.clone()));
                return self.members(
                    if as_source { value.type_name() } else { "map" },
                    members,
                    directive,
                );
            }
            _ => None,
        };
        if let Some(text) = text {
            return self.write(&text);
        }
        self.write(&format!("%!{}({}", directive.verb, value.type_name()))?;
        if !value.is_nil() {
            self.write("=")?;
            let (verb, sharp) = ('v', false);
            self.value(
                value,
                Directive {
                    verb,
                    sharp,
                    ..directive
                },
            )?;
        }
        self.write(")")
    }

    fn members(
        &mut self,
        heading: &str,
        members: impl Iterator<Item = (Option<Value>, Value)>,
        directive: Directive,
    ) -> CallResult<()> {
        let (open, between, close, null) = match directive.sharp && directive.verb == 'v' {
            true => ("{", ", ", "}", "interface {}(nil)"),
            false => ("[", " ", "]", "<nil>"),
        };
        self.write(heading)?;
        self.write(open)?;
        for (index, (key, value)) in members.enumerate() {
            if index > 0 {
                self.write(between)?;
            }
            if let Some(key) = key {
                self.value(&key, directive)?;
                self.write(":")?;
            }
            match value {
                Value::Null => self.write(null)?,
                _ => descend(|| self.value(&value, directive))?,
            }
        }
        self.write(close)
    }
}

fn pad(text: &str, directive: Directive) -> String {
    if directive.width == 0 {
        return text.to_owned();
    }
    let missing = directive.width.saturating_sub(text.chars().count());
    match (directive.left, directive.zero) {
        (true, _) => text.to_owned() + &" ".repeat(missing),
        (false, true) => "0".repeat(missing) + text,
        (false, false) => " ".repeat(missing) + text,
    }
}

/// Zeros go after the sign and the prefix, which does not count towards the width.
fn signed(is_negative: bool, prefix: &str, digits: &str, directive: Directive) -> String {
    let sign = match is_negative {
        true => "-",
        false if directive.plus => "+",
        false if directive.space => " ",
        false => "",
    };
    let zeros = match directive.zero && !directive.left {
        true => "0".repeat(directive.width.saturating_sub(sign.len() + digits.len())),
        false => String::new(),
    };
    pad(&[sign, prefix, &zeros, digits].concat(), directive)
}

fn integer(int: &BigInt, mut directive: Directive) -> Option<String> {
    let (radix, prefix) = match directive.verb {
        'v' | 'd' => (10, ""),
        'b' => (2, "0b"),
        'o' => (8, "0"),
        'O' => (8, "0o"),
        'x' | 'X' => (16, "0x"),
        _ => return None,
    };
    let mut digits = int.magnitude().to_str_radix(radix);
    if let Some(precision) = directive.precision {
        directive.zero = false;
        if precision == 0 && int.is_zero() {
            return Some(pad("", directive));
        }
        digits.insert_str(0, &"0".repeat(precision.saturating_sub(digits.len())));
    }
    let is_prefixed = (directive.sharp || directive.verb == 'O') && !digits.starts_with(prefix);
    let text = signed(
        int.is_negative(),
        if is_prefixed { prefix } else { "" },
        &digits,
        directive,
    );
    Some(if directive.verb == 'X' {
        text.to_uppercase()
    } else {
        text
    })
}

fn character(code: i64, directive: Directive) -> String {
    let known = quote::rune(code);
    match directive.verb {
        'c' => pad(
            &known.unwrap_or(char::REPLACEMENT_CHARACTER).to_string(),
            directive,
        ),
        'q' if directive.plus => pad(&quote::character(code, quote::is_ascii), directive),
        'q' => pad(&quote::character(code, quote::is_print), directive),
        _ => {
            let digits = format!("{code:04X}");
            let zeros = "0".repeat(
                directive
                    .precision
                    .unwrap_or(0)
                    .saturating_sub(digits.len()),
            );
            let shown = known.filter(|known| directive.sharp && quote::is_print(*known));
            let shown = shown.map(|shown| format!(" '{shown}'")).unwrap_or_default();
            pad(
                &format!("U+{zeros}{digits}{shown}"),
                Directive {
                    zero: false,
                    ..directive
                },
            )
        }
    }
}

fn real(value: f64, directive: Directive) -> CallResult<Option<String>> {
    let (style, usual) = match directive.verb {
        'v' => ('g', -1),
        'f' | 'F' => ('f', 6),
        'e' | 'E' => (directive.verb, 6),
        'g' | 'G' | 'x' | 'X' | 'b' => (directive.verb, -1),
        _ => return Ok(None),
    };
    if directive.sharp && directive.verb != 'v' {
        return Err(failure("the flag # is not supported for a float"));
    }
    let precision = directive.precision.map_or(usual, |digits| digits as i64);
    let digits = float::format(value.abs(), style, precision, 64)?;
    Ok(Some(signed(
        value.is_sign_negative(),
        "",
        &digits,
        directive,
    )))
}

fn string(bytes: &[u8], directive: Directive) -> Option<String> {
    let max = directive.precision.unwrap_or(usize::MAX);
    if let 'x' | 'X' = directive.verb {
        let prefix = if directive.sharp { "0x" } else { "" };
        let mut text = String::new();
        for (index, byte) in bytes.iter().take(max).enumerate() {
            text.push_str(if index > 0 && directive.space {
                " "
            } else {
                ""
            });
            text.push_str(if index == 0 || directive.space {
                prefix
            } else {
                ""
            });
            text.push_str(&hex::encode([*byte]));
        }
        return Some(pad(
            &if directive.verb == 'X' {
                text.to_uppercase()
            } else {
                text
            },
            directive,
        ));
    }
    // No character is longer than four bytes.
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(max.saturating_mul(4))]);
    let cut = directive
        .precision
        .and_then(|max| text.char_indices().nth(max));
    let text = &text[..cut.map_or(text.len(), |(end, _)| end)];
    let is_raw = |c: char| c == '\t' || !c.is_ascii_control() && !matches!(c, '`' | '\u{feff}');
    let quoted = match directive.verb {
        'v' if directive.sharp => quote::string(text, quote::is_print),
        'v' | 's' => return Some(pad(text, directive)),
        'q' if directive.sharp && text.chars().all(is_raw) => format!("`{text}`"),
        'q' if directive.plus => quote::string(text, quote::is_ascii),
        'q' => quote::string(text, quote::is_print),
        _ => return None,
    };
    Some(pad(&quoted, directive))
}
