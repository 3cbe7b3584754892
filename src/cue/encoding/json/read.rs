//! Builds [`Data`] straight from `serde_json`'s events, with one allocation for each string, list
//! and object.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::Selection;
use crate::encoding::{
    KeyCache, MAX_SCANNED_KEYS, MAX_VALUES, ReadError, check_duplicate_key, line_start,
};
use crate::number::Number;
use crate::{Data, Diagnostic, Source, Span};

pub fn read(source: &Arc<Source>) -> Result<Data, Diagnostic> {
    Reader::default().read_at(source, 0, source.text(), &Selection::All)
}

/// Reads any number of values, one after another.
pub fn read_stream(source: &Arc<Source>) -> Result<Vec<Data>, Diagnostic> {
    let text = source.text();
    let mut reader = Reader::default();
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let mut values = Vec::new();
    while let Some(value) = stream.next() {
        let value = value.map_err(|error| reader.diagnose(&error, source, 0))?;
        let start = stream.byte_offset() - value.get().len();
        values.push(reader.read_at(source, start, value.get(), &Selection::All)?);
    }
    Ok(values)
}

/// A JSON reader that reuses its buffers and its interned keys from one value to the next.
pub struct Reader {
    /// An object `{"$KEY": true}` is replaced by what this function returns for its key, if
    /// anything.
    pub placeholder: fn(&str) -> Option<Data>,
    /// The members of every list and object that is still open, innermost last.
    elements: Vec<Data>,
    fields: Vec<(Arc<str>, Data)>,
    keys: KeyCache,
    /// Set from when a number's text arrives until the end of the map that `serde_json` wrapped it
    /// in.
    carried_number: bool,
    /// Set when a number arrives rounded, as it does without `arbitrary_precision`.
    met_rounded: bool,
    /// The texts of the numbers that were taken out of the text being read.
    numerals: std::vec::IntoIter<String>,
    values: usize,
    /// The cause of the error that is passing through `serde_json`, which only adds the position.
    fault: Option<ReadError>,
}

impl Default for Reader {
    fn default() -> Reader {
        Reader {
            placeholder: |_| None,
            elements: Vec::new(),
            fields: Vec::new(),
            keys: KeyCache::default(),
            carried_number: false,
            met_rounded: false,
            numerals: Default::default(),
            values: 0,
            fault: None,
        }
    }
}

impl Reader {
    /// Reads the `wanted` parts of the one value that `span` covers. The rest is only checked to be
    /// valid JSON.
    pub fn read(
        &mut self,
        source: &Arc<Source>,
        span: Span,
        wanted: &Selection,
    ) -> Result<Data, Diagnostic> {
        self.values = 0;
        let text = &source.text()[span.range()];
        self.read_at(source, span.start as usize, text, wanted)
    }

    /// Interns a name in the cache of recent keys.
    pub fn name(&mut self, name: &str) -> Arc<str> {
        self.keys.intern(name)
    }

    /// How many values the last call of [`Reader::read`] built.
    pub fn values_read(&self) -> usize {
        self.values
    }

    fn read_at(
        &mut self,
        source: &Arc<Source>,
        start: usize,
        text: &str,
        wanted: &Selection,
    ) -> Result<Data, Diagnostic> {
        let values = self.values;
        let mut data = self.parse(text, wanted);
        let is_too_large =
            |error: &serde_json::Error| error.to_string().starts_with("number out of range");
        if std::mem::take(&mut self.met_rounded) || data.as_ref().is_err_and(is_too_large) {
            self.values = values;
            data = self.parse_with_extracted_numbers(text);
        }
        data.map_err(|error| self.diagnose(&error, source, start))
    }

    fn parse(&mut self, text: &str, wanted: &Selection) -> serde_json::Result<Data> {
        self.elements.clear();
        self.fields.clear();
        self.carried_number = false;
        let mut parser = serde_json::Deserializer::from_str(text);
        let data = ValueSeed(self, wanted).deserialize(&mut parser)?;
        parser.end().map(|()| data)
    }

    /// The fallback for numbers that `serde_json` would round: extracts them, and parses the rest.
    /// They are put back by their order, so no part of the text can be skipped.
    fn parse_with_extracted_numbers(&mut self, text: &str) -> serde_json::Result<Data> {
        serde_json::from_str::<de::IgnoredAny>(text)?;
        let (blanked, numerals) = super::numerals::extract(text);
        self.numerals = numerals.into_iter();
        let data = self.parse(&blanked, &Selection::All);
        self.numerals = Default::default();
        data
    }

    fn diagnose(
        &mut self,
        error: &serde_json::Error,
        source: &Arc<Source>,
        start: usize,
    ) -> Diagnostic {
        let report = error.to_string();
        let fault = match report.split(" at line ").next().unwrap_or_default() {
            "recursion limit exceeded" => ReadError::too_deep(),
            cause => self
                .fault
                .take()
                .unwrap_or_else(|| ReadError::invalid(cause)),
        };
        let line = start + line_start(&source.text()[start..], error.line());
        fault.at("JSON", source, line + error.column().saturating_sub(1))
    }

    fn fail<E: de::Error>(&mut self, fault: impl Into<ReadError>) -> E {
        E::custom(&self.fault.insert(fault.into()).message)
    }

