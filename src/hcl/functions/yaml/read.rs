//! `yamldecode`. OpenTofu's YAML is neither 1.1 nor 1.2: `yes` is a bool, `010` is ten, a date
//! becomes a timestamp, and a later key wins, also when it comes from `<<`.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, StrInput, Tag};
use num_bigint::BigInt;
use pravo_cue::encoding::{MAX_DEPTH, MAX_VALUES, yaml};
use regex::Regex;

use crate::hcl::functions::call::CallResult;
use crate::hcl::functions::time::Time;
use crate::hcl::value::{Content, Error, Real, Type, Value, convert, number};

pub fn document(text: &str) -> CallResult {
    let mut reader = Reader {
        parser: yaml::parser(text.trim_start_matches('\u{feff}')),
        anchors: HashMap::new(),
        line: 1,
        values: 0,
        deepest: 0,
    };
    let value = reader.only_document();
    value.map_err(|error| error.within(format_args!("YAML line {}", reader.line)))
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Anchored>,
    line: usize,
    /// How many values have been read. Here and in `deepest`, an alias counts as its expansion.
    values: usize,
    deepest: usize,
}

/// The value of an anchor, with the size and the height that each alias of it adds.
struct Anchored {
    value: Value,
    values: usize,
    height: usize,
}

fn too_deep() -> Error {
    Error::Limit(format!("it is nested more than {MAX_DEPTH} deep"))
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> CallResult<Event<'a>> {
        loop {
            let event = self
                .parser
                .next_event()
                .ok_or_else(|| Error::invalid("expected a value"))?;
            let (event, span) = event.map_err(|error| {
                self.line = error.marker().line();
                match error.kind() {
                    ErrorKind::RecursionLimitExceeded => too_deep(),
                    _ => Error::invalid(error.info()),
                }
            })?;
            self.line = span.start.line();
            match event {
                Event::StreamStart { .. }
                | Event::DocumentStart { .. }
                | Event::DocumentEnd { .. } => {}
                event => return Ok(event),
            }
        }
    }

    fn only_document(&mut self) -> CallResult {
        let first = self.next()?;
        let value = self.node(first, 0)?;
        match self.next()? {
            Event::StreamEnd { .. } => Ok(value),
            _ => Err(Error::invalid("there may be only one document")),
        }
    }

    fn node(&mut self, event: Event, depth: usize) -> CallResult {
        let (values_before, deepest_before) =
            (self.values, std::mem::replace(&mut self.deepest, depth));
        self.values += 1;
        let (anchor, value) = match event {
            _ if depth > MAX_DEPTH => return Err(too_deep()),
            Event::Alias { anchor_id, .. } => {
                let found = self.anchors.get(&anchor_id);
                let found =
                    found.ok_or_else(|| Error::invalid("an anchor's value contains itself"))?;
                (self.values, self.deepest) = (self.values + found.values, depth + found.height);
                (0, found.value.clone())
            }
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => (anchor_id, scalar(&value, style, tag.as_deref())?),
            Event::SequenceStart { anchor_id, tag, .. } => {
                core_tag(tag.as_deref(), &["seq"])?;
                (anchor_id, self.sequence(depth + 1)?)
            }
            Event::MappingStart { anchor_id, tag, .. } => {
                core_tag(tag.as_deref(), &["map"])?;
                (anchor_id, self.mapping(depth + 1)?)
            }
            _ => return Err(Error::invalid("expected a value")),
        };
        if self.deepest > MAX_DEPTH {
            return Err(too_deep());
        }
        if self.values > MAX_VALUES {
            return Err(Error::Limit(format!(
                "it has more than {MAX_VALUES} values"
            )));
        }
        if anchor != 0 {
            let (value, values, height) = (
                value.clone(),
                self.values - values_before,
                self.deepest - depth,
            );
            self.anchors.insert(
                anchor,
                Anchored {
                    value,
                    values,
                    height,
                },
            );
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(value)
    }

    fn sequence(&mut self, depth: usize) -> CallResult {
        let mut elements = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd { .. } => return Ok(Value::tuple(elements)),
                event => elements.push(self.node(event, depth)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> CallResult {
        let mut entries = BTreeMap::new();
        loop {
            let key = match self.next()? {
                Event::MappingEnd { .. } => return Ok(Value::object(entries)),
                Event::Scalar {
                    value, style, tag, ..
                } => scalar(&value, style, tag.as_deref())?,
                _ => return Err(Error::invalid("a key must be a string")),
            };
            let Content::String(key) = convert(&key, &Type::String)?.content else {
                return Err(Error::invalid("a key must not be null"));
            };
            let event = self.next()?;
            let value = self.node(event, depth)?;
            match (&*key, value.entries()) {
                ("<<", Some(merged)) => entries.extend(BTreeMap::clone(merged)),
                ("<<", None) => return Err(Error::invalid("only a mapping can be merged")),
                _ => drop(entries.insert(key, value)),
            }
        }
    }
}

fn core_tag(tag: Option<&Tag>, allowed: &[&'static str]) -> CallResult<Option<&'static str>> {
    let known = |tag: &Tag| {
        let suffix = tag.suffix_in_namespace("tag:yaml.org,2002:");
        (allowed
            .iter()
            .copied()
            .find(|name| suffix.as_deref() == Some(name)))
        .ok_or_else(|| Error::Invalid(format!("the tag {} is not supported here", tag.original())))
    };
    tag.map(known).transpose()
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> CallResult {
    let tags = ["str", "binary", "bool", "int", "float", "null", "timestamp"];
    let is_quoted = matches!(
        style,
        ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. }
    );
    let tag = core_tag(tag, &tags)?;
    if is_quoted || matches!(tag, Some("str" | "binary")) {
        return Ok(Value::string(text));
    }
    let value = match (resolve(text)?, tag) {
        (Some(value), _) => value,
        (None, None) => Value::string(text),
        (None, Some("null")) => Value::null(Type::Dynamic),
        (None, Some("int" | "float")) => Value::number(number::parse(&text.replace('_', ""))?),
        (None, Some(tag)) => return Err(Error::Invalid(format!("{text:?} is not a !!{tag}"))),
    };
    // A block scalar is resolved like a plain one, and the result is then converted back to a
    // string.
    match tag.is_none() && !matches!(style, ScalarStyle::Plain { .. }) {
        true => convert(&value, &Type::String),
        false => Ok(value),
    }
}

/// The value of an unquoted scalar, or `None` if it is just that string.
fn resolve(text: &str) -> CallResult<Option<Value>> {
    static DECIMAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)^[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?$").expect("a valid pattern")
    });
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let in_base = |prefix, base| {
        let digits = text
            .strip_prefix(prefix)
            .filter(|digits| !digits.starts_with('+'))?;
        u64::from_str_radix(digits, base).ok().map(BigInt::from)
    };
    let is_infinite = matches!(unsigned, ".inf" | ".Inf" | ".INF");
    Ok(Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::null(Type::Dynamic),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Value::bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Value::bool(false)
        }
        _ if is_infinite || matches!(text, ".nan" | ".NaN" | ".NAN") => {
            return Err(Error::Invalid(format!("{text} is not a finite number")));
        }
        _ if DECIMAL.is_match(text) => Value::number(number::parse(text)?),
        _ => match in_base("0x", 16).or_else(|| in_base("0o", 8)) {
            Some(whole) => Real::from_int(whole)?.into(),
            None => return Ok(timestamp(text).map(Value::string)),
        },
    }))
}

/// Normalizes a YAML timestamp. A time after `T` must have a zone, and one after spaces must not.
fn timestamp(text: &str) -> Option<String> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        let date = r"(\d{4})-(\d\d?)-(\d\d?)";
        let time = r"(\d\d?):(\d\d?):(\d\d?)(?:[.,](\d+))?(?:Z|([-+])(\d\d):(\d\d))?";
        Regex::new(&format!("(?-u)^{date}(?:(?:[Tt]| +){time})?$")).expect("a valid pattern")
    });
    let parts = FORM.captures(text)?;
    let has_zone = text.ends_with('Z') || parts.get(8).is_some();
    (has_zone == text.contains(['T', 't'])).then(|| Time::of(&parts).map(Time::text))?
}
