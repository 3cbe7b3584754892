//! Serializes any Rust value to [`Data`].

use std::fmt::Debug;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::ser::{self, Serialize};

use super::error::SerdeError;
use crate::encoding::json;
use crate::number::Number;
use crate::syntax::descend;
use crate::{Data, Diagnostic, Selector, Source};

/// Stops the recursion on a value that contains itself. Each `Some` and newtype counts as a level.
const MAX_DEPTH: usize = 1000;
/// `serde_json` passes an exact number, or raw JSON, as a struct of this name with the text inside.
const JSON_TEXTS: [&str; 2] = [
    "$serde_json::private::Number",
    "$serde_json::private::RawValue",
];

type Encoded<T = Data> = Result<T, SerdeError>;

pub fn to_data<T: Serialize + ?Sized>(value: &T) -> Result<Data, Diagnostic> {
    Ok(Encoder { depth: 0 }.nested(value)?)
}

#[derive(Clone, Copy)]
struct Encoder {
    depth: usize,
}

/// A list or a struct that is being serialized.
struct Compound {
    encoder: Encoder,
    variant: Option<&'static str>,
    is_json_text: bool,
    elements: Vec<Data>,
    fields: IndexMap<Arc<str>, Data>,
    key: Option<Arc<str>>,
}

impl Encoder {
    fn nested<T: Serialize + ?Sized>(self, value: &T) -> Encoded {
        if self.depth == MAX_DEPTH {
            return Err(SerdeError::new(format_args!(
                "nested more than {MAX_DEPTH} levels deep"
            )));
        }
        descend(|| {
            value.serialize(Encoder {
                depth: self.depth + 1,
            })
        })
    }

    fn compound(self, variant: Option<&'static str>) -> Encoded<Compound> {
        Ok(Compound {
            encoder: self,
            variant,
            is_json_text: false,
            elements: Vec::new(),
            fields: IndexMap::new(),
            key: None,
        })
    }
}

/// `Debug` gives the fewest digits that read back the same, and a float keeps its point.
fn number(value: impl Debug) -> Encoded {
    let text = format!("{value:?}");
    let number = Number::parse_literal(&text)
        .map_err(|_| SerdeError::new(format_args!("CUE has no number {text}")));
    Ok(number?.into())
}

macro_rules! scalars {
    ($convert:expr => $($method:ident($type:ty))*) => {$(
        fn $method(self, value: $type) -> Encoded {
            $convert(value)
        }
    )*};
}

impl ser::Serializer for Encoder {
    type Ok = Data;
    type Error = SerdeError;
    type SerializeSeq = Compound;
    type SerializeTuple = Compound;
    type SerializeTupleStruct = Compound;
    type SerializeTupleVariant = Compound;
    type SerializeMap = Compound;
    type SerializeStruct = Compound;
    type SerializeStructVariant = Compound;

