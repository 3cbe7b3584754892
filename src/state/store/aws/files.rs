//! Brings the files in `~/.aws` into the form that the SDK reads. AWS's CLI and OpenTofu take more:
//! `key: value`, indented keys, quoted values, and any character in a name.

use std::borrow::Cow;

use aws_runtime::env_config::file::EnvConfigFileKind as Kind;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// The characters to percent-encode in a section's name. The SDK skips sections whose names have
/// unusual characters, but accepts `%`.
const ENCODED_CHARACTERS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const SECTION_KINDS: [&str; 3] = ["profile", "sso-session", "services"];
/// The keys whose value is the name of a section.
const REFERENCES: [&str; 3] = ["source_profile", "sso_session", "services"];

/// The name under which the SDK knows a section.
pub fn encoded(name: &str) -> String {
    utf8_percent_encode(name, ENCODED_CHARACTERS).to_string()
}

pub fn decoded(name: &str) -> String {
    percent_decode_str(name).decode_utf8_lossy().into_owned()
}

/// Rewrites a file for the SDK, keeping its line numbers. The SDK takes every indented line as a
/// continuation, so indentation is kept only below a key without a value, such as `s3 =`.
pub fn normalized(text: &str, kind: Kind) -> String {
    let mut parent_indent = None;
    let lines = text.lines().map(|line| {
        let content = line.trim();
        if let Some((name, _)) = content.strip_prefix('[').and_then(|it| it.split_once(']')) {
            parent_indent = None;
            return format!("[{}]\n", section(name.trim(), kind));
        }
        let property = content.split_once(['=', ':']);
        let Some((key, value)) = property.filter(|_| !content.starts_with(['[', '#', ';'])) else {
            return format!("{content}\n");
        };
        let mut value = Cow::from(unquoted(without_comment(value).trim()));
        if REFERENCES.contains(&key.trim().to_ascii_lowercase().as_str()) {
            value = encoded(&value).into();
        }
        let indent = line.len() - line.trim_start().len();
        if parent_indent.is_some_and(|parent| indent > parent) {
            return format!(" {key}={value}\n");
        }
        parent_indent = value.is_empty().then_some(indent);
        format!("{key}={value}\n")
    });
    lines.collect()
}

fn section(heading: &str, file: Kind) -> String {
    match (file, heading.split_once(char::is_whitespace)) {
        (Kind::Config, Some((kind, name))) if SECTION_KINDS.contains(&kind) => {
            format!("{kind} {}", encoded(unquoted(name.trim())))
        }
        _ => encoded(heading),
    }
}

fn without_comment(value: &str) -> &str {
    let starts = [" #", " ;", "\t#", "\t;"].map(|sign| value.find(sign));
    &value[..starts.into_iter().flatten().min().unwrap_or(value.len())]
}

fn unquoted(text: &str) -> &str {
    let inside = |quote| {
        let inside = text.strip_prefix(quote)?.strip_suffix(quote)?;
        (!inside.contains(quote)).then_some(inside)
    };
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}
