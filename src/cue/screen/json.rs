//! Reads JSON into facts that borrow from the text.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use smallvec::SmallVec;

use super::fact::is_same;
use super::{Fact, Store};
use crate::encoding::MAX_VALUES;
use crate::number::Number;

/// Up to this many keys, comparing every pair is quicker than sorting them.
const FEW_KEYS: usize = 12;

pub struct Reader<'a> {
    store: &'a Store,
    /// The members of every list and object that is still open, innermost last.
    elements: Vec<Fact<'a>>,
    fields: Vec<(&'a str, Fact<'a>)>,
    /// Set from when a number's text arrives until the map that carried it ends.
    carried_number: bool,
    placeholder: fn(&str) -> Option<Fact<'static>>,
}

impl<'a> Reader<'a> {
    pub fn new(store: &'a Store) -> Reader<'a> {
        Reader {
            store,
            elements: Vec::new(),
            fields: Vec::new(),
            carried_number: false,
            placeholder: |_| None,
        }
    }

    pub fn store(&self) -> &'a Store {
        self.store
    }

    /// `None` if there is anything to say about the text, such as that a key repeats. It is for
    /// `encoding::json` to say it.
    pub fn read(&mut self, text: &'a str) -> Option<Fact<'a>> {
        self.read_with(text, |_| None)
    }

    /// An object `{KEY: true}` is read as whatever `placeholder` gives for its key.
    pub fn read_with(
        &mut self,
        text: &'a str,
        placeholder: fn(&str) -> Option<Fact<'static>>,
    ) -> Option<Fact<'a>> {
        // A value takes two bytes at least.
        (text.len() / 2 < MAX_VALUES).then_some(())?;
        self.elements.clear();
        self.fields.clear();
        (self.carried_number, self.placeholder) = (false, placeholder);
        let mut parser = serde_json::Deserializer::from_str(text);
        let fact = self.deserialize(&mut parser).ok()?;
        parser.end().ok().map(|()| fact)
    }
}

fn has_repeats(fields: &[(&str, Fact)]) -> bool {
    if fields.len() <= FEW_KEYS {
        let is_repeat = |at: usize| {
            fields[..at]
                .iter()
                .any(|(key, _)| is_same(key, fields[at].0))
        };
        return (1..fields.len()).any(is_repeat);
    }
    let mut keys: SmallVec<[_; 64]> = fields.iter().map(|(key, _)| (key.len(), *key)).collect();
    keys.sort_unstable();
    keys.windows(2).any(|pair| pair[0] == pair[1])
}

impl<'a> DeserializeSeed<'a> for &mut Reader<'a> {
    type Value = Fact<'a>;

    fn deserialize<D: de::Deserializer<'a>>(self, parser: D) -> Result<Fact<'a>, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for &mut Reader<'a> {
    type Value = Fact<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Fact<'a>, E> {
        Ok(Fact::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Fact<'a>, E> {
        Ok(Fact::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Fact<'a>, E> {
        Ok(Fact::Int(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Fact<'a>, E> {
        i64::try_from(value).map(Fact::Int).map_err(E::custom)
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Fact<'a>, E> {
        Ok(Fact::Text(text))
    }

    fn visit_str<E>(self, text: &str) -> Result<Fact<'a>, E> {
        Ok(Fact::Text(self.store.text(text)))
    }

    /// Only the text of a number arrives owned: see `encoding::json`.
    fn visit_string<E: de::Error>(self, text: String) -> Result<Fact<'a>, E> {
        self.carried_number = true;
        let number = Number::parse_literal(&text).map_err(E::custom)?;
        Ok(self.store.keep(number.into()))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut list: A) -> Result<Fact<'a>, A::Error> {
        let first = self.elements.len();
        while let Some(element) = list.next_element_seed(&mut *self)? {
            self.elements.push(element);
        }
        let elements = self.store.slice(&self.elements[first..]);
        self.elements.truncate(first);
        Ok(Fact::List(elements))
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Fact<'a>, A::Error> {
        let first = self.fields.len();
        while let Some(Fact::Text(name)) = object.next_key_seed(&mut *self)? {
            let value = object.next_value_seed(&mut *self)?;
            if std::mem::take(&mut self.carried_number) {
                return Ok(value);
            }
            self.fields.push((name, value));
        }
        let fields = self.store.slice(&self.fields[first..]);
        self.fields.truncate(first);
        match fields {
            [(key, Fact::Bool(true))] => {
                Ok((self.placeholder)(key).unwrap_or(Fact::Struct(fields)))
            }
            _ if has_repeats(fields) => Err(de::Error::custom("a key repeats")),
            _ => Ok(Fact::Struct(fields)),
        }
    }
}
