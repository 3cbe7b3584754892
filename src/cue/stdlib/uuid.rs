//! `uuid`. Nothing here is random.

use num_bigint::{BigInt, Sign};
use uuid::{Uuid, Variant};

use super::Constants;
use super::function::{CallResult, failure, functions};
use crate::Data;

pub const CONSTANTS: Constants = &[("ns", namespaces), ("variants", variants)];

functions! {
    Valid(s: &str) -> bool = parse(s).map(|_| true)?;
    Parse(s: &str) -> String = parse(s)?.to_string();
    URN(s: &str) -> String = parse(s)?.urn().to_string();
    Version(s: &str) -> usize = parse(s)?.get_version_num();
    Variant(s: &str) -> i64 = variant(parse(s)?);
    MD5(space: &str, name: &[u8]) -> String = Uuid::new_v3(&parse(space)?, name).to_string();
    SHA1(space: &str, name: &[u8]) -> String = Uuid::new_v5(&parse(space)?, name).to_string();
    FromInt(value: BigInt) -> String = from_int(&value)?.to_string();
    // cue reads the bytes of the text, not the 128 bits, so this is not the inverse of `FromInt`.
    ToInt(s: &str) -> BigInt = parse(s).map(|_| BigInt::from_bytes_be(Sign::Plus, s.as_bytes()))?;
}

fn namespaces() -> Data {
    let namespaces = [
        ("DNS", Uuid::NAMESPACE_DNS),
        ("URL", Uuid::NAMESPACE_URL),
        ("OID", Uuid::NAMESPACE_OID),
        ("X500", Uuid::NAMESPACE_X500),
        ("Nil", Uuid::nil()),
    ];
    Data::from_iter(namespaces.map(|(name, id)| (name, id.to_string().into())))
}

fn variants() -> Data {
    let names = ["Invalid", "RFC4122", "Reserved", "Microsoft", "Future"];
    names.into_iter().zip((0..).map(Data::from)).collect()
}

fn parse(s: &str) -> CallResult<Uuid> {
    Uuid::try_parse(&s.to_ascii_lowercase()).map_err(|_| failure(format!("invalid UUID {s:?}")))
}

fn variant(id: Uuid) -> i64 {
    match id.get_variant() {
        Variant::RFC4122 => 1,
        Variant::NCS => 2,
        Variant::Microsoft => 3,
        _ => 4,
    }
}

fn from_int(value: &BigInt) -> CallResult<Uuid> {
    let bits = u128::try_from(value.magnitude());
    bits.map(Uuid::from_u128)
        .map_err(|_| failure("a UUID has at most 128 bits"))
}