    fn number<E: de::Error>(&mut self, text: &str) -> Result<Data, E> {
        let number = Number::parse_literal(text).map_err(|error| self.fail(error))?;
        Ok(number.into())
    }

    fn close_object(&mut self, first: usize) -> Result<Data, ReadError> {
        let fields = &self.fields[first..];
        if let [(key, Data::Bool(true))] = fields
            && let Some(meant) = (self.placeholder)(key)
        {
            self.fields.pop();
            return Ok(meant);
        }
        let is_new = |(index, field): (usize, &(Arc<str>, Data))| {
            fields[..index].iter().all(|earlier| earlier.0 != field.0)
        };
        if fields.len() <= MAX_SCANNED_KEYS && fields.iter().enumerate().all(is_new) {
            return Ok(Data::Struct(self.fields.drain(first..).collect()));
        }
        let mut unique = IndexMap::with_capacity(fields.len());
        for (name, value) in self.fields.drain(first..) {
            match unique.get(&name) {
                Some(earlier) => check_duplicate_key(&name, earlier, &value)?,
                None => _ = unique.insert(name, value),
            }
        }
        Ok(unique.into_iter().collect())
    }
}

/// The serde seed and visitor for one value, with the parts of it that are wanted.
struct ValueSeed<'a>(&'a mut Reader, &'a Selection);

impl<'de> DeserializeSeed<'de> for ValueSeed<'_> {
    type Value = Data;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Data, D::Error> {
        self.0.values += 1;
        if self.0.values > MAX_VALUES {
            return Err(self.0.fail(ReadError::too_many()));
        }
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueSeed<'_> {
    type Value = Data;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Data, E> {
        Ok(Data::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Data, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Data, E> {
        Ok(value.into())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Data, E> {
        match (self.0.numerals.next(), i64::try_from(value)) {
            (Some(numeral), _) => self.0.number(&numeral),
            (None, Ok(small)) => Ok(small.into()),
            (None, Err(_)) => self.0.number(&value.to_string()),
        }
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Data, E> {
        self.0.met_rounded = true;
        Err(E::custom("the number was rounded"))
    }

    fn visit_str<E>(self, text: &str) -> Result<Data, E> {
        Ok(text.into())
    }

    /// With `arbitrary_precision`, `serde_json` passes a number that is no 64-bit integer as a map
    /// with a magic key and an owned string. A document can spell that key too, but its strings
    /// never arrive owned, so an owned string is the reliable sign of a number.
    fn visit_string<E: de::Error>(self, text: String) -> Result<Data, E> {
        self.0.carried_number = true;
        self.0.number(&text)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Data, A::Error> {
        let ValueSeed(reader, wanted) = self;
        let first = reader.elements.len();
        if let Some(wanted) = wanted.of_any() {
            while let Some(element) = list.next_element_seed(ValueSeed(reader, wanted))? {
                reader.elements.push(element);
            }
        } else {
            while list.next_element::<de::IgnoredAny>()?.is_some() {}
        }
        Ok(Data::List(reader.elements.drain(first..).collect()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Data, A::Error> {
        let ValueSeed(reader, wanted) = self;
        let first = reader.fields.len();
        while let Some(key) = object.next_key_seed(KeySeed(reader, wanted))? {
            let Some((name, wanted)) = key else {
                object.next_value::<de::IgnoredAny>()?;
                continue;
            };
            let value = object.next_value_seed(ValueSeed(reader, wanted))?;
            if std::mem::take(&mut reader.carried_number) {
                return Ok(value);
            }
            reader.fields.push((name, value));
        }
        reader.close_object(first).map_err(|mut fault| {
            fault.message += ", in the object that ends here";
            reader.fail(fault)
        })
    }
}

/// A key of an object. It gives nothing if its value is not wanted.
struct KeySeed<'a, 's>(&'a mut Reader, &'s Selection);

impl<'de, 's> DeserializeSeed<'de> for KeySeed<'_, 's> {
    type Value = Option<(Arc<str>, &'s Selection)>;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_str(self)
    }
}

impl<'s> Visitor<'_> for KeySeed<'_, 's> {
    type Value = Option<(Arc<str>, &'s Selection)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    /// A key that starts with `$` is always kept, since it may be a placeholder or the key with
    /// which `serde_json` passes a number.
    fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
        let wanted = (self.1.of(name)).or(name.starts_with('$').then_some(&Selection::All));
        Ok(wanted.map(|wanted| (self.0.name(name), wanted)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This workspace turns `arbitrary_precision` on, so no other test here reaches the fallback.
    #[test]
    fn numbers_are_exact_without_the_help_of_serde_json() {
        let text = r#"{"1.5": [1.10, -0, -7, 1E400, "2.5\\", "\"3"], "é": 18446744073709551616}"#;
        let data = Reader::default()
            .parse_with_extracted_numbers(text)
            .unwrap();
        let expected =
            r#"{"1.5": [1.10, 0, -7, 1e+400, "2.5\\", "\"3"], "é": 18446744073709551616}"#;
        assert_eq!(format!("{data:?}"), expected);
        for malformed in ["[1.5, 01]", "[1.5, -]", "[1.5, 1.]"] {
            assert!(
                Reader::default()
                    .parse_with_extracted_numbers(malformed)
                    .is_err()
            );
        }
    }
}
