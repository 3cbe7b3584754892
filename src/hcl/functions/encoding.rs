//! Base64, gzip, URLs and character sets.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD, STANDARD};
use encoding_rs::Encoding;
use pravo_cue::stdlib::{MAX_BYTES, go};

use super::Function;
use super::call::*;
use super::deflate;
use super::strings::string_function;
use crate::hcl::value::Error;

pub const FUNCTIONS: &[Function] = &[
    string_function("base64encode", &[STRING], |call| {
        text(base64(call.text(0).as_bytes()))
    }),
    string_function("base64decode", &[STRING], |call| utf8(from_base64(call)?)),
    string_function("base64gzip", &[STRING], |call| {
        text(base64(&deflate::gzip(call.text(0).as_bytes())))
    }),
    string_function("base64gunzip", &[STRING], gunzip),
    string_function("textencodebase64", &[STRING, STRING], encode_text),
    string_function("textdecodebase64", &[STRING, STRING], decode_text),
    string_function("urlencode", &[STRING], |call| {
        text(go::escape_query(call.text(0)))
    }),
    string_function("urldecode", &[STRING], |call| {
        text(go::unescape(&call.text(0).replace('+', " "))?)
    }),
];

pub fn base64(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

/// The bytes of the first argument, which may be broken into lines.
pub fn from_base64(call: &Call) -> CallResult<Vec<u8>> {
    let config = PAD.with_decode_allow_trailing_bits(true);
    let engine = GeneralPurpose::new(&base64::alphabet::STANDARD, config);
    (engine.decode(call.text(0).replace(['\r', '\n'], "")))
        .map_err(|_| call.invalid_argument(0, "it is not Base64"))
}

pub fn utf8(bytes: Vec<u8>) -> CallResult {
    text(String::from_utf8(bytes).map_err(|_| Error::invalid("the result is not UTF-8"))?)
}

fn gunzip(call: &mut Call) -> CallResult {
    let (packed, mut bytes) = (from_base64(call)?, Vec::new());
    let mut reader = flate2::read::MultiGzDecoder::new(&packed[..]).take(MAX_BYTES as u64 + 1);
    (reader.read_to_end(&mut bytes))
        .map_err(|error| call.invalid_argument(0, format!("it is not gzip: {error}")))?;
    check_bytes(bytes.len())?;
    utf8(bytes)
}

enum Charset {
    /// UTF-16. With no byte order given, text is written big-endian after a byte order mark, and
    /// read in the order that its mark says.
    Utf16 {
        is_big_endian: Option<bool>,
    },
    /// ASCII or a part of ISO 8859. A byte up to `limit` is the code point of the same number, and
    /// `others` decodes the rest. `encoding_rs` cannot do it all: it follows browsers, which read
    /// these names as Windows code pages.
    Iso {
        limit: u8,
        others: Option<&'static Encoding>,
    },
    Other(&'static Encoding),
}

fn charset(call: &Call) -> CallResult<Charset> {
    let name = call.text(1).trim().to_ascii_lowercase();
    let iso = |limit, others| Charset::Iso { limit, others };
    let utf16 = |is_big_endian| Charset::Utf16 { is_big_endian };
    let is_latin = |part: &str, alias: &str| {
        [
            format!("iso-8859-{part}"),
            format!("iso_8859-{part}"),
            format!("latin{alias}"),
            format!("l{alias}"),
        ]
        .contains(&name)
    };
    Ok(match &*name {
        "utf-16" | "csutf16" => utf16(None),
        "utf-16be" | "csutf16be" => utf16(Some(true)),
        "utf-16le" | "csutf16le" => utf16(Some(false)),
        "us-ascii" | "us" | "ansi_x3.4-1968" | "csascii" => iso(0x7f, None),
        _ if is_latin("1", "1") => iso(0xff, None),
        _ if is_latin("9", "5") => iso(0x9f, Some(encoding_rs::WINDOWS_1254)),
        _ => {
            // `encoding_rs` maps its other labels to a wider character set than IANA's name means.
            let is_same = |found: &&'static Encoding| {
                found.name().eq_ignore_ascii_case(&name) || name.starts_with("latin")
            };
            let found = Encoding::for_label_no_replacement(name.as_bytes()).filter(is_same);
            let unknown = || {
                call.invalid_argument(
                    1,
                    format!("{:?} is not a supported character set", call.text(1)),
                )
            };
            Charset::Other(found.ok_or_else(unknown)?)
        }
    })
}

/// Whether `text` has a character that the code page leaves undefined. `encoding_rs` follows
/// browsers, which fill those gaps with control characters.
fn has_gap(encoding: &'static Encoding, text: &str) -> bool {
    encoding.is_single_byte() && text.contains(|c| matches!(c, '\u{80}'..='\u{9f}'))
}

fn encode_text(call: &mut Call) -> CallResult {
    let source = call.text(0);
    let with = |encoding: &'static Encoding, source: &str| {
        let (bytes, _, is_lossy) = encoding.encode(source);
        (!is_lossy && !has_gap(encoding, source)).then(|| bytes.into_owned())
    };
    let bytes = match charset(call)? {
        Charset::Utf16 { is_big_endian } => {
            let mark = is_big_endian.is_none().then_some(0xfeff);
            let order = if is_big_endian == Some(false) {
                u16::to_le_bytes
            } else {
                u16::to_be_bytes
            };
            Some(
                mark.into_iter()
                    .chain(source.encode_utf16())
                    .flat_map(order)
                    .collect(),
            )
        }
        Charset::Iso { limit, others } => {
            let byte = |c: char| match u8::try_from(c) {
                Ok(byte) if byte <= limit => Some(byte),
                _ => with(others?, c.encode_utf8(&mut [0; 4]))?
                    .pop()
                    .filter(|byte| *byte > limit),
            };
            source.chars().map(byte).collect()
        }
        Charset::Other(encoding) => with(encoding, source),
    };
    let bytes: Vec<u8> =
        bytes.ok_or_else(|| call.invalid_argument(0, "it has a character that the set lacks"))?;
    text(base64(&bytes))
}

fn decode_text(call: &mut Call) -> CallResult {
    let (charset, bytes) = (charset(call)?, from_base64(call)?);
    let with = |encoding: &'static Encoding, bytes: &[u8]| {
        let text = encoding.decode_without_bom_handling(bytes).0;
        match has_gap(encoding, &text) {
            true => char::REPLACEMENT_CHARACTER.to_string(),
            false => text.into_owned(),
        }
    };
    let decoded = match charset {
        Charset::Utf16 { is_big_endian } => match (is_big_endian, &bytes[..]) {
            (None, [0xff, 0xfe, rest @ ..]) | (Some(false), rest) => {
                with(encoding_rs::UTF_16LE, rest)
            }
            (None, [0xfe, 0xff, rest @ ..]) | (_, rest) => with(encoding_rs::UTF_16BE, rest),
        },
        Charset::Iso { limit, others } => {
            let character = |&byte: &u8| match others {
                _ if byte <= limit => char::from(byte).to_string(),
                Some(encoding) => with(encoding, &[byte]),
                None => char::REPLACEMENT_CHARACTER.to_string(),
            };
            bytes.iter().map(character).collect()
        }
        Charset::Other(encoding) => with(encoding, &bytes),
    };
    match decoded.contains(char::REPLACEMENT_CHARACTER) {
        true => Err(call.invalid_argument(0, "it has bytes that mean nothing in the set")),
        false => text(decoded),
    }
}
