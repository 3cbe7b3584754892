//! Converts values to and from the evaluator's `Data`, which marks sensitive parts inline.

use std::sync::Arc;

use pravo_cue::{Data, Kind, number};

use super::{AttrPath, AttrStep, Number, NumberError, Type, Value};

#[derive(Debug, thiserror::Error)]
pub enum DataError {
    #[error("providers take text, and these bytes are not UTF-8; encode them with encoding/base64")]
    NotText,
    #[error(transparent)]
    Number(#[from] NumberError),
}

/// Only these kinds determine a type: a list's or a struct's kind says nothing of its elements.
static SCALARS: [(Type, Kind); 3] = [
    (Type::String, Kind::STRING),
    (Type::Number, Kind::NUMBER),
    (Type::Bool, Kind::BOOL),
];

impl Type {
    /// The one type that a value of this kind has, unless it is null.
    pub fn of_kind(kind: Kind) -> Option<Type> {
        let kind = kind.without(Kind::NULL);
        let mut scalars = SCALARS.iter();
        let found = scalars.find(|(_, scalar)| kind.overlaps(*scalar) && kind.within(*scalar));
        found.map(|(ty, _)| ty.clone())
    }
}

impl Value {
    /// Drops the marks of sensitivity, so the caller must collect those paths itself.
    pub fn from_data(data: &Data) -> Result<Value, DataError> {
        Ok(match data {
            Data::Null => Value::Null,
            Data::Unknown(_) => Value::Unknown,
            Data::Bool(flag) => Value::Bool(*flag),
            Data::Number(number) => Value::Number(number.to_string().parse()?),
            Data::String(text) => Value::String(text.clone()),
            Data::Bytes(bytes) => str::from_utf8(bytes)
                .map_err(|_| DataError::NotText)?
                .into(),
            Data::List(items) => Value::List(
                items
                    .iter()
                    .map(Value::from_data)
                    .collect::<Result<_, _>>()?,
            ),
            Data::Struct(fields) => {
                let fields = fields
                    .iter()
                    .map(|(name, field)| Ok((name.clone(), Value::from_data(field)?)));
                Value::Map(Arc::new(fields.collect::<Result<_, DataError>>()?))
            }
            Data::Sensitive(inner) => Value::from_data(inner)?,
        })
    }

    pub fn to_data(&self, sensitive: &[AttrPath]) -> Data {
        self.to_data_as(&Type::Dynamic, sensitive)
    }

    /// Like `to_data`, but an unknown that `ty` says is a scalar gets that kind, or null.
    pub fn to_data_as(&self, ty: &Type, sensitive: &[AttrPath]) -> Data {
        let mut marks: Vec<&[AttrStep]> = sensitive.iter().map(|path| &path.0[..]).collect();
        marks.sort_unstable();
        marked_data(self, ty, &marks, 0)
    }
}

/// `marks` are sorted, and their first `depth` steps all lead to `value`.
fn marked_data(value: &Value, ty: &Type, marks: &[&[AttrStep]], depth: usize) -> Data {
    // An unknown has no parts yet, so a mark on a part covers all of it.
    if marks
        .first()
        .is_some_and(|mark| mark.len() == depth || *value == Value::Unknown)
    {
        return Data::Sensitive(marked_data(value, ty, &[], depth).into());
    }
    let children = value.children().map(|(step, child)| {
        let start = marks.partition_point(|mark| mark[depth] < step);
        let end = marks.partition_point(|mark| mark[depth] <= step);
        let ty = ty.child(&step).unwrap_or(&Type::Dynamic);
        marked_data(child, ty, &marks[start..end], depth + 1)
    });
    match value {
        Value::Null => Data::Null,
        Value::Unknown => {
            let scalar = SCALARS.iter().find(|(scalar, _)| scalar == ty);
            Data::Unknown(scalar.map_or(Kind::ANY, |(_, kind)| *kind | Kind::NULL))
        }
        Value::Bool(flag) => Data::Bool(*flag),
        Value::Number(Number::Int(int)) => Data::from(*int),
        // This always parses: the evaluator's limits are wider than the model's.
        Value::Number(decimal) => number::Number::parse_literal(&decimal.to_string())
            .map_or(Data::Unknown(Kind::NUMBER), Data::Number),
        Value::String(text) => Data::String(text.clone()),
        Value::List(_) => children.collect(),
        Value::Map(entries) => entries.keys().cloned().zip(children).collect(),
    }
}
