//! `encoding/toml`.

use super::{read, writable};
use crate::Data;
use crate::encoding::toml::{self, WriteError};
use crate::stdlib::Constants;
use crate::stdlib::function::{CallResult, failure, functions};
use crate::stdlib::size::{MAX_BYTES, at_most_mib, too_many};

const MAX_MIB: usize = 4;

pub const CONSTANTS: Constants = &[];

functions! {
    Marshal(value: &Data) -> String = marshal(value)?;
    Unmarshal(text: &[u8]) -> Data = read(at_most_mib(MAX_MIB, text)?, toml::read)?;
}

fn marshal(value: &Data) -> CallResult<String> {
    toml::write(writable(value)?, MAX_BYTES).map_err(|error| match error {
        WriteError::TooLarge(limit) => too_many(limit, "bytes"),
        WriteError::Null(_) => failure(error),
    })
}
