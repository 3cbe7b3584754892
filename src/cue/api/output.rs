//! Exports a [`Cue`] as a Rust value, JSON, YAML or CUE.

use serde::de::DeserializeOwned;

use super::decode::Decoder;
use super::error::SerdeError;
use super::path::follow;
use super::value::mismatch;
use super::{Cue, Error, Result, input};
use crate::encoding::yaml;
use crate::{Data, RenderOptions, Selector, format, syntax};

impl Cue {
    /// Makes any Rust value of a concrete one, as the reverse of [`encode`](Cue::encode).
    ///
    /// An int must fit its type, and may become a float. A float never becomes an int. Bytes
    /// fill a `Vec<u8>`. An error names the path, and the places where that field is declared.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        let data = self.query(|evaluator, value| evaluator.reveal(value))?;
        T::deserialize(Decoder(&data)).map_err(|mismatch| self.locate_decode_error(&mismatch))
    }

    /// Exports a concrete value as indented JSON, with no final newline. Bytes become base64.
    pub fn to_json(&self) -> Result<String> {
        self.query(|evaluator, value| evaluator.reveal_as_json(value))
    }

    /// Exports a concrete value as one YAML document.
    pub fn to_yaml(&self) -> Result<String> {
        Ok(yaml::write(
            &self.query(|evaluator, value| evaluator.reveal(value))?,
        ))
    }

    /// Writes the evaluated value as CUE, with its definitions and its optional fields.
    ///
    /// It need not be concrete. As in `cue eval`, a default stands for its whole disjunction, so
    /// the text is for people to read and may say less than the source did.
    pub fn to_cue(&self) -> Result<String> {
        let options = RenderOptions {
            optional: true,
            definitions: true,
            reveal: true,
            ..RenderOptions::default()
        };
        self.query(|evaluator, value| {
            evaluator.check(value, false)?;
            Ok(evaluator.render(value, options))
        })
    }

    /// Turns a decoding error into one that has the path and the positions of the field at fault.
    fn locate_decode_error(&self, found: &SerdeError) -> Error {
        let path = found.path();
        let placed = self.query(|evaluator, whole| {
            let value = follow(evaluator, whole, &path.0)?;
            // serde's messages quote what they were given.
            let message = match found.may_quote && is_secret(&evaluator.export(whole)?, &path.0) {
                true => "a value (sensitive) does not fit its Rust type".to_owned(),
                false => found.message.clone(),
            };
            Ok(mismatch(evaluator, value, message))
        });
        placed.map_or_else(|error| error, Error::from)
    }
}

/// Whether anything sensitive lies on the path or below it.
fn is_secret(data: &Data, path: &[Selector]) -> bool {
    let any = |member| syntax::descend(|| is_secret(member, path.get(1..).unwrap_or_default()));
    match (data, path.first()) {
        (Data::Sensitive(_), _) => true,
        (Data::List(elements), Some(Selector::Index(index))) => {
            elements.get(*index).is_some_and(any)
        }
        (Data::Struct(_), Some(Selector::Field(name))) => data.get(name).is_some_and(any),
        (Data::List(elements), _) => elements.iter().any(any),
        (Data::Struct(fields), _) => fields.iter().map(|(_, member)| member).any(any),
        _ => false,
    }
}

/// Formats CUE text as `cue fmt` does, with its comments. Errors call the text `name`.
pub fn format_source(name: &str, text: &str) -> Result<String> {
    Ok(format::file(&syntax::parse(&input::source(name, text))?))
}
