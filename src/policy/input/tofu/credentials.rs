//! Removes credentials from a module's source address, so that no rule and no report can show them.

use std::sync::LazyLock;

use pravo_cue::REDACTED;
use regex::{Captures, Regex};

/// The parameters that say what to fetch. Any other may hold a key or a signature.
const PLAIN_PARAMETERS: [&str; 10] = [
    "archive",
    "aws_profile",
    "checksum",
    "depth",
    "digest",
    "ref",
    "region",
    "rev",
    "tag",
    "version",
];

/// As in a URL, the user ends at the last `@` before the path, so the host stays the real one.
static USER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?<start>(\w+::)?(?<scheme>[\w+.-]+://)?)(?<user>[^/?#]*)@").expect("it is valid")
});

pub fn without_credentials(source: &str) -> String {
    let source = USER.replace(source, |found: &Captures| {
        // Over SSH a bare name is an account, such as `git`. Elsewhere it may be a token.
        let is_ssh = found
            .name("scheme")
            .is_none_or(|it| it.as_str() == "ssh://");
        match is_ssh && !found["user"].contains(':') {
            true => found[0].to_owned(),
            false => format!("{}{REDACTED}@", &found["start"]),
        }
    });
    let Some((address, query)) = source.split_once('?') else {
        return source.into_owned();
    };
    let parameters = query.split('&').map(|it| match it.split_once('=') {
        Some((name, value)) if PLAIN_PARAMETERS.contains(&name) && !value.contains('=') => {
            it.to_owned()
        }
        Some((name, _)) => format!("{name}={REDACTED}"),
        None if it.is_empty() => String::new(),
        None => REDACTED.to_owned(),
    });
    format!("{address}?{}", Vec::from_iter(parameters).join("&"))
}
