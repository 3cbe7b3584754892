//! Interprets the format string of `printf`. A mistake in it is not an error, but leaves a marker
//! such as `%!d(MISSING)` in the output.

use super::print::{Directive, Printer};
use super::value::Value;
use crate::stdlib::function::CallResult;

const MAX_WIDTH: usize = 1_000_000;

struct Format<'a> {
    rest: &'a str,
    arguments: &'a [Value],
    next: usize,
    /// Whether any directive has chosen its argument, as `%[2]d` does.
    has_argument_index: bool,
    /// Whether the current directive has an invalid argument index.
    has_bad_index: bool,
}

impl Printer<'_> {
    pub fn printf(&mut self, format: &str, arguments: &[Value]) -> CallResult<()> {
        let mut format = Format {
            rest: format,
            arguments,
            next: 0,
            has_argument_index: false,
            has_bad_index: false,
        };
        while let Some((text, rest)) = format.rest.split_once('%') {
            self.write(text)?;
            (format.rest, format.has_bad_index) = (rest, false);
            let Some(directive) = format.directive(self)? else {
                self.write("%!(NOVERB)")?;
                break;
            };
            match directive.verb {
                '%' => self.write("%")?,
                verb if format.has_bad_index => self.write(&format!("%!{verb}(BADINDEX)"))?,
                verb => match format.argument() {
                    Some(argument) => {
                        // `%+v` asks for the names of fields, not for a sign.
                        let plus =
                            directive.plus && (verb != 'v' || matches!(argument, Value::Big(_)));
                        self.value(argument, Directive { plus, ..directive })?;
                    }
                    None => self.write(&format!("%!{verb}(MISSING)"))?,
                },
            }
        }
        self.write(format.rest)?;
        if format.has_argument_index || format.next >= arguments.len() {
            return Ok(());
        }
        for (index, extra) in arguments[format.next..].iter().enumerate() {
            self.write(if index == 0 { "%!(EXTRA " } else { ", " })?;
            if !extra.is_nil() {
                self.write(&format!("{}=", extra.type_name()))?;
            }
            self.plain(extra)?;
        }
        self.write(")")
    }
}

impl<'a> Format<'a> {
    /// Reads what follows a `%`. There is none if the format ends before a verb.
    fn directive(&mut self, out: &mut Printer) -> CallResult<Option<Directive>> {
        let flags = self.take_while(|c| "-+ #0".contains(c));
        let mut directive = Directive {
            left: flags.contains('-'),
            plus: flags.contains('+'),
            space: flags.contains(' '),
            sharp: flags.contains('#'),
            zero: flags.contains('0'),
            ..Directive::default()
        };
        let mut chose = self.argument_index(out)?;
        if self.eat('*') {
            chose = false;
            match self.size_argument() {
                Some(width) => {
                    directive.width = width.unsigned_abs() as usize;
                    directive.left |= width < 0;
                }
                None => out.write("%!(BADWIDTH)")?,
            }
        } else if let Some(width) = self.size() {
            directive.width = width;
            self.has_bad_index |= chose;
        }
        if self.rest.len() > 1 && self.eat('.') {
            self.has_bad_index |= chose;
            chose = self.argument_index(out)?;
            if self.eat('*') {
                chose = false;
                directive.precision = self.size_argument().and_then(|size| size.try_into().ok());
                if directive.precision.is_none() {
                    out.write("%!(BADPREC)")?;
                }
            } else {
                directive.precision = self.size().or(Some(0));
            }
        }
        if !chose {
            self.argument_index(out)?;
        }
        let mut rest = self.rest.chars();
        let verb = rest.next();
        self.rest = rest.as_str();
        Ok(verb.map(|verb| Directive { verb, ..directive }))
    }

    /// Reads a `[2]`, and says whether there was one.
    fn argument_index(&mut self, out: &mut Printer) -> CallResult<bool> {
        if !self.eat('[') {
            return Ok(false);
        }
        self.has_argument_index = true;
        let Some((inside, rest)) = self.rest.split_once(']') else {
            self.has_bad_index = true;
            return out.work.spend_on_text(self.rest.len()).map(|()| false);
        };
        self.rest = rest;
        let number = inside.parse().ok().filter(|_| !inside.starts_with('+'));
        match number.filter(|number| (1..=self.arguments.len()).contains(number)) {
            Some(number) => self.next = number - 1,
            None => self.has_bad_index = true,
        }
        Ok(number.is_some())
    }

    fn argument(&mut self) -> Option<&'a Value> {
        self.arguments.get(self.next).inspect(|_| self.next += 1)
    }

    fn size_argument(&mut self) -> Option<i64> {
        match self.argument()? {
            Value::Int(size, _) if size.unsigned_abs() <= MAX_WIDTH as u64 => Some(*size),
            _ => None,
        }
    }

    /// Reads a width or a precision. If it has too many digits, the rest of the format is dropped.
    fn size(&mut self) -> Option<usize> {
        let digits = self.take_while(|c| c.is_ascii_digit());
        let size = digits.parse().ok().filter(|size| size / 10 <= MAX_WIDTH);
        if size.is_none() && !digits.is_empty() {
            self.rest = "";
        }
        size
    }

    fn eat(&mut self, wanted: char) -> bool {
        let rest = self.rest.strip_prefix(wanted);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let length = self.rest.len() - self.rest.trim_start_matches(wanted).len();
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }
}
