//! `math/bits`. A negative int is in two's complement, except to `OnesCount` and `Len`.

use num_bigint::BigInt;
use num_traits::Zero;

use crate::number::{MAX_BITS, NumberError};
use crate::stdlib::Constants;
use crate::stdlib::function::{CallResult, failure, functions};

pub const CONSTANTS: Constants = &[];

functions! {
    And(a: BigInt, b: BigInt) -> BigInt = a & b;
    Or(a: BigInt, b: BigInt) -> BigInt = a | b;
    Xor(a: BigInt, b: BigInt) -> BigInt = a ^ b;
    Clear(a: BigInt, b: BigInt) -> BigInt = a & !b;
    Lsh(x: BigInt, n: u64) -> BigInt = if x.is_zero() { x } else { x << checked_bit_index(n)? };
    Rsh(x: BigInt, n: u64) -> BigInt = x >> n;
    At(x: BigInt, index: u64) -> u8 = x.bit(index).into();
    Set(x: BigInt, index: u64, bit: u64) -> BigInt = set(x, index, bit)?;
    OnesCount(x: BigInt) -> i64 = x.magnitude().count_ones() as i64;
    Len(x: BigInt) -> i64 = x.bits() as i64;
}

fn checked_bit_index(index: u64) -> CallResult<u64> {
    if index > MAX_BITS {
        return Err(NumberError::Digits.into());
    }
    Ok(index)
}

fn set(mut x: BigInt, index: u64, bit: u64) -> CallResult<BigInt> {
    if bit > 1 {
        return Err(failure("a bit is 0 or 1"));
    }
    if u64::from(x.bit(index)) != bit {
        x.set_bit(checked_bit_index(index)?, bit == 1);
    }
    Ok(x)
}
