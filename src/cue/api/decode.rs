//! Deserializes any Rust value from [`Data`].

use std::any::type_name;
use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::value::SeqDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::error::SerdeError;
use crate::number::Number;
use crate::syntax::descend;
use crate::{Data, Selector};

type Decoded<T> = Result<T, SerdeError>;
type Field = (Arc<str>, Data);

/// Whether some crate of this program has turned on `serde_json`'s `arbitrary_precision`.
static JSON_IS_EXACT: LazyLock<bool> = LazyLock::new(|| {
    serde_json::Number::from_str("1.10").is_ok_and(|number| number.to_string() == "1.10")
});

#[derive(Clone, Copy)]
pub struct Decoder<'a>(pub &'a Data);

impl Decoder<'_> {
    /// Decodes a field or an element, and adds its selector to the path of any error.
    fn member<T>(
        self,
        at: impl FnOnce() -> Selector,
        decode: impl FnOnce(Self) -> Decoded<T>,
    ) -> Decoded<T> {
        descend(|| decode(self)).map_err(|mismatch| mismatch.within(at()))
    }
}

/// Whether `T` is one of `serde_json`'s own types. They cannot hold bytes, and may hold more digits
/// than serde's numbers do.
fn is_json<T>() -> bool {
    [
        type_name::<serde_json::Value>(),
        type_name::<serde_json::Number>(),
    ]
    .contains(&type_name::<T>())
}

fn visit_number<'de, V: Visitor<'de>>(number: &Number, visitor: V) -> Decoded<V::Value> {
    if let Some(small) = number.to_i64() {
        // Some visitors take only the unsigned form, since JSON gives them that.
        return match u64::try_from(small) {
            Ok(unsigned) => visitor.visit_u64(unsigned),
            Err(_) => visitor.visit_i64(small),
        };
    }
    let text = number.to_literal();
    if is_json::<V::Value>() && *JSON_IS_EXACT {
        let mut parser = serde_json::Deserializer::from_reader(text.as_bytes());
        parser.deserialize_any(visitor).map_err(SerdeError::new)
    } else if !number.is_int() {
        visitor.visit_f64(finite(number)?)
    } else if let Ok(value) = text.parse() {
        visitor.visit_u64(value)
    } else if let Ok(value) = text.parse() {
        visitor.visit_u128(value)
    } else if let Ok(value) = text.parse() {
        visitor.visit_i128(value)
    } else {
        Err(SerdeError::new("the int needs more than 128 bits"))
    }
}

/// Converts to a finite float, straight from the decimal digits so that it rounds only once.
fn finite<F: FromStr + Into<f64> + Copy>(number: &Number) -> Decoded<F> {
    let rounded = number.to_literal().parse::<F>().ok();
    (rounded.filter(|&value| value.into().is_finite())).ok_or_else(|| {
        SerdeError::new(format_args!(
            "the number is too large for {}",
            type_name::<F>()
        ))
    })
}

