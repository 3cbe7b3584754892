//! IP addresses and CIDR prefixes.

use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;
use num_bigint::BigInt;

use crate::encoding::json;
use crate::stdlib::function::{CallResult, Fields, Param, failure};
use crate::{Data, Kind};

/// Written as text, or as a list of 4 or 16 bytes. IPv4 orders before IPv6.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub ip: IpAddr,
    /// The `eth0` of `fe80::1%eth0`.
    zone: Option<String>,
}

/// An address and a prefix length. The address may have host bits set.
pub struct Cidr(IpNet);

impl Param<'_> for Address {
    const KIND: Kind = Kind::ANY;

    fn convert(data: &Data) -> CallResult<Address> {
        let address = match Vec::<u8>::convert(data) {
            Ok(bytes) => from_octets(&bytes).map(|ip| Address { ip, zone: None }),
            Err(_) => text_of(data).and_then(parse_address),
        };
        address.ok_or_else(|| failure(format!("invalid IP {}", json::write(data, false))))
    }
}

impl Param<'_> for Cidr {
    const KIND: Kind = Kind::TEXT;

    fn convert(data: &Data) -> CallResult<Cidr> {
        let cidr = text_of(data).and_then(parse_cidr);
        cidr.ok_or_else(|| failure(format!("invalid CIDR {}", json::write(data, false))))
    }
}

fn text_of(data: &Data) -> Option<&str> {
    str::from_utf8(<&[u8]>::convert(data).ok()?).ok()
}

fn from_octets(bytes: &[u8]) -> Option<IpAddr> {
    let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
        .ok()
}

fn parse_address(text: &str) -> Option<Address> {
    let (ip, zone) = match text.split_once('%') {
        Some((_, "")) => return None,
        Some((ip, zone)) => (IpAddr::V6(ip.parse().ok()?), Some(zone.to_owned())),
        None => (text.parse().ok()?, None),
    };
    Some(Address { ip, zone })
}

/// `IpNet`'s own parser accepts leading zeros, which other programs read as octal.
fn parse_cidr(text: &str) -> Option<Cidr> {
    let (ip, written) = text.split_once('/')?;
    let length = written
        .parse()
        .ok()
        .filter(|length: &u8| length.to_string() == written)?;
    IpNet::new(ip.parse().ok()?, length).ok().map(Cidr)
}

fn add(ip: IpAddr, offset: &BigInt) -> CallResult<IpAddr> {
    let sum = match ip {
        IpAddr::V4(ip) => u32::try_from(offset + ip.to_bits()).map(|bits| IpAddr::V4(bits.into())),
        IpAddr::V6(ip) => u128::try_from(offset + ip.to_bits()).map(|bits| IpAddr::V6(bits.into())),
    };
    sum.map_err(|_| failure("the resulting address is out of range"))
}

impl Address {
    /// `::ffff:127.0.0.1` has the properties of `127.0.0.1`.
    pub fn unmapped(&self) -> IpAddr {
        self.ip.to_canonical()
    }

    pub fn is_unspecified(&self) -> bool {
        self.ip.is_unspecified() && self.zone.is_none()
    }

    pub fn is_interface_local_multicast(&self) -> bool {
        matches!(self.ip, IpAddr::V6(ip) if ip.segments()[0] & 0xff0f == 0xff01)
    }

    pub fn is_link_local_multicast(&self) -> bool {
        match self.unmapped() {
            IpAddr::V4(ip) => matches!(ip.octets(), [224, 0, 0, _]),
            IpAddr::V6(ip) => ip.segments()[0] & 0xff0f == 0xff02,
        }
    }

    pub fn is_link_local_unicast(&self) -> bool {
        match self.unmapped() {
            IpAddr::V4(ip) => ip.is_link_local(),
            IpAddr::V6(ip) => ip.is_unicast_link_local(),
        }
    }

    /// Private ranges count as global.
    pub fn is_global_unicast(&self) -> bool {
        let ip = self.unmapped();
        !(ip.is_unspecified()
            || ip.is_loopback()
            || ip.is_multicast()
            || self.is_link_local_unicast()
            || matches!(ip, IpAddr::V4(ip) if ip.is_broadcast()))
    }

    pub fn to_v4(&self) -> CallResult<IpAddr> {
        let v4 = Some(self.ip).filter(IpAddr::is_ipv4);
        v4.ok_or_else(|| failure(format!("cannot convert {self} to IPv4")))
    }

    pub fn to_v6(&self) -> IpAddr {
        match self.ip {
            IpAddr::V4(ip) => ip.to_ipv6_mapped().into(),
            v6 => v6,
        }
    }

    pub fn add(&self, offset: &BigInt) -> CallResult<IpAddr> {
        add(self.ip, offset)
    }
}

impl Cidr {
    pub fn contains(&self, address: &Address) -> bool {
        address.zone.is_none() && self.0.contains(&address.ip)
    }

    pub fn parts(&self) -> Fields {
        let network = self.0;
        let text = |ip: IpAddr| Data::from(ip.to_string());
        let parts = [
            ("prefix_mask", text(network.netmask())),
            ("prefix_len", i64::from(network.prefix_len()).into()),
            ("prefix_addr", text(network.network())),
        ];
        let broadcast = Some(network.broadcast()).filter(IpAddr::is_ipv4);
        let broadcast = broadcast.map(|ip| ("broadcast_addr", text(ip)));
        parts.into_iter().chain(broadcast).collect()
    }

    pub fn add(&self, offset: &BigInt) -> CallResult<IpNet> {
        IpNet::new(add(self.0.addr(), offset)?, self.0.prefix_len()).map_err(failure)
    }

    pub fn add_networks(&self, count: BigInt) -> CallResult<IpNet> {
        self.add(&(count << (self.0.max_prefix_len() - self.0.prefix_len())))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.zone {
            Some(zone) => write!(f, "{}%{zone}", self.ip),
            None => write!(f, "{}", self.ip),
        }
    }
}