    scalars!(|value| Ok(Data::from(value)) => serialize_bool(bool) serialize_i64(i64) serialize_str(&str));
    scalars!(|value| Ok(Data::from(i64::from(value))) =>
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32));
    scalars!(number =>
        serialize_u64(u64) serialize_i128(i128) serialize_u128(u128)
        serialize_f32(f32) serialize_f64(f64));

    fn serialize_char(self, value: char) -> Encoded {
        Ok(value.to_string().into())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Encoded {
        Ok(Data::Bytes(bytes.into()))
    }

    fn serialize_none(self) -> Encoded {
        Ok(Data::Null)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Encoded {
        self.nested(value)
    }

    fn serialize_unit(self) -> Encoded {
        Ok(Data::Null)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Encoded {
        Ok(Data::Null)
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Encoded {
        Ok(variant.into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Encoded {
        self.nested(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Encoded {
        let mut tagged = self.compound(None)?;
        tagged.field(variant.into(), value)?;
        tagged.into_struct()
    }

    fn serialize_seq(self, _: Option<usize>) -> Encoded<Compound> {
        self.compound(None)
    }

    fn serialize_tuple(self, _: usize) -> Encoded<Compound> {
        self.compound(None)
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Encoded<Compound> {
        self.compound(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Encoded<Compound> {
        self.compound(Some(variant))
    }

    fn serialize_map(self, _: Option<usize>) -> Encoded<Compound> {
        self.compound(None)
    }

    fn serialize_struct(self, name: &'static str, _: usize) -> Encoded<Compound> {
        let is_json_text = JSON_TEXTS.contains(&name);
        Ok(Compound {
            is_json_text,
            ..self.compound(None)?
        })
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Encoded<Compound> {
        self.compound(Some(variant))
    }
}

impl Compound {
    fn locate(&self, mismatch: SerdeError, selector: Selector) -> SerdeError {
        let variant = self.variant.map(|name| Selector::Field(name.into()));
        variant
            .into_iter()
            .fold(mismatch.within(selector), SerdeError::within)
    }

    fn element<T: Serialize + ?Sized>(&mut self, value: &T) -> Encoded<()> {
        let locate = |mismatch| self.locate(mismatch, Selector::Index(self.elements.len()));
        let data = self.encoder.nested(value).map_err(locate)?;
        self.elements.push(data);
        Ok(())
    }

    fn field<T: Serialize + ?Sized>(&mut self, name: Arc<str>, value: &T) -> Encoded<()> {
        let data = match self.fields.contains_key(&name) {
            true => Err(SerdeError::new("the key is given twice")),
            false => self.encoder.nested(value),
        };
        let data = data.map_err(|mismatch| self.locate(mismatch, Selector::Field(name.clone())))?;
        self.fields.insert(name, data);
        Ok(())
    }

    fn into_list(self) -> Encoded {
        Ok(tagged(self.variant, Data::List(self.elements.into())))
    }

    fn into_struct(self) -> Encoded {
        if self.is_json_text
            && let Some((_, Data::String(text))) = self.fields.first()
        {
            return json::read(&Source::new("", &**text))
                .map_err(|error| SerdeError::new(error.message));
        }
        Ok(tagged(self.variant, self.fields.into_iter().collect()))
    }
}

fn tagged(variant: Option<&str>, data: Data) -> Data {
    match variant {
        Some(name) => Data::from_iter([(name, data)]),
        None => data,
    }
}

/// serde has one trait for each way of writing a list or a struct.
macro_rules! compounds {
    ($($trait:ident::$method:ident($($name:ident)?) => $add:ident, $end:ident;)*) => {$(
        impl ser::$trait for Compound {
            type Ok = Data;
            type Error = SerdeError;

            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Encoded<()> {
                self.$add($($name.into(),)? value)
            }

            fn end(self) -> Encoded {
                self.$end()
            }
        }
    )*};
}

compounds! {
    SerializeSeq::serialize_element() => element, into_list;
    SerializeTuple::serialize_element() => element, into_list;
    SerializeTupleStruct::serialize_field() => element, into_list;
    SerializeTupleVariant::serialize_field() => element, into_list;
    SerializeStruct::serialize_field(name) => field, into_struct;
    SerializeStructVariant::serialize_field(name) => field, into_struct;
}

impl ser::SerializeMap for Compound {
    type Ok = Data;
    type Error = SerdeError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Encoded<()> {
        self.key = Some(match self.encoder.nested(key)? {
            Data::String(name) => name,
            Data::Bool(value) => value.to_string().into(),
            Data::Number(number) => number.to_literal().into(),
            other => {
                let kind = other.kind();
                return Err(SerdeError::new(format_args!(
                    "a key must be a string, a number or a bool, not {kind}"
                )));
            }
        });
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Encoded<()> {
        let name = self
            .key
            .take()
            .ok_or_else(|| SerdeError::new("a value has no key"))?;
        self.field(name, value)
    }

    fn end(self) -> Encoded {
        self.into_struct()
    }
}
