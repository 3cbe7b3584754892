//! `encoding/base64`. The first argument names the alphabet, and only `null`, the standard one,
//! exists.

use base64::engine::general_purpose::{GeneralPurpose, PAD};
use base64::{Engine, alphabet};
use num_bigint::BigInt;

use crate::stdlib::Constants;
use crate::stdlib::function::{Bytes, CallResult, Param, failure, functions, mismatch};
use crate::{Data, Kind};

pub const CONSTANTS: Constants = &[];

functions! {
    Encode(_alphabet: Standard, data: &[u8]) -> String = ENGINE.encode(data);
    Decode(_alphabet: Standard, text: &str) -> Bytes =
        Bytes(ENGINE.decode(text.replace(['\r', '\n'], "")).map_err(failure)?);
    EncodedLen(_alphabet: Standard, n: BigInt) -> BigInt = (n + 2) / 3 * 4;
    DecodedLen(_alphabet: Standard, n: BigInt) -> BigInt = n / 4 * 3;
}

static ENGINE: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    PAD.with_decode_allow_trailing_bits(true),
);

struct Standard;

impl Param<'_> for Standard {
    const KIND: Kind = Kind::NULL;

    fn convert(data: &Data) -> CallResult<Standard> {
        match data {
            Data::Null => Ok(Standard),
            _ => Err(mismatch(data, Kind::NULL)),
        }
    }
}
