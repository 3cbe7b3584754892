//! How much one call may read and make. A function checks before it allocates.

use super::function::{CallError, CallResult};
use crate::Data;
use crate::number::Number;

/// The most bytes that one call may make.
pub const MAX_BYTES: usize = 64 << 20;
/// The most list elements that one call may make.
pub const MAX_ELEMENTS: usize = 1_000_000;
/// The size limit of a regular expression, a shell pattern, a replacement template or a time
/// layout.
pub(super) const MAX_PATTERN_MIB: usize = 1;

pub(super) fn check_bytes(count: usize) -> CallResult<()> {
    check_size(count, MAX_BYTES, "bytes")
}

pub(super) fn check_elements(count: usize) -> CallResult<()> {
    check_size(count, MAX_ELEMENTS, "elements")
}

/// Limits the size of text that is to be parsed, since a parser takes many times that much memory
/// before its result can be measured.
pub(super) fn at_most_mib<T: AsRef<[u8]> + ?Sized>(limit: usize, text: &T) -> CallResult<&T> {
    if text.as_ref().len() > limit << 20 {
        let message = format!("the text is larger than the limit of {limit} MiB");
        return Err(CallError::Limit(message));
    }
    Ok(text)
}

/// An estimate of the size of data in bytes. A shared part is counted at each use, because data
/// that is small in memory can stand for a huge text. Counting stops once it is past [`MAX_BYTES`].
pub fn footprint(data: &Data) -> usize {
    let (mut total, mut pending, mut next) = (0, Vec::new(), Some(data));
    while let Some(data) = next.filter(|_| total <= MAX_BYTES) {
        total += match data {
            Data::String(text) => text.len(),
            Data::Bytes(bytes) => bytes.len(),
            Data::Number(number) => digits(number),
            Data::List(elements) => {
                pending.extend(elements.iter());
                size_of_val(&**elements)
            }
            Data::Struct(fields) => {
                pending.extend(fields.iter().map(|(_, value)| value));
                size_of_val(&**fields) + fields.iter().map(|(name, _)| name.len()).sum::<usize>()
            }
            _ => 0,
        };
        next = pending.pop();
    }
    total
}

/// The digits of a number that is stored on the heap, and 0 for a small int.
pub(super) fn digits(number: &Number) -> usize {
    match number.to_i64() {
        Some(_) => 0,
        // `0e-2000` has one digit, and is written with all its zeros.
        None if number.is_zero() => number.to_string().len(),
        None => number.to_decimal().digits() as usize,
    }
}

/// Collects, but stops as soon as there are too many elements.
pub(super) fn collect_bounded<T>(elements: impl Iterator<Item = T>) -> CallResult<Vec<T>> {
    let list: Vec<T> = elements.take(MAX_ELEMENTS + 1).collect();
    check_elements(list.len()).map(|()| list)
}

pub(super) fn check_size(count: usize, limit: usize, unit: &str) -> CallResult<()> {
    if count > limit {
        return Err(too_many(limit, unit));
    }
    Ok(())
}

pub(super) fn too_many(limit: usize, unit: &str) -> CallError {
    CallError::Limit(format!("the result would have more than {limit} {unit}"))
}
