//! `net`: addresses, host names and URLs, as text. Nothing here touches a network.

mod ip;
pub(super) mod url;

use std::net::IpAddr;

use num_bigint::BigInt;

use self::ip::{Address, Cidr};
use super::Constants;
use super::function::{CallResult, Fields, Param, failure, functions};
use crate::Data;

pub const CONSTANTS: Constants = &[("IPv4len", || 4.into()), ("IPv6len", || 16.into())];

functions! {
    IP(ip: &Data) -> bool = is(ip, |_| true);
    IPv4(ip: &Data) -> bool = is(ip, |address| address.ip.is_ipv4());
    IPv6(ip: &Data) -> bool = is(ip, |address| address.ip.is_ipv6());
    LoopbackIP(ip: &Data) -> bool = is(ip, |address| address.unmapped().is_loopback());
    MulticastIP(ip: &Data) -> bool = is(ip, |address| address.unmapped().is_multicast());
    InterfaceLocalMulticastIP(ip: &Data) -> bool = is(ip, Address::is_interface_local_multicast);
    LinkLocalMulticastIP(ip: &Data) -> bool = is(ip, Address::is_link_local_multicast);
    LinkLocalUnicastIP(ip: &Data) -> bool = is(ip, Address::is_link_local_unicast);
    GlobalUnicastIP(ip: &Data) -> bool = is(ip, Address::is_global_unicast);
    UnspecifiedIP(ip: &Data) -> bool = is(ip, Address::is_unspecified);

    ParseIP(ip: &str) -> Vec<u8> = octets(Address::convert(&ip.into())?.ip);
    ToIP4(address: Address) -> Vec<u8> = octets(address.to_v4()?);
    ToIP16(address: Address) -> Vec<u8> = octets(address.to_v6());
    IPString(address: Address) -> String = address.to_string();
    CompareIP(a: Address, b: Address) -> i64 = a.cmp(&b) as i64;
    AddIP(ip: &Data, offset: BigInt) -> String = add_ip(ip, &offset)?;

    IPCIDR(cidr: &Data) -> bool = Cidr::convert(cidr).map(|_| true)?;
    InCIDR(address: Address, cidr: Cidr) -> bool = cidr.contains(&address);
    ParseCIDR(cidr: Cidr) -> Fields = cidr.parts();
    AddIPCIDR(cidr: Cidr, networks: BigInt) -> String = cidr.add_networks(networks)?.to_string();

    FQDN(name: &str) -> bool = is_domain_name(name);
    SplitHostPort(s: &str) -> Vec<&str> = split_host_port(s)?;
    JoinHostPort(host: &Data, port: &Data) -> String = join_host_port(host, port)?;

    URL(s: &str) -> bool = url::scheme(s).map(|_| true)?;
    AbsURL(s: &str) -> bool =
        url::scheme(s)?.map(|_| true).ok_or_else(|| failure("URL is not absolute"))?;
    PathEscape(s: &str) -> String = url::escape_segment(s);
    PathUnescape(s: &str) -> String = url::unescape(s)?;
    QueryEscape(s: &str) -> String = url::escape_query(s);
    QueryUnescape(s: &str) -> String = url::unescape(&s.replace('+', " "))?;
}

/// Whether `ip` is an address with the property. An invalid address gives false, not an error.
fn is(ip: &Data, property: fn(&Address) -> bool) -> bool {
    Address::convert(ip).is_ok_and(|address| property(&address))
}

fn octets(ip: IpAddr) -> Vec<u8> {
    match ip {
        IpAddr::V4(ip) => ip.octets().into(),
        IpAddr::V6(ip) => ip.octets().into(),
    }
}

fn add_ip(ip: &Data, offset: &BigInt) -> CallResult<String> {
    match Cidr::convert(ip) {
        Ok(cidr) => Ok(cidr.add(offset)?.to_string()),
        Err(_) => Ok(Address::convert(ip)?.add(offset)?.to_string()),
    }
}

/// As in cue, this limits lengths and hyphens, and allows any ASCII character.
fn is_domain_name(name: &str) -> bool {
    let is_label = |label: &str| {
        let hyphens_fit = match label.get(2..4) {
            Some("--") => label.starts_with("xn") && ::url::Host::parse(label).is_ok(),
            _ => !label.starts_with('-') && !label.ends_with('-'),
        };
        (1..=63).contains(&label.len()) && hyphens_fit
    };
    let name = name.strip_suffix('.').unwrap_or(name);
    name.is_ascii() && name.len() <= 253 && name.split('.').all(is_label)
}

fn split_host_port(s: &str) -> CallResult<Vec<&str>> {
    let invalid = |cause| failure(format!("address {s}: {cause}"));
    let (host, port) = s.rsplit_once(':').ok_or_else(|| invalid("missing port"))?;
    let host = match host.strip_prefix('[') {
        Some(inside) => inside
            .strip_suffix(']')
            .ok_or_else(|| invalid("missing port or ']'"))?,
        None if host.contains(':') => return Err(invalid("too many colons")),
        None => host,
    };
    if host.contains(['[', ']']) || port.contains(['[', ']']) {
        return Err(invalid("unexpected bracket"));
    }
    Ok(vec![host, port])
}

fn join_host_port(host: &Data, port: &Data) -> CallResult<String> {
    let text =
        |data| <&[u8]>::convert(data).map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    let host = match host {
        Data::List(_) => Address::convert(host)?.to_string(),
        _ => text(host)?,
    };
    let port = match port {
        Data::Number(_) => i64::convert(port)?.to_string(),
        _ => text(port)?,
    };
    Ok(if host.contains(':') {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    })
}
