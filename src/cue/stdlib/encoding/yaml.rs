//! `encoding/yaml`, except the validators, which need unevaluated values.

use super::{read, writable};
use crate::Data;
use crate::encoding::yaml;
use crate::stdlib::Constants;
use crate::stdlib::function::{CallResult, failure, functions};
use crate::stdlib::size::{MAX_BYTES, at_most_mib, too_many};

/// The parser keeps every token of a `[...]` until it closes, in up to 300 bytes for each byte of
/// text.
const MAX_MIB: usize = 4;

pub const CONSTANTS: Constants = &[];

functions! {
    Marshal(value: &Data) -> String = stream(std::slice::from_ref(value))?;
    MarshalStream(values: &[Data]) -> String = stream(values)?;
    Unmarshal(text: &[u8]) -> Data = single(documents(text)?)?;
    UnmarshalStream(text: &[u8]) -> Vec<Data> = documents(text)?;
}

/// Indentation can make the text thousands of times the size of its data.
fn stream(values: &[Data]) -> CallResult<String> {
    writable(&Data::List(values.into()))?;
    yaml::write_stream(values, MAX_BYTES).ok_or_else(|| too_many(MAX_BYTES, "bytes"))
}

/// Empty text is one null document.
pub fn documents(text: &[u8]) -> CallResult<Vec<Data>> {
    let mut documents = read(at_most_mib(MAX_MIB, text)?, yaml::read)?;
    if documents.is_empty() {
        documents.push(Data::Null);
    }
    Ok(documents)
}

fn single(documents: Vec<Data>) -> CallResult<Data> {
    match <[Data; 1]>::try_from(documents) {
        Ok([document]) => Ok(document),
        Err(_) => Err(failure("expected a single YAML document")),
    }
}
