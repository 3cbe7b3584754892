//! URLs as cue accepts them. The `url` crate follows browsers instead: it repairs `http:\\a`,
//! and refuses relative references.

use std::net::Ipv6Addr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::stdlib::function::{CallResult, failure};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');
const RESERVED_IN_SEGMENT: &AsciiSet = &RESERVED
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b':')
    .remove(b'=')
    .remove(b'@');

type Check<T = ()> = Result<T, &'static str>;

pub fn escape_segment(s: &str) -> String {
    utf8_percent_encode(s, RESERVED_IN_SEGMENT).to_string()
}

pub fn escape_query(s: &str) -> String {
    utf8_percent_encode(s, RESERVED)
        .to_string()
        .replace("%20", "+")
}

pub fn unescape(s: &str) -> CallResult<String> {
    check_escapes(s).map_err(|cause| failure(format!("{cause} in {s:?}")))?;
    Ok(percent_decode_str(s).decode_utf8_lossy().into_owned())
}

/// Checks a URL, which may be relative, and returns its scheme.
pub fn scheme(url: &str) -> CallResult<Option<&str>> {
    check(url).map_err(|cause| failure(format!("invalid URL {url:?}: {cause}")))
}

fn check(url: &str) -> Check<Option<&str>> {
    let (url, fragment) = url.split_once('#').unwrap_or((url, ""));
    check_escapes(fragment)?;
    require(
        !url.contains(|c: char| c.is_ascii_control()),
        "control character",
    )?;
    let url = url.split_once('?').map_or(url, |(before, _)| before);
    let (scheme, rest) = match url
        .split_once(':')
        .filter(|(before, _)| !before.contains('/'))
    {
        Some((scheme, rest)) => {
            let starts_well = scheme.starts_with(|c: char| c.is_ascii_alphabetic());
            require(starts_well && consists_of(scheme, "+-."), "invalid scheme")?;
            (Some(scheme), rest)
        }
        None => (None, url),
    };
    if let Some(rest) = rest.strip_prefix("//") {
        check_authority(rest.split_once('/').map_or(rest, |(before, _)| before))?;
    }
    // What follows the colon of `mailto:a%` is opaque.
    if scheme.is_none() || rest.starts_with('/') {
        check_escapes(rest)?;
    }
    Ok(scheme)
}

fn check_authority(authority: &str) -> Check {
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    require(
        consists_of(user, "-._:~!$&'()*+,;=%@"),
        "invalid user information",
    )?;
    let port = match host.strip_prefix('[') {
        Some(rest) => {
            let (literal, port) = rest.rsplit_once(']').ok_or("missing ']' in host")?;
            let (ip, zone) = literal.split_once("%25").unwrap_or((literal, "none"));
            require(
                ip.parse::<Ipv6Addr>().is_ok() && !zone.is_empty(),
                "invalid IPv6 address",
            )?;
            check_host_characters(zone)?;
            require(port.is_empty() || port.starts_with(':'), "invalid port")?;
            port.get(1..)
        }
        None => {
            check_host_characters(host)?;
            let escapes_ascii = |rest: &str| rest < "8" && !rest.starts_with("25");
            require(
                !host.split('%').skip(1).any(escapes_ascii),
                "invalid escape in host",
            )?;
            host.rsplit_once(':').map(|(_, port)| port)
        }
    };
    require(
        port.unwrap_or("").bytes().all(|c| c.is_ascii_digit()),
        "invalid port",
    )
}

fn check_host_characters(host: &str) -> Check {
    let ascii = host.replace(|c: char| !c.is_ascii(), "");
    require(
        consists_of(&ascii, "-._:~!$&'()*+,;=%]<>\""),
        "invalid character in host",
    )
}

fn check_escapes(text: &str) -> Check {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    require(text.split('%').skip(1).all(is_escape), "invalid % escape")
}

fn consists_of(text: &str, punctuation: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn require(holds: bool, cause: &'static str) -> Check {
    if holds { Ok(()) } else { Err(cause) }
}
