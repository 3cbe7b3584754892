//! Builds [`Data`] from the `toml` crate's tree, which keeps numbers as text.

use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::encoding::{MAX_DEPTH, ReadError};
use crate::number::Number;
use crate::{Data, Diagnostic, Source};

/// The parser holds every token at once, in up to a hundred times the memory of the text.
const MAX_MIB: usize = 16;

/// Reads a document, which is always a struct. A date or a time is the string that spells it.
pub fn read(source: &Arc<Source>) -> Result<Data, Diagnostic> {
    let locate = |(fault, offset): Located| fault.at("TOML", source, offset);
    let text = source.text();
    if text.len() > MAX_MIB << 20 {
        let message = format!("it is larger than the limit of {MAX_MIB} MiB");
        return Err(locate((ReadError::limit(message), 0)));
    }
    let document = DeTable::parse(text).map_err(|error| {
        let fault = match error.message() {
            cause if cause.contains("recurs") => ReadError::limit("it is nested too deeply"),
            cause => ReadError::invalid(cause),
        };
        locate((fault, error.span().map_or(0, |span| span.start)))
    })?;
    Ok(table(document.get_ref(), text, 1).map_err(locate)?.data)
}

type Located = (ReadError, usize);

struct Node {
    data: Data,
    /// The offset of its first mention: `[a.b]` mentions `a`, even if `[a]` comes later.
    first: usize,
}

fn table(entries: &DeTable, text: &str, depth: usize) -> Result<Node, Located> {
    let mut fields = Vec::with_capacity(entries.len());
    for (key, written) in entries {
        let Node { data, first } = value(written, text, depth)?;
        fields.push((first.min(key.span().start), &**key.get_ref(), data));
    }
    fields.sort_by_key(|(first, ..)| *first);
    let first = fields.first().map_or(usize::MAX, |(first, ..)| *first);
    let fields = fields.into_iter().map(|(_, name, data)| (name, data));
    let data = fields.collect();
    Ok(Node { data, first })
}

fn value(written: &Spanned<DeValue>, text: &str, depth: usize) -> Result<Node, Located> {
    let first = written.span().start;
    let here = |fault| (fault, first);
    let data = match written.get_ref() {
        DeValue::Boolean(value) => (*value).into(),
        DeValue::String(value) => (&**value).into(),
        DeValue::Datetime(_) => text.get(written.span()).unwrap_or_default().into(),
        DeValue::Integer(int) => number(int.as_str(), int.radix()).map_err(here)?,
        DeValue::Float(float) => number(float.as_str(), 10).map_err(here)?,
        _ if depth >= MAX_DEPTH => return Err(here(ReadError::too_deep())),
        DeValue::Table(entries) => return table(entries, text, depth + 1),
        DeValue::Array(elements) => {
            let elements = elements.iter();
            let elements = elements.map(|element| Ok(value(element, text, depth + 1)?.data));
            elements.collect::<Result<_, Located>>()?
        }
    };
    Ok(Node { data, first })
}

fn number(digits: &str, radix: u32) -> Result<Data, ReadError> {
    if digits.ends_with("inf") || digits.ends_with("nan") {
        return Err(ReadError::invalid("CUE has no infinity and no NaN"));
    }
    let prefix = match radix {
        2 => "0b",
        8 => "0o",
        16 => "0x",
        _ => "",
    };
    Ok(Number::parse_literal(&format!("{prefix}{digits}"))?.into())
}
