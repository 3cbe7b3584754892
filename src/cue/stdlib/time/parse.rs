//! Reads a time by a layout. What the layout leaves out is zero, or January 1.

use jiff::civil::{self, Date};

use super::Time;
use super::layout::{self, MONTHS, Pad, Token, Unit, WEEKDAYS};

pub fn parse(layout: &str, text: &str) -> Option<Time> {
    let tokens: Vec<Token> = layout::tokens(layout).collect();
    let mut reader = Reader {
        rest: text,
        ..Reader::default()
    };
    for (index, &token) in tokens.iter().enumerate() {
        match (token, tokens.get(index + 1)) {
            (Token::Literal(' '), Some(Token::Literal(' '))) => {}
            _ => reader.token(token)?,
        }
        // Seconds may have a fraction even if the layout shows none.
        if let Token::Number(Unit::Second, _) = token {
            let next = tokens[index + 1..]
                .iter()
                .find(|next| !matches!(next, Token::Literal(_)));
            if !matches!(next, Some(Token::Fraction { .. })) {
                reader.optional_fraction();
            }
        }
    }
    reader.finish()
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    year: i16,
    month: Option<i8>,
    day: Option<i8>,
    day_of_year: Option<i16>,
    hour: i8,
    minute: i8,
    second: i8,
    nanosecond: i32,
    after_noon: Option<bool>,
    offset: i32,
    is_utc: bool,
}

impl<'a> Reader<'a> {
    fn token(&mut self, token: Token) -> Option<()> {
        match token {
            Token::Literal(' ') if self.rest.is_empty() => {}
            Token::Literal(' ') => self.rest = self.rest.strip_prefix(' ')?.trim_start_matches(' '),
            Token::Literal(c) => self.rest = self.rest.strip_prefix(c)?,
            Token::Number(unit, pad) => self.unit(unit, pad)?,
            Token::Month { short } => self.month = Some(self.name(&MONTHS, short)? as i8 + 1),
            Token::Weekday { short } => _ = self.name(&WEEKDAYS, short)?,
            Token::HalfDay(words) => {
                self.after_noon = Some(words.iter().position(|word| self.eat(word))? == 1);
            }
            Token::ZoneName if self.eat("UTC") => self.is_utc = true,
            Token::ZoneName => self.rest = &self.rest[zone_name_length(self.rest)?..],
            Token::Offset { zulu: true, .. } if self.eat("Z") => self.is_utc = true,
            Token::Offset {
                parts, separator, ..
            } => self.offset(parts, separator)?,
            Token::Fraction { fixed: false, .. } => self.optional_fraction(),
            Token::Fraction { digits, .. } => self.fraction(digits, digits)?,
        }
        Some(())
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let rest = self.rest.strip_prefix(prefix);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn digits(&mut self, min: usize, max: usize) -> Option<&'a str> {
        let count = self
            .rest
            .bytes()
            .take(max)
            .take_while(u8::is_ascii_digit)
            .count();
        let digits;
        (digits, self.rest) = Some(self.rest.split_at(count)).filter(|_| count >= min)?;
        Some(digits)
    }

    fn unit(&mut self, unit: Unit, pad: Pad) -> Option<()> {
        let width = unit.width();
        if let Pad::Space = pad {
            (1..width).for_each(|_| _ = self.eat(" "));
        }
        let is_fixed = matches!(pad, Pad::Zero) && !matches!(unit, Unit::Hour);
        let value: i16 = self
            .digits(if is_fixed { width } else { 1 }, width)?
            .parse()
            .ok()?;
        match unit {
            Unit::Year => self.year = value,
            Unit::YearOfCentury => self.year = value + if value >= 69 { 1900 } else { 2000 },
            Unit::Month => self.month = Some(value as i8),
            Unit::Day => self.day = Some(value as i8),
            Unit::DayOfYear => self.day_of_year = Some(value),
            Unit::Hour12 if value > 12 => return None,
            Unit::Hour | Unit::Hour12 => self.hour = value as i8,
            Unit::Minute => self.minute = value as i8,
            Unit::Second => self.second = value as i8,
        }
        Some(())
    }

    fn name(&mut self, names: &[&str], short: bool) -> Option<usize> {
        let names = names.iter().map(|name| layout::abbreviated(name, short));
        names.enumerate().find_map(|(index, name)| {
            let (word, rest) = self.rest.split_at_checked(name.len())?;
            self.rest = word.eq_ignore_ascii_case(name).then_some(rest)?;
            Some(index)
        })
    }

    fn offset(&mut self, parts: usize, separator: &str) -> Option<()> {
        let sign = [1, -1][["+", "-"].iter().position(|sign| self.eat(sign))?];
        self.offset = 0;
        let units = [("", 24, 3600), (separator, 60, 60), (separator, 60, 1)];
        for (before, max, seconds) in units.into_iter().take(parts) {
            self.rest = self.rest.strip_prefix(before)?;
            let value: i32 = self
                .digits(2, 2)?
                .parse()
                .ok()
                .filter(|&value| value <= max)?;
            self.offset += sign * value * seconds;
        }
        Some(())
    }

    fn fraction(&mut self, min: usize, max: usize) -> Option<()> {
        self.rest = self.rest.strip_prefix(['.', ','])?;
        let digits = self.digits(min, max)?;
        self.nanosecond = format!("{digits:0<9.9}").parse().ok()?;
        Some(())
    }

    fn optional_fraction(&mut self) {
        let before = self.rest;
        if self.fraction(1, usize::MAX).is_none() {
            self.rest = before;
        }
    }

    fn finish(self) -> Option<Time> {
        let hour = match (self.after_noon, self.hour) {
            (Some(true), hour @ ..12) => hour + 12,
            (Some(false), 12) => 0,
            (_, hour) => hour,
        };
        let clock = civil::Time::new(hour, self.minute, self.second, self.nanosecond).ok()?;
        let local = self.date()?.to_datetime(clock);
        let offset = if self.is_utc { 0 } else { self.offset };
        self.rest.is_empty().then_some(Time { local, offset })
    }

    fn date(&self) -> Option<Date> {
        let Some(day_of_year) = self.day_of_year else {
            return Date::new(self.year, self.month.unwrap_or(1), self.day.unwrap_or(1)).ok();
        };
        let new_year = Date::new(self.year, 1, 1).ok()?;
        let date = new_year.with().day_of_year(day_of_year).build().ok()?;
        let agrees = self.month.is_none_or(|month| month == date.month())
            && self.day.is_none_or(|day| day == date.day());
        agrees.then_some(date)
    }
}

/// A zone's name says nothing about its offset, so it only has to look like one.
fn zone_name_length(text: &str) -> Option<usize> {
    let hours = |text: &str| {
        let digits = text.strip_prefix(['+', '-'])?;
        let count = digits.bytes().take_while(u8::is_ascii_digit).count();
        (digits[..count].parse::<u8>().ok()? <= 23).then_some(1 + count)
    };
    if let Some(rest) = text.strip_prefix("GMT") {
        return Some(3 + hours(rest).unwrap_or(0));
    }
    let capitals = text.bytes().take_while(u8::is_ascii_uppercase).count();
    match capitals {
        _ if text.starts_with("ChST") || text.starts_with("MeST") => Some(4),
        0 => hours(text).filter(|_| text.len() >= 3),
        3 => Some(3),
        4 | 5 if text[..capitals].ends_with('T') || &text[..capitals] == "WITA" => Some(capitals),
        _ => None,
    }
}
