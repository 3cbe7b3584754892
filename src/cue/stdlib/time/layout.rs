//! Go's time layouts. A layout shows how to write the moment `Mon Jan 2 15:04:05 MST 2006`, at
//! offset `-0700`.

use super::Time;

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = [
    "Sunday",
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
];

#[derive(Clone, Copy)]
pub enum Unit {
    Year,
    YearOfCentury,
    Month,
    Day,
    DayOfYear,
    Hour,
    Hour12,
    Minute,
    Second,
}

#[derive(Clone, Copy)]
pub enum Pad {
    None,
    Zero,
    Space,
}

#[derive(Clone, Copy)]
pub enum Token {
    Literal(char),
    Number(Unit, Pad),
    Month {
        short: bool,
    },
    Weekday {
        short: bool,
    },
    /// The words for before and after noon.
    HalfDay([&'static str; 2]),
    ZoneName,
    /// `parts` counts from hours to seconds; `zulu` writes a zero offset as `Z`.
    Offset {
        zulu: bool,
        parts: usize,
        separator: &'static str,
    },
    /// Unless `fixed`, trailing zeros are left out.
    Fraction {
        point: char,
        digits: usize,
        fixed: bool,
    },
}

/// The text of each token in a layout. The first entry that matches wins.
const SPELLINGS: &[(&str, Token)] = &[
    ("January", Token::Month { short: false }),
    ("Jan", Token::Month { short: true }),
    ("Monday", Token::Weekday { short: false }),
    ("Mon", Token::Weekday { short: true }),
    ("MST", Token::ZoneName),
    ("PM", Token::HalfDay(["AM", "PM"])),
    ("pm", Token::HalfDay(["am", "pm"])),
    ("2006", Token::Number(Unit::Year, Pad::Zero)),
    ("06", Token::Number(Unit::YearOfCentury, Pad::Zero)),
    ("002", Token::Number(Unit::DayOfYear, Pad::Zero)),
    ("__2", Token::Number(Unit::DayOfYear, Pad::Space)),
    ("15", Token::Number(Unit::Hour, Pad::Zero)),
    ("01", Token::Number(Unit::Month, Pad::Zero)),
    ("1", Token::Number(Unit::Month, Pad::None)),
    ("02", Token::Number(Unit::Day, Pad::Zero)),
    ("_2", Token::Number(Unit::Day, Pad::Space)),
    ("2", Token::Number(Unit::Day, Pad::None)),
    ("03", Token::Number(Unit::Hour12, Pad::Zero)),
    ("3", Token::Number(Unit::Hour12, Pad::None)),
    ("04", Token::Number(Unit::Minute, Pad::Zero)),
    ("4", Token::Number(Unit::Minute, Pad::None)),
    ("05", Token::Number(Unit::Second, Pad::Zero)),
    ("5", Token::Number(Unit::Second, Pad::None)),
];

impl Unit {
    pub fn width(self) -> usize {
        match self {
            Unit::Year => 4,
            Unit::DayOfYear => 3,
            _ => 2,
        }
    }
}

pub fn tokens(mut layout: &str) -> impl Iterator<Item = Token> {
    std::iter::from_fn(move || {
        let first = layout.chars().next()?;
        let found = spelled(layout)
            .or_else(|| offset(layout))
            .or_else(|| fraction(layout));
        let (length, token) = found.unwrap_or((first.len_utf8(), Token::Literal(first)));
        layout = &layout[length..];
        Some(token)
    })
}

fn spelled(layout: &str) -> Option<(usize, Token)> {
    let &(spelling, token) = SPELLINGS
        .iter()
        .find(|(text, _)| layout.starts_with(text))?;
    let rest = &layout[spelling.len()..];
    let is_part_of_something_else = match spelling {
        "Jan" | "Mon" => rest.starts_with(|c: char| c.is_ascii_lowercase()),
        "_2" => rest.starts_with("006"),
        _ => false,
    };
    (!is_part_of_something_else).then_some((spelling.len(), token))
}

fn offset(layout: &str) -> Option<(usize, Token)> {
    const SHAPES: [(&str, usize, &str); 5] = [
        ("070000", 3, ""),
        ("07:00:00", 3, ":"),
        ("0700", 2, ""),
        ("07:00", 2, ":"),
        ("07", 1, ""),
    ];
    let (zulu, rest) = (layout.starts_with('Z'), layout.strip_prefix(['Z', '-'])?);
    let (shape, parts, separator) = SHAPES.into_iter().find(|shape| rest.starts_with(shape.0))?;
    Some((
        1 + shape.len(),
        Token::Offset {
            zulu,
            parts,
            separator,
        },
    ))
}

fn fraction(layout: &str) -> Option<(usize, Token)> {
    let (point, run) = (layout.chars().next()?, layout.strip_prefix(['.', ','])?);
    let digit = run.chars().next().filter(|c| matches!(c, '0' | '9'))?;
    let rest = run.trim_start_matches(digit);
    let (digits, fixed) = (run.len() - rest.len(), digit == '0');
    let token = Token::Fraction {
        point,
        digits,
        fixed,
    };
    (!rest.starts_with(|c: char| c.is_ascii_digit())).then_some((1 + digits, token))
}

pub fn abbreviated(name: &str, short: bool) -> &str {
    if short { &name[..3] } else { name }
}

pub fn format(layout: &str, time: Time) -> String {
    let local = time.local;
    let piece = |token| match token {
        Token::Literal(c) => c.to_string(),
        Token::Number(unit, pad) => number(time, unit, pad),
        Token::Month { short } => abbreviated(MONTHS[local.month() as usize - 1], short).into(),
        Token::Weekday { short } => abbreviated(
            WEEKDAYS[local.weekday().to_sunday_zero_offset() as usize],
            short,
        )
        .into(),
        Token::HalfDay(words) => words[usize::from(local.hour() >= 12)].into(),
        Token::ZoneName if time.offset == 0 => "UTC".into(),
        Token::ZoneName => format_offset(time.offset, 2, ""),
        Token::Offset { zulu: true, .. } if time.offset == 0 => "Z".into(),
        Token::Offset {
            parts, separator, ..
        } => format_offset(time.offset, parts, separator),
        Token::Fraction {
            point,
            digits,
            fixed,
        } => {
            let mut text = format!("{point}{:09}", local.subsec_nanosecond());
            text.truncate(1 + digits);
            if fixed {
                text
            } else {
                text.trim_end_matches(['0', point]).into()
            }
        }
    };
    tokens(layout).map(piece).collect()
}

fn number(Time { local, .. }: Time, unit: Unit, pad: Pad) -> String {
    let value: i16 = match unit {
        Unit::Year => local.year(),
        Unit::YearOfCentury => local.year() % 100,
        Unit::Month => local.month().into(),
        Unit::Day => local.day().into(),
        Unit::DayOfYear => local.day_of_year(),
        Unit::Hour => local.hour().into(),
        Unit::Hour12 => ((local.hour() + 11) % 12 + 1).into(),
        Unit::Minute => local.minute().into(),
        Unit::Second => local.second().into(),
    };
    let width = unit.width() + usize::from(value < 0);
    match pad {
        Pad::None => value.to_string(),
        Pad::Zero => format!("{value:0width$}"),
        Pad::Space => format!("{value:width$}"),
    }
}

fn format_offset(offset: i32, parts: usize, separator: &str) -> String {
    let (sign, seconds) = (if offset < 0 { '-' } else { '+' }, offset.abs());
    let all = [seconds / 3600, seconds / 60 % 60, seconds % 60].map(|part| format!("{part:02}"));
    format!("{sign}{}", all[..parts].join(separator))
}
