//! `encoding/hex`.

use std::fmt::Write;

use num_bigint::BigInt;

use crate::stdlib::Constants;
use crate::stdlib::function::{Bytes, CallResult, failure, functions};
use crate::stdlib::size::check_bytes;

pub const CONSTANTS: Constants = &[];

functions! {
    Encode(data: &[u8]) -> String = hex::encode(data);
    Decode(text: &str) -> Bytes = Bytes(hex::decode(text).map_err(failure)?);
    EncodedLen(n: BigInt) -> BigInt = n * 2;
    DecodedLen(n: BigInt) -> BigInt = n / 2;
    Dump(data: &[u8]) -> String = dump(data)?;
}

/// The layout of `hexdump -C`.
fn dump(data: &[u8]) -> CallResult<String> {
    check_bytes(data.len() * 4)?;
    let pairs =
        |half: &[u8]| -> String { half.iter().map(|byte| format!("{byte:02x} ")).collect() };
    let shown = |&byte: &u8| {
        if matches!(byte, b' '..=b'~') {
            char::from(byte)
        } else {
            '.'
        }
    };
    let mut out = String::new();
    for (row, bytes) in data.chunks(16).enumerate() {
        let (left, right) = bytes.split_at(bytes.len().min(8));
        let (left, right) = (pairs(left), pairs(right));
        let text: String = bytes.iter().map(shown).collect();
        let _ = writeln!(out, "{:08x}  {left:24} {right:24} |{text}|", row * 16);
    }
    Ok(out)
}
