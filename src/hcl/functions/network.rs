//! Functions of CIDR prefixes. As in OpenTofu, a number with leading zeros is decimal, not octal.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use num_bigint::BigInt;
use num_traits::Signed;

use super::Function;
use super::call::*;
use crate::hcl::value::Value;

pub const FUNCTIONS: &[Function] = &[
    function("cidrcontains", &[STRING, STRING], contains)
        .returning(boolean)
        .nullable(),
    function("cidrhost", &[STRING, NUMBER], host).returning(string),
    function("cidrnetmask", &[STRING], netmask).returning(string),
    function("cidrsubnet", &[STRING, NUMBER, NUMBER], subnet).returning(string),
    function("cidrsubnets", &[STRING], subnets)
        .variadic(NUMBER)
        .returning(strings),
];

#[derive(Clone, Copy)]
struct Prefix {
    start: u128,
    length: u32,
    /// The bits in an address: 32 or 128.
    width: u32,
}

/// A mask of the lowest `bits` bits.
fn ones(bits: u32) -> u128 {
    u128::MAX.checked_shr(128 - bits).unwrap_or(0)
}

fn decimal<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

impl Prefix {
    fn of_address(text: &str) -> Option<Prefix> {
        let v4 = |text: &str| {
            let octets: Vec<u8> = text.split('.').map(decimal).collect::<Option<_>>()?;
            <[u8; 4]>::try_from(octets).ok().map(Ipv4Addr::from)
        };
        let group = |text: &str| match v4(text) {
            Some(address) => address.to_string(),
            None if text.starts_with('0') => format!("{:0>1}", text.trim_start_matches('0')),
            None => text.to_owned(),
        };
        let v6 = || {
            Vec::from_iter(text.split(':').map(group))
                .join(":")
                .parse::<Ipv6Addr>()
        };
        let (start, width) = match v4(text) {
            Some(address) => (address.to_bits().into(), 32),
            None => (v6().ok()?.to_bits(), 128),
        };
        let length = width;
        Some(Prefix {
            start,
            length,
            width,
        })
    }

    fn parse(text: &str) -> Option<Prefix> {
        let (address, length) = text.split_once('/')?;
        let (address, length) = (Prefix::of_address(address)?, decimal(length)?);
        let start = address.start & !ones(address.width.checked_sub(length)?);
        Some(Prefix {
            start,
            length,
            ..address
        })
    }

    fn last(self) -> u128 {
        self.start | ones(self.width - self.length)
    }

    /// Turns an IPv4-mapped IPv6 prefix into the IPv4 prefix. Any other is returned unchanged.
    fn unmapped(self) -> Prefix {
        match Ipv6Addr::from_bits(self.start).to_ipv4_mapped() {
            Some(address) if self.width == 128 => Prefix {
                start: address.to_bits().into(),
                length: self.length.saturating_sub(96),
                width: 32,
            },
            _ => self,
        }
    }

    fn address(self) -> String {
        match self.unmapped() {
            Prefix {
                start, width: 32, ..
            } => Ipv4Addr::from_bits(start as u32).to_string(),
            Prefix { start, .. } => Ipv6Addr::from_bits(start).to_string(),
        }
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address(), self.unmapped().length)
    }
}

fn first_argument(call: &Call) -> CallResult<Prefix> {
    let text = call.text(0);
    Prefix::parse(text)
        .ok_or_else(|| call.invalid_argument(0, format!("{text:?} is not a CIDR prefix")))
}

/// The length of `prefix` plus the number of bits in the argument at `index`.
fn extended(call: &Call, prefix: Prefix, index: usize) -> CallResult<u32> {
    let bits = call.int(index)?;
    let length = u32::try_from(bits.saturating_add(prefix.length.into())).ok();
    (length.filter(|length| *length <= prefix.width)).ok_or_else(|| {
        call.invalid_argument(index, format!("{prefix} cannot be extended by {bits} bits"))
    })
}

fn contains(call: &mut Call) -> CallResult {
    let (outer, text) = (first_argument(call)?.unmapped(), call.text(1));
    let inner = Prefix::of_address(text).or_else(|| Prefix::parse(text));
    match inner.map(Prefix::unmapped) {
        None => Err(call.invalid_argument(
            1,
            format!("{text:?} is neither an address nor a CIDR prefix"),
        )),
        Some(inner) if inner.width != outer.width => {
            Err(call.invalid_argument(1, "IPv4 and IPv6 cannot be compared"))
        }
        Some(inner) => Ok(Value::bool(
            outer.start <= inner.start && inner.last() <= outer.last(),
        )),
    }
}

fn host(call: &mut Call) -> CallResult {
    let (prefix, number) = (first_argument(call)?, call.big_int(1)?);
    let address = match number.is_negative() {
        true => BigInt::from(prefix.last()) + 1 + &number,
        false => BigInt::from(prefix.start) + &number,
    };
    match u128::try_from(address) {
        Ok(start) if (prefix.start..=prefix.last()).contains(&start) => {
            text(Prefix { start, ..prefix }.address())
        }
        _ => Err(call.invalid_argument(1, format!("{prefix} has no host {number}"))),
    }
}

fn netmask(call: &mut Call) -> CallResult {
    match first_argument(call)? {
        Prefix {
            length, width: 32, ..
        } => text(Ipv4Addr::from_bits(!ones(32 - length) as u32).to_string()),
        _ => Err(call.invalid_argument(0, "an IPv6 prefix has no netmask")),
    }
}

fn subnet(call: &mut Call) -> CallResult {
    let (prefix, number) = (first_argument(call)?, call.big_int(2)?);
    let length = extended(call, prefix, 1)?;
    let offset = (u128::try_from(&number).ok())
        .filter(|number| *number <= ones(length.saturating_sub(prefix.length)))
        .ok_or_else(|| {
            call.invalid_argument(2, format!("{prefix} has no /{length} subnet {number}"))
        })?;
    let start = prefix.start | offset.checked_shl(prefix.width - length).unwrap_or(0);
    text(
        Prefix {
            start,
            length,
            ..prefix
        }
        .to_string(),
    )
}

/// Each subnet starts at the first free address that is a multiple of its size.
fn subnets(call: &mut Call) -> CallResult {
    let prefix = first_argument(call)?;
    let (mut free, mut all) = (Some(prefix.start), Vec::new());
    for index in 1..call.arguments.len() {
        if !(1..=32).contains(&call.int(index)?) {
            return Err(call.invalid_argument(index, "it must be from 1 to 32"));
        }
        let length = extended(call, prefix, index)?;
        let size = ones(prefix.width - length) + 1;
        let start = (free.and_then(|free| free.checked_next_multiple_of(size)))
            .filter(|start| *start <= prefix.last())
            .ok_or_else(|| {
                call.invalid_argument(index, format!("{prefix} has no room left for a /{length}"))
            })?;
        all.push(
            Prefix {
                start,
                length,
                ..prefix
            }
            .to_string(),
        );
        free = start.checked_add(size);
    }
    Ok(list_of_strings(all))
}