macro_rules! floats {
    ($($method:ident => $visit:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
            match self.0 {
                Data::Number(number) => visitor.$visit(finite(number)?),
                _ => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Decoder<'_> {
    type Error = SerdeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        match self.0 {
            Data::Null => visitor.visit_unit(),
            Data::Bool(value) => visitor.visit_bool(*value),
            Data::Number(number) => visit_number(number, visitor),
            Data::String(text) => visitor.visit_str(text),
            Data::Bytes(bytes) if is_json::<V::Value>() => {
                visitor.visit_string(BASE64_STANDARD.encode(bytes))
            }
            Data::Bytes(bytes) => visitor.visit_bytes(bytes),
            Data::List(all) => {
                let mut elements = Elements { all, taken: 0 };
                let value = visitor.visit_seq(&mut elements)?;
                match elements.taken {
                    taken if taken == all.len() => Ok(value),
                    taken => Err(SerdeError::invalid_length(
                        all.len(),
                        &format!("{taken} elements").as_str(),
                    )),
                }
            }
            Data::Struct(fields) => visitor.visit_map(Fields {
                rest: fields.iter(),
                current: None,
            }),
            Data::Unknown(_) | Data::Sensitive(_) => {
                Err(SerdeError::new("the value is not concrete"))
            }
        }
    }

    floats!(deserialize_f32 => visit_f32 deserialize_f64 => visit_f64);

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        match self.0 {
            Data::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Decoded<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        match self.0 {
            Data::Bytes(bytes) => {
                SeqDeserializer::new(bytes.iter().copied()).deserialize_any(visitor)
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Decoded<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Decoded<V::Value> {
        match (self.0, self.0.as_struct()) {
            (Data::String(name), _) => visitor.visit_enum((**name).into_deserializer()),
            (_, Some([only])) => visitor.visit_enum(Entry(only)),
            (other, _) => Err(SerdeError::new(format_args!(
                "expected the name of a variant or a struct with one field, found {}",
                other.kind()
            ))),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 char str string bytes byte_buf
        unit unit_struct tuple_struct map struct identifier
    }
}

struct Elements<'a> {
    all: &'a [Data],
    taken: usize,
}

impl<'de> de::SeqAccess<'de> for Elements<'_> {
    type Error = SerdeError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<Option<S::Value>> {
        let index = self.taken;
        let Some(element) = self.all.get(index) else {
            return Ok(None);
        };
        self.taken += 1;
        Decoder(element).member(
            || Selector::Index(index),
            |value| seed.deserialize(value).map(Some),
        )
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.all.len() - self.taken)
    }
}

struct Fields<'a> {
    rest: std::slice::Iter<'a, Field>,
    current: Option<Entry<'a>>,
}

impl<'de> de::MapAccess<'de> for Fields<'_> {
    type Error = SerdeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<Option<S::Value>> {
        self.current = self.rest.next().map(Entry);
        self.current.map(|field| field.key(seed)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Decoded<S::Value> {
        let field = self
            .current
            .take()
            .ok_or_else(|| SerdeError::new("a value was asked for before its key"))?;
        field.value(|value| seed.deserialize(value))
    }
}

/// One field of a struct. The only field of a struct may also stand for an enum's variant.
#[derive(Clone, Copy)]
struct Entry<'a>(&'a Field);

impl Entry<'_> {
    fn selector(self) -> Selector {
        Selector::Field(self.0.0.clone())
    }

    fn key<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Decoded<S::Value> {
        seed.deserialize(Key(&self.0.0))
            .map_err(|mismatch| mismatch.within(self.selector()))
    }

    fn value<T>(self, decode: impl FnOnce(Decoder) -> Decoded<T>) -> Decoded<T> {
        Decoder(&self.0.1).member(|| self.selector(), decode)
    }
}

impl<'de> de::EnumAccess<'de> for Entry<'_> {
    type Error = SerdeError;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Decoded<(S::Value, Self)> {
        Ok((self.key(seed)?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Entry<'_> {
    type Error = SerdeError;

    fn unit_variant(self) -> Decoded<()> {
        self.value(|value| de::Deserialize::deserialize(value))
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Decoded<S::Value> {
        self.value(|value| seed.deserialize(value))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Decoded<V::Value> {
        self.value(|value| value.deserialize_any(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        _: &'static [&'static str],
        visitor: V,
    ) -> Decoded<V::Value> {
        self.value(|value| value.deserialize_any(visitor))
    }
}

/// The name of a field, which is read as a number or a bool if the map's keys are such.
struct Key<'a>(&'a str);

macro_rules! parsed {
    ($($method:ident => $visit:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
            match self.0.parse() {
                Ok(value) if self.is_canonical() => visitor.$visit(value),
                _ => visitor.visit_str(self.0),
            }
        }
    )*};
}

impl Key<'_> {
    /// Whether the key is the usual spelling of its number. Otherwise `"01"` or `"+1"` would
    /// silently overwrite `"1"`.
    fn is_canonical(&self) -> bool {
        let digits = self.0.strip_prefix('-').unwrap_or(self.0);
        self.0 == "0" || digits.starts_with("0.") || !digits.starts_with(['0', '+'])
    }
}

impl<'de> Deserializer<'de> for Key<'_> {
    type Error = SerdeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        visitor.visit_str(self.0)
    }

    parsed! {
        deserialize_bool => visit_bool deserialize_f32 => visit_f32 deserialize_f64 => visit_f64
        deserialize_i8 => visit_i8 deserialize_i16 => visit_i16 deserialize_i32 => visit_i32
        deserialize_u8 => visit_u8 deserialize_u16 => visit_u16 deserialize_u32 => visit_u32
        deserialize_i64 => visit_i64 deserialize_i128 => visit_i128
        deserialize_u64 => visit_u64 deserialize_u128 => visit_u128
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Decoded<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Decoded<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Decoded<V::Value> {
        visitor.visit_enum(self.0.into_deserializer())
    }

    forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct
        identifier ignored_any
    }
}
